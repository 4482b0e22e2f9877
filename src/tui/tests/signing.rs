//! The sign-off screen.

use std::fs;

use super::{Desk, Driver, SHOP};
use crate::review::Manner;
use crate::review::Status::{Accepted, Pending};
use crate::tui::keys::Context;

const SIGN_OFF: &str = "signoff:profile";

fn up_to_the_sign_off(desk: &Desk) -> Driver {
    let mut driver = desk.open("reviewer-a");
    while driver.workbench.app.selected_id.as_ref().is_none_or(|id| id.to_string() != SIGN_OFF) {
        driver.decide();
    }
    driver
}

#[test]
fn every_note_passes_over_the_screen_before_anything_is_signed() {
    for size in [(80, 24), (60, 16), (200, 55)] {
        let desk = Desk::with_sample("stack");
        let mut driver = up_to_the_sign_off(&desk);
        driver.size = size;
        let mut shown = String::new();
        driver.press("a");
        while driver.workbench.app.context() == Context::SignOff {
            assert_eq!(driver.status(SIGN_OFF), Some(Pending));
            shown += &driver.screen();
            driver.press("y");
        }
        for (_, workspace) in driver.workbench.project.readable() {
            let words = workspace.proposal().notes.iter().flat_map(|note| note.text.split(' '));
            words.for_each(|word| assert!(shown.contains(word), "{word} at {size:?}"));
            assert!(workspace.require_approval().is_ok());
        }
    }
}

#[test]
fn only_the_ticked_are_signed_and_rebuilds_only_where_ticked() {
    let desk = Desk::with_sample("stack");
    let mut driver = up_to_the_sign_off(&desk);
    driver.press("a jb").shows("[ ] balancer").shows("Sign off 4 workloads");
    while driver.workbench.app.context() == Context::SignOff {
        driver.press("y");
    }
    let all = driver.workbench.project.readable();
    let manners = Vec::from_iter(
        all.map(|(_, one)| one.review().sign_offs().next().map(|event| event.manner())),
    );
    assert_eq!(manners[..3], [None, Some(Manner::WithRebuilds), Some(Manner::Plain)]);
}

#[test]
fn the_next_sign_off_shows_what_changed_and_only_the_new_notes() {
    let desk = Desk::with_sample("stack");
    desk.open("reviewer-a").approve();
    for name in ["balancer", "cache", "feeds", "shop", "web"] {
        let file = desk.beside_request(&format!("{name}.yaml"));
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("@1.0", "@1.1")).unwrap();
    }
    desk.open("reviewer-b").press("/sign\no4nwatch its disk^s");
    let mut driver = desk.open("reviewer-a");
    driver.size = (120, 50);
    driver
        .press("a")
        .shows("all 5 workloads: a new build, of which nothing was recorded")
        .shows("not recorded from this image")
        .shows("the evidence is the old image's")
        .shows("watch its disk");
    driver.lacks("workloads: The image's VOLUME").press("y").shows("Every workload is approved");
}

#[test]
fn a_change_under_the_screen_signs_nothing() {
    let desk = Desk::with_request(SHOP);
    let mut driver = up_to_the_sign_off(&desk);
    driver.size = (120, 50);
    driver.press("a");
    fs::write(&desk.request, SHOP.replace("@1.0", "@2.0")).unwrap();
    assert_eq!(driver.press("y").shows("nothing was signed").status(SIGN_OFF), Some(Pending));
    desk.open("reviewer-b").press("2nis this still needed?^s");
    assert_eq!(driver.press("y").shows("is this still needed?").status(SIGN_OFF), Some(Pending));
    assert_eq!(driver.press("y").status(SIGN_OFF), Some(Accepted));
}

#[test]
fn a_sign_off_for_a_time_goes_through_the_same_screen() {
    let desk = Desk::with_request(SHOP);
    let mut driver = up_to_the_sign_off(&desk);
    driver.size = (120, 50);
    assert_eq!(
        driver.press("T2999-01-01^s").shows("To read first").status(SIGN_OFF),
        Some(Pending)
    );
    driver.press("y").shows("Signed off shop until 2999-01-01");
}

#[test]
fn a_jump_to_the_end_reads_nothing_in_between() {
    let desk = Desk::with_sample("stack");
    let mut driver = up_to_the_sign_off(&desk);
    driver.size = (60, 16);
    assert_eq!(driver.press("aGyGy").status(SIGN_OFF), Some(Pending));
}

#[test]
fn a_withdrawn_sign_off_is_no_approval_and_hides_no_note() {
    let desk = Desk::with_request(SHOP);
    desk.open("reviewer-b").press("2nis this still needed?^s");
    up_to_the_sign_off(&desk).decide().press("u");
    let mut driver = desk.open("reviewer-c");
    driver.size = (120, 50);
    driver.press("ja").shows("never signed off").shows("is this still needed?");
}
