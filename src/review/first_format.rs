//! Reads the verdicts of the review file's first format, whose facts were lines of text.
//!
//! Such a verdict on an item counts while the item, spelled that way, has the hash that it stored.
//! Such a sign-off never counts, since it covered less than one does now.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{self, Facts, Kind, short_hash};
use crate::catalog::{Syscall, family_name};
use crate::derive::{Conflict, Item};
use crate::posture::{ArgumentSet, Clause, NAMESPACE_FLAGS, Test};

type Lines = BTreeSet<String>;

pub fn fingerprint(item: &Item) -> String {
    short_hash(&serde_json::json!([item.id.to_string(), spell(item)]).to_string())
}

/// The item as it is now, in the terms that `read` gives for a stored one.
pub fn facts_of(item: &Item) -> Facts {
    read(&spell(item)).0
}

/// The facts that the lines state, and the hashes of a sign-off's recordings.
pub fn read(lines: &Lines) -> (Facts, BTreeSet<String>) {
    let (mut facts, mut sets) = (Facts::default(), BTreeMap::<_, Vec<_>>::new());
    let mut recordings = BTreeSet::new();
    for line in lines {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("basis", basis) => facts.add(Kind::Basis, [basis]),
            ("storage", storage) => facts.add(Kind::Storage, [storage]),
            ("loaded", _) => facts.add(Kind::LoadedFrom, [true]),
            ("forbidden", by) => facts.add(Kind::ForbiddenBy, by.strip_prefix("by the ")),
            ("cause", cause) => sets.entry(Kind::Cause).or_default().push(cause),
            ("reaches", host) => sets.entry(Kind::Reaches).or_default().push(host),
            ("workload", reference) => facts.add(Kind::Workload, [facts::workload(reference)]),
            ("item", rest) => facts.add(Kind::Item, rest.rsplitn(3, ' ').nth(2)),
            ("evidence", hash) => drop(recordings.insert(hash.to_string())),
            (other, _) if Syscall::named(other).is_none() => {}
            (call, "") => sets.entry(Kind::Calls).or_default().push(call),
            (call, limits) => facts.add(Kind::LimitedCall, [call, limits]),
        }
    }
    sets.into_iter().for_each(|(kind, values)| facts.add(kind, values));
    (facts, recordings)
}

fn spell(item: &Item) -> Lines {
    let mut facts = BTreeSet::from([format!("basis {}", item.basis)]);
    facts.extend(item.causes.iter().map(|cause| format!("cause {cause}")));
    facts.extend(item.conflict.as_ref().map(|conflict| match conflict {
        Conflict::Baseline(_) => "forbidden by the baseline".to_string(),
        Conflict::Threat(_) => "forbidden by the threat context".to_string(),
    }));
    facts.extend(item.judged_calls().map(|(call, grant)| call_fact(call, &grant.arguments)));
    if let Some((destination, grant)) = item.host() {
        let others = grant.reach.iter().filter(|reach| *reach != destination);
        facts.extend(others.map(|reach| format!("reaches {reach}")));
    }
    if let Some((_, grant)) = item.path() {
        facts.insert(format!("storage {}", grant.storage));
        facts.extend(grant.is_loaded_from.then(|| "loaded from".to_string()));
    }
    facts
}

fn call_fact(call: Syscall, arguments: &ArgumentSet) -> String {
    if arguments.is_any() {
        return call.to_string();
    }
    let family = |number: u64| family_name(number).unwrap_or_else(|| format!("family {number}"));
    let spell = |clause: &Clause| match (call.name(), clause.tests().collect::<Vec<_>>().as_slice())
    {
        ("socket", [(0, Test::Eq(number))]) => family(*number),
        ("socket", [(0, Test::Eq(number)), (1, Test::Masked { mask: 0xf, value: 3 })]) => {
            format!("{} raw", family(*number))
        }
        ("socket", [(0, Test::Eq(number)), ..]) => format!("{} in part", family(*number)),
        ("clone", [(0, Test::Masked { mask: NAMESPACE_FLAGS, value: 0 })]) => {
            "without namespaces".into()
        }
        ("clone", [(0, Test::Masked { mask: NAMESPACE_FLAGS, value })]) => {
            format!("with namespace flags {value:#x}")
        }
        _ => clause.to_string(),
    };
    let mut parts: Vec<_> = arguments.clauses().iter().map(spell).collect();
    parts.dedup();
    format!("{call} {}", parts.join(", "))
}
