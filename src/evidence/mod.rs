//! Traces, logs, file listings, other tools' recordings and summaries to `Behavior`.

mod audit;
mod behavior;
mod blocks;
mod code;
mod compression;
mod dns;
mod egress;
mod excerpt;
mod gaps;
mod gather;
mod ingest;
mod kernel;
mod ledger;
mod life;
mod listing;
mod log_prefix;
mod merge;
mod names_only;
mod numbers;
mod per_task;
mod proxy;
mod readers;
mod rules;
mod signs;
mod source;
mod strace;
mod stream;
mod summary;
mod trace;
mod tree;
mod unread;
mod writes;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use behavior::*;
pub use code::*;
pub use excerpt::excerpt;
pub use ingest::{distill, read};
pub use life::*;
pub use source::{Source, SourceKind};
pub use summary::is_summary;

use crate::input::{AuditFilter, RuntimeFacts};
use crate::posture::AbsPath;

/// What the request and the baseline say about the recording.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the request: wins over the trace.
    pub stated: RuntimeFacts,
    /// From the baseline: counts where the request and the trace are silent.
    pub deployed: RuntimeFacts,
    /// The file names of programs that the baseline starts as root, whatever its user.
    pub root_programs: BTreeSet<String>,
    pub audit: AuditFilter,
    /// Symlinks that other evidence of the image has shown, for a replay.
    pub directory_links: BTreeMap<AbsPath, AbsPath>,
}
