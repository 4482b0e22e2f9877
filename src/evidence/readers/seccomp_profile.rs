//! A seccomp profile that a recorder wrote: the Security Profiles Operator or its `spoc`,
//! oci-seccomp-bpf-hook, or Inspektor Gadget's advise_seccomp.

use std::collections::{BTreeMap, BTreeSet};

use super::document::Document;
use super::{Claims, Observed, Reader, Tool};
use crate::catalog::{Arch, Syscall};
use crate::evidence::gaps;
use crate::evidence::ledger::Place;
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::Axis;

pub const TOOL: Tool = Tool {
    id: "seccomp-profile",
    name: "recorded seccomp profile",
    claims: Claims::File(|head| head.contains("defaultAction") && head.contains("SCMP_ACT_")),
    records_capabilities: false,
    start: || Box::<Profiles>::default(),
};

/// What `spoc record` adds for the runtime's sake: in every release, then in early and in later ones.
const PADDING: [&str; 3] = [
    "access arch_prctl brk capget capset chdir close close_range dup2 dup3 epoll_ctl epoll_pwait execve \
    exit_group faccessat2 fchdir fchown fcntl fstat fstatfs futex getdents64 getegid geteuid getgid getpid \
    getppid getuid ioctl lseek mmap mount mprotect nanosleep newfstatat openat openat2 pivot_root prctl \
    pselect6 read readlink rt_sigaction rt_sigprocmask rt_sigreturn set_robust_list set_tid_address setgid \
    setgroups sethostname setresgid setresuid setsid setuid statfs statx tgkill umask umount2 write",
    "getcwd getrandom prlimit64 rseq select stat uname",
    "chmod chown clone epoll_create1 fchmodat fchownat gettid keyctl mkdirat mknodat munmap pipe2 pread64 \
    readlinkat sched_getaffinity sched_yield seccomp setns sigaltstack symlinkat unlinkat unshare utimensat",
];

#[derive(Default)]
struct Profiles {
    document: Document,
    /// By line, the containers that Inspektor Gadget names in a comment before each profile.
    headings: BTreeMap<u64, String>,
}

impl Reader for Profiles {
    fn read_line(&mut self, line: &str, place: Place<'_>, _: &mut Observed<'_>) -> Result<()> {
        let heading = line.strip_prefix("//");
        self.headings.extend(heading.map(|name| (place.line, name.trim().to_string())));
        let separator = if self.headings.len() > 1 { "---" } else { "" };
        self.document.add_line(heading.map_or(line, |_| separator), place)
    }

    fn finish(self: Box<Self>, seen: &mut Observed<'_>) -> Result<()> {
        for object in self.document.objects()? {
            let profile = if object.has("spec") { object.get("spec") } else { object.clone() };
            let Some(rules) = Rules::of(&profile)? else { continue };
            let labels = object.at("metadata.labels");
            let names = [labels.get("spo.x-k8s.io/container-id"), object.at("metadata.name")];
            let heading =
                self.headings.range(..=object.line).next_back().map(|(_, name)| name.as_str());
            if seen.picks(names.iter().find_map(Node::as_text).or(heading).unwrap_or_default()) {
                self.add(&profile, &rules, seen)?;
                if labels.has("spo.x-k8s.io/partial") {
                    let remedy = "Delete the ProfileRecording, and give the merged profile.";
                    seen.gap(
                        "is a partial profile, from one replica of several",
                        remedy,
                        &[Axis::Seccomp],
                    );
                }
            }
        }
        Ok(())
    }
}

impl Profiles {
    fn add(&self, profile: &Node, rules: &Rules, seen: &mut Observed<'_>) -> Result<()> {
        let names: BTreeSet<_> = rules.calls.iter().filter_map(Node::as_text).collect();
        let has_all = |list: &&str| list.split_whitespace().all(|name| names.contains(name));
        let lists = PADDING.into_iter().filter(has_all).filter(|_| has_all(&PADDING[0]));
        let padding: BTreeSet<_> = lists.flat_map(str::split_whitespace).collect();
        let made: Vec<_> = names.difference(&padding).filter_map(Syscall::named).collect();
        let arch = architecture(&profile.get("architectures").texts()?, &made);
        arch.into_iter().for_each(|arch| seen.architecture(arch));
        for call in &rules.calls {
            let name = call.text()?;
            if Syscall::named(name).zip(arch).is_none_or(|(call, arch)| call.exists_on(arch)) {
                seen.call(name, padding.contains(name), self.document.place(call));
            }
        }
        seen.covers(Axis::Seccomp);
        if !padding.is_empty() {
            let what =
                "holds the calls that spoc adds to every profile, which the workload may not make";
            seen.gap(what, "Record again with `spoc record --no-base-syscalls`.", &[]);
        }
        if rules.extends_another || !profile.get("baseProfileName").text()?.is_empty() {
            let what = "only adds to another profile, so it lacks the calls which that one names";
            seen.gap(what, "Record again without a base or input profile.", &[Axis::Seccomp]);
        } else if !names.contains("execve") {
            let what = "lacks the start-up: it has no execve, so the recorder was started later";
            seen.gap(what, "Start the recorder, and then the workload.", &[Axis::Seccomp]);
        }
        Ok(())
    }
}

/// Inspektor Gadget names the three of x86 on any machine, so then the calls must tell.
fn architecture(named: &[String], calls: &[Syscall]) -> Option<Arch> {
    let has = |arch: Arch| named.iter().any(|name| arch.seccomp_names().contains(&name.as_str()));
    match (has(Arch::X86_64), has(Arch::Aarch64)) {
        (false, true) => Some(Arch::Aarch64),
        (true, false) if named.len() == 1 => Some(Arch::X86_64),
        _ => gaps::architecture(calls.iter()),
    }
}

struct Rules {
    calls: Vec<Node>,
    /// oci-seccomp-bpf-hook adds its one rule to those of an input profile.
    extends_another: bool,
}

impl Rules {
    /// None for a profile that somebody wrote: a recorder only allows calls, and sets no conditions.
    fn of(profile: &Node) -> Result<Option<Self>> {
        let rules = profile.get("syscalls").items()?;
        let denies =
            profile.get("defaultAction").as_text().is_some_and(|action| action != "SCMP_ACT_ALLOW");
        if !denies || !rules.last().is_some_and(is_plain) {
            return Ok(None);
        }
        let extends_another = !rules.iter().all(is_plain);
        let mut calls = Vec::new();
        for rule in &rules[if extends_another { rules.len() - 1 } else { 0 }..] {
            calls.extend(rule.get("names").items()?);
            calls.extend(
                rule.get("name")
                    .one_or_more()?
                    .into_iter()
                    .filter(|name| name.as_text() != Some("")),
            );
        }
        Ok(Some(Self { calls, extends_another }))
    }
}

fn is_plain(rule: &Node) -> bool {
    let is_empty =
        |node: Node| node.entries().or_else(|_| node.items()).is_ok_and(|all| all.is_empty());
    rule.get("action").as_text() == Some("SCMP_ACT_ALLOW")
        && ["args", "includes", "excludes"].into_iter().all(|key| is_empty(rule.get(key)))
}
