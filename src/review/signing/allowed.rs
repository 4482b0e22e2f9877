//! OpenSSH's `allowed_signers` file: which key may speak for which reviewer.

use std::time::SystemTime;

use indexmap::IndexSet;
use ssh_key::PublicKey;
use ssh_key::public::KeyData;

use super::NAMESPACE;
use crate::input::{Error, Result, Text, matches_pattern};
use crate::review::{Event, ReviewerKey};

#[derive(Debug, PartialEq)]
pub struct AllowedSigners(Vec<Entry>);

#[derive(Debug, PartialEq)]
struct Entry {
    principals: String,
    key: KeyData,
    valid_after: Option<SystemTime>,
    valid_before: Option<SystemTime>,
}

impl AllowedSigners {
    /// Git reads the same file. So a line that we cannot use is passed over, as OpenSSH does, and admits nobody.
    pub fn parse(text: &Text) -> Result<Self> {
        let (mut entries, mut first_error) = (Vec::new(), None);
        for (number, line) in (1..).zip(text.content.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                match Entry::parse(line) {
                    Ok(entry) => entries.extend(entry),
                    Err(error) => {
                        first_error.get_or_insert(error.in_file(&text.name).at_line(number));
                    }
                }
            }
        }
        first_error.filter(|_| entries.is_empty()).map_or(Ok(Self(entries)), Err)
    }

    pub(super) fn admits(&self, key: &KeyData, event: &Event) -> bool {
        self.0.iter().any(|entry| entry.key == *key && entry.admits(event))
    }

    /// Those who may sign today, as the file names them.
    pub fn names(&self) -> IndexSet<&str> {
        let current = self.0.iter().filter(|entry| entry.is_valid_at(SystemTime::now()));
        let first_names = current.filter_map(|entry| {
            entry.principals.split(',').find(|pattern| !pattern.starts_with('!'))
        });
        first_names.collect()
    }
}

impl Entry {
    /// None for a key that may sign only in other namespaces.
    fn parse(line: &str) -> Result<Option<Self>> {
        let malformed = || {
            Error::new(
                "this line is not an allowed signer",
                "write it as `NAME [OPTIONS] KEY-TYPE BASE64-KEY`",
            )
        };
        let words = split_unquoted(line, char::is_whitespace);
        let key_at = |at: usize| PublicKey::from_openssh(&words.get(at..at + 2)?.join(" ")).ok();
        let (key, options) = match (key_at(1), key_at(2)) {
            (Some(key), _) => (key, Vec::new()),
            (None, Some(key)) => (key, split_unquoted(words[1], |character| character == ',')),
            (None, None) => return Err(malformed()),
        };
        let principals = words[0].trim_matches('"').to_string();
        let mut entry =
            Self { principals, key: key.key_data().clone(), valid_after: None, valid_before: None };
        for option in options {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = value.trim_matches('"');
            match name.to_lowercase().as_str() {
                "namespaces" if is_listed(value, |pattern| matches_pattern(pattern, NAMESPACE)) => {
                }
                "namespaces" => return Ok(None),
                "valid-after" => entry.valid_after = Some(time(value)?),
                "valid-before" => entry.valid_before = Some(time(value)?),
                "cert-authority" => {
                    return Err(Error::new(
                        "certificate authorities are not supported",
                        "list each reviewer's own key",
                    ));
                }
                _ => return Err(malformed()),
            }
        }
        Ok(Some(entry))
    }

    fn admits(&self, event: &Event) -> bool {
        let names_author = |pattern: &str| {
            ReviewerKey::of(pattern) == event.author
                || matches_pattern(&pattern.to_lowercase(), &event.reviewer.to_lowercase())
        };
        is_listed(&self.principals, names_author) && self.is_valid_at(event.at)
    }

    fn is_valid_at(&self, time: SystemTime) -> bool {
        self.valid_after.is_none_or(|first| time >= first)
            && self.valid_before.is_none_or(|last| time <= last)
    }
}

/// OpenSSH's pattern lists: some pattern matches, and none with `!` does.
fn is_listed(patterns: &str, matches: impl Fn(&str) -> bool) -> bool {
    let is_barred =
        patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(&matches);
    !is_barred && patterns.split(',').filter(|pattern| !pattern.starts_with('!')).any(matches)
}

fn split_unquoted(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    let splits = |character: char| {
        is_quoted ^= character == '"';
        !is_quoted && is_separator(character)
    };
    text.split(splits).filter(|piece| !piece.is_empty()).collect()
}

/// `YYYYMMDD[HHMM[SS]][Z]`, taken as UTC.
fn time(text: &str) -> Result<SystemTime> {
    let digits = text.trim_end_matches(['Z', 'z']);
    let padded = format!("{digits:0<14}");
    let part = |from: usize, to: usize| padded.get(from..to).unwrap_or_default();
    let rfc3339 = format!(
        "{}-{}-{}T{}:{}:{}Z",
        part(0, 4),
        part(4, 6),
        part(6, 8),
        part(8, 10),
        part(10, 12),
        part(12, 14)
    );
    let time =
        humantime::parse_rfc3339(&rfc3339).ok().filter(|_| [8, 12, 14].contains(&digits.len()));
    time.ok_or_else(|| {
        Error::new(format!("`{text}` is not a time"), "write it as YYYYMMDD or YYYYMMDDHHMMSS")
    })
}
