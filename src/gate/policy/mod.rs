//! The policy: rules from outside the request, which the author of a change cannot lower.

mod ban;
mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use strum::IntoEnumIterator;

use self::ban::Ban;
use super::{Failure, GateRule};
use crate::derive::enforcement::Level;
use crate::input::matches_pattern;
use crate::posture::{Axis, RiskLevel};
use crate::review::Terms;
use crate::workspace::Workspace;

#[derive(Debug, Default)]
pub struct Policy {
    /// Its own file and that of its signers.
    pub files: Vec<PathBuf>,
    /// What every command judges the verdicts by.
    pub terms: Terms,
    limits: Limits,
    workloads: BTreeMap<String, Limits>,
    /// From the command line. It holds for every workload.
    risk_cap: Option<RiskLevel>,
    never: Vec<Ban>,
    /// The workloads that a project may leave out of the review. None without a policy file.
    exempt: Option<Vec<String>>,
}

/// What one workload may have its own of.
#[derive(Clone, Debug, Default)]
struct Limits {
    max_risk: Option<RiskLevel>,
    enforced: Vec<Axis>,
}

impl Policy {
    /// The lower of two limits counts.
    pub fn limit_risk(&mut self, most: Option<RiskLevel>) {
        self.risk_cap = most;
    }

    pub fn lets_a_project_exempt(&self, workload: &str) -> bool {
        self.exempt.as_ref().is_none_or(|patterns| {
            patterns.iter().any(|pattern| matches_pattern(pattern, workload))
        })
    }

    /// The names under `workloads`.
    pub fn named_workloads(&self) -> impl Iterator<Item = &str> {
        self.workloads.keys().map(String::as_str)
    }

    /// All of these hold. `is_deployed` says whether a name is that of any deployed workload, so that
    /// renaming a request does not earn it another workload's limits.
    fn limits_of(&self, workspace: &Workspace, is_deployed: impl Fn(&str) -> bool) -> Vec<&Limits> {
        let name = workspace.name();
        let deployed = workspace.proposal().baseline.name.as_ref();
        let (by_request, by_deployment) =
            (self.workloads.get(&name), deployed.and_then(|name| self.workloads.get(name)));
        let has_its_own = by_deployment.is_some() || by_request.is_some() && !is_deployed(&name);
        let general = (!has_its_own).then_some(&self.limits);
        [by_request, by_deployment, general].into_iter().flatten().collect()
    }

    /// What the profile, as reviewed so far, breaks of `max_risk`, `never` and `enforced`.
    pub fn breaches(
        &self,
        workspace: &Workspace,
        is_deployed: impl Fn(&str) -> bool,
    ) -> Vec<Failure> {
        let limits = self.limits_of(workspace, is_deployed);
        let max_risk = limits.iter().filter_map(|own| own.max_risk).chain(self.risk_cap).min();
        let enforced = Vec::from_iter(
            Axis::iter().filter(|axis| limits.iter().any(|own| own.enforced.contains(axis))),
        );
        let has_rules = max_risk.is_some() || !enforced.is_empty() || !self.never.is_empty();
        if !has_rules || !workspace.proposal().obstacles.is_empty() {
            return Vec::new();
        }
        let (profile, mut failures) = (workspace.profile(), Vec::new());
        let risk = &profile.assessment.risk;
        failures.extend(max_risk.filter(|most| risk.level > *most).map(|most| {
            let message =
                format!("the residual risk is {}, above {most}. {}", risk.level, risk.reason);
            Failure::of(workspace, GateRule::RiskTooHigh, message)
        }));
        let enforcement = profile.enforcement();
        for ban in &self.never {
            let banned = ban.within(profile.proposal);
            for item in profile.granted.items().filter(|item| banned.is_granted_by(item)) {
                let message = format!("{} is granted, and the policy says never {ban}", item.id);
                failures.push(Failure::of(workspace, GateRule::Policy, message).on(&item.id));
            }
            let mut ways = enforcement.shortfalls.iter();
            let way = ways.find(|way| way.open.iter().any(|open| banned.is_reached_through(open)));
            failures.extend(way.map(|way| {
                let message =
                    format!("the policy says never {ban}, and it may be reached. {}", way.what);
                Failure::of(workspace, GateRule::Policy, message).then(
                    "change the deployment so that it is blocked, or set a `target` that blocks it",
                )
            }));
        }
        for axis in enforced.into_iter().filter(|axis| enforcement.level(*axis) != Level::Full) {
            let open: Vec<_> =
                enforcement.on(axis).map(|shortfall| shortfall.what.as_str()).collect();
            let message = format!(
                "the policy wants {axis} enforced in full, and {} does not. {}",
                enforcement.target,
                open.join(" ")
            );
            let next = "set a `target` in the request that enforces it";
            failures.push(Failure::of(workspace, GateRule::Policy, message).then(next));
        }
        failures
    }
}
