//! A value from a deployment, which remembers which parts of it came from variables.
//!
//! An environment's value may decide a setting, but is never shown: outputs get `written` or `public`.

use std::rc::Rc;

use super::{Baseline, Origin};
use crate::input::document::{Node, boolean};
use crate::input::{Error, Result};

#[derive(Clone, Debug)]
pub struct Term {
    pub pieces: Vec<Piece>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub text: String,
    pub variable: Option<Rc<Variable>>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    /// With its default, unless that may be a secret.
    pub written: String,
    pub is_set: bool,
    /// A script may give it more, or another value.
    pub is_partial: bool,
    /// Only the `.env` of an included Compose file sets it.
    pub is_included: bool,
    pub has_default: bool,
    /// The text comes from an environment, or may be a secret.
    pub is_private: bool,
}

impl Piece {
    /// The piece for a substring of this one.
    /// Part of a variable's default is written as plain text, unless it is private.
    pub fn part(&self, text: &str) -> Self {
        let variable =
            self.variable.clone().map(|whole| match whole.is_private || text == self.text {
                true => whole,
                false => {
                    Rc::new(Variable { name: whole.name.clone(), written: text.into(), ..*whole })
                }
            });
        Self { text: text.into(), variable }
    }
}

impl Term {
    pub fn literal(text: impl Into<String>, origin: Origin) -> Self {
        Self { pieces: vec![Piece { text: text.into(), variable: None }], origin }
    }

    pub fn of(node: &Node) -> Result<Self> {
        Ok(Self::literal(node.text()?, node.into()))
    }

    pub fn push(&mut self, character: char) {
        match self.pieces.last_mut() {
            Some(Piece { text, variable: None }) => text.push(character),
            _ => self.pieces.push(Piece { text: character.into(), variable: None }),
        }
    }

    /// For deciding, never for showing.
    pub fn value(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// With its variables unexpanded.
    pub fn written(&self) -> String {
        let pieces = self.pieces.iter();
        pieces
            .map(|piece| {
                piece.variable.as_ref().map_or(&piece.text, |variable| &variable.written).as_str()
            })
            .collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.pieces.iter().filter_map(|piece| piece.variable.as_deref())
    }

    /// Whether every variable in it has a value.
    pub fn is_known(&self) -> bool {
        self.variables().all(|variable| variable.is_set || variable.has_default)
    }

    /// The value, when it is known and may be shown.
    pub fn public(&self) -> Option<String> {
        (self.is_known() && self.variables().all(|variable| !variable.is_private))
            .then(|| self.value())
    }

    /// The value where it may be shown, else as it is written.
    pub fn shown(&self) -> String {
        self.public().unwrap_or_else(|| self.written())
    }

    /// An unset variable counts as false.
    pub fn is_true(&self) -> Result<bool> {
        let value = boolean(self.value().trim()).or((!self.is_known()).then_some(false));
        value.ok_or_else(|| self.error("this is not a boolean", "write true or false"))
    }

    pub fn split(&self, separator: char) -> Vec<Self> {
        self.splitn(usize::MAX, separator)
    }

    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        let [before, after] = self.splitn(2, separator).try_into().ok()?;
        Some((before, after))
    }

    fn splitn(&self, most: usize, separator: char) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut pieces = Vec::new();
        for piece in &self.pieces {
            for (index, text) in piece.text.splitn(most - parts.len(), separator).enumerate() {
                if index > 0 {
                    parts.push(Self {
                        pieces: std::mem::take(&mut pieces),
                        origin: self.origin.clone(),
                    });
                }
                if !text.is_empty() || piece.text.is_empty() {
                    pieces.push(piece.part(text));
                }
            }
        }
        parts.push(Self { pieces, origin: self.origin.clone() });
        parts
    }

    pub fn error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        self.origin.error(problem, remedy)
    }
}

impl Baseline {
    /// Records each variable of `term` that the files do not set.
    pub fn doubt(&mut self, term: &Term) {
        for variable in term.variables() {
            let name = &variable.name;
            if variable.is_included {
                let what = format!(
                    "Only an included file's variables set {name}, so Compose refuses an override that repeats it."
                );
                self.cannot_tell(None, what, "set it in the project's own .env too");
            }
            let what = if variable.is_partial {
                format!(
                    "What the script puts in {name} depends on how it is run; only what it always holds is read."
                )
            } else if variable.is_set {
                continue;
            } else if variable.has_default {
                format!("The files do not set {name}; its default is assumed.")
            } else {
                format!("The files do not set {name}; what it would give is left out.")
            };
            let remedy = format!(
                "add a file of NAME=value lines to the baseline, or write the value in place at {}",
                term.origin
            );
            self.cannot_tell(None, what, remedy);
        }
    }
}
