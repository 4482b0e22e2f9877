//! The margin follows from behavior, and a reviewer can trim or reject it.

use super::*;
use crate::requests::{WRITE_STATE, batch_job, traced};

const MARGIN: &str = "seccomp:margin";
const WRITING: &str = "rename renameat unlink ftruncate fsync fchmod link symlinkat";

fn drop_set(scratch: &Scratch, set: &str, more: &[&str]) -> crate::support::Run {
    let command = ["amend", REQUEST, "drop", set, "--reviewer", "reviewer-a", "--reason", "unused"];
    scratch.run(&[&command, more].concat())
}

#[test]
fn each_set_comes_only_with_its_behavior() {
    let handler = "rt_sigaction(SIGCHLD, {sa_handler=0x55d0, sa_mask=[], sa_flags=0}, NULL, 8) = 0";
    let cases: [(&[&str], &str); 4] = [
        (&[WRITE_STATE], WRITING),
        (&LISTEN, "recvmsg sendto getpeername"),
        (&[FORK], "waitid vfork setsid"),
        (&[handler], "clone wait4 rseq"),
    ];
    let idle = traced("", &[]);
    for (behavior, set) in cases {
        assert_allows(&traced("", behavior), set);
        assert_refuses(&idle, set);
    }
}

#[test]
fn the_margin_cites_the_behavior_and_gives_no_new_power() {
    let scratch = traced("", &[WRITE_STATE, FORK, "sendto(1, \"\", 0, 0, NULL, 0) = 0"]);
    let citations = scratch.items(REQUEST)[MARGIN]["citations"].to_string();
    assert!(citations.contains("/var/lib/app/state"), "{citations}");
    assert_refuses(&scratch, "socket connect listen setuid memfd_create ptrace mount clone3");
}

#[test]
fn rejecting_it_leaves_the_list_that_margin_none_gives() {
    let strict = traced("margin: none", &[WRITE_STATE]);
    assert!(!strict.items(REQUEST).contains_key(MARGIN));
    assert_refuses(&strict, WRITING);

    let scratch = traced("", &[WRITE_STATE]);
    scratch.verdict(REQUEST, MARGIN, "reject", "reviewer-a").exits(0);
    scratch.approve(REQUEST);
    scratch.run(&["check", REQUEST]).exits(0);
    assert_eq!(calls(&scratch), calls(&strict));
}

#[test]
fn dropping_a_set_takes_only_its_calls_and_reopens_only_the_margin() {
    let scratch = traced("", &[WRITE_STATE]);
    scratch.approve(REQUEST);
    let whole = calls(&scratch);
    drop_set(&scratch, "file-link", &[]).exits(2).says("did you mean `file-links`?");
    drop_set(&scratch, "file-links", &[]).exits(0);
    assert_eq!(&whole - &calls(&scratch), named("link linkat symlink symlinkat"));
    let items = scratch.items(REQUEST);
    assert_eq!(items[MARGIN]["status"], "stale");
    assert_eq!(items["seccomp:allowlist"]["status"], "accepted");
    drop_set(&scratch, "file-links", &["--retract"]).exits(0);
    assert_eq!(calls(&scratch), whole);
}

#[test]
fn it_never_passes_the_baseline() {
    let scratch = traced("baseline: seccomp blocks rename and symlink", &[WRITE_STATE]);
    assert_refuses(&scratch, "rename symlink");
    assert_allows(&scratch, "ftruncate");
    assert!(scratch.items(REQUEST).keys().all(|id| !id.starts_with("syscall:")));
}

#[test]
fn it_takes_a_recording() {
    assert!(traced("", &[WRITE_STATE]).items(REQUEST).contains_key(MARGIN));
    assert!(!batch_job("").items(REQUEST).contains_key(MARGIN));
}
