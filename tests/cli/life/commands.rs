//! A command that the baseline declares and no recording holds.

use super::*;
use crate::requests::{trace, traced};

const ITEM: &str = "unrecorded:healthcheck";

fn with_health_check(test: &str) -> Scratch {
    let scratch = traced("baseline: compose.yaml", &[]);
    let service = format!("services:\n  app:\n    image: app\n    healthcheck: {{test: {test}}}\n");
    scratch.write("compose.yaml", service);
    scratch
}

fn record(scratch: &Scratch, program: &str) {
    let name = format!("{}.strace", program.replace('/', ""));
    scratch.write(&name, trace(&[]).replace("/app/run", program));
    scratch.edit(REQUEST, "evidence: [", &format!("evidence: [{name}, "));
}

#[test]
fn it_is_an_item_until_each_of_its_programs_is_recorded() {
    let scratch = with_health_check(r#"[CMD-SHELL, "redis-cli -a hunter2 ping | grep PONG"]"#);
    let reason = || Some(scratch.items(REQUEST).get(ITEM)?["reason"].to_string());
    assert!(reason().unwrap().contains("compose.yaml:4"));
    assert!(!scratch.derive(REQUEST).to_string().contains("hunter2"));
    record(&scratch, "/usr/bin/sh");
    record(&scratch, "/usr/bin/redis-cli");
    assert!(reason().unwrap().contains("no recording holds grep"));
    record(&scratch, "/bin/grep");
    assert_eq!(reason(), None);
}

#[test]
fn the_workloads_own_program_with_other_arguments_is_a_note() {
    let scratch = with_health_check("[CMD, /app/run, --check]");
    assert!(!scratch.items(REQUEST).contains_key(ITEM));
    assert!(line_with(&scratch, "recorded only as the service").contains("healthcheck"));
}

#[test]
fn a_check_that_worked_does_not_speak_for_a_service_that_died() {
    let scratch = with_health_check("[CMD, /app/probe]");
    record(&scratch, "/app/probe");
    scratch.edit(
        "app.strace",
        "exit_group(0) = ?\n7 +++ exited with 0",
        "exit_group(1) = ?\n7 +++ exited with 1",
    );
    assert_eq!(scratch.derive(REQUEST)["decision"], "needs_more_evidence");
}
