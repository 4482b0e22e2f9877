//! A proposal with its verdicts applied: what the exports print.

use std::collections::BTreeSet;

use super::{Assessment, Consequence, Event, Review, Status, rationale};
use crate::derive::enforcement::Enforcement;
use crate::derive::{Granted, Item, ItemId, Proposal};
use crate::posture::{Egress, Packet, Posture};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Approval {
    /// Every item is settled and the whole is signed off.
    Approved,
    Draft,
    /// Straight from the derivation, whatever verdicts there are.
    Unreviewed,
}

#[derive(Debug)]
pub struct Profile<'a> {
    pub proposal: &'a Proposal,
    pub assessment: &'a Assessment,
    pub review: &'a Review,
    pub approval: Approval,
    pub granted: Granted<'a>,
    pub posture: Posture,
}

impl<'a> Profile<'a> {
    pub fn new(proposal: &'a Proposal, assessment: &'a Assessment, review: &'a Review) -> Self {
        let is_approved =
            !proposal.items.is_empty() && assessment.blockers(proposal).next().is_none();
        let granted = assessment.granted(proposal);
        let posture = if proposal.items.is_empty() {
            Posture::closed()
        } else {
            granted.posture(&proposal.baseline, proposal.arch)
        };
        Self {
            proposal,
            assessment,
            review,
            approval: if is_approved { Approval::Approved } else { Approval::Draft },
            granted,
            posture,
        }
    }

    /// The line that marks an output which nobody has approved.
    pub fn warning(&self) -> Option<&'static str> {
        match self.approval {
            Approval::Approved => None,
            Approval::Draft => Some("DRAFT: the review is not finished. Do not deploy this."),
            Approval::Unreviewed => {
                Some("UNREVIEWED: this is the proposal as derived. Review it before you deploy it.")
            }
        }
    }

    /// What the target enforces of it.
    pub fn enforcement(&self) -> Enforcement {
        Enforcement::new(self.proposal.target, self.proposal, &self.granted)
    }

    pub fn statuses(&self) -> impl Iterator<Item = (&'a Item, Status)> {
        self.assessment.statuses(self.proposal)
    }

    /// The sign-offs that count for this very profile.
    pub fn sign_offs(&self) -> Vec<&'a Event> {
        let sign_off = self.proposal.item(&ItemId::SignOff);
        sign_off.map(|item| self.assessment.weigh(item, self.review).grants).unwrap_or_default()
    }

    /// A sentence for each sign-off that was given for an earlier build.
    pub fn carried(&self) -> Vec<String> {
        let now =
            self.proposal.workload.reference.as_ref().map(ToString::to_string).unwrap_or_default();
        let tell = |sign_off: &Event| {
            let (signed, reviewer, day) =
                (self.assessment.carried_from(sign_off)?, &sign_off.reviewer, sign_off.day());
            Some(format!(
                "{reviewer} signed {signed} with its rebuilds on {day}. That is carried to {now}, whose recording shows nothing new."
            ))
        };
        self.sign_offs().into_iter().filter_map(tell).collect()
    }

    /// Those who signed this very profile, by name.
    pub fn reviewers(&self) -> BTreeSet<&'a str> {
        self.sign_offs().into_iter().map(|event| event.reviewer.as_str()).collect()
    }

    /// What leaving the item out does.
    pub fn consequence(&self, item: &'a Item) -> Consequence<'a> {
        self.assessment.consequence(item, self.proposal)
    }

    /// Who judged the item and what they wrote, such as `accepted by NAME; NAME: "checked"`; empty if nobody did.
    pub fn judgement(&self, item: &Item) -> String {
        rationale::judgement(self, item)
    }

    pub fn packet(&self) -> Packet {
        // The packet lists hosts as the reviewers saw them, not as an export pins them.
        let egress = Egress::only(self.granted.hosts().map(|(destination, _)| destination.clone()));
        let posture = Posture { egress, ..self.posture.clone() };
        let Proposal { decision, workload, arch, .. } = self.proposal;
        Packet::new(
            *decision,
            workload,
            &posture,
            *arch,
            self.assessment.risk.clone(),
            rationale::write(self),
        )
    }
}
