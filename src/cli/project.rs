//! What the commands share when they take a whole project.

use std::path::{Path, PathBuf};

use super::output::{self};
use super::status::fail_with_each;
use super::{Answer, Outcome};
use crate::input::Result;
use crate::project::{self, Project};

pub fn open_whole(path: &Path) -> Result<Project> {
    let project = output::with_progress(|progress| Project::open(path, progress))?;
    if project.workspaces().any(|(_, workspace)| workspace.request_had_secret()) {
        output::warn_of_secret();
    }
    Ok(project)
}

/// Names each workload that stopped or did not open.
pub(super) fn conclude(project: &Project) -> Outcome {
    let stops = project
        .workspaces()
        .filter_map(|(name, workspace)| Some((name, workspace.require_ready().err()?)));
    let told = stops
        .map(|(name, stop)| output::tell(&format!("{name}: {}", stop.error().problem)))
        .count();
    fail_with_each(project.errors())?;
    Ok(Answer::yes_if(told == 0))
}

/// The request of `WORKLOAD/ID`, and the id. None for a bare id, whose colon comes before any slash.
pub fn split_item<'a>(project: &Path, item: &'a str) -> Result<Option<(PathBuf, &'a str)>> {
    let named = item
        .split_once('/')
        .filter(|(name, _)| !name.contains(':') && project::is_project(project));
    named.map(|(name, id)| Ok((project::request_of(project, name)?, id))).transpose()
}
