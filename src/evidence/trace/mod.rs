//! strace's lines to whole calls of known tasks: joins split calls, places new tasks, and keeps
//! the workload's own output out.

mod damage;
mod interruptions;
mod lexer;
mod newcomers;
mod unfinished;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::damage::Harms;
use self::interruptions::{Interrupted, ending_after_output, is_whole, line_after_output};
use self::lexer::{Caller, Glance};
use self::newcomers::Waiting;
use super::blocks::Damage;
use super::kernel::{Machine, Operation, Task};
use super::ledger::Place;
use super::signs::Sign;
use super::strace::line::{self, Body, Line};
use super::strace::name_cache::NameCache;
use super::strace::output::Announced;
use super::strace::value::{Call, Value};
use super::strace::{retyped, splice, summary};
use super::unread::Unread;
use super::{Behavior, CitedFile, gaps, numbers};
use crate::catalog::Syscall;

pub use self::lexer::{Lexeme, Lexemes};

/// A line kept for later.
struct Kept {
    pid: u32,
    text: Vec<u8>,
    file: Arc<CitedFile>,
    line: u64,
}

impl Kept {
    fn new(pid: u32, text: &[u8], place: Place<'_>) -> Self {
        Self { pid, text: text.to_vec(), file: place.file.clone(), line: place.line }
    }

    fn place(&self) -> Place<'_> {
        Place { file: &self.file, line: self.line }
    }
}

pub struct Trace<'a> {
    machine: Machine<'a>,
    names: NameCache,
    /// The arguments so far of each task's unfinished call, where they matter.
    unfinished: FxHashMap<u32, (Syscall, Kept)>,
    unfinished_clones: usize,
    /// The tasks that are in those clones.
    cloning: BTreeSet<u32>,
    waiting: Waiting,
    interrupted: Option<Interrupted>,
    /// Unfinished writes to standard output or error, whose bytes may turn up on any line.
    announced: Vec<(u32, Announced)>,
    /// The task of lines without a pid.
    only_task: Option<u32>,
    /// With `-f -o`, every line starts with its pid.
    has_pid_column: bool,
    has_calls: bool,
    /// Whether the workload's own output has turned up among the lines.
    pub is_mixed: bool,
    pub unread: Unread,
    pub harms: Harms,
}

impl<'a> Trace<'a> {
    pub fn new(machine: Machine<'a>) -> Self {
        Self {
            machine,
            names: NameCache::default(),
            unfinished: FxHashMap::default(),
            unfinished_clones: 0,
            cloning: BTreeSet::new(),
            waiting: Waiting::default(),
            interrupted: None,
            announced: Vec::new(),
            only_task: None,
            has_pid_column: false,
            has_calls: false,
            is_mixed: false,
            unread: Unread::default(),
            harms: Harms::default(),
        }
    }

    pub fn note(&mut self, sign: Sign) {
        self.machine.ledger.signs.note(sign, 0);
    }

    /// `raw` ends with its newline unless it is the last line. `pid` is given for a `-ff` file.
    pub fn read_line(&mut self, raw: &[u8], pid: Option<u32>, place: Place<'_>) {
        let text = raw.trim_ascii_end();
        if self.awaits_output() {
            return self.read_among_output(raw, pid, place);
        }
        if raw.ends_with(b"\n") || !self.check_last_line(text) {
            self.read_text(text, pid, place);
        }
    }

    /// As `read_line`, where the lexer has been at work.
    #[inline]
    pub fn read_lexed(&mut self, raw: &[u8], lexeme: &Lexeme, place: Place<'_>) {
        if self.awaits_output() {
            return self.read_among_output(raw, None, place);
        }
        let (text, body) = lexeme.parts(raw);
        self.read_known(text, lexeme.caller, body, Some(&lexeme.glance), place);
    }

    #[inline]
    fn awaits_output(&self) -> bool {
        self.interrupted.is_some() || !self.announced.is_empty()
    }

    fn read_text(&mut self, text: &[u8], pid: Option<u32>, place: Place<'_>) {
        let line = Line::parse(text);
        let is_usual = match line.map(|line| line.body) {
            Some(Body::Call { rest, .. } | Body::Resumed { rest, .. }) => {
                !splice::is_unusual(&text[text.len() - rest.len() - 1..])
            }
            _ => false,
        };
        if !is_usual && self.read_unusual(text, pid, place) {
            return;
        }
        match line {
            Some(line) => self.read_parsed(text, line.pid.or(pid), line.body, place),
            None => self.read_other(text, pid, place),
        }
    }

    /// False if the line is still to be read as it stands.
    #[inline(never)]
    fn read_unusual(&mut self, text: &[u8], pid: Option<u32>, place: Place<'_>) -> bool {
        if !text.is_ascii() && self.read_retyped(text, pid, place) {
            return true;
        }
        match Line::parse(text).map(|line| line.body) {
            Some(Body::Call { name, rest } | Body::Resumed { name, rest }) => {
                self.inspect_call(text, (name, rest), pid, place)
            }
            _ => false,
        }
    }

    /// False unless it is a line of strace's with an editor's marks in it.
    #[cold]
    fn read_retyped(&mut self, text: &[u8], pid: Option<u32>, place: Place<'_>) -> bool {
        let Some(straight) = retyped::straighten(text) else { return false };
        let Some(line) = Line::parse(&straight) else { return false };
        let is_straces = match line.body {
            // The workload's own output may stand inside the line of the write that made it.
            Body::Call { name: b"write" | b"writev", .. } if text.contains(&b'"') => false,
            Body::Call { name, rest } | Body::Resumed { name, rest } => {
                Syscall::named(name).is_some() && is_whole(rest)
            }
            Body::Signal(_) | Body::Exit(_) => true,
        };
        if is_straces {
            self.machine.ledger.signs.note(Sign::Retyped, place.line);
            self.read_parsed(&straight, line.pid.or(pid), line.body, place);
        }
        is_straces
    }

    #[cold]
    fn read_other(&mut self, text: &[u8], pid: Option<u32>, place: Place<'_>) {
        let is_own =
            line::is_filler(text) || line::notice_start(text) == Some(0) || summary::belongs(text);
        let has = |words: &str| Value(text).contains(words);
        if has("[ Process PID=") && text.ends_with(b" mode. ]") {
            if !has(" 64 bit ") {
                self.note(Sign::ThirtyTwoBit);
            }
        } else if let Some(line) = line_after_output(text).filter(|_| !is_own) {
            self.is_mixed = true;
            self.read_text(line, pid, place);
        } else if !is_own {
            // This may be the end of a call such as `sendfile` or `splice`, whose output split its line.
            self.is_mixed |= self.has_calls && ending_after_output(text).is_some();
            self.inspect_stray(text, place);
            self.reject(place);
        }
    }

    fn reject(&mut self, place: Place<'_>) {
        self.unread.note(place, self.has_calls && !self.has_pid_column);
    }

    fn read_parsed(&mut self, text: &[u8], pid: Option<u32>, body: Body<'_>, place: Place<'_>) {
        let syscall = match body {
            Body::Call { name, rest } | Body::Resumed { name, rest } => {
                match self.names.call(name) {
                    Some(syscall) => Some(syscall),
                    None => match self.numbered_call(name, rest, place) {
                        Some(syscall) => Some(syscall),
                        None if pid.is_none() => return self.inspect_stray(text, place),
                        None => return,
                    },
                }
            }
            Body::Signal(_) | Body::Exit(_) => None,
        };
        self.read_known(
            text,
            Caller::of(text, pid),
            body,
            syscall.map(|call| Glance::at(call, body)).as_ref(),
            place,
        );
    }

    /// A signal and an exit have no `glance`.
    #[inline]
    fn read_known(
        &mut self,
        text: &[u8],
        Caller { pid, is_in_column }: Caller,
        body: Body<'_>,
        glance: Option<&Glance>,
        place: Place<'_>,
    ) {
        let starts_exec =
            matches!(body, Body::Call { .. }) && glance.is_some_and(|it| it.operation.is_exec());
        // Only a new run can change the form of the lines; within one, another form is output.
        let follows_cut_line = place.line == 2 && self.machine.ledger.signs.has(Sign::NoStart);
        if !self.has_calls
            || follows_cut_line
            || (starts_exec
                && is_in_column != self.has_pid_column
                && self.machine.is_between_runs())
        {
            self.has_pid_column = is_in_column;
        }
        if is_in_column != self.has_pid_column {
            self.is_mixed = true;
            self.inspect_stray(text, place);
            return self.reject(place);
        }
        let pid =
            pid.unwrap_or_else(|| *self.only_task.get_or_insert_with(|| self.machine.only_task()));
        let task = match self.machine.task(pid, starts_exec) {
            Some(task) => task,
            None => match self.place_task(pid, text, body, starts_exec, place) {
                Some(task) => task,
                None => return,
            },
        };
        match (body, glance) {
            (Body::Call { rest, .. }, Some(glance)) => {
                self.read_call(pid, &task, glance, text, rest, place)
            }
            (Body::Resumed { rest, .. }, Some(glance)) => {
                self.resume(pid, &task, glance.syscall, rest, place)
            }
            (Body::Signal(rest), _) => self.machine.signalled(&task, rest, place),
            (Body::Exit(rest), _) => self.end_task(pid, &task, rest, place),
            (_, None) => {}
        }
    }

    /// An older strace prints a newer call as `syscall_0x1c4`. From 424 on, numbers are the same everywhere.
    #[cold]
    fn numbered_call(&mut self, name: &[u8], rest: &[u8], place: Place<'_>) -> Option<Syscall> {
        let number = name.strip_prefix(b"syscall_").and_then(|number| Value(number).id());
        let known = number.and_then(numbers::newer_call);
        if known.is_none() {
            if self.has_pid_column && is_whole(rest) {
                self.machine.ledger.signs.note(Sign::UnknownCall, place.line);
            }
            self.reject(place);
        }
        known
    }

    #[inline]
    fn read_call(
        &mut self,
        pid: u32,
        task: &Rc<Task>,
        glance: &Glance,
        text: &[u8],
        rest: &[u8],
        place: Place<'_>,
    ) {
        let Glance { syscall, operation, ref layout, looks_whole, .. } = *glance;
        let so_far = glance.so_far(rest);
        self.announced.retain(|(writer, _)| *writer != pid);
        if matches!(operation, Operation::Write) && self.expects_output(pid, text, rest, place) {
            return;
        }
        let matters = self.machine.begin(task, operation, rest);
        let is_first_success = !self.machine.ledger.calls[syscall.index()].succeeded;
        let call =
            (so_far.is_none() && (matters || !looks_whole || is_first_success)).then(
                || match layout {
                    Some(layout) => Call::laid_out(syscall, rest, layout),
                    None => Call::parse(syscall, rest),
                },
            );
        if call.as_ref().is_some_and(|call| !call.is_whole) {
            self.harms.note_broken_call(syscall);
            let start =
                Kept::new(pid, &text[..line::notice_start(text).unwrap_or(text.len())], place);
            self.interrupted = Some(Interrupted::new(start, 0));
            return;
        }
        self.count(task, syscall, place);
        match (so_far, &call) {
            (Some(_), _) if *operation == Operation::Exit => {
                self.apply(pid, task, &Call::parse(syscall, rest), place)
            }
            (Some(arguments), _) if matters => self.suspend(pid, syscall, arguments, place),
            (_, Some(call)) if matters => self.apply(pid, task, call, place),
            (_, Some(call)) => self.note_outcome(task, call),
            _ => {}
        }
    }

    #[inline]
    fn count(&mut self, task: &Task, syscall: Syscall, place: Place<'_>) {
        self.has_calls = true;
        self.is_mixed |= self.unread.take_interruption();
        self.harms.note_call();
        if !task.is_set_up.get() {
            self.machine.ledger.calls[syscall.index()]
                .note(false, || place.cite(Some(syscall), String::new()));
            self.machine.note_call(syscall, place);
            if syscall.is_sensitive() {
                self.machine.note_caller(task, syscall, place);
            }
        }
    }

    fn note_outcome(&mut self, task: &Task, call: &Call<'_>) {
        let ledger = &mut self.machine.ledger;
        if !task.is_set_up.get() {
            ledger.calls[call.syscall.index()].succeeded |= call.errno().is_none_or(|errno| {
                matches!(errno, "EINPROGRESS" | "EINTR") || errno.starts_with("ERESTART")
            });
            ledger.signs.has_failed_call |= call.errno().is_some();
        }
    }

    fn apply(&mut self, pid: u32, task: &Rc<Task>, call: &Call<'_>, place: Place<'_>) {
        self.note_outcome(task, call);
        self.machine.apply(pid, task, call, place);
    }

    fn end_task(&mut self, pid: u32, task: &Task, text: &[u8], place: Place<'_>) {
        self.only_task = None;
        self.announced.clear();
        self.abandon(pid);
        match text
            .strip_prefix(b"superseded by execve in pid ")
            .and_then(|thread| Value(thread).id())
        {
            Some(thread) => {
                self.hand_over_unfinished(thread, pid);
                self.machine.supersede(pid, thread);
            }
            None => self.machine.task_ended(task, text, place),
        }
    }

    /// None if it held no call at all.
    pub fn finish(mut self, name: &str, damage: Damage) -> Option<Behavior> {
        if let Some(Interrupted { start, .. }) = self.interrupted.take()
            && !self.check_last_line(&start.text)
        {
            self.end_unfinished(&start);
        }
        self.give_up_waiting();
        let mut unfinished: Vec<_> = self.unfinished.keys().copied().collect();
        unfinished.sort_unstable();
        unfinished.into_iter().for_each(|pid| self.abandon(pid));
        self.machine.end_run();
        let Machine { image, mut ledger, .. } = self.machine;
        image.tree.end_run();
        if !ledger.signs.has(Sign::OnlyRuntime) {
            gaps::detect_filter(&mut ledger);
        }
        let gaps = gaps::gaps(name, &ledger.signs, damage);
        let is_filtered = ledger.signs.has(Sign::Filtered);
        let mut behavior = ledger.into_behavior(image);
        behavior.arch = gaps::architecture(behavior.calls.keys())
            .filter(|arch| !is_filtered || *arch == Default::default());
        (behavior.settled, behavior.gaps) = (gaps::settled(&gaps), gaps);
        behavior.remarks.extend(self.unread.remark(name));
        if self.is_mixed {
            behavior.distrust(name);
        }
        self.has_calls.then_some(behavior)
    }
}
