//! A platform's table of settings, which turns what a deployment states into facts.
//!
//! A row is a kind, some keys, and for `harmless` the reason. A key covers all that lies under it, unless a
//! longer one does. It may end in `=VALUE`, and `*` stands for the end of a name in brackets.

use std::collections::{BTreeMap, HashMap};

use super::secrets::{self, ANY};
use super::statements::after;
use super::{Setting, Settings, Statements, Word, variables};
use crate::catalog::rows;
use crate::input::document::boolean;
use crate::input::{scrub, scrub_setting};

const NOT_SHOWN: &str = "not shown";

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    /// It cannot change what the workload may do, and is no fact.
    Harmless,
    /// An axis or another key holds all that it says.
    Read,
    /// A fact, which the axes or the mounts compare with a deployment.
    Axis,
    Judged,
    /// Judged, and a deployment may do without it.
    Optional,
    /// A program, which is shown, and its arguments, which are not.
    Command,
    /// A command that may follow another, so that its first word is shown only if it is a path.
    Arguments,
    /// Not judged, but it holds no secret.
    Shown,
    /// Not judged, and it may hold a secret. So is every key that has no row.
    Hidden,
    /// Beside a key's kind: most deployments have it, so it fails nothing where none was reviewed.
    Usual,
    /// `OTHER=KEY`: another spelling of a key.
    Same,
}

impl Kind {
    fn is_a_command(self) -> bool {
        matches!(self, Self::Command | Self::Arguments)
    }
}

#[derive(Debug)]
struct Row {
    kind: Kind,
    key: &'static str,
    value: Option<&'static str>,
}

#[derive(Debug)]
pub struct Table {
    text: &'static str,
    /// By the start of their keys.
    rows: HashMap<&'static str, Vec<Row>>,
    /// Whether the order of a key's values counts.
    is_ordered: bool,
}

fn head(key: &str) -> &str {
    key.split(['.', '[']).next().unwrap_or(key)
}

/// What is left of `key` after `pattern`.
fn rest_after<'a>(pattern: &str, key: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        None => key.strip_prefix(pattern),
        Some((start, end)) => {
            let name = key.strip_prefix(start)?;
            rest_after(end, &name[name.find(']')?..])
        }
    }
}

impl Row {
    fn covers(&self, key: &str) -> bool {
        rest_after(self.key, key).is_some_and(|rest| after(rest, "").is_some())
    }

    fn lies_under(&self, key: &str) -> bool {
        let ends = self.key.match_indices(['.', '[']).map(|(end, _)| &self.key[..end]);
        ends.into_iter().any(|start| rest_after(start, key) == Some(""))
    }

    fn takes(&self, word: &Word) -> bool {
        let is_same = |value: &str| {
            value == word.value()
                || (["true", "false"].contains(&value) && boolean(value) == boolean(word.value()))
        };
        self.value.is_none_or(is_same)
    }
}

impl Table {
    pub fn new(text: &'static str) -> Self {
        let mut by_head = HashMap::<_, Vec<_>>::new();
        for [kind, keys] in rows(text) {
            for entry in keys.split(' ') {
                let (key, value) = entry.split_once('=').unzip();
                let key = key.unwrap_or(entry);
                let row = kind.parse().map(|kind| Row { kind, key, value });
                by_head.entry(head(key)).or_default().extend(row);
            }
        }
        Self { text, rows: by_head, is_ordered: false }
    }

    pub fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    fn rows_near(&self, key: &str) -> impl Iterator<Item = &Row> {
        self.rows.get(head(key)).into_iter().flatten()
    }

    /// The table's own name for a key.
    pub fn spelling<'a>(&self, key: &'a str) -> &'a str {
        let same = self.rows_near(key).find(|row| row.kind == Kind::Same && row.key == key);
        same.and_then(|row| row.value).unwrap_or(key)
    }

    fn kind(&self, key: &str, word: &Word) -> Option<Kind> {
        let own = self.rows_near(key).filter(|row| !matches!(row.kind, Kind::Usual | Kind::Same));
        let fitting = own.filter(|row| row.covers(key) && row.takes(word));
        fitting.max_by_key(|row| (row.key.len(), row.value.is_some())).map(|row| row.kind)
    }

    pub fn knows(&self, key: &str) -> bool {
        self.rows_near(key).any(|row| row.covers(key) || row.lies_under(key))
    }

    pub fn settle(&'static self, statements: Statements) -> Settings {
        let mut settings = Settings { vocabulary: Some(self.text), ..Settings::default() };
        for (name, part) in statements.parts {
            let name = scrub(&name).into_owned();
            self.add(part.words, Some(&name), &mut settings);
            settings.parts.insert(name);
        }
        self.add(statements.words, None, &mut settings);
        settings
    }

    fn add(&self, stated: BTreeMap<String, Vec<Word>>, part: Option<&str>, to: &mut Settings) {
        let is_command =
            |key: &str| self.kind(key, &Word::default()).is_some_and(Kind::is_a_command);
        let commands = stated.iter().filter(|(key, _)| is_command(key));
        let expanded = variables::named_in(commands.flat_map(|(_, words)| words));
        for (key, mut words) in stated {
            if is_command(&key) && !self.is_ordered {
                words = vec![Word::joined(&words, " ")];
            }
            let (mut kept, mut is_judged) = (Vec::new(), true);
            let is_one_of_several = self.is_ordered && words.len() > 1;
            for word in words {
                // A later value may undo an earlier one, so there a default counts too.
                let asked = if is_one_of_several { &Word::unknown() } else { &word };
                let kind = self.kind(&key, asked).unwrap_or(Kind::Hidden);
                let is_void = word.value().is_empty() && !self.is_ordered && self.knows(&key);
                if !variables::is_ordinary(&key, &word, &expanded)
                    && (kind.is_a_command() || !is_void)
                    && let Some(word) = shaped(&key, word, kind, part.is_some())
                {
                    is_judged &= !matches!(kind, Kind::Shown | Kind::Hidden);
                    kept.push(word);
                }
            }
            if self.is_ordered && kept.len() > 1 {
                kept = vec![Word::joined(&kept, "; ")];
            }
            if !kept.is_empty() {
                let is_usual =
                    self.rows_near(&key).any(|row| row.kind == Kind::Usual && row.covers(&key));
                let part = part.map(String::from);
                let name = scrub(&key).into_owned();
                let name = part.as_ref().map_or(name.clone(), |part| format!("{name} of {part}"));
                to.entries.insert(name, Setting { words: kept, part, is_judged, is_usual });
            }
        }
    }
}

/// As it is shown and signed; none for what is no fact.
fn shaped(key: &str, mut word: Word, kind: Kind, is_of_a_part: bool) -> Option<Word> {
    let is_unset = word.masked.contains(ANY);
    match kind {
        Kind::Harmless | Kind::Usual | Kind::Same => return None,
        // The axes are the workload's alone.
        Kind::Read if !is_of_a_part => return None,
        Kind::Command | Kind::Arguments => {
            let mut words = word.shown.split_whitespace().map(|one| one.trim_matches(['"', '\'']));
            let is_a_program = |first: &str| kind == Kind::Command || first.starts_with('/');
            word.shown = match (words.next(), words.next()) {
                (None, _) => "nothing".into(),
                (Some(first), _) if !is_a_program(first) || first.contains('=') => NOT_SHOWN.into(),
                (Some(first), None) => scrub(first).into(),
                (Some(first), Some(_)) => format!("{} …", scrub(first)),
            };
            word.masked = secrets::without_any(&word.masked);
            word.may_lack |= word.value().is_empty();
            // Engines report a command as its words, and files may quote them.
            let resolved = word.resolved.clone();
            word = word.also(|masked| Some(unquoted(masked))).also(|_| Some(unquoted(&resolved)));
        }
        Kind::Hidden | Kind::Read => {
            let is_switch = ["true", "false", "yes", "no"].contains(&word.shown.as_str());
            word.shown = if is_switch { word.shown } else { NOT_SHOWN.into() };
            word.masked = secrets::without_any_under(key, &word.masked);
        }
        _ if secrets::is_entry_of_one(key, &word.masked) => {
            (word.shown, word.masked) = (NOT_SHOWN.into(), secrets::SECRET.into());
        }
        Kind::Axis | Kind::Judged | Kind::Optional | Kind::Shown => {
            word.shown = match word.shown.as_str() {
                "" if !is_unset => "empty".into(),
                shown => scrub_setting(shown).into_owned(),
            };
            word.masked = secrets::without_tokens(&word.masked);
        }
    }
    if is_unset {
        word.shown += ", with a variable that is not set";
    }
    Some(match kind {
        Kind::Axis | Kind::Read => word.unchecked(),
        Kind::Optional => word.optional(),
        _ => word,
    })
}

fn unquoted(command: &str) -> String {
    Vec::from_iter(command.replace(['"', '\'', '\\'], "").split_whitespace()).join(" ")
}
