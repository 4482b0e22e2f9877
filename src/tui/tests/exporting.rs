//! The export screen.

use std::fs;

use ratatui::style::Color;
use strum::IntoEnumIterator;

use super::{Desk, SHOP};
use crate::export::Format;

const PACKET: &str = "shop.hardened/profile.yaml";

#[test]
fn a_draft_and_an_overwrite_are_asked_about() {
    let desk = Desk::with_request(SHOP);
    let packet = || fs::read_to_string(desk.beside_request(PACKET)).unwrap_or_default();
    let mut driver = desk.open("reviewer-a");
    driver.press("e\n").shows("Write a draft?").press("\n\x1b");
    assert_eq!(packet(), "");
    driver.press("\ny\x1b").approve().press("e\n").shows("Overwrite?").press("n");
    assert!(packet().contains("DRAFT"));
    driver
        .press("dd")
        .shows("- # DRAFT")
        .press("\ny")
        .shows("No difference from the previous export");
    assert!(packet().contains("hardening_profile") && !packet().contains("DRAFT"));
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
fn every_format_is_offered_with_what_it_cannot_enforce() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("e");
    for format in Format::iter() {
        driver.shows(&format!("> {format}"));
        if format == Format::Seccomp {
            driver.shows("What this format cannot enforce");
        }
        driver.press("j");
    }
    driver.shows("> all").press("\ny");
    assert!(desk.beside_request(PACKET).exists());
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
    assert!(!desk.beside_request(PACKET).exists());
}
