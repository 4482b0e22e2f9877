//! `baseline` on systemd units.

use serde_json::{Value, json};

use crate::baseline::{allows, fixtures, mentions, posture, posture_of, writable};
use crate::support::strings;

fn service(settings: &str) -> Value {
    posture_of(&format!("[Service]\n{}\n", settings.replace(" | ", "\n")))
}

#[test]
fn the_bounding_set_is_merged_line_by_line() {
    for (values, count) in [
        (&[][..], 41),
        (&[""], 0),
        (&["CAP_KILL", "~"], 41),
        (&["~", "cap_kill"], 1),
        (&["~CAP_KILL", "CAP_CHOWN"], 40),
        (&["CAP_KILL", "CAP_CHOWN"], 2),
        (&["CAP_KILL", "", "CAP_CHOWN"], 1),
        (&["NET_BIND_SERVICE"], 0),
    ] {
        let lines: String =
            values.iter().map(|value| format!("CapabilityBoundingSet={value}\n")).collect();
        assert_eq!(strings(&service(&lines)["capabilities"]).len(), count, "{values:?}");
    }
    let (open, private) = (service(""), service("PrivateDevices=yes"));
    let mut lost = strings(&open["capabilities"]);
    lost.retain(|name| !strings(&private["capabilities"]).contains(name));
    lost.sort_unstable();
    assert_eq!(lost, ["CAP_MKNOD", "CAP_SYS_RAWIO"]);
}

#[test]
fn the_first_filter_line_fixes_the_mode() {
    let allowlist = service("SystemCallFilter=read | SystemCallFilter=~ mmap");
    assert!(
        allows(&allowlist, "read") && allows(&allowlist, "execve") && !allows(&allowlist, "mmap")
    );
    assert_eq!(allowlist["seccomp"]["default_action"], "kill the process");
    let denylist = service("SystemCallFilter=~@mount | SystemCallFilter=chroot");
    assert!(
        allows(&denylist, "read") && allows(&denylist, "chroot") && !allows(&denylist, "mount")
    );
    assert_eq!(
        service("SystemCallErrorNumber=EPERM | SystemCallFilter=read")["seccomp"]["default_action"],
        "EPERM"
    );
}

#[test]
fn other_settings_limit_calls_too() {
    let read =
        service("ProtectClock=yes | RestrictNamespaces=~user | RestrictAddressFamilies=AF_UNIX");
    assert!(!allows(&read, "settimeofday") && !allows(&read, "clone3"));
    assert_eq!(
        json!([
            read["seccomp"]["conditions"]["socket"],
            read["seccomp"]["conditions"]["clone"],
            read["egress"]["mode"]
        ]),
        json!(["arg0 == 1", "arg0 & 0x10000000 == 0", "none"])
    );
}

#[test]
fn a_value_that_systemd_ignores_is_reported() {
    for line in [
        "ProtectSystem=strict # why",
        "protectsystem=strict",
        "ProtectSystem=",
        "ReadOnlyPaths=/a/../",
        "IPAddressAllow=a.test:443",
    ] {
        let read = service(line);
        assert!(
            read["filesystem"]["readonly"] == false && mentions(&read["unknowns"], "given.txt:2"),
            "{line}"
        );
    }
}

#[test]
fn paths_come_from_many_keys() {
    let read = service(concat!(
        r#"DynamicUser=yes | ReadWritePaths=/old | ReadWritePaths= | "#,
        r#"ReadWriteDirectories=-"/a b" \ | # why | /100%% %t/c /d | "#,
        "ReadOnlyPaths=/d | LogsDirectory=e | TemporaryFileSystem=/f:ro /g"
    ));
    assert_eq!(
        writable(&read),
        ["/100%", "/a b", "/g", "/run/c", "/tmp", "/var/log/e", "/var/tmp"]
    );
    assert_eq!(
        json!([read["filesystem"]["readonly"], read["no_new_privileges"]]),
        json!([true, true])
    );
    assert_eq!(service("ProtectSystem=full")["filesystem"]["readonly"], false);
}

#[test]
fn a_strict_system_leaves_the_home_folders_to_their_own_switch() {
    assert_eq!(writable(&service("ProtectSystem=strict")), ["/home", "/root", "/run/user"]);
    for (settings, expected) in [
        ("ProtectHome=read-only | ReadWritePaths=/home/a", &["/home/a"][..]),
        ("ProtectHome=yes | ReadWritePaths=/home/a", &[]),
        ("ProtectHome=yes | InaccessiblePaths=/srv | ReadWritePaths=/srv/a /b", &["/b"]),
    ] {
        let read = service(&format!("ProtectSystem=strict | {settings}"));
        assert_eq!(writable(&read), expected, "{settings}");
    }
}

#[test]
fn an_empty_value_does_not_turn_a_switch_off() {
    let read = service("NoNewPrivileges=yes | NoNewPrivileges= | User=app | User=");
    assert_eq!(json!([read["no_new_privileges"], read["user"]["uid"]]), json!([true, 0]));
}

#[test]
fn an_address_list_limits_nothing_without_a_denial() {
    for (settings, mode) in [
        ("IPAddressAllow=192.0.2.1", "open"),
        ("IPAddressAllow=localhost | IPAddressDeny=any", "none"),
        ("IPAddressAllow=any | IPAddressDeny=any", "open"),
        ("IPAddressDeny=link-local", "allowlist"),
        ("PrivateNetwork=on", "none"),
    ] {
        assert_eq!(service(settings)["egress"]["mode"], mode, "{settings}");
    }
}

#[test]
fn drop_ins_beside_the_unit_come_before_those_given() {
    let scratch = fixtures();
    scratch.write("later.conf", "[Service]\nSystemCallFilter=bind\nExecStartPre=+/bin/true\n");
    let read = posture(&scratch, &["later.conf", "app.service"]);
    assert_eq!(
        strings(&read["seccomp"]["allowed_syscalls"]),
        ["bind", "exit_group", "read", "socket", "write"]
    );
    assert_eq!(json!([read["name"], read["egress"]["hosts"]]), json!(["app", ["192.0.2.0/24"]]));
    assert!(mentions(&read["exposures"], "ExecStartPre command outside the sandbox"));
}
