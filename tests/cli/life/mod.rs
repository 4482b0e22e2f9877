//! Profiles that hold for a workload's whole life.

mod architectures;
mod commands;
mod coverage;
mod folders;
mod implied;
mod margin;
mod powers;
mod runs;
mod stated;

use std::collections::BTreeSet;

use crate::profiles::{draft, rationale};
use crate::requests::REQUEST;
use crate::support::{Scratch, strings};

const FORK: &str = "clone(child_stack=NULL, flags=CLONE_CHILD_CLEARTID|CLONE_CHILD_SETTID|SIGCHLD, \
                    child_tidptr=0x7f0a10) = 8\n8 exit_group(0) = ?\n8 +++ exited with 0 +++";
const LISTEN: [&str; 3] = [
    "socket(AF_INET, SOCK_STREAM, IPPROTO_IP) = 4",
    "bind(4, {sa_family=AF_INET, sin_port=htons(8080), sin_addr=inet_addr(\"0.0.0.0\")}, 16) = 0",
    "listen(4, 32) = 0",
];

/// The calls that the draft allows.
fn calls(scratch: &Scratch) -> BTreeSet<String> {
    strings(&draft(scratch)["seccomp"]["allowed_syscalls"]).into_iter().map(String::from).collect()
}

fn named(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(String::from).collect()
}

#[track_caller]
fn assert_allows(scratch: &Scratch, names: &str) {
    assert_eq!(&named(names) - &calls(scratch), named(""), "these are refused");
}

#[track_caller]
fn assert_refuses(scratch: &Scratch, names: &str) {
    assert_eq!(&named(names) & &calls(scratch), named(""), "these are allowed");
}

/// The one line of the rationale that has these words.
#[track_caller]
fn line_with(scratch: &Scratch, words: &str) -> String {
    let packet = scratch.derive(REQUEST);
    let found = rationale(&packet).lines().find(|line| line.contains(words));
    found.unwrap_or_else(|| panic!("no `{words}` in:\n{}", rationale(&packet))).to_string()
}
