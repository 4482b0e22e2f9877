//! An empty manifest changes nothing, but a failed `kubectl get > FILE` leaves one too.

use std::path::PathBuf;

use same_file::is_same_file;

use super::Project;
use crate::input::{Error, Result};

impl Project {
    /// The gate would otherwise pass without the pods. A file that the review read is no dump.
    pub(super) fn refuse_empty_dumps(&self, deployed: &[PathBuf]) -> Result<()> {
        let baselines = || self.workspaces().map(|(_, one)| &one.proposal().baseline);
        let is_unexplained = |path: &&PathBuf| {
            let mut reviewed = baselines().flat_map(|baseline| &baseline.files);
            path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
                && baselines().any(|baseline| baseline.deployment.pod().is_some())
                && !reviewed.any(|file| is_same_file(&file.path, path).unwrap_or(false))
        };
        deployed.iter().find(is_unexplained).map_or(Ok(()), |path| {
            let remedy = "check the command that wrote it, or leave it out";
            Err(Error::new("the file is empty", remedy).in_file(path.display()))
        })
    }
}
