//! What the `docker` and `compose` formats share: the engine's networks and its standing limits.

use super::mounts::{MountPlan, SHARED_MEMORY};
use super::notes::Limits;
use crate::baseline::Platform;
use crate::derive::phrases::list;
use crate::posture::Egress;
use crate::review::Profile;

/// What an export does about the container's network.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// Loopback only.
    Cut,
    AsInBaseline,
}

pub fn network(profile: &Profile<'_>, limits: &mut Limits) -> Network {
    let (proposal, deployment) = (profile.proposal, &profile.proposal.baseline.deployment);
    let mode = deployment.network_mode.as_deref();
    let shares_a_network =
        mode.is_some_and(|mode| mode.starts_with("container:") || mode.starts_with("service:"));
    let has_hosts = profile.posture.egress != Egress::None;
    match mode {
        Some("none") => {
            if has_hosts {
                limits.add("The baseline has no network, so the approved hosts stay out of reach until you attach one; the engine cannot then limit egress to them.");
            }
            return Network::Cut;
        }
        _ if has_hosts => limits.egress_is_not_enforced(profile, "the engine has no egress allowlist"),
        _ if proposal.takes_inbound => limits.egress_is_not_enforced(profile, "the engine's only control, no network, would cut the workload's clients off too (an internal network cuts outside routes)"),
        _ if shares_a_network => limits.egress_is_not_enforced(profile, "the workload shares another container's network"),
        _ => return Network::Cut,
    }
    Network::AsInBaseline
}

pub fn standing_limits(profile: &Profile<'_>, plan: &MountPlan<'_>, limits: &mut Limits) {
    let filesystem = &profile.posture.filesystem;
    if filesystem.readonly {
        let shared_memory =
            if filesystem.writable_paths.contains(SHARED_MEMORY) { "" } else { " /dev/shm and" };
        limits.add(format!("The engine keeps{shared_memory} any VOLUME of the image writable."));
    }
    let platform = profile.proposal.baseline.deployment.platform;
    if !matches!(platform, Platform::Docker | Platform::Podman | Platform::Compose) {
        limits.add("The baseline shows no container mounts. Make any others read-only, and leave out a mount here where you have one on that path.");
    }
    let ownerless: Vec<_> = plan
        .new
        .iter()
        .filter(|new| new.is_scratch() && new.owner.is_none())
        .map(|new| new.path)
        .collect();
    if !ownerless.is_empty() {
        limits.add(format!("The workload's user is unknown, so the tmpfs at {} belongs to root; set `runtime.user` if it runs as another.", list(ownerless)));
    }
    let unlisted = plan.new.iter().filter(|new| {
        !new.is_scratch() && new.grant.ownership.is_none() && profile.proposal.user != Some(0)
    });
    let unlisted: Vec<_> = unlisted.map(|new| new.path).collect();
    if !unlisted.is_empty() {
        limits.add(format!("A new volume takes its files and owner from the image, so the image must have {} with the workload's user as owner.", list(unlisted)));
    }
}

/// The engine's `security_opt` values besides seccomp and no-new-privileges stay as they were.
pub fn other_security_options<'a>(profile: &Profile<'a>) -> &'a [String] {
    &profile.proposal.baseline.deployment.other_security_options
}
