//! `derive`: the proposal, unreviewed.

use super::request_args::{RequestArgs, conclude};
use super::{Outcome, output};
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
    let project = args.request.open()?;
    let is_stopped = project.lone().is_some_and(|only| only.require_ready().is_err());
    if !is_stopped || args.format.can_state_a_stop {
        let rendered = project.render_unreviewed(args.format)?;
        output::print(&rendered.text)?;
        output::tell_limits(&rendered.limits);
    }
    if !is_stopped {
        let what = if project.is_lone() { "This proposal is" } else { "These proposals are" };
        let project = project.as_argument();
        output::tell(&format!("{what} unreviewed. Next: sandbox-harden review {project}"));
    }
    conclude(&project)
}
