//! Each folder of `../shared/faults/gate`.

use std::collections::BTreeSet;

use crate::docker::Owned;
use crate::shared;
use crate::support::{Run, Scratch};

/// The scripts that only print, each with what is right. Any other says so by its status.
fn check_output(fault: &str, run: Run) {
    match fault {
        "departed-reviewer-empty-queue" => drop(
            run.prints("by one of reviewer-a and reviewer-c").prints("Waiting for reviewer-c: 6"),
        ),
        "deployed-check-fails-on-secret" => {
            assert!(run.stdout.starts_with("passed: "), "{run:?}")
        }
        "image-tag-in-env-passes-gate" => {
            assert!(!run.prints("passed: ").prints("check exit 1").stdout.contains("another image"))
        }
        _ => {}
    }
}

#[test]
fn each_fault_of_the_gate_gives_its_right_result() {
    let image = Owned::image_of_programs(&["/bin/cat", "/bin/sh"]);
    let folders = std::fs::read_dir(shared("faults/gate")).unwrap();
    let faults = BTreeSet::from_iter(folders.map(|entry| entry.unwrap().path()));
    assert!(faults.len() >= 23);
    for folder in faults {
        let fault = folder.file_name().unwrap().to_str().unwrap();
        let scratch = Scratch::with_copy_of(folder.to_str().unwrap());
        // The script is from before `status` took a policy.
        if fault == "departed-reviewer-empty-queue" {
            scratch.edit("run.sh", "status r.yaml", "status r.yaml --policy policy.yaml");
        }
        let run = scratch.shell("bash run.sh", &[("BASE", image.name.clone())]);
        assert_eq!(run.code, 0, "{fault}:\n{}{}", run.stdout, run.stderr);
        check_output(fault, run);
    }
}
