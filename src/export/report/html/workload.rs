//! The sections about one workload.

use maud::{Markup, html};
use strum::IntoEnumIterator;

use super::axes;
use super::marks::{self, Tone, badge, table};
use crate::derive::ItemId;
use crate::derive::phrases::{count, list, sentence};
use crate::export::Subject;
use crate::posture::Axis;
use crate::review::{Event, Profile};

/// `drawing` is of who may reach whom; a project has one for all its workloads instead.
pub fn sections(subject: &Subject<'_>, drawing: Markup) -> Markup {
    let (profile, proposal) = (subject.profile, subject.profile.proposal);
    let findings = proposal.findings.iter().chain(&profile.assessment.findings);
    let obstacles = (proposal.obstacles.iter())
        .map(|obstacle| format!("{} To resolve it: {}", obstacle.what, sentence(&obstacle.remedy)));
    html! {
        @if let Some(warning) = profile.warning().filter(|_| proposal.obstacles.is_empty()) {
            p.banner { (warning) }
        }
        (facts(profile))
        (bullets("No profile was derived", obstacles))
        @if proposal.obstacles.is_empty() { (grants(profile, &drawing)) }
        (coverage(profile))
        (decisions(profile))
        (bullets("Conflicts", proposal.conflicts.iter().cloned()))
        (bullets("Findings", findings.map(|finding| finding.text.clone())))
    }
}

fn facts(profile: &Profile<'_>) -> Markup {
    let proposal = profile.proposal;
    let evidence =
        proposal.sources.iter().map(|source| format!("{} ({})", source.name, source.kind));
    let signers = Some(list(profile.reviewers())).filter(|names| !names.is_empty());
    let needed = count(proposal.approvals, "reviewer");
    let facts = [
        ("Workload", proposal.workload.reference.as_ref().map(ToString::to_string)),
        ("Class", proposal.workload.class.map(|class| class.to_string())),
        ("Target", Some(format!("{}, on {}", proposal.target, proposal.arch))),
        ("Baseline", proposal.baseline.understood.clone()),
        ("Evidence", Some(list(evidence)).filter(|names| !names.is_empty())),
        ("Threat context", proposal.threat.as_ref().map(|threat| threat.text.clone())),
        (
            "Signed off by",
            Some(format!("{}; it takes {needed}", signers.unwrap_or("nobody".into()))),
        ),
    ];
    html! {
        dl { @for (name, value) in facts { dt { (name) } dd { (value.unwrap_or("none".into())) } } }
    }
}

fn grants(profile: &Profile<'_>, drawing: &Markup) -> Markup {
    let (enforcement, risk) = (profile.enforcement(), &profile.assessment.risk);
    html! {
        section {
            h2 { "Against the baseline" }
            (axes::comparison(profile, &enforcement))
        }
        section {
            h2 { "Residual risk " (marks::risk(risk.level)) }
            p { (risk.reason) }
        }
        @if !drawing.0.is_empty() {
            section { h2 { "Who may reach whom" } (drawing) }
        }
        @for axis in Axis::iter() { (axes::section(profile, &enforcement, axis)) }
    }
}

fn coverage(profile: &Profile<'_>) -> Markup {
    let rows = html! {
        @for phase in &profile.proposal.coverage.phases {
            tr {
                th.whole scope="row" { (phase.phase) }
                td { (marks::showing(phase.showing)) }
                td.wide {
                    p { (sentence(&phase.what)) }
                    @if let Some(remedy) = &phase.remedy { p.aside { "To cover it: " (sentence(remedy)) } }
                }
            }
        }
    };
    let unrecorded =
        || profile.statuses().filter(|(item, _)| matches!(item.id, ItemId::Unrecorded(_)));
    html! {
        section {
            h2 { "Coverage" }
            (table(&["Phase", "Recorded", "What the recordings show"], &rows))
            @if unrecorded().next().is_some() {
                (axes::item_table(profile, &profile.enforcement(), unrecorded()))
            }
        }
    }
}

fn decisions(profile: &Profile<'_>) -> Markup {
    let record = profile.record();
    let rows = html! {
        @for entry in &record {
            @let event = entry.event;
            tr {
                td.whole { (event.time()) }
                td.name { (event.reviewer) }
                td.wide {
                    p { (event.describe()) " " code { (event.item) } }
                    @if let Some(note) = &event.note { p.note { q { (note) } } }
                }
                td { (entry.force) }
                td.name { (signature(event)) }
            }
        }
    };
    html! {
        section {
            h2 { "Decisions" }
            @if record.is_empty() {
                p { "Nobody has judged anything yet." }
            } @else {
                (table(&["Time", "Reviewer", "Decision", "Now", "Signature"], &rows))
                p.aside {
                    "Times are by each reviewer's own clock. A key is shown where its signature fits "
                    "the event; only " code { "check --policy" } " tells whether it is that reviewer's."
                }
            }
        }
    }
}

fn signature(event: &Event) -> Markup {
    match (event.signing_key(), &event.signature) {
        (Some(key), _) => html! { code.key { (key) } },
        (None, Some(_)) => badge(Tone::Danger, "does not fit"),
        (None, None) => html! { span.aside { "unsigned" } },
    }
}

fn bullets(heading: &str, entries: impl Iterator<Item = String>) -> Markup {
    let entries: Vec<_> = entries.collect();
    html! {
        @if !entries.is_empty() {
            section { h2 { (heading) } ul { @for entry in entries { li { (entry) } } } }
        }
    }
}
