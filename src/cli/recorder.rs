//! `recorder`: scripts that record a project's workloads; and `distill`, for what they recorded.

use std::path::{Path, PathBuf};

use super::status::fail_with_each;
use super::{Answer, Outcome, output};
use crate::derive::phrases::short_list;
use crate::input::Error;
use crate::project::{self, Distilled};
use crate::recorder::Runner;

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
    output::tell(&format!("wrote {}, which records {names} on {runner}", args.output.display()));
    let script = |name| shell_words::quote(&args.output.join(name).to_string_lossy()).into_owned();
    let (before, after) = match runner {
        Runner::Compose => ("", ""),
        Runner::Docker => ("", " [docker run --detach FLAGS IMAGE]"),
        Runner::Podman => ("", " [podman run --detach FLAGS IMAGE]"),
        Runner::Kubernetes => ("TRACER_IMAGE=IMAGE ", ""),
        Runner::Systemd => ("sudo ", ""),
    };
    output::print_lines([
        "It restarts the workloads, so run it outside production, with test data:".into(),
        format!("  {before}sh {}{after}", script("start")),
        "Exercise them, and then:".into(),
        format!("  {}sh {}", if runner == Runner::Systemd { before } else { "" }, script("stop")),
    ])?;
    fail_with_each(written.errors)?;
    Ok(Answer::Yes)
}

pub fn distill(path: &Path, recordings: Option<&Path>, is_fresh: bool) -> Outcome {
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
    for (name, outcome) in outcomes {
        let Ok(distilled) = outcome.map_err(|error| errors.push(error)) else { continue };
        output::tell(&match distilled {
            Distilled::Written => format!("wrote {name}.evidence.yaml"),
            Distilled::AddedTo => format!("added to {name}.evidence.yaml"),
            Distilled::AddedToOlder => format!(
                "added to {name}.evidence.yaml, which also holds what earlier releases did; --fresh drops that"
            ),
            Distilled::Kept => {
                format!("kept {name}.evidence.yaml: it is approved, and nothing new was recorded")
            }
        });
    }
    fail_with_each(errors)?;
    output::tell(&format!(
        "next: sandbox-harden review {}",
        shell_words::quote(&nearby(path).to_string_lossy())
    ));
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
