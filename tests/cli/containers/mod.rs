//! Docker, Podman and Compose.

mod audit;
mod data;
mod guard;
mod lookups;
mod reading;
mod restating;

use serde_json::Value;

use crate::requests::{REQUEST, traced};
use crate::support::{Run, Scratch};

/// A workload that makes these calls, over a baseline file with this text.
fn over(baseline: &str, keys: &str, calls: &[&str]) -> Scratch {
    let name = match baseline {
        _ if baseline.starts_with("[Service]") => "app.service",
        _ if baseline.starts_with("services:") => "compose.yaml",
        _ => "baseline.txt",
    };
    let scratch = traced(&format!("baseline: {{files: [{name}], name: app}}\n{keys}"), calls);
    // Root would need capabilities that these tests are not about.
    scratch.write(name, baseline).edit("app.strace", "geteuid() = 0", "geteuid() = 1000");
    scratch
}

fn draft(scratch: &Scratch, format: &str) -> Run {
    scratch.run(&["export", REQUEST, "--draft", "--format", format]).exits(0)
}

/// Writes the draft bundle to `out`.
fn bundle(scratch: &Scratch, mode: &str) -> Run {
    scratch
        .run(&["export", REQUEST, "--draft", "--format", "all", "--mode", mode, "--output", "out"])
        .exits(0)
}

fn baseline(scratch: &Scratch, arguments: &[&str]) -> Value {
    scratch.run(&[&["baseline", "--format", "json"], arguments].concat()).exits(0).json()
}

/// An override without the tags that say how it merges.
pub fn parsed(text: &str) -> Value {
    serde_yaml::from_str(&text.replace(" !override", "").replace(" !reset", "")).unwrap()
}

fn write(file: &str) -> String {
    format!("openat(AT_FDCWD, \"{file}\", O_WRONLY|O_CREAT, 0644) = 5")
}
