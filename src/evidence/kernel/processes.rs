//! Calls that reach other processes, and namespaces.

use std::rc::Rc;

use super::credentials::Credentials;
use super::descriptor_table::Opened;
use super::task::{SHARE_ALL, edit};
use super::{Doubt, Step};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::value::Value;
use crate::posture::NAMESPACE_FLAGS;

pub const WHOSE_PROCESS: Doubt = Some("the user of that process, which is not in the trace");
const WHOSE_GROUP: Doubt =
    Some("whether the processes of its other users are in that process group");
/// Beyond this many tasks, any change of ids is taken to have mixed the users.
const MOST_GROUP_MEMBERS: usize = 256;
const CLONE_NEWTIME: u64 = 0x80;

/// Whether the first may do it to the second without a capability.
type Permission = fn(&Credentials, &Credentials) -> bool;

fn may_signal(sender: &Credentials, target: &Credentials) -> bool {
    [sender.user.real, sender.user.effective]
        .iter()
        .any(|uid| [target.user.real, target.user.saved].contains(uid))
}

pub fn may_inspect(tracer: &Credentials, target: &Credentials) -> bool {
    let user = target.user;
    [user.real, user.effective, user.saved] == [tracer.user.real; 3]
}

pub fn may_schedule(caller: &Credentials, target: &Credentials) -> bool {
    [target.user.real, target.user.effective].contains(&caller.user.effective)
}

impl Step<'_, '_> {
    pub(super) fn process(&mut self) {
        let (first, second) = (self.argument(0), self.argument(1));
        match self.name() {
            // A thread is always its own user's; SIGCONT may go to anyone in the session.
            "tkill" | "tgkill" | "rt_tgsigqueueinfo"
                if first.id().is_none_or(|pid| self.machine.tasks.get(pid).is_none()) => {}
            "kill" if second.is("SIGCONT") => {}
            "kill" if first.number() <= Some(0) => self.signal_group(),
            "kill" | "tkill" | "tgkill" | "rt_sigqueueinfo" | "rt_tgsigqueueinfo" => {
                self.reach(first.id(), Rule::SignalOtherUser, may_signal);
            }
            "pidfd_send_signal" => match self.process_of(first) {
                Some(pid) => self.reach(Some(pid), Rule::SignalOtherUser, may_signal),
                None => self.signal_group(),
            },
            "pidfd_getfd" => self.inspect(self.process_of(first)),
            "ptrace" if first.is_any(&["PTRACE_ATTACH", "PTRACE_SEIZE"]) => {
                self.inspect(second.id());
            }
            "ptrace" => {}
            "process_vm_readv" | "process_vm_writev" | "kcmp" => {
                self.inspect(first.id());
            }
            "get_robust_list" | "migrate_pages" => self.inspect_any_user(first.id()),
            "process_madvise" => {
                let pid = self.process_of(first);
                self.inspect_any_user(pid);
                if pid.is_some_and(|pid| self.is_another_process(pid)) {
                    self.need_plainly(Rule::TuneOtherProcess, None);
                }
            }
            "unshare" => self.unshare(first),
            "setns" | "pivot_root" if self.task.is_set_up.get() => self.enter_container(),
            "setns" => self.enter_namespace(second),
            "pivot_root" => self.need_plainly(Rule::Mount, None),
            "personality" => self.personality(first),
            _ => self.resources(),
        }
    }

    fn process_of(&self, descriptor: Value<'_>) -> Option<u32> {
        match descriptor.id().and_then(|number| self.task.opened(number)) {
            Some(Opened::Process(pid)) => Some(pid),
            _ => Value(descriptor.note()?.strip_prefix(b"pid:")?).id(),
        }
    }

    /// An act on the process `pid`, which needs the rule's capability unless `is_free`.
    pub(super) fn reach(&mut self, pid: Option<u32>, rule: Rule, is_free: Permission) {
        let Some(pid) = pid.filter(|pid| *pid != 0 && *pid != self.pid) else { return };
        if self.call.errno().is_some_and(|errno| errno != "EPERM") {
            return;
        }
        // A process may always signal its own threads.
        if rule == Rule::SignalOtherUser && !self.is_another_process(pid) {
            return;
        }
        match self.machine.tasks.get(pid).map(|target| target.credentials.get()) {
            Some(target) if is_free(&self.task.credentials.get(), &target) => {}
            Some(target) => self.need_surely(rule, |_| {
                (format!("pid {pid}"), format!("{}, of uid {}", rule.act(), target.user.real))
            }),
            // An unknown pid needs nothing if it is 1 (the recorder), or if lines have no pids and
            // it may be the caller.
            None if pid == 1 || self.machine.has_unnamed_task() => {}
            None => self.need(rule, WHOSE_PROCESS, |_| {
                (format!("pid {pid}"), format!("perhaps {}", rule.act()))
            }),
        }
    }

    /// A signal to a process group succeeds if any member gets it, so without CAP_KILL other users' processes
    /// would be skipped silently.
    fn signal_group(&mut self) {
        let own = self.task.credentials.get();
        let sample = self.machine.tasks.least_running(MOST_GROUP_MEMBERS);
        let mut others = sample.iter().filter_map(|pid| self.machine.tasks.get(*pid));
        let may_be_mixed = others
            .any(|task| !task.is_set_up.get() && !may_signal(&own, &task.credentials.get()))
            || (sample.len() == MOST_GROUP_MEMBERS && self.machine.run.has_changed_ids);
        if self.call.succeeded() && may_be_mixed {
            let leader =
                self.argument(0).number().and_then(|pid| u32::try_from(pid.unsigned_abs()).ok());
            let leader = leader.and_then(|pid| self.machine.tasks.get(pid));
            let is_sure = self.argument(0).number() == Some(-1)
                || leader.is_some_and(|task| !may_signal(&own, &task.credentials.get()));
            self.need_plainly(Rule::SignalOtherUser, if is_sure { None } else { WHOSE_GROUP });
        }
    }

    /// Whether `pid` is another process than the caller's.
    /// An unknown pid does not count if it is 1 (the recorder) or if the trace's lines have no pids.
    pub(super) fn is_another_process(&self, pid: u32) -> bool {
        match self.machine.tasks.get(pid) {
            Some(task) => !Rc::ptr_eq(&task.process, &self.task.process),
            None => pid > 1 && !self.machine.has_unnamed_task(),
        }
    }

    fn inspect(&mut self, pid: Option<u32>) {
        self.reach(pid, Rule::InspectOtherUser, may_inspect);
        self.inspect_same_user(pid);
    }

    /// The uid is not all: the groups must match too, and the process must be dumpable.
    pub(super) fn inspect_same_user(&mut self, pid: Option<u32>) {
        let target = pid.and_then(|pid| self.machine.tasks.get(pid));
        if target.is_some_and(|target| {
            may_inspect(&self.task.credentials.get(), &target.credentials.get())
        }) {
            self.inspect_any_user(pid);
        }
    }

    pub(super) fn inspect_any_user(&mut self, pid: Option<u32>) {
        if let Some(pid) = pid.filter(|pid| self.is_another_process(*pid)) {
            let is_undumpable = self
                .machine
                .tasks
                .get(pid)
                .is_some_and(|target| target.process.is_undumpable.get());
            let is_free: Permission =
                if is_undumpable { |_, _| false } else { Credentials::has_all_ids_of };
            self.reach(Some(pid), Rule::InspectGuardedProcess, is_free);
        }
    }

    fn unshare(&mut self, flags: Value<'_>) {
        if flags.bits() & (NAMESPACE_FLAGS | CLONE_NEWTIME) != 0 && !flags.has("CLONE_NEWUSER") {
            self.need_plainly(Rule::Namespace, None);
        }
        if self.call.succeeded() {
            let task = self.task.copy(SHARE_ALL & !(flags.bits() & !super::task::CLONE_THREAD));
            if flags.has("CLONE_NEWUSER") {
                edit(&task.credentials, Credentials::enter_user_namespace);
            }
            self.machine.tasks.insert(self.pid, Rc::new(task));
        }
    }

    fn enter_namespace(&mut self, kind: Value<'_>) {
        self.need_plainly(Rule::Namespace, None);
        if kind.has("CLONE_NEWNS")
            || self.argument(0).note().is_some_and(|note| note.starts_with(b"mnt:"))
        {
            self.need_plainly(Rule::ChangeRoot, None);
        }
    }

    fn personality(&mut self, persona: Value<'_>) {
        let persona = persona.bits() & u64::from(u32::MAX);
        self.tally(|all| &mut all.personalities, persona, &"", Sign::ManyArguments);
    }
}
