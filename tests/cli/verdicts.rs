//! Verdicts, pairs, amendments and re-review.

use serde_json::json;

use crate::requests::*;
use crate::support::{Scratch, strings};

const SCRATCH_PATH: &str = "path:/tmp/work";

fn status(scratch: &Scratch, request: &str, item: &str) -> String {
    scratch.items(request)[item]["status"].as_str().unwrap().to_string()
}

fn open_items(scratch: &Scratch, request: &str) -> Vec<(String, String)> {
    let statuses = scratch
        .items(request)
        .into_iter()
        .map(|(id, item)| (id, item["status"].as_str().unwrap().to_string()));
    statuses
        .filter(|(_, status)| !["accepted", "rejected", "relaxed"].contains(&status.as_str()))
        .collect()
}

fn amend(scratch: &Scratch, request: &str, change: &[&str]) -> crate::support::Run {
    scratch.run(
        &[
            &["amend", request],
            change,
            &["--reviewer", "reviewer-a", "--reason", "checked the config"],
        ]
        .concat(),
    )
}

#[test]
fn export_waits_for_every_item_and_the_sign_off() {
    let scratch = batch_job("");
    assert_eq!(
        scratch.run(&["export", REQUEST]).exits(1).says("path:/tmp/work (pending)").stdout,
        ""
    );
    scratch.run(&["export", REQUEST, "--draft"]).exits(0).prints("# DRAFT").says("DRAFT");
    scratch
        .verdict(REQUEST, "signoff:profile", "accept", "reviewer-a")
        .exits(1)
        .says("waits for 2 items");
    scratch
        .run(&[
            "verdict",
            REQUEST,
            SCRATCH_PATH,
            "note",
            "--reviewer",
            "reviewer-b",
            "--note",
            "quota is 1 GB",
        ])
        .exits(0);
    assert_eq!(status(&scratch, REQUEST, SCRATCH_PATH), "pending");
    scratch.approve(REQUEST);
    let exported = scratch
        .run(&["export", REQUEST])
        .exits(0)
        .prints("accepted by reviewer-a; reviewer-b: \"quota is 1 GB\"");
    assert!(!exported.stdout.contains("DRAFT"));
    scratch.run(&["derive", REQUEST]).exits(0).prints("UNREVIEWED");
}

#[test]
fn a_rejection_leaves_the_grant_out_but_blocks_export_on_the_allowlist() {
    let scratch = batch_job("");
    scratch
        .verdict(REQUEST, SCRATCH_PATH, "reject", "reviewer-a")
        .exits(0)
        .says("nowhere to put temporary files");
    scratch.approve(REQUEST);
    assert_eq!(
        scratch.run(&["export", REQUEST, "--format", "json"]).exits(0).json()["hardening_profile"]
            ["filesystem"]["writable_paths"],
        json!([])
    );
    scratch.verdict(REQUEST, "seccomp:allowlist", "reject", "reviewer-a").exits(0);
    scratch.run(&["export", REQUEST]).exits(1).says("seccomp:allowlist (rejected)");
}

#[test]
fn two_approvals_take_two_names_and_a_dispute_stays_open_until_one_gives_way() {
    let scratch = batch_job("review: {approvals: 2}");
    let give = |verdict, reviewer| {
        scratch.verdict(REQUEST, SCRATCH_PATH, verdict, reviewer).exits(0);
        status(&scratch, REQUEST, SCRATCH_PATH)
    };
    assert_eq!(give("accept", "reviewer-a"), "pending");
    assert_eq!(give("accept", " Reviewer-A "), "pending");
    assert_eq!(give("reject", "reviewer-b"), "disputed");
    assert_eq!(give("withdraw", "reviewer-a"), "rejected");
    assert_eq!(give("accept", "reviewer-b"), "pending");
    assert_eq!(give("accept", "reviewer-a"), "accepted");
    scratch
        .verdict(REQUEST, SCRATCH_PATH, "accept", "reviewer-a\u{200b}")
        .exits(2)
        .says("reviewer's name");
}

#[test]
fn a_wrong_item_is_refused_with_the_one_that_was_meant() {
    let scratch = batch_job("");
    scratch
        .verdict(REQUEST, "path:/tmp/wrok", "accept", "reviewer-a")
        .exits(2)
        .says("did you mean `path:/tmp/work`");
    scratch.verdict(REQUEST, SCRATCH_PATH, "relax", "reviewer-a").exits(2).says("nothing to relax");
    assert!(!scratch.path("app.review.yaml").exists());
}

#[test]
fn a_new_trace_reopens_only_what_it_adds() {
    let scratch = nginx();
    scratch.approve(NGINX);
    // The new lines go in early, so every later line moves.
    let trace = scratch.read("nginx.strace");
    let (first_line, rest) = trace.split_once('\n').unwrap();
    let pid = first_line.split(' ').next().unwrap();
    let added = format!(
        "{pid} openat(AT_FDCWD</>, \"/var/tmp/cache.db\", O_WRONLY|O_CREAT, 0600) = \
         90</var/tmp/cache.db>\n{pid} mknodat(AT_FDCWD</>, \"/var/tmp/null\", S_IFCHR|0600, makedev(0x1, 0x3)) = 0"
    );
    scratch.write("nginx.strace", format!("{first_line}\n{added}\n{rest}"));
    let expected = [
        ("capability:CAP_MKNOD", "pending"),
        ("path:/var/tmp", "pending"),
        ("seccomp:allowlist", "stale"),
        // The traced call leaves it.
        ("seccomp:margin", "stale"),
        ("signoff:profile", "stale"),
    ];
    assert_eq!(
        open_items(&scratch, NGINX),
        expected.map(|(id, status)| (id.to_string(), status.to_string()))
    );

    scratch.approve(NGINX);
    scratch.write("nginx.strace", trace);
    scratch.run(&["items", NGINX]).exits(0).says("gone since the last review: path:/var/tmp");
}

#[test]
fn a_new_image_asks_for_the_sign_off_alone_and_flags_the_old_evidence() {
    let scratch = traced("", &[WRITE_STATE]);
    scratch.approve(REQUEST);
    scratch.edit(REQUEST, "sha256:0123", "sha256:ffff");
    assert_eq!(
        open_items(&scratch, REQUEST),
        [("signoff:profile".to_string(), "stale".to_string())]
    );
    scratch.run(&["items", REQUEST]).says("the evidence is the old image's");
}

#[test]
fn a_baseline_that_comes_to_forbid_an_accepted_item_withholds_it() {
    let scratch = batch_job("baseline: writable root");
    scratch.approve(REQUEST);
    scratch.edit(REQUEST, "writable root", "read-only root");
    assert_eq!(status(&scratch, REQUEST, SCRATCH_PATH), "withheld");
}

#[test]
fn amendments_add_name_and_narrow_with_a_reason() {
    let scratch = nginx();
    scratch
        .run(&["amend", NGINX, "add", "capability:kill", "--reviewer", "reviewer-a"])
        .exits(2)
        .says("takes a reason");
    amend(&scratch, NGINX, &["add", "capability:kill"]).exits(0);
    amend(&scratch, NGINX, &["name", "192.0.2.20:9000/tcp", "api.shop.test"]).exits(0);
    amend(&scratch, NGINX, &["narrow", "/var/log/nginx", "/srv"]).exits(2).says("not inside");
    amend(
        &scratch,
        NGINX,
        &["split", "path:/var/lib/nginx", "/var/lib/nginx/body", "/var/lib/nginx/proxy"],
    )
    .exits(0)
    .says("leaves out writes to /var/lib/nginx, which will fail");
    let profile = scratch.derive(NGINX);
    assert!(!strings(&profile["dropped_caps"]).contains(&"CAP_KILL"));
    assert_eq!(profile["egress"]["hosts"], json!(["api.shop.test"]));
    assert_eq!(
        profile["filesystem"]["writable_paths"],
        json!(["/run", "/tmp", "/var/lib/nginx/body", "/var/lib/nginx/proxy", "/var/log/nginx"])
    );
    assert_eq!(
        scratch.items(NGINX)["capability:CAP_KILL"]["reason"],
        "checked the config (reviewer-a)"
    );

    amend(&scratch, NGINX, &["add", "capability:kill", "--retract"]).exits(0);
    assert!(!scratch.items(NGINX).contains_key("capability:CAP_KILL"));
}

#[test]
fn an_amendment_cannot_get_round_the_baseline_and_a_change_of_storage_is_judged_again() {
    let scratch = batch_job("baseline: docker defaults");
    scratch.approve(REQUEST);
    amend(&scratch, REQUEST, &["add", "capability:SYS_ADMIN"]).exits(0);
    amend(&scratch, REQUEST, &["data", "/tmp/work"]).exits(0);
    assert_eq!(
        (
            status(&scratch, REQUEST, "capability:CAP_SYS_ADMIN"),
            status(&scratch, REQUEST, SCRATCH_PATH)
        ),
        ("withheld".into(), "stale".into())
    );
    scratch
        .run(&["export", REQUEST, "--draft", "--format", "docker"])
        .exits(0)
        .prints("type=volume,source=app-tmp-work,target=/tmp/work");
}

#[test]
fn a_stated_address_can_be_named_and_a_covered_host_is_not_called_cut_off() {
    let scratch = traced(
        "needs: {hosts: [{name: '198.51.100.4:5432', reason: db}, {name: 192.0.2.0/24, reason: peers}]}",
        &CONNECT,
    );
    amend(&scratch, REQUEST, &["name", "198.51.100.4:5432/tcp", "db.shop.test"]).exits(0);
    assert_eq!(
        scratch.derive(REQUEST)["egress"]["hosts"],
        json!(["192.0.2.0/24", "192.0.2.7", "db.shop.test"])
    );
    scratch.verdict(REQUEST, "host:192.0.2.7:443/tcp", "reject", "reviewer-a").exits(0);
    scratch.run(&["export", REQUEST, "--draft"]).prints("Not granted, yet reachable");
}
