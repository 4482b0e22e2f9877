//! Whether the review is finished and current.

use super::{Failure, GateRule, Outcome, image, signatures};
use crate::derive::phrases::count;
use crate::derive::{ItemId, Note, NoteId};
use crate::review::{Discount, Manner, Status};
use crate::workspace::Workspace;

pub fn check(workspace: &Workspace) -> Outcome {
    let (proposal, assessment, review) =
        (workspace.proposal(), workspace.assessment(), workspace.review());
    let fail = |rule, message| Failure::of(workspace, rule, message);
    let mut failures = Vec::<Failure>::new();
    for obstacle in &proposal.obstacles {
        failures.push(
            fail(GateRule::Stop, format!("{}: {}", proposal.decision, obstacle.what))
                .then(&obstacle.remedy),
        );
    }
    let (signed, explained) = signatures::check(workspace);
    for (item, status) in assessment.blockers(proposal) {
        let mut why = assessment.objections(item, review);
        let stances = assessment.weigh(item, review);
        let is_too_old = |(_, why): &(_, Discount<'_>)| matches!(why, Discount::TooOld(_));
        let rule = if !status.is_open() {
            GateRule::OpenItem
        } else if !stances.expired.is_empty() || stances.discounted.iter().any(is_too_old) {
            GateRule::Expired
        } else if !stances.status(item, proposal.approvals).is_open() {
            why.push(format!("the policy asks for {}", count(assessment.approvals, "approval")));
            GateRule::Policy
        } else {
            GateRule::OpenItem
        };
        // The sign-off is last. It waits for the policy too, where nothing else has opened an item.
        let follows_the_policy = item.id == ItemId::SignOff
            && status == Status::Stale
            && (!explained.is_empty() || !failures.is_empty())
            && failures.iter().all(|failure| failure.rule == GateRule::Policy);
        let rule =
            if follows_the_policy && rule == GateRule::OpenItem { GateRule::Policy } else { rule };
        let is_told = explained.contains(&item.id) || (follows_the_policy && failures.is_empty());
        let needs_recording = item.id == ItemId::SignOff && assessment.awaits_recording(review);
        why.extend(needs_recording.then(|| "nothing was recorded from this image".into()));
        let fail = |rule, message| match needs_recording {
            true => fail(rule, message).then_record(workspace),
            false => fail(rule, message),
        };
        if !is_told {
            let why = if why.is_empty() { String::new() } else { format!(": {}", why.join("; ")) };
            failures.push(fail(rule, format!("{} is {status}{why}", item.id)).on(&item.id));
        }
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
    let may_be_carried =
        review.sign_offs().any(|sign_off| sign_off.manner() == Manner::WithRebuilds);
    let carried = if may_be_carried { workspace.profile().carried() } else { Vec::new() };
    // The sign-off cannot cover what the baseline's files do not tell.
    let unknowns = (baseline.unknowns.iter())
        .map(|one| Note::with_remedy(NoteId::BaselineUnknown, &one.what, &one.remedy));
    let mut outcome = Outcome { failures, ..Outcome::default() };
    outcome.notes.add(None, assessment.notes.iter().cloned());
    outcome.note(NoteId::RebuildCarried, carried);
    outcome.notes.add(None, unknowns);
    outcome.extend(signed);
    outcome
}
