//! Findings that come straight from the inputs.

use super::phrases::{sentence, short_list};
use super::{Finding, Inputs};
use crate::posture::{Axis, Egress};

pub fn of_inputs(inputs: &Inputs<'_>) -> Vec<Finding> {
    let (baseline, behavior) = (inputs.baseline, inputs.behavior);
    let with_remedy =
        |what: &str, remedy: &str| format!("{} To settle it: {}", sentence(what), sentence(remedy));
    let mut findings = Vec::new();
    findings.extend(baseline.exposures.iter().map(|exposure| {
        Finding::general(format!("The deployment {} ({}).", exposure.what, exposure.origin))
    }));
    findings.extend(baseline.unknowns.iter().map(|unknown| Finding {
        axis: unknown.axis,
        ..Finding::general(with_remedy(&unknown.what, &unknown.remedy))
    }));
    findings.extend(
        behavior.gaps.iter().map(|gap| Finding::general(with_remedy(&gap.what, &gap.remedy))),
    );
    findings.extend(behavior.remarks.iter().map(|remark| Finding {
        axis: remark.axis,
        text: sentence(&remark.text),
        citations: remark.citations.clone(),
    }));
    if !behavior.listeners.is_empty() {
        findings.push(Finding::on(
            Axis::Egress,
            format!(
                "It listens on {}; inbound traffic is not egress.",
                short_list(behavior.listeners.keys())
            ),
        ));
    }
    if baseline.understood.is_none() {
        let text = "No baseline is given, so nothing shows that this profile is as strict as today's sandbox.";
        findings.push(Finding::general(text));
    }
    if inputs.request.runtime.arch.or(behavior.arch).is_none() {
        findings.push(Finding::on(
            Axis::Seccomp,
            format!(
                "Nothing tells the architecture, so {} is assumed; `runtime.arch` sets it.",
                inputs.arch
            ),
        ));
    }
    for clause in &inputs.threat.not_understood {
        findings.push(Finding::general(format!(
            "This part of the threat context was not understood and changes nothing; \
             weigh it yourself: \"{clause}\"."
        )));
    }
    if inputs.request.had_secret {
        findings.push(Finding::general(
            "A token-shaped value in the request was replaced. \
             Name a secret by its mount path or handle.",
        ));
    }
    findings
}

/// Where the threat context disagrees with the baseline or the evidence. The stricter control wins.
pub fn conflicts(inputs: &Inputs<'_>) -> Vec<String> {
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
        (&threat.forbids_inbound, inputs.baseline.publishes_ports, "publishes ports"),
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
