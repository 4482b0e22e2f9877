//! Limits, scheduling, memory and IPC objects.

use super::processes::may_schedule;
use super::task::Limit;
use super::{Doubt, Step};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::value::Value;

const RLIMIT_NOFILE: usize = 7;
const RLIMIT_MEMLOCK: usize = 8;
const RLIMIT_NICE: usize = 13;
const RLIMIT_RTPRIO: usize = 14;
const USUAL_LOCKABLE_BYTES: u64 = 8 << 20;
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
            "prlimit64" => {
                self.reach(first.id(), Rule::ExceedQuota, may_schedule);
                // `prlimit` is stricter than scheduling: all of the target's ids must match the caller's.
                if first.id().is_some_and(|pid| self.machine.tasks.get(pid).is_some()) {
                    self.reach(first.id(), Rule::LimitOtherProcess, |own, other| {
                        !may_schedule(own, other) || own.has_all_ids_of(other)
                    });
                }
            }
            "sched_setparam" => self.reach(first.id(), Rule::TuneOtherProcess, may_schedule),
            "setpriority" => {
                let user = second.id().filter(|uid| first.is("PRIO_USER") && *uid != 0);
                if user.is_some_and(|uid| uid != self.task.credentials.get().user.effective) {
                    self.need_plainly(Rule::TuneOtherProcess, None);
                }
                self.reach(
                    second.id().filter(|_| first.is("PRIO_PROCESS")),
                    Rule::ScheduleOtherUser,
                    may_schedule,
                );
                self.set_nice(
                    third.number().unwrap_or(0),
                    second.is_null() || second.id() == Some(self.pid),
                );
                if first.is("PRIO_PROCESS") {
                    self.renice_other(second.id(), third.number().unwrap_or(0));
                }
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
            "mlock" | "mlock2" => self.lock_memory(amount(second), Rule::LockMemory),
            "mlockall" => self.lock_memory(None, Rule::LockMemory),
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
            let action = |_: &_| (name.to_string(), format!("raised the hard limit {name}"));
            match before {
                Some(_) => self.need_surely(Rule::RaiseLimit, action),
                None => self.need(Rule::RaiseLimit, WHICH_LIMIT, action),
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

    fn renice_other(&mut self, pid: Option<u32>, nice: i64) {
        let other = pid.filter(|pid| ![0, self.pid].contains(pid) && self.call.succeeded());
        let Some(task) = other.and_then(|pid| self.machine.tasks.get(pid)) else { return };
        if (0..task.nice.replace(nice)).contains(&nice) {
            self.regain_priority();
        }
    }

    fn regain_priority(&mut self) {
        if self.soft_limit(RLIMIT_NICE).unwrap_or(0) == 0 {
            self.need_plainly(Rule::RegainPriority, None);
        }
    }

    fn set_policy(&mut self, policy: Value<'_>) {
        let target = self.argument(0);
        if self.call.succeeded() && (target.is_null() || target.id() == Some(self.pid)) {
            let is_idle = policy.flags().any(|part| part.is("SCHED_IDLE"));
            if self.task.is_idle.replace(is_idle) && !is_idle {
                self.regain_priority();
            }
        }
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
    fn lock_memory(&mut self, bytes: Option<u64>, rule: Rule) {
        let locked = &self.task.process.locked_bytes;
        let total = bytes.map(|bytes| locked.get().saturating_add(bytes));
        // `munmap` is not tracked, so locked mappings are not added to the total, which would never shrink.
        total
            .filter(|_| self.call.succeeded() && rule == Rule::LockMemory)
            .inspect(|total| locked.set(*total));
        let limit = self.soft_limit(RLIMIT_MEMLOCK);
        if total.unwrap_or(u64::MAX) > limit.unwrap_or(USUAL_LOCKABLE_BYTES) {
            self.need_plainly(rule, limit.map_or(WHICH_LIMIT, |_| None));
        }
    }

    pub(super) fn lock_mapping(&mut self) {
        if self.argument(3).has("MAP_LOCKED") {
            self.lock_memory(amount(self.argument(1)), Rule::LockMapping);
        }
    }
}

const MOST_OBJECTS: usize = 4096;
/// fs.mqueue.msg_max, fs.mqueue.msgsize_max and kernel.msgmnb, unless the sandbox sets them.
const USUAL_MOST_MESSAGES: i64 = 10;
const USUAL_MOST_MESSAGE_BYTES: i64 = 8192;
const USUAL_MOST_QUEUE_BYTES: i64 = 16384;

impl Step<'_, '_> {
    pub(super) fn ipc(&mut self, name: &str) {
        let exceeds = |field, most| self.call.field(field).number() > Some(most);
        let command = self.argument(if name == "semctl" { 2 } else { 1 });
        let is_command = |names: &[&str]| {
            name.ends_with("ctl") && command.flags().any(|part| part.is_any(names))
        };
        if exceeds("mq_maxmsg", USUAL_MOST_MESSAGES)
            || exceeds("mq_msgsize", USUAL_MOST_MESSAGE_BYTES)
            || (is_command(&["IPC_SET"]) && exceeds("msg_qbytes", USUAL_MOST_QUEUE_BYTES))
        {
            self.need_plainly(
                Rule::EnlargeQueue,
                Some("the sandbox's fs.mqueue sysctls and kernel.msgmnb"),
            );
        }
        if name.ends_with("get") {
            return self.get_object(name);
        }
        let Some(mode) = self.mode_of_anothers(name, self.argument(0).id()) else { return };
        if is_command(&["IPC_RMID", "IPC_SET"]) {
            self.need_plainly(Rule::RemoveOtherUsersIpc, None);
        } else if mode & 0o006 != 0o006 {
            self.need_plainly(Rule::OtherUsersIpc, None);
        }
    }

    fn get_object(&mut self, name: &str) {
        let flags = self.argument(if name == "msgget" { 1 } else { 2 });
        if name == "shmget" && flags.has("SHM_HUGETLB") {
            self.need_plainly(Rule::LockMemory, Some("the host's vm.hugetlb_shm_group"));
        }
        let (id, mode) = (self.call.result().and_then(Value::id), flags.bits() as u16 & 0o777);
        let asked = (mode >> 6 | mode >> 3 | mode) & 0o007;
        if self.mode_of_anothers(name, id).is_some_and(|granted| asked & !granted != 0) {
            self.need_plainly(Rule::FindOtherUsersIpc, None);
        }
        let objects = &mut self.machine.run.ipc_objects;
        match id.filter(|_| flags.has("IPC_CREAT")) {
            Some(_) if objects.len() >= MOST_OBJECTS => self.sign(Sign::ManyObjects),
            Some(id) => {
                let maker = self.task.credentials.get().user.effective;
                objects.entry((name.as_bytes()[1], id)).or_insert((maker, mode));
            }
            None => {}
        }
    }

    /// The mode of an IPC object, if another user is known to have made it.
    fn mode_of_anothers(&self, call: &str, id: Option<u32>) -> Option<u16> {
        let (maker, mode) = self.machine.run.ipc_objects.get(&(call.as_bytes()[1], id?))?;
        (*maker != self.task.credentials.get().user.effective).then_some(*mode)
    }
}
