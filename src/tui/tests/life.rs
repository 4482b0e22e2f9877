//! The margin, the coverage, and what the target enforces.

use std::fs;

use super::{Desk, SHOP};
use crate::derive::ItemId;
use crate::review::Status::{Accepted, Pending, Stale};

const MARGIN: &str = "seccomp:margin";

/// The sample stack's nginx, by itself.
fn web() -> Desk {
    let desk = Desk::with_sample("stack");
    Desk { request: desk.beside_request("web.yaml"), ..desk }
}

#[test]
fn a_set_of_the_margin_shows_its_citation_and_is_dropped_and_restored() {
    let desk = web();
    let mut driver = desk.open("reviewer-a");
    driver.press("1/margin\na1/margin\n\x1b");
    let set = driver.workspace().proposal().item(&ItemId::Margin).unwrap().parts[0].clone();
    let is_granted = |driver: &super::Driver| {
        driver.workbench.app.overview.granted_calls.contains(&set.calls[0])
    };
    let line = format!(":{}", set.seen.citations[0].line);
    driver.press("j").shows(&format!("A set of the margin: {}", set.name)).shows(&line);
    driver.press("r").shows("- drops this set").press("-^s").shows("takes a reason");
    driver.press("never does^s").shows("never does").shows("+ restore");
    assert_eq!((driver.status(MARGIN), is_granted(&driver)), (Some(Stale), false));

    let mut later = desk.open("reviewer-a");
    later.press("1jj+").shows("Took back");
    assert!(is_granted(&later));
    assert!(!is_granted(later.press("u")));
}

#[test]
fn the_coverage_view_says_what_was_not_recorded_and_how_to_record_it() {
    let desk = web();
    let mut driver = desk.open("reviewer-a");
    driver.press("6").shows("> ? unrecorded:healthcheck").shows("Can you live with this?");
    assert_eq!(driver.press("A").status("unrecorded:healthcheck"), Some(Pending));
    assert_eq!(driver.press("a").status("unrecorded:healthcheck"), Some(Accepted));
    driver.press("6/reload\n").shows("not seen").shows("Do next").shows("SIGHUP");
    driver.size = (80, 60);
    driver.press("5").shows("not seen: reload");
}

#[test]
fn nothing_is_called_blocked_unless_the_target_blocks_it() {
    // Plain OCI has no network rules, and Cilium does.
    let desk = Desk::with_request(&format!("{SHOP}target: oci\n"));
    let mut driver = desk.open("reviewer-a");
    driver.press("3").shows("NOT ENFORCED on oci").shows("not enforced").lacks("blocked");
    driver.shows("gap:egress").press("r^s3g").shows("oci does not block it");
    driver.press("5").shows("not enforced in full: egress");
    assert_eq!(driver.press("Ay").status("gap:egress"), Some(Pending));

    fs::write(&desk.request, format!("{SHOP}target: cilium\n")).unwrap();
    desk.open("reviewer-a").press("3").shows("blocked").lacks("ENFORCED").lacks("gap:egress");
}
