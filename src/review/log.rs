//! All the events of one review, each after those that its author had seen.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::event::Links;
use super::facts::{Facts, Kind};
use super::signing::Trust;
use super::{Act, AllowedSigners, Distrust, Event, ReviewerKey};
use crate::derive::{Amendment, Change, Choices, ItemId, Storage, UNNAMED_VOLUME};
use crate::posture::AbsPath;

#[derive(Clone, Debug, Default)]
pub struct Review {
    /// A merge by union leaves lines in any order and may repeat some; a thread has each once, oldest first.
    threads: HashMap<String, Vec<Event>>,
    amending: Vec<Event>,
    /// The ids of the events that no other event follows. `followed` has the ids that some event does follow.
    newest: BTreeSet<String>,
    followed: HashSet<String>,
    /// For each id that some event replaces, the items, authors and ids of those events. Anyone's ends a sign-off.
    replaced: HashMap<String, HashSet<(String, ReviewerKey, String)>>,
    highest_order: u64,
    trust: Trust,
}

impl Review {
    pub fn add(&mut self, event: Event) {
        if let Some(links) = &event.links {
            for earlier in &links.after {
                self.newest.remove(earlier);
                self.followed.insert(earlier.clone());
            }
            for id in &links.replaces {
                let by = (event.item.clone(), event.author.clone(), event.id.clone());
                self.replaced.entry(id.clone()).or_default().insert(by);
            }
            self.highest_order = self.highest_order.max(links.order);
        }
        if !self.followed.contains(&event.id) {
            self.newest.insert(event.id.clone());
        }
        if event.verdict_kind().is_none() {
            insert(&mut self.amending, event.clone());
        }
        insert(self.threads.entry(event.item.clone()).or_default(), event);
    }

    pub fn thread(&self, item: &str) -> &[Event] {
        self.threads.get(item).map_or(&[], Vec::as_slice)
    }

    pub fn item_ids(&self) -> impl Iterator<Item = &str> {
        self.threads.keys().map(String::as_str)
    }

    /// Every event, oldest first.
    pub fn events(&self) -> Vec<&Event> {
        let mut events: Vec<_> = self.threads.values().flatten().collect();
        events.sort_by_key(|event| (event.place(), &event.item));
        events
    }

    /// The amendments and retractions, oldest first.
    pub fn amending(&self) -> &[Event] {
        &self.amending
    }

    /// Those in force, oldest first.
    pub fn amendments(&self) -> Vec<Amendment> {
        Self::in_force(self.amending.iter())
    }

    /// Those that would be in force without the untrusted events.
    pub fn trusted_amendments(&self) -> Vec<Amendment> {
        Self::in_force(self.amending.iter().filter(|event| self.distrust_of(event).is_none()))
    }

    fn in_force<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<Amendment> {
        let mut amendments: Vec<Amendment> = Vec::new();
        for event in events {
            match &event.act {
                Act::Amend(change) => amendments.push(Amendment {
                    change: change.clone(),
                    reason: event.note.clone().unwrap_or_default(),
                    reviewer: event.reviewer.clone(),
                }),
                Act::Retract(change) => amendments.retain(|amendment| amendment.change != *change),
                Act::Verdict { .. } => {}
            }
        }
        amendments
    }

    /// What the derivation must follow.
    pub fn choices(&self) -> Choices {
        let mut choices = Choices { amendments: self.amendments(), ..Choices::default() };
        for thread in self.threads.values() {
            let Some((path, facts)) = last_granted_as_data(thread) else { continue };
            let is_unnamed = facts.of_kind(Kind::Cause).flatten().any(|one| one == UNNAMED_VOLUME);
            choices.is_volume_named.insert(path.clone(), !is_unnamed);
            // Where an amendment made it data, retracting that must end it.
            let is_marked = |event: &Event| {
                matches!(event.act, Act::Amend(Change::Store { storage: Storage::Data, .. }))
            };
            choices.volumes.extend((!thread.iter().any(is_marked)).then_some(path));
        }
        choices
    }

    /// Every sign-off that was ever given, oldest first.
    pub fn sign_offs(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.thread(&ItemId::SignOff.to_string()).iter().filter(|event| event.grants())
    }

    /// Less those that their authors took back.
    pub fn upheld_sign_offs(&self) -> impl DoubleEndedIterator<Item = &Event> {
        let thread = self.thread(&ItemId::SignOff.to_string());
        let retreats: HashSet<_> =
            thread.iter().filter(|word| !word.grants()).map(|word| &word.id).collect();
        self.sign_offs().filter(move |sign_off| {
            let mut by = self.replaced.get(&sign_off.id).into_iter().flatten();
            !by.any(|(_, author, id)| *author == sign_off.author && retreats.contains(id))
        })
    }

    /// Whether a later amendment, or a sign-off on another profile, ended this sign-off for good.
    pub fn is_superseded(&self, sign_off: &Event) -> bool {
        self.replaced.contains_key(&sign_off.id)
    }

    /// The verdicts and withdrawals on the item that their authors have not replaced.
    /// A reviewer can have several after two branches are merged.
    pub fn latest_words(&self, item: &str) -> Vec<&Event> {
        let mut later_authors = HashSet::new();
        let mut words = Vec::new();
        for event in self.thread(item).iter().rev().filter(|event| event.stance_on().is_some()) {
            // The first format does not list what an event replaces, so there the clock decides.
            let is_latest = !event.is_first_format() || later_authors.insert(&event.author);
            if is_latest && !self.is_replaced_on(item, event) {
                words.push(event);
            }
        }
        words.reverse();
        words
    }

    /// Whether the event's own author has replaced it with one on this item.
    pub fn is_replaced_on(&self, item: &str, event: &Event) -> bool {
        let mut by = self.replaced.get(&event.id).into_iter().flatten();
        // Anyone can write an untrusted event, so it lifts no trusted reject.
        let needs_trust = event.rejects() && self.distrust_of(event).is_none();
        by.any(|(on, author, id)| {
            on == item
                && *author == event.author
                && !(needs_trust && self.trust.doubt(id).is_some())
        })
    }

    /// Settles which events these signers vouch for. Call it again after adding events.
    pub fn check_signatures(&mut self, signers: Option<&AllowedSigners>) {
        let mut trust = std::mem::take(&mut self.trust);
        match signers {
            Some(signers) => trust.update(signers, self.events()),
            None => trust = Trust::default(),
        }
        self.trust = trust;
    }

    pub fn distrust_of(&self, event: &Event) -> Option<&Distrust> {
        self.trust.doubt(&event.id)
    }

    /// Each event that the signers do not vouch for, oldest first.
    pub fn distrusted(&self) -> impl Iterator<Item = (&Event, &Distrust)> {
        let events = if self.trust.is_whole() { Vec::new() } else { self.events() };
        events.into_iter().filter_map(|event| Some((event, self.distrust_of(event)?)))
    }

    /// One that the authors of these sign-offs had not seen.
    pub(super) fn first_distrusted_after(
        &self,
        sign_offs: &[&Event],
    ) -> Option<(&Event, &Distrust)> {
        if sign_offs.is_empty() || self.trust.is_whole() {
            return None;
        }
        let (covered, _) = self.covered_by(sign_offs);
        self.distrusted().find(|(event, _)| !covered.contains(event.id.as_str()))
    }

    /// The links of an event that comes after all of these.
    pub fn next_links(&self) -> Links {
        Links {
            order: self.highest_order.saturating_add(1),
            after: self.newest.iter().cloned().collect(),
            ..Links::default()
        }
    }

    /// The ids of all that came before these events: those in the file, then those that it lacks.
    pub fn covered_by<'a>(&'a self, events: &[&'a Event]) -> (HashSet<&'a str>, BTreeSet<&'a str>) {
        let by_id: HashMap<_, _> =
            self.threads.values().flatten().map(|event| (event.id.as_str(), event)).collect();
        let (mut present, mut missing, mut waiting) =
            (HashSet::new(), BTreeSet::new(), events.to_vec());
        while let Some(event) = waiting.pop() {
            for id in event.links.iter().flat_map(|links| &links.after).map(String::as_str) {
                match by_id.get(id) {
                    Some(earlier) => waiting.extend(present.insert(id).then_some(earlier)),
                    None => missing.extend([id]),
                }
            }
        }
        (present, missing)
    }
}

impl FromIterator<Event> for Review {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut events: Vec<_> = events.into_iter().collect();
        events.sort_by(|a, b| a.place().cmp(&b.place()));
        let mut review = Self::default();
        events.into_iter().for_each(|event| review.add(event));
        review
    }
}

fn insert(events: &mut Vec<Event>, event: Event) {
    let position = events.partition_point(|known| known.place() <= event.place());
    let mut peers =
        events[..position].iter_mut().rev().take_while(|known| known.place() == event.place());
    match peers.find(|known| known.id == event.id) {
        // An event is signed as it is saved, so it may come by twice.
        Some(known) => known.signature = known.signature.take().or(event.signature),
        None => events.insert(position, event),
    }
}

fn last_granted_as_data(thread: &[Event]) -> Option<(AbsPath, &Facts)> {
    let grant = thread.iter().rfind(|event| event.grants())?;
    let facts = &grant.judged()?.facts;
    let storage = facts.of_kind(Kind::Storage).next()?.first()?;
    match (storage.parse(), grant.item.parse()) {
        (Ok(Storage::Data), Ok(ItemId::Path(path))) => Some((path, facts)),
        _ => None,
    }
}
