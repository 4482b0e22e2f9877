//! What a screen asks of a review, so that it holds no policy of its own.

use super::Workspace;
use crate::derive::{Basis, Item};
use crate::review::{Event, Status};

impl Workspace {
    /// The item at this position in the proposal, with its status.
    pub fn item_at(&self, position: usize) -> Option<(&Item, Status)> {
        Some((self.proposal.items.get(position)?, self.assessment.standings.get(position)?.status))
    }

    /// The reviewer's stance on the item as it is now.
    pub fn stance_of(&self, reviewer: &str, item: &Item) -> Option<&Event> {
        // Most items have no thread, and need no fingerprint.
        self.review.thread(&item.id.to_string()).first()?;
        let key = crate::review::ReviewerKey::of(reviewer);
        let stances = self.assessment.stances(item, &self.review);
        stances.into_iter().find(|stance| stance.author == key)
    }

    /// Whether the item is open and this reviewer has yet to judge it.
    pub fn awaits(&self, reviewer: &str, position: usize) -> bool {
        self.item_at(position).is_some_and(|(item, status)| {
            status.is_open() && self.stance_of(reviewer, item).is_none()
        })
    }

    /// Sensitive, assumed, withheld and disputed items each need a look of their own.
    pub fn may_accept_in_bulk(&self, position: usize) -> bool {
        self.item_at(position).is_some_and(|(item, status)| {
            matches!(status, Status::Pending | Status::Stale)
                && !item.is_sensitive()
                && item.basis != Basis::Assumed
        })
    }

    /// The events that a failed save has kept out of the file.
    pub fn unsaved_events(&self) -> &[Event] {
        &self.unsaved
    }
}
