//! `demo`: the workbench on a built-in sample, in a scratch folder.

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::review::{WorkbenchFlags, open_workbench};
use super::{Outcome, request_args};
use crate::input::Error;
use crate::workspace::Location;
use crate::workspace::samples::{SAMPLES, Sample};

#[derive(clap::Args)]
pub struct Args {
    /// The sample to open
    #[arg(default_value = "nginx", value_parser = PossibleValuesParser::new(SAMPLES.iter().map(|sample| PossibleValue::new(sample.name).help(sample.about))))]
    sample: String,
    #[command(flatten)]
    workbench: WorkbenchFlags,
}

pub fn run(args: Args) -> Outcome {
    let sample = Sample::named(&args.sample)
        .ok_or_else(|| Error::new("there is no such sample", "see `sandbox-harden demo --help`"))?;
    let folder = tempfile::Builder::new()
        .prefix("sandbox-harden-demo-")
        .tempdir()
        .map_err(|error| Error::writing("a scratch folder", &error))?;
    let request = sample.unpack(folder.path())?;
    open_workbench(
        request_args::open(Location { request: Some(request), ..Location::default() })?,
        args.workbench,
    )
}
