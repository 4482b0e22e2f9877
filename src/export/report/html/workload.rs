//! The sections about one workload.

use maud::{Markup, html};

use super::axes;
use super::marks::{self, Tone, badge, table};
use crate::derive::Showing;
use crate::export::report::highlights::Highlight;
use crate::export::report::model::{Report, Signature, UNWRITTEN_FOLDERS};
use crate::review::Entry;

/// What an auditor reads first, for each named workload.
pub fn highlights(all: &[(&str, &Report<'_>)]) -> Markup {
    let section = |heading, none, of: for<'a> fn(&'a Report<'_>) -> &'a [Highlight]| {
        let rows = html! {
            @for (name, report) in all { @for one in of(report) {
                tr {
                    th.item scope="row" { @if all.len() > 1 { b { (name) } br; } code { (one.id) } }
                    td.wide { (one.what) }
                    td { (marks::status(one.status)) br; span.note { (one.judgement) } }
                }
            } }
        };
        html! { section {
            h2 { (heading) }
            @if rows.0.is_empty() { p { (none) } } @else { (table(&["Item", "What", "Verdict and reason"], &rows)) }
        } }
    };
    html! {
        (section("Alarms", "No recorded act raised one. Alarms know common kinds of attack, and are no intrusion detector.", |report| &report.highlights.alarms))
        (section("Exceptions", "None.", |report| &report.highlights.exceptions))
    }
}

pub fn facts(report: &Report<'_>) -> Markup {
    let stated = report.facts.iter().filter(|(_, value)| value != "none");
    html! { dl { @for (name, value) in stated { dt { (name) } dd { (value) } } } }
}

pub fn sections(report: &Report<'_>) -> Markup {
    html! {
        @if let Some(grants) = &report.grants {
            section { h2 { "Against the baseline" } (axes::comparison(grants)) }
            section { h2 { "Residual risk " (marks::risk(grants.risk)) } p { (marks::prose(&grants.why_risk)) } }
            section { h2 { "Grants" } (axes::grants(grants)) }
            @if !report.behavior.is_empty() { (behavior(report)) }
            (coverage(report))
        }
        @for (heading, entries) in report.remarks() {
            section { h2 { (heading) } (bullets(&entries)) }
        }
        section {
            h2 { "Decisions" }
            (decisions(report.record.iter().filter(|entry| !entry.is_routine())))
        }
    }
}

pub fn bullets(sentences: &[String]) -> Markup {
    html! { ul { @for sentence in sentences { li { (marks::prose(sentence)) } } } }
}

/// The long lists, folded.
pub fn appendix(name: &str, report: &Report<'_>) -> Markup {
    html! {
        @if let Some(grants) = &report.grants {
            details { summary { (name) ": the calls, what is cut, and what each grant would give an attacker" } (axes::lists(grants)) }
            details { summary { (name) ": each plain accept" } (decisions(report.record.iter().filter(|entry| entry.is_routine()))) }
        }
    }
}

fn behavior(report: &Report<'_>) -> Markup {
    html! {
        section {
            h2 { "Behavior" }
            (axes::item_table(&report.behavior))
            @for process in report.processes.iter().filter(|process| !process.program.is_empty()) {
                p.process { ("\u{2003}".repeat(process.depth)) @if process.depth > 0 { "└ " } (process.in_words()) }
            }
        }
    }
}

fn coverage(report: &Report<'_>) -> Markup {
    let with = |showing| report.phases.iter().filter(move |phase| phase.showing == showing);
    html! {
        section {
            h2 { "Coverage" }
            @for showing in [Showing::Seen, Showing::NoSign] {
                @let names = Vec::from_iter(with(showing).map(|phase| phase.name.as_str()));
                @if !names.is_empty() { p { (marks::showing(showing)) " " (names.join(", ")) } }
            }
            @for phase in with(Showing::NotSeen) {
                p {
                    (marks::showing(phase.showing)) " " b { (phase.name) } ": " (phase.what)
                    @if let Some(remedy) = &phase.remedy { span.aside { " To cover it: " (marks::prose(remedy)) } }
                }
            }
            @if !report.folders.is_empty() {
                p { (UNWRITTEN_FOLDERS) }
                ul { @for folder in report.folders { li { code { (folder.path) } ": " (folder.what()) } } }
            }
            @if !report.unrecorded.is_empty() { (axes::item_table(&report.unrecorded)) }
        }
    }
}

fn decisions<'a>(record: impl Iterator<Item = &'a Entry<'a>>) -> Markup {
    let rows = html! {
        @for entry in record {
            @let event = entry.event;
            tr {
                td.whole { (event.time()) }
                td.name { (event.reviewer) }
                td.wide {
                    p { (event.describe()) " " code { (event.item) } }
                    @if let Some(note) = &event.note { p.note { q { (note) } } }
                }
                td { (entry.force) }
                td.name { (signature(Signature::of(event))) }
            }
        }
    };
    html! {
        @if rows.0.is_empty() { p { "None so far." } }
        @else { (table(&["Time", "Reviewer", "Decision", "Now", "Signature"], &rows)) }
    }
}

fn signature(signature: Signature) -> Markup {
    match signature {
        Signature::Key(key) => html! { code.key { (key) } },
        Signature::Bad => badge(Tone::Danger, signature),
        Signature::None => html! { span.aside { (signature) } },
    }
}
