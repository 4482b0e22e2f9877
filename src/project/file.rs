//! project.yaml: the deployment's files, the workloads that are left out of the review, and the policy.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::FILE_NAME;
use crate::input::document::{documents, only_document};
use crate::input::{Error, NamedFile, Result, Text, scrub_prose, yaml};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct ProjectFile {
    /// Files and folders, whose every workload needs a request or an exemption.
    pub baseline: Vec<NamedFile>,
    pub exemptions: Vec<Exemption>,
    pub policy: Option<PathBuf>,
}

/// A workload of the baseline that is not reviewed, and why.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "each exemption as `{name: …, reason: …}`")]
pub struct Exemption {
    pub name: String,
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(expecting = "a project: the keys `version:`, `baseline:`, `exempt:` and `policy:`")]
struct VersionKey {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(rename = "version")]
    _version: u32,
    baseline: Vec<String>,
    exempt: Option<Vec<Exemption>>,
    policy: Option<String>,
}

/// Before there were projects, a request could have this name too. Its baseline is never a list.
pub fn is_project_file(path: &Path) -> bool {
    let parsed = Text::read(&NamedFile::at(path)).and_then(|text| documents(&text));
    let Some(root) = parsed.ok().and_then(|roots| roots.into_iter().next()) else { return false };
    root.has("exempt")
        || root.has("policy")
        || root.get("baseline").items().is_ok_and(|files| !files.is_empty())
}

impl ProjectFile {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            return Err(Error::new(
                format!("this directory has no {FILE_NAME}, so it is no project"),
                "name a request in it, or make a project: sandbox-harden init FOLDER --from FILE",
            )
            .in_file(folder.display()));
        }
        let text = Text::read(&NamedFile::at(&path))?.without_fences();
        let root = only_document(&text)?;
        let VersionKey { version } = yaml::read(&text, &root)?;
        if version > VERSION {
            let problem = format!("the project has version {version}, from a newer sandbox-harden");
            return Err(text.error(problem, "upgrade sandbox-harden"));
        }
        let keys: Keys = yaml::read(&text, &root)?;
        if keys.baseline.is_empty() {
            let remedy =
                "list the deployment's files, so that a workload with no request is noticed";
            return Err(text.error("`baseline` names no file", remedy));
        }
        let mut exemptions = keys.exempt.unwrap_or_default();
        for Exemption { name, reason } in &mut exemptions {
            *reason = scrub_prose(reason.trim()).into_owned();
            if reason.is_empty() {
                let problem = format!("the exemption of `{name}` has no reason");
                return Err(text.error(problem, "say why the workload is not reviewed"));
            }
        }
        let baseline = keys.baseline.iter().map(|name| NamedFile::new(folder, name)).collect();
        if root.has("policy") && root.get("policy").is_null() {
            return Err(root.get("policy").expected("the policy's file, or remove the key"));
        }
        Ok(Self { baseline, exemptions, policy: keys.policy.map(|name| folder.join(name.trim())) })
    }
}
