//! Where Podman differs from Docker: it hands added capabilities to any user, and its tmpfs has no owner.

use crate::baseline::{MountOption, OptionKind};
use crate::catalog::{Capability, CapabilitySet, Engine};
use crate::derive::phrases::list;
use crate::evidence::Ownership;
use crate::export::limits::Limits;
use crate::export::mounts::{self, NewMount};
use crate::posture::Axis;
use crate::review::Profile;

pub fn runs_as_root(profile: &Profile<'_>) -> bool {
    profile.proposal.baseline.user.uid.or(profile.proposal.user) == Some(0)
}

/// The kept capabilities that a user other than root holds today, or that reviewers relaxed for it.
pub fn handed_to_the_user(profile: &Profile<'_>) -> CapabilitySet {
    let (baseline, kept) = (&profile.proposal.baseline, profile.posture.capabilities);
    kept.without(baseline.posture.capabilities.without(baseline.ambient_capabilities))
}

/// The capabilities to drop and to add so that the bounding set is `kept`. Podman gives added ones to any
/// user, so one meant only for a setuid helper is kept by dropping the others instead.
pub fn capability_flags(
    profile: &Profile<'_>,
    kept: CapabilitySet,
    limits: &mut Limits,
) -> (Vec<&'static str>, CapabilitySet) {
    let baseline = &profile.proposal.baseline;
    let held_back = baseline.posture.capabilities.without(baseline.ambient_capabilities);
    let bounding_only = kept.without(kept.without(held_back));
    if runs_as_root(profile) || bounding_only.is_empty() {
        return (vec!["ALL"], kept);
    }
    let has_to_be_added = bounding_only.without(Engine::Podman.default_capabilities());
    if !has_to_be_added.is_empty() {
        let text = format!(
            "Podman hands an added capability to a user other than root, so every process holds {}, which the \
             baseline keeps for privileged programs.",
            list(has_to_be_added.iter())
        );
        limits.looser(Axis::Capabilities, text);
    }
    let dropped = CapabilitySet::ALL.without(kept).iter().map(Capability::short_name).collect();
    (dropped, kept.without(bounding_only).union(has_to_be_added))
}

/// `U` gives a tmpfs to the container's user. One for any other user is root's, and all may write it.
pub fn tmpfs_options(profile: &Profile<'_>, new: &NewMount<'_>) -> Vec<String> {
    let proposal = profile.proposal;
    let is_the_users = |owner: &Ownership| {
        Some(owner.uid) == proposal.user && proposal.group.is_none_or(|gid| gid == owner.gid)
    };
    let owner = new.owner.filter(|owner| is_the_users(owner) || (owner.uid, owner.gid) == (0, 0));
    let mut options = mounts::tmpfs_options(new.grant, owner);
    options.retain(|option| MountOption::new(option).kind != OptionKind::Owner);
    options.extend(owner.filter(|owner| owner.uid != 0).map(|_| "U".to_string()));
    options
}
