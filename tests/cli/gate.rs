//! `check` and `replay`.

use serde_json::json;

use crate::requests::*;
use crate::support::Scratch;

fn exported() -> Scratch {
    let scratch = traced("baseline: docker defaults", &[CONNECT[0], CONNECT[1], WRITE_STATE]);
    scratch.approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
    scratch
}

fn check(scratch: &Scratch) -> crate::support::Run {
    scratch.run(&["check", REQUEST, "--exported", "out"])
}

#[test]
fn open_items_fail_the_check_with_the_next_command_in_each_format() {
    let scratch = batch_job("");
    scratch
        .run(&["check", REQUEST])
        .exits(1)
        .prints("path:/tmp/work is pending")
        .prints("next: sandbox-harden review app.yaml");
    let report = scratch.run(&["check", REQUEST, "--format", "json"]).exits(1).json();
    assert_eq!(
        (&report["passed"], &report["failures"][1]["item"]),
        (&json!(false), &json!("path:/tmp/work"))
    );
    let sarif = scratch.run(&["check", REQUEST, "--format", "sarif"]).exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&sarif["version"], &result["ruleId"]), (&json!("2.1.0"), &json!("open-item")));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], REQUEST);
}

#[test]
fn an_edit_to_any_file_of_the_bundle_is_caught() {
    let scratch = exported();
    check(&scratch).exits(0).prints("passed");
    let manifest: serde_json::Value =
        serde_json::from_str(&scratch.read("out/manifest.json")).unwrap();
    let listed = manifest["files"].as_object().unwrap().keys().map(String::as_str);
    for name in listed.chain(["manifest.json"]).map(|name| format!("out/{name}")) {
        let approved = scratch.read(&name);
        check(scratch.write(&name, format!("{approved}x")))
            .exits(1)
            .prints(&format!("{name} differs"))
            .prints("--format all --output out");
        let is_script = name.ends_with(".sh");
        scratch.write(&name, if is_script { approved } else { approved.replace('\n', "\r\n") });
    }
    check(&scratch).exits(0);
    std::fs::remove_file(scratch.path("out/seccomp.json")).unwrap();
    check(&scratch).exits(1).prints("out/seccomp.json cannot be read");
}

#[test]
fn a_stale_review_and_too_high_a_risk_are_caught() {
    let scratch = exported();
    scratch
        .run(&["check", REQUEST, "--max-risk", "low"])
        .exits(1)
        .prints("risk is medium, above low");
    scratch.run(&["check", REQUEST, "--max-risk", "medium"]).exits(0);
    scratch.edit("app.strace", "geteuid() = 0", "geteuid() = 0\n7 getppid() = 1");
    check(&scratch).exits(1).prints("signoff:profile is stale");
}

#[test]
fn the_receipt_hashes_the_inputs_and_the_packet() {
    use sha2::Digest;
    let scratch = exported();
    let hash = |name: &str| {
        sha2::Sha256::digest(scratch.read(name))
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let receipt: serde_json::Value =
        serde_json::from_str(&scratch.read("out/receipt.json")).unwrap();
    assert_eq!(receipt["packet_sha256"], hash("out/profile.yaml"));
    assert!(receipt["inputs"].as_array().unwrap().contains(
        &json!({"kind": "evidence", "name": "app.strace", "sha256": hash("app.strace")})
    ));
    assert_eq!(
        (&receipt["status"], &receipt["reviewers"]),
        (&json!("approved"), &json!(["reviewer-a"]))
    );
}

#[test]
fn replay_lists_what_is_foreign_on_each_axis_and_follows_the_verdicts() {
    let scratch = exported();
    assert_eq!(scratch.run(&["replay", REQUEST, "app.strace"]).exits(0).stdout, "");
    let elsewhere = [
        CONNECT[0],
        &CONNECT[1].replace("2.7", "2.8"),
        &WRITE_STATE.replace("/app/", "/other/"),
        "setuid(5) = 0",
    ];
    let run = scratch
        .write("new.strace", trace(&elsewhere))
        .run(&["replay", REQUEST, "new.strace", "--format", "json"])
        .exits(1)
        .says("add new.strace to `evidence`");
    let blocked = run.json();
    let ids: Vec<_> =
        blocked.as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).collect();
    assert_eq!(
        ids,
        [
            "syscall:setuid",
            "capability:CAP_SETUID",
            "host:192.0.2.8:443/tcp",
            "path:/var/lib/other"
        ]
    );
    assert_eq!(blocked[2]["citations"][0]["line"], 10);

    scratch.verdict(REQUEST, "path:/var/lib/app", "reject", "reviewer-a").exits(0);
    scratch
        .run(&["replay", REQUEST, "app.strace"])
        .exits(1)
        .prints("path:/var/lib/app: writing /var/lib/app");
}

#[test]
fn replay_reads_a_denial_log() {
    let scratch = exported();
    let record = "type=SECCOMP msg=audit(1700000000.100:7): auid=0 uid=0 gid=0 ses=1 pid=7 \
        comm=\"run\" exe=\"/app/run\" sig=0 arch=c000003e syscall=101 compat=0 ip=0x7f00 code=0x50001\n";
    scratch.run_with_input(&["replay", REQUEST, "-"], record).exits(1).prints("syscall:ptrace");
}

#[test]
fn replay_tells_an_ordinary_socket_from_a_raw_one() {
    let scratch = traced("", &["socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) = 5"]);
    scratch.run(&["replay", REQUEST, "app.strace"]).exits(0);
    scratch.write("new.strace", trace(&[CONNECT[0]]));
    scratch.run(&["replay", REQUEST, "new.strace"]).exits(1).prints("the call socket (AF_INET)");
}

#[test]
fn replay_notes_a_file_that_a_scratch_mount_would_hide() {
    let write = "openat(AT_FDCWD, \"/tmp/a\", O_WRONLY|O_CREAT|O_EXCL, 0644) = 5";
    let scratch = traced("", &[write]);
    scratch.write("new.strace", trace(&[write, "openat(AT_FDCWD, \"/tmp/seed\", O_RDONLY) = 6"]));
    scratch.run(&["replay", REQUEST, "new.strace"]).says("/tmp/seed, which was there before");
}

#[test]
fn a_bundle_passes_from_any_working_directory() {
    let scratch = traced("baseline: no egress", &CONNECT);
    scratch.approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
    scratch.run(&["check", scratch.path(REQUEST).to_str().unwrap(), "--exported", "out"]).exits(0);
}
