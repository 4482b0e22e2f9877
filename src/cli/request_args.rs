//! The arguments that say which request a command is about.

use std::path::{Path, PathBuf};

use super::output;
use crate::catalog::WorkloadClass;
use crate::input::{Error, RequestFlags, Result};
use crate::project;
use crate::workspace::{Location, Workspace};

#[derive(clap::Args)]
#[command(next_help_heading = "In place of the request's keys")]
pub struct KeyFlags {
    /// An image digest (sha256:…) or a skill ref (name@version)
    #[arg(long, global = true, value_name = "REF")]
    pub workload: Option<String>,
    /// web service, batch job, cli or language runtime
    #[arg(long, global = true)]
    class: Option<WorkloadClass>,
    /// The threat context, in words
    #[arg(long, global = true, value_name = "TEXT")]
    threat: Option<String>,
    /// Today's sandbox: in words, as a `docker run` line, or a file (repeat for several files)
    #[arg(long, global = true, value_name = "TEXT|FILE", allow_hyphen_values = true)]
    baseline: Vec<String>,
    /// The workload to take from baseline files that hold several, or from a project
    #[arg(long, global = true)]
    pub name: Option<String>,
    /// A trace, audit log, file listing or folder; - for standard input (repeat for several)
    #[arg(long, global = true, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    evidence: Vec<String>,
}

impl From<KeyFlags> for RequestFlags {
    fn from(KeyFlags { workload, class, threat, baseline, name, evidence }: KeyFlags) -> Self {
        Self { workload, class, threat, baseline, baseline_name: name, evidence }
    }
}

#[derive(clap::Args)]
pub struct WorkspaceFlags {
    /// The review file [default: NAME.review.yaml beside the request, else sandbox-harden.review.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    review_file: Option<PathBuf>,
    #[command(flatten)]
    pub keys: KeyFlags,
}

impl WorkspaceFlags {
    /// `request`, if it is a project and no --name picks a workload of it.
    pub fn whole_project<'a>(&self, request: Option<&'a Path>) -> Result<Option<&'a Path>> {
        let KeyFlags { workload, class, threat, baseline, name, evidence } = &self.keys;
        let project = request.filter(|path| name.is_none() && project::is_project(path));
        let replaces_a_key = workload.is_some() || class.is_some() || threat.is_some();
        let names_a_file =
            !baseline.is_empty() || !evidence.is_empty() || self.review_file.is_some();
        if project.is_some() && (replaces_a_key || names_a_file) {
            return Err(Error::new(
                "these flags are about one workload of a project",
                "pick it with --name",
            ));
        }
        Ok(project)
    }

    pub fn open(mut self, mut request: Option<PathBuf>) -> Result<Workspace> {
        if let Some(folder) = request.as_deref().filter(|path| project::is_project(path)) {
            let name = self.keys.name.take().ok_or_else(|| {
                Error::new("this command works on one workload of a project", "pick it with --name")
            })?;
            request = Some(project::request_of(folder, &name)?);
        }
        open(Location { request, flags: self.keys.into(), review: self.review_file })
    }
}

pub fn open(location: Location) -> Result<Workspace> {
    let workspace = output::with_progress(|progress| Workspace::open(location, progress))?;
    if workspace.request_had_secret() {
        output::warn_of_secret();
    }
    Ok(workspace)
}

#[derive(clap::Args)]
pub struct RequestArgs {
    /// The request file, YAML or JSON, or a project's folder; optional when flags say it all
    pub request: Option<PathBuf>,
    #[command(flatten)]
    pub flags: WorkspaceFlags,
}

impl RequestArgs {
    pub fn whole_project(&self) -> Result<Option<&Path>> {
        self.flags.whole_project(self.request.as_deref())
    }

    pub fn open(self) -> Result<Workspace> {
        self.flags.open(self.request)
    }
}
