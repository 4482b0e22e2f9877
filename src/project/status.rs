//! Where each workload's review stands.

use crate::derive::ItemId;
use crate::posture::{Decision, RiskLevel};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub decision: Decision,
    /// Items, with the sign-off.
    pub open: usize,
    pub settled: usize,
    pub risk: RiskLevel,
    pub is_approved: bool,
    /// The items that wait for the reviewer, where one is named.
    pub waiting: Vec<ItemId>,
}

impl Row {
    pub fn of(workspace: &Workspace, reviewer: Option<&str>) -> Self {
        let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
        let open = assessment.open_items(proposal).count();
        let waiting = (proposal.items.iter().enumerate())
            .filter(|(position, _)| reviewer.is_some_and(|name| workspace.awaits(name, *position)))
            .map(|(_, item)| item.id.clone());
        Self {
            decision: proposal.decision,
            open,
            settled: proposal.items.len() - open,
            risk: assessment.risk.level,
            is_approved: workspace.require_approval().is_ok(),
            waiting: waiting.collect(),
        }
    }
}
