//! The export screen.

use std::fs;

use ratatui::style::Color;

use super::{Desk, SHOP};
use crate::export::Format;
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
fn it_opens_on_the_targets_files_and_offers_the_others_on_request() {
    let desk = Desk::with_request(&format!("{SHOP}target: systemd\n"));
    let mut driver = desk.open("reviewer-a");
    driver.press("e").shows("> systemd").shows("drop-in").lacks("│  docker");
    driver.press("j").shows("> all").press("j").shows("> all").press("f");
    for format in platform::formats().iter().copied().filter(|format| *format != Format::SYSTEMD) {
        driver.press("j").shows(&format!("> {format}"));
        if format == Format::SECCOMP {
            driver.shows("What it cannot enforce");
        }
    }
    driver.press("f").shows("> systemd").press("j\ny");
    assert!(desk.beside_request("shop.hardened/zz-hardening.conf").exists());
}

#[test]
fn audit_mode_is_marked_and_written_beside_the_enforcing_export() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.approve().press("ej\nm").shows("AUDIT").press("\n").shows("only logs");
    let logs =
        |file| fs::read_to_string(desk.beside_request(file)).unwrap().contains("SCMP_ACT_LOG");
    assert!(logs("shop.hardened-audit/seccomp.json") && !logs("shop.hardened/seccomp.json"));
    driver.press("\x1bej").lacks("AUDIT").press("dd").shows("No difference");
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
    let output = desk.folder.path().join("out.yaml");
    driver.press(&format!("o^u{}\n\n", output.display()));
    assert!(output.exists());
}

#[test]
fn a_verdict_given_since_the_preview_stops_the_export() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.approve().press("e");
    desk.open("reviewer-b").press("2r");
    driver.press("\n").shows("nothing was written").shows("a DRAFT");
    assert!(!desk.beside_request(SCRIPT).exists());
}
