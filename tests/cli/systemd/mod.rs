//! The systemd drop-in: what it writes, what it says of itself, and how it reads back.

mod commands;
mod egress;
mod host;
mod paths;
mod shapes;

use serde_json::Value;

use crate::requests::{REQUEST, traced};
use crate::support::{Run, Scratch};

/// A unit with these settings, a line at each ` | `, and a recording of these calls.
struct Case(Scratch);

impl Case {
    fn new(settings: &str, calls: &[&str]) -> Self {
        Self::with_keys("", settings, calls)
    }

    fn with_keys(keys: &str, settings: &str, calls: &[&str]) -> Self {
        let scratch = traced(&format!("{keys}\nbaseline: app.service"), calls);
        let settings = settings.replace(" | ", "\n");
        let start = if settings.contains("ExecStart=") { "" } else { "ExecStart=/usr/bin/app\n" };
        scratch.write("app.service", format!("[Service]\n{start}{settings}\n"));
        Self(scratch)
    }

    fn export(&self, flags: &[&str]) -> Run {
        self.0.run(&[&["export", REQUEST, "--draft"], flags].concat())
    }

    fn drop_in(&self) -> Run {
        self.export(&["--format", "systemd"]).exits(0)
    }

    /// The drop-in's lines that set `key`, without it.
    fn values(&self, key: &str) -> Vec<String> {
        let (text, start) = (self.drop_in().stdout, format!("{key}="));
        text.lines().filter_map(|line| line.strip_prefix(&start)).map(String::from).collect()
    }

    fn level(&self, axis: &str) -> String {
        let receipt = self.export(&["--format", "receipt"]).exits(0).json();
        receipt["enforcement"][axis].as_str().unwrap().into()
    }

    /// The unit with this drop-in, as `systemctl cat` prints them and `baseline` reads them.
    fn read_with(&self, drop_in: &str) -> Value {
        let unit = self.0.read("app.service");
        let both = format!(
            "# /lib/systemd/system/app.service\n{unit}\n\
             # /etc/systemd/system/app.service.d/zz-hardening.conf\n{drop_in}"
        );
        crate::baseline::posture(self.0.write("deployed.txt", both), &["deployed.txt"])
    }

    fn read_back(&self) -> Value {
        self.read_with(&self.drop_in().stdout)
    }
}

fn write(file: &str) -> String {
    format!("openat(AT_FDCWD, \"{file}\", O_WRONLY|O_CREAT|O_TRUNC, 0644) = 5")
}

#[test]
fn no_line_repeats_the_default_answer_which_libseccomp_refuses() {
    for filter in ["", "SystemCallFilter=@system-service"] {
        let case = Case::new(filter, &[]);
        assert_eq!(case.values("SystemCallErrorNumber"), ["ENOSYS"]);
        let lines = case.values("SystemCallFilter").join(" ");
        assert!(!lines.contains(":ENOSYS") && !lines.contains(":38"), "{lines}");
    }
}

#[test]
fn a_unit_that_kills_still_kills_apart_from_the_calls_that_programs_probe() {
    let lines = Case::new("SystemCallFilter=@system-service", &[]).values("SystemCallFilter");
    assert!(lines.contains(&"~@known:kill".to_string()));
    let spared = lines.iter().filter_map(|line| line.strip_prefix('~'));
    let spared: Vec<_> = spared.flat_map(|line| line.split(' ')).collect();
    assert!(spared.contains(&"clone3") && !spared.contains(&"mount"), "{spared:?}");
}

#[test]
fn the_default_group_that_systemd_adds_is_taken_back() {
    assert!(!crate::baseline::allows(
        &Case::with_keys("margin: none", "", &[]).read_back(),
        "pause"
    ));
}

#[test]
fn a_drop_in_that_sorts_later_is_named_with_what_it_can_undo() {
    let case = Case::new("User=1000", &[]);
    assert_eq!(case.level("capabilities"), "full");
    case.0.write("app.service.d/override.conf", "[Service]\nCapabilityBoundingSet=~\n");
    assert_eq!(case.level("capabilities"), "full");
    case.0.write("app.service.d/zzz-local.conf", "[Service]\nCapabilityBoundingSet=~\n");
    case.0.write("service.d/zzz-all.conf", "[Service]\nExecCondition=\n");
    case.0.write("app.service.d/zzz-nice.conf", "[Service]\nNice=1\n");
    case.drop_in().says("zzz-local.conf").says("zzz-all.conf").says("zzz-nice.conf");
    assert_eq!([case.level("capabilities"), case.level("egress")], ["partial", "partial"]);
    assert!(case.0.items(REQUEST).contains_key("gap:capabilities"));
}

#[test]
fn audit_mode_logs_calls_and_leaves_the_units_limits_as_they_are() {
    let case = Case::new("SystemCallFilter=~@mount | CapabilityBoundingSet=CAP_KILL", &[]);
    let audit = case.export(&["--format", "systemd", "--mode", "audit"]).exits(0);
    let audit = audit.prints("\nSystemCallLog=~").prints("sandbox-harden egress app: ");
    let (before, after) = (case.read_with(""), case.read_with(&audit.stdout));
    for axis in ["seccomp", "capabilities", "egress", "filesystem", "exposures"] {
        assert_eq!(before[axis], after[axis], "{axis}");
    }
}

#[test]
fn audit_mode_restates_a_baseline_of_another_platform() {
    let scratch = traced("baseline: docker run --read-only --network none --cap-drop ALL app", &[]);
    let audit =
        scratch.run(&["export", REQUEST, "--draft", "--format", "systemd", "--mode", "audit"]);
    let read =
        crate::baseline::posture(scratch.write("a.conf", audit.exits(0).stdout), &["a.conf"]);
    assert!(!crate::baseline::allows(&read, "mount") && crate::baseline::allows(&read, "mkdir"));
    assert_eq!(
        serde_json::json!([
            read["capabilities"],
            read["egress"]["mode"],
            read["filesystem"]["readonly"]
        ]),
        serde_json::json!([[], "none", true])
    );
}

#[test]
fn a_filter_that_kills_leaves_out_a_call_by_which_systemd_would_drop_privileges() {
    let lines = Case::new("SystemCallFilter=@system-service", &[]).values("SystemCallFilter");
    let taken_out = lines.iter().filter_map(|line| line.strip_prefix('~'));
    assert!(taken_out.flat_map(str::split_whitespace).any(|call| call == "prctl"), "{lines:?}");
}
