//! `diff`: what has changed since a bundle was exported.

use std::path::PathBuf;

use super::request_args::PolicyFlag;
use super::status::fail_with_each;
use super::{Answer, Outcome, output};
use crate::derive::phrases::count;
use crate::export::markup::escape;
use crate::project::Change;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or a request
    project: PathBuf,
    /// The bundle to compare with
    #[arg(long, value_name = "DIR")]
    exported: PathBuf,
    /// Only this workload of the project
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    policy: PolicyFlag,
    /// How to print it
    #[arg(long, default_value = "text")]
    format: DiffFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DiffFormat {
    Text,
    /// For a pull request
    Markdown,
}

pub fn run(args: Args) -> Outcome {
    let project = super::request_args::open(&args.project, &args.policy)?;
    let mut changed = project.changes_since(&args.exported)?;
    if let Some(wanted) = &args.name {
        crate::project::request_of(&args.project, wanted)?;
        changed.retain(|(name, _)| name == wanted);
    }
    let mut lines = Vec::new();
    for (name, changes) in &changed {
        match args.format {
            DiffFormat::Text => lines.push(name.clone()),
            DiffFormat::Markdown => lines.extend([format!("### {}", escape(name)), String::new()]),
        }
        lines.extend(changes.iter().map(|change| line(change, args.format)));
        lines.push(String::new());
    }
    let errors = project.errors();
    lines.push(match (changed.len(), errors.len()) {
        (0, 0) => "Nothing has changed since the bundle.".into(),
        (number, 0) => format!("{} changed since the bundle.", count(number, "workload")),
        (number, _) => format!(
            "{} changed since the bundle, and some could not be read.",
            count(number, "workload")
        ),
    });
    output::print_lines(lines)?;
    fail_with_each(errors)?;
    Ok(Answer::yes_if(changed.is_empty()))
}

fn line(change: &Change, format: DiffFormat) -> String {
    let (sign, word, text) = match change {
        Change::Added(text) => ('+', "**New:** ", text),
        Change::Removed(text) => ('-', "**Gone:** ", text),
        Change::Altered(text) => ('~', "Changed: ", text),
    };
    match format {
        DiffFormat::Text => format!("  {sign} {text}"),
        DiffFormat::Markdown => format!("- {word}{}", escape(text)),
    }
}
