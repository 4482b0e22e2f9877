//! One thing that a reviewer did.

use std::collections::BTreeSet;
use std::time::SystemTime;

use strum::{Display, EnumString};

use super::{Day, Facts, ReviewerKey};
use crate::derive::Change;

/// A reviewer's action, before it is linked to earlier events and becomes an `Event`.
#[derive(Clone, Debug)]
pub struct NewEvent {
    pub at: SystemTime,
    pub reviewer: String,
    pub item: String,
    pub act: Act,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// A hash of all that it says.
    pub id: String,
    /// By its author's clock, so it orders nothing but events of the first format.
    pub at: SystemTime,
    pub reviewer: String,
    pub author: ReviewerKey,
    /// As text, since it may name an item that is gone.
    pub item: String,
    pub act: Act,
    /// For an amendment, a relaxation or an overrule, the reason.
    pub note: Option<String>,
    /// None in the first format.
    pub links: Option<Links>,
    /// Its line without the signature: what the id hashes and the signature covers.
    pub text: String,
    /// An SSH signature, in base64.
    pub signature: Option<String>,
}

/// What the author had seen, by event id. This orders events without a clock.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    /// One more than the highest that the author had seen.
    pub order: u64,
    /// The newest events that the author had seen. Earlier ones are reached through their links.
    pub after: Vec<String>,
    /// The author's earlier verdicts on the item, and the sign-offs that this event supersedes.
    pub replaces: Vec<String>,
    /// The rejects that it votes to overrule.
    pub overrules: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Verdict {
        kind: VerdictKind,
        fingerprint: String,
        judged: Judged,
        /// The last day on which it counts.
        until: Option<Day>,
    },
    Amend(Change),
    /// Takes back every earlier amendment that made this change.
    Retract(Change),
}

/// The facts behind a fingerprint, kept to show what changed when it goes stale.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub facts: Facts,
    /// For a sign-off, the hashes of the recordings. They are no part of what it approves.
    pub recordings: BTreeSet<String>,
    /// For a sign-off, the hashes of the notes that it was given under.
    pub notes: BTreeSet<String>,
    /// For a sign-off that also covers later builds, the names of their image.
    pub rebuilds: Option<BTreeSet<String>>,
    pub is_bulk: bool,
}

/// How a grant is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Manner {
    #[default]
    Plain,
    /// As one of many routine items.
    Bulk,
    /// A sign-off that also covers later builds which show nothing new.
    WithRebuilds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, clap::ValueEnum)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum VerdictKind {
    /// Grant the item
    Accept,
    /// Leave the item out of the profile
    Reject,
    /// Grant a withheld item against the baseline or threat context; needs a reason
    Relax,
    /// Grant the item against another reviewer's reject; needs a reason, and a full quorum
    Overrule,
    /// Take back your stance
    Withdraw,
    /// Add to the item's thread without taking a stance
    Note,
}

impl VerdictKind {
    pub fn grants(self) -> bool {
        matches!(self, Self::Accept | Self::Relax | Self::Overrule)
    }

    pub fn needs_reason(self) -> bool {
        matches!(self, Self::Relax | Self::Overrule)
    }
}

impl Event {
    pub fn verdict_kind(&self) -> Option<VerdictKind> {
        if let Act::Verdict { kind, .. } = self.act { Some(kind) } else { None }
    }

    pub fn grants(&self) -> bool {
        self.verdict_kind().is_some_and(VerdictKind::grants)
    }

    pub fn rejects(&self) -> bool {
        self.verdict_kind() == Some(VerdictKind::Reject)
    }

    /// The fingerprint of the item that this verdict or withdrawal is about. None for a note or an amendment.
    pub fn stance_on(&self) -> Option<&str> {
        match &self.act {
            Act::Verdict { kind, fingerprint, .. } if *kind != VerdictKind::Note => {
                Some(fingerprint)
            }
            _ => None,
        }
    }

    pub fn judged(&self) -> Option<&Judged> {
        if let Act::Verdict { judged, .. } = &self.act { Some(judged) } else { None }
    }

    pub fn until(&self) -> Option<Day> {
        if let Act::Verdict { until, .. } = self.act { until } else { None }
    }

    pub fn is_first_format(&self) -> bool {
        self.links.is_none()
    }

    /// Sorts an event after all that its author had seen. Those of the first format come first, by time.
    pub fn place(&self) -> (u64, SystemTime, &str) {
        match &self.links {
            Some(links) => (links.order, SystemTime::UNIX_EPOCH, &self.id),
            None => (0, self.at, &self.reviewer),
        }
    }

    /// "accepted", "noted", "narrowed /a to /a/b".
    pub fn describe(&self) -> String {
        let done = match &self.act {
            Act::Verdict { kind: VerdictKind::Accept, .. } => "accepted".into(),
            Act::Verdict { kind: VerdictKind::Reject, .. } => "rejected".into(),
            Act::Verdict { kind: VerdictKind::Relax, .. } => "relaxed".into(),
            Act::Verdict { kind: VerdictKind::Overrule, .. } => {
                "voted to overrule the reject".into()
            }
            Act::Verdict { kind: VerdictKind::Withdraw, .. } => "withdrew".into(),
            Act::Verdict { kind: VerdictKind::Note, .. } => "noted".into(),
            Act::Amend(change) => change.to_string(),
            Act::Retract(change) => format!("took back: {change}"),
        };
        let manner = match self.manner() {
            Manner::Plain => "",
            Manner::Bulk => " in bulk",
            Manner::WithRebuilds => " with rebuilds",
        };
        format!(
            "{done}{manner}{}",
            self.until().map(|day| format!(" until {day}")).unwrap_or_default()
        )
    }

    pub fn manner(&self) -> Manner {
        match self.judged() {
            Some(Judged { rebuilds: Some(_), .. }) => Manner::WithRebuilds,
            Some(Judged { is_bulk: true, .. }) => Manner::Bulk,
            _ => Manner::Plain,
        }
    }

    /// `"NAME noted" on ITEM of DAY`.
    pub fn cite(&self) -> String {
        format!("\"{} {}\" on {} of {}", self.reviewer, self.describe(), self.item, self.day())
    }

    /// RFC 3339, in UTC, to the second.
    pub fn time(&self) -> String {
        humantime::format_rfc3339_seconds(self.at).to_string()
    }

    pub fn day(&self) -> Day {
        Day::of(self.at)
    }
}
