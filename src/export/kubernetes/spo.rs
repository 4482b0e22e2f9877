//! A SeccompProfile for the Security Profiles Operator.

use serde_json::json;

use crate::export::common::notes::{self, Limits};
use crate::export::common::seccomp;
use crate::export::common::yaml_writer::Node;
use crate::export::{Format, Rendered, Subject};
use crate::input::{Error, Result};
use crate::posture::{Action, Test};

/// The one version that releases before and after 1.0 both serve.
const API_VERSION: &str = "security-profiles-operator.x-k8s.io/v1beta1";

/// The profile's name. It is cluster-wide, so it carries the namespace.
pub fn name(subject: &Subject<'_>) -> String {
    let pod = subject.profile.proposal.baseline.deployment.pod.as_ref();
    let namespace = pod.and_then(|pod| pod.namespace.as_deref());
    let container =
        pod.map(|pod| pod.container.as_str()).filter(|container| *container != subject.name);
    crate::export::common::text::slug(
        &[namespace, Some(&subject.name), container]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("-"),
    )
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits) = (subject.profile, Limits::default());
    let filter = &profile.posture.seccomp;
    let is_too_large = |(_, test): (usize, Test)| {
        let (Test::Eq(value)
        | Test::Ne(value)
        | Test::Lt(value)
        | Test::Le(value)
        | Test::Gt(value)
        | Test::Ge(value)
        | Test::Masked { mask: value, .. }) = test;
        i64::try_from(value).is_err()
    };
    if let Some((call, _)) = filter.rules().find(|(_, rule)| rule.when.tests().any(is_too_large)) {
        return Err(Error::new(
            format!("the operator's signed numbers cannot state the limits on {call}"),
            "put the seccomp format's file on the nodes",
        ));
    }
    limits.holds_only("calls", &["capabilities", "egress", "writable paths"]);
    if matches!(filter.default, Action::Errno(2..)) {
        limits.add(format!(
            "The operator has no default error number, so refused calls get EPERM in place of {}.",
            filter.default
        ));
    }
    if profile.granted.no_new_privileges() {
        limits.add("The container must set allowPrivilegeEscalation: false, as the kubernetes format does, or it does not start.");
    }
    let spec = Node::map([
        ("defaultAction", Node::text(seccomp::action_name(filter.default))),
        ("architectures", json!([profile.proposal.arch.seccomp_name()]).into()),
        (
            "syscalls",
            Node::from(json!(seccomp::rules(filter))).because(notes::seccomp_reasons(profile)),
        ),
    ]);
    let document =
        super::pod::object(API_VERSION, "SeccompProfile", json!({"name": name(subject)}), spec);
    Ok(limits.above(&document, subject, &super::pod::how_to_apply(Format::Spo)))
}
