//! Docker, Podman and Compose.

mod audit;
mod compose;
mod podman;
mod script;
mod site;

use std::process::Command;
use std::time::{Duration, Instant};

use crate::docker::docker;

/// Its output; it must succeed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}:\n{stdout}\n{stderr}");
    stdout
}

#[track_caller]
fn on_docker(arguments: &[&str]) -> String {
    succeed(Command::new("docker").args(arguments))
}

fn log_of(container: &str) -> String {
    let output = docker(&["logs", container]);
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(500));
    }
}
