//! What each release stored opens whole, and its approvals still pass.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::*;
use crate::support::project;

fn folders(under: &str) -> Vec<PathBuf> {
    fs::read_dir(project(under)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Each is a request with its review file and its bundle.
fn approvals() -> Vec<PathBuf> {
    let sets =
        folders("tests/fixtures/stored").into_iter().filter(|set| !set.join(REQUEST).exists());
    sets.flat_map(|set| folders(set.to_str().unwrap())).collect()
}

#[test]
fn approvals_pass_with_the_same_grants_and_their_bundles() {
    for folder in approvals() {
        let scratch = Scratch::with_copy_of(folder.to_str().unwrap());
        let request = if scratch.path(REQUEST).exists() { REQUEST } else { "security" };
        let statuses: Value = scratch
            .items(request)
            .into_iter()
            .map(|(id, mut item)| (id, item["status"].take()))
            .collect();
        assert_eq!(
            statuses,
            serde_json::from_str::<Value>(&scratch.read("statuses.json")).unwrap(),
            "{folder:?}"
        );
        // This also compares the stored packet's grants with today's.
        let mut arguments = vec!["check", request, "--exported", "hardened"];
        if scratch.path("policy.yaml").exists() {
            arguments.extend(["--policy", "policy.yaml"]);
        }
        let run = scratch.run(&arguments);
        assert_eq!(run.code, 0, "{folder:?}\n{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn the_stored_approvals_hold_each_released_rule_name() {
    const RELEASED_RULES: usize = 54;
    let reviews: String = approvals()
        .iter()
        .filter_map(|folder| fs::read_to_string(folder.join(REVIEW)).ok())
        .collect();
    let of_capabilities = reviews.lines().filter(|line| line.contains("\"item\":\"capability:"));
    let causes = of_capabilities
        .flat_map(|line| line.split("\"cause ").skip(1))
        .filter_map(|rest| rest.split('"').next());
    assert_eq!(
        causes.filter(|cause| !cause.contains(' ')).collect::<BTreeSet<_>>().len(),
        RELEASED_RULES
    );
}

#[test]
fn a_stored_approval_takes_new_verdicts_and_says_what_made_it_stale() {
    let scratch = Scratch::with_copy_of("tests/fixtures/stored/0.1.0-approved/compose-pair");
    scratch.verdict(REQUEST, SIGN_OFF, "accept", "reviewer-a").exits(0).says("is accepted");
    scratch.write("compose.yaml", scratch.read("compose.yaml") + "# comment\n");
    scratch.on_request("check", "").exits(1).prints("the text of the baseline changed");
    scratch.verdict(REQUEST, SIGN_OFF, "accept", "reviewer-b").exits(0).says("is accepted");
}

#[test]
fn a_review_in_progress_keeps_its_statuses_threads_and_grants() {
    let scratch = Scratch::with_copy_of("tests/fixtures/stored/0.1.0");
    let thread = |item: &Value| {
        let verdicts = item["verdicts"].as_array().unwrap().iter();
        verdicts
            .map(|verdict| ["reviewer", "verdict", "note", "time"].map(|key| verdict[key].clone()))
            .collect::<Vec<_>>()
    };
    let items = scratch.items(REQUEST);
    for stored in serde_json::from_str::<Vec<Value>>(&scratch.read("items.json")).unwrap() {
        let item = &items[stored["id"].as_str().unwrap()];
        assert_eq!(
            (&item["status"], thread(item)),
            (&stored["status"], thread(&stored)),
            "{}",
            stored["id"]
        );
    }
    let stored: Value = serde_yaml::from_str(&scratch.read("profile.yaml")).unwrap();
    let profile = scratch.on_request("export", "--draft --format json").exits(0).json();
    for axis in ["seccomp", "dropped_caps", "egress", "filesystem"] {
        assert_eq!(profile["hardening_profile"][axis], stored["hardening_profile"][axis]);
    }
    scratch.run(&["baseline", "profile.yaml"]).exits(0);
}
