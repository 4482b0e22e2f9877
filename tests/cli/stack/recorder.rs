//! What `recorder` writes, and the parts of its scripts that need no engine.
#![cfg(unix)]

use std::process::Command;

use super::{COMPOSE, files_in, stack};
use crate::support::{Scratch, project};

fn sh(scratch: &Scratch, name: &str, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script, name])
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn the_scripts_hold_no_secret_and_names_stay_text() {
    let scratch = Scratch::new();
    let folder = "it's $(touch oops) '@CASES@'";
    let (compose, variables) = (format!("{folder}/compose.yaml"), format!("{folder}/prod.env"));
    scratch
        .write(&compose, COMPOSE)
        .write(&variables, "KEY=canary\n")
        .write("p.json", "{\"defaultAction\": \"SCMP_ACT_ALLOW\"}");
    scratch.run(&["init", "security", "--from", &compose, &variables, "p.json"]).exits(0);
    scratch.run(&["recorder", "security"]).exits(0).prints("sh recorder/start");
    let files = files_in(&scratch, "recorder");
    assert!(files.values().all(|text| !text.contains("canary")));
    assert!(files[".gitignore"].ends_with("\n*\n"));

    let words = sh(
        &scratch,
        "recorder/start",
        "COMPOSE='printf %s\\n'; . recorder/platform.sh; compose up",
    );
    let words: Vec<_> = words.lines().map(|word| word.rsplit("/../").next().unwrap()).collect();
    assert_eq!(words, ["--file", &compose, "--env-file", &variables, "up"]);
    assert!(!scratch.path("oops").exists());
}

#[test]
fn it_takes_over_no_folder_and_no_recording_under_way() {
    let scratch = stack();
    scratch
        .run(&["recorder", "security", "--output", "security"])
        .exits(2)
        .says("holds other files");
    scratch.run(&["recorder", "security"]).exits(0);
    scratch.run(&["recorder", "security/web.yaml"]).exits(0).says("records web on Compose");
    scratch.write("recorder/state/recorded", "");
    scratch.run(&["recorder", "security"]).exits(2).says("under way");
}

#[test]
fn start_says_what_is_missing_and_changes_nothing() {
    let scratch = stack();
    scratch.run(&["recorder", "security"]).exits(0);
    assert!(
        sh(&scratch, "sh", "DOCKER=./none sh recorder/start").contains("./none is not installed")
    );
    assert!(
        sh(&scratch, "sh", "DOCKER=false sh recorder/start").contains("the engine does not answer")
    );
    assert!(sh(&scratch, "sh", "sh recorder/start wbe").contains("name some of: db web"));
    assert!(!scratch.path("recorder/state").exists());
}

#[test]
fn every_exec_line_inside_the_sandbox_gets_the_tracer() {
    let unit = r#"[Unit]
ExecStart=/not/a/setting
[Service]
ExecStart=/old
ExecStartPre=-/bin/sh -c 'a ; b' ; !/bin/c \; d
ExecStartPost=+/bin/outside
# /etc/systemd/system/app.service.d/override.conf
[Service]
ExecStart=
ExecStart = @/bin/app "my name" \
# A comment between the lines.
  --flag $OPTIONS
ExecStop=/bin/kill $MAINPID
"#;
    let scratch = Scratch::new();
    scratch.write("unit", unit);
    let awk = "awk -f \"$0\" -v tracer='T @' -v users=users -v has_argv0=1 unit; cat users";
    let printed =
        sh(&scratch, project("src/platform/systemd/exec-lines.awk").to_str().unwrap(), awk);
    let expected = r#"ExecStart=
ExecStart=T start -D --argv0 "my name" /bin/app --flag $OPTIONS
ExecStartPre=
ExecStartPre=-T ExecStartPre.1 /bin/sh -c 'a ; b'
ExecStartPre=!T ExecStartPre.2 /bin/c \; d
ExecStartPost=
ExecStartPost=+/bin/outside
ExecStop=
ExecStop=T ExecStop.1 /bin/kill $MAINPID
start own
ExecStartPre.1 own
ExecStartPre.2 root
ExecStop.1 own"#;
    let lines = |text: &str| {
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")))
    };
    assert_eq!(lines(&printed), lines(expected));
}

#[test]
fn the_manual_shows_the_recipe_that_the_scripts_use() {
    let scratch = stack();
    scratch.run(&["recorder", "security"]).exits(0);
    let words =
        |text: &str| Vec::from_iter(text.split_whitespace().filter(|word| *word != "\\")).join(" ");
    let manual = words(&std::fs::read_to_string(project("docs/recording.md")).unwrap());
    let tracer = sh(&scratch, "recorder/start", ". recorder/common.sh; tracer /.recording start");
    let (loader, flags) = tracer.split_once(' ').unwrap();
    assert!(
        manual.contains(&format!("--entrypoint {loader} \"$IMAGE\" {} -D", words(flags))),
        "{tracer}"
    );
    for line in scratch.read("recorder/copy-tracer.sh").lines().skip(1) {
        assert!(
            manual.contains(&words(
                &line.replace("\"$1\"", "kit/tracer").replace("$1", "kit/tracer")
            )),
            "{line}"
        );
    }
}
