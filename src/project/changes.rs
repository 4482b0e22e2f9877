//! What has changed since a bundle was exported, by meaning.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::Project;
use crate::derive::ItemId;
use crate::derive::phrases::{count, short_list};
use crate::export::Format;
use crate::export::manifest::{Exported, Manifest};
use crate::gate;
use crate::input::{Error, NamedFile, Result, Text, yaml};
use crate::review::{Approval, Difference, Thing};
use crate::workspace::Workspace;

/// Each a line of text.
#[derive(Debug)]
pub enum Change {
    Added(String),
    Removed(String),
    Altered(String),
}

impl Project {
    /// Each workload that differs from the bundle in `folder`, by name, with how.
    pub fn changes_since(&self, folder: &Path) -> Result<Vec<(String, Vec<Change>)>> {
        fs::read_dir(folder).map_err(|error| Error::reading(folder.display(), &error))?;
        let manifest = Manifest::read(folder)?;
        let mut all = Vec::new();
        for (name, workspace) in self.workspaces() {
            let changes = match (workspace.require_ready(), &manifest) {
                (Err(stop), _) => {
                    vec![Change::Altered(format!("it has no profile: {}", stop.error().problem))]
                }
                (_, Some(manifest)) => match self.entry(manifest, name, workspace) {
                    Some(exported) => since_manifest(exported, workspace),
                    None => vec![new_workload(workspace)],
                },
                (_, None) if self.is_lone() => since_packet(folder, workspace)?,
                (_, None) => return Err(no_bundle(folder)),
            };
            all.push((name.to_string(), changes));
        }
        let listed = manifest
            .iter()
            .filter(|_| !self.is_lone())
            .flat_map(|manifest| manifest.workloads.keys());
        let names: BTreeSet<_> = self.members.iter().map(|member| &member.name).collect();
        let gone = listed.filter(|name| !names.contains(name));
        all.extend(gone.map(|name| {
            (name.clone(), vec![Change::Removed("the workload has no request any more".into())])
        }));
        let uncovered = self.uncovered.iter();
        all.extend(
            uncovered.map(|name| {
                (name.clone(), vec![Change::Added("a workload with no request".into())])
            }),
        );
        all.retain(|(_, changes)| !changes.is_empty());
        if let Some(manifest) = manifest.filter(|_| all.is_empty() && self.errors().is_empty()) {
            let today = self.bundle(manifest.mode(), folder)?;
            let faults = gate::faults_of_bundle(folder, &today, &manifest);
            let names = short_list(faults.iter().map(|(name, _)| name));
            let change =
                format!("no grant or setting has changed, but the export now differs in {names}");
            all.extend((!faults.is_empty()).then(|| (self.name(), vec![Change::Altered(change)])));
        }
        Ok(all)
    }

    /// A request's own bundle names the workload as its deployment does.
    fn entry<'a>(
        &self,
        manifest: &'a Manifest,
        name: &str,
        workspace: &Workspace,
    ) -> Option<&'a Exported> {
        let deployed = workspace.proposal().baseline.name.as_ref().filter(|_| self.is_lone());
        manifest.workloads.get(name).or_else(|| manifest.workloads.get(deployed?))
    }
}

fn no_bundle(folder: &Path) -> Error {
    Error::new("this folder holds no bundle", "name the folder that `export` wrote")
        .in_file(folder.display())
}

fn new_workload(workspace: &Workspace) -> Change {
    let (items, risk) = (workspace.proposal().items.len(), workspace.assessment().risk.level);
    Change::Added(format!("a new workload, with {} and {risk} risk", count(items, "item")))
}

fn since_manifest(exported: &Exported, workspace: &Workspace) -> Vec<Change> {
    let (profile, mut changes) = (workspace.profile(), Vec::new());
    for (id, mut difference) in exported.changes(&profile) {
        if id != ItemId::SignOff {
            changes.push(Change::Altered(format!("{id}: {}", difference.clauses().join("; "))));
            continue;
        }
        // A new grant is what a reader looks for, so each gets a line of its own, with its reason.
        for (item, status) in profile.assessment.statuses(profile.proposal) {
            if let Some(position) =
                difference.added.iter().position(|thing| thing.item.as_ref() == Some(&item.id))
            {
                difference.added.remove(position);
                changes.push(Change::Added(format!("{} ({status}): {}", item.id, item.reason)));
            }
        }
        let gone = difference.removed.extract_if(.., |thing| thing.item.is_some());
        changes.extend(gone.map(|thing| Change::Removed(thing.words)));
        changes.extend(difference.clauses().into_iter().map(Change::Altered));
    }
    match (exported.is_approved(), profile.approval == Approval::Approved) {
        (true, false) => {
            changes.push(Change::Altered(format!("{} is open again", ItemId::SignOff)))
        }
        (false, true) => {
            changes.push(Change::Altered("the bundle was a draft, and this is approved".into()))
        }
        _ => {}
    }
    changes
}

/// The first release's bundles have no manifest, so their packet stands in.
fn since_packet(folder: &Path, workspace: &Workspace) -> Result<Vec<Change>> {
    const PARTS: [(&str, &str); 8] = [
        ("/workload/image_digest", "image"),
        ("/workload/skill_ref", "skill"),
        ("/seccomp/allowed_syscalls", "calls"),
        ("/dropped_caps", "dropped capabilities"),
        ("/egress/hosts", "hosts"),
        ("/filesystem/readonly", "read-only root"),
        ("/filesystem/writable_paths", "writable paths"),
        ("/residual_risk/level", "risk"),
    ];
    let path = folder.join(Format::JSON.file_name);
    if !path.is_file() {
        return Err(no_bundle(folder));
    }
    let profile = workspace.profile();
    let content = Format::JSON.render(&workspace.subject(&profile, None))?.text;
    let now: Value = yaml::parse(&Text { name: "the packet".into(), content })?;
    let before: Value = yaml::parse(&Text::read(&NamedFile::at(&path))?)?;
    let values = |packet: &Value, pointer: &str| -> BTreeSet<String> {
        let value = packet["hardening_profile"].pointer(pointer).unwrap_or(&Value::Null);
        let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
        let words = entries.map(|entry| entry.as_str().map_or(entry.to_string(), String::from));
        words.filter(|word| !word.is_empty()).collect()
    };
    let thing = |value: &String| Thing { words: value.clone(), item: None };
    let changes = PARTS.iter().filter_map(|(pointer, name)| {
        let (before, now) = (values(&before, pointer), values(&now, pointer));
        let difference = Difference {
            added: now.difference(&before).map(thing).collect(),
            removed: before.difference(&now).map(thing).collect(),
            changed: Vec::new(),
        };
        (!difference.is_empty())
            .then(|| Change::Altered(format!("{name}: {}", difference.clauses().join("; "))))
    });
    Ok(changes.collect())
}
