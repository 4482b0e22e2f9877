use super::*;
use crate::evidence::excerpt;

const STDERR_START: &str =
    "execve(\"/usr/bin/app\", [\"app\"], 0x1) = 0\nbrk(NULL) = 0x1000\nchdir(\"/a\") = 0\n";

fn has_call(behavior: &Behavior, name: &str) -> bool {
    behavior.calls.keys().any(|call| call.name() == name)
}

#[test]
fn a_child_whose_lines_come_first_still_inherits_from_its_own_parent() {
    let behavior = unlisted(
        r#"fork() = 2
        chdir("/one") = 0
        2 chdir("/two") = 0
        vfork( <unfinished ...>
        2 vfork( <unfinished ...>
        4 mkdir("four/d", 0777) = 0
        3 mkdir("three/d", 0777) = 0
        <... vfork resumed>) = 3
        2 <... vfork resumed>) = 4"#,
    );
    assert_eq!(joined(behavior.writes.keys()), "/one/three /two/four");
}

#[test]
fn a_child_is_placed_when_its_clone_never_returns_or_returns_another_number() {
    for clone in
        ["vfork( <unfinished ...>", "fork() = 7", "fork() = 7 /* 900 in strace's PID NS */"]
    {
        let behavior =
            unlisted(&format!("chdir(\"/one\") = 0\n{clone}\n900 mkdir(\"d\", 0777) = 0"));
        assert_eq!(
            (joined(behavior.writes.keys()), behavior.settled.len()),
            ("/one".into(), 4),
            "{clone}"
        );
    }
}

#[test]
fn a_thread_that_execs_takes_over_its_process() {
    let behavior = listed(
        r#"clone(child_stack=0x1, flags=CLONE_VM|CLONE_FS|CLONE_THREAD) = 2
        2 execve("/theirs/secret", ["x"], 0x1 <pid changed to 1 ...>
        +++ superseded by execve in pid 2 +++
        <... execve resumed>) = 0"#,
    );
    assert_eq!((capabilities(&behavior), behavior.gaps), ("DAC_OVERRIDE".into(), vec![]));
}

#[test]
fn output_that_looks_like_calls_is_no_grant() {
    for mixed in [
        "write(1, \"x\\nreboot(1) = 0\\n\", 16x\nreboot(1) = 0\n) = 16\n",
        "write(1, \") = 21\\nreboot(1) = 0\\n\", 21) = 21\nreboot(1) = 0\n) = 21\n",
        "write(17, \"x\\n\"..., 16x\nreboot(1) = 0\n) = 16\n",
        "writev(2, [{iov_base=\"\\n\", iov_len=1}, {iov_base=\"reboot(1) = 0\\n\", iov_len=14}], 2\n\
        reboot(1) = 0\n) = 15\n",
        "fork() = 9\n[pid 8] write(1, \"[pid 9] reboot(1) = 0\\n\", 22 <unfinished ...>\n\
        [pid 9] reboot(1) = 0\n[pid 8] <... write resumed>) = 22\n[pid 9] exit(0) = ?\n[pid 9] \
        +++ exited with 0 +++\n",
        "fork() = 9\n[pid 8] write(1, \"reboot(1) = 0\\n\", 14other 1\n <unfinished ...>\n\
        reboot(1) = 0\n[pid 8] <... write resumed>) = 14\n",
        "reboot(1) is planned\n",
        "7 reboot(1) = 0\n",
    ] {
        let behavior = read_text(&format!("{STDERR_START}{mixed}mkdir(\"d\", 0777) = 0\n"));
        assert!(!has_call(&behavior, "reboot"), "{mixed}");
        assert!(
            !behavior.writes["/a"].seen.trusted && notes(&behavior).contains("is mixed"),
            "{mixed}"
        );
    }
    assert!(
        read_text(&format!("{STDERR_START}write(1, \"x\", 1) = 1\n"))
            .calls
            .values()
            .all(|seen| seen.trusted)
    );
}

#[test]
fn an_unfinished_write_hides_its_output_and_no_other_line() {
    let around = |text, line| {
        unlisted(&format!(
            "fork() = 2\nwrite(1, \"{text}\", 16 <unfinished ...>\n{line}\n<... write resumed>) = 16"
        ))
    };
    assert!(!has_call(&around("2 reboot(1) = 0\\n", "2 reboot(1) = 0"), "reboot"));
    let clean = around("2", "2 sync() = 0");
    assert!(has_call(&clean, "sync") && !notes(&clean).contains("is mixed"));
}

#[test]
fn a_call_survives_what_lands_in_its_line() {
    for broken in [
        "mkdir(\"d\", 0777strace: Process 9 attached\n) = 0\n",
        "mkdir(\"d\", 0777/usr/bin/strace: Process 9 attached\n <unfinished ...>\n[pid 8] <... mkdir resumed>) = 0\n",
        "mkdir(\"d\", 0777warning: low on disk\n) = 0\n",
        "working...[pid 8] mkdir(\"d\", 0777) = 0\n",
    ] {
        assert_eq!(
            joined(read_text(&format!("{STDERR_START}{broken}")).writes.keys()),
            "/a",
            "{broken}"
        );
    }
}

#[test]
fn unread_lines_are_counted_and_never_quoted() {
    let behavior =
        read_text(&format!("{START}password hunter2\n1 ???( <unfinished ...>\n1 garbled\n{END}"));
    assert_eq!(behavior.sources[0].unread_lines, 2);
    assert!(
        notes(&behavior).contains("Lines 5, 7 of t could not be read.")
            && !notes(&behavior).contains("hunter2")
    );
}

#[test]
fn a_call_that_strace_printed_as_a_number_is_named() {
    assert!(has_call(
        &unlisted("syscall_0x1b3(0x1, 0x58) = -1 ENOSYS (Function not implemented)"),
        "clone3"
    ));
}

#[test]
fn the_runtime_s_set_up_is_not_the_workload_s() {
    let behavior = read_text(
        r#"1 execve("/usr/sbin/runc", ["runc", "run"], 0x1) = 0
1 mkdir("/run/runc/x", 0711) = 0
1 clone(child_stack=NULL, flags=CLONE_NEWNS|SIGCHLD) = 2
2 execve("/proc/self/exe", ["runc", "init"], 0x1) = 0
2 mount("proc", "/x/proc", "proc", 0, NULL) = 0
2 pivot_root(".", ".") = 0
2 chdir("/app") = 0
2 setuid(7) = 0
2 execve("/app/run", ["run"], 0x1) = 0
2 brk(NULL) = 0x1000
2 creat("out/f", 0644) = 3
2 close(3) = 0
2 exit_group(0) = ?
1 unlink("/run/runc/x/state") = 0
"#,
    );
    assert_eq!(joined(behavior.calls.keys()), "brk close creat execve exit_group");
    assert_eq!(
        (capabilities(&behavior), joined(behavior.writes.keys())),
        (String::new(), "/app/out".into())
    );
    assert_eq!((behavior.user, behavior.gaps), (Some(7), vec![]));
}

#[test]
fn a_wrapper_counts_unless_it_is_there_for_the_recording() {
    let through = |option: &str| {
        let wrapper = format!(
            "1 execve(\"/usr/bin/setpriv\", [\"setpriv\", \"{option}\"], 0x1) = 0\n1 setresuid(7, 7, 7) = 0\n"
        );
        capabilities(&read_text(&(wrapper + &whole("").replace("getuid() = 0", "getuid() = 7"))))
    };
    assert_eq!([through("--reuid=7"), through("--bounding-set=-sys_ptrace")], ["SETUID", ""]);
}

#[test]
fn per_task_files_are_ordered_by_joins_and_a_missing_one_stops() {
    let main = format!(
        "{STDERR_START}clone(child_stack=0x1, flags=CLONE_FS|CLONE_THREAD) = 3\nmkdir(\"early/d\", 0777) = 0\n\
        futex(0x1, FUTEX_WAIT, 3, NULL) = 0\nmkdir(\"late/d\", 0777) = 0\nclose(3) = 0\nexit_group(0) = ?\n"
    );
    let files = [("t.3", &b"chdir(\"/b\") = 0\nexit(0) = ?\n"[..]), ("t.900", main.as_bytes())];
    let behavior = read_files(&files, &Context::default()).unwrap();
    assert_eq!(
        (joined(behavior.writes.keys()), behavior.settled.len()),
        ("/a/early /b/late".into(), 4)
    );
    assert_eq!(behavior.sources[0].name, "t.*");
    let lacking = main.replace("close(3) = 0", "fork() = 4");
    let behavior =
        read_files(&[files[0], ("t.900", lacking.as_bytes())], &Context::default()).unwrap();
    assert!(
        behavior.settled.is_empty()
            && notes(&behavior).contains("lacks the file of a thread or child")
    );
}

#[test]
fn an_excerpt_of_a_mixed_trace_shows_only_calls_and_paths() {
    let folder = tempfile::tempdir().unwrap();
    let filler = format!("1 read(3, \"{}\", 999) = 999\n", "x".repeat(999)).repeat(5000);
    let calls = r#"1 execve("/bin/sh", ["sh", "hunter2"], ["KEY=hunter2"]) = 0
1 write(1, "hunter2\nopen(hunter2) = 1\n", 26hunter2
open(hunter2) = 1
) = 26
1 mkdir("/a/d", 0777) = 0
1 sendto(3, "hunter2", 7, 0, {sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.9")}, 16) = 7
hunter2
"#;
    std::fs::write(folder.path().join("t"), format!("{START}{filler}{calls}")).unwrap();
    let behavior =
        read(&[NamedFile::new(folder.path(), "t")], &Context::default(), &mut |_, _| {}).unwrap();
    let citation = &behavior.writes["/a"].seen.citations[0];
    assert!(citation.file.landmarks.get().is_some_and(|marks| !marks.is_empty()));
    let lines = excerpt(citation, 4).unwrap();
    assert_eq!(lines[0], (5005, r#"1 execve("/bin/sh", …"#.into()));
    assert_eq!(lines[4], (5009, r#"1 mkdir("/a/d", …"#.into()));
    assert_eq!(lines.len(), 7);
    assert!(lines.iter().all(|(_, line)| !line.contains("hunter2")), "{lines:?}");
}

#[test]
fn an_excerpt_shows_paths_and_addresses_but_no_payload() {
    let shown = |calls: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("t"), whole(calls)).unwrap();
        let files = [NamedFile::new(folder.path(), "t")];
        let behavior = read(&files, &Context::default(), &mut |_, _| {}).unwrap();
        let lines = excerpt(&behavior.calls.values().next().unwrap().citations[0], 9).unwrap();
        joined(lines.into_iter().map(|(_, line)| line))
    };
    for (calls, expected) in [
        (r#"execve("/sh", ["hunter2"], ["K=hunter2"]) = 0"#, r#"execve("/sh", ["…"], ["…"]) = 0"#),
        (r#"sendto(3, "hunter2", 7, 0, {sin_addr=inet_addr("192.0.2.9")}, 16) = 7"#, "192.0.2.9"),
        (r#"stat("hunter2", 0x1) = -1 ENOENT (No such file or directory)"#, r#"stat("…", 0x1)"#),
        ("sendfile(1, 3, NULL, 99hunter2) = 7", "sendfile(…"),
        ("pause(key = hunter2\n) = 0", "pause(…"),
        ("sync() = 0", "sync() = 0"),
    ] {
        let shown = shown(calls);
        assert!(shown.contains(expected) && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn output_that_no_write_announced_still_marks_the_trace() {
    let behavior =
        read_text(&format!("{START}1 sendfile(1, 3, NULL, 991\n1 reboot(1) = 0\n) = 18\n{END}"));
    assert!(behavior.calls.values().all(|seen| !seen.trusted));
}

#[test]
fn named_arguments_mean_the_same() {
    let behavior = listed(
        r#"clone(child_stack=0x1, flags=SIGCHLD) = 2
        2 chdir(path="/theirs") = 0
        openat(dirfd=AT_FDCWD, pathname="own/f", flags=O_WRONLY|O_CREAT, mode=0644) = 3
        socket(domain=AF_INET, type=SOCK_DGRAM, protocol=IPPROTO_IP) = 4
        connect(sockfd=4, addr={sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.9")}, addrlen=16) = 0
        write(fd=4, buf="x", count=1) = 1
        setuid(uid=7) = 0"#,
    );
    assert_eq!(
        [joined(behavior.writes.keys()), joined(behavior.egress.keys()), capabilities(&behavior)],
        ["/own", "192.0.2.9:9/udp", "SETUID"]
    );
}
