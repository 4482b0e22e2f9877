//! A summary as text, laid out so that a new fact is a new line, and the checksum that ends it.

use serde_json::{Map, Value as Json};

use super::codec::CITATIONS;
use crate::input::document::{Node, Value};
use crate::input::{sha256, yaml};

pub const CHECKSUM: &str = "checksum";
/// A mapping within a section gets a line for each entry beyond this width.
const WIDTH: usize = 90;
/// YAML limits the length of a key that no `?` announces.
const LONGEST_PLAIN_KEY: usize = 500;

pub fn yaml(sections: &Map<String, Json>) -> String {
    let mut text = String::new();
    for (key, value) in sections {
        let levels = if key == CITATIONS { 1 } else { 3 };
        add_entry(&mut text, key, value, 0, levels);
    }
    text
}

/// `levels` is how deep the block style may go.
fn add_entry(text: &mut String, key: &str, value: &Json, depth: usize, levels: usize) {
    let (indent, inline) = ("  ".repeat(depth), flow(value));
    let key = match scalar(key) {
        key if key.len() > LONGEST_PLAIN_KEY => format!("{indent}? {key}\n{indent}:"),
        key => format!("{indent}{key}:"),
    };
    let is_block = depth < levels && (depth == 0 || inline.len() > WIDTH);
    match value {
        Json::Object(entries) if is_block && !entries.is_empty() => {
            text.extend([&key, "\n"]);
            entries.iter().for_each(|(key, value)| add_entry(text, key, value, depth + 1, levels));
        }
        Json::Array(items) if is_block && items.iter().any(Json::is_object) => {
            text.extend([&key, "\n"]);
            text.extend(items.iter().map(|item| format!("{indent}  - {}\n", flow(item))));
        }
        _ => text.extend([&key, " ", &inline, "\n"]),
    }
}

fn flow(value: &Json) -> String {
    let entry = |(key, value): (&String, _)| {
        let key = scalar(key);
        format!("{}{key}: {}", if key.len() > LONGEST_PLAIN_KEY { "? " } else { "" }, flow(value))
    };
    match value {
        Json::Object(entries) => {
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        Json::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Json::String(text) => scalar(text),
        _ => value.to_string(),
    }
}

/// Without quotes where every YAML reader would give the same text back.
fn scalar(text: &str) -> String {
    let is_number = text.parse::<u64>().is_ok_and(|number| number.to_string() == text);
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./-+".contains(&byte))
        && !matches!(
            &*text.to_lowercase(),
            "null" | "true" | "false" | "yes" | "no" | "on" | "off" | "y" | "n"
        );
    if is_number || is_word { text.into() } else { yaml::flow(&text.into()) }
}

/// Of the meaning, so that comments, quotes, line ends and the order of keys do not count.
pub fn checksum(root: &Node) -> String {
    let mut bytes = Vec::new();
    encode(root, Some(CHECKSUM), &mut bytes);
    sha256(bytes)
}

fn encode(node: &Node, left_out: Option<&str>, bytes: &mut Vec<u8>) {
    let add_text = |text: &str, bytes: &mut Vec<u8>| {
        bytes.extend([b"\"", text.as_bytes(), b"\xff"].into_iter().flatten());
    };
    match &node.value {
        Value::Null | Value::Misplaced => {}
        Value::Text(text) => add_text(text, bytes),
        Value::List(items) => {
            bytes.push(b'[');
            items.iter().for_each(|item| encode(item, None, bytes));
        }
        Value::Map(entries) => {
            let mut entries: Vec<_> =
                entries.iter().filter(|(key, _)| Some(&***key) != left_out).collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            bytes.push(b'{');
            for (key, value) in entries {
                add_text(key, bytes);
                encode(value, None, bytes);
            }
        }
    }
    bytes.push(b';');
}
