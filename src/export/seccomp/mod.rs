//! The seccomp profile, flattened to plain OCI form: containerd ignores Docker's `includes` and `archMap`.

mod audit;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::text::pretty_json;
use super::{Mode, Rendered, Subject};
use crate::catalog::{Arch, Syscall};
use crate::posture::{Action, FilterRule, Seccomp, Test};

/// The filter that an export loads.
pub fn filter(subject: &Subject<'_>) -> Seccomp {
    match subject.mode {
        Mode::Enforce => subject.profile.posture.seccomp.clone(),
        Mode::Audit => audit::filter(subject.profile),
    }
}

/// The profile as a file of its own.
pub fn file(subject: &Subject<'_>) -> Rendered {
    let profile = subject.profile;
    let mut limits = vec![
        "A seccomp profile holds calls only; capabilities, egress and writable paths need \
         another export."
            .to_string(),
    ];
    if subject.mode == Mode::Audit {
        limits.insert(0, audit::NOTICE.into());
    } else if profile.granted.no_new_privileges() {
        limits.push(
            "No-new-privileges must be set, or the container runtime's own calls are refused and the workload does \
             not start."
                .into(),
        );
    }
    let mut value = to_json(&filter(subject), profile.proposal.arch);
    // Docker and Podman have room for a comment on a rule, and the other runtimes ignore it.
    if let Some(first_rule) = value.pointer_mut("/syscalls/0") {
        first_rule["comment"] = profile
            .warning()
            .into_iter()
            .chain(limits.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join(" ")
            .into();
    }
    Rendered::new(pretty_json(&value), limits)
}

pub fn to_json(filter: &Seccomp, arch: Arch) -> Value {
    let mut value = json!({"defaultAction": action_name(filter.default)});
    if let Action::Errno(number) = filter.default {
        value["defaultErrnoRet"] = number.into();
    }
    value["architectures"] = json!(arch.seccomp_names());
    value["syscalls"] = rules(filter).into();
    value
}

/// Calls with the same action and conditions share a rule.
pub fn rules(filter: &Seccomp) -> Vec<Value> {
    let mut groups: BTreeMap<FilterRule, Vec<Syscall>> = BTreeMap::new();
    for (call, rule) in filter.rules() {
        groups.entry(rule).or_default().push(call);
    }
    let to_rule = |(FilterRule { action, when }, calls): (FilterRule, Vec<Syscall>)| {
        let mut rule = json!({
            "names": calls.iter().map(|call| call.name()).collect::<Vec<_>>(),
            "action": action_name(action),
        });
        if let Action::Errno(number) = action {
            rule["errnoRet"] = number.into();
        }
        let conditions: Vec<_> = when.tests().map(condition).collect();
        if !conditions.is_empty() {
            rule["args"] = conditions.into();
        }
        rule
    };
    groups.into_iter().map(to_rule).collect()
}

fn condition((index, test): (usize, Test)) -> Value {
    let (operator, value) = match test {
        Test::Eq(value) => ("SCMP_CMP_EQ", value),
        Test::Ne(value) => ("SCMP_CMP_NE", value),
        Test::Lt(value) => ("SCMP_CMP_LT", value),
        Test::Le(value) => ("SCMP_CMP_LE", value),
        Test::Gt(value) => ("SCMP_CMP_GT", value),
        Test::Ge(value) => ("SCMP_CMP_GE", value),
        Test::Masked { mask, value } => {
            return json!({"index": index, "value": mask, "valueTwo": value, "op": "SCMP_CMP_MASKED_EQ"});
        }
    };
    json!({"index": index, "value": value, "op": operator})
}

pub fn action_name(action: Action) -> &'static str {
    match action {
        Action::Allow => "SCMP_ACT_ALLOW",
        Action::Log => "SCMP_ACT_LOG",
        Action::Trace => "SCMP_ACT_TRACE",
        Action::Notify => "SCMP_ACT_NOTIFY",
        Action::Errno(_) => "SCMP_ACT_ERRNO",
        Action::Trap => "SCMP_ACT_TRAP",
        Action::KillThread => "SCMP_ACT_KILL",
        Action::KillProcess => "SCMP_ACT_KILL_PROCESS",
    }
}
