//! A stated grant brings the calls that it needs, and takes them along when it goes.

use super::*;
use crate::requests::{CONNECT, traced};
use crate::support::Run;

fn add(scratch: &Scratch, item: &str) -> Run {
    let command = ["amend", REQUEST, "add", item, "--reviewer", "reviewer-a", "--reason", "later"];
    scratch.run(&command).exits(0)
}

fn open_grants(scratch: &Scratch) -> Vec<String> {
    let items = scratch.items(REQUEST).into_iter();
    let open = items.filter(|(id, item)| {
        item["status"] != "accepted" && !id.starts_with("signoff") && !id.starts_with("gap")
    });
    open.map(|(id, _)| id).collect()
}

#[test]
fn one_more_host_of_a_recorded_kind_brings_no_call() {
    let scratch = traced("", &CONNECT);
    scratch.approve(REQUEST);
    let filter = || scratch.run(&["derive", REQUEST, "--format", "seccomp"]).exits(0).stdout;
    let before = filter();
    add(&scratch, "host:192.0.2.11:443/tcp").says("now open: host:192.0.2.11:443/tcp");
    assert_eq!(open_grants(&scratch), ["host:192.0.2.11:443/tcp"]);
    assert_eq!(filter(), before);
}

#[test]
fn the_calls_of_a_first_host_or_a_capability_come_and_go_with_it() {
    for (item, needed) in [
        ("host:192.0.2.11:443/tcp", "socket connect"),
        ("capability:CAP_SETGID", "setgid setgroups"),
        ("capability:CAP_SYS_CHROOT", "chroot"),
        ("capability:CAP_NET_RAW", "socket"),
    ] {
        let scratch = traced("", &[]);
        scratch.approve(REQUEST);
        add(&scratch, item);
        assert_eq!(open_grants(&scratch), [item]);
        assert_allows(&scratch, needed);
        scratch.verdict(REQUEST, item, "reject", "reviewer-a").exits(0);
        assert_refuses(&scratch, needed);
    }
}

#[test]
fn a_withheld_grant_brings_none() {
    let needs = "needs: {hosts: [{name: 'api.example.com:443', reason: api}], \
                 capabilities: [{name: SYS_CHROOT, reason: jail}], writable_paths: [{name: /data, reason: out}]}";
    let baseline = "baseline: no egress, drop all capabilities, read-only root";
    assert_refuses(
        &traced(&format!("{baseline}\n{needs}"), &[]),
        "socket connect bind chroot creat",
    );
}

#[test]
fn an_ordinary_call_is_judged_with_the_allowlist() {
    let scratch = traced("", &[]);
    scratch.approve(REQUEST);
    add(&scratch, "syscall:creat").says("now open: seccomp:allowlist");
    let run = scratch.verdict(REQUEST, "syscall:creat", "accept", "reviewer-a");
    run.exits(2).says("give the verdict on seccomp:allowlist");
}

#[test]
fn a_change_of_user_brings_its_other_forms() {
    let scratch = traced("", &["setresuid(13, 13, 0) = 0"]);
    assert_allows(&scratch, "setuid setreuid");
    assert_refuses(&scratch, "setgid");
}
