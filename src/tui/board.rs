//! A project at a glance: the table of its workloads, and one queue through all of them.

use std::collections::{BTreeMap, BTreeSet};

use super::overview::{Overview, Stage, Tally};
use super::position::Position;
use crate::derive::ItemId;
use crate::posture::RiskLevel;
use crate::project::Project;
use crate::review::{Event, ReviewerKey, Status, VerdictKind};
use crate::workspace::Workspace;
use crate::workspace::guidance::{Likeness, Turn};

/// One workload, worked out again only when its review changes.
#[derive(Debug, Default)]
pub struct Tile {
    revision: Option<u64>,
    pub overview: Overview,
    /// The items that are open, or have been since the workbench opened.
    /// Judged items keep their row, so that a held key does not judge the next item.
    cards: BTreeMap<ItemId, Card>,
}

#[derive(Debug)]
struct Card {
    likeness: Option<Likeness>,
    status: Status,
    stance: Option<VerdictKind>,
    turn: Turn,
}

/// A row of the queue: an item that is the same in one or more workloads, so that one
/// verdict covers them all.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: ItemId,
    /// Never empty.
    pub workloads: Vec<usize>,
    pub status: Status,
    pub turn: Turn,
}

/// The rows that a filter leaves, as positions in the whole list.
#[derive(Debug, Default)]
pub struct Listing {
    pub rows: Vec<usize>,
    pub cursor: Position,
    pub filter: String,
}

impl Listing {
    pub fn selected(&self) -> Option<usize> {
        self.rows.get(self.cursor.at).copied()
    }

    /// Says whether the row is listed.
    pub fn select(&mut self, wanted: usize) -> bool {
        let found = self.rows.iter().position(|row| *row == wanted);
        found.inspect(|at| self.cursor.at = *at).is_some()
    }

    fn fill(&mut self, length: usize, text_of: impl Fn(usize) -> String) {
        let filter = self.filter.to_lowercase();
        let matches = |at: &usize| {
            let text = text_of(*at).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.rows = (0..length).filter(|at| filter.is_empty() || matches(at)).collect();
        self.cursor.at = self.cursor.at.min(self.rows.len().saturating_sub(1));
    }
}

/// Empty for a single request.
#[derive(Debug, Default)]
pub struct Board {
    reviewer: Option<ReviewerKey>,
    /// None for a workload whose files cannot be read.
    tiles: Vec<Option<Tile>>,
    pub entries: Vec<Entry>,
    pub table: Listing,
    pub queue: Listing,
    pub whole: Tally,
    pub approved: usize,
    pub highest_risk: Option<RiskLevel>,
}

impl Board {
    /// Follows the workloads, and says whether any had changed.
    pub fn sync(&mut self, project: &Project, reviewer: &ReviewerKey) -> bool {
        if project.is_lone() {
            return false;
        }
        let is_another_reviewer =
            self.reviewer.replace(reviewer.clone()).as_ref() != Some(reviewer);
        let mut has_changed = false;
        self.tiles.resize_with(project.count(), Option::default);
        for (at, workspace) in project.readable() {
            let tile = self.tiles[at].get_or_insert_default();
            if is_another_reviewer || tile.revision != Some(workspace.revision()) {
                tile.follow(workspace, reviewer);
                has_changed = true;
            }
        }
        if has_changed {
            self.sum_up(project);
            self.entries = entries(&self.tiles);
            self.relist(project);
        }
        has_changed
    }

    fn sum_up(&mut self, project: &Project) {
        let overviews = || self.tiles.iter().flatten().map(|tile| &tile.overview);
        self.whole = overviews().map(|overview| overview.whole).sum();
        self.approved = overviews().filter(|overview| overview.stage == Stage::Approved).count();
        self.highest_risk =
            project.readable().map(|(_, workspace)| workspace.assessment().risk.level).max();
    }

    pub fn relist(&mut self, project: &Project) {
        let Self { tiles, entries, table, queue, .. } = self;
        table.fill(tiles.len(), |at| {
            let stage = tiles[at].as_ref().map_or(Stage::Unreadable, |tile| tile.overview.stage);
            let risk = project.get(at).map(|one| one.assessment().risk.level.to_string());
            format!("{} {stage} {}", project.name_of(at), risk.unwrap_or_default())
        });
        queue.fill(entries.len(), |at| {
            let Entry { id, status, workloads: members, .. } = &entries[at];
            let item = project.get(members[0]).and_then(|one| one.proposal().item(id));
            let basis = item.map(|item| item.basis.to_string()).unwrap_or_default();
            let names: Vec<_> = members.iter().map(|at| project.name_of(*at)).collect();
            let open = if status.is_open() { "open" } else { "" };
            format!("{id} {status} {open} {basis} {}", names.join(" "))
        });
    }

    pub fn overview(&self, workload: usize) -> Option<&Overview> {
        Some(&self.tiles.get(workload)?.as_ref()?.overview)
    }

    pub fn selected_entry(&self) -> Option<&Entry> {
        self.entries.get(self.queue.selected()?)
    }

    /// The position of the entry that holds this item of this workload.
    pub fn entry_of(&self, workload: usize, id: &ItemId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.id == *id && entry.workloads.contains(&workload))
    }

    pub fn open_entries(&self) -> usize {
        self.entries.iter().filter(|entry| entry.status.is_open()).count()
    }
}

impl Tile {
    fn follow(&mut self, workspace: &Workspace, reviewer: &ReviewerKey) {
        self.revision = Some(workspace.revision());
        self.overview = Overview::of(workspace, reviewer);
        let statuses = workspace.assessment().statuses(workspace.proposal()).enumerate();
        let queued = statuses
            .filter(|(_, (item, status))| status.is_open() || self.cards.contains_key(&item.id));
        let cards = queued.map(|(position, (item, status))| {
            let card = Card {
                likeness: workspace.likeness(position),
                status,
                stance: workspace.stance_of(reviewer, item).and_then(Event::verdict_kind),
                turn: workspace.turn(reviewer, position),
            };
            (item.id.clone(), card)
        });
        self.cards = cards.collect();
    }
}

/// What is shared comes first. Then each workload has its own items, and its sign-off last.
fn entries(tiles: &[Option<Tile>]) -> Vec<Entry> {
    let cards = || {
        let tiles = tiles.iter().enumerate().filter_map(|(at, tile)| Some((at, tile.as_ref()?)));
        tiles.flat_map(|(at, tile)| tile.cards.iter().map(move |(id, card)| (at, id, card)))
    };
    let mut once = BTreeSet::new();
    let shared: BTreeSet<_> = cards()
        .filter_map(|(.., card)| card.likeness.as_ref())
        .filter(|likeness| !once.insert(*likeness))
        .collect();
    let mut groups: BTreeMap<_, Vec<(Option<VerdictKind>, Entry)>> = BTreeMap::new();
    for (at, id, card) in cards() {
        let likeness = card.likeness.as_ref().filter(|likeness| shared.contains(likeness));
        let group = groups.entry((likeness.is_none().then_some(at), id, likeness)).or_default();
        // Share a row only where the verdicts so far match, so that a key never overturns a
        // verdict that is not shown.
        let standing = (card.stance, card.status, card.turn);
        // Each of another reviewer's rejects has its own reason, to be read before it is answered.
        let is_contested = card.status == Status::Disputed
            || (card.status, card.stance) == (Status::Rejected, None);
        let alike =
            group.iter_mut().find(|(stance, one)| (*stance, one.status, one.turn) == standing);
        match alike.filter(|_| !is_contested) {
            Some((_, entry)) => entry.workloads.push(at),
            None => group.push((
                card.stance,
                Entry { id: id.clone(), workloads: vec![at], status: card.status, turn: card.turn },
            )),
        }
    }
    groups.into_values().flatten().map(|(_, entry)| entry).collect()
}
