//! The queue's rows: what needs attention first, with one row for one act in however many workloads.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::derive::{Attention, ItemId, joint_act};
use crate::project::{Precedents, Project};
use crate::review::{Event, ReviewerKey, Status, VerdictKind};
use crate::workspace::Workspace;
use crate::workspace::guidance::Turn;

/// An item with the position of its workload.
pub type Address = (usize, ItemId);

/// In the order of the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    Items(Attention),
    SignOff,
}

pub const ROUTINE: Section = Section::Items(Attention::Routine);

/// A row of the queue. One verdict covers all of its items.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Never empty, and in the order of the workloads.
    pub items: Vec<Address>,
    /// The one act that several items of each workload stand for.
    pub act: Option<String>,
    pub section: Section,
    pub status: Status,
    pub turn: Turn,
    /// Whether it stands for all the routine rows, and takes no verdict of its own.
    pub is_fold: bool,
}

/// One workload's items that are open, or have been since the workbench opened.
/// A judged item keeps its row and its place.
#[derive(Debug, Default)]
pub struct Cards(Vec<(ItemId, Card)>);

#[derive(Debug)]
struct Card {
    position: usize,
    act: Option<String>,
    standing: Standing,
    attention: Option<Attention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Standing {
    status: Status,
    stance: Option<VerdictKind>,
    turn: Turn,
}

impl Entry {
    pub fn id(&self) -> &ItemId {
        &self.items[0].1
    }

    pub fn workloads(&self) -> Vec<usize> {
        workloads_of(&self.items)
    }
}

pub fn workloads_of(items: &[Address]) -> Vec<usize> {
    let mut workloads = Vec::from_iter(items.iter().map(|(at, _)| *at));
    workloads.sort_unstable();
    workloads.dedup();
    workloads
}

impl Cards {
    pub fn follow(&mut self, workspace: &Workspace, reviewer: &ReviewerKey) {
        let proposal = workspace.proposal();
        let statuses = workspace.assessment().statuses(proposal).enumerate();
        // Both are in the order of their ids.
        let mut old = std::mem::take(&mut self.0).into_iter().peekable();
        let cards = statuses.filter_map(|(position, (item, status))| {
            while old.next_if(|(id, _)| *id < item.id).is_some() {}
            let earlier = old.next_if(|(id, _)| *id == item.id);
            let turn = workspace.turn(reviewer, position);
            if !turn.is_open() && earlier.is_none() {
                return None;
            }
            let card = Card {
                position,
                act: joint_act(item, &proposal.items),
                standing: Standing {
                    status,
                    turn,
                    stance: workspace.stance_of(reviewer, item).and_then(Event::verdict_kind),
                },
                attention: earlier.as_ref().and_then(|(_, card)| card.attention),
            };
            Some((earlier.map_or_else(|| item.id.clone(), |(id, _)| id), card))
        });
        self.0 = cards.collect();
    }

    /// A precedent may have come from any workload.
    fn weigh(&mut self, at: usize, precedents: &Precedents<'_>) {
        let cards = self.0.iter_mut().map(|(_, card)| card);
        for card in
            cards.filter(|card| card.standing.turn.is_still_to_come() || card.attention.is_none())
        {
            let is_objection = card.standing.status == Status::Rejected;
            card.attention = Some(if is_objection {
                Attention::Look
            } else {
                precedents.attention(at, card.position)
            });
        }
    }

    /// Those of one act together, where the verdicts so far are the same.
    fn by_act(&self) -> Vec<Vec<(&ItemId, &Card)>> {
        let (mut groups, mut acts) = (Vec::<Vec<_>>::new(), Vec::new());
        for (id, card) in &self.0 {
            let key = card.act.as_ref().map(|act| (act, card.standing));
            match acts.iter().find(|(known, _)| Some(*known) == key) {
                Some(&(_, at)) => {
                    groups.get_mut::<usize>(at).into_iter().for_each(|group| group.push((id, card)))
                }
                None => {
                    acts.extend(key.map(|key| (key, groups.len())));
                    groups.push(vec![(id, card)]);
                }
            }
        }
        groups
    }
}

pub fn entries<'a>(
    project: &Project,
    all: impl Iterator<Item = (usize, &'a mut Cards)>,
) -> Vec<Entry> {
    let precedents = project.precedents();
    let mut rows = IndexMap::<_, (bool, Entry), FxBuildHasher>::default();
    for (at, cards) in all {
        let Some(workspace) = project.get(at) else { continue };
        cards.weigh(at, &precedents);
        for group in cards.by_act() {
            let (id, first) = group[0];
            let attention = group
                .iter()
                .filter_map(|(_, card)| card.attention)
                .min()
                .unwrap_or(Attention::Look);
            let is_sign_off = *id == ItemId::SignOff && attention != Attention::Look;
            let section = if is_sign_off { Section::SignOff } else { Section::Items(attention) };
            // A row is shared only where the verdicts so far match, so that a key never overturns a
            // verdict that is not shown.
            let mut standing = first.standing;
            if is_sign_off && standing.status == Status::Stale {
                standing.status = Status::Pending;
            }
            // Each of another reviewer's rejects has its own reason, to be read before it is answered.
            let is_contested = standing.status == Status::Disputed
                || (standing.status, standing.stance) == (Status::Rejected, None);
            // Programs do one act by slightly different calls, so its name says more than its causes.
            let act = first.act.clone().filter(|_| group.len() > 1);
            let ids = Vec::from_iter(act.iter().flat_map(|_| &group).map(|(id, _)| (*id).clone()));
            let likeness =
                (workspace.likeness(first.position).filter(|_| act.is_none()), act.clone(), ids);
            let (_, entry) = rows
                .entry((likeness, standing, section, is_contested.then_some(at)))
                .or_insert_with(|| {
                    let is_quiet = workspace
                        .item_at(first.position)
                        .is_none_or(|(item, _)| item.alarms.is_empty());
                    let Standing { status, turn, .. } = first.standing;
                    (
                        is_quiet,
                        Entry { items: Vec::new(), act, section, status, turn, is_fold: false },
                    )
                });
            entry.items.extend(group.iter().map(|(id, _)| (at, (*id).clone())));
        }
    }
    rows.sort_by(|_, (a_quiet, a), _, (b_quiet, b)| {
        (a.section, a_quiet, a.id()).cmp(&(b.section, b_quiet, b.id()))
    });
    let mut entries = Vec::from_iter(rows.into_values().map(|(_, entry)| entry));
    if let Some(first) = entries.iter().position(|entry| entry.section == ROUTINE) {
        entries.insert(first, fold(&entries));
    }
    entries
}

/// It stands as the row that has come least far.
fn fold(entries: &[Entry]) -> Entry {
    let routine = || entries.iter().filter(|entry| entry.section == ROUTINE);
    let least = routine().min_by_key(|entry| {
        (!entry.turn.calls_for_action(), !entry.turn.is_open(), !entry.status.is_granted())
    });
    let (status, turn) =
        least.map_or((Status::Accepted, Turn::Settled), |entry| (entry.status, entry.turn));
    let items = routine().flat_map(|entry| entry.items.iter().cloned()).collect();
    Entry { items, act: None, section: ROUTINE, status, turn, is_fold: true }
}
