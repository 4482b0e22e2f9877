//! One value of a setting: how it may be shown, what it resolves to, and what else it is called.

use super::secrets::{self, ANY, SECRET};
use crate::baseline::term::Term;
use crate::input::is_a_mode;

#[derive(Clone, Default, PartialEq)]
pub struct Word {
    /// With the variables of an environment unexpanded.
    pub(super) shown: String,
    /// For comparing, never for showing or storing.
    pub(super) resolved: String,
    /// As resolved, but for its secrets.
    pub(super) masked: String,
    /// What an engine may call the same thing.
    spellings: Vec<String>,
    pub(super) giver: Giver,
    /// A deployment without it is no looser.
    pub(super) may_lack: bool,
}

/// Who put a value there. A report of an engine does not always tell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Giver {
    #[default]
    Deployment,
    /// The deployment, or else its image or engine.
    Unsure,
    /// The image or engine, or else it is compared by other means.
    Other,
}

impl std::fmt::Debug for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.shown.fmt(f)
    }
}

impl From<&Term> for Word {
    fn from(term: &Term) -> Self {
        let mut word = Self { shown: term.shown(), ..Self::default() };
        for piece in &term.pieces {
            let mut text = piece.text.replace([ANY, SECRET], "\u{fffd}");
            let variable = piece.variable.as_deref();
            if variable.is_some_and(|one| one.is_partial || !(one.is_set || one.has_default)) {
                text.push(ANY);
            }
            word.resolved += &text;
            // By its name, so that a machine that lacks the secret finds the same facts.
            match variable.filter(|one| {
                secrets::is_name_of_one(&one.name)
                    && !secrets::is_a_path(&text)
                    && !secrets::chooses_a_mode(&one.name, &text)
            }) {
                Some(_) => word.masked.push(SECRET),
                None => word.masked += &text,
            }
        }
        word
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self::from(&Term::literal(text, crate::baseline::Origin::Unstated))
    }
}

impl Word {
    /// A value that the files leave to the machine that deploys them.
    pub fn unknown() -> Self {
        Self { resolved: ANY.into(), masked: ANY.into(), ..Self::default() }
    }

    /// Several as one, in order.
    pub fn joined(words: &[Self], separator: &str) -> Self {
        let join = |part: fn(&Self) -> &str| Vec::from_iter(words.iter().map(part)).join(separator);
        Self {
            shown: join(|word| &word.shown),
            resolved: join(|word| &word.resolved),
            masked: join(|word| &word.masked),
            spellings: Vec::new(),
            giver: words.first().map(|word| word.giver).unwrap_or_default(),
            may_lack: words.iter().all(|word| word.may_lack),
        }
    }

    /// For deciding, never for showing.
    pub fn value(&self) -> &str {
        &self.resolved
    }

    pub fn map(self, change: impl Fn(&str) -> String) -> Self {
        Self {
            shown: change(&self.shown),
            resolved: change(&self.resolved),
            masked: change(&self.masked),
            spellings: self.spellings.iter().map(|spelling| change(spelling)).collect(),
            ..self
        }
    }

    /// The values that this one stands for, such as each port of a range.
    pub fn expand(&self, each: impl Fn(&str) -> Vec<String>) -> Vec<Self> {
        let is_public = self.shown == self.resolved;
        let word = |(resolved, masked): (String, String)| Self {
            shown: if is_public { resolved.clone() } else { self.shown.clone() },
            resolved,
            masked,
            ..self.clone()
        };
        each(&self.resolved).into_iter().zip(each(&self.masked)).map(word).collect()
    }

    pub fn also(mut self, spelling: impl FnOnce(&str) -> Option<String>) -> Self {
        self.spellings.extend(spelling(&self.masked));
        self
    }

    /// Also by these words with anything between them.
    pub fn also_around(self, before: &str, after: &str) -> Self {
        self.also(|_| Some(format!("{before}{ANY}{after}")))
    }

    pub fn given_by(self, giver: Giver) -> Self {
        Self { giver, ..self }
    }

    pub fn optional(self) -> Self {
        Self { may_lack: true, ..self }
    }

    /// A fact of the sign-off that a deployment need not repeat.
    pub fn unchecked(self) -> Self {
        self.given_by(Giver::Other).optional()
    }

    /// Whether a deployment that has `found` has what was reviewed as this.
    pub fn accepts(&self, found: &Self) -> bool {
        let texts = || [&found.resolved].into_iter().chain(&found.spellings);
        let mut patterns = [&self.resolved, &self.masked].into_iter().chain(&self.spellings);
        patterns.any(|pattern| texts().any(|text| fits(pattern, text)))
    }
}

/// An unset variable stands for any text, and a secret for one word that is no mode, such as `none`.
fn fits(pattern: &str, text: &str) -> bool {
    let mut holes = pattern.matches([ANY, SECRET]).peekable();
    let mut parts = pattern.split([ANY, SECRET]);
    let Some(mut rest) = parts.next().and_then(|start| text.strip_prefix(start)) else {
        return false;
    };
    while let Some((hole, part)) = holes.next().zip(parts.next()) {
        let at = match holes.peek() {
            Some(_) => rest.find(part),
            None => rest.strip_suffix(part).map(str::len),
        };
        let is_a_secret = |word: &str| !word.contains([' ', '\n']) && !is_a_mode(word);
        let is_filling = |at: &usize| hole.starts_with(ANY) || is_a_secret(&rest[..*at]);
        let Some(at) = at.filter(is_filling) else { return false };
        rest = &rest[at + part.len()..];
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unset_variable_takes_any_text_and_a_secret_one_word() {
        for (pattern, text, is_a_fit) in [
            ("app:\u{1}", "app:1 2", true),
            ("app:\u{1}", "other:1", false),
            ("run -a \u{2} -v", "run -a x -v", true),
            ("run -a \u{2} -v", "run -a x; curl -v", false),
            ("\u{1}:\u{1}/data", "a:b/data", true),
            ("\u{1}/data", "a/data/x", false),
            ("run", "run more", false),
            ("run --auth=\u{2}", "run --auth=none", false),
        ] {
            assert_eq!(fits(pattern, text), is_a_fit, "{pattern:?} {text}");
        }
    }
}
