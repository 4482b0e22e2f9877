//! Verdicts, who must give them, and their file; a proposal and its review make a `Profile`.

mod assessment;
mod consequence;
mod day;
mod difference;
mod event;
mod facts;
mod fingerprint;
mod history;
mod log;
mod profile;
mod rationale;
mod record;
mod reviewer;
mod rules;
mod signing;
mod stances;
mod store;
mod stored;

pub use assessment::{Assessment, Terms};
pub use consequence::Consequence;
pub use day::Day;
pub use difference::Difference;
pub use event::{Act, Deed, Event, Verb};
pub use facts::Facts;
pub use fingerprint::Fingerprints;
pub use log::Review;
pub use profile::{Approval, Profile};
pub use reviewer::{ReviewerKey, reviewer_name};
pub use rules::{Refusal, check_verdict};
pub use signing::{AllowedSigners, Distrust, Signer};
pub use stances::Status;
pub use store::{News, Store};
pub use stored::new_event;
