//! What a trace never saw, and which axes that leaves to guesswork.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::Gap;
use super::blocks::{Damage, MOST_LINE_BYTES};
use super::ledger::Ledger;
use super::signs::{Sign, Signs};
use crate::catalog::{Arch, Syscall};
use crate::posture::Axis;

pub const RECORD: &str = "`strace -f -yy -s 4096 -o app.strace COMMAND`";
pub const EVERY_AXIS: &[Axis] =
    &[Axis::Seccomp, Axis::Capabilities, Axis::Egress, Axis::Filesystem];

pub fn gap(what: String, remedy: impl Into<String>, unsettles: &[Axis]) -> Gap {
    Gap { what, remedy: remedy.into(), unsettles: unsettles.iter().copied().collect() }
}

pub fn settled(gaps: &[Gap]) -> BTreeSet<Axis> {
    Axis::iter().filter(|axis| gaps.iter().all(|gap| !gap.unsettles.contains(axis))).collect()
}

/// strace does not name the architecture, but x86_64 has calls that aarch64 lacks, and every
/// x86_64 C library or Go runtime makes one (`arch_prctl`) before the calls looked for here.
pub fn architecture<'a>(calls: impl Iterator<Item = &'a Syscall> + Clone) -> Option<Arch> {
    let saw = |name: &str| calls.clone().any(|call| call.name() == name);
    let has_started = saw("execve")
        && ((saw("set_tid_address") && saw("mprotect"))
            || (saw("sigaltstack") && saw("sched_getaffinity")));
    if calls.clone().any(|call| !call.exists_on(Arch::Aarch64)) {
        Some(Arch::X86_64)
    } else {
        has_started.then_some(Arch::Aarch64)
    }
}

/// Detects a trace that strace filtered.
/// A filter leaves no mark, so this looks for missing calls that the workload must have made.
pub fn detect_filter(ledger: &mut Ledger) {
    let saw_any = |names: &str| names.split(' ').any(|name| ledger.saw(name));
    let signs = &ledger.signs;
    let has_start_up_calls = saw_any("brk mprotect arch_prctl set_tid_address rt_sigaction");
    let has_plain_io = saw_any("read write close pread64 writev");
    let lacks_loader_calls = signs.has_opened_library
        && (!ledger.saw("mmap")
            || !has_start_up_calls
            || (ledger.saw("set_tid_address")
                && !["mprotect", "read", "close"].iter().all(|name| ledger.saw(name))));
    let lacks_exits = signs.has_exited_unseen && !saw_any("exit exit_group");
    let lacks_memory_calls = !has_start_up_calls && !ledger.saw("mmap");
    let is_attached = signs.has(Sign::NoStart);
    let sign = if lacks_exits && !signs.has_failed_call && has_start_up_calls && has_plain_io {
        Sign::SuccessesOnly
    } else if lacks_exits || (lacks_loader_calls && !is_attached) {
        Sign::Filtered
    } else if is_attached || !lacks_memory_calls {
        return;
    } else if signs.has_cloned_thread
        || !saw_any("read write close pread64 writev open openat socket")
    {
        Sign::Filtered
    } else {
        Sign::NoMemoryCalls
    };
    ledger.signs.note(sign, 0);
}

pub fn gaps(name: &str, signs: &Signs, damage: Damage) -> Vec<Gap> {
    let is_implied = |sign| match sign {
        Sign::NoStart => signs.has(Sign::Filtered),
        Sign::StillRunning => signs.has(Sign::CutMidLine) || damage.cut_archive,
        Sign::CutMidLine => damage.cut_archive,
        Sign::UnplacedWrite => signs.has(Sign::NoStart) || signs.has(Sign::Filtered),
        Sign::UnreadablePath => signs.has(Sign::UnreadableWrite),
        Sign::NoChildren => signs.has(Sign::MissingTaskFile),
        _ => false,
    };
    let found = signs.found.iter().filter(|(sign, _)| !is_implied(**sign));
    let mut gaps: Vec<_> = found
        .map(|(sign, line)| {
            let (what, remedy, unsettles) = explain(*sign);
            let line = if *line == 0 { String::new() } else { format!(" (first at line {line})") };
            gap(format!("{name} {what}{line}."), remedy.replace("RECORD", RECORD), unsettles)
        })
        .collect();
    gaps.extend(damage_gaps(name, damage));
    gaps
}

pub fn damage_gaps(name: &str, damage: Damage) -> impl Iterator<Item = Gap> {
    let cut = damage.cut_archive.then(|| {
        let what =
            format!("{name} is a truncated compressed file: what followed the cut is missing.");
        gap(what, format!("Copy it again, or record again with {RECORD}."), EVERY_AXIS)
    });
    let overlong = (damage.overlong_lines > 0).then(|| {
        let (count, most) = (damage.overlong_lines, MOST_LINE_BYTES >> 20);
        let what =
            format!("{name} has lines over {most} MiB ({count}), which were read only that far.");
        gap(what, format!("Record with shorter strings: {RECORD}."), &[])
    });
    cut.into_iter().chain(overlong)
}

/// What is wrong, what to do, and the axes that it leaves open.
fn explain(sign: Sign) -> (&'static str, &'static str, &'static [Axis]) {
    const GIVE_PTRACE: &str = "Give strace CAP_SYS_PTRACE (`docker run --cap-add SYS_PTRACE`) and \
        record again with RECORD.";
    const UNFILTERED: &str = "Record every call, without -e, -P, -z or -Z: RECORD.";
    const STOP_IT: &str = "Record with RECORD, then stop the workload as its runtime would (`kill \
        -TERM PID`) and let strace end by itself.";
    const SHORTER: &str = "Record smaller runs, each into a file of its own: RECORD.";
    match sign {
        Sign::NoStart => (
            "lacks the start-up: it does not begin with execve, so strace was attached later or \
             the file's head is cut",
            "Start the workload under strace: RECORD.",
            EVERY_AXIS,
        ),
        Sign::OnlyRuntime => (
            "shows only the container runtime, which never started the workload",
            "Record inside the container: RECORD.",
            EVERY_AXIS,
        ),
        Sign::EngineClient => (
            "traces a container engine's client, not the workload in the container",
            "Record inside the container: RECORD.",
            EVERY_AXIS,
        ),
        Sign::NoChildren => (
            "lacks the threads and child processes that the workload started: it was recorded without -f",
            "Record again with -f: RECORD.",
            EVERY_AXIS,
        ),
        Sign::MissingTaskFile => (
            "lacks the file of a thread or child process that the workload started",
            "Give the whole folder of -ff files, or record into one file: RECORD.",
            EVERY_AXIS,
        ),
        Sign::Filtered => {
            ("is filtered: calls that every program makes are missing", UNFILTERED, EVERY_AXIS)
        }
        Sign::SuccessesOnly => (
            "is filtered to successful calls (-z): failed calls and non-blocking connects are missing",
            UNFILTERED,
            &[Axis::Seccomp, Axis::Egress],
        ),
        Sign::NoMemoryCalls => {
            ("has no memory or signal set-up, so it may be filtered", UNFILTERED, &[])
        }
        Sign::CutMidLine => (
            "is truncated: it ends in the middle of a line, and what followed is missing",
            "Copy the file once strace has ended, or record again with RECORD.",
            EVERY_AXIS,
        ),
        Sign::ThirtyTwoBit => (
            "holds a 32-bit program, whose calls a 64-bit profile does not allow",
            "Use a 64-bit build and record it with RECORD.",
            &[Axis::Seccomp],
        ),
        Sign::UnplacedWrite => (
            "has a write to a relative path, and does not show the working directory",
            "State it in the request (`runtime: {cwd: /app}`), or record with -yy: RECORD.",
            &[Axis::Filesystem],
        ),
        Sign::UnreadableWrite => (
            "has writes whose file names strace could not read and printed as addresses",
            GIVE_PTRACE,
            &[Axis::Capabilities, Axis::Filesystem],
        ),
        Sign::UnreadableAddress => (
            "has network calls whose peers strace could not read and printed as addresses",
            GIVE_PTRACE,
            &[Axis::Capabilities, Axis::Egress],
        ),
        Sign::UnreadablePath => {
            ("has reads whose file names strace could not read", GIVE_PTRACE, &[])
        }
        Sign::UnknownCall => (
            "has calls that this version does not know, and that the profile will deny",
            "Update sandbox-harden and strace, and record again with RECORD.",
            &[],
        ),
        Sign::CutAnswer => (
            "has DNS answers that strace cut short, so a host may appear as an address, or have \
             its name only from the lookup just before it",
            "Record with longer strings: RECORD.",
            &[],
        ),
        Sign::GuessedOrder => (
            "has threads in separate files without times, so the order of their calls is inferred",
            "Record into one file: RECORD.",
            &[],
        ),
        Sign::Ring => (
            "uses io_uring: files and sockets opened through a ring do not show in a trace",
            "Turn io_uring off (for Node.js, UV_USE_IO_URING=0) and record again with RECORD.",
            &[],
        ),
        Sign::CopiedMove => (
            "has mv move a file between directories that become separate mounts, where it will \
             copy, with calls that the trace may lack",
            "Record with those directories mounted apart (`docker run --tmpfs /tmp`): RECORD.",
            &[],
        ),
        Sign::ManyTasks => (
            "has more tasks at once than are kept, so the user and directory of some are not known",
            SHORTER,
            &[Axis::Capabilities, Axis::Filesystem],
        ),
        Sign::ManyArguments => (
            "has more kinds of socket or personality than are kept, and the profile would deny the rest",
            SHORTER,
            &[Axis::Seccomp],
        ),
        Sign::ManyListeners => ("listens on more ports than are listed", SHORTER, &[]),
        Sign::ManyGains => {
            ("runs more programs that gain privileges than are listed", SHORTER, &[])
        }
        Sign::ManyObjects => (
            "has more open descriptors or IPC objects than are kept, so what it did with the rest may be missed",
            SHORTER,
            &[],
        ),
        Sign::ManyFindings => {
            ("has more failed attempts and other notes than are listed", SHORTER, &[])
        }
        Sign::ManyMoves => (
            "moves large directories more often than is followed, so the owners of their files are not known",
            SHORTER,
            &[],
        ),
        Sign::Retyped => (
            "has curly quotes or other marks from a text editor, which are read as what strace wrote",
            "Use the file that strace wrote: the editor may have changed more.",
            &[],
        ),
        Sign::StillRunning => {
            ("lacks the shutdown: the workload was never seen to exit", STOP_IT, &[])
        }
        Sign::Killed => ("lacks the shutdown: the workload was killed", STOP_IT, &[]),
    }
}
