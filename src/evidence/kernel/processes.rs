//! Acts on other processes, through calls or through their files under /proc.

use std::rc::Rc;

use super::credentials::Credentials;
use super::descriptor_table::Opened;
use super::operation::Naming;
use super::permissions::Access;
use super::task::{SHARE_ALL, Task, edit};
use super::{Doubt, Machine, Step};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::line::decimal;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{NodeId, Tree, Zone};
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

/// Guarded as `ptrace` is. Outside `task/` these come under the rule for another user's process.
const GUARDED: &str = "environ mem maps smaps exe cwd root fd io ns";
const ALSO_GUARDED: &str =
    "auxv fdinfo map_files numa_maps pagemap personality smaps_rollup stack syscall";
/// Their mode lets only the process's user read them.
const OWNERS_ONLY: &str =
    "auxv environ fd io map_files mem mountstats pagemap personality stack syscall";

struct ProcessFile {
    /// None for `self` and `thread-self`.
    pid: Option<u32>,
    name: String,
    is_of_thread: bool,
    /// Whether the path goes on below `name`, as in `fd/3`.
    goes_deeper: bool,
}

impl ProcessFile {
    fn at(tree: &Tree, node: NodeId) -> Option<Self> {
        if tree.zone(node) != Zone::Proc {
            return None;
        }
        let mut names: Vec<_> = tree.ancestors(node).map(|above| tree.name(above)).collect();
        names.reverse();
        let (process, name, below, is_of_thread) = match names[..] {
            [_, _, process, b"task", _, name, ref below @ ..] => (process, name, below, true),
            [_, _, process, name, ref below @ ..] => (process, name, below, false),
            _ => return None,
        };
        let pid = Value(process).id();
        (pid.is_some() || process.ends_with(b"self")).then(|| Self {
            pid,
            name: String::from_utf8_lossy(name).into_owned(),
            is_of_thread,
            goes_deeper: !below.is_empty(),
        })
    }

    fn is_among(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }
}

impl Machine<'_> {
    /// For a `write` that starts with `descriptor`.
    #[inline]
    pub(super) fn may_write_setting(&self, task: &Task, descriptor: Value<'_>) -> bool {
        match decimal(descriptor.0).1 {
            [b'<', note @ ..] => note.starts_with(b"/proc/"),
            _ => matches!(
                descriptor.id().and_then(|number| task.opened(number)),
                Some(Opened::File(node)) if self.image.tree.zone(node) == Zone::Proc
            ),
        }
    }
}

impl Step<'_, '_> {
    /// No `access` for a link that is read and not opened.
    pub(super) fn inspect_process(&mut self, node: NodeId, access: Option<Access>) {
        let Some(file) = ProcessFile::at(&self.machine.image.tree, node) else { return };
        if file.is_among(GUARDED) && !file.is_of_thread {
            self.reach(file.pid, Rule::InspectOtherUser, may_inspect);
            self.inspect_same_user(file.pid);
        } else if file.is_among(GUARDED) || file.is_among(ALSO_GUARDED) {
            self.inspect_any_user(file.pid);
        }
        match file.name.as_str() {
            "stack" => self.need_plainly(Rule::ReadKernelStack, None),
            "map_files" if file.goes_deeper && access.is_some() => {
                self.need_plainly(Rule::OpenMappedFile, None)
            }
            _ => {}
        }
        let writes = access.is_some_and(|access| access.includes(Access::WRITE));
        let is_elsewhere = file.goes_deeper && file.is_among("cwd root");
        if (writes && !is_elsewhere) || file.is_among(OWNERS_ONLY) {
            self.pass_mode_of(&file, node, writes && !file.goes_deeper);
        }
    }

    /// `stat` through a link to a process's program, directory, descriptor or namespace.
    pub(super) fn follow_process_link(&mut self, node: NodeId, naming: Naming) {
        let Some(file) = ProcessFile::at(&self.machine.image.tree, node) else { return };
        let is_link = file.is_among("exe cwd root") || (file.goes_deeper && file.is_among("fd ns"));
        if is_link && self.follows_links(naming) {
            self.inspect_any_user(file.pid);
            if file.is_among(OWNERS_ONLY) {
                self.pass_mode_of(&file, node, false);
            }
        }
    }

    /// The files of a process belong to its user, or to root while it is not dumpable.
    fn pass_mode_of(&mut self, file: &ProcessFile, node: NodeId, writes: bool) {
        let Some(pid) = file.pid.filter(|pid| self.is_another_process(*pid)) else { return };
        let owner = self.machine.tasks.get(pid).map(|target| {
            if target.process.is_undumpable.get() {
                0
            } else {
                target.credentials.get().user.effective
            }
        });
        if owner != Some(self.task.credentials.get().user.filesystem) {
            let rule = if writes { Rule::IndirectWrite } else { Rule::IndirectRead };
            self.need(rule, owner.map_or(WHOSE_PROCESS, |_| None), |image| {
                let path = image.tree.describe(node);
                (path.clone(), format!("used {path}, whose mode lets in only that process's user"))
            });
        }
    }

    /// False if the `write` is to no file under /proc.
    pub(super) fn write_setting(&mut self) -> bool {
        let descriptor = self.argument(0);
        if !self.machine.may_write_setting(self.task, descriptor) {
            return false;
        }
        let node = self.file_of(descriptor);
        let Some(file) = node.and_then(|node| ProcessFile::at(&self.machine.image.tree, node))
        else {
            return true;
        };
        let text = self.argument(1).inner_string().unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        match file.name.as_str() {
            "oom_score_adj" | "oom_adj"
                if text.trim().parse().is_ok_and(|score: i32| score < 0) =>
            {
                self.need_in_host(Rule::LowerOomScore, &file.name);
            }
            "timerslack_ns" if file.pid.is_some_and(|pid| self.is_another_process(pid)) => {
                self.need_plainly(Rule::TuneOtherProcess, None);
            }
            "setgroups" => self.machine.run.has_denied_setgroups |= text.starts_with("deny"),
            "uid_map" | "gid_map" => self.map_ids(&file.name, &text),
            _ => {}
        }
        true
    }

    /// Each line of a map is an id inside, an id outside and a count (user_namespaces(7)).
    fn map_ids(&mut self, name: &str, map: &str) {
        let numbers: Vec<u32> =
            map.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        let (who, is_users) = (self.task.credentials.get(), name == "uid_map");
        if is_users && numbers.iter().skip(1).step_by(3).any(|outside| *outside == 0) {
            // From inside the namespace, mapping root needs the capability to have been held when
            // the namespace was made.
            let is_first_level =
                !who.has_nested_users && (!who.has_own_users || numbers.len() == 3);
            if is_first_level {
                self.need_in_host(Rule::MapRootUser, name);
            }
        }
        let own = if is_users { who.user.effective } else { who.group.effective };
        let is_own = matches!(numbers[..], [_, outside, 1] if outside == own || (!is_users && !who.is_group_known));
        if !is_own || (!is_users && !self.machine.run.has_denied_setgroups) {
            self.need_plainly(
                if is_users { Rule::MapOtherUsers } else { Rule::MapOtherGroups },
                None,
            );
        }
    }

    /// For a capability that the kernel looks for outside any user namespace of the workload's.
    fn need_in_host(&mut self, rule: Rule, file: &str) {
        let describe = |_: &_| (String::new(), format!("{} ({file})", rule.act()));
        match rule.capability().filter(|_| self.task.credentials.get().has_own_users) {
            Some(capability) => self.need_outside_own_users(capability, rule, None, describe),
            None => self.need(rule, None, describe),
        }
    }
}
