//! Verdicts, who must give them, and their file; a proposal and its review make a `Profile`.

mod assessment;
mod audit_trail;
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
mod reviewer;
mod rules;
mod signing;
mod stances;
mod store;

pub use self::assessment::{Assessment, Standing, Terms};
pub use self::audit_trail::Entry;
pub use self::consequence::Consequence;
pub use self::day::Day;
pub use self::difference::{Difference, Thing};
pub use self::event::{Act, Event, NewEvent, VerdictKind};
pub use self::facts::Facts;
pub use self::file_format::new_event;
pub use self::fingerprint::Fingerprints;
pub use self::log::Review;
pub use self::profile::{Approval, Profile};
pub use self::reviewer::{ReviewerKey, reviewer_name};
pub use self::rules::{Refusal, check_verdict};
pub use self::signing::{AllowedSigners, Distrust, Signer};
pub use self::stances::Status;
pub use self::store::{News, Store};
