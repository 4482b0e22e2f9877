//! `review`: the workbench.

use super::request_args::RequestArgs;
use super::{Answer, Outcome};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    workbench: WorkbenchFlags,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Args)]
pub struct WorkbenchFlags {
    /// Who sits at the keyboard [default: git's user name, then the login]
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    open_workbench(args.request.open()?, args.workbench)
}

pub fn open_workbench(_workspace: Workspace, _flags: WorkbenchFlags) -> Outcome {
    Ok(Answer::Yes)
}
