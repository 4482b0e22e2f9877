//! The folder that `recorder/collect` writes: a file for each workload.

use std::path::{Path, PathBuf};

use super::recordings::{load, own_summary};
use super::request_text::{check_edit, names, with_summary};
use super::{Distilled, members};
use crate::evidence::mark_collected;
use crate::input::{Error, NamedFile, Result, Text};
use crate::platform::Cache;
use crate::workspace::distill::distill;
use crate::workspace::{Location, Progress, Workspace, write_all};

const ENDING: &str = "collected";

pub fn is_collection(folder: &Path) -> bool {
    let is_collected = |path: PathBuf| path.extension().is_some_and(|ending| ending == ENDING);
    folder.read_dir().is_ok_and(|entries| entries.flatten().any(|one| is_collected(one.path())))
}

/// None if that workload was not collected.
pub fn collected_file(folder: &Path, workload: &str) -> Option<NamedFile> {
    let path = folder.join(format!("{workload}.{ENDING}"));
    path.is_file().then(|| NamedFile::at(&path))
}

pub(super) fn refuse_fresh(folder: &Path) -> Error {
    let problem = "--fresh would drop the recordings, and what `collect` wrote only adds to them";
    Error::new(problem, "leave --fresh out").in_file(folder.display())
}

/// It is no recording of a build, so the request keeps its digest and its user.
pub(super) fn take(
    path: &Path,
    folder: &Path,
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Result<Option<Distilled>> {
    let Some(mut file) = collected_file(folder, &members::name_of(path)) else { return Ok(None) };
    // The summary is committed, so it does not say where on this machine the folder lies.
    file.name = file.path.file_name().unwrap_or_default().to_string_lossy().into();
    let (request, summary, location) = (load(path)?, own_summary(path), Location::of(path));
    let workspace = Workspace::open_with(location.clone(), cache, progress)?;
    let (replay, behavior) = workspace.replay(std::slice::from_ref(&file), progress)?;
    if !behavior.sight.has_replica {
        return Ok(Some(Distilled::Absent));
    }
    let is_signed = workspace.review().sign_offs().next().is_some();
    if is_signed && !workspace.would_reopen_for(&file, &replay.blocked, progress)? {
        // A mark reopens nothing, and keeps `prune` from what production uses.
        let text = summary.path.exists().then(|| Text::read(&summary)).transpose()?;
        let marked =
            text.map(|text| mark_collected(&text.without_fences(), behavior)).transpose()?;
        if let Some(marked) = marked.flatten() {
            write_all(&[(summary.path, Some(marked))])?;
        }
        return Ok(Some(Distilled::Kept));
    }
    let adds = summary.path.exists();
    let files = Vec::from_iter(adds.then(|| summary.clone()).into_iter().chain([file]));
    let text = distill(&location, &files, &request.runtime, None, cache, progress)?;
    let text = mark_collected(&Text::from_reader(&summary.name, text.as_bytes())?, behavior)?
        .unwrap_or(text);
    let before = Text::read(&NamedFile::at(path))?.content;
    let edited = with_summary(&before, &request, &summary);
    let mut changes = vec![(summary.path.clone(), Some(text))];
    if edited != before {
        check_edit(path, &edited, |new| names(new, &summary))?;
        changes.push((path.into(), Some(edited)));
    }
    write_all(&changes)?;
    Ok(Some(if adds { Distilled::AddedTo } else { Distilled::Written }))
}
