//! Two systemd units in the lab's VM. The scripts run there, and the program here, on a folder that both see.

use super::{APPROVE, TOKEN};
use crate::lab::Vm;
use crate::support::{Run, Scratch, project};

const FOLDER: &str = "stack-units";

/// The steps of units.sh, which are undone when this is dropped.
struct Steps(&'static Vm);

impl Steps {
    fn new() -> Self {
        Vm::debian_13().put(FOLDER, &[project("tests/system/stack/units.sh")]);
        Self(Vm::debian_13())
    }

    fn in_guest(&self, step: &str) -> Run {
        self.0.run(&format!("TOKEN={TOKEN} sh /share/{FOLDER}/units.sh {step}"))
    }

    fn here(&self, script: &str) -> Run {
        let folder = self.0.shared(FOLDER).display().to_string();
        Scratch::new().shell(&format!("cd \"$FOLDER\"\n{script}"), &[("FOLDER", folder)])
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.in_guest("clean_up");
    }
}

#[test]
fn two_units_are_recorded_signed_off_and_run_under_their_drop_ins() {
    let steps = Steps::new();
    steps.in_guest("set_up").exits(0);
    steps
        .here("sandbox-harden init security --from units && sandbox-harden recorder security")
        .exits(0);
    let record = steps.in_guest("record").exits(0).prints("/recorder/../security --recordings");
    record.prints("input\n33\nstatus 7\n");
    let starts =
        r#"grep -c 'execve("/usr/[a-z]*/\(nginx\|redis-server\)"' recorder/raw/1/*/start.strace"#;
    assert_eq!(steps.here(starts).stdout.matches(":2\n").count(), 2);
    steps
        .here("cat recorder/raw/1/stack-web/facts.yaml")
        .prints("command-1: {user: 33, group: 33}");
    let traces =
        steps.here("cd recorder/raw/1/stack-web && find *.strace -size +0 | LC_ALL=C sort").stdout;
    assert_eq!(
        traces,
        "ExecReload.1.strace\nExecStartPre.1.strace\nExecStop.1.strace\ncommand-1.strace\nstart.strace\n"
    );
    steps.here("sandbox-harden distill security --recordings recorder/raw/1").exits(0);
    let items = steps.here("sandbox-harden items security").exits(0).stdout;
    assert!(!items.contains("unrecorded:"), "{items}");
    steps.here(APPROVE).exits(0);
    steps.here("sandbox-harden export security --output hardened").exits(0);
    steps.here("sandbox-harden check security --exported hardened").exits(0);
    steps.here(&format!("grep -rq {TOKEN} recorder/raw")).exits(0);
    steps.here(&format!("grep -r {TOKEN} security hardened")).exits(1);
    steps.in_guest("deploy").exits(0).prints("downloaded 450000\n");
}
