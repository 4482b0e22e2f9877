//! The sections about one workload.

use maud::{Markup, html};

use super::axes;
use super::marks::{self, Tone, badge, table};
use crate::export::report::model::{Grants, Report, Signature};

/// `drawing` is of who may reach whom; a project has one for all its workloads instead.
pub fn sections(report: &Report<'_>, drawing: Markup) -> Markup {
    html! {
        @if let Some(warning) = report.warning { p.banner { (warning) } }
        dl { @for (name, value) in &report.facts { dt { (name) } dd { (value) } } }
        @if let Some(all) = &report.grants { (grants(all, &drawing)) (coverage(report)) }
        @for (heading, entries) in report.remarks.iter().filter(|(_, all)| !all.is_empty()) {
            section { h2 { (heading) } ul { @for entry in entries { li { (entry) } } } }
        }
        (decisions(report))
    }
}

fn grants(grants: &Grants, drawing: &Markup) -> Markup {
    html! {
        section {
            h2 { "Against the baseline" }
            (axes::comparison(grants))
        }
        section {
            h2 { "Residual risk " (marks::risk(grants.risk)) }
            p { (grants.why_risk) }
        }
        @if !drawing.0.is_empty() {
            section { h2 { "Who may reach whom" } (drawing) }
        }
        @for axis in &grants.axes { (axes::section(axis)) }
    }
}

fn coverage(report: &Report<'_>) -> Markup {
    let rows = html! {
        @for phase in &report.phases {
            tr {
                th.whole scope="row" { (phase.name) }
                td { (marks::showing(phase.showing)) }
                td.wide {
                    p { (phase.what) }
                    @if let Some(remedy) = &phase.remedy { p.aside { "To cover it: " (remedy) } }
                }
            }
        }
    };
    html! {
        section {
            h2 { "Coverage" }
            (table(&["Phase", "Recorded", "What the recordings show"], &rows))
            @if !report.unrecorded.is_empty() { (axes::item_table(&report.unrecorded)) }
        }
    }
}

fn decisions(report: &Report<'_>) -> Markup {
    let record = &report.record;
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

fn signature(signature: Signature) -> Markup {
    match signature {
        Signature::Key(key) => html! { code.key { (key) } },
        Signature::Bad => badge(Tone::Danger, signature),
        Signature::None => html! { span.aside { (signature) } },
    }
}
