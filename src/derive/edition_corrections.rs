//! The calls that only a later edition grants. A version 1 request gets a finding about them instead.

use super::call_needs;
use super::call_sorter::{Calls, Sorter};
use super::phrases::list;
use super::{Coverage, Finding, Inputs, Item, Policy, Showing};
use crate::catalog::{CallSet, Syscall};
use crate::input::Edition;
use crate::posture::{Axis, Seccomp, Target};

/// Podman's init process exits without these, and does without the rest of its set.
const VITAL_TO_PODMAN_INIT: [&str; 2] = ["read", "signalfd4"];

/// Calls missing from the allowlist that Podman's init process needs to start. Every edition allows them.
pub fn corrections(inputs: &Inputs<'_>, allowlist: &Calls, ordinary: &Seccomp) -> Calls {
    let floor = &inputs.baseline.posture.seccomp;
    let is_missing = |call: Syscall| !allowlist.contains_key(&call) && floor.allowed(call).is_any();
    (call_needs::of_podman_init(inputs, ordinary).into_iter())
        .filter(|need| VITAL_TO_PODMAN_INIT.contains(&need.call.name()) && is_missing(need.call))
        .map(|need| (need.call, need.grant))
        .collect()
}

pub fn findings(
    inputs: &Inputs<'_>,
    others: &[Item],
    allowlist: &Item,
    ordinary: &Seccomp,
) -> Vec<Finding> {
    if inputs.policy.completes_calls {
        return Vec::new();
    }
    let later = Inputs { policy: Policy::of(Edition::Second), ..*inputs };
    let sorted = Sorter::of(&later, others, ordinary, &mut Vec::new());
    let is_lacking = |call: &Syscall| allowlist.calls().all(|(granted, _)| granted != *call);
    let is_for_runc =
        |call: &Syscall| CallSet::NewerRuntime.calls(inputs.arch).any(|(known, _)| known == *call);
    let (for_runc, for_workload): (Vec<_>, Vec<_>) =
        sorted.allowlist.into_keys().filter(is_lacking).partition(is_for_runc);

    let mut texts = Vec::new();
    if !allowlist.corrections.is_empty() {
        texts.push(format!(
            "Podman's init process cannot start without {}, so that is allowed too, also under an earlier verdict.",
            list(&allowlist.corrections)
        ));
    }
    if !for_workload.is_empty() {
        texts.push(format!(
            "The workload may also need {}, which this list leaves out. Version 2 allows them.",
            list(for_workload)
        ));
    }
    let unseen = list(Coverage::of(inputs).showing(Showing::NotSeen).map(|covered| covered.phase));
    if inputs.has_recording() && !unseen.is_empty() {
        texts.push(format!(
            "No recording shows its {unseen}, whose calls this list may refuse. Version 2 proposes a margin for them."
        ));
    }
    if !for_runc.is_empty() && inputs.target != Target::Systemd {
        texts.push(format!(
            "runc 1.5 may fail to start the workload without {}. Version 2 allows what it calls.",
            list(for_runc)
        ));
    }
    texts.into_iter().map(|text| Finding::on(Axis::Seccomp, text)).collect()
}
