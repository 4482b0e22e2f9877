//! What the real binary proposes or exports, in the terms that a runtime enforces.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{DIGEST, Scratch, strings};

pub const REQUEST: &str = "request.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub seccomp: Value,
    pub capabilities: BTreeSet<String>,
    pub writable_paths: BTreeSet<String>,
    /// Those of them that no recording shows.
    pub assumed_paths: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub new_privileges: bool,
}

/// Writes a request with Docker's defaults as its baseline, and the given keys on top.
pub fn write_request(scratch: &Scratch, keys: Value) {
    let mut request = json!({
        "workload": {"image_digest": DIGEST},
        "baseline": "docker default seccomp, default caps, open egress, writable root",
    });
    request.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    scratch.write(REQUEST, request.to_string());
}

/// What follows `kind:` in the ids of that kind.
pub fn of_kind(items: &BTreeMap<String, Value>, kind: &str) -> BTreeSet<String> {
    let name = |id: &String| Some(id.strip_prefix(kind)?.strip_prefix(':')?.to_string());
    items.keys().filter_map(name).collect()
}

impl Profile {
    /// `command` is `derive` or `export`.
    pub fn printed_by(command: &str, scratch: &Scratch, request: &str) -> Self {
        let print = |format| scratch.run(&[command, request, "--format", format]).exits(0).json();
        let packet = print("json")["hardening_profile"].take();
        assert_eq!(packet["decision"], "ready");
        assert_eq!(packet["filesystem"]["readonly"], true, "{}", packet["filesystem"]);
        let set = |list: &Value| BTreeSet::from_iter(strings(list).into_iter().map(String::from));
        let items = scratch.items(request);
        let is_assumed = |path: &String| items[&format!("path:{path}")]["basis"] == "assumed";
        Self {
            assumed_paths: of_kind(&items, "path").into_iter().filter(is_assumed).collect(),
            seccomp: print("seccomp"),
            capabilities: &of_kind(&items, "capability") - &set(&packet["dropped_caps"]),
            writable_paths: set(&packet["filesystem"]["writable_paths"]),
            hosts: set(&packet["egress"]["hosts"]),
            new_privileges: items.contains_key("privilege:new-privileges"),
        }
    }

    /// Every call that some rule of the seccomp file allows.
    pub fn allowed_calls(&self) -> BTreeSet<&str> {
        assert_eq!(self.seccomp["defaultAction"], "SCMP_ACT_ERRNO");
        let rules = self.seccomp["syscalls"].as_array().unwrap().iter();
        let allowing = rules.filter(|rule| rule["action"] == "SCMP_ACT_ALLOW");
        allowing.flat_map(|rule| strings(&rule["names"])).collect()
    }

    pub fn without_call(mut self, call: &str) -> Self {
        for rule in self.seccomp["syscalls"].as_array_mut().unwrap() {
            rule["names"].as_array_mut().unwrap().retain(|name| name != call);
        }
        self
    }
}
