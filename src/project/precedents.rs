//! What the project has already decided about the same grant in another workload, and so how much
//! attention an item still needs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Project;
use crate::derive::{Attention, Item};
use crate::evidence::program_name;
use crate::review::{Event, Status};
use crate::workspace::Workspace;
use crate::workspace::guidance::Likeness;

pub struct Precedents<'a> {
    project: &'a Project,
    /// The workload and the position of each item that can be gone by.
    settled: FxHashMap<Likeness<'a>, Vec<(usize, usize)>>,
}

#[derive(Clone, Copy)]
pub struct Precedent<'a> {
    pub workload: &'a str,
    pub is_accepted: bool,
    workspace: &'a Workspace,
    item: &'a Item,
}

impl<'a> Precedent<'a> {
    pub fn verdicts(&self) -> Vec<&'a Event> {
        self.workspace.assessment().stances(self.item, self.workspace.review())
    }
}

impl Project {
    pub fn precedents(&self) -> Precedents<'_> {
        let mut settled = FxHashMap::<_, Vec<_>>::default();
        for (at, workspace) in self.readable().filter(|_| !self.is_lone()) {
            let standings = workspace.assessment().standings.iter().enumerate();
            for (position, _) in standings.filter(|(_, standing)| standing.is_precedent) {
                if let Some(likeness) = workspace.likeness(position) {
                    settled.entry(likeness).or_default().push((at, position));
                }
            }
        }
        Precedents { project: self, settled }
    }
}

impl<'a> Precedents<'a> {
    /// For an open item. A reject comes before any accept.
    pub fn of(&self, at: usize, position: usize) -> Option<Precedent<'a>> {
        let workspace = self.project.get(at)?;
        let (item, _) = workspace.item_at(position).filter(|(_, status)| status.is_open())?;
        let others = self.settled.get(&workspace.likeness(position)?)?.iter();
        let found = others.filter_map(|&(other, position)| {
            let workspace = self.project.get(other)?;
            let (theirs, status) = workspace.item_at(position)?;
            let (workload, is_accepted) =
                (&self.project.members[other].name, status == Status::Accepted);
            (!is_accepted || have_one_cause(item, theirs)).then_some(Precedent {
                workload,
                is_accepted,
                workspace,
                item: theirs,
            })
        });
        found.min_by_key(|precedent| precedent.is_accepted)
    }

    pub fn attention(&self, at: usize, position: usize) -> Attention {
        let own = self.project.get(at).map_or(Attention::Look, |one| one.attention(position));
        match self.of(at, position) {
            Some(precedent) if own != Attention::Look => {
                if precedent.is_accepted {
                    Attention::Routine
                } else {
                    Attention::Decide
                }
            }
            _ => own,
        }
    }
}

/// An item's facts say what it is needed for, but not by which program.
fn have_one_cause(item: &Item, other: &Item) -> bool {
    fn programs(item: &Item) -> BTreeSet<&str> {
        item.by.iter().filter_map(|cause| cause.actor.program()).map(program_name).collect()
    }
    programs(item) == programs(other)
}
