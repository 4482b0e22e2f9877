//! Summaries of real recordings, the code of real programs, and real packers' files.

mod code;
mod packers;
mod summaries;

use crate::support::{DIGEST, Scratch};

/// Runs a script in the scratch folder, and returns what it printed.
#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> String {
    scratch.shell(script, &[]).exits(0).stdout
}

/// Writes app.yaml.
fn request(scratch: &Scratch, evidence: &[&str]) {
    let workload = serde_json::json!({"image_digest": DIGEST, "class": "web service"});
    let request = serde_json::json!({"workload": workload,
        "baseline": "docker defaults", "evidence": evidence});
    scratch.write("app.yaml", request.to_string());
}
