//! A request's `version` chooses no rules.

use super::*;
use crate::support::DIGEST;

#[test]
fn every_version_and_flags_alone_give_the_same_profile_with_egress_enforced() {
    let receipt = |scratch: &Scratch, source: &[&str]| {
        let run = scratch.run(&[&["export", "--draft", "--format", "receipt"], source].concat());
        let receipt = run.exits(0).json();
        ["seccomp", "dropped_caps", "egress", "filesystem", "enforcement"]
            .map(|key| receipt[key].clone())
    };
    let of_request = |version| traced(version, &[CONNECT[0], CONNECT[1], WRITE_STATE]);
    let newest = receipt(&of_request("version: 2"), &[REQUEST]);
    assert_eq!(newest[4]["egress"], "full");
    for version in ["", "version: 1"] {
        assert_eq!(receipt(&of_request(version), &[REQUEST]), newest, "{version}");
    }
    assert_eq!(
        receipt(&of_request(""), &["--workload", DIGEST, "--evidence", "app.strace"]),
        newest
    );
}

#[test]
fn dropping_the_version_lifts_no_reject_and_lowers_no_risk() {
    let scratch = service("target: oci\nversion: 2");
    scratch.verdict(REQUEST, "gap:egress", "reject", "reviewer-b").exits(0).says("risk high");
    scratch.edit(REQUEST, "version: 2", "");
    scratch.all_accept(&["reviewer-a"]);
    assert_eq!(scratch.status_of("gap:egress"), "rejected");
    assert_eq!(scratch.broken_rules("--max-risk medium"), "open-item risk-too-high");
}

#[test]
fn a_banned_host_fails_the_gate_where_egress_is_open_and_not_where_a_guard_blocks_it() {
    for (target, broken) in [("docker", ""), ("oci", "policy")] {
        let scratch = service(&format!("target: {target}"));
        scratch.all_accept(&["reviewer-a"]).write("policy.yaml", "never: ['host:203.0.113.9']");
        assert_eq!(scratch.broken_rules("--policy policy.yaml"), broken, "{target}");
    }
}

#[test]
fn a_path_that_was_granted_as_data_keeps_its_volume_until_it_is_marked_as_scratch() {
    let scratch = traced("", &[WRITE_STATE]);
    let script = || scratch.on_request("export", "--draft --format docker").exits(0).stdout;
    scratch.all_accept(&["reviewer-a"]);
    scratch.write("app.strace", trace(&[WRITE_STATE, "unlink(\"/var/lib/app/state\") = 0"]));
    assert!(script().contains("type=volume"));
    scratch
        .on_request("amend", "scratch /var/lib/app --reviewer reviewer-a --reason empty")
        .exits(0);
    assert!(!script().contains("type=volume"));
}
