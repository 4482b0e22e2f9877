//! A YAML or JSON file, gathered from its lines.

use std::sync::Arc;

use crate::evidence::CitedFile;
use crate::evidence::ledger::Place;
use crate::input::document::{self, Node};
use crate::input::{Error, MOST_FILE_BYTES, Result, Text};

#[derive(Default)]
pub struct Document {
    content: String,
    file: Arc<CitedFile>,
}

impl Document {
    pub fn add_line(&mut self, line: &str, place: Place<'_>) -> Result<()> {
        if (self.content.len() + line.len()) as u64 > MOST_FILE_BYTES {
            let remedy =
                "save the workload's own object alone, as with `kubectl get KIND NAME -o yaml`";
            return Err(Error::new("the file is over the limit of 8 MiB", remedy));
        }
        self.file = place.file.clone();
        self.content.extend([line, "\n"]);
        Ok(())
    }

    /// Each document, or each item of one that is a list.
    pub fn objects(&self) -> Result<Vec<Node>> {
        let text = Text { name: self.file.name.clone(), content: self.content.clone() };
        let mut objects = Vec::new();
        for root in document::documents(&text.without_fences())? {
            let list = if root.has("items") { root.get("items") } else { root };
            objects.extend(
                list.items().unwrap_or_else(|_| vec![list]).into_iter().filter(Node::is_map),
            );
        }
        Ok(objects)
    }

    pub fn place(&self, node: &Node) -> Place<'_> {
        Place { file: &self.file, line: node.line }
    }
}
