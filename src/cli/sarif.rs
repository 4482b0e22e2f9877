//! `check`'s failures and notes as SARIF 2.1.0, which code scanning services show beside the files.

use std::path::Path;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::derive::phrases::list;
use crate::gate::{Failure, GateRule, Outcome};

pub fn report(Outcome { failures, notes }: &Outcome) -> Value {
    let rules: Vec<_> = GateRule::iter()
        .map(|rule| json!({"id": rule.to_string(), "shortDescription": {"text": rule.about()}}))
        .collect();
    let results = failures.iter().map(|failure| {
        json!({
            "ruleId": failure.rule.to_string(),
            "level": "error",
            "message": {"text": message(failure)},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri(&failure.file)},
                "region": {"startLine": 1},
            }}],
        })
    });
    // As results they would be alerts, and a gate that passes has none.
    let notifications = notes.iter().map(|(note, workloads)| {
        let text = match workloads {
            [] => note.text.clone(),
            names => format!("{}: {}", list(names), note.text),
        };
        json!({"descriptor": {"id": note.id.to_string()}, "level": "note", "message": {"text": unlinked(&text)}})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": results.collect::<Vec<_>>(),
            "invocations": [{
                "executionSuccessful": failures.iter().all(|one| one.rule != GateRule::Unreadable),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
        }],
    })
}

fn uri(file: &Path) -> String {
    let path = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(encode).collect()
}

fn message(failure: &Failure) -> String {
    unlinked(&format!("{}. Next: {}", failure.message.trim_end_matches('.'), failure.next))
}

/// Square brackets would make a link of users' text.
fn unlinked(text: &str) -> String {
    text.replace('[', "\\[").replace(']', "\\]")
}
