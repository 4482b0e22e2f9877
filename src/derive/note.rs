//! What a reviewer should know but need not judge.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::phrases::{sentence, with_id};
use crate::evidence::Citation;
use crate::posture::Axis;

/// Users look these up in docs/ids.md and match them in scripts, so none is ever renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum NoteId {
    // Of the request and the baseline
    UnpinnedWorkload,
    DigestFromBaseline,
    BaselineImage,
    AssumedArchitecture,
    SecretInRequest,
    ThreatNotUnderstood,
    ThreatConflict,
    NoBaseline,
    BaselineUnknown,
    HostAccess,
    UnjudgedSettings,
    UnreadFile,
    // Of the evidence
    EvidenceIncomplete,
    EvidenceRemark,
    ProgramsUnknown,
    RunDied,
    NoClients,
    CommandNotRecorded,
    MayBeBlocked,
    DataLeftBehind,
    // Of one axis
    CallLeftOut,
    CallRedirected,
    RelatedCallsCut,
    RelatedCallsUncut,
    RiskyCallsInCode,
    CapabilityInDoubt,
    NonRootCapability,
    Listens,
    NoResolver,
    NoHostSeen,
    WritableRoot,
    PathNotProposed,
    UnknownVolumes,
    MoveBetweenMounts,
    NarrowedTooFar,
    // Of the review and the project
    OldEvidence,
    IdleAmendment,
    RebuildCarried,
    MissingEvents,
    Upgrade,
    Exempt,
    UnknownInPolicy,
    // Of the export and the deployment
    ExportLimit,
    NotEnforced,
    NotDeployed,
    DeployedRenamed,
    DeployedUnknown,
    OtherSeccompProfile,
    ImageUnproven,
    UnreviewedSettings,
    UnreviewedWorkload,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub id: NoteId,
    pub axis: Option<Axis>,
    pub text: String,
    pub citations: Vec<Citation>,
}

impl Note {
    pub fn new(id: NoteId, text: impl Into<String>) -> Self {
        Self { id, axis: None, text: text.into(), citations: Vec::new() }
    }

    pub fn on(id: NoteId, axis: Axis, text: impl Into<String>) -> Self {
        Self { axis: Some(axis), ..Self::new(id, text) }
    }

    pub fn with_remedy(id: NoteId, what: &str, remedy: &str) -> Self {
        Self::new(id, format!("{} To settle it: {}", sentence(what), sentence(remedy)))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_id(&self.text, self.id))
    }
}

/// Notes that say the same are one note, wherever each was seen.
impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        (self.id, &self.text) == (other.id, &other.text)
    }
}

impl Eq for Note {}

impl Hash for Note {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.id, &self.text).hash(state);
    }
}
