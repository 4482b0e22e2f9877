//! A Docker or Podman container. A command line, a Compose service and `inspect` output all
//! become the same list of flags, which this module reads as the engine does.

mod command;
mod inspect;
pub mod mounts;
mod shell;

use std::collections::BTreeMap;

pub use self::command::{is_command, read as read_command};
pub use self::inspect::read as read_inspected;
use self::mounts::MountFlag;
use super::profiles::Wanted;
use super::reading::{Reading, beside};
use super::term::Term;
use super::{Baseline, Mount, MountKind, Origin, Platform, Setting, User};
use crate::catalog::{Capability, CapabilitySet, Engine};
use crate::input::document::documents;
use crate::input::{NamedFile, Result, Text};
use crate::posture::{AbsPath, Axis, Destination, Egress, Host};

/// The flags that bear on the sandbox, other than mounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    CapAdd,
    CapDrop,
    Privileged,
    SecurityOpt,
    ReadOnly,
    ReadOnlyTmpfs,
    #[strum(to_string = "network", serialize = "net")]
    Network,
    Pod,
    Pid,
    Ipc,
    Uts,
    Userns,
    Cgroupns,
    Device,
    VolumesFrom,
    UseApiSocket,
    #[strum(serialize = "publish", serialize = "publish-all")]
    Publish,
    User,
    Workdir,
    Name,
    /// A word that may hold further flags, or the image.
    #[strum(disabled)]
    Unread,
}

#[derive(Clone)]
pub struct Container {
    pub engine: Engine,
    /// Relative paths start from this file's folder.
    pub file: NamedFile,
    pub image: Option<Term>,
    pub flags: Vec<(Flag, Term)>,
    pub mounts: Vec<MountFlag>,
}

/// For each network that the files define, whether it is internal.
pub type Networks = BTreeMap<String, bool>;

impl Container {
    pub fn new(engine: Engine, file: &NamedFile) -> Self {
        Self { engine, file: file.clone(), image: None, flags: Vec::new(), mounts: Vec::new() }
    }

    pub fn all(&self, flag: Flag) -> impl Iterator<Item = &Term> {
        self.flags.iter().filter(move |(given, _)| *given == flag).map(|(_, term)| term)
    }

    pub fn last(&self, flag: Flag) -> Option<&Term> {
        self.all(flag).last()
    }

    /// Where the switch was turned on, if it is on.
    fn switch(&self, flag: Flag) -> Result<Option<&Origin>> {
        let Some(term) = self.last(flag) else { return Ok(None) };
        Ok(term.is_true()?.then_some(&term.origin))
    }

    pub fn into_baseline(self, networks: &Networks, reading: &mut Reading) -> Result<Baseline> {
        let mut baseline = Baseline::default();
        baseline.start_from(self.engine);
        baseline.deployment.platform =
            if self.engine == Engine::Podman { Platform::Podman } else { Platform::Docker };
        let bearing =
            self.flags.iter().filter(|(flag, _)| !matches!(flag, Flag::Name | Flag::Publish));
        bearing.for_each(|(_, term)| baseline.doubt(term));
        self.apply_capabilities(&mut baseline)?;
        self.apply_security_options(reading, &mut baseline)?;
        self.apply_networks(networks, &mut baseline);
        self.apply_mounts(&mut baseline)?;
        self.apply_exposures(&mut baseline)?;
        self.apply_identity(&mut baseline);
        Ok(baseline)
    }

    fn apply_capabilities(&self, baseline: &mut Baseline) -> Result<()> {
        let (adds_all, added) = self.capabilities(Flag::CapAdd, baseline)?;
        let (drops_all, dropped) = self.capabilities(Flag::CapDrop, baseline)?;
        let disputed = added.without(added.without(dropped));
        if self.engine == Engine::Podman
            && (!disputed.is_empty() || (adds_all.is_some() && drops_all.is_some()))
        {
            let place = self.last(Flag::CapAdd).map_or(&Origin::Unstated, |term| &term.origin);
            return Err(place.error(
                "a capability is both added and dropped, which Podman refuses",
                "keep one of the two flags",
            ));
        }
        let privileged = self.switch(Flag::Privileged)?;
        baseline.posture.capabilities = match (privileged, adds_all, drops_all) {
            (Some(_), _, _) => CapabilitySet::ALL,
            (None, Some(_), _) => CapabilitySet::ALL.without(dropped),
            (None, None, Some(_)) => added,
            (None, None, None) => self.engine.default_capabilities().without(dropped).union(added),
        };
        if let Some(origin) = privileged {
            baseline.origins.retain(|setting, _| !matches!(setting, Setting::Capability(_)));
            baseline.expose_privileged(origin);
        }
        for term in self.all(Flag::CapAdd).filter(|_| privileged.is_none()) {
            if let Ok(capability) = term.value().parse() {
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        if let Some(origin) = privileged.or(adds_all).or(drops_all) {
            baseline.set_origin(Setting::Axis(Axis::Capabilities), origin);
        }
        Ok(())
    }

    /// Where the flag says `ALL`, if it does, and the capabilities that it names.
    fn capabilities(
        &self,
        flag: Flag,
        baseline: &mut Baseline,
    ) -> Result<(Option<&Origin>, CapabilitySet)> {
        let (mut all, mut named) = (None, CapabilitySet::NONE);
        for term in self.all(flag).filter(|term| term.is_known()) {
            for name in term.value().split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if name.eq_ignore_ascii_case("all") {
                    all = Some(&term.origin);
                    continue;
                }
                let capability = name.parse::<Capability>().map_err(|problem| {
                    let problem = term
                        .public()
                        .map_or(format!("{} is not a Linux capability", term.written()), |_| {
                            problem
                        });
                    term.error(problem, "correct the name; the engine refuses it too")
                })?;
                named.insert(capability);
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        Ok((all, named))
    }

    fn apply_security_options(&self, reading: &mut Reading, baseline: &mut Baseline) -> Result<()> {
        let mut profile = None;
        for option in self.all(Flag::SecurityOpt) {
            let (key, value) = option.split_once('=').or_else(|| option.split_once(':')).unzip();
            match (key.as_ref().unwrap_or(option).value().trim(), value) {
                ("seccomp", Some(value)) => profile = Some(value),
                ("no-new-privileges", value) => {
                    baseline.no_new_privileges = value.map_or(Ok(true), |value| value.is_true())?;
                    baseline.set_origin(Setting::NoNewPrivileges, &option.origin);
                }
                (
                    "apparmor" | "label" | "disable" | "systempaths" | "writable-cgroups"
                    | "credentialspec" | "mask" | "unmask" | "proc-opts",
                    _,
                ) => {
                    baseline.deployment.other_security_options.push(option.written());
                }
                _ if !option.is_known() => {}
                _ => {
                    return Err(option.error(
                        "this is no security option that the engine knows",
                        "write seccomp=…, apparmor=…, label=… or no-new-privileges",
                    ));
                }
            }
        }
        let (wanted, origin) = match (profile, self.switch(Flag::Privileged)?) {
            (Some(profile), _) => (self.wanted_profile(&profile)?, profile.origin),
            (None, Some(origin)) => (Wanted::Unconfined, origin.clone()),
            (None, None) => (Wanted::EngineDefault, Origin::Default(self.engine.to_string())),
        };
        reading.apply_filter(wanted, &origin, self.engine, baseline)
    }

    fn wanted_profile(&self, profile: &Term) -> Result<Wanted> {
        let value = profile.value();
        Ok(match (value.trim(), &profile.origin) {
            ("unconfined", _) => Wanted::Unconfined,
            ("builtin" | "default", _) => Wanted::EngineDefault,
            (json, Origin::Line { file, line }) if json.starts_with('{') => {
                // Blank lines in front keep the origins of its rules on the line that holds it.
                let content =
                    "\n".repeat(line.saturating_sub(1) as usize) + &json.replace('\n', " ");
                documents(&Text { name: file.clone(), content })?
                    .pop()
                    .map_or(Wanted::Unconfined, Wanted::Inline)
            }
            (path, _) => {
                let is_from_here =
                    profile.variables().all(|variable| shell::is_current_folder(&variable.name));
                let file = match profile.public() {
                    Some(_) => Some(beside(&self.file, path)),
                    None if profile.is_known() => {
                        Some(NamedFile { name: profile.written(), ..beside(&self.file, path) })
                    }
                    None => is_from_here.then(|| beside(&self.file, path.trim_start_matches('/'))),
                };
                Wanted::Named { name: profile.shown(), file }
            }
        })
    }

    fn apply_networks(&self, known: &Networks, baseline: &mut Baseline) {
        let mut joined: Vec<_> = self.all(Flag::Network).map(network_name).collect();
        // Of flags laid over others, a mode such as `none` stands alone.
        let is_mode = |name: &str| {
            ["none", "host", "bridge", "private", "slirp4netns", "pasta"].contains(&name)
                || name.contains(':')
        };
        if let Some(mode) = joined.pop_if(|last| last.value() != "bridge" && is_mode(&last.value()))
        {
            joined = vec![mode];
        }
        let mut reached = Vec::new();
        for network in &joined {
            let (name, shown) = (network.value(), network.shown());
            baseline.set_origin(Setting::Axis(Axis::Egress), &network.origin);
            if is_mode(&name) && joined.len() == 1 {
                baseline.deployment.network_mode = Some(network.written());
            } else if name != "default" || joined.len() > 1 || known.get(&name) == Some(&true) {
                baseline.deployment.networks.push(network.written());
            }
            let host = match (name.as_str(), known.get(&name)) {
                ("none", _) => continue,
                ("host", _) => {
                    baseline.expose_namespace("network", &network.origin);
                    Host::Any
                }
                (_, Some(true)) => Host::Peers(format!("containers on the network {shown}")),
                (_, Some(false)) | ("bridge" | "default" | "private" | "podman", _) => Host::Any,
                _ if name.starts_with("slirp4netns")
                    || name.starts_with("pasta")
                    || !network.is_known() =>
                {
                    Host::Any
                }
                _ => {
                    let what = format!(
                        "The files do not say whether the network {shown} leads outside; egress is assumed open."
                    );
                    baseline.cannot_tell(
                        Axis::Egress,
                        what,
                        "add the file that defines it, or the output of `docker network inspect`",
                    );
                    Host::Any
                }
            };
            reached.push(Destination { host, ports: None, protocol: None });
        }
        if !joined.is_empty() {
            baseline.posture.egress = Egress::only(reached);
        } else if let Some(pod) = self.last(Flag::Pod) {
            let what =
                format!("The network is that of the pod {}; egress is assumed open.", pod.shown());
            baseline.cannot_tell(Axis::Egress, what, "add the pod's --network flag to the command");
        }
        baseline.deployment.publishes_ports = self.last(Flag::Publish).is_some();
    }

    fn apply_mounts(&self, baseline: &mut Baseline) -> Result<()> {
        let mut by_target = BTreeMap::new();
        if let Some(origin) = self.switch(Flag::ReadOnly)? {
            baseline.set_path(&AbsPath::root(), false, origin);
            if self.engine == Engine::Podman
                && self.last(Flag::ReadOnlyTmpfs).map_or(Ok(true), Term::is_true)?
            {
                for path in ["/run", "/tmp", "/var/tmp"] {
                    let target = Term::literal(path, Origin::Default(self.engine.to_string()));
                    by_target.insert(
                        AbsPath::root().join(path),
                        MountFlag::new(MountKind::Tmpfs, None, target),
                    );
                }
            }
        }
        for mount in &self.mounts {
            let target =
                if mount.target.is_known() { mount.target.value() } else { mount.target.written() };
            by_target.insert(AbsPath::root().join(&target), mount.clone());
        }
        by_target.into_values().try_for_each(|mount| mount.apply(baseline))?;
        for other in self.all(Flag::VolumesFrom) {
            let what = format!(
                "The mounts taken from {} are not in the files; they are left out.",
                other.shown()
            );
            baseline.cannot_tell(
                Axis::Filesystem,
                what,
                "give the output of `docker inspect` for this container",
            );
        }
        Ok(())
    }

    fn apply_exposures(&self, baseline: &mut Baseline) -> Result<()> {
        for (flag, namespace) in [
            (Flag::Pid, "pid"),
            (Flag::Ipc, "ipc"),
            (Flag::Uts, "uts"),
            (Flag::Userns, "user"),
            (Flag::Cgroupns, "cgroup"),
        ] {
            if let Some(mode) = self.last(flag).filter(|mode| mode.value() == "host") {
                baseline.expose_namespace(namespace, &mode.origin);
            }
        }
        for device in self.all(Flag::Device) {
            let on_host = device.split_once(':').map_or(device.clone(), |(on_host, _)| on_host);
            baseline.expose_device(&on_host.shown(), &device.origin);
        }
        if let Some(origin) = self.switch(Flag::UseApiSocket)? {
            baseline.expose_engine_socket(origin);
        }
        Ok(())
    }

    fn apply_identity(&self, baseline: &mut Baseline) {
        baseline.deployment.name = self.last(Flag::Name).and_then(Term::public);
        if let Some(user) = self.last(Flag::User) {
            let written = Some(user.shown()).filter(|written| !written.is_empty());
            baseline.user = User { written, ..User::written(&user.value()) };
        }
        baseline.working_directory =
            self.last(Flag::Workdir).and_then(|folder| folder.public()?.parse().ok());
        let digest = self.image.as_ref().and_then(|image| image.split('@').pop()?.public());
        baseline.pin_image(&digest.unwrap_or_default());
    }
}

/// `--network` also takes `name=backend,alias=web`.
fn network_name(network: &Term) -> Term {
    let named = network
        .split(',')
        .into_iter()
        .filter_map(|field| field.split_once('='))
        .find(|(key, _)| key.value() == "name");
    named.map_or_else(|| network.clone(), |(_, name)| name)
}
