//! Which phases the recordings show.

use super::*;
use crate::requests::{batch_job, trace, traced};

const ACCEPT: &str = "accept4(4, NULL, NULL, SOCK_CLOEXEC) = 5";

fn handle(signal: &str) -> String {
    format!("rt_sigaction({signal}, {{sa_handler=0x55d0, sa_mask=[], sa_flags=0}}, NULL, 8) = 0")
}

fn take(signal: &str) -> String {
    format!("--- {signal} {{si_signo={signal}, si_code=SI_USER, si_pid=0, si_uid=0}} ---")
}

/// The trace of a server that handles the usual signals, and then does this.
fn server(then: &[&str]) -> String {
    let handlers = ["SIGHUP", "SIGUSR1", "SIGTERM"].map(handle);
    trace(&[&handlers.each_ref().map(String::as_str), &LISTEN, then].concat())
}

fn with_trace(text: String) -> Scratch {
    let scratch = traced("", &[]);
    scratch.write("app.strace", text);
    scratch
}

fn summary(scratch: &Scratch) -> String {
    line_with(scratch, "Coverage: ")
}

#[test]
fn a_handler_whose_signal_never_came_is_a_phase_to_record() {
    let scratch = with_trace(server(&[ACCEPT, &take("SIGTERM")]));
    assert_eq!(
        summary(&scratch),
        "Coverage: seen: start, work and stop; not seen: reload and log rotation."
    );
    scratch.run(&["derive", REQUEST, "--format", "markdown"]).prints("kill -s HUP");

    scratch.write("more.strace", server(&[&take("SIGHUP"), &take("SIGUSR1"), ACCEPT]));
    scratch.edit(REQUEST, "[app.strace]", "[app.strace, more.strace]");
    assert_eq!(summary(&scratch), "Coverage: seen: start, work, reload, log rotation and stop.");
}

#[test]
fn a_server_that_idled_and_was_killed_shows_only_its_start() {
    let killed =
        server(&[]).replace("7 exit_group(0) = ?\n7 +++ exited with 0", "7 +++ killed by SIGKILL");
    assert_eq!(
        summary(&with_trace(killed)),
        "Coverage: seen: start; not seen: work, reload, log rotation and stop."
    );
}

#[test]
fn a_job_that_ran_to_its_end_lacks_nothing() {
    assert_eq!(summary(&traced("", &[])), "Coverage: seen: start, work and stop.");
}

#[test]
fn a_pair_of_sockets_is_no_client() {
    let pair = "socketpair(AF_UNIX, SOCK_STREAM, 0, [5, 6]) = 0";
    assert!(summary(&with_trace(server(&[pair]))).contains("not seen: work"));
}

#[test]
fn without_a_trace_no_phase_is_seen() {
    let report = batch_job("").run(&["derive", REQUEST, "--format", "markdown"]).stdout;
    assert_eq!(report.matches("no trace shows it").count(), 6, "{report}");
}
