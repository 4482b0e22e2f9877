//! A profile from one recording holds, and is no wider than the measured needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::profile::{Profile, REQUEST, of_kind, write_request};
use super::workload::{Truth, Workload};
use crate::support::Scratch;

/// Without the margin.
const MOST_UNTRACED_CALLS: usize = 35;
const MOST_ASSUMED_CAPABILITIES: usize = 2;

type Items = BTreeMap<String, Value>;

/// With no margin and no assumed path, which could hide a gap in the rules. `user` is given only where
/// the trace cannot show it.
pub fn derive(workload: &Workload, with_listing: bool, user: Option<u32>) -> (Profile, Items) {
    let (mut profile, items) = derive_with("none", workload, with_listing, user);
    profile.writable_paths = &profile.writable_paths - &profile.assumed_paths;
    (profile, items)
}

fn derive_with(
    margin: &str,
    workload: &Workload,
    with_listing: bool,
    user: Option<u32>,
) -> (Profile, Items) {
    let mut evidence = vec![workload.recording()];
    evidence.extend(with_listing.then(|| workload.file("files.txt")));
    let mut keys = json!({"margin": margin, "evidence": evidence});
    if let Some(user) = user {
        keys["runtime"] = json!({"user": user});
    }
    let scratch = Scratch::new();
    write_request(&scratch, keys);
    (Profile::printed_by("derive", &scratch, REQUEST), scratch.items(REQUEST))
}

fn holds_and_is_tight(workload: Workload, user: Option<u32>) {
    let truth = workload.truth();
    let (listed, items) = derive(&workload, true, user);
    assert_eq!(listed.capabilities, truth.minimal_caps, "with the listing");
    assert_tight(&listed, &items, &truth);

    let (unlisted, items) = derive(&workload, false, user);
    let extra = &unlisted.capabilities - &truth.minimal_caps;
    assert!(extra.len() <= MOST_ASSUMED_CAPABILITIES, "without the listing it adds {extra:?}");
    for capability in extra {
        assert_eq!(items[&format!("capability:{capability}")]["basis"], "assumed", "{capability}");
    }
    assert_tight(&unlisted, &items, &truth);

    workload.passes_every_run(&listed);
    if unlisted != listed {
        workload.passes_every_run(&unlisted);
    }

    let (usual, _) = derive_with("default", &workload, true, user);
    assert!(usual.allowed_calls().is_superset(&listed.allowed_calls()));
    assert_eq!((&usual.capabilities, &usual.hosts), (&listed.capabilities, &listed.hosts));
    workload.passes_every_run(&usual);
}

fn assert_tight(profile: &Profile, items: &Items, truth: &Truth) {
    let mut untraced = profile.allowed_calls();
    untraced.retain(|call| !truth.syscalls.contains(*call));
    assert!(untraced.len() <= MOST_UNTRACED_CALLS, "{} untraced: {untraced:?}", untraced.len());
    assert_eq!(profile.new_privileges, truth.needs_new_privileges, "new privileges");

    for path in &profile.writable_paths {
        // Only a listing shows that /var/run is a link.
        let real = path.strip_prefix("/var").filter(|rest| rest.starts_with("/run"));
        let real = Path::new(real.unwrap_or(path));
        assert!(truth.dirs_written.iter().any(|dir| real.starts_with(dir)), "{path} is too wide");
    }

    assert_eq!(profile.hosts, truth.peers().map(|(host, ..)| host.to_string()).collect());
    // A resolver is also reached over TCP, for long answers.
    let granted = of_kind(items, "host").into_iter().map(|peer| match peer.split_once(":53") {
        Some((resolver, "" | "/tcp")) => format!("{resolver}:53/udp"),
        _ => peer,
    });
    let real = truth.peers().map(|(host, port, protocol)| format!("{host}:{port}/{protocol}"));
    assert_eq!(BTreeSet::from_iter(granted), real.collect());
}

#[test]
fn nginx() {
    holds_and_is_tight(Workload::of_the_rig("nginx"), None);
}

#[test]
fn redis() {
    holds_and_is_tight(Workload::of_the_rig("redis"), None);
}

#[test]
fn a_python_batch_job() {
    holds_and_is_tight(Workload::of_the_rig("pybatch"), None);
}

#[test]
fn curl() {
    holds_and_is_tight(Workload::of_the_rig("client"), None);
}

#[test]
fn a_static_go_service() {
    holds_and_is_tight(Workload::ours("goservice"), Some(1000));
}

#[test]
fn an_entrypoint_that_changes_user() {
    holds_and_is_tight(Workload::ours("dropuser"), None);
}

#[test]
fn a_shell_job_of_many_processes() {
    holds_and_is_tight(Workload::ours("shelljob"), None);
}

#[test]
fn postgres() {
    holds_and_is_tight(Workload::ours("postgres"), None);
}

#[test]
fn a_node_service() {
    holds_and_is_tight(Workload::ours("node"), None);
}

#[test]
fn a_jvm_service() {
    holds_and_is_tight(Workload::ours("jvm"), None);
}

#[test]
fn capabilities_that_no_call_names() {
    holds_and_is_tight(Workload::ours("quiet"), None);
}

#[test]
fn a_setuid_helper() {
    holds_and_is_tight(Workload::ours("setuid"), None);
}
