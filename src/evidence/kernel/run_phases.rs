//! The course of one run: loading, serving, signals and the end.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::task::{Process, Task};
use super::{Machine, Step};
use crate::catalog::Syscall;
use crate::evidence::ledger::Place;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Mark, NodeId};
use crate::evidence::{Citation, Ending, Exit, Life, Sightings, Signal};
use crate::posture::AbsPath;

/// All that glibc's and musl's dynamic loaders call.
const LOADER_CALLS: &str = "access arch_prctl brk close execve exit_group faccessat fcntl fstat \
    getrandom mmap mprotect munmap newfstatat open openat pread64 prlimit64 read readlink \
    readlinkat rseq set_robust_list set_tid_address stat writev";
const PROT_EXEC: i64 = 4;
const MAP_LOCKED: i64 = 0x2000;

#[derive(Default)]
pub struct Course {
    pub program: Option<AbsPath>,
    has_start: bool,
    /// The run's first line, until the main process ends.
    citation: Option<Citation>,
    is_loading: bool,
    has_served: bool,
    exit: Option<Exit>,
    /// Of the last process to end that had left the first one's session.
    daemon_exit: Option<Exit>,
    stop_signal: Option<Signal>,
    /// The last signal from outside since a client was served.
    /// If the run then ends, this counts as its stop signal.
    last_command: Option<Signal>,
    /// The signals received since then that could still turn out to have stopped it.
    undecided: BTreeMap<Signal, Sightings>,
    has_asked_own_name: bool,
    has_just_read_resolver_settings: bool,
}

impl Course {
    pub fn new(has_start: bool) -> Self {
        Self { has_start, ..Self::default() }
    }

    pub fn start_loading(&mut self) {
        self.is_loading = !self.has_served;
    }

    /// Records how a process ended.
    /// For the main process only the first report counts, since its other threads repeat it.
    pub fn note_exit(&mut self, process: &Process, exit: Exit, citation: Citation) {
        if process.is_main.get() && self.exit.is_none() {
            (self.exit, self.citation) = (Some(exit), Some(citation));
        } else if process.is_daemon.get() && self.exit == Some(Exit::Status(0)) {
            (self.daemon_exit, self.citation) = (Some(exit), Some(citation));
        }
    }

    pub fn note_stop(&mut self, signal: Signal) {
        if matches!(self.exit, None | Some(Exit::Status(0))) {
            self.stop_signal.get_or_insert(signal);
        }
    }

    /// Adds how the run ended, if a workload ran.
    pub fn finish(mut self, is_still_running: bool, life: &mut Life) {
        let ending = self.ending(is_still_running);
        let stop = ending.as_ref().and_then(|ending| ending.stop_signal);
        // To this program the signal means "stop", so it is no sign of a reload or a log rotation.
        if let Some(signal) = stop.filter(|signal| self.undecided.remove(signal).is_some())
            && !life.signals_received.contains_key(&signal)
        {
            life.signals_handled.remove(&signal);
        }
        self.note_survival(life);
        ending.into_iter().for_each(|ending| life.add_ending(ending));
    }

    /// The run has outlived the signals so far.
    fn note_survival(&mut self, life: &mut Life) {
        self.last_command = None;
        while let Some((signal, seen)) = self.undecided.pop_first() {
            life.signals_received.entry(signal).or_default().merge(&seen);
        }
    }

    fn ending(&self, is_still_running: bool) -> Option<Ending> {
        let exit = match self.exit {
            None | Some(Exit::Status(0)) if is_still_running => Exit::Unseen,
            None | Some(Exit::Status(0)) => self.daemon_exit.unwrap_or(Exit::Status(0)),
            Some(failure) => failure,
        };
        // A failure after SIGHUP is a reload that went wrong, unless it is a shell's status for the signal.
        let last_command = self.last_command.filter(|signal| match *signal {
            Signal::HUP => matches!(exit, Exit::Status(0 | 129)),
            _ => exit != Exit::Unseen,
        });
        Some(Ending {
            program: self.program.clone(),
            has_start: self.has_start,
            exit,
            stop_signal: self.stop_signal.or(last_command),
            is_in_loader: self.is_loading && exit != Exit::Status(0),
            citation: self.citation.clone()?,
        })
    }
}

/// Whether the arguments of an `mmap` ask for a file's code, or lock memory.
#[inline]
pub fn mapping_matters(arguments: &[u8]) -> bool {
    let mut parts = arguments.split(|byte| *byte == b',').skip(2);
    let mut next = || Value(parts.next().unwrap_or_default().trim_ascii_start()).unnamed();
    let (protection, flags) = (next(), next());
    has_flag(flags, "MAP_LOCKED", MAP_LOCKED) || maps_code(protection, flags)
}

fn maps_code(protection: Value<'_>, flags: Value<'_>) -> bool {
    has_flag(protection, "PROT_EXEC", PROT_EXEC) && !flags.has("MAP_ANONYMOUS")
}

/// As `Value::has`, without looking up the other flags.
fn has_flag(flags: Value<'_>, name: &str, bit: i64) -> bool {
    match flags.number() {
        Some(bits) => bits & bit != 0,
        None => flags.flags().any(|flag| flag.0 == name.as_bytes()),
    }
}

impl Machine<'_> {
    /// For each call of the workload.
    #[inline]
    pub fn note_call(&mut self, call: Syscall, place: Place<'_>) {
        let course = &mut self.run.course;
        if course.is_loading {
            course.is_loading = is_loader_call(call);
        } else if course.citation.is_none() {
            course.citation = Some(place.cite(Some(call), String::new()));
        }
    }

    /// `details` is the `siginfo` structure.
    pub(super) fn receive_signal(
        &mut self,
        task: &Task,
        signal: Signal,
        details: Value<'_>,
        place: Place<'_>,
    ) {
        let is_command = signal.is_command() || signal == Signal::HUP;
        let sender = details.field("si_pid").id().filter(|pid| *pid != 0);
        let sender = sender.and_then(|pid| self.tasks.get(pid)).filter(|it| !it.is_set_up.get());
        // PostgreSQL's processes wake each other with SIGUSR1, which is no order to rotate a log.
        if is_command && sender.is_some_and(|it| it.process.start == task.process.start) {
            return;
        }
        let is_from_outside = sender.is_none();
        let received = match is_command {
            true => &mut self.run.course.undecided,
            false => &mut self.ledger.behavior.life.signals_received,
        };
        received.entry(signal).or_default().note(true, || place.cite(None, signal.to_string()));
        let is_for_the_whole = task.process.is_main.get() || task.process.is_daemon.get();
        if signal.is_stop() && (is_for_the_whole || is_from_outside) {
            self.run.course.note_stop(signal);
        } else if is_command && is_from_outside {
            self.run.course.last_command = Some(signal);
        }
    }
}

fn is_loader_call(call: Syscall) -> bool {
    static CALLS: LazyLock<FxHashSet<Syscall>> =
        LazyLock::new(|| LOADER_CALLS.split(' ').filter_map(Syscall::named).collect());
    CALLS.contains(&call)
}

impl Step<'_, '_> {
    pub(super) fn follow_course(&mut self) {
        let (first, second) = (self.argument(0), self.argument(1));
        match self.name() {
            "rt_sigtimedwait" => {
                self.await_signals(first);
                if let Some(signal) = self.call.result().and_then(|number| Signal::read(number.0)) {
                    self.machine.receive_signal(self.task, signal, second, self.place);
                }
            }
            _ if !self.call.succeeded() => {}
            "rt_sigaction" if is_handler(second.field("sa_handler")) => {
                Signal::read(first.0).into_iter().for_each(|signal| self.note_handler(signal));
            }
            "signalfd" | "signalfd4" => {
                self.await_signals(second);
                if let Some(descriptor) = self.call.result().and_then(Value::id) {
                    self.task.open(descriptor, super::Opened::Signals, false);
                }
            }
            "setsid" => self.task.process.is_daemon.set(true),
            "uname" => {
                // glibc asks after it reads resolv.conf, only to find the domain to search.
                let course = &mut self.machine.run.course;
                course.has_asked_own_name |=
                    !std::mem::take(&mut course.has_just_read_resolver_settings);
            }
            _ => {}
        }
    }

    /// Notes the awaited signals as handled.
    /// An inverted set (`~[…]`) is ignored: it comes from an init that only forwards signals.
    fn await_signals(&mut self, set: Value<'_>) {
        let names = set.0.strip_prefix(b"[").unwrap_or_default().split(|byte| *byte == b' ');
        names.filter_map(Signal::read).for_each(|signal| self.note_handler(signal));
    }

    fn note_handler(&mut self, signal: Signal) {
        let (place, call) = (self.place, self.call.syscall);
        let seen = self.machine.ledger.behavior.life.signals_handled.entry(signal).or_default();
        seen.note(true, || place.cite(Some(call), signal.to_string()));
    }

    /// A read from a signalfd starts with the signal's number.
    pub(super) fn read_signal(&mut self) {
        let record = self.argument(1).string().unwrap_or_default();
        if let Some(signal) = record.first().copied().and_then(Signal::numbered) {
            self.machine.receive_signal(self.task, signal, Value::default(), self.place);
        }
    }

    pub(super) fn note_life(&mut self, fact: fn(&mut Life) -> &mut Sightings) {
        let (place, call) = (self.place, self.call.syscall);
        fact(&mut self.machine.ledger.behavior.life)
            .note(true, || place.cite(Some(call), String::new()));
    }

    pub(super) fn note_client(&mut self) {
        self.note_server();
        let course = &mut self.machine.run.course;
        course.has_served = true;
        course.note_survival(&mut self.machine.ledger.behavior.life);
        self.note_life(|life| &mut life.clients);
    }

    pub(super) fn note_opened(&mut self, file: NodeId) {
        let (tree, course) = (&self.machine.image.tree, &mut self.machine.run.course);
        let name = tree.name(file);
        if course.is_loading {
            course.is_loading = Value(name).contains(".so") || name.starts_with(b"ld-musl-");
        }
        course.has_just_read_resolver_settings = name.ends_with(b"resolv.conf");
        if course.has_asked_own_name && name == b"hosts" {
            self.note_life(|life| &mut life.own_name_lookups);
        }
    }

    pub(super) fn map_code(&mut self) {
        let descriptor = self.argument(4);
        let is_in_memory = descriptor.note().is_some_and(|note| note.starts_with(b"/memfd:"));
        if !self.call.succeeded() || is_in_memory || !maps_code(self.argument(2), self.argument(3))
        {
            return;
        }
        let file = self.file_of(descriptor);
        self.note_code(file);
        // A library unpacked under any name fails on a `noexec` mount.
        if let Some(file) = file {
            self.note_run(file);
            self.machine.image.tree.mark(file, Mark::Run);
        }
    }

    pub(super) fn note_code(&mut self, file: Option<NodeId>) {
        let (place, call, tree) = (self.place, self.call.syscall, &self.machine.image.tree);
        let cite = || place.cite(Some(call), String::new());
        self.machine.ledger.life.code_files.note(tree, file, cite);
    }
}

/// With `-X raw`, `SIG_DFL` and `SIG_IGN` are 0 and 0x1.
fn is_handler(action: Value<'_>) -> bool {
    action.number().is_some_and(|address| address > 1)
}
