//! The workbench on a real pseudo-terminal: what a virtual one cannot show.

use std::fs;
use std::io::Read;
use std::process::Command;
use std::time::{Duration, Instant};

use portable_pty::{Child, ExitStatus, PtySize, native_pty_system};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::support::Scratch;
use crate::terminal_driver::{OnTerminal, PATIENCE, command};

const REQUEST: &str = "batch-job.yaml";
const SCRATCH_PATH: &str = "path:/tmp/work";
const SIZE: (u16, u16) = (80, 24);
const CTRL_S: &str = "\x13";

/// The sample's allowlist, its routine path, and its sign-off with a page of notes to spare.
const APPROVE: &str = "aAyayy";

fn scratch() -> Scratch {
    Scratch::with_copy_of("samples/batch-job")
}

fn open(scratch: &Scratch, arguments: &[&str]) -> OnTerminal {
    let mut workbench = OnTerminal::start(command(&scratch.path(""), arguments), SIZE);
    workbench.shows("q quit");
    workbench
}

fn review(scratch: &Scratch, reviewer: &str) -> OnTerminal {
    open(scratch, &["review", REQUEST, "--reviewer", reviewer])
}

#[track_caller]
fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "never saw {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn exit_of(child: &mut dyn Child) -> ExitStatus {
    eventually("the end of the process", || child.try_wait().unwrap().is_some());
    child.wait().unwrap()
}

impl OnTerminal {
    fn signal(&mut self, name: &str) -> &mut Self {
        let script = format!("kill -s {name} {}", self.child.process_id().unwrap());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        self
    }

    fn is_raw(&self) -> bool {
        let untouched = native_pty_system().openpty(PtySize::default()).unwrap();
        self.master.get_termios().unwrap() != untouched.master.get_termios().unwrap()
    }

    #[track_caller]
    fn gives_the_terminal_back(&mut self) -> &mut Self {
        self.wait_until("the terminal restored", |screen| {
            !(screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor())
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        eventually("the end of raw mode", || !self.is_raw());
        self
    }

    fn exit(&mut self) -> ExitStatus {
        exit_of(self.child.as_mut())
    }
}

#[test]
fn quitting_restores_the_terminal_and_prints_the_totals() {
    for key in ["q", "\x03"] {
        let scratch = scratch();
        let mut workbench =
            open(&scratch, &["review", REQUEST, "--reviewer", "reviewer-a", "--mouse"]);
        assert!(workbench.is_raw() && workbench.terminal.screen().alternate_screen());
        workbench.press(APPROVE).press("e\r").shows("Wrote").press(key).gives_the_terminal_back();
        workbench
            .shows("3 accepted; risk low; approved")
            .shows("review file: batch-job.review.yaml");
        assert!(workbench.shows("exported: batch-job.hardened").exit().success());
        scratch.run(&["check", REQUEST, "--exported", "batch-job.hardened"]).exits(0);
    }
}

#[test]
fn a_signal_restores_the_terminal_and_loses_neither_verdict_nor_draft() {
    for signal in ["TERM", "INT", "HUP"] {
        let scratch = scratch();
        let mut workbench = review(&scratch, "reviewer-a");
        workbench.press("4a4nhalf a thought").shows("half a thought").signal(signal);
        workbench
            .gives_the_terminal_back()
            .shows("draft, not saved: Note on /tmp/work: half a thought");
        assert!(workbench.exit().signal().is_some(), "{signal}");
        assert_eq!(scratch.items(REQUEST)[SCRATCH_PATH]["status"], "accepted");
    }
}

#[test]
fn a_hang_up_ends_the_process_with_or_without_its_signal() {
    for gets_signal in [true, false] {
        let scratch = scratch();
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command =
            command(&scratch.path(""), &["review", REQUEST, "--reviewer", "reviewer-a"]);
        command.set_controlling_tty(gets_signal);
        let mut child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (mut drawn, mut byte) = (Vec::new(), [0]);
        drop(pair.slave);
        while !drawn.ends_with(b"quit") {
            reader.read_exact(&mut byte).unwrap();
            drawn.extend(byte);
        }
        drop((reader, pair.master));
        let exit = exit_of(child.as_mut());
        assert!(exit.signal().is_some() || exit.exit_code() == 2, "{exit}");
    }
}

#[test]
fn suspend_gives_the_terminal_back_and_resume_repaints() {
    let scratch = scratch();
    let mut workbench = review(&scratch, "reviewer-a");
    for is_by_key in [true, false] {
        if is_by_key { workbench.press("\x1a") } else { workbench.signal("TSTP") }
            .gives_the_terminal_back();
        // The process stops just after it restores, and a resume before that would be lost.
        eventually("the resume", || {
            workbench.signal("CONT").read(Duration::from_millis(100));
            workbench.terminal.screen().alternate_screen()
        });
        assert!(workbench.shows("q quit").is_raw());
    }
    workbench.press("4a").shows("1/3 settled");
}

#[test]
fn a_paste_is_text_in_a_note_and_nothing_elsewhere() {
    let scratch = scratch();
    let mut workbench = review(&scratch, "reviewer-a");
    assert!(workbench.terminal.screen().bracketed_paste());
    let paste = "\x1b[200~a quick\r\nread 日本\x1b[201~";
    workbench.press("4").press(paste).press("n").press(paste).press(CTRL_S).shows("Noted");
    assert_eq!(scratch.items(REQUEST)[SCRATCH_PATH]["status"], "pending");
    assert!(scratch.read("batch-job.review.yaml").contains(r"a quick\nread 日本"));
}

#[test]
fn a_resize_redraws_and_idling_does_not() {
    let scratch = scratch();
    let mut workbench = review(&scratch, "reviewer-a");
    for (cols, rows, text) in [(30, 5, "Too small"), (100, 30, "A routine")] {
        workbench.terminal.set_size(rows, cols);
        workbench.master.resize(PtySize { cols, rows, ..PtySize::default() }).unwrap();
        workbench.shows(text);
    }
    eventually("silence", || workbench.read(Duration::from_millis(600)).is_none());
}

#[test]
fn no_color_leaves_no_colour_and_keeps_the_selection() {
    let scratch = scratch();
    for (no_color, expects_colour) in [("1", false), ("", true)] {
        let mut command =
            command(&scratch.path(""), &["review", REQUEST, "--reviewer", "reviewer-a"]);
        command.env("NO_COLOR", no_color);
        let mut workbench = OnTerminal::start(command, SIZE);
        let screen = workbench.shows("q quit").terminal.screen();
        let cells = || {
            (0..SIZE.1)
                .flat_map(|row| (0..SIZE.0).filter_map(move |column| screen.cell(row, column)))
        };
        let has_colour =
            cells().any(|cell| [cell.fgcolor(), cell.bgcolor()] != [vt100::Color::Default; 2]);
        assert_eq!(has_colour, expects_colour);
        assert!(cells().any(|cell| cell.contents() == ">" && cell.inverse()));
    }
}

#[test]
fn two_live_workbenches_see_each_other_and_lose_nothing() {
    let scratch = scratch();
    let (mut first, mut second) = (review(&scratch, "reviewer-a"), review(&scratch, "reviewer-b"));
    first.press("a");
    second.shows("accepted by reviewer-a").shows("reviewer-a is at").press(&format!("4r{CTRL_S}"));
    first.shows("2/3 settled");
    for number in 0..10 {
        first.press(&format!("4nfirst {number}{CTRL_S}"));
        second.press(&format!("4nsecond {number}{CTRL_S}"));
    }
    first.press(&format!("ait needs it{CTRL_S}"));
    second.shows("disputed");
    assert!(first.press("q").exit().success() && second.press("q").exit().success());
    assert_eq!(scratch.read("batch-job.review.yaml").matches(SCRATCH_PATH).count(), 22);
}

#[test]
fn verdicts_that_cannot_be_saved_are_printed_on_leaving() {
    let scratch = scratch();
    let mut workbench = review(&scratch, "reviewer-a");
    fs::create_dir(scratch.path("batch-job.review.yaml")).unwrap();
    workbench.press("4a").shows("NOT SAVED").press("qy").gives_the_terminal_back();
    assert_eq!(
        workbench.shows("not saved: reviewer-a accepted path:/tmp/work").exit().exit_code(),
        2
    );
}

#[test]
fn the_demo_keeps_its_folder_only_for_an_export() {
    for (keys, told, folders) in [("aq", "removed", 0), (&format!("{APPROVE}e\rq"), "kept", 1)] {
        let scratch = Scratch::new();
        let mut workbench = open(&scratch, &["demo", "batch-job"]);
        assert!(workbench.shows("goes away").press(keys).shows(told).exit().success());
        assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), folders);
    }
}

#[test]
fn the_demo_stack_opens_on_its_queue_and_prints_the_projects_totals() {
    let scratch = Scratch::new();
    let mut workbench = open(&scratch, &["demo", "stack"]);
    workbench.shows("5 workloads").press("/drop\ra").shows("in 2 workloads").press("q");
    assert!(workbench.shows("security: 0 of 5 workloads approved").exit().success());
}

#[test]
fn a_project_with_an_unreadable_workload_opens_and_exits_as_bad_input() {
    let scratch = Scratch::with_copy_of("samples/stack");
    scratch.write("security/shop.yaml", "workload: [");
    let mut workbench = open(&scratch, &["review", "security", "--reviewer", "reviewer-a"]);
    workbench.shows("unreadable").press("q").gives_the_terminal_back();
    assert_eq!(workbench.shows("shop.yaml:1").exit().exit_code(), 2);
}

#[test]
fn a_key_signs_for_its_own_reviewer_only() {
    let scratch = scratch();
    let [first, second] = [1, 2].map(|seed| {
        let key = PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32]));
        scratch.write(&format!("key-{seed}"), key.to_openssh(LineEnding::LF).unwrap());
        key.fingerprint(HashAlg::Sha256).to_string()
    });
    let mut workbench =
        open(&scratch, &["review", REQUEST, "--reviewer", "reviewer-a", "--key", "key-1"]);
    workbench.shows("signs").press("4a4\rG").shows("with a signature");
    workbench.press("previewer-b\r").shows("not signed").press("4a");
    workbench.press("previewer-c\tmissing\r").shows("missing: cannot read it");
    workbench.press("\x15key-2\r").shows("reviewer-c has the keyboard, and signs").press("4aq");
    assert!(workbench.exit().success());
    let page = scratch.run(&["export", REQUEST, "--format", "html", "--draft"]).exits(0).stdout;
    for (reviewer, signature) in [("a", first.as_str()), ("b", "unsigned"), ("c", &second)] {
        let reviewer = format!(">reviewer-{reviewer}<");
        let row = page.split("<tr>").find(|row| row.contains(&reviewer)).unwrap();
        assert!(row.contains(signature), "{row}");
    }
}

#[test]
fn bad_input_is_refused_before_the_terminal_is_touched() {
    let scratch = scratch();
    scratch.write("broken.yaml", "workload: [").write("theme.yaml", "key: bold\ntext: gren\n");
    for (arguments, told) in [
        (&["review", "missing.yaml"][..], "missing.yaml: cannot read it"),
        (&["review", "broken.yaml"], "broken.yaml:1:"),
        (&["review", REQUEST, "--theme", "theme.yaml"], "theme.yaml:2:"),
        (&["review", REQUEST, "--key", "missing"], "missing: cannot read it"),
        (&["review", "."], "no project"),
        (&["demo", "--theme", "ligth"], "did you mean `light`"),
        (&["demo", "--reviewer", " "], "no name"),
    ] {
        let mut refused = OnTerminal::start(command(&scratch.path(""), arguments), (200, 24));
        let printed: Vec<_> =
            std::iter::from_fn(|| refused.read(PATIENCE)).flat_map(|(_, bytes)| bytes).collect();
        assert!(!printed.contains(&0x1b), "{arguments:?}");
        assert_eq!(refused.shows(told).shows("remedy").exit().exit_code(), 2);
    }
}

#[test]
fn without_a_terminal_it_names_the_batch_commands() {
    scratch().run(&["review", REQUEST]).exits(2).says("needs a terminal").says("`verdict`");
}
