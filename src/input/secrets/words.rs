//! What one word looks like: a mode, a pointer to a secret, a word of a sentence, or a key.

use std::sync::LazyLock;

use regex::Regex;

use super::STAND_IN;
use crate::input::fixed_regex;

const SWITCHES: &str =
    "true false yes no on off none null disable disabled enable enabled optional required";

/// How programs name a way to authenticate, or how strictly they ask for it.
const MODES: &str = "all allow allowed always alwaysallow anon anonymous any apikey auto basic bearer cert \
    certificate closed default deny digest disallow enforce enforced external file force forms gssapi header \
    htpasswd http iam ident ignore insecure internal jwt kerberos keycloak lax ldap local login loose mandatory \
    md5 mtls native negotiate never no-auth noauth node noop ntlm oauth oauth2 oidc open openid pam password peer \
    permissive plain plaintext prefer preferred private proxy public radius rbac readonly reject relaxed require \
    saml sasl scram scram-sha-1 scram-sha-256 secure session simple skip ssl sso static strict system tls token \
    trust unauthenticated verify warn webhook x509";

/// What follows a secret's name in a sentence about it.
const PROSE: &str = "a absent after again all also an any are ask auto bad be because before below blank both \
    can cannot change check comes do does done each empty every expires fine given goes good has have held here \
    hidden how if is it its just kept known lives may missing must my n/a needs never new not now offline ok okay \
    old once one only optional ours our per please present private public random read ro rotate rotates rw safe \
    same secret see sent set short should so some stays still strong taken tbd that the their them there these \
    they this those todo too two unknown unset use valid vault we weak were what when where which who why will \
    written wrong above keychain keyring env environment file";

/// What may follow a password in a sentence that gives it.
const JOINERS: &str = "and as at but by for from in of on or since to until via was with";

static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        // A path. A key in base64 may start with a slash too, and then goes on in capitals or digits.
        r"(?:\.{1,2}|~|%[a-zA-Z]|/[a-z0-9._-]{2,}|/[A-Z][a-z]{3,})/\S*",
        r"/(?:[a-z]{0,5}|[a-z]*(?:[._-]|pass|secret|token|cred|conf|work)[a-z._-]*)",
        r"\$+(?:[{(].*|[A-Z_][A-Z0-9_]*(?:/\S*)?|[a-z_]*(?:pass|pw|secret|token|key)[a-z_]*)",
        r"\{\{.*|<[A-Za-z _-]+>?|[*x.…]+",
        r"(?:vault:|secret/|arn:|secretref:|file:|env:|(?:sha|SHA)[0-9]{3}[:-]|[a-z][a-z0-9+.-]*://).*",
        r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}\S*|[0-9]+/(?:tcp|udp)",
    ];
    fixed_regex(&format!("^(?:{})$", kinds.join("|")))
});

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub fn is_a_switch(value: &str) -> bool {
    is_among(SWITCHES, value.trim_matches(['"', '\'']))
}

/// A switch, or one or more well-known modes.
pub fn is_a_mode(value: &str) -> bool {
    let is_one = |word| is_a_switch(word) || is_among(MODES, word);
    value.trim_matches(['"', '\'']).split(',').all(is_one)
}

/// Whether it only says where a secret is, or stands in for one.
pub fn is_a_pointer(value: &str) -> bool {
    match value.strip_prefix(STAND_IN.trim_end_matches(']')) {
        Some(rest) => rest.starts_with("]@") || !rest.contains(char::is_alphanumeric),
        None => POINTER.is_match(value),
    }
}

pub fn is_a_joiner(word: &str) -> bool {
    is_among(JOINERS, word)
}

pub fn is_of_a_sentence(word: &str) -> bool {
    let word = word.trim_end_matches(['!', '?']);
    let last = word.rsplit('-').next().unwrap_or(word).split(['\'', '’']).next().unwrap_or(word);
    let endings = ["ed", "ing", "ly", "able", "ible", "tion", "less"];
    is_a_switch(word)
        || is_a_joiner(last)
        || is_among(PROSE, last)
        || (!has_inner_capital(last) && endings.iter().any(|ending| last.ends_with(ending)))
}

pub fn has_inner_capital(word: &str) -> bool {
    word.as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

/// Letters among digits or symbols. An address for mail, or another `name=value`, is neither.
pub fn is_unlike_a_word(word: &str) -> bool {
    let word = word.trim_end_matches(['!', '?']).trim_matches('*');
    let is_mail = word.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    word.chars().count() >= 6
        && word.contains(char::is_alphabetic)
        && word.contains(|one: char| one.is_ascii_digit() || "!@#$%^&*+~?|\\".contains(one))
        && !is_mail
}

/// Whether it holds a run of `shortest` letters and digits that changes its kind of character more often
/// than any name does. Hexadecimal digits are a digest's, and do not count.
pub fn has_random_run(text: &str, shortest: usize) -> bool {
    let is_a_change = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    text.split(|one: char| !one.is_ascii_alphanumeric()).any(|run| {
        let has_digit = run.contains(|one: char| one.is_ascii_digit());
        let changes = run.as_bytes().windows(2).filter(is_a_change).count();
        run.len() >= shortest
            && !run.bytes().all(|byte| byte.is_ascii_hexdigit())
            && changes * if has_digit { 5 } else { 4 } > run.len()
    })
}
