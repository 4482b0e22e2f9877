//! The margin, the coverage, and what the target enforces.

use std::fs;

use super::{Desk, SHOP};
use crate::derive::ItemId;
use crate::input::NamedFile;
use crate::review::Status::{Accepted, Pending, Rejected, Stale};
use crate::workspace::Location;
use crate::workspace::distill::distill;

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
    driver.press("1/related\na1/related\n\x1b");
    let set = driver.workspace().proposal().item(&ItemId::Margin).unwrap().parts[0].clone();
    let is_granted = |driver: &super::Driver| {
        driver.workbench.app.overview.granted_calls.contains(&set.calls[0])
    };
    let line = format!(":{}", set.seen.citations[0].line);
    driver.press("j").shows(&format!("A set of related calls: {}", set.name)).shows(&line);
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

/// The sample's nginx, with one more line in its listing.
fn nginx_with(entry: &str) -> Desk {
    let desk = Desk::with_sample("nginx");
    let listing = desk.beside_request("files.txt");
    fs::write(&listing, fs::read_to_string(&listing).unwrap() + entry).unwrap();
    desk
}

#[test]
fn one_key_adds_a_folder_that_coverage_lists() {
    let desk = nginx_with(
        "drwxr-xr-x 33/33 0 2026-01-01 00:00 ./srv/media/\n-rw-r--r-- 33/33 9 2026-01-01 00:00 ./srv/media/a\n",
    );
    let mut driver = desk.open("reviewer-a");
    driver.press("6G").shows("/srv/media").shows("it holds files").shows("+ adds it");
    assert_eq!(driver.status("path:/srv/media"), None);
    assert_eq!(driver.press("+").status("path:/srv/media"), Some(Pending));
    assert_eq!(driver.press("u").status("path:/srv/media"), None);
}

#[test]
fn one_key_drops_the_grants_that_the_newest_recording_lacks() {
    const HOST: &str = "host:192.0.2.20:9000/tcp";
    let desk = Desk::with_sample("nginx");
    desk.open("reviewer-a").press("D").shows("shows every grant");
    let [trace, files, summary] =
        ["nginx.strace", "files.txt", "nginx.evidence.yaml"].map(|name| desk.beside_request(name));
    let distill = |from: &[&std::path::PathBuf]| {
        let from = Vec::from_iter(from.iter().map(|path| NamedFile::at(path)));
        let location = Location::of(&desk.request);
        let text = distill(
            &location,
            &from,
            &Default::default(),
            None,
            &mut Default::default(),
            &mut |_, _| {},
        );
        fs::write(&summary, text.unwrap()).unwrap();
    };
    distill(&[&trace, &files]);
    fs::write(&trace, fs::read_to_string(&trace).unwrap().replace("192.0.2.20", "192.0.2.21"))
        .unwrap();
    distill(&[&summary, &trace, &files]);
    let request = fs::read_to_string(&desk.request).unwrap();
    let request = request.replace("nginx.strace", "nginx.evidence.yaml");
    fs::write(&desk.request, &request).unwrap();
    desk.open("reviewer-a").press("3D").shows("a first start may need it").lacks("Reject 1 grant");

    // Without a volume, each start of a container is a first start.
    fs::write(desk.beside_request("compose.yaml"), "services: {web: {image: nginx}}").unwrap();
    let words = "docker default seccomp, default caps, open egress, writable root";
    fs::write(&desk.request, request.replace(words, "compose.yaml\nruntime: {volumes: []}"))
        .unwrap();
    let mut driver = desk.open("reviewer-a");
    driver.press("3").shows("seen earlier").shows("D drops all such grants");
    driver.press("D").shows("Reject 1 grant that the newest recording lacks?").shows(HOST);
    assert_eq!(driver.press("y").status(HOST), Some(Rejected));
    assert_eq!(driver.press("u").status(HOST), Some(Pending));
}
