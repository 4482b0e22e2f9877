//! Verdicts, who must give them, and their file; a proposal and its review make a `Profile`.

mod assessment;
mod event;
mod fingerprint;
mod log;
mod profile;
mod rationale;
mod rules;
mod store;
mod stored;

pub use assessment::{Assessment, Status};
pub use event::{Act, Event, Verb, reviewer_name};
pub use fingerprint::Fingerprints;
pub use log::Review;
pub use profile::{Approval, Profile};
pub use rules::{Refusal, check_verdict};
pub use store::{News, Store};
