//! What an export needs to know of a Docker, Podman or Compose container.

use crate::catalog::CapabilitySet;
use crate::posture::AbsPath;

/// What a drop-in needs to know of a Quadlet container.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quadlet {
    /// The `.pod` file whose network it shares.
    pub pod: Option<String>,
    /// What `PodmanArgs=` and the pod give it, which no drop-in can take back one by one.
    pub fixed_capabilities: CapabilitySet,
    pub fixed_mounts: Vec<AbsPath>,
    pub has_fixed_network: bool,
}

/// The long flags of `docker run` and `podman run` that take no value, without their dashes.
pub fn run_switches() -> impl Iterator<Item = &'static str> {
    "detach disable-content-trust env-host help http-proxy init interactive no-healthcheck no-hostname no-hosts \
     oom-kill-disable passwd privileged publish-all quiet read-only read-only-tmpfs replace rm rmi rootfs \
     sig-proxy tls-verify tty unsetenv-all use-api-socket"
        .split(' ')
}
