//! How a systemd drop-in holds a profile, and what it leaves open. The export writes this plan down.

mod calls;
mod commands;
mod network;
mod paths;

use crate::baseline::{DROP_IN, Service};
use crate::derive::enforcement::{Enforcer, Shortfall};
use crate::derive::{Granted, Proposal};
use crate::posture::{Axis, Posture};

pub use self::calls::socket_families;
pub use self::network::{Firewall, HostRule, Network, RESOLVED};
pub use self::paths::{Placement, is_run, written_in_run};

pub struct Plan<'a> {
    proposal: &'a Proposal,
    granted: &'a Granted<'a>,
    approved: Posture,
    /// The unit that the drop-in is for; none where the baseline is of another platform.
    pub unit: Option<&'a Service>,
}

pub fn shortfalls(_target: Enforcer, proposal: &Proposal, granted: &Granted<'_>) -> Vec<Shortfall> {
    let plan = Plan::new(proposal, granted);
    let mut shortfalls = plan.command_shortfalls();
    shortfalls.extend(plan.undone_later());
    shortfalls.extend(plan.call_shortfalls());
    shortfalls.extend(plan.network_shortfalls());
    shortfalls.extend(if plan.is_a_users() {
        plan.shortfalls_of_a_user()
    } else {
        plan.path_shortfalls()
    });
    shortfalls
}

impl<'a> Plan<'a> {
    pub fn new(proposal: &'a Proposal, granted: &'a Granted<'a>) -> Self {
        let approved = granted.posture(&proposal.baseline, proposal.arch);
        Self { proposal, granted, approved, unit: proposal.baseline.deployment.unit() }
    }

    /// Whether all of the baseline stays in force under the new drop-in, which replaces an earlier one.
    pub fn keeps_baseline(&self) -> bool {
        self.unit.is_some_and(|unit| unit.earlier_export.is_none())
    }

    pub fn is_a_users(&self) -> bool {
        self.unit.is_some_and(|unit| unit.is_a_users)
    }

    fn shortfalls_of_a_user(&self) -> Vec<Shortfall> {
        let files = "Writes are NOT limited: a user's manager can do that only in a user namespace, which \
            changes the owners that the service sees. Run it as a system unit with User=.";
        let manager = "The service may connect to Unix sockets, so it can ask its user's manager to start a \
            unit outside these limits.";
        let manager = || Shortfall::partial(Axis::Seccomp, "users-manager", manager);
        let files = Shortfall::none(Axis::Filesystem, "user-unit", files);
        [files].into_iter().chain(self.reaches_local_services().then(manager)).collect()
    }

    /// Whether the service starts as root. It also does when another platform's baseline gives its user only
    /// by name, since the drop-in then sets no user.
    fn starts_as_root(&self) -> bool {
        let uid = self.proposal.baseline.user.uid;
        match self.unit {
            Some(unit) => uid == Some(0) || unit.skips_user,
            None => uid.is_none_or(|uid| uid == 0),
        }
    }

    fn undone_later(&self) -> impl Iterator<Item = Shortfall> {
        let later = self.unit.into_iter().flat_map(|unit| &unit.later_drop_ins);
        later.flat_map(|(name, axes)| {
            axes.iter().map(move |axis: &Axis| {
                let what = format!(
                    "The drop-in {name} applies after {DROP_IN} and has settings for {axis}, which \
                     may undo the profile; rename it so that it sorts earlier."
                );
                Shortfall::partial(*axis, "later-drop-in", what).leaving([*axis])
            })
        })
    }
}
