//! A project says what each of its requests says alone, and both reports say the same.

use crate::support::Scratch;

fn signed_project() -> Scratch {
    Scratch::with_copy_of("tests/fixtures/stored/0.2.0-projects/compose")
}

#[test]
fn items_names_what_is_gone_and_the_evidence_of_an_old_image() {
    let scratch = signed_project();
    let with_need =
        scratch.read("security/db.yaml") + "needs: {syscalls: [{name: ptrace, reason: x}]}\n";
    let other_image = scratch.read("security/db.yaml").replace("sha256:7b", "sha256:00");
    scratch.write("security/db.yaml", with_need);
    scratch.verdict("security", "db/syscall:ptrace", "accept", "reviewer-a").exits(0);
    scratch.write("security/db.yaml", other_image);

    let alone = scratch.run(&["items", "security/db.yaml"]).says("last review: syscall:ptrace");
    let note = alone.stderr.lines().find_map(|line| line.strip_prefix("note: ")).unwrap();
    let whole = scratch.run(&["items", "security"]).exits(0);
    whole.says("last review: db/syscall:ptrace").says(&format!("note: db: {note}"));
}

#[test]
fn both_reports_flag_a_bad_signature_and_audit_mode() {
    let scratch = signed_project();
    let report = |format| {
        let flags = ["--draft", "--mode", "audit", "--format", format];
        scratch.run(&[&["export", "security"], &flags[..]].concat()).exits(0).prints("AUDIT MODE")
    };
    assert!(["markdown", "html"].iter().all(|format| !report(format).stdout.contains("not fit")));
    // The first event is a bare accept, which Markdown leaves out while its signature fits.
    let review = scratch.read("security/db.review.yaml").replacen("T09:", "T08:", 1);
    scratch.write("security/db.review.yaml", review);
    for format in ["markdown", "html"] {
        assert_eq!(report(format).stdout.matches("does not fit").count(), 1, "{format}");
    }
}

#[test]
fn a_target_that_no_platform_has_is_refused_with_its_line() {
    let scratch = Scratch::new();
    scratch.write("app.yaml", "workload: a/b@1\ntarget: kubernets\n");
    for command in ["items", "recorder"] {
        let refused = scratch.run(&[command, "app.yaml"]).exits(2).says("app.yaml:2:");
        assert!(!refused.says("did you mean `kubernetes`").stderr.contains("kubernets"));
    }
}
