//! Each folder of `../shared/faults/engines`, and further probes of the guard in those folders' small lab.

use std::collections::BTreeSet;

use crate::docker::{GUARD_PROGRAMS, Owned};
use crate::shared;
use crate::support::{Run, Scratch, project};

fn copy_of(fault: &str) -> Scratch {
    Scratch::with_copy_of(shared("faults/engines").join(fault).to_str().unwrap())
}

/// The scripts that only print, each with what is right. Any other says so by its status.
fn check_output(fault: &str, run: Run) {
    let lines =
        |start: &'static str| run.stdout.lines().filter(move |line| line.trim().starts_with(start));
    match fault {
        "guard-build-overwrites-pinned-image" => {
            assert_eq!((lines("image:").count(), lines("build:").count()), (2, 0))
        }
        "image-volume-data-left-behind" => drop(run.prints("after the hardened deploy: precious")),
        "oci-rro-becomes-ro" => drop(run.prints(r#"["rbind","rro","ro"]"#)),
        "risk-names-a-quota-that-is-not-there" => {
            assert!(
                !run.prints("as far as the host's disk or memory allows").stdout.contains("quota")
            )
        }
        "seccomp-change-not-redeployed" => {
            let [before, granted, revoked] =
                Vec::from_iter(lines("shmget allowed").map(|line| &line[19..])).try_into().unwrap();
            assert!(before != granted && before == revoked, "{run:?}");
        }
        _ => {}
    }
}

#[test]
fn each_fault_of_the_engines_gives_its_right_result() {
    let programs = ["/bin/cat", "/usr/bin/getent"];
    let image = Owned::image_of_programs(&[&GUARD_PROGRAMS[..], &programs].concat());
    let variables = [("IMAGE", image.name.clone()), ("BASE", image.name.clone())];
    let folders = std::fs::read_dir(shared("faults/engines")).unwrap();
    let faults =
        BTreeSet::from_iter(folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    assert!(faults.len() >= 32);
    for fault in faults {
        let scratch = copy_of(&fault);
        // One script grants a call to change the filter, and the margin has come to hold that call.
        scratch.write("run.sh", scratch.read("run.sh").replace("mlock", "shmget"));
        let run = scratch.shell("bash run.sh", &variables);
        assert_eq!(run.code, 0, "{fault}:\n{}{}", run.stdout, run.stderr);
        check_output(&fault, run);
    }
}

#[test]
fn the_guard_answers_what_is_approved_and_cannot_be_posed_as() {
    let scratch = copy_of("guard-second-resolver");
    for name in ["lookup:_db._tcp.shop.test", "lookup:spare.shop.test", "host:198.18.41.0/24"] {
        let add = ["amend", "r.yaml", "add", name, "--reason", "r", "--reviewer", "reviewer-a"];
        scratch.run(&add).exits(0);
    }
    scratch.approve("r.yaml");
    let script = scratch.run(&["export", "r.yaml", "--format", "docker"]).exits(0).stdout;
    scratch.write("docker-run.sh", script);
    let probes = project("tests/system/production/guard.sh");
    scratch
        .shell(&format!("unshare -nmpf --mount-proc --kill-child bash {}", probes.display()), &[])
        .exits(0);
}
