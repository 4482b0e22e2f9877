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
fn run_says_what_is_missing() {
    let scratch = stack();
    scratch.run(&["recorder", "security"]).exits(0);
    for (words, problem) in [
        ("web id", "no recording is under way"),
        ("wbe id", "name some of: db web"),
        ("web", "needs a workload and a command"),
        ("--user", "needs a workload and a command"),
        ("web --user 1 id", "a flag stands before it"),
    ] {
        scratch.shell(&format!("sh recorder/run {words}"), &[]).exits(2).says(problem);
    }
}

#[test]
fn only_the_last_recording_and_those_never_distilled_are_kept() {
    let scratch = stack();
    scratch.run(&["recorder", "security"]).exits(0);
    let recordings = "cd recorder && mkdir -p raw/images && cd raw
        for number in 2 9 10; do
            mkdir -p $number/web && : > images/$number.tar && ln images/$number.tar $number/web/image.tar
        done
        : > 9/.distilled";
    scratch.shell(recordings, &[]).exits(0);
    let kept = || sh(&scratch, "sh", "cd recorder/raw && export LC_ALL=C && echo * images/*");
    scratch.shell("SANDBOX_HARDEN=false sh recorder/stop", &[]).exits(1);
    assert_eq!(kept(), "10 2 9 images images/10.tar images/2.tar images/9.tar\n");
    for _ in ["first", "again"] {
        let stop = scratch.shell("SANDBOX_HARDEN=echo sh recorder/stop", &[]).exits(0);
        stop.prints("/raw/10\n").says("/raw/2, which `stop` never distilled");
        assert_eq!(kept(), "10 2 images images/10.tar images/2.tar\n");
    }
}

#[test]
fn a_run_that_was_cut_short_is_ended_before_the_next() {
    const START: &str =
        "7     execve(\"/app\", [\"app\"], 0x7f00 /* 1 var */) = 0\n7     brk(NULL) = 0x1\n";
    const KILLED: &str = "7     +++ killed by SIGKILL +++\n";
    const EXIT: &str = "7     exit_group(0) = ?\n";
    const QUOTE: &str = "7     write(1, \"7  execve(\\\"/a 8 execve(\", [\"8 execve(\"]) = 9\n";
    let awk = project("src/recorder/scripts/join-runs.awk");
    let scratch = Scratch::new();
    for (end, joined) in [
        (EXIT, EXIT.to_string()),
        (&format!("{QUOTE}{EXIT}"), format!("{QUOTE}{EXIT}")),
        (
            &format!("8     brk(NULL) = 0x1\n{EXIT}"),
            format!("8     brk(NULL) = 0x1\n{EXIT}8{}", &KILLED[1..]),
        ),
        ("7     pause(", format!("7     pause( <unfinished ...>\n{KILLED}")),
        ("7     flock(3</a>, 2", format!("7     flock(3</a>, 2 <unfinished ...>\n{KILLED}")),
        ("7     write(1, \"a\\\"b", format!("7     write( <unfinished ...>\n{KILLED}")),
        ("7     <... read resumed>\"a", KILLED.to_string()),
    ] {
        // The next run is in a file of its own, or in the same one after a restart.
        for between in ["\u{1}\n", ""] {
            scratch.write("runs", format!("{START}{end}{between}{START}\u{1}\n"));
            let printed = sh(&scratch, awk.to_str().unwrap(), "awk -f \"$0\" runs");
            assert_eq!(printed, format!("{START}{joined}{START}"));
        }
    }
}

#[test]
fn the_buffers_of_files_are_shortened_and_those_of_sockets_are_not() {
    let scratch = Scratch::new();
    let line = |target, buffer: &str| format!("7     read(3<{target}>, \"{buffer}, 8192) = 8192\n");
    let long = format!("a{}\"...", r"\377".repeat(4095));
    scratch.write("runs", line("/data", &long) + &line("UDP:[1]", &long));
    let awk = project("src/recorder/scripts/join-runs.awk");
    let short = format!("a{}\"...", r"\377".repeat(255));
    let printed = sh(&scratch, awk.to_str().unwrap(), "awk -f \"$0\" runs");
    assert_eq!(printed, line("/data", &short) + &line("UDP:[1]", &long));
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
