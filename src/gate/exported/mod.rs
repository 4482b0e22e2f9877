//! Whether a bundle is what the approval exports today. Only what quotes the review may lag behind it.

mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Failure, GateRule, Next, Outcome};
use crate::export::Format;
use crate::export::bundle::Bundle;
use crate::export::manifest::{MANIFEST, Manifest};
use crate::input::{Error, Result, Text, yaml};
use crate::workspace::Workspace;

/// What a packet or a receipt says of the grants and their approval. The rest of it quotes the review.
const STATED: [&str; 8] = [
    "/status",
    "/decision",
    "/workload",
    "/seccomp",
    "/dropped_caps",
    "/egress",
    "/filesystem",
    "/residual_risk/level",
];

/// `today` is the bundle that these approved workloads export now, and `next` the command that writes it.
pub fn check(
    folder: &Path,
    today: &Bundle,
    workspaces: &[&Workspace],
    next: &str,
) -> Result<Outcome> {
    fs::read_dir(folder).map_err(|error| Error::reading(folder.display(), &error))?;
    let mut outcome = Outcome::default();
    let mut fail = |name: &str, message: &str| {
        let (file, next) = (folder.join(name), Next::Other(next.into()));
        let message = format!("{} {message}", file.display());
        outcome.failures.push(Failure {
            rule: GateRule::ExportDiffers,
            item: None,
            message,
            next,
            file,
        });
    };
    let manifest = match Manifest::read(folder) {
        Ok(Some(manifest)) if manifest.is_of_this_release() => manifest,
        other => {
            let why = match other {
                Ok(Some(_)) => "was written by another release".into(),
                Ok(None) => "is missing".into(),
                Err(error) => format!("differs from what was approved: {}", error.problem),
            };
            fail(MANIFEST, &format!("{why}; export again"));
            return Ok(outcome);
        }
    };
    provenance(&manifest, workspaces).iter().for_each(|message| fail(MANIFEST, message));
    let mut files: BTreeMap<_, _> = manifest.files.keys().map(|name| (name, None)).collect();
    files.extend(today.files.iter().map(|(name, text)| (name, text.as_deref())));
    for name in stray_drop_ins(folder, files.keys().copied().collect()) {
        fail(&name, "is not part of the approved bundle, and would be installed with it");
    }
    let mut behind = Vec::new();
    for (name, expected) in files.into_iter().filter(|(name, _)| *name != MANIFEST) {
        let found = match fs::read(folder.join(name)) {
            Ok(found) => String::from_utf8_lossy(&found).into_owned(),
            Err(_) if expected.is_none() && !manifest.files.contains_key(name) => continue,
            Err(error) => {
                fail(name, &format!("cannot be read: {error}"));
                continue;
            }
        };
        let is_edited = !manifest.vouches_for(name, &found);
        let fault = match expected {
            None => Some("is not part of the approved bundle".into()),
            _ if name.ends_with(".sh") && found.contains('\r') => {
                Some("has Windows line ends, which break a shell script".into())
            }
            Some(expected) if expected == found.replace("\r\n", "\n") => continue,
            Some(expected) => fault(name, &found, expected, is_edited),
        };
        match fault {
            Some(how) => fail(name, &format!("differs from what was approved: it {how}")),
            None => behind.extend(name.ends_with(Format::MARKDOWN.file_name).then_some(name)),
        }
    }
    outcome.findings.extend(behind.into_iter().map(|name| {
        let file = folder.join(name);
        format!("{} lacks what was recorded after the export. Run: {next}", file.display())
    }));
    Ok(outcome)
}

/// Completes "it …". A later note or a further sign-off changes reports and comments, and is no fault.
fn fault(name: &str, found: &str, expected: &str, is_edited: bool) -> Option<String> {
    let is = |format: &Format| Path::new(name).ends_with(format.file_name);
    let edited = || is_edited.then(|| "was edited".into());
    if name.ends_with(".md") {
        edited()
    } else if [Format::YAML, Format::JSON, Format::RECEIPT].iter().any(is) {
        misstatement(name, found, expected).or_else(edited)
    } else if settings::of(name, found) == settings::of(name, expected) {
        None
    } else {
        let moved =
            "is not what the deployment's files export now, or was exported to another folder";
        edited().or(Some(moved.into()))
    }
}

/// Where a packet or a receipt does not state what `expected` does.
fn misstatement(name: &str, found: &str, expected: &str) -> Option<String> {
    let read = |content: &str| {
        let mut record: Value =
            yaml::parse(&Text { name: name.into(), content: content.into() }).ok()?;
        Some(record.get_mut("hardening_profile").map(Value::take).unwrap_or(record))
    };
    let (Some(found), Some(expected)) = (read(found), read(expected)) else {
        return Some("is not well formed".into());
    };
    if let Some(key) = STATED.iter().find(|key| found.pointer(key) != expected.pointer(key)) {
        return Some(format!("states another {}", key[1..].replace(['_', '/'], " ")));
    }
    let signers = |record: &Value| record["reviewers"].as_array().cloned().unwrap_or_default();
    let stranger = signers(&found).into_iter().find(|name| !signers(&expected).contains(name))?;
    Some(format!("names {}, who did not sign this profile", stranger.as_str().unwrap_or("someone")))
}

/// Why the manifest is not that of these approvals, each completing "it …".
fn provenance(manifest: &Manifest, workspaces: &[&Workspace]) -> Vec<String> {
    let mut problems = Vec::new();
    if !manifest.is_enforcing() {
        problems.push("is of a bundle in audit mode, which enforces nothing".to_string());
    }
    let mut strangers: BTreeSet<_> = manifest.workloads.keys().collect();
    for workspace in workspaces {
        let profile = workspace.profile();
        // A project lists its workloads by their requests, since two containers of a pod share a name.
        let name = Some(workspace.name())
            .filter(|name| manifest.workloads.contains_key(name))
            .unwrap_or_else(|| workspace.subject(&profile, None).name);
        strangers.remove(&name);
        problems.extend(match manifest.workloads.get(&name) {
            None => Some(format!("lacks the workload {name}")),
            Some(exported) if !exported.is_approved() => Some(format!("is of a draft of {name}")),
            Some(exported) if !exported.is_of(&profile) => {
                let changes =
                    exported.changes(&profile).pop().map(|(_, difference)| difference.clauses());
                Some(format!(
                    "is of an earlier approval of {name}: {}",
                    changes.unwrap_or_default().join("; ")
                ))
            }
            Some(_) => None,
        });
    }
    problems.extend(
        strangers
            .into_iter()
            .map(|name| format!("holds the workload {name}, which is not among those checked")),
    );
    problems
}

/// A folder of drop-ins is installed whole, with any file that someone put in it.
fn stray_drop_ins(folder: &Path, known: BTreeSet<&String>) -> Vec<String> {
    let folders = known.iter().filter_map(|name| Some(name.rsplit_once('/')?.0));
    let folders: BTreeSet<_> = folders.filter(|name| name.ends_with(".d")).collect();
    let names_in = |inner: &'_ str| {
        let entries = fs::read_dir(folder.join(inner)).into_iter().flatten().flatten();
        Vec::from_iter(entries.map(|entry| format!("{inner}/{}", entry.file_name().display())))
    };
    let found = folders.into_iter().flat_map(names_in);
    found.filter(|name| name.ends_with(".conf") && !known.contains(name)).collect()
}
