//! The capabilities, users and security options that container exports set.

use super::limits::Limits;
use super::reasons::reason;
use crate::baseline::{ExposureKind, Platform};
use crate::catalog::CapabilitySet;
use crate::derive::ItemId;
use crate::derive::phrases::list;
use crate::review::Profile;

/// Each kept capability, without `CAP_`, with its reason.
pub fn capabilities(profile: &Profile<'_>) -> Vec<(&'static str, String)> {
    let kept = profile.granted.items().filter_map(|item| match item.id {
        ItemId::Capability(capability) => Some((capability.short_name(), reason(profile, item))),
        _ => None,
    });
    kept.collect()
}

pub fn declare_privileged_mode(profile: &Profile<'_>, limits: &mut Limits) {
    let exposures = &profile.proposal.baseline.exposures;
    if exposures.iter().any(|exposure| exposure.kind == ExposureKind::Privileged) {
        limits.add(
            "Privileged mode is off here, so the host's devices are gone and /sys is \
            read-only; pass each device that the workload opens.",
        );
    }
}

/// The baseline's user, for a target other than the baseline's own platform, which would lose it.
/// Such a target takes numbers alone.
pub fn user_ids(
    profile: &Profile<'_>,
    target: Platform,
    limits: &mut Limits,
) -> Option<(u32, Option<u32>)> {
    let baseline = &profile.proposal.baseline;
    if baseline.platform() == target {
        return None;
    }
    if let (None, Some(name)) = (baseline.user.uid, &baseline.user.written) {
        limits.add(format!(
            "The baseline runs as {name}, which this does NOT set; give that user's ids."
        ));
    }
    Some((baseline.user.uid?, baseline.user.gid))
}

/// For a target that has no place for the engine's other security options.
pub fn declare_security_options(profile: &Profile<'_>, limits: &mut Limits) {
    let options = &profile.proposal.baseline.deployment.container().other_security_options;
    if !options.is_empty() {
        limits.add(format!(
            "This does NOT keep the baseline's {}; set the same here.",
            list(options.iter().map(|option| crate::input::scrub_setting(option)))
        ));
    }
}

/// The ambient set to export, which a user other than root needs to keep capabilities across exec.
/// If the baseline is of the same platform, only capabilities that reviewers relaxed are added to its set.
pub fn ambient_capabilities(
    profile: &Profile<'_>,
    target: Platform,
    limits: &mut Limits,
) -> CapabilitySet {
    let (baseline, kept) = (&profile.proposal.baseline, profile.posture.capabilities);
    let is_named_user = baseline.user.uid.is_none()
        && baseline.user.written.as_ref().is_some_and(|name| name != "root");
    let is_unprivileged = is_named_user || profile.proposal.user.is_some_and(|uid| uid != 0);
    if baseline.platform() != target {
        return if is_unprivileged { kept } else { CapabilitySet::NONE };
    }
    let relaxed = if is_unprivileged {
        kept.without(baseline.posture.capabilities)
    } else {
        CapabilitySet::NONE
    };
    let ambient = kept.without(kept.without(baseline.ambient_capabilities)).union(relaxed);
    if is_unprivileged && ambient != kept {
        limits.add(format!(
            "The workload's user does not hold {} today, and this only keeps that \
            in the bounding set; make it ambient if the user needs it.",
            list(kept.without(ambient).iter())
        ));
    }
    ambient
}
