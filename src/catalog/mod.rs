//! Facts about Linux and container engines, kept as data files.

mod arch;
mod call_sets;
mod capability;
mod class;
mod engine;
mod margin;
pub mod socket_family;
mod syscall;
mod systemd;
mod wrappers;

pub use self::arch::Arch;
pub use self::call_sets::{CallSet, always_falls_back, enosys_fallbacks, implied_calls};
pub use self::capability::{Capability, CapabilitySet};
pub use self::class::WorkloadClass;
pub use self::engine::Engine;
pub use self::margin::{MarginSet, MarginSign, Power};
pub use self::socket_family::{family_name, family_number, family_numbers};
pub use self::syscall::{Family, Syscall};
pub use self::systemd::{SYSTEMD_HOMES, systemd_group};
pub use self::wrappers::{calls_behind, reachable_calls};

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

/// It displays on one line, for the errors that the command-line parser prints.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{problem}; {remedy}")]
pub struct Invalid {
    pub problem: String,
    pub remedy: String,
}

impl Invalid {
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}

/// The first `N` columns of each row. Tests check that no shipped row is short or misspelt.
pub fn rows<const N: usize>(text: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let mut columns = line.split('\t');
        std::array::from_fn(|_| columns.next().unwrap_or_default())
    })
}
