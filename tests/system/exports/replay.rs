//! Each shared workload's second recording against the profile from its first.

use serde_json::json;

use super::{REQUEST, request_for};
use crate::shared;

const FOREIGN: [&str; 4] = [
    "memfd_create(\"probe\", 0) = 91",
    "connect(90<TCP:[4242]>, {sa_family=AF_INET, sin_port=htons(4444), sin_addr=inet_addr(\"203.0.113.9\")}, 16) = 0",
    "openat(AT_FDCWD</>, \"/var/tmp/foreign\", O_WRONLY|O_CREAT, 0600) = 91</var/tmp/foreign>",
    "close(91</var/tmp/foreign>) = 0",
];

#[test]
fn a_second_recording_is_clean_until_something_foreign_is_added() {
    for workload in ["nginx", "redis", "pybatch", "client"] {
        let scratch = request_for(workload, json!("docker defaults"));
        scratch.approve(REQUEST);
        let second =
            std::fs::read_to_string(shared(&format!("rig/workloads/{workload}/trace.2.strace")))
                .unwrap();
        assert_eq!(
            scratch
                .write("second.strace", &second)
                .run(&["replay", REQUEST, "second.strace"])
                .exits(0)
                .stdout,
            "",
            "{workload}"
        );

        let (first_line, rest) = second.split_once('\n').unwrap();
        let pid = first_line.split(' ').next().unwrap();
        let added: String = FOREIGN.iter().map(|line| format!("{pid} {line}\n")).collect();
        scratch.write("foreign.strace", format!("{first_line}\n{added}{rest}"));
        let blocked =
            scratch.run(&["replay", REQUEST, "foreign.strace", "--format", "json"]).exits(1).json();
        let mut ids: Vec<_> =
            blocked.as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).collect();
        // Reaching the foreign host takes `connect`, which is itself foreign to a workload with no egress.
        ids.retain(|id| *id != "syscall:connect" || ["nginx", "client"].contains(&workload));
        assert_eq!(
            ids,
            ["syscall:memfd_create", "host:203.0.113.9:4444/tcp", "path:/var/tmp"],
            "{workload}"
        );
    }
}
