//! Which of the margin's sets the workload's behavior calls for.

use crate::catalog::{MarginSet, MarginSign, Syscall};
use crate::derive::{Inputs, Item};
use crate::evidence::{Sightings, Signal};

/// Each set that applies, with the sightings of the first sign that shows it.
pub fn applying_sets(inputs: &Inputs<'_>, others: &[Item]) -> Vec<(&'static MarginSet, Sightings)> {
    let behavior = inputs.behavior;
    let mut applying: Vec<(&MarginSet, Sightings)> = Vec::new();
    for set in MarginSet::all() {
        let seen = set.signs.iter().find_map(|sign| match sign {
            MarginSign::Call(call) => {
                let made = behavior.calls.get(call).filter(|seen| seen.succeeded);
                made.or(behavior.padded_calls.get(call))
            }
            MarginSign::ChildHandler => behavior.life.signals_handled.get(&Signal::CHLD),
            MarginSign::WritablePath => {
                let paths = others.iter().filter(|item| item.path().is_some());
                paths.min_by_key(|item| item.basis).map(|item| &item.seen)
            }
            MarginSign::MostlyOpen => {
                let seen = |name| behavior.calls.get(&Syscall::named(name)?);
                let newer = seen("openat").map_or(0, |seen| seen.count);
                seen("open").filter(|older| older.count >= newer)
            }
            MarginSign::Set(name) => {
                applying.iter().find(|(earlier, _)| earlier.name == name).map(|(_, seen)| seen)
            }
        });
        applying.extend(seen.cloned().map(|seen| (set, seen)));
    }
    applying
}
