//! `$NAME` and `${NAME:-default}`, from the baseline's own files and never from our environment.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Origin;
use super::term::{Piece, Term, Variable};
use crate::input::{Result, Text, scrub};

const MOST_NESTING: usize = 16;
const LONGEST_REFERENCE: usize = 4096;

/// What variables may add to the files, in bytes.
const MOST_EXPANSION: usize = 16 << 20;

pub const SECRET_NAMES: [&str; 9] =
    ["PASS", "_PW", "SECRET", "TOKEN", "KEY", "CREDENTIAL", "AUTH", "SALT", "DSN"];

#[derive(Default)]
pub struct Variables {
    values: HashMap<String, String>,
    /// A script changes these in a way that is not followed, such as under a condition.
    partial: HashSet<String>,
    /// Variables that take precedence over `values`.
    outer: Option<Rc<Variables>>,
    /// `values` come from an included file's own `.env`, which an override does not see.
    is_included: bool,
    expanded: Cell<usize>,
}

/// The name and the rest of a `NAME=value` line.
pub fn assignment(line: &str) -> Option<(&str, &str)> {
    parted_by(line, '=')
}

fn parted_by(line: &str, sign: char) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(sign)?;
    let name = name.trim();
    (!name.is_empty() && name_length(name) == name.len())
        .then_some((name, value.trim_start_matches([' ', '\t'])))
}

fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Whether a default may be a secret. A folder is none, and an export must repeat it.
fn may_be_secret(name: &str, default: &str) -> bool {
    let name = name.to_uppercase();
    let is_folder = ["./", "../", "~/"].iter().any(|start| default.starts_with(start))
        || ["_DIR", "_FOLDER", "_HOME"].iter().any(|end| name.ends_with(end));
    scrub(default) != default || (!is_folder && SECRET_NAMES.iter().any(|part| name.contains(part)))
}

/// The length of `text` up to and with the bracket that closes its first character.
pub fn bracketed(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0usize;
    let closes = |character| {
        depth = (depth + usize::from(character == open))
            .saturating_sub(usize::from(character == close));
        depth == 0
    };
    text.find(closes).map(|end| end + 1)
}

impl Variables {
    pub fn under(outer: &Rc<Self>) -> Self {
        Self { outer: Some(outer.clone()), ..Self::default() }
    }

    pub fn of_included_file(outer: &Rc<Self>) -> Self {
        Self { is_included: true, ..Self::under(outer) }
    }

    fn only_an_included_file_sets(&self, name: &str) -> bool {
        match self.outer.as_ref().filter(|outer| outer.get(name).is_some()) {
            Some(outer) => outer.only_an_included_file_sets(name),
            None => self.is_included && self.values.contains_key(name),
        }
    }

    pub fn get(&self, name: &str) -> Option<&String> {
        self.outer.as_ref().and_then(|outer| outer.get(name)).or_else(|| self.values.get(name))
    }

    /// A value that rests on an unset variable is as unknown as that one.
    pub fn set(&mut self, name: &str, value: &Term) {
        if value.is_known() {
            self.values.insert(name.into(), value.value());
        } else {
            self.values.remove(name);
        }
    }

    /// As the shell's `+=` does.
    pub fn append(&mut self, name: &str, value: &Term) {
        self.values.entry(name.into()).or_default().push_str(&value.value());
        if !value.is_known() {
            self.doubt(name);
        }
    }

    pub fn doubt(&mut self, name: &str) {
        self.partial.insert(name.into());
    }

    /// Reads a `.env` file.
    pub fn read(&mut self, text: &Text) -> Result<()> {
        self.read_each(text, |_, _| {})
    }

    /// As `read`, and tells `note` of each name and value.
    pub fn read_each(&mut self, text: &Text, mut note: impl FnMut(&str, &Term)) -> Result<()> {
        let mut lines = (1..).zip(text.content.lines());
        while let Some((line, row)) = lines.next() {
            // Compose takes a colon too.
            let Some((name, rest)) = assignment(row).or(parted_by(row, ':')) else { continue };
            let origin = Origin::Line { file: text.name.clone(), line };
            let quote = rest.chars().next().filter(|first| ['"', '\''].contains(first));
            let value = match quote {
                None => rest.split(" #").next().unwrap_or(rest).trim_end().to_string(),
                Some(quote) => quoted(
                    std::iter::once(&rest[1..]).chain(lines.by_ref().map(|(_, row)| row)),
                    quote,
                )
                .ok_or_else(|| origin.error("a quote is never closed", "close it"))?,
            };
            let value = if quote == Some('\'') {
                Term::literal(value, origin)
            } else {
                self.expand(&value, &origin)?
            };
            note(name, &value);
            self.set(name, &value);
        }
        Ok(())
    }

    /// As Compose does, where `$$` is a dollar sign.
    pub fn expand(&self, text: &str, origin: &Origin) -> Result<Term> {
        self.expand_nested(text, origin, 0)
    }

    fn expand_nested(&self, mut text: &str, origin: &Origin, depth: usize) -> Result<Term> {
        let mut term = Term::literal("", origin.clone());
        while let Some(character) = text.chars().next() {
            let mut length = character.len_utf8();
            if text.starts_with("$$") {
                term.push('$');
                length = 2;
            } else if let Some((piece, taken)) = self.reference_nested(text, origin, depth)? {
                term.pieces.push(piece);
                length = taken;
            } else {
                term.push(character);
            }
            text = &text[length..];
        }
        Ok(term)
    }

    /// The variable that `text` starts with, if it starts with one, and its length there.
    pub fn reference(&self, text: &str, origin: &Origin) -> Result<Option<(Piece, usize)>> {
        self.reference_nested(text, origin, 0)
    }

    fn reference_nested(
        &self,
        text: &str,
        origin: &Origin,
        depth: usize,
    ) -> Result<Option<(Piece, usize)>> {
        let Some(rest) = text.strip_prefix('$') else { return Ok(None) };
        let (inner, length) = if rest.starts_with('{') {
            let length = bracketed(rest, '{', '}').filter(|_| depth < MOST_NESTING);
            let length = length.ok_or_else(|| {
                origin.error(
                    "a `${` is never closed, or is nested too deep",
                    "write ${NAME} or ${NAME:-default}",
                )
            })?;
            (&rest[1..length - 1], length)
        } else {
            let length = if rest.starts_with(['@', '*']) { 1 } else { name_length(rest) };
            (&rest[..length], length)
        };
        if length == 0 {
            return Ok(None);
        }
        if length > LONGEST_REFERENCE {
            return Err(origin.error(
                "a variable's name or default is over the limit of 4096 bytes",
                "write the value out",
            ));
        }
        let (name, operator) = inner.split_at(name_length(inner));
        let value = self.get(name).filter(|value| !(operator.starts_with(':') && value.is_empty()));
        let operator = operator.strip_prefix(':').unwrap_or(operator);
        let stand_in = match (value, operator.split_at_checked(1)) {
            (None, Some(("-" | "=", default))) | (Some(_), Some(("+", default))) => {
                Some(self.expand_nested(default, origin, depth + 1)?)
            }
            (None, Some(("+", _))) => Some(Term::literal("", origin.clone())),
            _ => None,
        };
        // The shell's own operators, such as `${A%.*}`, are not followed.
        let value =
            value.filter(|_| operator.is_empty() || operator.starts_with(['-', '=', '+', '?']));
        let is_secret = may_be_secret(name, operator.get(1..).unwrap_or_default());
        let nested =
            operator.split_once('$').map_or(String::new(), |(_, rest)| rest.to_uppercase());
        let is_given = self.outer.as_ref().is_some_and(|outer| outer.get(name).is_some());
        let is_included = value.is_some() && self.only_an_included_file_sets(name);
        let variable = Variable {
            is_included,
            name: if name.is_empty() { "the script's arguments".into() } else { name.into() },
            written: match is_secret || SECRET_NAMES.iter().any(|part| nested.contains(part)) {
                // In an override the default would apply without a word, so Compose is made to stop.
                _ if is_included && !operator.starts_with('+') => {
                    format!("${{{name}?copy it from the included .env}}")
                }
                true => format!("${{{name}}}"),
                false => text[..=length].into(),
            },
            is_set: value.is_some(),
            is_partial: self.partial.contains(name) && !is_given,
            has_default: stand_in.as_ref().is_some_and(Term::is_known),
            is_private: stand_in.as_ref().is_none_or(|term| is_secret || term.public().is_none()),
        };
        let text = stand_in.map(|term| term.value()).or(value.cloned()).unwrap_or_default();
        self.count_growth(text.len(), origin)?;
        Ok(Some((Piece { text, variable: Some(Rc::new(variable)) }, length + 1)))
    }

    pub fn count_growth(&self, bytes: usize, origin: &Origin) -> Result<()> {
        self.expanded.set(self.expanded.get() + bytes);
        if self.expanded.get() > MOST_EXPANSION {
            return Err(origin
                .error("variables expand to over the limit of 16 MiB", "write the values out"));
        }
        Ok(())
    }
}

/// The text up to the closing quote, which may be on a later line.
fn quoted<'a>(rows: impl Iterator<Item = &'a str>, quote: char) -> Option<String> {
    let mut value = String::new();
    for row in rows {
        let mut characters = row.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' if quote == '"' => match characters.next() {
                    Some('$') => value.push_str("$$"),
                    escaped => value.extend(escaped),
                },
                _ if character == quote => return Some(value),
                _ => value.push(character),
            }
        }
        value.push('\n');
    }
    None
}
