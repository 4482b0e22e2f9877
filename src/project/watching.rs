//! Notices that a project's inputs have changed under an open workbench, and reads them again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{FILE_NAME, Member, Project, members};
use crate::input::{Error, Result};
use crate::workspace::Location;

/// The size and time of each input, and none for one that is missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamps(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

impl Project {
    /// Of all that it was read from, but the review files.
    pub fn stamps(&self) -> Stamps {
        let mut files = self.policy.files.clone();
        if let Some(file) = &self.file {
            files.push(self.folder.join(FILE_NAME));
            files.extend(file.baseline.iter().map(|file| file.path.clone()));
            files.extend(members::named_like_requests(&self.folder).unwrap_or_default());
        }
        for member in &self.members {
            files.extend(Location::of(&member.request).summary_path());
            files.extend(member.workspace.iter().flat_map(|workspace| workspace.inputs()));
        }
        let mut stamps = Stamps::default();
        files.into_iter().for_each(|file| stamps.add(file, true));
        stamps
    }

    /// As `stamps`, but one that changed while it was being read matches no later state.
    pub fn stamps_as_read(&self) -> Stamps {
        let (mut stamps, now) = (self.stamps(), SystemTime::now());
        let is_late = |time| self.opened_at.is_some_and(|opened| opened < time && time <= now);
        for stamp in stamps.0.values_mut() {
            stamp.take_if(|(_, time)| is_late(*time));
        }
        stamps
    }

    /// Reads everything again, and keeps the verdicts that are not saved yet.
    /// Nothing changes if a workload that could be read no longer can.
    pub fn reload(&mut self) -> Result<()> {
        let is_once_only = |file: &PathBuf| {
            file == Path::new("-")
                || fs::metadata(file).is_ok_and(|found| !found.is_file() && !found.is_dir())
        };
        if self.workspaces().flat_map(|(_, one)| one.inputs()).any(|file| is_once_only(&file)) {
            return Err(Error::new(
                "an input has changed, and another cannot be read twice",
                "open the review again",
            ));
        }
        let mut again = self.reopened(self.other_policy.as_deref())?;
        for (name, old) in self.workspaces() {
            match again.members.iter().find(|member| member.name == name) {
                Some(Member { workspace: Err(error), request, .. }) => {
                    return Err(members::named(request, error.clone()));
                }
                None if old.unsaved() > 0 => {
                    return Err(Error::new(
                        format!("{name} is gone, and has verdicts that are not saved"),
                        "restore its request",
                    ));
                }
                _ => {}
            }
        }
        if again.readable().next().is_none() {
            return Err(Error::new(
                "the project has no workloads any more",
                "restore its requests",
            ));
        }
        let mut earlier =
            BTreeMap::from_iter(self.members.drain(..).map(|old| (old.name, old.workspace)));
        for member in &mut again.members {
            if let (Ok(new), Some(Ok(old))) = (&mut member.workspace, earlier.remove(&member.name))
            {
                new.take_over_from(old);
            }
        }
        *self = again;
        Ok(())
    }
}

impl Stamps {
    /// A folder of evidence counts with the files directly in it.
    fn add(&mut self, path: PathBuf, looks_inside: bool) {
        if self.0.contains_key(&path) {
            return;
        }
        let found = fs::metadata(&path).ok();
        if looks_inside && found.as_ref().is_some_and(fs::Metadata::is_dir) {
            let entries =
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_review = |file: &PathBuf| file.to_string_lossy().contains(".review.yaml");
            return entries
                .filter(|file| !is_review(file) && !file.is_dir())
                .for_each(|file| self.add(file, false));
        }
        let stamp = found
            .filter(fs::Metadata::is_file)
            .and_then(|file| Some((file.len(), file.modified().ok()?)));
        self.0.insert(path, stamp);
    }
}
