//! Everything that the workbench remembers between two keys.

use std::collections::HashMap;
use std::path::PathBuf;

use ratatui::layout::Rect;

use super::board::Board;
use super::editor::Editor;
use super::export_screen::ExportScreen;
use super::form::{Form, Purpose};
use super::keys::{Action, Context, Motion};
use super::overview::{Overview, Stage, Tally};
use super::position::Position;
use super::presence::Whereabouts;
use super::queue::Address;
use super::rows::{Lens, Model, Row};
use super::sign_off::SignOffScreen;
use super::tab::View;
use super::text::Paragraph;
use super::theme::Role;
use super::undo::{Direction, History, Step};
use super::update::HeldKey;
use crate::derive::{Cause, Item, ItemId};
use crate::evidence::Citation;
use crate::input::{Error, Result};
use crate::project::Project;
use crate::review::{ReviewerKey, Status};
use crate::workspace::Workspace;

/// I/O that `update` asks of the outer loop.
#[derive(Clone, Debug)]
pub enum Effect {
    Apply(Step, Direction),
    Note(Vec<Address>, String),
    /// Of what the sign-off screen has ticked.
    SignOff,
    /// Gives the keyboard to this reviewer, who may bring a key to sign with.
    Pass(String, Option<PathBuf>),
    Save,
    /// Asks first where it would overwrite or write a draft, unless the reviewer has said yes.
    Export {
        is_confirmed: bool,
    },
    Terminal(Control),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Repaint,
    Suspend,
    Quit,
}

/// Whose list is on the screen. A single request has no table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Table,
    Queue,
    Workload,
}

#[derive(Debug)]
pub enum Screen {
    List,
    /// The selected row's details, on the whole screen.
    Details,
    Evidence(EvidenceScreen),
    Export(Box<ExportScreen>),
    SignOff(SignOffScreen),
}

#[derive(Debug)]
pub struct EvidenceScreen {
    pub title: String,
    pub citations: Vec<Citation>,
    /// Who made those lines, as far as that is kept.
    pub causes: Vec<Cause>,
    pub cursor: Position,
    /// The lines around the selected citation; none until the outer loop has read them.
    pub excerpt: Option<Result<Vec<(u64, String)>>>,
    /// Until a frame has scrolled the cited line into sight.
    pub is_off_centre: bool,
}

#[derive(Debug)]
pub enum Popup {
    Help,
    Filter(Editor),
    Form(Form),
    Question(Question),
}

#[derive(Debug)]
pub struct Question {
    pub title: String,
    pub body: Vec<Paragraph>,
    pub on_yes: Effect,
}

/// Where the last frame put what a mouse can point at.
#[derive(Debug, Default)]
pub struct Targets {
    pub tabs: Vec<(Rect, Action)>,
    pub rows: Vec<(Rect, usize)>,
    /// Whether the terminal was too small to show anything.
    pub is_blank: bool,
}

/// Whoever has the keyboard.
#[derive(Clone, Debug)]
pub struct Reviewer {
    pub name: String,
    pub key: ReviewerKey,
}

impl Reviewer {
    pub fn named(name: String) -> Self {
        Self { key: ReviewerKey::of(&name), name }
    }
}

#[derive(Debug)]
pub struct App {
    pub reviewer: Reviewer,
    pub previous_reviewer: Option<String>,
    histories: HashMap<ReviewerKey, History>,
    pub place: Place,
    /// The table or the queue, whichever going back from a workload leads to.
    pub home: Place,
    pub board: Board,
    /// The workload that the overview, the view and its rows are about.
    pub current: usize,
    pub overview: Overview,
    pub view: View,
    pub lens: Lens,
    pub rows: Vec<Row>,
    pub cursor: Position,
    /// The selected item, by which the cursor finds it again when positions shift.
    pub selected_id: Option<ItemId>,
    pub screen: Screen,
    pub popup: Option<Popup>,
    /// Of the screen's text, and of the popup's.
    pub scroll: Position,
    pub popup_scroll: Position,
    /// Drawing sets it, while the end of the text is out of sight.
    pub popup_has_more: bool,
    pub targets: Targets,
    /// Shown until the next key.
    pub message: Option<Paragraph>,
    pub alert: Option<Alert>,
    /// Why the review file cannot be written, and why it cannot be read, while that lasts.
    pub save_error: Option<Error>,
    pub read_error: Option<Error>,
    /// Forms that were left with text in them.
    pub drafts: Vec<Form>,
    pub exports: Vec<PathBuf>,
    pub partners: Vec<Whereabouts>,
    pub held_key: HeldKey,
    /// The revision and the reviewer that the overview was made for.
    followed: Option<(u64, ReviewerKey)>,
}

impl App {
    pub fn new(project: &Project, reviewer: String) -> Self {
        let place = Place::Queue;
        let mut app = Self {
            reviewer: Reviewer::named(reviewer),
            previous_reviewer: None,
            histories: HashMap::new(),
            place,
            home: place,
            board: Board::default(),
            current: project.readable().next().map_or(0, |(at, _)| at),
            overview: Overview::default(),
            view: View::Overview,
            lens: Lens::default(),
            rows: Vec::new(),
            cursor: Position::default(),
            selected_id: None,
            screen: Screen::List,
            popup: None,
            scroll: Position::default(),
            popup_scroll: Position::default(),
            popup_has_more: false,
            targets: Targets::default(),
            message: None,
            alert: None,
            save_error: None,
            read_error: None,
            drafts: Vec::new(),
            exports: Vec::new(),
            partners: Vec::new(),
            held_key: HeldKey::default(),
            followed: None,
        };
        app.sync(project);
        app.board.queue.cursor.at = 0;
        if let Some(workspace) = project.get(app.current) {
            app.go_to_the_first_open_item(workspace);
        }
        // A workload that is broken or missing shows only in the table.
        let is_whole = project.uncovered().is_empty()
            && (0..project.count())
                .all(|at| project.get(at).is_some_and(|one| one.require_ready().is_ok()));
        if is_whole && app.board.entries.iter().any(|entry| entry.turn.calls_for_action()) {
            app.step_through_the_queue(project, Motion::Down, 0);
        } else if project.is_lone() {
            (app.place, app.home) =
                (Place::Workload, if is_whole { Place::Queue } else { Place::Workload });
        } else {
            (app.place, app.home, app.board.table.cursor.at) = (Place::Table, Place::Table, 0);
        }
        app.message = changes_since_last_review(project);
        app
    }

    pub fn context(&self) -> Context {
        match &self.popup {
            Some(Popup::Help) => Context::Help,
            Some(Popup::Question(_)) => Context::Question,
            Some(Popup::Form(form)) if !form.is_prompt() => Context::Form,
            Some(Popup::Form(_) | Popup::Filter(_)) => Context::Prompt,
            None => self.context_of_the_screen(),
        }
    }

    /// Whatever lies over it.
    pub fn context_of_the_screen(&self) -> Context {
        match (&self.screen, self.place) {
            (Screen::List, Place::Table) => Context::Table,
            (Screen::List, Place::Queue) => Context::Queue,
            (Screen::List, _) if self.overview.stage == Stage::Stopped => Context::Stop,
            (Screen::List, _) => Context::List,
            (Screen::Details, _) => Context::Details,
            (Screen::Evidence(_), _) => Context::Evidence,
            (Screen::Export(_), _) => Context::Export,
            (Screen::SignOff(_), _) => Context::SignOff,
        }
    }

    pub fn model<'a>(&'a self, workspace: &'a Workspace) -> Model<'a> {
        self.overview.model(workspace)
    }

    pub fn row(&self) -> Option<&Row> {
        self.rows.get(self.cursor.at)
    }

    pub fn item<'a>(&self, workspace: &'a Workspace) -> Option<(&'a Item, Status)> {
        if let Row::Item(position) = self.row()? { workspace.item_at(*position) } else { None }
    }

    /// The selected item, if it is on the screen. The table of workloads shows none.
    pub fn item_in_sight(&self) -> Option<&ItemId> {
        self.selected_id.as_ref().filter(|_| self.place != Place::Table)
    }

    /// Over all that is under review.
    pub fn progress(&self, project: &Project) -> Tally {
        if project.is_lone() { self.overview.whole } else { self.board.whole }
    }

    pub fn is_all_approved(&self, project: &Project) -> bool {
        if project.is_lone() {
            return self.overview.stage == Stage::Approved;
        }
        self.board.approved == project.count() && project.uncovered().is_empty()
    }

    pub fn history(&mut self) -> &mut History {
        self.histories.entry(self.reviewer.key.clone()).or_default()
    }

    pub fn say(&mut self, role: Role, text: impl Into<String>) {
        self.message = Some(Paragraph::new(role, text));
    }

    /// In the form that caused it, so that the text can be corrected; else on the message line.
    pub fn refuse(&mut self, error: &Error) {
        match &mut self.popup {
            Some(Popup::Form(form)) => form.error = Some(error.clone()),
            _ => self.message = Some(Paragraph::error(error)),
        }
    }

    pub fn show(&mut self, screen: Screen) {
        self.screen = screen;
        self.scroll.at = 0;
    }

    pub fn pop_up(&mut self, popup: Popup) {
        self.popup = Some(popup);
        (self.popup_scroll.at, self.popup_has_more) = (0, false);
    }

    /// Opens the draft that was left for this purpose, or else a new form.
    pub fn open_form(&mut self, purpose: Purpose, start: &str) {
        let addressed = self.addressed();
        let is_wanted = |draft: &Form| draft.purpose == purpose && draft.items == addressed;
        let form = match self.drafts.iter().position(is_wanted) {
            Some(at) => self.drafts.remove(at),
            None => Form::new(purpose, addressed, &self.subject(), start),
        };
        self.pop_up(Popup::Form(form));
    }

    /// Keeps a form's text as a draft.
    pub fn close_popup(&mut self) {
        if let Some(Popup::Form(form)) = self.popup.take()
            && form.draft().is_some()
        {
            self.say(Role::Warning, "Not saved. The draft is kept, and the same key reopens it.");
            self.drafts.push(form);
        }
    }

    /// Whether the reviewer is about to confirm what the screen shows. Meanwhile, no change is loaded.
    pub fn holds_still(&self) -> bool {
        matches!(self.screen, Screen::SignOff(_))
            || matches!(
                &self.popup,
                Some(Popup::Question(_) | Popup::Form(Form { purpose: Purpose::Judge(_), .. }))
            )
    }

    /// Follows the workloads and the reviewer, where they have changed.
    pub fn sync(&mut self, project: &Project) {
        // A lone request may have ten thousand items, and its views do without the queue.
        let is_in_use = !project.is_lone() || self.place == Place::Queue;
        let has_changed = is_in_use && self.board.sync(project, &self.reviewer.key);
        if let Some(workspace) = project.get(self.current)
            && self.followed != Some((workspace.revision(), self.reviewer.key.clone()))
        {
            self.rebuild(workspace);
        }
        if has_changed {
            self.forget_the_preview();
            self.keep_the_place_in_the_queue(project);
        }
        self.expire_alert(project, false);
    }

    pub fn rebuild(&mut self, workspace: &Workspace) {
        self.followed = Some((workspace.revision(), self.reviewer.key.clone()));
        self.overview = Overview::of(workspace, &self.reviewer.key);
        self.relist(workspace);
        self.forget_the_preview();
        if self.overview.stage == Stage::Stopped && matches!(self.screen, Screen::Details) {
            self.show(Screen::List);
        }
    }

    fn forget_the_preview(&mut self) {
        if let Screen::Export(export) = &mut self.screen {
            export.forget();
        }
    }
}

fn changes_since_last_review(project: &Project) -> Option<Paragraph> {
    if let Some(notice) = project.upgrade_notice() {
        return Some(Paragraph::new(Role::Warning, notice));
    }
    let assessments = || project.readable().map(|(_, workspace)| workspace.assessment());
    let standings = || assessments().flat_map(|assessment| &assessment.standings);
    let counts = [
        (standings().filter(|standing| standing.is_new).count(), "new"),
        (standings().filter(|standing| standing.status == Status::Stale).count(), "stale"),
        (assessments().map(|assessment| assessment.gone.len()).sum(), "gone (see the Overview)"),
    ];
    let changes: Vec<_> = counts
        .iter()
        .filter(|(size, _)| *size > 0)
        .map(|(size, word)| format!("{size} {word}"))
        .collect();
    (!changes.is_empty()).then(|| {
        Paragraph::new(Role::Heading, format!("Since the last review: {}.", changes.join(", ")))
    })
}

/// A dispute that a partner has started. Unlike a message, it outlasts the next key.
#[derive(Debug)]
pub struct Alert {
    pub workload: usize,
    pub item: ItemId,
    pub text: String,
}
