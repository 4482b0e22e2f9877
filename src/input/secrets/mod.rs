//! Replaces secrets in text: by their shape in any text, and by what stands around them in prose and settings.

mod named;
mod unnamed;
mod words;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::{Captures, Regex};

use self::named::Place;
pub use self::words::{is_a_mode, is_a_switch};
use super::fixed_regex;

pub const STAND_IN: &str = "[redacted]";

struct Shape {
    /// Text in lower case, of which a match holds at least one. Most texts have none, and compile no pattern.
    signs: &'static [&'static str],
    /// Group 1, where it has one, is the part to keep in front; `value` is checked further.
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

const fn shape(signs: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { signs, pattern, compiled: OnceLock::new() }
}

/// The threat context is hashed as the first shapes leave it. Names in stored facts went through them all.
const HASHED_SHAPES: usize = 7;

static SHAPES: [Shape; 13] = [
    shape(
        &["-----begin"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    ),
    shape(
        &[
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "sk-",
            "sk_",
            "rk-",
            "rk_",
            "npm_",
            "hvs.",
            "hvb.",
            "aiza",
            "dckr_pat_",
        ],
        concat!(
            r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k[-_](?:live|test|proj",
            r"|ant)[-_]|npm_|hv[sb]\.|AIza|dckr_pat_)[A-Za-z0-9_-]{10,}",
        ),
    ),
    shape(
        &["akia", "asia", "sk-", "hf_"],
        r"(?-u:\b)(?:(?:AKIA|ASIA)[0-9A-Z]{16}|(?:sk-|hf_)[A-Za-z0-9]{20,})",
    ),
    shape(&["eyj"], r"(?-u:\b)eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]*"),
    shape(&["://"], r"(://)[^/\s]+(?<after>@)"),
    shape(
        &["bearer", "authorization:"],
        r"((?i-u:\bbearer|authorization: *basic) +)(?<value>[A-Za-z0-9._~+/=-]{8,})",
    ),
    shape(
        &["pass", "pwd", "secret", "token", "credential", "key"],
        concat!(
            r#"((?i-u:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|(?:api|access|private"#,
            r#"|secret)[_ -]?key)["']?(?: *(?<equals>=) *| *: *| +is +| +))(?<value>"[^"]+""#,
            r#"|'[^']+'|[^\s,;&`]+)"#,
        ),
    ),
    shape(
        &["-u", "u ", "--proxy-user"],
        r"((?:^|\s)(?:-u|-[a-zA-Z]{1,4}u |(?:-u|--user|--proxy-user)[ =])[^\s:]+:)(?<value>[^\s,;]+)",
    ),
    shape(
        &["@"],
        concat!(
            r"((?:^|[\s=,(])[^\s:/@]+:)(?<value>[^\s:/@]+)(?<after>@(?:localhost",
            r"|[0-9A-Za-z-]+\.)[0-9A-Za-z.:-]*(?:[/\s,;)]|$))",
        ),
    ),
    shape(
        &["_pw=", "auth=", "salt=", "dsn=", "_key=", "sig=", "signature="],
        r#"((?i-u:_pw(?<equals>=)|(?:auth|salt|dsn|_key|sig(?:nature)?)=))(?<value>"[^"]+"|'[^']+'|[^\s,;&`]+)"#,
    ),
    shape(
        &["@"],
        r"((?:^|[\s=,(])[^\s:/@]+:)(?<value>[^\s:/@]+)(?<after>@(?:tcp\(|[0-9A-Za-z-]+:[0-9]{3,5}(?:[/\s,;)]|$)))",
    ),
    shape(
        &["_pw", "secret_", "password_", "token_"],
        r"((?i-u:_pw|(?:secret|password|token)_[a-z0-9_]+) *[=:] *)(?<value>[^\s,;&`]+)",
    ),
    shape(
        &["mysql", "mariadb"],
        r"((?:mysql|mariadb)[a-z-]*(?: [^\s;&|]+){0,8}? -p)(?<value>[^\s,;]+)",
    ),
];

/// For names, paths and our own sentences. Stored facts hold its result, so it must not change.
/// Like the others it gives borrowed text when nothing was replaced, so a caller can tell when to warn.
pub fn scrub(text: &str) -> Cow<'_, str> {
    scrub_shapes(text, &SHAPES, |_| false)
}

/// For text that is hashed and never shown: a new shape must not change the hash.
pub fn scrub_for_hashing(text: &str) -> Cow<'_, str> {
    scrub_shapes(text, &SHAPES[..HASHED_SHAPES], |_| false)
}

/// For what people write: notes, reasons and the threat context.
pub fn scrub_prose(text: &str) -> Cow<'_, str> {
    let finders: [Finder; 5] = [
        unnamed::passwords_of_users,
        |text| named::values(text, Place::Prose),
        unnamed::after_short_flags,
        unnamed::keys_in_addresses,
        unnamed::random_words,
    ];
    finders.into_iter().fold(scrub(text), without)
}

/// For a deployment's value. A mode stays, as in `--token=off`, since the gate must see it change.
pub fn scrub_setting(text: &str) -> Cow<'_, str> {
    IN_SETTINGS.into_iter().fold(scrub_shapes(text, &SHAPES, is_a_mode), without)
}

/// Whether a setting says that it holds a secret. A name that only looks random does not.
pub fn states_a_secret(setting: &str) -> bool {
    IN_SETTINGS.iter().any(|find| !find(setting).is_empty())
}

/// Gives where the secrets are, in order.
type Finder = fn(&str) -> Vec<Range<usize>>;

const IN_SETTINGS: [Finder; 3] =
    [unnamed::passwords_of_users, unnamed::passwords_in_options, |text| {
        named::values(text, Place::Setting)
    }];

fn without(mut text: Cow<'_, str>, find: Finder) -> Cow<'_, str> {
    for secret in find(&text).into_iter().rev() {
        text.to_mut().replace_range(secret, STAND_IN);
    }
    text
}

fn scrub_shapes<'a>(text: &'a str, shapes: &[Shape], is_kept: fn(&str) -> bool) -> Cow<'a, str> {
    let mut scrubbed =
        text.split_inclusive(is_word_end).map(without_random_word).collect::<String>();
    let lower = text.to_ascii_lowercase();
    for shape in shapes.iter().filter(|shape| shape.signs.iter().any(|sign| lower.contains(sign))) {
        let pattern = shape.compiled.get_or_init(|| fixed_regex(shape.pattern));
        scrubbed = pattern
            .replace_all(&scrubbed, |found: &Captures<'_>| replacement(found, is_kept))
            .into_owned();
    }
    if scrubbed == text { Cow::Borrowed(text) } else { Cow::Owned(scrubbed) }
}

fn replacement(found: &Captures<'_>, is_kept: fn(&str) -> bool) -> String {
    if found.name("value").is_some_and(|value| {
        is_kept(value.as_str()) || !is_secret(value.as_str(), found.name("equals").is_some())
    }) {
        return found[0].to_string();
    }
    let kept = |part: Option<regex::Match<'_>>| {
        part.map_or(String::new(), |part| part.as_str().to_string())
    };
    format!("{}{STAND_IN}{}", kept(found.get(1)), kept(found.name("after")))
}

/// A mount path or a handle only points at a secret, and "the token expires" is a sentence.
fn is_secret(value: &str, is_assigned: bool) -> bool {
    let bare = value.trim_matches(['"', '\'']);
    let is_pointer =
        bare.starts_with(['/', '$']) || bare.starts_with(STAND_IN) || bare.contains("://");
    let is_handle =
        ["vault:", "secret/", "arn:", "secretref:"].iter().any(|prefix| bare.starts_with(prefix));
    let is_unlike_a_word = bare.len() >= 6
        && bare.bytes().any(|b| b.is_ascii_digit())
        && bare.bytes().any(|b| b.is_ascii_alphabetic());
    !is_pointer && !is_handle && (is_assigned || bare != value || is_unlike_a_word)
}

fn is_word_end(character: char) -> bool {
    character.is_whitespace() || ",;=\"'`()".contains(character)
}

/// A long run that mixes both cases and digits is a key whatever its prefix. Digests have one case.
fn without_random_word(piece: &str) -> Cow<'_, str> {
    let word = piece.trim_end_matches(is_word_end).trim_end_matches('.');
    let count = |kind: fn(&u8) -> bool| word.bytes().filter(kind).count();
    let is_random = word.len() >= 32
        && !word.starts_with('/')
        && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/_-".contains(&b))
        && count(u8::is_ascii_uppercase) >= 5
        && count(u8::is_ascii_lowercase) >= 5
        && count(u8::is_ascii_digit) >= 1;
    if is_random {
        Cow::Owned(format!("{STAND_IN}{}", &piece[word.len()..]))
    } else {
        Cow::Borrowed(piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_compiles() {
        assert!(SHAPES.iter().all(|shape| Regex::new(shape.pattern).is_ok()));
    }

    #[test]
    fn secret_values_are_replaced() {
        let github = format!("ghp_{}", "a1".repeat(18));
        for (text, expected) in [
            (format!("uses {github}."), "uses [redacted]."),
            ("DB_PASSWORD=hunter, then".into(), "DB_PASSWORD=[redacted], then"),
            ("the password is hunter2".into(), "the password is [redacted]"),
            ("postgres://app:p@ss@db:5432/x".into(), "postgres://[redacted]@db:5432/x"),
            ("Authorization: Bearer abc123def456".into(), "Authorization: Bearer [redacted]"),
            (
                "curl -u admin:hunter22 and DB_PW=x".into(),
                "curl -u admin:[redacted] and DB_PW=[redacted]",
            ),
            (
                "u:hunter22@registry.example/a@sha256:01".into(),
                "u:[redacted]@registry.example/a@sha256:01",
            ),
            ("curl -uadmin:hunter22".into(), "curl -uadmin:[redacted]"),
            ("curl -su admin:hunter22".into(), "curl -su admin:[redacted]"),
            ("app:hunter22@db:5432".into(), "app:[redacted]@db:5432"),
            ("root:hunter22@tcp(db:3306)/x".into(), "root:[redacted]@tcp(db:3306)/x"),
            ("DB_PW: hunter22".into(), "DB_PW: [redacted]"),
            ("SECRET_KEY_BASE=hunter22".into(), "SECRET_KEY_BASE=[redacted]"),
            ("mysql -uroot -phunter22".into(), "mysql -uroot -p[redacted]"),
            (format!("key {}", "aB3dEfGh".repeat(5)), "key [redacted]"),
        ] {
            assert_eq!(scrub(&text), expected);
            assert_eq!(scrub(expected), expected);
        }
    }

    #[test]
    fn paths_handles_digests_and_sentences_stay() {
        let digest = format!("sha256:{}", "9f2c".repeat(16));
        for text in [
            "token: /run/secrets/api1",
            "secret=vault:kv/app",
            "the token expires daily",
            "bearer authentication",
            "TOKEN_TTL=3600 and PASSWORD_FILE=/run/db1",
            "runs with -u 1000:1000 and auth=ldap",
            "nginx:alpine3@sha256:01",
            &digest,
        ] {
            assert!(matches!(scrub(text), Cow::Borrowed(_)), "{text}");
        }
    }
}
