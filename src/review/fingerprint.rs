//! What verdicts are tied to, worked out once for a proposal.

use super::facts::{self, Facts, short_hash};
use super::rebuilds::{Build, of_any_build};
use crate::derive::{Item, ItemId, Proposal};
use crate::evidence::Behavior;

#[derive(Clone, Debug)]
pub struct Fingerprints {
    /// Each item's id and fingerprint, in the proposal's order. The sign-off's changes with the verdicts.
    pub(super) each: Vec<(String, String)>,
    /// A fingerprint covers its item's id, so this covers the ids too.
    pub(super) of_all: String,
    /// The sign-off's facts that no verdict changes.
    pub(super) inputs: Facts,
    pub(super) build: Build,
}

impl Fingerprints {
    pub fn new(proposal: &Proposal, behavior: &Behavior) -> Self {
        let of_item = |item: &Item| {
            let id = item.id.to_string();
            let fingerprint = facts::of_item(item).fingerprint(&id);
            (id, fingerprint)
        };
        let each: Vec<_> =
            proposal.items.iter().filter(|item| item.id != ItemId::SignOff).map(of_item).collect();
        let of_all = short_hash(
            &each.iter().map(|(_, fingerprint)| fingerprint.as_str()).collect::<String>(),
        );
        Self {
            each,
            of_all,
            inputs: facts::of_inputs(proposal, behavior),
            build: Build::of(proposal, behavior),
        }
    }

    /// Whether the two differ at most in their ordinary calls, which vary from run to run.
    pub fn match_but_for_calls(&self, other: &Self) -> bool {
        let calls = [ItemId::Allowlist, ItemId::Margin].map(|id| id.to_string());
        let [ours, theirs] =
            [self, other].map(|one| one.each.iter().filter(|(id, _)| !calls.contains(id)));
        ours.eq(theirs) && of_any_build(&self.inputs) == of_any_build(&other.inputs)
    }

    /// None for the sign-off.
    pub fn at(&self, position: usize) -> Option<&str> {
        self.each.get(position).map(|(_, fingerprint)| fingerprint.as_str())
    }
}
