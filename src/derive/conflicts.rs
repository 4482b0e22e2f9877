//! Where the threat context disagrees with the baseline or the evidence. The stricter control wins.

use super::Inputs;
use super::phrases::short_list;
use crate::posture::Egress;

pub fn between_inputs(inputs: &Inputs<'_>) -> Vec<String> {
    let (threat, floor) = (inputs.threat, &inputs.baseline.posture);
    let has_baseline = inputs.baseline.understood.is_some();
    let can_write = !floor.filesystem.readonly || !floor.filesystem.writable_paths.is_empty();
    let calls_out = threat.needs_egress.clone().or(threat.unbounded_egress.clone());
    let against_baseline = [
        (&threat.forbids_egress, floor.egress != Egress::None, "allows egress"),
        (&calls_out, floor.egress == Egress::None, "allows no egress"),
        (&threat.forbids_writes, can_write, "allows writes"),
        (&threat.needs_writes, !can_write, "allows no writes"),
        (&threat.forbids_capabilities, !floor.capabilities.is_empty(), "keeps capabilities"),
        (&threat.forbids_inbound, inputs.baseline.deployment.publishes_ports, "publishes ports"),
    ];
    let mut conflicts = Vec::new();
    for (clause, differs, stance) in against_baseline {
        if let Some(clause) = clause.as_ref().filter(|_| differs && has_baseline) {
            conflicts.push(format!(
                "The threat context says \"{clause}\" and the baseline {stance}; the stricter control wins."
            ));
        }
    }
    let listeners = inputs.behavior.listeners.keys();
    let reachable: Vec<_> = listeners
        .filter(|listener| {
            !listener.host.single_address().is_some_and(|address| address.is_loopback())
        })
        .collect();
    if let Some(clause) = threat.forbids_inbound.as_ref().filter(|_| !reachable.is_empty()) {
        conflicts.push(format!(
            "The threat context says \"{clause}\" and the workload listens on {}; the stricter control wins, \
             so an export may cut that traffic.",
            short_list(reachable)
        ));
    }
    conflicts
}
