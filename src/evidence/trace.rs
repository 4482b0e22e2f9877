//! strace's lines to whole calls of known tasks: joins split calls, places new tasks, and keeps
//! the workload's own output out.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::coverage::{self, Sign};
use super::kernel::{Machine, Operation, Task, UNNAMED};
use super::ledger::Place;
use super::strace::line::{self, Body, Line};
use super::strace::output::Announced;
use super::strace::summary;
use super::strace::value::{Call, Value};
use super::stream::Damage;
use super::unread::Unread;
use super::{Behavior, CitedFile, numbers};
use crate::catalog::Syscall;

/// Lines of a child may come before the clone that tells whose it is. This many bytes can wait.
const MOST_WAITING_BYTES: usize = 4 << 20;
const MOST_UNFINISHED_CALLS: usize = 1 << 16;

/// A killed strace leaves the call that its task was blocked in without an end.
const BLOCKING_CALLS: &str = "accept accept4 clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait futex nanosleep pause poll ppoll pselect6 read recvfrom recvmsg restart_syscall rt_sigsuspend rt_sigtimedwait select wait4 waitid";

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

/// A line that stopped short, because strace or the workload printed something in the middle of it.
struct Interrupted {
    start: Kept,
    /// How much of the workload's output is still to come.
    output_left: u64,
}

pub struct Trace<'a> {
    machine: Machine<'a>,
    /// The arguments so far of each task's unfinished call, where they matter.
    unfinished: FxHashMap<u32, (Syscall, Kept)>,
    unfinished_clones: usize,
    waiting: Vec<Kept>,
    waiting_bytes: usize,
    interrupted: Option<Interrupted>,
    /// Unfinished writes to standard output or error, whose bytes may turn up on any line.
    announced: Vec<(u32, Announced)>,
    /// The task of lines without a pid.
    only_task: Option<u32>,
    /// With `-f -o`, every line starts with its pid.
    has_pid_column: bool,
    has_calls: bool,
    is_mixed: bool,
    pub unread: Unread,
}

impl<'a> Trace<'a> {
    pub fn new(machine: Machine<'a>) -> Self {
        Self {
            machine,
            unfinished: FxHashMap::default(),
            unfinished_clones: 0,
            waiting: Vec::new(),
            waiting_bytes: 0,
            interrupted: None,
            announced: Vec::new(),
            only_task: None,
            has_pid_column: false,
            has_calls: false,
            is_mixed: false,
            unread: Unread::default(),
        }
    }

    pub fn note(&mut self, sign: Sign) {
        self.machine.ledger.signs.note(sign, 0);
    }

    /// `raw` ends with its newline unless it is the last line. `pid` is given for a `-ff` file.
    #[inline]
    pub fn read_line(&mut self, raw: &[u8], pid: Option<u32>, place: Place<'_>) {
        let text = raw.trim_ascii_end();
        if self.interrupted.is_some() || !self.announced.is_empty() {
            return self.read_among_output(raw, pid, place);
        }
        if !raw.ends_with(b"\n") {
            self.check_last_line(text);
        }
        self.read_text(text, pid, place);
    }

    #[inline]
    fn read_text(&mut self, text: &[u8], pid: Option<u32>, place: Place<'_>) {
        match Line::parse(text) {
            Some(line) => self.read_parsed(text, line.pid.or(pid), line.body, place),
            None => self.read_other(text, place),
        }
    }

    #[cold]
    fn check_last_line(&mut self, text: &[u8]) {
        let is_cut = match Line::parse(text).map(|line| line.body) {
            Some(Body::Call { name, rest } | Body::Resumed { name, rest }) => {
                let is_blocked = BLOCKING_CALLS.split(' ').any(|call| call.as_bytes() == name)
                    && Value(rest).is_balanced();
                !is_blocked && !is_whole(rest)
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
    }

    #[cold]
    fn read_other(&mut self, text: &[u8], place: Place<'_>) {
        let is_own =
            line::is_filler(text) || line::notice_start(text) == Some(0) || summary::belongs(text);
        let has = |words: &str| Value(text).contains(words);
        if has("[ Process PID=") && text.ends_with(b" mode. ]") {
            if !has(" 64 bit ") {
                self.note(Sign::ThirtyTwoBit);
            }
        } else if !is_own {
            self.reject(place);
        }
    }

    fn reject(&mut self, place: Place<'_>) {
        self.unread.note(place, self.has_calls && !self.has_pid_column);
    }

    #[inline]
    fn read_parsed(&mut self, text: &[u8], pid: Option<u32>, body: Body<'_>, place: Place<'_>) {
        let syscall = match body {
            Body::Call { name, rest } | Body::Resumed { name, rest } => {
                match Syscall::named(name) {
                    Some(syscall) => Some(syscall),
                    None => match self.numbered_call(name, rest, place) {
                        Some(syscall) => Some(syscall),
                        None => return,
                    },
                }
            }
            Body::Signal(_) | Body::Exit(_) => None,
        };
        let operation = syscall.map_or(Operation::Plain, Operation::of);
        let starts_exec = operation.is_exec() && matches!(body, Body::Call { .. });
        if !self.has_calls || (starts_exec && self.has_pid_column) {
            self.has_pid_column = pid.is_some() && !text.starts_with(b"[pid");
        }
        if self.has_pid_column && pid.is_none() {
            self.is_mixed = true;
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
        match (body, syscall) {
            (Body::Call { rest, .. }, Some(syscall)) => {
                self.read_call(pid, &task, syscall, text, rest, place)
            }
            (Body::Resumed { rest, .. }, Some(syscall)) => {
                self.resume(pid, &task, syscall, rest, place)
            }
            (Body::Signal(rest), _) => self.machine.signalled(&task, rest),
            (Body::Exit(rest), _) => self.end_task(pid, &task, rest),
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

    /// None if the line has to wait, or is about a task that was never seen at work.
    #[cold]
    fn place_task(
        &mut self,
        pid: u32,
        text: &[u8],
        body: Body<'_>,
        starts_exec: bool,
        place: Place<'_>,
    ) -> Option<Rc<Task>> {
        self.only_task = None;
        let is_waiting = self.waiting.iter().any(|kept| kept.pid == pid);
        let may_be_child = self.unfinished_clones > 0 && pid != UNNAMED;
        let resumes_unnamed = matches!(body, Body::Resumed { .. }) && !is_waiting;
        if pid != UNNAMED && self.machine.has_unnamed_task() && (resumes_unnamed || !may_be_child) {
            let call = self.unfinished.remove(&UNNAMED);
            self.unfinished.extend(call.map(|call| (pid, call)));
            return self.machine.name_task(pid);
        }
        if may_be_child && self.waiting_bytes < MOST_WAITING_BYTES {
            self.waiting_bytes += text.len() + size_of::<Kept>();
            self.waiting.push(Kept::new(pid, text, place));
            return None;
        }
        if may_be_child {
            self.waiting.push(Kept::new(pid, text, place));
            self.give_up_waiting();
            return None;
        }
        let is_at_work = matches!(body, Body::Call { .. } | Body::Resumed { .. });
        is_at_work.then(|| self.machine.admit(pid, starts_exec))
    }

    /// Gives each waiting task to a clone that has not returned.
    fn give_up_waiting(&mut self) {
        let mut clones: Vec<_> = self
            .unfinished
            .iter()
            .filter(|(_, (call, _))| Operation::of(*call) == Operation::Clone)
            .collect();
        clones.sort_by_key(|(_, (_, kept))| kept.line);
        let mut clones = clones.into_iter().cycle();
        for waiting in &self.waiting {
            if self.machine.task(waiting.pid, false).is_none()
                && let Some((parent, (call, kept))) = clones.next()
            {
                let parent = self
                    .machine
                    .task(*parent, false)
                    .unwrap_or_else(|| self.machine.admit(*parent, false));
                self.machine.adopt(&parent, &Call::parse(*call, &kept.text), waiting.pid);
            }
        }
        let clones = std::mem::take(&mut self.unfinished_clones);
        self.read_waiting();
        self.unfinished_clones += clones;
    }

    fn read_waiting(&mut self) {
        self.waiting_bytes = 0;
        for kept in std::mem::take(&mut self.waiting) {
            self.read_text(&kept.text, Some(kept.pid), kept.place());
        }
    }

    #[inline]
    fn read_call(
        &mut self,
        pid: u32,
        task: &Rc<Task>,
        syscall: Syscall,
        text: &[u8],
        rest: &[u8],
        place: Place<'_>,
    ) {
        let operation = Operation::of(syscall);
        let so_far = line::unfinished(rest);
        if operation == Operation::Write
            && matches!(rest, [b'1' | b'2', b',' | b'<', ..])
            && self.expects_output(pid, text, rest, place)
        {
            return;
        }
        let matters = self.machine.begin(task, operation, rest);
        let looks_whole = matches!(rest.last(), Some(b'0'..=b'9' | b'>' | b')' | b'?'));
        let is_first_success = !self.machine.ledger.calls[syscall.index()].succeeded;
        let call = (so_far.is_none() && (matters || !looks_whole || is_first_success))
            .then(|| Call::parse(syscall, rest));
        if call.is_some_and(|call| !call.is_whole) {
            let start =
                Kept::new(pid, &text[..line::notice_start(text).unwrap_or(text.len())], place);
            self.interrupted = Some(Interrupted { start, output_left: 0 });
            return;
        }
        self.count(task, syscall, place);
        match (so_far, call) {
            (Some(_), _) if operation == Operation::Exit => {
                self.apply(pid, task, &Call::parse(syscall, rest), place)
            }
            (Some(arguments), _) if matters => self.suspend(pid, syscall, arguments, place),
            (_, Some(call)) if matters => self.apply(pid, task, &call, place),
            (_, Some(call)) => self.note_outcome(task, &call),
            _ => {}
        }
    }

    #[inline]
    fn count(&mut self, task: &Task, syscall: Syscall, place: Place<'_>) {
        self.has_calls = true;
        self.is_mixed |= self.unread.take_interruption();
        if !task.is_set_up.get() {
            self.machine.ledger.calls[syscall.index()]
                .note(false, || place.cite(Some(syscall), String::new()));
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

    fn suspend(&mut self, pid: u32, syscall: Syscall, arguments: &[u8], place: Place<'_>) {
        self.abandon(pid);
        if self.unfinished.len() < MOST_UNFINISHED_CALLS {
            self.unfinished_clones += usize::from(Operation::of(syscall) == Operation::Clone);
            self.unfinished.insert(pid, (syscall, Kept::new(pid, arguments, place)));
        }
    }

    fn take_unfinished(&mut self, pid: u32) -> Option<(Syscall, Kept)> {
        let (syscall, kept) = self.unfinished.remove(&pid)?;
        self.unfinished_clones = self
            .unfinished_clones
            .saturating_sub(usize::from(Operation::of(syscall) == Operation::Clone));
        Some((syscall, kept))
    }

    /// A call that will never be resumed still counts: a connect that hung was made.
    fn abandon(&mut self, pid: u32) {
        let is_clone = |(call, _): &(Syscall, Kept)| Operation::of(*call) == Operation::Clone;
        if !self.waiting.is_empty()
            && self.unfinished_clones == 1
            && self.unfinished.get(&pid).is_some_and(is_clone)
        {
            self.give_up_waiting();
        }
        if let Some((syscall, kept)) = self.take_unfinished(pid)
            && let Some(task) = self.machine.task(pid, false)
        {
            self.apply(pid, &task, &Call::parse(syscall, &kept.text), kept.place());
        }
    }

    fn resume(
        &mut self,
        pid: u32,
        task: &Rc<Task>,
        syscall: Syscall,
        rest: &[u8],
        place: Place<'_>,
    ) {
        self.announced.retain(|(writer, _)| *writer != pid && *writer != UNNAMED);
        let Some((_, mut kept)) = self.take_unfinished(pid).filter(|(call, _)| *call == syscall)
        else {
            let seen = &self.machine.ledger.calls[syscall.index()];
            // Its start may lie before the head of the file.
            if seen.count == 0 {
                self.count(task, syscall, place);
            }
            if !self.machine.ledger.calls[syscall.index()].succeeded {
                self.note_outcome(task, &Call::parse(syscall, rest));
            }
            return;
        };
        let so_far = line::unfinished(rest);
        kept.text.extend_from_slice(so_far.unwrap_or(rest));
        if so_far.is_some() {
            return self.suspend(pid, syscall, &kept.text, kept.place());
        }
        self.apply(pid, task, &Call::parse(syscall, &kept.text), kept.place());
        if !self.waiting.is_empty() && Operation::of(syscall) == Operation::Clone {
            self.read_waiting();
        }
    }

    fn end_task(&mut self, pid: u32, task: &Task, text: &[u8]) {
        self.only_task = None;
        self.announced.retain(|(writer, _)| *writer != pid);
        self.abandon(pid);
        match text
            .strip_prefix(b"superseded by execve in pid ")
            .and_then(|thread| Value(thread).id())
        {
            Some(thread) => {
                let exec = self.unfinished.remove(&thread);
                self.unfinished.extend(exec.map(|exec| (pid, exec)));
                self.machine.supersede(pid, thread);
            }
            None => self.machine.task_ended(task, text),
        }
    }

    /// True if the output starts within this very line, which then waits for its end.
    fn expects_output(&mut self, pid: u32, text: &[u8], rest: &[u8], place: Place<'_>) -> bool {
        const MOST_ANNOUNCED: usize = 64;
        // With a pid column, a line without one is known for output when it comes.
        if self.has_pid_column && !self.is_mixed && rest.ends_with(b" ...>") {
            return false;
        }
        let Some(announced) = Announced::by(rest) else { return false };
        if !announced.follows {
            if line::unfinished(rest).is_some() && self.announced.len() < MOST_ANNOUNCED {
                self.announced.push((pid, announced));
            }
            return false;
        }
        self.is_mixed = true;
        let (start, output) = text.split_at(text.len() - rest.len() + announced.arguments_end);
        self.interrupted = Some(Interrupted {
            start: Kept::new(pid, start, place),
            output_left: announced.length,
        });
        self.continue_line(output, output.len() as u64 + 1);
        true
    }

    #[cold]
    fn read_among_output(&mut self, raw: &[u8], pid: Option<u32>, place: Place<'_>) {
        let mut text = raw.trim_ascii_end();
        if self.continue_line(text, raw.len() as u64) {
            return;
        }
        if let Some(rest) = self
            .announced
            .iter()
            .find_map(|(_, announced)| announced.strip_from(text))
            .filter(|_| !is_resumed_write(text))
        {
            (self.is_mixed, text) = (true, rest);
        }
        // While a write is unfinished there are several tasks, so strace's own lines have a pid.
        let is_unnumbered_call =
            |line: Line<'_>| line.pid.or(pid).is_none() && matches!(line.body, Body::Call { .. });
        if !self.announced.is_empty() && Line::parse(text).is_none_or(is_unnumbered_call) {
            self.is_mixed |= !line::is_filler(text) && line::notice_start(text) != Some(0);
            return;
        }
        if !raw.ends_with(b"\n") {
            self.check_last_line(text);
        }
        self.read_text(text, pid, place);
    }

    /// Whether `text` belonged to the interrupted line: as its end, or as output within it.
    fn continue_line(&mut self, text: &[u8], raw_length: u64) -> bool {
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
        if let Some(ending) = ending.filter(|_| !is_own_line) {
            let joined = [&start.text, ending].concat();
            if let Some(Body::Call { rest, .. }) = Line::parse(&joined).map(|line| line.body)
                && is_whole(rest)
            {
                self.read_joined(&joined, start);
                return true;
            }
        }
        if is_own_line {
            self.read_joined(&[&start.text[..], b" <unfinished ...>"].concat(), start);
            return false;
        }
        self.is_mixed |= line::notice_start(text) != Some(0) && !line::is_filler(text);
        // Colour codes and log prefixes put the count off; the line's own end still tells.
        interrupted.output_left =
            interrupted.output_left.min(u64::from(Line::parse(text).is_none()));
        self.interrupted = Some(interrupted);
        true
    }

    fn read_joined(&mut self, text: &[u8], start: &Kept) {
        if let Some(Body::Call { name, rest }) = Line::parse(text).map(|line| line.body)
            && let Some((syscall, task)) =
                Syscall::named(name).zip(self.machine.task(start.pid, false))
        {
            self.count(&task, syscall, start.place());
            let matters = self.machine.begin(&task, Operation::of(syscall), rest);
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

    /// None if it held no call at all.
    pub fn finish(mut self, name: &str, damage: Damage) -> Option<Behavior> {
        if let Some(Interrupted { start, .. }) = self.interrupted.take() {
            self.read_joined(&[&start.text[..], b" <unfinished ...>"].concat(), &start);
        }
        self.give_up_waiting();
        let mut unfinished: Vec<_> = self.unfinished.keys().copied().collect();
        unfinished.sort_unstable();
        unfinished.into_iter().for_each(|pid| self.abandon(pid));
        self.machine.end_run();
        let Machine { image, mut ledger, .. } = self.machine;
        if !ledger.signs.has(Sign::OnlyRuntime) {
            coverage::detect_filter(&mut ledger);
        }
        let gaps = coverage::gaps(name, &ledger.signs, damage);
        let is_filtered = ledger.signs.has(Sign::Filtered);
        let mut behavior = ledger.into_behavior(&image.tree);
        behavior.arch = coverage::architecture(behavior.calls.keys())
            .filter(|arch| !is_filtered || *arch == Default::default());
        (behavior.settled, behavior.gaps) = (coverage::settled(&gaps), gaps);
        behavior.remarks.extend(self.unread.remark(name));
        if self.is_mixed {
            behavior.distrust(name);
        }
        self.has_calls.then_some(behavior)
    }
}

fn is_whole(rest: &[u8]) -> bool {
    line::unfinished(rest).is_some() || Value(rest).has_result()
}

fn is_resumed_write(text: &[u8]) -> bool {
    matches!(
        Line::parse(text).map(|line| line.body),
        Some(Body::Resumed { name: b"write" | b"writev", .. })
    )
}

/// The `) = 16` or `<unfinished ...>` that closes a write, after the last of its output.
fn ending_after_output(text: &[u8]) -> Option<&[u8]> {
    if let Some(before) = line::unfinished(text) {
        return Some(&text[before.len()..]);
    }
    let equals = memchr::memmem::rfind(text, b" = ")?;
    let bracket = text[..equals].trim_ascii_end().strip_suffix(b")")?.len();
    Some(&text[bracket..])
}
