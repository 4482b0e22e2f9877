//! A generated deployment, trace and review, and the workspace that they make.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::deployment_files;
use crate::derive::ItemId;
use crate::export::Format;
use crate::review::VerdictKind;
use crate::workspace::{Location, Verdict, Workspace};

pub const DIRECTORIES: [&str; 6] =
    ["/data", "/data/keys", "/data/keys/new", "/run/app", "/srv/it's $a, 100%", "/tmp"];
pub const ADDRESSES: [&str; 3] = ["192.0.2.1", "192.0.2.200", "198.51.100.7"];
pub const PORTS: [u16; 2] = [80, 443];
pub const CALLS: [&str; 10] = [
    "clone",
    "clone3",
    "flock",
    "fstatfs",
    "keyctl",
    "mount",
    "personality",
    "ptrace",
    "socket",
    "statx",
];
/// Families, socket types, personalities and clone flags, on both sides of each limit.
pub const ARGUMENTS: [u64; 11] = [0, 1, 2, 3, 8, 10, 17, 40, 0x4_0000, 0x2_0011, 0x1000_0011];
const CAPABILITIES: [&str; 5] = ["CHOWN", "NET_RAW", "SETUID", "SYS_ADMIN", "SYS_CHROOT"];

const ACTS: [&str; 14] = [
    "flock(3, LOCK_EX) = 0",
    "keyctl(KEYCTL_JOIN_SESSION_KEYRING, NULL) = 1",
    "mount(\"none\", \"/mnt\", \"tmpfs\", 0, NULL) = 0",
    "ptrace(PTRACE_TRACEME) = -1 EPERM (Operation not permitted)",
    "personality(PER_LINUX32) = 0 (PER_LINUX)",
    "personality(PER_LINUX|ADDR_NO_RANDOMIZE) = 0 (PER_LINUX)",
    "socket(AF_UNIX, SOCK_STREAM, 0) = 9",
    "socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) = 9",
    "socket(AF_VSOCK, SOCK_STREAM, 0) = 9",
    "clone(child_stack=NULL, flags=CLONE_NEWUSER|SIGCHLD) = -1 EAGAIN (Resource temporarily unavailable)",
    "clone3({flags=CLONE_VM|CLONE_SIGHAND|CLONE_THREAD, exit_signal=0}, 88) = -1 EAGAIN (Try again)",
    "statx(AT_FDCWD, \"/absent\", 0, STATX_ALL, 0x7ffc0) = -1 ENOENT (No such file or directory)",
    "fchownat(AT_FDCWD, \"/tmp/owned\", 5, 5, 0) = 0",
    "setuid(0) = 0",
];

#[derive(Clone, Debug)]
pub struct Deployment {
    /// The export format that is applied over it.
    pub format: Format,
    /// A profile in plain OCI form; a unit takes its refused calls alone.
    pub seccomp: Value,
    pub capabilities: Vec<&'static str>,
    pub readonly: bool,
    /// For each target: whether it is a tmpfs, and whether it is read-only.
    pub mounts: BTreeMap<&'static str, (bool, bool)>,
    /// Blocks with a port; none is open egress. An engine knows only open and none.
    pub egress: Option<Vec<(&'static str, u16)>>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub deployment: Deployment,
    lines: Vec<String>,
    /// For the items in turn: whether the reviewer wants it granted.
    wishes: Vec<bool>,
    pub may_relax: bool,
}

fn seccomp() -> impl Strategy<Value = Value> {
    let operator = select(vec!["EQ", "NE", "LT", "LE", "GT", "GE", "MASKED_EQ"]);
    let condition = (0..2u8, operator, select(ARGUMENTS.to_vec()))
        .prop_map(|(index, operator, value)| {
            json!({"index": index, "op": format!("SCMP_CMP_{operator}"), "value": value, "valueTwo": 0})
        });
    let action = || {
        select(vec![
            "SCMP_ACT_ALLOW",
            "SCMP_ACT_ALLOW",
            "SCMP_ACT_LOG",
            "SCMP_ACT_ERRNO",
            "SCMP_ACT_KILL_PROCESS",
        ])
    };
    let rule = (select(CALLS.to_vec()), action(), vec(condition, 0..3))
        .prop_map(|(call, action, args)| json!({"names": [call], "action": action, "args": args}));
    (action(), vec(rule, 0..8)).prop_map(|(default, mut rules)| {
        let others: Vec<_> = crate::catalog::Syscall::all()
            .map(|call| call.name())
            .filter(|name| !CALLS.contains(name))
            .collect();
        rules.push(json!({"names": others, "action": "SCMP_ACT_ALLOW"}));
        json!({"defaultAction": default, "syscalls": rules})
    })
}

fn deployment(formats: Vec<Format>) -> impl Strategy<Value = Deployment> {
    let mounts = btree_map(select(DIRECTORIES.to_vec()), any::<(bool, bool)>(), 0..4);
    let egress = proptest::option::of(vec(
        (select(vec!["192.0.2.0/25", "192.0.2.0/24", "198.51.100.7/32"]), select(PORTS.to_vec())),
        0..3,
    ));
    (
        select(formats),
        seccomp(),
        subsequence(CAPABILITIES.to_vec(), 0..=5),
        any::<bool>(),
        mounts,
        egress,
    )
        .prop_map(|(format, seccomp, capabilities, readonly, mounts, egress)| Deployment {
            format,
            seccomp,
            capabilities,
            readonly,
            mounts,
            egress,
        })
}

pub fn cases(formats: &[Format]) -> impl Strategy<Value = Case> + use<> {
    let write = select(DIRECTORIES.to_vec()).prop_map(|directory| {
        format!("openat(AT_FDCWD, \"{directory}/file\", O_WRONLY|O_CREAT, 0644) = 5")
    });
    let connect =
        (select(ADDRESSES.to_vec()), select(PORTS.to_vec())).prop_map(|(address, port)| {
            let peer = format!(
                "{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr(\"{address}\")}}"
            );
            format!("socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 4\n7 connect(4, {peer}, 16) = 0")
        });
    let line =
        prop_oneof![2 => select(ACTS.to_vec()).prop_map(String::from), 1 => write, 1 => connect];
    (
        deployment(formats.to_vec()),
        vec(line, 0..14),
        vec(proptest::bool::weighted(0.8), 24),
        any::<bool>(),
    )
        .prop_map(|(deployment, lines, wishes, may_relax)| Case {
            deployment,
            lines,
            wishes,
            may_relax,
        })
}

pub struct Reviewed {
    pub folder: tempfile::TempDir,
    pub baseline_files: Vec<&'static str>,
    pub workspace: Workspace,
    pub relaxed: Vec<ItemId>,
}

impl Case {
    pub fn review(&self) -> Reviewed {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        let files = deployment_files::of(&self.deployment);
        files.iter().for_each(|(name, text)| write(name, text));
        let baseline_files: Vec<_> = files
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| *name != deployment_files::REFERRED_PROFILE)
            .collect();
        let start = [
            "execve(\"/app/run\", [\"run\"], 0x7ffc0 /* 3 vars */) = 0",
            "brk(NULL) = 0x55d000",
            "arch_prctl(ARCH_SET_FS, 0x7f000) = 0",
            "mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, -1, 0) = 0x7f000",
            "openat(AT_FDCWD, \"/etc/ld.so.cache\", O_RDONLY) = 3",
            "close(3) = 0",
        ];
        let lines = start
            .into_iter()
            .chain(self.lines.iter().map(String::as_str))
            .chain(["exit_group(0) = ?", "+++ exited with 0 +++"]);
        write("app.strace", &lines.map(|line| format!("7 {line}\n")).collect::<String>());
        let request = json!({
            "workload": {"skill_ref": "app@1"},
            "baseline": {"files": baseline_files}, "evidence": "app.strace", "runtime": {"user": 0},
        });
        write("request.json", &request.to_string());

        let location =
            Location { request: Some(folder.path().join("request.json")), ..Location::default() };
        let mut workspace = Workspace::open(location, &mut |_, _| {}).unwrap();
        assert_eq!(workspace.proposal().obstacles, []);
        let items = workspace.proposal().items.iter().filter(|item| item.id != ItemId::SignOff);
        let verdict = |(item, is_wanted): (&crate::derive::Item, &bool)| {
            let kind = match item.conflict {
                Some(_) if *is_wanted && self.may_relax => VerdictKind::Relax,
                None if *is_wanted || item.id == ItemId::Allowlist => VerdictKind::Accept,
                _ => VerdictKind::Reject,
            };
            Verdict {
                manner: Default::default(),
                item: item.id.clone(),
                kind,
                note: Some("yes: it's \"$HOME\", 100% \\\nExecStart=`x` | <b>\\".into()),
            }
        };
        let verdicts: Vec<_> = items.zip(self.wishes.iter().cycle()).map(verdict).collect();
        assert_eq!(
            workspace.record("reviewer-a", &verdicts, None, SystemTime::now()).unwrap().save_error,
            None
        );
        let relaxed = verdicts
            .into_iter()
            .filter(|verdict| verdict.kind == VerdictKind::Relax)
            .map(|verdict| verdict.item)
            .collect();
        Reviewed { folder, baseline_files, workspace, relaxed }
    }
}

impl Reviewed {
    pub fn render(&self, format: Format) -> crate::input::Result<crate::export::Rendered> {
        format.render(&self.workspace.subject(&self.workspace.profile(), None))
    }
}
