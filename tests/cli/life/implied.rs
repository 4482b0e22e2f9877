//! Implied and runtime calls: whole in version 2, and named where version 1 leaves them out.

use super::*;
use crate::requests::traced;

const STRICT: &str = "version: 2\nmargin: none";

/// Calls that between them imply more than the first version has room for.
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

    let first = with("", "--init");
    let lost = &calls(&with("", "")) - &calls(&first);
    let finding = line_with(&first, "which this list leaves out");
    assert!(lost.contains("tgkill") && lost.iter().all(|call| finding.contains(call)), "{finding}");
}

#[test]
fn a_process_that_is_started_through_clone_is_waited_for() {
    assert_allows(&traced(STRICT, &[FORK]), "clone wait4 kill");
    let thread =
        "clone(child_stack=0x7f00, flags=CLONE_VM|CLONE_SIGHAND|CLONE_THREAD) = 8\n8 exit(0) = ?";
    assert_refuses(&traced(STRICT, &[thread]), "wait4");

    let first = traced("", &[FORK]);
    assert_refuses(&first, "wait4");
    assert!(line_with(&first, "Version 2 allows them").contains("wait4"));
}

#[test]
fn an_implied_call_implies_others() {
    assert_allows(&traced(STRICT, &LISTEN), "accept4 getpeername getsockname setsockopt shutdown");
    assert_allows(&traced(STRICT, &["write(1, \"up\", 2) = 2"]), "writev readv");
    assert_refuses(&traced("", &LISTEN), "getpeername");
}

#[test]
fn podmans_init_process_starts_in_both_versions() {
    for keys in [
        "baseline: podman run --init app",
        "version: 2\nbaseline: podman run --init app",
        "version: 2\nbaseline: docker run --init app\ntarget: podman",
    ] {
        assert_allows(&traced(keys, &[]), "signalfd4 rt_sigtimedwait");
    }
    for baseline in ["docker run --init app", "podman run app"] {
        assert_refuses(&traced(&format!("version: 2\nbaseline: {baseline}"), &[]), "signalfd4");
    }
}

#[test]
fn the_correction_for_podman_is_no_fact_of_a_verdict() {
    let scratch = traced("baseline: docker run --init app", &[]);
    scratch.approve(REQUEST);
    scratch.edit(REQUEST, "docker run", "podman run");
    assert_eq!(scratch.items(REQUEST)["seccomp:allowlist"]["status"], "accepted");
    assert!(line_with(&scratch, "Podman's init process").contains("signalfd4"));
}

#[test]
fn a_newer_runc_gets_its_calls() {
    assert_allows(&traced(STRICT, &[]), "faccessat2 newfstatat gettid");
    let first = traced("", &[]);
    assert_refuses(&first, "faccessat2");
    assert!(line_with(&first, "runc 1.5").contains("faccessat2"));
}
