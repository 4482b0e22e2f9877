//! What an export needs to know of a Docker, Podman or Compose container.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::catalog::Engine;
use crate::input::NamedFile;
use crate::posture::{AbsPath, Host};

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerSetup {
    pub manager: Manager,
    /// `security_opt` entries other than seccomp and no-new-privileges, such as an AppArmor profile.
    pub other_security_options: Vec<String>,
    /// A network mode, or the networks joined; empty for the default network.
    pub network_mode: Option<String>,
    pub networks: Vec<String>,
    /// Whether the engine starts its own init process in front of the workload.
    pub has_init: bool,
    pub shared_network: Option<SharedNetwork>,
    /// The containers that take its volumes with `volumes_from`, and whether each may write them.
    pub borrowers: BTreeMap<String, bool>,
    /// As written, with its variables.
    pub hostname: Option<String>,
    /// The binds whose source the engine does not create when it is missing.
    pub strict_binds: BTreeSet<AbsPath>,
    /// The volumes whose mount names a driver or its options, which may hold a password and are not kept.
    pub driven_volumes: BTreeSet<AbsPath>,
    /// The Compose service that a running container was made for.
    pub made_for: Option<String>,
    /// The first word of its entrypoint and command.
    pub program: Option<String>,
    pub guard: Option<GuardSetup>,
}

/// What an egress guard lets resolve beside its hosts, and what it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct GuardSetup {
    pub lookups: Vec<Host>,
    /// Those of its containers' images that are not built from the bundle.
    pub ready_images: BTreeSet<String>,
}

impl ContainerSetup {
    pub fn new(engine: Engine) -> Self {
        Self {
            manager: Manager::Command(engine),
            other_security_options: Vec::new(),
            network_mode: None,
            networks: Vec::new(),
            has_init: false,
            shared_network: None,
            borrowers: BTreeMap::new(),
            hostname: None,
            strict_binds: BTreeSet::new(),
            driven_volumes: BTreeSet::new(),
            made_for: None,
            program: None,
            guard: None,
        }
    }

    pub fn compose(&self) -> Option<&ComposeService> {
        if let Manager::Compose(service) = &self.manager { Some(service) } else { None }
    }
}

/// What creates the container.
#[derive(Clone, Debug, PartialEq)]
pub enum Manager {
    Command(Engine),
    Compose(Box<ComposeService>),
    Quadlet(Quadlet),
}

/// How the container shares its network namespace.
#[derive(Clone, Debug, PartialEq)]
pub enum SharedNetwork {
    Pod,
    /// It joins another container's.
    Anothers,
    /// These services or containers join its own.
    Services(Vec<String>),
}

/// How many containers Compose runs of a service.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Replicas {
    #[default]
    One,
    Several {
        /// A service for each but the first.
        copies: Vec<GuardNames>,
        /// The files that define the service, in order, for a copy to extend.
        files: Vec<NamedFile>,
    },
    /// An export among the files has made these services of them already.
    Copied(Vec<GuardNames>),
    /// Several, and `extends` would not give the same service, for this reason.
    Uncopyable(&'static str),
}

/// A service, and those that guard it today, or else names that no service has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GuardNames {
    pub workload: String,
    /// It owns the network namespace.
    pub net: String,
    pub guard: String,
}

/// Values keep their variables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ComposeService {
    /// The Compose files among the baseline's, in order.
    pub files: Vec<NamedFile>,
    /// The files of variables among them.
    pub variable_files: Vec<NamedFile>,
    /// The keys that only the owner of a network namespace may have, such as `ports`.
    pub network_keys: Map<String, Value>,
    /// The keys that say when it runs, such as `restart`.
    pub lifecycle_keys: Map<String, Value>,
    /// The names by which other services find it.
    pub aliases: Vec<String>,
    /// The variables by which a reverse proxy finds it through the engine.
    pub proxy_variables: Vec<String>,
    /// The names of its labels, if one is Traefik's.
    pub traefik_labels: Vec<String>,
    pub names: GuardNames,
    pub has_guard: bool,
    pub replicas: Replicas,
    /// Whether it has a `container_name`, with which Compose runs only one.
    pub has_container_name: bool,
    pub has_build: bool,
    /// Without one, Compose names the image that it builds after the service.
    pub has_image: bool,
    /// The entries of `volumes` that are in the long form.
    pub long_volumes: BTreeMap<AbsPath, Value>,
    /// The secrets and configs that Compose copies into the container, and does not mount.
    pub copied_files: Vec<String>,
}

/// What a drop-in needs to know of a Quadlet container.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quadlet {
    /// The name by which other containers find it.
    pub container_name: String,
    /// The key and value of each mount, as written.
    pub mounts: BTreeMap<AbsPath, (String, String)>,
    /// The keys that only the owner of a network namespace may have, with their values as written.
    pub network_keys: Vec<(String, String)>,
    /// The flags in `PodmanArgs=` that bear on the sandbox, without their dashes. No drop-in can take one back.
    pub fixed_flags: BTreeSet<String>,
}

/// The long flags of `docker run` and `podman run` that take no value, without their dashes.
pub fn run_switches() -> impl Iterator<Item = &'static str> {
    "detach disable-content-trust env-host help http-proxy init interactive no-healthcheck no-hostname no-hosts \
     oom-kill-disable passwd privileged publish-all quiet read-only read-only-tmpfs replace rm rmi rootfs \
     sig-proxy tls-verify tty unsetenv-all use-api-socket"
        .split(' ')
}
