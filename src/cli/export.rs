//! `export`: the reviewed profile.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::request_args::{RequestArgs, conclude};
use super::{Answer, Outcome, output};
use crate::export::{Format, Mode};
use crate::input::{Error, Result};
use crate::project::{ExportChoice, ExportOptions, Overwrite, Project};

#[derive(clap::Args)]
pub struct Args {
    /// What to export [default: yaml, or for a project its bundle]
    #[arg(long, value_parser = targets())]
    format: Option<ExportChoice>,
    /// The file to write, or for `all` the folder [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Whether the export enforces the profile, or only logs what it would refuse
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    /// Export although items are open, and mark the output as a draft
    #[arg(long)]
    draft: bool,
    /// Replace your own files too, but never one that a review reads or keeps
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    request: RequestArgs,
}

fn targets() -> impl TypedValueParser<Value = ExportChoice> {
    let formats = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.help(format.about)));
    let all = PossibleValue::new("all").help("a bundle of every format, with instructions");
    PossibleValuesParser::new(formats.chain([all]))
        .map(|name| Format::from_str(&name, true).map_or(ExportChoice::Bundle, ExportChoice::One))
}

pub fn run(args: Args) -> Outcome {
    let path = args.output.filter(|path| path.as_os_str() != "-");
    let overwrite = if args.force { Overwrite::Anything } else { Overwrite::EarlierExports };
    let options = ExportOptions { mode: args.mode, is_draft: args.draft, overwrite };
    let project = args.request.open()?;
    let is_stopped = project.lone().is_some_and(|only| only.require_ready().is_err());
    let limits = match (choice(args.format, &project)?, &path) {
        (choice, Some(path)) => project.export(choice, path, options)?,
        (ExportChoice::Bundle, None) => {
            return Err(Error::new("the bundle is a folder of files", "add --output DIR").into());
        }
        (ExportChoice::One(format), None) if is_stopped && format.can_state_a_stop => {
            output::print(project.render_unreviewed(format)?.text)?;
            return conclude(&project);
        }
        (ExportChoice::One(format), None) => {
            project.require_exportable(args.draft)?;
            let rendered = project.render(format, args.mode, None)?;
            output::print(rendered.text)?;
            rendered.limits
        }
    };
    output::tell_limits(&limits);
    let warning = project.workspaces().find_map(|(_, workspace)| workspace.profile().warning());
    warning.inspect(|warning| output::tell(warning));
    path.inspect(|path| output::tell(&format!("wrote {}", path.display())));
    Ok(Answer::Yes)
}

/// A project with no format, or with one of its target's own, gives its bundle.
fn choice(asked: Option<ExportChoice>, project: &Project) -> Result<ExportChoice> {
    match asked {
        _ if project.is_lone() => Ok(asked.unwrap_or(ExportChoice::One(Format::YAML))),
        Some(one @ ExportChoice::One(format)) if format.can_state_a_stop => Ok(one),
        Some(ExportChoice::One(format)) if format == Format::SECCOMP => Err(Error::new(
            "each workload of a project has a seccomp profile of its own",
            "pick a workload with --name, or leave out --format to write the bundle",
        )),
        Some(ExportChoice::One(format)) if !project.is_deployed_as(format) => Err(Error::new(
            format!("a project's bundle is for its target only, and {format} is not that"),
            "pick a workload with --name, or set `target` in the requests",
        )),
        _ => Ok(ExportChoice::Bundle),
    }
}
