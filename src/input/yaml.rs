//! Our own files to typed values, and values to YAML and JSON text. Only this module knows `serde_yaml`.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, IgnoredAny, Visitor};

use super::document::{self, Node};
use super::{Error, Result, Text, fixed_regex, is_hidden};
use crate::catalog::{Invalid, closest};

/// Serde has no error with a remedy, so an `Invalid` travels as text, with this before each part.
const PART: char = '\u{1f}';

/// How `serde_yaml` words a value that does not fit: the keys that lead to it, the kind of fault, the rest.
static MISFIT: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?s)^(?:(.*?): )??(\x1f|unknown field |unknown variant |missing field |invalid \w+:? )(.*?)(?: at line \d+ column \d+)?$",
    )
});
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| fixed_regex("(did you mean )?`([^`]*)`"));

pub fn parse<T: DeserializeOwned>(text: &Text) -> Result<T> {
    read(text, &document::only_document(text)?)
}

/// `root` is the text's tree. Building that has held the text to our limits, and it knows each key's line.
pub fn read<T: DeserializeOwned>(text: &Text, root: &Node) -> Result<T> {
    deserialize(&document::as_yaml(text).content).map_err(|error| explain(&error, root))
}

fn deserialize<T: DeserializeOwned>(content: &str) -> serde_yaml::Result<T> {
    // A `---` before or after the content makes an empty document.
    let documents = || serde_yaml::Deserializer::from_str(content);
    let is_empty = |one| matches!(Option::<IgnoredAny>::deserialize(one), Ok(None));
    let skipped =
        if content.contains("---") { documents().position(|one| !is_empty(one)) } else { None };
    let document = || {
        documents()
            .nth(skipped.unwrap_or(0))
            .unwrap_or_else(|| serde_yaml::Deserializer::from_str(""))
    };
    if content.contains("<<") {
        let written = serde_yaml::Value::deserialize(document())?;
        let mut merged = written.clone();
        // Each pass resolves one level of merges that bring in further merges.
        loop {
            let before = merged.clone();
            merged.apply_merge()?;
            if merged == before {
                break;
            }
        }
        if merged != written {
            return serde_yaml::from_str(&serde_yaml::to_string(&merged)?);
        }
    }
    T::deserialize(document())
}

/// `serde_yaml` quotes the value, which may be a secret, so only the key and what was wanted are kept.
fn explain(error: &serde_yaml::Error, root: &Node) -> Error {
    let message = error.to_string();
    let Some(parts) = MISFIT.captures(&message) else {
        let line = error.location().map_or(root.line, |place| place.line() as u64);
        let remedy = "check the indentation, brackets and quotes here";
        return Error::new("not valid YAML or JSON", remedy).in_file(&root.file).at_line(line);
    };
    let (path, rest) = (parts.get(1).map_or("", |path| path.as_str()), &parts[3]);
    let (found, wanted) = rest.rsplit_once(", expected ").unwrap_or((rest, ""));
    let name = found.trim_matches('`');
    let known: Vec<_> = wanted.split('`').skip(1).step_by(2).collect();
    let suggest = |otherwise: &str| match closest(name, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("{otherwise} one of: {}", known.join(", ")),
    };
    let mut node =
        path.split(['.', '[']).filter(|step| !step.is_empty()).fold(root.clone(), step_into);
    let (problem, remedy) = match (&parts[2], rest.rsplit_once(PART)) {
        ("\u{1f}", Some((problem, remedy))) => (problem.into(), remedy.into()),
        ("unknown field " | "unknown variant ", _) if node.has(name) => {
            node = node.get(name);
            (format!("unknown key `{name}`"), suggest("remove it, or use"))
        }
        ("unknown field " | "unknown variant ", _) => ("unknown value".into(), suggest("write")),
        ("missing field ", _) => (format!("the key `{name}` is missing"), "add it".into()),
        _ => {
            ("this is the wrong kind of value".into(), format!("write {}", in_plain_words(wanted)))
        }
    };
    node.error(if path.is_empty() { problem } else { format!("{path}: {problem}") }, remedy)
}

/// `step` is a key, or a position as in `2]`.
fn step_into(node: Node, step: &str) -> Node {
    let position = step.strip_suffix(']').and_then(|digits| digits.parse().ok());
    let item = position.and_then(|position| node.items().ok()?.into_iter().nth(position));
    item.unwrap_or_else(|| node.get(step))
}

fn in_plain_words(wanted: &str) -> &str {
    match wanted {
        "u32" | "usize" | "a nonzero u16" => "a whole number, without quotes",
        "a sequence" => "a list such as `[a, b]`",
        "a map" => "a mapping of keys to values",
        "a string" | "a YAML tag starting with '!'" => "text",
        ours => ours,
    }
}

/// A value on one line, as JSON that YAML reads the same way: YAML forbids some characters
/// that JSON leaves bare, and takes others for line ends.
pub fn flow(value: &serde_json::Value) -> String {
    escape_hidden(&value.to_string())
}

/// A string as YAML quotes it. YAML has no surrogate pairs.
pub fn quoted(text: &str) -> String {
    escape(&serde_json::Value::from(text).to_string(), |character| match u32::from(character) {
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    })
}

/// Writes hidden characters as JSON escapes. Outside its strings, JSON holds none but line ends.
pub fn escape_hidden(json: &str) -> String {
    escape(json, |character| {
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
    })
}

fn escape(json: &str, spell: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_hidden(character) {
            escaped += &spell(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// A value read with its `FromStr`, inside the visitor so that an error keeps its line.
#[derive(Clone, Debug)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FromText<T>(PhantomData<T>);

        impl<T: FromStr<Err = Invalid>> Visitor<'_> for FromText<T> {
            type Value = Parsed<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                text.trim().parse().map(Parsed).map_err(|Invalid { problem, remedy }| {
                    let problem = problem.replace(&format!("`{}`", text.trim()), "this");
                    let unquote = |quoted: &Captures<'_>| match quoted.get(1).is_none()
                        && text.contains(&quoted[2])
                    {
                        true => "this".to_string(),
                        false => quoted[0].to_string(),
                    };
                    E::custom(format!(
                        "{PART}{}{PART}{remedy}",
                        QUOTATION.replace_all(&problem, unquote)
                    ))
                })
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
                self.visit_str(&number.to_string())
            }
        }

        deserializer.deserialize_any(FromText(PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn refusal(content: &str) -> String {
        parse::<de::IgnoredAny>(&Text { name: "f".into(), content: content.into() })
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn deep_nesting_and_alias_growth_are_refused() {
        assert!(refusal(&"[".repeat(1 << 20)).contains("nesting is over the limit"));
        assert!(refusal(&"- ".repeat(100)).contains("nesting is over the limit"));
        let doubling: String =
            (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        assert!(refusal(&format!("k0: &a0 x\n{doubling}")).contains("aliases expand"));
        assert!(refusal("a: &a [*a]").contains("aliases expand"));
    }

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Keys {
        name: String,
        #[serde(default)]
        sizes: Vec<u32>,
        #[serde(default)]
        inner: Vec<Keys>,
        risk: Option<crate::posture::RiskLevel>,
        #[serde(skip_serializing, default, deserialize_with = "capability")]
        capability: (),
    }

    fn capability<'de, D: Deserializer<'de>>(from: D) -> Result<(), D::Error> {
        Parsed::<crate::catalog::Capability>::deserialize(from).map(drop)
    }

    fn keys(content: &str) -> Result<Keys> {
        parse(&Text { name: "f".into(), content: content.into() })
    }

    #[test]
    fn merges_at_any_depth_and_empty_documents_are_read() {
        let merged = "---\n---\nname: 1.10\ninner:\n- &a {name: a}\n- &b {<<: *a, sizes: [1]}\n- {<<: *b}\n---\n";
        let inner = keys(merged).unwrap().inner;
        assert_eq!((inner[2].name.as_str(), &inner[2]), ("a", &inner[1]));
        assert_eq!(keys("name: 1.10 # a << b\n---\n").unwrap().name, "1.10");
    }

    #[test]
    fn an_error_has_its_line_and_remedy_and_never_the_value() {
        for (content, expected) in [
            (
                "name: a\nsizes: [1, canary]",
                "f:2: sizes[1]: this is the wrong kind of value\n  remedy: write a whole",
            ),
            (
                "name: a\nsizes: 'canary, expected x'",
                "f:2: sizes: this is the wrong kind of value\n  remedy: write a list",
            ),
            (
                "name: a\nrisk: canary",
                "f:2: risk: unknown value\n  remedy: write one of: low, medium, high",
            ),
            ("name: a\ncapability: canary", "f:2: capability: this is not a"),
            ("name: a\n\nsize: canary", "f:3: unknown key `size`\n  remedy: did you mean `sizes`?"),
            ("<<: {name: a}\n\ninner:\n\n- sizes: []", "f:5: inner[0]: the key `name` is missing"),
            ("canary: 'unknown field `canary`'", "f:1: unknown key"),
        ] {
            let error = keys(content).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
            assert!(!error.replace("key `canary`", "").contains("canary"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn json_is_read_as_json(
            key in any::<String>(),
            text in "(?s:.){0,8}|[\u{7f}-\u{a0}\u{2028}\u{feff}\u{ffff} ]{3}",
        ) {
            let written = serde_json::json!({ format!("k{key}"): [text, 1, true, null] });
            let read = parse(&Text { name: "f".into(), content: written.to_string() });
            prop_assert_eq!(read, Ok(written));
        }
    }

    #[test]
    fn a_tab_is_named_as_the_cause() {
        assert!(refusal("a:\n\tb: 1\n").starts_with("f:2: the line is indented with a tab"));
    }
}
