//! Says what a step did, and what comes next.

use std::collections::BTreeSet;

use super::app::App;
use super::keys::{self, Action};
use super::overview::Tally;
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use super::undo::{Direction, Judgement, Step, on_one_row};
use crate::derive::ItemId;
use crate::derive::phrases::{count, list, sentence, short_list};
use crate::project::Project;
use crate::review::{Status, VerdictKind};

impl App {
    pub fn describe(&self, project: &Project, step: &Step, direction: Direction) -> Paragraph {
        match (step, direction == Direction::Undo) {
            (Step::Amendment { change, .. }, true) | (Step::Retraction { change, .. }, false) => {
                Paragraph::new(Role::Text, format!("Took back: {change}."))
            }
            (Step::Amendment { change, .. } | Step::Retraction { change, .. }, _) => {
                Paragraph::new(Role::Good, capitalised(&format!("{change}.")))
            }
            (Step::Verdicts(all), is_undo) => self.describe_verdicts(project, all, is_undo),
        }
    }

    fn describe_verdicts(&self, project: &Project, all: &[Judgement], is_undo: bool) -> Paragraph {
        let onward = self.onward(project);
        let reached: BTreeSet<_> = all.iter().map(|one| one.word.workload).collect();
        let whereabouts = match reached.first() {
            Some(at) if reached.len() == 1 => project.whereabouts(*at),
            _ => format!(" in {}", count(reached.len(), "workload")),
        };
        let judged = on_one_row(all).and_then(|one| {
            let workspace = project.get(one.word.workload)?;
            let position = workspace.proposal().position(one.item())?;
            Some((&one.word, workspace, workspace.item_at(position)?))
        });
        let Some((word, workspace, (item, status))) = judged else {
            let done = if is_undo { "Undone: the verdicts on" } else { "Accepted" };
            let text = format!("{done} {}{whereabouts}. {onward}", count(all.len(), "item"));
            return Paragraph::new(Role::Good, text);
        };
        let own = all.iter().filter(|one| one.word.workload == word.workload);
        let label = format!("{}{whereabouts}", list(own.map(|one| one.item().label())));
        let until = word.until.map(|day| format!(" until {day}")).unwrap_or_default();
        let consequence = workspace.assessment().consequence(item, workspace.proposal());
        let text = match (word.verdict.kind, status) {
            _ if is_undo => format!("Undone: {label} is {status}."),
            (VerdictKind::Withdraw, _) => format!("Withdrawn: {label} is {status}."),
            (VerdictKind::Overrule, Status::Disputed) => {
                format!("Recorded; overruling the reject of {label} takes another reviewer too.")
            }
            (_, Status::Disputed) => {
                format!("Disputed: no export until a verdict on {label} changes.")
            }
            (VerdictKind::Reject, _) => {
                format!("Rejected {label}. Without it, {}", sentence(&consequence.to_string()))
            }
            (_, Status::Accepted) if item.id == ItemId::SignOff => {
                let names = short_list(reached.iter().map(|at| project.name_of(*at)));
                format!("Signed off {names}{until}. {onward}")
            }
            (_, Status::Accepted | Status::Relaxed) => {
                capitalised(&format!("{status} {label}{until}. {onward}"))
            }
            _ => format!("Recorded; {label} needs another reviewer too. {onward}"),
        };
        Paragraph::new(
            if status == Status::Disputed { Role::Danger } else { Role::Text },
            text.trim_end(),
        )
    }

    /// What comes after the queue. Empty while the reviewer has work in it.
    pub fn onward(&self, project: &Project) -> String {
        let [export, pass] = [Action::ShowExport, Action::SwitchReviewer].map(keys::name);
        let whole = if project.is_lone() { "The profile" } else { "Every workload" };
        let uncovered = project.uncovered().len();
        match self.progress(project) {
            _ if self.is_all_approved(project) => {
                format!("{whole} is approved: {export} exports it.")
            }
            Tally { open: 0, .. } if project.is_lone() => {
                "A rejected item that no profile can do without blocks the export.".into()
            }
            Tally { open: 0, .. } => format!(
                "No item is open, but {} not approved.",
                match project.count() + uncovered - self.board.approved {
                    1 => "1 workload is".into(),
                    others => format!("{others} workloads are"),
                }
            ),

            _ if !self.has_a_move(project) => {
                format!("Your part is done for now; {pass} passes the keyboard.")
            }
            _ => String::new(),
        }
    }

    /// Whether anything that is open can be judged by this reviewer now.
    fn has_a_move(&self, project: &Project) -> bool {
        project.readable().any(|(_, workspace)| {
            let mut positions = 0..workspace.proposal().items.len();
            positions.any(|at| workspace.turn(&self.reviewer.key, at).calls_for_action())
        })
    }
}
