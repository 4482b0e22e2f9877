//! All the events of one review, in order of time.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

use super::{Act, Event, Verb};
use crate::derive::Amendment;

#[derive(Clone, Debug, Default)]
pub struct Review {
    /// A merge by union leaves lines in any order and may repeat some; a thread has each once, oldest first.
    threads: HashMap<String, Vec<Event>>,
    amending: Vec<Event>,
}

impl Review {
    pub fn add(&mut self, event: Event) {
        if event.verb().is_none() {
            insert_by_time(&mut self.amending, event.clone());
        }
        insert_by_time(self.threads.entry(event.item.clone()).or_default(), event);
    }

    pub fn thread(&self, item: &str) -> &[Event] {
        self.threads.get(item).map_or(&[], Vec::as_slice)
    }

    pub fn item_ids(&self) -> impl Iterator<Item = &str> {
        self.threads.keys().map(String::as_str)
    }

    /// Each reviewer's latest accept, reject or relax on one fingerprint, or on whichever they judged last.
    pub fn stances(&self, item: &str, fingerprint: Option<&str>) -> Vec<&Event> {
        let mut latest = BTreeMap::new();
        for event in self.thread(item) {
            if event
                .stance_on()
                .is_some_and(|judged| fingerprint.is_none_or(|wanted| judged == wanted))
            {
                latest.insert(event.reviewer_key(), event);
            }
        }
        latest.into_values().filter(|event| event.verb() != Some(Verb::Withdraw)).collect()
    }

    /// Those in force, oldest first.
    pub fn amendments(&self) -> Vec<Amendment> {
        let mut amendments: Vec<Amendment> = Vec::new();
        for event in &self.amending {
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

    /// `now`, or just after the item's last event if a clock elsewhere runs ahead: what a reviewer
    /// does after seeing an event must sort after it.
    pub fn next_time(&self, item: &str, now: SystemTime) -> SystemTime {
        const TICK: Duration = Duration::from_micros(1);
        const LAST_WRITABLE: Duration = Duration::from_secs(253_402_300_799);
        let since_epoch =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let now = since_epoch(now);
        let now = Duration::new(now.as_secs(), now.subsec_micros() * 1000);
        let after_last =
            self.thread(item).last().map_or(Duration::ZERO, |last| since_epoch(last.at) + TICK);
        SystemTime::UNIX_EPOCH + now.max(after_last).min(LAST_WRITABLE)
    }
}

impl FromIterator<Event> for Review {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut events: Vec<_> = events.into_iter().collect();
        events.sort_by_key(|event| event.at);
        let mut review = Self::default();
        events.into_iter().for_each(|event| review.add(event));
        review
    }
}

fn insert_by_time(events: &mut Vec<Event>, event: Event) {
    let key = |event: &Event| (event.at, event.reviewer.clone());
    let position = events.partition_point(|known| key(known) <= key(&event));
    if !events[..position]
        .iter()
        .rev()
        .take_while(|known| known.at == event.at)
        .any(|known| *known == event)
    {
        events.insert(position, event);
    }
}
