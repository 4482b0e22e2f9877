//! What a verdict is tied to. Review files store these, so how they are made is part of that format.

use std::collections::BTreeSet;

use super::Status;
use crate::derive::{ItemId, Proposal};
use crate::input::sha256;
use crate::posture::RiskLevel;

/// Past this many items the sign-off records one hash for all, to keep its line short.
const MOST_LISTED_ITEMS: usize = 200;

pub const WORKLOAD_FACT: &str = "workload ";
pub const EVIDENCE_FACT: &str = "evidence ";
pub const ITEM_FACT: &str = "item ";

/// Each item's id and fingerprint, in the proposal's order. The sign-off's changes with the verdicts.
#[derive(Clone, Debug)]
pub struct Fingerprints {
    each: Vec<(String, String)>,
    /// A fingerprint covers its item's id, so this covers the ids too.
    of_all: String,
}

impl Fingerprints {
    pub fn new(proposal: &Proposal) -> Self {
        let items = proposal.items.iter().filter(|item| item.id != ItemId::SignOff);
        let each: Vec<_> =
            items.map(|item| (item.id.to_string(), of_facts(&item.id, &item.facts()))).collect();
        let of_all = short_hash(
            &each.iter().map(|(_, fingerprint)| fingerprint.as_str()).collect::<String>(),
        );
        Self { each, of_all }
    }

    pub(super) fn get(&self, position: usize) -> Option<(&str, &str)> {
        self.each.get(position).map(|(id, fingerprint)| (id.as_str(), fingerprint.as_str()))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.each.iter().map(|(id, fingerprint)| (id.as_str(), fingerprint.as_str()))
    }
}

pub fn of_facts(id: &ItemId, facts: &BTreeSet<String>) -> String {
    short_hash(&serde_json::json!([id.to_string(), facts]).to_string())
}

fn short_hash(text: &str) -> String {
    sha256(text)[..32].to_string()
}

/// The workload, the inputs' content, the approvals rule, the risk and all grants.
pub fn sign_off_facts(
    proposal: &Proposal,
    fingerprints: &Fingerprints,
    statuses: impl Iterator<Item = Status>,
    risk: RiskLevel,
) -> BTreeSet<String> {
    let mut facts = BTreeSet::from([
        format!("approvals {}", proposal.approvals),
        format!("risk {risk}"),
        format!("architecture {}", proposal.arch),
    ]);
    facts.extend(
        proposal.workload.reference.iter().map(|reference| format!("{WORKLOAD_FACT}{reference}")),
    );
    facts.extend(proposal.workload.class.map(|class| format!("class {class}")));
    facts.extend(proposal.sources.iter().map(|source| format!("{EVIDENCE_FACT}{}", source.sha256)));
    facts.extend(proposal.baseline.inputs.iter().map(|(_, hash)| format!("baseline {hash}")));
    facts.extend(
        proposal.statements.iter().map(|(key, text)| format!("{key} {}", short_hash(text))),
    );
    if fingerprints.each.len() <= MOST_LISTED_ITEMS {
        let items = fingerprints.iter().zip(statuses);
        facts.extend(
            items.map(|((id, fingerprint), status)| {
                format!("{ITEM_FACT}{id} {status} {fingerprint}")
            }),
        );
    } else {
        let statuses: String = statuses.map(<&str>::from).collect();
        facts.insert(format!("items {} {}", fingerprints.of_all, short_hash(&statuses)));
    }
    facts
}
