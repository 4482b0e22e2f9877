//! Notes have ids, and what many workloads share is printed once.

use serde_json::json;

use crate::requests::{WRITE_STATE, trace};
use crate::support::{DIGEST, Run, Scratch, strings};

const NAMES: [&str; 7] = ["s1", "s2", "s3", "s4", "s5", "s6", "s7"];
const ALL: &str = "7 workloads (s1, s2, s3 and 4 more)";
const UNKNOWN_VOLUMES: &str = "VOLUME paths are not known";

/// Seven like services, of which the last also shares the host's processes.
fn like_services() -> Scratch {
    let scratch = Scratch::new();
    let services = NAMES.map(|name| format!("  {name}:\n    image: shop/app:1\n")).concat();
    scratch.write("compose.yaml", format!("services:\n{services}    pid: host\n"));
    scratch.run(&["init", "security", "--from", "compose.yaml"]).exits(0);
    scratch
}

fn distill(scratch: &Scratch, digest: &str) -> Run {
    let facts = format!("workload: {digest}\ncwd: /srv\nusers:\n  start: {{user: 0, group: 0}}\n");
    for name in NAMES {
        scratch.write(&format!("raw/{name}/facts.yaml"), &facts);
        scratch.write(&format!("raw/{name}/start.strace"), trace(&[WRITE_STATE]));
    }
    scratch.run(&["distill", "security", "--recordings", "raw"]).exits(0)
}

/// Gives the sign-off's run.
fn approve(scratch: &Scratch) -> Run {
    let items = scratch.items("security");
    let ids = items.keys().filter_map(|id| Some(id.split_once('/')?.1));
    for id in std::collections::BTreeSet::from_iter(ids.filter(|id| !id.starts_with("signoff"))) {
        scratch.verdict("security", id, "accept", "reviewer-a").exits(0);
    }
    scratch.verdict("security", "signoff:profile", "accept", "reviewer-a").exits(0)
}

#[track_caller]
fn only_line<'a>(text: &'a str, words: &str) -> &'a str {
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains(words)));
    assert_eq!(lines.len(), 1, "`{words}` in:\n{text}");
    lines[0]
}

#[test]
fn a_stop_that_all_workloads_have_is_told_once() {
    let scratch = like_services();
    for command in ["items", "derive"] {
        let run = scratch.run(&[command, "security"]).exits(1);
        assert!(only_line(&run.stderr, "needs_").starts_with(ALL), "{run:?}");
    }
}

#[test]
fn a_sign_off_and_the_page_give_a_shared_note_once_and_an_own_one_with_its_workload() {
    let scratch = like_services();
    distill(&scratch, DIGEST);
    let signed = approve(&scratch).stderr;
    let shared = only_line(&signed, UNKNOWN_VOLUMES);
    assert!(
        shared.starts_with(&format!("note: {ALL}: ")) && shared.ends_with(" [unknown-volumes]")
    );
    assert!(only_line(&signed, "[host-access]").starts_with("note: s7: The deployment"));

    let page = scratch.run(&["export", "security", "--format", "html"]).exits(0).stdout;
    let place = |words: &str| page.find(only_line(&page, words)).unwrap();
    assert!(place(&format!("Notes for {ALL}")) < place(UNKNOWN_VOLUMES));
    assert!(place(UNKNOWN_VOLUMES) < place("id=\"workload-1\""));
    assert!(place("id=\"workload-7\"") < place("[host-access]"));
    let pointers = page.lines().filter(|line| line.contains("Above, with the other workloads"));
    assert_eq!(pointers.filter(|line| line.contains("unknown-volumes")).count(), NAMES.len());
}

#[test]
fn an_export_tells_a_limit_of_all_workloads_once_on_any_target() {
    for target in ["compose", "docker"] {
        let scratch = like_services();
        distill(&scratch, DIGEST);
        for request in NAMES.map(|name| format!("security/{name}.yaml")) {
            scratch.write(&request, scratch.read(&request) + &format!("target: {target}\n"));
        }
        let run = scratch.run(&["export", "security", "--draft", "--output", "out"]).exits(0);
        let shared = only_line(&run.stderr, "A health check and `docker exec`");
        assert!(shared.starts_with(&format!("note: {ALL}: ")), "{shared}");
        assert!(shared.ends_with(" [export-limit]"), "{shared}");
        assert!(!run.stderr.contains("note: s1"), "{run:?}");
    }
}

#[test]
fn the_gate_gives_each_id_in_each_format_and_keeps_the_findings_of_each_workload() {
    let scratch = like_services();
    distill(&scratch, DIGEST);
    approve(&scratch);
    for request in NAMES.map(|name| format!("security/{name}.yaml")) {
        scratch.edit(&request, DIGEST, &format!("sha256:{}", "0".repeat(64)));
    }
    let check = |format| scratch.run(&["check", "security", "--format", format]).exits(1);
    let text = check("text");
    assert!(only_line(&text.stdout, "s1: signoff:profile is stale").ends_with(" [open-item]"));
    for run in [text, scratch.run(&["items", "security"])] {
        assert!(only_line(&run.stderr, "[old-evidence]").starts_with(&format!("note: {ALL}: ")));
    }

    let report = check("json").json();
    let note = &report["notes"][0];
    assert_eq!((&note["id"], &note["workloads"]), (&json!("old-evidence"), &json!(NAMES)));
    let each = NAMES.map(|name| format!("{name}: {}", note["text"].as_str().unwrap()));
    assert_eq!(strings(&report["findings"])[..NAMES.len()], each);

    let run = &check("sarif").json()["runs"][0];
    let first = &run["invocations"][0]["toolExecutionNotifications"][0];
    assert_eq!(first["descriptor"]["id"], "old-evidence");
    assert!(run["results"].as_array().unwrap().iter().all(|result| result["level"] == "error"));
}

#[test]
fn distill_the_markdown_report_and_a_deployments_check_tell_each_thing_once() {
    let scratch = like_services();
    let distilled = distill(&scratch, DIGEST).says(&format!("{ALL}:\n  seen: start")).stderr;
    only_line(&distilled, "not seen: second start");
    approve(&scratch);

    let report = scratch.run(&["export", "security", "--format", "markdown"]).exits(0).stdout;
    let (shared, each) = report.split_once("# Hardening profile: s1").unwrap();
    assert!(
        shared.contains(&format!("\n## Notes for {ALL}\n")) && shared.contains(UNKNOWN_VOLUMES)
    );
    assert!(!each.contains("[unknown-volumes") && each.contains("[host-access"));

    scratch.run(&["export", "security", "--output", "out"]).exits(0);
    let deployed = ["check", "security", "--deployed", "compose.yaml", "out/compose.hardened.yaml"];
    let notes = scratch.run(&deployed).exits(0).stderr;
    assert!(only_line(&notes, "[image-unproven]").starts_with(&format!("note: {ALL}: ")));
}
