//! A review only grows, so the limits on other files do not hold for it.

use serde_json::json;

use super::*;

#[test]
fn one_past_the_limits_on_bytes_and_values_opens_and_takes_verdicts() {
    let scratch = traced("", &[WRITE_STATE]);
    let values = Vec::from_iter(["cause"].into_iter().chain(["padding"; 1000]));
    let event = |order| {
        json!({
            "version": 2, "time": "2026-01-01T00:00:00Z", "reviewer": "reviewer-b", "action": "note",
            "item": STATE, "fingerprint": "0", "facts": [values], "order": order,
        })
    };
    let lines = String::from_iter((2..1100).map(|order| format!("- {}\n", event(order))));
    assert!(lines.len() > 8 << 20);
    // As a formatter leaves one.
    let spread = format!("- {}\n", format!("{:#}", event(1)).replace('\n', "\n  "));
    scratch.write(REVIEW, spread + &lines).verdict(REQUEST, STATE, "accept", "reviewer-a").exits(0);
    let item = &scratch.items(REQUEST)[STATE];
    assert_eq!(item["status"], "accepted");
    assert_eq!(item["verdicts"].as_array().unwrap().len(), 1100);
}
