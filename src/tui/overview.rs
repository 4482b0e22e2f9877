//! The counts behind the tabs, the titles and the bars, made once for each state of the review.

use std::collections::BTreeSet;

use super::rows::View;
use crate::catalog::{CapabilitySet, Syscall};
use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::posture::{Axis, Egress};
use crate::review::Status;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub total: usize,
    pub open: usize,
    pub granted: usize,
    pub relaxed: usize,
}

impl Tally {
    fn add(&mut self, status: Status) {
        self.total += 1;
        self.open += usize::from(status.is_open());
        self.granted += usize::from(status.is_granted());
        self.relaxed += usize::from(status == Status::Relaxed);
    }

    pub fn settled(self) -> usize {
        self.total - self.open
    }
}

/// How much one side allows on an axis.
pub struct Extent {
    pub words: String,
    /// None when it is unbounded.
    pub size: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Overview {
    pub whole: Tally,
    by_view: [Tally; View::ALL.len()],
    pub baseline_calls: BTreeSet<Syscall>,
    pub granted_calls: BTreeSet<Syscall>,
    pub granted_capabilities: CapabilitySet,
    is_root_granted: bool,
    pub is_approved: bool,
}

impl Overview {
    pub fn of(workspace: &Workspace) -> Self {
        let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
        let mut overview = Self {
            baseline_calls: proposal
                .baseline
                .posture
                .seccomp
                .allowed_calls(proposal.arch)
                .collect(),
            is_approved: !proposal.items.is_empty()
                && assessment.blockers(proposal).next().is_none(),
            ..Self::default()
        };
        for (item, status) in assessment.statuses(proposal) {
            overview.whole.add(status);
            overview.by_view[View::of(&item.id).place()].add(status);
            match &item.id {
                _ if !status.is_granted() => {}
                ItemId::Capability(capability) => overview.granted_capabilities.insert(*capability),
                ItemId::Path(path) => overview.is_root_granted |= path.is_root(),
                _ => overview.granted_calls.extend(item.calls().map(|(call, _)| call)),
            }
        }
        overview
    }

    pub fn tally(&self, view: View) -> Tally {
        self.by_view[view.place()]
    }

    /// The baseline's, then the proposal's as reviewed so far.
    pub fn extents(&self, axis: Axis, workspace: &Workspace) -> [Extent; 2] {
        let posture = &workspace.proposal().baseline.posture;
        let granted = self.tally(View::Axis(axis)).granted;
        let counted = |size, noun| Extent { words: count(size, noun), size: Some(size) };
        let unbounded = |words: &str| Extent { words: words.into(), size: None };
        let hosts = |size| match size {
            0 => Extent { words: "no egress".into(), size: Some(0) },
            _ => counted(size, "host"),
        };
        let paths = |is_root_writable, size| match is_root_writable {
            true => unbounded("writable root"),
            false => counted(size, "writable path"),
        };
        match axis {
            Axis::Seccomp => [&self.baseline_calls, &self.granted_calls]
                .map(|calls| counted(calls.len(), "call")),
            Axis::Capabilities => [posture.capabilities, self.granted_capabilities]
                .map(|held| counted(held.len(), "capability")),
            Axis::Egress if posture.egress == Egress::Open => {
                [unbounded("any host"), hosts(granted)]
            }
            Axis::Egress => [hosts(posture.egress.destinations().count()), hosts(granted)],
            Axis::Filesystem => [
                paths(!posture.filesystem.readonly, posture.filesystem.writable_paths.len()),
                paths(self.is_root_granted, granted),
            ],
        }
    }
}
