//! Several runs that add to one file at the same time.

use crate::requests::*;
use crate::support::{DIGEST, Scratch};

const RUNS: usize = 12;

fn writing_to(number: usize) -> String {
    trace(&[&WRITE_STATE.replace("/var/lib/app", &format!("/srv/part-{number}"))])
}

/// Starts them all before it waits for any.
fn all_at_once(scratch: &Scratch, line: impl Fn(usize) -> String) {
    let start = |number| {
        let mut command = scratch.command(&Vec::from_iter(line(number).split(' ')));
        command.stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    for mut child in Vec::from_iter((0..RUNS).map(start)) {
        assert!(child.wait().unwrap().success());
    }
}

fn assert_holds_every_part(text: &str, part: &str) {
    let lost =
        Vec::from_iter((0..RUNS).filter(|at| !text.contains(&part.replace('#', &at.to_string()))));
    assert!(lost.is_empty(), "{lost:?} are not in {text}");
}

#[test]
fn no_recording_is_lost_to_another_distill_with_add() {
    let scratch = batch_job("runtime: {user: 0}");
    for number in 0..RUNS {
        scratch.write(&format!("{number}.strace"), writing_to(number));
    }
    all_at_once(&scratch, |number| {
        format!("distill {REQUEST} --from {number}.strace --add -o new/app.evidence.yaml")
    });
    assert_holds_every_part(&scratch.read("new/app.evidence.yaml"), "/srv/part-#:");
}

#[test]
fn no_recording_is_lost_to_another_distill_of_the_project() {
    let scratch = Scratch::new();
    scratch.write("compose.yaml", "services: {app: {image: app}}\n");
    scratch.line("init security --from compose.yaml").exits(0);
    let facts = format!("workload: {DIGEST}\ncwd: /\nusers: {{start: {{user: 0, group: 0}}}}\n");
    for number in 0..RUNS {
        scratch.write(&format!("{number}/app/facts.yaml"), &facts);
        scratch.write(&format!("{number}/app/start.strace"), writing_to(number));
    }
    all_at_once(&scratch, |number| format!("distill security --recordings {number}"));
    assert_holds_every_part(&scratch.read("security/app.evidence.yaml"), "/srv/part-#:");
}

#[test]
fn no_baseline_is_lost_to_another_init() {
    let scratch = Scratch::new();
    for number in 0..RUNS {
        scratch.write(&format!("part-{number}.service"), "[Service]\nExecStart=/app/run\n");
    }
    all_at_once(&scratch, |number| format!("init security --from part-{number}.service"));
    assert_holds_every_part(&scratch.read("security/project.yaml"), "part-#.service");
}
