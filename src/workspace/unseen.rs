//! The grants that the newest recording lacks.

use super::Workspace;
use crate::derive::{Item, Storage};
use crate::review::Status;

/// The note of a reject that drops one.
pub const UNSEEN: &str = "the newest recording lacks it";

impl Workspace {
    /// Those that are granted, or would be.
    pub fn unseen_grants(&self) -> impl Iterator<Item = &Item> {
        let statuses = self.assessment.statuses(&self.proposal);
        let stand =
            statuses.filter(|(_, status)| !matches!(status, Status::Rejected | Status::Withheld));
        stand.map(|(item, _)| item).filter(|item| item.is_unseen())
    }

    /// Those that may go unread, and those that may not: without its grant, a folder of data loses its volume.
    pub fn prunable(&self) -> (Vec<&Item>, Vec<&Item>) {
        self.unseen_grants().partition(|item| {
            item.path().is_none_or(|(_, grant)| {
                grant.storage == Storage::Scratch
                    || grant.mount.as_ref().is_some_and(|mount| mount.source.is_some())
            })
        })
    }

    /// The rejected grants that the newest recording needs after all.
    pub fn missed_grants(&self) -> impl Iterator<Item = &Item> {
        let statuses = self.assessment.statuses(&self.proposal);
        let rejected =
            statuses.filter(|(_, status)| *status == Status::Rejected).map(|(item, _)| item);
        rejected.filter(|item| {
            let stances = self.assessment.stances(item, &self.review);
            !item.is_unseen() && stances.iter().any(|word| word.note.as_deref() == Some(UNSEEN))
        })
    }
}
