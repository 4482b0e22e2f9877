//! The steps that kustomize takes over a build, and the mark by which they find our objects in it.

use serde_json::{Value, json};

use super::Hardened;
use crate::export::yaml_writer::{Node, comment};
use crate::platform::kubernetes::write::json_patch;
use crate::platform::kubernetes::write::pod::Object;

pub const FILE: &str = "wiring.yaml";
/// On each of our objects until it is fitted: the stem of its pod.
const POD_MARK: &str = "sandbox-harden/pod";

pub fn marked(object: &Object, pod: &Hardened<'_>) -> Object {
    let mut object = object.clone();
    object.metadata["annotations"][POD_MARK] = pod.stem.as_str().into();
    object
}

/// Selects what the pods of these stems are given.
pub fn objects_of(stems: &[impl std::borrow::Borrow<str>]) -> Value {
    json!({"annotationSelector": format!("{POD_MARK} in ({})", stems.join(","))})
}

/// The JSON pointer to an annotation.
pub fn annotation(key: &str) -> String {
    json_patch::under("/metadata/annotations", key)
}

/// Where a replacement writes.
pub fn target(select: Value, field: &str) -> Value {
    json!({"select": select, "fieldPaths": [field]})
}

pub fn with(options: Value, mut target: Value) -> Value {
    target["options"] = options;
    target
}

/// kustomize cannot copy a field that is absent, as a namespace may be, so the whole
/// map around it goes to a field `beside` the object's own.
pub fn beside(select: Value, field: &str) -> Value {
    with(json!({"create": true}), target(select, field))
}

/// The operation that gives an object the namespace of the `metadata` beside it, or none if that has none.
pub fn take_namespace() -> Value {
    json!({"op": "copy", "from": "/beside/namespace", "path": "/metadata/namespace"})
}

#[derive(Default)]
pub struct Steps(Vec<String>);

impl Steps {
    fn add(&mut self, why: Option<&str>, kind: &str, fields: Value) {
        let name = format!("step-{}", self.0.len() + 1);
        let head = json!({"apiVersion": "builtin", "kind": kind, "metadata": {"name": name}});
        let why = why.map(|why| comment(why, "")).unwrap_or_default();
        self.0.push(why + &super::joined(head, fields));
    }

    pub fn patch(&mut self, why: Option<&str>, target: Value, patch: Value) {
        let fields = json!({"target": target, "patch": Node::from(patch).document().trim_end()});
        self.add(why, "PatchTransformer", fields);
    }

    pub fn replace(&mut self, why: &str, replacements: Vec<Value>) {
        self.add(Some(why), "ReplacementTransformer", json!({"replacements": replacements}));
    }

    /// With the last steps, which take off the marks.
    pub fn finish(mut self) -> String {
        let ours = || json!({"annotationSelector": POD_MARK});
        let tidy = json!({"kind": "any", "metadata": {"name": "any"}, "beside": null});
        self.patch(Some("Nothing of this stays in the build."), ours(), tidy);
        self.patch(None, ours(), json!([{"op": "remove", "path": annotation(POD_MARK)}]));
        self.0.join("---\n")
    }
}
