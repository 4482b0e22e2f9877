//! A run that died is no evidence.

use super::*;
use crate::requests::{trace, traced};

const ENDED: &str = "7 exit_group(0) = ?\n7 +++ exited with 0 +++\n";
const FAILED: &str = "7 exit_group(1) = ?\n7 +++ exited with 1 +++\n";
const ASKED: &str = "--- SIGTERM {si_signo=SIGTERM, si_code=SI_USER, si_pid=0, si_uid=0} ---";
const WORK: &str = "write(2, \"no config\", 9) = 9";

fn ending_in(end: &str, keys: &str, calls: &[&str]) -> Scratch {
    let scratch = traced(keys, calls);
    scratch.edit("app.strace", ENDED, end);
    scratch
}

fn decision(scratch: &Scratch) -> String {
    scratch.derive(REQUEST)["decision"].as_str().unwrap().to_string()
}

#[test]
fn a_failure_or_a_crash_is_no_evidence() {
    let crashed = "7 +++ killed by SIGSEGV (core dumped) +++\n";
    for (end, words) in [(FAILED, "status 1"), (crashed, "SIGSEGV")] {
        let scratch = ending_in(end, "", &[WORK]);
        assert_eq!(decision(&scratch), "needs_more_evidence");
        assert!(line_with(&scratch, "no evidence").contains(words));
    }
}

#[test]
fn a_trace_that_ends_in_the_loader_stops() {
    let scratch = traced("", &[]);
    let start: String = trace(&[]).split_inclusive('\n').take(2).collect();
    let loading = "7 openat(AT_FDCWD, \"/lib/libc.so.6\", O_RDONLY|O_CLOEXEC) = 3\n\
                   7 mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, 3, 0) = 0x7f000\n7 close(3 <detached ...>\n";
    scratch.write("app.strace", start + loading);
    assert!(line_with(&scratch, "no evidence").contains("inside the loader"));
}

#[test]
fn a_failure_after_a_stop_signal_or_beside_a_good_run_is_evidence() {
    assert_eq!(decision(&ending_in(FAILED, "", &[WORK, ASKED])), "ready");

    let scratch = ending_in(FAILED, "", &[WORK]);
    scratch.write("good.strace", trace(&[WORK]));
    scratch.edit(REQUEST, "[app.strace]", "[app.strace, good.strace]");
    assert_eq!(decision(&scratch), "ready");
    assert!(line_with(&scratch, "A run died").contains("app.strace"));
}

#[test]
fn a_web_service_that_never_served_is_a_gap() {
    for (calls, lack) in [(&[WORK][..], "never listened"), (&LISTEN, "never took a client")] {
        let scratch = traced("", calls);
        scratch.edit(REQUEST, "workload:\n", "workload:\n  class: web service\n");
        assert_eq!(decision(&scratch), "ready");
        line_with(&scratch, lack);
    }
}
