//! Replays a trace's calls against a model of the kernel, to learn what each one needed.
//!
//! A trace says that a call succeeded, and not why it was allowed to. So the `Machine` keeps what the
//! kernel would have known at that moment: each `Task`'s ids, capabilities, directory and descriptors,
//! and the owner and mode of each file, from the listing and from the trace itself.
//!
//! A line gets two chances to be cheap. `Operation` says from the line alone whether its arguments
//! matter, and `Machine::begin` from what the task has open. Only then is it given to `apply`.
//!
//! That makes a `Step`, whose methods lie in one file for each subject. A step does three things. It
//! asks whether the call would have worked with no capability (`permissions`), and if not, records the
//! `Rule` that it needed (`needs`), with a `Doubt` where an owner or a setting is unknown. It notes
//! what was written or reached (`effects`, `network`). And it changes the model as the call changed
//! the kernel. All that is learnt goes to the `Ledger`, which becomes the `Behavior`.

mod actors;
mod administration;
mod attributes;
mod credentials;
mod descriptor_table;
mod descriptors;
mod effects;
mod files;
mod identity;
mod lifecycle;
mod lookups;
mod names;
mod needs;
mod network;
mod open;
mod operation;
mod own_addresses;
mod permissions;
mod processes;
mod programs;
mod requests;
mod resources;
mod run_phases;
mod searches;
mod socket;
mod task;
mod traffic;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::descriptor_table::{Budget, Opened};
use self::needs::Doubt;
use self::run_phases::Course;
use self::task::Tasks;
use super::ledger::{Ledger, Place, bounded_entry};
use super::listing::Image;
use super::signs::Sign;
use super::strace::value::{Call, Value};
use super::{Behavior, Citation, Context, Sightings, ftp, name_service};

pub use self::actors::Noted;
pub use self::lifecycle::child_pid;
pub use self::operation::{FileOperation, Operation};
pub use self::task::{Task, UNNAMED};

pub struct Machine<'a> {
    pub image: &'a mut Image,
    context: &'a Context,
    pub ledger: Ledger,
    tasks: Tasks,
    lines: actors::Lines,
    harmless_misses: actors::HarmlessMisses,
    open_flags: open::OpenFlags,
    /// How many more files renamed directories may carry along.
    files_to_move: usize,
    run: Run,
}

/// One start of the workload. A file may hold several, one after another.
#[derive(Default)]
struct Run {
    has_begun: bool,
    /// The file that the last look missed.
    last_look: Vec<u8>,
    /// Whether the uid that the run started with is known. Until then it is replayed as root, provisionally.
    is_first_user_known: bool,
    /// Whether the first user was taken for root because nothing tells.
    is_root_assumed: bool,
    /// Whether it ran a program that would raise the privileges of a user other than root.
    has_run_privileged_program: bool,
    /// Whether the trace's own user differs from the one replayed; none until it has shown.
    is_recorded_as_another: Option<bool>,
    has_changed_ids: bool,
    has_shown_cwd: bool,
    has_changed_cwd: bool,
    programs_run: u64,
    course: Course,
    /// The lines of descent whose program has taken a client.
    servers: FxHashSet<u32>,
    youngest: Option<u32>,
    own_addresses: own_addresses::OwnAddresses,
    /// Whether it has reached systemd-resolved or nscd, so that a Unix socket may carry an answer.
    has_name_service: bool,
    /// What each task has asked one of those.
    questions: FxHashMap<u32, name_service::Question>,
    data_ports: ftp::DataPorts,
    descriptors: Budget,
    /// Whom a pipe, or the standard output, was last given to.
    pipe_owner: Option<u32>,
    /// Whether `deny` was written to some namespace's `setgroups`.
    has_denied_setgroups: bool,
    /// Whether the flags last read from a file held immutable or append-only.
    has_read_fixed_flags: bool,
    /// The maker and mode of each System V IPC object, by the second letter of its calls and its id.
    ipc_objects: FxHashMap<(u8, u32), (u32, u16)>,
}

/// One call being replayed.
struct Step<'s, 'a> {
    machine: &'s mut Machine<'a>,
    task: &'s Rc<Task>,
    pid: u32,
    call: &'s Call<'s>,
    place: Place<'s>,
}

impl<'a> Machine<'a> {
    pub fn new(image: &'a mut Image, context: &'a Context) -> Self {
        Self {
            image,
            context,
            ledger: Ledger::new(),
            tasks: Tasks::default(),
            lines: actors::Lines::default(),
            harmless_misses: actors::HarmlessMisses::default(),
            open_flags: open::OpenFlags::default(),
            files_to_move: files::FIRST_ALLOWANCE,
            run: Run::default(),
        }
    }

    /// Whether the call that starts with `arguments` has more to tell than its name.
    /// Calls that need no result take effect here.
    #[inline]
    pub fn begin(&mut self, task: &Task, operation: &Operation, arguments: &[u8]) -> bool {
        !matches!(operation, Operation::Plain)
            && self.begin_other(task, *operation, Value(arguments).unnamed().0)
    }

    fn begin_other(&mut self, task: &Task, operation: Operation, arguments: &[u8]) -> bool {
        match operation {
            // At once: another thread may be given the number before this call returns.
            Operation::Close => {
                if let Some(descriptor) = Value(arguments).id() {
                    self.note_closing(task, descriptor, Value(arguments));
                    task.close(descriptor);
                }
                false
            }
            Operation::Write | Operation::Send | Operation::Receive if task.is_set_up.get() => {
                false
            }
            Operation::Write if self.may_write_setting(task, Value(arguments)) => true,
            Operation::Send if traffic::unix_message_may_matter(task, Value(arguments)) => true,
            Operation::Write | Operation::Send | Operation::Receive => {
                traffic::may_matter(task, operation, Value(arguments), self.run.has_name_service)
            }
            Operation::File(
                FileOperation::Stat | FileOperation::Look | FileOperation::ReadLink,
                _,
            ) if arguments.ends_with(b"(No such file or directory)") => {
                self.image.has_owners && self.follow_search(task, arguments)
            }
            Operation::File(FileOperation::Stat, naming) => {
                let has_path = naming.path.is_some() && !arguments.ends_with(b"AT_EMPTY_PATH) = 0");
                if has_path && !self.run.last_look.is_empty() {
                    self.follow_search(task, arguments);
                    self.run.last_look.clear();
                }
                let may_be_news =
                    has_path || !task.credentials.get().held.is_empty() || !self.image.has_owners;
                may_be_news && !self.is_status_known(task, arguments)
            }
            _ => true,
        }
    }

    /// For the `fstat` that follows nearly every open. Only with -v could it add an owner.
    fn is_status_known(&self, task: &Task, arguments: &[u8]) -> bool {
        let is_of_descriptor = arguments.ends_with(b", ...}, AT_EMPTY_PATH) = 0");
        let opened = Value(arguments)
            .id()
            .filter(|_| is_of_descriptor)
            .and_then(|number| task.opened(number));
        matches!(opened, Some(Opened::File(node)) if self.image.tree.inode(node).mode.is_some())
    }

    pub fn apply(&mut self, pid: u32, task: &Rc<Task>, call: &Call<'_>, place: Place<'_>) {
        let mut step = Step { machine: self, task, pid, call, place };
        let operation = *Operation::of(call.syscall);
        if task.is_set_up.get() && !step.bears_on_start(operation) {
            return;
        }
        if call.syscall.power().is_some() {
            step.note_powerful_use();
        }
        match operation {
            Operation::Plain | Operation::Close => {}
            Operation::File(operation, naming) => step.file(operation, naming),
            Operation::Map => {
                step.map_code();
                step.lock_mapping();
            }
            Operation::Course => step.follow_course(),
            Operation::Descriptors => step.descriptors(),
            Operation::Clone => step.clone_task(),
            Operation::Exit => step.exit(),
            Operation::Identity => step.identity(),
            Operation::Socket => step.socket(),
            Operation::Write if step.write_setting() => {}
            Operation::Write | Operation::Send if step.ask_name_service() => {}
            Operation::Send if step.send_locally() => {}
            Operation::Write | Operation::Send => step.send(),
            Operation::Lock => step.lock(),
            Operation::Check => step.check_file(),
            Operation::SocketOption => step.socket_option(),
            Operation::Receive => step.receive(),
            Operation::Process => step.process(),
            Operation::Administer => step.administer(),
        }
    }
}

impl<'s> Step<'s, '_> {
    fn argument(&self, index: usize) -> Value<'s> {
        self.call.argument(index)
    }

    fn name(&self) -> &'static str {
        self.call.syscall.name()
    }

    fn cite(&self, subject: String) -> Citation {
        self.place.cite(Some(self.call.syscall), subject)
    }

    fn sign(&mut self, sign: Sign) {
        self.machine.ledger.signs.note(sign, self.place.line);
    }

    /// Counts the call under `key` in one of the behavior's maps, or notes `overflow` if that is full.
    fn tally<K: Ord>(
        &mut self,
        map: fn(&mut Behavior) -> &mut BTreeMap<K, Sightings>,
        key: K,
        subject: &dyn std::fmt::Display,
        overflow: Sign,
    ) {
        let (place, call) = (self.place, self.call);
        match bounded_entry(map(&mut self.machine.ledger.behavior), key) {
            Some(seen) => {
                seen.note(call.succeeded(), || place.cite(Some(call.syscall), subject.to_string()))
            }
            None => self.sign(overflow),
        }
    }

    /// Whether strace printed an address where the kernel found something to read.
    fn is_unreadable(&self, value: Value<'_>) -> bool {
        value.is_pointer() && self.call.errno() != Some("EFAULT")
    }
}
