//! Verdicts, who must give them, and their file; a proposal and its review make a `Profile`.
//!
//! A review is a log of events that only grows (`store`, `file_format`). Each event names the ones
//! that its author had seen, so two copies merge by union and no clock decides their order (`log`).
//!
//! No status is stored. A verdict holds the `facts` that were judged, and their hash, its
//! fingerprint. An `Assessment` compares those with today's proposal. For each item it takes every
//! reviewer's latest verdict, their stance (`stances`). A grant counts while its fingerprint matches,
//! and is stale otherwise. A reject counts whatever has changed, and passes to any item that replaces
//! or holds the rejected one (`rejects`), until its author lifts it or a quorum overrules it.
//! A policy's `terms` raise the quorum, and discount grants that are too old or not signed by its signers.
//!
//! The sign-off is the last item. Its facts are all other items with their statuses, and the
//! deployment, so any change reopens it. An amendment is an event too, but it changes the input of
//! `derive`, and the proposal is derived again.

mod assessment;
mod audit_trail;
mod briefing;
mod carry_over;
mod consequence;
mod day;
mod difference;
mod event;
mod facts;
mod file_format;
mod fingerprint;
mod first_format;
mod log;
mod profile;
mod rationale;
mod rebuilds;
mod rejects;
mod reviewer;
mod rules;
mod signing;
mod stances;
mod store;
mod terms;

pub use self::assessment::{Assessment, Standing};
pub use self::audit_trail::Entry;
pub use self::briefing::Briefing;
pub use self::consequence::Consequence;
pub use self::day::Day;
pub use self::difference::{Difference, Thing};
pub use self::event::{Act, Event, Manner, NewEvent, VerdictKind};
pub use self::facts::Facts;
pub use self::file_format::new_event;
pub use self::fingerprint::Fingerprints;
pub use self::log::Review;
pub use self::profile::{Approval, Profile};
pub use self::rebuilds::build_name;
pub use self::reviewer::{ReviewerKey, reviewer_name};
pub use self::rules::{Refusal, check_verdict};
pub use self::signing::{AllowedSigners, Distrust, Signer};
pub use self::stances::{Discount, Status};
pub use self::store::{News, Store};
pub use self::terms::Terms;
