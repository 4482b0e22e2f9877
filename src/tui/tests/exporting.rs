//! The export screen.

use std::fs;

use ratatui::style::Color;

use super::{Desk, SHOP};
use crate::platform;

const SCRIPT: &str = "shop.hardened/docker-run.sh";

#[test]
fn a_draft_and_an_overwrite_are_asked_about() {
    let desk = Desk::with_request(SHOP);
    let script = || fs::read_to_string(desk.beside_request(SCRIPT)).unwrap_or_default();
    let mut driver = desk.open("reviewer-a");
    driver.press("e\n").shows("Write a draft?").press("\n\x1b");
    assert_eq!(script(), "");
    driver.press("\ny\x1b").approve().press("e\n").shows("Overwrite?").press("n");
    assert!(script().contains("DRAFT"));
    driver
        .press("dd")
        .shows("- # DRAFT")
        .press("\ny")
        .shows("No difference from the previous export");
    assert!(script().contains("--cap-drop") && !script().contains("DRAFT"));
}

#[test]
fn the_diff_against_the_baseline_is_signed_and_coloured() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("ed");
    assert_eq!(driver.style_of("-   CAP_FOWNER").fg, Some(Color::Red));
    assert_eq!(driver.style_of("+ no-new-privileges: true").fg, Some(Color::Green));
}

#[test]
fn whichever_file_is_shown_the_whole_bundle_is_written() {
    for moves in ["", "j", "jj", "fGjjjjjjjjjjjjjjjjjjjjjjjjj"] {
        let desk = Desk::with_request(SHOP);
        let mut driver = desk.open("reviewer-a");
        driver.approve().press("e").shows("# Hardening for shop").press(moves).frame();
        driver.press("\n").shows("Wrote the bundle");
        let folder = desk.beside_request("shop.hardened");
        assert!(driver.workbench.project.check(Some(&folder), &[]).unwrap().passed(), "{moves}");
        assert!(
            fs::read_to_string(folder.join("profile.yaml")).unwrap().contains("hands files over")
        );
    }
}

#[test]
fn it_opens_on_the_targets_files_and_offers_the_others_on_request() {
    let desk = Desk::with_request(&format!("{SHOP}target: systemd\n"));
    let mut driver = desk.open("reviewer-a");
    driver.size = (100, 40);
    driver.press("e").shows("> zz-hardening.conf").shows("report.md").lacks("│  docker-run.sh");
    driver.press("ddd").shows("[Limits]").shows("│ · ").press("df");
    platform::formats().iter().for_each(|format| drop(driver.shows(format.file_name).screen()));
    while !driver.screen().contains("> report.html") {
        driver.press("j");
    }
    driver.press("\ny");
    for file in ["zz-hardening.conf", "report.html"] {
        assert!(desk.beside_request("shop.hardened").join(file).exists(), "{file}");
    }
}

#[test]
fn audit_mode_is_marked_and_written_beside_the_enforcing_export() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.approve().press("e\nm").shows("AUDIT").press("\n").shows("only logs");
    let logs =
        |file| fs::read_to_string(desk.beside_request(file)).unwrap().contains("SCMP_ACT_LOG");
    assert!(logs("shop.hardened-audit/seccomp.json") && !logs("shop.hardened/seccomp.json"));
    driver.press("\x1be").lacks("AUDIT").press("dd").shows("No difference");
}

#[test]
fn a_failed_export_says_so_and_another_path_can_be_chosen() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver
        .approve()
        .press(&format!("eo^u{}\n\n", desk.request.join("below-a-file").display()))
        .shows("cannot");
    assert!(driver.workbench.app.exports.is_empty());
    let output = desk.folder.path().join("out");
    driver.press(&format!("o^u{}\n\n", output.display()));
    assert!(output.join("seccomp.json").exists());
}

#[test]
fn a_verdict_or_an_edit_since_the_preview_stops_the_export() {
    let changes: [fn(&Desk); 2] = [
        |desk| drop(desk.open("reviewer-b").press("2r^s").screen()),
        |desk| fs::write(&desk.request, SHOP.replace("/srv/shop", "/srv")).unwrap(),
    ];
    for change in changes {
        let desk = Desk::with_request(SHOP);
        let mut driver = desk.open("reviewer-a");
        driver.approve().press("e");
        change(&desk);
        driver.press("\n").shows("nothing was written").shows("a DRAFT");
        assert!(!desk.beside_request(SCRIPT).exists());
    }
}
