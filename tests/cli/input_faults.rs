//! Users' text that holds secrets or odd characters, and files that are large for their kind.

use std::fs;

use crate::requests::*;
use crate::support::{DIGEST, Scratch};

const SECRET: &str = "Zq7hunter9Kx";

#[track_caller]
fn assert_nowhere(scratch: &Scratch, folder: &str) {
    for path in fs::read_dir(scratch.path(folder)).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        assert!(!text.contains(SECRET), "{}", path.display());
    }
}

#[test]
fn a_secret_in_the_threat_context_or_the_images_name_reaches_no_export() {
    let threat = format!("set up with curl -u admin:{SECRET} and DB_PW={SECRET}");
    let image = format!("user:{SECRET}@registry.example/app@{DIGEST}");
    for flags in [["--threat", &threat], ["--workload", &image]] {
        let scratch = traced("", &[]);
        let export = ["export", REQUEST, "--draft", "--format", "all", "--output", "out"];
        scratch.run(&[&export[..], &flags].concat()).exits(0);
        assert_nowhere(&scratch, "out");
    }
}

#[test]
fn init_drops_what_follows_the_image() {
    let (scratch, command) = (Scratch::new(), format!("docker run mysql mysqldump -p{SECRET}"));
    scratch.run(&["init", REQUEST, "--workload", "shop/db@1", "--baseline", &command]).exits(0);
    assert!(scratch.read(REQUEST).contains("docker run mysql"));
    assert_nowhere(&scratch, "");
}

#[test]
fn a_semicolon_or_a_backtick_in_a_value_stays_in_the_problem() {
    for value in ["CHOWN; SETUID", "CHOWN`; SETUID"] {
        let problem = format!("`{value}` is not a Linux capability");
        let item = format!("capability:{value}");
        batch_job("").verdict(REQUEST, &item, "accept", "reviewer-a").exits(2).says(&problem);
        let needs = format!("needs: {{capabilities: [{{name: '{value}', reason: r}}]}}");
        batch_job(&needs)
            .run(&["derive", REQUEST])
            .exits(2)
            .says("name: this is not a Linux capability");
    }
}

#[test]
fn a_hidden_character_beyond_the_basic_plane_is_escaped_and_kept() {
    let (scratch, note) = (batch_job(""), "a\u{e0041}b");
    let verdict = ["verdict", REQUEST, "seccomp:allowlist", "note", "--reviewer", "reviewer-a"];
    scratch.run(&[&verdict[..], &["--note", note]].concat()).exits(0);
    let listed = scratch.run(&["items", REQUEST, "--format", "json"]);
    for text in [&scratch.read("app.review.yaml"), &listed.stdout] {
        assert!(!text.contains('\u{e0041}'), "{text}");
    }
    assert_eq!(scratch.items(REQUEST)["seccomp:allowlist"]["verdicts"][0]["note"], note);
}

#[test]
fn a_flat_list_of_millions_is_refused_by_its_limit() {
    let scratch = Scratch::new();
    scratch.write("list.yaml", format!("services:\n{}", "- a\n".repeat(1_100_000)));
    scratch.run(&["baseline", "list.yaml"]).exits(2).says("list.yaml:").says("limit of a million");
}

#[test]
fn no_export_replaces_a_file_that_the_baseline_refers_to() {
    let scratch = crate::requests::traced("baseline: compose.yaml", &[]);
    let profile = r#"{"defaultAction": "SCMP_ACT_ALLOW"}"#;
    scratch.write("seccomp.json", profile);
    scratch.write(
        "compose.yaml",
        "services:\n  app: {image: a, security_opt: [seccomp=seccomp.json]}\n",
    );
    for flags in [["seccomp", "--output", "seccomp.json"], ["all", "--output", "."]] {
        let command = ["export", "app.yaml", "--draft", "--force", "--format"];
        scratch.run(&[&command[..], &flags].concat()).exits(2).says("one of the review's inputs");
    }
    assert_eq!(scratch.read("seccomp.json"), profile);
}

#[test]
fn one_workloads_export_replaces_no_file_of_its_project() {
    let scratch = crate::support::Scratch::with_copy_of("samples/stack");
    for file in ["project.yaml", "web.yaml", "web.evidence.yaml"] {
        let output = format!("security/{file}");
        let command = ["export", "security", "--name", "cache", "--draft", "--output", &output];
        scratch.run(&command).exits(2).says("one of the review's inputs");
    }
    let command = ["export", "security", "--draft", "--format", "seccomp", "--output", "a.json"];
    scratch.run(&command).exits(2).says("--name");
}

#[test]
fn a_token_in_a_files_name_reaches_neither_a_replay_nor_a_summary() {
    let scratch = crate::requests::traced("", &[]);
    let calls = [
        r#"openat(AT_FDCWD, "/work/o?token=hunter22", O_WRONLY) = 4"#,
        "socket(AF_UNIX, SOCK_STREAM, 0) = 5",
        r#"connect(5, {sa_family=AF_UNIX, sun_path="/run/s?token=hunter22"}, 110) = 0"#,
    ];
    scratch.write("later.strace", crate::requests::trace(&calls));
    let replayed = scratch.run(&["replay", "app.yaml", "later.strace"]).exits(1).prints("/work/o");
    scratch.edit("app.yaml", "app.strace", "later.strace");
    let summary = scratch.run(&["distill", "app.yaml"]).exits(0).prints("/run/s");
    let all = [replayed.stdout, replayed.stderr, summary.stdout].concat();
    assert!(!all.contains("hunter22"), "{all}");
}

#[test]
fn a_projects_export_replaces_its_own_drop_in_beside_the_unit() {
    let scratch = crate::support::Scratch::new();
    scratch.write("web.service", "[Service]\nExecStart=/app/run\n");
    scratch.write("web.strace", crate::requests::trace(&[]));
    scratch.run(&["init", "security", "--from", "web.service"]).exits(0);
    scratch.edit("security/web.yaml", "web.evidence.yaml", "../web.strace");
    for _ in 0..2 {
        scratch.run(&["export", "security", "--draft", "--output", "."]).exits(0);
    }
    assert!(scratch.read("web.service.d/zz-hardening.conf").contains("SystemCallFilter="));
}
