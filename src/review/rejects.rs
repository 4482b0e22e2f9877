//! A reject is about a power, so it passes to whatever grants that power under another id.

use std::collections::{BTreeMap, BTreeSet};

use super::carry_over::results;
use super::facts::{Kind, calls_in};
use super::{Act, Event, Facts, Review};
use crate::catalog::Syscall;
use crate::derive::{Basis, Change, Item, ItemId, Proposal};
use crate::posture::{ArgumentSet, Host};

/// For each item, the ids of the rejected items that it replaces or contains.
/// A reject thus survives narrowing a path, naming a host, retracting either, or a new grant that overlaps it.
pub fn inherited(proposal: &Proposal, review: &Review) -> BTreeMap<ItemId, Vec<String>> {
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
        let power = Power::new(&id, reject.judged().map(|judged| &judged.facts), proposal);
        let newcomers = power.holders(proposal).filter(is_newcomer);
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

/// What a reject of the item records: its facts, its other names, and the items that overlap it now.
pub fn facts_to_keep(item: &Item, facts: Facts, proposal: &Proposal) -> Facts {
    let power = Power::new(&item.id, Some(&facts), proposal);
    facts.with_ids(Kind::Alias, &power.aliases).with_ids(Kind::Beside, power.holders(proposal))
}

/// What was rejected, however it is spelled.
struct Power<'a> {
    id: &'a ItemId,
    /// A name's addresses, and a path's spellings through the image's links, then and now.
    aliases: BTreeSet<ItemId>,
    calls: BTreeMap<Syscall, ArgumentSet>,
}

impl<'a> Power<'a> {
    fn new(id: &'a ItemId, facts: Option<&Facts>, proposal: &Proposal) -> Self {
        let stored = facts.into_iter().flat_map(|facts| facts.of_kind(Kind::Alias)).flatten();
        let mut aliases: BTreeSet<_> = stored.filter_map(|alias| alias.parse().ok()).collect();
        aliases.extend(proposal.item(id).into_iter().flat_map(Item::addresses).map(ItemId::Host));
        if let ItemId::Path(path) = id {
            let links = &proposal.directory_links;
            aliases.extend(path.through(links).spellings(links).map(ItemId::Path));
        }
        aliases.remove(id);
        let has_calls = matches!(id, ItemId::Margin | ItemId::Call(_));
        Self { id, aliases, calls: facts.filter(|_| has_calls).map(calls_in).unwrap_or_default() }
    }

    /// The other items that grant all or a part of it.
    fn holders<'p>(&self, proposal: &'p Proposal) -> impl Iterator<Item = &'p ItemId> {
        let others = proposal.items.iter().filter(|item| item.id != *self.id);
        others.filter(|item| self.overlaps(item) || self.is_called_by(item)).map(|item| &item.id)
    }

    fn overlaps(&self, item: &Item) -> bool {
        [self.id].into_iter().chain(&self.aliases).any(|name| {
            holds(&item.id, name)
                || holds(name, &item.id)
                || item.addresses().any(|address| holds(&ItemId::Host(address), name))
        })
    }

    fn is_called_by(&self, item: &Item) -> bool {
        item.calls().any(|(call, grant)| {
            // Whoever rejects the margin objects to guesses, and not to what a later recording shows.
            let is_needed =
                matches!(grant.basis, Basis::Observed | Basis::Implied | Basis::Runtime);
            !(*self.id == ItemId::Margin && is_needed)
                && self.calls.get(&call).is_some_and(|rejected| rejected.within(&grant.arguments))
        })
    }
}

fn steps(event: &Event) -> Vec<(ItemId, ItemId)> {
    let Act::Amend(change) = &event.act else { return Vec::new() };
    results(change).into_iter().map(|result| (change.subject(), result)).collect()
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

/// Whether a reject of another item reaches this one only under another name for its power.
pub fn is_by_another_name(reject: &Event, item: &ItemId) -> bool {
    let rejected = reject.item.parse::<ItemId>();
    rejected.is_ok_and(|id| id != *item && !holds(&id, item) && !holds(item, &id))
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
