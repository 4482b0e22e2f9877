//! Runs, and the births and ends of their tasks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use memchr::memmem;

use super::credentials::Credentials;
use super::descriptor_table::DescriptorTable;
use super::run_phases::Course;
use super::task::{CLONE_THREAD, Folders, Process, SHARE_ALL, Stage, Task, Tasks, UNNAMED, edit};
use super::{Machine, Run, Step};
use crate::evidence::ledger::{Ledger, Place};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::value::{Call, Value};
use crate::evidence::tree::NodeId;
use crate::evidence::{Exit, Signal};
use crate::posture::NAMESPACE_FLAGS;

const USUAL_UMASK: u16 = 0o022;

impl Machine<'_> {
    /// The task that a line belongs to, unless its pid is new or has been used again.
    #[inline]
    pub fn task(&mut self, pid: u32, is_exec: bool) -> Option<Rc<Task>> {
        let task = self.tasks.get(pid)?.clone();
        match task.stage.get() {
            Stage::Gone => return None,
            Stage::Unseen(_) => {
                self.tasks.appear(pid, &task);
                self.ledger.signs.has_seen_child = true;
            }
            _ if is_exec && !task.is_running() => return None,
            Stage::Running | Stage::Ending => {}
        }
        Some(task)
    }

    /// On stderr, strace leaves the pid out while it follows only one task.
    pub fn only_task(&mut self) -> u32 {
        let running = self.tasks.least_running(1).pop();
        running.or_else(|| self.tasks.least_ending()).unwrap_or(UNNAMED)
    }

    /// The child that the latest clone made, until it has a line of its own.
    pub fn newborn(&self) -> Option<u32> {
        let is_unseen = |task: &Rc<Task>| matches!(task.stage.get(), Stage::Unseen(_));
        self.run.youngest.filter(|pid| self.tasks.get(*pid).is_some_and(is_unseen))
    }

    pub fn is_between_runs(&mut self) -> bool {
        self.tasks.eldest().is_none()
    }

    pub fn has_unnamed_task(&self) -> bool {
        self.tasks.get(UNNAMED).is_some_and(|task| task.stage.get() != Stage::Gone)
    }

    pub fn name_task(&mut self, pid: u32) -> Option<Rc<Task>> {
        let task = self.tasks.remove(UNNAMED)?;
        self.tasks.insert(pid, task.clone());
        Some(task)
    }

    /// Finds a place for a task that no clone returned.
    pub fn admit(&mut self, pid: u32, is_exec: bool) -> Rc<Task> {
        let eldest = self.tasks.eldest();
        if self.tasks.has_forgotten && (eldest.is_some() || !is_exec) {
            self.ledger.signs.note(Sign::ManyTasks, 0);
        }
        // From outside a pid namespace, a child's lines have another pid than its clone returned.
        let unseen =
            self.tasks.oldest_unseen().filter(|_| pid != UNNAMED && (eldest.is_some() || !is_exec));
        let task = match (unseen.and_then(|inner| self.task(inner, false)), eldest) {
            (Some(child), _) => child,
            (None, Some(eldest)) if !is_exec => Rc::new(eldest.copy(SHARE_ALL)),
            (None, Some(eldest))
                if eldest.is_set_up.get() || self.ledger.signs.has(Sign::NoStart) =>
            {
                Rc::new(eldest.copy(0))
            }
            (None, None) if is_exec || !self.run.has_begun => self.begin_run(is_exec),
            (None, _) => self.first_task(is_exec),
        };
        self.tasks.insert(pid, task.clone());
        task
    }

    fn begin_run(&mut self, has_start: bool) -> Rc<Task> {
        self.end_run();
        let stated = self.context.stated.user;
        self.run = Run {
            has_begun: true,
            is_first_user_known: stated.is_some(),
            course: Course::new(has_start),
            ..Run::default()
        };
        self.ledger.behavior.user = self.ledger.behavior.user.or(stated);
        if !has_start {
            self.ledger.signs.note(Sign::NoStart, 0);
        }
        let task = self.first_task(has_start);
        task.process.is_main.set(true);
        task
    }

    fn first_task(&mut self, has_start: bool) -> Rc<Task> {
        let (stated, deployed) = (&self.context.stated, &self.context.deployed);
        let cwd = stated.cwd.as_ref().or(deployed.cwd.as_ref().filter(|_| has_start));
        let cwd =
            cwd.map_or(NodeId::NOWHERE, |cwd| self.image.tree.locate(cwd.as_str().as_bytes()));
        let folders =
            Folders { root: NodeId::ROOT, cwd, umask: USUAL_UMASK, is_in_container: false };
        Rc::new(Task {
            process: Rc::new(Process { is_first: true, ..Process::default() }),
            folders: Rc::new(Cell::new(folders)),
            descriptors: Rc::new(RefCell::new(DescriptorTable::new(self.run.descriptors.clone()))),
            credentials: Cell::new(self.first_credentials(stated.user.unwrap_or(0))),
            nice: Cell::new(0),
            is_idle: Cell::new(false),
            stage: Cell::new(Stage::Running),
            is_set_up: Cell::new(false),
        })
    }

    pub(super) fn first_credentials(&self, uid: u32) -> Credentials {
        let (stated, deployed) = (&self.context.stated, &self.context.deployed);
        let gid = stated.group.or(deployed.group.filter(|_| deployed.user.unwrap_or(0) == uid));
        Credentials::new(uid, gid.or_else(|| self.image.primary_groups.get(&uid).copied()))
    }

    /// Sets the first user once it is known, and corrects the tasks, acts and files that
    /// were replayed as root's.
    pub(super) fn settle_first_user(&mut self, uid: u32) {
        if std::mem::replace(&mut self.run.is_first_user_known, true) {
            return;
        }
        self.ledger.acts.settle_first_user(uid, self.context.deployed.user);
        self.ledger.writes.name_first_user(uid);
        self.ledger.behavior.activity.name_first_user(uid);
        self.ledger.noted_acts.retain(|((_, user, _), ..)| user.is_some());
        if uid == 0 {
            return;
        }
        let first = self.first_credentials(uid);
        for (_, task) in self.tasks.all() {
            edit(&task.credentials, |credentials| {
                credentials.set_user(first.user);
                if !credentials.is_group_known {
                    (credentials.group, credentials.is_group_known) =
                        (first.group, first.is_group_known);
                }
            });
        }
        self.reassign_made_files(uid, first.group.real);
    }

    /// Takes the baseline's user, or else root, when the first user is needed and the trace has not shown it.
    pub(super) fn assume_first_user(&mut self) {
        let deployed = self.context.deployed.user;
        self.run.is_root_assumed |= !self.run.is_first_user_known && deployed.is_none();
        self.settle_first_user(deployed.unwrap_or(0));
    }

    pub(super) fn learn_first_user(&mut self, uid: u32) {
        if !self.run.is_first_user_known {
            self.ledger.behavior.user.get_or_insert(uid);
            self.settle_first_user(uid);
        }
    }

    /// Discards everything recorded so far, because it came from the container runtime and not the workload.
    pub(super) fn disown_all(&mut self) {
        self.ledger = Ledger::new();
        self.run.is_first_user_known = true;
        for (_, task) in self.tasks.all() {
            task.is_set_up.set(true);
            task.process.is_main.set(false);
        }
    }

    pub fn end_run(&mut self) {
        if !self.run.has_begun {
            return;
        }
        if self.context.deployed.user.is_none() {
            self.ledger.acts.doubt_first_user();
        }
        self.assume_first_user();
        if self.run.is_root_assumed {
            self.ledger.note_assumed_root(self.run.has_run_privileged_program);
        }
        let is_running =
            self.tasks.all().any(|(_, task)| task.is_running() && !task.is_set_up.get());
        std::mem::take(&mut self.run.course).finish(is_running, &mut self.ledger.behavior.life);
        self.leave_out_own_addresses();
        let signs = &mut self.ledger.signs;
        if self.run.descriptors.was_exceeded() {
            signs.note(Sign::ManyObjects, 0);
        }
        if is_running {
            signs.note(Sign::StillRunning, 0);
        }
        if self.run.programs_run == 0 && self.tasks.all().any(|(_, task)| task.is_set_up.get()) {
            signs.note(Sign::OnlyRuntime, 0);
        }
        if std::mem::take(&mut signs.has_cloned) && !std::mem::take(&mut signs.has_seen_child) {
            signs.note(Sign::NoChildren, 0);
        }
        self.image.tree.note_leftovers();
        (self.tasks, self.run) = (Tasks::default(), Run::default());
    }

    /// `text` is as in `exited with 0 +++`.
    pub fn task_ended(&mut self, task: &Task, text: &[u8], place: Place<'_>) {
        let (was_running, is_workload) = (task.is_running(), !task.is_set_up.get());
        if !task.process.has_ended.get() {
            self.note_end(&task.process, text, place);
        }
        task.stage.set(Stage::Gone);
        match text.strip_prefix(b"killed by ").map(Value) {
            Some(signal) => {
                task.process.has_ended.set(true);
                let was_asked = signal.is_any(&["SIGTERM", "SIGINT"]);
                if task.process.is_first && is_workload && !was_asked {
                    self.ledger.signs.note(Sign::Killed, 0);
                }
            }
            None => self.ledger.signs.has_exited_unseen |= was_running && is_workload,
        }
    }

    /// A thread's end reads as a status of zero too, so that alone says nothing of its process.
    fn note_end(&mut self, process: &Process, text: &[u8], place: Place<'_>) {
        let signal = text.strip_prefix(b"killed by ").and_then(Signal::read);
        let status = text.strip_prefix(b"exited with ").and_then(|status| Value(status).id());
        let failure = status.filter(|status| *status != 0).map(|status| Exit::Status(status as u8));
        let course = &mut self.run.course;
        if let Some(signal) = signal.filter(|signal| signal.is_stop() || *signal == Signal::HUP)
            && (process.is_main.get() || process.is_daemon.get())
        {
            course.note_stop(signal);
        }
        if let Some(exit) = signal.map(Exit::Killed).or(failure) {
            course.note_exit(process, exit, place.cite(None, String::new()));
        }
    }

    /// A thread that calls `execve` takes over its leader's pid.
    pub fn supersede(&mut self, leader: u32, thread: u32) {
        if let Some(task) = self.tasks.remove(thread) {
            self.tasks.insert(leader, task);
        }
    }

    /// `text` is as in `SIGTERM {si_signo=SIGTERM, …} ---`.
    pub fn signalled(&mut self, task: &Task, text: &[u8], place: Place<'_>) {
        if let Some(signal) = Signal::read(text).filter(|_| !task.is_set_up.get()) {
            self.receive_signal(task, signal, Value(text), place);
        }
        // A SIGCHLD carries the child's uid.
        let is_telling = !self.run.is_first_user_known && !task.credentials.get().has_own_users;
        if is_telling
            && text.starts_with(b"SIGCHLD ")
            && let Some(uid) = Value(text).field("si_uid").id()
        {
            self.learn_first_user(uid);
        }
    }

    /// For a child whose parent's clone never returned.
    pub fn adopt(&mut self, parent: &Task, clone: &Call<'_>, pid: u32) {
        self.tasks.add_child(pid, parent.copy(clone.field("flags").bits()));
    }
}

/// The pid that a clone returned, as strace itself numbers it where it says.
pub fn child_pid(result: Value<'_>) -> Option<u32> {
    let translated = memmem::find(result.0, b"/* ").and_then(|at| Value(&result.0[at + 3..]).id());
    translated.or(result.id()).filter(|pid| *pid != 0)
}

impl Step<'_, '_> {
    pub(super) fn clone_task(&mut self) {
        let flags = self.call.field("flags");
        // strace cannot always read clone3's structure; a C library uses that call for threads.
        let is_unreadable = self.name() == "clone3" && self.argument(0).is_pointer();
        let bits = if is_unreadable { SHARE_ALL } else { flags.bits() };
        let namespaces = bits & NAMESPACE_FLAGS;
        if namespaces != 0 && !self.task.is_set_up.get() {
            self.tally(|all| &mut all.namespace_clones, namespaces, &"", Sign::ManyArguments);
            self.machine.note_caller(self.task, self.call.syscall, self.place);
            if !flags.has("CLONE_NEWUSER") {
                self.need_plainly(Rule::Namespace, None);
            }
        }
        if self.call.field("set_tid_size").id().is_some_and(|size| size > 0) {
            self.need_plainly(Rule::ChoosePid, None);
        }
        let Some(pid) = self.call.result().and_then(child_pid) else { return };
        match bits & CLONE_THREAD {
            _ if self.task.is_set_up.get() => {}
            0 => self.note_life(|life| &mut life.processes_started),
            _ => self.note_life(|life| &mut life.threads_started),
        }
        let child = self.task.copy(bits);
        if flags.has("CLONE_NEWUSER") {
            edit(&child.credentials, Credentials::enter_user_namespace);
        }
        let signs = &mut self.machine.ledger.signs;
        signs.has_cloned |= !flags.has("CLONE_UNTRACED");
        signs.has_cloned_thread |= flags.has("CLONE_THREAD");
        self.machine.tasks.add_child(pid, child);
        self.machine.run.youngest = Some(pid);
    }

    pub(super) fn exit(&mut self) {
        if self.task.stage.get() == Stage::Running {
            self.task.stage.set(Stage::Ending);
            self.machine.tasks.note_ending(self.pid);
        }
        if self.name() == "exit_group" {
            self.task.process.has_ended.set(true);
            let exit = Exit::Status(self.argument(0).number().unwrap_or(0) as u8);
            let citation = self.cite(String::new());
            self.machine.run.course.note_exit(&self.task.process, exit, citation);
        }
    }
}
