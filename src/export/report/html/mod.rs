//! One page for an auditor, about a request or a project. It loads nothing and runs nothing.

mod axes;
mod marks;
mod reach;
mod workload;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use strum::IntoEnumIterator;

use self::marks::{approval, enforcement, risk, table};
use crate::derive::phrases::{count, list};
use crate::export::{Mode, Subject};
use crate::input::{is_hidden, visible};
use crate::posture::Axis;
use crate::review::Approval;

const STYLE: &str = include_str!("style.css");
/// Stops the page from fetching or running anything, even if some markup slips past the escaping.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn render(subject: &Subject<'_>) -> String {
    let body = html! {
        header {
            p.kind { "Hardening profile" }
            h1 { (subject.name) " " (approval(subject.profile)) }
        }
        (audit_banner(std::slice::from_ref(subject)))
        (workload::sections(subject, reach::drawings(std::slice::from_ref(subject))))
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
    let approved = subjects.iter().filter(is_approved).count();
    let body = html! {
        header {
            p.kind { "Hardening profiles" }
            h1 { (name) }
            p { (approved) " of " (count(subjects.len(), "workload")) " approved." }
        }
        @if approved < subjects.len() {
            p.banner { "DRAFT: the review is not finished. Do not deploy this." }
        }
        (audit_banner(subjects))
        section {
            h2 { "Workloads" }
            (overview(subjects))
            @if !left_out.is_empty() {
                (table(&["Not reviewed", "Why"], &html! {
                    @for (name, why) in left_out { tr { th.item scope="row" { (name) } td.wide { (why) } } }
                }))
            }
        }
        section {
            h2 { "Who may reach whom" }
            (reach::drawings(subjects))
        }
        @for (at, subject) in subjects.iter().enumerate() {
            article id=(anchor(at)) {
                h1 { (subject.name) " " (approval(subject.profile)) }
                (workload::sections(subject, Markup::default()))
            }
        }
    };
    page(&format!("Hardening profiles: {name}"), &body)
}

fn audit_banner(subjects: &[Subject<'_>]) -> Markup {
    html! {
        @if subjects.iter().any(|subject| subject.mode == Mode::Audit) {
            p.banner {
                "AUDIT MODE: this export only logs. The page shows what an enforcing one will refuse."
            }
        }
    }
}

/// By position, since names are users' text and need not be distinct.
fn anchor(at: usize) -> String {
    format!("workload-{}", at + 1)
}

fn overview(subjects: &[Subject<'_>]) -> Markup {
    let rows = html! {
        @for (at, Subject { profile, name, .. }) in subjects.iter().enumerate() {
            tr {
                th.name scope="row" { a href={ "#" (anchor(at)) } { (name) } }
                td { (approval(profile)) }
                td { (risk(profile.assessment.risk.level)) }
                @if profile.proposal.obstacles.is_empty() {
                    @let enforced = profile.enforcement();
                    @for axis in Axis::iter() {
                        td {
                            (axes::sizes(profile, axis))
                            @if enforced.on(axis).next().is_some() {
                                br; (enforcement(enforced.level(axis)))
                            }
                        }
                    }
                } @else {
                    td colspan="4" { "No profile was derived." }
                }
                td { (list(profile.reviewers())) }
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
    let ends = ["</head>", "</tr>", "</p>", "</li>", "</h1>", "</h2>", "</dd>", "</g>", "</html>"];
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
