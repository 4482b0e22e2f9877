//! The arguments that say which request a command is about.

use std::path::{Path, PathBuf};

use super::status::fail_with_each;
use super::{Answer, Outcome, output};
use crate::catalog::WorkloadClass;
use crate::input::{Error, RequestFlags, Result};
use crate::project::{self, Project};
use crate::workspace::{Location, Progress, Workspace};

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

#[derive(clap::Args, Default)]
pub struct PolicyFlag {
    /// Rules from outside the request: signers, approvals, limits and bans [default: project.yaml's `policy`]
    #[arg(long, global = true, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct WorkspaceFlags {
    #[command(flatten)]
    policy: PolicyFlag,
    /// The review file [default: NAME.review.yaml beside the request, else sandbox-harden.review.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    review_file: Option<PathBuf>,
    #[command(flatten)]
    pub keys: KeyFlags,
}

impl WorkspaceFlags {
    /// The whole project, or as a project of one: a request, flags alone, or the workload that --name picks.
    pub fn open(mut self, mut request: Option<PathBuf>) -> Result<Project> {
        let folder = request.take_if(|path| project::is_project(path));
        if let Some(folder) = &folder {
            let Some(name) = self.keys.name.take() else {
                self.refuse_those_of_one_workload()?;
                return open(folder, &self.policy);
            };
            request = Some(project::request_of(folder, &name)?);
        }
        let location = Location { request, flags: self.keys.into(), review: self.review_file };
        opened(|progress| {
            Project::open_lone(location, folder.is_some(), self.policy.policy.as_deref(), progress)
        })
    }

    /// For a command that works on one workload.
    pub fn open_one(self, request: Option<PathBuf>) -> Result<Workspace> {
        let for_one =
            || Error::new("this command works on one workload of a project", "pick it with --name");
        if self.keys.name.is_none() && request.as_deref().is_some_and(project::is_project) {
            return Err(for_one());
        }
        self.open(request)?.members.pop().ok_or_else(for_one)?.workspace
    }

    fn refuse_those_of_one_workload(&self) -> Result<()> {
        let KeyFlags { workload, class, threat, baseline, evidence, .. } = &self.keys;
        let replaces_a_key = workload.is_some() || class.is_some() || threat.is_some();
        if replaces_a_key
            || !baseline.is_empty()
            || !evidence.is_empty()
            || self.review_file.is_some()
        {
            let problem = "these flags are about one workload of a project";
            return Err(Error::new(problem, "pick it with --name"));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct RequestArgs {
    /// The request file, YAML or JSON, or a project's folder; optional when flags say it all
    pub request: Option<PathBuf>,
    #[command(flatten)]
    pub flags: WorkspaceFlags,
}

impl RequestArgs {
    pub fn open(self) -> Result<Project> {
        self.flags.open(self.request)
    }
}

pub fn open(path: &Path, PolicyFlag { policy }: &PolicyFlag) -> Result<Project> {
    opened(|progress| Project::open(path, policy.as_deref(), progress))
}

fn opened(open: impl FnOnce(Progress<'_>) -> Result<Project>) -> Result<Project> {
    let project = output::with_progress(open)?;
    if project.workspaces().any(|(_, workspace)| workspace.request_had_secret()) {
        output::warn_of_secret();
    }
    Ok(project)
}

/// Names each workload that stopped or did not open.
pub(super) fn conclude(project: &Project) -> Outcome {
    match project.lone() {
        Some(only) => output::tell_stop(only.proposal()),
        None => project.stops().lines().for_each(|stop| output::tell(&stop)),
    }
    fail_with_each(project.errors())?;
    Ok(Answer::yes_if(project.workspaces().all(|(_, one)| one.require_ready().is_ok())))
}

/// The request of `WORKLOAD/ID`, and the id. None for a bare id, whose colon comes before any slash.
pub fn split_item<'a>(project: &Path, item: &'a str) -> Result<Option<(PathBuf, &'a str)>> {
    let named = item
        .split_once('/')
        .filter(|(name, _)| !name.contains(':') && project::is_project(project));
    named.map(|(name, id)| Ok((project::request_of(project, name)?, id))).transpose()
}
