//! What an exported file sets, apart from its comments and its layout.

use std::path::Path;

use crate::input::Text;
use crate::input::document::{Node, Value, documents};

/// JSON has no comments, so our notes stand under these keys.
const NOTES: [&str; 3] = ["comment", "sandbox-harden.notes", "sandbox-harden.apply"];

/// All that the file says, in order. None for one that is not well formed.
pub fn of(name: &str, text: &str) -> Option<Vec<String>> {
    let mut said = Vec::new();
    match Path::new(name).extension().and_then(|ending| ending.to_str()) {
        Some(ending @ ("yaml" | "json")) => {
            if ending == "json" {
                serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
            }
            let roots = documents(&Text { name: name.into(), content: text.into() }).ok()?;
            roots.iter().for_each(|root| add_node(&mut said, root, 0));
        }
        Some("sh") => add_script(&mut said, text),
        Some("conf" | "container") => add_lines(&mut said, text, &['#', ';']),
        _ => add_lines(&mut said, text, &['#']),
    }
    Some(said)
}

fn add_node(said: &mut Vec<String>, node: &Node, depth: usize) {
    said.push(format!("{depth} {:?}", node.tag));
    match &node.value {
        Value::Null | Value::Misplaced => {}
        Value::Text(text) => said.push(format!("={text}")),
        Value::List(items) => items.iter().for_each(|item| add_node(said, item, depth + 1)),
        Value::Map(entries) => {
            // Only a note is text. A mapping under such a key may be a service.
            let is_note = |key: &str, value: &Node| NOTES.contains(&key) && !value.is_map();
            for (key, value) in entries.iter().filter(|(key, value)| !is_note(key, value)) {
                said.push(format!(":{key}"));
                add_node(said, value, depth + 1);
            }
        }
    }
}

fn add_script(said: &mut Vec<String>, text: &str) {
    let (mut command, mut has_here_document) = (String::new(), false);
    for (number, line) in text.split('\n').enumerate() {
        let is_blank = line.trim_start_matches([' ', '\t']).starts_with('#') || line.is_empty();
        // Only between commands is a line that starts with `#` sure to be a comment.
        if command.is_empty() && is_blank && !has_here_document {
            said.extend((number == 0 && line.starts_with("#!")).then(|| line.into()));
            continue;
        }
        has_here_document |= line.contains("<<");
        said.push(line.into());
        command += line;
        command.push('\n');
        if !line.ends_with('\\') && shell_words::split(&command).is_ok() {
            command.clear();
        }
    }
}

/// A unit file, or any other with comments on lines of their own.
fn add_lines(said: &mut Vec<String>, text: &str, comment_marks: &[char]) {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let counts = |line: &&str| {
        !line.starts_with(comment_marks) || line.ends_with('\\') || line.starts_with("# syntax")
    };
    said.extend(lines.filter(counts).map(String::from));
}
