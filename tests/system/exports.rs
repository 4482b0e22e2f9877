//! The exports, in the hands of their real targets and schemas.

mod containers;
mod replay;
mod schemas;

use serde_json::{Value, json};

use crate::docker::succeed;
use crate::shared;
use crate::support::{DIGEST, Scratch};

const REQUEST: &str = "app.json";

/// A request for the first recording of one of the shared workloads.
fn request_for(workload: &str, baseline: Value) -> Scratch {
    let folder = shared(&format!("rig/workloads/{workload}"));
    let spec: Value =
        serde_json::from_slice(&std::fs::read(folder.join("workload.json")).unwrap()).unwrap();
    let request = json!({
        "workload": {"image_digest": DIGEST},
        "baseline": baseline,
        "evidence": [folder.join("trace.strace"), folder.join("files.txt")],
        "runtime": {"user": spec["uid"].as_u64().unwrap_or(0), "cwd": spec["cwd"].as_str().unwrap_or("/")},
    });
    let scratch = Scratch::new();
    scratch.write(REQUEST, request.to_string());
    scratch
}
