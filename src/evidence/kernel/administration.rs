//! Calls and kernel files that are privileged whoever owns what.

use super::effects::Change;
use super::needs::WITHOUT_IT;
use super::permissions::Access;
use super::processes::may_schedule;
use super::{Doubt, Step};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::tree::{NodeId, Zone};
use crate::posture::Axis;

const REAL_TIME_IO_CLASS: i64 = 1;

impl Step<'_, '_> {
    pub(super) fn administer(&mut self) {
        if self.name() == "io_uring_enter" {
            return self.sign(Sign::Ring);
        }
        if let Some((rule, doubt)) = self.administrative_rule() {
            self.need_plainly(rule, doubt);
        }
        match self.name() {
            "ioprio_set" if self.argument(0).is("IOPRIO_WHO_PROCESS") => {
                self.reach(self.argument(1).id(), Rule::TuneOtherProcess, may_schedule);
            }
            "move_pages" => self.inspect_any_user(self.argument(0).id()),
            _ => {}
        }
        // Tracing programs need PERFMON, and network programs NET_ADMIN, beside BPF itself.
        if self.name() == "bpf" && self.argument(0).is("BPF_PROG_LOAD") {
            let kind = self.call.field("prog_type");
            if kind.is_any(&[
                "BPF_PROG_TYPE_KPROBE",
                "BPF_PROG_TYPE_TRACEPOINT",
                "BPF_PROG_TYPE_PERF_EVENT",
                "BPF_PROG_TYPE_RAW_TRACEPOINT",
                "BPF_PROG_TYPE_TRACING",
            ]) {
                self.need_plainly(Rule::PerformanceEvents, None);
            } else if kind.is_any(&[
                "BPF_PROG_TYPE_SCHED_CLS",
                "BPF_PROG_TYPE_SCHED_ACT",
                "BPF_PROG_TYPE_XDP",
                "BPF_PROG_TYPE_SOCK_OPS",
            ]) {
                self.need_plainly(Rule::ConfigureNetwork, None);
            }
        }
    }

    fn administrative_rule(&self) -> Option<(Rule, Doubt)> {
        let sure = |is_so: bool, rule| is_so.then_some((rule, None));
        let first = self.argument(0);
        match self.name() {
            "adjtimex" | "clock_adjtime" => {
                let modes = self.call.field("modes");
                sure(
                    !modes.0.is_empty() && !modes.is_null() && !modes.is("ADJ_OFFSET_SS_READ"),
                    Rule::SetClock,
                )
            }
            "timer_create" | "timerfd_create" => sure(
                first.is_any(&["CLOCK_REALTIME_ALARM", "CLOCK_BOOTTIME_ALARM"]),
                Rule::WakeAlarm,
            ),
            "ioprio_set" => {
                let priority = self.argument(2);
                let is_real_time =
                    priority.number().is_some_and(|value| value >> 13 == REAL_TIME_IO_CLASS);
                sure(is_real_time || priority.contains("IOPRIO_CLASS_RT"), Rule::RaisePriority)
            }
            "mbind" | "move_pages" => {
                sure(self.argument(5).has("MPOL_MF_MOVE_ALL"), Rule::RaisePriority)
            }
            "open_tree" => sure(self.argument(2).has("OPEN_TREE_CLONE"), Rule::Mount),
            "iopl" => sure(!first.is_null(), Rule::RawIo),
            "ioperm" => sure(!self.argument(2).is_null(), Rule::RawIo),
            "fanotify_init" if first.has("FAN_REPORT_FID") => None,
            "userfaultfd" => (!first.has("UFFD_USER_MODE_ONLY")).then_some((
                Rule::InspectOtherUser,
                Some("the host's vm.unprivileged_userfaultfd"),
            )),
            "syslog" if first.is_any(&["SYSLOG_ACTION_READ_ALL", "SYSLOG_ACTION_SIZE_BUFFER"]) => {
                Some((Rule::KernelLog, Some("the host's kernel.dmesg_restrict")))
            }
            "perf_event_open" if self.argument(1).id().is_some() => {
                Some((Rule::PerformanceEvents, Some("the host's kernel.perf_event_paranoid")))
            }
            _ => Rule::suggested_by(self.call.syscall).map(|rule| (rule, None)),
        }
    }

    /// A file under /dev, /proc or /sys.
    pub(super) fn open_kernel_file(&mut self, node: NodeId, access: Access) {
        self.inspect_process(node, Some(access));
        let tree = &self.machine.image.tree;
        let writes = access.includes(Access::WRITE);
        let is_msr = tree.name(node) == b"msr" && tree.zone(node) == Zone::Devices;
        if !writes && !is_msr && !matches!(tree.name(node), b"mem" | b"port" | b"kcore" | b"kmsg") {
            return;
        }
        let (path, name) = (tree.path(node), tree.name(node));
        let found = match path.as_str() {
            "/dev/mem" | "/dev/port" | "/proc/kcore" => Some((Rule::RawIo, None)),
            "/proc/kmsg" | "/dev/kmsg" if access.includes(Access::READ) => {
                Some((Rule::KernelLog, None))
            }
            "/sys/power/wake_lock" => Some((Rule::BlockSuspend, None)),
            "/proc/sys/kernel/ns_last_pid" => Some((Rule::ChoosePid, None)),
            "/sys/fs/smackfs/relabel-self" => Some((Rule::OverrideSmack, None)),
            _ if path.is_within("/sys/fs/smackfs") => Some((Rule::ChangeMacPolicy, None)),
            _ if matches!(name, b".load" | b".replace" | b".remove") => {
                Some((Rule::ChangeMacPolicy, None))
            }
            _ if path.is_within("/proc/sys/net") => Some((Rule::ConfigureNetwork, WITHOUT_IT)),
            _ if path.is_within("/sys/class/net") => Some((Rule::TuneNetwork, None)),
            _ if is_msr => Some((Rule::ReadProcessorRegisters, None)),
            _ if name == b"loginuid" => Some((Rule::ControlAudit, WITHOUT_IT)),
            _ => None,
        };
        let zone = tree.zone(node);
        if let Some((rule, doubt)) = found {
            self.need(rule, doubt, |_| {
                (path.to_string(), format!("{} through {path}", rule.act()))
            });
        }
        if writes && zone == Zone::Sys {
            self.note_write(node, Change::Content);
        } else if writes && path.is_within("/proc/sys") {
            let text = format!(
                "It writes {path}, which runtimes mount read-only; set that sysctl in the runtime."
            );
            let citation = self.cite(path.to_string());
            self.machine.ledger.remark(Some(Axis::Filesystem), text, citation);
        }
    }
}
