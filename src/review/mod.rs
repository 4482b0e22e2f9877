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
mod status;
mod store;

pub use assessment::{Assessment, Standing, Terms};
pub use consequence::Consequence;
pub use day::Day;
pub use difference::{Difference, Thing};
pub use event::{Act, Deed, Event, Verb};
pub use facts::Facts;
pub use file_format::new_event;
pub use fingerprint::Fingerprints;
pub use log::Review;
pub use profile::{Approval, Profile};
pub use reviewer::{ReviewerKey, reviewer_name};
pub use rules::{Refusal, check_verdict};
pub use signing::{AllowedSigners, Distrust, Signer};
pub use status::Status;
pub use store::{News, Store};
