//! The runtime call set holds beyond Debian's runc. `RUNTIMES` names a folder with a newer runc and crun.

use std::env;
use std::process::Command;

use super::recorded::derive;
use super::workload::Workload;
use crate::shared;
use crate::support::Scratch;

/// In a mount namespace of its own, puts `$0` in runc's place. crun takes only cgroup v2.
const IN_PLACE_OF_RUNC: &str = r#"chmod +x "$0" && mount --bind "$0" "$(command -v runc)" &&
    mount -t cgroup2 none /sys/fs/cgroup && exec "$@""#;

fn starts_workloads(runtime: &str) {
    let folder = env::var("RUNTIMES").expect("RUNTIMES must name a folder with runc and crun");
    let scratch = Scratch::new();
    scratch.write("runtime", format!("#!/bin/sh\nexec '{folder}'/{runtime} \"$@\"\n"));
    let rig = || {
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", IN_PLACE_OF_RUNC]);
        command.args([scratch.path("runtime"), shared("rig/rig.py")]);
        command
    };
    // The workload with the fewest calls of its own, and the one without no-new-privileges.
    for workload in ["quiet", "setuid"].map(Workload::ours) {
        workload.passes_every_run_of(&derive(&workload, true, None).0, rig);
    }
}

#[test]
fn a_newer_runc() {
    starts_workloads("runc");
}

#[test]
fn crun() {
    starts_workloads("crun --cgroup-manager=disabled");
}
