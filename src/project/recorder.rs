//! Writes a project's recorder into its folder.

use std::fs;
use std::path::Path;

use super::{members, requests_of};
use crate::input::{Error, Result};
use crate::platform;
use crate::platform::Cache;
use crate::recorder::{self, Places, Runner, SETTINGS, STATE, ToRecord};
use crate::workspace::{Location, refuse_linked_folders, write_exactly};

pub struct Written {
    pub runner: Runner,
    pub workloads: Vec<String>,
    /// The workloads that are left out, each with its own error.
    pub errors: Vec<Error>,
}

/// It reads no evidence, since a new recording is the remedy for damaged evidence.
pub fn write_recorder(project: &Path, output: &Path, program: &Path) -> Result<Written> {
    let (mut workloads, mut errors, mut cache) = (Vec::new(), Vec::new(), Cache::default());
    for request in requests_of(project)? {
        let loaded =
            Location::of(&request).deployment(&mut cache).and_then(|(loaded, baseline)| {
                let runner =
                    platform::recorder(&baseline, platform::enforcers(&loaded, &baseline)?);
                Ok(ToRecord { name: members::name_of(&request), baseline, runner })
            });
        match loaded {
            Ok(workload) => workloads.push(workload),
            Err(error) => errors.push(members::named(&request, error)),
        }
    }
    if let Some(error) = errors.first().filter(|_| workloads.is_empty()) {
        return Err(error.clone());
    }
    check_folder(output)?;
    let is_new = !output.exists();
    fs::create_dir_all(output).map_err(|error| Error::writing(output.display(), &error))?;
    let recorder = recorder::write(&workloads, &Places { project, recorder: output, program })
        .inspect_err(|_| drop(is_new.then(|| fs::remove_dir(output))))?;
    let mut files = Vec::new();
    for (name, text) in recorder.files {
        refuse_linked_folders(output, name)?;
        files.push((output.join(name), Some(text)));
    }
    write_exactly(&files)?;
    let workloads = workloads.into_iter().map(|workload| workload.name).collect();
    Ok(Written { runner: recorder.runner, workloads, errors })
}

fn check_folder(output: &Path) -> Result<()> {
    let refuse = |problem, remedy| Err(Error::new(problem, remedy).in_file(output.display()));
    let is_recorder = [SETTINGS, "copy-tracer.sh"].iter().all(|name| output.join(name).is_file());
    if is_recorder && output.join(STATE).exists() {
        return refuse("a recording is under way here", "end it with the folder's `stop` first");
    }
    if !is_recorder && fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_some()) {
        return refuse(
            "this folder holds other files, which the recorder would hide from git",
            "name a new folder with --output",
        );
    }
    Ok(())
}
