//! What the review's past says of the present proposal.

use std::collections::BTreeSet;

use super::facts::{self, Kind};
use super::{Event, Facts, Fingerprints, Review};
use crate::derive::{Change, ItemId, Note, NoteId, Proposal};
use crate::posture::Host;

/// The items that a change puts in the place of its subject.
pub(super) fn results(change: &Change) -> Vec<ItemId> {
    match change {
        Change::Narrow { to, .. } => to.iter().cloned().map(ItemId::Path).collect(),
        Change::NameHost { host, name } => name
            .parse::<Host>()
            .map(|name| ItemId::Host(host.with_host(name)))
            .into_iter()
            .collect(),
        Change::Add(_) | Change::Store { .. } | Change::DropSet(_) => Vec::new(),
    }
}

/// Items of the last review that the proposal no longer has.
pub fn gone(proposal: &Proposal, review: &Review) -> Vec<String> {
    if proposal.items.is_empty() {
        return Vec::new();
    }
    let present: rustc_hash::FxHashSet<_> =
        proposal.items.iter().map(|item| item.id.to_string()).collect();
    let amended: BTreeSet<_> = review
        .amendments()
        .iter()
        .map(|amendment| amendment.change.subject().to_string())
        .collect();
    let last_sign_off = review.sign_offs().next_back();
    let is_news = |id: &&str| {
        let words = review.latest_words(id);
        let mut stances = words.iter().filter(|word| word.grants() || word.rejects());
        // Skip items that were already gone at the last sign-off.
        stances.any(|word| {
            last_sign_off.is_none_or(|last| lists(last, id) || word.place() > last.place())
        })
    };
    let absent = review.item_ids().filter(|id| !present.contains(*id) && !amended.contains(*id));
    absent.filter(is_news).map(str::to_string).collect::<BTreeSet<_>>().into_iter().collect()
}

fn lists(sign_off: &Event, id: &str) -> bool {
    let mut items =
        sign_off.judged().into_iter().flat_map(|judged| judged.facts.of_kind(Kind::Item));
    items.any(|values| values.first().is_some_and(|first| first == id))
}

/// The workload that a sign-off approved, as `facts::workload` names it.
pub fn signed_workload(sign_off: &Event) -> Option<String> {
    sign_off.judged()?.facts.of_kind(Kind::Workload).next()?.first().cloned()
}

pub fn notes(proposal: &Proposal, fingerprints: &Fingerprints, review: &Review) -> Vec<Note> {
    let is_recorded = fingerprints.build.is_recorded_beside(&facts::recordings(proposal));
    old_evidence(proposal, &fingerprints.inputs, review)
        .filter(|_| !is_recorded)
        .into_iter()
        .chain(idle_amendments(proposal, review))
        .collect()
}

/// A note if these recordings were first signed off for another image.
/// Signing off again does not clear it.
fn old_evidence(proposal: &Proposal, inputs: &Facts, review: &Review) -> Option<Note> {
    let now = Some(facts::recordings(proposal)).filter(|now| !now.is_empty())?;
    let rests_on_them = |sign_off: &&Event| {
        sign_off.judged().is_some_and(|judged| now.is_subset(&judged.recordings))
    };
    let sign_offs = || review.sign_offs().filter(rests_on_them);
    let signed = signed_workload(sign_offs().next()?)?;
    let workload = facts::workload(&proposal.workload.reference.as_ref()?.to_string());
    if signed != workload {
        return Some(Note::new(
            NoteId::OldEvidence,
            format!(
                "The workload is new, and the evidence is the old image's: it was first signed off for {signed}. \
             Record the new image."
            ),
        ));
    }
    // Only a recording renews the request's digest, so a new tag shows in the baseline alone.
    // Other rules may spell that setting in another way.
    let mut judged = sign_offs().filter_map(|sign_off| Some(&sign_off.judged()?.facts));
    let (before, image) =
        (judged.find(|facts| facts.rules() == Some(facts::RULES))?.image(), inputs.image());
    let is_pinned =
        proposal.baseline.image_digest.as_deref().map(facts::workload) == Some(workload);
    (before != image && !before.is_empty() && !image.is_empty() && !is_pinned).then(|| {
        let text = "Nothing shown was recorded from this image: the recordings and the request's digest \
                    were first signed off for another. Record the new image.";
        Note::new(NoteId::OldEvidence, text)
    })
}

fn idle_amendments(proposal: &Proposal, review: &Review) -> Vec<Note> {
    let amendments = if proposal.items.is_empty() { Vec::new() } else { review.amendments() };
    let has = |id: &ItemId| proposal.item(id).is_some();
    let mut notes = Vec::new();
    for (position, amendment) in amendments.iter().enumerate() {
        let is_carried_on = |id: &ItemId| {
            let mut later = amendments[position + 1..].iter().map(|later| &later.change);
            has(id) || later.any(|change| change.subject() == *id && !results(change).is_empty())
        };
        let is_applied = match &amendment.change {
            Change::Add(_) => true,
            change @ (Change::Store { .. } | Change::DropSet(_)) => {
                is_carried_on(&change.subject())
            }
            change => results(change).iter().any(is_carried_on),
        };
        notes.extend((!is_applied).then(|| {
            Note::new(NoteId::IdleAmendment, format!(
                "An amendment by {} has no effect, since there is no such item at that point: {}. \
                 Retract it, and make it again if it is still wanted.",
                amendment.reviewer, amendment.change
            ))
        }));
    }
    notes
}
