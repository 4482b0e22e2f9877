//! Builds the tree from the parser's events.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Entries, Node, Tag, Value};
use crate::input::{Result, Text, yaml};

/// Aliases can stack up more levels than the text shows.
const MOST_DEPTH: usize = 128;

const TEMPLATE_REMEDY: &str = "if the file is a template, render it first, as with `helm template`";

static SURROGATE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\\u[dD][89a-fA-F]").ok());

/// A list or mapping that has not ended yet.
struct Open {
    node: Node,
    anchor: usize,
    children: Vec<Child>,
}

#[derive(Clone)]
struct Child {
    node: Node,
    depth: usize,
    is_alias: bool,
}

/// Each document of the file that is not empty.
pub fn documents(text: &Text) -> Result<Vec<Node>> {
    let text = as_yaml(text);
    yaml::check_limits(&text).map_err(|mut error| {
        if text.content.contains("{{-") || text.content.contains("{{ ") {
            error.remedy = TEMPLATE_REMEDY.into();
        }
        error
    })?;
    let blank = Node {
        value: Value::Null,
        tag: None,
        file: text.name.as_str().into(),
        line: 1,
        key: "the document".into(),
    };
    let mut anchors: HashMap<usize, Child> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    let mut documents = Vec::new();
    // `check_limits` has reported any error.
    for (event, span) in Parser::new_from_str(&text.content).map_while(|event| event.ok()) {
        let node = |value, tag: Option<&saphyr_parser::Tag>| Node {
            value,
            tag: tag.and_then(compose_tag),
            line: span.start.line() as u64,
            ..blank.clone()
        };
        let (child, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_null = style == ScalarStyle::Plain
                    && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let value = if is_null { Value::Null } else { Value::Text(text.into()) };
                (
                    Some(Child { node: node(value, tag.as_deref()), depth: 0, is_alias: false }),
                    anchor,
                )
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                open.push(Open {
                    node: node(Value::Null, tag.as_deref()),
                    anchor,
                    children: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = open.pop() else { continue };
                let anchor = ended.anchor;
                (Some(ended.close(event == Event::MappingEnd)?), anchor)
            }
            Event::Alias(anchor) => {
                (anchors.get(&anchor).map(|child| Child { is_alias: true, ..child.clone() }), 0)
            }
            _ => continue,
        };
        let Some(child) = child else { continue };
        if anchor != 0 {
            anchors.insert(anchor, child.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(child),
            None if child.node.is_null() => {}
            None => documents.push(child.node),
        }
    }
    Ok(documents)
}

/// JSON may be indented with tabs and may hold surrogate pairs; YAML may not.
fn as_yaml(text: &Text) -> Text {
    let mut text = text.clone();
    if let (true, Some(surrogate)) =
        (text.content.trim_start().starts_with(['{', '[']), &*SURROGATE)
    {
        text.content = surrogate.replace_all(&text.content, r"\u25").replace('\t', " ");
    }
    text
}

fn compose_tag(tag: &saphyr_parser::Tag) -> Option<Tag> {
    match tag.suffix.as_str() {
        "reset" => Some(Tag::Reset),
        "override" => Some(Tag::Override),
        _ => None,
    }
}

impl Open {
    fn close(self, is_mapping: bool) -> Result<Child> {
        let depth = 1 + self.children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MOST_DEPTH {
            return Err(self.node.error(
                format!("aliases nest to over the limit of {MOST_DEPTH} levels"),
                "flatten the file",
            ));
        }
        let value = if is_mapping {
            Value::Map(Rc::new(entries(self.children)?))
        } else {
            Value::List(self.children.into_iter().map(|child| child.node).collect())
        };
        Ok(Child { node: Node { value, ..self.node }, depth, is_alias: false })
    }
}

fn entries(children: Vec<Child>) -> Result<Entries> {
    let mut entries = Entries::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(Child { node: key, .. }), Some(value)) = (children.next(), children.next()) {
        let name: Rc<str> = match &key.value {
            Value::Text(name) => name.clone(),
            Value::Null => "null".into(),
            _ => return Err(key.error("a key here is not text", TEMPLATE_REMEDY)),
        };
        // An alias keeps the line of its anchor, which is where its values are set.
        let line = if value.is_alias { value.node.line } else { key.line };
        let node = Node { key: name.clone(), line, ..value.node };
        if &*name == "<<" {
            merged.extend(if node.is_map() { vec![node] } else { node.items()? });
        } else if entries.insert(name.clone(), node).is_some() {
            return Err(key.error(
                format!("the key `{name}` is given twice"),
                "keep one; between documents, write a line of `---`",
            ));
        }
    }
    for source in merged {
        for entry in source.entries()? {
            entries.entry(entry.key.clone()).or_insert(entry);
        }
    }
    Ok(entries)
}
