//! `distill`, and its summary as evidence.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{TRACE, granted, rationale, request, trace_with};
use crate::support::Scratch;

const RAW: &str = "nginx.strace, files.txt";
const SUMMARY: &str = "app.evidence.yaml";

fn distilled() -> Scratch {
    let scratch = Scratch::with_copy_of("samples/nginx");
    request(&scratch, RAW, "");
    scratch.run(&["distill", "app.yaml", "--output", SUMMARY]).exits(0);
    scratch
}

fn items_without_citations(scratch: &Scratch) -> BTreeMap<String, Value> {
    let mut items = scratch.items("app.yaml");
    items.values_mut().for_each(|item| drop(item["citations"].take()));
    items
}

#[test]
fn a_summary_stands_in_for_the_raw_files_and_keeps_their_approval() {
    let scratch = distilled();
    scratch.approve("app.yaml");
    let expected = (items_without_citations(&scratch), scratch.derive("app.yaml"));
    request(&scratch, SUMMARY, "");
    std::fs::remove_file(scratch.path("nginx.strace")).unwrap();
    assert_eq!((items_without_citations(&scratch), scratch.derive("app.yaml")), expected);
    scratch.run(&["check", "app.yaml"]).exits(0);
    let citation = &scratch.items("app.yaml")["path:/run"]["citations"][0];
    assert_eq!([&citation["file"], &citation["subject"]], ["nginx.strace", "/run/nginx.pid"]);
}

/// The file is as the release that brought format 1 wrote it. Never edit it.
#[test]
fn a_summary_of_format_1_still_opens() {
    let scratch = Scratch::new();
    scratch.write(SUMMARY, include_str!("format-1.evidence.yaml"));
    request(&scratch, SUMMARY, "");
    assert_eq!(granted(&scratch, "path"), ["/run", "/tmp?", "/var/lib/nginx", "/var/log/nginx"]);
    assert_eq!(granted(&scratch, "host"), ["192.0.2.20:9000/tcp"]);
    let capabilities =
        ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_NET_BIND_SERVICE", "CAP_SETGID", "CAP_SETUID"];
    assert_eq!(granted(&scratch, "capability"), capabilities);
}

#[test]
fn distilling_a_summary_again_changes_nothing() {
    let scratch = distilled();
    let again = scratch.run(&["distill", "app.yaml", "--from", SUMMARY]).exits(0);
    assert_eq!(again.stdout, scratch.read(SUMMARY));
}

#[test]
fn a_new_recording_adds_to_a_summary_and_follows_its_symlinks() {
    let scratch = distilled();
    let calls = r#"1 openat(AT_FDCWD, "/var/run/other.pid", O_WRONLY|O_CREAT, 0644) = 3
1 openat(AT_FDCWD, "/srv/reports/a.csv", O_WRONLY|O_CREAT, 0644) = 4"#;
    scratch.write("more.strace", trace_with(calls));
    request(&scratch, &format!("{SUMMARY}, more.strace"), "");
    let paths = ["/run", "/srv/reports", "/tmp?", "/var/lib/nginx", "/var/log/nginx"];
    assert_eq!(granted(&scratch, "path"), paths);

    request(&scratch, SUMMARY, "");
    scratch
        .run(&["distill", "app.yaml", "--from", "more.strace", "--add", "--output", SUMMARY])
        .exits(0);
    assert_eq!(granted(&scratch, "path"), paths);
}

#[test]
fn two_summaries_give_what_their_recordings_give_together() {
    let scratch = distilled();
    scratch.write("more.strace", trace_with(r#"1 mkdir("/var/lib/other", 0755) = 0"#));
    scratch
        .run(&[
            "distill",
            "app.yaml",
            "--from",
            "more.strace",
            "--from",
            "files.txt",
            "-o",
            "b.yaml",
        ])
        .exits(0);
    request(&scratch, &format!("{RAW}, more.strace"), "");
    let expected = granted(&scratch, "path");
    assert!(expected.contains(&"/var/lib".to_string()), "{expected:?}");
    request(&scratch, &format!("{SUMMARY}, b.yaml"), "");
    assert_eq!(granted(&scratch, "path"), expected);
}

#[test]
fn a_whole_recording_from_each_architecture_gives_one_profile_and_a_partial_one_none() {
    let arm = TRACE.replace(
        "arch_prctl(ARCH_SET_FS, 0x1000) = 0",
        "set_tid_address(0x1) = 1\n1 mprotect(0x1, 9, 1) = 0",
    );
    let scratch = Scratch::new();
    scratch.write("x86", trace_with("1 dup2(3, 1) = 1")).write("arm", &arm);
    request(&scratch, "x86, arm", "");
    scratch.run(&["distill", "app.yaml", "--output", SUMMARY]).exits(0);
    for evidence in ["x86, arm", SUMMARY] {
        request(&scratch, evidence, "");
        assert!(rationale(&scratch).contains("is for x86_64 and aarch64"));
    }
    scratch.write("arm", &arm[..arm.len() - 40]);
    request(&scratch, "x86, arm", "");
    scratch
        .run(&["derive", "app.yaml"])
        .exits(2)
        .says("arm: ")
        .says("none shows all the calls on aarch64");
}

#[test]
fn no_payload_argument_or_session_id_is_kept() {
    let (token, session) = (format!("ghp_{}", "a1".repeat(18)), "q7v0h2k9m4n8p1r5t3w6x0y2z4");
    let calls = format!(
        r#"1 execve("/usr/bin/tool", ["tool", "--password=hunter2"], ["KEY=hunter2"]) = 0
1 write(1, "Authorization: hunter2", 22) = 22
1 openat(AT_FDCWD, "/srv/uploads/{token}", O_WRONLY|O_CREAT|O_EXCL, 0600) = 3
1 openat(AT_FDCWD, "/srv/sessions/sess_{session}", O_RDWR|O_CREAT, 0600) = 4
1 openat(AT_FDCWD, "/srv/pages/{token}", O_RDONLY) = -1 ENOENT (No such file or directory)"#
    );
    let scratch = Scratch::new();
    scratch.write("t", trace_with(&calls));
    request(&scratch, "t", "");
    let summary = scratch.run(&["distill", "app.yaml"]).exits(0).prints("/srv/uploads").stdout;
    for secret in ["hunter2", &token, session] {
        assert!(!summary.contains(secret), "{secret} is in:\n{summary}");
    }
}

#[test]
fn a_newer_or_damaged_summary_is_refused_by_name() {
    let scratch = distilled();
    request(&scratch, SUMMARY, "");
    let whole = scratch.read(SUMMARY);
    let cut = |mark: &str| whole[..whole.find(mark).unwrap()].to_string();
    for (text, cause) in [
        (whole.replace("evidence: 1", "evidence: 2"), "has the newer format 2"),
        (cut("\nwrites:"), "damaged: it is cut short"),
        (cut(", result: ok}"), "damaged: not valid YAML"),
        (cut("sandbox_harden_evidence"), "damaged"),
        (whole.replace("  bind: ok\n", ""), "does not match its checksum"),
        (whole.replace("  bind: ok\n", "  bind: ok\n  mount: ok\n"), "does not match its checksum"),
        (whole.replace("calls:\n", "<<<<<<< ours\ncalls:\n"), "merge conflict"),
    ] {
        scratch.write(SUMMARY, text);
        scratch.run(&["items", "app.yaml"]).exits(2).says(SUMMARY).says(cause);
    }
    scratch.write(
        SUMMARY,
        format!("\u{feff}# ours\n{}", whole.replace(": ok", ": 'ok'")).replace('\n', "\r\n"),
    );
    assert_eq!(granted(&scratch, "host"), ["192.0.2.20:9000/tcp"]);
}

#[test]
fn a_request_that_has_changed_since_is_told() {
    let scratch = distilled();
    request(&scratch, SUMMARY, "runtime: {user: 101}");
    scratch
        .run(&["derive", "app.yaml"])
        .exits(1)
        .says("for another user than the request's, uid 101");
}

#[test]
fn a_summary_replaces_no_other_file() {
    let scratch = Scratch::new();
    scratch.write("t", TRACE);
    request(&scratch, "t", "");
    for taken in ["t", "app.yaml"] {
        let before = scratch.read(taken);
        scratch
            .run(&["distill", "app.yaml", "--output", taken])
            .exits(2)
            .says("is not an evidence file");
        assert_eq!(scratch.read(taken), before);
    }
}

#[test]
fn odd_names_survive() {
    let long = format!("/srv/{}", vec!["d".repeat(200); 6].join("/"));
    let directories = ["/srv/a: b #c", "/srv/null", "/srv/é [x], {y}", &long];
    let calls = directories
        .map(|name| format!(r#"1 openat(AT_FDCWD, "{name}/f", O_WRONLY|O_CREAT, 0600) = 3"#));
    let scratch = Scratch::new();
    scratch.write("t", trace_with(&calls.join("\n")));
    request(&scratch, "t", "");
    scratch.run(&["distill", "app.yaml", "--output", SUMMARY]).exits(0);
    request(&scratch, SUMMARY, "");
    let mut expected = directories.to_vec();
    expected.sort_unstable();
    assert_eq!(granted(&scratch, "path"), expected);
}
