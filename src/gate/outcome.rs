//! What the gate answers.

use std::fmt;
use std::path::PathBuf;

use crate::derive::phrases::{short_list, with_id};
use crate::derive::{Grouped, ItemId, Note, NoteId};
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
    UnusedReview,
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
            Self::UnusedReview => "A review file belongs to no request",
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
#[derive(Clone, Debug)]
pub enum Next {
    Review {
        /// The request or the project, and any flags.
        arguments: String,
        /// The signers who can act, where it takes a signature.
        by: Vec<String>,
    },
    /// With the request or the project.
    Record(String),
    Other(String),
}

impl fmt::Display for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Review { arguments, by } if by.is_empty() => {
                write!(f, "sandbox-harden review {arguments}")
            }
            Self::Review { arguments, by } => write!(
                f,
                "sandbox-harden review {arguments} --key KEY, by {}{}",
                if by.len() > 1 { "one of " } else { "" },
                short_list(by)
            ),
            Self::Record(project) => write!(
                f,
                "sandbox-harden recorder {project}, record the new image with its scripts, then review"
            ),
            Self::Other(step) => f.write_str(step),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_id(&self.message, self.rule))
    }
}

impl Failure {
    /// A failure whose next step is to run `review` again.
    pub(super) fn of(workspace: &Workspace, rule: GateRule, message: String) -> Self {
        let file =
            workspace.location().request.clone().unwrap_or_else(|| workspace.review_path().into());
        let next = Next::Review { arguments: workspace.location().as_argument(), by: Vec::new() };
        Self { rule, item: None, message, next, file }
    }

    pub(super) fn on(self, item: &ItemId) -> Self {
        Self { item: Some(item.to_string()), ..self }
    }

    pub(super) fn by(mut self, signers: Vec<String>) -> Self {
        if let Next::Review { by, .. } = &mut self.next {
            *by = signers;
        }
        self
    }

    pub(super) fn then_record(self, workspace: &Workspace) -> Self {
        Self { next: Next::Record(workspace.location().as_argument()), ..self }
    }

    pub(super) fn then(self, next: impl Into<String>) -> Self {
        Self { next: Next::Other(next.into()), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    /// What does not fail the gate and should be seen all the same.
    pub notes: Grouped<Note>,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.failures.extend(other.failures);
        self.notes.merge(None, other.notes);
    }

    pub fn note(&mut self, id: NoteId, texts: impl IntoIterator<Item = String>) {
        self.notes.add(None, texts.into_iter().map(|text| Note::new(id, text)));
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::evidence::alarms::rules;

    /// The ids in the table under this heading, each of which has both its explanations.
    fn explained(heading: &str) -> Vec<&'static str> {
        let lines = include_str!("../../docs/ids.md").lines();
        let section = lines.skip_while(|line| *line != heading).skip(1);
        let rows = section.take_while(|line| !line.starts_with("## "));
        let id = |row: &'static str| {
            let cells = Vec::from_iter(row.trim_matches('|').split('|').map(str::trim));
            assert!(cells.len() == 3 && !cells.contains(&""), "{row}");
            cells[0].trim_matches('`')
        };
        rows.filter(|line| line.starts_with("| `")).map(id).collect()
    }

    #[test]
    fn the_manual_explains_each_id_and_no_other() {
        assert_eq!(explained("## Notes"), Vec::from_iter(NoteId::iter().map(|id| id.to_string())));
        assert_eq!(explained("## Alarms"), Vec::from_iter(rules().iter().map(|rule| &*rule.id)));
        let gate_rules = Vec::from_iter(GateRule::iter().map(|rule| rule.to_string()));
        assert_eq!(explained("## Gate rules"), gate_rules);
    }
}
