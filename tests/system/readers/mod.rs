//! Summaries of real recordings, the code of real programs, and real packers' files.

mod code;
mod packers;
mod summaries;

use std::process::Command;

use crate::support::{DIGEST, Scratch};

/// Runs a script in the scratch folder, and returns what it printed.
#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> String {
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c", script])
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Writes app.yaml.
fn request(scratch: &Scratch, version: u32, evidence: &[&str]) {
    let workload = serde_json::json!({"image_digest": DIGEST, "class": "web service"});
    let request = serde_json::json!({"version": version, "workload": workload,
        "baseline": "docker defaults", "evidence": evidence});
    scratch.write("app.yaml", request.to_string());
}
