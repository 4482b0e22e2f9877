//! YAML or JSON as a tree that remembers files, lines and tags, with merge keys resolved.
//!
//! Errors name keys and never quote values, which may be secrets.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Error, Result};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub tag: Option<Tag>,
    pub file: Rc<str>,
    pub line: u64,
    /// The key that it stands under, for errors.
    pub key: Rc<str>,
}

pub type Entries = IndexMap<Rc<str>, Node>;

#[derive(Clone, Debug)]
pub enum Value {
    /// Null, or a key that is not there.
    Null,
    /// Numbers and booleans too: the field's reader knows which it wants.
    Text(Rc<str>),
    List(Rc<Vec<Node>>),
    Map(Rc<Entries>),
    /// The result of looking up a key in something that is not a mapping.
    /// It becomes an error when it is read.
    Misplaced,
}

/// Compose's tags for override files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    Reset,
    Override,
}

impl Node {
    pub fn with(&self, value: Value) -> Self {
        let (file, key) = (self.file.clone(), self.key.clone());
        Self { value, tag: None, file, line: self.line, key }
    }

    pub fn get(&self, key: &str) -> Self {
        match &self.value {
            Value::Map(entries) => entries
                .get(key)
                .cloned()
                .unwrap_or_else(|| Self { key: key.into(), ..self.with(Value::Null) }),
            Value::Null => Self { key: key.into(), ..self.with(Value::Null) },
            _ => self.with(Value::Misplaced),
        }
    }

    /// Follows keys joined by dots.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |node, key| node.get(key))
    }

    /// Whether the key is written, even with a null.
    pub fn has(&self, key: &str) -> bool {
        matches!(&self.value, Value::Map(entries) if entries.contains_key(key))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Empty for null.
    pub fn text(&self) -> Result<&str> {
        self.as_text().or(self.is_null().then_some("")).ok_or_else(|| self.expected("text"))
    }

    /// None for null or empty text.
    pub fn optional_text(&self) -> Result<Option<String>> {
        Ok(Some(self.text()?.to_string()).filter(|text| !text.is_empty()))
    }

    pub fn boolean(&self) -> Result<Option<bool>> {
        self.scalar("true or false", boolean)
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(self.boolean()? == Some(true))
    }

    pub fn number<T: TryFrom<u64>>(&self) -> Result<Option<T>> {
        self.scalar("a whole number in its range", |text| {
            let number = text
                .strip_prefix("0x")
                .map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
            number.ok()?.try_into().ok()
        })
    }

    /// None for null; an error that asks for `wanted` when `read` gives nothing.
    pub fn scalar<T>(
        &self,
        wanted: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        if self.is_null() {
            return Ok(None);
        }
        self.as_text()
            .and_then(|text| read(text.trim()))
            .map(Some)
            .ok_or_else(|| self.expected(wanted))
    }

    /// Empty for null.
    pub fn items(&self) -> Result<Vec<Self>> {
        match &self.value {
            Value::List(items) => Ok(items
                .iter()
                .map(|item| Self { key: self.key.clone(), ..item.clone() })
                .collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.expected("a list")),
        }
    }

    /// For a field that takes one value or a list of them.
    pub fn one_or_more(&self) -> Result<Vec<Self>> {
        if self.as_text().is_some() { Ok(vec![self.clone()]) } else { self.items() }
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.items()?.iter().map(|item| Ok(item.text()?.to_string())).collect()
    }

    /// A mapping's values, each with its `key`. Empty for null.
    pub fn entries(&self) -> Result<Vec<Self>> {
        match &self.value {
            Value::Map(entries) => Ok(entries.values().cloned().collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.expected("a mapping of keys to values")),
        }
    }

    /// Refuses a key that is nearly one of `known`: to pass it over would misread the file.
    pub fn refuse_misspelt(&self, known: &[&str]) -> Result<()> {
        const BETWEEN_WORDS: [char; 3] = ['_', '-', ' '];
        let letters = |key: &str| key.to_lowercase().replace(BETWEEN_WORDS, "");
        let letters_in = |key: &str| key.len() - key.matches(BETWEEN_WORDS).count();
        for entry in self
            .entries()?
            .iter()
            .filter(|entry| entry.key.len() < 40 && !known.contains(&&*entry.key))
        {
            let written = letters(&entry.key);
            let is_meant = |key: &&&str| {
                let is_as_long = written.chars().count().abs_diff(letters_in(key)) <= 1;
                is_as_long
                    && strsim::osa_distance(&written, &letters(key)) <= usize::from(key.len() > 6)
            };
            if let Some(meant) = known.iter().find(is_meant) {
                return Err(entry.error(
                    format!("unknown key `{}`", entry.key),
                    format!("did you mean `{meant}`?"),
                ));
            }
        }
        Ok(())
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null | Value::Misplaced => serde_json::Value::Null,
            Value::Text(text) => text.as_ref().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, node)| (key.as_ref(), node.to_json())).collect()
            }
        }
    }

    pub fn error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error::new(problem, remedy).in_file(&self.file).at_line(self.line)
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let wanted = if matches!(self.value, Value::Misplaced) {
            "a mapping of keys to values"
        } else {
            wanted
        };
        let problem = if self.is_null() { "has no value" } else { "has the wrong kind of value" };
        self.error(format!("`{}` {problem}", self.key), format!("write {wanted}"))
    }
}

/// In any of the spellings that the engines take.
pub fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}

mod parse;

pub(super) use parse::as_yaml;
pub use parse::{blank, documents, only_document};

#[cfg(test)]
mod tests;
