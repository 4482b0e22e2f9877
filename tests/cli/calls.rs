//! Which calls a profile allows, and what the others answer.

use serde_json::{Value, json};

use crate::profiles::*;
use crate::requests::*;
use crate::support::{Scratch, strings};

fn seccomp_rules(scratch: &Scratch, call: &str) -> Vec<Value> {
    let profile =
        scratch.run(&["export", REQUEST, "--draft", "--format", "seccomp"]).exits(0).json();
    profile["syscalls"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| strings(&rule["names"]).contains(&call))
        .cloned()
        .collect()
}

#[test]
fn a_trace_gives_its_own_calls_and_no_others_of_note() {
    let profile = traced("", &["flock(3, LOCK_EX) = 0"]).derive(REQUEST);
    assert!(allows(&profile, "flock") && allows(&profile, "exit") && allows(&profile, "fstatfs"));
    assert!(!allows(&profile, "socket") && !allows(&profile, "mkdir"));
}

#[test]
fn a_named_base_gives_that_profile_with_its_limits_and_a_delta() {
    let scratch =
        traced("seccomp_base: docker-default", &["keyctl(KEYCTL_JOIN_SESSION_KEYRING, NULL) = 1"]);
    let items = scratch.items(REQUEST);
    assert!(items["seccomp:allowlist"]["reason"].as_str().unwrap().contains("Docker default"));
    assert_eq!(
        (&items["syscall:keyctl"]["basis"], &items["syscall:ptrace"]["basis"]),
        (&json!("observed"), &json!("assumed"))
    );
    let profile = draft(&scratch);
    let allowed = strings(&profile["seccomp"]["allowed_syscalls"]);
    // Docker's default admits the first, ties the second to a capability, and denies the third.
    let answers = ["mq_open", "chroot", "add_key", "keyctl"].map(|call| allowed.contains(&call));
    assert_eq!(answers, [true, false, false, true]);
    for call in ["clone", "socket", "personality"] {
        assert!(seccomp_rules(&scratch, call).iter().all(|rule| rule["args"].is_array()), "{call}");
    }
}

#[test]
fn clone3_gets_enosys_and_brings_in_a_limited_clone() {
    let thread = "clone3({flags=CLONE_VM|CLONE_FS|CLONE_FILES|CLONE_SIGHAND|CLONE_THREAD, \
        exit_signal=0}, 88) = -1 EAGAIN (Resource temporarily unavailable)";
    for baseline in ["unconfined", "docker defaults"] {
        let scratch = traced(&format!("baseline: {baseline}"), &[thread]);
        assert_eq!(seccomp_rules(&scratch, "clone3")[0]["errnoRet"], 38);
        assert_eq!(
            seccomp_rules(&scratch, "clone")[0]["args"],
            json!([{"index": 0, "value": 0x7e02_0000, "valueTwo": 0, "op": "SCMP_CMP_MASKED_EQ"}])
        );
        assert!(!scratch.items(REQUEST).contains_key("syscall:clone3"));
    }
}

#[test]
fn sockets_are_limited_to_the_families_seen_and_raw_ones_stand_apart() {
    let scratch = traced("", &[CONNECT[0], "socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) = 5"]);
    let admits = |family: u64, kind: u64| {
        let passes = |test: &Value| {
            let argument = [family, kind][test["index"].as_u64().unwrap() as usize];
            let value = test["value"].as_u64().unwrap();
            if test["op"] == "SCMP_CMP_EQ" {
                argument == value
            } else {
                test["valueTwo"] == argument & value
            }
        };
        seccomp_rules(&scratch, "socket")
            .iter()
            .any(|rule| rule["args"].as_array().unwrap().iter().all(passes))
    };
    assert_eq!([admits(2, 1), admits(2, 3), admits(10, 1)], [true, true, false]);
    scratch.verdict(REQUEST, "syscall:socket", "reject", "reviewer-a").exits(0);
    assert_eq!(
        [admits(2, 1), admits(2, 0x80002), admits(2, 3), admits(2, 0x80003)],
        [true, true, false, false]
    );
}

#[test]
fn a_forbidden_call_is_withheld_unless_the_workload_is_sure_to_fall_back() {
    let calls = [
        "sendfile(1, 3, NULL, 9) = 9",
        "close_range(3, 9, 0) = 0",
        "io_uring_setup(8, {flags=0}) = -1 EPERM (Operation not permitted)",
    ];
    let scratch =
        traced("baseline: seccomp blocks sendfile, close_range and io_uring_setup", &calls);
    let separate: Vec<_> = scratch
        .items(REQUEST)
        .into_iter()
        .filter(|(id, _)| id.starts_with("syscall:"))
        .map(|(id, item)| (id, item["status"].clone()))
        .collect();
    assert_eq!(separate, [("syscall:sendfile".to_string(), json!("withheld"))]);
    assert_eq!(seccomp_rules(&scratch, "close_range")[0]["errnoRet"], 38);
}

#[test]
fn a_stated_capability_brings_the_calls_that_use_it() {
    let profile =
        batch_job("needs: {capabilities: [{name: SETUID, reason: r}, {name: SETGID, reason: r}]}")
            .derive(REQUEST);
    assert!(["setuid", "setgid", "setgroups"].iter().all(|call| allows(&profile, call)));
    assert!(!allows(&batch_job("").derive(REQUEST), "setgroups"));
}

#[test]
fn a_call_that_the_baseline_refuses_with_an_error_keeps_that_error() {
    let scratch =
        traced("baseline: profile.json", &["flock(3, LOCK_EX) = -1 EACCES (Permission denied)"]);
    let mut allowed = batch_job("").derive(REQUEST)["seccomp"]["allowed_syscalls"].take();
    allowed.as_array_mut().unwrap().retain(|call| call != "flock");
    let rules = json!([
        {"names": allowed, "action": "SCMP_ACT_ALLOW"},
        {"names": ["flock"], "action": "SCMP_ACT_ERRNO", "errnoRet": 13},
    ]);
    scratch.write(
        "profile.json",
        json!({"defaultAction": "SCMP_ACT_KILL_PROCESS", "syscalls": rules}).to_string(),
    );
    assert_eq!(seccomp_rules(&scratch, "flock")[0]["errnoRet"], 13);
    scratch.run(&["derive", REQUEST, "--format", "systemd"]).prints("flock:13");
}

#[test]
fn the_engines_init_process_gets_its_calls() {
    for (baseline, has_init) in [("docker run --init app", true), ("docker run app", false)] {
        let scratch = traced(&format!("baseline: {baseline}"), &[]);
        assert_eq!(allows(&scratch.derive(REQUEST), "rt_sigtimedwait"), has_init);
        assert_eq!(
            scratch.run(&["derive", REQUEST, "--format", "docker"]).stdout.contains("--init"),
            has_init
        );
    }
}
