//! Tells a trace that two writers or lost bytes have damaged from one that holds the workload's output.
//!
//! Pieces of two lines can fit together as a call that was never made, and not every such join
//! shows. So one that does condemns the whole trace.

use memchr::memmem;

use super::Trace;
use super::interruptions::ending_after_output;
use crate::catalog::Syscall;
use crate::evidence::blocks::MOST_LINE_BYTES;
use crate::evidence::gaps::{EVERY_AXIS, RECORD, gap};
use crate::evidence::kernel::Operation;
use crate::evidence::ledger::Place;
use crate::evidence::strace::line::{Body, Line};
use crate::evidence::strace::output::Announced;
use crate::evidence::strace::splice::{self, Flaw};
use crate::evidence::strace::value::Value;
use crate::evidence::{Citation, Gap};

/// A few may be notes that somebody typed in, or messages of a tool that wraps strace.
const MOST_STRAY_LINES: u64 = 10;
/// The workload's output may hold single NULs, as that of `find -print0` does.
const HOLE: [u8; 16] = [0; 16];
/// These can print without their line showing the bytes.
const COPYING_CALLS: [&str; 5] = ["sendfile", "splice", "copy_file_range", "tee", "vmsplice"];

#[derive(Clone, Copy, strum::Display)]
pub enum Harm {
    #[strum(to_string = "one line is spliced into another")]
    Splice,
    #[strum(to_string = "NUL bytes stand in place of text")]
    Hole,
    #[strum(to_string = "a line lacks its start or its end")]
    Cut,
    #[strum(to_string = "many lines are not strace's")]
    StrayLines,
}

#[derive(Default)]
pub struct Harms {
    /// The first that no output of the workload explains.
    certain: Option<(Harm, Citation)>,
    /// The first that such output would explain.
    likely: Option<(Harm, Citation)>,
    /// Whether some call's output has turned up where that call would have put it.
    pub has_output: bool,
    /// The lines that are not strace's since the last call, and the first of them.
    strays: Option<(u64, Citation)>,
    strays_between_calls: u64,
}

impl Harms {
    /// What follows the last call, such as a shell's prompt, harms nothing.
    #[inline]
    pub fn note_call(&mut self) {
        if self.strays.is_some() {
            self.count_strays();
        }
    }

    #[cold]
    fn count_strays(&mut self) {
        let Some((count, first)) = self.strays.take() else { return };
        self.strays_between_calls += count;
        if self.strays_between_calls > MOST_STRAY_LINES {
            self.likely.get_or_insert((Harm::StrayLines, first));
        }
    }

    pub fn note_broken_call(&mut self, call: Syscall) {
        self.has_output |= COPYING_CALLS.contains(&call.name());
    }

    pub fn gap(&self) -> Option<Gap> {
        let likely = self.likely.as_ref().filter(|_| !self.has_output);
        let (harm, Citation { file, line, .. }) = self.certain.as_ref().or(likely)?;
        let what = format!(
            "{} is damaged at line {line}: {harm}. Two recordings may have written to it at once, \
             and none of its lines can be trusted.",
            file.name
        );
        let remedy = format!(
            "Leave it out, and record again with a file of its own for each strace: {RECORD}."
        );
        Some(gap(what, remedy, EVERY_AXIS))
    }
}

impl Trace<'_> {
    /// On stderr, anything may stand between and within the lines.
    pub(super) fn suspect(&mut self, harm: Harm, place: Place<'_>) {
        if self.has_pid_column {
            self.harms.likely.get_or_insert_with(|| (harm, place.cite(None, String::new())));
        }
    }

    fn condemn(&mut self, harm: Harm, place: Place<'_>) {
        if self.announced.is_empty() {
            self.harms.certain.get_or_insert_with(|| (harm, place.cite(None, String::new())));
        } else {
            self.suspect(harm, place);
        }
    }

    fn has_hole(&self, text: &[u8]) -> bool {
        let length = if self.has_pid_column { 1 } else { HOLE.len() };
        text.contains(&0) && memmem::find(text, &HOLE[..length]).is_some()
    }

    /// For a line that is neither strace's nor known to be output.
    pub(super) fn inspect_stray(&mut self, text: &[u8], place: Place<'_>) {
        if self.has_hole(text) {
            self.condemn(Harm::Hole, place);
        } else if ending_after_output(text).is_some() {
            self.suspect(Harm::Cut, place);
        } else if self.has_pid_column {
            self.harms.strays.get_or_insert_with(|| (0, place.cite(None, String::new()))).0 += 1;
        }
    }

    /// True if the line was two honest ones, and has been read as such.
    pub(super) fn inspect_call(
        &mut self,
        text: &[u8],
        (name, rest): (&[u8], &[u8]),
        pid: Option<u32>,
        place: Place<'_>,
    ) -> bool {
        let harm = match splice::flaw(rest) {
            _ if self.has_hole(text) => Harm::Hole,
            None => return false,
            Some(Flaw::OpenString) => Harm::Cut,
            Some(Flaw::SecondLine(_)) => Harm::Splice,
        };
        let holds_output = matches!(name, b"write" | b"writev")
            && Announced::by(rest).is_some_and(|announced| announced.follows);
        match harm {
            _ if holds_output || text.len() >= MOST_LINE_BYTES => {}
            Harm::Splice if self.read_as_next_run(text, rest, pid, place) => return true,
            Harm::Splice | Harm::Hole => self.condemn(harm, place),
            Harm::Cut | Harm::StrayLines => self.suspect(harm, place),
        }
        false
    }

    /// A strace that is killed leaves its last line open, and the next one to append goes on from there.
    fn read_as_next_run(
        &mut self,
        text: &[u8],
        rest: &[u8],
        pid: Option<u32>,
        place: Place<'_>,
    ) -> bool {
        let Some(Flaw::SecondLine(name)) = splice::flaw(rest) else { return false };
        let (arguments, next) = rest.split_at(splice::line_start(rest, name));
        let is_exec = |name| Syscall::named(name).is_some_and(|call| Operation::of(call).is_exec());
        let starts_run = matches!(
            Line::parse(next),
            Some(Line { body: Body::Call { name, .. }, .. }) if is_exec(name)
        );
        let left_open = [&text[..text.len() - next.len()], b" <unfinished ...>"].concat();
        let is_honest = starts_run
            && Value(arguments).is_balanced()
            && splice::flaw(&left_open[text.len() - rest.len()..]).is_none();
        if is_honest {
            self.read_text(&left_open, pid, place);
            self.read_text(next, pid, place);
        }
        is_honest
    }
}
