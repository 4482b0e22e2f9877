//! Facts as version 1 of the review file spelled them. Its verdicts hold these hashes, so nothing here may change.

use std::collections::BTreeSet;

use super::short_hash;
use crate::catalog::{Syscall, family_name};
use crate::derive::{Conflict, Item, ItemId, Proposal};
use crate::posture::{ArgumentSet, Clause, NAMESPACE_FLAGS, RiskLevel, Test};
use crate::review::Status;

const MOST_LISTED_ITEMS: usize = 200;

pub fn fingerprint(id: &ItemId, facts: &BTreeSet<String>) -> String {
    short_hash(&serde_json::json!([id.to_string(), facts]).to_string())
}

/// What follows `kind` in each fact of that kind.
pub fn values<'a>(facts: &'a BTreeSet<String>, kind: &'a str) -> impl Iterator<Item = &'a str> {
    facts.iter().filter_map(move |fact| fact.strip_prefix(kind)?.strip_prefix(' '))
}

pub fn of_item(item: &Item) -> BTreeSet<String> {
    let mut facts = BTreeSet::from([format!("basis {}", item.basis)]);
    facts.extend(item.causes.iter().map(|cause| format!("cause {cause}")));
    facts.extend(item.conflict.as_ref().map(|conflict| match conflict {
        Conflict::Baseline(_) => "forbidden by the baseline".to_string(),
        Conflict::Threat(_) => "forbidden by the threat context".to_string(),
    }));
    facts.extend(super::judged_calls(item).map(|(call, grant)| call_fact(call, &grant.arguments)));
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

/// `fingerprints` are those of the proposal's items, in its order.
pub fn of_sign_off(
    proposal: &Proposal,
    fingerprints: &[String],
    statuses: impl Iterator<Item = Status>,
    risk: RiskLevel,
) -> BTreeSet<String> {
    let mut facts = BTreeSet::from([
        format!("approvals {}", proposal.approvals),
        format!("risk {risk}"),
        format!("architecture {}", proposal.arch),
    ]);
    facts.extend(
        proposal.workload.reference.iter().map(|reference| format!("workload {reference}")),
    );
    facts.extend(proposal.workload.class.map(|class| format!("class {class}")));
    facts.extend(proposal.sources.iter().map(|source| format!("evidence {}", source.sha256)));
    facts.extend(proposal.baseline.inputs.iter().map(|(_, hash)| format!("baseline {hash}")));
    facts.extend(
        proposal.statements.iter().map(|(key, text)| format!("{key} {}", short_hash(text))),
    );
    // Version 1 had no other target, so its sign-off is not for one.
    if proposal.target != proposal.baseline.deployment.platform.default_target() {
        facts.insert(format!("target {}", proposal.target));
    }
    if fingerprints.len() <= MOST_LISTED_ITEMS {
        let items = proposal.items.iter().zip(fingerprints).zip(statuses);
        facts.extend(items.map(|((item, fingerprint), status)| {
            format!("item {} {status} {fingerprint}", item.id)
        }));
    } else {
        let statuses: String = statuses.map(<&str>::from).collect();
        facts.insert(format!(
            "items {} {}",
            short_hash(&fingerprints.concat()),
            short_hash(&statuses)
        ));
    }
    facts
}
