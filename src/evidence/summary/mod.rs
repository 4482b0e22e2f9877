//! The summary that `distill` writes: what raw evidence shows, small enough to commit.

mod codec;
mod earlier;
mod fields;
mod layout;
mod reduce;

use std::collections::BTreeSet;

use serde_json::Value as Json;

use self::codec::{Loader, Stored, Writer};
use self::earlier::Rules;
pub use self::reduce::conceal;
use super::gaps::gap;
use super::newest::Newest;
use super::{Behavior, Context, Gap};
use crate::input::document::{self, Node};
use crate::input::{Error, NamedFile, Result, Text};
use crate::posture::Axis;

/// Raise it whenever a release writes something that the one before cannot read.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "sandbox_harden_evidence";
const HEADING: &str =
    "# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.";
const DISTILL_AGAIN: &str =
    "restore it from version control, or run `sandbox-harden distill` again";

pub struct Summary {
    pub behavior: Behavior,
    pub premises: Premises,
}

/// What the request said when the raw evidence was read, which reading a summary cannot redo.
#[derive(Default)]
pub struct Premises {
    rules: BTreeSet<Rules>,
    users: BTreeSet<u32>,
    directories: BTreeSet<crate::posture::AbsPath>,
}

impl Premises {
    /// Of a recording that was just read. A user whom nothing names is taken to be root.
    pub fn of(recording: &Behavior, context: &Context) -> Self {
        let user = context.stated.user.or(recording.user).or(context.deployed.user);
        Self {
            rules: [Rules::TODAY].into(),
            users: [user.unwrap_or(0)].into(),
            directories: context.stated.cwd.iter().cloned().collect(),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.users.extend(other.users);
        self.directories.extend(other.directories);
    }

    /// Where the request now says something else.
    pub fn gaps(&self, name: &str, context: &Context) -> Vec<Gap> {
        let outdated = |what: String, unsettles| {
            let remedy =
                "Run `sandbox-harden distill` on the raw recordings again, or record again.";
            gap(format!("{name} was distilled {what}."), remedy, unsettles)
        };
        let mut gaps = Vec::new();
        if self.rules.iter().any(|rules| *rules != Rules::TODAY) {
            let what = "by earlier rules, which misread a few paths and calls";
            gaps.push(outdated(what.into(), &[]));
        }
        if let Some(user) = context.stated.user.filter(|user| !self.users.contains(user))
            && !self.users.is_empty()
        {
            let what = format!("for another user than the request's, uid {user}");
            gaps.push(outdated(what, &[Axis::Capabilities, Axis::Filesystem]));
        }
        if let Some(cwd) =
            context.stated.cwd.as_ref().filter(|cwd| !self.directories.contains(*cwd))
            && !self.users.is_empty()
        {
            gaps.push(outdated(format!("without the request's working directory, {cwd}"), &[]));
        }
        gaps
    }
}

/// Whether a file is a summary, be it a damaged one.
pub fn is_summary(file: &NamedFile) -> bool {
    Text::read(file)
        .is_ok_and(|text| starts(text.content.as_bytes()) || is_mentioned(text.content.as_bytes()))
}

/// Whether a file starts as a summary does.
pub fn starts(head: &[u8]) -> bool {
    head.starts_with(HEADING.as_bytes()) || head.starts_with(FORMAT_KEY.as_bytes())
}

/// Whether text of no other kind is a summary that was reformatted or has lost its first lines.
pub fn is_mentioned(head: &[u8]) -> bool {
    memchr::memmem::find(head, FORMAT_KEY.as_bytes()).is_some()
}

/// The text of `summary`, which now stands for the build that `newer` recorded too; none if that names none.
/// Earlier builds are forgotten, since a team that builds daily would make the list grow for ever.
/// One that has the same recording stays, so that the recording stands for no second build.
pub fn carry_builds(summary: &NamedFile, newer: &NamedFile) -> Result<Option<String>> {
    let read = |file| Summary::read(&Text::read(file)?.without_fences());
    let mut carried = read(summary)?;
    let newest = read(newer)?.behavior.builds;
    if newest.is_empty() {
        return Ok(None);
    }
    let builds = &mut carried.behavior.builds;
    builds.retain(|_, known| newest.values().any(|hashes| hashes.is_subset(known)));
    builds.extend(newest);
    carried.write().map(Some)
}

/// The summary `text`, with a mark on what the summaries of its `newest` recording lack. None if no mark changes.
/// The first of them begins with the main program, and a recording in which that failed shows nothing.
pub fn mark_earlier(text: &Text, newest: &[NamedFile]) -> Result<Option<String>> {
    let mut shown = Newest::default();
    for (place, part) in newest.iter().enumerate() {
        let mut part = Summary::read(&Text::read(part)?)?.behavior;
        let came_up = part.life.main_run().is_some_and(|run| !run.has_died());
        if place == 0 && (part.builds.is_empty() || !came_up) {
            return Ok(None);
        }
        shown.add(&mut part);
    }
    let mut summary = Summary::read(text)?;
    shown.mark(&mut summary.behavior).then(|| summary.write()).transpose()
}

/// The summary `text`, with a mark on what `production` shows too. None if no mark changes.
pub fn mark_collected(text: &Text, mut production: Behavior) -> Result<Option<String>> {
    let (mut shown, mut summary) = (Newest::default(), Summary::read(text)?);
    shown.add(&mut production);
    shown.confirm(&mut summary.behavior).then(|| summary.write()).transpose()
}

impl Summary {
    pub fn write(mut self) -> Result<String> {
        reduce::prepare(&mut self.behavior);
        let mut writer = Writer::default();
        let mut sections = serde_json::Map::from_iter([(FORMAT_KEY.into(), FORMAT.into())]);
        sections.insert("read_as".into(), self.premises.store(&mut writer));
        if let Json::Object(facts) = self.behavior.store(&mut writer) {
            sections.extend(facts);
        }
        // Counts and line numbers change with every recording, so they stand apart from the facts.
        sections.insert(codec::CITATIONS.into(), writer.into_citations());
        let content = format!("{HEADING}\n{}", layout::yaml(&sections));
        let read = |text: &str| Text::from_reader("the evidence file", text.as_bytes());
        let checksum = layout::checksum(&parse(&read(&content)?)?);
        // With its last line it must still be small enough to open.
        Ok(read(&format!("{content}{}: \"{checksum}\"\n", layout::CHECKSUM))?.content)
    }

    pub fn read(text: &Text) -> Result<Self> {
        let damaged = |error: Error| Error {
            problem: format!("the evidence file is damaged: {}", error.problem),
            remedy: DISTILL_AGAIN.into(),
            ..error
        };
        let root = parse(text).map_err(damaged)?;
        let (format, checksum) = (root.get(FORMAT_KEY), root.get(layout::CHECKSUM));
        let newer =
            |problem: String| Error::new(problem, "update sandbox-harden").in_file(&text.name);
        match format.number::<u32>().map_err(damaged)? {
            Some(FORMAT) => {}
            Some(number) if number > FORMAT => {
                return Err(newer(format!(
                    "the evidence file has the newer format {number}; this release reads format {FORMAT}"
                )));
            }
            _ => return Err(damaged(format.expected("its format"))),
        }
        if checksum.as_text() != Some(&layout::checksum(&root)) {
            let cause = if checksum.is_null() {
                "it is cut short"
            } else {
                "it does not match its checksum"
            };
            return Err(damaged(text.error(cause, "")));
        }
        // The checksum matched, so loading can only fail on a name that a later release added.
        Self::load(&root).map_err(|error| Error {
            line: error.line,
            ..newer(format!("the evidence file is from a newer release: {}", error.problem))
        })
    }

    fn load(root: &Node) -> Result<Self> {
        let mut loader = Loader::new(root)?;
        let premises = Premises::load(&root.get("read_as"), &mut loader)?;
        let mut behavior = Behavior::load(root, &mut loader)?;
        earlier::upgrade(&mut behavior);
        Ok(Self { behavior, premises })
    }
}

fn parse(text: &Text) -> Result<Node> {
    let [root] = document::documents(text)?
        .try_into()
        .map_err(|_| text.error("it is not one YAML document", DISTILL_AGAIN))?;
    Ok(root)
}
