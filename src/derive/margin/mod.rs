//! The margin: calls for situations that no recording covers.
//! Each set of calls is chosen by a behavior that a recording did show.

mod code;
pub mod harmless;
#[cfg(test)]
mod tests;

use self::code::ReachableCalls;
use self::harmless::{harmless_use, sending_to_the_peer};
use super::item::MarginPart;
use super::phrases::{count, list, short_list};
use super::seccomp::limits_of;
use super::seccomp::sorter::Calls;
use super::{Basis, CallGrant, Change, Grant, Inputs, Item, ItemId, Note, NoteId};
use crate::catalog::{MarginSet, MarginSign, Syscall};
use crate::evidence::{Sightings, Signal};
use crate::input::Margin;
use crate::posture::{ArgumentSet, Axis, Protocol};

/// The sets that it takes to start a process.
const STARTING_SETS: [&str; 2] = ["children", "threads"];
const SENDING_CALLS: [&str; 3] = ["sendto", "sendmsg", "sendmmsg"];

/// What a set's calls are measured against.
struct Bounds<'a> {
    inputs: &'a Inputs<'a>,
    allowlist: &'a Calls,
    reach: Option<ReachableCalls<'a>>,
}

impl Bounds<'_> {
    /// The set's calls that the allowlist lacks, as far as the baseline allows them.
    fn additions(&self, set: &MarginSet, basis: Basis) -> Calls {
        let floor = &self.inputs.baseline.posture.seccomp;
        let within_floor = |call: Syscall| {
            let arguments = self.harmless_arguments(call)?.intersect(&floor.allowed(call));
            let (reason, seen) =
                (format!("it may need to {}", call.meaning()), Sightings::default());
            let grant = CallGrant { arguments, basis, set: set.name.into(), reason, seen };
            (!grant.arguments.is_empty()).then_some((call, grant))
        };
        let missing = set.calls(self.inputs.arch).filter(|call| !self.allowlist.contains_key(call));
        missing.filter_map(within_floor).collect()
    }

    /// Those with which the call gives no power beyond the allowlist. None if no filter can tell them apart.
    fn harmless_arguments(&self, call: Syscall) -> Option<ArgumentSet> {
        let Some((harmless, _)) = harmless_use(call) else { return Some(ArgumentSet::any()) };
        let can_limit = (self.inputs.target.limits_arguments_of)(call);
        if !SENDING_CALLS.contains(&call.name()) {
            return can_limit.then_some(harmless);
        }
        let has = |name| Syscall::named(name).is_some_and(|it| self.allowlist.contains_key(&it));
        let sends = SENDING_CALLS.into_iter().any(has);
        let mut listeners = self.inputs.behavior.listeners.keys();
        let must_answer = listeners.any(|at| at.protocol == Some(Protocol::Udp));
        if has("connect") || (sends && !can_limit) {
            Some(ArgumentSet::any())
        } else if sends || must_answer || !has("socket") {
            can_limit.then_some(harmless)
        } else {
            // The other two take their address in memory, which a filter cannot read.
            (can_limit && call.name() == "sendto").then(sending_to_the_peer)
        }
    }

    /// The code that the margin is cut to.
    fn cut(&self) -> Option<&ReachableCalls<'_>> {
        self.reach.as_ref().filter(|reach| reach.is_all)
    }
}

/// The margin, and what the code suggests beyond it. `others` are the items of the other axes.
pub fn items(
    inputs: &Inputs<'_>,
    others: &[Item],
    allowlist: &Calls,
    notes: &mut Vec<Note>,
) -> Vec<Item> {
    // Without a recording there is no margin: the class's assumed calls already cover whole programs.
    if inputs.request.margin == Margin::None || !inputs.has_recording() {
        return Vec::new();
    }
    let bounds = Bounds { inputs, allowlist, reach: ReachableCalls::of(inputs, notes) };
    let applying = applying_sets(inputs, others);
    let starts_tasks = applying.iter().any(|(set, _)| STARTING_SETS.contains(&set.name));
    let mut parts = Vec::new();
    let mut granted = Calls::new();
    for (set, seen) in applying {
        let (kept, cut): (Calls, Calls) = (bounds.additions(set, Basis::Implied).into_iter())
            .partition(|(call, _)| bounds.cut().is_none_or(|reach| reach.calls.contains(call)));
        let part = MarginPart {
            name: set.name,
            reason: format!("it {}, so it will also {}", set.behavior, set.consequence),
            calls: kept.keys().copied().collect(),
            cut: cut.into_keys().collect(),
            dropped: reason_for_dropping(set, inputs),
            seen,
        };
        if part.dropped.is_none() {
            let cited = |(call, grant)| (call, CallGrant { seen: first_of(&part.seen), ..grant });
            granted.extend(kept.into_iter().map(cited));
        }
        parts.push(part);
    }
    if let Some(reach) = bounds.cut() {
        notes.push(reach.account_of_cut(parts.iter().map(|part| part.cut.len()).sum()));
    }
    parts.retain(|part| !part.calls.is_empty());
    let margin = (!parts.is_empty()).then(|| margin_item(granted, parts));
    margin.into_iter().chain((!starts_tasks).then(|| starting_item(&bounds)).flatten()).collect()
}

/// Warns of the calls that the code holds and that only a recording or a stated need can grant.
pub fn risky_calls<'a>(inputs: &Inputs<'_>, items: impl Iterator<Item = &'a Item>) -> Option<Note> {
    let mut held = code::holders(inputs);
    held.retain(|call, _| call.gives_new_power());
    for (proposed, _) in items.flat_map(Item::calls) {
        held.remove(&proposed);
    }
    let named = held.iter().map(|(call, file)| format!("{call} ({file})"));
    (!held.is_empty()).then(|| {
        let text = format!(
            "The code holds risky calls that no recording shows, so they are refused: {}. \
             If the workload needs one, record the feature that makes it.",
            list(named)
        );
        Note::on(NoteId::RiskyCallsInCode, Axis::Seccomp, text)
    })
}

fn reason_for_dropping(set: &MarginSet, inputs: &Inputs<'_>) -> Option<String> {
    let change = Change::DropSet(set.name.into());
    let amendment = inputs.amendments.iter().find(|amendment| amendment.change == change)?;
    Some(amendment.attributed_reason())
}

/// Keeps only the first citation and no count, since the margin call itself was never seen.
fn first_of(seen: &Sightings) -> Sightings {
    Sightings { citations: Vec::from_iter(seen.citations.first().cloned()), ..Sightings::default() }
}

fn margin_item(calls: Calls, parts: Vec<MarginPart>) -> Item {
    let kept = || parts.iter().filter(|part| part.dropped.is_none());
    let sizes = list(kept().map(|part| format!("{} ({})", part.name, part.calls.len())));
    let size = count(calls.len(), "call");
    let reason = if calls.is_empty() {
        "every set is dropped".into()
    } else {
        let related = count(calls.len(), "related call");
        format!(
            "{related} that no recording shows and that its behavior calls for, by set: {sizes}"
        )
    };
    let mut citations: Vec<_> = kept().flat_map(|part| first_of(&part.seen).citations).collect();
    citations.sort_by(|a, b| (&a.file.name, a.line).cmp(&(&b.file.name, b.line)));
    citations.dedup();
    let dropped = |part: &MarginPart| {
        let reason = part.dropped.as_ref()?;
        Some(format!("The set {} is dropped, with {}: {reason}.", part.name, list(&part.calls)))
    };
    let cautions = parts.iter().filter_map(dropped).chain(limits_of(&calls)).collect();
    Item {
        attacker_gain: format!("attack the kernel through {size} more, each akin to one it has"),
        avoid: "record its whole life and set `margin: none`, or drop a set that it never needs".into(),
        breaks: "only the recorded calls are left, and the first rare path (a reload, a log rotation, a \
                 snapshot) may fail, often in silence"
            .into(),
        cautions,
        seen: Sightings { count: citations.len() as u64, citations, ..Sightings::default() },
        parts,
        ..Item::new(ItemId::Margin, Grant::Calls(calls), Basis::Implied, reason)
    }
}

/// An item for the calls that start a process, when a program imports such a function but no
/// recording shows it used.
fn starting_item(bounds: &Bounds<'_>) -> Option<Item> {
    let reach = bounds.reach.as_ref()?;
    let (program, function) = reach.starter(bounds.inputs)?;
    let sets = MarginSet::all().iter().filter(|set| STARTING_SETS.contains(&set.name));
    let mut calls: Calls = sets.flat_map(|set| bounds.additions(set, Basis::Assumed)).collect();
    calls.retain(|call, _| reach.calls.contains(call));
    let clone = Syscall::named("clone").filter(|clone| calls.contains_key(clone))?;
    let reason = format!(
        "{program} imports {function}, so it may start a process, though no recording shows one; \
         that takes {}",
        short_list(calls.keys())
    );
    Some(Item {
        attacker_gain: "start processes beside the workload".into(),
        avoid:
            "reject it if the program forks only to become a daemon, or for a feature that is off"
                .into(),
        breaks: "the workload cannot start a process, as for a hook or a snapshot".into(),
        doubt: Some("a recording of the feature that starts a process".into()),
        causes: ["imports".to_string()].into(),
        ..Item::new(ItemId::Call(clone), Grant::Calls(calls), Basis::Assumed, reason)
    })
}

/// Each set that applies, with the sightings of the first sign that shows it.
fn applying_sets(inputs: &Inputs<'_>, others: &[Item]) -> Vec<(&'static MarginSet, Sightings)> {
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
                let paths = others.iter().filter(|it| it.path().is_some() && it.conflict.is_none());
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
