//! The packet's rationale: a line for each grant and each refusal, with who judged it.

use indexmap::IndexMap;

use super::{Profile, Status, VerdictKind};
use crate::catalog::CapabilitySet;
use crate::derive::phrases::{count, list, sentence};
use crate::derive::{Amendment, Basis, Item, ItemId};
use crate::posture::{Axis, Decision};

pub fn write(profile: &Profile<'_>) -> String {
    let proposal = profile.proposal;
    let mut lines = Vec::new();
    if proposal.decision == Decision::Ready {
        lines.extend(profile.warning().map(str::to_string));
        lines.extend(inputs(profile));
        for axis in <Axis as strum::IntoEnumIterator>::iter() {
            lines.push(stance(profile, axis));
            lines.extend(
                profile
                    .statuses()
                    .filter(|(item, _)| item.id.axis() == Some(axis))
                    .map(|(item, status)| entry(profile, item, status)),
            );
        }
        let others = profile
            .statuses()
            .filter(|(item, _)| item.id.axis().is_none() && item.id != ItemId::SignOff);
        lines.extend(others.map(|(item, status)| entry(profile, item, status)));
        if !proposal.life.endings.is_empty() {
            lines.push(format!("Coverage: {}.", proposal.coverage.summary()));
        }
        let enforcement = profile.enforcement();
        lines.push(format!("Enforcement on {}: {enforcement}.", enforcement.target));
        let amendments = profile.review.amendments();
        lines.extend(amendments.iter().map(|Amendment { change, reason, reviewer }| {
            format!("Amendment: {reviewer} {change}: \"{reason}\".")
        }));
        lines.extend(proposal.conflicts.iter().map(|conflict| format!("Conflict: {conflict}")));
        let notes = proposal.notes.iter().chain(&profile.assessment.notes);
        lines.extend(notes.map(|note| format!("Note: {note}")));
        let sign_off = proposal
            .item(&ItemId::SignOff)
            .map(|item| judgement(profile, item))
            .filter(|judgement| !judgement.is_empty());
        lines.extend(sign_off.map(|judgement| sentence(&format!("Sign-off: {judgement}"))));
        lines.extend(profile.carried());
    } else {
        lines.push(format!(
            "Stopped with {}; every axis is closed, and this is not a profile to deploy.",
            proposal.decision
        ));
        lines.extend(proposal.obstacles.iter().map(|obstacle| {
            format!("{} To resolve it: {}", sentence(&obstacle.what), sentence(&obstacle.remedy))
        }));
    }
    lines.join("\n")
}

fn inputs(profile: &Profile<'_>) -> Vec<String> {
    let proposal = profile.proposal;
    let sources =
        list(proposal.sources.iter().map(|source| format!("{} ({})", source.name, source.kind)));
    let mut lines = vec![format!(
        "Evidence: {}; the profile is for {}.",
        if sources.is_empty() { "none" } else { &sources },
        proposal.arch
    )];
    lines.extend(
        proposal
            .baseline
            .understood
            .iter()
            .map(|understood| sentence(&format!("Baseline, as understood: {understood}"))),
    );
    let threat = proposal.threat.iter().filter(|threat| !threat.understood.is_empty());
    lines.extend(threat.map(|threat| {
        sentence(&format!("Threat context, as understood: {}", threat.understood.join("; ")))
    }));
    lines
}

fn stance(profile: &Profile<'_>, axis: Axis) -> String {
    let posture = &profile.posture;
    let summary = match axis {
        Axis::Seccomp => format!(
            "Seccomp: deny by default, {} allowed",
            count(posture.seccomp.allowed_calls(profile.proposal.arch).count(), "call")
        ),
        Axis::Capabilities => {
            let privileges = if profile.granted.no_new_privileges() {
                "no-new-privileges must be set"
            } else {
                "no-new-privileges is off"
            };
            let dropped = CapabilitySet::ALL.without(posture.capabilities).len();
            format!(
                "Capabilities: {} kept and {dropped} dropped; {privileges}",
                posture.capabilities.len()
            )
        }
        Axis::Egress => format!("Egress: {}", posture.egress.mode()),
        Axis::Filesystem if !posture.filesystem.readonly => "Filesystem: writable root".into(),
        Axis::Filesystem => format!(
            "Filesystem: read-only root, {}",
            count(posture.filesystem.writable_paths.len(), "writable path")
        ),
    };
    match profile.proposal.baseline.understood {
        None => format!("{summary}."),
        Some(_) => format!(
            "{summary}; against the baseline: {}.",
            posture.relation(&profile.proposal.baseline.posture, axis, profile.proposal.arch)
        ),
    }
}

fn entry(profile: &Profile<'_>, item: &Item, status: Status) -> String {
    let storage = item.path().map(|(_, grant)| format!(", {}", grant.storage)).unwrap_or_default();
    let mut parts =
        vec![format!("- {} ({}{storage}, {status}): {}", item.id, item.basis, item.reason)];
    let is_from_class = |class: &_| {
        item.calls()
            .any(|(_, grant)| grant.basis == Basis::Assumed && grant.set == format!("{class}"))
    };
    if let Some(class) = profile.proposal.workload.class.filter(is_from_class) {
        parts.push(format!(
            "The call set is assumed from the {class} class, not observed in a trace"
        ));
    }
    parts.extend(item.doubt.iter().map(|doubt| format!("What would settle it: {doubt}")));
    match (&item.conflict, status.is_granted()) {
        (Some(conflict), true) => parts.push(format!("Granted although {conflict}")),
        (Some(conflict), false) => parts.push(format!(
            "Left out, since {conflict} and the stricter control wins; so {}",
            profile.assessment.consequence(item, profile.proposal)
        )),
        (None, false) => {
            parts.push(profile.assessment.consequence(item, profile.proposal).as_outcome())
        }
        (None, true) => parts.extend(item.cautions.iter().cloned()),
    }
    parts.extend(
        Some(judgement(profile, item))
            .filter(|judgement| !judgement.is_empty())
            .map(|judgement| format!("Review: {judgement}")),
    );
    parts.iter().map(|part| sentence(part)).collect::<Vec<_>>().join(" ")
}

pub fn judgement(profile: &Profile<'_>, item: &Item) -> String {
    let stances = profile.assessment.weigh(item, profile.review);
    let overruled = stances
        .overruled
        .iter()
        .map(|event| ("rejected, and since overruled,".to_string(), *event));
    let counting =
        stances.grants.iter().chain(&stances.rejects).map(|event| (event.describe(), *event));
    let overruling = if stances.overruled.is_empty() { "voted to overrule" } else { "overruled" };
    let (mut holders, mut speaking) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
    for (done, event) in overruled.chain(counting) {
        let done = match event.verdict_kind() {
            Some(VerdictKind::Overrule) => done.replacen("voted to overrule", overruling, 1) + ",",
            _ => done,
        };
        holders.entry(done).or_default().push(&event.reviewer);
        speaking.push(event);
    }
    // Add only plain notes. The reason given with a verdict that was later changed no longer applies.
    speaking.extend(
        profile
            .review
            .thread(&item.id.to_string())
            .iter()
            .filter(|event| event.verdict_kind() == Some(VerdictKind::Note)),
    );
    speaking.sort_by_key(|event| event.place());
    let notes = speaking
        .iter()
        .filter_map(|event| Some(format!("{}: \"{}\"", event.reviewer, event.note.as_ref()?)));
    let stances = holders.into_iter().map(|(done, names)| format!("{done} by {}", list(names)));
    stances.chain(notes).collect::<Vec<_>>().join("; ")
}
