//! Writable paths in a unit, which shares the host's files.

use super::{Case, write};
use crate::baseline::writable;
use crate::requests::REQUEST;

fn socket(call: &str, path: &str) -> String {
    format!("{call}(3<UNIX-STREAM:[1]>, {{sa_family=AF_UNIX, sun_path=\"{path}\"}}, 110) = 0")
}

#[test]
fn a_pid_file_opens_only_itself_in_run() {
    let calls = [&write("/run/app.pid"), "mkdir(\"/run/app\", 0755) = 0", &write("/run/app/x")];
    let case = Case::new("", &calls);
    assert_eq!(writable(&case.read_back()), ["/run/app", "/run/app.pid"]);
    assert!(case.values("ReadOnlyPaths").contains(&"-/run".into()));
    case.drop_in().prints("\nExecCondition=-+touch -- /run/app.pid\n");
}

#[test]
fn where_run_must_be_open_that_is_rated_high_and_systemd_is_closed() {
    let renamed = [&write("/run/a.tmp"), "rename(\"/run/a.tmp\", \"/run/a.pid\") = 0"];
    for calls in [&renamed[..], &[&socket("bind", "/run/a.sock")], &[&write("/run/nologin")]] {
        let case = Case::new("", calls);
        case.drop_in().says("HIGH RISK").prints("\nReadOnlyPaths=-/run/systemd\n");
        assert_eq!(case.0.derive(REQUEST)["residual_risk"]["level"], "high");
    }
}

#[test]
fn a_folder_that_a_reboot_removes_is_made_again_or_named() {
    let calls = [write("/run/app/state")];
    let made = Case::new("User=app | Group=web", &[&calls[0]]).values("ExecCondition");
    assert!(made[0].ends_with("' /run/app 755 app web"), "{made:?}");
    let managed = Case::new("RuntimeDirectory=app", &[&calls[0]]).values("ExecCondition");
    assert!(managed.iter().all(|line| !line.contains("/run/app")), "{managed:?}");
    let jailed = Case::new("RootDirectory=/srv/jail", &[&calls[0]]);
    assert!(jailed.values("ExecCondition").is_empty());
    jailed.drop_in().says("/run/app must exist before the unit starts");
}

#[test]
fn a_folder_where_others_look_is_not_made_private() {
    let scratch_file = [&write("/tmp/x"), "unlink(\"/tmp/x\") = 0"];
    let is_private = |settings: &str, more: &[&str]| {
        let case = Case::new(settings, &[&scratch_file, more].concat());
        case.values("ReadWritePaths") == [""] && !case.values("TemporaryFileSystem").is_empty()
    };
    assert!(is_private("", &[]));
    assert!(!is_private("", &[&socket("bind", "/tmp/db.sock")]));
    assert!(!is_private("", &[&socket("connect", "/tmp/db.sock")]));
    assert!(!is_private(
        "",
        &["mknod(\"/tmp/ctl\", S_IFIFO|0666) = 0", "unlink(\"/tmp/ctl\") = 0"]
    ));
    assert!(!is_private("PIDFile=/tmp/app.pid", &[]));
    assert!(!is_private("ExecStop=/usr/bin/app stop", &[&write("/tmp/app.pid")]));
}

#[test]
fn paths_are_found_in_the_units_own_root() {
    for root in ["RootDirectory=/srv/jail", "RootImage=/srv/app.raw"] {
        let case = Case::new(root, &[&write("/var/lib/app/db")]);
        assert_eq!(case.values("ReadWritePaths"), ["", "-+/var/lib/app"]);
        assert!(case.values("ReadOnlyPaths").iter().all(|path| path.starts_with("-+/")));
    }
}

#[test]
fn a_drop_in_that_replaces_an_earlier_one_loses_nothing_of_it() {
    let calls = [&write("/tmp/x"), "unlink(\"/tmp/x\") = 0"];
    let case = Case::new("ExecReload=/bin/kill $MAINPID", &calls);
    let (first, once) = (case.drop_in().stdout, case.read_back());
    case.0.write("app.service.d/zz-hardening.conf", first);
    assert_eq!(case.values("ExecReload"), ["", "+/bin/kill $MAINPID"]);
    let twice = case.read_back();
    for axis in ["seccomp", "capabilities", "egress", "filesystem"] {
        assert_eq!(once[axis], twice[axis], "{axis}");
    }
}

#[test]
fn nothing_is_set_over_the_units_own_tmpfs_which_would_show_the_hosts_files() {
    let empty_root = Case::new("TemporaryFileSystem=/:ro | BindReadOnlyPaths=/usr", &[]);
    assert!(empty_root.values("ProtectSystem").is_empty());
    assert_eq!(empty_root.read_back()["filesystem"]["readonly"], true);
    let closed = Case::new("TemporaryFileSystem=/home", &[]).values("ReadOnlyPaths");
    assert!(closed.contains(&"-/root".into()) && !closed.contains(&"-/home".into()));
}

#[test]
fn a_bind_onto_its_own_path_stays_writable_and_is_a_gap() {
    assert_eq!(Case::new("User=1000 | ReadWritePaths=/srv/data", &[]).level("filesystem"), "full");
    let bound = Case::new("User=1000 | BindPaths=/srv/data", &[]);
    assert_eq!(bound.level("filesystem"), "partial");
    bound.drop_in().says("keep /srv/data writable");
}
