//! Moving among views and rows.

use super::app::{App, EvidenceScreen, Position, Screen};
use super::keys::Motion;
use super::rows::{Lens, Row, View};
use super::theme::Role;
use crate::derive::ItemId;
use crate::workspace::Workspace;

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
    pub fn move_cursor(&mut self, workspace: &Workspace, motion: Motion) {
        self.place_cursor(workspace, |cursor, length| cursor.go(motion, length));
    }

    pub fn place_cursor(
        &mut self,
        workspace: &Workspace,
        place: impl FnOnce(&mut Position, usize),
    ) {
        self.scroll.at = 0;
        match &mut self.screen {
            Screen::Evidence(evidence) => {
                place(&mut evidence.cursor, evidence.citations.len());
                evidence.excerpt = None;
                evidence.is_off_centre = true;
            }
            Screen::Export(export) => {
                place(&mut export.cursor, export.choices.len());
                export.content = None;
            }
            _ => {
                place(&mut self.cursor, self.rows.len());
                self.select(workspace, self.cursor.at);
            }
        }
    }

    /// A view opens on its first open item. A filter belongs to the view that it was typed in.
    pub fn show_view(&mut self, workspace: &Workspace, view: View) {
        self.view = view;
        self.lens.filter.clear();
        self.rows = self.model(workspace).rows(view, &self.lens);
        let first = |wanted: &dyn Fn(usize) -> bool| {
            self.rows.iter().position(|row| matches!(row, Row::Item(at) if wanted(*at)))
        };
        let at = first(&|at| workspace.awaits(&self.reviewer, at))
            .or_else(|| first(&|at| is_open(workspace, at)))
            .or_else(|| first(&|_| true));
        self.cursor.top = 0;
        self.select(workspace, at.unwrap_or(0));
    }

    /// Lifts whatever hides the item.
    pub fn go_to(&mut self, workspace: &Workspace, id: &ItemId) {
        let Some(row) = workspace.proposal().position(id).map(Row::Item) else { return };
        if self.view != View::of(id) || !self.rows.contains(&row) {
            self.show_view(workspace, View::of(id));
        }
        if !self.rows.contains(&row) {
            self.lens.only_differences = false;
            self.relist(workspace);
        }
        if let Some(at) = self.rows.iter().position(|listed| *listed == row) {
            self.select(workspace, at);
        }
    }

    pub fn go_to_the_first_open_item(&mut self, workspace: &Workspace) {
        self.show_view(workspace, View::Summary);
        if self.overview.whole.open > 0 {
            self.go_to_open_item(workspace, Motion::Down);
        }
    }

    /// The next or previous item that this reviewer has yet to judge, or else one that waits for others.
    pub fn go_to_open_item(&mut self, workspace: &Workspace, motion: Motion) {
        let mut order = self.items_from_the_cursor(workspace);
        if motion == Motion::Up {
            // The selected item stays the last to be tried.
            let others = order.len() - usize::from(self.selected_id.is_some());
            order[..others].reverse();
        }
        let mine = order.iter().find(|at| workspace.awaits(&self.reviewer, **at));
        let found = mine.or_else(|| order.iter().find(|at| is_open(workspace, **at)));
        match found.and_then(|at| workspace.item_at(*at)) {
            Some((item, _)) => self.go_to(workspace, &item.id),
            None => self.say(Role::Good, "No item is open."),
        }
    }

    /// Every item's position, in the order of the screens, from just after the cursor and round to it.
    fn items_from_the_cursor(&self, workspace: &Workspace) -> Vec<usize> {
        let model = self.model(workspace);
        let lens = Lens { unfolded: self.lens.unfolded.clone(), ..Lens::default() };
        let mut rows = model.rows(self.view, &lens);
        let passed = rows.iter().position(|row| Some(row) == self.row()).map_or(0, |at| at + 1);
        (1..View::ALL.len())
            .for_each(|places| rows.extend(model.rows(self.view.after(places), &lens)));
        rows.rotate_left(passed);
        let position = |row: &Row| if let Row::Item(at) = row { Some(*at) } else { None };
        rows.iter().filter_map(position).collect()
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

    pub fn set_filter(&mut self, workspace: &Workspace, filter: String) {
        if filter != self.lens.filter {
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
        let citations = self.model(workspace).citations(row).to_vec();
        let title = match (row, &self.selected_id) {
            _ if citations.is_empty() => {
                return self.say(Role::Warning, "No line of the evidence is cited for this row.");
            }
            (Row::Call(call), _) => call.to_string(),
            (_, Some(id)) => id.label(),
            _ => "this finding".into(),
        };
        let cursor = Position::default();
        self.show(Screen::Evidence(EvidenceScreen {
            title,
            citations,
            cursor,
            excerpt: None,
            is_off_centre: true,
        }));
    }
}

fn is_open(workspace: &Workspace, position: usize) -> bool {
    workspace.item_at(position).is_some_and(|(_, status)| status.is_open())
}
