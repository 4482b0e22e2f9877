//! The sandbox that a workload has today.

mod container;
mod deployment;
mod mount;
mod pod;
mod unit;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use super::loader::Inputs;
use super::settings::Settings;
use crate::catalog::{Capability, CapabilitySet, Syscall};
use crate::input::NamedFile;
use crate::posture::{AbsPath, Axis, Destination, Posture, RiskLevel};

pub use self::container::*;
pub use self::deployment::*;
pub use self::mount::*;
pub use self::pod::*;
pub use self::unit::*;

#[derive(Clone, Debug)]
pub struct Baseline {
    pub posture: Posture,
    /// What it was taken to mean, in one line of our own words; none when no baseline was given.
    pub understood: Option<String>,
    /// Each file read, by name, with the SHA-256 of its text.
    pub inputs: Inputs,
    /// The files that the request names, in its order.
    pub files: Vec<NamedFile>,
    /// Those that they refer to, such as a seccomp profile or a drop-in.
    pub referred_files: Vec<PathBuf>,
    /// The Compose service, container, Kubernetes object or unit (without `.service`).
    pub name: Option<String>,
    pub deployment: Deployment,
    pub settings: Settings,
    /// The names of its stack's services, its own among them.
    pub services: std::sync::Arc<std::collections::BTreeSet<String>>,
    pub publishes_ports: bool,
    pub commands: Vec<DeclaredCommand>,
    pub no_new_privileges: bool,
    /// What a user other than root holds, where the format says.
    pub ambient_capabilities: CapabilitySet,
    pub user: User,
    pub working_directory: Option<AbsPath>,
    /// `sha256:…`, where the image is pinned.
    pub image_digest: Option<String>,
    /// As the baseline writes it, with its tag.
    pub image: Option<String>,
    /// Further digests by which a running container's image is known.
    pub image_ids: Vec<String>,
    /// Of a pod, in the order in which they run.
    pub init_containers: Vec<String>,
    pub named_filter: Option<NamedFilter>,
    pub mounts: Vec<Mount>,
    pub origins: BTreeMap<Setting, Origin>,
    pub exposures: Vec<Exposure>,
    pub unknowns: Vec<Unknown>,
}

impl Baseline {
    /// The name servers that a container's deployment gives it.
    pub fn resolvers(&self) -> impl Iterator<Item = std::net::IpAddr> {
        let stated = self.settings.each().filter(|(name, ..)| *name == "dns");
        stated.flat_map(|(_, shown, _)| {
            Vec::from_iter(shown.split(", ").filter_map(|one| one.parse().ok()))
        })
    }
}

impl Default for Baseline {
    /// No baseline given: it forbids nothing.
    fn default() -> Self {
        Self {
            posture: Posture::open(),
            understood: None,
            inputs: Vec::new(),
            name: None,
            deployment: Deployment::Unstated,
            settings: Settings::default(),
            services: Default::default(),
            publishes_ports: false,
            files: Vec::new(),
            referred_files: Vec::new(),
            commands: Vec::new(),
            no_new_privileges: false,
            ambient_capabilities: CapabilitySet::NONE,
            user: User::default(),
            working_directory: None,
            image_digest: None,
            image: None,
            image_ids: Vec::new(),
            init_containers: Vec::new(),
            named_filter: None,
            mounts: Vec::new(),
            origins: BTreeMap::new(),
            exposures: Vec::new(),
            unknowns: Vec::new(),
        }
    }
}

impl Baseline {
    pub fn platform(&self) -> Platform {
        self.deployment.platform()
    }

    /// What decided this setting: its own line, or else what decided its axis.
    pub fn origin(&self, setting: &Setting) -> &Origin {
        let of_axis = || self.origins.get(&Setting::Axis(setting.axis()));
        self.origins.get(setting).or_else(of_axis).unwrap_or(&Origin::Unstated)
    }
}

/// The seccomp profile on its node that a pod names.
#[derive(Clone, Debug)]
pub struct NamedFilter {
    pub path: String,
    /// Whether the files hold a profile of that name.
    pub is_given: bool,
    /// Whether they hold none that could stand for it.
    pub is_unread: bool,
}

/// One row of a baseline.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Axis(Axis),
    Call(Syscall),
    Capability(Capability),
    NoNewPrivileges,
    Destination(Destination),
    Path(AbsPath),
}

impl Setting {
    pub fn axis(&self) -> Axis {
        match self {
            Self::Axis(axis) => *axis,
            Self::Call(_) => Axis::Seccomp,
            Self::Capability(_) | Self::NoNewPrivileges => Axis::Capabilities,
            Self::Destination(_) => Axis::Egress,
            Self::Path(_) => Axis::Filesystem,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Line {
        file: String,
        line: u64,
    },
    /// A file, where the line is not to be told.
    File(String),
    /// The default of the engine or format with this name.
    Default(String),
    Unstated,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, line } => write!(f, "{file}:{line}"),
            Self::File(file) => f.write_str(file),
            Self::Default(engine) => write!(f, "{engine}'s default"),
            Self::Unstated => f.write_str("not stated"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct User {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    /// As the baseline writes it, such as `redis` or `999:999`.
    pub written: Option<String>,
}

/// A health check, probe, hook or `Exec…=` line, which runs in the workload's sandbox.
#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredCommand {
    /// As the baseline names it: `healthcheck`, `livenessProbe`, `ExecStop`.
    pub name: String,
    /// The program and its arguments; a shell form starts `/bin/sh -c`.
    /// Arguments may be secrets, so none is ever shown.
    pub words: Vec<String>,
    pub origin: Origin,
}

/// A way out of the sandbox that the four axes do not describe.
#[derive(Clone, Debug, PartialEq)]
pub struct Exposure {
    pub kind: ExposureKind,
    /// The namespace, host path, device or option, as a value that no release rewords; may be empty.
    pub subject: String,
    /// Completes "the deployment …".
    pub what: String,
    pub level: RiskLevel,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExposureKind {
    Privileged,
    /// A part of the engine's confinement is switched off, or a command runs outside it.
    Unconfined,
    HostNetwork,
    /// Any but the network's.
    HostNamespace,
    HostMount,
    HostDevice,
    EngineSocket,
}

/// What the files cannot tell.
#[derive(Clone, Debug, PartialEq)]
pub struct Unknown {
    pub axis: Option<Axis>,
    /// A sentence: what is unknown, and what was assumed in its place.
    pub what: String,
    /// How to supply it.
    pub remedy: String,
}
