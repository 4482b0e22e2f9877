//! Whether the approval rests on signed events alone, and none of them is missing.

use std::collections::HashSet;

use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::gate::{Failure, GateRule, Outcome};
use crate::review::{AllowedSigners, Distrust, Event, Review, Terms};
use crate::workspace::Workspace;

const RESTORE: &str = "restore the review file from version control";
const SIGN_AGAIN: &str = "have its reviewer give it again with --key, \
    with a key that the policy's signers list under that name";

pub fn check(workspace: &Workspace, signers: Option<&AllowedSigners>, terms: Terms) -> Outcome {
    let (proposal, review) = (workspace.proposal(), workspace.review());
    let distrusted = signers.map(|signers| signers.distrusted(review)).unwrap_or_default();
    let distrusted_ids: HashSet<_> = distrusted.iter().map(|(event, _)| &event.id).collect();
    let is_trusted =
        |event: &&Event| event.signature.is_some() && !distrusted_ids.contains(&event.id);
    let sign_offs: Vec<_> =
        workspace.profile().sign_offs().into_iter().filter(is_trusted).collect();
    let (covered, missing) = review.covered_by(&sign_offs);
    let fail = |message| Failure {
        file: workspace.review_path().into(),
        ..Failure::of(workspace, GateRule::Unsigned, message)
    };

    let mut outcome = Outcome::default();
    if !missing.is_empty() {
        let message = format!(
            "the signed sign-off covers {} that the review file no longer holds as it was",
            count(missing.len(), "event")
        );
        if signers.is_some() {
            outcome.failures.push(fail(message).then(RESTORE));
        } else {
            outcome.findings.push(crate::derive::phrases::sentence(&message));
        }
    }
    if distrusted.is_empty() {
        return outcome;
    }
    // An untrusted event from before a signed sign-off may stay in the file, if no item's
    // status depends on it.
    let trusted: Review = review.events().into_iter().filter(is_trusted).cloned().collect();
    let (of_all, of_trusted) = (workspace.assess(review, terms), workspace.assess(&trusted, terms));
    let both = of_all.statuses(proposal).zip(&of_trusted.standings);
    let changed: Vec<_> = both
        .filter(|((_, status), other)| *status != other.status)
        .map(|((item, _), _)| &item.id)
        .collect();
    let changed_ids: HashSet<_> = changed.iter().map(ToString::to_string).collect();
    let amendments_differ = review.amendments() != trusted.amendments();
    let failures_before = outcome.failures.len();
    for (event, why) in &distrusted {
        let matters = if event.verdict_kind().is_some() {
            changed_ids.contains(&event.item)
        } else {
            amendments_differ
        };
        if matters || *why == Distrust::Edited || !covered.contains(event.id.as_str()) {
            let message = format!(
                "on {}, the event \"{} {}\" of {} {why}",
                event.item,
                event.reviewer,
                event.describe(),
                event.day()
            );
            let next = match why {
                Distrust::Edited => RESTORE,
                _ if matters => SIGN_AGAIN,
                _ => "sign off again with --key, which covers it",
            };
            outcome
                .failures
                .push(Failure { item: Some(event.item.clone()), ..fail(message).then(next) });
        }
    }
    // An event may bear on another item than its own, as the reject of a path that was narrowed does.
    if outcome.failures.len() == failures_before {
        let rests_on_them = |id: &&ItemId| {
            fail(format!("{id} is not settled by signed events alone")).on(id).then(SIGN_AGAIN)
        };
        outcome.failures.extend(changed.iter().map(rests_on_them));
    }
    outcome
}
