//! Whether the approval rests on signed events alone, and none of them is missing.

use indexmap::{IndexMap, IndexSet};

use super::{Failure, GateRule, Outcome};
use crate::derive::phrases::{count, sentence, short_list};
use crate::derive::{ItemId, NoteId};
use crate::review::{Discount, Distrust, Event};
use crate::workspace::Workspace;

const RESTORE: &str = "restore the review file from version control";

/// Also gives the open items that these failures explain.
pub fn check(workspace: &Workspace) -> (Outcome, IndexSet<&ItemId>) {
    let (proposal, assessment, review) =
        (workspace.proposal(), workspace.assessment(), workspace.review());
    let mut outcome = missing_events(workspace);
    let (mut explained, mut uncounted) = (IndexSet::new(), IndexMap::new());
    if review.distrusted().next().is_none() {
        return (outcome, explained);
    }
    for (item, _) in assessment.open_items(proposal) {
        let stances = assessment.weigh(item, review);
        for (grant, why) in &stances.discounted {
            let (event, why) = match *why {
                Discount::Distrusted(why) => (*grant, why),
                Discount::FollowedBy(event, why) => (event, why),
                Discount::TooOld(_) => continue,
            };
            explained.extend(stances.rejects.is_empty().then_some(&item.id));
            uncounted.insert(&event.id, (event, why));
        }
    }
    // A departed reviewer's amendment may stay, since the grants that it led to are judged again.
    let is_amendment_in_doubt = |event: &Event, why: &Distrust| {
        event.verdict_kind().is_none()
            && !matches!(why, Distrust::UnknownSigner(_))
            && review.amendments() != review.trusted_amendments()
    };
    for (event, why) in review.distrusted() {
        if *why == Distrust::Edited || is_amendment_in_doubt(event, why) {
            uncounted.insert(&event.id, (event, why));
        }
    }
    let mut by_cause = IndexMap::<_, Vec<&Event>>::new();
    for (event, why) in uncounted.into_values() {
        by_cause.entry((&event.author, why)).or_default().push(event);
    }
    let failures = by_cause.into_iter().map(|((_, why), events)| failure(workspace, &events, why));
    outcome.failures.extend(failures);
    (outcome, explained)
}

fn missing_events(workspace: &Workspace) -> Outcome {
    let mut sign_offs = workspace.profile().sign_offs();
    sign_offs.retain(|event| event.signature.is_some());
    let (mut outcome, (_, missing)) =
        (Outcome::default(), workspace.review().covered_by(&sign_offs));
    if !missing.is_empty() {
        let message = format!(
            "the signed sign-off covers {} that the review file no longer holds as it was",
            count(missing.len(), "event")
        );
        if workspace.assessment().terms.signers.is_some() {
            outcome.failures.push(in_review_file(workspace, message).then(RESTORE));
        } else {
            outcome.note(NoteId::MissingEvents, [sentence(&message)]);
        }
    }
    outcome
}

/// One failure for all that one reviewer did with one key.
fn failure(workspace: &Workspace, events: &[&Event], why: &Distrust) -> Failure {
    let items: IndexSet<_> = events.iter().map(|event| &event.item).collect();
    let first = events[0];
    let message = match events {
        [only] => format!("the event {} {why}", only.cite()),
        _ => format!(
            "{} by {} do not count, on {}: each {why}",
            count(events.len(), "event"),
            first.reviewer,
            short_list(&items)
        ),
    };
    let failure = Failure {
        item: (items.len() == 1).then(|| first.item.clone()),
        ..in_review_file(workspace, message)
    };
    if *why == Distrust::Edited {
        failure.then(RESTORE)
    } else {
        failure.by(who_can_act(workspace))
    }
}

/// The listed signers for whom something waits, or else all of them.
fn who_can_act(workspace: &Workspace) -> Vec<String> {
    let signers = workspace.assessment().terms.signers.iter().flat_map(|signers| signers.names());
    let has_work = |name: &&str| {
        (0..workspace.proposal().items.len()).any(|position| workspace.awaits(name, position))
    };
    let (awaited, others): (Vec<_>, Vec<_>) = signers.partition(has_work);
    if awaited.is_empty() { others } else { awaited }.into_iter().map(String::from).collect()
}

fn in_review_file(workspace: &Workspace, message: String) -> Failure {
    Failure {
        file: workspace.review_path().into(),
        ..Failure::of(workspace, GateRule::Unsigned, message)
    }
}
