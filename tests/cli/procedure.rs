//! The procedure: its eight steps, two gates, three decisions and seven edge cases.

use serde_json::json;

use crate::profiles::*;
use crate::requests::*;
use crate::support::{DIGEST, Scratch, strings};

#[test]
fn an_upload_job_without_a_trace_is_ready_on_assumed_behavior() {
    let scratch = Scratch::with_copy_of("samples/batch-job");
    let profile = scratch
        .run(&["derive", "batch-job.yaml", "--format", "json"])
        .exits(0)
        .says("unreviewed")
        .json()["hardening_profile"]
        .take();
    let keys: Vec<_> = profile.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        [
            "decision",
            "workload",
            "seccomp",
            "dropped_caps",
            "egress",
            "filesystem",
            "residual_risk",
            "rationale"
        ]
    );
    assert_eq!(profile["decision"], "ready");
    assert_eq!(
        profile["workload"],
        json!({"ref_form": "image_digest", "image_digest": "sha256:1f4c...", "skill_ref": "", "class": "batch job"})
    );
    assert_eq!(profile["seccomp"]["default"], "deny");
    assert!(["read", "mmap", "clone", "wait4"].iter().all(|call| allows(&profile, call)));
    assert!(!allows(&profile, "ptrace") && !allows(&profile, "mount"));
    assert_eq!(strings(&profile["dropped_caps"]).len(), 41);
    assert_eq!(profile["egress"], json!({"mode": "none", "hosts": []}));
    assert_eq!(profile["filesystem"], json!({"readonly": true, "writable_paths": ["/tmp/work"]}));
    assert_eq!(profile["residual_risk"]["level"], "low");
    assert!(
        ["CPU", "/tmp/work", "cannot reach the network or escalate", "assumed"]
            .iter()
            .all(|part| risk_reason(&profile).contains(part))
    );
    assert!(rationale(&profile).contains("The call set is assumed from the batch job class"));
}

#[test]
fn flags_say_the_same_as_the_request_file() {
    let scratch = Scratch::with_copy_of("samples/batch-job");
    let by_flags = scratch.run(&[
        "derive",
        "--workload",
        r#"{ image_digest: "sha256:1f4c...", class: "batch job" }"#,
        "--threat",
        "processes untrusted user uploads, no inbound network",
        "--baseline",
        "docker default seccomp, all caps, open egress, writable root",
    ]);
    assert_eq!(by_flags.exits(0).stdout, scratch.run(&["derive", "batch-job.yaml"]).stdout);
}

#[test]
fn a_skill_ref_is_recorded_as_such() {
    let run = Scratch::new().run(&[
        "derive",
        "--workload",
        "acme/resize@1.4",
        "--class",
        "CLI",
        "--threat",
        "runs on untrusted input",
        "--format",
        "json",
    ]);
    let profile = &run.exits(0).json()["hardening_profile"];
    assert_eq!(
        profile["workload"],
        json!({"ref_form": "skill_ref", "image_digest": "", "skill_ref": "acme/resize@1.4", "class": "cli"})
    );
    assert_eq!(profile["filesystem"]["writable_paths"], json!([]));
}

#[test]
fn a_missing_workload_or_a_tag_needs_an_agent() {
    let scratch = Scratch::with_copy_of("samples/needs-agent");
    for arguments in
        [&["derive", "--format", "json"][..], &["derive", "needs-agent.yaml", "--format", "json"]]
    {
        let profile = scratch.run(arguments).exits(1).says("docker image inspect").json()["hardening_profile"].take();
        assert_eq!(profile["decision"], "needs_agent");
        assert_eq!(profile["seccomp"], json!({"default": "deny", "allowed_syscalls": []}));
        assert_eq!(
            (strings(&profile["dropped_caps"]).len(), &profile["egress"]["mode"]),
            (41, &json!("none"))
        );
        assert_eq!(profile["filesystem"], json!({"readonly": true, "writable_paths": []}));
    }
    assert_eq!(
        scratch.run(&["derive", "needs-agent.yaml", "--format", "seccomp"]).exits(1).stdout,
        ""
    );
    assert_eq!(
        scratch
            .run(&["export", "needs-agent.yaml", "--format", "docker", "--draft"])
            .exits(1)
            .stdout,
        ""
    );
}

#[test]
fn unknown_behavior_needs_more_evidence_and_names_the_observation() {
    for keys in [
        "  class: web service\nthreat_context: serves the public internet",
        "  class: language runtime",
        "  class: batch job",
        "",
    ] {
        let profile = request(keys).derive(REQUEST);
        assert_eq!(profile["decision"], "needs_more_evidence", "{keys}");
        assert!(rationale(&profile).contains("strace -f") && !allows(&profile, "read"));
    }
    let calls_out =
        request("  class: batch job\nthreat_context: calls external APIs").derive(REQUEST);
    assert!(rationale(&calls_out).contains("needs.hosts"));
}

#[test]
fn stated_egress_and_writes_let_a_service_go_on_without_a_trace() {
    let scratch = request(
        "  class: web service\nneeds:\n  hosts: [{name: 'api.shop.test:443', reason: orders}]\n  writable_paths: []",
    );
    let profile = scratch.derive(REQUEST);
    assert_eq!(profile["egress"], json!({"mode": "allowlist", "hosts": ["api.shop.test"]}));
    assert_eq!(profile["residual_risk"]["level"], "medium");
    assert!(allows(&profile, "accept4") && allows(&profile, "connect"));
    assert_eq!(scratch.items(REQUEST)["host:api.shop.test:443/tcp"]["basis"], "documented");
}

#[test]
fn no_gain_over_the_baseline_without_evidence_is_not_worth_emitting() {
    let scratch = batch_job("");
    scratch.write("last.yaml", scratch.run(&["derive", REQUEST]).stdout);
    scratch
        .run(&["derive", REQUEST, "--baseline", "last.yaml"])
        .exits(1)
        .says("no tighter than the baseline");
}

#[test]
fn a_privileged_capability_is_kept_with_its_reason_and_a_high_risk() {
    let profile = traced("baseline: docker default seccomp, all caps", &[MOUNT]).derive(REQUEST);
    assert!(keeps(&profile, "CAP_SYS_ADMIN") && allows(&profile, "mount"));
    assert_eq!(profile["residual_risk"]["level"], "high");
    assert!(rationale(&profile).contains("- capability:CAP_SYS_ADMIN (observed"));
    assert!(!risk_reason(&profile).contains("cannot"));
}

#[test]
fn risk_follows_the_table() {
    for (need, level) in [
        ("capabilities: [{name: net_bind_service, reason: port 80}]", "low"),
        ("capabilities: [{name: CHOWN, reason: r}]", "medium"),
        ("capabilities: [{name: CAP_NET_ADMIN, reason: r}]", "high"),
        ("syscalls: [{name: flock, reason: r}]", "low"),
        ("syscalls: [{name: ptrace, reason: r}]", "medium"),
        ("writable_paths: [{name: /etc/app, reason: r}]", "medium"),
        ("writable_paths: [{name: /lib/modules, reason: r}]", "high"),
        ("writable_paths: [{name: /usr/lib/python3/dist-packages/a, reason: r}]", "high"),
        ("writable_paths: [{name: /srv/app/node_modules, reason: r}]", "high"),
        ("writable_paths: [{name: /opt/app/bin, reason: r}]", "high"),
        ("writable_paths: [{name: /home/app/.ssh, reason: r}]", "high"),
        ("writable_paths: [{name: /etc/cron.d, reason: r}]", "high"),
        ("writable_paths: [{name: /var/spool, reason: r}]", "medium"),
        ("writable_paths: [{name: /home/app, reason: r}]", "medium"),
        ("writable_paths: [{name: /usr/share/app/data, reason: r}]", "medium"),
        ("writable_paths: [{name: /opt/app/data, reason: r}]", "low"),
        ("writable_paths: [{name: /var/spool/postfix, reason: r}]", "low"),
        ("writable_paths: [{name: /etc, reason: r}]", "high"),
        ("writable_paths: [{name: /var/run/docker.sock, reason: r}]", "high"),
    ] {
        assert_eq!(
            batch_job(&format!("needs: {{{need}}}")).derive(REQUEST)["residual_risk"]["level"],
            level,
            "{need}"
        );
    }
}

#[test]
fn a_writable_root_is_a_note_and_a_high_risk() {
    let profile =
        traced("", &["openat(AT_FDCWD, \"/state\", O_WRONLY|O_CREAT, 0644) = 5"]).derive(REQUEST);
    assert_eq!(
        (&profile["filesystem"]["readonly"], &profile["residual_risk"]["level"]),
        (&json!(false), &json!("high"))
    );
    assert!(rationale(&profile).contains("Note: The workload writes directly under /"));
}

#[test]
fn unbounded_egress_keeps_the_known_hosts_and_becomes_risk() {
    let profile =
        traced("threat_context: fetches arbitrary user-supplied URLs", &CONNECT).derive(REQUEST);
    assert_eq!(profile["egress"], json!({"mode": "allowlist", "hosts": ["192.0.2.7"]}));
    assert!(risk_reason(&profile).contains("unbounded"));
    batch_job("needs: {hosts: [{name: 0.0.0.0/0, reason: anywhere}]}")
        .run(&["derive", REQUEST])
        .exits(2)
        .says("open egress");
}

#[test]
fn a_tighter_baseline_is_kept_until_a_reviewer_relaxes_it_with_a_reason() {
    let scratch = traced(
        "baseline: docker default seccomp, no capabilities, no egress, read-only root",
        &[CONNECT[0], CONNECT[1], MOUNT, WRITE_STATE],
    );
    let items = scratch.items(REQUEST);
    for id in
        ["syscall:mount", "capability:CAP_SYS_ADMIN", "host:192.0.2.7:443/tcp", "path:/var/lib/app"]
    {
        assert_eq!(items[id]["status"], "withheld", "{id}");
    }
    let before = draft(&scratch);
    assert!(!allows(&before, "mount") && !keeps(&before, "CAP_SYS_ADMIN"));
    assert_eq!(
        (&before["egress"]["mode"], &before["filesystem"]["writable_paths"]),
        (&json!("none"), &json!([]))
    );
    assert!(rationale(&before).contains("so it cannot reach 192.0.2.7:443/tcp"));
    assert_eq!(before["residual_risk"]["level"], "low");

    scratch.verdict(REQUEST, "path:/var/lib/app", "accept", "reviewer-a").exits(2).says("withheld");
    scratch
        .verdict(REQUEST, "path:/var/lib/app", "relax", "reviewer-a")
        .exits(2)
        .says("takes a reason");
    scratch
        .run(&[
            "verdict",
            REQUEST,
            "path:/var/lib/app",
            "relax",
            "--reviewer",
            "reviewer-a",
            "--note",
            "keeps its state",
        ])
        .exits(0);
    let after = draft(&scratch);
    assert_eq!(
        (&after["filesystem"]["writable_paths"], &after["residual_risk"]["level"]),
        (&json!(["/var/lib/app"]), &json!("medium"))
    );
    assert!(rationale(&after).contains("relaxed by reviewer-a; reviewer-a: \"keeps its state\""));
}

#[test]
fn a_conflicting_threat_context_wins_when_stricter_and_is_named() {
    let scratch = traced("threat_context: no outbound network\nbaseline: open egress", &CONNECT);
    let profile = scratch.derive(REQUEST);
    assert_eq!(profile["egress"]["mode"], "none");
    assert!(rationale(&profile).contains(
        "Conflict: The threat context says \"no outbound network\" and the baseline allows egress"
    ));
    assert_eq!(scratch.items(REQUEST)["host:192.0.2.7:443/tcp"]["status"], "withheld");
}

#[test]
fn a_threat_clause_that_is_not_understood_is_kept_and_marked() {
    let profile = request("  class: cli\nthreat_context: owned by the purple team").derive(REQUEST);
    assert!(
        rationale(&profile).contains("not understood")
            && rationale(&profile).contains("purple team")
    );
}

#[test]
fn secret_material_reaches_no_output() {
    let token = format!("ghp_{}", "Zq7".repeat(12));
    let scratch = traced(
        &format!(
            "threat_context: reads /run/secrets/db and uses {token}\nneeds: {{syscalls: \
             [{{name: flock, reason: 'password={token}'}}]}}"
        ),
        &[
            &format!("write(5, \"{token}\", 40) = 40"),
            &format!("execve(\"/bin/x\", [\"x\", \"{token}\"], [\"K={token}\"]) = 0"),
        ],
    );
    scratch
        .run(&[
            "verdict",
            REQUEST,
            "seccomp:allowlist",
            "note",
            "--reviewer",
            "reviewer-a",
            "--note",
            &format!("see {token}"),
        ])
        .exits(0)
        .says("token-shaped");
    let export =
        scratch.run(&["export", REQUEST, "--draft", "--format", "all", "--output", "out"]).exits(0);
    let mut outputs = vec![
        export.stderr,
        scratch.read("app.review.yaml"),
        scratch.run(&["items", REQUEST, "--format", "json"]).stdout,
    ];
    outputs.extend(
        std::fs::read_dir(scratch.path("out"))
            .unwrap()
            .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()),
    );
    assert!(outputs.iter().all(|output| !output.contains("Zq7")));
    assert!(scratch.read("out/report.md").contains("/run/secrets/db"));
}

#[test]
fn evidence_from_another_architecture_stops() {
    traced("runtime: {arch: arm64}", &[])
        .run(&["derive", REQUEST])
        .exits(1)
        .says("The evidence is from x86_64");
    let profile = batch_job("runtime: {arch: aarch64}").derive(REQUEST);
    assert!(allows(&profile, "mkdirat") && !allows(&profile, "mkdir"));
}

#[test]
fn the_baseline_can_name_the_image() {
    let scratch = Scratch::new();
    let baseline = format!("docker run --rm example/job@{DIGEST}");
    let run = scratch
        .run(&[
            "derive",
            "--class",
            "cli",
            "--threat",
            "untrusted input",
            "--baseline",
            &baseline,
            "--format",
            "json",
        ])
        .exits(0);
    assert_eq!(run.json()["hardening_profile"]["workload"]["image_digest"], DIGEST);
}

#[test]
fn a_sensitive_call_is_not_said_to_leave_no_way_to_escalate() {
    let profile = batch_job("needs: {syscalls: [{name: unshare, reason: r}]}").derive(REQUEST);
    assert!(risk_reason(&profile).contains("It cannot reach the network."), "{profile}");
}

#[test]
fn a_token_in_a_written_files_name_reaches_no_output() {
    const SECRET: &str = "Zq7hunter9Kx";
    let writes = [format!("report.csv?token={SECRET}"), format!("ghp_{}", SECRET.repeat(3))]
        .map(|name| WRITE_STATE.replace("state", &name));
    let scratch = traced("", &[&writes[0], &writes[1]]);
    let items = scratch.run(&["items", REQUEST, "--format", "json"]).prints("report.csv");
    assert!(!items.stdout.contains(SECRET), "{}", items.stdout);
    scratch.run(&["export", REQUEST, "--draft", "--format", "all", "--output", "out"]).exits(0);
    for entry in std::fs::read_dir(scratch.path("out")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(!text.contains(SECRET), "{}", path.display());
    }
}
