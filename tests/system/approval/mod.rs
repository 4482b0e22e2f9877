//! Approvals against OpenSSH's own tools, a real engine and real Unix users.

mod composed;
mod deployed;
mod faults;
mod merge;
mod openssh;
mod schemas;

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::support::{BINARY, Scratch};

const REQUEST: &str = "batch-job.yaml";
const REVIEW: &str = "batch-job.review.yaml";

#[test]
fn users_who_share_a_group_never_lock_each_other_out_of_the_review_file() {
    const GROUP: u32 = 2000;
    let scratch = Scratch::with_copy_of("samples/batch-job");
    // The build's folder may be closed to other users.
    std::fs::copy(BINARY, scratch.path("program")).unwrap();
    for (name, mode) in [("", 0o775), (REVIEW, 0o664)] {
        scratch.write(REVIEW, "");
        chown(scratch.path(name), Some(1001), Some(GROUP)).unwrap();
        std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    let long_note = "word ".repeat(1000);
    for user in ["1002", "1001", "0", "1002"] {
        let mut command = std::process::Command::new("setpriv");
        command.args([
            "--reuid",
            user,
            "--regid",
            user,
            "--groups",
            &GROUP.to_string(),
            "./program",
            "verdict",
            REQUEST,
        ]);
        command.args([
            "seccomp:allowlist",
            "note",
            "--reviewer",
            "reviewer-a",
            "--note",
            &long_note,
        ]);
        assert!(command.current_dir(scratch.path("")).status().unwrap().success());
        let file = scratch.path(REVIEW).metadata().unwrap();
        assert_eq!((file.uid(), file.gid(), file.mode() & 0o777), (1001, GROUP, 0o664));
    }
    assert_eq!(
        scratch.items(REQUEST)["seccomp:allowlist"]["verdicts"].as_array().unwrap().len(),
        4
    );
}
