//! `check`'s failures as SARIF 2.1.0, which code scanning services show beside the files.

use std::path::Path;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::gate::{Failure, GateRule};

pub fn report(failures: &[Failure]) -> Value {
    let rules: Vec<_> = GateRule::iter()
        .map(|rule| json!({"id": rule.to_string(), "shortDescription": {"text": rule.about()}}))
        .collect();
    let results = failures.iter().map(|failure| {
        json!({
            "ruleId": failure.rule.to_string(),
            "level": "error",
            // Brackets would make a link of users' text.
            "message": {"text": message(failure)},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri(&failure.file)},
                "region": {"startLine": 1},
            }}],
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": results.collect::<Vec<_>>(),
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

/// Square brackets would start a link.
fn message(failure: &Failure) -> String {
    let text = format!("{}. Next: {}", failure.message.trim_end_matches('.'), failure.next);
    text.replace('[', "\\[").replace(']', "\\]")
}
