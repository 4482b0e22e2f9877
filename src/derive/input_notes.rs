//! Notes that come straight from the inputs.

use super::phrases::{sentence, short_list};
use super::{Inputs, Note, NoteId};
use crate::posture::{Axis, Egress};

pub fn of_inputs(inputs: &Inputs<'_>) -> Vec<Note> {
    let (baseline, behavior) = (inputs.baseline, inputs.behavior);
    let mut notes = Vec::new();
    notes.extend(baseline.exposures.iter().map(|exposure| {
        Note::new(
            NoteId::HostAccess,
            format!("The deployment {} ({}).", exposure.what, exposure.origin),
        )
    }));
    notes.extend(baseline.unknowns.iter().map(|unknown| Note {
        axis: unknown.axis,
        ..Note::with_remedy(NoteId::BaselineUnknown, &unknown.what, &unknown.remedy)
    }));
    notes.extend(
        behavior
            .gaps
            .iter()
            .map(|gap| Note::with_remedy(NoteId::EvidenceIncomplete, &gap.what, &gap.remedy)),
    );
    notes.extend(behavior.remarks.iter().map(|remark| Note {
        id: NoteId::EvidenceRemark,
        axis: remark.axis,
        text: sentence(&remark.text),
        citations: remark.citations.clone(),
    }));
    if !behavior.listeners.is_empty() {
        notes.push(Note::on(
            NoteId::Listens,
            Axis::Egress,
            format!(
                "It listens on {}; inbound traffic is not egress.",
                short_list(behavior.listeners.keys())
            ),
        ));
    }
    if baseline.understood.is_none() {
        let text = "No baseline is given, so nothing shows that this profile is as strict as today's sandbox.";
        notes.push(Note::new(NoteId::NoBaseline, text));
    }
    if inputs.request.runtime.arch.or(behavior.arch).is_none() {
        notes.push(Note::on(
            NoteId::AssumedArchitecture,
            Axis::Seccomp,
            format!(
                "Nothing tells the architecture, so {} is assumed; `runtime.arch` sets it.",
                inputs.arch
            ),
        ));
    }
    for clause in &inputs.threat.not_understood {
        notes.push(Note::new(
            NoteId::ThreatNotUnderstood,
            format!(
                "This part of the threat context was not understood and changes nothing; \
             weigh it yourself: \"{clause}\"."
            ),
        ));
    }
    if inputs.request.had_secret {
        notes.push(Note::new(
            NoteId::SecretInRequest,
            "A token-shaped value in the request was replaced. \
             Name a secret by its mount path or handle.",
        ));
    }
    notes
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
