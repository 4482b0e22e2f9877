//! Text that every platform takes.

use super::Subject;
use super::limits::Limits;
use crate::baseline::Platform;
use crate::input::yaml;

/// Indented JSON with a final line end, safe to print on a terminal.
pub fn pretty_json(value: &serde_json::Value) -> String {
    yaml::escape_hidden(&format!("{value:#}\n"))
}

/// The text as a DNS label, which every target takes as a name.
pub fn slug(text: &str) -> String {
    const LONGEST: usize = 63;
    let lower = text.to_ascii_lowercase();
    let words: Vec<_> = lower
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut slug = if words.is_empty() { "workload".into() } else { words.join("-") };
    slug.truncate(LONGEST);
    slug.trim_end_matches('-').to_string()
}

/// A name for resources that a whole host or cluster shares.
pub fn unique_name<'a>(subject: &'a Subject<'_>) -> &'a str {
    subject.profile.proposal.shared_name.as_ref().unwrap_or(&subject.name)
}

/// Says so where `unique_name` rests on a name that others may have; `what` is such as "the volumes".
pub fn declare_weak_name(subject: &Subject<'_>, what: &str, limits: &mut Limits) {
    let baseline = &subject.profile.proposal.baseline;
    if matches!(baseline.platform(), Platform::COMPOSE | Platform::KUBERNETES) {
        limits.add(format!(
            "The name of {what} comes from the workload's, and must be unique on the host: a workload \
             of that name from another project or namespace would share it."
        ));
    } else if baseline.name.is_none() && subject.profile.proposal.shared_name.is_none() {
        limits.add(format!(
            "The name of {what} comes from the request's file name, {}, and must be unique: another workload \
             under that name would share it. Name the workload in its baseline, or rename the request.",
            subject.name
        ));
    }
}
