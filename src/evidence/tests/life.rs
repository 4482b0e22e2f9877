//! What a trace shows of a workload's life.

use super::*;
use crate::evidence::{Exit, Signal};

const LOADER: &str = r#"1 execve("/usr/bin/app", ["app"], 0x1 /* 1 var */) = 0
1 brk(NULL) = 0x1000
1 openat(AT_FDCWD</>, "/lib/libc.so.6", O_RDONLY) = 3</lib/libc.so.6>
1 mmap(NULL, 9, PROT_READ|PROT_EXEC, MAP_PRIVATE, 3</lib/libc.so.6>, 0) = 0x2000
"#;
const ACCEPT: &str = "1 accept4(3, NULL, NULL, 0) = 4\n";

fn from_outside(pid: u32, signal: &str) -> String {
    format!("{pid} --- {signal} {{si_signo={signal}, si_code=SI_USER, si_pid=0, si_uid=0}} ---\n")
}

#[test]
fn a_run_died_if_it_failed_before_anything_asked_it_to_stop() {
    let (term, usr1) = (from_outside(1, "SIGTERM"), from_outside(1, "SIGUSR1"));
    let daemon = "1 fork() = 2\n2 setsid() = 2\n1 exit_group(0) = ?\n";
    for (calls, exit, has_died) in [
        ("1 exit_group(0) = ?", Exit::Status(0), false),
        ("1 exit_group(-1) = ?", Exit::Status(255), true),
        ("1 +++ exited with 2 +++", Exit::Status(2), true),
        ("1 getpid() = 1", Exit::Unseen, false),
        (
            "1 +++ killed by SIGSEGV (core dumped) +++",
            Exit::Killed("SIGSEGV".parse().unwrap()),
            true,
        ),
        ("1 +++ killed by SIGKILL +++", Exit::Killed(Signal::KILL), false),
        ("1 +++ killed by SIGINT +++", Exit::Killed(Signal::INT), false),
        (&format!("{term}1 exit_group(143) = ?"), Exit::Status(143), false),
        (&format!("{usr1}1 exit_group(1) = ?"), Exit::Status(1), false),
        (&format!("{usr1}{ACCEPT}1 exit_group(1) = ?"), Exit::Status(1), true),
        (
            "1 rt_sigtimedwait([TERM], NULL, NULL, 8) = 15 (SIGTERM)\n1 exit_group(1) = ?",
            Exit::Status(1),
            false,
        ),
        ("1 fork() = 2\n2 exit_group(1) = ?\n1 exit_group(0) = ?", Exit::Status(0), false),
        (
            &format!(
                "1 fork() = 2\n2 getpid() = 2\n1 exit_group(1) = ?\n{}",
                from_outside(2, "SIGTERM")
            ),
            Exit::Status(1),
            true,
        ),
        (&format!("{daemon}2 exit_group(1) = ?"), Exit::Status(1), true),
        (&format!("{daemon}2 getpid() = 2"), Exit::Unseen, false),
    ] {
        let endings = read_text(&format!("{START}{}\n", calls.trim_end())).life.endings;
        let found: Vec<_> = endings.iter().map(|end| (end.exit, end.has_died())).collect();
        assert_eq!(found, [(exit, has_died)], "{calls}");
    }
}

#[test]
fn a_run_is_in_the_loader_until_its_program_does_something() {
    for (calls, is_in_loader) in [
        ("1 close(3</lib/libc.so.6> <detached ...>", true),
        ("1 exit_group(127) = ?", true),
        ("1 exit_group(0) = ?", false),
        ("1 getpid() = 1", false),
        ("1 open(\"/etc/app.conf\", O_RDONLY) = 4", false),
        (&format!("1 getpid() = 1\n{LOADER}"), true),
        (&format!("{ACCEPT}{LOADER}"), false),
    ] {
        let life = read_text(&format!("{LOADER}{}\n", calls.trim_end())).life;
        assert_eq!(life.endings[0].is_in_loader, is_in_loader, "{calls}");
    }
}

#[test]
fn a_runtimes_own_end_is_not_the_workloads() {
    let life = read_text(
        r#"1 execve("/usr/sbin/runc", ["runc"], 0x1) = 0
1 fork() = 2
2 pivot_root(".", ".") = 0
2 execve("/usr/bin/app", ["app"], 0x1) = 0
2 getpid() = 1
2 exit_group(3) = ?
1 exit_group(0) = ?
"#,
    )
    .life;
    assert_eq!((life.endings[0].exit, life.endings[0].citation.line), (Exit::Status(3), 6));
    assert_eq!(
        (joined(life.programs.keys()), life.processes_started.count),
        ("/usr/bin/app".into(), 0)
    );
}

#[test]
fn programs_keep_their_names_and_code_files_are_resolved() {
    let life = unlisted(
        r#"readlink("/usr/bin/sh", "dash", 99) = 4
        execve("/usr/bin/sh", ["sh"], 0x1) = 0
        open("/lib/a.so", O_RDONLY) = 3
        mmap(NULL, 9, 0x5, 0x2, 3, 0) = 0x1000
        mmap(NULL, 9, PROT_READ, MAP_PRIVATE, 4</srv/table>, 0) = 0x1000
        mmap(NULL, 9, PROT_READ|PROT_EXEC, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x1000"#,
    )
    .life;
    assert_eq!(joined(life.programs.keys()), "/usr/bin/app /usr/bin/sh");
    assert_eq!(joined(life.code_files.keys()), "/lib/a.so /usr/bin/app /usr/bin/dash");
    assert!(!life.has_unlisted_code);
    assert!(
        unlisted("mmap(NULL, 9, PROT_EXEC, MAP_PRIVATE, 7, 0) = 0x1000").life.has_unlisted_code
    );
}

#[test]
fn signals_count_however_they_are_handled_and_received() {
    let life = unlisted(
        r#"rt_sigaction(SIGHUP, {sa_handler=0x55d0, sa_mask=[], sa_flags=0}, NULL, 8) = 0
        rt_sigaction(SIGPIPE, {sa_handler=SIG_IGN, sa_mask=[], sa_flags=0}, {sa_handler=0x55d0}, 8) = 0
        rt_sigaction(SIGINT, NULL, {sa_handler=0x55d0}, 8) = 0
        rt_sigaction(35, {sa_handler=0x55d0}, NULL, 8) = 0
        rt_sigtimedwait([USR1 TERM], {si_signo=SIGUSR1}, NULL, 8) = 10 (SIGUSR1)
        signalfd4(-1, [USR2], 8, 0) = 5<signalfd:[USR2]>
        read(5<signalfd:[USR2]>, "\f\0\0\0"..., 128) = 128
        --- SIGALRM {si_signo=SIGALRM, si_code=SI_KERNEL} ---
        accept(3, NULL, NULL) = 4"#,
    )
    .life;
    assert_eq!(joined(life.signals_handled.keys()), "SIGHUP SIGUSR1 SIGUSR2 SIGTERM SIGRT_3");
    assert_eq!(joined(life.signals_received.keys()), "SIGUSR1 SIGUSR2 SIGALRM");
}

#[test]
fn signals_among_one_programs_processes_are_no_reload_or_log_rotation() {
    let tool = "2 execve(\"/usr/bin/app\", [\"app\", \"reopen\"], 0x1 /* 1 var */) = 0\n";
    for (child, received) in [("2 getpid() = 2\n", ""), (tool, "SIGHUP SIGUSR1")] {
        let sent = ["SIGUSR1", "SIGHUP"].map(|it| from_outside(1, it).replace("pid=0", "pid=2"));
        let calls = format!("{LOADER}1 fork() = 2\n{child}{}{ACCEPT}", sent.concat());
        assert_eq!(joined(read_text(&calls).life.signals_received.keys()), received);
    }
}

#[test]
fn clients_are_callers_and_not_answers() {
    let peer = r#"{sa_family=AF_INET, sin_port=htons(123), sin_addr=inet_addr("192.0.2.1")}"#;
    let receive = format!("recvfrom(3, \"x\", 1, 0, {peer}, [16]) = 1");
    let socket = "socket(AF_INET, SOCK_DGRAM, 0) = 3";
    for (calls, counts) in [
        (
            "listen(3<UNIX-STREAM:[1,\"/run/s\"]>, 5) = 0\naccept(3, NULL, NULL) = -1 EAGAIN (x)",
            (1, 0),
        ),
        (ACCEPT, (0, 1)),
        (&format!("{socket}\nbind(3, {}, 16) = 0\n{receive}", peer.replace("123", "5353")), (1, 1)),
        (&format!("{socket}\nsendto(3, \"x\", 1, 0, {peer}, 16) = 1\n{receive}"), (0, 0)),
    ] {
        let life = unlisted(calls).life;
        assert_eq!((life.listened.count, life.clients.count), counts, "{calls}");
    }
}

#[test]
fn the_resolvers_own_question_for_the_host_name_is_no_look_up() {
    let (name, hosts) = ("uname({sysname=\"Linux\"}) = 0", "open(\"/etc/hosts\", O_RDONLY) = 3");
    let count = |calls: String| unlisted(&calls).life.own_name_lookups.count;
    assert_eq!(count(format!("{name}\n{hosts}")), 1);
    assert_eq!(count(format!("open(\"/etc/resolv.conf\", O_RDONLY) = 3\n{name}\n{hosts}")), 0);
}

#[test]
fn only_an_empty_directory_counts_as_checked() {
    let stat = |path: &str| format!("stat(\"{path}\", {{st_mode=S_IFDIR|0755, ...}}) = 0\n");
    for (calls, checked) in [
        (stat("/own/sub"), "/own/sub"),
        (r#"statfs("/var/run", {f_type=TMPFS_MAGIC}) = 0"#.into(), "/run"),
        (r#"unlink("/own/sub/x") = -1 ENOENT (No such file or directory)"#.into(), "/own/sub"),
        (r#"mkdir("/own/sub", 0777) = -1 EEXIST (File exists)"#.into(), "/own/sub"),
        (stat("/own") + &stat("/unlisted"), ""),
        (stat("/own/sub") + r#"open("/own/sub/a/mounted", O_RDONLY) = 3"#, ""),
        (stat("/own/sub") + r#"chroot("/own/sub") = 0"#, ""),
    ] {
        assert_eq!(joined(listed(&calls).life.checked_directories.keys()), checked, "{calls}");
    }
}
