//! Other tools' recordings. A reader is one file here and one entry of `TOOLS`: it is given lines,
//! and tells `Observed` what they show.

mod answers;
mod apparmor;
mod collected;
mod document;
mod egress_log;
mod gadget;
mod kubescape;
mod observed;
mod seccomp_profile;
mod unsupported;

pub use answers::Answers;
pub use collected::{COLLECTED, is_collected};
use memchr::memmem::Finder;
pub use observed::{Observed, RULE};
pub use unsupported::refusal;

use super::SourceKind;
use super::ledger::Place;
use crate::input::Result;

const TOOLS: [&Tool; 6] = [
    &collected::TOOL,
    &kubescape::TOOL,
    &seccomp_profile::TOOL,
    &gadget::TOOL,
    &egress_log::TOOL,
    &apparmor::TOOL,
];

struct Tool {
    /// Its name in a summary, which never changes.
    id: &'static str,
    name: &'static str,
    claims: Claims,
    /// If not, the names of its calls suggest capabilities.
    records_capabilities: bool,
    start: fn() -> Box<dyn Reader>,
}

enum Claims {
    /// A whole file, by how it starts.
    File(fn(&str) -> bool),
    /// The lines of a log that hold this text.
    Lines(&'static str),
}

trait Reader {
    fn read_line(&mut self, line: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()>;

    fn finish(self: Box<Self>, _seen: &mut Observed<'_>) -> Result<()> {
        Ok(())
    }
}

impl Tool {
    fn kind(&self) -> SourceKind {
        SourceKind::Tool { id: self.id, name: self.name }
    }
}

pub fn kinds() -> impl Iterator<Item = SourceKind> {
    TOOLS.into_iter().map(Tool::kind)
}

pub fn records_capabilities(kind: SourceKind) -> bool {
    TOOLS.iter().any(|tool| tool.kind() == kind && tool.records_capabilities)
}

/// A tool that writes files of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recorder(usize);

pub fn recorder_of(head: &[u8]) -> Option<Recorder> {
    let head = String::from_utf8_lossy(head);
    let claims = |tool: &Tool| matches!(tool.claims, Claims::File(claims) if claims(&head));
    TOOLS.into_iter().position(claims).map(Recorder)
}

/// Whether a log may hold lines for one of the readers.
pub fn claim_lines_of(head: &[u8]) -> bool {
    Readers::of_log()
        .0
        .iter()
        .filter_map(|one| one.mark.as_ref())
        .any(|mark| mark.find(head).is_some())
}

/// The readers of one file.
#[derive(Default)]
pub struct Readers(Vec<Candidate>);

struct Candidate {
    tool: &'static Tool,
    mark: Option<Finder<'static>>,
    /// None until it has had a line.
    reader: Option<Box<dyn Reader>>,
}

impl Readers {
    pub fn of_file(recorder: Recorder) -> Self {
        Self(vec![Candidate { tool: TOOLS[recorder.0], mark: None, reader: None }])
    }

    pub fn of_log() -> Self {
        let candidate = |tool: &'static Tool| match tool.claims {
            Claims::Lines(mark) => {
                Some(Candidate { tool, mark: Some(Finder::new(mark)), reader: None })
            }
            Claims::File(_) => None,
        };
        Self(TOOLS.into_iter().filter_map(candidate).collect())
    }

    pub fn read_line(
        &mut self,
        line: &[u8],
        place: Place<'_>,
        seen: &mut Observed<'_>,
    ) -> Result<()> {
        for Candidate { tool, mark, reader } in &mut self.0 {
            if mark.as_ref().is_none_or(|mark| mark.find(line).is_some()) {
                let text = String::from_utf8_lossy(line);
                reader.get_or_insert_with(tool.start).read_line(text.trim_end(), place, seen)?;
            }
        }
        Ok(())
    }

    /// The kind of the first reader that found a recording.
    pub fn finish(self, seen: &mut Observed<'_>) -> Result<Option<SourceKind>> {
        let mut kind = None;
        for Candidate { tool, reader, .. } in self.0 {
            let Some(reader) = reader else { continue };
            reader.finish(seen)?;
            kind = kind.or(seen.is_recording.then(|| tool.kind()));
        }
        Ok(kind)
    }
}
