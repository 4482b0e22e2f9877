//! `distill`: raw evidence to the evidence file that people commit.

use std::path::{Path, PathBuf};

use super::request_args::KeyFlags;
use super::status::fail_with_each;
use super::{Answer, Outcome, account, output};
use crate::input::{Error, NamedFile, RuntimeFacts};
use crate::platform::Cache;
use crate::project::{self, Distilled, Project};
use crate::workspace::Location;
use crate::workspace::distill::{self, Turn};

#[derive(clap::Args)]
pub struct Args {
    /// The request file, YAML or JSON, or a project's folder; optional when flags say it all
    request: Option<PathBuf>,
    /// Where to write the evidence file, usually NAME.evidence.yaml [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A raw file or folder to read in place of the request's evidence (repeat for several)
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    from: Vec<PathBuf>,
    /// Keep what the evidence file at --output holds, and add to it
    #[arg(long, requires = "output")]
    add: bool,
    /// What `recorder/stop` or `recorder/collect` left, to be distilled into each NAME.evidence.yaml
    #[arg(long, value_name = "DIR", requires = "request", conflicts_with_all = ["output", "from"])]
    recordings: Option<PathBuf>,
    /// For a project or --recordings: drop what earlier recordings showed
    #[arg(long, conflicts_with_all = ["output", "from"])]
    fresh: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

pub fn run(args: Args) -> Outcome {
    let Args { mut request, output: path, from, add, recordings, fresh, mut keys } = args;
    let is_project = request.as_deref().is_some_and(project::is_project);
    if let Some(given) = request.as_mut().filter(|_| is_project || recordings.is_some()) {
        if let Some(name) = keys.name.take_if(|_| is_project) {
            *given = project::request_of(given, &name)?;
        }
        if path.is_none() && from.is_empty() {
            return distill_each(given, recordings.as_deref(), fresh);
        }
        if project::is_project(given) {
            return Err(Error::new(
                "--output and --from are about one workload",
                "pick it with --name",
            )
            .into());
        }
    }
    let location = Location { request, flags: keys.into(), review: None };
    let path = path.filter(|path| path.as_os_str() != "-");
    path.as_deref().map(distill::check_output).transpose()?;
    path.iter()
        .try_for_each(|path| project::refuse_anothers_summary(location.request.as_deref(), path))?;
    let early_turn = path.as_deref().filter(|_| add).map(Turn::beside).transpose()?;
    let mut files: Vec<_> = from.iter().map(|file| NamedFile::at(file)).collect();
    if let Some(earlier) = path.as_deref().filter(|path| add && path.exists()) {
        if files.is_empty() {
            files = distill::evidence_of(&location)?;
        }
        files.insert(0, NamedFile::at(earlier));
    }
    let runtime = RuntimeFacts::default();
    let summary = output::with_progress(|progress| {
        distill::distill(&location, &files, &runtime, None, &mut Cache::default(), progress)
    })?;
    let Some(path) = path else {
        output::print(summary)?;
        return Ok(Answer::Yes);
    };
    let size = summary.len().div_ceil(1024);
    let _turn = early_turn.map_or_else(|| Turn::beside(&path), Ok)?;
    distill::save(&path, summary)?;
    output::tell(&format!(
        "Wrote {} ({size} KiB). Name it under `evidence` in the request and commit it; keep the \
         raw files out of git.",
        path.display()
    ));
    Ok(Answer::Yes)
}

fn distill_each(path: &Path, recordings: Option<&Path>, is_fresh: bool) -> Outcome {
    let outcomes = output::with_progress(|progress| {
        project::distill_all(path, recordings, is_fresh, progress)
    })?;
    if let Some(folder) = recordings.filter(|_| outcomes.is_empty()) {
        let remedy = "name a numbered folder under the recorder's raw/";
        return Err(Error::new("no folder here is named as a workload", remedy)
            .in_file(folder.display())
            .into());
    }
    if outcomes.is_empty() {
        output::tell("No request names raw evidence, so there is nothing to distill.");
        return Ok(Answer::Yes);
    }
    let mut errors = Vec::new();
    let argument = shell_words::quote(&nearby(path).to_string_lossy()).into_owned();
    // A project that does not open says why at the next command, and the summaries are written.
    let opened = output::with_progress(|progress| Project::open(path, None, progress)).ok();
    let distilled = outcomes.iter().filter(|(_, outcome)| outcome.is_ok());
    let names = distilled.map(|(name, _)| name.as_str()).collect();
    let accounts = account::Accounts::of(opened.as_ref(), &names, &argument);
    for (name, outcome) in outcomes {
        let Ok(distilled) = outcome.map_err(|error| errors.push(error)) else { continue };
        output::tell(&match distilled {
            Distilled::Written => format!("wrote {name}.evidence.yaml"),
            Distilled::AddedTo => format!("added to {name}.evidence.yaml"),
            Distilled::AddedToOlder => {
                format!("added to {name}.evidence.yaml, which also holds what earlier releases did")
            }
            Distilled::Carried => format!(
                "noted the new build in {name}.evidence.yaml: it shows nothing new, and its sign-off covers rebuilds"
            ),
            Distilled::Absent => format!("skipped {name}: it had not run where this was collected"),
            Distilled::Kept => {
                format!("kept {name}.evidence.yaml: it is approved, and nothing new was recorded")
            }
        });
        accounts.own(&name).for_each(output::tell);
    }
    accounts.shared().iter().for_each(|line| output::tell(line));
    fail_with_each(errors)?;
    output::tell(&format!("next: sandbox-harden review {argument}"));
    Ok(Answer::Yes)
}

/// Makes `path` relative to the working directory. The recorder's scripts pass roundabout paths.
fn nearby(path: &Path) -> PathBuf {
    let real = |path: &Path| path.canonicalize().ok();
    let relative = real(path)
        .zip(real(Path::new(".")))
        .and_then(|(path, here)| pathdiff::diff_paths(path, here));
    relative.filter(|relative| !relative.as_os_str().is_empty()).unwrap_or(path.into())
}
