//! Two reviewers, at one keyboard or at two.

use std::fs;

use proptest::prelude::*;

use super::{Desk, SHOP};
use crate::review::Status::{Accepted, Disputed, Pending};

const CHOWN: &str = "capability:CAP_CHOWN";

#[test]
fn two_approvals_take_two_names_at_one_keyboard() {
    let desk = Desk::with_request(&format!("{SHOP}review: {{approvals: 2}}\n"));
    let mut driver = desk.open("reviewer-a");
    driver.press("2ak").shows("1 of 2 approvals");
    assert_ne!(
        driver.press("2").selected().0,
        CHOWN,
        "the view opens on what this reviewer has yet to judge"
    );
    assert_eq!(driver.press("gpREVIEWER-A\na").status(CHOWN), Some(Pending));
    driver.press("previewer-b\nu").shows("Nothing to undo");
    assert_eq!(driver.press("a").status(CHOWN), Some(Accepted));
    driver.press("p\n").shows("REVIEWER-A has the keyboard");
}

#[test]
fn a_dispute_shows_on_both_screens_with_its_thread() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("2agnneeded for uploads^s");
    second
        .press("2rnot since the last release^s")
        .shows("reviewer-a accepted and reviewer-b rejected");
    assert!(first.workbench.refresh() && !first.workbench.refresh());
    assert_eq!(first.selected(), (CHOWN.into(), Disputed));
    first.press("\nG").shows("needed for uploads").shows("not since the last release");
}

#[test]
fn each_reviewer_sees_their_own_progress() {
    let desk = Desk::with_request(&format!("{SHOP}review: {{approvals: 2}}\n"));
    let mut driver = desk.open("reviewer-a");
    driver.work_through();
    driver.shows("in review").shows("1/8 settled · reviewer-a 7/8");
    driver.shows("Your part is done").press("4").lacks("Caps•");
    driver.press("previewer-b\n").shows("Caps•").lacks("7/8");
    driver.size = (80, 60);
    driver.press("a5").shows("reviewer-a 7/8 and reviewer-b 1/8");
}

#[test]
fn a_partners_dispute_is_announced_until_it_is_looked_at() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("2a4");
    second.press("3a");
    first.workbench.refresh();
    first.shows("reviewer-b accepted 192.0.2.20:9000/tcp.");
    second.press("2grnot since May^s");
    first.workbench.refresh();
    let told = "Disputed: reviewer-b rejected CAP_CHOWN: \"not since May\".";
    first.shows(told).press("jk").shows(told).press("2").shows(told).press("g\x1b").lacks(told);
}

#[test]
fn a_dispute_that_arrives_with_a_save_is_announced_too() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("2a");
    second.press("2r^s");
    first.press("4a").shows("Disputed: reviewer-b rejected CAP_CHOWN.").shows("Accepted /srv/shop");
    second.press("2gw");
    first.workbench.refresh();
    first.lacks("Disputed").shows("reviewer-b withdrew a verdict on CAP_CHOWN.");
}

#[test]
fn next_leaves_a_blocked_sign_off_for_whatever_blocks_it() {
    const HOST: &str = "host:192.0.2.20:9000/tcp";
    let desk = Desk::with_request(&format!("{SHOP}review: {{approvals: 2}}\n"));
    desk.open("reviewer-a").work_through();
    let mut waiting = desk.open("reviewer-a");
    for key in ["]", "["] {
        assert_ne!(waiting.press("5").press(key).selected().0, "signoff:profile");
    }
    let mut partner = desk.open("reviewer-b");
    partner.press("3r^s").work_through();
    let mut driver = desk.open("reviewer-a");
    assert_eq!(driver.selected(), (HOST.into(), Disputed));
    for key in ["]", "["] {
        driver.press("5").shows("The sign-off waits for other items; ] goes to the next.");
        assert_eq!(driver.press(key).selected(), (HOST.into(), Disputed));
        assert_eq!(driver.press(key).selected().0, "signoff:profile");
    }
}

#[test]
fn a_reject_is_overruled_only_by_a_quorum_with_reasons() {
    let desk = Desk::with_request(&format!("{SHOP}review: {{approvals: 2}}\n"));
    let mut driver = desk.open("reviewer-a");
    driver.press("2").lacks("O overrule").press("r^sgO").shows("nothing to overrule");
    driver.press("previewer-b\ng").shows("O overrule").press("O^s").shows("takes a reason");
    driver.press("the vendor needs it^s").shows("takes another reviewer too");
    assert_eq!(driver.press("a").shows("stands already").status(CHOWN), Some(Disputed));
    assert_eq!(driver.press("previewer-c\nOagreed^s").status(CHOWN), Some(Accepted));
    driver.press("2g").shows("Overruled reviewer-a rejected capability:CAP_CHOWN");
    assert_eq!(driver.press("u").status(CHOWN), Some(Disputed));
}

#[test]
fn the_cursor_stays_on_its_item_when_another_reviewer_adds_one() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("4j");
    second.press("4+/data\nexports^s");
    first.workbench.refresh();
    assert_eq!(first.shows("/data").selected().0, "path:/var/cache/shop");
}

#[test]
fn redo_does_not_accept_an_item_that_has_changed() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("4au");
    second.press("4sa spool^s");
    first.workbench.refresh();
    assert_eq!(first.press("U").shows("has changed").selected().1, Pending);
}

#[test]
fn conflict_markers_are_reported_until_they_are_gone() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("2a");
    let file = desk.beside_request("shop.review.yaml");
    let whole = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("{whole}<<<<<<< HEAD\n")).unwrap();
    assert!(driver.workbench.refresh() && !driver.workbench.refresh());
    assert_eq!(driver.shows("conflict").status(CHOWN), Some(Accepted));
    fs::write(&file, whole).unwrap();
    assert!(driver.workbench.refresh());
    driver.lacks("conflict");
}

proptest! {
    #![proptest_config(crate::testing::seeded(12))]

    /// The workspace follows each event without judging every item again.
    #[test]
    fn after_any_keys_both_screens_stand_as_a_fresh_start_does(
        turns in prop::collection::vec((0..2_usize, "[1-5]?[\\]j]?([arwuU]|Ay|r\\^s|xwhy\\^s|swhy\\^s)"), 1..25),
    ) {
        let desk = Desk::with_request(SHOP);
        let mut drivers = [desk.open("reviewer-a"), desk.open("reviewer-b")];
        drivers[0].approve();
        for (who, keys) in turns {
            drivers[who].press(&keys).press("\x1b").frame();
        }
        let fresh = desk.open("reviewer-c");
        for driver in &mut drivers {
            driver.workbench.refresh();
            prop_assert_eq!(driver.workspace().assessment(), fresh.workspace().assessment());
        }
    }
}

#[test]
fn both_sides_of_a_dispute_stay_in_view_and_an_undone_reason_does_not() {
    let desk = Desk::with_request(&format!("{SHOP}review: {{approvals: 2}}\n"));
    let long = |word: &str| format!("{word} {}", "and so on ".repeat(40));
    desk.open("reviewer-b").press(&format!("2r{}^s", long("OBJECTION")));
    let mut driver = desk.open("reviewer-a");
    driver.press(&format!("2gO{}^s", long("REPLY")));
    for place in ["", "i"] {
        driver.press(place).shows("✗ reviewer-b: OBJECTION").shows("✓ reviewer-a: REPLY");
        driver.shows("reviewer-a votes to overrule (1 of 2)");
    }
    driver.press("u").shows("OBJECTION").lacks("reviewer-a: REPLY").press("\nG").shows("REPLY");
}

#[test]
fn a_lone_reject_reaches_the_partners_queue_until_they_answer() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    second.press("4rno orders here^s");
    first.workbench.refresh();
    for driver in [&mut first, &mut desk.open("reviewer-a")] {
        driver
            .press("/look srv\n")
            .shows("LOOK    ✗ /srv/shop")
            .shows("reviewer-b: no orders here");
    }
    first.press("A").shows("No routine item").press("a^s").shows("takes a reason").press("\x1br^s");
    desk.open("reviewer-a").lacks("/srv/shop");
}

#[test]
fn each_sees_where_the_other_is_and_leaves_nothing_behind() {
    let desk = Desk::with_request(SHOP);
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    second.press("2").workbench.refresh();
    assert!(first.press("3").workbench.refresh());
    first.shows("reviewer-b is at CAP_CHOWN");
    second.workbench.refresh();
    second.shows("reviewer-a is at 192.0.2.20:9000/tcp");
    drop(second);
    first.workbench.refresh();
    first.lacks("reviewer-b");
    drop(first);
    assert_eq!(fs::read_dir(desk.folder.path()).unwrap().count(), 1);
}

#[test]
fn changed_inputs_are_read_again_once_they_hold_still() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.approve();
    fs::write(&desk.request, "workload: [").unwrap();
    assert!(
        !driver.workbench.refresh() && driver.workbench.refresh() && !driver.workbench.refresh()
    );
    driver
        .shows("the inputs have changed, and cannot be read")
        .press("e\n")
        .lacks("Wrote")
        .press("\x1b");
    fs::write(&desk.request, SHOP.replace("CHOWN", "KILL")).unwrap();
    assert!(!driver.workbench.refresh() && driver.workbench.refresh());
    driver.shows("were read again").shows("? CAP_KILL").lacks("approved").lacks("cannot be read");
}
