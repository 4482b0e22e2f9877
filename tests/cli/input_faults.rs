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
        batch_job(&needs).run(&["derive", REQUEST]).exits(2).says(&problem);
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
