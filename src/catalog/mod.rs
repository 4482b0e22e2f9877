//! Facts about Linux and container engines, kept as data files.

mod arch;
mod call_sets;
mod capability;
mod class;
mod engine;
mod invalid;
mod margin;
pub mod socket_family;
mod syscall;
mod systemd;
mod table;
mod wrappers;

pub use arch::Arch;
pub use call_sets::{CallSet, always_falls_back, enosys_fallbacks, implied_calls};
pub use capability::{Capability, CapabilitySet};
pub use class::WorkloadClass;
pub use engine::Engine;
pub use invalid::Invalid;
pub use margin::{MarginSet, MarginSign};
pub use socket_family::{family_name, family_number, family_numbers};
pub use syscall::{Family, Syscall};
pub use systemd::{SYSTEMD_HOMES, systemd_group};
pub use wrappers::{calls_behind, reachable_calls};

/// The candidate that `word` most likely misspells.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LEAST_SIMILARITY: f64 = 0.8;
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// " (did you mean `x`?)", or nothing when no candidate is close.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(word, candidates).map(|found| format!(" (did you mean `{found}`?)")).unwrap_or_default()
}
