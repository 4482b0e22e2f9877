//! What each release stored opens whole, and an upgrade reopens exactly what is named here.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::*;
use crate::support::project;

const STORED: &str = "tests/fixtures/stored";
const MARGINS: &str = "db/seccomp:margin db/signoff:profile web/seccomp:allowlist web/seccomp:margin web/signoff:profile";

/// For each stored approval, the items that are open now, apart from those of its behavior.
const REOPENED: [(&str, &str); 27] = [
    ("0.1.0-approved/audit-log", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.1.0-approved/class-only", "signoff:profile"),
    ("0.1.0-approved/client", "seccomp:allowlist seccomp:margin signoff:profile"),
    (
        "0.1.0-approved/compose-pair",
        "gap:egress path:/app/lib seccomp:allowlist seccomp:margin signoff:profile unrecorded:healthcheck",
    ),
    ("0.1.0-approved/docker-run", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.1.0-approved/doubtful-rules", "seccomp:allowlist seccomp:margin signoff:profile"),
    (
        "0.1.0-approved/every-rule",
        "alarm:reaches-host capability:CAP_DAC_READ_SEARCH capability:CAP_NET_ADMIN capability:CAP_NET_RAW capability:CAP_SYS_ADMIN seccomp:allowlist seccomp:margin signoff:profile",
    ),
    (
        "0.1.0-approved/kubernetes",
        "gap:egress seccomp:allowlist seccomp:margin signoff:profile unrecorded:livenessProbe",
    ),
    ("0.1.0-approved/many-items", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.1.0-approved/nginx", "path:/tmp seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.1.0-approved/oci", "gap:egress signoff:profile"),
    ("0.1.0-approved/podman-run", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.1.0-approved/setuid", "seccomp:allowlist seccomp:margin signoff:profile"),
    (
        "0.1.0-approved/systemd",
        "gap:filesystem seccomp:allowlist seccomp:margin signoff:profile unrecorded:ExecReload",
    ),
    ("0.1.0-approved/threat", "signoff:profile"),
    (
        "0.2.0-approved/signed-pair",
        "gap:egress path:/app/lib seccomp:allowlist seccomp:margin signoff:profile unrecorded:healthcheck",
    ),
    ("0.2.0-projects/compose", MARGINS),
    ("0.2.0-projects/kubernetes", MARGINS),
    ("0.2.0-projects/quadlet", MARGINS),
    ("0.2.0-projects/systemd", MARGINS),
    ("0.2.0-requests/claim-1", "gap:egress seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/merge-key-2", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/open-removed-file-1", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/skill-volume-1", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/skill-volume-2", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/summary-1", "seccomp:allowlist seccomp:margin signoff:profile"),
    ("0.2.0-requests/summary-2", "seccomp:margin signoff:profile"),
];

fn folders(under: &Path) -> Vec<PathBuf> {
    fs::read_dir(under).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Each is a request or a project, with its review files and its bundle.
fn approvals() -> Vec<PathBuf> {
    let sets = folders(&project(STORED)).into_iter().filter(|set| !set.join(REQUEST).exists());
    sets.flat_map(|set| folders(&set)).collect()
}

/// The volumes and claims that a bundle's files name.
fn volumes(folder: &Path) -> BTreeSet<String> {
    let named = regex::Regex::new(
        r"(?:type=volume,source=|claimName: |type: volume\s+source: |(?m:^Volume=))([A-Za-z0-9][\w.-]*)",
    )
    .unwrap();
    let in_entry = |path: PathBuf| {
        if path.is_dir() {
            return volumes(&path);
        }
        let text = fs::read_to_string(path).unwrap();
        named.captures_iter(&text).map(|found| found[1].to_string()).collect()
    };
    folders(folder).into_iter().flat_map(in_entry).collect()
}

/// Takes one stored approval through the changelog's steps, and returns how many volumes it has.
fn upgrade(name: &str, reopened: &str) -> usize {
    let scratch = Scratch::with_copy_of(&format!("{STORED}/{name}"));
    let request = if scratch.path(REQUEST).exists() { REQUEST } else { "security" };
    let stored: Value = serde_json::from_str(&scratch.read("statuses.json")).unwrap();
    let items = scratch.items(request);
    let is_open = |item: &Value| {
        !["accepted", "relaxed", "rejected"].contains(&item["status"].as_str().unwrap())
    };
    let open: Vec<_> =
        items.iter().filter(|(_, item)| is_open(item)).map(|(id, _)| id.as_str()).collect();
    // No release has asked about behavior before, or shown that this fixture's hosts are a sweep.
    let is_sweep = |id: &str| items[id]["alarms"][0]["rule"] == "sweeps-network";
    let (behavior, others): (Vec<&str>, Vec<&str>) =
        open.iter().filter(|id| !is_sweep(id)).partition(|id| id.contains("behavior:"));
    assert_eq!(others, Vec::from_iter(reopened.split_whitespace()), "{name}");
    assert!(behavior.iter().all(|id| stored.get(id).is_none()), "{name}");
    for (id, status) in
        stored.as_object().unwrap().iter().filter(|(id, _)| !open.contains(&id.as_str()))
    {
        assert!(items.get(id).is_none_or(|item| item["status"] == *status), "{name}: {id}");
    }
    assert!(open.iter().all(|id| stored[id] != "rejected"), "{name} has lost a reject");

    // The keys that signed are not stored, so each reviewer gets a second one.
    let is_signed = scratch.path("policy.yaml").exists();
    if is_signed {
        signatures::write_keys(&scratch);
        let [old, a, b] = ["allowed_signers", "a.pub", "b.pub"].map(|file| scratch.read(file));
        scratch.write("allowed_signers", format!("{old}reviewer-a {a}\nreviewer-b {b}\n"));
    }
    let policy = if is_signed { &["--policy", "policy.yaml"][..] } else { &[] };
    let check = |flags: &[&str]| scratch.run(&[&["check", request], policy, flags].concat());
    let before = check(&[]).exits(i32::from(!open.is_empty()));
    assert_eq!(before.stderr.contains("An upgrade"), !open.is_empty(), "{name}: {before:?}");
    scratch.run(&["recorder", request, "--output", "recorder"]).exits(0);
    let (sign_offs, others): (Vec<&str>, Vec<_>) =
        open.iter().partition(|id| id.ends_with(SIGN_OFF));
    for id in others.into_iter().chain(sign_offs) {
        for (reviewer, key) in [("reviewer-a", "a"), ("reviewer-b", "b")] {
            let key = if is_signed { &["--key", key][..] } else { &[] };
            let verdict = ["verdict", request, id, "accept", "--reviewer", reviewer];
            scratch.run(&[&verdict[..], key].concat()).exits(0);
        }
    }
    assert!(!check(&[]).exits(0).stderr.contains("An upgrade"));

    let named = volumes(&scratch.path("hardened"));
    assert_ne!(scratch.run(&["diff", request, "--exported", "hardened"]).code, 2, "{name}");
    check(&["--exported", "hardened"]).exits(1).prints("export again");
    scratch.run(&["export", request, "--format", "all", "--output", "hardened"]).exits(0);
    check(&["--exported", "hardened"]).exits(0);
    assert_eq!(&named - &volumes(&scratch.path("hardened")), BTreeSet::new(), "{name}");
    named.len()
}

#[test]
fn an_upgrade_reopens_only_the_named_items_and_keeps_every_reject_and_volume() {
    let names = approvals()
        .into_iter()
        .map(|folder| folder.strip_prefix(project(STORED)).unwrap().to_str().unwrap().to_string());
    assert_eq!(BTreeSet::from_iter(names), REOPENED.map(|(name, _)| name.to_string()).into());
    let volumes: usize = REOPENED.iter().map(|(name, reopened)| upgrade(name, reopened)).sum();
    assert!(volumes > REOPENED.len(), "only {volumes} volumes were compared");
}

#[test]
fn the_stored_approvals_hold_each_released_rule_name() {
    const RELEASED_RULES: usize = 54;
    let reviews: String = approvals()
        .iter()
        .filter_map(|folder| fs::read_to_string(folder.join(REVIEW)).ok())
        .collect();
    let of_capabilities = reviews.lines().filter(|line| line.contains("\"item\":\"capability:"));
    let causes = of_capabilities
        .flat_map(|line| line.split("\"cause ").skip(1))
        .filter_map(|rest| rest.split('"').next());
    assert_eq!(
        causes.filter(|cause| !cause.contains(' ')).collect::<BTreeSet<_>>().len(),
        RELEASED_RULES
    );
}

#[test]
fn a_changed_item_says_how_and_a_first_sign_off_says_why_it_is_asked_for_again() {
    Scratch::with_copy_of(&format!("{STORED}/0.1.0-approved/compose-pair"))
        .on_request("check", "")
        .exits(1)
        .prints("; new: call faccessat2, ")
        .prints("with fewer facts than a sign-off now covers");
}

#[test]
fn a_later_change_is_not_blamed_on_the_upgrade() {
    let scratch = Scratch::with_copy_of(&format!("{STORED}/0.2.0-requests/skill-volume-1"));
    scratch.all_accept(&["reviewer-a"]).edit(REQUEST, "resize@1.4", "resize@1.5");
    assert!(!scratch.on_request("check", "").exits(1).stderr.contains("An upgrade"));
}

#[test]
fn a_review_in_progress_keeps_its_statuses_and_threads() {
    let scratch = Scratch::with_copy_of(&format!("{STORED}/0.1.0"));
    let thread = |item: &Value| {
        let verdicts = item["verdicts"].as_array().unwrap().iter();
        verdicts
            .map(|verdict| ["reviewer", "verdict", "note", "time"].map(|key| verdict[key].clone()))
            .collect::<Vec<_>>()
    };
    let (items, mut changed) = (scratch.items(REQUEST), Vec::new());
    for stored in serde_json::from_str::<Vec<Value>>(&scratch.read("items.json")).unwrap() {
        let (id, item) = items.get_key_value(stored["id"].as_str().unwrap()).unwrap();
        assert_eq!(thread(item), thread(&stored), "{id}");
        changed.extend((item["status"] != stored["status"]).then_some(id.as_str()));
    }
    assert_eq!(changed, ["seccomp:allowlist", SIGN_OFF]);
    scratch.run(&["baseline", "profile.yaml"]).exits(0);
}
