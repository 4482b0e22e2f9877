//! What a screen asks of a review, so that it holds no policy of its own.

use std::collections::BTreeMap;

use super::Workspace;
use crate::derive::{Attention, Item, ItemId};
use crate::review::{Briefing, Event, ReviewerKey, Status};

/// Who has to act on an item next, from one reviewer's point of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turn {
    Yours,
    /// Anyone can help to settle it.
    Disputed,
    /// A sign-off that other items still block.
    Later,
    Others,
    Settled,
}

impl Turn {
    pub fn calls_for_action(self) -> bool {
        matches!(self, Self::Yours | Self::Disputed)
    }

    /// Whether the reviewer has work on it, now or later.
    pub fn is_still_to_come(self) -> bool {
        self.calls_for_action() || self == Self::Later
    }

    pub fn is_open(self) -> bool {
        self != Self::Settled
    }
}

/// Equal for items of several workloads that grant the same thing for the same reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Likeness<'a> {
    fingerprint: &'a str,
    risk: u8,
}

impl Workspace {
    /// The item at this position in the proposal, with its status.
    pub fn item_at(&self, position: usize) -> Option<(&Item, Status)> {
        Some((self.proposal.items.get(position)?, self.assessment.standings.get(position)?.status))
    }

    pub fn status_of(&self, id: &ItemId) -> Option<Status> {
        Some(self.item_at(self.proposal.position(id)?)?.1)
    }

    /// The reviewer's stance on the item as it is now.
    pub fn stance_of(&self, reviewer: &ReviewerKey, item: &Item) -> Option<&Event> {
        let position = self.proposal.position(&item.id)?;
        // Most items have no such stance, and need no weighing.
        self.assessment.standings.get(position)?.judges.get(reviewer)?;
        let stances = self.assessment.stances(item, &self.review);
        stances.into_iter().find(|stance| stance.author == *reviewer)
    }

    /// Whether this reviewer has yet to judge the item, which is open or has another's reject.
    pub fn awaits(&self, reviewer: &str, position: usize) -> bool {
        self.waits_for(&ReviewerKey::of(reviewer), position)
    }

    /// As `awaits`, for a caller that asks of many items.
    pub fn waits_for(&self, reviewer: &ReviewerKey, position: usize) -> bool {
        let standing = self.assessment.standings.get(position);
        standing.is_some_and(|one| {
            let is_unjudged = || !one.judges.contains(reviewer);
            match one.status {
                Status::Rejected => is_unjudged() && self.is_objection(reviewer, position),
                status => status.is_open() && is_unjudged(),
            }
        })
    }

    /// One reject settles an item, and a partner must still hear of it before the profile is approved.
    fn is_objection(&self, reviewer: &ReviewerKey, position: usize) -> bool {
        let own = self.review.sign_offs().rfind(|sign_off| sign_off.author == *reviewer);
        let rejects = self.assessment.weigh(&self.proposal.items[position], &self.review).rejects;
        self.assessment.blockers(&self.proposal).next().is_some()
            && rejects.iter().any(|reject| own.is_none_or(|own| own.place() < reject.place()))
    }

    /// Apart from precedents, which only the project knows.
    pub fn attention(&self, position: usize) -> Attention {
        let Some((item, status)) = self.item_at(position) else { return Attention::Look };
        let is_news = status == Status::Stale || (status.is_open() && self.assessment.was_signed);
        match status {
            Status::Disputed => Attention::Look,
            _ if is_news => item.attention().min(Attention::Decide),
            _ => item.attention(),
        }
    }

    pub fn briefing(&self, reviewer: &ReviewerKey) -> Briefing {
        self.assessment.briefing(reviewer, &self.proposal, &self.review)
    }

    pub fn turn(&self, reviewer: &ReviewerKey, position: usize) -> Turn {
        let Some((item, status)) = self.item_at(position) else { return Turn::Settled };
        let is_blocked =
            || self.assessment.blockers(&self.proposal).any(|(other, _)| other.id != item.id);
        match status {
            Status::Rejected if self.waits_for(reviewer, position) => Turn::Yours,
            _ if !status.is_open() => Turn::Settled,
            Status::Disputed => Turn::Disputed,
            _ if !self.waits_for(reviewer, position) => Turn::Others,
            _ if item.id == ItemId::SignOff && is_blocked() => Turn::Later,
            _ => Turn::Yours,
        }
    }

    /// Each reviewer, with the number of items on which their stance counts.
    pub fn judged_by_each(&self) -> Vec<(&str, usize)> {
        let mut each = BTreeMap::new();
        for item in &self.proposal.items {
            for stance in self.assessment.stances(item, &self.review) {
                each.entry(&stance.author).or_insert((stance.reviewer.as_str(), 0)).1 += 1;
            }
        }
        each.into_values().collect()
    }

    /// None for a sign-off, which is about its own workload as a whole.
    pub fn likeness(&self, position: usize) -> Option<Likeness<'_>> {
        let (fingerprint, item) =
            self.fingerprint_at(position).zip(self.proposal.items.get(position))?;
        Some(Likeness { fingerprint, risk: item.risk as u8 })
    }

    /// Whether another reviewer's reject of the item stands.
    pub fn may_overrule(&self, reviewer: &ReviewerKey, item: &Item) -> bool {
        let stances = self.assessment.weigh(item, &self.review);
        stances.rejects.iter().any(|reject| reject.author != *reviewer)
    }

    pub fn signs_for(&self, reviewer: &ReviewerKey) -> bool {
        self.signers.contains_key(reviewer)
    }

    /// The events that a failed save has kept out of the file.
    pub fn unsaved_events(&self) -> &[Event] {
        &self.unsaved
    }
}
