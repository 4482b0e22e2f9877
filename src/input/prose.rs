//! Prose as words, and fixed phrases matched against them.
//!
//! A phrase is a row of parts. A part is `a|b|c` (any one), where `two_words` stands for two words,
//! `$name` for another phrase of the vocabulary and `<name>` for a value, or for a
//! list of them if the name is a plural. `part?` is optional.

use std::ops::Range;

/// Words that change no meaning.
const FILLERS: &str = "a an the is are be been being it its it's this that which our we has have \
    do does will must should currently today also just container pod workload";

/// Far more than anyone writes, and read in well under a second.
pub const MOST_PROSE_BYTES: usize = 32 << 10;

/// Stands for a full stop, a semicolon or a line end.
pub const STOP: &str = ";";

#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub written: &'a str,
    /// In lower case, with "can't" and its kin as `not`.
    pub plain: String,
    pub span: Range<usize>,
    /// A dash or a bar stands before it, which may or may not end a clause.
    pub follows_dash: bool,
}

impl<'a> Word<'a> {
    fn new(written: &'a str, plain: &str, span: Range<usize>) -> Self {
        Self { written, plain: plain.into(), span, follows_dash: false }
    }
}

pub fn words(text: &str) -> Vec<Word<'_>> {
    let is_break = |c: char| c.is_whitespace() || ",;()=\"`“”".contains(c);
    let mut words = Vec::new();
    let (mut start, mut follows_dash) = (0, false);
    for piece in text.split_inclusive(is_break) {
        let run = piece.trim_end_matches(is_break);
        if matches!(run, "-" | "--" | "–" | "—" | "|") {
            follows_dash = true;
        } else {
            let first = words.len();
            push_run(&mut words, text, start..start + run.len());
            if let Some(word) = words.get_mut(first) {
                word.follows_dash = std::mem::take(&mut follows_dash);
            }
        }
        let mark = start + run.len()..start + piece.len();
        match &text[mark.clone()] {
            "," | "(" | ")" => words.push(Word::new(",", ",", mark)),
            ";" | "\n" => words.push(Word::new(STOP, STOP, mark)),
            _ => {}
        }
        start += piece.len();
    }
    words
}

/// One run of text between blanks. A path or a host stays whole; `read-only` is two words.
fn push_run<'a>(words: &mut Vec<Word<'a>>, text: &'a str, run: Range<usize>) {
    let is_address = text[run.clone()].contains("]:");
    let opened =
        text[run.clone()].trim_start_matches(|c| "'‘•".contains(c) || (c == '[' && !is_address));
    let mut start = run.end - opened.len();
    let bare = opened.trim_end_matches(['.', '!', ':', '\'', '’', ']']);
    let is_key = ["no_new_priv", "read_only", "cap_drop", "cap_add", "network_mode"]
        .iter()
        .any(|key| bare.starts_with(key));
    let is_english = is_key || bare.chars().all(|c| c.is_alphabetic() || "-‑–—'’*:".contains(c));
    let is_dash = |c| is_english && "-‑–—_*:".contains(c);
    for part in bare.split_inclusive(is_dash) {
        let written = part.trim_end_matches(is_dash);
        let lower = written.to_lowercase().replace('’', "'");
        let is_negation = lower.ends_with("n't") || lower == "cannot";
        let plain = if is_negation { "not" } else { lower.trim_end_matches("'s") };
        if !plain.is_empty() && !FILLERS.split(' ').any(|filler| filler == plain) {
            words.push(Word::new(written, plain, start..start + written.len()));
        }
        start += part.len();
    }
    if opened.ends_with(['.', '!']) {
        words.push(Word::new(STOP, STOP, run.end - 1..run.end));
    }
}

/// The text from the first of these words to the last.
pub fn quote<'a>(text: &'a str, words: &[Word<'_>]) -> &'a str {
    match (words.first(), words.last()) {
        (Some(first), Some(last)) => &text[first.span.start..last.span.end],
        _ => "",
    }
}

/// One way that a phrase fits, in word positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    pub end: usize,
    /// From its first value to its last.
    pub list: Range<usize>,
}

pub struct Vocabulary {
    pub phrases: &'static [(&'static str, &'static str)],
    /// Whether a word is a value of the list with this name.
    pub is_value: fn(&str, &Word<'_>) -> bool,
}

impl Vocabulary {
    /// Every way that `phrase` fits the words from `start` on.
    pub fn fits(&self, phrase: &str, words: &[Word<'_>], start: usize) -> Vec<Fit> {
        self.extend(phrase, words, vec![Fit { end: start, list: 0..0 }])
    }

    pub fn fits_whole(&self, phrase: &str, words: &[Word<'_>]) -> bool {
        self.fits(phrase, words, 0).iter().any(|fit| fit.end == words.len())
    }

    pub fn fits_inside(&self, phrase: &str, words: &[Word<'_>]) -> bool {
        let starts = (0..words.len()).map(|end| Fit { end, list: 0..0 }).collect();
        !self.extend(phrase, words, starts).is_empty()
    }

    fn extend(&self, phrase: &str, words: &[Word<'_>], mut fits: Vec<Fit>) -> Vec<Fit> {
        for part in phrase.split_whitespace() {
            if fits.is_empty() {
                break;
            }
            let mut longer = if part.ends_with('?') { fits.clone() } else { Vec::new() };
            for choice in part.trim_end_matches('?').split('|') {
                longer.extend(self.step(choice, words, &fits));
            }
            fits = longer;
        }
        fits
    }

    fn step(&self, choice: &str, words: &[Word<'_>], fits: &[Fit]) -> Vec<Fit> {
        if let Some(name) = choice.strip_prefix('$') {
            let named = self.phrases.iter().filter(|(known, _)| *known == name);
            return named.flat_map(|(_, inner)| self.extend(inner, words, fits.to_vec())).collect();
        }
        if let Some(list) = choice.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            return fits.iter().flat_map(|fit| self.lists(list, words, fit)).collect();
        }
        let after = |fit: &Fit| {
            let next = |at: usize, wanted| (words.get(at)?.plain == wanted).then_some(at + 1);
            Some(Fit { end: choice.split('_').try_fold(fit.end, next)?, list: fit.list.clone() })
        };
        fits.iter().filter_map(after).collect()
    }

    /// A list may end after any value: in "blocks ptrace, open egress" the call `open` is not in it.
    fn lists(&self, name: &str, words: &[Word<'_>], before: &Fit) -> Vec<Fit> {
        let start = before.end;
        let first = if before.list.is_empty() { start } else { before.list.start };
        let most = if name.ends_with('s') { usize::MAX } else { 1 };
        let mut fits = Vec::new();
        for (at, word) in words.iter().enumerate().skip(start).take(most) {
            if (self.is_value)(name, word) {
                fits.push(Fit { end: at + 1, list: first..at + 1 });
            } else if at == start || !matches!(word.plain.as_str(), "," | "and" | "or" | "&") {
                break;
            }
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hyphens_split_english_but_not_paths_or_hosts() {
        let text = "- It can't use Docker's Read-Only /my-data (or a-b.test:443).";
        let plain: Vec<_> = words(text).into_iter().map(|word| word.plain).collect();
        assert_eq!(plain.join(" "), "not use docker read only /my-data , or a-b.test:443 , ;");
    }
}
