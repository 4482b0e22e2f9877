//! The outer loop's watch on what changes elsewhere: the review files, the inputs and the other reviewers.

use super::app::{App, Place, Screen};
use super::presence::{Presence, Whereabouts};
use super::theme::Role;
use super::workbench::Workbench;
use crate::input::{Error, Result};
use crate::project::{Project, Stamps};
use crate::workspace::Workspace;

pub struct Watch {
    /// The inputs as the project on the screen was read from them.
    read: Stamps,
    /// As they were at the last look, if that differs, and the last state that could not be read.
    changed: Option<(Stamps, Option<(Stamps, Error)>)>,
    presence: Option<Presence>,
}

impl Watch {
    pub fn on(project: &Project) -> Self {
        let presence =
            project.readable().next().map(|(_, one)| Presence::beside(one.review_path()));
        Self { read: project.stamps_as_read(), changed: None, presence }
    }
}

impl Workbench {
    /// Takes in what has changed elsewhere, and says whether the screen has changed.
    pub fn refresh(&mut self) -> bool {
        let have_moved = self.exchange_whereabouts();
        if self.app.holds_still() {
            return have_moved;
        }
        let revisions = self.revisions();
        let error = self.take_in_news().err();
        let reloaded = self.take_in_inputs(false);
        let has_changed = revisions != self.revisions() || reloaded == Ok(true);
        let error = error.or(reloaded.err());
        have_moved
            | has_changed
            | (std::mem::replace(&mut self.app.read_error, error) != self.app.read_error)
    }

    /// Before a sign-off or an export. Says whether anything had changed.
    pub fn catch_up(&mut self) -> Result<bool> {
        Ok(self.take_in_news()? | self.take_in_inputs(true)?)
    }

    /// Says whether there were any. A file that cannot be read does not hide the others' news.
    fn take_in_news(&mut self) -> Result<bool> {
        let revisions = self.revisions();
        let error = self.project.try_each(|workspace| workspace.refresh().map(drop));
        let has_news = revisions != self.revisions();
        if has_news {
            self.app.sync(&self.project);
            self.app.message = None;
            self.announce(true);
        }
        error.map_or(Ok(has_news), Err)
    }

    /// Unless `is_urgent`, it waits until they have stopped changing, since a recording may still be written.
    fn take_in_inputs(&mut self, is_urgent: bool) -> Result<bool> {
        let now = self.project.stamps();
        let (last, trouble) = self.watch.changed.take().unwrap_or_default();
        if now == self.watch.read {
            return Ok(false);
        }
        let is_due = last == now && trouble.as_ref().is_none_or(|(failed, _)| *failed != now);
        if !is_due && !is_urgent {
            let outcome = trouble.as_ref().map_or(Ok(false), |(_, error)| Err(error.clone()));
            self.watch.changed = Some((now, trouble));
            return outcome;
        }
        let names =
            |project: &Project| Vec::from_iter(project.members.iter().map(|one| one.name.clone()));
        let before = names(&self.project);
        if let Err(error) = self.project.reload() {
            let error = Error {
                problem: format!("the inputs have changed, and cannot be read: {}", error.problem),
                ..error
            };
            self.watch.changed = Some((now.clone(), Some((now, error.clone()))));
            return Err(error);
        }
        self.watch.read = self.project.stamps_as_read();
        self.sign_in_every_workload();
        if names(&self.project) != before {
            // Undo and drafts know a workload by its position, which may now be another's.
            self.app.close_popup();
            let new = App::new(&self.project, self.app.reviewer.name.clone());
            let old = std::mem::replace(&mut self.app, new);
            self.app.drafts = old.drafts.into_iter().map(|draft| draft.for_no_item()).collect();
            (self.app.exports, self.app.save_error) = (old.exports, old.save_error);
        }
        self.app.sync(&self.project);
        let onward = self.app.onward(&self.project);
        self.app
            .say(Role::Warning, format!("The inputs have changed, and were read again. {onward}"));
        Ok(true)
    }

    fn exchange_whereabouts(&mut self) -> bool {
        let (app, Some(presence)) = (&self.app, &mut self.watch.presence) else { return false };
        let here = self.project.name_of(app.current);
        let (workload, place) = match (&app.screen, app.place, app.item_in_sight()) {
            (Screen::Export(_), ..) => (String::new(), "the export".into()),
            (Screen::SignOff(_), ..) => (String::new(), "the sign-off".into()),
            (_, Place::Table, _) => (String::new(), "the table".into()),
            (.., Some(_)) => (here, app.subject()),
            (_, Place::Queue, None) => (String::new(), "the routine items".into()),
            (_, Place::Workload, None) => (here, app.view.title().into()),
        };
        presence.tell(Whereabouts { reviewer: app.reviewer.name.clone(), workload, place });
        let others = presence.others();
        std::mem::replace(&mut self.app.partners, others) != self.app.partners
    }

    fn revisions(&self) -> u64 {
        self.project.readable().map(|(_, workspace)| workspace.revision()).sum()
    }

    pub fn announce(&mut self, has_a_file_changed: bool) {
        let mut news = Vec::new();
        for at in 0..self.project.count() {
            let events = self.project.get_mut(at).map(Workspace::take_news).unwrap_or_default();
            news.extend(events.into_iter().map(|event| (at, event)));
        }
        if has_a_file_changed || !news.is_empty() {
            self.app.announce(&self.project, &news);
        }
    }
}
