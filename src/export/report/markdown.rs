//! The report for people.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::markup::{bullets, escape, table};
use crate::catalog::Arch;
use crate::derive::enforcement::{Enforcement, Level};
use crate::derive::phrases::{count, list, sentence};
use crate::derive::{Item, ItemId, MarginPart, describe_arguments};
use crate::evidence::Citation;
use crate::export::Subject;

use crate::posture::{Axis, Posture};
use crate::review::{Profile, Status};

const ITEM_HEADS: [&str; 6] = ["Item", "Basis", "Status", "Why", "Seen", "Review"];

pub fn render(subject: &Subject<'_>) -> String {
    let (profile, proposal) = (subject.profile, subject.profile.proposal);
    let mut blocks = vec![format!("# Hardening profile: {}", escape(&subject.name))];
    blocks.extend(
        profile
            .warning()
            .filter(|_| proposal.obstacles.is_empty())
            .map(|warning| format!("> **{warning}**")),
    );
    blocks.push(summary(profile));
    if proposal.obstacles.is_empty() {
        let enforcement = profile.enforcement();
        blocks.extend(["## Against the baseline".into(), comparison(profile, &enforcement)]);
        let shortfalls = enforcement.shortfalls.iter().map(|shortfall| shortfall.what.clone());
        blocks
            .extend(bullets(&format!("What {} does not enforce", enforcement.target), shortfalls));
        blocks.extend([
            "## Residual risk".into(),
            format!(
                "**{}.** {}",
                profile.assessment.risk.level,
                escape(&profile.assessment.risk.reason)
            ),
        ]);
        blocks.extend(Axis::iter().flat_map(|axis| axis_section(profile, axis)));
        blocks.extend(coverage(profile));
    }
    let obstacles = proposal
        .obstacles
        .iter()
        .map(|obstacle| format!("{} To resolve it: {}", obstacle.what, sentence(&obstacle.remedy)));
    blocks.extend(bullets("What to do next", obstacles));
    blocks.extend(bullets("Conflicts", proposal.conflicts.iter().cloned()));
    blocks.extend(bullets(
        "Findings",
        proposal
            .findings
            .iter()
            .chain(&profile.assessment.findings)
            .map(|finding| finding.text.clone()),
    ));
    blocks.extend(record(profile));
    blocks.join("\n\n") + "\n"
}

fn summary(profile: &Profile<'_>) -> String {
    let proposal = profile.proposal;
    let rows = [
        ("Decision", Some(proposal.decision.to_string())),
        ("Workload", proposal.workload.reference.as_ref().map(ToString::to_string)),
        ("Class", proposal.workload.class.map(|class| class.to_string())),
        ("Architecture", Some(proposal.arch.to_string())),
        (
            "Evidence",
            Some(list(
                proposal.sources.iter().map(|source| format!("{} ({})", source.name, source.kind)),
            )),
        ),
        ("Baseline", proposal.baseline.understood.clone()),
        ("Threat context", proposal.threat.as_ref().map(|threat| threat.text.clone())),
        ("Target", Some(proposal.target.to_string())),
        ("Reviewers", Some(list(profile.reviewers()))),
        ("Sign-off", proposal.item(&ItemId::SignOff).map(|item| profile.judgement(item))),
    ];
    table(
        ["", ""],
        rows.map(|(name, value)| {
            [name.into(), value.filter(|value| !value.is_empty()).unwrap_or("none".into())]
        }),
    )
}

fn comparison(profile: &Profile<'_>, enforcement: &Enforcement) -> String {
    let (floor, arch) = (&profile.proposal.baseline.posture, profile.proposal.arch);
    let row = |axis: Axis| {
        [
            axis.to_string(),
            size(floor, axis, arch),
            size(&profile.posture, axis, arch),
            match enforcement.level(axis) {
                Level::None => "not enforced".into(),
                _ => profile.posture.relation(floor, axis, arch).to_string(),
            },
            enforcement.level(axis).to_string(),
        ]
    };
    table(["Axis", "Baseline", "Profile", "Relation", "Enforcement"], Axis::iter().map(row))
}

pub fn size(posture: &Posture, axis: Axis, arch: Arch) -> String {
    match axis {
        Axis::Seccomp => count(posture.seccomp.allowed_calls(arch).count(), "call"),
        Axis::Capabilities => count(posture.capabilities.len(), "capability"),
        Axis::Egress => match posture.egress.destinations().count() {
            0 => posture.egress.mode().into(),
            destinations => count(destinations, "destination"),
        },
        Axis::Filesystem if !posture.filesystem.readonly => "writable root".into(),
        Axis::Filesystem => format!(
            "read-only root, {}",
            count(posture.filesystem.writable_paths.len(), "writable path")
        ),
    }
}

fn axis_section(profile: &Profile<'_>, axis: Axis) -> Vec<String> {
    let (heading, nothing) = match axis {
        Axis::Seccomp => ("Seccomp", "No call is allowed."),
        Axis::Capabilities => ("Capabilities", "Every capability is dropped."),
        Axis::Egress => ("Egress", "No egress."),
        Axis::Filesystem => ("Filesystem", "Nothing is writable."),
    };
    let rows: Vec<_> = profile
        .statuses()
        .filter(|(item, _)| item.id.axis() == Some(axis))
        .map(|(item, status)| item_row(profile, item, status))
        .collect();
    let body = if rows.is_empty() { nothing.into() } else { table(ITEM_HEADS, rows) };
    let mut blocks = vec![format!("## {heading}"), body];
    match axis {
        Axis::Seccomp => {
            blocks.extend(profile.proposal.item(&ItemId::Allowlist).map(call_sets));
            blocks.extend(profile.proposal.item(&ItemId::Margin).map(margin_sets));
        }
        Axis::Capabilities if profile.granted.no_new_privileges() => {
            blocks.push("No-new-privileges must be set.".into())
        }
        _ => {}
    }
    blocks
}

fn item_row<'a>(profile: &Profile<'a>, item: &'a Item, status: Status) -> [String; 6] {
    let mut why = vec![sentence(&item.reason)];
    why.extend(
        item.path()
            .map(|(_, grant)| format!("Kept as {}.", grant.storage))
            .filter(|_| status.is_granted()),
    );
    why.extend(item.cautions.iter().cloned());
    why.extend(item.doubt.iter().map(|doubt| sentence(&format!("What would settle it: {doubt}"))));
    why.extend(item.conflict.iter().map(|conflict| format!("Conflict: {conflict}.")));
    why.extend((!status.is_granted()).then(|| sentence(&profile.consequence(item).as_outcome())));
    [
        item.id.label(),
        item.basis.to_string(),
        status.to_string(),
        why.join(" "),
        first_place(&item.seen.citations),
        profile.judgement(item),
    ]
}

fn call_sets(allowlist: &Item) -> String {
    let mut sets: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (call, grant) in allowlist.calls() {
        let name = describe_arguments(call, &grant.arguments)
            .map_or(call.to_string(), |limits| format!("{call} ({limits})"));
        sets.entry((grant.basis, &grant.set)).or_default().push(name);
    }
    table(
        ["Set", "Basis", "Calls"],
        sets.into_iter()
            .map(|((basis, set), calls)| [set.clone(), basis.to_string(), calls.join(", ")]),
    )
}

fn margin_sets(margin: &Item) -> String {
    let row = |part: &MarginPart| {
        let calls = match &part.dropped {
            Some(reason) => format!("none, since it was dropped: {reason}"),
            None => list(&part.calls),
        };
        [
            part.name.into(),
            sentence(&part.reason),
            first_place(&part.seen.citations),
            calls,
            list(&part.cut),
        ]
    };
    table(["Margin", "Why", "Seen", "Calls", "Not in the code"], margin.parts.iter().map(row))
}

fn first_place(citations: &[Citation]) -> String {
    citations
        .first()
        .map(|citation| format!("{}:{}", citation.file.name, citation.line))
        .unwrap_or_default()
}

fn coverage(profile: &Profile<'_>) -> Vec<String> {
    let phases = profile.proposal.coverage.phases.iter().map(|phase| {
        let remedy = phase.remedy.as_deref().map(sentence).unwrap_or_default();
        [
            phase.phase.to_string(),
            phase.showing.to_string(),
            sentence(&phase.what),
            first_place(&phase.citations),
            remedy,
        ]
    });
    let mut blocks = vec![
        "## Coverage".into(),
        table(["Phase", "Recorded", "What", "Seen", "To record it"], phases),
    ];
    let unrecorded =
        profile.statuses().filter(|(item, _)| matches!(item.id, ItemId::Unrecorded(_)));
    let rows: Vec<_> = unrecorded.map(|(item, status)| item_row(profile, item, status)).collect();
    blocks.extend((!rows.is_empty()).then(|| table(ITEM_HEADS, rows)));
    blocks
}

/// Every reject, overrule, amendment, reason and sign-off, whether or not it still counts.
fn record(profile: &Profile<'_>) -> Option<String> {
    let entries: Vec<_> =
        profile.record().into_iter().filter(|entry| !entry.is_routine()).collect();
    let rows = entries.iter().map(|entry| {
        let event = entry.event;
        [
            event.day().to_string(),
            event.reviewer.clone(),
            event.item.clone(),
            event.describe(),
            event.note.clone().unwrap_or_default(),
            entry.force.to_string(),
            event.signing_key().unwrap_or_default(),
        ]
    });
    let heads = ["Date", "Reviewer", "Item", "Did", "Reason", "Now", "Signed with"];
    (!entries.is_empty()).then(|| format!("## Record\n\n{}", table(heads, rows)))
}
