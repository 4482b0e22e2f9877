//! Values to and from YAML and JSON text.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

use super::{Result, Text, document, is_hidden};
use crate::catalog::Invalid;

pub fn parse<T: DeserializeOwned>(text: &Text) -> Result<T> {
    document::only_document(text)?.read()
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
                text.trim().parse().map(Parsed).map_err(|invalid| document::refusal(&invalid))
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
    use super::*;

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

    #[test]
    fn a_tab_is_named_as_the_cause() {
        assert!(refusal("a:\n\tb: 1\n").starts_with("f:2: the line is indented with a tab"));
    }
}
