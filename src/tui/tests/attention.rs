//! The queue by attention: alarms, reasons, precedents, and keys that are held down.

use std::fs;
use std::time::Duration;

use ratatui::style::Color;

use super::{Desk, SHOP};
use crate::review::Manner;
use crate::review::Status::{Accepted, Pending, Rejected};

const CRONTABS: &str = "path:/var/spool/cron/crontabs";

#[test]
fn an_alarm_comes_first_names_its_program_and_takes_a_reason() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    assert_eq!(driver.selected(), (CRONTABS.into(), Pending));
    driver.shows("redis-server (uid 999, while serving)").shows("Today    writable");
    driver
        .press("v")
        .shows("Line    openat /var/spool/cron/crontabs/root O_WRONLY")
        .shows("/usr/bin/redis-server");
    assert_eq!(driver.press("\x1bAyga^s").shows("takes a reason").status(CRONTABS), Some(Pending));
    driver.press("\x1bT2999-01-01^s").shows("takes a reason").press("\x1b");
    driver.press("rRedis has no cron^s").shows("Rejected /var/spool/cron/crontabs in cache");
    assert_eq!(driver.selected().0, "syscall:chroot");
    assert_eq!(
        driver.press("k").shows("reviewer-a: Redis has no cron").status(CRONTABS),
        Some(Rejected)
    );
    driver.press("7").shows("redis-server").press("G").shows("Alarm").shows("127.0.0.1:6379/tcp");
}

#[test]
fn only_what_needs_attention_has_a_colour() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.size = (120, 36);
    let frame = driver.press("jaAy").frame();
    let with = |colour| {
        String::from_iter(
            frame.content.iter().filter(|cell| cell.fg == colour).map(|cell| cell.symbol()),
        )
    };
    assert_eq!(with(Color::Red), "risk HIGHLOOK! ");
    assert_eq!(with(Color::Yellow).replace("? ", "").trim(), "DECIDE");
    assert!(
        frame
            .content
            .iter()
            .all(|cell| [Color::Reset, Color::Red, Color::Yellow].contains(&cell.fg))
    );
}

#[test]
fn one_act_is_one_row_whose_events_stay_apart() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.press("/drop to a user\n").shows("balancer web").press("a").shows("4/56 settled");
    for (_, workspace) in driver.workbench.project.readable() {
        let events = ["SETUID", "SETGID"]
            .map(|name| workspace.review().thread(&format!("capability:CAP_{name}")).len());
        assert_eq!(events, [usize::from(["balancer", "web"].contains(&&*workspace.name())); 2]);
    }
    driver.press("u").shows("0/56 settled");
}

#[test]
fn a_twin_of_an_approved_service_is_routine_and_says_who_decided() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.press("/CAP_CHOWN\nnits cache folders^sT").press("\x1b\x1b").approve();
    let read = |name: &str| fs::read_to_string(desk.beside_request(name)).unwrap();
    let compose = read("../compose.yaml");
    let web = &compose[compose.find("  web:").unwrap()..compose.find("  shop:").unwrap()];
    fs::write(
        desk.beside_request("../compose.yaml"),
        compose.replace("  shop:", &(web.replace("web:", "twin:") + "  shop:")),
    )
    .unwrap();
    fs::write(
        desk.beside_request("twin.yaml"),
        read("web.yaml").replace("name: web", "name: twin"),
    )
    .unwrap();

    // The open workbench finds the new request.
    assert!(!driver.workbench.refresh() && driver.workbench.refresh());
    driver
        .shows("6 workloads")
        .lacks("DECIDE")
        .press("/CAP_CHOWN\n")
        .shows("reviewer-a accepted the same in web");
    assert_eq!(driver.press("\x1b").work_through(), 2);
    driver.shows("Every workload is approved");
    let event = &driver.workspace().review().thread("capability:CAP_CHOWN")[0];
    assert_eq!((driver.workspace().name().as_str(), event.manner()), ("twin", Manner::Bulk));
}

#[test]
fn nothing_that_came_after_a_sign_off_is_routine() {
    let desk = Desk::with_request(SHOP);
    desk.open("reviewer-a").approve();
    fs::write(&desk.request, SHOP.replace("/var/cache/shop", "/var/log/shop")).unwrap();
    desk.open("reviewer-a").shows("DECIDE  ? /var/log/shop").press("A").shows("No routine item");
}

#[test]
fn a_held_accept_judges_one_item() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("2a4");
    // A keyboard waits before its first repeat, and then goes fast.
    for pause in [2000, 500, 30, 30, 30, 30, 30] {
        driver.pause = Duration::from_millis(pause);
        driver.press("a");
    }
    driver.shows("held down").shows("2/8 settled");
    assert_eq!(driver.status("path:/srv/shop"), Some(Accepted));
}

#[test]
fn narrowing_offers_the_folders_that_were_seen_and_says_what_would_break() {
    let desk = Desk::with_sample("nginx");
    let mut driver = desk.open("reviewer-a");
    driver.press("4/lib\nm").shows("/var/lib/nginx/body").shows("/var/lib/nginx/proxy");
    driver.shows("would break its writes to /var/lib/nginx.");
}

#[test]
fn help_starts_with_the_keys_of_the_screen_beneath() {
    let desk = Desk::with_sample("nginx");
    let mut driver = desk.open("reviewer-a");
    driver
        .press("?")
        .shows("Accept the row")
        .shows("! LOOK")
        .press("?e?")
        .shows("Write the whole bundle")
        .lacks("Accept the row");
}

#[test]
fn bulk_accepts_nothing_over_a_reject_that_came_while_it_asked() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.press("A").shows("/srv/out");
    desk.open("reviewer-b").press("//srv/out\nrno^s").shows("Rejected /srv/out");
    driver
        .shows("y read on")
        .press("G")
        .lacks("y read on")
        .press("y")
        .shows("or been rejected")
        .shows("1/56 settled");
}

#[test]
fn no_key_judges_while_the_terminal_is_too_small_to_show_the_item() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.size = (30, 10);
    driver.shows("Too small").press("jaAy").size = (80, 24);
    driver.shows("0/56 settled");
}
