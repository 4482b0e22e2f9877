//! Calls that reach other processes, and namespaces.

use std::rc::Rc;

use super::credentials::Credentials;
use super::task::{Opened, SHARE_ALL, edit};
use super::{Doubt, Step};
use crate::evidence::coverage::Sign;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{NodeId, Zone};
use crate::posture::NAMESPACE_FLAGS;

const WHOSE_PROCESS: Doubt = Some("the user of that process, which is not in the trace");
const WHOSE_GROUP: Doubt =
    Some("whether the processes of its other users are in that process group");
const CLONE_NEWTIME: u64 = 0x80;

/// Whether the first may do it to the second without a capability.
type Permission = fn(&Credentials, &Credentials) -> bool;

fn may_signal(sender: &Credentials, target: &Credentials) -> bool {
    [sender.user.real, sender.user.effective]
        .iter()
        .any(|uid| [target.user.real, target.user.saved].contains(uid))
}

fn may_inspect(tracer: &Credentials, target: &Credentials) -> bool {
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
            "pidfd_getfd" => {
                self.reach(self.process_of(first), Rule::InspectOtherUser, may_inspect)
            }
            "ptrace" if first.is_any(&["PTRACE_ATTACH", "PTRACE_SEIZE"]) => {
                self.reach(second.id(), Rule::InspectOtherUser, may_inspect);
            }
            "ptrace" => {}
            "process_vm_readv" | "process_vm_writev" | "kcmp" => {
                self.reach(first.id(), Rule::InspectOtherUser, may_inspect);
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
        match self.machine.tasks.get(pid).map(|target| target.credentials.get()) {
            Some(target) if is_free(&self.task.credentials.get(), &target) => {}
            Some(target) => self.need_surely(rule, |_| {
                (format!("pid {pid}"), format!("{}, of uid {}", rule.act(), target.user.real))
            }),
            // Its own pid, where lines have none; or the recorder, as pid 1.
            None if pid == 1 || self.machine.has_unnamed_task() => {}
            None => self.need(rule, WHOSE_PROCESS, |_| {
                (format!("pid {pid}"), format!("perhaps {}", rule.act()))
            }),
        }
    }

    /// It succeeds if any process gets the signal, so the others would be missed in silence.
    fn signal_group(&mut self) {
        let own = self.task.credentials.get();
        let mut others =
            self.machine.tasks.all().filter(|(_, task)| task.is_running() && !task.is_set_up.get());
        if self.call.succeeded()
            && others.any(|(_, task)| !may_signal(&own, &task.credentials.get()))
        {
            let leader =
                self.argument(0).number().and_then(|pid| u32::try_from(pid.unsigned_abs()).ok());
            let leader = leader.and_then(|pid| self.machine.tasks.get(pid));
            let is_sure = self.argument(0).number() == Some(-1)
                || leader.is_some_and(|task| !may_signal(&own, &task.credentials.get()));
            drop(others);
            self.need_plainly(Rule::SignalOtherUser, if is_sure { None } else { WHOSE_GROUP });
        }
    }

    /// The private files under /proc/PID are guarded as `ptrace` is.
    pub(super) fn inspect_process(&mut self, node: NodeId) {
        let tree = &self.machine.image.tree;
        if tree.zone(node) != Zone::Proc {
            return;
        }
        let names: Vec<_> = tree.ancestors(node).map(|above| tree.name(above)).collect();
        if let [.., file, pid, _proc, _root] = names[..]
            && matches!(
                file,
                b"environ"
                    | b"mem"
                    | b"maps"
                    | b"smaps"
                    | b"exe"
                    | b"cwd"
                    | b"root"
                    | b"fd"
                    | b"io"
                    | b"ns"
            )
        {
            self.reach(Value(pid).id(), Rule::InspectOtherUser, may_inspect);
        }
    }

    fn unshare(&mut self, flags: Value<'_>) {
        if flags.bits() & (NAMESPACE_FLAGS | CLONE_NEWTIME) != 0 && !flags.has("CLONE_NEWUSER") {
            self.need_plainly(Rule::Namespace, None);
        }
        if self.call.succeeded() {
            let task = self.task.copy(SHARE_ALL & !(flags.bits() & !super::task::CLONE_THREAD));
            edit(&task.credentials, |credentials| {
                credentials.has_own_users |= flags.has("CLONE_NEWUSER")
            });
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
