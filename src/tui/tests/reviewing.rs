//! One reviewer: judging, looking and amending.

use std::fs;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::style::{Color, Modifier};

use super::{Control, Desk, SHOP};
use crate::review::Status::{Accepted, Pending, Rejected, Relaxed, Stale, Withheld};

const CHOWN: &str = "capability:CAP_CHOWN";
const SYS_TIME: &str = "capability:CAP_SYS_TIME";

#[test]
fn nginx_is_reviewed_in_two_sittings_and_exported() {
    let desk = Desk::with_sample("nginx");
    let mut first = desk.open("reviewer-a");
    first.press("anlogs belong to www-data\nuntil the next image^sa2gj");
    insta::assert_snapshot!("nginx_half_way_80x24", first.screen());
    assert_eq!(first.style_of("✓ CAP_CHOWN").fg, Some(Color::Reset));
    assert_eq!(first.style_of("? CAP_SETUID").fg, Some(Color::Yellow));
    assert!(first.style_of("> CAP_DAC_OVERRIDE").add_modifier.contains(Modifier::REVERSED));
    assert_eq!(first.press("q").control, Some(Control::Quit));

    let mut second = desk.open("reviewer-a");
    second.size = (160, 48);
    assert_eq!(second.shows(" 2/").selected().1, Pending);
    insta::assert_snapshot!("nginx_signed_off_160x48", second.approve().screen());
    second.press("e\n").shows("Wrote ");
    let packet = fs::read_to_string(desk.beside_request("nginx.hardened/profile.yaml")).unwrap();
    assert!(packet.contains("/var/log/nginx") && !packet.contains("DRAFT"), "{packet}");
    assert!(packet.contains("reviewer-a") && packet.contains("www-data"), "{packet}");
}

#[test]
fn the_evidence_screen_shows_each_citation_among_its_lines() {
    let desk = Desk::with_sample("nginx");
    let mut driver = desk.open("reviewer-a");
    driver.press("2/SETUID\nv").shows("Evidence for CAP_SETUID: 1 of");
    let screen = driver.press("j").shows(": 2 of").screen();
    let cited = screen.lines().find(|row| row.starts_with("│ > ")).unwrap();
    assert!(cited.contains("setuid("), "{screen}");
}

#[test]
fn a_stop_says_what_to_do_next() {
    Desk::with_sample("needs-agent")
        .open("reviewer-a")
        .shows("needs_agent")
        .shows("Do next")
        .press("ae")
        .lacks("Export");
    Desk::with_sample("needs-more-evidence").open("reviewer-a").shows("strace -f");
}

#[test]
fn next_open_goes_round_in_screen_order_with_sensitive_calls_first() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    assert_eq!(driver.press("1").selected().0, "syscall:ptrace");
    assert_eq!(driver.press("]").selected().0, "seccomp:allowlist");
    assert_eq!(driver.press("]a").selected().0, SYS_TIME);
    assert_eq!(driver.press("5]").selected().0, "syscall:ptrace");
    assert_eq!(driver.press("[").selected().0, "path:/var/cache/shop");
    assert_eq!(driver.press("\t\t\t\t\t").selected().0, SYS_TIME);
    driver.press("5a").shows("The sign-off waits for");
}

#[test]
fn undo_restores_the_earlier_stance_and_redo_the_later() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("2akr^s").shows("Without it, the workload is refused");
    for (keys, status) in
        [("4u", Accepted), ("u", Pending), ("U", Accepted), ("^r", Rejected), ("w", Pending)]
    {
        assert_eq!(driver.press(keys).selected(), (CHOWN.into(), status), "{keys}");
        assert_eq!(desk.open("reviewer-b").status(CHOWN), Some(status), "{keys}");
    }
}

#[test]
fn a_withheld_item_is_relaxed_only_with_a_reason() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver
        .press("2j")
        .shows("forbidden")
        .shows("(shop.yaml:4)")
        .shows("x relax")
        .shows("risk MEDIUM");
    assert_eq!(driver.press("a").shows("Withheld:").status(SYS_TIME), Some(Withheld));
    driver.press("x^s").shows("takes a reason").press("agreed with the network team^s");
    assert_eq!(driver.shows("risk HIGH").status(SYS_TIME), Some(Relaxed));
    assert_eq!(driver.press("2gjr^su").status(SYS_TIME), Some(Relaxed));
    driver.press("u").shows("risk MEDIUM");
}

#[test]
fn an_accept_or_a_relax_can_end_and_undo_keeps_its_end() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("2T^s").shows("is missing").press("soon^s").shows("not a date");
    driver.press("^u2001-01-01^s").shows("has passed").press("^u2999-01-31\nuntil the rebuild^s");
    driver
        .shows("Accepted CAP_CHOWN until 2999-01-31")
        .press("kr^su")
        .shows("by reviewer-a until 2999-01-31");
    driver.press("jT").shows("It is withheld").press("xfor the move\t2999-06-30^s");
    assert_eq!(driver.status(SYS_TIME), Some(Relaxed));

    driver.workbench.project.get_mut(0).unwrap().set_today("2999-02-01".parse().unwrap());
    driver.press("2g").shows("~ expired").shows("granted only until 2999-01-31");
    assert_eq!((driver.status(CHOWN), driver.status(SYS_TIME)), (Some(Stale), Some(Relaxed)));
}

#[test]
fn a_reject_that_changes_nothing_says_so() {
    let desk = Desk::with_request(&SHOP.replace("/var/cache/shop", "/srv/shop/cache"));
    let mut driver = desk.open("reviewer-a");
    driver.size = (80, 40);
    driver
        .press("4j")
        .shows("if rejected, it is still writable")
        .press("r^s4gj")
        .shows("yet allowed");
    driver.press("kr^s4gj").lacks("still writable").lacks("yet allowed");
}

#[test]
fn bulk_accept_asks_and_leaves_out_what_needs_a_look() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver
        .press("5A")
        .shows("Accept 2 items in bulk as reviewer-a?")
        .shows("path:/srv/shop, low risk: orders");
    driver.press("A\nn").shows("0/8 settled");
    driver.press("Ay").shows("2/8 settled");
    for id in [
        "syscall:ptrace",
        "seccomp:allowlist",
        CHOWN,
        SYS_TIME,
        "host:192.0.2.20:9000/tcp",
        "signoff:profile",
    ] {
        assert!(driver.status(id).unwrap().is_open(), "{id}");
    }
    driver.press("u").shows("0/8 settled").press("4/cache\nAy").shows("1/8 settled");
}

#[test]
fn bulk_accept_takes_no_capability_that_bypasses_permissions_or_changes_user() {
    let desk = Desk::with_sample("nginx");
    let mut driver = desk.open("reviewer-a");
    driver.press("2A").shows("Accept 1 item").shows("capability:CAP_NET_BIND_SERVICE, low risk: ");
    driver.shows("leaves 4 items open: CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_SETGID").press("y");
    assert_eq!(driver.status("capability:CAP_NET_BIND_SERVICE"), Some(Accepted));
    assert_eq!(driver.status("capability:CAP_SETUID"), Some(Pending));
}

#[test]
fn a_long_list_of_changed_calls_is_folded_until_it_is_opened() {
    let desk = Desk::with_request(SHOP);
    desk.open("reviewer-a").approve();
    let stated = "sync syncfs fallocate flock linkat symlinkat mincore mlock munlock msync splice tee \
                  vmsplice timer_create timer_delete timer_gettime timer_settime times truncate";
    let calls: String =
        stated.split(' ').map(|call| format!("{{name: {call}, reason: stated}}, ")).collect();
    fs::write(&desk.request, SHOP.replace("syscalls: [", &format!("syscalls: [{calls}"))).unwrap();
    let mut driver = desk.open("reviewer-a");
    driver.press("1/allowlist\n").shows("more (Enter lists all)").shows("│ Why").lacks("truncate");
    driver.press("\n").shows("truncate").lacks("lists all");
}

#[test]
fn filter_differences_and_folds_narrow_the_list() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("2/documented WITHHELD").shows("> CAP_SYS_TIME").lacks("CAP_CHOWN").press("\x1b");
    driver.press("2/kill").shows("> CAP_KILL").lacks("CAP_CHOWN");
    driver.press("zq\n").shows("No row matches the filter").press("a\x1b").shows("CAP_CHOWN");
    driver.press("d").lacks("CAP_CHOWN").shows("CAP_FOWNER").press("1]").shows("> CAP_CHOWN");
    driver.press("1/brk\n\x1b").shows("> ▸ memory").press("\n").shows("▾ memory");
    driver.press("j").shows(">   brk").shows("Does").press("r").shows("judged as one allowlist");
    driver.press("h").shows("> ▸ memory").shows("0/8 settled");
}

#[test]
fn amendments_are_made_and_taken_back() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    driver.press("4min\n/etc\tonly these^s").shows("/etc is not inside /srv/shop");
    driver.press("\t^u/srv/shop/out^s");
    assert_eq!(driver.selected().0, "path:/srv/shop/in");
    assert_eq!(driver.status("path:/srv/shop/out"), Some(Pending));
    driver.shows("as data").press("sa spool^s").shows("as scratch").press("uu");
    assert_eq!(
        (driver.selected().0.as_str(), driver.status("path:/srv/shop/in")),
        ("path:/srv/shop", None)
    );

    driver.press("2/kill\n+\nstops its workers^s");
    assert_eq!(driver.selected(), ("capability:CAP_KILL".into(), Pending));
}

#[test]
fn an_address_is_given_a_name() {
    let desk = Desk::with_sample("nginx");
    let mut driver = desk.open("reviewer-a");
    driver.press("3morders.shop.test\nfrom its settings^s");
    assert_eq!(driver.selected().0, "host:orders.shop.test:9000/tcp");
}

#[test]
fn a_re_review_opens_on_what_changed_and_shows_how() {
    let desk = Desk::with_request(SHOP);
    desk.open("reviewer-a").approve();
    let changed = SHOP
        .replace("hands files over", "fixes owners")
        .replace("/var/cache/shop", "/var/spool/shop");
    fs::write(&desk.request, changed).unwrap();
    let mut driver = desk.open("reviewer-a");
    assert_eq!(driver.selected(), (CHOWN.into(), Stale));
    driver.shows("Since the last review: 1 new, 2 stale, 1 gone");
    driver.shows("+ cause stated: fixes owners").shows("- cause stated: hands files over");
    assert_eq!(driver.press("a").shows("? new").selected().0, "path:/var/spool/shop");
    assert_eq!(driver.press("a").selected().0, "signoff:profile");
    driver.shows("path:/var/cache/shop").decide().shows("approved");
}

#[test]
fn the_mouse_picks_tabs_and_rows() {
    let desk = Desk::with_request(SHOP);
    let mut driver = desk.open("reviewer-a");
    for text in ["Files", "/var/cache/shop"] {
        let (column, row) = driver.place_of(text);
        let kind = MouseEventKind::Down(MouseButton::Left);
        driver.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    }
    assert_eq!(driver.selected().0, "path:/var/cache/shop");
}

#[test]
fn the_workbench_says_what_an_upgrade_reopened() {
    let stored =
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored/0.2.0-requests/summary-1");
    let desk = Desk::with_request("");
    for (name, copy) in
        [("app", "shop"), ("app.review", "shop.review"), ("app.evidence", "app.evidence")]
    {
        fs::copy(format!("{stored}/{name}.yaml"), desk.beside_request(&format!("{copy}.yaml")))
            .unwrap();
    }
    desk.open("reviewer-a").shows("An upgrade of sandbox-harden reopened 4 items");
}

#[test]
fn yes_turns_the_pages_of_a_long_list_before_it_accepts() {
    let paths =
        String::from_iter((10..50).map(|at| format!("{{name: /srv/p{at}, reason: files}}, ")));
    let desk = Desk::with_request(
        &SHOP.replace("writable_paths: [", &format!("writable_paths: [{paths}")),
    );
    let mut driver = desk.open("reviewer-a");
    let mut shown = String::new();
    driver.press("5A");
    while driver.status("path:/srv/shop").unwrap().is_open() {
        shown += &driver.screen();
        driver.press("y");
    }
    (10..50).for_each(|at| assert!(shown.contains(&format!("path:/srv/p{at}, low risk")), "{at}"));
}
