//! The report for people.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::catalog::Arch;
use crate::derive::phrases::{count, list, sentence};
use crate::derive::{Item, ItemId, describe_arguments};
use crate::export::Subject;
use crate::input::visible;
use crate::posture::{Axis, Posture};
use crate::review::{Profile, Status};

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
        blocks.extend(["## Against the baseline".into(), comparison(profile)]);
        blocks.extend([
            "## Residual risk".into(),
            format!(
                "**{}.** {}",
                profile.assessment.risk.level,
                escape(&profile.assessment.risk.reason)
            ),
        ]);
        blocks.extend(Axis::iter().flat_map(|axis| axis_section(profile, axis)));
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
    blocks.join("\n\n") + "\n"
}

/// Text as itself in a paragraph, a list or a table cell: no markup, link or HTML.
pub fn escape(text: &str) -> String {
    let text = visible(text);
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let is_inside_a_word = previous.is_alphanumeric()
            && characters.peek().is_some_and(|next| next.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_a_word => escaped.push(character),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', character])
            }
            '-' | '+' | '=' if escaped.is_empty() => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
        previous = character;
    }
    escaped
}

pub fn table<const N: usize>(
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |", cells.join(" | "));
    let head = [line(heads.map(str::to_string)), line(heads.map(|_| "---".into()))];
    head.into_iter()
        .chain(rows.into_iter().map(|row| line(row.map(|cell| escape(&cell)))))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn bullets(heading: &str, entries: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = entries.map(|entry| format!("- {}", escape(&entry))).collect();
    (!lines.is_empty()).then(|| format!("## {heading}\n\n{}", lines.join("\n")))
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

fn comparison(profile: &Profile<'_>) -> String {
    let (floor, arch) = (&profile.proposal.baseline.posture, profile.proposal.arch);
    let row = |axis: Axis| {
        [
            axis.to_string(),
            size(floor, axis, arch),
            size(&profile.posture, axis, arch),
            profile.posture.relation(floor, axis, arch).to_string(),
        ]
    };
    table(["Axis", "Baseline", "Profile", "Relation"], Axis::iter().map(row))
}

fn size(posture: &Posture, axis: Axis, arch: Arch) -> String {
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
    let body = if rows.is_empty() {
        nothing.into()
    } else {
        table(["Item", "Basis", "Status", "Why", "Seen", "Review"], rows)
    };
    let mut blocks = vec![format!("## {heading}"), body];
    match axis {
        Axis::Seccomp => blocks.extend(profile.proposal.item(&ItemId::Allowlist).map(call_sets)),
        Axis::Capabilities if profile.granted.no_new_privileges() => {
            blocks.push("No-new-privileges must be set.".into())
        }
        _ => {}
    }
    blocks
}

fn item_row(profile: &Profile<'_>, item: &Item, status: Status) -> [String; 6] {
    let mut why = vec![sentence(&item.reason)];
    why.extend(
        item.path()
            .map(|(_, grant)| format!("Kept as {}.", grant.storage))
            .filter(|_| status.is_granted()),
    );
    why.extend(item.cautions.iter().cloned());
    why.extend(item.doubt.iter().map(|doubt| sentence(&format!("What would settle it: {doubt}"))));
    why.extend(item.conflict.iter().map(|conflict| format!("Conflict: {conflict}.")));
    why.extend((!status.is_granted()).then(|| sentence(&format!("Left out, so {}", item.breaks))));
    let seen = item
        .seen
        .citations
        .first()
        .map(|citation| format!("{}:{}", citation.file.name, citation.line));
    [
        item.id.label(),
        item.basis.to_string(),
        status.to_string(),
        why.join(" "),
        seen.unwrap_or_default(),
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
