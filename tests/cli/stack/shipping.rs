//! `items`, `verdict`, `export`, `check` and `diff` on a project.

use serde_json::json;

use super::{COMPOSE, record, recorded_stack};
use crate::requests::{CONNECT, WRITE_STATE};
use crate::support::{DIGEST, Run, Scratch, strings};

pub fn shipped() -> Scratch {
    let scratch = recorded_stack();
    approve(&scratch);
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    scratch
}

pub fn approve(scratch: &Scratch) {
    ["security/db.yaml", "security/web.yaml"].iter().for_each(|request| scratch.approve(request));
}

fn check(scratch: &Scratch) -> Run {
    scratch.run(&["check", "security", "--exported", "hardened", "--format", "json"])
}

fn failed_rules(run: Run) -> Vec<String> {
    let failures = run.json()["failures"].take();
    failures
        .as_array()
        .unwrap()
        .iter()
        .map(|failure| failure["rule"].as_str().unwrap().into())
        .collect()
}

fn diff(scratch: &Scratch, format: &str) -> Run {
    scratch.run(&["diff", "security", "--exported", "hardened", "--format", format])
}

#[test]
fn a_verdict_goes_to_the_workload_named_or_to_all_that_have_the_item() {
    let scratch = recorded_stack();
    let statuses = |id: &str| {
        let items = scratch.items("security");
        ["db", "web"].map(|name| items[&format!("{name}/{id}")]["status"].clone())
    };
    scratch.verdict("security", "web/path:/var/lib/app", "accept", "reviewer-a").exits(0);
    assert_eq!(statuses("path:/var/lib/app"), ["pending", "accepted"]);
    scratch.verdict("security", "seccomp:allowlist", "accept", "reviewer-a").exits(0);
    assert_eq!(statuses("seccomp:allowlist"), ["accepted", "accepted"]);
    scratch
        .verdict("security", "signoff:profile", "accept", "reviewer-a")
        .exits(1)
        .says("the sign-off waits");
    scratch
        .verdict("security", "wbe/seccomp:allowlist", "accept", "reviewer-a")
        .exits(2)
        .says("no workload `wbe`");
    scratch
        .verdict("security", "path:/none", "accept", "reviewer-a")
        .exits(2)
        .says("no workload has");

    let rows = scratch
        .run(&["status", "security", "--reviewer", "reviewer-a", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!([&rows[0]["settled"], &rows[1]["settled"]], [1, 2]);
    let waits = |row: usize| strings(&rows[row]["waiting"]).contains(&"path:/var/lib/app");
    assert!(waits(0) && !waits(1));
}

#[test]
fn every_command_that_takes_a_request_takes_a_project() {
    let scratch = recorded_stack();
    let packets = scratch.run(&["derive", "security", "--format", "json"]).exits(0).json();
    assert_eq!(packets[1]["hardening_profile"], scratch.derive("security/web.yaml"));
    scratch.run(&["derive", "security", "--format", "seccomp"]).exits(2).says("--name");
    scratch.run(&["derive", "security", "--format", "seccomp", "--name", "db"]).exits(0);
    let amend = [
        "amend",
        "security",
        "add",
        "capability:CAP_KILL",
        "--reviewer",
        "reviewer-a",
        "--reason",
        "signals",
    ];
    scratch.run(&amend).exits(2).says("--name");
    scratch.run(&[&amend[..], &["--name", "db"]].concat()).exits(0);
    assert!(scratch.items("security").contains_key("db/capability:CAP_KILL"));
    scratch.run(&["replay", "security", "raw/web/start.strace", "--name", "web"]).exits(0);
}

#[test]
fn one_bundle_holds_the_target_only_and_is_held_to_the_approval() {
    let scratch = recorded_stack();
    scratch.approve("security/web.yaml");
    scratch
        .run(&["export", "security", "--output", "hardened"])
        .exits(1)
        .says("workload db: the review is not");
    assert!(!scratch.path("hardened").exists());

    let scratch = shipped();
    let manifest: serde_json::Value =
        serde_json::from_str(&scratch.read("hardened/manifest.json")).unwrap();
    let files = manifest["files"].as_object().unwrap();
    assert!(manifest["shared"].get("compose.hardened.yaml").is_some());
    assert!(files.keys().all(|name| !name.contains("kubernetes") && !name.contains(".conf")));
    assert_eq!(check(&scratch).exits(0).json()["workloads"][1]["name"], "web");
    diff(&scratch, "text").exits(0);

    scratch.edit("hardened/web.seccomp.json", "\"read\"", "\"read\", \"ptrace\"");
    assert_eq!(failed_rules(check(&scratch).exits(1)), ["export-differs"]);
    scratch.run(&["export", "security", "--output", "hardened", "--mode", "audit"]).exits(0);
    check(&scratch).exits(1).prints("audit mode");
}

#[test]
fn a_workload_with_no_request_fails_the_gate_until_it_is_exempt() {
    let scratch = shipped();
    scratch.write("compose.yaml", format!("{COMPOSE}  debug: {{image: a}}\n"));
    assert_eq!(failed_rules(check(&scratch).exits(1)), ["uncovered"]);
    scratch
        .run(&["export", "security", "--output", "other"])
        .exits(1)
        .says("no request covers debug");
    diff(&scratch, "text").exits(1).prints("debug\n  + ");
    let exempt = json!([{"name": "debug", "reason": "<b>local</b> only"}]);
    scratch.write(
        "security/project.yaml",
        format!("{}exempt: {exempt}\n", scratch.read("security/project.yaml")),
    );
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    check(&scratch).exits(0).says("debug is exempt");
    scratch.run(&["export", "security", "--format", "html"]).exits(0).prints("&lt;b&gt;local");
}

#[test]
fn a_bad_file_fails_the_gate_by_name_beside_the_other_failures() {
    let scratch = shipped();
    scratch.write("security/db.evidence.yaml", "sandbox_harden_evidence: 99\n");
    record(&scratch, "web", DIGEST, &CONNECT, &[]);
    let rules = failed_rules(
        check(&scratch).exits(2).prints("db.evidence.yaml").prints("\"web/signoff:profile\""),
    );
    assert_eq!(rules[..2], ["unreadable", "open-item"]);
}

#[test]
fn diff_names_what_changed_and_no_other_workload() {
    let scratch = shipped();
    let write = WRITE_STATE.replace("/var/lib/app", "/srv/*new*");
    record(
        &scratch,
        "web",
        &DIGEST.replace("0123", "4567"),
        &[CONNECT[0], CONNECT[1], &write],
        &[],
    );
    let text = diff(&scratch, "text")
        .exits(1)
        .prints("  + host:192.0.2.7:443/tcp (pending)")
        .prints("  + path:/srv/*new*");
    assert!(text.stdout.starts_with("web\n") && !text.stdout.contains("\ndb\n"), "{}", text.stdout);
    diff(&scratch, "markdown").exits(1).prints("### web\n").prints(r"/srv/\*new\*");

    std::fs::remove_file(scratch.path("security/db.yaml")).unwrap();
    diff(&scratch, "text").exits(1).prints("db\n  - ");
}

#[test]
fn diff_reads_a_bundle_that_has_no_manifest() {
    let scratch = recorded_stack();
    let arguments = ["diff", "security/web.yaml", "--exported", "old"];
    scratch.approve("security/web.yaml");
    scratch.run(&["export", "security/web.yaml", "--format", "all", "--output", "old"]).exits(0);
    scratch.run(&arguments).exits(0);
    std::fs::remove_file(scratch.path("old/manifest.json")).unwrap();
    scratch.run(&arguments).exits(0);
    record(&scratch, "web", DIGEST, &CONNECT, &[]);
    scratch.run(&arguments).exits(1).prints("hosts: new: 192.0.2.7");
}
