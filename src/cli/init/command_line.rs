//! A `docker run` line without what may hold a secret. A request is made to be committed.

use std::sync::LazyLock;

use regex::Regex;

use crate::baseline::run_switches;

/// A shell word, or what parts two commands. Words keep their quotes, so variables still expand.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    crate::input::fixed_regex(
        r#"(?s)(?:\$\([^)]*\)|`[^`]*`|'[^']*'|"(?:[^"\\]|\\.)*"|\\[^\n]|[<>]&|[^\s;&|\\])+|\\\n|[;&|\n]+"#,
    )
});

/// Flags whose values have no bearing on the sandbox.
const FREE_TEXT: [&str; 7] =
    ["env", "env-merge", "label", "annotation", "log-opt", "creds", "decryption-key"];

pub fn without_secrets(text: &str) -> String {
    // Dropping a word can leave a variable unused, whose assignment then goes too.
    let mut kept = without_unused(text);
    loop {
        let shorter = without_unused(&kept);
        if shorter.len() >= kept.len() {
            return kept;
        }
        kept = shorter;
    }
}

fn without_unused(text: &str) -> String {
    let tokens = TOKEN.find_iter(text).map(|token| token.as_str());
    let tokens: Vec<_> = tokens.filter(|token| *token != "\\\n").collect();
    let commands = tokens.split(|token| token.starts_with([';', '&', '|', '\n']));
    let kept: Vec<_> = commands.map(|words| kept_words(words, text).join(" ")).collect();
    kept.into_iter().filter(|command| !command.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What the baseline's reader takes from one command of `script`.
fn kept_words(words: &[&str], script: &str) -> Vec<String> {
    let is_used = |word: &&str| {
        let name = word.split('=').next().unwrap_or_default();
        script.contains(&format!("${name}")) || script.contains(&format!("${{{name}"))
    };
    let is_flag = |word: &str| word.trim_start_matches(['\'', '"']).starts_with('-');
    let start = match words.iter().position(|word| ["run", "create"].contains(word)) {
        _ if words.first().is_some_and(|first| is_flag(first)) => 0,
        Some(position) => position + 1,
        None => words.len(),
    };
    let (before, after) = words.split_at(start);
    let is_assignment = |word: &&str| word.contains('=') && !is_flag(word);
    let runs_container = !after.is_empty();
    let mut kept: Vec<_> = (before.iter().copied())
        .filter(|word| if is_assignment(word) { is_used(word) } else { runs_container })
        .map(String::from)
        .collect();
    if before.contains(&"network") {
        kept.extend(after.iter().map(|word| word.to_string()));
        return kept;
    }
    let mut rest = after.iter().copied();
    while let Some(word) = rest.next() {
        // As the baseline's reader has it, a variable stands for more flags unless it is named as an image.
        let names_image = ["IMAGE", "IMG"].iter().any(|name| word.to_uppercase().contains(name));
        if word == "--" || (word.trim_start_matches('"').starts_with('$') && !names_image) {
            kept.push(word.into());
        } else if is_flag(word) {
            kept.extend(kept_of_flag(word, &mut rest));
        } else {
            kept.push(word.into());
            break;
        }
    }
    kept
}

fn kept_of_flag<'a>(word: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Vec<String> {
    let bare = word.trim_start_matches(['\'', '"']);
    let (switches, name, attached) = match bare.strip_prefix("--") {
        Some(long) => {
            let (name, value) =
                long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            ("", name.trim_end_matches(['\'', '"']), value)
        }
        None => {
            let flag = bare[1..].trim_start_matches(['d', 'i', 'P', 'q', 't']);
            let mut letters = flag.chars();
            let name = match letters.next() {
                None => return vec![word.into()],
                Some('e') => "env",
                Some('l') => "label",
                Some(_) => "",
            };
            (
                &bare[1..bare.len() - flag.len()],
                name,
                Some(letters.as_str()).filter(|value| !value.is_empty()),
            )
        }
    };
    let takes_next = attached.is_none() && !run_switches().any(|switch| switch == name);
    let next = takes_next.then(|| rest.next()).flatten();
    if FREE_TEXT.contains(&name) {
        return Vec::from_iter((!switches.is_empty()).then(|| format!("-{switches}")));
    }
    if name.starts_with("health") && name.ends_with("cmd") {
        let program = health_program(word, next).unwrap_or("none".into());
        return vec![format!("--{name}"), shell_words::quote(&program).into()];
    }
    [word].into_iter().chain(next).map(String::from).collect()
}

/// The program is enough to find the check in a recording. `value` is none where the flag holds it.
fn health_program(flag: &str, value: Option<&str>) -> Option<String> {
    let unquoted = shell_words::split(value.unwrap_or(flag)).ok()?.join(" ");
    let line = if value.is_some() { &unquoted } else { unquoted.split_once('=')?.1 };
    let parts: Vec<String> = serde_json::from_str(line).unwrap_or_else(|_| vec![line.into()]);
    let mut words = parts.iter().flat_map(|part| shell_words::split(part).unwrap_or_default());
    let first = words.find(|word| !word.contains('=') && !word.starts_with("CMD"))?;
    first.split([';', '|', '&']).next().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sandbox_stays_and_the_rest_goes() {
        for (line, kept) in [
            ("docker run mysql mysqldump -uroot -pS", "docker run mysql"),
            (
                "docker run -e A=S --env=B=S -eC=S -ite D=S --read-only app",
                "docker run -it --read-only app",
            ),
            ("PW=S podman run -l a=S '--env=B=S' --creds u:S -u 1 app S", "podman run -u 1 app"),
            (
                "docker run --health-cmd 'redis-cli -a S ping' app",
                "docker run --health-cmd redis-cli app",
            ),
            (
                "docker run -u $(id -u) \\\n -v \"$PWD/a b:/c\" app sh -c 'x; S' 2>&1 | grep S",
                "docker run -u $(id -u) -v \"$PWD/a b:/c\" app",
            ),
            (
                "docker login -p S; docker network create --internal n && docker run --net=n app S",
                "docker network create --internal n\ndocker run --net=n app",
            ),
            ("U=5; docker run -u $U $IMAGE --password S", "U=5\ndocker run -u $U $IMAGE"),
            (
                r#"docker run --health-cmd 'PW="S S" probe' app"#,
                "docker run --health-cmd probe app",
            ),
            (
                r#"docker run --health-cmd='["CMD-SHELL", "PW=S probe; S"]' app"#,
                "docker run --health-cmd probe app",
            ),
            ("A=S; B=$A; docker run -e PW=$B app", "docker run app"),
            ("--cap-drop ALL -e A=S", "--cap-drop ALL"),
        ] {
            assert_eq!(without_secrets(line), kept);
        }
    }
}
