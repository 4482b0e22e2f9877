//! One page for an auditor, about a request or a project. It loads nothing and runs nothing.

mod axes;
mod marks;
mod reach;
mod workload;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::marks::{approval, enforcement, risk, table};
use super::model::{AUDIT_WARNING, Report};
use crate::derive::phrases::{count, list};
use crate::export::Subject;
use crate::input::{is_hidden, visible};
use crate::review::Approval;

const STYLE: &str = include_str!("style.css");
/// Stops the page from fetching or running anything, even if some markup slips past the escaping.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn render(subject: &Subject<'_>) -> String {
    let report = Report::of(subject);
    let body = html! {
        header {
            p.kind { "Hardening profile" }
            h1 { (subject.name) " " (approval(subject.profile)) }
        }
        @if report.is_audit { p.banner { (AUDIT_WARNING) } }
        @if let Some(warning) = report.warning { p.banner { (warning) } }
        (workload::facts(&report))
        @if report.grants.is_some() {
            (workload::highlights(&[(&subject.name, &report)]))
            section { h2 { "Who may reach whom" } (reach::drawings(std::slice::from_ref(subject))) }
        }
        (workload::sections(&report))
        (appendix(&[(&subject.name, &report)]))
    };
    page(&format!("Hardening profile: {}", subject.name), &body)
}

/// `left_out` has each other workload of the deployment, with why it has no profile.
pub fn render_project(
    name: &str,
    subjects: &[Subject<'_>],
    left_out: &[(String, String)],
) -> String {
    let is_approved = |subject: &&Subject<'_>| subject.profile.approval == Approval::Approved;
    let (reports, shared_notes) = Report::of_each(subjects);
    let named = Vec::from_iter(subjects.iter().map(|subject| subject.name.as_str()).zip(&reports));
    let approved = subjects.iter().filter(is_approved).count();
    let body = html! {
        header {
            p.kind { "Hardening profiles" }
            h1 { (name) }
            p {
                (approved) " of " (count(subjects.len(), "workload")) " approved"
                @if let Some(day) = reports.iter().filter_map(|report| report.highlights.reviewed_on).max() { ", as reviewed on " b { (day) } }
                "."
            }
        }
        @if approved < subjects.len() {
            p.banner { "DRAFT: the review is not finished. Do not deploy this." }
        }
        @if reports.iter().any(|report| report.is_audit) { p.banner { (AUDIT_WARNING) } }
        section {
            h2 { "Workloads" }
            (overview(subjects, &reports))
            @if !left_out.is_empty() {
                (table(&["Not reviewed", "Why"], &html! {
                    @for (name, why) in left_out { tr { th.item scope="row" { (name) } td.wide { (why) } } }
                }))
            }
        }
        (workload::highlights(&named))
        section { h2 { "Who may reach whom" } (reach::drawings(subjects)) }
        @for shared in &shared_notes {
            section {
                h2 { (shared.heading) }
                @if let Some(names) = &shared.every_name { p.aside { (names) } }
                (workload::bullets(&shared.notes))
            }
        }
        @for (at, subject) in subjects.iter().enumerate() {
            article id=(anchor(at)) {
                h1 { (subject.name) " " (approval(subject.profile)) }
                (workload::facts(&reports[at]))
                (workload::sections(&reports[at]))
            }
        }
        (appendix(&named))
    };
    page(&format!("Hardening profiles: {name}"), &body)
}

fn appendix(all: &[(&str, &Report<'_>)]) -> Markup {
    html! {
        section {
            h2 { "Lists" }
            @for (name, report) in all { (workload::appendix(name, report)) }
            p.aside {
                "A list is printed only while it is unfolded. Times are by each reviewer's own clock. A key is shown "
                "where its signature fits the event; only " code { "check --policy" } " tells whether it is that reviewer's."
            }
        }
    }
}

/// By position, since names are users' text and need not be distinct.
fn anchor(at: usize) -> String {
    format!("workload-{}", at + 1)
}

fn overview(subjects: &[Subject<'_>], reports: &[Report<'_>]) -> Markup {
    let rows = html! {
        @for (at, Subject { profile, name, .. }) in subjects.iter().enumerate() {
            tr {
                th.item scope="row" {
                    a href={ "#" (anchor(at)) } { b { (name) } }
                    @let reference = profile.proposal.workload.reference.as_ref().map(ToString::to_string);
                    @for image in profile.proposal.baseline.image.iter().chain(&reference) { br; code.key { (image) } }
                }
                td { (approval(profile)) }
                td { (risk(profile.assessment.risk.level)) }
                @if let Some(grants) = &reports[at].grants {
                    @for axis in &grants.axes {
                        td {
                            (axes::sizes(axis))
                            @if !axis.shortfalls.is_empty() { br; (enforcement(axis.level)) }
                        }
                    }
                } @else {
                    td colspan="4" { "No profile was derived." }
                }
                td {
                    (list(profile.reviewers()))
                    @if let Some(day) = reports[at].highlights.signed_on { br; span.whole.aside { (day) } }
                    @if !profile.carried().is_empty() { br; span.aside { "for an earlier build" } }
                }
            }
        }
    };
    let heads =
        ["Workload", "Review", "Risk", "Calls", "Capabilities", "Hosts", "Paths", "Signed off by"];
    html! {
        (table(&heads, &rows))
        p.aside { "Each axis reads: what the baseline allows → what the profile grants." }
    }
}

fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { "\n" (PreEscaped(STYLE.replace("\r\n", "\n"))) }
            }
            body { main { (body) } }
        }
    };
    // Break lines after these tags, so that two pages diff well.
    // Users' text is escaped and cannot match them.
    let ends = [
        "</head>",
        "</tr>",
        "</p>",
        "</li>",
        "</h1>",
        "</h2>",
        "</details>",
        "</dd>",
        "</g>",
        "</html>",
    ];
    let text = ends.iter().fold(page.0, |text, end| text.replace(end, &format!("{end}\n")));
    with_stand_ins(&text)
}

/// Escaping leaves the characters that hide or reorder text, so they are spelt out everywhere.
fn with_stand_ins(page: &str) -> String {
    let mut shown = String::with_capacity(page.len());
    for character in page.chars() {
        match character {
            hidden if hidden != '\n' && is_hidden(hidden) => {
                shown.push_str(&html! { (visible(&hidden.to_string())) }.0);
            }
            plain => shown.push(plain),
        }
    }
    shown
}
