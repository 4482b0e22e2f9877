//! Each folder of `../shared/faults/evidence`. The recorder's own are in `stack/recorder`.

use std::collections::BTreeSet;

use crate::docker::Owned;
use crate::shared;
use crate::support::{Run, Scratch};

const OF_THE_RECORDER: [&str; 2] = ["recorder-keeps-all-replicas", "second-start-fails"];

/// Some scripts only print, and end with a `grep` for what was wrong.
fn is_right(fault: &str, Run { code, stdout, stderr, .. }: &Run) -> bool {
    match fault {
        "bash-dies-on-getpgrp" => stdout.contains("getpgrp"),
        "margin-sendto-connects" => {
            stdout.matches("sendto(MSG_FASTOPEN): Operation not").count() == 2
        }
        "mixed-trace-read-becomes-write" => !stdout.contains("path:") && stderr.contains("damaged"),
        "second-host-widens-seccomp" => stdout.is_empty() && stderr.contains("now open: host:"),
        "stop-signal-counted-as-log-rotation" => {
            stdout.contains("| stop | seen |") && !stdout.contains("| log rotation | seen |")
        }
        "tar-breaks-on-creat" => {
            !stdout.contains("the call creat") && stdout.contains("a part of seccomp:allowlist")
        }
        "withheld-host-keeps-network-calls" => {
            stdout.contains("withheld") && !stdout.contains("socket")
        }
        _ => *code == 0,
    }
}

#[test]
fn each_fault_of_the_evidence_gives_its_right_result() {
    let image = Owned::image_of_programs(&["/bin/sh"]);
    let folders = std::fs::read_dir(shared("faults/evidence")).unwrap();
    let faults = BTreeSet::from_iter(folders.map(|entry| entry.unwrap().path()));
    assert!(faults.len() >= 17);
    for folder in faults.iter().filter(|it| !OF_THE_RECORDER.iter().any(|name| it.ends_with(name)))
    {
        let fault = folder.file_name().unwrap().to_str().unwrap();
        let scratch = Scratch::with_copy_of(folder.to_str().unwrap());
        let run = scratch.shell("bash run.sh", &[("IMAGE", image.name.clone())]);
        assert!(is_right(fault, &run), "{fault}:\n{}{}", run.stdout, run.stderr);
    }
}
