//! Says what a step did, and what comes next.

use std::collections::BTreeSet;

use super::app::{App, Place};
use super::keys::{self, Action};
use super::overview::Tally;
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use super::undo::{Direction, Judgement, Step, on_one_item};
use super::workloads::Workloads;
use crate::derive::ItemId;
use crate::derive::phrases::{count, sentence};
use crate::review::{Status, Verb};

impl App {
    pub fn describe(&self, workloads: &Workloads, step: &Step, direction: Direction) -> Paragraph {
        match (step, direction == Direction::Undo) {
            (Step::Amendment { change, .. }, true) | (Step::Retraction { change, .. }, false) => {
                Paragraph::new(Role::Text, format!("Took back: {change}."))
            }
            (Step::Amendment { change, .. } | Step::Retraction { change, .. }, _) => {
                Paragraph::new(Role::Good, capitalised(&format!("{change}.")))
            }
            (Step::Verdicts(all), is_undo) => self.describe_verdicts(workloads, all, is_undo),
        }
    }

    fn describe_verdicts(
        &self,
        workloads: &Workloads,
        all: &[Judgement],
        is_undo: bool,
    ) -> Paragraph {
        let onward = self.onward(workloads);
        let reached: BTreeSet<_> = all.iter().map(|one| one.word.workload).collect();
        let whereabouts = match reached.first() {
            Some(at) if reached.len() == 1 => workloads.whereabouts(*at),
            _ => format!(" in {}", count(reached.len(), "workload")),
        };
        let judged = on_one_item(all).and_then(|one| {
            let workspace = workloads.get(one.word.workload)?;
            let position = workspace.proposal().position(one.item())?;
            Some((&one.word, workspace, workspace.item_at(position)?))
        });
        let Some((word, workspace, (item, status))) = judged else {
            let done = if is_undo { "Undone: the verdicts on" } else { "Accepted" };
            let text = format!("{done} {}{whereabouts}. {onward}", count(all.len(), "item"));
            return Paragraph::new(Role::Good, text);
        };
        let label = format!("{}{whereabouts}", item.id.label());
        let until = word.until.map(|day| format!(" until {day}")).unwrap_or_default();
        let consequence = workspace.assessment().consequence(item, workspace.proposal());
        let text = match (word.verdict.verb, status) {
            _ if is_undo => format!("Undone: {label} is {status}."),
            (Verb::Withdraw, _) => format!("Withdrawn: {label} is {status}."),
            (Verb::Overrule, Status::Disputed) => {
                format!("Recorded; overruling the reject of {label} takes another reviewer too.")
            }
            (_, Status::Disputed) => {
                format!("Disputed: no export until a verdict on {label} changes.")
            }
            (Verb::Reject, _) => {
                format!("Rejected {label}. Without it, {}", sentence(&consequence.to_string()))
            }
            (_, Status::Accepted) if item.id == ItemId::SignOff => {
                format!("Signed off {}{until}. {onward}", workloads.name_of(word.workload))
            }
            (_, Status::Accepted | Status::Relaxed) => {
                capitalised(&format!("{status} {label}{until}. {onward}"))
            }
            _ => format!("Recorded; {label} needs another reviewer too. {onward}"),
        };
        Paragraph::new(status.into(), text)
    }

    /// What is left, and the key that leads there.
    pub fn onward(&self, workloads: &Workloads) -> String {
        let [next, export, pass] =
            [Action::NextOpen, Action::ShowExport, Action::SwitchReviewer].map(keys::name);
        let whole = if self.home == Place::Workload { "The profile" } else { "Every workload" };
        let uncovered = workloads.project().map_or(0, |project| project.uncovered().len());
        match self.progress() {
            _ if self.is_all_approved(workloads) => {
                format!("{whole} is approved: {export} exports it.")
            }
            Tally { open: 0, .. } if self.home == Place::Workload => {
                "A rejected item that no profile can do without blocks the export.".into()
            }
            Tally { open: 0, .. } => format!(
                "No item is open, but {} not approved.",
                match workloads.count() + uncovered - self.board.approved {
                    1 => "1 workload is".into(),
                    others => format!("{others} workloads are"),
                }
            ),
            Tally { open, disputed: disputed @ 1.., .. } => {
                format!("{open} open, {disputed} disputed: {next} goes to the next.")
            }
            _ if !self.has_a_move(workloads) => {
                format!("Your part is done for now; {pass} passes the keyboard.")
            }
            Tally { open, awaiting, .. } if open == awaiting => {
                format!("{open} open: {next} goes to the next.")
            }
            Tally { awaiting, .. } => format!("{awaiting} left for you: {next} goes to the next."),
        }
    }

    /// Whether anything that is open can be judged by this reviewer now.
    fn has_a_move(&self, workloads: &Workloads) -> bool {
        workloads.readable().any(|(_, workspace)| {
            let mut positions = 0..workspace.proposal().items.len();
            positions.any(|at| workspace.turn(&self.reviewer.key, at).calls_for_action())
        })
    }
}
