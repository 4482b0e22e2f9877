//! What the `docker` and `compose` formats share: the engine's networks and its standing limits.

use crate::baseline::Platform;
use crate::catalog::Syscall;
use crate::derive::phrases::{list, short_list};
use crate::derive::{Conflict, Item, SHARED_MEMORY};
use crate::export::common::mounts::MountPlan;
use crate::export::common::notes::{self, Limits};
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
    let has_hosts = profile.posture.egress != Egress::None;
    if mode == Some("none") {
        if has_hosts {
            limits.add("The baseline has no network, so the approved hosts stay out of reach until you attach one; the engine cannot then limit egress to them.");
        }
        return Network::Cut;
    }
    let is_relaxed = |item: &&Item| {
        item.host().is_some() && matches!(item.conflict, Some(Conflict::Baseline(_)))
    };
    let relaxed =
        short_list(profile.granted.items().filter(is_relaxed).map(|item| item.id.label()));
    if !relaxed.is_empty() {
        limits.add(format!("The baseline's network does not lead to {relaxed}; approved hosts stay out of reach until you change it."));
    }
    let why_not_cut = if has_hosts {
        "the engine has no egress allowlist"
    } else if proposal.takes_inbound {
        "the engine's only control, no network, would cut the workload's clients off too (an internal network cuts outside routes)"
    } else if mode
        .is_some_and(|mode| mode.starts_with("container:") || mode.starts_with("service:"))
    {
        "the workload shares another container's network"
    } else if mode == Some("host") && opens_sockets(profile) {
        // Loopback is not egress, and here it leads to the host's own services.
        "the workload may use the host's loopback, which no network would cut off"
    } else {
        return Network::Cut;
    };
    limits.egress_is_not_enforced(profile, why_not_cut);
    Network::AsInBaseline
}

fn opens_sockets(profile: &Profile<'_>) -> bool {
    Syscall::named("socket").is_some_and(|call| !profile.posture.seccomp.allowed(call).is_empty())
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
    notes::declare_privileged_mode(profile, limits);
    limits.add("A health check and `docker exec` run under this profile too, and a trace of the workload lacks their calls; record them as well.");
    if plan.new.iter().any(|new| !new.is_scratch()) {
        limits.add("A new volume is filled from the image once, so it hides what a later image has at that path.");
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
