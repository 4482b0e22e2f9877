//! Reviewers' names, and when two names are one person.

use unicode_normalization::UnicodeNormalization;

use crate::input::{Error, Result, scrub, visible};

/// A name as it is stored. Hidden characters are refused, since they would make one person count as two.
pub fn reviewer_name(typed: &str) -> Result<String> {
    const LONGEST: usize = 100;
    let name = typed.split_whitespace().collect::<Vec<_>>().join(" ");
    if ReviewerKey::of(&name).0.is_empty() {
        return Err(Error::new("the reviewer has no name", "give one with --reviewer NAME"));
    }
    if name.chars().count() > LONGEST || visible(&name) != name || scrub(&name) != name {
        return Err(Error::new(
            "this cannot be a reviewer's name",
            format!("give a plain name of at most {LONGEST} characters"),
        ));
    }
    Ok(name)
}

/// What tells reviewers apart. Names that read the same have the same key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReviewerKey(String);

impl ReviewerKey {
    pub fn of(name: &str) -> Self {
        let mut plain = String::with_capacity(name.len());
        // Case goes up and then down, which also joins ß with ss and the two small sigmas.
        let folded = name.nfkd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        for character in folded.flat_map(char::to_lowercase) {
            match character {
                _ if character.is_whitespace() || is_blank(character) => {}
                // Among ASCII letters the table would join `m` with `rn`.
                _ if character.is_ascii() => plain.push(character),
                _ => plain.extend(unicode_security::skeleton(character.encode_utf8(&mut [0; 4]))),
            }
        }
        Self(plain.to_lowercase())
    }
}

/// Joiners, fillers and variation selectors, which print as nothing.
fn is_blank(character: char) -> bool {
    matches!(character,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2800}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0100}'..='\u{e01ef}')
}

#[cfg(test)]
mod tests {
    use super::ReviewerKey;

    #[test]
    fn spellings_of_one_name_are_one_reviewer() {
        for (one, other) in [
            ("caf\u{e9}", "CAFE\u{301}"),
            ("stra\u{df}e", "STRASSE"),
            ("reviewer a", "\u{ff52}eviewer\u{a0}A"),
            ("reviewer-a", "reviewer\u{2010}\u{430}"),
            ("reviewer-a", "reviewer-a\u{fe0f}\u{3164}"),
            ("\u{3bf}\u{3c2}", "\u{39f}\u{3a3}"),
        ] {
            assert_eq!(ReviewerKey::of(one), ReviewerKey::of(other), "{other}");
        }
        for (one, other) in [("reviewer-1", "reviewer-l"), ("cafe", "caf\u{e9}"), ("甲", "乙")] {
            assert_ne!(ReviewerKey::of(one), ReviewerKey::of(other));
        }
    }
}
