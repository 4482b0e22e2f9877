//! Markdown in which users' text stays text.

use crate::input::visible;

/// Text as itself in a paragraph, a list or a table cell: no markup, link or HTML.
pub fn escape(text: &str) -> String {
    let text = visible(text);
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let is_inside_a_word = previous.is_alphanumeric()
            && characters.peek().is_some_and(|next| next.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_a_word => escaped.push(character),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', character])
            }
            '-' | '+' | '=' if escaped.is_empty() => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
        previous = character;
    }
    escaped
}

pub fn table<const N: usize>(
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |", cells.join(" | "));
    let head = [line(heads.map(str::to_string)), line(heads.map(|_| "---".into()))];
    head.into_iter()
        .chain(rows.into_iter().map(|row| line(row.map(|cell| escape(&cell)))))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn list_of(entries: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(entries.into_iter().map(|entry| format!("- {}", escape(&entry)))).join("\n")
}

pub fn bullets(heading: &str, entries: impl Iterator<Item = String>) -> Option<String> {
    let list = list_of(entries);
    (!list.is_empty()).then(|| format!("## {heading}\n\n{list}"))
}
