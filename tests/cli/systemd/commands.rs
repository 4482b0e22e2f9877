//! A unit's `Exec…=` lines under the drop-in.

use serde_json::json;

use super::Case;
use crate::baseline::mentions;
use crate::requests::REQUEST;

const RELOAD: &str = "ExecReload=/bin/kill -HUP $MAINPID";
const STOP: &str = "ExecStop=-/sbin/start-stop-daemon --stop --retry QUIT/5 --pidfile /run/a.pid";

#[test]
fn every_confined_command_that_nobody_recorded_is_an_item() {
    let keys = ["Condition", "Reload", "StartPost", "StartPre", "Stop", "StopPost"];
    let lines = keys.map(|key| format!("Exec{key}=-@/usr/bin/tool app x")).join(" | ");
    let unrecorded = |settings: &str| -> Vec<String> {
        let ids = Case::new(settings, &[]).0.items(REQUEST).into_keys();
        ids.filter_map(|id| Some(id.strip_prefix("unrecorded:Exec")?.to_string())).collect()
    };
    assert_eq!(unrecorded(&lines), keys);
    assert!(unrecorded(&format!("PermissionsStartOnly=yes | {lines}")).is_empty());
    assert_eq!(
        unrecorded("ExecStop=+/bin/tool | ExecReload=/usr/bin/app a ; /bin/tool"),
        ["Reload"]
    );
    Case::new(&lines, &[]).drop_in().says("No recording holds the command of ExecCondition=");
}

#[test]
fn an_unrecorded_signal_is_sent_from_outside_the_sandbox() {
    let case = Case::new(&format!("ExecReload=/usr/bin/app -t | {RELOAD} | {STOP}"), &[]);
    assert_eq!(case.values("ExecReload"), ["", "/usr/bin/app -t", "+/bin/kill -HUP $MAINPID"]);
    assert_eq!(case.values("ExecStop"), ["", &STOP.replace("ExecStop=-", "-+")]);
    assert_eq!(case.read_back()["exposures"], json!([]));
}

#[test]
fn no_other_command_is_repeated() {
    for settings in [
        "ExecStop=/bin/kill -9 1 $MAINPID",
        "ExecStop=/opt/kill $MAINPID",
        "ExecStop=/sbin/start-stop-daemon --start --exec /bin/sh --pidfile /run/a.pid",
        "ExecStop=/usr/bin/app --password=hunter2 | ExecStop=/bin/kill $MAINPID",
        "ExecStop=/bin/kill $MAINPID | SystemCallFilter=~kill",
        "ExecStop=/bin/kill $MAINPID | RootDirectory=/srv/jail",
        &format!("{STOP} | User=1000"),
        &format!("{STOP} | CapabilityBoundingSet=CAP_CHOWN"),
    ] {
        assert!(Case::new(settings, &[]).values("ExecStop").is_empty(), "{settings}");
    }
}

#[test]
fn an_edited_helper_is_a_command_outside_the_sandbox() {
    let case = Case::new(RELOAD, &[]);
    let text = case.drop_in().stdout;
    for (from, to, key) in
        [("nft --interactive", "true", "ExecCondition"), ("+/bin/kill", "+/bin/sh", "ExecReload")]
    {
        assert!(text.contains(from));
        let read = case.read_with(&text.replace(from, to));
        assert!(mentions(&read["exposures"], &format!("{key} command outside")), "{key}");
    }
}

#[test]
fn a_prefix_that_skips_the_user_starts_it_as_root() {
    let needs_override = |prefix: &str| {
        let create = "openat(AT_FDCWD, \"/data/state\", O_WRONLY|O_CREAT|O_EXCL, 0600) = 3";
        let case = Case::new(&format!("User=1000 | ExecStart={prefix}/usr/bin/app"), &[create]);
        case.0.write("files.txt", "drwx------ 1000/1000 0 2026-01-01 00:00 data/\n");
        case.0.edit(REQUEST, "evidence: [", "evidence: [files.txt, ");
        case.0.edit("app.strace", "7 geteuid() = 0\n", "");
        case.0.items(REQUEST).contains_key("capability:CAP_DAC_OVERRIDE")
    };
    assert_eq!(["!", "-!", "!!", ""].map(needs_override), [true, true, false, false]);
}

#[test]
fn a_service_that_starts_with_a_plus_is_held_on_no_axis() {
    let case = Case::new("ExecStart=+/usr/bin/app", &[]);
    assert_eq!(["seccomp", "capabilities", "filesystem"].map(|axis| case.level(axis)), ["none"; 3]);
}

#[test]
fn a_further_start_line_that_nobody_recorded_is_an_item() {
    let has_item =
        |settings| Case::new(settings, &[]).0.items(REQUEST).contains_key("unrecorded:ExecStart");
    assert!(has_item("Type=oneshot | ExecStart=/app/run | ExecStart=/usr/bin/rsync a b"));
    assert!(!has_item("Type=oneshot | ExecStart=/app/run | ExecStart=/app/run again"));
}

#[test]
fn a_service_that_must_notify_keeps_unix_sockets_although_it_was_recorded_outside_its_unit() {
    let can_notify = |settings| {
        let case = Case::new(settings, &[]);
        crate::baseline::allows(&case.read_back(), "sendmsg")
            && case.values("RestrictAddressFamilies").contains(&"AF_UNIX".into())
    };
    assert!(["Type=notify", "Type=notify-reload", "WatchdogSec=30s"].into_iter().all(can_notify));
    assert!(!can_notify("WatchdogSec=0"));
}

#[test]
fn a_step_with_the_bang_prefix_is_judged_as_root() {
    let needs_override = |step: &str| {
        let Case(scratch) = Case::new(&format!("User=1000 | ExecStartPre={step}"), &[]);
        let listing = "drwxr-xr-x 0/0 0 2026-01-01 00:00 data/\n-rw------- 1000/1000 0 2026-01-01 00:00 data/f\n";
        scratch.write("files.txt", listing).edit(REQUEST, "app.strace", "app.strace, files.txt");
        scratch.edit("app.strace", "geteuid() = 0", "open(\"/data/f\", O_WRONLY) = 3");
        scratch.items(REQUEST).contains_key("capability:CAP_DAC_OVERRIDE")
    };
    assert!(needs_override("!/app/run") && !needs_override("/app/run"));
}

#[test]
fn a_command_that_escapes_by_permissions_start_only_is_an_exposure() {
    let Case(scratch) = Case::new("PermissionsStartOnly=yes | ExecStartPre=/bin/tool", &[]);
    scratch
        .run(&["baseline", "app.service"])
        .exits(0)
        .prints("ExecStartPre command outside the sandbox");
}
