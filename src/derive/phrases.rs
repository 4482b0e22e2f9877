//! Small helpers for sentences.

use std::fmt::Display;

/// "a", "a and b", "a, b and c".
pub fn list<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    let mut texts: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    match texts.pop() {
        Some(last) if !texts.is_empty() => format!("{} and {last}", texts.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// As `list`, with "and 12 more" past the first few.
pub fn short_list<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    first_few(values, 8)
}

pub fn first_few<T: Display>(values: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut values = values.into_iter();
    let mut shown: Vec<_> = values.by_ref().take(most).map(|value| value.to_string()).collect();
    match values.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    list(shown)
}

/// "1 call", "2 calls", "2 capabilities".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// The text with a full stop at its end.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.ends_with(['.', '!', '?']) { text.to_string() } else { format!("{text}.") }
}

/// A note, an alarm or a failure, with the id that docs/ids.md explains.
/// The id comes last, since scripts match how a line begins.
pub fn with_id(text: &str, id: impl Display) -> String {
    format!("{text} [{id}]")
}
