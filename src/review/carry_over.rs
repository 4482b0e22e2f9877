//! What the review's past says of the present proposal.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::Kind;
use super::{Act, Event, Review};
use crate::derive::{Change, Finding, Item, ItemId, Proposal};
use crate::posture::Host;

/// For each item, the ids of the rejected items that it replaces or contains.
/// A reject thus survives narrowing a path, naming a host, retracting either, or a new grant that overlaps it.
pub fn inherited_rejects(proposal: &Proposal, review: &Review) -> BTreeMap<ItemId, Vec<String>> {
    let steps: Vec<_> = review.amending().iter().flat_map(steps).collect();
    let mut inherited_rejects = BTreeMap::<ItemId, Vec<String>>::new();
    for text in review.item_ids().filter(|id| review.thread(id).iter().any(Event::rejects)) {
        let Ok(id) = text.parse::<ItemId>() else { continue };
        let Some(reject) = review.latest_words(text).into_iter().find(|word| word.rejects()) else {
            continue;
        };
        // What overlapped it then was there for its reviewer to reject too. The first format does not say.
        let beside =
            reject.judged().filter(|_| !reject.is_first_format()).map(|judged| &judged.facts);
        let is_newcomer = |other: &&ItemId| {
            let is_other = |seen: &String| *seen == other.to_string();
            beside.is_some_and(|facts| !facts.of_kind(Kind::Beside).flatten().any(is_other))
        };
        let newcomers = overlapping(&id, proposal).filter(is_newcomer);
        let successors: BTreeSet<_> = if proposal.item(&id).is_some() {
            let since = review.amending().iter().filter(|event| event.place() > reject.place());
            let added = since.filter_map(|event| match &event.act {
                Act::Amend(Change::Add(added)) if *added != id && holds(added, &id) => Some(added),
                _ => None,
            });
            added.chain(newcomers.filter(|other| !holds(&id, other))).collect()
        } else {
            let later = reachable(&id, steps.iter().map(|(from, to)| (from, to)));
            let earlier = reachable(&id, steps.iter().map(|(from, to)| (to, from)));
            let is_successor = |successor: &&ItemId| {
                later.contains(successor) || earlier.contains(successor) || holds(successor, &id)
            };
            proposal
                .items
                .iter()
                .map(|item| &item.id)
                .filter(is_successor)
                .chain(newcomers)
                .collect()
        };
        for successor in successors {
            inherited_rejects.entry(successor.clone()).or_default().push(text.to_string());
        }
    }
    inherited_rejects.values_mut().for_each(|ids| ids.sort());
    inherited_rejects
}

/// The other items that grant all or a part of what this id names. A name grants its recorded addresses.
pub fn overlapping<'a>(id: &ItemId, proposal: &'a Proposal) -> impl Iterator<Item = &'a ItemId> {
    let has_its_address = move |item: &Item| match (id, item.host()) {
        (ItemId::Host(rejected), Some((name, grant))) => grant
            .addresses
            .iter()
            .any(|address| name.with_host(Host::address(*address)).covers(rejected)),
        _ => false,
    };
    let others = proposal.items.iter().filter(move |item| item.id != *id);
    others
        .filter(move |item| holds(&item.id, id) || holds(id, &item.id) || has_its_address(item))
        .map(|item| &item.id)
}

fn steps(event: &Event) -> Vec<(ItemId, ItemId)> {
    let Act::Amend(change) = &event.act else { return Vec::new() };
    results(change).into_iter().map(|result| (change.subject(), result)).collect()
}

/// The items that a change puts in the place of its subject.
fn results(change: &Change) -> Vec<ItemId> {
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

fn reachable<'a>(
    start: &'a ItemId,
    steps: impl Iterator<Item = (&'a ItemId, &'a ItemId)> + Clone,
) -> BTreeSet<&'a ItemId> {
    let (mut found, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(id) = waiting.pop() {
        waiting.extend(
            steps.clone().filter(|(from, to)| *from == id && found.insert(*to)).map(|(_, to)| to),
        );
    }
    found
}

fn holds(wide: &ItemId, narrow: &ItemId) -> bool {
    match (wide, narrow) {
        (ItemId::Path(wide), ItemId::Path(narrow)) => narrow.is_within(wide),
        (ItemId::Host(wide), ItemId::Host(narrow)) => wide.covers(narrow),
        (ItemId::Host(wide), ItemId::Lookup(name)) => {
            !matches!(wide.host, Host::Network(_)) && wide.host.covers(name)
        }
        _ => false,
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

pub fn findings(proposal: &Proposal, review: &Review) -> Vec<Finding> {
    old_evidence(proposal, review).into_iter().chain(idle_amendments(proposal, review)).collect()
}

/// A finding if these recordings were first signed off for another image.
/// Signing off again does not clear it.
fn old_evidence(proposal: &Proposal, review: &Review) -> Option<Finding> {
    let now = super::facts::recordings(proposal);
    let rests_on_them = |sign_off: &&Event| {
        sign_off.judged().is_some_and(|judged| now.is_subset(&judged.recordings))
    };
    let signed =
        signed_workload(review.sign_offs().find(rests_on_them).filter(|_| !now.is_empty())?)?;
    let workload = super::facts::workload(&proposal.workload.reference.as_ref()?.to_string());
    (signed != workload).then(|| {
        Finding::general(format!(
            "The workload is new, and the evidence is the old image's: it was first signed off for {signed}. \
             Record the new image."
        ))
    })
}

fn idle_amendments(proposal: &Proposal, review: &Review) -> Vec<Finding> {
    let amendments = if proposal.items.is_empty() { Vec::new() } else { review.amendments() };
    let has = |id: &ItemId| proposal.item(id).is_some();
    let mut findings = Vec::new();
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
        findings.extend((!is_applied).then(|| {
            Finding::general(format!(
                "An amendment by {} has no effect, since there is no such item at that point: {}. \
                 Retract it, and make it again if it is still wanted.",
                amendment.reviewer, amendment.change
            ))
        }));
    }
    findings
}
