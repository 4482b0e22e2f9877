//! Takes what may be a secret out of a value before it is hashed, since a short one can be found from its hash.

use crate::baseline::variables::SECRET_NAMES;
use crate::input::{STAND_IN, is_a_mode, is_a_switch, scrub_setting, states_a_secret};

/// Stands for a variable that the files do not set.
pub const ANY: char = '\u{1}';
pub const SECRET: char = '\u{2}';

/// A name that ends in one of these says where a secret is, whose, or how it is used.
const POINTERS: [&str; 27] = [
    "ALGORITHM",
    "BACKEND",
    "LEVEL",
    "MECHANISM",
    "PROVIDER",
    "REALM",
    "SCHEME",
    "STRATEGY",
    "DIR",
    "FILE",
    "FOLDER",
    "GID",
    "HOME",
    "HOST",
    "IMAGE",
    "METHOD",
    "MODE",
    "NAME",
    "PATH",
    "POLICY",
    "PORT",
    "REGISTRY",
    "TAG",
    "TYPE",
    "UID",
    "USER",
    "VERSION",
];

/// Words that only hold a secret's name.
const LOOKALIKES: [&str; 6] =
    ["BYPASS", "PASSIVE", "PASSTHROUGH", "KEYCLOAK", "KEYSPACE", "TOKENIZER"];

/// The short flags after which clients take a password.
const SHORT_FLAGS: [&str; 5] = ["-a", "-k", "-p", "-P", "-w"];

/// Whether a variable, flag or key with this name holds a secret.
pub fn is_name_of_one(name: &str) -> bool {
    let name = format!("_{}", name.to_uppercase().replace('-', "_"));
    let name = LOOKALIKES.iter().fold(name, |name, word| name.replace(word, "_"));
    SECRET_NAMES.iter().any(|part| name.contains(part))
        && !name.ends_with("_PWD")
        && !POINTERS.iter().any(|end| name.trim_end_matches(']').ends_with(end))
}

/// Whether the value is a well-known mode, under a name that may choose one, as `--auth` does.
/// A hash of it gives away no secret. Under `--password` it would.
pub fn chooses_a_mode(name: &str, value: &str) -> bool {
    let name = name.trim_end_matches(']').to_uppercase();
    is_a_mode(value) && (name.ends_with("AUTH") || !ends_like_one(&name))
}

fn ends_like_one(name: &str) -> bool {
    let mut ends = SECRET_NAMES.iter().chain(&["PASSWORD", "PASSWD", "PASSPHRASE"]);
    ends.any(|end| name.trim_end_matches('S').ends_with(end.trim_end_matches('S')))
}

/// Takes out what has the shape of a token, or of a password in an address.
pub fn without_tokens(text: &str) -> String {
    scrub_setting(text).replace(STAND_IN, &SECRET.to_string())
}

/// For free text, such as a command: also what follows a flag for a secret, and what is unlike a word.
pub fn without_any(text: &str) -> String {
    let (mut masked, mut previous) = (String::new(), "");
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let (name, value) = word.split_once('=').unwrap_or(("", word));
        let is_flagged = !word.starts_with('-')
            && !previous.contains('=')
            && (SHORT_FLAGS.contains(&previous) || is_name_of_one(previous))
            && previous.starts_with('-');
        // A program may have any name.
        let is_odd = is_unlike_a_word(value) && !(masked.is_empty() && name.is_empty());
        let is_mode = !SHORT_FLAGS.contains(&previous)
            && chooses_a_mode(if is_flagged { previous } else { name }, value);
        if (is_flagged || is_odd || is_name_of_one(name)) && !is_plain(value) && !is_mode {
            masked.extend([&word[..word.len() - value.len()], "\u{2}", &piece[word.len()..]]);
        } else {
            masked += piece;
        }
        previous = if word.is_empty() { previous } else { word };
    }
    without_tokens(&masked)
}

/// Whether the name that the user gave this entry says that its value is a secret, as `driver_opts[password]` does.
pub fn is_entry_of_one(key: &str, value: &str) -> bool {
    let name = key.strip_suffix(']').and_then(|key| key.rsplit('[').next());
    let name = name.filter(|name| states_a_secret(&format!("{name}={value}")));
    name.is_some_and(is_name_of_one)
}

/// A value that stands alone under `key`.
pub fn without_any_under(key: &str, text: &str) -> String {
    let name = key.rsplit(['.', '[']).next().unwrap_or(key).to_uppercase();
    // A platform's own key, such as `KeyringMode`, holds a secret only if it ends like one.
    let is_named_so =
        if name.ends_with(']') { is_name_of_one(&name) } else { ends_like_one(&name) };
    if (is_named_so || is_unlike_a_word(text)) && !is_plain(text) && !chooses_a_mode(&name, text) {
        SECRET.into()
    } else {
        without_any(text)
    }
}

/// A random secret may start with a slash too, but has capitals.
pub fn is_a_path(value: &str) -> bool {
    ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || (value.starts_with('/') && !value.contains(char::is_uppercase))
}

/// A path, a port, a switch or shell code.
fn is_plain(value: &str) -> bool {
    let value = value.trim_start_matches(['"', '\'']);
    ["/", "./", "$"].iter().any(|start| value.starts_with(start))
        || value.parse::<u16>().is_ok()
        || value.is_empty()
        || is_a_switch(value)
        || value.contains('`')
        || value.contains("$(")
}

fn is_unlike_a_word(value: &str) -> bool {
    value.len() >= 6
        && value.contains(|character: char| character.is_ascii_digit())
        && value.contains(char::is_alphabetic)
        && !value.contains(['/', '.', ':', ' '])
        && !value.starts_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_programs_paths_and_ports_stay() {
        for (text, masked) in [
            ("redis-server --requirepass swordfish", "redis-server --requirepass *"),
            ("redis-cli -a swordfish ping", "redis-cli -a * ping"),
            ("app --db-password=swordfish DB_PW=x", "app --db-password=* DB_PW=*"),
            ("app hunter22 postgres://u:p@db/x", "app * postgres://*@db/x"),
            ("python3 app2.py -p 8080 --key /run/k", "python3 app2.py -p 8080 --key /run/k"),
            ("--password=swordfish", "--password=*"),
            ("--password=basic --auth=basic -a trust", "--password=* --auth=basic -a *"),
            (
                "app --auth none --token=off --auth=oauth2",
                "app --auth none --token=off --auth=oauth2",
            ),
            ("--token=x serve --auth --to=there", "--token=* serve --auth --to=there"),
            ("--auth-mode=none --key-type rsa", "--auth-mode=none --key-type rsa"),
            ("app --key-file k --auth --fast", "app --key-file k --auth --fast"),
        ] {
            assert_eq!(without_any(text).replace(SECRET, "*"), masked);
        }
    }

    #[test]
    fn a_name_that_points_at_a_secret_holds_none() {
        for (name, holds_one) in [
            ("DB_PASSWORD", true),
            ("api-key", true),
            ("KEYCLOAK_VERSION", false),
            ("secretName", false),
            ("PWD", false),
        ] {
            assert_eq!(is_name_of_one(name), holds_one, "{name}");
        }
    }
}
