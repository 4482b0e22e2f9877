//! Sizes, odd text, keys that must not act, themes, and failures.

use std::fs;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::style::{Color, Modifier};
use strum::IntoEnumIterator;

use super::{Control, Desk, SHOP, project};
use crate::input::is_hidden;
use crate::review::Status;
use crate::tui::Theme;
use crate::tui::keys::{self, Context};
use crate::tui::theme::{BUILT_IN, Role};

/// The keys that reach each screen and popup from the first frame of the nginx sample.
const MODES: [&str; 17] = [
    "",
    "7",
    "2r",
    "aaaaaya",
    "2",
    "4",
    "5",
    "2/zz",
    "2\n",
    "2v",
    "e",
    "ed",
    "eo",
    "e\n",
    "?",
    "5A",
    "4m日本語\n\n\n\n^s",
];

#[test]
fn every_mode_draws_at_every_size_and_can_be_left() {
    let nginx = Desk::with_sample("nginx");
    let stop = Desk::with_sample("needs-agent");
    let stack = Desk::with_sample("stack");
    let mut contexts = Vec::new();
    let of_a_project = ["t", "t/zz", "", "/zz\n", "t\n6", "e", "A", "v"].map(|keys| (&stack, keys));
    for (desk, keys) in
        MODES.map(|keys| (&nginx, keys)).into_iter().chain(of_a_project).chain([(&stop, "")])
    {
        let mut driver = desk.open("reviewer-a");
        contexts.push(driver.press(keys).workbench.app.context());
        // Each side of every threshold in the layout.
        for width in [0, 1, 2, 39, 40, 41, 57, 71, 72, 80, 87, 88, 159, 160] {
            for height in [0, 1, 2, 13, 14, 15, 24] {
                driver.size = (width, height);
                driver.frame();
            }
        }
        driver.size = (39, 13);
        assert_eq!(driver.shows("needs 40x14").press("^c").control, Some(Control::Quit), "{keys}");
    }
    assert!(Context::iter().all(|context| contexts.contains(&context)));
}

#[test]
fn the_selected_row_stays_in_sight_and_narrow_screens_stack_the_sides() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.size = (150, 48);
    driver.press("2Gk").shows("> CAP_SYS_CHROOT").size = (44, 14);
    driver.shows("> was   CAP_SYS_CHROOT").shows("now - CAP_SYS_CHROOT").shows("q quit");
}

#[test]
fn long_wide_and_hidden_text_is_all_readable() {
    let path = format!("/srv/{}/e\u{301}\u{202e}end", "日本語".repeat(20));
    let desk = Desk::with_request(&SHOP.replace("/srv/shop", &path));
    let mut driver = desk.open("reviewer-a");
    driver.press("4").shows("…").shows("e\u{301}<U+202E>end").press("n");
    driver.send(Event::Paste(format!("\x1b[2J\tone\r\n{}last", "word ".repeat(400)))).shows("last");
    driver.press("^s").shows("<U+001B>[2J\\tone").press("\nG").shows("last");
    assert!(!driver.screen().chars().any(|character| character != '\n' && is_hidden(character)));
    let thread = driver.workspace().review().thread(&format!("path:{path}"));
    assert!(thread[0].note.as_ref().unwrap().starts_with("\x1b[2J\tone\nword"));
}

#[test]
fn pastes_releases_and_typed_letters_are_not_commands() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    let release =
        KeyEvent::new_with_kind(KeyCode::Char('a'), KeyModifiers::NONE, KeyEventKind::Release);
    let alt_gr = KeyEvent::new(KeyCode::Char('@'), KeyModifiers::CONTROL | KeyModifiers::ALT);
    driver.press("2").send(Event::Paste("a".into())).send(Event::Key(release));
    assert_eq!(driver.press("nraq").control, None);
    driver.send(Event::Key(alt_gr)).press("^jtwo^d^s");
    let thread = driver.workspace().review().thread("capability:CAP_CHOWN");
    assert_eq!((thread.len(), thread[0].note.as_deref()), (1, Some("raq@\ntwo")));
}

#[test]
fn escape_keeps_a_draft_and_a_token_in_a_note_is_replaced() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    driver.press("2nhalf a thought\x1b").shows("draft is kept").press("jn").lacks("half a thought");
    driver.press("\x1bkn").shows("half a thought").press(&format!(" {token}^s"));
    driver.shows("half a thought [redacted]").shows("was replaced").lacks(&token);
}

#[test]
fn a_failed_save_keeps_the_work_and_asks_before_quitting() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    let file = desk.beside_request("shop.review.yaml");
    fs::create_dir(&file).unwrap();
    driver.press("2a4a").shows("NOT SAVED: 2 changes").shows("2/8 settled");
    assert_eq!(driver.press("q").shows("Quit with 2 unsaved changes?").control, None);
    fs::remove_dir(&file).unwrap();
    driver.press("n^s").lacks("NOT SAVED");
    assert_eq!(desk.open("reviewer-b").status("path:/srv/shop"), Some(Status::Accepted));
    assert_eq!(driver.press("q").control, Some(Control::Quit));
}

#[test]
fn no_key_has_two_meanings_in_one_context() {
    for context in Context::iter() {
        let keys: Vec<_> = keys::bindings(context).flat_map(|binding| binding.keys).collect();
        for (at, key) in keys.iter().enumerate() {
            assert!(!keys[..at].contains(key), "{key} in {context:?}");
        }
    }
}

#[test]
fn every_theme_file_is_built_in_and_changes_no_text() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    let text = driver.press("2ak").screen();
    let files: Vec<_> =
        fs::read_dir(project("themes")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), BUILT_IN.len());
    for file in files {
        driver.theme = Theme::load(file.to_str().unwrap()).unwrap();
        assert_eq!(driver.theme, Theme::load(file.file_stem().unwrap().to_str().unwrap()).unwrap());
        assert_eq!(driver.screen(), text);
        assert!(driver.style_of("> CAP_CHOWN").add_modifier.contains(Modifier::REVERSED));
    }
    let monochrome = Theme::load("monochrome").unwrap();
    assert!(
        Role::iter().all(|role| monochrome.style(role).fg.or(monochrome.style(role).bg).is_none())
    );
}

#[test]
fn a_theme_overrides_only_what_it_names_and_a_slip_names_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let load = |text: &str| {
        let file = folder.path().join("mine.yaml");
        fs::write(&file, text).unwrap();
        Theme::load(file.to_str().unwrap())
    };
    let theme = load("accepted: \"bold #0072b2 on 15\"").unwrap();
    assert_eq!(theme.style(Role::Accepted).fg, Some(Color::Rgb(0, 0x72, 0xb2)));
    assert_eq!(theme.style(Role::Accepted).bg, Some(Color::Indexed(15)));
    assert_eq!(theme.style(Role::Danger).fg, Some(Color::Red));
    for (slip, told) in
        [("acepted: red", "did you mean `accepted`"), ("good: gren", "good: this is not a colour")]
    {
        let error = load(&format!("key: bold\n{slip}")).unwrap_err().to_string();
        assert!(error.contains("mine.yaml:2:") && error.contains(told), "{error}");
    }
}

/// The test runs itself again on a pseudo-terminal, where it takes the terminal and panics.
#[test]
#[cfg(unix)]
fn a_panic_restores_the_terminal_before_it_prints() {
    use std::io::Read;

    const IN_CHILD: &str = "SANDBOX_HARDEN_TEST_PANIC";
    if std::env::var_os(IN_CHILD).is_some() {
        let _terminal = crate::tui::terminal::Terminal::take(true).unwrap();
        panic!("on purpose");
    }
    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let modes_before = pair.master.get_termios().unwrap();
    let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["a_panic_restores_the_terminal_before_it_prints", "--nocapture"]);
    command.env(IN_CHILD, "1");
    let mut child = pair.slave.spawn_command(command).unwrap();
    drop(pair.slave);
    let mut printed = String::new();
    pair.master.try_clone_reader().unwrap().read_to_string(&mut printed).unwrap();
    assert!(!child.wait().unwrap().success());
    let order = ["\x1b[?1049h", "\x1b[?2004l", "\x1b[?1049l", "on purpose"]
        .map(|part| printed.find(part).unwrap());
    assert!(order.is_sorted(), "{printed:?}");
    assert_eq!(pair.master.get_termios().unwrap(), modes_before);
}
