//! The command line: a file per command, and one exit point.

mod account;
mod amend;
mod baseline;
mod check;
mod demo;
mod derive;
mod diff;
mod distill;
mod export;
mod init;
mod items;
mod manual;
mod notes;
mod output;
mod prune;
mod recorder;
mod replay;
mod request_args;
mod review;
mod sarif;
mod signing;
mod status;
mod verdict;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::review::Refusal;

/// Derive, review and export the narrowest sandbox that a workload can run in.
///
/// It reads a workload's evidence and its present sandbox, and never runs the workload.
/// `sandbox-harden demo` shows it on a sample.
#[derive(Parser)]
#[command(name = "sandbox-harden", version, arg_required_else_help = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 yes, 1 a gate said no (a stop, an open item, a blocked call), 2 bad input or I/O.\n\
        A note, an alarm or a failure ends in its [id], which docs/ids.md explains."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Open the workbench on a built-in sample
    Demo(demo::Args),
    /// Write a commented request, and print how to record evidence
    Init(init::Args),
    /// Open the workbench
    Review(review::Args),
    /// Print the proposal, unreviewed
    Derive(derive::Args),
    /// List the items to review
    Items(items::Args),
    /// Record a verdict or a reviewer's note on an item
    Verdict(verdict::Args),
    /// Add a grant, narrow a path, name a host, or mark a path scratch or data
    Amend(amend::Args),
    /// Reject the grants that the newest recording lacks
    Prune(prune::Args),
    /// Print or write the reviewed profile
    Export(export::Args),
    /// The CI gate: is every item settled and current, and the bundle what was approved?
    Check(check::Args),
    /// List what the profile would block in other evidence
    Replay(replay::Args),
    /// Write the scripts that record each workload
    Recorder(recorder::Args),
    /// Turn raw evidence into a small evidence file without secrets, to commit
    Distill(distill::Args),
    /// List a project's workloads with their open items and risk
    Status(status::Args),
    /// Say what changed since a bundle was exported
    Diff(diff::Args),
    /// Print the posture that a deployment's files mean
    Baseline(baseline::Args),
    /// Print a completion script for a shell
    Completions(manual::CompletionArgs),
    /// Print the man page
    Man,
}

/// The yes or no result of a command that has already printed its output.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    No,
}

impl Answer {
    fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }
}

type Outcome = Result<Answer, Refusal>;

/// Runs the program on the process's arguments, and gives its exit status.
pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args),
        Command::Review(args) => review::run(args),
        Command::Derive(args) => derive::run(args),
        Command::Items(args) => items::run(args),
        Command::Verdict(args) => verdict::run(args),
        Command::Amend(args) => amend::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Export(args) => export::run(args),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Recorder(args) => recorder::run(args),
        Command::Distill(args) => distill::run(args),
        Command::Status(args) => status::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Baseline(args) => baseline::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man => manual::man_page(),
    };
    ExitCode::from(match outcome {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(Refusal::Gate(error)) => {
            output::tell_verbatim(&format!("refused: {error}"));
            1
        }
        Err(Refusal::Invalid(error)) => {
            output::tell_verbatim(&format!("error: {error}"));
            2
        }
    })
}
