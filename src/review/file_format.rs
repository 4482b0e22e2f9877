//! The review file's text: a YAML list with one JSON event a line, so that copies merge by union.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::event::{Judged, Links};
use super::{Act, Event, Facts, NewEvent, ReviewerKey, VerdictKind, first_format};
use crate::catalog::Invalid;
use crate::derive::{Change, ItemId};
use crate::input::{Error, Result, Text, scrub_prose, sha256, visible, yaml};

/// On every line, since a merge can join lines that different releases wrote.
const VERSION: u32 = 2;
const ID_DIGITS: usize = 32;

pub const HEADER: &str = "\
# A sandbox-harden review: one event a line, only ever added to.
# To merge branches, put this in .gitattributes: *.review.yaml merge=union
";

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// Ids and signatures are made from this, so the order and the spelling of its keys are frozen.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    version: u32,
    time: String,
    reviewer: String,
    action: String,
    item: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change: Option<StoredChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    judged: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    facts: Facts,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    recordings: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    notes: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rebuilds: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    bulk: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    order: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    after: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaces: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    overrules: Vec<String>,
    #[serde(default, skip_serializing)]
    signature: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum StoredChange {
    Add,
    Narrow { to: Vec<String> },
    Name { name: String },
    Store { storage: String },
    Drop { set: String },
}

/// The event as it will be read back, so far unsigned.
pub fn new_event(new: NewEvent, links: Links) -> Result<Event> {
    let Links { order, after, replaces, overrules } = links;
    let mut line = Line {
        version: VERSION,
        time: humantime::format_rfc3339_micros(new.at).to_string(),
        reviewer: new.reviewer,
        item: new.item,
        note: new.note,
        order: Some(order),
        after,
        replaces,
        overrules,
        ..Line::default()
    };
    match new.act {
        Act::Verdict { kind, fingerprint, judged, until } => {
            (line.action, line.fingerprint) = (kind.to_string(), Some(fingerprint));
            line.until = until.map(|day| day.to_string());
            (line.facts, line.recordings) = (judged.facts, judged.recordings);
            (line.notes, line.rebuilds, line.bulk) =
                (judged.notes, judged.rebuilds, judged.is_bulk);
        }
        Act::Amend(change) => (line.action, line.change) = ("amend".into(), Some((&change).into())),
        Act::Retract(change) => {
            (line.action, line.change) = ("retract".into(), Some((&change).into()))
        }
    }
    line.checked()
        .map_err(|why| Error::new(format!("this cannot be recorded: {}", why.problem), why.remedy))
}

/// The signature comes last, so that cutting it off leaves the text that was signed.
pub fn to_line(event: &Event) -> String {
    match (&event.signature, event.text.strip_suffix('}')) {
        (Some(signature), Some(open)) => format!("- {open},\"signature\":\"{signature}\"}}\n"),
        _ => format!("- {}\n", event.text),
    }
}

/// `first_line` is the number of the text's first line in the file.
pub fn parse(text: &Text, first_line: u64) -> Result<Vec<Event>> {
    let lines = || {
        (first_line..)
            .zip(text.content.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#') && *line != "---")
    };
    if let Some((number, _)) = lines().find(|(_, line)| {
        ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker))
    }) {
        let remedy = "delete the marker lines and keep the events of both sides; `*.review.yaml \
            merge=union` in .gitattributes avoids this";
        return Err(text
            .error("a merge conflict marker is left in the review file", remedy)
            .at_line(number));
    }
    let by_line: Result<Vec<_>> = lines()
        .map(|(number, line)| {
            parse_line(line).map_err(|error| error.in_file(&text.name).at_line(number))
        })
        .collect();
    by_line.or_else(|error| parse_reformatted(text).ok_or(error))
}

fn parse_line(line: &str) -> Result<Event> {
    let broken = |why: Invalid| {
        Error::new(
            format!("this line is not a review event: {}", why.problem),
            "restore the line from version control, or delete it",
        )
    };
    let json =
        line.strip_prefix('-').ok_or_else(|| broken(damaged("it does not start with `- `")))?;
    let line = serde_json::from_str::<Line>(json);
    let version = line
        .as_ref()
        .map(|line| line.version)
        .ok()
        .or_else(|| Some(serde_json::from_str::<Versioned>(json).ok()?.version));
    if let Some(version) = version.filter(|version| *version > VERSION) {
        let problem = format!("this event has version {version}, from a newer sandbox-harden");
        return Err(Error::new(problem, "upgrade sandbox-harden; the file is left as it is"));
    }
    line.map_err(|error| damaged(error.to_string().split(" at line ").next().unwrap_or_default()))
        .and_then(Line::checked)
        .map_err(broken)
}

fn damaged(problem: impl Into<String>) -> Invalid {
    Invalid::new(problem, "correct it")
}

/// A formatter may have spread the events over several lines; they are still YAML. Each is read alone,
/// so that the limits on a YAML file do not apply to their sum.
fn parse_reformatted(text: &Text) -> Option<Vec<Event>> {
    let content = text.content.as_str();
    let line_starts = [0].into_iter().chain(content.match_indices('\n').map(|(end, _)| end + 1));
    let is_entry =
        |at: &usize| content[*at..].starts_with('-') && !content[*at..].starts_with("--");
    let mut starts = Vec::from_iter(line_starts.filter(is_entry));
    *starts.first_mut()? = 0;
    starts.push(content.len());
    let event = |bounds: &[usize]| {
        let entry = &content[bounds[0]..bounds[1]];
        parse_line(entry).ok().or_else(|| {
            let entry = Text::from_reader(&text.name, entry.as_bytes()).ok()?;
            let [line]: [Line; 1] = yaml::parse(&entry).ok()?;
            if line.version <= VERSION { line.checked().ok() } else { None }
        })
    };
    starts.windows(2).map(event).collect()
}

impl Line {
    fn checked(self) -> Result<Event, Invalid> {
        let text = yaml::flow(&serde_json::json!(self));
        let is_first_format = self.version < 2;
        let at = humantime::parse_rfc3339_weak(&self.time)
            .map_err(|_| damaged("its time is not RFC 3339"))?;
        let change = || {
            self.change
                .as_ref()
                .ok_or_else(|| damaged("it has no `change`"))?
                .checked(self.item.parse()?)
        };
        let (facts, recordings) = if is_first_format {
            first_format::read(&self.judged)
        } else {
            (self.facts, self.recordings)
        };
        let act = match self.action.as_str() {
            "amend" => Act::Amend(change()?),
            "retract" => Act::Retract(change()?),
            other => Act::Verdict {
                kind: other
                    .parse()
                    .map_err(|_| damaged(format!("`{}` is not an action", visible(other))))?,
                fingerprint: self.fingerprint.ok_or_else(|| damaged("it has no `fingerprint`"))?,
                judged: Judged {
                    facts,
                    recordings,
                    notes: self.notes,
                    rebuilds: self.rebuilds,
                    is_bulk: self.bulk,
                },
                until: self
                    .until
                    .map(|day| day.parse())
                    .transpose()
                    .map_err(|_| damaged("its `until` is not a date"))?,
            },
        };
        let note = self
            .note
            .map(|note| scrub_prose(note.trim()).into_owned())
            .filter(|note| !note.is_empty());
        let needs_reason = matches!(act, Act::Amend(_))
            || matches!(act, Act::Verdict { kind, .. } if VerdictKind::needs_reason(kind));
        if note.is_none() && needs_reason {
            return Err(damaged("it has no reason in `note`"));
        }
        let reviewer = super::reviewer_name(&self.reviewer)
            .map_err(|error| Invalid::new(error.problem, error.remedy))?;
        let links = match self.order {
            _ if is_first_format => None,
            None => return Err(damaged("it has no `order`")),
            Some(order) => {
                // Only a verdict that gives its reason overrules.
                let overrules = if matches!(act, Act::Verdict { kind: VerdictKind::Overrule, .. }) {
                    self.overrules
                } else {
                    Vec::new()
                };
                Some(Links { order, after: self.after, replaces: self.replaces, overrules })
            }
        };
        let (id, author) = (sha256(&text)[..ID_DIGITS].to_string(), ReviewerKey::of(&reviewer));
        Ok(Event {
            id,
            at,
            reviewer,
            author,
            item: self.item,
            act,
            note,
            links,
            text,
            signature: self.signature,
        })
    }
}

impl From<&Change> for StoredChange {
    fn from(change: &Change) -> Self {
        match change {
            Change::Add(_) => Self::Add,
            Change::DropSet(set) => Self::Drop { set: set.clone() },
            Change::Narrow { to, .. } => {
                Self::Narrow { to: to.iter().map(ToString::to_string).collect() }
            }
            Change::NameHost { name, .. } => Self::Name { name: name.clone() },
            Change::Store { storage, .. } => Self::Store { storage: storage.to_string() },
        }
    }
}

impl StoredChange {
    fn checked(&self, item: ItemId) -> Result<Change, Invalid> {
        let change = match (self, item) {
            (Self::Drop { set }, ItemId::Margin) => Change::DropSet(set.clone()),
            (Self::Add, id) => Change::Add(id),
            (Self::Narrow { to }, ItemId::Path(path)) => Change::Narrow {
                path,
                to: to.iter().map(|inner| inner.parse()).collect::<Result<_, _>>()?,
            },
            (Self::Name { name }, ItemId::Host(host)) => {
                Change::NameHost { host, name: name.clone() }
            }
            (Self::Store { storage }, ItemId::Path(path)) => Change::Store {
                path,
                storage: storage
                    .parse()
                    .map_err(|_| damaged("its storage is not scratch or data"))?,
            },
            _ => return Err(damaged("its change does not fit its item")),
        };
        change.check().map(|()| change)
    }
}
