//! The report for people, as Markdown. It leaves to the page what is long and routine.

use super::highlights::Highlight;
use super::markup::{bullets, escape, list_of, prose, table, table_of_markup};
use super::model::{
    AUDIT_WARNING, AxisReport, Grants, ItemRow, Report, Signature, UNWRITTEN_FOLDERS,
};
use crate::derive::phrases::sentence;
use crate::export::Subject;

pub fn render(subject: &Subject<'_>) -> String {
    of_workload(&subject.name, &Report::of(subject))
}

/// The notes that several workloads share, and then each workload's report.
pub fn render_project(subjects: &[Subject<'_>]) -> String {
    let (reports, shared_notes) = Report::of_each(subjects);
    let title = (!shared_notes.is_empty()).then(|| "# Hardening profiles: shared notes\n".into());
    let shared = shared_notes.into_iter().map(|shared| {
        let names = shared.every_name.map(|names| escape(&names) + "\n\n").unwrap_or_default();
        format!("## {}\n\n{names}{}\n", escape(&shared.heading), list_of(shared.notes))
    });
    let each = subjects.iter().zip(&reports).map(|(one, report)| of_workload(&one.name, report));
    Vec::from_iter(title.into_iter().chain(shared).chain(each)).join("\n")
}

fn of_workload(name: &str, report: &Report<'_>) -> String {
    let mut blocks = vec![format!("# Hardening profile: {}", escape(name))];
    let warnings = report.warning.into_iter().chain(report.is_audit.then_some(AUDIT_WARNING));
    blocks.extend(warnings.map(|warning| format!("> **{warning}**")));
    blocks.push(table(
        ["", ""],
        report.facts.iter().map(|(name, value)| [name.to_string(), value.clone()]),
    ));
    if let Some(grants) = &report.grants {
        blocks.extend(highlights("Alarms", &report.highlights.alarms));
        blocks.extend(highlights("Exceptions", &report.highlights.exceptions));
        blocks.extend(overview(grants));
        blocks.extend(grants.axes.iter().flat_map(axis_section));
        blocks.extend(behavior(report));
        blocks.extend(coverage(report));
    }
    blocks.extend(report.remarks().filter_map(|(heading, all)| bullets(heading, all.into_iter())));
    blocks.extend(record(report));
    blocks.join("\n\n") + "\n"
}

fn highlights(heading: &str, all: &[Highlight]) -> Option<String> {
    let rows = all.iter().map(|one| {
        [one.id.to_string(), one.what.clone(), one.status.to_string(), one.judgement.clone()]
    });
    (!all.is_empty())
        .then(|| format!("## {heading}\n\n{}", table(["Item", "What", "Status", "Review"], rows)))
}

fn behavior(report: &Report<'_>) -> Vec<String> {
    let Some(items) = items(&report.behavior) else { return Vec::new() };
    let lines = report.processes.iter().filter(|process| !process.program.is_empty());
    let lines = lines
        .map(|process| format!("{}- {}", "  ".repeat(process.depth), escape(&process.in_words())));
    let tree = Some(Vec::from_iter(lines).join("\n")).filter(|tree| !tree.is_empty());
    ["## Behavior".into(), items].into_iter().chain(tree).collect()
}

fn overview(grants: &Grants) -> Vec<String> {
    let rows = grants.axes.iter().map(|one| {
        [
            one.axis.to_string(),
            one.baseline.words.clone(),
            one.profile.words.clone(),
            one.relation.map_or("not enforced".into(), |relation| relation.to_string()),
            one.level.to_string(),
        ]
    });
    let heads = ["Axis", "Baseline", "Profile", "Relation", "Enforcement"];
    let mut blocks = vec!["## Against the baseline".into(), table(heads, rows)];
    let shortfalls = grants.axes.iter().flat_map(|one| one.shortfalls.clone());
    blocks.extend(bullets(&format!("What {} does not enforce", grants.target), shortfalls));
    blocks.push("## Residual risk".into());
    blocks.push(format!("**{}.** {}", grants.risk, prose(&grants.why_risk)));
    blocks
}

fn axis_section(axis: &AxisReport) -> Vec<String> {
    let (heading, nothing) = axis.words();
    let mut blocks = vec![format!("## {heading}"), items(&axis.items).unwrap_or(nothing.into())];
    if !axis.call_sets.is_empty() {
        let sets = axis.call_sets.iter();
        let rows = sets.map(|set| [set.name.clone(), set.basis.to_string(), set.calls.clone()]);
        blocks.push(table(["Set", "Basis", "Calls"], rows));
    }
    if let Some(parts) = &axis.margin {
        let rows = parts.iter().map(|part| {
            [part.name, &part.why, &part.seen, &part.calls, &part.not_in_the_code].map(String::from)
        });
        blocks.push(table(["Related calls", "Why", "Seen", "Calls", "Not in the code"], rows));
    }
    blocks.extend(axis.note.map(String::from));
    blocks
}

fn items(items: &[ItemRow]) -> Option<String> {
    let rows = items.iter().map(|item| {
        let unenforced = if item.is_unenforced { ", not enforced" } else { "" };
        [
            escape(&item.id.label()),
            item.basis.to_string(),
            format!("{}{unenforced}", item.status),
            [escape(&item.reason)]
                .into_iter()
                .chain(item.why.iter().map(|sentence| prose(sentence)))
                .collect::<Vec<_>>()
                .join(" "),
            escape(&item.by.join("; ")),
            escape(&item.seen),
            escape(&item.judgement),
        ]
    });
    (!items.is_empty())
        .then(|| table_of_markup(["Item", "Basis", "Status", "Why", "By", "Seen", "Review"], rows))
}

fn coverage(report: &Report<'_>) -> Vec<String> {
    let rows = report.phases.iter().map(|phase| {
        let remedy = phase.remedy.clone().unwrap_or_default();
        [
            phase.name.clone(),
            phase.showing.to_string(),
            escape(&phase.what),
            escape(&phase.seen),
            prose(&remedy),
        ]
    });
    let heads = ["Phase", "Recorded", "What", "Seen", "To record it"];
    let folders =
        report.folders.iter().map(|it| [escape(it.path.as_str()), escape(&sentence(&it.what()))]);
    let folders =
        [UNWRITTEN_FOLDERS.into(), table_of_markup(["Folder", "Why it is not assumed"], folders)];
    ["## Coverage".into(), table_of_markup(heads, rows)]
        .into_iter()
        .chain(folders.into_iter().filter(|_| !report.folders.is_empty()))
        .chain(items(&report.unrecorded))
        .collect()
}

/// Every reject, overrule, amendment, reason and sign-off, whether or not it still counts.
fn record(report: &Report<'_>) -> Option<String> {
    let mut entries = report.record.iter().filter(|entry| !entry.is_routine()).peekable();
    entries.peek()?;
    let rows = entries.map(|entry| {
        let event = entry.event;
        [
            event.day().to_string(),
            event.reviewer.clone(),
            event.item.clone(),
            event.describe(),
            event.note.clone().unwrap_or_default(),
            entry.force.to_string(),
            Signature::of(event).to_string(),
        ]
    });
    let heads = ["Date", "Reviewer", "Item", "Did", "Reason", "Now", "Signed with"];
    Some(format!("## Record\n\n{}", table(heads, rows)))
}
