//! The policy: rules from outside the request, which the author of a change cannot lower.

mod ban;
mod file;
mod signatures;

use std::time::{Duration, SystemTime};

use self::ban::Ban;
use super::{Failure, GateRule, Outcome};
use crate::derive::ItemId;
use crate::derive::enforcement::Level;
use crate::derive::phrases::{count, list};
use crate::input::matches_pattern;
use crate::posture::{Axis, RiskLevel};
use crate::review::{AllowedSigners, Day, Event, Profile, Terms};
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct Policy {
    signers: Option<AllowedSigners>,
    approvals: usize,
    max_risk: Option<RiskLevel>,
    max_age: Option<Duration>,
    never: Vec<Ban>,
    enforced: Vec<Axis>,
    /// The workloads that a project may leave out of the review. None without a policy file.
    exempt: Option<Vec<String>>,
}

impl Policy {
    /// The lower of two limits counts.
    pub fn limit_risk(&mut self, most: Option<RiskLevel>) {
        self.max_risk = self.max_risk.into_iter().chain(most).min();
    }

    pub fn lets_a_project_exempt(&self, workload: &str) -> bool {
        self.exempt.as_ref().is_none_or(|patterns| {
            patterns.iter().any(|pattern| matches_pattern(pattern, workload))
        })
    }

    pub(super) fn check(&self, workspace: &Workspace) -> Outcome {
        let profile = workspace.profile();
        let terms = Terms { least_approvals: self.approvals, ..workspace.assessment().terms };
        let mut outcome = signatures::check(workspace, self.signers.as_ref(), terms);
        outcome.failures.extend(self.too_few_approvals(workspace, terms));
        outcome.failures.extend(self.too_old(workspace, &profile, terms));
        let risk = &profile.assessment.risk;
        outcome.failures.extend(self.max_risk.filter(|most| risk.level > *most).map(|most| {
            let message =
                format!("the residual risk is {}, above {most}. {}", risk.level, risk.reason);
            Failure::of(workspace, GateRule::RiskTooHigh, message)
        }));
        for item in profile.granted.items() {
            outcome.failures.extend(self.never.iter().filter(|ban| ban.is_broken_by(item)).map(
                |ban| {
                    let message =
                        format!("{} is granted, and the policy says never {ban}", item.id);
                    Failure::of(workspace, GateRule::Policy, message).on(&item.id)
                },
            ));
        }
        let enforcement = profile.enforcement();
        for ban in &self.never {
            let mut shortfalls = enforcement.on(Axis::Egress);
            let way =
                shortfalls.find(|way| way.open.iter().any(|open| ban.is_broken_through(open)));
            outcome.failures.extend(way.map(|way| {
                let message =
                    format!("the policy says never {ban}, and it may be reached. {}", way.what);
                Failure::of(workspace, GateRule::Policy, message)
                    .then("close that gap, or set a `target` that has none")
            }));
        }
        for axis in self.enforced.iter().filter(|axis| enforcement.level(**axis) != Level::Full) {
            let open: Vec<_> =
                enforcement.on(*axis).map(|shortfall| shortfall.what.as_str()).collect();
            let message = format!(
                "the policy wants {axis} enforced in full, and {} does not. {}",
                enforcement.target,
                open.join(" ")
            );
            let next = "set a `target` in the request that enforces it";
            outcome.failures.push(Failure::of(workspace, GateRule::Policy, message).then(next));
        }
        outcome
    }

    /// The items that the request takes as settled, and that would not be with the policy's quorum.
    fn too_few_approvals(&self, workspace: &Workspace, terms: Terms) -> Vec<Failure> {
        let proposal = workspace.proposal();
        if self.approvals <= proposal.approvals {
            return Vec::new();
        }
        let stricter = workspace.assess(workspace.review(), terms);
        let both = workspace.assessment().statuses(proposal).zip(&stricter.standings);
        let short =
            both.filter(|((_, status), standing)| !status.is_open() && *status != standing.status);
        let failure = |((item, _), _): ((&crate::derive::Item, _), _)| {
            let message = format!(
                "the policy asks for {}, which {} lacks",
                count(self.approvals, "approval"),
                item.id
            );
            let next = format!(
                "set `review: {{approvals: {}}}` in the request, and review it again",
                self.approvals
            );
            Failure::of(workspace, GateRule::Policy, message).on(&item.id).then(next)
        };
        short.map(failure).collect()
    }

    fn too_old(
        &self,
        workspace: &Workspace,
        profile: &Profile<'_>,
        terms: Terms,
    ) -> Option<Failure> {
        let (longest, sign_offs) = (self.max_age?, profile.sign_offs());
        let quorum = terms.least_approvals.max(profile.proposal.approvals);
        // A date in the future would never grow old. A day's grace allows for a clock that runs ahead.
        let latest =
            terms.today.max(Day::of(SystemTime::now() + Duration::from_secs(24 * 60 * 60)));
        let is_fresh =
            |event: &&Event| event.day() <= latest && terms.today.since(event.day()) <= longest;
        let (fresh, old): (Vec<&Event>, Vec<&Event>) = sign_offs.into_iter().partition(is_fresh);
        (fresh.len() < quorum && !old.is_empty()).then(|| {
            let dates =
                list(old.iter().map(|event| format!("{} on {}", event.reviewer, event.day())));
            let days = count((longest.as_secs() / (24 * 60 * 60)) as usize, "day");
            let message = format!(
                "the sign-off by {dates} is not from the last {days}, as the policy's max_age asks"
            );
            Failure::of(workspace, GateRule::Expired, message).on(&ItemId::SignOff)
        })
    }
}
