//! What the report, the receipt and `replay` say.

use serde_json::json;

use super::*;

#[test]
fn the_report_holds_every_amendment_and_reject_with_its_date() {
    let scratch = service("");
    scratch
        .on_request("amend", "add syscall:fsync --reviewer reviewer-a --reason 'durable uploads'")
        .exits(0);
    scratch
        .on_request(
            "verdict",
            &format!("{HOST} reject --reviewer reviewer-b --note 'who is <b>this</b>?'"),
        )
        .exits(0);
    scratch.verdict(REQUEST, HOST, "withdraw", "reviewer-b").exits(0);
    let items = scratch.all_accept(&["reviewer-a"]).items(REQUEST);
    let report = scratch.on_request("export", "--format markdown").exits(0);
    let day = &items[SIGN_OFF]["verdicts"][0]["time"].as_str().unwrap()[..10];
    report
        .prints("| reviewer-a | syscall:fsync | added syscall:fsync | durable uploads | stands |")
        .prints(&format!(
            "| reviewer-b | {HOST} | rejected | who is &lt;b&gt;this&lt;/b&gt;? | superseded |"
        ))
        .prints(&format!("| {day} | reviewer-a | signoff:profile | accepted |"));
    scratch.on_request("export", "").prints("durable uploads");
}

#[test]
fn the_receipt_names_only_those_who_signed_this_profile() {
    let scratch = service("review: {approvals: 2}");
    scratch.all_accept(&["reviewer-a", "reviewer-b"]).edit(REQUEST, "approvals: 2", "approvals: 1");
    let receipt = scratch
        .all_accept(&["reviewer-c"])
        .on_request("export", "--format receipt")
        .exits(0)
        .json();
    assert_eq!(receipt["reviewers"], json!(["reviewer-c"]));
    assert_eq!(
        receipt["enforcement"],
        json!({"seccomp": "full", "capabilities": "full", "egress": "full", "filesystem": "full"})
    );
    assert_eq!(
        scratch.on_request("check", "--format json").json()["enforcement"],
        receipt["enforcement"]
    );
    assert_eq!(
        scratch.write("policy.yaml", "approvals: 2").broken_rules("--policy policy.yaml"),
        "policy"
    );
}

#[test]
fn every_output_says_that_a_wider_grant_lets_a_rejected_one_through() {
    let scratch = service(
        "needs: {hosts: [{name: 192.0.2.0/24, reason: peers}], writable_paths: [{name: /var/lib, reason: state}]}",
    );
    for (item, told, written) in [
        (
            HOST,
            "it is still reachable, since host:192.0.2.0/24 covers it",
            "Not granted, yet reachable",
        ),
        (
            STATE,
            "it is still writable, since it lies inside path:/var/lib",
            "Not granted, yet writable",
        ),
    ] {
        scratch.verdict(REQUEST, item, "reject", "reviewer-a").exits(0).says(told);
        for format in ["markdown", "json"] {
            let output =
                scratch.on_request("export", &format!("--draft --format {format}")).prints(written);
            assert!(!output.stdout.contains("Left out, so"));
        }
    }
}

#[test]
fn replay_does_not_pass_a_trace_that_it_could_not_judge() {
    let scratch = service("");
    let whole = scratch.read("app.strace");
    let cut = &whole[..whole.find("exit_group").unwrap() + 5];
    for damaged in [cut, &whole.replace("\"/var/lib/app/state\"", "0x7f001000")] {
        let run = scratch
            .write("new.strace", damaged)
            .on_request("replay", "new.strace")
            .exits(1)
            .says("unjudged");
        assert!(!run.stderr.contains("The profile blocks nothing"));
    }
}
