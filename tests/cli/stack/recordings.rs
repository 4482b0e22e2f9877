//! `distill PROJECT`, on folders laid out as the recorder's scripts leave them.

use super::{files_in, record, recorded_stack, stack};
use crate::requests::{CONNECT, WRITE_STATE, trace};
use crate::support::{DIGEST, Scratch};

fn has_item(scratch: &Scratch, id: &str) -> bool {
    scratch.items("security/web.yaml").contains_key(id)
}

#[test]
fn a_recording_sets_the_digest_and_user_and_keeps_every_comment() {
    let scratch = stack();
    scratch.edit("security/web.yaml", "baseline:", "# Ask the shop team.\nbaseline:");
    let before = scratch.read("security/web.yaml");
    record(&scratch, "web", DIGEST, &["write(1, \"canary\", 6) = 6"], &[])
        .says("wrote web.evidence.yaml");
    let after = scratch.read("security/web.yaml");
    let changed: Vec<_> = after.lines().filter(|line| !before.contains(line)).collect();
    assert_eq!(
        changed,
        [&format!("  image_digest: \"{DIGEST}\""), "runtime: {user: 0, group: 0, cwd: /srv}"]
    );
    assert_eq!(after.lines().count(), before.lines().count() + 1);
    assert!(files_in(&scratch, "security").values().all(|text| !text.contains("canary")));
    assert!(
        has_item(&scratch, "seccomp:allowlist")
            && !scratch.path("security/db.evidence.yaml").exists()
    );
}

#[test]
fn recordings_add_up_unless_one_is_fresh() {
    let (scratch, next) = (stack(), DIGEST.replace("0123", "4567"));
    record(&scratch, "web", DIGEST, &[WRITE_STATE], &[]);
    record(&scratch, "web", &next, &CONNECT, &[]).says("earlier releases");
    assert!(
        has_item(&scratch, "path:/var/lib/app") && has_item(&scratch, "host:192.0.2.7:443/tcp")
    );
    assert!(scratch.read("security/web.yaml").contains(&next));

    scratch.write("security/web.evidence.yaml", "sandbox_harden_evidence: 1\n{{{");
    scratch.run(&["distill", "security", "--recordings", "raw"]).exits(2).says("web.evidence.yaml");
    record(&scratch, "web", &next, &CONNECT, &["--fresh"]);
    assert!(!has_item(&scratch, "path:/var/lib/app"));
}

#[test]
fn an_approved_workload_reopens_only_for_what_its_profile_would_block() {
    let scratch = recorded_stack();
    super::shipping::approve(&scratch);
    let before = files_in(&scratch, "security");
    // The margin allows this call already.
    record(&scratch, "db", DIGEST, &[WRITE_STATE, "getppid() = 1"], &[])
        .says("kept db.evidence.yaml");
    assert_eq!(files_in(&scratch, "security"), before);
    record(&scratch, "db", DIGEST, &CONNECT, &[]).says("added to db.evidence.yaml");
}

#[test]
fn a_hook_of_another_user_is_judged_as_that_user() {
    let scratch = stack();
    let listing = "drwx------ 1000/1000 0 2026-01-01 00:00 var/lib/app/\n";
    let as_anyone = |calls: &[&str]| trace(calls).replace("7 geteuid() = 0\n", "");
    scratch.write("raw/web/files.txt", listing).write("raw/web/start.strace", as_anyone(&[]));
    scratch.write("raw/web/post_start.1.strace", as_anyone(&[WRITE_STATE]));
    for (hook, needs_override) in [("", false), ("post_start.1: {user: 0, group: 0}", true)] {
        let users = format!("{{start: {{user: 1000, group: 1000}}, {hook}}}");
        scratch.write("raw/web/facts.yaml", format!("workload: {DIGEST}\ncwd: /\nusers: {users}"));
        scratch.run(&["distill", "security", "--recordings", "raw", "--fresh"]).exits(0);
        assert_eq!(has_item(&scratch, "capability:CAP_DAC_OVERRIDE"), needs_override);
    }
}

#[test]
fn a_workload_that_left_no_trace_is_named_and_the_others_are_distilled() {
    let scratch = recorded_stack();
    let before = scratch.read("security/web.evidence.yaml");
    scratch.write("raw/web/start.strace", "").write("raw/web/healthcheck.strace", trace(&[]));
    scratch
        .write("raw/db/facts.yaml", scratch.read("raw/web/facts.yaml"))
        .write("raw/db/start.strace", trace(&[]));
    let run = scratch.run(&["distill", "security", "--recordings", "raw", "--fresh"]);
    run.exits(2)
        .says("workload web: its main program left no trace")
        .says("wrote db.evidence.yaml");
    assert_eq!(scratch.read("security/web.evidence.yaml"), before);
}

#[test]
fn raw_evidence_in_a_request_gives_way_to_its_summary() {
    let scratch = recorded_stack();
    scratch.write("more.strace", trace(&CONNECT));
    scratch.edit("security/web.yaml", "evidence: [", "evidence: [../more.strace, ");
    let ids = || Vec::from_iter(scratch.items("security").into_keys());
    let before = ids();
    scratch.run(&["distill", "security"]).exits(0).says("added to web.evidence.yaml");
    std::fs::remove_file(scratch.path("more.strace")).unwrap();
    assert_eq!(ids(), before);
    scratch.run(&["distill", "security"]).exits(0).says("nothing to distill");
}
