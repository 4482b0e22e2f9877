//! Whether what is deployed is the approved image, in a sandbox no looser than the approved one.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;

use indexmap::IndexMap;
use tempfile::TempDir;

use super::comparison::Comparison;
use super::copies::{Deployed, replicas};
use super::settings::{self, Export};
use super::{Failure, GateRule, Outcome, image, pods};
use crate::baseline::Baseline;
use crate::derive::phrases::{list, sentence, short_list};
use crate::derive::{ItemId, NoteId};
use crate::export::{Format, Subject};
use crate::input::{BaselineSource, Error, NamedFile, Result};
use crate::platform;
use crate::platform::{Cache, GUARD_IMAGE_VARIABLE, Instance};
use crate::review::Profile;
use crate::workspace::Workspace;

pub fn check(
    workspace: &Workspace,
    neighbours: &[Profile<'_>],
    deployed: &mut Deployed,
) -> Result<Outcome> {
    let (profile, proposal) = (workspace.profile(), workspace.proposal());
    let mut copies = deployed.copies(workspace)?;
    for (instance, found) in &mut copies {
        instance.image_id.iter().for_each(|id| image::note_running(id, found));
    }
    let is_image_shown = copies.iter().any(|(instance, found)| {
        instance.image_id.is_some() && image::differs(proposal, found) == Some(false)
    });
    let mut outcome = Outcome::default();
    if copies.is_empty() {
        let text = "It is removed once it has run, and what is deployed does not hold it, so it is not judged.";
        outcome.note(NoteId::NotDeployed, [text.into()]);
    }
    let mut exports = HashMap::new();
    // Each failure once, with the pods that have it unless their definition does.
    let mut failures = IndexMap::<_, (Failure, Option<Vec<String>>)>::new();
    for (instance, mut found) in copies {
        let formats = platform::formats_behind(&found, proposal);
        let export = match exports.entry(formats.first().map(|main| main.name)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(read_back(workspace, neighbours, formats, &mut deployed.cache)?)
            }
        };
        let judge =
            Judge { workspace, profile: &profile, export, files: &deployed.files, is_image_shown };
        let own = judge.compare(&instance, &mut found);
        outcome.notes.merge(None, own.notes);
        for failure in own.failures {
            let first = (failure, instance.is_pod.then(Vec::new));
            let (_, pods) = failures.entry(first.0.message.clone()).or_insert(first);
            pods.iter_mut().for_each(|pods| pods.push(instance.name.clone()));
        }
    }
    for (mut failure, pods) in failures.into_values() {
        if let Some(pods) = pods {
            let noun = if pods.len() == 1 { "pod" } else { "pods" };
            failure.message += &format!(", in the {noun} {}", short_list(pods));
        }
        outcome.failures.push(failure);
    }
    let shortfalls = profile.enforcement().shortfalls.into_iter();
    let accepted = shortfalls.map(|one| format!("As reviewed, and so no failure: {}", one.what));
    outcome.note(NoteId::NotEnforced, accepted);
    Ok(outcome)
}

struct Judge<'a> {
    workspace: &'a Workspace,
    profile: &'a Profile<'a>,
    export: &'a Export,
    files: &'a [NamedFile],
    /// Whether a running pod's digest is the reviewed one.
    is_image_shown: bool,
}

impl Judge<'_> {
    fn compare(&self, instance: &Instance, found: &mut Baseline) -> Outcome {
        let Self { workspace, profile, export, files, is_image_shown } = *self;
        let proposal = workspace.proposal();
        let fail = |rule, message| Failure {
            file: files.first().map(|file| file.path.clone()).unwrap_or_default(),
            ..Failure::of(workspace, rule, message)
                .then("deploy the approved image with the approved export, as APPLY.md says")
        };
        let mut outcome = Outcome::default();
        let mut clauses = Vec::new();
        if let Some(approved) = export.replicas.first() {
            instance.renaming.apply(found, approved);
            outcome.note(NoteId::OtherSeccompProfile, pods::stand_in(found, approved));
            let other = pods::other_filter(found, approved);
            clauses.extend(other.map(|clause| (Some(ItemId::Allowlist), clause)));
            let shared = pods::shared_claim(instance, found, approved, &proposal.baseline);
            clauses.extend(shared.map(|clause| (None, clause)));
        }
        let found = &*found;
        outcome.note(
            NoteId::DeployedRenamed,
            instance
                .found_as
                .iter()
                .map(|name| format!("It is deployed as {name}, and is judged under those names.")),
        );
        clauses.extend(Comparison { profile, export: export.replicas.first(), found }.looser());
        let others = pods::other_order(found, &proposal.baseline)
            .into_iter()
            .chain(instance.trouble.clone());
        for (item, clause) in clauses.into_iter().chain(others.map(|clause| (None, clause))) {
            let failure = fail(GateRule::DeployedLooser, format!("the deployment {clause}"));
            outcome.failures.push(Failure { item: item.map(|id| id.to_string()), ..failure });
        }
        let (changes, unreviewed) = settings::compare(proposal, export, found);
        outcome.failures.extend(changes.into_iter().map(|message| {
            fail(GateRule::DeployedLooser, message).then(
            "deploy what was approved, or make the change in the baseline's files and review it",
        )
        }));
        outcome.note(NoteId::UnreviewedSettings, unreviewed);
        let trusted = std::env::var(GUARD_IMAGE_VARIABLE).unwrap_or_default();
        for image in found.deployment.container().guard.iter().flat_map(|guard| &guard.ready_images)
        {
            if !image::is_same(&trusted, image) {
                let failure =
                    fail(GateRule::OtherImage, format!("the guard runs another image, {image}"));
                let remedy = format!(
                    "deploy the one that the bundle builds, or set {GUARD_IMAGE_VARIABLE} here to the one that you trust"
                );
                outcome.failures.push(failure.then(&remedy));
            }
        }
        match image::differs(proposal, found) {
            Some(false) => {}
            Some(true) => {
                let message =
                    format!("the deployment runs another image, {}", list(image::digests(found)));
                outcome.failures.push(fail(GateRule::OtherImage, message));
            }
            None => match &found.image {
                Some(image) if image::is_another(&proposal.baseline, found) => {
                    outcome.failures.push(fail(
                        GateRule::OtherImage,
                        format!("the deployment runs another image, {image}"),
                    ));
                }
                Some(_) if is_image_shown => {}
                Some(_) => {
                    let text = "No digest shows that the deployed image is the reviewed one.";
                    outcome.note(NoteId::ImageUnproven, [text.into()]);
                }
                None => {}
            },
        }
        // A doubt about an axis is read as the looser case, so it matters only beside a failure.
        let unknowns = found.unknowns.iter().filter(|one| one.axis.is_none() || !outcome.passed());
        let hints = unknowns.map(|unknown| {
            format!(
                "Of the deployment: {} To settle it: {}",
                sentence(&unknown.what),
                sentence(&unknown.remedy)
            )
        });
        outcome.note(NoteId::DeployedUnknown, hints.collect::<Vec<_>>());
        outcome
    }
}

/// What the workload exports today in these formats, read as a deployment.
fn read_back(
    workspace: &Workspace,
    neighbours: &[Profile<'_>],
    formats: &[Format],
    cache: &mut Cache,
) -> Result<Export> {
    let folder =
        TempDir::new().map_err(|error| Error::writing(std::env::temp_dir().display(), &error))?;
    let (profile, proposal) = (workspace.profile(), workspace.proposal());
    let subject = Subject { neighbours, ..workspace.subject(&profile, Some(folder.path())) };
    let is_laid_over = formats.first().is_some_and(|main| (main.patches)(&proposal.baseline));
    let (shared, name) = match &workspace.request().baseline {
        Some(BaselineSource::Files { files, name }) if is_laid_over => {
            (files.as_slice(), name.clone().or(proposal.baseline.name.clone()))
        }
        _ => (&[][..], None),
    };
    let mut own = Vec::new();
    for format in formats {
        let Ok(rendered) = format.render(&subject) else { continue };
        let path = folder.path().join(format.file_name);
        for (path, text) in rendered.into_files(&path) {
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(&path))?;
                text.map_or(Ok(()), |text| fs::write(&path, text))
            };
            write().map_err(|error| Error::writing(path.display(), &error))?;
        }
        own.push(NamedFile::at(&path));
    }
    let mut load = |name| platform::load_over(cache, (shared, &own), name, proposal.arch).ok();
    let first = load(name);
    let others: Vec<_> =
        first.iter().flat_map(replicas).filter_map(|name| load(Some(name))).collect();
    Ok(Export { replicas: first.into_iter().chain(others).collect(), is_laid_over })
}
