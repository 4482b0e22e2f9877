//! What a reviewer types: notes, reasons, amendments, a name or a path.

use std::path::PathBuf;

use super::editor::Editor;
use super::queue::{Address, workloads_of};
use crate::derive::{Change, Storage};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Destination};
use crate::review::{Day, VerdictKind};

const REASON: &str = "Reason";
const UNTIL: &str = "Until";

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Note,
    Judge(Judging),
    Amend(Amending),
    /// With the name that an empty answer means.
    Reviewer(Option<String>),
    Output,
}

/// A verdict that takes a reason or an end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judging {
    /// Of an item that needs a look.
    Accept,
    AcceptUntil,
    Reject,
    Relax,
    Overrule,
}

impl Judging {
    pub fn kind(self) -> VerdictKind {
        match self {
            Self::Accept | Self::AcceptUntil => VerdictKind::Accept,
            Self::Reject => VerdictKind::Reject,
            Self::Relax => VerdictKind::Relax,
            Self::Overrule => VerdictKind::Overrule,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Amending {
    Narrow(AbsPath),
    NameHost(Destination),
    Store(AbsPath, Storage),
    DropSet(&'static str),
    Add,
}

#[derive(Clone, Debug)]
pub struct Form {
    pub purpose: Purpose,
    /// Those that it is about, fixed when it opens.
    pub items: Vec<Address>,
    pub title: String,
    pub about: String,
    /// Each with its label. An amendment's reason is the last.
    pub fields: Vec<(&'static str, Editor)>,
    pub focus: usize,
    /// Why the last try to save it was refused.
    pub error: Option<Error>,
    start: String,
}

impl Form {
    /// `start` fills the first field.
    pub fn new(purpose: Purpose, items: Vec<Address>, subject: &str, start: &str) -> Self {
        const END: &str = "With a last day (YYYY-MM-DD), the item reopens after it.";
        let reason = || (REASON, Editor::lines(""));
        let until = || (UNTIL, Editor::line(""));
        let (title, about, fields) = match &purpose {
            Purpose::Note => (
                format!("Note on {subject}"),
                "It joins the item's thread and the exported rationale.".into(),
                vec![("Note", Editor::lines(start))],
            ),
            Purpose::Judge(Judging::Accept) => (
                format!("Accept {subject}"),
                "This one needs a look. Say why it is safe; the reason goes into the report."
                    .into(),
                vec![reason()],
            ),
            Purpose::Judge(Judging::Reject) => (
                format!("Reject {subject}"),
                "Why? Its owners and the other reviewers will read this.".into(),
                vec![reason()],
            ),
            Purpose::Judge(Judging::Relax) => (
                format!("Relax the baseline for {subject}"),
                format!(
                    "This grants what is forbidden today, and raises the residual risk one level. {END}"
                ),
                vec![reason(), until()],
            ),
            Purpose::Judge(Judging::Overrule) => (
                format!("Overrule the reject of {subject}"),
                format!(
                    "It takes as many reviewers as an approval, and the reject stays on record. {END}"
                ),
                vec![reason(), until()],
            ),
            Purpose::Judge(Judging::AcceptUntil) => (
                format!("Accept {subject} for a time"),
                "Give the last day as YYYY-MM-DD. After it the item reopens.".into(),
                vec![until(), reason()],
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
            Purpose::Amend(Amending::DropSet(name)) => (
                format!("Drop the set {name} from the related calls"),
                "Its calls are then refused, and the related calls are judged again.".into(),
                vec![reason()],
            ),
            Purpose::Amend(Amending::Add) => (
                "Add a documented grant".into(),
                "Such as capability:CAP_KILL, host:api.example.com:443/tcp, path:/var/cache/app \
                 or syscall:flock."
                    .into(),
                vec![("Grant", Editor::line(start)), reason()],
            ),
            Purpose::Reviewer(previous) => (
                "Who takes the keyboard?".into(),
                previous.as_ref().map_or(
                    "Verdicts from here on carry this name. A key to sign with is optional.".into(),
                    |name| format!("Leave the name empty to pass back to {name}."),
                ),
                vec![("Name", Editor::line(start)), ("SSH key", Editor::line(""))],
            ),
            Purpose::Output => (
                "Where to write".into(),
                "A relative path starts at the current folder. Ctrl-U clears the line.".into(),
                vec![("Path", Editor::line(start))],
            ),
        };
        let title = match workloads_of(&items).len() {
            size @ 2.. if !matches!(purpose, Purpose::Reviewer(_) | Purpose::Output) => {
                format!("{title} in {size} workloads")
            }
            _ => title,
        };
        Self { purpose, items, title, about, fields, focus: 0, error: None, start: start.into() }
    }

    /// Whether it is short, so that Enter confirms it and it is not worth keeping as a draft.
    pub fn is_prompt(&self) -> bool {
        matches!(self.purpose, Purpose::Reviewer(_) | Purpose::Output)
    }

    /// A draft that no key reopens, and that is still printed on leaving.
    pub fn for_no_item(self) -> Self {
        Self { items: Vec::new(), ..self }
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

    fn text_of(&self, wanted: &str) -> Option<String> {
        let (_, editor) = self.fields.iter().find(|(label, _)| *label == wanted)?;
        Some(editor.text().trim().to_string()).filter(|text| !text.is_empty())
    }

    pub fn reason(&self) -> Option<String> {
        self.text_of(REASON)
    }

    /// The last day that was typed, if any. An accept must have one.
    pub fn last_day(&self, today: Day) -> Result<Option<Day>> {
        let refusal =
            |problem: &str| Error::new(problem, "give today or a later day, as YYYY-MM-DD");
        match self.text_of(UNTIL).map(|typed| typed.parse::<Day>()) {
            None if matches!(self.purpose, Purpose::Judge(Judging::AcceptUntil)) => {
                Err(refusal("the last day is missing"))
            }
            Some(Err(_)) => Err(refusal("the last day is not a date")),
            Some(Ok(day)) if day < today => Err(refusal("that day has passed")),
            day => Ok(day.and_then(Result::ok)),
        }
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
        Ok(match self {
            Self::Narrow(path) => {
                let lines = typed.lines().map(str::trim).filter(|line| !line.is_empty());
                let to = lines.map(str::parse).collect::<Result<_, _>>()?;
                Change::Narrow { path: path.clone(), to }
            }
            Self::NameHost(host) => {
                Change::NameHost { host: host.clone(), name: typed.trim().into() }
            }
            Self::Store(path, storage) => Change::Store { path: path.clone(), storage: *storage },
            Self::DropSet(name) => Change::DropSet((*name).into()),
            Self::Add => Change::Add(typed.trim().parse()?),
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

/// No shell is there to expand `~/`.
pub fn typed_path(typed: &str) -> Option<PathBuf> {
    let in_home = typed.strip_prefix("~/").zip(std::env::home_dir());
    (!typed.is_empty()).then(|| in_home.map_or(typed.into(), |(rest, home)| home.join(rest)))
}
