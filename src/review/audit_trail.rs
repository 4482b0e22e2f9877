//! The whole record: every event, with what it comes to now.

use std::collections::HashMap;

use super::{Act, Event, Profile, VerdictKind};
use crate::derive::ItemId;

pub struct Entry<'a> {
    pub event: &'a Event,
    pub force: Force,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Force {
    Stands,
    Overruled,
    Expired,
    /// The item has changed since, or a later event took this one's place.
    Superseded,
    #[strum(to_string = "its item is gone")]
    Gone,
    /// A note, a withdrawal or a retraction. These are never in force, so they are never superseded.
    #[strum(to_string = "")]
    Remark,
}

impl Entry<'_> {
    /// A bare accept of a grant, with no bad signature. Its item names its author, so a short report can leave it out.
    pub fn is_routine(&self) -> bool {
        let event = self.event;
        event.verdict_kind() == Some(VerdictKind::Accept)
            && event.note.is_none()
            && event.until().is_none()
            && (event.signature.is_none() || event.signing_key().is_some())
            && event.item != ItemId::SignOff.to_string()
    }
}

impl<'a> Profile<'a> {
    /// Oldest first.
    pub fn record(&self) -> Vec<Entry<'a>> {
        let mut forces = HashMap::new();
        for item in &self.proposal.items {
            let stances = self.assessment.weigh(item, self.review);
            for (events, force) in [
                (stances.counting(), Force::Stands),
                (stances.overruled, Force::Overruled),
                (stances.expired, Force::Expired),
            ] {
                forces.extend(events.into_iter().map(|event| (&event.id, force)));
            }
        }
        let amendments = self.review.amendments();
        let force = |event: &Event| match &event.act {
            Act::Amend(change)
                if amendments.iter().any(|amendment| amendment.change == *change) =>
            {
                Force::Stands
            }
            Act::Amend(_) => Force::Superseded,
            Act::Retract(_)
            | Act::Verdict { kind: VerdictKind::Note | VerdictKind::Withdraw, .. } => Force::Remark,
            Act::Verdict { .. } => {
                let is_there = event.item.parse().is_ok_and(|id| self.proposal.item(&id).is_some());
                forces.get(&event.id).copied().unwrap_or(if is_there {
                    Force::Superseded
                } else {
                    Force::Gone
                })
            }
        };
        self.review.events().into_iter().map(|event| Entry { event, force: force(event) }).collect()
    }
}
