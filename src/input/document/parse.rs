//! Builds the tree from the parser's events.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use granit_parser::{Event, Parser, ScalarStyle};
use regex::{Captures, Regex};
use serde::de::IgnoredAny;

use super::{Entries, Node, Tag, Value};
use crate::input::{Error, Result, Text, fixed_regex};

/// Levels that aliases bring in count too.
const MOST_DEPTH: usize = 64;

/// A value takes about 100 bytes in memory, however few it took in the file.
const MOST_VALUES: usize = 1_000_000;

/// What aliases may add to a file, in bytes.
const MOST_EXPANSION: usize = 16 << 20;
const NODE_WEIGHT: usize = 16;

const TEMPLATE_REMEDY: &str = "if the file is a template, render it first, as with `helm template`";

/// Surrogates, one or a pair. An escaped backslash matches too, so that what follows it does not.
static SURROGATES: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"\\\\|(?i-u:\\ud[89a-f][0-9a-f]{2}){1,2}"));

/// A list or mapping that has not ended yet.
struct Open {
    node: Node,
    anchor: usize,
    is_mapping: bool,
    /// A mapping's keys and values by turns.
    children: Vec<Node>,
    depth: usize,
    weight: usize,
}

#[derive(Clone)]
struct Child {
    node: Node,
    depth: usize,
    /// Roughly its size in memory, were its aliases written out.
    weight: usize,
    is_alias: bool,
}

#[derive(Default)]
struct Builder {
    anchors: HashMap<usize, Child>,
    open: Vec<Open>,
    documents: Vec<Node>,
    expansion: usize,
    values: usize,
}

/// Each document of the file that is not empty. Indentation is as lenient as the engines' own readers.
pub fn documents(text: &Text) -> Result<Vec<Node>> {
    let text = as_yaml(text);
    let blank = blank(&text);
    let mut builder = Builder::default();
    for event in Parser::new_from_str(&text.content) {
        let (event, span) =
            event.map_err(|error| syntax_error(&text, error.marker().line(), &error.info()))?;
        let tag = event.tag().and_then(compose_tag);
        builder.add(event, Node { tag, line: span.start.line() as u64, ..blank.clone() })?;
    }
    Ok(builder.documents)
}

/// For a file of ours, which is one document. It is null when the file holds only comments.
pub fn only_document(text: &Text) -> Result<Node> {
    let mut found = documents(text)?.into_iter();
    match (found.next(), found.next()) {
        (_, Some(second)) => {
            Err(second.error("the file holds more than one document", "remove the `---` above"))
        }
        (first, None) => Ok(first.unwrap_or_else(|| blank(text))),
    }
}

/// The null that stands for a file with nothing in it.
pub fn blank(text: &Text) -> Node {
    Node {
        value: Value::Null,
        tag: None,
        file: text.name.as_str().into(),
        line: 1,
        key: "the document".into(),
    }
}

impl Builder {
    /// `place` is a null with the event's file, line and tag.
    fn add(&mut self, event: Event<'_>, place: Node) -> Result<()> {
        let is_text = event.tag().is_some_and(|tag| tag.suffix() == "str");
        let is_mapping = matches!(event, Event::MappingStart { .. });
        let (child, anchor) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_omitted = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let value = if is_omitted { "".into() } else { value };
                let is_null = !is_text
                    && matches!(style, ScalarStyle::Plain { .. })
                    && ["", "~", "null", "Null", "NULL"].contains(&&*value);
                let weight = NODE_WEIGHT + value.len();
                let value = if is_null { Value::Null } else { Value::Text(value.into()) };
                let node = Node { value, ..place };
                (Child { node, depth: 0, weight, is_alias: false }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if self.open.len() >= MOST_DEPTH {
                    return Err(place.error(too_deep(), "flatten the file"));
                }
                let (node, anchor, children) = (place, anchor_id, Vec::new());
                self.open.push(Open {
                    node,
                    anchor,
                    is_mapping,
                    children,
                    depth: 1,
                    weight: NODE_WEIGHT,
                });
                return Ok(());
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(ended) = self.open.pop() else { return Ok(()) };
                let anchor = ended.anchor;
                (ended.close()?, anchor)
            }
            Event::Alias { anchor_id, .. } => {
                // An alias inside its own anchor would expand forever.
                // It is not in `anchors` yet, so it fails here too.
                let child = self
                    .anchors
                    .get(&anchor_id)
                    .filter(|child| self.expansion + child.weight <= MOST_EXPANSION);
                let child = child.ok_or_else(|| {
                    place
                        .error("aliases expand to over the limit of 16 MiB", "write the values out")
                })?;
                self.expansion += child.weight;
                (Child { is_alias: true, ..child.clone() }, 0)
            }
            _ => return Ok(()),
        };
        self.values += 1;
        if self.values > MOST_VALUES {
            let problem = "the file holds over the limit of a million keys and values";
            return Err(child
                .node
                .error(problem, "check that this is the right file, or split it"));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, child.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.push(child),
            None if child.node.is_null() => {}
            None => self.documents.push(child.node),
        }
        Ok(())
    }
}

fn too_deep() -> String {
    format!("nesting is over the limit of {MOST_DEPTH} levels")
}

/// Names the likely cause, which often lies above the line where the parser gave up.
fn syntax_error(text: &Text, line: usize, problem: &str) -> Error {
    let causes = [
        ("<<<<<<<", "a merge conflict marker is left in the file", "finish the merge"),
        ("\t", "the line is indented with a tab, which YAML forbids", "indent with spaces"),
        ("\u{a0}", "the line is indented with a no-break space", "indent with plain spaces"),
        ("//", "the line is a comment, which JSON forbids", "remove it"),
        ("/*", "the line is a comment, which JSON forbids", "remove it"),
        ("{{", "the line belongs to a template", TEMPLATE_REMEDY),
    ];
    for (number, row) in (1..).zip(text.content.lines()).take(line + 1) {
        if row.contains(":\u{a0}") {
            return text
                .error("a no-break space follows the key", "write a plain space")
                .at_line(number);
        }
        let starts =
            |start: &str| row.trim_start_matches(' ').starts_with(start) && !row.trim().is_empty();
        if let Some((_, problem, remedy)) = causes.iter().find(|(start, ..)| starts(start)) {
            return text.error(*problem, *remedy).at_line(number);
        }
    }
    let error = match problem.contains("recursion limit") || problem.contains("nesting") {
        true => text.error(too_deep(), "flatten the file"),
        false => text.error(format!("not valid YAML or JSON: \
            {problem}"), "check the indentation, brackets and quotes here; quote a value that holds `: ` or ` #`"),
    };
    error.at_line(line.min(text.content.lines().count()).max(1) as u64)
}

/// JSON may be indented with tabs, and may hold surrogate pairs and bare control characters. YAML may not.
pub fn as_yaml(text: &Text) -> Text {
    let mut text = text.clone();
    if text.content.trim_start().starts_with(['{', '[']) {
        let decoded = |found: &Captures<'_>| match &found[0] {
            r"\\" => found[0].to_string(),
            escapes => serde_json::from_str(&format!("\"{escapes}\"")).unwrap_or("\u{fffd}".into()),
        };
        text.content = SURROGATES.replace_all(&text.content, decoded).replace('\t', " ");
        let is_forbidden = |character| {
            matches!(
                character,
                '\u{7f}'
                    ..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
        };
        if text.content.contains(is_forbidden)
            && serde_json::from_str::<IgnoredAny>(&text.content).is_ok()
        {
            let spell = |character| match is_forbidden(character) {
                true => format!("\\u{:04x}", u32::from(character)),
                false => character.to_string(),
            };
            text.content = text.content.chars().map(spell).collect();
        }
    }
    text
}

fn compose_tag(tag: &granit_parser::Tag) -> Option<Tag> {
    match tag.suffix() {
        "reset" => Some(Tag::Reset),
        "override" => Some(Tag::Override),
        _ => None,
    }
}

impl Open {
    fn push(&mut self, mut child: Child) {
        let key = self.children.last().filter(|_| self.is_mapping && self.children.len() % 2 == 1);
        // A value stands on its key's line. An alias keeps its anchor's, where its values are set.
        if let Some(key) = key.filter(|_| !child.is_alias) {
            child.node.line = key.line;
        }
        self.depth = self.depth.max(child.depth + 1);
        self.weight += child.weight;
        self.children.push(child.node);
    }

    fn close(self) -> Result<Child> {
        let Self { node, mut children, depth, weight, .. } = self;
        if depth > MOST_DEPTH {
            return Err(node.error(too_deep(), "flatten the file"));
        }
        let value = if self.is_mapping {
            Value::Map(Rc::new(entries(children)?))
        } else {
            children.shrink_to_fit();
            Value::List(Rc::new(children))
        };
        Ok(Child { node: Node { value, ..node }, depth, weight, is_alias: false })
    }
}

fn entries(children: Vec<Node>) -> Result<Entries> {
    let mut entries = Entries::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let name: Rc<str> = match &key.value {
            // Text pasted from a page: YAML would read this as a key of the top level.
            Value::Text(name) if name.starts_with('\u{a0}') => {
                return Err(key.error(
                    "the line is indented with a no-break space",
                    "indent with plain spaces",
                ));
            }
            Value::Text(name) => name.clone(),
            Value::Null => "null".into(),
            _ => return Err(key.error("a key here is not text", TEMPLATE_REMEDY)),
        };
        let node = Node { key: name.clone(), ..value };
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
