//! What the user asks for.

use std::borrow::Cow;
use std::path::Path;

use super::secrets::scrub_for_hashing;
use super::{Cluster, NamedFile, ThreatContext, scrub, scrub_prose};
use crate::catalog::{Arch, Capability, Engine, Syscall};
use crate::posture::{AbsPath, Destination, Workload, WorkloadRef};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Whether it says `version: 2`. That decides only what its volumes are named after.
    pub is_second_format: bool,
    /// None means the platform of the baseline.
    pub target: Option<TargetName>,
    pub margin: Margin,
    pub cluster: Cluster,
    pub workload: Workload,
    pub threat: Option<ThreatContext>,
    /// The threat context as sign-offs hash it. It is never shown.
    pub threat_statement: Option<String>,
    pub baseline: Option<BaselineSource>,
    pub evidence: Vec<NamedFile>,
    pub audit: AuditFilter,
    pub runtime: RuntimeFacts,
    pub seccomp_base: Option<Engine>,
    pub needs: Needs,
    /// How many distinct reviewers an item takes; none means one.
    pub approvals: Option<usize>,
    /// Whether a token-shaped value was replaced in its prose.
    pub had_secret: bool,
}

/// The target as the request spells it, and where. Only the table of platforms knows whether it is one.
#[derive(Clone, Debug)]
pub struct TargetName {
    pub name: String,
    pub file: String,
    pub line: u64,
}

/// Whether to propose calls beyond those recorded, for the rest of the workload's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Margin {
    #[default]
    Default,
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BaselineSource {
    /// A description, or a `docker run` command line. Not scrubbed: its reader echoes only what it understood.
    /// `place` is the file and line that hold it, and `folder` is what its relative paths start from.
    Prose {
        text: String,
        place: Option<(String, u64)>,
        folder: std::path::PathBuf,
    },
    Files {
        files: Vec<NamedFile>,
        name: Option<String>,
    },
}

/// Picks the workload's records out of a host's audit log. A record that matches any entry is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AuditFilter {
    pub exe: Vec<String>,
    pub comm: Vec<String>,
    pub pid: Vec<u32>,
    /// In Kubescape's and Inspektor Gadget's recordings.
    pub container: Vec<String>,
    /// In AppArmor's records.
    pub profile: Vec<String>,
}

/// How the workload starts, where a trace may not show it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuntimeFacts {
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub cwd: Option<AbsPath>,
    pub arch: Option<Arch>,
    /// The image's `VOLUME` paths; none where they are not known.
    pub volumes: Option<Vec<AbsPath>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Need<T> {
    pub name: T,
    pub reason: String,
}

/// An empty list states that the axis needs nothing; an absent one states nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    pub capabilities: Vec<Need<Capability>>,
    pub hosts: Option<Vec<Need<Destination>>>,
    pub writable_paths: Option<Vec<Need<AbsPath>>>,
    pub syscalls: Vec<Need<Syscall>>,
}

impl Request {
    /// What its volumes and its guard are named after, where that is not its file. Volumes hold data,
    /// so each format of the request keeps the names that it began with, without the skill's version.
    pub fn shared_name(&self) -> Option<&str> {
        let Some(WorkloadRef::SkillRef(skill)) = &self.workload.reference else { return None };
        skill.split('@').next().filter(|_| self.is_second_format)
    }

    pub(super) fn set_threat(&mut self, prose: &str) {
        self.threat_statement =
            Some(scrub_for_hashing(prose.trim()).into_owned()).filter(|text| !text.is_empty());
        let prose = self.scrubbed(prose);
        self.threat = (!prose.is_empty()).then(|| ThreatContext::read(&prose));
    }

    pub(super) fn scrubbed(&mut self, prose: &str) -> String {
        let scrubbed = scrub_prose(prose.trim());
        self.had_secret |= matches!(scrubbed, Cow::Owned(_));
        scrubbed.into_owned()
    }
}

impl BaselineSource {
    /// One piece of text is a file when it names one, or is a single word that looks like a file name.
    pub(super) fn of_text(text: &str, folder: &Path, place: Option<(String, u64)>) -> Option<Self> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        let file = NamedFile::new(folder, text);
        let looks_like_a_file =
            !text.contains(char::is_whitespace) && text.trim_end_matches('.').contains(['.', '/']);
        Some(if looks_like_a_file || file.is_stdin() || file.path.is_file() {
            Self::Files { files: vec![file], name: None }
        } else {
            Self::Prose { text: text.to_string(), place, folder: folder.into() }
        })
    }
}

/// A skill ref is `name@version`. Everything else is meant as an image, rightly or not.
pub(super) fn reference_of_text(text: &str) -> Option<WorkloadRef> {
    let text = scrub(text.trim()).into_owned();
    let is_skill = text.contains('@') && !text.contains("@sha256:") && !text.contains("@sha512:");
    match text {
        text if text.is_empty() => None,
        text if is_skill => Some(WorkloadRef::SkillRef(text)),
        text => Some(WorkloadRef::ImageDigest(text)),
    }
}
