//! What the phrases of a baseline add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::Statement;
use super::phrases::Fact;
use crate::baseline::{Baseline, Mount, MountKind, Origin, Platform, Setting, User};
use crate::catalog::{Arch, Capability, CapabilitySet, Engine, Syscall};
use crate::input::{Error, Result};
use crate::posture::{
    AbsPath, Action, Axis, Destination, Egress, Host, PortRange, Rule, Seccomp, engine_filter,
};

/// A setting that the prose may state many times, but only one way.
struct Once<T>(Option<(T, String)>);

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

    fn get(&self) -> Option<T> {
        self.0.as_ref().map(|(value, _)| value.clone())
    }
}

/// What an axis starts from, before single grants are added or taken away.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Everything,
    EngineDefault,
    Nothing,
}

/// Each value that is named, and whether it is granted.
type Choices<T> = BTreeMap<T, Once<bool>>;

#[derive(Default)]
pub struct Stated {
    engine: Once<Engine>,
    /// Kubernetes has its runtime's capabilities, but no filter unless asked.
    on_kubernetes: bool,
    wants_defaults: bool,
    privileged: Once<bool>,
    no_new_privileges: Once<bool>,
    filter: Once<Start>,
    denies_by_default: Once<bool>,
    calls: Choices<Syscall>,
    capability_start: Once<Start>,
    capabilities: Choices<Capability>,
    keeps_capabilities: bool,
    egress: Once<Reach>,
    hosts: BTreeSet<Destination>,
    readonly: Once<bool>,
    has_writable_paths: Once<bool>,
    paths: Choices<AbsPath>,
    tmpfs: BTreeSet<AbsPath>,
    is_root: Once<bool>,
    user: Once<String>,
    exposures: Vec<Fact>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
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
        self.note_engine(said)?;
        match said.fact {
            Defaults => self.wants_defaults = true,
            NoSandbox => {
                self.filter.set(Start::Everything, said)?;
                self.capability_start.set(Start::Everything, said)?;
                self.egress.set(Reach::Anywhere, said)?;
                self.readonly.set(false, said)?;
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
            OpenEgress => self.egress.set(Reach::Anywhere, said)?,
            OnlyHosts => {
                self.egress.set(
                    if said.values.is_empty() { Reach::Nowhere } else { Reach::Listed },
                    said,
                )?;
                self.hosts.extend(values::<Destination>(said).map(with_dns_as_port));
            }
            HostNetwork | HostProcesses | EngineSocket if !self.exposures.contains(&said.fact) => {
                self.exposures.push(said.fact)
            }
            HostNetwork | HostProcesses | EngineSocket | NoInbound => {}
            WritableRoot => self.readonly.set(false, said)?,
            ReadonlyRoot | NothingWritable | WritablePaths | TmpfsPaths => {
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
                "kubernetes" | "k8s" | "runtimedefault" | "runtime/default" => {
                    self.on_kubernetes = true
                }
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
        if said.fact == Fact::TmpfsPaths {
            self.tmpfs.extend(values::<AbsPath>(said));
        }
        choose(&mut self.paths, true, said)
    }

    /// The engine whose defaults fill what the prose leaves out.
    fn named_engine(&self) -> Option<Engine> {
        let implied = if self.on_kubernetes {
            Some(Engine::Containerd)
        } else {
            self.wants_defaults.then_some(Engine::Docker)
        };
        self.engine.get().or(implied)
    }

    pub fn into_baseline(self, origin: &Origin, arch: Arch) -> Baseline {
        let mut baseline = Baseline::default();
        let capabilities = self.apply_capabilities(&mut baseline);
        let filter = self.apply_filter(&mut baseline, arch);
        self.apply_rest(&mut baseline, origin);
        let left_out = match self.named_engine() {
            Some(_) if self.on_kubernetes => Origin::Default("Kubernetes".into()),
            Some(engine) => Origin::Default(engine.to_string()),
            None => Origin::Unstated,
        };
        let is_privileged = self.privileged.get() == Some(true);
        let axes = [
            (
                Axis::Seccomp,
                filter,
                self.filter.get().is_some()
                    || self.denies_by_default.get().is_some()
                    || !self.calls.is_empty()
                    || is_privileged,
            ),
            (
                Axis::Capabilities,
                capabilities,
                self.capability_start.get().is_some() || !self.capabilities.is_empty(),
            ),
            (Axis::Egress, baseline.egress_in_words(), self.egress.get().is_some()),
            (Axis::Filesystem, baseline.filesystem_in_words(), self.readonly.get().is_some()),
        ];
        let mut parts = Vec::new();
        for (axis, words, is_stated) in axes {
            parts.push(if is_stated { words } else { format!("{words} ({left_out})") });
            baseline.set_origin(Setting::Axis(axis), if is_stated { origin } else { &left_out });
        }
        parts.extend(baseline.extras_in_words());
        if self.is_root.get() == Some(false) && baseline.user.written.is_none() {
            parts.push("a user other than root".into());
        }
        baseline.understood = Some(parts.join("; "));
        baseline
    }

    fn apply_capabilities(&self, baseline: &mut Baseline) -> String {
        let engine = self.named_engine();
        let unstated = match engine {
            _ if self.keeps_capabilities => Start::Nothing,
            Some(_) => Start::EngineDefault,
            None => Start::Everything,
        };
        let start = match self.capability_start.get().unwrap_or(unstated) {
            Start::Everything => CapabilitySet::ALL,
            Start::EngineDefault => engine.unwrap_or(Engine::Docker).default_capabilities(),
            Start::Nothing => CapabilitySet::NONE,
        };
        let named = |granted| chosen(&self.capabilities, granted).copied().collect();
        baseline.posture.capabilities = start.union(named(true)).without(named(false));
        baseline.capabilities_in_words()
    }

    fn apply_filter(&self, baseline: &mut Baseline, arch: Arch) -> String {
        let engine = self.named_engine();
        let has_default =
            engine.is_some() && !self.on_kubernetes && self.privileged.get() != Some(true);
        let denies_by_default = self.denies_by_default.get() == Some(true);
        let only_allows = !self.calls.is_empty() && chosen(&self.calls, false).next().is_none();
        let unstated = match has_default {
            _ if only_allows && (denies_by_default || !has_default) => Start::Nothing,
            false if denies_by_default => Start::EngineDefault,
            true => Start::EngineDefault,
            false => Start::Everything,
        };
        let engine = engine.unwrap_or(Engine::Docker);
        if denies_by_default && self.filter.get().is_none() && !only_allows {
            let what = format!(
                "The baseline does not say which calls its seccomp profile allows; {engine}'s default is assumed."
            );
            baseline.cannot_tell(Axis::Seccomp, what, "give the profile's file as the baseline");
        }
        let (mut filter, mut words) = match self.filter.get().unwrap_or(unstated) {
            Start::Everything if self.calls.is_empty() => {
                (Seccomp::new(Action::Allow), "no seccomp filter".into())
            }
            Start::Everything => (Seccomp::new(Action::Allow), "seccomp allows by default".into()),
            Start::EngineDefault => (
                engine_filter(engine, baseline.posture.capabilities, arch),
                format!("{engine}'s default seccomp profile"),
            ),
            Start::Nothing => (Seccomp::new(Action::EPERM), "seccomp denies by default".into()),
        };
        for (granted, action, verb) in
            [(true, Action::Allow, "allowing"), (false, Action::EPERM, "blocking")]
        {
            let calls: Vec<_> = chosen(&self.calls, granted).collect();
            for call in &calls {
                filter.clear(**call);
                if filter.default.lets_run() != granted {
                    filter.add(**call, Rule::always(action));
                }
            }
            if !calls.is_empty() {
                words += &format!(", {verb} {}", crate::baseline::summary::listed(calls));
            }
        }
        baseline.posture.seccomp = filter;
        words
    }

    fn apply_rest(&self, baseline: &mut Baseline, origin: &Origin) {
        if matches!(self.egress.get(), Some(Reach::Listed | Reach::Nowhere)) {
            baseline.posture.egress = Egress::only(self.hosts.iter().cloned());
        }
        let filesystem = &mut baseline.posture.filesystem;
        filesystem.readonly = self.readonly.get().unwrap_or(false);
        filesystem.writable_paths.extend(chosen(&self.paths, true).cloned());
        filesystem.readonly_paths.extend(chosen(&self.paths, false).cloned());
        for target in &self.tmpfs {
            baseline.mount(Mount::new(target.clone(), MountKind::Tmpfs), origin);
        }
        baseline.no_new_privileges = self.no_new_privileges.get().unwrap_or(false);
        baseline.user = match (self.user.get(), self.is_root.get()) {
            (Some(user), _) => User::written(&user),
            (None, Some(true)) => User::written("root"),
            (None, _) => User::default(),
        };
        baseline.deployment.platform = match self.engine.get() {
            _ if self.on_kubernetes => Platform::Kubernetes,
            Some(Engine::Docker) => Platform::Docker,
            Some(Engine::Podman) => Platform::Podman,
            _ => Platform::Unstated,
        };
        if self.privileged.get() == Some(true) {
            baseline.expose_privileged(origin);
        }
        for fact in &self.exposures {
            match fact {
                Fact::HostNetwork => baseline.expose_namespace("network", origin),
                Fact::HostProcesses => baseline.expose_namespace("pid", origin),
                _ => baseline.expose_engine_socket(origin),
            }
        }
    }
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

fn chosen<T>(choices: &Choices<T>, granted: bool) -> impl Iterator<Item = &T> {
    choices.iter().filter(move |(_, choice)| choice.get() == Some(granted)).map(|(value, _)| value)
}
