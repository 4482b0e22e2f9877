//! The arguments that say which request a command is about.

use std::path::PathBuf;

use super::output;
use crate::catalog::WorkloadClass;
use crate::input::{RequestFlags, Result};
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
    pub fn open(mut self, mut request: Option<PathBuf>) -> Result<Workspace> {
        if let Some(folder) = request.as_deref().filter(|path| project::is_project(path))
            && let Some(name) = self.keys.name.take()
        {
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
    /// The request file, YAML or JSON; optional when flags say it all
    pub request: Option<PathBuf>,
    #[command(flatten)]
    pub flags: WorkspaceFlags,
}

impl RequestArgs {
    pub fn open(self) -> Result<Workspace> {
        self.flags.open(self.request)
    }
}
