//! `export`: the reviewed profile.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::request_args::RequestArgs;
use super::{Answer, Outcome, output};
use crate::export::{Format, Mode};
use crate::input::Error;
use crate::workspace::{Overwrite, Target};

#[derive(clap::Args)]
pub struct Args {
    /// What to export [default: yaml, or for a project its bundle]
    #[arg(long, value_parser = targets())]
    format: Option<Target>,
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

fn targets() -> impl TypedValueParser<Value = Target> {
    let formats = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.help(format.about())));
    let all = PossibleValue::new("all").help("a bundle of every format, with instructions");
    PossibleValuesParser::new(formats.chain([all]))
        .map(|name| Format::from_str(&name, true).map_or(Target::Bundle, Target::One))
}

pub fn run(args: Args) -> Outcome {
    let path = args.output.filter(|path| path.as_os_str() != "-");
    let overwrite = if args.force { Overwrite::Anything } else { Overwrite::EarlierExports };
    if let Some(project) = args.request.whole_project()? {
        return super::project::export(
            project,
            args.format,
            path.as_deref(),
            args.mode,
            args.draft,
            overwrite,
        );
    }
    let target = args.format.unwrap_or(Target::One(Format::Yaml));
    if target == Target::Bundle && path.is_none() {
        return Err(Error::new("the bundle is a folder of files", "add --output DIR").into());
    }
    let mut workspace = args.request.open()?;
    workspace.set_mode(args.mode);
    workspace.set_overwrite(overwrite);
    let is_stopped = !workspace.proposal().obstacles.is_empty();
    let limits = match (target, &path) {
        (Target::One(format), None) if is_stopped && format.can_state_a_stop() => {
            output::print(workspace.render_unreviewed(format)?.text)?;
            output::tell_stop(workspace.proposal());
            return Ok(Answer::No);
        }
        (Target::One(format), None) => {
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
