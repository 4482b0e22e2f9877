//! Finds the value that follows a secret's name, whatever its characters.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::words::*;
use crate::input::fixed_regex;

/// The last word of a name that says where a secret is, or how it is used.
const POINTERS: &str =
    "dir file folder id length method mode name path policy ref size ttl type uri url version";
const KINDS_OF_KEY: &str =
    "access account api app client encryption license master private secret signing";

static NAME: LazyLock<Regex> = LazyLock::new(|| fixed_regex("[A-Za-z0-9_-]+"));

/// What stands between a name and its value.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(concat!(
        r#"^["'`*\]]*(?:(?<equals>=>?|[ \t]+:?=>?[ \t]*|>)"#,
        r"|(?: \([^)\n]{1,40}\)| (?:for|of)(?: [^ \n:]{1,40}){1,3}?)?",
        r"(?::[ \t]*\n[ \t]*|[ \t]*(?<colon>:)(?:\*\*)?[ \t]*| (?:is|was|->|→|-)(?: now| set to)?:? )",
        r"| (?:(?:set |changed )?to )?)(?:(?:Basic|Bearer|Token) )?",
    ))
});

/// The next `name=` of a query, a list of options or a connection string.
static NEXT_FIELD: LazyLock<Regex> = LazyLock::new(|| fixed_regex("[,;&][A-Za-z0-9_.-]+=[^=]|</"));

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Prose,
    /// Only `name=value` and JSON count, and a comma ends the value.
    Setting,
}

#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// People choose it, so it may be a word.
    Password,
    Token,
    /// It also names what is no secret, as `key` and `auth` do.
    Doubtful,
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Equals,
    /// A colon, or the blank after a flag.
    Label,
    Sentence,
}

pub fn values(text: &str, place: Place) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for name in NAME.find_iter(text) {
        if found.last().is_none_or(|last| last.end <= name.start()) {
            found.extend(value_after(text, name.range(), place));
        }
    }
    found
}

fn value_after(text: &str, name: Range<usize>, place: Place) -> Option<Range<usize>> {
    let before = &text[..name.start];
    let kind = kind_of(&text[name.clone()], before)?;
    let between = LINK.captures(&text[name.end..])?;
    // Unlike "first pass: …", this is no sentence.
    let is_short =
        ["pass", "pwd"].iter().any(|short| text[name.clone()].eq_ignore_ascii_case(short));
    let kind = if is_short && between.name("equals").is_some() { Name::Password } else { kind };
    let is_flag = text[name.clone()].starts_with("--") && &between[0] == " ";
    let is_label =
        between.name("colon").is_some() && (kind == Name::Password || between[0].ends_with(' '));
    let link = match between.name("equals") {
        Some(_) => Link::Equals,
        None if between[0].starts_with("\":") => Link::Equals,
        // The name of a file, as in /etc/passwd.
        None if place == Place::Setting || before.ends_with('/') => return None,
        None if is_flag || is_label => Link::Label,
        None => Link::Sentence,
    };
    let start = name.end + between[0].len();
    let rest = line_start(&text[start..]);
    let (opening, value) = first_value(rest, place);
    let is_secret = match (link, kind) {
        _ if value.is_empty() || is_a_pointer(value) || is_a_switch(value) => false,
        _ if is_flag && value.starts_with('-') => false,
        (Link::Sentence, Name::Doubtful) => has_random_run(value, 12),
        (Link::Equals, Name::Doubtful) if before.ends_with(['?', '&']) && value.len() >= 8 => {
            !is_a_mode(value)
        }
        (_, Name::Doubtful) => is_like_a_key(value),
        (Link::Equals, _) => place == Place::Prose || kind == Name::Password || !is_a_mode(value),
        _ if is_unlike_a_word(value) || has_random_run(value, 12) => true,
        (Link::Sentence, _) => {
            let is_a_number = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_digit());
            kind == Name::Password
                && between[0].len() > 1
                && (has_inner_capital(value) || is_a_number)
        }
        (Link::Label, _) if opening > 0 => true,
        (Link::Label, _) if is_flag => !is_of_a_sentence(value),
        (Link::Label, _) => return Some(start..start + plain_words(rest, value, kind)?),
    };
    is_secret.then_some(start + opening..start + opening + value.len())
}

/// Bounded, so that a long line of names is not read once for each.
fn line_start(text: &str) -> &str {
    const LONGEST: usize = 2000;
    let mut ends = text.char_indices().filter(|(at, one)| *one == '\n' || *at >= LONGEST);
    ends.next().map_or(text, |(end, _)| &text[..end])
}

fn kind_of(name: &str, before: &str) -> Option<Name> {
    let lower = name.to_ascii_lowercase();
    let lower = lower.trim_end_matches(|one: char| !one.is_ascii_alphabetic());
    let is_word = |word: &str| lower.rsplit(['_', '-']).next() == Some(word);
    let ends_in = |words: &str| words.split(' ').any(|word| lower.ends_with(word));
    let is_a_kind = |start: &str| {
        let start = start.trim_end_matches(['_', '-', ' ']).as_bytes();
        KINDS_OF_KEY.split(' ').any(|kind| {
            start[start.len().saturating_sub(kind.len())..].eq_ignore_ascii_case(kind.as_bytes())
        })
    };
    let is_a_key = lower
        .strip_suffix("key")
        .is_some_and(|start| is_a_kind(if start.is_empty() { before } else { start }));
    if ends_in("bypass compass") || (ends_in(POINTERS) && !ends_in("sessionid session_id")) {
        None
    } else if ends_in("password passwd passphrase passcode _pwd _pass -pass requirepass storepass")
        || ["pw", "psk"].into_iter().any(is_word)
    {
        Some(Name::Password)
    } else if ends_in("secret token") || is_a_key {
        Some(Name::Token)
    } else {
        let is_doubtful = ends_in("pass pwd key auth authorization bearer cookie creds credential")
            || ends_in("credentials salt dsn jwt signature session sessionid session_id")
            || ["sig", "sid"].into_iter().any(is_word)
            || ["password", "secret_", "token_"].iter().any(|part| lower.contains(part));
        is_doubtful.then_some(Name::Doubtful)
    }
}

/// The length of its opening quote, and the value without the punctuation that follows it.
fn first_value(line: &str, place: Place) -> (usize, &str) {
    for (opening, closing) in [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')]
    {
        if let Some((quoted, _)) =
            line.strip_prefix(opening).and_then(|rest| rest.split_once(closing))
        {
            return (opening.len_utf8(), quoted);
        }
    }
    let is_end =
        |one: char| one.is_whitespace() || (place == Place::Setting && ",;&".contains(one));
    let word = line.split(is_end).next().unwrap_or_default();
    let word = NEXT_FIELD.find(word).map_or(word, |next| &word[..next.start()]);
    (0, word.trim_end_matches(['.', ',', ';', ':', ')', '}', '"', '\'', '`']))
}

/// Not the name of an algorithm or a file, such as `ecdsa-sha2-nistp256`.
fn is_like_a_key(value: &str) -> bool {
    let is_of_a_name = |part: &str| {
        part.len() <= 10
            && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let parts = || value.split(['-', '_', '.', '/', ':', '=', ' ']);
    let is_a_name = parts().count() > 1 && parts().all(is_of_a_name);
    (value.len() >= 8 && is_unlike_a_word(value) && !is_a_name) || has_random_run(value, 12)
}

/// How much of `line` is a secret that is made of plain words. None where they are a sentence.
fn plain_words(line: &str, first: &str, kind: Name) -> Option<usize> {
    let end = line[first.len()..]
        .find([',', ';', '.', '(', ')'])
        .map_or(line.len(), |at| first.len() + at);
    let clause = line[..end].trim_end();
    let words = Vec::from_iter(clause.split_whitespace());
    match words[..] {
        [_] if kind == Name::Password
            && first.ends_with('!')
            && first.starts_with(char::is_uppercase) =>
        {
            Some(first.len())
        }
        _ if is_of_a_sentence(first) || (kind == Name::Token && is_a_mode(first)) => None,
        [_] => Some(first.len()),
        _ if kind != Name::Password => None,
        [_, second, ..] if is_a_joiner(second) || has_inner_capital(first) => Some(first.len()),
        _ => (words.len() >= 3 && !words.iter().any(|word| is_of_a_sentence(word)))
            .then_some(clause.len()),
    }
}
