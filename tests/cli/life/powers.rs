//! The margin holds every harmless call, and no use of a call that gives a new power.

use serde_json::{Value, json};

use super::*;
use crate::requests::{CONNECT, WRITE_STATE, trace, traced};

const FAST_OPEN: u64 = 0x2000_0000;

/// Whether the exported filter lets the call through with these arguments.
fn lets_through(scratch: &Scratch, call: &str, arguments: [u64; 6]) -> bool {
    let filter = scratch.run(&["derive", REQUEST, "--format", "seccomp"]).exits(0).json();
    let holds = |test: &Value| {
        let [index, value, second] = ["index", "value", "valueTwo"].map(|key| test[key].as_u64());
        let given = arguments[index.unwrap() as usize];
        match test["op"].as_str().unwrap() {
            "SCMP_CMP_EQ" => Some(given) == value,
            "SCMP_CMP_MASKED_EQ" => given & value.unwrap() == second.unwrap_or(0),
            other => panic!("{other}"),
        }
    };
    filter["syscalls"].as_array().unwrap().iter().any(|rule| {
        rule["action"] == "SCMP_ACT_ALLOW"
            && rule["names"].as_array().unwrap().contains(&json!(call))
            && rule["args"].as_array().into_iter().flatten().all(holds)
    })
}

#[test]
fn a_workload_that_starts_children_can_run_bash_tar_and_find() {
    let scratch = traced("", &[WRITE_STATE, FORK]);
    assert_allows(&scratch, "getpgrp creat getpgid fchdir fstatfs pkey_mprotect lgetxattr");
    let on_arm = scratch.read("app.strace").replace(
        "arch_prctl(ARCH_SET_FS, 0x7f000)",
        "faccessat(AT_FDCWD, \"/etc/ld.so.preload\", R_OK)",
    );
    scratch.write("app.strace", on_arm).edit(
        REQUEST,
        "evidence",
        "runtime: {arch: aarch64}\nevidence",
    );
    assert_allows(&scratch, "getpgid fchdir fstatfs pkey_mprotect lgetxattr");
    assert_refuses(&scratch, "getpgrp creat");
}

#[test]
fn a_server_that_never_connects_cannot_send_to_a_new_peer() {
    let server = traced("", &LISTEN);
    assert!(lets_through(&server, "sendto", [4, 1, 1, 0x4000, 0, 0]));
    assert!(!lets_through(&server, "sendto", [4, 1, 1, FAST_OPEN, 1, 16]));
    assert!(!lets_through(&server, "sendto", [4, 1, 1, 0, 1, 16]));
    assert_refuses(&server, "connect sendmsg sendmmsg");

    let sender = traced("", &[&LISTEN[..], &["sendto(4, \"\", 0, 0, NULL, 0) = 0"]].concat());
    assert!(lets_through(&sender, "sendmsg", [4, 1, 0, 0, 0, 0]));
    assert!(!lets_through(&sender, "sendmsg", [4, 1, FAST_OPEN, 0, 0, 0]));
    assert!(!lets_through(&sender, "sendmmsg", [4, 1, 1, FAST_OPEN, 0, 0]));
    assert!(lets_through(&traced("", &CONNECT), "sendto", [4, 1, 1, FAST_OPEN, 1, 16]));
}

#[test]
fn a_server_of_datagrams_can_answer_its_first_client() {
    let bind = LISTEN[1].replace("8080", "5353");
    let server = traced("", &["socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 4", &bind]);
    assert!(lets_through(&server, "sendto", [4, 1, 1, 0, 1, 16]));
}

#[test]
fn other_calls_lose_the_arguments_that_give_power() {
    let scratch = traced("", &[WRITE_STATE, FORK]);
    let cases = [
        // TCGETS, and TIOCSTI, which types into a terminal.
        ("ioctl", [0, 0x5401, 0], [0, 0x5412, 0]),
        // PR_SET_NAME, and PR_CAP_AMBIENT.
        ("prctl", [15, 0, 0], [47, 2, 0]),
        ("socketpair", [1, 0x80001, 0], [1, 2, 0]),
        ("mknodat", [0, 1, 0o010_600], [0, 1, 0o020_600]),
    ];
    for (call, harmless, powerful) in cases {
        let passes = |[a, b, c]: [u64; 3]| lets_through(&scratch, call, [a, b, c, 0, 0, 0]);
        assert_eq!((passes(harmless), passes(powerful)), (true, false), "{call}");
    }
}

#[test]
fn replay_tells_a_harmless_use_from_one_that_the_limit_refuses() {
    let scratch = traced("", &[WRITE_STATE, FORK]);
    let cases = [
        ("ioctl(1, TCGETS, 0x7ffc0) = -1 ENOTTY (Inappropriate ioctl for device)", 0),
        ("ioctl(4, BTRFS_IOC_CLONE or FICLONE, 3) = 0", 0),
        ("ioctl(4, 0x541b, [0]) = 0", 0),
        ("prctl(PR_SET_NAME, \"worker\") = 0", 0),
        ("socketpair(AF_UNIX, SOCK_STREAM|SOCK_CLOEXEC, 0, [4, 5]) = 0", 0),
        ("ioctl(4, SIOCGIFCONF, {ifc_len=0}) = 0", 1),
        ("prctl(PR_SET_DUMPABLE, SUID_DUMP_USER) = 0", 1),
        ("socketpair(AF_UNIX, SOCK_DGRAM, 0, [4, 5]) = 0", 1),
    ];
    for (call, status) in cases {
        scratch.write("later.strace", trace(&[call]));
        let run = scratch.run(&["replay", REQUEST, "later.strace"]).exits(status);
        assert_eq!(run.stdout.contains("beyond its limit"), status == 1, "{call}");
    }
}

#[test]
fn a_target_that_cannot_limit_arguments_gets_none_of_those_calls() {
    let unit = traced("target: systemd", &[&LISTEN[..], &[WRITE_STATE, FORK]].concat());
    assert_refuses(&unit, "ioctl prctl socketpair mknodat sendto sendmsg");
    assert_allows(&unit, "getpgrp creat");
}

#[test]
fn a_root_server_with_a_child_for_each_client_may_signal_it() {
    let child = FORK.replace("8 exit_group", "8 setuid(1000) = 0\n8 exit_group");
    let accept = "accept4(4, NULL, NULL, SOCK_CLOEXEC) = 5";
    let may_signal = |then: [&str; 2]| {
        let scratch = traced("runtime: {user: 0}", &[&LISTEN[..], &then].concat());
        scratch.items(REQUEST).contains_key("capability:CAP_KILL")
    };
    assert!(may_signal([accept, &child]));
    assert!(!may_signal([&child, accept]));
}
