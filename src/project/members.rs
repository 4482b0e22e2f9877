//! A project's members: finding their requests, opening them side by side, and reaching each by position.

use std::fs;
use std::path::{Path, PathBuf};

use super::side_by_side::side_by_side;
use super::{FILE_NAME, Project};
use crate::input::document::documents;
use crate::input::{Error, NamedFile, Result, Text};
use crate::platform::Cache;
use crate::review::Terms;
use crate::workspace::{Location, Progress, Workspace};

/// One workload of a project.
#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub request: PathBuf,
    pub workspace: Result<Workspace>,
}

impl Member {
    fn open(request: &Path, terms: &Terms, cache: &mut Cache, progress: Progress<'_>) -> Self {
        let mut workspace = Workspace::open_with(Location::of(request), cache, progress);
        workspace.iter_mut().for_each(|workspace| workspace.set_terms(terms.clone()));
        Self { name: name_of(request), request: request.into(), workspace }
    }
}

impl Project {
    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn name_of(&self, at: usize) -> String {
        self.members.get(at).map(|member| member.name.clone()).unwrap_or_default()
    }

    /// " in web" in a project, and nothing for a lone request.
    pub fn whereabouts(&self, at: usize) -> String {
        if self.is_lone() { String::new() } else { format!(" in {}", self.name_of(at)) }
    }

    /// None for a workload whose files cannot be read.
    pub fn get(&self, at: usize) -> Option<&Workspace> {
        self.members.get(at)?.workspace.as_ref().ok()
    }

    pub fn get_mut(&mut self, at: usize) -> Option<&mut Workspace> {
        self.members.get_mut(at)?.workspace.as_mut().ok()
    }

    pub fn error_of(&self, at: usize) -> Option<&Error> {
        self.members.get(at)?.workspace.as_ref().err()
    }

    pub fn readable(&self) -> impl Iterator<Item = (usize, &Workspace)> {
        (0..self.count()).filter_map(|at| Some((at, self.get(at)?)))
    }

    /// Does it to every readable workload, whatever fails, and gives the first failure.
    pub fn try_each(&mut self, mut act: impl FnMut(&mut Workspace) -> Result<()>) -> Option<Error> {
        let errors = (0..self.count()).filter_map(|at| act(self.get_mut(at)?).err());
        errors.reduce(|first, _| first)
    }

    /// How many events failed saves have kept out of the review files.
    pub fn unsaved(&self) -> usize {
        self.readable().map(|(_, workspace)| workspace.unsaved()).sum()
    }
}

pub fn name_of(request: &Path) -> String {
    request.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The error with its workload's name, since it may be about a file that many share.
pub fn named(request: &Path, error: Error) -> Error {
    let problem = format!("workload {}: {}", name_of(request), error.problem);
    Error { problem, ..error }.in_file(request.display())
}

/// Each `NAME.yaml` in the folder, in order of name.
pub fn requests_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut requests = named_like_requests(folder)?;
    requests.retain(|path| !is_of_another_kind(path));
    Ok(requests)
}

pub fn named_like_requests(folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |error| Error::reading(folder.display(), &error);
    let mut requests = Vec::new();
    for entry in fs::read_dir(Path::new(".").join(folder)).map_err(failed)? {
        let file_name = entry.map_err(failed)?.file_name();
        let path = folder.join(&file_name);
        if is_request_name(&file_name.to_string_lossy()) {
            requests.push(path);
        }
    }
    requests.sort_by_cached_key(|request| name_of(request));
    Ok(requests)
}

pub fn is_request_name(file_name: &str) -> bool {
    let Some(stem) = file_name.strip_suffix(".yaml") else { return false };
    let is_companion = stem.ends_with(".evidence") || stem.ends_with(".review");
    file_name != FILE_NAME && !is_companion && !stem.starts_with('.')
}

/// A policy or a Compose file may lie beside the requests. A file too broken to tell counts as a request.
fn is_of_another_kind(path: &Path) -> bool {
    const REQUEST_KEYS: [&str; 3] = ["workload", "baseline", "evidence"];
    if path.with_extension("review.yaml").exists() || path.with_extension("evidence.yaml").exists()
    {
        return false;
    }
    let roots = Text::read(&NamedFile::at(path)).and_then(|text| documents(&text));
    roots.is_ok_and(|roots| {
        roots
            .first()
            .is_some_and(|root| root.is_map() && !REQUEST_KEYS.iter().any(|key| root.has(key)))
    })
}

/// In the order of `requests`.
pub fn open_all(
    requests: &[PathBuf],
    terms: &Terms,
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Vec<Member> {
    const REQUESTS_PER_THREAD: usize = 8;
    side_by_side(requests, REQUESTS_PER_THREAD, (cache, progress), |request, cache, progress| {
        Member::open(request, terms, cache, progress)
    })
}
