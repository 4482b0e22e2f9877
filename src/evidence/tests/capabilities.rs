use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::*;
use crate::evidence::rules::Rule;
use crate::input::RuntimeFacts;

const OTHER_USER: &str = "fork() = 2\n2 setuid(7) = 0\n";

/// Calls on `FILES`, and what they need. `OTHER` starts process 2 as uid 7.
const CASES: &[(&str, &str)] = &[
    (r#"chown("/own/app.conf", 7, -1) = 0"#, "CHOWN"),
    (r#"chown("/own/app.conf", -1, 7) = 0"#, "CHOWN"),
    (r#"chown("/theirs/public", 7, 7) = 0"#, "CHOWN"),
    (r#"chown("/own/app.conf", 0, 0) = 0"#, ""),
    (r#"chown("/theirs/public", -1, -1) = 0"#, ""),
    (r#"open("/theirs/public", O_RDONLY) = 3"#, ""),
    (r#"open("/theirs/grouped", O_RDWR) = 3"#, ""),
    (r#"open("/theirs/secret", O_PATH) = 3"#, ""),
    (r#"open("/theirs/secret", O_RDONLY) = 3"#, "DAC_OVERRIDE"),
    (r#"open("/theirs/public", O_WRONLY) = 3"#, "DAC_OVERRIDE"),
    (r#"open("/own/frozen", O_WRONLY) = 3"#, "DAC_OVERRIDE"),
    (r#"creat("/theirs/new", 0644) = 3"#, "DAC_OVERRIDE"),
    (r#"unlink("/theirs/public") = 0"#, "DAC_OVERRIDE"),
    (r#"rename("/own/app.conf", "/theirs/moved") = 0"#, "DAC_OVERRIDE"),
    (r#"link("/theirs/public", "/own/link") = 0"#, "DAC_OVERRIDE"),
    (r#"execve("/theirs/secret", ["x"], 0x1) = 0"#, "DAC_OVERRIDE"),
    (r#"chdir("/closed") = 0"#, "DAC_OVERRIDE"),
    (r#"stat("/closed/inside", {st_mode=S_IFREG|0644, ...}) = 0"#, "DAC_OVERRIDE"),
    (r#"utimes("/theirs/public", NULL) = 0"#, "DAC_OVERRIDE"),
    (r#"open("/volume/file", O_WRONLY) = 3"#, "DAC_OVERRIDE?"),
    (r#"open("/theirs/secret", O_RDONLY) = -1 EACCES (Permission denied)"#, ""),
    (
        "mkdir(\"/own/d\", 0755) = 0\nchown(\"/own/d\", 7, 7) = 0\ncreat(\"/own/d/f\", 0644) = 3",
        "CHOWN DAC_OVERRIDE",
    ),
    (
        "umask(0277) = 022\nmkdir(\"/own/d\", 0777) = 0\ncreat(\"/own/d/f\", 0644) = 3",
        "DAC_OVERRIDE",
    ),
    ("setuid(7) = 0\nopen(\"/own/frozen\", O_WRONLY) = 3", "SETUID"),
    (
        "setresuid(-1, 7, -1) = 0\nsetresuid(-1, 0, -1) = 0\nchdir(\"/closed\") = 0",
        "DAC_OVERRIDE SETUID",
    ),
    ("setfsuid(7) = 0\nchdir(\"/closed\") = 0", "SETUID"),
    ("setgroups(1, [7]) = 0\nchown(\"/own/app.conf\", -1, 7) = 0", "SETGID"),
    (r#"open_by_handle_at(3, {handle_bytes=8}, O_RDONLY) = 4"#, "DAC_READ_SEARCH"),
    (r#"linkat(3</own/app.conf>, "", AT_FDCWD, "/own/b", AT_EMPTY_PATH) = 0"#, "DAC_READ_SEARCH?"),
    (r#"chmod("/own/app.conf", 02755) = 0"#, ""),
    (r#"chmod("/theirs/public", 0600) = 0"#, "FOWNER"),
    (r#"open("/theirs/public", O_RDONLY|O_NOATIME) = 3"#, "FOWNER"),
    (r#"unlink("/sticky/file") = 0"#, "FOWNER"),
    (
        "creat(\"/own/f\", 0600) = 3\nfchown(3, 7, 7) = 0\n\
         utimensat(3, NULL, [{tv_sec=1, tv_nsec=0}, UTIME_OMIT], 0) = 0",
        "CHOWN FOWNER",
    ),
    (r#"chmod("/theirs/public", 02755) = 0"#, "FOWNER FSETID"),
    ("OTHER kill(2, SIGTERM) = 0", "KILL SETUID"),
    ("OTHER pidfd_open(2, 0) = 3\npidfd_send_signal(3, SIGTERM, NULL, 0) = 0", "KILL SETUID"),
    ("clone(flags=CLONE_THREAD) = 2\n2 setuid(7) = 0\n2 tgkill(1, 1, SIGRT_1) = 0", "SETUID"),
    ("OTHER kill(0, SIGTERM) = 0", "KILL? SETUID"),
    ("OTHER kill(2, SIGCONT) = 0", "SETUID"),
    ("fork() = 2\n2 getpid() = 2\nkill(2, SIGTERM) = 0", ""),
    ("setuid(0) = 0\nsetgid(0) = 0\nsetresuid(-1, 0, -1) = 0", ""),
    ("setregid(7, 7) = 0", "SETGID"),
    ("prctl(PR_CAPBSET_DROP, CAP_KILL) = 0", "SETPCAP"),
    ("prctl(0x18, 0x5) = 0", "SETPCAP"),
    ("prctl(PR_CAPBSET_READ, CAP_KILL) = 1", ""),
    (
        "capset({version=3, pid=0}, {effective=0, permitted=1<<CAP_SYS_TIME, inheritable=0}) = 0",
        "SYS_TIME",
    ),
    (
        "capget({version=3, pid=0}, {effective=0, permitted=1<<CAP_KILL|1<<CAP_CHOWN}) = 0\n\
         capset({version=3, pid=0}, {effective=0, permitted=1<<CAP_KILL|1<<CAP_CHOWN}) = 0",
        "",
    ),
    ("ioctl(3</own/frozen>, FS_IOC_SETFLAGS, [FS_IMMUTABLE_FL]) = 0", "LINUX_IMMUTABLE"),
    (
        r#"bind(3, {sa_family=AF_INET, sin_port=htons(1023), sin_addr=inet_addr("0.0.0.0")}, 16) = 0"#,
        "NET_BIND_SERVICE",
    ),
    (
        r#"bind(3, {sa_family=AF_INET, sin_port=htons(1024), sin_addr=inet_addr("0.0.0.0")}, 16) = 0"#,
        "",
    ),
    (
        r#"bind(3, {sa_family=AF_INET, sin_port=htons(0), sin_addr=inet_addr("0.0.0.0")}, 16) = 0"#,
        "",
    ),
    ("setsockopt(3, SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, [1], 4) = 0", "NET_BROADCAST"),
    ("setsockopt(3, SOL_SOCKET, SO_MARK, [1], 4) = 0", "NET_RAW"),
    ("setsockopt(3, SOL_SOCKET, SO_DEBUG, [1], 4) = 0", "NET_ADMIN"),
    ("setsockopt(3, SOL_SOCKET, SO_PRIORITY, [6], 4) = 0", ""),
    (
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE) = 3\n\
         sendto(3, [{nlmsg_len=20, nlmsg_type=RTM_GETADDR}], 20, 0, NULL, 0) = 20",
        "",
    ),
    (
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE) = 3\n\
         sendto(3, [{nlmsg_len=20, nlmsg_type=RTM_NEWADDR}], 20, 0, NULL, 0) = 20",
        "NET_ADMIN",
    ),
    ("socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) = 3", "NET_RAW"),
    ("socket(AF_PACKET, SOCK_DGRAM, 0) = 3", "NET_RAW"),
    ("socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP) = 3", ""),
    ("setsockopt(3, SOL_IP, IP_TRANSPARENT, [1], 4) = 0", "NET_RAW"),
    ("mlock(0x1000, 4096) = 0", ""),
    ("mlockall(MCL_CURRENT) = 0", "IPC_LOCK?"),
    (
        "getrlimit(RLIMIT_MEMLOCK, {rlim_cur=64*1024, rlim_max=64*1024}) = 0\nmlock(0x1000, 65537) = 0",
        "IPC_LOCK",
    ),
    ("OTHER 2 shmget(1, 8, IPC_CREAT|0600) = 5\nshmat(5, NULL, 0) = 0x1000", "IPC_OWNER SETUID"),
    (
        "OTHER 2 semget(1, 8, IPC_CREAT|0600) = 5\nsemctl(5, 0, IPC_RMID, NULL) = 0",
        "SETUID SYS_ADMIN",
    ),
    (r#"finit_module(3, "", 0) = 0"#, "SYS_MODULE"),
    (r#"open("/dev/mem", O_RDONLY) = 3"#, "SYS_RAWIO"),
    (r#"chroot("/own") = 0"#, "SYS_CHROOT"),
    ("OTHER ptrace(PTRACE_SEIZE, 2, NULL, 0) = 0", "SETUID SYS_PTRACE"),
    ("OTHER open(\"/proc/2/environ\", O_RDONLY) = 3", "SETUID SYS_PTRACE"),
    ("OTHER open(\"/proc/2/status\", O_RDONLY) = 3", "SETUID"),
    ("acct(NULL) = 0", "SYS_PACCT"),
    (r#"mount("x", "/own", "tmpfs", 0, NULL) = 0"#, "SYS_ADMIN"),
    ("unshare(CLONE_NEWNS) = 0", "SYS_ADMIN"),
    ("unshare(CLONE_FS) = 0", ""),
    ("unshare(CLONE_NEWNS|CLONE_NEWUSER) = 0\nmount(\"x\", \"/own\", \"tmpfs\", 0, NULL) = 0", ""),
    (r#"sethostname("x", 1) = 0"#, "SYS_ADMIN"),
    (r#"setxattr("/own/app.conf", "trusted.x", "1", 1, 0) = 0"#, "SYS_ADMIN"),
    (r#"setxattr("/own/app.conf", "user.x", "1", 1, 0) = 0"#, ""),
    ("reboot(LINUX_REBOOT_MAGIC1, LINUX_REBOOT_MAGIC2, LINUX_REBOOT_CMD_HALT) = 0", "SYS_BOOT"),
    ("setpriority(PRIO_PROCESS, 0, 5) = 0", ""),
    ("setpriority(PRIO_PROCESS, 0, 5) = 0\nsetpriority(PRIO_PROCESS, 0, 0) = 0", "SYS_NICE"),
    ("sched_setscheduler(0, SCHED_FIFO, [1]) = 0", "SYS_NICE"),
    ("OTHER sched_setaffinity(2, 8, [0]) = 0", "SETUID SYS_NICE"),
    (
        "prlimit64(0, RLIMIT_NOFILE, {rlim_cur=4096, rlim_max=4096}, {rlim_cur=1024, rlim_max=4*1024}) = 0",
        "",
    ),
    (
        "prlimit64(0, RLIMIT_NOFILE, {rlim_cur=4097, rlim_max=4097}, {rlim_cur=1024, rlim_max=4*1024}) = 0",
        "SYS_RESOURCE",
    ),
    ("setrlimit(RLIMIT_CORE, {rlim_cur=0, rlim_max=0}) = 0", ""),
    ("fcntl(3, F_SETPIPE_SZ, 2097152) = 2097152", "SYS_RESOURCE?"),
    ("adjtimex({modes=ADJ_FREQUENCY, offset=0}) = 0", "SYS_TIME"),
    ("adjtimex({modes=0, offset=0}) = 0", ""),
    ("vhangup() = 0", "SYS_TTY_CONFIG"),
    (r#"mknod("/own/n", S_IFCHR|0600, makedev(0x1, 0x3)) = 0"#, "MKNOD"),
    (r#"mknod("/own/n", S_IFIFO|0600) = 0"#, ""),
    ("fcntl(3</theirs/public>, F_SETLEASE, F_RDLCK) = 0", "LEASE"),
    (
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT) = 3\n\
         sendto(3, [{nlmsg_len=20, nlmsg_type=AUDIT_USER_START}], 20, 0, NULL, 0) = 20",
        "AUDIT_WRITE?",
    ),
    (
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT) = 3\n\
         sendto(3, [{nlmsg_len=20, nlmsg_type=AUDIT_SET}], 20, 0, NULL, 0) = 20",
        "AUDIT_CONTROL",
    ),
    (
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT) = 3\n\
         bind(3, {sa_family=AF_NETLINK, nl_pid=0, nl_groups=0x000001}, 12) = 0",
        "AUDIT_READ",
    ),
    (r#"setxattr("/own/setuid", "security.capability", "x", 20, 0) = 0"#, "SETFCAP"),
    (r#"open("/sys/fs/smackfs/relabel-self", O_WRONLY) = 3"#, "MAC_OVERRIDE"),
    (r#"open("/sys/kernel/security/apparmor/.load", O_WRONLY) = 3"#, "MAC_ADMIN"),
    ("syslog(SYSLOG_ACTION_CLEAR) = 0", "SYSLOG"),
    ("timerfd_create(CLOCK_BOOTTIME_ALARM, 0) = 3", "WAKE_ALARM"),
    ("timerfd_create(CLOCK_MONOTONIC, 0) = 3", ""),
    (r#"open("/sys/power/wake_lock", O_WRONLY) = 3"#, "BLOCK_SUSPEND"),
    ("perf_event_open({type=PERF_TYPE_HARDWARE}, -1, 0, -1, 0) = 3", "PERFMON"),
    ("bpf(BPF_MAP_CREATE, {map_type=BPF_MAP_TYPE_HASH}, 72) = 3", "BPF"),
    ("clone3({flags=0, set_tid=[9], set_tid_size=1}, 88) = 9", "CHECKPOINT_RESTORE"),
];

/// Each line is a trace as above, then `=>` and what it needs.
const ONE_LINE_CASES: &str = r#"
faccessat2(AT_FDCWD, "/theirs", W_OK, AT_EACCESS) = 0 => DAC_OVERRIDE
access("/theirs", R_OK|X_OK) = 0 =>
access("/closed", 0x5) = 0 => DAC_OVERRIDE
inotify_add_watch(3, "/closed", IN_CREATE) = 1 => DAC_OVERRIDE
getxattr("/theirs/secret", "user.x", "1", 9) = 1 => DAC_OVERRIDE
sendto(3<UNIX:[9]>, "x", 1, 0, {sa_family=AF_UNIX, sun_path="/theirs/public"}, 110) = 1 => DAC_OVERRIDE
sendto(3<UNIX:[9]>, "sun_path=\"/theirs/public\"", 1, 0, NULL, 0) = 1 =>
fcntl(3</theirs/public>, F_SETFL, O_RDONLY|O_NOATIME) = 0 => FOWNER
ioctl(3, FS_IOC_GETFLAGS, [FS_APPEND_FL]) = 0; ioctl(3, FS_IOC_SETFLAGS, [0]) = 0 => LINUX_IMMUTABLE
fgetxattr(3, "trusted.x", "1", 9) = 1 => SYS_ADMIN
fanotify_mark(3, FAN_MARK_ADD|FAN_MARK_MOUNT, FAN_OPEN, AT_FDCWD, "/") = 0 => SYS_ADMIN
open("/proc/self/oom_score_adj", O_WRONLY) = 3; write(3, "-1\n", 3) = 3 => SYS_RESOURCE
write(3</proc/1/oom_score_adj>, "500", 3) = 3 =>
mq_open("q", O_RDWR|O_CREAT, 0600, {mq_flags=0, mq_maxmsg=11, mq_msgsize=8}) = 3 => SYS_RESOURCE?
unshare(CLONE_NEWUSER) = 0; write(3</proc/1/uid_map>, "0 0 1", 5) = 5 => SETFCAP
unshare(CLONE_NEWUSER) = 0; unshare(CLONE_NEWUSER) = 0; write(3</proc/1/uid_map>, "0 0 1", 5) = 5 =>
write(3</proc/2/uid_map>, "0 1000 9", 8) = 8 => SETUID
write(3</proc/2/gid_map>, "0 0 1", 5) = 5 => SETGID
sendmsg(3<UNIX:[9]>, {msg_control=[{cmsg_data={pid=1, uid=7, gid=7}}]}, 0) = 1 => SETGID? SETUID
fork() = 2; 2 prctl(PR_SET_DUMPABLE, SUID_DUMP_DISABLE) = 0; open("/proc/2/maps", O_RDONLY) = 3 => SYS_PTRACE
prctl(PR_SET_DUMPABLE, 0) = 0; open("/proc/1/maps", O_RDONLY) = 3 =>
open("/proc/self/stack", O_RDONLY) = 3 => SYS_ADMIN
open("/proc/self/map_files/1000-2000", O_RDONLY) = 3 => CHECKPOINT_RESTORE
setpriority(PRIO_USER, 7, 5) = 0 => SYS_NICE
mmap(NULL, 9000000, PROT_READ, MAP_PRIVATE|MAP_ANONYMOUS|MAP_LOCKED, -1, 0) = 0x1000 => IPC_LOCK?
setsockopt(3, SOL_IPV6, IPV6_HOPOPTS, "", 8) = 0 => NET_RAW
setsockopt(3, SOL_TCP, TCP_CONGESTION, "bbr", 3) = 0 => NET_ADMIN?
getsockopt(3, SOL_IP, IPT_SO_GET_INFO, "filter", [84]) = 0 => NET_ADMIN
sched_setscheduler(0, SCHED_IDLE, [0]) = 0; sched_setscheduler(0, SCHED_OTHER, [0]) = 0 => SYS_NICE
sched_setscheduler(0, SCHED_BATCH, [0]) = 0; sched_setscheduler(0, SCHED_IDLE, [0]) = 0 =>
fork() = 2; setpriority(PRIO_PROCESS, 2, 9) = 0; setpriority(PRIO_PROCESS, 2, 0) = 0 => SYS_NICE
stat("/theirs/public", {st_mode=S_IFREG|S_ISGID|0777, ...}) = 0; link("/theirs/public", "/own/l") = 0 => FOWNER
setsockopt(3, SOL_IP, IP_OPTIONS, "\203\7\4\177\0\0\1\1", 8) = 0 => NET_RAW
setsockopt(3, SOL_SOCKET, SO_TXTIME, "\v\0\0\0\0\0\0\0", 8) = 0 => NET_ADMIN
setsockopt(3, SOL_SOCKET, SO_TXTIME, "\1\0\0\0\0\0\0\0", 8) = 0 =>
open("/dev/cpu/0/msr", O_RDONLY) = 3 => SYS_RAWIO
"#;

/// The same, where another process's change of ids is an act too.
const CASES_BESIDE_A_KNOWN_ACT: [(&str, &str); 2] = [
    (
        "fork() = 2\n2 setgid(7) = 0\nprlimit64(2, RLIMIT_CORE, NULL, NULL) = 0",
        "SETGID SYS_RESOURCE",
    ),
    ("OTHER 2 shmget(1, 8, IPC_CREAT|0600) = 5\nshmget(1, 8, 0400) = 5", "IPC_OWNER SETUID"),
];

#[test]
fn each_rule_tells_a_need_from_a_false_hint() {
    let mut rules = BTreeSet::from([Rule::FileCapability.name()]);
    for case in ONE_LINE_CASES.trim().lines() {
        let (calls, expected) = case.split_once(" =>").unwrap();
        let behavior = listed(&calls.replace("; ", "\n"));
        assert_eq!(capabilities(&behavior), expected.trim(), "{calls}");
        rules.extend(behavior.privileged_acts.iter().map(|act| act.rule));
    }
    for (calls, expected) in CASES.iter().chain(&CASES_BESIDE_A_KNOWN_ACT) {
        let behavior = listed(&calls.replace("OTHER ", OTHER_USER));
        assert_eq!(capabilities(&behavior), *expected, "{calls}");
        rules.extend(behavior.privileged_acts.iter().map(|act| act.rule));
    }
    assert_eq!(rules, Rule::iter().map(Rule::name).collect(), "a rule has no case");
}

#[test]
fn the_manual_lists_every_rule() {
    let manual = include_str!("../../../docs/capabilities.md");
    for rule in Rule::iter() {
        assert!(manual.contains(&format!("`{}`", rule.name())), "{rule:?}");
    }
}

#[test]
fn an_act_cites_its_call_and_says_why() {
    let behavior = listed(r#"open("/theirs/public", O_WRONLY) = 3"#);
    let act = &behavior.privileged_acts[0];
    assert_eq!(act.what, "root opened /theirs/public for writing; it is 7:7, mode 644");
    assert_eq!(
        (act.seen.citations[0].line, &*act.seen.citations[0].subject),
        (5, "/theirs/public")
    );
}

#[test]
fn without_a_listing_unknown_owners_are_a_doubt_that_a_stat_can_settle() {
    let write = r#"open("/data/log", O_WRONLY) = 3"#;
    assert_eq!(capabilities(&unlisted(write)), "DAC_OVERRIDE?");
    let stat = |path, mode| {
        format!("stat(\"{path}\", {{st_mode={mode}, st_uid=7, st_gid=7, st_size=1}}) = 0\n")
    };
    assert_eq!(
        capabilities(&unlisted(&(stat("/data/log", "S_IFREG|0644") + write))),
        "DAC_OVERRIDE"
    );
    let key = "open(\"/etc/app.key\", O_RDONLY) = 3\nfstat(3, {st_mode=S_IFREG|0644, ...}) = 0";
    assert_eq!(capabilities(&unlisted(key)), "");
    assert_eq!(capabilities(&unlisted(&key.replace("0644", "0600"))), "DAC_OVERRIDE?");
    assert_eq!(capabilities(&unlisted("creat(\"/tmp/x\", 0600) = 3\nfchmod(3, 0644) = 0")), "");
}

#[test]
fn the_first_user_comes_from_the_request_then_the_trace_then_the_baseline() {
    let read_as = |stated, traced: &str, deployed| {
        let facts = |user| RuntimeFacts { user, ..RuntimeFacts::default() };
        let context =
            Context { stated: facts(stated), deployed: facts(deployed), ..Context::default() };
        let trace = whole(&format!("creat(\"/theirs/new\", 0644) = 3\n{traced}")).replacen(
            "1 getuid() = 0\n",
            "",
            1,
        );
        let behavior =
            read_files(&[("t", trace.as_bytes()), ("f", FILES.as_bytes())], &context).unwrap();
        (capabilities(&behavior), joined(&behavior.writes["/theirs"].writers))
    };
    let (root, other) = (("DAC_OVERRIDE".into(), "0".into()), (String::new(), "7".into()));
    assert_eq!(read_as(Some(7), "getuid() = 0", Some(0)), other);
    assert_eq!(
        read_as(None, "--- SIGCHLD {si_signo=SIGCHLD, si_pid=2, si_uid=7} ---", Some(0)),
        other
    );
    assert_eq!(read_as(None, "geteuid() = 0", Some(7)), root);
    assert_eq!(read_as(None, "", Some(7)), other);
    assert_eq!(read_as(None, "", None).0, "DAC_OVERRIDE?");
}

#[test]
fn a_refused_act_is_a_remark() {
    let behavior =
        listed("socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) = -1 EPERM (Operation not permitted)");
    assert_eq!(capabilities(&behavior), "");
    assert!(notes(&behavior).contains(
        "(CAP_NET_RAW) only ever failed (EPERM), so it is not granted. That is how a sandbox"
    ));
}

#[test]
fn a_setuid_program_is_a_gain_only_for_another_user() {
    let run = r#"execve("/own/setuid", ["x"], 0x1) = 0"#;
    assert!(listed(run).privilege_gains.is_empty());
    assert_eq!(
        joined(listed(&format!("setuid(7) = 0\n{run}")).privilege_gains.keys()),
        "/own/setuid"
    );
    let unseen = unlisted(&format!("setuid(7) = 0\n{run}\ngeteuid() = 0"));
    assert_eq!(joined(unseen.privilege_gains.keys()), "/own/setuid");
}
