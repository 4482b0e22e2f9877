//! A sign-off's facts. They hold what the inputs mean, so a comment or another service's edit changes none.

use std::collections::BTreeSet;

use super::{Facts, Kind, deployment, short_hash};
use crate::derive::Proposal;
use crate::evidence::{Behavior, SourceKind};
use crate::posture::RiskLevel;
use crate::review::Status;

/// Past this many items or values a sign-off records one hash for all, to keep its line short.
const MOST_LISTED: usize = 500;

/// The workload, its deployment, what the evidence shows, the target and the approvals rule.
pub fn of_inputs(proposal: &Proposal, behavior: &Behavior) -> Facts {
    let mut facts = deployment::of(proposal);
    facts.add(
        Kind::Workload,
        proposal.workload.reference.as_ref().map(|reference| workload(&reference.to_string())),
    );
    facts.add(Kind::Class, proposal.workload.class);
    facts.add(Kind::Architecture, [proposal.arch]);
    facts.add(Kind::Target, [proposal.target]);
    facts.add(Kind::Approvals, [proposal.approvals]);
    // A baseline in words is covered by what it means.
    for (key, text) in proposal.statements.iter().filter(|(key, _)| *key != "baseline") {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        facts.add(Kind::Statement, [key.to_string(), short_hash(&words)]);
    }
    for (kind, values) in [
        (Kind::SeenCalls, super::sorted(behavior.calls.keys())),
        (Kind::SeenHosts, super::sorted(behavior.egress.keys())),
        (Kind::SeenListeners, super::sorted(behavior.listeners.keys())),
        (Kind::SeenWrites, super::sorted(behavior.writes.keys())),
    ] {
        if values.len() <= MOST_LISTED {
            facts.add(kind, values);
        } else {
            facts.add(
                Kind::Statement,
                [<&str>::from(kind).into(), short_hash(&serde_json::json!(values).to_string())],
            );
        }
    }
    facts
}

/// The risk and every grant. `of_all` is a hash of the fingerprints.
pub fn of_verdicts(
    (items, of_all): (&[(String, String)], &str),
    statuses: impl Iterator<Item = Status>,
    risk: RiskLevel,
) -> Facts {
    let mut facts = Facts::default();
    facts.add(Kind::Risk, [risk]);
    if items.len() <= MOST_LISTED {
        for ((id, fingerprint), status) in items.iter().zip(statuses) {
            facts.add(Kind::Item, [id.as_str(), status.into(), fingerprint]);
        }
    } else {
        facts.add(
            Kind::Items,
            [of_all, &short_hash(&statuses.map(<&str>::from).collect::<String>())],
        );
    }
    facts
}

/// An image is its digest, whatever name stands before that.
pub fn workload(reference: &str) -> String {
    let digest = reference.rsplit('@').next().unwrap_or(reference).to_ascii_lowercase();
    if digest.starts_with("sha256:") || digest.starts_with("sha512:") {
        digest
    } else {
        reference.into()
    }
}

/// The hashes of the evidence that shows the workload at work.
pub fn recordings(proposal: &Proposal) -> BTreeSet<String> {
    let recordings = proposal.sources.iter().filter(|source| source.kind != SourceKind::Listing);
    recordings.map(|source| source.sha256.clone()).collect()
}
