//! Everything that a deployment states, by key, before any table has judged it.
//!
//! A key is a path such as `healthcheck.test`. A name that the user chose stands in brackets, as in
//! `environment[LD_PRELOAD]`, so that it cannot pass for a setting.

use std::collections::BTreeMap;

use super::{Giver, Word};
use crate::baseline::term::Term;
use crate::input::document::{Node, Tag, Value};

#[derive(Clone, Debug, Default)]
pub struct Statements {
    pub(super) words: BTreeMap<String, Vec<Word>>,
    /// What runs beside the workload, such as its guard, each under its name.
    pub(super) parts: Vec<(String, Self)>,
}

/// How one platform's documents are read.
pub struct Syntax<'a> {
    /// The keys that hold names of the user's, as a mapping or as a list of `NAME=VALUE`.
    pub named: &'a [&'a str],
    /// The lists that replace an earlier one. Others add to it.
    pub whole: &'a [&'a str],
    pub expand: &'a dyn Fn(&str, &Node) -> Term,
    /// Whether a key is a note for other tools, which the platform drops.
    pub is_note: fn(&str) -> bool,
}

impl Syntax<'static> {
    pub const PLAIN: Self =
        Self { named: &[], whole: &[], expand: &Self::literal, is_note: |_| false };

    pub fn literal(text: &str, node: &Node) -> Term {
        Term::literal(text, node.into())
    }
}

/// The key of the entry that the user calls `name`.
pub fn named(key: &str, name: &str) -> String {
    format!("{key}[{}]", name.replace(']', ")"))
}

fn under(key: &str, inner: &str) -> String {
    if key.is_empty() || inner.is_empty() || inner.starts_with('[') {
        format!("{key}{inner}")
    } else {
        format!("{key}.{inner}")
    }
}

/// What follows `prefix` in a key that lies at or under it.
pub(super) fn after<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    key.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl Statements {
    pub fn add(&mut self, key: &str, word: impl Into<Word>) {
        self.words.entry(key.into()).or_default().push(word.into());
    }

    /// In place of what the key had.
    pub fn set(&mut self, key: &str, word: impl Into<Word>) {
        self.words.insert(key.into(), vec![word.into()]);
    }

    /// From `NAME=VALUE`. A name alone takes its value from the machine.
    pub fn set_pair(&mut self, key: &str, pair: &Term) {
        match pair.split_once('=') {
            Some((name, value)) => self.set(&named(key, &name.shown()), &value),
            None => self.set(&named(key, &pair.shown()), Word::unknown()),
        }
    }

    pub fn get(&self, key: &str) -> &[Word] {
        self.words.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn add_part(&mut self, name: &str, part: Self) {
        self.parts.push((name.into(), part));
    }

    /// Replaces the values of one key.
    pub fn respell<T: IntoIterator<Item = Word>>(
        &mut self,
        key: &str,
        each: impl FnMut(Word) -> T,
    ) {
        let words = self.words.remove(key).unwrap_or_default();
        words.into_iter().flat_map(each).for_each(|word| self.add(key, word));
    }

    /// Replaces each value, given its key.
    pub fn map(mut self, change: impl Fn(&str, Word) -> Word) -> Self {
        for (key, words) in &mut self.words {
            *words = std::mem::take(words).into_iter().map(|word| change(key, word)).collect();
        }
        self
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str, &Word) -> bool) {
        self.words.retain(|key, words| {
            words.retain(|word| is_kept(key, word));
            !words.is_empty()
        });
    }

    /// Says who gave all that lies at or under `prefix`.
    pub fn attribute(&mut self, prefix: &str, giver: Giver) {
        let taken = self.take(prefix);
        self.graft(prefix, taken.map(|_, word| word.given_by(giver)));
    }

    fn keys_from<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a String> {
        let later = self.words.range(prefix.to_string()..).map(|(key, _)| key);
        later.take_while(move |key| key.starts_with(prefix))
    }

    /// Takes out all that lies at or under `prefix`, and gives it without that.
    pub fn take(&mut self, prefix: &str) -> Self {
        let keys: Vec<_> = self.keys_from(prefix).cloned().collect();
        let taken = keys.iter().filter_map(|key| {
            Some((after(key, prefix)?.trim_start_matches('.').into(), self.words.remove(key)?))
        });
        Self { words: taken.collect(), parts: Vec::new() }
    }

    /// Adds all of `other` under `prefix`.
    pub fn graft(&mut self, prefix: &str, other: Self) {
        for (key, words) in other.words {
            self.words.entry(under(prefix, &key)).or_default().extend(words);
        }
    }

    /// Takes the keys of `later` in place of its own.
    pub fn overlay(&mut self, later: Self) {
        self.words.extend(later.words);
    }

    /// Adds every value in `node`, laid over those of earlier documents.
    pub fn walk(&mut self, key: &str, node: &Node, syntax: &Syntax<'_>) {
        self.walk_from(key, node, syntax, false);
    }

    /// As `walk`, without the entries that the caller reads in another way.
    pub fn walk_but(&mut self, key: &str, node: &Node, others: &[&str], syntax: &Syntax<'_>) {
        for entry in node.entries().unwrap_or_default() {
            if !others.contains(&&*entry.key) && !(syntax.is_note)(&entry.key) {
                self.walk(&under(key, &entry.key), &entry, syntax);
            }
        }
    }

    fn walk_from(&mut self, key: &str, node: &Node, syntax: &Syntax<'_>, is_listed: bool) {
        if node.tag.is_some() || (!is_listed && syntax.whole.contains(&key) && !node.is_null()) {
            self.take(key);
        }
        let is_named = syntax.named.contains(&&*node.key);
        match &node.value {
            _ if node.tag == Some(Tag::Reset) => {}
            Value::Null | Value::Misplaced => {}
            Value::Text(text) if is_named => self.set_pair(key, &(syntax.expand)(text, node)),
            Value::Text(text) if is_listed => self.add(key, &(syntax.expand)(text, node)),
            Value::Text(text) => self.set(key, &(syntax.expand)(text, node)),
            Value::Map(entries) if entries.is_empty() => self.add(key, ""),
            Value::Map(entries) => {
                for (name, entry) in entries.iter() {
                    match &entry.value {
                        _ if !is_named && (syntax.is_note)(name) => {}
                        _ if !is_named => {
                            self.walk_from(&under(key, name), entry, syntax, is_listed)
                        }
                        _ if entry.tag == Some(Tag::Reset) => drop(self.take(&named(key, name))),
                        Value::Null => self.set(&named(key, name), Word::unknown()),
                        Value::Text(text) => {
                            self.set(&named(key, name), &(syntax.expand)(text, entry))
                        }
                        _ => self.walk_from(&named(key, name), entry, syntax, is_listed),
                    }
                }
            }
            Value::List(_) => self.walk_list(key, node, syntax),
        }
    }

    /// An entry that is a mapping goes by its `name`, or else by its position.
    fn walk_list(&mut self, key: &str, list: &Node, syntax: &Syntax<'_>) {
        let items = list.items().unwrap_or_default();
        if items.is_empty() {
            self.add(key, "");
        }
        let is_free =
            |position: &usize| self.keys_from(&named(key, &position.to_string())).next().is_none();
        let first = (0..).find(is_free).unwrap_or_default();
        for (position, item) in (first..).zip(items) {
            if item.tag == Some(Tag::Reset) {
                continue;
            }
            let item = Node { tag: None, ..item };
            if item.is_map() {
                let name = item.get("name").as_text().map_or(position.to_string(), String::from);
                self.walk_from(&named(key, &name), &item, syntax, true);
            } else {
                self.walk_from(key, &item, syntax, true);
            }
        }
    }
}
