//! A folder of requests that are reviewed, exported and checked as one. A lone request is a project of
//! one, so this is the one door for `tui` and `cli`.

mod approval;
mod changes;
mod check;
mod collected;
mod empty_dumps;
mod exports;
mod file;
mod members;
mod precedents;
mod recorder;
mod recordings;
mod replacing;
pub mod request_text;
mod setup;
mod side_by_side;
mod status;
mod uncovered;
mod unused_reviews;
mod watching;

use std::fmt::Display;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::file::ProjectFile;
use crate::catalog::did_you_mean;
use crate::derive::Grouped;
use crate::derive::phrases::count;
use crate::gate::Policy;
use crate::input::{Error, Result};
use crate::platform::Cache;
use crate::workspace::{Location, Progress, Workspace};

pub use self::changes::Change;
pub use self::collected::{collected_file, is_collection};
pub use self::exports::{ExportChoice, ExportOptions};
pub use self::file::Exemption;
pub use self::members::Member;
pub use self::precedents::{Precedent, Precedents};
pub use self::recorder::write_recorder;
pub use self::recordings::{Distilled, distill_all};
pub use self::replacing::{Overwrite, refuse_anothers_summary};
pub use self::setup::set_up;
pub use self::status::Row;
pub use self::watching::Stamps;

const FILE_NAME: &str = "project.yaml";

#[derive(Debug, Default)]
pub struct Project {
    /// In order of name.
    pub members: Vec<Member>,
    folder: PathBuf,
    /// None where a lone request stands for a project of one.
    file: Option<ProjectFile>,
    /// Whether the lone request was picked by name from the project in `folder`.
    is_picked: bool,
    uncovered: Vec<String>,
    /// The files of the baseline that could not be read, which may hide a workload.
    unread: Vec<Error>,
    /// What those files point at and do not hold.
    left_out: Vec<Error>,
    pub policy: Policy,
    /// The file that was given in place of the project's own policy.
    other_policy: Option<PathBuf>,
    /// When the reading of its files began.
    opened_at: Option<SystemTime>,
}

fn read_policy(given: Option<&Path>, file: Option<&ProjectFile>) -> Result<Policy> {
    let path = given.or(file.and_then(|file| file.policy.as_deref()));
    Ok(path.map(Policy::read).transpose()?.unwrap_or_default())
}

/// Whether `path` is a folder, or the project file of one. A request is neither.
pub fn is_project(path: &Path) -> bool {
    path.is_dir() || (path.ends_with(FILE_NAME) && file::is_project_file(path))
}

fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(Path::new("")) }
}

impl Project {
    /// Opens a project, or a request as a project of one. A workload's bad file is that member's error.
    /// `policy` replaces the one that project.yaml names.
    pub fn open(path: &Path, policy: Option<&Path>, progress: Progress<'_>) -> Result<Self> {
        if !is_project(path) {
            return Self::open_lone(Location::of(path), false, policy, progress);
        }
        let (folder, mut cache) = (folder_of(path).to_path_buf(), Cache::default());
        let opened_at = Some(SystemTime::now());
        let file = ProjectFile::read(&folder)?;
        let (other_policy, policy) = (policy.map(PathBuf::from), read_policy(policy, Some(&file))?);
        let requests = members::requests_in(&folder)?;
        let members = members::open_all(&requests, &policy.terms, &mut cache, progress);
        let (uncovered, unread, left_out) =
            uncovered::in_project(&folder, &file, &members, &mut cache);
        let file = Some(file);
        Ok(Self {
            members,
            folder,
            file,
            is_picked: false,
            uncovered,
            unread,
            left_out,
            policy,
            other_policy,
            opened_at,
        })
    }

    /// A request in a project's folder is under that project's policy, however it is named.
    pub fn open_lone(
        location: Location,
        is_picked: bool,
        policy: Option<&Path>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let opened_at = Some(SystemTime::now());
        let request = location.request.clone().unwrap_or_default();
        let folder = folder_of(&request).to_path_buf();
        let is_in_a_project =
            location.request.is_some() && file::is_project_file(&folder.join(FILE_NAME));
        let file = is_in_a_project.then(|| ProjectFile::read(&folder)).transpose()?;
        let (other_policy, policy) =
            (policy.map(PathBuf::from), read_policy(policy, file.as_ref())?);
        let mut workspace = Workspace::open(location, progress)?;
        workspace.set_terms(policy.terms.clone());
        let members = vec![Member { name: workspace.name(), request, workspace: Ok(workspace) }];
        Ok(Self { members, folder, is_picked, policy, other_policy, opened_at, ..Self::default() })
    }

    pub fn is_lone(&self) -> bool {
        self.file.is_none()
    }

    /// The workspace of a lone request.
    pub fn lone(&self) -> Option<&Workspace> {
        self.get(0).filter(|_| self.is_lone())
    }

    /// The project as a next command would name it.
    pub fn as_argument(&self) -> String {
        let folder = if self.folder.as_os_str().is_empty() { Path::new(".") } else { &self.folder };
        let whole = || shell_words::quote(&folder.to_string_lossy()).into_owned();
        self.lone().map_or_else(whole, |only| only.location().as_argument())
    }

    /// A line about one workload, which in a project begins with its name.
    pub fn about(&self, name: &str, line: &str) -> String {
        if self.is_lone() { line.into() } else { format!("{name}: {line}") }
    }

    /// The name that goes with what is said of a workload. A lone request needs none.
    pub fn label<'a>(&self, name: &'a str) -> Option<&'a str> {
        (!self.is_lone()).then_some(name)
    }

    /// What is said of each workload that opened, with each thing once.
    pub fn grouped<'a, T: Hash + Eq, All: IntoIterator<Item = T>>(
        &'a self,
        said_of: impl Fn(&'a Workspace) -> All,
    ) -> Grouped<T> {
        self.workspaces().map(|(name, one)| (self.label(name), said_of(one))).collect()
    }

    /// Why workloads have no profile.
    pub fn stops(&self) -> Grouped<String> {
        self.grouped(|one| one.require_ready().err().map(|stop| stop.error().problem.clone()))
    }

    /// Each reason for an exemption, with the workloads that it is given for.
    pub fn reasons_to_exempt(&self) -> Grouped<&str> {
        self.exemptions()
            .iter()
            .map(|one| (Some(one.name.as_str()), [one.reason.as_str()]))
            .collect()
    }

    /// An item of a project is `WORKLOAD/ID`.
    pub fn item_id(&self, name: &str, id: impl Display) -> String {
        if self.is_lone() { id.to_string() } else { format!("{name}/{id}") }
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
        let reopened = self.workspaces().filter(|(_, one)| one.is_reopened_by_upgrade());
        let open =
            reopened.map(|(_, one)| one.assessment().open_items(one.proposal()).count()).sum();
        let open = (open > 0).then(|| count(open, "item"))?;
        Some(format!("An upgrade of sandbox-harden reopened {open}; the other verdicts stand."))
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
