//! The files under /proc/PID: who may open them, and what writing to them needs (proc(5)).

use super::descriptor_table::Opened;
use super::operation::Naming;
use super::permissions::Access;
use super::processes::{WHOSE_PROCESS, may_inspect};
use super::task::Task;
use super::{Machine, Step};
use crate::evidence::rules::Rule;
use crate::evidence::strace::line::decimal;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{NodeId, Tree, Zone};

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
