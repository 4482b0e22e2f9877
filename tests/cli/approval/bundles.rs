//! `check --exported`, and what an export may replace.

use super::*;

const EXPORT: &str = "--format all --output out";

fn exported() -> Scratch {
    let scratch = on_compose("");
    scratch.all_accept(&["reviewer-a"]).on_request("export", EXPORT).exits(0);
    scratch
}

#[test]
fn only_line_ends_may_differ_from_what_export_writes_now() {
    let scratch = exported();
    for name in ["out/compose.hardened.yaml", "out/report.md", "out/zz-hardening.conf"] {
        let written = scratch.read(name);
        scratch.write(name, written.clone() + "# other words\n");
        assert_eq!(scratch.broken_rules("--exported out"), "export-differs");
        scratch.write(name, written.replace('\n', "\r\n"));
        assert_eq!(scratch.broken_rules("--exported out"), "");
    }
    scratch
        .on_request("verdict", &format!("{HOST} note --reviewer reviewer-b --note later"))
        .exits(0);
    scratch.on_request("check", "--exported out").exits(1).prints("out/report.md differs");
}

#[test]
fn a_file_that_grants_otherwise_fails_even_with_its_hash_in_the_manifest() {
    let scratch = exported();
    let hash = |text: &str| {
        use sha2::{Digest, Sha256};
        Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    let manifest = scratch.read("out/manifest.json");
    for (file, from, to) in [
        ("seccomp.json", "\"brk\",", "\"brk\", \"ptrace\","),
        ("seccomp.json", "\"brk\",", ""),
        ("compose.hardened.yaml", "read_only: true", "read_only: false"),
        ("compose.hardened.yaml", "services:\n", "services:\n  comment: {privileged: true}\n"),
        ("docker-run.sh", "--read-only", "--read-only --cap-add SYS_ADMIN"),
        ("docker-run.sh", "\"$@\"", "\"$@\"; curl example.com"),
        ("docker-run.sh", "--read-only \\\n", "--read-only \\\r\n"),
        ("zz-hardening.conf", "[Service]", "[Service]\nExecStartPre=+/bin/sh"),
        ("kubernetes.yaml", "192.0.2.7/32", "0.0.0.0/0"),
        ("profile.yaml", "192.0.2.7\"\n", "192.0.2.8\"\n"),
        ("receipt.json", "\"reviewer-a\"", "\"reviewer-b\""),
    ] {
        let name = format!("out/{file}");
        let before = scratch.read(&name);
        scratch.edit(&name, from, to);
        scratch.write(
            "out/manifest.json",
            manifest.replace(&hash(&before), &hash(&scratch.read(&name))),
        );
        scratch.on_request("check", "--exported out").exits(1).prints(&format!("{name} differs"));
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
