//! The recorder on Podman. The scripts run in the lab's VM, and the program here.

use super::runs_in;
use crate::lab::Vm;
use crate::support::{Scratch, project};

const FOLDER: &str = "stack-podman";

#[test]
fn a_container_with_a_secret_is_recorded_twice_with_a_command() {
    let vm = Vm::debian_13();
    vm.put(FOLDER, &[project("tests/system/stack/recorder/files/podman.sh")]);
    let here = |script: &str| {
        let folder = vm.shared(FOLDER).display().to_string();
        Scratch::new().shell(&format!("cd \"$FOLDER\"\n{script}"), &[("FOLDER", folder)]).exits(0)
    };
    here(
        "echo podman run --name recorder-app recorder-image > app.sh
        sandbox-harden init security --from app.sh && sandbox-harden recorder security",
    );
    let run = vm.run(&format!("sh {FOLDER}/podman.sh")).exits(0);
    run.prints("input\n5\nstatus 7\n").prints("left: .\nstarts: 2\n");

    assert_eq!(runs_in(&here("cat recorder/raw/1/*/start.strace").stdout), 2);
    here("cat recorder/raw/1/*/facts.yaml").prints("  command-1: {user: 5, group: 6}\n");
    here("sandbox-harden distill security --recordings recorder/raw/1; sandbox-harden items security")
        .prints("capability:CAP_DAC_OVERRIDE")
        .prints("/run/secrets/key");
}
