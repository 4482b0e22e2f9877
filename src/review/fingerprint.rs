//! What verdicts are tied to, worked out once for a proposal.

use super::facts::{self, Facts, short_hash};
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
        Self { each, of_all, inputs: facts::of_inputs(proposal, behavior) }
    }

    /// None for the sign-off.
    pub fn at(&self, position: usize) -> Option<&str> {
        self.each.get(position).map(|(_, fingerprint)| fingerprint.as_str())
    }
}
