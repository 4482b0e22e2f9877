//! A shell script that holds one command, in which users' text stays text.

use shell_words::quote;

use crate::export::yaml_writer::comment;

/// The flags, and above them the reasons: a shell allows no comment inside a continued line.
#[derive(Default)]
pub struct Script {
    flags: Vec<String>,
    /// Code for what follows the script's own arguments.
    pub after_arguments: Vec<String>,
    pub reasons: Vec<String>,
    /// The flags that hold a `$` of the baseline's, which is written as text.
    pub unexpanded: Vec<String>,
}

impl Script {
    pub fn flag(&mut self, name: &str, value: &str) {
        self.flags.push(format!("{name} {}", word(value)));
    }

    pub fn argument(&mut self, value: &str) {
        self.after_arguments.push(word(value));
    }

    /// Shell code of our own, unquoted.
    pub fn code(&mut self, flag: impl Into<String>) {
        self.flags.push(flag.into());
    }

    /// Adds a flag whose value holds text from the baseline.
    /// A leading `$NAME` or `~` is left for the shell to expand.
    pub fn inherited(&mut self, name: &str, [before, inherited, after]: [&str; 3]) {
        if split_variable(inherited).1.contains('$') {
            self.unexpanded.push(format!("{name} {inherited}"));
        }
        self.code(format!("{name} {}", inherited_word([before, inherited, after])));
    }

    pub fn text(&self, program: &str) -> String {
        let reasons: String = self.reasons.iter().map(|reason| comment(reason, "")).collect();
        let flags: String = self.flags.iter().map(|flag| format!("  {flag} \\\n")).collect();
        let rest: String =
            self.after_arguments.iter().map(|code| format!(" \\\n  {code}")).collect();
        format!("{reasons}{program} run \\\n{flags}  \"$@\"{rest}\n")
    }
}

/// Code that stops the script where the engine would make an empty local volume in the place of a driver's.
pub fn require_volume(program: &str, name: &str) -> String {
    let name = inherited_word(["", name, ""]);
    format!(
        "{program} volume inspect {name} > /dev/null ||\n  {{ echo Create the volume {name} first, with the \
         driver and options that it has in the baseline. >&2; exit 1; }}\n"
    )
}

fn inherited_word([before, inherited, after]: [&str; 3]) -> String {
    let text = |text: &str| if text.is_empty() { String::new() } else { word(text) };
    match split_variable(inherited) {
        (None, rest) => word(&[before, rest, after].concat()),
        (Some(variable), rest) => {
            format!("{}\"{variable}\"{}", text(before), text(&[rest, after].concat()))
        }
    }
}

/// `=` and `,` are plain to a shell, and quoting them would only make the flags harder to read.
fn word(value: &str) -> String {
    if !value.is_empty() && is_plain(value) { value.into() } else { quote(value).into_owned() }
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./:=,".contains(&b))
}

/// A leading `~`, `$NAME`, `${NAME}` or `${NAME:-default}`, as code that fails where the variable
/// has no value; and the rest.
pub fn split_variable(text: &str) -> (Option<String>, &str) {
    let is_in_a_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let (inner, rest) = if let Some(braced) = text.strip_prefix("${") {
        braced.split_once('}').unwrap_or_default()
    } else if let Some(bare) = text.strip_prefix('$') {
        bare.split_at(bare.find(|character| !is_in_a_name(character)).unwrap_or(bare.len()))
    } else if text == "~" || text.starts_with("~/") {
        ("HOME", &text[1..])
    } else {
        ("", text)
    };
    let (name, operator) =
        inner.split_at(inner.find(|character| !is_in_a_name(character)).unwrap_or(inner.len()));
    let has_default = operator.trim_start_matches(':').starts_with('-') && is_plain(operator);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        (None, text)
    } else if has_default {
        (Some(format!("${{{inner}}}")), rest)
    } else if operator.is_empty() || operator.trim_start_matches(':').starts_with('?') {
        (Some(format!("${{{name}:?}}")), rest)
    } else {
        (None, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_variable_becomes_code() {
        for (inherited, flag) in [
            ("$PWD/a b", r#"-v "${PWD:?}"'/a b:/x'"#),
            ("~/a", r#"-v "${HOME:?}"/a:/x"#),
            ("${DATA:-./data}/a", r#"-v "${DATA:-./data}"/a:/x"#),
            ("/srv/$a", "-v '/srv/$a:/x'"),
            ("$(id)", "-v '$(id):/x'"),
            ("${A:-`id`}", "-v '${A:-`id`}:/x'"),
            ("${A:?`id`}", r#"-v "${A:?}":/x"#),
        ] {
            let mut script = Script::default();
            script.inherited("-v", ["", inherited, ":/x"]);
            assert_eq!(script.flags, [flag]);
        }
    }
}
