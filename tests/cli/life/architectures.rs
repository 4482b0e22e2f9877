//! One profile for an image that runs on x86_64 and aarch64.

use serde_json::json;

use super::*;
use crate::requests::{trace, traced};

const ON_INTEL: &str = "access(\"/etc/app\", R_OK) = 0";
const ON_ARM: [&str; 3] = [
    "set_tid_address(0xffff0) = 7",
    "mprotect(0xffff0000, 4096, PROT_READ) = 0",
    "flock(3, LOCK_EX) = 0",
];

fn recorded_on_both(keys: &str) -> Scratch {
    let scratch = traced(&format!("margin: none\n{keys}"), &[ON_INTEL]);
    scratch.write(
        "arm.strace",
        trace(&ON_ARM).replace("7 arch_prctl(ARCH_SET_FS, 0x7f000) = 0\n", ""),
    );
    scratch.edit(REQUEST, "[app.strace]", "[app.strace, arm.strace]");
    scratch
}

#[test]
fn the_filter_names_both_and_allows_the_calls_of_each() {
    let scratch = recorded_on_both("");
    assert_allows(&scratch, "arch_prctl access flock");
    let filter = scratch.run(&["derive", REQUEST, "--format", "seccomp"]).exits(0).json();
    assert_eq!(filter["architectures"], json!(["SCMP_ARCH_X86_64", "SCMP_ARCH_AARCH64"]));
    scratch.run(&["derive", REQUEST, "--format", "spo"]).prints("SCMP_ARCH_AARCH64");
    for recording in ["app.strace", "arm.strace"] {
        scratch.run(&["replay", REQUEST, recording]).exits(0);
    }
}

#[test]
fn a_missing_recording_is_named() {
    for arch in ["both", "aarch64"] {
        let scratch = traced(&format!("runtime: {{arch: {arch}}}"), &[ON_INTEL]);
        assert_eq!(scratch.derive(REQUEST)["decision"], "needs_more_evidence");
        line_with(&scratch, "on an aarch64 machine");
    }
    line_with(&recorded_on_both("runtime: {arch: x86_64}"), "only the evidence from x86_64");
}

#[test]
fn what_the_baseline_refuses_on_either_is_withheld() {
    for arch in ["amd64", "arm64"] {
        let scratch = recorded_on_both("baseline: profile.json");
        let rule =
            json!({"names": ["flock"], "action": "SCMP_ACT_ERRNO", "includes": {"arches": [arch]}});
        let profile = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]});
        scratch.write("profile.json", profile.to_string());
        assert_eq!(scratch.items(REQUEST)["syscall:flock"]["status"], "withheld", "{arch}");
    }
}
