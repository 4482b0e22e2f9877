//! Implied and runtime calls.

use super::*;
use crate::requests::traced;

const STRICT: &str = "margin: none";

/// Calls that between them imply many others.
fn busy_go_server() -> Vec<&'static str> {
    let more = [
        "sigaltstack({ss_sp=0xc000, ss_flags=0, ss_size=32768}, NULL) = 0",
        "write(1, \"up\", 2) = 2",
        "fdatasync(1) = 0",
    ];
    [LISTEN, more].concat()
}

#[test]
fn an_init_process_only_adds_calls() {
    let with = |keys: &str, flag: &str| {
        traced(&format!("{keys}\nbaseline: docker run {flag} app"), &busy_go_server())
    };
    assert!(calls(&with(STRICT, "")).is_subset(&calls(&with(STRICT, "--init"))));
}

#[test]
fn a_process_that_is_started_through_clone_is_waited_for() {
    assert_allows(&traced(STRICT, &[FORK]), "clone wait4 kill");
    let thread =
        "clone(child_stack=0x7f00, flags=CLONE_VM|CLONE_SIGHAND|CLONE_THREAD) = 8\n8 exit(0) = ?";
    assert_refuses(&traced(STRICT, &[thread]), "wait4");
}

#[test]
fn an_implied_call_implies_others() {
    assert_allows(&traced(STRICT, &LISTEN), "accept4 getpeername getsockname setsockopt shutdown");
    assert_allows(&traced(STRICT, &["write(1, \"up\", 2) = 2"]), "writev readv");
}

#[test]
fn podmans_init_process_starts() {
    for keys in [
        "baseline: podman run --init app",
        "baseline: podman run --init app",
        "baseline: docker run --init app\ntarget: podman",
    ] {
        assert_allows(&traced(keys, &[]), "signalfd4 rt_sigtimedwait");
    }
    for baseline in ["docker run --init app", "podman run app"] {
        assert_refuses(&traced(&format!("baseline: {baseline}"), &[]), "signalfd4");
    }
}

#[test]
fn a_newer_runc_gets_its_calls() {
    assert_allows(&traced(STRICT, &[]), "faccessat2 newfstatat gettid");
}
