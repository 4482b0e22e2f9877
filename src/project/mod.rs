//! A folder of requests that are reviewed, exported and checked as one.

mod approval;
mod bundle;
mod changes;
mod check;
mod file;
mod members;
mod recorder;
mod recordings;
mod report;
pub mod request_text;
mod setup;
mod status;
mod uncovered;

pub use changes::Change;
pub use file::Exemption;
pub use members::Member;
pub use recorder::write_recorder;
pub use recordings::{Distilled, distill_all};
pub use setup::set_up;
pub use status::Row;

use std::path::{Path, PathBuf};

use self::file::ProjectFile;
use crate::baseline::{self, Cache};
use crate::catalog::did_you_mean;
use crate::input::{Error, Result};
use crate::workspace::{Progress, Workspace};

const FILE_NAME: &str = "project.yaml";

#[derive(Debug, Default)]
pub struct Project {
    /// In order of name.
    pub members: Vec<Member>,
    folder: PathBuf,
    /// None where a lone request stands for a project of one.
    file: Option<ProjectFile>,
    uncovered: Vec<String>,
    /// The files of the baseline that could not be read, which may hide a workload.
    unread: Vec<Error>,
}

/// Whether `path` is a folder, or the project file of one. A request is neither.
pub fn is_project(path: &Path) -> bool {
    path.is_dir() || (path.ends_with(FILE_NAME) && file::is_project_file(path))
}

/// For an export of one workload, whose workspace knows only its own inputs.
pub fn refuse_to_overwrite_its_file(project: &Path, output: &Path) -> Result<()> {
    let folder = folder_of(project);
    let requests = members::requests_in(folder)?.into_iter();
    let mut own = requests
        .flat_map(|request| [request.with_extension("evidence.yaml"), request])
        .chain([folder.join(FILE_NAME)]);
    if own.any(|file| same_file::is_same_file(file, output).unwrap_or(false)) {
        return Err(input_of_project(output));
    }
    Ok(())
}

fn input_of_project(output: &Path) -> Error {
    Error::new("this is one of the project's inputs", "export to another path")
        .in_file(output.display())
}

fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(Path::new("")) }
}

impl Project {
    /// Opens a project, or a request as a project of one. A workload's bad file is that member's error.
    pub fn open(path: &Path, progress: Progress<'_>) -> Result<Self> {
        let (folder, mut cache) = (folder_of(path).to_path_buf(), Cache::default());
        if !is_project(path) {
            let member = Member::open(path, &mut cache, progress);
            member.workspace.as_ref().map_err(Clone::clone)?;
            return Ok(Self { members: vec![member], folder, ..Self::default() });
        }
        let file = ProjectFile::read(&folder)?;
        let members = members::open_all(&members::requests_in(&folder)?, &mut cache, progress);
        let (listed, unread) = baseline::workloads(&mut cache, &file.baseline);
        let uncovered = uncovered::uncovered(listed, &members, &file.exemptions, &mut cache);
        let uncovered = uncovered.iter().map(uncovered::file_stem).collect();
        Ok(Self { members, folder, file: Some(file), uncovered, unread })
    }

    /// A short name for titles: the folder's, or the lone request's.
    pub fn name(&self) -> String {
        let of_folder = || {
            let folder = Path::new(".").join(&self.folder).canonicalize().ok()?;
            Some(folder.file_name()?.to_string_lossy().into_owned())
        };
        let name = match (&self.file, self.members.first()) {
            (None, Some(only)) => Some(only.name.clone()),
            _ => of_folder(),
        };
        name.unwrap_or_else(|| "project".into())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The baseline's workloads that have no request and no exemption.
    pub fn uncovered(&self) -> &[String] {
        &self.uncovered
    }

    pub fn exemptions(&self) -> &[Exemption] {
        self.file.as_ref().map_or(&[], |file| &file.exemptions)
    }

    /// What kept members from opening, each with the workload's name; then the baseline's bad files.
    pub fn errors(&self) -> Vec<Error> {
        let failed = || {
            (self.members.iter())
                .filter_map(|member| Some((&member.request, member.workspace.as_ref().err()?)))
        };
        // A baseline file that members read too is named once, with them.
        let untold = self.unread.iter().filter(|unread| {
            !failed().any(|(_, error)| {
                error.line == unread.line
                    && error.problem == unread.problem
                    && is_same_file(error, unread)
            })
        });
        let named = failed().map(|(request, error)| members::named(request, error.clone()));
        named.chain(untold.cloned()).collect()
    }

    /// One line, where an upgrade has reopened any approval.
    pub fn upgrade_notice(&self) -> Option<String> {
        upgrade_notice(self.workspaces().map(|(_, workspace)| workspace))
    }

    /// The members that opened.
    pub fn workspaces(&self) -> impl Iterator<Item = (&str, &Workspace)> {
        (self.members.iter())
            .filter_map(|member| Some((member.name.as_str(), member.workspace.as_ref().ok()?)))
    }
}

/// A request and project.yaml may reach one file by different paths.
fn is_same_file(one: &Error, other: &Error) -> bool {
    let name = |error: &Error| Some(Path::new(error.file.as_ref()?).file_name()?.to_owned());
    name(one) == name(other)
}

/// The request files of a project, or the lone request.
fn requests_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !is_project(path) {
        return Ok(vec![path.into()]);
    }
    ProjectFile::read(folder_of(path))?;
    members::requests_in(folder_of(path))
}

/// The request file of one of a project's workloads, without opening the others.
pub fn request_of(project: &Path, name: &str) -> Result<PathBuf> {
    let requests = requests_of(project)?;
    let names: Vec<_> = requests.iter().map(|request| members::name_of(request)).collect();
    let position = names.iter().position(|known| known == name).ok_or_else(|| {
        let hint = did_you_mean(name, names.iter().map(String::as_str));
        Error::new(
            format!("the project has no workload `{name}`{hint}"),
            "`sandbox-harden status` lists them",
        )
    })?;
    Ok(requests[position].clone())
}

pub fn upgrade_notice<'a>(all: impl Iterator<Item = &'a Workspace>) -> Option<String> {
    let reopened = all.filter(|workspace| workspace.is_reopened_by_upgrade());
    let open = reopened.map(|one| one.assessment().open_items(one.proposal()).count()).sum();
    let open = (open > 0).then(|| crate::derive::phrases::count(open, "item"))?;
    Some(format!("An upgrade of sandbox-harden reopened {open}; the other verdicts stand."))
}
