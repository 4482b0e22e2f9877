//! Whether the review is finished and current, by the request's own rules.

use super::{Failure, GateRule, Outcome, image};
use crate::derive::ItemId;
use crate::derive::phrases::sentence;
use crate::workspace::Workspace;

pub fn check(workspace: &Workspace) -> Outcome {
    let (proposal, assessment, review) =
        (workspace.proposal(), workspace.assessment(), workspace.review());
    let fail = |rule, message| Failure::of(workspace, rule, message);
    let mut failures = Vec::new();
    for obstacle in &proposal.obstacles {
        failures.push(
            fail(GateRule::Stop, format!("{}: {}", proposal.decision, obstacle.what))
                .then(&obstacle.remedy),
        );
    }
    for (item, status) in assessment.blockers(proposal) {
        let has_expired = proposal
            .position(&item.id)
            .is_some_and(|at| assessment.standings[at].expired.is_some());
        let why =
            Some(assessment.objections(item, review).join("; ")).filter(|why| !why.is_empty());
        let message = format!(
            "{} is {status}{}",
            item.id,
            why.map(|why| format!(": {why}")).unwrap_or_default()
        );
        failures.push(
            fail(if has_expired { GateRule::Expired } else { GateRule::OpenItem }, message)
                .on(&item.id),
        );
        if let Some(signed) =
            assessment.other_signed_workload(review).filter(|_| item.id == ItemId::SignOff)
        {
            failures.push(fail(
                GateRule::OtherImage,
                format!("the last sign-off is for another workload, {signed}"),
            ));
        }
    }
    let baseline = &proposal.baseline;
    if let Some(pinned) =
        baseline.image_digest.as_ref().filter(|_| image::differs(proposal, baseline) == Some(true))
    {
        let failure =
            fail(GateRule::OtherImage, format!("the baseline deploys another image, {pinned}"));
        failures.push(
            failure.then("pin the reviewed image in the baseline, or record and review that one"),
        );
    }
    // The sign-off cannot cover what the baseline's files do not tell.
    let unknowns = baseline.unknowns.iter().map(|unknown| {
        format!("{} To settle it: {}", sentence(&unknown.what), sentence(&unknown.remedy))
    });
    let findings =
        assessment.findings.iter().map(|finding| finding.text.clone()).chain(unknowns).collect();
    Outcome { failures, findings }
}
