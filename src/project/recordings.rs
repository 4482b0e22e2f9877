//! Turns raw recordings into the summaries that a project keeps.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::NamedTempFile;

use super::request_text::{check_edit, edited_request, flow_list, with_key};
use super::side_by_side::side_by_side;
use super::{collected, members, requests_of};
use crate::derive::ItemId;
use crate::evidence::{carry_builds, mark_earlier};
use crate::input::yaml::{self, Parsed};
use crate::input::{Error, NamedFile, Request, RequestFlags, Result, RuntimeFacts, Text, sha256};
use crate::platform::Cache;
use crate::posture::{AbsPath, WorkloadRef};
use crate::review::Manner;
use crate::workspace::distill::{Attested, Turn, distill};
use crate::workspace::{Location, Progress, Workspace, write_all};

/// The trace of a workload's main program.
const MAIN: &str = "start";

/// What became of one workload's summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distilled {
    Written,
    AddedTo,
    /// The earlier recordings are of another image or version.
    AddedToOlder,
    /// The workload is approved, and the recording shows nothing new.
    Kept,
    /// The same for a new build, where the sign-off covers rebuilds. The summary only gains its name.
    Carried,
    /// `collect` found nothing of the workload.
    Absent,
}

/// What the recorder's scripts found out about a workload.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordingFacts {
    workload: String,
    cwd: Parsed<AbsPath>,
    volumes: Option<Vec<Parsed<AbsPath>>>,
    /// Who each trace starts as. One that is not listed starts as the main program does.
    users: BTreeMap<String, Ids>,
    /// `NAMESPACE/NAME`, in a cluster.
    object: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ids {
    user: u32,
    group: u32,
}

/// With `recordings`, each workload that has a folder there; else each whose request names raw evidence.
pub fn distill_all(
    project: &Path,
    recordings: Option<&Path>,
    is_fresh: bool,
    progress: Progress<'_>,
) -> Result<Vec<(String, Result<Distilled>)>> {
    if let Some(folder) = recordings {
        fs::read_dir(folder).map_err(|error| Error::reading(folder.display(), &error))?;
    }
    let collection = recordings.filter(|folder| collected::is_collection(folder));
    if let Some(folder) = collection.filter(|_| is_fresh) {
        return Err(collected::refuse_fresh(folder));
    }
    let requests = requests_of(project)?;
    let existing = requests.first().filter(|request| request.exists());
    let _turn = existing.map(|request| Turn::beside(&own_summary(request).path)).transpose()?;
    let distill_one = |request: &PathBuf, cache: &mut Cache, progress: Progress<'_>| {
        let name = members::name_of(request);
        let outcome = match (collection, recordings.map(|folder| folder.join(&name))) {
            (Some(folder), _) => collected::take(request, folder, cache, progress),
            (_, Some(folder)) if !folder.is_dir() => Ok(None),
            (_, Some(folder)) => {
                take_recording(request, &folder, is_fresh, cache, progress).map(Some)
            }
            (_, None) => replace_raw_evidence(request, is_fresh, cache, progress),
        };
        let outcome = outcome.map_err(|error| members::named(request, error));
        outcome.transpose().map(|outcome| (name, outcome))
    };
    let outcomes = side_by_side(&requests, 1, (&mut Cache::default(), progress), distill_one);
    Ok(outcomes.into_iter().flatten().collect())
}

pub(super) fn load(request: &Path) -> Result<Request> {
    Request::load(Some(request), &RequestFlags::default())
}

pub(super) fn own_summary(request: &Path) -> NamedFile {
    let path = Location::of(request).summary_path().unwrap_or_default();
    NamedFile { name: path.file_name().unwrap_or_default().to_string_lossy().into(), path }
}

fn replace_raw_evidence(
    path: &Path,
    is_fresh: bool,
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Result<Option<Distilled>> {
    let (request, summary) = (load(path)?, own_summary(path));
    let mut files: Vec<_> =
        request.evidence.iter().filter(|file| file.path != summary.path).cloned().collect();
    if files.is_empty() {
        return Ok(None);
    }
    let adds = !is_fresh && summary.path.exists();
    files.extend(adds.then(|| summary.clone()));
    let text = distill(&Location::of(path), &files, &request.runtime, None, cache, progress)?;
    let edited = with_key(
        &Text::read(&NamedFile::at(path))?.content,
        "evidence",
        &flow_list([&summary.name]),
    );
    check_edit(path, &edited, |edited| edited.evidence == [summary.clone()])?;
    write_all(&[(summary.path, Some(text)), (path.into(), Some(edited))])?;
    Ok(Some(if adds { Distilled::AddedTo } else { Distilled::Written }))
}

fn take_recording(
    path: &Path,
    folder: &Path,
    is_fresh: bool,
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Result<Distilled> {
    let (request, summary, location) = (load(path)?, own_summary(path), Location::of(path));
    let stated = Text::read(&NamedFile::at(&folder.join("facts.yaml")))?;
    let facts: RecordingFacts = yaml::parse(&stated)?;
    let reference = match facts.workload.starts_with("sha256:") {
        true => WorkloadRef::ImageDigest(facts.workload.clone()),
        false => WorkloadRef::SkillRef(facts.workload.clone()),
    };
    let volumes =
        facts.volumes.as_ref().map(|paths| paths.iter().map(|path| path.0.clone()).collect());
    let volumes = volumes.or_else(|| request.runtime.volumes.clone());
    let runtime = |ids: Ids| RuntimeFacts {
        user: Some(ids.user),
        group: Some(ids.group),
        cwd: Some(facts.cwd.0.clone()),
        arch: request.runtime.arch,
        volumes: volumes.clone(),
    };
    let Recording { listings, main, mut traces } = Recording::read(folder, &facts)?;

    // Whether a file's mode stood in the way depends on who asked, so each user's traces are read apart.
    let own_traces = traces.remove(&main).unwrap_or_default();
    let attested = Attested {
        reference: reference.clone(),
        witness: sha256(&stated.content),
        object: facts.object.clone(),
    };
    let mut parts = Vec::new();
    for (ids, traces) in [(main, own_traces)].into_iter().chain(traces) {
        let text = distill(
            &location,
            &[listings.clone(), traces].concat(),
            &runtime(ids),
            Some(&attested),
            cache,
            progress,
        )?;
        parts.push(temporary(folder, &text)?);
    }
    let files: Vec<_> = parts.iter().map(|part| NamedFile::at(part.path())).collect();

    let adds = !is_fresh && summary.path.exists();
    let is_same_workload =
        request.workload.reference.as_ref().is_some_and(|old| is_same(old, &reference));
    let unchanged = (adds && volumes == request.runtime.volumes)
        .then(|| unchanged_by(path, &files, cache, progress))
        .flatten();
    // A tag that was signed off unrecorded needs this recording, however little it shows.
    let is_done =
        |one: &Workspace| one.require_approval().is_ok() && !one.assessment().has_old_evidence();
    if is_same_workload && unchanged.as_ref().is_some_and(is_done) {
        if let Some(marked) = mark_earlier(&Text::read(&summary)?.without_fences(), &files)? {
            write_all(&[(summary.path, Some(marked))])?;
        }
        return Ok(Distilled::Kept);
    }
    // Only the main program's trace can show that a build does nothing new.
    let carried = unchanged.filter(covers_rebuilds).map(|_| carry_builds(&summary, &files[0]));
    let carried = carried.transpose()?.flatten();
    let is_carried = carried.is_some();
    let all = Vec::from_iter(files.iter().cloned().chain(adds.then(|| summary.clone())));
    let text = carried
        .map_or_else(|| distill(&location, &all, &runtime(main), None, cache, progress), Ok)?;
    let text =
        mark_earlier(&Text::from_reader(&summary.name, text.as_bytes())?, &files)?.unwrap_or(text);
    let reference =
        request.workload.reference.clone().filter(|_| is_same_workload).unwrap_or(reference);
    let edited = edited_request(path, &request, &reference, &runtime(main))?;
    write_all(&[(summary.path, Some(text)), (path.into(), Some(edited))])?;
    Ok(match (adds, is_same_workload) {
        _ if is_carried => Distilled::Carried,
        (false, _) => Distilled::Written,
        (true, true) => Distilled::AddedTo,
        (true, false) => Distilled::AddedToOlder,
    })
}

/// A request may write its digest after the image's name.
fn is_same(stated: &WorkloadRef, found: &WorkloadRef) -> bool {
    match (stated, found) {
        (WorkloadRef::ImageDigest(stated), WorkloadRef::ImageDigest(found)) => {
            stated.ends_with(found)
        }
        _ => stated == found,
    }
}

struct Recording {
    /// The image first, since a volume's files lie over it.
    listings: Vec<NamedFile>,
    main: Ids,
    /// By who they start as, in the order in which a unit runs them.
    traces: BTreeMap<Ids, Vec<NamedFile>>,
}

impl Recording {
    fn read(folder: &Path, facts: &RecordingFacts) -> Result<Self> {
        let failed = |error| Error::reading(folder.display(), &error);
        let has_content = |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > 0);
        // Citations name a file from the recorder's raw folder on, wherever that lies.
        let named = |path: PathBuf| {
            let mut steps: Vec<_> =
                path.iter().rev().take(4).map(|step| step.to_string_lossy()).collect();
            steps.reverse();
            NamedFile { name: steps.join("/"), path: path.clone() }
        };
        let main =
            facts.users.get(MAIN).copied().filter(|_| has_content(&folder.join("start.strace")));
        let main = main.ok_or_else(|| {
            Error::new("its main program left no trace", "check that it ran, and record it again")
                .in_file(folder.display())
        })?;
        let mut found = Vec::new();
        for entry in fs::read_dir(folder).map_err(failed)? {
            let path = entry.map_err(failed)?.path();
            let name = members::name_of(&path);
            if path.extension().is_some_and(|extension| extension == "strace") && has_content(&path)
            {
                let is_early =
                    name.starts_with("ExecCondition") || name.starts_with("ExecStartPre");
                found.push(((!is_early, name != MAIN, name), path));
            }
        }
        found.sort();
        let mut traces = BTreeMap::<_, Vec<_>>::new();
        for ((_, _, name), path) in found {
            traces
                .entry(facts.users.get(&name).copied().unwrap_or(main))
                .or_default()
                .push(named(path));
        }
        let listings = ["image.tar", "files.txt", "volumes.txt"].map(|name| folder.join(name));
        Ok(Self {
            listings: listings.into_iter().filter(has_content).map(named).collect(),
            main,
            traces,
        })
    }
}

/// The workload as it stands, if all its grants are settled and the recording adds nothing that matters.
/// Calls vary between runs, so recording a whole stack again must not reopen unchanged workloads.
fn unchanged_by(
    request: &Path,
    recording: &[NamedFile],
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Option<Workspace> {
    let workspace = Workspace::open_with(Location::of(request), cache, progress).ok()?;
    let is_settled = workspace
        .assessment()
        .blockers(workspace.proposal())
        .all(|(item, _)| item.id == ItemId::SignOff);
    let is_ready = is_settled && workspace.require_ready().is_ok();
    (is_ready && !workspace.would_learn_from(recording, progress).ok()?).then_some(workspace)
}

fn covers_rebuilds(workspace: &Workspace) -> bool {
    let review = workspace.review();
    review.sign_offs().any(|one| one.manner() == Manner::WithRebuilds && !review.is_superseded(one))
}

pub(super) fn temporary(folder: &Path, text: &str) -> Result<NamedTempFile> {
    let failed = |error| Error::writing(folder.display(), &error);
    let mut file = NamedTempFile::new_in(Path::new(".").join(folder)).map_err(failed)?;
    file.write_all(text.as_bytes()).map_err(failed)?;
    Ok(file)
}
