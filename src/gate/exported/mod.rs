//! Whether a bundle grants what was approved. Its files are judged by meaning, so it outlives an upgrade.

mod records;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use strum::IntoEnumIterator;

use self::settings::Settings;
use super::comparison::Comparison;
use super::read_back::ReadBack;
use super::{Failure, Next, Outcome, Rule};
use crate::derive::phrases::short_list;
use crate::export::Format;
use crate::export::bundle::{Bundle, MANIFEST, Manifest};
use crate::input::{Edition, Error, Result};
use crate::workspace::Workspace;

/// How an exported file differs: a real fault, as a clause that completes "it …", or only another
/// release's way of writing it.
enum Fault {
    Differs(String),
    Outdated,
    /// A report from before the latest verdicts or notes.
    Behind,
}

struct Judge<'a> {
    folder: &'a Path,
    manifest: Option<&'a Manifest>,
    workspaces: &'a [&'a Workspace],
}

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
            rule: Rule::ExportDiffers,
            item: None,
            message,
            next,
            file,
        });
    };
    let manifest = Manifest::read(folder).unwrap_or_else(|error| {
        fail(MANIFEST, &format!("differs from what was approved: {}", error.problem));
        None
    });
    // Only the first release wrote bundles without one. It had no projects, and no later editions.
    let is_of_a_project = today.files.iter().all(|(name, _)| name != Format::Json.file_name());
    let needs_manifest = is_of_a_project
        || workspaces.iter().any(|workspace| workspace.request().edition > Edition::First);
    match &manifest {
        Some(manifest) => {
            provenance(manifest, workspaces).iter().for_each(|message| fail(MANIFEST, message))
        }
        None if needs_manifest && !folder.join(MANIFEST).exists() => fail(MANIFEST, "is missing"),
        None => {}
    }
    let judge = Judge { folder, manifest: manifest.as_ref(), workspaces };
    let listed = manifest.iter().flat_map(|manifest| manifest.files.keys());
    let mut files: BTreeMap<_, _> = listed.map(|name| (name, None)).collect();
    files.extend(today.files.iter().map(|(name, text)| (name, text.as_deref())));
    for name in stray_drop_ins(folder, files.keys().copied().collect()) {
        fail(&name, "is not part of the approved bundle, and would be installed with it");
    }
    let (mut outdated, mut behind) = (Vec::new(), Vec::new());
    for (name, expected) in files.into_iter().filter(|(name, _)| *name != MANIFEST) {
        let fault = match fs::read(folder.join(name)) {
            Ok(found) => judge.fault(name, &String::from_utf8_lossy(&found), expected)?,
            Err(error) => {
                if judge.must_have(name, expected.is_some()) {
                    fail(name, &format!("cannot be read: {error}"));
                }
                None
            }
        };
        match fault {
            Some(Fault::Differs(how)) => {
                fail(name, &format!("differs from what was approved: it {how}"))
            }
            Some(Fault::Outdated) => outdated.push(folder.join(name)),
            Some(Fault::Behind) => behind.push(folder.join(name)),
            None => {}
        }
    }
    outcome.findings.extend(behind.iter().map(|file| {
        format!("{} lacks what was recorded after the export. Run: {next}", file.display())
    }));
    outcome.findings.extend(outdated.iter().map(|file| {
        format!(
            "{} grants what was approved, but this release corrects how it is written. Run: {next}",
            file.display()
        )
    }));
    Ok(outcome)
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

impl Judge<'_> {
    /// A file that the bundle lists, or that its target cannot do without.
    fn must_have(&self, name: &str, is_written_today: bool) -> bool {
        let is_deployed = |workspace: &&Workspace| {
            Format::of_proposal(workspace.proposal())
                .iter()
                .any(|format| format.file_name() == name)
        };
        let is_record = format_of(name).is_some_and(Format::can_state_a_stop)
            || name == Format::Seccomp.file_name();
        self.manifest.is_some_and(|manifest| manifest.files.contains_key(name))
            || (is_written_today && (is_record || self.workspaces.iter().any(is_deployed)))
    }

    fn fault(&self, name: &str, found: &str, expected: Option<&str>) -> Result<Option<Fault>> {
        let differs = |how: &str| Ok(Some(Fault::Differs(how.into())));
        if name.ends_with(".sh") && found.contains('\r') {
            return differs("has Windows line ends, which break a shell script");
        }
        let found = found.replace("\r\n", "\n");
        let is_edited = self.manifest.is_some_and(|manifest| !manifest.vouches_for(name, &found));
        let is_of_this_release = self.manifest.is_some_and(Manifest::is_of_this_release);
        let is_prose = name.ends_with(".md") || name.ends_with(".html");
        let format = format_of(name);
        let expected = match expected {
            Some(expected) if expected == found => return Ok(None),
            _ if is_prose && !is_edited => {
                let has_more_events = format == Some(Format::Markdown) && is_of_this_release;
                return Ok(has_more_events.then_some(Fault::Behind));
            }
            Some(expected) => expected,
            None => return differs("is not part of the approved bundle"),
        };
        if is_prose || format.is_some_and(Format::can_state_a_stop) {
            let profiles = self.owners(name).into_iter().map(|workspace| workspace.profile());
            let mut misstatements =
                profiles.map(|profile| records::misstatement(name, &found, expected, &profile));
            return match misstatements
                .next()
                .flatten()
                .filter(|_| !is_prose && misstatements.all(|other| other.is_some()))
            {
                Some(how) => differs(&how),
                None if is_edited => differs("was edited"),
                None => Ok(None),
            };
        }
        let (Some(settings), Some(today)) =
            (Settings::of(name, &found), Settings::of(name, expected))
        else {
            return differs("is not well formed");
        };
        if settings.is_same_as(&today) {
            return Ok(None);
        }
        let foreign = short_list(settings.foreign(name, &today));
        let beyond = format.map(|format| self.beyond_approval(format, name)).transpose()?.flatten();
        match beyond {
            Some(how) => differs(&how),
            None if !foreign.is_empty() => {
                differs(&format!("holds what no export does: {foreign}"))
            }
            None if is_edited => differs("was edited"),
            None if is_of_this_release => differs(
                "is not what the deployment's files export now, or was exported to another folder",
            ),
            None if format.is_none() => {
                differs("is not what this release writes, and cannot be read back")
            }
            None => Ok(Some(Fault::Outdated)),
        }
    }

    /// The workload that the file or its folder is named after, or else all.
    fn owners(&self, name: &str) -> Vec<&Workspace> {
        let mut all = self.workspaces.iter().copied();
        let own = all.find(|workspace| {
            let deployed =
                workspace.proposal().baseline.deployment.name.clone().unwrap_or_default();
            Path::new(name).starts_with(workspace.name())
                || [".seccomp.json", ".service.d"]
                    .iter()
                    .any(|ending| Path::new(name).starts_with(format!("{deployed}{ending}")))
        });
        own.map_or_else(|| self.workspaces.to_vec(), |own| vec![own])
    }

    /// Reads the file as a deployment of each workload that it is for.
    fn beyond_approval(&self, format: Format, name: &str) -> Result<Option<String>> {
        for workspace in self.owners(name) {
            let read_back = ReadBack::new(workspace)?;
            let found = match read_back.with_file(format, &self.folder.join(name)) {
                Ok(found) => found,
                Err(error) => return Ok(Some(format!("cannot be read back: {}", error.problem))),
            };
            let (profile, export) = (workspace.profile(), read_back.expected(format).ok());
            let beyond = Comparison { profile: &profile, export: export.as_ref(), found: &found }
                .beyond_an_export();
            if !beyond.is_empty() {
                return Ok(Some(short_list(beyond)));
            }
        }
        Ok(None)
    }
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

fn format_of(name: &str) -> Option<Format> {
    // A stack's bundle puts the workload's name in front, as in web.seccomp.json.
    let is_profile = name.ends_with(&format!(".{}", Format::Seccomp.file_name()));
    let named = Format::iter().find(|format| Path::new(name).ends_with(format.file_name()));
    named.or(is_profile.then_some(Format::Seccomp))
}
