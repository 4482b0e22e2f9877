//! `export`: the reviewed profile.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::project::open_whole;
use super::request_args::RequestArgs;
use super::{Answer, Outcome, output};
use crate::export::{Format, Mode};
use crate::input::Error;
use crate::project::{is_project, refuse_to_overwrite_its_file};
use crate::review::Refusal;
use crate::workspace::{ExportChoice, Overwrite, refuse_to_replace, write_all};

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
    /// Replace files in the folder that are not earlier exports
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    request: RequestArgs,
}

fn targets() -> impl TypedValueParser<Value = ExportChoice> {
    let formats = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.help(format.about())));
    let all = PossibleValue::new("all").help("a bundle of every format, with instructions");
    PossibleValuesParser::new(formats.chain([all]))
        .map(|name| Format::from_str(&name, true).map_or(ExportChoice::Bundle, ExportChoice::One))
}

pub fn run(args: Args) -> Outcome {
    let path = args.output.filter(|path| path.as_os_str() != "-");
    let overwrite = if args.force { Overwrite::Anything } else { Overwrite::EarlierExports };
    if let Some(project) = args.request.whole_project()? {
        return on_project(project, args.format, path.as_deref(), args.mode, args.draft, overwrite);
    }
    let target = args.format.unwrap_or(ExportChoice::One(Format::Yaml));
    if target == ExportChoice::Bundle && path.is_none() {
        return Err(Error::new("the bundle is a folder of files", "add --output DIR").into());
    }
    let project = args.request.request.as_deref().filter(|folder| is_project(folder));
    if let Some((folder, file)) = project.zip(path.as_deref().filter(|path| path.is_file())) {
        refuse_to_overwrite_its_file(folder, file)?;
    }
    let mut workspace = args.request.open()?;
    workspace.set_mode(args.mode);
    workspace.set_overwrite(overwrite);
    let is_stopped = !workspace.proposal().obstacles.is_empty();
    let limits = match (target, &path) {
        (ExportChoice::One(format), None) if is_stopped && format.can_state_a_stop() => {
            output::print(workspace.render_unreviewed(format)?.text)?;
            output::tell_stop(workspace.proposal());
            return Ok(Answer::No);
        }
        (ExportChoice::One(format), None) => {
            let rendered = workspace.render(format, args.draft)?;
            output::print(rendered.text)?;
            rendered.limits
        }
        (target, _) => workspace.export(target, &path.clone().unwrap_or_default(), args.draft)?,
    };
    output::tell_limits(&limits);
    workspace.profile().warning().inspect(|warning| output::tell(warning));
    path.inspect(|path| output::tell(&format!("wrote {}", path.display())));
    Ok(Answer::Yes)
}

/// With no format, or one of the target's own, it writes the bundle.
fn on_project(
    path: &Path,
    target: Option<ExportChoice>,
    output: Option<&Path>,
    mode: Mode,
    draft: bool,
    overwrite: Overwrite,
) -> Outcome {
    let project = open_whole(path)?;
    match target {
        Some(ExportChoice::One(format)) if format.can_state_a_stop() => {
            project.require_exportable(draft)?;
            let text = project.describe(format, Some(mode))?;
            match output {
                Some(file) => {
                    project.refuse_to_overwrite_inputs([file].into_iter())?;
                    refuse_to_replace(file, Some(&text), true)?;
                    write_all(&[(file.into(), Some(text))])?;
                }
                None => output::print(text)?,
            }
        }
        Some(ExportChoice::One(Format::Seccomp)) => {
            let problem = "each workload of a project has a seccomp profile of its own";
            let remedy = "pick a workload with --name, or leave out --format to write the bundle";
            return Err(Error::new(problem, remedy).into());
        }
        Some(ExportChoice::One(format)) if !project.is_deployed_as(format) => {
            return Err(one_at_a_time(format));
        }
        _ => {
            let folder = output
                .ok_or_else(|| Error::new("the bundle is a folder of files", "add --output DIR"))?;
            output::tell_limits(&project.export_over(overwrite, folder, mode, draft)?);
        }
    }
    let warning = project.workspaces().find_map(|(_, workspace)| workspace.profile().warning());
    warning.inspect(|warning| output::tell(warning));
    output.inspect(|path| output::tell(&format!("wrote {}", path.display())));
    Ok(Answer::Yes)
}

fn one_at_a_time(format: Format) -> Refusal {
    Error::new(
        format!("a project's bundle is for its target only, and {format} is not that"),
        "pick a workload with --name, or set `target` in the requests",
    )
    .into()
}
