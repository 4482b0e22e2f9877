//! Whether a bundle is, byte for byte, what the approval exports today. Only line ends may differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::{Failure, GateRule, Next, Outcome};
use crate::export::Mode;
use crate::export::bundle::Bundle;
use crate::export::manifest::{MANIFEST, Manifest};
use crate::input::{Error, Result};
use crate::workspace::Workspace;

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
    let explained = provenance(&manifest, workspaces);
    explained.iter().for_each(|message| fail(MANIFEST, message));
    for (name, fault) in faults(folder, today, &manifest) {
        if name != MANIFEST || explained.is_empty() {
            fail(&name, &fault);
        }
    }
    Ok(outcome)
}

/// Each file in `folder` that is not as in `today`, with what completes "it …".
pub fn faults(folder: &Path, today: &Bundle, manifest: &Manifest) -> Vec<(String, String)> {
    let mut files: BTreeMap<_, _> = manifest.names().map(|name| (name, None)).collect();
    files.extend(today.files.iter().map(|(name, text)| (name, text.as_deref())));
    let stray = "is not part of the approved bundle, and would be installed with it";
    let strays = stray_drop_ins(folder, files.keys().copied().collect());
    let mut faults = Vec::from_iter(strays.into_iter().map(|name| (name, stray.to_string())));
    for (name, expected) in files {
        let found = match fs::read(folder.join(name)) {
            Ok(found) => String::from_utf8_lossy(&found).into_owned(),
            Err(_) if expected.is_none() && !manifest.lists(name) => continue,
            Err(error) => {
                faults.push((name.clone(), format!("cannot be read: {error}")));
                continue;
            }
        };
        let how = match expected {
            None => "is not part of the approved bundle",
            _ if name.ends_with(".sh") && found.contains('\r') => {
                "has Windows line ends, which break a shell script"
            }
            Some(expected) if expected == found.replace("\r\n", "\n") => continue,
            _ if manifest.vouches_for(name, &found) == Some(false) => "was edited",
            _ => "is not what the review and the deployment's files export to this folder now",
        };
        faults.push((name.clone(), format!("differs from what was approved: it {how}")));
    }
    // The manifest follows from the other files, so it is news only by itself.
    if faults.len() > 1 {
        faults.retain(|(name, _)| name != MANIFEST);
    }
    faults
}

/// Why the manifest is not that of these approvals, each completing "it …".
fn provenance(manifest: &Manifest, workspaces: &[&Workspace]) -> Vec<String> {
    let mut problems = Vec::new();
    if manifest.mode() != Mode::Enforce {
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
