//! Marks the facts of a summary that its newest recording lacks, so that their grants can be dropped.

use std::collections::BTreeSet;

use super::{Age, Behavior, Sightings};
use crate::catalog::{Capability, Syscall};
use crate::posture::{AbsPath, Destination, Host};

/// What one recording shows, as far as a grant can rest on it.
#[derive(Default)]
pub struct Newest {
    facts: BTreeSet<Fact>,
    pub new_volumes: BTreeSet<AbsPath>,
}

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

pub fn has_marks(behavior: &mut Behavior) -> bool {
    facts(behavior).iter().any(|(_, seen)| seen.age == Age::Earlier)
}

impl Newest {
    pub fn add(&mut self, recording: &mut Behavior) {
        self.new_volumes.append(&mut recording.life.new_volumes);
        for folder in recording.writes.keys() {
            let above = std::iter::successors(folder.parent(), AbsPath::parent);
            self.facts.extend(above.map(Fact::WritesUnder));
        }
        self.facts.extend(recording.egress.keys().map(|to| Fact::LooksUp(to.host.clone())));
        self.facts.extend(facts(recording).into_iter().map(|(fact, _)| fact));
    }

    fn shows(&self, fact: &Fact) -> bool {
        let Fact::Writes(folder) = fact else { return self.facts.contains(fact) };
        let mut holders = std::iter::successors(Some(folder.clone()), AbsPath::parent);
        self.facts.contains(&Fact::WritesUnder(folder.clone()))
            || holders.any(|holder| self.facts.contains(&Fact::Writes(holder)))
    }

    /// Returns whether any mark changed.
    pub fn mark(&self, all: &mut Behavior) -> bool {
        let has_changed = self.set_ages(all, |age, is_shown| match (age, is_shown) {
            (Age::Collected, _) => age,
            (_, true) => Age::Newest,
            (_, false) => Age::Earlier,
        });
        // They matter only beside a mark, and a file without any should not change.
        let volumes = if has_marks(all) { self.new_volumes.clone() } else { BTreeSet::new() };
        let before = std::mem::replace(&mut all.life.new_volumes, volumes);
        has_changed || before != all.life.new_volumes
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
