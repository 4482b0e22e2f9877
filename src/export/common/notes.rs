//! What every deployable export says in words: each grant's reason, and what its target cannot enforce.

use indexmap::IndexSet;

use super::yaml_writer::comment;
use crate::baseline::{ExposureKind, Platform};
use crate::catalog::CapabilitySet;
use crate::derive::phrases::{list, sentence, short_list};
use crate::derive::{Item, ItemId};
use crate::export::{Rendered, Subject};
use crate::posture::Egress;
use crate::review::Profile;

/// The approved rules that a target cannot enforce, and what else it takes to deploy the file.
#[derive(Default)]
pub struct Limits(IndexSet<String>);

impl Limits {
    pub fn add(&mut self, limit: impl Into<String>) {
        self.0.insert(limit.into());
    }

    pub fn sentences(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }

    /// Says in plain words that egress is whatever it was, and what was approved in its place.
    pub fn egress_is_not_enforced(&mut self, profile: &Profile<'_>, why: &str) {
        let approved = match &profile.posture.egress {
            Egress::None => "no egress at all".into(),
            _ => format!(
                "egress only to {}",
                short_list(profile.granted.hosts().map(|(destination, _)| destination))
            ),
        };
        let today = if profile.proposal.baseline.posture.egress == Egress::Open {
            "stays open"
        } else {
            "is only as narrow as the baseline's own controls make it"
        };
        self.add(format!("Egress is NOT enforced and {today}: {why}. Approved is {approved}; enforce that with a firewall or a proxy."));
    }

    /// For a format that holds one or two axes.
    pub fn holds_only(&mut self, what: &str, others: &[&str]) {
        self.add(format!("This holds {what} only; {} need another export.", list(others)));
    }

    /// The file: `#` comments on what it is, how to apply it and its limits, then the body.
    pub fn above(self, body: &str, subject: &Subject<'_>, command: &str) -> Rendered {
        let profile = subject.profile;
        let workload = profile
            .proposal
            .workload
            .reference
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let mut header: String =
            profile.warning().map(|warning| comment(warning, "")).unwrap_or_default();
        header += &comment(
            &format!(
                "Hardening for {} ({workload}), from sandbox-harden. Residual risk: {}.",
                subject.name, profile.assessment.risk.level
            ),
            "",
        );
        header += &format!("#\n# To apply:\n#   {command}\n");
        if !self.0.is_empty() {
            header += "#\n# Limits:\n";
            header.extend(self.0.iter().map(|limit| comment(&format!("- {limit}"), "")));
        }
        Rendered::new(format!("{header}\n{body}"), self.sentences())
    }
}

/// Why the item is granted, and who said so.
pub fn reason(profile: &Profile<'_>, item: &Item) -> String {
    let judgement = Some(profile.judgement(item)).filter(|judgement| !judgement.is_empty());
    let judgement = judgement
        .map(|judgement| format!(" {}", sentence(&format!("Review: {judgement}"))))
        .unwrap_or_default();
    format!("{} ({}): {}{judgement}", item.id.label(), item.basis, sentence(&item.reason))
}

/// The reasons of the granted items that `wanted` picks.
pub fn reasons(profile: &Profile<'_>, wanted: impl Fn(&ItemId) -> bool) -> Vec<String> {
    profile
        .granted
        .items()
        .filter(|item| wanted(&item.id))
        .map(|item| reason(profile, item))
        .collect()
}

pub fn seccomp_reasons(profile: &Profile<'_>) -> String {
    reasons(profile, |id| matches!(id, ItemId::Allowlist | ItemId::Call(_))).join(" ")
}

pub fn privileges_reason(profile: &Profile<'_>) -> String {
    let granted = reasons(profile, |id| *id == ItemId::NewPrivileges).pop();
    granted.unwrap_or_else(|| "No-new-privileges: the seccomp profile relies on it.".into())
}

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
        limits.add("Privileged mode is off here, so the host's devices are gone and /sys is read-only; pass each device that the workload opens.");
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
    if baseline.deployment.platform == target {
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
    let options = &profile.proposal.baseline.deployment.other_security_options;
    if !options.is_empty() {
        limits.add(format!(
            "This does NOT keep the baseline's {}; set the same here.",
            list(options)
        ));
    }
}

/// A user other than root keeps a capability across exec only in its ambient set. Over a baseline
/// of the target's own kind the set never grows unasked: that would hand out what it held back.
pub fn ambient_capabilities(
    profile: &Profile<'_>,
    target: Platform,
    limits: &mut Limits,
) -> CapabilitySet {
    let (baseline, kept) = (&profile.proposal.baseline, profile.posture.capabilities);
    let is_named_user = baseline.user.uid.is_none()
        && baseline.user.written.as_ref().is_some_and(|name| name != "root");
    let is_unprivileged = is_named_user || profile.proposal.user.is_some_and(|uid| uid != 0);
    if baseline.deployment.platform != target {
        return if is_unprivileged { kept } else { CapabilitySet::NONE };
    }
    let relaxed = if is_unprivileged {
        kept.without(baseline.posture.capabilities)
    } else {
        CapabilitySet::NONE
    };
    let ambient = kept.without(kept.without(baseline.ambient_capabilities)).union(relaxed);
    if is_unprivileged && ambient != kept {
        limits.add(format!("The workload's user does not hold {} today, and this only keeps that in the bounding set; make it ambient if the user needs it.", list(kept.without(ambient).iter())));
    }
    ambient
}
