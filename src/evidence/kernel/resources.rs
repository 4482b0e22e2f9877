//! Limits, priorities, locked memory and System V IPC.

use super::processes::may_schedule;
use super::task::Limit;
use super::{Doubt, Step};
use crate::catalog::Capability;
use crate::evidence::coverage::Sign;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;

const RLIMIT_NOFILE: usize = 7;
const RLIMIT_MEMLOCK: usize = 8;
const RLIMIT_NICE: usize = 13;
const RLIMIT_RTPRIO: usize = 14;
const USUAL_LOCKABLE_BYTES: u64 = 8 << 20;
const MOST_IPC_OBJECTS: usize = 4096;
const WHICH_LIMIT: Doubt =
    Some("the sandbox's own hard limit (`ulimit -H -a`), which the trace does not show");

/// The hard limit that runtimes and systemd start a workload with, at the least.
fn usual_hard_limit(resource: usize) -> u64 {
    match resource {
        RLIMIT_NOFILE => 524_288,
        RLIMIT_MEMLOCK => USUAL_LOCKABLE_BYTES,
        RLIMIT_NICE | RLIMIT_RTPRIO => 0,
        _ => u64::MAX,
    }
}

/// `8192*1024` or `RLIM64_INFINITY`.
fn amount(value: Value<'_>) -> Option<u64> {
    if value.0.starts_with(b"RLIM") {
        return Some(u64::MAX);
    }
    let scale = if value.0.ends_with(b"*1024") { 1024 } else { 1 };
    Some((value.number()? as u64).saturating_mul(scale))
}

fn limit(value: Value<'_>) -> Option<Limit> {
    Some(Limit {
        soft: amount(value.field("rlim_cur")),
        hard: Some(amount(value.field("rlim_max"))?),
    })
}

impl Step<'_, '_> {
    pub(super) fn resources(&mut self) {
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| self.argument(index));
        match self.name() {
            "getrlimit" => self.limits(first, None, limit(second)),
            "setrlimit" => self.limits(first, limit(second), None),
            "prlimit64" if first.is_null() || first.id() == Some(self.pid) => {
                self.limits(second, limit(third), limit(fourth));
            }
            "prlimit64" => self.reach(first.id(), Rule::ExceedQuota, may_schedule),
            "setpriority" => {
                self.reach(
                    second.id().filter(|_| first.is("PRIO_PROCESS")),
                    Rule::ScheduleOtherUser,
                    may_schedule,
                );
                self.set_nice(
                    third.number().unwrap_or(0),
                    second.is_null() || second.id() == Some(self.pid),
                );
            }
            name @ ("sched_setscheduler" | "sched_setattr" | "sched_setaffinity") => {
                self.reach(first.id(), Rule::ScheduleOtherUser, may_schedule);
                match name {
                    "sched_setscheduler" => self.set_policy(second),
                    "sched_setattr" => {
                        self.set_policy(second.field("sched_policy"));
                        self.set_nice(second.field("sched_nice").number().unwrap_or(0), false);
                    }
                    _ => {}
                }
            }
            "mlock" | "mlock2" => self.lock_memory(amount(second)),
            "mlockall" => self.lock_memory(None),
            "munlock" => {
                let locked = &self.task.process.locked_bytes;
                locked.set(locked.get().saturating_sub(amount(second).unwrap_or(0)));
            }
            name => self.ipc(name),
        }
    }

    fn limits(&mut self, resource: Value<'_>, new: Option<Limit>, old: Option<Limit>) {
        let task = self.task;
        let Some(index) = resource.constant().and_then(|number| usize::try_from(number).ok())
        else {
            return;
        };
        let Some(known) = task.process.limits.get(index) else { return };
        old.inspect(|old| known.set(*old));
        let Some(new) = new else { return };
        let before = known.get().hard;
        if new.hard > before.or(Some(usual_hard_limit(index))) {
            let name = String::from_utf8_lossy(resource.0);
            let deed = |_: &_| (name.to_string(), format!("raised the hard limit {name}"));
            match before {
                Some(_) => self.need_surely(Rule::RaiseLimit, deed),
                None => self.need(Rule::RaiseLimit, WHICH_LIMIT, deed),
            }
        }
        if self.call.succeeded() {
            known.set(new);
        }
    }

    fn soft_limit(&self, resource: usize) -> Option<u64> {
        self.task.process.limits[resource].get().soft
    }

    fn set_nice(&mut self, nice: i64, is_own: bool) {
        // RLIMIT_NICE counts down from 20.
        let is_within_limit =
            self.soft_limit(RLIMIT_NICE) >= Some(20_i64.saturating_sub(nice).unsigned_abs());
        let before = if is_own { self.task.nice.get() } else { 0 };
        if nice < before && !is_within_limit {
            self.need(Rule::RaisePriority, None, |_| {
                (String::new(), format!("lowered a nice value to {nice}"))
            });
        }
        if is_own && self.call.succeeded() {
            self.task.nice.set(nice);
        }
    }

    fn set_policy(&mut self, policy: Value<'_>) {
        let is_real_time = policy.flags().any(|part| part.is_any(&["SCHED_FIFO", "SCHED_RR"]));
        if (is_real_time && self.soft_limit(RLIMIT_RTPRIO).unwrap_or(0) == 0)
            || policy.is("SCHED_DEADLINE")
        {
            self.need(Rule::RaisePriority, None, |_| {
                (String::new(), "took a real-time priority".into())
            });
        }
    }

    /// No size means all its memory.
    fn lock_memory(&mut self, bytes: Option<u64>) {
        let locked = &self.task.process.locked_bytes;
        let total = bytes.map(|bytes| locked.get().saturating_add(bytes));
        total.filter(|_| self.call.succeeded()).inspect(|total| locked.set(*total));
        let limit = self.soft_limit(RLIMIT_MEMLOCK);
        if total.unwrap_or(u64::MAX) > limit.unwrap_or(USUAL_LOCKABLE_BYTES) {
            self.need_plainly(Rule::LockMemory, limit.map_or(WHICH_LIMIT, |_| None));
        }
    }

    fn ipc(&mut self, name: &str) {
        let kind = name.as_bytes()[1];
        let who = self.task.credentials.get();
        if name.ends_with("get") {
            let flags = self.argument(if name == "msgget" { 1 } else { 2 });
            if name == "shmget" && flags.has("SHM_HUGETLB") {
                self.need_plainly(Rule::LockMemory, Some("the host's vm.hugetlb_shm_group"));
            }
            let objects = &mut self.machine.run.ipc_objects;
            match self.call.result().and_then(Value::id).filter(|_| flags.has("IPC_CREAT")) {
                Some(_) if objects.len() >= MOST_IPC_OBJECTS => self.sign(Sign::ManyObjects),
                Some(id) => {
                    let mode = flags.bits() as u16 & 0o777;
                    objects.entry((kind, id)).or_insert((who.user.effective, mode));
                }
                None => {}
            }
            return;
        }
        let object =
            self.argument(0).id().and_then(|id| self.machine.run.ipc_objects.get(&(kind, id)));
        let Some(&(_, mode)) = object
            .filter(|(maker, _)| *maker != who.user.effective && who.holds(Capability::IpcOwner))
        else {
            return;
        };
        let command = self.argument(if name == "semctl" { 2 } else { 1 });
        if name.ends_with("ctl")
            && command.flags().any(|part| part.is_any(&["IPC_RMID", "IPC_SET"]))
        {
            self.need_plainly(Rule::RemoveOtherUsersIpc, None);
        } else if mode & 0o006 != 0o006 {
            self.need_plainly(Rule::OtherUsersIpc, None);
        }
    }
}
