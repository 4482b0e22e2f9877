//! Turns a strategic merge patch into a JSON patch, which goes by position.

use serde_json::{Value, json};

use crate::input::{Result, Text, yaml};

pub fn parsed(document: String) -> Result<Value> {
    yaml::parse(&Text { name: "the patch".into(), content: document })
}

/// `outline` is what stands at `pointer` today. Each item that is changed is tested first, so the
/// patch fails as a whole where a list is in another order.
pub fn operations(pointer: &str, outline: &Value, patch: &Value) -> Value {
    let mut operations = Vec::new();
    add_changes(pointer, outline, patch, &mut operations);
    operations.into()
}

fn add_changes(pointer: &str, outline: &Value, patch: &Value, operations: &mut Vec<Value>) {
    for (key, change) in patch.as_object().into_iter().flatten() {
        let path = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        match (&outline[key], change) {
            (_, Value::Null) => operations.push(json!({"op": "remove", "path": path})),
            (present, _) if present == change => {
                operations.push(json!({"op": "test", "path": path, "value": change}));
            }
            (present @ Value::Object(_), Value::Object(_)) => {
                add_changes(&path, present, change, operations);
            }
            (Value::Array(present), Value::Array(items)) => {
                let merge_key = if key == "volumeMounts" { "mountPath" } else { "name" };
                for item in items {
                    match present.iter().position(|old| old[merge_key] == item[merge_key]) {
                        Some(index) => add_changes(
                            &format!("{path}/{index}"),
                            &present[index],
                            item,
                            operations,
                        ),
                        None => operations
                            .push(json!({"op": "add", "path": format!("{path}/-"), "value": item})),
                    }
                }
            }
            _ => operations.push(json!({"op": "add", "path": path, "value": change})),
        }
    }
}
