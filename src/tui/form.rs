//! What a reviewer types: notes, reasons, amendments, a name or a path.

use super::editor::Editor;
use crate::derive::{Change, ItemId, Storage};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Destination};

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Note(ItemId),
    Relax(ItemId),
    Amend(Amending),
    /// With the name that an empty answer means.
    Reviewer(Option<String>),
    Output,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Amending {
    Narrow(AbsPath),
    NameHost(Destination),
    Store(AbsPath, Storage),
    Add,
}

#[derive(Clone, Debug)]
pub struct Form {
    pub purpose: Purpose,
    pub title: String,
    pub about: String,
    /// Each with its label. Where there is a reason, it is the last.
    pub fields: Vec<(&'static str, Editor)>,
    pub focus: usize,
    /// Why the last try to save it was refused.
    pub error: Option<Error>,
    start: String,
}

impl Form {
    /// `start` fills the first field.
    pub fn new(purpose: Purpose, start: &str) -> Self {
        let reason = || ("Reason", Editor::lines(""));
        let (title, about, fields) = match &purpose {
            Purpose::Note(id) => (
                format!("Note on {}", id.label()),
                "It joins the item's thread and the exported rationale.".into(),
                vec![("Note", Editor::lines(start))],
            ),
            Purpose::Relax(id) => (
                format!("Relax the baseline for {}", id.label()),
                "This grants what is forbidden today, and raises the residual risk one level.".into(),
                vec![reason()],
            ),
            Purpose::Amend(Amending::Narrow(path)) => (
                format!("Narrow or split {path}"),
                "Name the paths inside it to grant in its place, one a line.".into(),
                vec![("Paths", Editor::lines(start)), reason()],
            ),
            Purpose::Amend(Amending::NameHost(host)) => (
                format!("Name {host}"),
                "Give the host name that the workload knows this address by.".into(),
                vec![("Name", Editor::line(start)), reason()],
            ),
            Purpose::Amend(Amending::Store(path, storage)) => (
                format!("Mark {path} as {storage}"),
                format!("As {storage}, it {}.", storage_meaning(*storage)),
                vec![reason()],
            ),
            Purpose::Amend(Amending::Add) => (
                "Add a documented grant".into(),
                "Such as capability:CAP_KILL, host:api.example.com:443/tcp, path:/var/cache/app or syscall:flock.".into(),
                vec![("Grant", Editor::line(start)), reason()],
            ),
            Purpose::Reviewer(previous) => (
                "Who takes the keyboard?".into(),
                previous.as_ref().map_or("Verdicts from here on carry this name.".into(), |name| {
                    format!("Leave it empty to pass back to {name}.")
                }),
                vec![("Name", Editor::line(start))],
            ),
            Purpose::Output => (
                "Where to write".into(),
                "A relative path starts at the current folder. Ctrl-U clears the line.".into(),
                vec![("Path", Editor::line(start))],
            ),
        };
        Self { purpose, title, about, fields, focus: 0, error: None, start: start.into() }
    }

    /// Whether it is one line that Enter confirms, and that is not worth keeping as a draft.
    pub fn is_prompt(&self) -> bool {
        matches!(self.purpose, Purpose::Reviewer(_) | Purpose::Output)
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        self.fields.get_mut(self.focus).map(|(_, editor)| editor)
    }

    pub fn focus_next(&mut self) {
        self.focus = (self.focus + 1) % self.fields.len();
    }

    pub fn first_text(&self) -> String {
        self.fields.first().map(|(_, editor)| editor.text()).unwrap_or_default()
    }

    pub fn last_text(&self) -> String {
        self.fields.last().map(|(_, editor)| editor.text()).unwrap_or_default()
    }

    /// What would be lost with it; none if nothing was typed.
    pub fn draft(&self) -> Option<String> {
        let texts: Vec<_> = self.fields.iter().map(|(_, editor)| editor.text()).collect();
        let typed = texts.join(" ").trim().to_string();
        (!self.is_prompt() && !typed.is_empty() && typed != self.start).then_some(typed)
    }
}

impl Amending {
    pub fn change(&self, typed: &str) -> Result<Change> {
        let misread = |message: String| Error::from_message(&message, "correct it");
        Ok(match self {
            Self::Narrow(path) => {
                let lines = typed.lines().map(str::trim).filter(|line| !line.is_empty());
                let to = lines.map(str::parse).collect::<Result<_, _>>().map_err(misread)?;
                Change::Narrow { path: path.clone(), to }
            }
            Self::NameHost(host) => {
                Change::NameHost { host: host.clone(), name: typed.trim().into() }
            }
            Self::Store(path, storage) => Change::Store { path: path.clone(), storage: *storage },
            Self::Add => Change::Add(typed.trim().parse().map_err(misread)?),
        })
    }
}

/// Completes "it …".
pub fn storage_meaning(storage: Storage) -> &'static str {
    match storage {
        Storage::Scratch => "starts empty on every run, like a tmpfs",
        Storage::Data => "keeps its contents, like a volume",
    }
}
