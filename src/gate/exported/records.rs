//! Whether a bundle's packet and receipt state the approved grants. Their wording is free.

use serde_json::Value;

use crate::input::{Text, yaml};
use crate::review::Profile;

const STATED: [&str; 8] = [
    "/status",
    "/decision",
    "/workload",
    "/seccomp",
    "/dropped_caps",
    "/egress",
    "/filesystem",
    "/residual_risk/level",
];

/// Completes "it …"; none if it states what `expected` does.
pub fn misstatement(
    name: &str,
    found: &str,
    expected: &str,
    profile: &Profile<'_>,
) -> Option<String> {
    let read = |content: &str| {
        let mut record: Value =
            yaml::parse(&Text { name: name.into(), content: content.into() }).ok()?;
        let mut body = record.get_mut("hardening_profile").map(Value::take).unwrap_or(record);
        let is_correction = |call: &Value| {
            profile
                .granted
                .items()
                .flat_map(|item| &item.corrections)
                .any(|correction| call == correction.name())
        };
        body.pointer_mut("/seccomp/allowed_syscalls")?
            .as_array_mut()?
            .retain(|call| !is_correction(call));
        Some(body)
    };
    let (Some(found), Some(expected)) = (read(found), read(expected)) else {
        return Some("is not well formed".into());
    };
    if let Some(key) = STATED.iter().find(|key| found.pointer(key) != expected.pointer(key)) {
        return Some(format!("states another {}", key[1..].replace(['_', '/'], " ")));
    }
    // The first release named all who gave any verdict, and wrote no `sign_offs`.
    let signed = profile.reviewers();
    let named = found["reviewers"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let has_spoken =
        |name: &&str| profile.review.events().iter().any(|event| event.reviewer == *name);
    let mut strangers = named.filter(|name| {
        !signed.contains(name) && (found.get("sign_offs").is_some() || !has_spoken(name))
    });
    strangers.next().map(|name| format!("names {name}, who did not sign this profile"))
}
