//! Reads an export as the deployment that it makes, over the baseline where it is laid over one.

use std::path::Path;

use tempfile::TempDir;

use crate::baseline::{self, Baseline, Platform};
use crate::export::{self, Format};
use crate::input::{BaselineSource, Error, NamedFile, Result};
use crate::posture::Target;
use crate::workspace::{Workspace, write_all};

/// A scratch folder with what one workload exports today.
pub struct ReadBack<'a> {
    workspace: &'a Workspace,
    folder: TempDir,
}

impl<'a> ReadBack<'a> {
    pub fn new(workspace: &'a Workspace) -> Result<Self> {
        let folder = TempDir::new()
            .map_err(|error| Error::writing(std::env::temp_dir().display(), &error))?;
        let profile = workspace.profile();
        let bundle = export::bundle(&workspace.subject(&profile, Some(folder.path())));
        write_all(
            &bundle
                .files
                .into_iter()
                .map(|(name, text)| (folder.path().join(name), text))
                .collect::<Vec<_>>(),
        )?;
        Ok(Self { workspace, folder })
    }

    /// Today's export in this format.
    pub fn expected(&self, format: Format) -> Result<Baseline> {
        self.with_file(format, &self.folder.path().join(format.file_name()))
    }

    /// The same, with another file in that format's place.
    pub fn with_file(&self, format: Format, file: &Path) -> Result<Baseline> {
        let proposal = self.workspace.proposal();
        let deployment = &proposal.baseline.deployment;
        let uses_cilium = format == Format::Cilium || proposal.target == Target::Cilium;
        let (is_laid_over, together): (_, &[Format]) = match format {
            Format::Compose => {
                (deployment.platform == Platform::Compose, &[Format::Compose, Format::Seccomp])
            }
            Format::Kubernetes | Format::Cilium => (
                deployment.pod.is_some(),
                Format::of_target(if uses_cilium { Target::Cilium } else { Target::Kubernetes }),
            ),
            Format::Quadlet => (deployment.quadlet.is_some(), &[Format::Quadlet, Format::Seccomp]),
            Format::Systemd => (deployment.platform == Platform::Systemd, &[Format::Systemd]),
            _ => (false, std::slice::from_ref(&format)),
        };
        let (mut files, name) = match &self.workspace.request().baseline {
            Some(BaselineSource::Files { files, name }) if is_laid_over => {
                (files.clone(), name.clone().or(deployment.name.clone()))
            }
            _ => (Vec::new(), None),
        };
        let path = |other: &Format| {
            if *other == format { file.into() } else { self.folder.path().join(other.file_name()) }
        };
        files.extend(
            together
                .iter()
                .map(path)
                .filter(|path| path.is_file())
                .map(|path| NamedFile::at(&path)),
        );
        baseline::load(&BaselineSource::Files { files, name }, proposal.arch)
    }
}
