//! strace output, audit records and file listings to `Behavior`.

mod behavior;

pub use behavior::*;

use crate::input::{AuditFilter, NamedFile, Result, RuntimeFacts};

/// What the request and the baseline say about the recording.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the request: wins over the trace.
    pub stated: RuntimeFacts,
    /// From the baseline: counts where the request and the trace are silent.
    pub deployed: RuntimeFacts,
    pub audit: AuditFilter,
}

/// Reads and merges files and folders, telling each kind from its content.
/// `progress` gets the bytes read so far and, where known, the bytes in all.
pub fn read(
    _files: &[NamedFile],
    _context: &Context,
    _progress: &mut dyn FnMut(u64, Option<u64>),
) -> Result<Behavior> {
    Ok(Behavior::default())
}

/// The numbered lines around a citation, with buffers, arguments of `execve` and other payloads taken out.
pub fn excerpt(_citation: &Citation, _around: u64) -> Result<Vec<(u64, String)>> {
    Ok(Vec::new())
}
