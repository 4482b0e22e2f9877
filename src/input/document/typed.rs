//! Reads typed values out of the tree with serde, so that a file is parsed once.
//!
//! Errors name the key and its line. They never quote a misplaced value, which may be a secret.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};
use serde::forward_to_deserialize_any;

use super::{Node, Spelling, Value};
use crate::catalog::{Invalid, closest};
use crate::input::{Error, Result};

impl Node {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let root = Place { node: self, path: String::new() };
        root.visit(|| T::deserialize(root.clone()))
    }
}

/// Serde has no error with a remedy, so the two parts travel as a value and what was expected.
pub fn refusal<E: de::Error>(invalid: &Invalid) -> E {
    E::invalid_value(Unexpected::Other(&invalid.problem), &invalid.remedy.as_str())
}

/// A node, and the keys that lead to it.
#[derive(Clone)]
struct Place<'a> {
    node: &'a Node,
    path: String,
}

impl<'a> Place<'a> {
    /// The innermost place that sees an error names itself in it.
    fn visit<T>(&self, visit: impl FnOnce() -> Result<T>) -> Result<T> {
        visit().map_err(|mut error| {
            if error.line.is_none() && !self.path.is_empty() {
                error.problem = format!("{}: {}", self.path, error.problem);
            }
            error.in_file(&self.node.file).at_line(self.node.line)
        })
    }

    fn items<'de, V: Visitor<'de>>(&self, items: &'a [Node], visitor: V) -> Result<V::Value> {
        let place = |(index, node)| Place { node, path: format!("{}[{index}]", self.path) };
        SeqDeserializer::new(items.iter().enumerate().map(place)).deserialize_any(visitor)
    }

    fn entries<'de, V: Visitor<'de>>(
        &self,
        entries: impl Iterator<Item = &'a Node>,
        visitor: V,
    ) -> Result<V::Value> {
        let dot = if self.path.is_empty() { "" } else { "." };
        let pair = |node: &'a Node| {
            let key = Key(Place { node, path: self.path.clone() });
            (key, Place { node, path: format!("{}{dot}{}", self.path, node.key) })
        };
        MapDeserializer::new(entries.map(pair)).deserialize_any(visitor)
    }
}

impl<'de> Deserializer<'de> for Place<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit(|| match &self.node.value {
            Value::Null | Value::Misplaced => visitor.visit_unit(),
            Value::Text(text) if self.node.spelling == Spelling::Bare => visit_bare(text, visitor),
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => self.items(items, visitor),
            Value::Map(entries) => self.entries(entries.values(), visitor),
        })
    }

    /// A field that wants text takes any scalar as it was written.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node.as_written() {
            Some(text) => self.visit(|| visitor.visit_str(text)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let read = self.clone().deserialize_any(visitor);
        read.or_else(|_| self.visit(|| Err(wrong_kind("a whole number, without quotes"))))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.node.is_null() {
            return self.visit(|| self.items(&[], visitor));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.node.value {
            Value::Null => self.visit(|| self.entries(std::iter::empty(), visitor)),
            // Serde would take a list for a struct's fields in their order.
            Value::List(_) => {
                self.visit(|| Err(de::Error::invalid_type(Unexpected::Seq, &visitor)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        self.visit(|| visitor.visit_newtype_struct(self.clone()))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.visit(|| match self.node.as_text() {
            Some(name) => visitor.visit_enum(name.into_deserializer()),
            None => Err(wrong_kind(format_args!("one of: {}", variants.join(", ")))),
        })
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 f32 f64 char bytes byte_buf unit unit_struct tuple
        tuple_struct identifier ignored_any
    }
}

/// The key that a node stands under. It is always text.
struct Key<'a>(Place<'a>);

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.0.visit(|| visitor.visit_str(&self.0.node.key))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Place<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl IntoDeserializer<'_, Error> for Key<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// By YAML 1.2's core schema, except that digits with a leading zero stay text.
fn visit_bare<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    let is_whole = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    let has_leading_zero = is_whole && radix == 10 && digits.len() > 1 && digits.starts_with('0');
    let whole = u64::from_str_radix(digits, radix).ok().filter(|_| is_whole);
    let fraction = text.parse().ok().filter(|number: &f64| number.is_finite());
    match (text, whole, fraction) {
        ("true" | "True" | "TRUE", ..) => visitor.visit_bool(true),
        ("false" | "False" | "FALSE", ..) => visitor.visit_bool(false),
        _ if has_leading_zero => visitor.visit_str(text),
        (_, Some(number), _) if text.starts_with('-') => match 0_i64.checked_sub_unsigned(number) {
            Some(number) => visitor.visit_i64(number),
            None => visitor.visit_str(text),
        },
        (_, Some(number), _) => visitor.visit_u64(number),
        (.., Some(number)) => visitor.visit_f64(number),
        _ => visitor.visit_str(text),
    }
}

fn wrong_kind(expected: impl fmt::Display) -> Error {
    Error::new("this is the wrong kind of value", format!("write {expected}"))
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem.to_string(), "correct this value")
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        wrong_kind(expected)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Other(problem) => Self::new(problem, expected.to_string()),
            _ => wrong_kind(expected),
        }
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let remedy = match closest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("write one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown value `{name}`"), remedy)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let remedy = match closest(key, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("remove it, or use one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown key `{key}`"), remedy)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"), "add it")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use crate::input::{Text, yaml};
    use crate::testing::seeded;

    fn ours<T: serde::de::DeserializeOwned>(content: &str) -> Option<T> {
        yaml::parse(&Text { name: "f".into(), content: content.into() }).ok()
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        /// The first release read its files with `serde_yaml`.
        #[test]
        fn a_scalar_means_what_it_meant_to_the_first_release(
            scalar in "[-+]?(0[xob])?[0-9a-f._e]{0,5}|[Tt]rue|FALSE|no|~|null|NULL|'1'|\"true\"|!!str 1|\\|\n  1",
        ) {
            let content = format!("key: {scalar}\n");
            type Keys<T> = BTreeMap<String, T>;
            let theirs = serde_yaml::from_str::<Keys<serde_json::Value>>(&content).ok();
            prop_assert_eq!(ours(&content), theirs, "{}", content);
            let theirs = serde_yaml::from_str::<Keys<String>>(&content).ok();
            prop_assert_eq!(ours(&content), theirs, "{}", content);
        }

        #[test]
        fn json_is_read_as_json(
            key in any::<String>(),
            text in "(?s:.){0,8}|[\u{7f}-\u{a0}\u{2028}\u{feff}\u{ffff} ]{3}",
        ) {
            let written = serde_json::json!({ format!("k{key}"): [text, 1, true, null] });
            prop_assert_eq!(ours(&written.to_string()), Some(written));
        }
    }
}
