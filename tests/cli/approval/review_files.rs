//! A save never harms the file that it adds to.

use std::os::unix::fs::FileTypeExt;

use super::*;

#[test]
fn a_review_file_that_is_no_regular_file_is_refused_and_left_alone() {
    let scratch = service("");
    let _socket = std::os::unix::net::UnixListener::bind(scratch.path("sink")).unwrap();
    std::os::unix::fs::symlink("sink", scratch.path("link")).unwrap();
    for name in ["sink", "link"] {
        let words = format!("{STATE} accept --reviewer reviewer-a --review-file {name}");
        scratch.on_request("verdict", &words).exits(2).says("must be a regular file");
    }
    assert!(scratch.path("sink").metadata().unwrap().file_type().is_socket());
}

#[test]
fn a_long_save_keeps_the_files_other_name() {
    let scratch = service("");
    scratch.verdict(REQUEST, STATE, "accept", "reviewer-a").exits(0);
    std::fs::hard_link(scratch.path(REVIEW), scratch.path("other")).unwrap();
    scratch
        .on_request(
            "verdict",
            &format!("{STATE} note --reviewer reviewer-a --note '{}'", "word ".repeat(1000)),
        )
        .exits(0);
    assert_eq!(
        (scratch.read("other"), scratch.read(REVIEW).lines().count()),
        (scratch.read(REVIEW), 4)
    );
}
