//! What a workload is deployed as.

use std::sync::LazyLock;

use super::{ComposeService, ContainerSetup, Manager, Pod, Quadlet, Service};
use crate::catalog::Engine;

/// What an export needs in order to fit the deployment that it changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Deployment {
    #[default]
    Unstated,
    /// The four axes say all that is known of it.
    Plain(Platform),
    Container(Box<ContainerSetup>),
    Pod(Box<Pod>),
    Unit(Box<Service>),
}

/// A platform, by the name of the target that a request for it has by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform(pub &'static str);

impl Platform {
    pub const UNSTATED: Self = Self("");
    pub const DOCKER: Self = Self("docker");
    pub const PODMAN: Self = Self("podman");
    pub const COMPOSE: Self = Self("compose");
    pub const KUBERNETES: Self = Self("kubernetes");
    pub const SYSTEMD: Self = Self("systemd");

    /// Whether its container is made by Docker's or Podman's `run`.
    pub fn is_a_command(self) -> bool {
        matches!(self, Self::DOCKER | Self::PODMAN)
    }

    /// Whether Docker or Podman runs it.
    pub fn is_on_an_engine(self) -> bool {
        self.is_a_command() || self == Self::COMPOSE
    }
}

impl Deployment {
    pub fn platform(&self) -> Platform {
        match self {
            Self::Unstated => Platform::UNSTATED,
            Self::Plain(platform) => *platform,
            Self::Container(container) => match container.manager {
                Manager::Command(Engine::Podman) | Manager::Quadlet(_) => Platform::PODMAN,
                Manager::Command(_) => Platform::DOCKER,
                Manager::Compose(_) => Platform::COMPOSE,
            },
            Self::Pod(_) => Platform::KUBERNETES,
            Self::Unit(_) => Platform::SYSTEMD,
        }
    }

    /// Any other workload is exported to an engine as a container with nothing set.
    pub fn container(&self) -> &ContainerSetup {
        static PLAIN: LazyLock<ContainerSetup> =
            LazyLock::new(|| ContainerSetup::new(Engine::Docker));
        if let Self::Container(container) = self { container } else { &PLAIN }
    }

    pub fn compose(&self) -> Option<&ComposeService> {
        self.container().compose()
    }

    pub fn quadlet(&self) -> Option<&Quadlet> {
        if let Manager::Quadlet(quadlet) = &self.container().manager { Some(quadlet) } else { None }
    }

    pub fn pod(&self) -> Option<&Pod> {
        if let Self::Pod(pod) = self { Some(pod) } else { None }
    }

    pub fn unit(&self) -> Option<&Service> {
        if let Self::Unit(unit) = self { Some(unit) } else { None }
    }
}
