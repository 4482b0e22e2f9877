//! Undo and redo. The review file only grows, so each is a further event.

use crate::derive::{Change, Item, ItemId};
use crate::project::Project;
use crate::review::{Day, ReviewerKey, VerdictKind};
use crate::workspace::{Verdict, Workspace};

/// What one key did.
#[derive(Clone, Debug)]
pub enum Step {
    Verdicts(Vec<Judgement>),
    Amendment {
        workload: usize,
        change: Change,
        reason: String,
    },
    /// Takes back an amendment that was made for this reason, perhaps in an earlier sitting.
    Retraction {
        workload: usize,
        change: Change,
        reason: String,
    },
}

/// A verdict, with its workload and the last day on which it counts.
#[derive(Clone, Debug)]
pub struct Word {
    pub workload: usize,
    pub verdict: Verdict,
    pub until: Option<Day>,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub word: Word,
    /// The item's fingerprint when it was judged. Undo and redo are refused once it has changed.
    fingerprint: String,
    /// The reviewer's stance before.
    earlier: Option<Word>,
}

impl Judgement {
    pub fn new(
        workload: usize,
        workspace: &Workspace,
        reviewer: &ReviewerKey,
        item: &Item,
        kind: VerdictKind,
    ) -> Self {
        let word = |kind, note, until| Word {
            workload,
            verdict: Verdict { item: item.id.clone(), kind, note },
            until,
        };
        let earlier = workspace.stance_of(reviewer, item);
        Self {
            word: word(kind, None, None),
            fingerprint: workspace.assessment().fingerprint(item),
            earlier: earlier.and_then(|event| {
                Some(word(event.verdict_kind()?, event.note.clone(), event.until()))
            }),
        }
    }

    pub fn item(&self) -> &ItemId {
        &self.word.verdict.item
    }

    /// A withdraw, then the earlier stance if there was one.
    pub fn reversal(&self) -> impl Iterator<Item = Word> {
        let verdict =
            Verdict { item: self.item().clone(), kind: VerdictKind::Withdraw, note: None };
        let withdraw = Word { workload: self.word.workload, verdict, until: None };
        std::iter::once(withdraw).chain(self.earlier.clone())
    }

    fn is_current(&self, project: &Project) -> bool {
        let Some(workspace) = project.get(self.word.workload) else { return false };
        let item = workspace.proposal().item(self.item());
        item.is_some_and(|item| workspace.assessment().fingerprint(item) == self.fingerprint)
    }
}

/// The first of them, if all are on the same item.
pub fn on_one_item(judgements: &[Judgement]) -> Option<&Judgement> {
    let first = judgements.first()?;
    judgements.iter().all(|other| other.item() == first.item()).then_some(first)
}

impl Step {
    /// An item that is no longer as it was judged.
    pub fn outdated_item(&self, project: &Project) -> Option<&ItemId> {
        let Self::Verdicts(judgements) = self else { return None };
        let outdated = judgements.iter().find(|judgement| !judgement.is_current(project));
        outdated.map(Judgement::item)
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
