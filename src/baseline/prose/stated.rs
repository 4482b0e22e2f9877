//! What the phrases of a baseline add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::Statement;
use super::phrases::Fact;
use crate::catalog::{Capability, Engine, Syscall};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Destination, Host, PortRange};

/// A setting that the prose may state many times, but only one way.
pub struct Once<T>(Option<(T, String)>);

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialEq + Clone> Once<T> {
    fn set(&mut self, value: T, statement: &Statement<'_>) -> Result<()> {
        match &self.0 {
            Some((earlier, clause)) if *earlier != value => Err(Error::new(
                format!(
                    "the baseline clauses \"{clause}\" and \"{}\" contradict each other",
                    statement.quoted
                ),
                "keep the one that is true of the deployment",
            )),
            Some(_) => Ok(()),
            None => {
                self.0 = Some((value, statement.quoted.chars().take(200).collect()));
                Ok(())
            }
        }
    }

    pub fn get(&self) -> Option<T> {
        self.0.as_ref().map(|(value, _)| value.clone())
    }
}

/// What an axis starts from, before single grants are added or taken away.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Everything,
    EngineDefault,
    Nothing,
}

/// Each value that is named, and whether it is granted.
pub type Choices<T> = BTreeMap<T, Once<bool>>;

#[derive(Default)]
pub struct Stated {
    pub engine: Once<Engine>,
    /// Kubernetes has its runtime's capabilities, but no filter unless asked.
    pub on_kubernetes: bool,
    pub wants_defaults: bool,
    pub is_restricted: bool,
    pub privileged: Once<bool>,
    pub no_new_privileges: Once<bool>,
    pub filter: Once<Start>,
    pub denies_by_default: Once<bool>,
    pub calls: Choices<Syscall>,
    pub capability_start: Once<Start>,
    pub capabilities: Choices<Capability>,
    pub keeps_capabilities: bool,
    pub egress: Once<StatedEgress>,
    pub hosts: BTreeSet<Destination>,
    pub readonly: Once<bool>,
    pub has_writable_paths: Once<bool>,
    /// It lists where the workload may write, which makes sense only under a read-only root.
    pub lists_writable_paths: bool,
    pub paths: Choices<AbsPath>,
    pub tmpfs: BTreeSet<AbsPath>,
    pub is_root: Once<bool>,
    pub user: Once<String>,
    pub exposures: Vec<Fact>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StatedEgress {
    Anywhere,
    Listed,
    Nowhere,
}

fn values<'a, T: FromStr>(said: &'a Statement<'_>) -> impl Iterator<Item = T> + 'a {
    said.values.iter().filter_map(|value| value.parse().ok())
}

fn choose<T: FromStr + Ord>(
    choices: &mut Choices<T>,
    granted: bool,
    said: &Statement<'_>,
) -> Result<()> {
    values(said).try_for_each(|value| choices.entry(value).or_default().set(granted, said))
}

impl Stated {
    pub fn add(&mut self, said: &Statement<'_>) -> Result<()> {
        use Fact::*;
        if !matches!(said.fact, Aside | EngineSocket) {
            self.note_engine(said)?;
        }
        match said.fact {
            Defaults => self.wants_defaults = true,
            NoSandbox => {
                self.filter.set(Start::Everything, said)?;
                self.capability_start.set(Start::Everything, said)?;
                self.egress.set(StatedEgress::Anywhere, said)?;
                self.readonly.set(false, said)?;
            }
            Restricted => {
                (self.on_kubernetes, self.is_restricted) = (true, true);
                self.privileged.set(false, said)?;
                self.no_new_privileges.set(true, said)?;
                self.is_root.set(false, said)?;
                self.filter.set(Start::EngineDefault, said)?;
            }
            Privileged(privileged) => {
                self.privileged.set(privileged, said)?;
                if privileged {
                    self.capability_start.set(Start::Everything, said)?;
                    for capability in Capability::all() {
                        self.capabilities.entry(capability).or_default().set(true, said)?;
                    }
                }
            }
            NoNewPrivileges(set) => self.no_new_privileges.set(set, said)?,
            DefaultFilter | DefaultFilterAllowing => {
                self.state_calls(Some(Start::EngineDefault), true, said)?
            }
            DefaultFilterBlocking => self.state_calls(Some(Start::EngineDefault), false, said)?,
            UnlistedFilter => self.denies_by_default.set(true, said)?,
            Unconfined => {
                self.denies_by_default.set(false, said)?;
                self.filter.set(Start::Everything, said)?;
            }
            OnlyCalls => self.state_calls(Some(Start::Nothing), true, said)?,
            BlockedCalls => self.state_calls(None, false, said)?,
            AllowedCalls => self.state_calls(None, true, said)?,
            DefaultFilterAndCapabilities => {
                self.filter.set(Start::EngineDefault, said)?;
                self.capability_start.set(Start::EngineDefault, said)?;
            }
            DefaultCapabilities | DefaultCapabilitiesAnd => {
                self.state_capabilities(Some(Start::EngineDefault), true, said)?
            }
            DefaultCapabilitiesBut => {
                self.state_capabilities(Some(Start::EngineDefault), false, said)?
            }
            AllCapabilities => self.state_capabilities(Some(Start::Everything), false, said)?,
            OnlyCapabilities => self.state_capabilities(Some(Start::Nothing), true, said)?,
            KeptCapabilities | AddedCapabilities => {
                self.keeps_capabilities |= said.fact == KeptCapabilities;
                self.state_capabilities(None, true, said)?;
            }
            DroppedCapabilities => self.state_capabilities(None, false, said)?,
            OpenEgress => self.egress.set(StatedEgress::Anywhere, said)?,
            OnlyHosts => {
                self.egress.set(
                    if said.values.is_empty() {
                        StatedEgress::Nowhere
                    } else {
                        StatedEgress::Listed
                    },
                    said,
                )?;
                self.hosts.extend(destinations(said));
            }
            HostNetwork | HostProcesses | EngineSocket if !self.exposures.contains(&said.fact) => {
                self.exposures.push(said.fact)
            }
            HostNetwork | HostProcesses | EngineSocket | Aside => {}
            WritableRoot => self.readonly.set(false, said)?,
            ReadonlyRoot | NothingWritable | WritablePaths | VolumePaths | TmpfsPaths => {
                self.state_writable(said)?
            }
            ReadonlyPaths => choose(&mut self.paths, false, said)?,
            User => {
                for user in &said.values {
                    self.user.set(user.to_string(), said)?;
                    self.is_root.set(matches!(user.split(':').next(), Some("0" | "root")), said)?;
                }
            }
            RootUser => self.is_root.set(true, said)?,
            NonRootUser => self.is_root.set(false, said)?,
        }
        Ok(())
    }

    fn note_engine(&mut self, said: &Statement<'_>) -> Result<()> {
        for word in said.words {
            match word.plain.as_str() {
                "docker" | "moby" | "compose" => self.engine.set(Engine::Docker, said)?,
                "14" if said.fact == Fact::DefaultCapabilities => {
                    self.engine.set(Engine::Docker, said)?
                }
                "podman" => self.engine.set(Engine::Podman, said)?,
                "containerd" => self.engine.set(Engine::Containerd, said)?,
                "cri" | "crio" => self.engine.set(Engine::CriO, said)?,
                "kubernetes" | "k8s" | "runtimedefault" | "runtime/default" | "securitycontext"
                | "context" => self.on_kubernetes = true,
                _ => {}
            }
        }
        Ok(())
    }

    fn state_calls(
        &mut self,
        start: Option<Start>,
        granted: bool,
        said: &Statement<'_>,
    ) -> Result<()> {
        start.map_or(Ok(()), |start| self.filter.set(start, said))?;
        choose(&mut self.calls, granted, said)
    }

    fn state_capabilities(
        &mut self,
        start: Option<Start>,
        granted: bool,
        said: &Statement<'_>,
    ) -> Result<()> {
        start.map_or(Ok(()), |start| self.capability_start.set(start, said))?;
        choose(&mut self.capabilities, granted, said)
    }

    fn state_writable(&mut self, said: &Statement<'_>) -> Result<()> {
        if matches!(said.fact, Fact::ReadonlyRoot | Fact::NothingWritable) {
            self.readonly.set(true, said)?;
        }
        if said.fact == Fact::NothingWritable || !said.values.is_empty() {
            self.has_writable_paths.set(!said.values.is_empty(), said)?;
        }
        self.lists_writable_paths |= said.fact == Fact::WritablePaths;
        if said.fact == Fact::TmpfsPaths {
            self.tmpfs.extend(values::<AbsPath>(said));
        }
        choose(&mut self.paths, true, said)
    }
}

/// A port after the list, as in "a.test and b.test on port 443", is that of each host without one.
fn destinations<'a>(said: &'a Statement<'_>) -> impl Iterator<Item = Destination> + 'a {
    let port = said.values.last().and_then(|last| last.parse().ok()).map(PortRange::one);
    let is_host = |value: &&&str| value.contains(['.', ':']) || value.eq_ignore_ascii_case("dns");
    let hosts = said.values.iter().filter(is_host).filter_map(|host| host.parse().ok());
    hosts.map(with_dns_as_port).map(move |host| Destination { ports: host.ports.or(port), ..host })
}

/// "DNS" in a list of hosts is port 53 of any host.
fn with_dns_as_port(destination: Destination) -> Destination {
    match (&destination.host, destination.ports) {
        (Host::Name(name), None) if name == "dns" => {
            Destination { host: Host::Any, ports: Some(PortRange::one(53)), protocol: None }
        }
        _ => destination,
    }
}
