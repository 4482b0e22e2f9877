//! strace output, audit records and file listings to `Behavior`.

mod audit;
mod behavior;
mod code;
mod coverage;
mod dns;
mod egress;
mod excerpt;
mod gather;
mod kernel;
mod ledger;
mod life;
mod listing;
mod log_prefix;
mod merge;
mod names_only;
mod numbers;
mod per_task;
mod rules;
mod source;
mod sources;
mod strace;
mod stream;
mod trace;
mod tree;
mod unread;
mod writes;

#[cfg(test)]
mod tests;

pub use behavior::*;
pub use code::*;
pub use excerpt::excerpt;
pub use life::*;
pub use source::*;
pub use sources::read;

use crate::input::{AuditFilter, Edition, RuntimeFacts};

/// What the request and the baseline say about the recording.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the request: wins over the trace.
    pub stated: RuntimeFacts,
    /// From the baseline: counts where the request and the trace are silent.
    pub deployed: RuntimeFacts,
    pub audit: AuditFilter,
    pub edition: Edition,
}
