//! `demo`: the workbench on a built-in sample, in a scratch folder.

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::review::{WorkbenchFlags, leave, open_workbench};
use super::{Outcome, output, request_args};
use crate::input::Error;
use crate::tui::Options;
use crate::workspace::samples::{SAMPLES, Sample};

#[derive(clap::Args)]
pub struct Args {
    /// The sample to open
    #[arg(default_value = "nginx", value_parser = sample_names())]
    sample: String,
    #[command(flatten)]
    workbench: WorkbenchFlags,
}

fn sample_names() -> PossibleValuesParser {
    let value = |sample: &Sample| PossibleValue::new(sample.name).help(sample.about);
    PossibleValuesParser::new(SAMPLES.iter().map(value))
}

pub fn run(args: Args) -> Outcome {
    let sample = Sample::named(&args.sample)
        .ok_or_else(|| Error::new("there is no such sample", "see `sandbox-harden demo --help`"))?;
    let folder = tempfile::Builder::new()
        .prefix("sandbox-harden-demo-")
        .tempdir()
        .map_err(|error| Error::writing("a scratch folder", &error))?;
    let request = sample.unpack(folder.path())?;
    let greeting = "A demo: its scratch folder goes away when you quit, unless you export into it.";
    let options = Options { greeting: Some(greeting.into()), ..args.workbench.resolve()? };
    let parting = open_workbench(request_args::open(&request, &Default::default())?, options)?;
    if parting.exports.iter().any(|export| is_inside(export, folder.path())) {
        output::tell(&format!(
            "kept the demo's folder for your export: {}",
            folder.keep().display()
        ));
        let request = shell_words::quote(&request.to_string_lossy()).into_owned();
        output::tell(&format!("to go on: sandbox-harden review {request}"));
    } else {
        drop(folder);
        output::tell(
            "removed the demo's scratch folder; `sandbox-harden init` starts a review of your own",
        );
    }
    leave(parting)
}

/// However the path was spelt.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    real.ancestors().any(|above| same_file::is_same_file(above, folder).unwrap_or(false))
}
