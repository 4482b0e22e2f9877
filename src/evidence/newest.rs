//! Marks the facts of a summary that its newest recording lacks, so that their grants can be dropped.

use std::collections::BTreeSet;

use super::{Age, Behavior, Sightings};
use crate::catalog::{Capability, Syscall};
use crate::posture::{AbsPath, Destination, Host};

/// What one recording shows, as far as a grant can rest on it.
#[derive(Default)]
pub struct Newest(BTreeSet<Fact>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    Call(Syscall),
    Capability(Capability),
    GainsPrivileges(AbsPath),
    Reaches(Destination),
    LooksUp(Host),
    Writes(AbsPath),
    /// A folder above one that it writes.
    WritesUnder(AbsPath),
}

/// Harmless calls come and go between runs, and the margin holds them anyway.
fn facts(behavior: &mut Behavior) -> Vec<(Fact, &mut Sightings)> {
    let Behavior {
        calls,
        privileged_acts,
        ambient_acts,
        privilege_gains,
        egress,
        lookups,
        writes,
        ..
    } = behavior;
    let calls = calls.iter_mut().filter(|(call, _)| call.gives_new_power());
    let acts = privileged_acts.iter_mut().chain(ambient_acts);
    (calls.map(|(call, seen)| (Fact::Call(*call), seen)))
        .chain(acts.map(|act| (Fact::Capability(act.capability), &mut act.seen)))
        .chain(
            privilege_gains.iter_mut().map(|(by, seen)| (Fact::GainsPrivileges(by.clone()), seen)),
        )
        .chain(
            egress.iter_mut().map(|(to, contact)| (Fact::Reaches(to.clone()), &mut contact.seen)),
        )
        .chain(lookups.iter_mut().map(|(name, seen)| (Fact::LooksUp(name.clone()), seen)))
        .chain(
            writes
                .iter_mut()
                .map(|(path, written)| (Fact::Writes(path.clone()), &mut written.seen)),
        )
        .collect()
}

impl Newest {
    pub fn add(&mut self, recording: &mut Behavior) {
        for folder in recording.writes.keys() {
            let above = std::iter::successors(folder.parent(), AbsPath::parent);
            self.0.extend(above.map(Fact::WritesUnder));
        }
        self.0.extend(recording.egress.keys().map(|to| Fact::LooksUp(to.host.clone())));
        self.0.extend(facts(recording).into_iter().map(|(fact, _)| fact));
    }

    fn shows(&self, fact: &Fact) -> bool {
        let Fact::Writes(folder) = fact else { return self.0.contains(fact) };
        let mut holders = std::iter::successors(Some(folder.clone()), AbsPath::parent);
        self.0.contains(&Fact::WritesUnder(folder.clone()))
            || holders.any(|holder| self.0.contains(&Fact::Writes(holder)))
    }

    /// Returns whether any mark changed.
    pub fn mark(&self, all: &mut Behavior) -> bool {
        self.set_ages(all, |age, is_shown| match (age, is_shown) {
            (Age::Collected, _) => age,
            (_, true) => Age::Newest,
            (_, false) => Age::Earlier,
        })
    }

    /// The same for what was collected, which shows only a part of what the workload does.
    pub fn confirm(&self, all: &mut Behavior) -> bool {
        self.set_ages(all, |age, is_shown| if is_shown { Age::Collected } else { age })
    }

    fn set_ages(&self, all: &mut Behavior, next: fn(Age, bool) -> Age) -> bool {
        let mut has_changed = false;
        for (fact, seen) in facts(all) {
            let age = next(seen.age, self.shows(&fact));
            has_changed |= std::mem::replace(&mut seen.age, age) != age;
        }
        has_changed
    }
}
