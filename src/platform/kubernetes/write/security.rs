//! The container's `securityContext`, and how the pod then stands to Pod Security.

use serde_json::json;

use super::pod::{Controller, Unit};
use super::profile;
use crate::baseline::{ExposureKind, Platform};
use crate::catalog::Capability;
use crate::derive::phrases::list;
use crate::export::limits::Limits;
use crate::export::yaml_writer::Node;
use crate::export::{Subject, privileges, reasons};
use crate::posture::Axis;
use crate::review::Profile;

fn seccomp_profile(subject: &Subject<'_>) -> (&'static str, Node) {
    let path = profile::path(&profile::name(subject));
    let profile = Node::from(json!({"type": "Localhost", "localhostProfile": path}));
    ("seccompProfile", profile.because(reasons::seccomp_reasons(subject.profile)))
}

/// Only calls can be logged, so the rest of the context stays as the baseline has it.
pub fn audit_context(subject: &Subject<'_>, limits: &mut Limits) -> Node {
    limits.add_general(
        "Only calls are logged, to each node's audit log. Kubernetes cannot log capabilities, \
         writes or a NetworkPolicy's refusals, so those stay as the baseline has them.",
    );
    let exposures = &subject.profile.proposal.baseline.exposures;
    if exposures.iter().any(|exposure| exposure.kind == ExposureKind::Privileged) {
        limits.add("A privileged container runs under no seccomp profile, so NOTHING is logged.");
    }
    Node::map([seccomp_profile(subject)])
}

pub fn context(subject: &Subject<'_>, workload: &Controller, limits: &mut Limits) -> Node {
    let profile = subject.profile;
    // containerd adds the CAP_ prefix itself, and ignores a name that has it already.
    let kept = privileges::capabilities(profile)
        .into_iter()
        .map(|(capability, reason)| Node::text(capability).because(reason));
    let escalates = Node::from(json!(!profile.granted.no_new_privileges()));
    let mut context = vec![
        ("privileged", json!(false).into()),
        ("allowPrivilegeEscalation", escalates.because(reasons::privileges_reason(profile))),
        ("capabilities", Node::map([("drop", json!(["ALL"]).into()), ("add", Node::list(kept))])),
        ("readOnlyRootFilesystem", json!(profile.posture.filesystem.readonly).into()),
        seccomp_profile(subject),
    ];
    let stated = privileges::user_ids(profile, Platform::KUBERNETES, limits);
    if let Some((uid, gid)) = stated.or_else(|| recorded_user(profile, workload, limits)) {
        context.push(("runAsUser", json!(uid).into()));
        context.extend(gid.map(|gid| ("runAsGroup", json!(gid).into())));
    }
    if user(profile).is_some_and(|uid| uid != 0) {
        context.push(("runAsNonRoot", json!(true).into()));
    }
    privileges::declare_security_options(profile, limits);
    privileges::declare_privileged_mode(profile, limits);
    declare_idle_capabilities(profile, is_non_root(profile, workload), limits);
    Node::map(context)
}

fn is_non_root(profile: &Profile<'_>, workload: &Controller) -> bool {
    user(profile).map_or(workload.pod.runs_as_non_root, |uid| uid != 0)
}

/// The uid that the container starts as: the baseline's, or else the recording's.
pub fn user(profile: &Profile<'_>) -> Option<u32> {
    profile.proposal.baseline.user.uid.or(profile.proposal.user)
}

/// The kubelet honours `runAsNonRoot` only for a numeric user, and an image may have a named one.
fn recorded_user(
    profile: &Profile<'_>,
    workload: &Controller,
    limits: &mut Limits,
) -> Option<(u32, Option<u32>)> {
    let proposal = profile.proposal;
    let is_settled = proposal.baseline.user.uid.is_some() || workload.pod.runs_as_non_root;
    let uid = proposal.user.filter(|uid| *uid != 0 && !is_settled)?;
    limits.add(format!(
        "The container is set to run as {uid}, the user that the profile was derived for. Where \
         the cluster assigns users, as OpenShift does, take runAsUser out."
    ));
    Some((uid, proposal.group.filter(|_| proposal.baseline.user.gid.is_none())))
}

fn declare_idle_capabilities(profile: &Profile<'_>, is_non_root: bool, limits: &mut Limits) {
    let user = &profile.proposal.baseline.user;
    let is_named = user.uid.is_none() && user.written.as_ref().is_some_and(|name| name != "root");
    let kept = list(profile.posture.capabilities.iter());
    if (is_non_root || is_named) && !kept.is_empty() {
        let text = format!(
            "Kubernetes sets no ambient capabilities, so a user other than root does NOT hold the \
             added {kept}. Give the program that file capability, or run it as root; for a low \
             port, set the sysctl net.ipv4.ip_unprivileged_port_start."
        );
        limits.tighter(Axis::Capabilities, text);
    }
}

/// How the pod stands to the `restricted` level once all of the unit's containers are patched.
pub fn restricted(unit: &Unit<'_>) -> String {
    let workload = unit.workload();
    let unmended = (workload.pod.unrestricted.iter())
        .filter(|fault| !fault.mended_with.as_ref().is_some_and(|name| unit.holds(name)));
    let mut faults = Vec::from_iter(unmended.map(|fault| fault.what.clone()));
    for one in &unit.containers {
        let own = approved_faults(one.subject.profile, &one.workload);
        if workload.pod.other_containers.is_empty() {
            faults.extend(own);
        } else if !own.is_empty() {
            faults.push(format!("in the container {}, {}", one.workload.pod.container, list(own)));
        }
    }
    if !faults.is_empty() {
        format!(
            "The pod does NOT meet Pod Security's `restricted` level, for: {}.",
            faults.join("; ")
        )
    } else if workload.is_placeholder || !workload.pod.injectors.is_empty() {
        "What is patched meets Pod Security's `restricted` level; the rest of the pod is not in the \
         files."
            .into()
    } else {
        "The patched pod meets Pod Security's `restricted` level.".into()
    }
}

fn approved_faults(profile: &Profile<'_>, workload: &Controller) -> Vec<String> {
    let mut faults = Vec::new();
    if !is_non_root(profile, workload) {
        faults.push(match user(profile) {
            Some(_) => "running as root (runAsNonRoot)".into(),
            None => "a user that is not known (runAsNonRoot; state `runtime.user`)".into(),
        });
    }
    let kept = profile.posture.capabilities.iter();
    faults.extend(kept.filter(|one| *one != Capability::NetBindService).map(|one| one.to_string()));
    faults
        .extend((!profile.granted.no_new_privileges()).then(|| "allowPrivilegeEscalation".into()));
    faults
}
