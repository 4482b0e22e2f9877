//! One thing that a reviewer did.

use std::collections::BTreeSet;
use std::time::SystemTime;

use strum::{Display, EnumString};

use crate::derive::Change;
use crate::input::{Error, Result, scrub, visible};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: SystemTime,
    pub reviewer: String,
    /// As text, since it may name an item that is gone.
    pub item: String,
    pub act: Act,
    /// For an amendment or a relaxation, the reason.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// `judged` holds the facts behind the fingerprint, to show what changed when it goes stale.
    Verdict {
        verb: Verb,
        fingerprint: String,
        judged: BTreeSet<String>,
    },
    Amend(Change),
    /// Takes back every earlier amendment that made this change.
    Retract(Change),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, clap::ValueEnum)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Verb {
    /// Grant the item
    Accept,
    /// Leave the item out of the profile
    Reject,
    /// Grant a withheld item against the baseline or threat context; needs a reason
    Relax,
    /// Take back your stance
    Withdraw,
    /// Add to the item's thread without taking a stance
    Note,
}

impl Event {
    pub fn verb(&self) -> Option<Verb> {
        if let Act::Verdict { verb, .. } = self.act { Some(verb) } else { None }
    }

    /// The fingerprint that it takes or withdraws a stance on. A note is no stance.
    pub fn stance_on(&self) -> Option<&str> {
        match &self.act {
            Act::Verdict { verb, fingerprint, .. } if *verb != Verb::Note => Some(fingerprint),
            _ => None,
        }
    }

    /// What tells reviewers apart: names that differ only in case are one approval.
    pub fn reviewer_key(&self) -> String {
        self.reviewer.to_lowercase()
    }

    /// "accepted", "noted", "narrowed /a to /a/b".
    pub fn describe(&self) -> String {
        match &self.act {
            Act::Verdict { verb: Verb::Accept, .. } => "accepted".into(),
            Act::Verdict { verb: Verb::Reject, .. } => "rejected".into(),
            Act::Verdict { verb: Verb::Relax, .. } => "relaxed".into(),
            Act::Verdict { verb: Verb::Withdraw, .. } => "withdrew".into(),
            Act::Verdict { verb: Verb::Note, .. } => "noted".into(),
            Act::Amend(change) => change.to_string(),
            Act::Retract(change) => format!("took back: {change}"),
        }
    }

    /// RFC 3339, in UTC, to the second.
    pub fn time(&self) -> String {
        humantime::format_rfc3339_seconds(self.at).to_string()
    }
}

/// A name as it is stored. Hidden characters are refused, since they would make one person count as two.
pub fn reviewer_name(typed: &str) -> Result<String> {
    const LONGEST: usize = 100;
    let name = typed.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() {
        return Err(Error::new("the reviewer has no name", "give one with --reviewer NAME"));
    }
    if name.chars().count() > LONGEST || visible(&name) != name || scrub(&name) != name {
        return Err(Error::new(
            "this cannot be a reviewer's name",
            format!("give a plain name of at most {LONGEST} characters"),
        ));
    }
    Ok(name)
}
