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

/// A file ends with this where the runs of a trace are joined.
const END: &str = "\u{1}\n";
const START: &str =
    "7     execve(\"/app\", [\"app\"], 0x7f00 /* 1 var */) = 0\n7     brk(NULL) = 0x1\n";
const EXIT: &str = "7     exit_group(0) = ?\n";

fn joined(trace: &str, runs: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("runs", runs);
    let awk = project("src/recorder/scripts/join-runs.awk");
    sh(&scratch, awk.to_str().unwrap(), &format!("awk -v trace={trace} -f \"$0\" runs"))
}

#[test]
fn a_run_that_was_cut_short_is_ended_before_the_next() {
    let killed = |pid: u8| format!("{pid}     +++ killed by SIGKILL +++\n");
    let waiting = |call: &str| format!("7     {call} <unfinished ...>\n{}", killed(7));
    let quoting = r#"7     write(1, "7  execve(\"/a 8 execve(", ["8 execve("]) = 9"#;
    let (quoting, orphan) = (format!("{quoting}\n{EXIT}"), format!("8     brk(0) = 0\n{EXIT}"));
    for (end, expected) in [
        (EXIT, EXIT.to_string()),
        (&quoting, quoting.clone()),
        (&orphan, orphan.clone() + &killed(8)),
        ("7     pause(", waiting("pause(")),
        ("7     flock(3</a>, 2", waiting("flock(3</a>, 2")),
        (r#"7     write(1, "a\"b"#, waiting("write(")),
        (r#"7     <... read resumed>"a"#, killed(7)),
    ] {
        // The next run is in a file of its own, or in the same one after a restart.
        for between in [END, ""] {
            let runs = format!("{START}{end}{between}{START}{END}");
            assert_eq!(joined("start", &runs), format!("{START}{expected}{START}"));
        }
    }
}

#[test]
fn a_check_that_the_stop_cut_short_is_kept_only_if_it_is_the_only_one() {
    let (whole, cut) = (format!("{START}{EXIT}"), format!("{START}7     pause({END}"));
    assert_eq!(joined("healthcheck", &format!("{whole}{cut}{whole}{cut}")), whole.repeat(2));
    assert_eq!(joined("healthcheck", &cut), format!("{START}7     pause( <unfinished ...>\n"));
}

#[test]
fn the_buffers_of_files_are_shortened_and_those_of_sockets_are_not() {
    let calls = |target: &str, bytes: usize| {
        let buffer = format!("\"a{}\"...", r"\377".repeat(bytes));
        let part = format!("{{iov_base={buffer}, iov_len=8192}}");
        format!(
            "7     read(3<{target}>, {buffer}, 8192) = 8192\n\
             7     writev(3<{target}>, [{part}, {part}], 2) = 16384\n"
        )
    };
    let runs = calls("/data", 4095) + &calls("UDP:[1]", 4095);
    assert_eq!(joined("start", &runs), calls("/data", 255) + &calls("UDP:[1]", 4095));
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
