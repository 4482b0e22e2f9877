//! `init`, the man page and completions.

use crate::requests::trace;
use crate::support::{DIGEST, Scratch};

#[test]
fn init_writes_a_request_that_means_what_its_flags_did() {
    let scratch = Scratch::new();
    scratch.write("traces/a b.strace", trace(&[])).write("reviews/.keep", "");
    let flags = [
        "--workload",
        DIGEST,
        "--class",
        "cli",
        "--threat",
        "yes: no egress",
        "--baseline",
        "docker defaults",
        "--evidence",
        "traces/a b.strace",
    ];
    scratch.run(&[&["init", "reviews/app.yaml"], &flags[..]].concat()).exits(0).prints("strace -f");
    let seccomp = |arguments: &[&str]| {
        scratch.run(&[&["derive", "--format", "seccomp"], arguments].concat()).exits(0).stdout
    };
    assert_eq!(seccomp(&["reviews/app.yaml"]), seccomp(&flags));
    scratch.run(&["init", "reviews/app.yaml"]).exits(2).says("exists already");
}

#[test]
fn every_commented_key_of_a_bare_request_is_valid() {
    let scratch = Scratch::new();
    scratch.run(&["init"]).exits(0);
    scratch.run(&["derive", "sandbox-harden.yaml"]).exits(1).says("needs_agent");
    let is_key = |line: &str| {
        line.trim_start_matches([' ', '#'])
            .split_once(':')
            .is_some_and(|(key, _)| key.bytes().all(|b| b.is_ascii_lowercase() || b == b'_'))
    };
    let text =
        scratch.read("sandbox-harden.yaml").replace("sha256:…", DIGEST).replace(", files.txt", "");
    let uncommented: Vec<_> = text
        .lines()
        .map(|line| if is_key(line) { line.replacen("# ", "", 1) } else { line.into() })
        .collect();
    scratch
        .write("workload.strace", trace(&[]))
        .write("sandbox-harden.yaml", uncommented.join("\n"));
    assert!(scratch.items("sandbox-harden.yaml").contains_key("path:/var/cache/app"));
}

#[test]
fn init_leaves_environment_values_out() {
    let scratch = Scratch::new();
    scratch
        .run(&[
            "init",
            "--baseline",
            "docker run -e A=canary --env=B=canary -eC=canary -ite D=canary --read-only app",
        ])
        .exits(0);
    let text = scratch.read("sandbox-harden.yaml");
    assert!(text.contains("--read-only app") && !text.contains("canary"), "{text}");
}

#[test]
fn init_leaves_the_command_out_and_keeps_a_description_whole() {
    for (baseline, kept) in [
        ("docker run mysql mysqldump -uroot -pcanary", "\"docker run mysql\"\n"),
        ("docker run with default seccomp, read-only root", "seccomp, read-only root\"\n"),
    ] {
        let scratch = Scratch::new();
        scratch.run(&["init", "--baseline", baseline]).exits(0);
        let text = scratch.read("sandbox-harden.yaml");
        assert!(text.contains(kept) && text.contains("\nversion: 2\n"), "{text}");
    }
}

#[test]
fn the_man_page_and_completions_come_from_the_binary() {
    let scratch = Scratch::new();
    scratch
        .run(&["man"])
        .exits(0)
        .prints(".TH sandbox-harden 1")
        .prints(".SH REPLAY")
        .prints("\\-\\-max\\-risk");
    scratch.run(&["completions", "bash"]).exits(0).prints("--max-risk");
}

#[test]
fn a_trace_given_in_place_of_the_request_says_which_flag_takes_it() {
    Scratch::new()
        .write("a.strace", trace(&[]))
        .run(&["derive", "a.strace"])
        .exits(2)
        .says("give it with --evidence");
}
