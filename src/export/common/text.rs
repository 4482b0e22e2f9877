//! Text that every platform takes.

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
