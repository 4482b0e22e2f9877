//! `--mode audit`: the profile logs, and the baseline alone refuses.

use serde_json::{Value, json};

use super::{baseline, bundle, over, parsed};
use crate::requests::CONNECT;
use crate::support::{Scratch, strings};

fn actions_for(scratch: &Scratch, call: &str) -> Vec<String> {
    let profile: Value = serde_json::from_str(&scratch.read("out/seccomp.json")).unwrap();
    let rules = profile["syscalls"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| strings(&rule["names"]).contains(&call));
    let mut actions: Vec<_> =
        rules.map(|rule| rule["action"].as_str().unwrap().to_string()).collect();
    actions.dedup();
    if actions.is_empty() {
        vec![profile["defaultAction"].as_str().unwrap().into()]
    } else {
        actions
    }
}

#[test]
fn the_filter_logs_what_only_the_profile_refuses() {
    let scratch = over("docker run app", "", &CONNECT);
    bundle(&scratch, "audit");
    assert_eq!(actions_for(&scratch, "read"), ["SCMP_ACT_ALLOW"]);
    assert_eq!(actions_for(&scratch, "shmget"), ["SCMP_ACT_LOG"]);
    assert_eq!(actions_for(&scratch, "socket"), ["SCMP_ACT_ALLOW", "SCMP_ACT_LOG"]);
    assert_eq!(actions_for(&scratch, "mount"), ["SCMP_ACT_ERRNO"]);

    let open = over("docker run --security-opt seccomp=unconfined app", "", &[]);
    bundle(&open, "audit");
    assert_eq!(actions_for(&open, "mount"), ["SCMP_ACT_LOG"]);
    let killing = over("[Service]\nSystemCallFilter=~@mount\n", "", &[]);
    bundle(&killing, "audit");
    assert_eq!(actions_for(&killing, "mount"), ["SCMP_ACT_KILL_PROCESS"]);
}

#[test]
fn an_audit_export_reads_back_as_its_baseline() {
    let flags = "--cap-drop NET_RAW --cap-add SYS_PTRACE --read-only --tmpfs /tmp -v data:/data";
    let service =
        "services:\n  app: {image: app, cap_add: [SYS_PTRACE], volumes: ['data:/data']}\n";
    for (text, before, after) in [
        (&*format!("docker run {flags} app"), &["baseline.txt"][..], &["out/docker-run.sh"][..]),
        (&*format!("podman run {flags} app"), &["baseline.txt"], &["out/docker-run.sh"]),
        (service, &["compose.yaml"], &["compose.yaml", "out/compose.hardened.yaml"]),
    ] {
        let scratch = over(text, "", &CONNECT);
        bundle(&scratch, "audit");
        let (before, after) = (baseline(&scratch, before), baseline(&scratch, after));
        for part in [
            "/seccomp/allowed_syscalls",
            "/capabilities",
            "/no_new_privileges",
            "/egress",
            "/filesystem",
        ] {
            assert_eq!(before.pointer(part), after.pointer(part), "{part} of {text}");
        }
    }
}

#[test]
fn an_audit_override_changes_only_the_filter_and_adds_a_guard_that_logs() {
    let scratch = over("services:\n  app: {image: app}\n", "", &[]);
    bundle(&scratch, "audit");
    let text = scratch.read("out/compose.hardened.yaml");
    let services = &parsed(&text)["services"];
    let keys: Vec<_> = services["app"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["security_opt", "network_mode", "depends_on", "labels"]);
    assert_eq!(services["app-guard"]["command"], json!(["sandbox-guard", "audit"]));
    assert!(text.contains("AUDIT MODE"));
}

#[test]
fn a_baseline_that_forbids_nothing_does_not_become_a_container_with_every_capability() {
    let scratch = over("[Service]\nExecStart=/app/run\n", "", &[]);
    bundle(&scratch, "audit");
    let script = scratch.read("out/docker-run.sh");
    assert!(script.contains("--cap-add CHOWN") && !script.contains("SYS_ADMIN"), "{script}");
}
