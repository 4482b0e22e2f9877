//! Text for the screen: measured in cells, cut between graphemes, with hidden characters shown.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::Role;
use crate::input::{Error, visible};

/// Text that wraps, with a label in the margin if it has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paragraph {
    pub label: String,
    pub role: Role,
    pub text: String,
}

impl Paragraph {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::labelled("", role, text)
    }

    pub fn labelled(label: &str, role: Role, text: impl Into<String>) -> Self {
        Self { label: label.into(), role, text: text.into() }
    }

    /// On one line; its own `Display` has taken secrets out.
    pub fn error(error: &Error) -> Self {
        Self::new(Role::Danger, error.on_one_line())
    }
}

/// As the terminal library counts it: grapheme by grapheme.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

/// How many bytes of these graphemes fit in `cells`.
fn bytes_that_fit<'a>(graphemes: impl Iterator<Item = &'a str>, cells: usize) -> usize {
    let mut used = 0;
    let fitting = graphemes.take_while(|grapheme| {
        used += grapheme.width();
        used <= cells
    });
    fitting.map(str::len).sum()
}

/// At most `cells` wide, with an ellipsis for a lost end.
pub fn cut(text: &str, cells: usize) -> String {
    cut_keeping_end(text, cells, 0)
}

/// As `cut`, but it loses the middle: paths and hosts differ at either end.
pub fn cut_middle(text: &str, cells: usize) -> String {
    cut_keeping_end(text, cells, cells / 2)
}

fn cut_keeping_end(text: &str, cells: usize, end_cells: usize) -> String {
    let text = visible(text);
    if width(&text) <= cells {
        return text.into_owned();
    }
    let Some(start_cells) = cells.checked_sub(end_cells + 1) else { return String::new() };
    let start = bytes_that_fit(text.graphemes(true), start_cells);
    let end = text.len() - bytes_that_fit(text.graphemes(true).rev(), end_cells);
    format!("{}…{}", &text[..start], &text[end..])
}

/// Exactly `cells` wide, if it was no wider.
pub fn pad(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(text))))
}

/// The first row of `text` when it wraps at `cells`, in bytes: up to a space, or else a slash.
/// It holds at least one grapheme, and the space that ends it may hang over the edge.
fn first_row(text: &str, cells: usize) -> usize {
    let end = bytes_that_fit(text.graphemes(true), cells);
    match text[end..].graphemes(true).next() {
        None => end,
        Some(next) if next == " " || end == 0 => end + next.len(),
        Some(_) => {
            let indent = text.len() - text.trim_start_matches(' ').len();
            let last = |wanted: &str| {
                let found = text[..end].grapheme_indices(true).rfind(|(_, one)| *one == wanted);
                found.filter(|(at, _)| *at > indent).map(|(at, _)| at + 1)
            };
            last(" ").or_else(|| last("/")).unwrap_or(end)
        }
    }
}

/// The rows that `text` wraps to. Together they hold every byte, and empty text has one.
pub fn wrap(text: &str, cells: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(Some(0..first_row(text, cells)), move |row| {
        (row.end < text.len()).then(|| row.end..row.end + first_row(&text[row.end..], cells))
    })
}

/// "Seccomp" from "seccomp".
pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cuts_fall_between_graphemes_and_are_marked() {
        assert_eq!(cut("日本語のパス", 6), "日本…");
        assert_eq!(cut("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(cut_middle("/var/lib/nginx/body", 11), "/var/…/body");
        assert_eq!(cut("a\tb", 9), "a\\tb");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn wrapping_loses_nothing_and_fits(text in "[ab 日é\u{301}]{0,40}", cells in 2..12_usize) {
            let rows: Vec<_> = wrap(&text, cells).map(|row| &text[row]).collect();
            prop_assert_eq!(rows.concat(), text.clone());
            prop_assert!(rows.iter().all(|row| width(row.trim_end()) <= cells));
            prop_assert!(width(&cut(&text, cells)) <= cells && width(&cut_middle(&text, cells)) <= cells);
        }
    }
}
