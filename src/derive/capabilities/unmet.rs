//! Findings on capabilities that the workload may need, and that no item grants.

use super::needs;
use crate::catalog::CapabilitySet;
use crate::derive::phrases::{sentence, short_list};
use crate::derive::{Finding, Inputs};
use crate::evidence::PrivilegedAct;
use crate::input::Edition;
use crate::posture::Axis;

pub fn findings(inputs: &Inputs<'_>, proposed: CapabilitySet) -> Vec<Finding> {
    let (behavior, baseline) = (inputs.behavior, inputs.baseline);
    let mut findings = Vec::new();
    let mut told = proposed;
    // Only a version 1 request can have a need for which no item was proposed.
    for need in needs::checked(behavior, baseline) {
        let (act, capability) = (need.act, need.capability);
        if told.contains(capability) {
            continue;
        }
        told.insert(capability);
        let old = act.in_first_edition().map(|(old, _)| old).filter(|old| proposed.contains(*old));
        let verb = if act.doubt.is_some() { "may take" } else { "takes" };
        findings.push(about(act, &match old {
            Some(old) => format!("{capability} would do in place of {old}, and `version: 2` proposes that."),
            None => format!(
                "That {verb} {capability}, which this version leaves out: set `version: 2`, or state it \
                 under `needs.capabilities`."
            ),
        }));
    }
    let needless = |act: &&PrivilegedAct| act.is_needless() && proposed.contains(act.capability);
    if !inputs.policy.applies(Edition::Second) {
        let advice = "That takes no capability, and `version: 2` grants none for it.";
        let acts = behavior.privileged_acts.iter().filter(needless);
        findings.extend(acts.map(|act| about(act, advice)));
    }
    let dropped = baseline.ambient_capabilities.without(told);
    if !dropped.is_empty() {
        let text = format!(
            "The baseline gives the workload {} as ambient, and no recorded act shows the need, so \
             the profile drops that. If it does need one, state it under `needs.capabilities`.",
            short_list(dropped.iter())
        );
        findings.push(Finding::on(Axis::Capabilities, text));
    }
    for act in behavior.ambient_acts.iter().filter(|act| act.doubt.is_none() && !act.is_needless())
    {
        if !told.contains(act.capability)
            && act.substitute().is_none_or(|other| !told.contains(other))
        {
            told.insert(act.capability);
            findings.push(about(act, &format!(
                "That user is not known to hold {}, so a group, access list or limit is taken to allow \
                 it. If not, state the capability under `needs.capabilities`.",
                act.capability
            )));
        }
    }
    findings
}

fn about(act: &PrivilegedAct, advice: &str) -> Finding {
    const MOST_CITED: usize = 5;
    Finding {
        citations: act.seen.citations.iter().take(MOST_CITED).cloned().collect(),
        ..Finding::on(
            Axis::Capabilities,
            format!("In the recording, {} {advice}", sentence(&act.what)),
        )
    }
}
