//! Lines that were cut, or that strace's messages or the workload's output broke into.

use super::damage::Harm;
use super::{Kept, Trace};
use crate::catalog::Syscall;
use crate::evidence::blocks::MOST_LINE_BYTES;
use crate::evidence::kernel::Operation;
use crate::evidence::ledger::Place;
use crate::evidence::signs::Sign;
use crate::evidence::strace::line::{self, Body, Line};
use crate::evidence::strace::output::Announced;
use crate::evidence::strace::summary;
use crate::evidence::strace::value::{Call, Value};

/// A killed strace leaves the call that its task was blocked in without an end.
const BLOCKING_CALLS: &str = "accept accept4 clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait \
    futex nanosleep pause poll ppoll pselect6 read recvfrom recvmsg restart_syscall rt_sigsuspend \
    rt_sigtimedwait select wait4 waitid";

/// A line that stopped short, because strace or the workload printed something in the middle of it.
pub struct Interrupted {
    pub start: Kept,
    /// How much of the workload's output is still to come.
    output_left: u64,
    /// How many more bytes may be parsed while trying later lines as the end of this one.
    bytes_to_try: usize,
}

impl Interrupted {
    pub fn new(start: Kept, output_left: u64) -> Self {
        Self { start, output_left, bytes_to_try: 4 * MOST_LINE_BYTES }
    }
}

impl Trace<'_> {
    /// Whether the file's last line is cut. What is left of such a line may say something else.
    #[cold]
    pub(super) fn check_last_line(&mut self, text: &[u8]) -> bool {
        let is_cut = match Line::parse(text).map(|line| line.body) {
            Some(Body::Call { name, rest } | Body::Resumed { name, rest }) => {
                !is_blocked(name, rest) && !is_whole(rest)
            }
            Some(_) => false,
            None => {
                self.has_calls
                    && text.first().is_some_and(|first| first.is_ascii_digit() || *first == b'[')
                    && !summary::belongs(text)
            }
        };
        if is_cut {
            self.note(Sign::CutMidLine);
        }
        is_cut && self.has_calls
    }

    /// True if the output starts within this very line, which then waits for its end.
    pub(super) fn expects_output(
        &mut self,
        pid: u32,
        text: &[u8],
        rest: &[u8],
        place: Place<'_>,
    ) -> bool {
        const MOST_ANNOUNCED: usize = 64;
        let is_standard = matches!(Value(rest).unnamed().0, [b'1' | b'2', b',' | b'<', ..]);
        // Any other descriptor may be a duplicate of stdout or stderr.
        let is_suspect = is_standard || (!self.has_pid_column && !is_whole(rest));
        if !is_suspect {
            return false;
        }
        let Some(announced) = Announced::by(rest) else { return false };
        if !announced.follows {
            // Another task's output may have broken into this line, before its own.
            let is_broken = !is_whole(rest) && (self.has_pid_column || text.starts_with(b"[pid"));
            if (is_broken || line::unfinished(rest).is_some())
                && self.announced.len() < MOST_ANNOUNCED
            {
                self.announced.push((pid, announced));
            }
            return false;
        }
        (self.is_mixed, self.harms.has_output) = (true, true);
        let (start, output) = text.split_at(text.len() - rest.len() + announced.arguments_end);
        self.interrupted = Some(Interrupted::new(Kept::new(pid, start, place), announced.length));
        self.continue_line(output, output.len() as u64 + 1, place);
        true
    }

    #[cold]
    pub(super) fn read_among_output(&mut self, raw: &[u8], pid: Option<u32>, place: Place<'_>) {
        let mut text = raw.trim_ascii_end();
        if self.continue_line(text, raw.len() as u64, place) {
            return;
        }
        if let Some(rest) = self
            .announced
            .iter()
            .find_map(|(_, announced)| announced.strip_from(text))
            .filter(|_| !is_resumed_write(text))
        {
            (self.is_mixed, self.harms.has_output, text) = (true, true, rest);
        }
        text = line_after_output(text).unwrap_or(text);
        // While a write is unfinished there are several tasks, so strace's own lines have a pid.
        let is_unnumbered_call =
            |line: Line<'_>| line.pid.or(pid).is_none() && matches!(line.body, Body::Call { .. });
        if !self.announced.is_empty() && Line::parse(text).is_none_or(is_unnumbered_call) {
            return self.pass_over(text, place);
        }
        if raw.ends_with(b"\n") || !self.check_last_line(text) {
            self.read_text(text, pid, place);
        }
    }

    /// For a line that stands where the workload's output may.
    fn pass_over(&mut self, text: &[u8], place: Place<'_>) {
        if !line::is_filler(text) && line::notice_start(text) != Some(0) {
            self.is_mixed = true;
            if !self.harms.has_output {
                self.inspect_stray(text, place);
            }
        }
    }

    /// Whether `text` belonged to the interrupted line: as its end, or as output within it.
    fn continue_line(&mut self, text: &[u8], raw_length: u64, place: Place<'_>) -> bool {
        let Some(mut interrupted) = self.interrupted.take() else { return false };
        let is_output = interrupted.output_left > 0;
        if interrupted.output_left >= raw_length {
            interrupted.output_left -= raw_length;
            self.interrupted = Some(interrupted);
            return true;
        }
        let ending = if is_output { ending_after_output(text) } else { Some(text) };
        let start = &interrupted.start;
        let is_own_line = !is_output && Line::parse(text).is_some();
        let may_end_it = |ending: &&[u8]| ending.contains(&b'=') || ending.ends_with(b"...>");
        if let Some(ending) = ending.filter(|_| !is_own_line).filter(may_end_it) {
            interrupted.bytes_to_try = interrupted.bytes_to_try.saturating_sub(start.text.len());
            let joined = [&start.text, ending].concat();
            if let Some(Body::Call { rest, .. }) = Line::parse(&joined).map(|line| line.body)
                && is_whole(rest)
            {
                self.read_joined(&joined, start);
                return true;
            }
        }
        if is_own_line || interrupted.bytes_to_try == 0 {
            self.end_unfinished(start);
            return false;
        }
        self.pass_over(text, place);
        // Colour codes and log prefixes put the count off; the line's own end still tells.
        interrupted.output_left =
            interrupted.output_left.min(u64::from(Line::parse(text).is_none()));
        self.interrupted = Some(interrupted);
        true
    }

    /// A line whose end never came is a call only if it stopped between arguments, as strace does.
    pub(super) fn end_unfinished(&mut self, start: &Kept) {
        let body = Line::parse(&start.text).map(|line| line.body);
        if !matches!(body, Some(Body::Call { name, rest }) if is_blocked(name, rest)) {
            self.suspect(Harm::Cut, start.place());
        }
        match body {
            Some(Body::Call { rest, .. }) if Value(rest).is_balanced() => {
                self.read_joined(&[&start.text[..], b" <unfinished ...>"].concat(), start)
            }
            _ => self.reject(start.place()),
        }
    }

    fn read_joined(&mut self, text: &[u8], start: &Kept) {
        if let Some(Body::Call { name, rest }) = Line::parse(text).map(|line| line.body)
            && let Some((syscall, task)) =
                Syscall::named(name).zip(self.machine.task(start.pid, false))
        {
            self.count(&task, syscall, start.place());
            let matters = self.machine.begin(&task, Operation::of(syscall).narrowed_by(rest), rest);
            match line::unfinished(rest) {
                Some(arguments) if matters => {
                    self.suspend(start.pid, syscall, arguments, start.place())
                }
                None if matters => {
                    self.apply(start.pid, &task, &Call::parse(syscall, rest), start.place())
                }
                None => self.note_outcome(&task, &Call::parse(syscall, rest)),
                Some(_) => {}
            }
        }
    }
}

pub(super) fn is_blocked(name: &[u8], rest: &[u8]) -> bool {
    BLOCKING_CALLS.split(' ').any(|call| call.as_bytes() == name) && Value(rest).is_balanced()
}

pub(super) fn is_whole(rest: &[u8]) -> bool {
    line::unfinished(rest).is_some() || Value(rest).has_result()
}

/// Output that ended without a newline stands in front of strace's next line.
pub(super) fn line_after_output(text: &[u8]) -> Option<&[u8]> {
    let start = memchr::memmem::find(text, b"[pid ").filter(|start| *start > 0)?;
    Some(&text[start..]).filter(|line| Line::parse(text).is_none() && Line::parse(line).is_some())
}

fn is_resumed_write(text: &[u8]) -> bool {
    matches!(
        Line::parse(text).map(|line| line.body),
        Some(Body::Resumed { name: b"write" | b"writev", .. })
    )
}

/// The `) = 16` or `<unfinished ...>` that closes a write, after the last of its output.
pub(super) fn ending_after_output(text: &[u8]) -> Option<&[u8]> {
    if let Some(before) = line::unfinished(text) {
        return Some(&text[before.len()..]);
    }
    let equals = memchr::memmem::rfind(text, b" = ")?;
    let bracket = text[..equals].trim_ascii_end().strip_suffix(b")")?.len();
    Some(&text[bracket..])
}
