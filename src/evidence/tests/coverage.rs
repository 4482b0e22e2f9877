use super::*;
use crate::catalog::Arch;
use crate::input::AuditFilter;

const ALL: &str = "seccomp capabilities egress filesystem";

#[test]
fn only_a_guess_unsettles_an_axis() {
    let without_cwd = whole(r#"mkdir("d", 0777) = 0"#).replace("getcwd", "read");
    for (trace, settled, words) in [
        (START.to_string() + "1 close(3) = 0\n", ALL, "never seen to exit"),
        (START.to_string() + "1 close(3) = 0\n1 epoll_wait(3, ", ALL, "never seen to exit"),
        (START.to_string() + "1 close(3) = 0\n1 +++ killed by SIGKILL +++\n", ALL, "was killed"),
        (whole("io_uring_enter(3, 1, 0, 0, NULL, 0) = 1"), ALL, "io_uring"),
        (whole("openat(AT_FDCWD, 0x7f00, O_RDONLY) = 3"), ALL, "SYS_PTRACE"),
        (whole("openat(AT_FDCWD, 0x7f00, O_WRONLY) = 3"), "seccomp egress", "SYS_PTRACE"),
        (whole("connect(3, 0x7f00, 16) = 0"), "seccomp filesystem", "SYS_PTRACE"),
        (without_cwd, "seccomp capabilities egress", "runtime: {cwd:"),
        (
            format!("{START}[ Process PID=1 runs in 32 bit mode. ]\n{END}"),
            "capabilities egress filesystem",
            "32-bit",
        ),
        (START.to_string() + "1 mkdir(\"/sr", "", "truncated"),
        (START.to_string() + "1 mkdir(\"/sr\n", "", "truncated"),
        (END.to_string(), "", "lacks the start-up"),
        (whole("fork() = 2"), "", "without -f"),
        (whole(r#"open("/lib/libc.so.6", O_RDONLY) = 3"#), "", "is filtered"),
        (whole("").replace("/usr/bin/app", "/usr/bin/docker"), "", "engine's client"),
    ] {
        let behavior = read_text(&trace);
        assert_eq!(joined(&behavior.settled), settled, "{trace}");
        assert!(
            notes(&behavior).contains(words) && notes(&behavior).contains("`strace -f"),
            "{}",
            notes(&behavior)
        );
    }
    assert_eq!(read_text(&whole("")).gaps, []);
}

#[test]
fn the_architecture_is_told_from_the_calls() {
    let arm = whole("set_tid_address(0x1) = 1\nmprotect(0x1, 4096, PROT_READ) = 0");
    let intel = whole("arch_prctl(ARCH_SET_FS, 0x1) = 0");
    assert_eq!(
        [&arm, &intel, &whole("")].map(|trace| read_text(trace).arch),
        [Some(Arch::Aarch64), Some(Arch::X86_64), None]
    );
}

pub fn record(exe: &str, number: u32, code: &str) -> String {
    format!(
        "type=SECCOMP msg=audit(1.0:1): auid=1 uid=0 gid=0 pid=40 comm=\"app\" exe={exe} sig=0 \
         arch=c000003e syscall={number} compat=0 ip=0x1 code={code}\n"
    )
}

#[test]
fn every_shape_of_audit_record_is_read() {
    let raw = record("\"/app\"", 49, "0x7ffc0000");
    for line in [
        raw.replace("type=SECCOMP msg=", "Jan  1 00:00:00 host kernel: [ 1.5] audit: type=1326 "),
        raw.replace("0000\n", "0000AUID=\"unset\" ARCH=x86_64 SYSCALL=bind\n"),
        raw.replace("0000\n", "0000\x1dAUID=\"unset\"\n"),
        raw.replace("\"/app\"", "2F617070"),
        "type=SECCOMP msg=audit(01/01/26 00:00:00.000:1) : auid=unset uid=root pid=40 comm=my app \
         exe=/app sig=SIG0 arch=x86_64 syscall=bind compat=0 ip=0x1 code=log \n"
            .into(),
        raw,
    ] {
        let behavior = read_text(&line);
        let (call, seen) = behavior.calls.first_key_value().unwrap();
        assert_eq!((call.name(), &*seen.citations[0].subject), ("bind", "/app"), "{line}");
        assert_eq!(capabilities(&behavior), "NET_BIND_SERVICE?");
        assert!(!notes(&behavior).contains("denials"), "{line}");
    }
}

#[test]
fn only_a_whole_log_of_a_profile_that_logs_everything_settles_calls() {
    let whole_log: String =
        [9, 158, 0, 257].map(|number| record("\"/app\"", number, "0x7ffc0000")).concat();
    assert_eq!(joined(&read_text(&whole_log).settled), "seccomp capabilities");
    for addition in [
        record("\"/app\"", 165, "0x50000"),
        "[ 1.5] kauditd_printk_skb: 7 callbacks suppressed\n".into(),
    ] {
        assert!(read_text(&(whole_log.clone() + &addition)).settled.is_empty(), "{addition}");
    }
}

#[test]
fn a_denial_adds_its_call_to_a_trace() {
    let (trace, log) = (
        whole("fchown(3</own/f>, -1, -1) = 0"),
        [161, 93].map(|call| record("\"/app\"", call, "0x50000")).concat(),
    );
    let behavior =
        read_files(&[("log", log.as_bytes()), ("t", trace.as_bytes())], &Context::default())
            .unwrap();
    assert_eq!(
        (capabilities(&behavior), joined(&behavior.settled)),
        ("SYS_CHROOT?".into(), ALL.into())
    );
}

#[test]
fn the_request_picks_the_workload_s_records() {
    let log = record("\"/app\"", 0, "0x7ffc0000") + &record("\"/bin/other\"", 169, "0x7ffc0000");
    assert!(notes(&read_text(&log)).contains(
        "/app (1), /bin/other (1). If some are not, pick the workload's with `audit: {exe: PATH}`"
    ));
    let picked = |exe: &str| {
        let audit = AuditFilter { exe: vec![exe.into()], ..AuditFilter::default() };
        read_files(&[("log", log.as_bytes())], &Context { audit, ..Context::default() })
    };
    assert_eq!(joined(picked("/app").unwrap().calls.keys()), "read");
    assert!(picked("/typo").unwrap_err().remedy.contains("/app (1)"));
}
