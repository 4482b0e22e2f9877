//! The counts behind the tabs, the titles and the bars, made once for each state of the review.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::tab::View;
use crate::catalog::{CapabilitySet, Syscall};
use crate::derive::ItemId;
use crate::derive::enforcement::{Enforcement, Level, Scope, Shortfall};
use crate::derive::phrases::count;
use crate::posture::{Axis, Egress};
use crate::review::{Briefing, ReviewerKey, Status};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub total: usize,
    pub open: usize,
    /// Open, and the reviewer at the keyboard has yet to judge them.
    pub awaiting: usize,
    pub disputed: usize,
    pub relaxed: usize,
}

impl Tally {
    fn of(status: Status, is_awaiting: bool) -> Self {
        Self {
            total: 1,
            open: status.is_open().into(),
            awaiting: is_awaiting.into(),
            disputed: (status == Status::Disputed).into(),
            relaxed: (status == Status::Relaxed).into(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            total: self.total + other.total,
            open: self.open + other.open,
            awaiting: self.awaiting + other.awaiting,
            disputed: self.disputed + other.disputed,
            relaxed: self.relaxed + other.relaxed,
        }
    }

    pub fn settled(self) -> usize {
        self.total - self.open
    }

    /// Those that need nothing more of the reviewer at the keyboard.
    pub fn done(self) -> usize {
        self.total - self.awaiting
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Self::plus)
    }
}

/// Where a workload's review stands, in a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    #[default]
    Unreadable,
    Stopped,
    Disputed,
    #[strum(to_string = "in review")]
    InReview,
    /// An item that no profile can do without, such as the allowlist or the sign-off, is rejected.
    Rejected,
    Approved,
}

/// How much one side allows on an axis.
pub struct Extent {
    pub words: String,
    /// None when it is unbounded.
    pub size: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Overview {
    /// None after a stop.
    enforcement: Option<Enforcement>,
    pub whole: Tally,
    by_view: [Tally; View::ALL.len()],
    pub baseline_calls: BTreeSet<Syscall>,
    pub granted_calls: BTreeSet<Syscall>,
    pub granted_capabilities: CapabilitySet,
    granted_hosts: usize,
    granted_paths: usize,
    is_root_granted: bool,
    pub stage: Stage,
    reviewer: Option<ReviewerKey>,
    briefing: OnceCell<Briefing>,
}

impl Overview {
    pub fn of(workspace: &Workspace, reviewer: &ReviewerKey) -> Self {
        let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
        let mut overview = Self {
            baseline_calls: proposal
                .baseline
                .posture
                .seccomp
                .allowed_calls(proposal.arch)
                .collect(),
            enforcement: assessment.enforcement.clone(),
            reviewer: Some(reviewer.clone()),
            ..Self::default()
        };
        for (position, (item, status)) in assessment.statuses(proposal).enumerate() {
            let tally = &mut overview.by_view[View::of(&item.id).place()];
            *tally = tally.plus(Tally::of(status, workspace.waits_for(reviewer, position)));
            if status.is_granted() {
                overview.granted_calls.extend(item.calls().map(|(call, _)| call));
            }
            match &item.id {
                _ if !status.is_granted() => {}
                ItemId::Capability(capability) => overview.granted_capabilities.insert(*capability),
                ItemId::Host(_) => overview.granted_hosts += 1,
                ItemId::Path(path) => {
                    overview.granted_paths += 1;
                    overview.is_root_granted |= path.is_root();
                }
                _ => {}
            }
        }
        overview.whole = overview.by_view.into_iter().sum();
        overview.stage = match overview.whole {
            _ if !proposal.obstacles.is_empty() => Stage::Stopped,
            Tally { disputed: 1.., .. } => Stage::Disputed,
            Tally { open: 1.., .. } => Stage::InReview,
            _ if assessment.blockers(proposal).next().is_some() => Stage::Rejected,
            _ => Stage::Approved,
        };
        overview
    }

    /// Made only for a screen that shows a sign-off.
    pub fn briefing(&self, workspace: &Workspace) -> &Briefing {
        self.briefing.get_or_init(|| {
            self.reviewer.as_ref().map(|key| workspace.briefing(key)).unwrap_or_default()
        })
    }

    pub fn shortfalls(&self) -> impl Iterator<Item = &Shortfall> {
        self.enforcement.iter().flat_map(|enforcement| &enforcement.shortfalls)
    }

    pub fn level(&self, axis: Axis) -> Level {
        self.enforcement.as_ref().map_or(Level::None, |enforcement| enforcement.level(axis))
    }

    /// The axes that the target does not enforce in full.
    pub fn gaps(&self) -> impl Iterator<Item = Axis> {
        Axis::iter().filter(|axis| self.level(*axis) != Level::Full)
    }

    /// Whether the target refuses this, given that the profile does not grant it.
    pub fn blocks(&self, id: &ItemId) -> bool {
        self.enforcement.as_ref().is_some_and(|enforcement| enforcement.blocks(id))
    }

    /// How much the target refuses of all that the profile does not grant on the axis.
    pub fn blocks_the_rest(&self, axis: Axis) -> Level {
        let on_axis = self.shortfalls().filter(|shortfall| shortfall.axis == axis);
        let level =
            |open: &Scope| if *open == Scope::Axis(axis) { Level::None } else { Level::Partial };
        on_axis.flat_map(|shortfall| &shortfall.open).map(level).max().unwrap_or(Level::Full)
    }

    pub fn tally(&self, view: View) -> Tally {
        self.by_view[view.place()]
    }

    /// The baseline's, then the proposal's as reviewed so far.
    pub fn extents(&self, axis: Axis, workspace: &Workspace) -> [Extent; 2] {
        let posture = &workspace.proposal().baseline.posture;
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
                [unbounded("any host"), hosts(self.granted_hosts)]
            }
            Axis::Egress => {
                [hosts(posture.egress.destinations().count()), hosts(self.granted_hosts)]
            }
            Axis::Filesystem => [
                paths(!posture.filesystem.readonly, posture.filesystem.writable_paths.len()),
                paths(self.is_root_granted, self.granted_paths),
            ],
        }
    }
}
