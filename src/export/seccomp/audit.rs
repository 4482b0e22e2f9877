//! The filter of audit mode: it logs what the profile would refuse, and refuses only what the baseline does.

use crate::baseline::{Origin, Setting};
use crate::catalog::{Engine, Syscall};
use crate::posture::{Action, ArgumentSet, Axis, FilterRule, Seccomp, engine_filter};
use crate::review::Profile;

pub const NOTICE: &str = "AUDIT MODE: this logs the calls that the profile would refuse, and refuses only those \
    that the baseline does. Give `sandbox-harden replay` what `recorder/collect` gathers, or the kernel's log; unless auditd or \
    journald keeps that log, the kernel drops all but ten records in five seconds.";

/// The kernel takes a filter of 4096 instructions, and a condition costs several.
const MOST_CONDITIONS: usize = 128;

pub fn filter(profile: &Profile<'_>) -> Seccomp {
    let (baseline, arch) = (&profile.proposal.baseline, profile.proposal.arch);
    // This filter takes the place of the engine's, which a workload has unless its baseline says otherwise.
    let floor = match baseline.origin(&Setting::Axis(Axis::Seccomp)) {
        Origin::Unstated => {
            &engine_filter(Engine::Docker, Engine::Docker.default_capabilities(), arch)
        }
        _ => &baseline.posture.seccomp,
    };
    let mut filter =
        Seccomp::new(if floor.default.lets_run() { Action::Log } else { refusal(floor.default) });
    for call in Syscall::on(arch) {
        let granted = profile.posture.seccomp.allowed(call);
        let mut add = |action: Action, arguments: &ArgumentSet| {
            if action != filter.default {
                arguments
                    .clauses()
                    .iter()
                    .for_each(|when| filter.add(call, FilterRule { action, when: *when }));
            }
        };
        let allowed_today = floor.allowed(call);
        let logged = allowed_today.minus(&granted);
        let is_exact = allowed_today.within(&logged.union(&granted));
        if is_exact && logged.clauses().len() <= MOST_CONDITIONS {
            add(Action::Allow, &granted);
            add(Action::Log, &logged);
        } else {
            add(Action::Log, &allowed_today.union(&granted));
        }
        for rule in floor.rules_for(call).iter().filter(|rule| !rule.action.lets_run()) {
            add(refusal(rule.action), &ArgumentSet::from_iter([rule.when]).minus(&granted));
        }
    }
    filter
}

/// An export names no tracer or supervisor to ask.
fn refusal(action: Action) -> Action {
    if matches!(action, Action::Trace | Action::Notify) { Action::EPERM } else { action }
}
