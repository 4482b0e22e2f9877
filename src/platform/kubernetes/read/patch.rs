//! Kubernetes' strategic merge patch, for the fields that bear on a pod's sandbox.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::input::Result;
use crate::input::document::{Entries, Node, Value};

/// The lists that are merged item by item, and the key that tells their items apart.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "ephemeralContainers" | "volumes" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

fn directive(node: &Node) -> Option<String> {
    node.get("$patch").as_text().map(String::from)
}

/// `base` may be null, which leaves the patch without its directives.
pub fn apply(base: &Node, patch: &Node) -> Result<Node> {
    let value = match &patch.value {
        Value::Map(changes) => match directive(patch).as_deref() {
            Some("delete") => Value::Null,
            Some("replace") => merged_map(&base.with(Value::Null), changes, patch)?,
            _ => merged_map(base, changes, patch)?,
        },
        Value::List(_) => merged_list(base, patch)?,
        other => other.clone(),
    };
    Ok(patch.with(value))
}

fn merged_map(base: &Node, changes: &Entries, patch: &Node) -> Result<Value> {
    let mut entries = match &base.value {
        Value::Map(entries) => Entries::clone(entries),
        _ => Entries::new(),
    };
    if patch.has("$retainKeys") {
        let kept: std::collections::HashSet<_> =
            patch.get("$retainKeys").texts()?.into_iter().collect();
        entries.retain(|key, _| kept.contains(&**key));
    }
    for (key, change) in changes.iter().filter(|(key, _)| !key.starts_with('$')) {
        let old = entries.get(key).cloned().unwrap_or_else(|| change.with(Value::Null));
        entries.insert(key.clone(), apply(&old, change)?);
    }
    entries.retain(|_, value| !value.is_null() || base.is_null());
    Ok(Value::Map(Rc::new(entries)))
}

fn merged_list(base: &Node, patch: &Node) -> Result<Value> {
    let (replacing, changes): (Vec<_>, Vec<_>) = patch.items()?.into_iter().partition(|item| {
        directive(item).as_deref() == Some("replace")
            && item.entries().is_ok_and(|keys| keys.len() == 1)
    });
    let nothing = patch.with(Value::Null);
    let Some(key) = merge_key(&patch.key) else {
        let items = changes.iter().map(|item| apply(&nothing, item)).collect::<Result<_>>()?;
        return Ok(Value::List(Rc::new(items)));
    };
    let mut items = IndexMap::new();
    for item in if replacing.is_empty() { base.items()? } else { Vec::new() } {
        items.insert(item.get(key).text()?.to_string(), item);
    }
    for change in changes {
        let name = change.get(key).text()?.to_string();
        let merged = apply(items.get(&name).unwrap_or(&nothing), &change)?;
        items.insert(name, merged);
    }
    Ok(Value::List(Rc::new(items.into_values().filter(|item| !item.is_null()).collect())))
}
