//! Undo and redo. The review file only grows, so each is a further event.

use crate::derive::{Change, Item, ItemId};
use crate::review::Verb;
use crate::workspace::{Verdict, Workspace};

/// What one key did.
#[derive(Clone, Debug)]
pub enum Step {
    Verdicts(Vec<Judgement>),
    Amendment { change: Change, reason: String },
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Of the item as the reviewer saw it, so that no undo or redo judges another state.
    fingerprint: String,
    /// The reviewer's stance before.
    earlier: Option<Verdict>,
}

impl Judgement {
    pub fn new(
        workspace: &Workspace,
        reviewer: &str,
        item: &Item,
        verb: Verb,
        note: Option<String>,
    ) -> Self {
        let verdict = |verb, note| Verdict { item: item.id.clone(), verb, note };
        let earlier = workspace.stance_of(reviewer, item);
        Self {
            verdict: verdict(verb, note),
            fingerprint: workspace.assessment().fingerprint(item),
            earlier: earlier.and_then(|event| Some(verdict(event.verb()?, event.note.clone()))),
        }
    }

    /// A withdraw, then the earlier stance if there was one.
    pub fn reversal(&self) -> impl Iterator<Item = Verdict> {
        let withdraw =
            Verdict { item: self.verdict.item.clone(), verb: Verb::Withdraw, note: None };
        std::iter::once(withdraw).chain(self.earlier.clone())
    }

    fn is_current(&self, workspace: &Workspace) -> bool {
        let item = workspace.proposal().item(&self.verdict.item);
        item.is_some_and(|item| workspace.assessment().fingerprint(item) == self.fingerprint)
    }
}

impl Step {
    /// An item that is no longer as it was judged.
    pub fn outdated_item(&self, workspace: &Workspace) -> Option<&ItemId> {
        let Self::Verdicts(judgements) = self else { return None };
        let outdated = judgements.iter().find(|judgement| !judgement.is_current(workspace));
        outdated.map(|judgement| &judgement.verdict.item)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Do,
    Undo,
    Redo,
}

/// One reviewer's steps since the workbench opened.
#[derive(Debug, Default)]
pub struct History {
    pub done: Vec<Step>,
    pub undone: Vec<Step>,
}

impl History {
    pub fn remember(&mut self, step: Step, direction: Direction) {
        match direction {
            Direction::Do => {
                self.undone.clear();
                self.done.push(step);
            }
            Direction::Undo => self.undone.push(step),
            Direction::Redo => self.done.push(step),
        }
    }
}
