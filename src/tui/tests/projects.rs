//! A project: its table, its queue, and moving among its workloads.

use std::fs;

use proptest::prelude::*;

use super::{Desk, Driver};
use crate::review::Status::{self, Accepted, Disputed, Pending, Rejected};

const CHOWN: &str = "capability:CAP_CHOWN";
const NAMES: [&str; 3] = ["api", "mail", "web"];

/// All three need `CAP_CHOWN`, and two of them for the same reason. Each has a path of its own.
fn three_services() -> Desk {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("security");
    fs::create_dir(&home).unwrap();
    let services: String =
        NAMES.map(|name| format!("  {name}: {{image: example/{name}}}\n")).concat();
    fs::write(folder.path().join("compose.yaml"), format!("services:\n{services}")).unwrap();
    fs::write(home.join("project.yaml"), "version: 1\nbaseline: [../compose.yaml]\n").unwrap();
    for name in NAMES {
        let reason = if name == "mail" { "owns the spool" } else { "hands files over" };
        let request = format!(
            "workload: {{skill_ref: example/{name}@1.0, class: batch job}}\n\
             threat_context: processes untrusted uploads\n\
             baseline: {{files: [../compose.yaml], name: {name}}}\n\
             needs:\n  capabilities: [{{name: CHOWN, reason: {reason}}}]\n  \
             writable_paths: [{{name: /srv/{name}, reason: its data}}]\n"
        );
        fs::write(home.join(format!("{name}.yaml")), request).unwrap();
    }
    Desk { folder, request: home.join("project.yaml") }
}

impl Driver {
    fn statuses(&self, id: &str) -> Vec<Status> {
        let workspaces = self.workbench.project.readable();
        workspaces.map(|(_, one)| one.status_of(&id.parse().unwrap()).unwrap()).collect()
    }

    /// "web path:/srv/web".
    fn whereabouts(&self) -> String {
        format!("{} {}", self.workspace().name(), self.selected().0)
    }
}

#[test]
fn the_sample_stack_opens_on_its_queue_and_takes_a_dozen_decisions() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    insta::assert_snapshot!("stack_queue_80x24", driver.screen());
    insta::assert_snapshot!("stack_table_80x24", driver.press("t").screen());
    driver.size = (200, 30);
    insta::assert_snapshot!("stack_queue_200x30", driver.press("i").screen());
    driver.size = (80, 24);
    assert_eq!(driver.work_through(), 12);
    driver.shows("Every workload is approved");
    driver.press("e").shows("> compose.hardened.yaml").press("\n").shows("Wrote");
    let bundle = desk.folder.path().join("stack/hardened");
    let compose = fs::read_to_string(bundle.join("compose.hardened.yaml")).unwrap();
    assert!(
        compose.contains("  web:") && compose.contains("  cache:") && !compose.contains("DRAFT")
    );
    driver.press("dd").shows("No difference from the previous export");
}

#[test]
fn a_grant_that_is_shared_for_the_same_reason_is_judged_once() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    driver.press("]").shows(" api and web");
    driver.press("nchecked^sa");
    assert_eq!(desk.open("reviewer-b").statuses(CHOWN), [Accepted, Pending, Accepted]);
    for (name, events) in [("api", 2), ("mail", 0), ("web", 2)] {
        let file = fs::read_to_string(desk.beside_request(&format!("{name}.review.yaml")));
        assert_eq!(file.unwrap_or_default().matches(CHOWN).count(), events, "{name}");
    }
    assert_eq!(driver.press("tu").statuses(CHOWN), [Pending; 3]);
    assert_eq!(driver.press("U").statuses(CHOWN), [Accepted, Pending, Accepted]);
}

#[test]
fn a_verdict_inside_a_workload_is_for_it_alone_and_the_queue_does_not_overturn_it() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    driver.press("2").shows("1 of 3 in security").shows("with web: i judges it once for all");
    assert_eq!(driver.press("r^s2g").statuses(CHOWN), [Rejected, Pending, Pending]);
    assert_eq!(driver.press("i/chown web\n").whereabouts(), format!("web {CHOWN}"));
    assert_eq!(driver.press("a").statuses(CHOWN), [Rejected, Pending, Accepted]);
}

#[test]
fn next_runs_through_every_workload_and_escape_leads_back() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    assert_eq!(driver.press("t\naaa").whereabouts(), "api signoff:profile");
    assert_eq!(driver.decide().shows("Signed off api").whereabouts(), "mail seccomp:allowlist");
    assert_eq!(driver.press("[").whereabouts(), "web path:/srv/web");
    assert_eq!(driver.press("<").whereabouts(), "mail seccomp:allowlist");
    driver.press("\x1b").shows("> ? mail").shows("✓ api");
    assert_eq!(driver.press("i/srv/web\no").shows("3 of 3").whereabouts(), "web path:/srv/web");
    driver.press("\x1b").shows("[i Queue");
}

#[test]
fn no_key_judges_what_the_screen_does_not_show() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    driver.press("tarw").press("i/nothing\n").shows("No row matches").press("arwAy");
    driver.shows("0/12 settled").press("\x1bi/pending chown\na");
    assert_eq!(driver.statuses(CHOWN), [Accepted, Pending, Accepted]);
}

#[test]
fn accept_all_lists_each_workloads_routine_items() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    driver.press("A").shows("Accept 3 items").shows("path:/srv/mail (mail), low risk: its data");
    driver.press("y").shows("Accepted 3 items in 3 workloads").shows("3/12 settled");
    assert_eq!(driver.statuses(CHOWN), [Pending; 3]);
}

#[test]
fn a_dispute_in_another_workload_is_announced_and_splits_its_row() {
    let desk = three_services();
    let (mut first, mut second) = (desk.open("reviewer-a"), desk.open("reviewer-b"));
    first.press("]at");
    second.press("tG2rnot here^s");
    assert!(first.workbench.refresh());
    first.shows("Disputed: reviewer-b rejected CAP_CHOWN in web: \"not here\".").shows("≠ web");
    assert_eq!(first.statuses(CHOWN), [Accepted, Pending, Disputed]);
    assert_eq!(first.press("]").whereabouts(), format!("web {CHOWN}"));
}

#[test]
fn a_broken_a_stopped_and_a_missing_workload_are_named_and_hide_no_other() {
    let desk = three_services();
    fs::write(desk.beside_request("api.yaml"), "workload: [").unwrap();
    let mail = fs::read_to_string(desk.beside_request("mail.yaml")).unwrap();
    let by_tag = mail.replace("skill_ref: example/mail@1.0", "image_digest: \"mail:latest\"");
    fs::write(desk.beside_request("mail.yaml"), by_tag).unwrap();
    fs::write(
        desk.folder.path().join("compose.yaml"),
        "services: {api: {image: a}, mail: {image: m}, web: {image: w}, new: {image: n}}",
    )
    .unwrap();
    let mut driver = desk.open("reviewer-a");
    driver.shows("No request for new").shows("unreadable").shows("api.yaml:1");
    driver.press("\n").shows("Correct its files").press("j").shows("stopped").shows("Do next");
    driver
        .press("\n")
        .shows("needs_agent")
        .press("]aaa")
        .decide()
        .shows("3 workloads are not approved");
    assert_eq!(driver.whereabouts(), "web signoff:profile");
}

#[test]
fn one_workloads_failed_save_stays_on_the_screen_while_others_succeed() {
    let desk = three_services();
    let mut driver = desk.open("reviewer-a");
    let file = desk.beside_request("api.review.yaml");
    fs::create_dir(&file).unwrap();
    driver.press("]a").shows("NOT SAVED: 1 change").press("tG4a").shows("NOT SAVED: 1 change");
    fs::remove_dir(&file).unwrap();
    driver.press("^s").lacks("NOT SAVED");
    assert_eq!(desk.open("reviewer-b").statuses(CHOWN), [Accepted, Pending, Accepted]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(12))]

    #[test]
    fn after_any_keys_the_queue_holds_every_open_item_once_and_the_details_are_its_rows(
        turns in prop::collection::vec((0..2_usize, "[ti1-6<>o\n]?[\\]j]?([arwuU]|Ay|r\\^s|swhy\\^s)"), 1..20),
    ) {
        let desk = three_services();
        let mut drivers = [desk.open("reviewer-a"), desk.open("reviewer-b")];
        for (who, keys) in turns {
            drivers[who].press(&keys).press("\x1b").frame();
        }
        let fresh = desk.open("reviewer-c");
        let mut open = Vec::new();
        for (at, one) in fresh.workbench.project.readable() {
            open.extend(one.assessment().open_items(one.proposal()).map(|(item, _)| (at, item.id.clone())));
        }
        for driver in &mut drivers {
            driver.press("\x1b\x1b\x1bi").workbench.refresh();
            let app = &driver.workbench.app;
            let entries = app.board.entries.iter().filter(|entry| entry.status.is_open() && !entry.is_fold);
            let mut queued: Vec<_> =
                entries.flat_map(|entry| entry.items.clone()).collect();
            queued.sort();
            prop_assert_eq!(&queued, &open);
            let first = app.entry().filter(|entry| !entry.is_fold).map(|entry| entry.items[0].clone());
            prop_assert_eq!(first, app.selected_id.clone().map(|id| (app.current, id)));
        }
    }
}
