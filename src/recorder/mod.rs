//! Writes the scripts that record workloads on their platform. It runs none of them.
//!
//! The scripts are the files in `scripts/`, as they are. Only `settings.sh` is filled in.

mod settings;

use std::path::Path;

use crate::baseline::{Baseline, Platform};
use crate::derive::phrases::list;
use crate::input::{Error, Result};
use crate::posture::Target;

/// The files that an operator runs.
pub const COMMANDS: [&str; 2] = ["start", "stop"];
pub const SETTINGS: &str = "settings.sh";
/// This folder exists from `start` to `stop`.
pub const STATE: &str = "state";

/// A workload to record.
pub struct Workload {
    /// Its name in the project.
    pub name: String,
    pub baseline: Baseline,
    pub target: Option<Target>,
}

/// Where things are. The scripts name each from their own folder, so that a checkout can move.
pub struct Places<'a> {
    pub project: &'a Path,
    pub recorder: &'a Path,
    /// This program, for `stop` to call.
    pub program: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Runner {
    Compose,
    Docker,
    Podman,
    Kubernetes,
    #[strum(serialize = "systemd")]
    Systemd,
}

impl Workload {
    /// The platform to record on: the baseline's, or the target's if the baseline names none.
    fn runner(&self) -> Runner {
        match (self.baseline.deployment.platform, self.target) {
            (Platform::Compose, _) => Runner::Compose,
            (Platform::Kubernetes, _) if self.baseline.deployment.pod.is_some() => {
                Runner::Kubernetes
            }
            (Platform::Systemd, _) | (Platform::Unstated, Some(Target::Systemd)) => Runner::Systemd,
            (Platform::Podman, _) | (_, Some(Target::Podman)) => Runner::Podman,
            _ => Runner::Docker,
        }
    }
}

pub struct Recorder {
    pub runner: Runner,
    /// Each file's name and text.
    pub files: Vec<(&'static str, String)>,
}

macro_rules! script {
    ($name:literal) => {
        script!($name as $name)
    };
    ($source:literal as $name:literal) => {
        ($name, include_str!(concat!("scripts/", $source)))
    };
}

pub fn write(workloads: &[Workload], places: &Places<'_>) -> Result<Recorder> {
    let runner = one_runner(workloads)?;
    let mut scripts = vec![
        (
            ".gitignore",
            "# Traces hold the start of every buffer, so nothing here is to be committed.\n*\n",
        ),
        script!("start.sh" as "start"),
        script!("stop.sh" as "stop"),
        script!("common.sh"),
        script!("copy-tracer.sh"),
    ];
    scripts.extend(match runner {
        Runner::Compose => vec![script!("compose.sh" as "platform.sh"), script!("volume.sh")],
        Runner::Docker | Runner::Podman => {
            vec![script!("container.sh" as "platform.sh"), script!("volume.sh"), script!("run.sh")]
        }
        Runner::Kubernetes => vec![script!("kubernetes.sh" as "platform.sh")],
        Runner::Systemd => vec![script!("systemd.sh" as "platform.sh"), script!("exec-lines.awk")],
    });
    if runner != Runner::Systemd {
        scripts.extend([script!("image.sh"), script!("tracer.Dockerfile")]);
    }
    let mut files: Vec<_> = scripts.into_iter().map(|(name, text)| (name, text.into())).collect();
    files.push((SETTINGS, settings::render(workloads, runner, places)?));
    Ok(Recorder { runner, files })
}

fn one_runner(workloads: &[Workload]) -> Result<Runner> {
    let runner = workloads.first().map(Workload::runner).ok_or_else(|| {
        Error::new(
            "there is no workload to record",
            "add some: sandbox-harden init FOLDER --from FILE",
        )
    })?;
    let others: Vec<_> = workloads.iter().filter(|workload| workload.runner() != runner).collect();
    if others.is_empty() {
        return Ok(runner);
    }
    let names = list(others.iter().map(|workload| &workload.name));
    Err(Error::new(
        format!("one recorder serves one platform, and {names} do not run on {runner}"),
        "give each platform a project, or give `recorder` one request at a time",
    ))
}
