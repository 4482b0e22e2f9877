//! Real programs do their work under the profiles that the real binary prints.

pub mod profile;
mod recipe;
mod recorded;
mod runtimes;
pub mod workload;

use serde_json::{Value, json};

use self::profile::{Profile, REQUEST, write_request};
use self::workload::Workload;
use crate::support::{DIGEST, Scratch};

fn reviewed_nginx() -> Profile {
    let scratch = Scratch::with_copy_of("samples/nginx");
    scratch.approve("nginx.yaml");
    Profile::printed_by("export", &scratch, "nginx.yaml")
}

#[test]
fn nginx_passes_under_the_reviewed_export_of_its_sample() {
    Workload::of_the_rig("nginx").passes_every_run(&reviewed_nginx());
}

#[test]
fn nginx_fails_when_a_call_a_capability_or_a_path_is_taken_away() {
    let (nginx, whole) = (Workload::of_the_rig("nginx"), reviewed_nginx());
    nginx.is_denied(&whole.clone().without_call("bind"), &["bind() to", "not permitted"]);
    let mut narrower = whole.clone();
    assert!(narrower.capabilities.remove("CAP_DAC_OVERRIDE"));
    nginx.is_denied(&narrower, &["/var/log/nginx/", "Permission denied"]);
    let mut narrower = whole;
    assert!(narrower.writable_paths.remove("/run"));
    nginx.is_denied(&narrower, &["/run/nginx.pid", "Read-only file system"]);
}

/// With no recording. `needs` holds only what the class must be told: never a call.
fn runs_on_assumed_calls(class: &str, program: &'static str, needs: Value) {
    let scratch = Scratch::new();
    write_request(
        &scratch,
        json!({
            "workload": {"image_digest": DIGEST, "class": class},
            "threat_context": "processes untrusted user uploads",
            "needs": needs,
        }),
    );
    assert_eq!(scratch.items(REQUEST)["seccomp:allowlist"]["basis"], "assumed");
    Workload::ours(program).passes_every_run(&Profile::printed_by("derive", &scratch, REQUEST));
}

fn writes_only(path: &str) -> Value {
    json!({"hosts": [], "writable_paths": [{"name": path, "reason": "its files"}]})
}

#[test]
fn the_web_service_class_runs_lighttpd() {
    runs_on_assumed_calls("web service", "class_web", writes_only("/var/log/web"));
}

#[test]
fn the_batch_job_class_runs_graphicsmagick() {
    runs_on_assumed_calls("batch job", "class_batch", json!({}));
}

#[test]
fn the_cli_class_runs_openssl() {
    runs_on_assumed_calls("cli", "class_cli", json!({}));
}

#[test]
fn the_language_runtime_class_runs_tcl() {
    runs_on_assumed_calls("language runtime", "class_runtime", writes_only("/tmp"));
}
