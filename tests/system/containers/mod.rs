//! Docker, Podman and Compose.

mod audit;
mod compose;
mod podman;
mod script;
pub mod site;

use std::time::{Duration, Instant};

use crate::docker::{docker, stdout_of, succeed};

#[track_caller]
fn on_docker(arguments: &[&str]) -> String {
    stdout_of(docker(arguments))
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
