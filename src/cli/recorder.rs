//! `recorder`: scripts that record a project's workloads.

use std::path::PathBuf;

use super::status::fail_with_each;
use super::{Answer, Outcome, output};
use crate::derive::phrases::short_list;
use crate::project;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or a request
    project: PathBuf,
    /// The folder for the scripts and the raw recordings, which ignores itself in git
    #[arg(long, short, value_name = "DIR", default_value = "recorder")]
    output: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let program = std::env::current_exe().unwrap_or_default();
    let written = project::write_recorder(&args.project, &args.output, &program)?;
    let (runner, names) = (written.runner, short_list(&written.workloads));
    output::tell(&format!(
        "wrote {}, which records {names} on {}",
        args.output.display(),
        runner.name
    ));
    let script = |name| shell_words::quote(&args.output.join(name).to_string_lossy()).into_owned();
    output::print_lines([
        "It restarts the workloads, so run it outside production, with test data:".into(),
        format!("  {}", runner.start.replace("{}", &script("start"))),
        "Exercise them. Record each command that people run by hand, such as a backup:".into(),
        format!("  {} WORKLOAD COMMAND...", runner.stop.replace("{}", &script("run"))),
        "And then:".into(),
        format!("  {}", runner.stop.replace("{}", &script("stop"))),
    ])?;
    fail_with_each(written.errors)?;
    Ok(Answer::Yes)
}
