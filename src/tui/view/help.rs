//! The help: the keys of the present screen, and what its marks and words mean.

use super::cells::mark;
use crate::derive::Basis;
use crate::review::Status;
use crate::tui::keys::{self, Action, Binding, Context};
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

const ATTENTIONS: [(&str, &str); 4] = [
    ("! LOOK", "An alarm, a high risk, a dispute or a withheld need: one at a time, with a reason"),
    ("? DECIDE", "One key, which moves on"),
    ("? ROUTINE", "May be accepted in bulk"),
    ("… waiting", "You have judged it, and another reviewer has yet to"),
];

/// The keys and marks of the screen beneath come first.
pub fn text(context: Context) -> Vec<Paragraph> {
    let mut text = Vec::new();
    let mut section = |title: &str, rows: Vec<(String, &str)>| {
        if !rows.is_empty() {
            text.extend((!text.is_empty()).then(Paragraph::default));
            text.push(Paragraph::new(Role::Heading, title));
            text.extend(
                rows.into_iter()
                    .map(|(label, about)| Paragraph::labelled(&label, Role::Text, about)),
            );
        }
    };
    let row = |binding: &Binding| (binding.key_names(), binding.help);
    let (main, others): (Vec<_>, Vec<_>) =
        keys::bindings(context).partition(|binding| binding.bar.is_some_and(|(_, rank)| rank <= 5));
    let is_everywhere = |binding: &&Binding| {
        matches!(binding.action, Action::Back | Action::ShowHelp | Action::Quit)
    };
    section(
        "Keys of this screen",
        main.iter().copied().filter(|one| !is_everywhere(one)).map(row).collect(),
    );
    let has_items =
        matches!(context, Context::Queue | Context::List | Context::Details | Context::Table);
    if has_items {
        let attentions = ATTENTIONS.map(|(label, about)| (label.to_string(), about));
        let statuses =
            STATUSES.map(|(status, about)| (format!("{} {status}", mark(status)), about));
        section("Its marks", attentions.into_iter().chain(statuses).collect());
    }
    section(
        "Its other keys",
        others.into_iter().chain(main.into_iter().filter(is_everywhere)).map(row).collect(),
    );
    if has_items {
        section("Basis", BASES.map(|(basis, about)| (basis.to_string(), about)).into());
    }
    text
}
