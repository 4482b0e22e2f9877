//! Undo and redo. The review file only grows, so each is a further event.

use super::queue::Address;
use crate::derive::{Change, ItemId};
use crate::project::Project;
use crate::review::{Day, Manner, ReviewerKey, Status, VerdictKind};
use crate::workspace::Verdict;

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

/// A verdict before it is given to any item.
#[derive(Clone, Debug)]
pub struct Terms {
    pub kind: VerdictKind,
    pub note: Option<String>,
    pub until: Option<Day>,
}

impl Terms {
    pub fn plain(kind: VerdictKind) -> Self {
        Self { kind, note: None, until: None }
    }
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
    /// None if the item is gone.
    pub fn new(
        project: &Project,
        (workload, id): &Address,
        reviewer: &ReviewerKey,
        kind: VerdictKind,
    ) -> Option<Self> {
        let workspace = project.get(*workload)?;
        let item = workspace.proposal().item(id)?;
        let word = |verdict, until| Word { workload: *workload, verdict, until };
        let earlier = workspace.stance_of(reviewer, item).and_then(|event| {
            let verdict = Verdict::new(id.clone(), event.verdict_kind()?, event.note.clone());
            Some(word(Verdict { manner: event.manner(), ..verdict }, event.until()))
        });
        Some(Self {
            word: word(Verdict::new(id.clone(), kind, None), None),
            fingerprint: workspace.assessment().fingerprint(item),
            earlier,
        })
    }

    pub fn on(mut self, terms: &Terms) -> Self {
        (self.word.verdict.note, self.word.until) = (terms.note.clone(), terms.until);
        self
    }

    pub fn item(&self) -> &ItemId {
        &self.word.verdict.item
    }

    /// A withdraw, then the earlier stance if there was one.
    pub fn reversal(&self) -> impl Iterator<Item = Word> {
        let verdict = Verdict::new(self.item().clone(), VerdictKind::Withdraw, None);
        let withdraw = Word { workload: self.word.workload, verdict, until: None };
        std::iter::once(withdraw).chain(self.earlier.clone())
    }

    fn is_current(&self, project: &Project) -> bool {
        let Some(workspace) = project.get(self.word.workload) else { return false };
        let item = workspace.proposal().item(self.item());
        item.is_some_and(|item| workspace.assessment().fingerprint(item) == self.fingerprint)
    }
}

/// The first of them, unless they were given in bulk.
pub fn on_one_row(judgements: &[Judgement]) -> Option<&Judgement> {
    judgements.first().filter(|first| first.word.verdict.manner != Manner::Bulk)
}

impl Step {
    /// Whether it takes a stance, so that the reviewer is done with the row.
    pub fn decides(&self) -> bool {
        matches!(self, Self::Verdicts(all) if all.iter().all(|one| one.word.verdict.kind != VerdictKind::Withdraw))
    }

    pub fn is_bulk(&self) -> bool {
        matches!(self, Self::Verdicts(all) if on_one_row(all).is_none())
    }

    /// An item on which a reject stands.
    pub fn contested_item(&self, project: &Project) -> Option<&ItemId> {
        let Self::Verdicts(judgements) = self else { return None };
        let status = |word: &Word| project.get(word.workload)?.status_of(&word.verdict.item);
        let contested = judgements
            .iter()
            .find(|one| matches!(status(&one.word), Some(Status::Rejected | Status::Disputed)));
        contested.map(Judgement::item)
    }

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
