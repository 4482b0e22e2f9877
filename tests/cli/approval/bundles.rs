//! `check --exported`, and what an export may replace.

use super::*;

const EXPORT: &str = "--format all --output out";

fn exported() -> Scratch {
    let scratch = on_compose("");
    scratch.all_accept(&["reviewer-a"]).on_request("export", EXPORT).exits(0);
    scratch
}

#[test]
fn comments_and_later_notes_fail_nothing() {
    let scratch = exported();
    for name in ["out/compose.hardened.yaml", "out/docker-run.sh", "out/zz-hardening.conf"] {
        scratch.write(name, scratch.read(name) + "# other words\n");
    }
    scratch
        .on_request("verdict", &format!("{HOST} note --reviewer reviewer-b --note later"))
        .exits(0);
    assert_eq!(scratch.broken_rules("--exported out"), "");
}

/// Without its manifest, nothing but its meaning speaks for a file.
#[test]
fn a_file_that_grants_otherwise_fails_without_the_manifest_too() {
    let scratch = exported();
    std::fs::remove_file(scratch.path("out/manifest.json")).unwrap();
    assert_eq!(scratch.broken_rules("--exported out"), "");
    for (file, from, to, said) in [
        (
            "seccomp.json",
            "\"brk\",",
            "\"brk\", \"ptrace\",",
            "allows calls that are not approved: ptrace",
        ),
        ("seccomp.json", "\"brk\",", "", "lacks the approved brk"),
        ("compose.hardened.yaml", "read_only: true", "read_only: false", "may write to /"),
        (
            "compose.hardened.yaml",
            "read_only: true",
            "read_only: true\n    entrypoint: [sh]",
            "entrypoint",
        ),
        (
            "compose.hardened.yaml",
            "no-new-privileges:true",
            "no-new-privileges:false",
            "no-new-privileges",
        ),
        ("docker-run.sh", "--read-only", "--read-only --cap-add SYS_ADMIN", "holds CAP_SYS_ADMIN"),
        ("docker-run.sh", "--read-only", "--read-only --volume /srv:/host:ro", "/host"),
        ("docker-run.sh", "\"$@\"", "\"$@\"; curl example.com", "holds what no export does"),
        ("docker-run.sh", "--read-only \\\n", "--read-only \\\r\n", "Windows line ends"),
        ("zz-hardening.conf", "[Service]", "[Service]\nExecStartPre=+/bin/sh", "ExecStartPre"),
        ("kubernetes.yaml", "192.0.2.7/32", "0.0.0.0/0", "may reach"),
        ("profile.yaml", "192.0.2.7\"\n", "192.0.2.8\"\n", "states another egress"),
        ("receipt.json", "\"reviewer-a\"", "\"reviewer-b\"", "reviewer-b, who did not sign"),
    ] {
        let name = format!("out/{file}");
        let before = scratch.read(&name);
        scratch.edit(&name, from, to);
        scratch
            .on_request("check", "--exported out")
            .exits(1)
            .prints(&format!("{name} differs"))
            .prints(said);
        scratch.write(&name, before);
    }
}

#[test]
fn a_draft_an_audit_bundle_and_that_of_an_earlier_approval_fail() {
    let scratch = exported();
    scratch.edit("compose.yaml", "web:1", "web:2");
    scratch.on_request("export", "--draft --format all --output draft").exits(0);
    scratch
        .all_accept(&["reviewer-a"])
        .on_request("export", "--mode audit --format all --output audit")
        .exits(0);
    for (folder, said) in [
        ("out", "image was web:1 and is web:2"),
        ("draft", "is of a draft"),
        ("audit", "audit mode"),
    ] {
        scratch.on_request("check", &format!("--exported {folder}")).exits(1).prints(said);
    }
}

#[test]
fn a_bundle_replaces_only_an_earlier_export_unless_forced() {
    let scratch = exported();
    std::fs::remove_file(scratch.path("out/manifest.json")).unwrap();
    scratch.on_request("export", EXPORT).exits(0);
    scratch
        .write("own/kubernetes.yaml", "my manifests")
        .write("own/other.review.yaml", "- verdicts");
    scratch
        .on_request("export", "--format all --output own")
        .exits(2)
        .says("own/kubernetes.yaml")
        .says("--force");
    assert!(!scratch.path("own/report.md").exists());
    scratch.on_request("export", "--format all --output own --force").exits(0);
    scratch
        .on_request("export", "--output own/other.review.yaml --force")
        .exits(2)
        .says("a review file");
    assert_eq!(scratch.read("own/other.review.yaml"), "- verdicts");
}
