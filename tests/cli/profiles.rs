//! Questions that tests ask of a packet.

use serde_json::Value;

use crate::requests::REQUEST;
use crate::support::{Scratch, strings};

pub fn rationale(profile: &Value) -> &str {
    profile["rationale"].as_str().unwrap()
}

pub fn risk_reason(profile: &Value) -> &str {
    profile["residual_risk"]["reason"].as_str().unwrap()
}

pub fn allows(profile: &Value, call: &str) -> bool {
    strings(&profile["seccomp"]["allowed_syscalls"]).contains(&call)
}

pub fn keeps(profile: &Value, capability: &str) -> bool {
    !strings(&profile["dropped_caps"]).contains(&capability)
}

pub fn draft(scratch: &Scratch) -> Value {
    scratch.run(&["export", REQUEST, "--draft", "--format", "json"]).exits(0).json()["hardening_profile"].take()
}
