//! Tells a file's kind from its first lines.

use std::collections::BTreeMap;

use crate::catalog::Syscall;
use crate::evidence::readers::{self, Recorder};
use crate::evidence::strace::line::{Body, Line};
use crate::evidence::stream::Stream;
use crate::evidence::{audit, blocks, listing, log_prefix, strace, summary};
use crate::input::{Error, Result};

const ENOUGH_LINES: usize = 50;
pub const WHAT_IS_EVIDENCE: &str = "give strace output (`strace -f -yy -s 4096 -o app.strace COMMAND`), \
    audit SECCOMP records, a listing from `tar -tv` or `getcap -r /`, or a recording by the Security \
    Profiles Operator, Kubescape, Inspektor Gadget or AppArmor";

/// In the order of reading: an archive has the names of owners, and traces need the listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Archive,
    Listing,
    Capabilities,
    /// What `distill` wrote.
    Distilled,
    Trace,
    /// The table of `strace -c`.
    Summary,
    Tool(Recorder),
    Audit,
    /// Text with nothing known in its head. A log's records may still come later.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub format: Format,
    pub has_log_prefix: bool,
    pub has_pids: bool,
}

impl From<Format> for Shape {
    fn from(format: Format) -> Self {
        Self { format, has_log_prefix: false, has_pids: false }
    }
}

impl Shape {
    pub fn of(stream: &Stream) -> Result<Self> {
        if stream.is_tar() {
            return Ok(Format::Archive.into());
        }
        let mut head = stream.head.to_vec();
        let length = blocks::tidy(&mut head);
        let head = log_prefix::without_mark(&head[..length]);
        if head.trim_ascii().is_empty() {
            return Err(Error::new(
                "the file is empty",
                "check that the recording worked, or leave the file out",
            ));
        }
        if summary::starts(head) {
            return Ok(Format::Distilled.into());
        }
        match by_lines(head).filter(|_| !readers::is_collected(head)) {
            // A line of any text may pass for one of `getcap`.
            Some(shape) if shape.format != Format::Capabilities => Ok(shape),
            None if head.contains(&0) => {
                Err(readers::refusal(head).unwrap_or_else(|| binary(head)))
            }
            _ if summary::is_mentioned(head) && !readers::is_collected(head) => {
                Ok(Format::Distilled.into())
            }
            shape => {
                let tool = readers::recorder_of(head).map(|recorder| Format::Tool(recorder).into());
                Ok(tool.or(shape).unwrap_or(Format::Unknown.into()))
            }
        }
    }
}

/// The kind that most lines have.
fn by_lines(head: &[u8]) -> Option<Shape> {
    let mut votes = BTreeMap::<(Format, bool), usize>::new();
    let mut has_pids = false;
    for line in blocks::lines(head).map(<[u8]>::trim_ascii_end) {
        let found = line_format(line).map(|format| (format, false));
        let found =
            found.or_else(|| line_format(&log_prefix::strip(line)).map(|format| (format, true)));
        has_pids |= Line::parse(line).is_some_and(|line| line.pid.is_some());
        let count = found
            .map_or(0, |found| *votes.entry(found).and_modify(|count| *count += 1).or_insert(1));
        if count >= ENOUGH_LINES && found.is_some_and(|(format, _)| format != Format::Capabilities)
        {
            break;
        }
    }
    // `strace -C` ends a trace with a summary, and a listing may have `getcap` lines added.
    let has = |format| votes.keys().any(|(found, _)| *found == format);
    let is_outranked = |format| {
        (format == Format::Summary && has(Format::Trace))
            || (format == Format::Capabilities && has(Format::Listing))
    };
    let candidates = votes.iter().filter(|((format, _), _)| !is_outranked(*format));
    let (&(format, has_log_prefix), _) = candidates.max_by_key(|(_, count)| **count)?;
    Some(Shape { format, has_log_prefix, has_pids })
}

fn line_format(line: &[u8]) -> Option<Format> {
    let line = line.trim_ascii_end();
    match Line::parse(line).map(|line| line.body) {
        Some(Body::Call { name, rest } | Body::Resumed { name, rest }) => {
            let is_like_strace =
                rest.ends_with(b"...>") || memchr::memmem::find(rest, b" = ").is_some();
            (Syscall::named(name).is_some() && is_like_strace).then_some(Format::Trace)
        }
        Some(_) => Some(Format::Trace),
        None if audit::is_record(line) => Some(Format::Audit),
        None if listing::is_entry_line(line) => Some(Format::Listing),
        None if listing::is_capability_line(line) => Some(Format::Capabilities),
        None => strace::summary::is_heading(line).then_some(Format::Summary),
    }
}

fn binary(head: &[u8]) -> Error {
    let packers: [(&[u8], _); 2] = [(b"PK\x03\x04", "unzip"), (b"BZh", "bunzip2")];
    match packers.iter().find(|(magic, _)| head.starts_with(magic)) {
        Some((_, tool)) => Error::new(
            "the file is compressed, and not with gzip, xz or zstd",
            format!("unpack it with {tool} first"),
        ),
        None => Error::new(
            "this is a binary file, or UTF-16 without a byte-order mark",
            format!("save text as UTF-8; {WHAT_IS_EVIDENCE}"),
        ),
    }
}
