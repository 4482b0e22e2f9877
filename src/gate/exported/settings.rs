//! What an exported file sets, apart from its comments and its layout.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::input::Text;
use crate::input::document::{Node, Value, documents};

/// JSON has no comments, so our notes stand under these keys.
const NOTES: [&str; 3] = ["comment", "sandbox-harden.notes", "sandbox-harden.apply"];
/// The keys under these are the user's own names.
const NAME_MAPS: [&str; 2] = ["labels", "matchLabels"];
/// What makes a word of a script more than text.
const SHELL_CODE: [char; 8] = ['(', '`', ';', '|', '&', '<', '>', '\n'];

#[derive(Debug, Default)]
pub struct Settings {
    /// All that it says, in order.
    said: Vec<String>,
    /// The keys, flags, directives and commands that it uses.
    names: BTreeSet<String>,
}

impl Settings {
    /// None for a file that is not well formed.
    pub fn of(name: &str, text: &str) -> Option<Self> {
        let mut settings = Self::default();
        match Path::new(name).extension().and_then(|ending| ending.to_str()) {
            Some("yaml" | "json") => settings.add_documents(name, text)?,
            Some("sh") => settings.add_script(text)?,
            Some("conf" | "container") => settings.add_lines(text, &['#', ';']),
            _ => settings.add_lines(text, &['#']),
        }
        Some(settings)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.said == other.said
    }

    /// The settings in this file that neither `today` nor an earlier release writes.
    /// A baseline reader may overlook them.
    pub fn foreign<'a>(&'a self, file: &str, today: &Self) -> Vec<&'a str> {
        let mut rows =
            include_str!("released_settings.tsv").lines().filter_map(|row| row.split_once('\t'));
        let released =
            rows.find(|(name, _)| Path::new(file).ends_with(name)).map_or("", |(_, names)| names);
        let is_known = |name: &&String| {
            today.names.contains(*name) || released.split(' ').any(|known| known == *name)
        };
        self.names.iter().filter(|name| !is_known(name)).map(String::as_str).collect()
    }

    fn add_documents(&mut self, name: &str, text: &str) -> Option<()> {
        let mut counts = HashMap::<_, usize>::new();
        if name.ends_with(".json") {
            serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
        }
        for document in documents(&Text { name: name.into(), content: text.into() }).ok()? {
            let kind = document.get("kind").as_text().unwrap_or("document").to_string();
            // Releases differ in how they make claims, and a claim grants nothing.
            if kind != "PersistentVolumeClaim" {
                let count = counts.entry(kind.clone()).and_modify(|count| *count += 1).or_insert(1);
                self.names.insert(format!("{kind} number {count}"));
            }
            self.add_node(&document, true, 0);
        }
        Some(())
    }

    fn add_node(&mut self, node: &Node, keys_are_names: bool, depth: usize) {
        self.said.push(format!("{depth} {:?}", node.tag));
        match &node.value {
            Value::Null | Value::Misplaced => {}
            Value::Text(text) => self.said.push(format!("={text}")),
            Value::List(items) => {
                items.iter().for_each(|item| self.add_node(item, true, depth + 1))
            }
            Value::Map(entries) => {
                for (key, value) in entries.iter().filter(|(key, _)| !NOTES.contains(&&***key)) {
                    self.said.push(format!(":{key}"));
                    self.names.extend(keys_are_names.then(|| key.to_string()));
                    let holds_own_names =
                        NAME_MAPS.contains(&&**key) || (depth == 0 && &**key == "volumes");
                    self.add_node(value, !holds_own_names, depth + 1);
                }
            }
        }
    }

    fn add_script(&mut self, text: &str) -> Option<()> {
        let mut command = String::new();
        let mut has_here_document = false;
        for (number, line) in text.split('\n').enumerate() {
            let is_blank = line.trim_start_matches([' ', '\t']).starts_with('#') || line.is_empty();
            // Only between commands is a line that starts with `#` sure to be a comment.
            if command.is_empty() && is_blank && !has_here_document {
                self.said.extend((number == 0 && line.starts_with("#!")).then(|| line.into()));
                self.names.extend(
                    (number == 0 && line.starts_with("#!") && line != "#!/bin/sh")
                        .then(|| line.into()),
                );
                continue;
            }
            has_here_document |= line.contains("<<");
            self.said.push(line.into());
            command += line;
            command.push('\n');
            if let Some(words) = shell_words::split(&command).ok().filter(|_| !line.ends_with('\\'))
            {
                self.add_words(&words);
                command.clear();
            }
        }
        self.names.extend((!command.is_empty()).then_some(command));
        Some(())
    }

    fn add_words(&mut self, words: &[String]) {
        let mut takes_value = false;
        for word in words {
            let is_value = std::mem::take(&mut takes_value);
            if word.replacen("seccomp=$(dirname $0)/", "", 1).contains(SHELL_CODE) {
                self.names.insert(word.clone());
            } else if let Some(flag) = word.strip_prefix("--") {
                let (flag, value) =
                    flag.split_once('=').map_or((flag, None), |(flag, value)| (flag, Some(value)));
                takes_value = value.is_none()
                    && !crate::baseline::run_switches().any(|switch| switch == flag);
                self.names.insert(format!("--{flag}"));
            } else if !is_value {
                self.names.insert(word.clone());
            }
        }
    }

    /// A unit file, or any other with comments on lines of their own. A command counts as a name in full.
    fn add_lines(&mut self, text: &str, comment_marks: &[char]) {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        for line in lines.filter(|line| {
            !line.starts_with(comment_marks) || line.ends_with('\\') || line.starts_with("# syntax")
        }) {
            let key = line
                .split_once('=')
                .map(|(key, _)| key)
                .filter(|key| !key.starts_with("Exec") && !key.contains(' '));
            self.names.insert(key.unwrap_or(line).into());
            self.said.push(line.into());
        }
    }
}
