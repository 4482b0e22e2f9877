//! `derive`: the proposal, unreviewed.

use std::path::Path;

use super::project::{conclude, open_whole};
use super::request_args::RequestArgs;
use super::{Answer, Outcome, output};
use crate::export::Format;

#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(long, default_value = "yaml")]
    format: Format,
    #[command(flatten)]
    request: RequestArgs,
}

pub fn run(args: Args) -> Outcome {
    if let Some(project) = args.request.whole_project()? {
        return on_project(project, args.format);
    }
    let workspace = args.request.open()?;
    let (proposal, request) = (workspace.proposal(), workspace.location().as_argument());
    if !proposal.obstacles.is_empty() {
        if args.format.can_state_a_stop() {
            output::print(workspace.render_unreviewed(args.format)?.text)?;
        }
        output::tell_stop(proposal);
        return Ok(Answer::No);
    }
    let rendered = workspace.render_unreviewed(args.format)?;
    output::print(&rendered.text)?;
    output::tell_limits(&rendered.limits);
    output::tell(&format!("This proposal is unreviewed. Next: sandbox-harden review {request}"));
    Ok(Answer::Yes)
}

fn on_project(path: &Path, format: Format) -> Outcome {
    let project = open_whole(path)?;
    output::print(project.describe(format, None)?)?;
    output::tell("These proposals are unreviewed.");
    conclude(&project)
}
