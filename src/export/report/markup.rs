//! Markdown in which users' text stays text.

use std::sync::LazyLock;

use regex::Regex;

use crate::input::{fixed_regex, visible};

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

/// One of our own sentences, cut where it names a command or a key between backticks. Each part says
/// whether it is such a name. Whatever it quotes of a user's prose, or of a file's name, is not.
pub fn parts(sentence: &str) -> Vec<(&str, bool)> {
    static QUOTE_OR_CODE: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r#""[^"]*"|(?:^|[ (])`([^`\n]+)`(?:$|[ .,;:)'])"#));
    let (mut parts, mut start, mut from) = (Vec::new(), 0, 0);
    while let Some(found) = QUOTE_OR_CODE.captures_at(sentence, from) {
        from = found.get_match().end();
        if let Some(code) = found.get(1) {
            parts.extend([(&sentence[start..code.start() - 1], false), (code.as_str(), true)]);
            (start, from) = (code.end() + 1, code.end() + 1);
        }
    }
    parts.push((&sentence[start..], false));
    parts
}

/// As `escape`, for one of our own sentences.
pub fn prose(sentence: &str) -> String {
    let part =
        |(text, is_code)| if is_code { format!("`{}`", visible(text)) } else { escape(text) };
    parts(sentence).into_iter().map(part).collect()
}

/// Its cells are Markdown already.
pub fn table_of_markup<const N: usize>(
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    // A bar would end its cell even within a code span, where nothing has escaped it yet.
    let cell = |text: String| text.replace("\\|", "|").replace('|', "\\|");
    let line = |cells: [String; N]| format!("| {} |", cells.map(cell).join(" | "));
    let head = [heads.map(str::to_string), heads.map(|_| "---".into())];
    Vec::from_iter(head.into_iter().chain(rows).map(line)).join("\n")
}

pub fn table<const N: usize>(
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table_of_markup(heads, rows.into_iter().map(|row| row.map(|cell| escape(&cell))))
}

pub fn list_of(entries: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(entries.into_iter().map(|entry| format!("- {}", prose(&entry)))).join("\n")
}

pub fn bullets(heading: &str, entries: impl Iterator<Item = String>) -> Option<String> {
    let list = list_of(entries);
    (!list.is_empty()).then(|| format!("## {heading}\n\n{list}"))
}
