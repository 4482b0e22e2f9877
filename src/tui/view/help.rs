//! The help: how a review goes, the key table, and what the words on the screen mean.

use super::cells::mark;
use crate::derive::Basis;
use crate::review::Status;
use crate::tui::keys::{self, Action, TABLE};
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;

const STATUSES: [(Status, &str); 7] = [
    (Status::Pending, "Too few verdicts; shown as new if it came after the last sign-off"),
    (Status::Stale, "It has changed since it was judged"),
    (Status::Withheld, "Needed, but the baseline or the threat context forbids it"),
    (Status::Disputed, "One reviewer grants it and another rejects it"),
    (Status::Accepted, "Granted"),
    (Status::Relaxed, "Granted against the baseline, with a reason"),
    (Status::Rejected, "Left out of the profile"),
];

const BASES: [(Basis, &str); 5] = [
    (Basis::Observed, "The evidence shows it"),
    (Basis::Documented, "The request or a reviewer states it, with a reason"),
    (Basis::Implied, "An observed call cannot be relied on without it"),
    (Basis::Runtime, "The container runtime makes the call"),
    (Basis::Assumed, "From the workload's class, or the evidence cannot tell"),
];

pub fn text() -> Vec<Paragraph> {
    let [accept, reject, next, export] =
        [Action::Accept, Action::Reject, Action::NextOpen, Action::ShowExport].map(keys::name);
    let flow = format!(
        "Read each item, then accept ({accept}) or reject ({reject}) it and go to the next ({next}). \
         The last is the sign-off. Then export ({export}). In a project's queue, a row that names \
         several project takes one verdict for all of them."
    );
    let mut text = vec![Paragraph::new(Role::Text, flow)];
    let mut section = |title: &str, rows: Vec<(String, &str)>| {
        text.extend([Paragraph::default(), Paragraph::new(Role::Heading, title)]);
        text.extend(
            rows.into_iter().map(|(label, about)| Paragraph::labelled(&label, Role::Text, about)),
        );
    };
    for (title, bindings) in TABLE {
        section(
            title,
            bindings.iter().map(|binding| (binding.key_names(), binding.help)).collect(),
        );
    }
    section(
        "Status",
        STATUSES.map(|(status, about)| (format!("{} {status}", mark(status)), about)).into(),
    );
    section("Basis", BASES.map(|(basis, about)| (basis.to_string(), about)).into());
    text
}
