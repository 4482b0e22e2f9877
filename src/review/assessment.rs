//! Where each item stands, given the verdicts so far.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::event::{Judged, Links};
use super::facts::Kind;
use super::rebuilds::Build;
use super::stances::{Scale, Stances};
use super::{
    Act, Day, Difference, Event, Facts, Fingerprints, Manner, NewEvent, Review, ReviewerKey,
    Status, Terms, VerdictKind, carry_over, facts, first_format, rejects,
};
use crate::derive::enforcement::Enforcement;
use crate::derive::{
    Basis, Granted, Item, ItemId, Note, NoteId, Proposal, residual_risk, risk_of_a_stop,
};
use crate::posture::{Decision, Risk};

#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    pub status: Status,
    /// Nobody has judged it, and an earlier state of the profile was signed off.
    pub is_new: bool,
    /// The reviewers whose verdict on the item currently counts.
    pub judges: BTreeSet<ReviewerKey>,
    /// For an open item, the last day of a grant that has run out.
    pub expired: Option<Day>,
    /// Whether another workload's reviewer can go by it: it is rejected, or was accepted by itself and for good.
    pub is_precedent: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// One for each of the proposal's items, in its order.
    pub standings: Vec<Standing>,
    pub risk: Risk,
    /// What the target enforces of the grants so far. None after a stop.
    pub enforcement: Option<Enforcement>,
    /// Items of the last review that the proposal no longer has.
    pub gone: Vec<String>,
    /// Notes that come from the review's history.
    pub notes: Vec<Note>,
    pub terms: Terms,
    /// The request's or the policy's, whichever is higher.
    pub approvals: usize,
    inherited_rejects: BTreeMap<ItemId, Vec<String>>,
    /// Whether any state of the profile was ever signed off.
    pub was_signed: bool,
    sign_off: Facts,
    build: Build,
}

impl Assessment {
    pub fn new(proposal: &Proposal, fingerprints: &Fingerprints, review: &Review) -> Self {
        Self::under(Terms::default(), proposal, fingerprints, review)
    }

    pub fn under(
        terms: Terms,
        proposal: &Proposal,
        fingerprints: &Fingerprints,
        review: &Review,
    ) -> Self {
        let mut assessment = Self {
            standings: Vec::new(),
            risk: risk_of_a_stop(),
            enforcement: None,
            gone: carry_over::gone(proposal, review),
            notes: carry_over::notes(proposal, fingerprints, review),
            approvals: proposal.approvals.max(terms.least_approvals),
            terms,
            inherited_rejects: rejects::inherited(proposal, review),
            sign_off: Facts::default(),
            was_signed: review.sign_offs().next().is_some(),
            build: fingerprints.build.clone(),
        };
        let grants = &proposal.items[..fingerprints.each.len()];
        assessment.standings =
            grants.iter().map(|item| assessment.standing(item, review)).collect();
        assessment.sum_up(proposal, fingerprints, review);
        assessment
    }

    /// Takes in `events`, which `review` has, without judging the other items again. False, and
    /// nothing is changed, for events that bear on more than their own items.
    pub fn follow(
        &mut self,
        events: &[Event],
        proposal: &Proposal,
        fingerprints: &Fingerprints,
        review: &Review,
    ) -> bool {
        let position = |event: &Event| {
            let position =
                proposal.position(&event.verdict_kind().and(event.item.parse().ok())?)?;
            let has_successors =
                self.inherited_rejects.values().flatten().any(|id| *id == event.item);
            fingerprints.at(position).and(Some(position)).filter(|_| !has_successors)
        };
        let Some(positions) = events.iter().map(position).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for position in positions {
            self.standings[position] = self.standing(&proposal.items[position], review);
        }
        self.sum_up(proposal, fingerprints, review);
        true
    }

    /// Works out what depends on all of the items: the enforcement, the risk and the sign-off.
    fn sum_up(&mut self, proposal: &Proposal, fingerprints: &Fingerprints, review: &Review) {
        self.standings.truncate(fingerprints.each.len());
        if proposal.decision == Decision::Ready {
            let granted = self.granted(proposal);
            let enforcement = Enforcement::new(proposal.target, proposal, &granted);
            self.risk = residual_risk(proposal, &granted, &enforcement);
            self.enforcement = Some(enforcement);
        }
        let statuses = || self.standings.iter().map(|standing| standing.status);
        let items = (fingerprints.each.as_slice(), fingerprints.of_all.as_str());
        self.sign_off =
            facts::of_verdicts(items, statuses(), self.risk.level).with(&fingerprints.inputs);
        if let Some(item) = proposal.item(&ItemId::SignOff) {
            self.standings.push(self.standing(item, review));
        }
    }

    fn standing(&self, item: &Item, review: &Review) -> Standing {
        let stances = self.weigh(item, review);
        let status = stances.status(item, self.approvals);
        Standing {
            status,
            is_precedent: match status {
                Status::Accepted => {
                    stances.grants.iter().all(|grant| grant.until().is_none())
                        && stances.grants.iter().any(|grant| grant.manner() != Manner::Bulk)
                }
                other => other == Status::Rejected,
            },
            is_new: self.was_signed
                && item.id != ItemId::SignOff
                && review
                    .thread(&item.id.to_string())
                    .iter()
                    .all(|event| event.stance_on().is_none()),
            judges: stances.judges(),
            expired: stances
                .expired
                .iter()
                .filter_map(|event| event.until())
                .max()
                .filter(|_| status.is_open()),
        }
    }

    /// Sorts each reviewer's latest verdict on the item by its effect.
    pub fn weigh<'a>(&self, item: &Item, review: &'a Review) -> Stances<'a> {
        let current = LazyCell::new(|| self.fingerprint(item));
        let as_first_spelled = LazyCell::new(|| {
            if has_one_act_for_each_cause(item) {
                first_format::fingerprint(item)
            } else {
                String::new()
            }
        });
        let is_current = |event: &Event| {
            event.stance_on()
                == Some(if event.is_first_format() {
                    as_first_spelled.as_str()
                } else {
                    current.as_str()
                })
                || self.covers(event, item)
                || differs_by_a_secret(event, item)
        };
        let inherited_rejects = self.inherited_rejects.get(&item.id).into_iter().flatten();
        let inherited: Vec<_> = inherited_rejects
            .flat_map(|id| review.latest_words(id))
            .filter(|word| word.rejects())
            .collect();
        let scale =
            Scale { approvals: self.approvals, terms: &self.terms, is_current: &is_current };
        Stances::new(&item.id, review, &inherited, &scale)
    }

    /// Whether a verdict on other facts holds for the item too.
    fn covers(&self, event: &Event, item: &Item) -> bool {
        let Some(judged) = event.judged().filter(|_| event.grants() && !event.is_first_format())
        else {
            return false;
        };
        match item.id {
            ItemId::SignOff => self.carrying(event) == Some(Ok(())),
            // These reopen only when they grow.
            ItemId::Behavior(_) | ItemId::Alarm(_) => {
                let before = BTreeSet::from_iter(judged.facts.of_kind(Kind::Cause).flatten());
                item.causes.iter().all(|cause| before.contains(cause))
            }
            ItemId::Capability(_) if judged.facts.of_kind(Kind::Acts).next().is_none() => {
                has_one_act_for_each_cause(item)
                    && judged.facts == facts::of_item(item).without(|kind, _| kind == Kind::Acts)
            }
            _ => false,
        }
    }

    fn carrying(&self, sign_off: &Event) -> Option<Result<(), &'static str>> {
        self.build.carries(sign_off, &self.sign_off, self.terms.allows_rebuilds)
    }

    /// The build that a sign-off which counts was given for, if that is not the present one.
    pub fn carried_from(&self, sign_off: &Event) -> Option<String> {
        let is_carried = sign_off.judged()?.facts.build() != self.sign_off.build();
        carry_over::signed_workload(sign_off).filter(|_| is_carried)
    }

    /// The grants and rejects that count for the item as it is now.
    pub fn stances<'a>(&self, item: &Item, review: &'a Review) -> Vec<&'a Event> {
        self.weigh(item, review).counting()
    }

    pub fn granted<'a>(&self, proposal: &'a Proposal) -> Granted<'a> {
        let items = proposal.items.iter().zip(&self.standings);
        let granted = items
            .filter(|(item, standing)| standing.status.is_granted() && item.id != ItemId::SignOff);
        Granted::new(granted.map(|(item, _)| item).collect())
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

    /// What stands in the way of an export: the open items, and the rejected ones that no profile can do without.
    pub fn blockers<'a>(
        &'a self,
        proposal: &'a Proposal,
    ) -> impl Iterator<Item = (&'a Item, Status)> {
        self.statuses(proposal).filter(|(item, status)| {
            status.is_open() || (*status == Status::Rejected && is_vital(&item.id))
        })
    }

    pub fn facts(&self, item: &Item) -> Facts {
        if item.id == ItemId::SignOff { self.sign_off.clone() } else { facts::of_item(item) }
    }

    pub fn fingerprint(&self, item: &Item) -> String {
        self.facts(item).fingerprint(&item.id.to_string())
    }

    /// Why a grant of the item no longer counts. None unless there is such a grant.
    pub fn difference(&self, item: &Item, review: &Review) -> Option<Difference> {
        let stances = self.weigh(item, review);
        let Some(last) = stances.outdated.iter().max_by_key(|event| event.place()) else {
            let day = stances.expired.iter().filter_map(|event| event.until()).max()?;
            return Some(Difference::of_one_change(format!("it was granted only until {day}")));
        };
        let before = &last.judged()?.facts;
        let difference = match (last.is_first_format(), &item.id) {
            (false, ItemId::SignOff) if before.rules() < Some(facts::RULES) => {
                Difference::across_releases(before, &self.facts(item))
            }
            (false, _) => Difference::between(before, &self.facts(item)),
            (true, ItemId::SignOff) => {
                Difference::of_one_change(super::difference::FEWER_FACTS.into())
            }
            (true, _) => Difference::between(before, &first_format::facts_of(item)),
        };
        let superseded =
            "a later amendment or sign-off superseded it, though the profile is again as it was";
        Some(if difference.is_empty() {
            Difference::of_one_change(superseded.into())
        } else {
            difference
        })
    }

    /// Why an item is not settled, beyond a lack of verdicts: who rejects it, and what has changed. Each is a clause.
    pub fn objections(&self, item: &Item, review: &Review) -> Vec<String> {
        let tell = |reject: &&Event| {
            let what = if reject.item == item.id.to_string() { "it" } else { &reject.item };
            let note = reject.note.as_ref().map(|note| format!(": \"{note}\"")).unwrap_or_default();
            format!("{} rejected {what} on {}{note}", reject.reviewer, reject.day())
        };
        let changes = self
            .difference(item, review)
            .map(|difference| difference.clauses())
            .unwrap_or_default();
        let stances = self.weigh(item, review);
        let discounted = stances.discounted.iter().map(|(grant, why)| why.tell(grant));
        let uncarried =
            stances.outdated.iter().filter_map(|grant| self.carrying(grant)?.err()).take(1);
        let causes = changes.into_iter().chain(uncarried.map(String::from));
        stances.rejects.iter().map(tell).chain(causes).chain(discounted).collect()
    }

    /// Whether the last sign-off was given under earlier rules, and no longer counts.
    /// `unstamped` is the number of the rules to assume for one that does not say.
    pub fn is_reopened_by_upgrade(&self, review: &Review, unstamped: u32) -> bool {
        let is_earlier = |sign_off: &Event| {
            let rules = sign_off.judged().and_then(|judged| judged.facts.rules());
            sign_off.is_first_format() || rules.unwrap_or(unstamped) < facts::RULES
        };
        self.standings.last().is_some_and(|sign_off| sign_off.status == Status::Stale)
            && review.sign_offs().next_back().is_some_and(is_earlier)
    }

    /// Whether all the recordings are of an earlier image.
    pub fn has_old_evidence(&self) -> bool {
        self.notes.iter().any(|note| note.id == NoteId::OldEvidence)
    }

    /// The same, where nobody has yet signed this image knowingly.
    pub fn awaits_recording(&self, review: &Review) -> bool {
        let last = review.sign_offs().next_back().and_then(Event::judged);
        self.has_old_evidence()
            && last.is_some_and(|last| last.facts.build() != self.sign_off.build())
    }

    /// The workload of the last sign-off, if the request now names another.
    pub fn other_signed_workload(&self, review: &Review) -> Option<String> {
        let signed = carry_over::signed_workload(review.sign_offs().next_back()?)?;
        self.sign_off
            .of_kind(facts::Kind::Workload)
            .all(|now| now != [signed.as_str()])
            .then_some(signed)
    }

    /// A verdict, tied to the item as it is now.
    pub fn verdict(
        &self,
        item: &Item,
        (kind, manner): (VerdictKind, Manner),
        until: Option<Day>,
        (proposal, review): (&Proposal, &Review),
    ) -> Act {
        let is_sign_off = item.id == ItemId::SignOff && kind.grants();
        let facts = match kind {
            VerdictKind::Note | VerdictKind::Withdraw => Facts::default(),
            VerdictKind::Reject => rejects::facts_to_keep(item, self.facts(item), proposal),
            _ if is_sign_off => self.facts(item).stamped(),
            _ => self.facts(item),
        };
        let recordings = if is_sign_off { facts::recordings(proposal) } else { BTreeSet::new() };
        Act::Verdict {
            kind,
            fingerprint: self.fingerprint(item),
            judged: Judged {
                facts,
                recordings,
                notes: if is_sign_off {
                    self.note_hashes(proposal, review)
                } else {
                    BTreeSet::new()
                },
                rebuilds: (manner == Manner::WithRebuilds).then(|| self.build.names.clone()),
                is_bulk: manner == Manner::Bulk,
            },
            until,
        }
    }

    /// What a new event comes after, replaces and overrules.
    pub fn links(&self, new: &NewEvent, proposal: &Proposal, review: &Review) -> Links {
        let (author, mut links) = (ReviewerKey::of(&new.reviewer), review.next_links());
        let ids = |events: &mut dyn Iterator<Item = &Event>| {
            events.map(|event| event.id.clone()).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let item = new.item.parse().ok().and_then(|id| proposal.item(&id));
        let live_sign_offs =
            || review.sign_offs().filter(|sign_off| !review.is_superseded(sign_off));
        match (&new.act, item) {
            (Act::Amend(_) | Act::Retract(_), _) => links.replaces = ids(&mut live_sign_offs()),
            (Act::Verdict { kind, .. }, Some(item)) if *kind != VerdictKind::Note => {
                let stances = self.weigh(item, review);
                let rejects = || stances.rejects.iter().chain(&stances.overruled).copied();
                // List the author's old rejects again, since a policy may distrust the event that
                // first replaced them. Beside a new reject they make no difference.
                let thread = review.thread(&new.item).iter();
                let old_rejects =
                    thread.filter(|event| event.rejects() && *kind != VerdictKind::Reject);
                let own =
                    review.latest_words(&new.item).into_iter().chain(rejects()).chain(old_rejects);
                let supersedes = item.id == ItemId::SignOff && kind.grants();
                let others = stances.outdated.iter().copied().filter(|_| supersedes);
                links.replaces = ids(&mut own.filter(|event| event.author == author).chain(others));
                if *kind == VerdictKind::Overrule {
                    links.overrules = ids(&mut rejects().filter(|event| event.author != author));
                }
            }
            (Act::Verdict { .. }, _) => {}
        }
        links
    }
}

/// Whether a grant is of the item as it is, but for a secret that an earlier release left in a stated reason.
fn differs_by_a_secret(event: &Event, item: &Item) -> bool {
    let judged = event.judged().filter(|_| event.grants() && item.id != ItemId::SignOff);
    let Some(before) = judged.and_then(|judged| judged.facts.scrubbed_anew()) else { return false };
    let now =
        if event.is_first_format() { first_format::facts_of(item) } else { facts::of_item(item) };
    before == now
        || (has_one_act_for_each_cause(item) && before == now.without(|kind, _| kind == Kind::Acts))
}

/// Earlier releases kept only a capability's causes, and showed one act for each. A guess hid nothing.
fn has_one_act_for_each_cause(item: &Item) -> bool {
    item.basis == Basis::Assumed || item.rules.len() <= item.causes.len()
}

/// Whether no profile can do without the item: it is the allowlist, a risk to accept, or the sign-off.
pub fn is_vital(id: &ItemId) -> bool {
    *id == ItemId::Allowlist || !id.is_grant()
}
