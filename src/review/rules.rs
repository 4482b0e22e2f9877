//! Which verdicts may be given.

use super::{Assessment, Manner, Review, ReviewerKey, VerdictKind};
use crate::derive::phrases::{count, short_list};
use crate::derive::{Item, ItemId, Proposal};
use crate::input::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// A gate said no: a stop decision or an open item.
    #[error(transparent)]
    Gate(Error),
    /// Bad input, or a file that cannot be read or written.
    #[error(transparent)]
    Invalid(#[from] Error),
}

impl Refusal {
    pub fn error(&self) -> &Error {
        let (Self::Gate(error) | Self::Invalid(error)) = self;
        error
    }
}

pub fn check_verdict(
    item: &Item,
    (reviewer, kind, manner): (&str, VerdictKind, Manner),
    has_note: bool,
    proposal: &Proposal,
    (assessment, review): (&Assessment, &Review),
) -> Result<(), Refusal> {
    let invalid =
        |problem: String, remedy: &str| Err(Refusal::Invalid(Error::new(problem, remedy)));
    let id = &item.id;
    let has_others_reject = || {
        let (stances, author) = (assessment.weigh(item, review), ReviewerKey::of(reviewer));
        stances.rejects.iter().chain(&stances.overruled).any(|reject| reject.author != author)
    };
    if manner == Manner::WithRebuilds && (*id != ItemId::SignOff || !kind.grants()) {
        return invalid(
            "only a sign-off can cover rebuilds".into(),
            "give --rebuilds with `signoff:profile accept`",
        );
    }
    if manner == Manner::WithRebuilds && !assessment.terms.allows_rebuilds {
        return invalid(
            "the policy lets no sign-off cover rebuilds".into(),
            "sign off this build alone",
        );
    }
    match (kind, &item.conflict) {
        (VerdictKind::Overrule, _) if !has_others_reject() => invalid(
            format!("nobody else rejects {id}, so there is nothing to overrule"),
            "accept it",
        ),
        (VerdictKind::Overrule, _) if !has_note => {
            invalid(format!("overruling the reject of {id} takes a reason"), "give one as a note")
        }
        (VerdictKind::Accept, Some(conflict)) => invalid(
            format!("{id} is withheld: {conflict}"),
            "reject it to confirm that, or relax it with a reason",
        ),
        (VerdictKind::Relax, None) => {
            invalid(format!("{id} is not withheld, so there is nothing to relax"), "accept it")
        }
        (VerdictKind::Relax, Some(_)) if !has_note => {
            invalid(format!("relaxing {id} takes a reason"), "give one as a note")
        }
        (VerdictKind::Note, _) if !has_note => invalid("the note is empty".into(), "give its text"),
        (VerdictKind::Accept | VerdictKind::Overrule, None) if *id == ItemId::SignOff => {
            let waiting: Vec<_> = assessment
                .blockers(proposal)
                .map(|(item, _)| &item.id)
                .filter(|id| **id != ItemId::SignOff)
                .collect();
            if waiting.is_empty() {
                return Ok(());
            }
            let problem = format!(
                "the sign-off waits for {}: {}",
                count(waiting.len(), "item"),
                short_list(&waiting)
            );
            Err(Refusal::Gate(Error::new(problem, "settle the other items first")))
        }
        _ => Ok(()),
    }
}
