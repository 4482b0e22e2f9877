//! Moving through a project: among its table, its queue and its workloads.

use super::app::{App, Place, Screen};
use super::board::Listing;
use super::keys::{self, Action, Motion};
use super::overview::Stage;
use super::queue::{Address, Entry, ROUTINE};
use super::rows::{Lens, Row};
use super::tab::View;
use super::theme::Role;
use crate::derive::ItemId;
use crate::derive::phrases::list;
use crate::project::Project;
use crate::review::Status;
use crate::workspace::guidance::Turn;

/// Where "next" looks: first for what this reviewer can act on, then for whatever is open.
const PRIORITIES: [Wanted; 2] = [Turn::calls_for_action, Turn::is_open];

type Wanted = fn(Turn) -> bool;

impl App {
    /// The table or the queue, if the reviewer is in one.
    pub fn listing(&mut self) -> Option<&mut Listing> {
        match self.place {
            Place::Table => Some(&mut self.board.table),
            Place::Queue => Some(&mut self.board.queue),
            Place::Workload => None,
        }
    }

    /// The queue's selected row, if the reviewer is in the queue.
    pub fn entry(&self) -> Option<&Entry> {
        self.board.selected_entry().filter(|_| self.place == Place::Queue)
    }

    pub fn is_on_the_fold(&self) -> bool {
        self.entry().is_some_and(|entry| entry.is_fold)
    }

    /// The items that a verdict on the selected row goes to. A row that is no item stands for its workload.
    pub fn addressed(&self) -> Vec<Address> {
        match self.entry().filter(|entry| !entry.is_fold) {
            Some(entry) => entry.items.clone(),
            None => vec![(self.current, self.selected_id.clone().unwrap_or(ItemId::SignOff))],
        }
    }

    /// Those items in words.
    pub fn subject(&self) -> String {
        let own = self.addressed().into_iter().filter(|(at, _)| *at == self.current);
        list(own.map(|(_, id)| id.label()))
    }

    pub fn list_routine(&mut self, project: &Project, is_listed: bool) {
        let is_inside = self.entry().is_some_and(|entry| entry.section == ROUTINE);
        self.board.lists_routine = is_listed;
        self.board.relist(project);
        if is_inside && self.board.select_the_fold() {
            self.follow_the_queue(project);
        } else {
            self.keep_the_place_in_the_queue(project);
        }
    }

    /// After a verdict, to the next row that this reviewer can act on. A dispute stays in sight.
    pub fn move_on(&mut self, project: &Project) {
        let status =
            project.get(self.current).and_then(|one| self.item(one)).map(|(_, status)| status);
        let wanted = &PRIORITIES[..1];
        match self.place {
            _ if status == Some(Status::Disputed) => {}
            Place::Queue => drop(self.step_to(wanted, project, Motion::Down, 0)),
            Place::Workload
                if self
                    .row()
                    .and_then(Row::position)
                    .zip(project.get(self.current))
                    .is_some_and(|(at, one)| one.turn(&self.reviewer.key, at) == Turn::Yours) => {}
            Place::Workload => drop(self.step_through_the_workloads(wanted, project, Motion::Down)),
            Place::Table => {}
        }
    }

    /// Makes it the workload that the views and the details are about.
    fn turn_to(&mut self, project: &Project, at: usize) {
        if let Some(workspace) = project.get(at).filter(|_| at != self.current) {
            self.current = at;
            self.lens = Lens::default();
            self.rebuild(workspace);
            self.board.table.select(at);
        }
    }

    pub fn show_place(&mut self, project: &Project, place: Place) {
        if project.is_lone() && (place == Place::Table || self.overview.stage == Stage::Stopped) {
            return self.say(
                Role::Warning,
                "This is one request; a project has a table of its workloads.",
            );
        }
        let left = std::mem::replace(&mut self.place, place);
        self.home = place;
        self.show(Screen::List);
        self.board.sync(project, &self.reviewer.key);
        if place == Place::Queue && left == Place::Workload {
            self.find_the_item_in_the_queue();
        }
        self.follow_the_queue(project);
    }

    /// Says whether its row is listed.
    fn find_the_item_in_the_queue(&mut self) -> bool {
        let entry = self.selected_id.as_ref().and_then(|id| self.board.entry_of(self.current, id));
        entry.is_some_and(|entry| {
            self.board.queue.select(entry)
                || (self.board.entries[entry].section == ROUTINE && self.board.select_the_fold())
        })
    }

    /// After the queue was put together again.
    pub fn keep_the_place_in_the_queue(&mut self, project: &Project) {
        if self.place == Place::Queue {
            self.find_the_item_in_the_queue();
            self.follow_the_queue(project);
        }
    }

    /// In the queue, the selected item is always that of the selected entry's first workload.
    pub fn follow_the_queue(&mut self, project: &Project) {
        match self.entry().filter(|entry| !entry.is_fold).map(|entry| entry.items[0].clone()) {
            _ if self.place != Place::Queue => {}
            Some((at, id)) => self.select_item(project, at, &id),
            None => {
                self.rows.clear();
                self.selected_id = None;
            }
        }
    }

    fn select_item(&mut self, project: &Project, at: usize, id: &ItemId) {
        self.turn_to(project, at);
        if let Some(workspace) = project.get(at) {
            self.go_to(workspace, id);
        }
    }

    /// Brings the item into sight wherever the reviewer is, and lifts a filter that hides it.
    pub fn reveal(&mut self, project: &Project, at: usize, id: &ItemId) {
        self.select_item(project, at, id);
        if self.place == Place::Queue && !self.find_the_item_in_the_queue() {
            self.board.queue.filter.clear();
            self.board.relist(project);
        }
        self.keep_the_place_in_the_queue(project);
    }

    /// From the table or the queue into the selected workload. Says whether there is one.
    pub fn enter_selected(&mut self, project: &Project) -> bool {
        match (self.place, self.board.table.selected()) {
            (Place::Table, Some(at)) if project.get(at).is_some() => self.enter(project, at),
            (Place::Table, Some(_)) => {
                self.say(Role::Warning, "Correct its files, then open the review again.");
            }
            (Place::Queue, _) if self.selected_id.is_some() => self.place = Place::Workload,
            (Place::Queue, _) => self.enter(project, self.current),
            _ => {}
        }
        self.place == Place::Workload
    }

    fn enter(&mut self, project: &Project, at: usize) {
        self.place = Place::Workload;
        self.turn_to(project, at);
        if let Some(workspace) = project.get(at) {
            self.go_to_the_first_open_item(workspace);
        }
    }

    pub fn enter_neighbour(&mut self, project: &Project, motion: Motion) {
        let readable = others(project, self.current, motion).find(|at| project.get(*at).is_some());
        match readable {
            Some(at) => self.enter(project, at),
            None => self.say(Role::Warning, "There is no other workload."),
        }
    }

    /// From the table or the queue it enters the selected workload first.
    pub fn open_view(&mut self, project: &Project, view: View) {
        if self.enter_selected(project)
            && let Some(workspace) = project.get(self.current)
        {
            self.show_view(workspace, view);
        }
    }

    /// Moves to the next or previous open item of any workload. It always moves if another item is open.
    pub fn go_to_open_item(&mut self, project: &Project, motion: Motion) {
        let has_moved = match self.place {
            Place::Workload => self.step_through_the_workloads(&PRIORITIES, project, motion),
            Place::Queue => self.step_through_the_queue(project, motion, 1),
            Place::Table => {
                self.board.queue.cursor.at = 0;
                self.show_place(project, Place::Queue);
                self.step_through_the_queue(project, motion, 0)
            }
        };
        match (has_moved, self.progress(project).open) {
            (true, _) => {}
            (false, 0) => self.say(Role::Good, "No item is open."),
            (false, _) if self.place == Place::Queue && !self.board.queue.filter.is_empty() => {
                let back = keys::name(Action::Back);
                self.say(Role::Warning, format!("No other open item matches; {back} shows all."));
            }
            (false, _) => self.say(Role::Good, "No other item is open."),
        }
    }

    /// Looks from `skipped` rows after the cursor.
    pub fn step_through_the_queue(
        &mut self,
        all: &Project,
        motion: Motion,
        skipped: usize,
    ) -> bool {
        self.step_to(&PRIORITIES, all, motion, skipped)
    }

    fn step_to(
        &mut self,
        wanted: &[Wanted],
        all: &Project,
        motion: Motion,
        skipped: usize,
    ) -> bool {
        let Listing { rows, cursor, .. } = &self.board.queue;
        let order = || round_from(cursor.at, rows.len(), motion).skip(skipped);
        // Once the routine rows are listed, they are the stops.
        let turn = |at: &usize| match &self.board.entries[rows[*at]] {
            Entry { is_fold: true, .. } if self.board.lists_routine => Turn::Settled,
            entry => entry.turn,
        };
        let found = wanted.iter().find_map(|wanted| order().find(|at| wanted(turn(at))));
        if let Some(at) = found {
            self.board.queue.cursor.at = at;
            self.scroll.at = 0;
            self.follow_the_queue(all);
        }
        found.is_some()
    }

    /// The rest of this workload, then the others, then the start of this one.
    fn step_through_the_workloads(
        &mut self,
        wanted: &[Wanted],
        project: &Project,
        motion: Motion,
    ) -> bool {
        let Some(workspace) = project.get(self.current) else { return false };
        let [ahead, behind] = self.items_around_the_cursor(workspace, motion);
        let first_of = |at: usize, positions: &[usize], wanted: fn(Turn) -> bool| {
            let workspace = project.get(at)?;
            let position =
                positions.iter().find(|one| wanted(workspace.turn(&self.reviewer.key, **one)));
            Some((at, workspace.item_at(*position?)?.0.id.clone()))
        };
        let in_another = |wanted| {
            others(project, self.current, motion).find_map(|at| {
                let (workspace, overview) = project.get(at).zip(self.board.overview(at))?;
                let mut positions = overview.model(workspace).items_in_screen_order();
                if motion == Motion::Up {
                    positions.reverse();
                }
                first_of(at, &positions, wanted)
            })
        };
        let found = wanted.iter().find_map(|&wanted| {
            first_of(self.current, &ahead, wanted)
                .or_else(|| in_another(wanted))
                .or_else(|| first_of(self.current, &behind, wanted))
        });
        found.map(|(at, id)| self.select_item(project, at, &id)).is_some()
    }
}

/// Every position of a list, from `start` on and round.
fn round_from(start: usize, length: usize, motion: Motion) -> impl Iterator<Item = usize> {
    let offset = move |steps| if motion == Motion::Up { length - steps } else { steps };
    (0..length).map(move |steps| (start + offset(steps)) % length)
}

fn others(project: &Project, current: usize, motion: Motion) -> impl Iterator<Item = usize> {
    round_from(current, project.count(), motion).skip(1)
}
