//! Finds the secrets that no name announces: those in an address, after a client's short flag, or alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::words::{has_random_run, is_a_pointer};
use crate::input::fixed_regex;

/// A password in an address may hold any character, and the last `@` ends it. A port is none.
/// An address that was taken for a path has lost a slash.
static USER: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"https?:/([^\s/]+)@|//[^\s/:@\[]*:((?:[0-9]*[^\s0-9/]\S*|[0-9]+))@[A-Za-z0-9\[]")
});

/// As a CIFS mount may give it.
static USER_OPTION: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"user(?:name)?=[^\s,%&]+%%?([^\s,"']{4,})"#));

/// What follows the host, with or without a scheme.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"(?:://[^\s/?#]+|(?:^|[\s(<"'`=])(?:[a-z0-9-]+\.)+[a-z]{2,}(?::[0-9]+)?)([/?#][^\s<>"'`]*)"#,
    )
});

static PART: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"[A-Za-z0-9_:%+~-]+"));

/// 128 bits in hexadecimal, as a UUID too. A commit and a digest are longer.
static HEX_KEY: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex("^[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}$"));

/// What stands before the key of a webhook or a bot.
static BEFORE_A_KEY: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?:/services/T[A-Z0-9]+/B[A-Z0-9]+/|/(?:web)?hooks?/(?:[0-9]+/)?|/(?:token|key|secret)s?/|[?&#]code=)$",
    )
});

static SHORT_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(concat!(
        r"(?:(?:sshpass|(?:docker|podman|registry|az) login|mongo(?:sh|dump|restore))(?: [^\s;&|]+){0,8}? -p ?|redis-cli(?: [^\s;&|]+){0,8}? -a ",
        r"|(?:mysql|mariadb)[a-z-]*(?: [^\s;&|]+){0,8}? -p",
        r"|(?:curl|wget)(?: [^\s;&|]+){0,8}? (?:-u ?|--user[ =])[^\s:]+:)([^\s-]\S*)",
    ))
});

static WORD: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r#"[^\s,;="'`()<>]+"#));

fn first_groups(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    let groups =
        pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    groups.filter(|group| !is_a_pointer(group.as_str())).map(|group| group.range()).collect()
}

pub fn passwords_of_users(text: &str) -> Vec<Range<usize>> {
    if text.contains('@') { first_groups(&USER, text) } else { Vec::new() }
}

pub fn passwords_in_options(text: &str) -> Vec<Range<usize>> {
    if text.contains('%') { first_groups(&USER_OPTION, text) } else { Vec::new() }
}

pub fn after_short_flags(text: &str) -> Vec<Range<usize>> {
    if text.contains(" -") { first_groups(&SHORT_FLAG, text) } else { Vec::new() }
}

pub fn keys_in_addresses(text: &str) -> Vec<Range<usize>> {
    let mut keys = Vec::new();
    for tail in ADDRESS.captures_iter(text).filter_map(|found| found.get(1)) {
        for part in PART.find_iter(tail.as_str()) {
            let (before, word) = (&tail.as_str()[..part.start()], part.as_str());
            let is_announced = || {
                let is_of_a_key = |one: char| one.is_ascii_digit() || one.is_ascii_uppercase();
                word.len() >= 12 && word.contains(is_of_a_key) && BEFORE_A_KEY.is_match(before)
            };
            if has_random_run(word, 14) || HEX_KEY.is_match(word) || is_announced() {
                keys.push(tail.start() + part.start()..tail.start() + part.end());
            }
        }
    }
    keys
}

pub fn random_words(text: &str) -> Vec<Range<usize>> {
    let words =
        WORD.find_iter(text).map(|word| (word.start(), word.as_str().trim_end_matches('.')));
    // An item's id, such as `path:/tmp/…`, is as much a path as what follows its colon.
    let is_a_key =
        |word: &str| has_random_run(word, 20) && !is_a_pointer(word) && !word.contains(":/");
    words
        .filter(|(_, word)| is_a_key(word))
        .map(|(start, word)| start..start + word.len())
        .collect()
}
