//! Everything that the workbench remembers between two keys.

use std::collections::HashMap;
use std::path::PathBuf;

use ratatui::layout::Rect;

use super::editor::Editor;
use super::export_screen::ExportScreen;
use super::form::{Form, Purpose};
use super::history::{Direction, History, Step};
use super::keys::{Context, Motion};
use super::overview::Overview;
use super::rows::{Lens, Model, Row, View};
use super::text::Paragraph;
use super::theme::Role;
use crate::derive::{Item, ItemId};
use crate::evidence::Citation;
use crate::input::{Error, Result};
use crate::review::Status;
use crate::workspace::Workspace;

/// I/O that `update` asks of the outer loop.
#[derive(Clone, Debug)]
pub enum Effect {
    Apply(Step, Direction),
    Note(ItemId, String),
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

/// A place in a list or a text. Drawing sets `page`, and pulls a place past the end back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub at: usize,
    /// For a list, the first row on the screen.
    pub top: usize,
    pub page: usize,
}

impl Position {
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = self.page.saturating_sub(1).max(1);
        let wanted = match motion {
            Motion::Up => self.at.saturating_sub(1),
            Motion::Down => self.at.saturating_add(1),
            Motion::PageUp => self.at.saturating_sub(page),
            Motion::PageDown => self.at.saturating_add(page),
            Motion::First => 0,
            Motion::Last => length,
        };
        self.at = wanted.min(length.saturating_sub(1));
    }

    /// The rows of a list to draw, so that the selected one is among them.
    pub fn window(&mut self, page: usize, length: usize) -> std::ops::Range<usize> {
        self.page = page;
        let lowest = (self.at + 1).saturating_sub(page.max(1));
        self.top = self.top.min(length.saturating_sub(page)).clamp(lowest, self.at);
        self.top..(self.top + page).min(length)
    }
}

#[derive(Debug)]
pub enum Screen {
    List,
    /// The selected row's details, on the whole screen.
    Details,
    Evidence(EvidenceScreen),
    Export(ExportScreen),
    Stop,
}

#[derive(Debug)]
pub struct EvidenceScreen {
    pub title: String,
    pub citations: Vec<Citation>,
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
    pub tabs: Vec<(Rect, View)>,
    pub rows: Vec<(Rect, usize)>,
}

#[derive(Debug)]
pub struct App {
    pub reviewer: String,
    pub previous_reviewer: Option<String>,
    histories: HashMap<String, History>,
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
    pub targets: Targets,
    /// Shown until the next key.
    pub message: Option<Paragraph>,
    /// Why the review file cannot be written, and why it cannot be read, while that lasts.
    pub save_error: Option<Error>,
    pub read_error: Option<Error>,
    /// Forms that were left with text in them.
    pub drafts: Vec<Form>,
    pub exports: Vec<PathBuf>,
    revision: u64,
}

impl App {
    pub fn new(workspace: &Workspace, reviewer: String) -> Self {
        let mut app = Self {
            reviewer,
            previous_reviewer: None,
            histories: HashMap::new(),
            overview: Overview::default(),
            view: View::Summary,
            lens: Lens::default(),
            rows: Vec::new(),
            cursor: Position::default(),
            selected_id: None,
            screen: Screen::List,
            popup: None,
            scroll: Position::default(),
            popup_scroll: Position::default(),
            targets: Targets::default(),
            message: None,
            save_error: None,
            read_error: None,
            drafts: Vec::new(),
            exports: Vec::new(),
            revision: 0,
        };
        app.rebuild(workspace);
        app.go_to_the_first_open_item(workspace);
        app.message = changes_since_last_review(workspace);
        app
    }

    pub fn context(&self) -> Context {
        match (&self.popup, &self.screen) {
            (Some(Popup::Help), _) => Context::Help,
            (Some(Popup::Question(_)), _) => Context::Question,
            (Some(Popup::Form(form)), _) if !form.is_prompt() => Context::Form,
            (Some(Popup::Form(_) | Popup::Filter(_)), _) => Context::Prompt,
            (None, Screen::List) => Context::List,
            (None, Screen::Details) => Context::Details,
            (None, Screen::Evidence(_)) => Context::Evidence,
            (None, Screen::Export(_)) => Context::Export,
            (None, Screen::Stop) => Context::Stop,
        }
    }

    pub fn model<'a>(&'a self, workspace: &'a Workspace) -> Model<'a> {
        Model { workspace, overview: &self.overview }
    }

    pub fn row(&self) -> Option<&Row> {
        self.rows.get(self.cursor.at)
    }

    pub fn item<'a>(&self, workspace: &'a Workspace) -> Option<(&'a Item, Status)> {
        if let Row::Item(position) = self.row()? { workspace.item_at(*position) } else { None }
    }

    pub fn history(&mut self) -> &mut History {
        self.histories.entry(self.reviewer.to_lowercase()).or_default()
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
        self.popup_scroll.at = 0;
    }

    /// Opens the draft that was left for this purpose, or else a new form.
    pub fn open_form(&mut self, purpose: Purpose, start: &str) {
        let draft = self.drafts.iter().position(|draft| draft.purpose == purpose);
        let form = draft.map_or_else(|| Form::new(purpose, start), |at| self.drafts.remove(at));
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

    /// While a reviewer weighs an answer, what it is about must not change beneath them.
    pub fn holds_still(&self) -> bool {
        matches!(
            &self.popup,
            Some(Popup::Question(_) | Popup::Form(Form { purpose: Purpose::Relax(_), .. }))
        )
    }

    /// Follows the workspace, if it has changed.
    pub fn sync(&mut self, workspace: &Workspace) {
        if self.revision != workspace.revision() {
            self.rebuild(workspace);
        }
    }

    fn rebuild(&mut self, workspace: &Workspace) {
        self.revision = workspace.revision();
        self.overview = Overview::of(workspace);
        self.relist(workspace);
        match &mut self.screen {
            _ if !workspace.proposal().obstacles.is_empty() => self.screen = Screen::Stop,
            Screen::Stop => self.show(Screen::List),
            Screen::Export(export) => export.content = None,
            _ => {}
        }
    }
}

fn changes_since_last_review(workspace: &Workspace) -> Option<Paragraph> {
    let assessment = workspace.assessment();
    let standings = || assessment.standings.iter();
    let counts = [
        (standings().filter(|standing| standing.is_new).count(), "new"),
        (standings().filter(|standing| standing.status == Status::Stale).count(), "stale"),
        (assessment.gone.len(), "gone (see the Summary)"),
    ];
    let changes: Vec<_> = counts
        .iter()
        .filter(|(size, _)| *size > 0)
        .map(|(size, word)| format!("{size} {word}"))
        .collect();
    (!changes.is_empty()).then(|| {
        Paragraph::new(Role::Warning, format!("Since the last review: {}.", changes.join(", ")))
    })
}
