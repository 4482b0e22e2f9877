//! What `check` holds a project and its bundle to.

use std::fs;

use super::shipping::{approve, shipped};
use super::{record, recorded_stack};
use crate::support::{DIGEST, Run, Scratch};

fn check(scratch: &Scratch, flags: &[&str]) -> Run {
    scratch.run(&[&["check", "security", "--exported", "hardened"], flags].concat())
}

#[test]
fn an_override_that_no_request_reads_leaves_its_workload_uncovered() {
    for keys in ["image: other/thing:9", "security_opt: [apparmor=other]", "group_add: [docker]"] {
        let scratch = shipped();
        scratch.write("prod.yaml", format!("services: {{web: {{{keys}}}}}"));
        scratch.write(
            "security/project.yaml",
            "version: 1\nbaseline: [../compose.yaml, ../prod.yaml]",
        );
        check(&scratch, &[]).exits(1).prints("web has no request");
    }
}

#[test]
fn a_bundle_that_was_moved_or_lost_its_manifest_fails() {
    let scratch = shipped();
    fs::rename(scratch.path("hardened"), scratch.path("moved")).unwrap();
    let moved = scratch.run(&["check", "security", "--exported", "moved"]);
    moved.exits(1).prints("export to this folder now");
    fs::rename(scratch.path("moved"), scratch.path("hardened")).unwrap();
    check(&scratch, &[]).exits(0);
    fs::remove_file(scratch.path("hardened/manifest.json")).unwrap();
    check(&scratch, &[]).exits(1).prints("manifest.json is missing");
}

#[test]
fn a_bundle_that_another_release_wrote_is_exported_again() {
    let scratch = shipped();
    scratch.edit("hardened/manifest.json", env!("CARGO_PKG_VERSION"), "0.1.9");
    check(&scratch, &[]).exits(1).prints("export again");
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    check(&scratch, &[]).exits(0);
}

#[test]
fn a_drop_in_beside_the_approved_one_fails() {
    let scratch = Scratch::new();
    scratch.write("web.service", "[Service]\nExecStart=/app/run\n");
    scratch.run(&["init", "security", "--from", "web.service"]).exits(0);
    super::record(&scratch, "web", DIGEST, &[], &[]);
    scratch.approve("security/web.yaml");
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    check(&scratch, &[]).exits(0);
    scratch.write("hardened/web.service.d/zzz-debug.conf", "[Service]\nSystemCallFilter=\n");
    check(&scratch, &[]).exits(1).prints("zzz-debug.conf is not part of the approved bundle");
}

#[test]
fn under_a_policy_only_the_exemptions_that_it_lists_pass() {
    let scratch = recorded_stack();
    approve(&scratch);
    fs::remove_file(scratch.path("security/db.yaml")).unwrap();
    let project = "version: 1\nbaseline: [../compose.yaml]\nexempt: [{name: db, reason: later}]\n";
    scratch.write("security/project.yaml", project).run(&["check", "security"]).exits(0);
    for (policy, exit) in [("approvals: 1", 1), ("exempt: [web]", 1), ("exempt: [db]", 0)] {
        scratch
            .write("policy.yaml", policy)
            .run(&["check", "security", "--policy", "policy.yaml"])
            .exits(exit);
    }
}

#[test]
fn one_workload_is_checked_against_the_projects_bundle() {
    let scratch = shipped();
    check(&scratch, &["--name", "web", "--workload", DIGEST]).exits(0);
    scratch.edit("hardened/compose.hardened.yaml", "read_only: true", "read_only: false");
    check(&scratch, &["--name", "web"]).exits(1).prints("export security --output hardened");
}

#[test]
fn a_receipt_names_only_those_who_signed_its_own_workload() {
    let scratch = shipped();
    scratch.verdict("security", "db/signoff:profile", "withdraw", "reviewer-a").exits(0);
    scratch.verdict("security", "db/signoff:profile", "accept", "reviewer-b").exits(0);
    check(&scratch, &[]).exits(1).prints("hardened/db/receipt.json differs");
}

#[test]
fn a_second_reviewer_adds_an_approval_to_what_is_already_accepted() {
    let scratch = shipped();
    scratch.verdict("security", "seccomp:allowlist", "accept", "reviewer-b").exits(0);
    assert!(scratch.read("security/db.review.yaml").contains("reviewer-b"));
    scratch.run(&["check", "security"]).exits(0);
    check(&scratch, &[]).exits(1).prints("report.md differs");
}

#[test]
fn a_deployed_service_that_no_request_covers_is_a_note() {
    let scratch = shipped();
    scratch.write("more.yaml", "services: {debug: {image: x, privileged: true}}");
    let deployed = ["--deployed", "compose.yaml", "hardened/compose.hardened.yaml", "more.yaml"];
    check(&scratch, &deployed).exits(0).says("also holds debug, which no request covers");
}

#[test]
fn the_projects_policy_sets_every_queue_and_one_workloads_limits() {
    let scratch = shipped();
    let project = scratch.read("security/project.yaml") + "policy: ../policy.yaml\n";
    scratch.write("security/project.yaml", project).write("policy.yaml", "approvals: 2");
    scratch.run(&["status", "security", "--reviewer", "reviewer-b"]).prints("web/signoff:profile");
    scratch.run(&["check", "security"]).exits(1).prints("the policy asks for 2 approvals");
    scratch.run(&["export", "security", "--output", "other"]).exits(1);
    scratch
        .write("ci.yaml", "approvals: 1")
        .run(&["check", "security", "--policy", "ci.yaml"])
        .exits(0);
    scratch.write("policy.yaml", "max_risk: low\nworkloads: {web: {max_risk: high}}");
    let failed = scratch.run(&["check", "security"]).exits(1).prints("db: ");
    assert!(!failed.stdout.contains("web: "), "{failed:?}");
}

#[test]
fn a_new_tag_that_nobody_recorded_leads_to_the_recorder() {
    const UNRECORDED: &str = "Nothing shown was recorded from this image";
    let scratch = recorded_stack();
    scratch.edit("compose.yaml", "shop/web:1", "shop/web:${TAG}");
    scratch.write(".env", "TAG=1\n");
    approve(&scratch);
    let check = || scratch.run(&["check", "security"]);
    scratch.write(".env", "TAG=2\n");
    let failed = check()
        .exits(1)
        .prints("nothing was recorded from this image [open-item]")
        .prints("next: sandbox-harden recorder security");
    assert!(!failed.stdout.contains("sandbox-harden review"));
    scratch
        .verdict("security/web.yaml", "signoff:profile", "accept", "reviewer-a")
        .exits(0)
        .says("changed: a new build, of which nothing was recorded")
        .says(UNRECORDED);
    check().exits(0).says(UNRECORDED);
    record(&scratch, "web", DIGEST, &[crate::requests::WRITE_STATE, "close(5) = 0"], &[]);
    assert!(!check().exits(0).stderr.contains(UNRECORDED));
}

#[test]
fn pinning_the_recorded_image_needs_no_recording() {
    let scratch = shipped();
    scratch.edit("compose.yaml", "shop/web:1", &format!("shop/web:1@{DIGEST}"));
    let failed = check(&scratch, &[]).exits(1).prints("next: sandbox-harden review security");
    assert!(!failed.stderr.contains("old-evidence"));
}
