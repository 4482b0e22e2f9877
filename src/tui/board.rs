//! A project at a glance: the table of its workloads, and one queue through all of them.

use super::overview::{Overview, Stage, Tally};
use super::position::Position;
use super::queue::{self, Cards, Entry, ROUTINE};
use crate::derive::ItemId;
use crate::posture::RiskLevel;
use crate::project::Project;
use crate::review::ReviewerKey;

/// One workload, worked out again only when its review changes.
#[derive(Debug, Default)]
struct Tile {
    revision: Option<u64>,
    overview: Overview,
    cards: Cards,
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

    fn fill(&mut self, all: impl Iterator<Item = usize>, text_of: impl Fn(usize) -> String) {
        let filter = self.filter.to_lowercase();
        let matches = |at: &usize| {
            let text = text_of(*at).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.rows = all.filter(|at| filter.is_empty() || matches(at)).collect();
        self.cursor.at = self.cursor.at.min(self.rows.len().saturating_sub(1));
    }
}

#[derive(Debug, Default)]
pub struct Board {
    reviewer: Option<ReviewerKey>,
    /// None for a workload whose files cannot be read.
    tiles: Vec<Option<Tile>>,
    pub entries: Vec<Entry>,
    pub table: Listing,
    pub queue: Listing,
    pub lists_routine: bool,
    pub whole: Tally,
    pub approved: usize,
    pub highest_risk: Option<RiskLevel>,
}

impl Board {
    /// Follows the workloads, and says whether any had changed.
    pub fn sync(&mut self, project: &Project, reviewer: &ReviewerKey) -> bool {
        let is_another_reviewer =
            self.reviewer.replace(reviewer.clone()).as_ref() != Some(reviewer);
        let mut has_changed = false;
        self.tiles.resize_with(project.count(), Option::default);
        for (at, workspace) in project.readable() {
            let tile = self.tiles[at].get_or_insert_default();
            if is_another_reviewer || tile.revision != Some(workspace.revision()) {
                tile.revision = Some(workspace.revision());
                tile.overview = Overview::of(workspace, reviewer);
                tile.cards.follow(workspace, reviewer);
                has_changed = true;
            }
        }
        if has_changed {
            self.sum_up(project);
            let was_on_the_fold = self.selected_entry().is_some_and(|entry| entry.is_fold);
            let tiles = self.tiles.iter_mut().enumerate();
            self.entries = queue::entries(
                project,
                tiles.filter_map(|(at, tile)| Some((at, &mut tile.as_mut()?.cards))),
            );
            self.relist(project);
            if was_on_the_fold {
                self.select_the_fold();
            }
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
        let Self { tiles, entries, table, queue, lists_routine, .. } = self;
        table.fill(0..tiles.len(), |at| {
            let stage = tiles[at].as_ref().map_or(Stage::Unreadable, |tile| tile.overview.stage);
            let risk = project.get(at).map(|one| one.assessment().risk.level.to_string());
            format!("{} {stage} {}", project.name_of(at), risk.unwrap_or_default())
        });
        // A filter looks into the fold.
        let is_filtered = !queue.filter.is_empty();
        let is_listed = |at: &usize| match &entries[*at] {
            Entry { is_fold: true, .. } => !is_filtered,
            entry => entry.section != ROUTINE || *lists_routine || is_filtered,
        };
        queue.fill((0..entries.len()).filter(is_listed), |at| {
            let Entry { items, act, section, status, .. } = &entries[at];
            let (first, id) = &items[0];
            let item = project.get(*first).and_then(|one| one.proposal().item(id));
            let basis = item.map(|item| item.basis.to_string()).unwrap_or_default();
            let named = Vec::from_iter(
                items.iter().map(|(at, id)| format!("{} {id}", project.members[*at].name)),
            );
            let open = if status.is_open() { "open" } else { "" };
            format!(
                "{section:?} {status} {open} {basis} {} {}",
                act.as_deref().unwrap_or_default(),
                named.join(" ")
            )
        });
    }

    /// Says whether it is listed.
    pub fn select_the_fold(&mut self) -> bool {
        self.entries.iter().position(|entry| entry.is_fold).is_some_and(|at| self.queue.select(at))
    }

    pub fn overview(&self, workload: usize) -> Option<&Overview> {
        Some(&self.tiles.get(workload)?.as_ref()?.overview)
    }

    pub fn selected_entry(&self) -> Option<&Entry> {
        self.entries.get(self.queue.selected()?)
    }

    /// The position of the entry that holds this item of this workload.
    pub fn entry_of(&self, workload: usize, id: &ItemId) -> Option<usize> {
        let holds =
            |entry: &Entry| entry.items.iter().any(|(at, known)| *at == workload && known == id);
        self.entries.iter().position(|entry| !entry.is_fold && holds(entry))
    }
}
