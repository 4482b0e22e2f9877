//! Units other than a plain system service, and the host's services around them.

use super::{Case, write};
use crate::requests::{CONNECT, LISTEN, REQUEST, lookup};

/// The same unit under another file name.
fn at(path: &str, settings: &str, calls: &[&str]) -> Case {
    let case = Case::new(settings, calls);
    case.0.write(path, case.0.read("app.service")).edit(REQUEST, "app.service", path);
    case
}

fn connect_to(socket: &str) -> [String; 2] {
    let connect = format!("connect(9, {{sa_family=AF_UNIX, sun_path={socket}}}, 42) = 0");
    ["socket(AF_UNIX, SOCK_STREAM, 0) = 9".into(), connect]
}

#[test]
fn a_users_unit_gets_only_what_its_manager_can_load() {
    let case = at(".config/systemd/user/app.service", "", &CONNECT);
    let text = case
        .drop_in()
        .prints("~/.config/systemd/user/app.service.d")
        .prints("systemctl --user")
        .stdout;
    for key in [
        "CapabilityBoundingSet",
        "ExecCondition",
        "ProtectSystem",
        "IPAddressDeny",
        "InaccessiblePaths",
    ] {
        assert!(!text.contains(&format!("\n{key}=")), "{key}");
    }
    assert_eq!(["egress", "filesystem"].map(|axis| case.level(axis)), ["none", "none"]);
    assert_eq!(case.values("NoNewPrivileges"), ["yes"]);
}

#[test]
fn each_instance_of_a_template_keeps_its_own_paths() {
    let settings = "ExecStart=/usr/bin/app --log=/var/log/app-%I.d | ProtectSystem=strict | \
        ReadWritePaths=/srv/%i /srv/shared /var/log";
    let files = ["/srv/eu/a", "/srv/shared/a", "/var/log/app-eu.d/a"].map(write);
    let case = at("app@.service", settings, &files.each_ref().map(String::as_str));
    assert_eq!(
        case.values("ReadWritePaths"),
        ["", "-/srv/%i", "-/srv/shared", "-/var/log/app-%I.d"]
    );
}

#[test]
fn rules_that_would_not_bind_every_command_do_not_count() {
    let case = Case::new("User=1000 | Slice=work.slice | RemainAfterExit=yes", &LISTEN);
    assert!(case.values("Slice")[0].starts_with("work-sandbox_app_"));
    assert_eq!(case.read_back()["egress"]["mode"], "none");
    let without_slice = case.drop_in().stdout.replace("\nSlice=", "\n#");
    assert_eq!(case.read_with(&without_slice)["egress"]["mode"], "open");

    for (statuses, level, read) in [("143 255", "full", "none"), ("SIGVTALRM", "partial", "open")] {
        let case = Case::new(&format!("User=1000 | SuccessExitStatus={statuses}"), &LISTEN);
        assert_eq!(
            (case.level("egress").as_str(), &case.read_back()["egress"]["mode"]),
            (level, &read.into())
        );
    }
}

#[test]
fn the_hosts_lookup_services_are_hidden_or_a_gap() {
    let hidden = |calls: &[String]| {
        let case = Case::new("User=1000", &calls.iter().map(String::as_str).collect::<Vec<_>>());
        (case.values("InaccessiblePaths").join(" "), case.level("egress"))
    };
    assert_eq!(hidden(&[]), ("-/run/systemd/resolve -/run/nscd".into(), "full".into()));
    assert_eq!(
        hidden(&lookup("a.test", 1)).0,
        "-/run/systemd/resolve/io.systemd.Resolve -/run/nscd"
    );
    let asks_resolved = connect_to("\"/run/systemd/resolve/io.systemd.Resolve\"");
    assert_eq!(hidden(&asks_resolved), ("-/run/nscd".into(), "partial".into()));
}

#[test]
fn apparmor_and_landlock_let_through_what_the_recording_shows() {
    let lock =
        ["openat(AT_FDCWD, \"/etc/app.conf\", O_RDONLY) = 5", "flock(5, LOCK_EX|LOCK_NB) = 0"];
    let sockets = [connect_to("\"/run/dbus/system_bus_socket\""), connect_to("@\"shop\"")].concat();
    let case = Case::new(
        "",
        &[&lock[..], &sockets.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
    );
    let apparmor =
        case.export(&["--format", "apparmor"]).exits(0).says("so /etc/app.conf is writable");
    apparmor.prints("\"/etc/app.conf{,/}\" w,").prints("dbus bus=system,");
    case.export(&["--format", "landlock"]).exits(0).prints("--unrestricted-scoped");
    assert!(
        !Case::new("", &[])
            .export(&["--format", "landlock"])
            .stdout
            .contains("--unrestricted-scoped")
    );
}
