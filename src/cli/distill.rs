//! `distill`: raw evidence to the summary that people commit.

use std::path::PathBuf;

use super::request_args::KeyFlags;
use super::{Answer, Outcome, output};
use crate::input::{NamedFile, RuntimeFacts};
use crate::workspace::{Location, distill};

#[derive(clap::Args)]
pub struct Args {
    /// The request file, YAML or JSON; optional when flags say it all
    request: Option<PathBuf>,
    /// Where to write the summary, usually NAME.evidence.yaml [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A raw file or folder to read in place of the request's evidence (repeat for several)
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    from: Vec<PathBuf>,
    /// Keep what the summary at --output holds, and add to it
    #[arg(long, requires = "output")]
    add: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

pub fn run(args: Args) -> Outcome {
    let Args { request, output: path, from, add, keys } = args;
    let location = Location { request, flags: keys.into(), review: None };
    let path = path.filter(|path| path.as_os_str() != "-");
    path.as_deref().map(distill::check_output).transpose()?;
    let mut files: Vec<_> = from.iter().map(|file| NamedFile::at(file)).collect();
    if let Some(earlier) = path.as_deref().filter(|path| add && path.exists()) {
        if files.is_empty() {
            files = distill::evidence_of(&location)?;
        }
        files.insert(0, NamedFile::at(earlier));
    }
    let runtime = RuntimeFacts::default();
    let summary =
        output::with_progress(|progress| distill::distill(&location, &files, &runtime, progress))?;
    let Some(path) = path else {
        output::print(summary)?;
        return Ok(Answer::Yes);
    };
    let size = summary.len().div_ceil(1024);
    distill::save(&path, summary)?;
    output::tell(&format!(
        "Wrote {} ({size} KiB). Name it under `evidence` in the request and commit it; keep the raw files out of git.",
        path.display()
    ));
    Ok(Answer::Yes)
}
