//! Runs a seccomp profile's JSON on one call, sharing no code with the product.

use serde_json::Value;

fn holds(condition: &Value, arguments: [u64; 2]) -> bool {
    let (argument, value) = (
        arguments[condition["index"].as_u64().unwrap() as usize],
        condition["value"].as_u64().unwrap(),
    );
    match condition["op"].as_str().unwrap().trim_start_matches("SCMP_CMP_") {
        "EQ" => argument == value,
        "NE" => argument != value,
        "LT" => argument < value,
        "LE" => argument <= value,
        "GT" => argument > value,
        "GE" => argument >= value,
        _ => argument & value == condition["valueTwo"].as_u64().unwrap_or(0),
    }
}

fn conditions(rule: &Value) -> &[Value] {
    rule["args"].as_array().map_or(&[], Vec::as_slice)
}

/// runc makes alternatives of a rule's conditions when two of them test one argument.
fn matches(rule: &Value, arguments: [u64; 2]) -> bool {
    match conditions(rule) {
        [first, second] if first["index"] == second["index"] => {
            holds(first, arguments) || holds(second, arguments)
        }
        all => all.iter().all(|condition| holds(condition, arguments)),
    }
}

/// Every action that the call could get: libseccomp picks among conditions that overlap.
pub fn actions<'a>(profile: &'a Value, call: &str, arguments: [u64; 2]) -> Vec<&'a str> {
    let action = |value: &'a Value| value.as_str().unwrap();
    let default = action(&profile["defaultAction"]);
    let is_default = |rule: &Value| {
        rule["action"] == default
            && rule["errnoRet"].as_u64().unwrap_or(1)
                == profile["defaultErrnoRet"].as_u64().unwrap_or(1)
    };
    let names = |rule: &&Value| rule["names"].as_array().unwrap().iter().any(|name| name == call);
    let rules: Vec<_> = profile["syscalls"]
        .as_array()
        .unwrap()
        .iter()
        .filter(names)
        .filter(|rule| !is_default(rule))
        .collect();
    if let Some(rule) = rules.iter().find(|rule| conditions(rule).is_empty()) {
        return vec![action(&rule["action"])];
    }
    let matching: Vec<_> = rules
        .iter()
        .filter(|rule| matches(rule, arguments))
        .map(|rule| action(&rule["action"]))
        .collect();
    if matching.is_empty() { vec![default] } else { matching }
}

pub fn lets_run(action: &str) -> bool {
    ["SCMP_ACT_ALLOW", "SCMP_ACT_LOG"].contains(&action)
}
