//! Moving among views and rows.

use super::app::{App, EvidenceScreen, Place, Screen};
use super::keys::Motion;
use super::position::Position;
use super::rows::{Lens, Row};
use super::tab::View;
use super::theme::Role;
use crate::derive::{Cause, ItemId};
use crate::evidence::Citation;
use crate::project::Project;
use crate::workspace::Workspace;
use crate::workspace::guidance::Turn;

impl App {
    /// Lists the view again, and keeps the cursor on its row if that is still there.
    pub fn relist(&mut self, workspace: &Workspace) {
        let selected = match &self.selected_id {
            Some(id) => workspace.proposal().position(id).map(Row::Item),
            None => self.row().cloned(),
        };
        self.rows = self.model(workspace).rows(self.view, &self.lens);
        match self.rows.iter().position(|row| Some(row) == selected.as_ref()) {
            Some(at) => self.cursor.at = at,
            None => {
                // A call that is folded away leaves the cursor on its family.
                let family = if let Some(Row::Call(call)) = selected {
                    Some(Row::Family(call.family()))
                } else {
                    None
                };
                let at = self.rows.iter().position(|row| Some(row) == family.as_ref());
                self.select(workspace, at.unwrap_or(self.cursor.at));
            }
        }
    }

    pub fn select(&mut self, workspace: &Workspace, at: usize) {
        self.cursor.at = at.min(self.rows.len().saturating_sub(1));
        self.selected_id = self.item(workspace).map(|(item, _)| item.id.clone());
        self.scroll.at = 0;
    }

    /// Moves in whichever list the screen has.
    pub fn move_cursor(&mut self, project: &Project, motion: Motion) {
        self.place_cursor(project, |cursor, length| cursor.go(motion, length));
    }

    pub fn place_cursor(&mut self, project: &Project, place: impl FnOnce(&mut Position, usize)) {
        // The notes of a sign-off are about all of its rows.
        if !matches!(self.screen, Screen::SignOff(_)) {
            self.scroll.at = 0;
        }
        match &mut self.screen {
            Screen::Evidence(evidence) => {
                place(&mut evidence.cursor, evidence.citations.len());
                evidence.excerpt = None;
                evidence.is_off_centre = true;
            }
            Screen::Export(export) => {
                let length = export.listed().len();
                place(&mut export.cursor, length);
                export.content = None;
            }
            Screen::SignOff(screen) => place(&mut screen.cursor, screen.rows.len()),
            _ => {
                if let Some(listing) = self.listing() {
                    place(&mut listing.cursor, listing.rows.len());
                    self.follow_the_queue(project);
                } else if let Some(workspace) = project.get(self.current) {
                    place(&mut self.cursor, self.rows.len());
                    self.select(workspace, self.cursor.at);
                }
            }
        }
    }

    /// A view opens on its first open item. A filter belongs to the view that it was typed in.
    pub fn show_view(&mut self, workspace: &Workspace, view: View) {
        self.view = view;
        self.lens.filter.clear();
        self.rows = self.model(workspace).rows(view, &self.lens);
        let first = |wanted: &dyn Fn(usize) -> bool| {
            self.rows.iter().position(|row| row.position().is_some_and(wanted))
        };
        let at = first(&|at| workspace.waits_for(&self.reviewer.key, at))
            .or_else(|| first(&|at| workspace.turn(&self.reviewer.key, at).is_open()))
            .or_else(|| first(&|_| true));
        self.cursor.top = 0;
        self.select(workspace, at.unwrap_or(0));
    }

    /// Selects the item, and switches the view or clears a filter if that hides it.
    pub fn go_to(&mut self, workspace: &Workspace, id: &ItemId) {
        let Some(row) = workspace.proposal().position(id).map(Row::Item) else { return };
        if self.view != View::of(id) || !self.rows.contains(&row) {
            self.show_view(workspace, View::of(id));
        }
        if !self.rows.contains(&row) {
            self.lens.only_differences = false;
            self.relist(workspace);
        }
        // Staying on the item keeps the place in its details.
        if let Some(at) = self.rows.iter().position(|listed| *listed == row)
            && (at != self.cursor.at || self.selected_id.as_ref() != Some(id))
        {
            self.select(workspace, at);
        }
    }

    pub fn go_to_the_first_open_item(&mut self, workspace: &Workspace) {
        self.show_view(workspace, View::Overview);
        let order = self.model(workspace).items_in_screen_order();
        let first = |wanted: fn(Turn) -> bool| {
            order.iter().find(|at| wanted(workspace.turn(&self.reviewer.key, **at)))
        };
        let found = first(Turn::calls_for_action).or_else(|| first(Turn::is_open));
        if let Some((item, _)) = found.and_then(|at| workspace.item_at(*at)) {
            self.go_to(workspace, &item.id);
        }
    }

    /// The positions of the other items, in the order in which this motion meets them: those ahead
    /// of the cursor, and those behind it.
    pub fn items_around_the_cursor(
        &self,
        workspace: &Workspace,
        motion: Motion,
    ) -> [Vec<usize>; 2] {
        let model = self.model(workspace);
        let lens = Lens { unfolded: self.lens.unfolded.clone(), ..Lens::default() };
        let [mut before, mut after] = [Vec::new(), Vec::new()];
        let mut has_passed = false;
        for view in View::in_turn() {
            has_passed |= view == self.view;
            let rows = model.rows(view, &lens);
            let cursor = rows.iter().position(|row| view == self.view && Some(row) == self.row());
            let (passed, coming) = match cursor {
                Some(at) => (&rows[..at], &rows[at + 1..]),
                None if !has_passed => (&rows[..], &[][..]),
                None => (&[][..], &rows[..]),
            };
            before.extend(passed.iter().filter_map(Row::position));
            after.extend(coming.iter().filter_map(Row::position));
        }
        if motion == Motion::Up {
            before.reverse();
            after.reverse();
            return [before, after];
        }
        [after, before]
    }

    pub fn open_row(&mut self, workspace: &Workspace) {
        match self.row() {
            Some(Row::Family(family)) => self.fold(workspace, self.lens.unfolded.contains(family)),
            Some(Row::Overview(axis)) => self.show_view(workspace, View::Axis(*axis)),
            Some(_) => self.show(Screen::Details),
            None => {}
        }
    }

    pub fn fold(&mut self, workspace: &Workspace, is_folded: bool) {
        let family = match self.row() {
            Some(Row::Family(family)) => *family,
            Some(Row::Call(call)) if is_folded => call.family(),
            _ => return,
        };
        if let Some(at) = self.rows.iter().position(|row| *row == Row::Family(family)) {
            self.select(workspace, at);
        }
        if is_folded {
            self.lens.unfolded.remove(&family);
        } else {
            self.lens.unfolded.insert(family);
            // Brings its calls into sight.
            self.cursor.top = self.cursor.at;
        }
        self.relist(workspace);
    }

    /// Of whichever list is on the screen.
    pub fn filter(&self) -> &str {
        match self.place {
            Place::Table => &self.board.table.filter,
            Place::Queue => &self.board.queue.filter,
            Place::Workload => &self.lens.filter,
        }
    }

    pub fn set_filter(&mut self, project: &Project, filter: String) {
        if filter == self.filter() {
            return;
        }
        if let Some(listing) = self.listing() {
            let selected = listing.selected();
            (listing.filter, listing.cursor.at) = (filter, 0);
            self.board.relist(project);
            if let Some((listing, row)) = self.listing().zip(selected) {
                listing.select(row);
            }
            self.follow_the_queue(project);
        } else if let Some(workspace) = project.get(self.current) {
            self.lens.filter = filter;
            // Where the selected row does not match, the first match takes its place.
            let selected = self.row().cloned();
            self.relist(workspace);
            if self.row() != selected.as_ref() && !self.lens.filter.is_empty() {
                self.select(workspace, 0);
            }
        }
    }

    pub fn show_evidence(&mut self, workspace: &Workspace) {
        let Some(row) = self.row() else { return };
        let causes = self.model(workspace).causes(row).to_vec();
        // Each cause's line comes first, so that none is lost behind another's repeats.
        let mut citations =
            Vec::from_iter(causes.iter().filter_map(|cause| cause.citation.clone()));
        let others = self.model(workspace).citations(row).iter();
        citations.extend(others.filter(|one| cause_of(one, &causes).is_none()).cloned());
        let title = match (row, &self.selected_id) {
            _ if citations.is_empty() => {
                return self.say(Role::Warning, "No line of the evidence is cited for this row.");
            }
            (Row::Call(call), _) => call.to_string(),
            (Row::Set(name), _) => format!("the set {name}"),
            (Row::Phase(_), _) => "this phase".into(),
            (Row::Folder(_), _) => "this folder".into(),
            (Row::Process(_), _) => "this program".into(),
            (_, Some(id)) => id.label(),
            _ => "this note".into(),
        };
        let cursor = Position::default();
        self.show(Screen::Evidence(EvidenceScreen {
            title,
            citations,
            causes,
            cursor,
            excerpt: None,
            is_off_centre: true,
        }));
    }
}

pub fn cause_of<'a>(citation: &Citation, causes: &'a [Cause]) -> Option<&'a Cause> {
    let is_it = |own: &Citation| (own.line, &own.file.name) == (citation.line, &citation.file.name);
    causes.iter().find(|cause| cause.citation.as_ref().is_some_and(is_it))
}
