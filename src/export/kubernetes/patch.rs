//! A patch for one container of a workload, the claims for its data, and its NetworkPolicy.

use serde_json::json;

use super::pod::{MANAGER, MANAGER_LABEL, Target, object};
use super::{network_policy, spo};
use crate::baseline::Platform;
use crate::derive::phrases::list;
use crate::export::common::mounts::{self, MountPlan, NewMount};
use crate::export::common::notes::{self, Limits};
use crate::export::common::yaml_writer::Node;
use crate::export::{Format, Rendered, Subject};
use crate::input::{Error, Result, visible};

/// A starting point; nothing in the evidence tells how much room the data takes.
const CLAIM_SIZE: &str = "1Gi";

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits) = (subject.profile, Limits::default());
    let target = Target::new(subject, &mut limits);
    let plan = mounts::plan(profile, &mut limits)?;
    if let Some(new) = plan.new.iter().find(|new| new.path.as_str().contains(':')) {
        return Err(Error::new(
            format!("Kubernetes cannot mount at {}, which holds a colon", new.path),
            "reject that item and add its parent directory with `amend`",
        ));
    }
    let mut documents = vec![patch(subject, &target, &plan, &mut limits)];
    let data: Vec<_> = plan.new.iter().filter(|new| !new.is_scratch()).collect();
    documents.extend(data.iter().map(|new| claim(new, &target)));
    documents.push(network_policy::document(profile, &target, &mut limits));

    if !data.is_empty() {
        let paths = list(data.iter().map(|new| new.path));
        limits.add(format!("The claims for {paths} start empty, at {CLAIM_SIZE}, for one node. Copy in what the image has there, and let the workload's user write them (fsGroup)."));
    }
    if matches!(target.pod.kind.as_str(), "Pod" | "Job") {
        limits.add(format!("A running {} cannot be changed; merge the first document into its manifest and create it again.", target.pod.kind));
    }
    limits.add("The runtime keeps /dev/shm and any VOLUME of the image writable.");
    limits.add("The seccomp profile is an object of its own: apply `--format spo` first, or put `--format seccomp` on every node at the localhostProfile path.");
    Ok(limits.above(&documents.join("---\n"), subject, &commands(subject)))
}

/// `patch` reads the first document alone, and the label keeps `apply` off it. Applying a part of an
/// object, even on the server's side, can remove the fields that it leaves out.
pub fn commands(subject: &Subject<'_>) -> String {
    let (target, file) =
        (Target::new(subject, &mut Limits::default()), Format::Kubernetes.file_name());
    let word = |text: &str| shell_words::quote(&visible(text)).into_owned();
    let namespace = target
        .pod
        .namespace
        .as_ref()
        .map(|namespace| format!(" -n {}", word(namespace)))
        .unwrap_or_default();
    let object = word(&format!("{}/{}", target.pod.kind.to_lowercase(), target.name));
    format!(
        "kubectl apply -f {file} -l {MANAGER_LABEL}={MANAGER} && kubectl patch {object}{namespace} --patch-file {file}"
    )
}

fn patch(
    subject: &Subject<'_>,
    target: &Target,
    plan: &MountPlan<'_>,
    limits: &mut Limits,
) -> String {
    let pod = &target.pod;
    let mut container = vec![
        ("name", Node::text(&pod.container)),
        ("securityContext", security_context(subject, limits)),
    ];
    let (mut volume_mounts, mut volumes) = (Vec::new(), Vec::new());
    let is_over_its_own_pod = subject.profile.proposal.baseline.deployment.pod.is_some();
    for existing in &plan.existing {
        match pod.mount_keys.get(&existing.mount.target) {
            Some((name, path)) if existing.changes() => {
                let mount = json!({"name": name, "mountPath": path, "readOnly": existing.readonly});
                volume_mounts.push(Node::from(mount).because(&existing.comment));
            }
            None if !is_over_its_own_pod && !existing.readonly => {
                limits.add(format!(
                    "The baseline's mount at {} must stay writable; give the pod a volume there.",
                    existing.mount.target
                ));
            }
            None if !is_over_its_own_pod => {
                limits.add(format!("The baseline's mount at {} must be read-only; give the pod such a volume there.", existing.mount.target));
            }
            _ => {}
        }
    }
    for new in &plan.new {
        let name = volume_name(new, target);
        volume_mounts.push(
            Node::from(json!({"name": name, "mountPath": new.path.as_str()})).because(&new.comment),
        );
        volumes.push(Node::from(if new.is_scratch() {
            json!({"name": name, "emptyDir": {}})
        } else {
            json!({"name": name, "persistentVolumeClaim": {"claimName": new.volume_name(&target.name)}})
        }));
    }
    container
        .extend((!volume_mounts.is_empty()).then(|| ("volumeMounts", Node::list(volume_mounts))));
    let mut pod_spec = vec![(pod.container_list.as_str(), Node::list([Node::map(container)]))];
    pod_spec.extend((!volumes.is_empty()).then(|| ("volumes", Node::list(volumes))));
    let mut metadata = target.metadata(&target.name);
    if pod.kind == "Pod" {
        metadata["labels"] = json!(pod.labels);
    }
    object(&pod.api_version, &pod.kind, metadata, around_pod_spec(Node::map(pod_spec), target))
}

fn volume_name(new: &NewMount<'_>, target: &Target) -> String {
    let prefixes = [target.pod.container.clone()]
        .into_iter()
        .chain((2..).map(|number| format!("v{number}-{}", target.pod.container)));
    prefixes
        .map(|prefix| new.volume_name(&prefix))
        .find(|name| !target.pod.volume_names.contains(name))
        .unwrap_or_default()
}

/// The object's `spec`, with the fields that its schema requires repeated unchanged.
fn around_pod_spec(pod_spec: Node, target: &Target) -> Node {
    let pod = &target.pod;
    if pod.kind == "Pod" {
        return pod_spec;
    }
    let template =
        Node::map([("metadata", json!({"labels": pod.labels}).into()), ("spec", pod_spec)]);
    let nested = if pod.kind == "CronJob" {
        ("jobTemplate", template.under(&["spec", "template"]))
    } else {
        ("template", template)
    };
    Node::map(
        pod.required_fields
            .iter()
            .map(|(key, value)| (key.as_str(), value.clone().into()))
            .chain([nested]),
    )
}

fn security_context(subject: &Subject<'_>, limits: &mut Limits) -> Node {
    let profile = subject.profile;
    // containerd adds the CAP_ prefix itself, and ignores a name that has it already.
    let kept = notes::capabilities(profile)
        .into_iter()
        .map(|(capability, reason)| Node::text(capability).because(reason));
    let seccomp = json!({"type": "Localhost", "localhostProfile": format!("operator/{}.json", spo::name(subject))});
    let mut context = vec![
        ("privileged", json!(false).into()),
        (
            "allowPrivilegeEscalation",
            Node::from(json!(!profile.granted.no_new_privileges()))
                .because(notes::privileges_reason(profile)),
        ),
        ("capabilities", Node::map([("drop", json!(["ALL"]).into()), ("add", Node::list(kept))])),
        ("readOnlyRootFilesystem", json!(profile.posture.filesystem.readonly).into()),
        ("seccompProfile", Node::from(seccomp).because(notes::seccomp_reasons(profile))),
    ];
    if let Some((uid, gid)) = notes::user_ids(profile, Platform::Kubernetes, limits) {
        context.push(("runAsUser", json!(uid).into()));
        context.extend(gid.map(|gid| ("runAsGroup", json!(gid).into())));
    }
    notes::declare_security_options(profile, limits);
    notes::declare_privileged_mode(profile, limits);
    Node::map(context)
}

fn claim(new: &NewMount<'_>, target: &Target) -> String {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": CLAIM_SIZE}}});
    object(
        "v1",
        "PersistentVolumeClaim",
        target.own_metadata(&new.volume_name(&target.name)),
        spec.into(),
    )
}
