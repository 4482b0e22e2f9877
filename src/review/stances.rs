//! Which verdicts count on one item, and the status that they give it.

use std::collections::{BTreeMap, BTreeSet};

use strum::{Display, IntoStaticStr};

use super::rejects::is_by_another_name;
use super::{Distrust, Event, Review, ReviewerKey, Terms, VerdictKind};
use crate::derive::phrases::count;
use crate::derive::{Basis, Item, ItemId};

/// Each reviewer's latest verdict on an item, grouped by its effect.
#[derive(Debug, Default)]
pub struct Stances<'a> {
    /// Grants of the item as it is, one for each reviewer.
    pub grants: Vec<&'a Event>,
    /// A reject still counts after the item has changed.
    pub rejects: Vec<&'a Event>,
    pub overruled: Vec<&'a Event>,
    /// Grants of another state of the item, and superseded sign-offs.
    pub outdated: Vec<&'a Event>,
    pub expired: Vec<&'a Event>,
    /// Grants of the item as it is, which the policy does not count.
    pub discounted: Vec<(&'a Event, Discount<'a>)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Discount<'a> {
    Distrusted(&'a Distrust),
    /// Of a sign-off: this untrusted event came after it.
    FollowedBy(&'a Event, &'a Distrust),
    /// Of a sign-off, with the policy's limit in days.
    TooOld(u64),
}

impl Discount<'_> {
    /// Why the grant does not count, as a clause.
    pub fn tell(self, grant: &Event) -> String {
        let (reviewer, day) = (&grant.reviewer, grant.day());
        match self {
            Self::Distrusted(why) => format!("the verdict of {reviewer} on {day} {why}"),
            Self::FollowedBy(event, why) => {
                format!("the sign-off by {reviewer} does not cover {}, which {why}", event.cite())
            }
            Self::TooOld(days) => format!(
                "the sign-off by {reviewer} on {day} is not from the last {}, as the policy's max_age asks",
                count(days as usize, "day")
            ),
        }
    }
}

/// What is needed to decide which verdicts on an item count.
pub struct Scale<'a> {
    pub approvals: usize,
    pub terms: &'a Terms,
    /// Whether an event is about the item as it is.
    pub is_current: &'a dyn Fn(&Event) -> bool,
}

impl<'a> Stances<'a> {
    /// `inherited` are the rejects of items that this one took the place of.
    pub fn new(
        id: &ItemId,
        review: &'a Review,
        inherited: &[&'a Event],
        scale: &Scale<'_>,
    ) -> Self {
        let text = id.to_string();
        let inherited =
            inherited.iter().copied().filter(|reject| !review.is_replaced_on(&text, reject));
        let mut by_author = BTreeMap::<&ReviewerKey, Vec<&Event>>::new();
        for word in inherited.chain(review.latest_words(&text)) {
            by_author.entry(&word.author).or_default().push(word);
        }
        let counts = |word: &Event| {
            (scale.is_current)(word) && !(*id == ItemId::SignOff && review.is_superseded(word))
        };
        let discount = |grant: &Event| {
            let too_old = || scale.terms.outlived_by(grant).filter(|_| *id == ItemId::SignOff);
            review.distrust_of(grant).map(Discount::Distrusted).or(too_old().map(Discount::TooOld))
        };
        let mut stances = Self::default();
        // A reviewer's verdicts from two merged branches have no order, so the more cautious one counts.
        for words in by_author.into_values() {
            let withdraws = |word: &&Event| word.verdict_kind() == Some(VerdictKind::Withdraw);
            let mut grants = words.iter().copied().filter(|word| word.grants());
            let soonest_to_end = grants.clone().filter(|word| counts(word)).min_by_key(|word| {
                (review.distrust_of(word).is_some(), word.until().is_none(), word.until())
            });
            match soonest_to_end {
                _ if words.iter().any(|word| word.rejects()) => {
                    stances.rejects.extend(words.iter().filter(|word| word.rejects()));
                }
                _ if words.iter().any(withdraws) => {}
                Some(word) if word.until().is_some_and(|last| last < scale.terms.today) => {
                    stances.expired.push(word)
                }
                Some(word) => match discount(word) {
                    Some(why) => stances.discounted.push((word, why)),
                    None => stances.grants.push(word),
                },
                None => stances.outdated.extend(grants.next_back()),
            }
        }
        if *id == ItemId::SignOff
            && let Some((event, why)) = review.first_distrusted_after(&stances.grants)
        {
            let why = Discount::FollowedBy(event, why);
            stances.discounted.extend(stances.grants.drain(..).map(|grant| (grant, why)));
        }
        let is_overruled = |reject: &&Event| {
            let links = stances.grants.iter().filter_map(|grant| grant.links.as_ref());
            links.filter(|links| links.overrules.contains(&reject.id)).count() >= scale.approvals
        };
        (stances.overruled, stances.rejects) =
            stances.rejects.iter().copied().partition(is_overruled);
        stances
    }

    pub fn status(&self, item: &Item, approvals: usize) -> Status {
        let with_reason = self
            .grants
            .iter()
            .filter(|grant| grant.verdict_kind().is_some_and(VerdictKind::needs_reason));
        let was_granted = self.outdated.len() + self.expired.len() + self.discounted.len() > 0;
        // Its owners ask for what was rejected under another name, and nobody has answered them yet.
        let is_asked_anew = item.basis == Basis::Documented
            && self.rejects.iter().all(|reject| is_by_another_name(reject, &item.id));
        match (self.rejects.is_empty(), &item.conflict) {
            (false, _) if self.grants.is_empty() && !is_asked_anew => Status::Rejected,
            (false, _) => Status::Disputed,
            (true, Some(_)) if with_reason.count() >= approvals => Status::Relaxed,
            (true, Some(_)) => Status::Withheld,
            (true, None) if self.grants.len() >= approvals => Status::Accepted,
            (true, None) if !was_granted => Status::Pending,
            (true, None) => Status::Stale,
        }
    }

    /// The grants and rejects, in the order of their authors' names.
    pub fn counting(&self) -> Vec<&'a Event> {
        let mut counting = [self.grants.as_slice(), &self.rejects].concat();
        counting.sort_by_key(|event| &event.author);
        counting
    }

    /// The reviewers whose verdict on the item counts, including those whose reject was overruled.
    pub fn judges(&self) -> BTreeSet<ReviewerKey> {
        self.grants
            .iter()
            .chain(&self.rejects)
            .chain(&self.overruled)
            .map(|event| event.author.clone())
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pending,
    /// Pending, and it was granted before it changed, ran out or lost the policy's trust.
    Stale,
    /// The baseline or the threat context forbids it, and too few have a stance.
    Withheld,
    Disputed,
    Accepted,
    Relaxed,
    Rejected,
}

impl Status {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Stale | Self::Withheld | Self::Disputed)
    }

    /// Pending and stale items are granted too, since only a draft can have them.
    pub fn is_granted(self) -> bool {
        matches!(self, Self::Pending | Self::Stale | Self::Accepted | Self::Relaxed)
    }
}
