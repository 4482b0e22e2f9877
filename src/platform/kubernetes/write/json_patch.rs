//! Turns a strategic merge patch into a JSON patch, which goes by position and so keeps every order.

use serde_json::{Value, json};

use crate::export::yaml_writer::Node;

/// `outline` is what stands at `pointer` today. What the patch relies on is tested first, so it fails as a
/// whole where a list is in another order, or where it would replace what the outline lacks.
pub fn operations(pointer: &str, outline: &Value, patch: &Node) -> Vec<Node> {
    let mut operations = Vec::new();
    for (key, change) in patch.entries() {
        let path = under(pointer, key);
        let start = operations.len();
        match (&outline[key], change.value()) {
            (_, Value::Null) => operations.push(json!({"op": "remove", "path": path}).into()),
            (present, value) if *present == value => operations.push(test(&path, value)),
            (present @ Value::Object(_), Value::Object(_)) => {
                operations.extend(self::operations(&path, present, change));
            }
            (Value::Array(present), Value::Array(_)) => {
                let merge_key = if key == "volumeMounts" { "mountPath" } else { "name" };
                let each = |item| of_an_item(&path, present, merge_key, item);
                operations.extend(change.items().iter().flat_map(each));
            }
            _ => {
                let is_shared = SHARED_WITH_THE_USER.contains(&key.as_str());
                operations.extend(is_shared.then(|| test(&path, Value::Null)));
                operations.push(add(&path, change));
            }
        }
        explain(&mut operations[start..], change);
    }
    operations
}

/// The maps and lists that hold a user's entries beside ours.
const SHARED_WITH_THE_USER: [&str; 5] =
    ["metadata", "labels", "securityContext", "volumes", "volumeMounts"];

fn of_an_item(path: &str, present: &[Value], merge_key: &str, item: &Node) -> Vec<Node> {
    let name = &item.value()[merge_key];
    let mut all = match present.iter().position(|old| old[merge_key] == *name) {
        Some(index) => {
            // A mount's volume stays, and may be named after the release.
            let changes =
                item.entries().iter().filter(|(key, _)| key == merge_key || key != "name");
            operations(&format!("{path}/{index}"), &present[index], &Node::map(changes.cloned()))
        }
        None => vec![add(&format!("{path}/-"), item)],
    };
    explain(&mut all, item);
    all
}

/// The reason of a change goes above the first of its operations.
fn explain(operations: &mut [Node], change: &Node) {
    if let Some((first, reason)) = operations.first_mut().zip(change.comment()) {
        *first = first.clone().because(reason);
    }
}

/// The pointer to a key of the map at `pointer`.
pub fn under(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn test(path: &str, value: Value) -> Node {
    json!({"op": "test", "path": path, "value": value}).into()
}

fn add(path: &str, value: &Node) -> Node {
    let value = value.clone().because_of(None);
    Node::map([("op", Node::text("add")), ("path", Node::text(path)), ("value", value)])
}

/// Tests that a list has no more items than its outline. No test can read past a list's end, so an item is
/// added there for a moment.
pub fn test_of_length(path: &str, outline: &Value) -> Vec<Node> {
    let Some(items) = outline.as_array() else { return vec![test(path, Value::Null)] };
    let (end, mark) = (format!("{path}/{}", items.len()), "no container that was not reviewed");
    let remove = json!({"op": "remove", "path": end}).into();
    vec![add(&format!("{path}/-"), &Node::text(mark)), test(&end, mark.into()), remove]
}
