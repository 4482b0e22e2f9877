//! What the gate answers.

use std::path::PathBuf;

use crate::derive::ItemId;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum GateRule {
    Stop,
    OpenItem,
    RiskTooHigh,
    ExportDiffers,
    Unsigned,
    Policy,
    Expired,
    OtherImage,
    DeployedLooser,
    Uncovered,
    Unreadable,
}

impl GateRule {
    pub fn about(self) -> &'static str {
        match self {
            Self::Stop => "No profile can be derived from the request",
            Self::OpenItem => "An item is not settled, or has changed since its review",
            Self::RiskTooHigh => "The residual risk is above the limit",
            Self::ExportDiffers => "An exported file is not what was approved",
            Self::Unsigned => "An event is not signed by an allowed signer, or was removed",
            Self::Policy => "The approval does not meet the policy",
            Self::Expired => "A grant or the sign-off has run out",
            Self::OtherImage => "The image is not the one that was approved",
            Self::DeployedLooser => "What is deployed is looser than the approved profile",
            Self::Uncovered => "A workload has no request and no exemption",
            Self::Unreadable => "A workload's files cannot be read",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub rule: GateRule,
    pub item: Option<String>,
    pub message: String,
    pub next: Next,
    /// The file to look at.
    pub file: PathBuf,
}

/// What to do about a failure, as a command where there is one.
#[derive(Clone, Debug, strum::Display)]
pub enum Next {
    /// Holds the request or the project, as an argument.
    #[strum(to_string = "sandbox-harden review {0}")]
    Review(String),
    #[strum(to_string = "{0}")]
    Other(String),
}

impl Failure {
    /// A failure whose next step is to run `review` again.
    pub(super) fn of(workspace: &Workspace, rule: GateRule, message: String) -> Self {
        let file =
            workspace.location().request.clone().unwrap_or_else(|| workspace.review_path().into());
        let next = Next::Review(workspace.location().as_argument());
        Self { rule, item: None, message, next, file }
    }

    pub(super) fn on(self, item: &ItemId) -> Self {
        Self { item: Some(item.to_string()), ..self }
    }

    pub(super) fn then(self, next: impl Into<String>) -> Self {
        Self { next: Next::Other(next.into()), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    /// What does not fail the gate and should be seen all the same, each a sentence.
    pub findings: Vec<String>,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.failures.extend(other.failures);
        self.findings.extend(other.findings);
    }
}
