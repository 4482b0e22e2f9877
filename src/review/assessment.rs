//! Where each item stands, given the verdicts so far.

use std::collections::BTreeSet;

use strum::{Display, IntoStaticStr};

use super::fingerprint::{self, EVIDENCE_FACT, ITEM_FACT, WORKLOAD_FACT};
use super::{Act, Event, Fingerprints, Review, Verb};
use crate::derive::{Finding, Granted, Item, ItemId, Proposal, residual_risk};
use crate::posture::Risk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pending,
    /// Pending, and it was judged before it changed.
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

#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    pub status: Status,
    /// Nobody has judged it, and an earlier state of the profile was signed off.
    pub is_new: bool,
}

/// How an item's facts differ from when it was last judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// One for each of the proposal's items, in its order.
    pub standings: Vec<Standing>,
    pub risk: Risk,
    /// Items of the last review that the proposal no longer has.
    pub gone: Vec<String>,
    /// Findings that come from the review's history.
    pub findings: Vec<Finding>,
    sign_off_facts: BTreeSet<String>,
}

impl Assessment {
    pub fn new(proposal: &Proposal, fingerprints: &Fingerprints, review: &Review) -> Self {
        let last_sign_off = last_sign_off(review);
        let standings = (proposal.items.iter().zip(fingerprints.iter()))
            .map(|(item, key)| standing(item, key, review, proposal, last_sign_off))
            .collect();
        let gone = gone(proposal, fingerprints, review, last_sign_off);
        Self::summing_up(standings, gone, proposal, fingerprints, review)
    }

    /// What `new` gives once `events` are in `review`, without judging the other items again.
    /// None for events that bear on more than their own items.
    pub fn after(
        &self,
        events: &[Event],
        proposal: &Proposal,
        fingerprints: &Fingerprints,
        review: &Review,
    ) -> Option<Self> {
        let last_sign_off = last_sign_off(review);
        let mut standings = self.standings.get(..fingerprints.iter().count())?.to_vec();
        for event in events {
            event.verb()?;
            let position = proposal.position(&event.item.parse().ok()?)?;
            // The sign-off is not among the fingerprints.
            let key = fingerprints.get(position).filter(|(id, _)| *id == event.item)?;
            standings[position] =
                standing(&proposal.items[position], key, review, proposal, last_sign_off);
        }
        Some(Self::summing_up(standings, self.gone.clone(), proposal, fingerprints, review))
    }

    /// Adds what depends on all of the items: the risk and the sign-off.
    fn summing_up(
        mut standings: Vec<Standing>,
        gone: Vec<String>,
        proposal: &Proposal,
        fingerprints: &Fingerprints,
        review: &Review,
    ) -> Self {
        let last_sign_off = last_sign_off(review);
        let risk = residual_risk(proposal, &granted(proposal, &standings));
        let sign_off_facts = fingerprint::sign_off_facts(
            proposal,
            fingerprints,
            standings.iter().map(|standing| standing.status),
            risk.level,
        );
        if let Some(item) = proposal.item(&ItemId::SignOff) {
            let (id, fingerprint) =
                (item.id.to_string(), fingerprint::of_facts(&item.id, &sign_off_facts));
            standings.push(standing(item, (&id, &fingerprint), review, proposal, last_sign_off));
        }
        let findings = last_sign_off
            .and_then(|last| old_evidence(judged(last)?, &sign_off_facts))
            .into_iter()
            .collect();
        Self { standings, risk, gone, findings, sign_off_facts }
    }

    pub fn granted<'a>(&self, proposal: &'a Proposal) -> Granted<'a> {
        granted(proposal, &self.standings)
    }

    pub fn statuses<'a>(
        &'a self,
        proposal: &'a Proposal,
    ) -> impl Iterator<Item = (&'a Item, Status)> {
        proposal.items.iter().zip(self.standings.iter().map(|standing| standing.status))
    }

    pub fn open_items<'a>(
        &'a self,
        proposal: &'a Proposal,
    ) -> impl Iterator<Item = (&'a Item, Status)> {
        self.statuses(proposal).filter(|(_, status)| status.is_open())
    }

    /// The open items, and a rejected allowlist or sign-off: what stands in the way of an export.
    pub fn blockers<'a>(
        &'a self,
        proposal: &'a Proposal,
    ) -> impl Iterator<Item = (&'a Item, Status)> {
        let is_vital = |item: &Item| matches!(item.id, ItemId::Allowlist | ItemId::SignOff);
        self.statuses(proposal).filter(move |(item, status)| {
            status.is_open() || (*status == Status::Rejected && is_vital(item))
        })
    }

    pub fn facts(&self, item: &Item) -> BTreeSet<String> {
        if item.id == ItemId::SignOff { self.sign_off_facts.clone() } else { item.facts() }
    }

    pub fn fingerprint(&self, item: &Item) -> String {
        fingerprint::of_facts(&item.id, &self.facts(item))
    }

    /// The stances that count for the item as it is now.
    pub fn stances<'a>(&self, item: &Item, review: &'a Review) -> Vec<&'a Event> {
        review.stances(&item.id.to_string(), Some(&self.fingerprint(item)))
    }

    /// None unless it was judged in another state.
    pub fn difference(&self, item: &Item, review: &Review) -> Option<Difference> {
        let now = self.facts(item);
        let earlier = review
            .stances(&item.id.to_string(), None)
            .into_iter()
            .filter(|event| judged(event) != Some(&now));
        let before = judged(earlier.max_by_key(|event| event.at)?)?;
        Some(Difference {
            added: now.difference(before).cloned().collect(),
            removed: before.difference(&now).cloned().collect(),
        })
    }
}

fn last_sign_off(review: &Review) -> Option<&Event> {
    let stances = review.stances(&ItemId::SignOff.to_string(), None).into_iter();
    stances.filter(|event| event.verb() == Some(Verb::Accept)).max_by_key(|event| event.at)
}

fn standing(
    item: &Item,
    (id, fingerprint): (&str, &str),
    review: &Review,
    proposal: &Proposal,
    last_sign_off: Option<&Event>,
) -> Standing {
    Standing {
        status: status(item, id, fingerprint, review, proposal.approvals),
        is_new: last_sign_off.is_some()
            && review.thread(id).iter().all(|event| event.stance_on().is_none()),
    }
}

fn granted<'a>(proposal: &'a Proposal, standings: &[Standing]) -> Granted<'a> {
    // The sign-off is last, and grants nothing.
    let grants = proposal.items.split_last().map_or(&[][..], |(_, grants)| grants);
    let granted = grants.iter().zip(standings).filter(|(_, standing)| standing.status.is_granted());
    Granted::new(granted.map(|(item, _)| item).collect())
}

fn status(item: &Item, id: &str, fingerprint: &str, review: &Review, approvals: usize) -> Status {
    let stances = review.stances(id, Some(fingerprint));
    let count = |verb: Verb| stances.iter().filter(|event| event.verb() == Some(verb)).count();
    match count(Verb::Reject) {
        0 if item.conflict.is_some() && count(Verb::Relax) >= approvals => Status::Relaxed,
        0 if item.conflict.is_some() => Status::Withheld,
        0 if count(Verb::Accept) >= approvals => Status::Accepted,
        0 if was_judged_otherwise(id, fingerprint, review) => Status::Stale,
        0 => Status::Pending,
        rejections if rejections == stances.len() => Status::Rejected,
        _ => Status::Disputed,
    }
}

fn was_judged_otherwise(id: &str, fingerprint: &str, review: &Review) -> bool {
    let earlier: BTreeSet<_> = review
        .thread(id)
        .iter()
        .filter_map(Event::stance_on)
        .filter(|judged| *judged != fingerprint)
        .collect();
    earlier.into_iter().any(|judged| !review.stances(id, Some(judged)).is_empty())
}

fn judged(event: &Event) -> Option<&BTreeSet<String>> {
    if let Act::Verdict { judged, .. } = &event.act { Some(judged) } else { None }
}

fn gone(
    proposal: &Proposal,
    fingerprints: &Fingerprints,
    review: &Review,
    last_sign_off: Option<&Event>,
) -> Vec<String> {
    if proposal.items.is_empty() {
        return Vec::new();
    }
    let present: rustc_hash::FxHashSet<_> = fingerprints.iter().map(|(id, _)| id).collect();
    let sign_off = ItemId::SignOff.to_string();
    let amended: BTreeSet<_> = review
        .amendments()
        .iter()
        .map(|amendment| amendment.change.subject().to_string())
        .collect();
    // What went before the last sign-off was dealt with then.
    let is_recent = |id: &str, stances: &[&Event]| {
        last_sign_off.is_none_or(|last| {
            let listed = format!("{ITEM_FACT}{id} ");
            let was_signed = judged(last)
                .is_some_and(|facts| facts.iter().any(|fact| fact.starts_with(&listed)));
            was_signed || stances.iter().any(|event| event.at > last.at)
        })
    };
    let absent = review
        .item_ids()
        .filter(|id| !present.contains(id) && *id != sign_off && !amended.contains(*id));
    let gone = absent.filter(|id| {
        let stances = review.stances(id, None);
        !stances.is_empty() && is_recent(id, &stances)
    });
    gone.map(str::to_string).collect::<BTreeSet<_>>().into_iter().collect()
}

fn old_evidence(before: &BTreeSet<String>, now: &BTreeSet<String>) -> Option<Finding> {
    let differs = |kind: &str| before.symmetric_difference(now).any(|fact| fact.starts_with(kind));
    let has_evidence = now.iter().any(|fact| fact.starts_with(EVIDENCE_FACT));
    (has_evidence && differs(WORKLOAD_FACT) && !differs(EVIDENCE_FACT)).then(|| {
        Finding::general("The workload's digest is new since the last sign-off and the evidence is the old image's. Record the new image.")
    })
}
