//! Findings that come straight from the inputs.

use super::phrases::{sentence, short_list};
use super::{Finding, Inputs};
use crate::posture::Axis;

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
