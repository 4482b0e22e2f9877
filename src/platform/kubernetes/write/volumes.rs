//! The mounts, volumes and claims that give a container its approved writable paths.

use serde_json::{Value, json};

use super::pod::{Controller, Object, never_pruned};
use super::security;
use crate::baseline::{Copies, PodMount};
use crate::derive::SHARED_MEMORY;
use crate::derive::phrases::list;
use crate::export::limits::Limits;
use crate::export::mounts::{self, ExistingMount, MountPlan, NewMount};
use crate::export::yaml_writer::Node;
use crate::export::{Mode, Subject};
use crate::input::{Error, Result};
use crate::posture::AbsPath;
use crate::review::Profile;

/// A starting point; nothing in the evidence tells how much room the data takes.
const CLAIM_SIZE: &str = "1Gi";
const STICKY: u32 = 0o1000;

pub struct Claim {
    pub container: String,
    pub path: AbsPath,
    pub volume: String,
    pub object: Object,
}

#[derive(Default)]
pub struct Volumes {
    pub mounts: Vec<Node>,
    pub volumes: Vec<Node>,
    pub claims: Vec<Claim>,
    /// The data paths for which each pod gets a claim of its own, with their container.
    pub passing: Vec<(String, AbsPath)>,
    /// The pod's `fsGroup`, where the patch sets it.
    pub group: Option<u32>,
}

/// Audit mode has the claims too, so that a change of mode leaves no data behind.
pub fn plan(subject: &Subject<'_>, workload: &Controller, limits: &mut Limits) -> Result<Volumes> {
    let profile = subject.profile;
    let plan = match subject.mode {
        Mode::Audit => MountPlan { existing: Vec::new(), ..mounts::unchanged(profile)? },
        Mode::Enforce => mounts::plan(profile, limits)?,
    };
    if let Some(new) = plan.new.iter().find(|new| new.path.as_str().contains(':')) {
        return Err(Error::new(
            format!("Kubernetes cannot mount at {}, which holds a colon", new.path),
            "reject that item and add its parent directory with `amend`",
        ));
    }
    let mut planned = Volumes::default();
    for existing in &plan.existing {
        match workload.pod.mounts.get(&existing.mount.target) {
            Some(mount) => planned.mounts.extend(changed_mount(existing, mount, limits)),
            None if workload.is_placeholder => declare_missing(existing, limits),
            None => {}
        }
    }
    for new in &plan.new {
        let name = volume_name(new.path, workload);
        let mount = json!({"name": name, "mountPath": new.path.as_str()});
        planned.mounts.push(Node::from(mount).because(&new.comment));
        let (kind, source) = if new.is_scratch() {
            let bounded = |size| json!({"sizeLimit": format!("{size}Gi")});
            ("emptyDir", new.grant.most_gib.map_or(json!({}), bounded))
        } else if workload.pod.copies == Copies::One && !workload.pod.is_helm_hook {
            let claim = claim_name(new, workload);
            let mut metadata = workload.own_metadata(&claim);
            // A rollback to a release from before the hardening must not delete the data.
            metadata["annotations"] = never_pruned();
            let (kind, spec) = ("PersistentVolumeClaim", claim_spec().into());
            planned.claims.push(Claim {
                container: workload.pod.container.clone(),
                path: new.path.clone(),
                volume: name.clone(),
                object: Object { api_version: "v1", kind, metadata, spec },
            });
            ("persistentVolumeClaim", json!({"claimName": claim}))
        } else {
            planned.passing.push((workload.pod.container.clone(), new.path.clone()));
            ("ephemeral", json!({"volumeClaimTemplate": {"spec": claim_spec()}}))
        };
        planned.volumes.push(json!({"name": name, kind: source}).into());
    }
    let (scratch, data): (Vec<_>, Vec<_>) = plan.new.iter().partition(|new| new.is_scratch());
    declare_scratch(&scratch, limits);
    if !data.is_empty() {
        planned.group = volume_group(profile, workload);
        declare_claims(&data, workload, planned.group.is_some(), limits);
    }
    if plan.closes_shared_memory {
        let name = volume_name(&AbsPath::root().join(SHARED_MEMORY), workload);
        let mount = json!({"name": name, "mountPath": SHARED_MEMORY, "readOnly": true});
        planned.mounts.push(Node::from(mount).because(mounts::CLOSED_SHARED_MEMORY));
        planned.volumes.push(json!({"name": name, "emptyDir": {}}).into());
    }
    if !profile.proposal.knows_image_volumes && subject.mode == Mode::Enforce {
        limits.add_general(
            "The image's VOLUME paths are not known, and the runtime keeps each writable.",
        );
    }
    Ok(planned)
}

fn claim_spec() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": CLAIM_SIZE}}})
}

/// The API server refuses a pod whose other fields no longer fit the patched ones.
fn changed_mount(
    existing: &ExistingMount<'_>,
    mount: &PodMount,
    limits: &mut Limits,
) -> Option<Node> {
    let mut changed =
        json!({"name": mount.volume, "mountPath": mount.path, "readOnly": existing.readonly});
    if mount.is_bidirectional {
        changed["mountPropagation"] = "HostToContainer".into();
        limits.add(format!(
            "Bidirectional propagation takes a privileged container, so the mount at {} becomes \
             HostToContainer: what the workload mounts there no longer reaches the host.",
            existing.mount.target
        ));
    }
    if mount.is_recursively_readonly && !existing.readonly {
        changed["recursiveReadOnly"] = "Disabled".into();
    }
    (existing.changes() || mount.is_bidirectional)
        .then(|| Node::from(changed).because(&existing.comment))
}

fn declare_missing(existing: &ExistingMount<'_>, limits: &mut Limits) {
    let target = &existing.mount.target;
    let start = format!("The baseline's mount at {target}");
    if existing.readonly {
        limits.looser(
            target,
            format!("{start} must be read-only; give the pod such a volume there."),
        );
    } else {
        limits.tighter(target, format!("{start} must stay writable; give the pod a volume there."));
    }
}

fn volume_name(path: &AbsPath, workload: &Controller) -> String {
    let pod = &workload.pod;
    let numbered = (2..).map(|number| format!("v{number}-{}", pod.container));
    let prefixes = [pod.container.clone()].into_iter().chain(numbered);
    let mut names = prefixes.map(|prefix| mounts::volume_name(&prefix, path));
    names.find(|name| !pod.volume_names.contains(name)).unwrap_or_default()
}

/// A claim holds data, so its name changes only where two would otherwise share it.
fn claim_name(new: &NewMount<'_>, workload: &Controller) -> String {
    let pod = &workload.pod;
    let kind = pod.has_namesake.then_some(pod.kind.as_str());
    let is_first = pod.outline["spec"]["containers"][0]["name"] == pod.container;
    let container = (!is_first && !workload.is_placeholder).then_some(pod.container.as_str());
    let parts: Vec<_> = [workload.name.as_str()].into_iter().chain(kind).chain(container).collect();
    new.volume_name(&parts.join("-"))
}

/// A new claim belongs to root. `fsGroup` changes the files of every volume, so it is set only
/// where the pod has no others.
fn volume_group(profile: &Profile<'_>, workload: &Controller) -> Option<u32> {
    let pod = &workload.pod;
    let is_free = pod.volume_names.is_empty() && !pod.has_volume_group;
    let uid = security::user(profile).filter(|uid| *uid != 0 && is_free)?;
    Some(profile.proposal.group.filter(|gid| *gid != 0).unwrap_or(uid))
}

fn declare_scratch(scratch: &[&NewMount<'_>], limits: &mut Limits) {
    if !scratch.is_empty() {
        limits.add_general("An emptyDir cannot be noexec, and without a sizeLimit the node's disk is its only bound.");
    }
    let is_sticky = |new: &&NewMount<'_>| match new.grant.ownership {
        Some(ownership) => ownership.mode & STICKY != 0,
        None => ["/tmp", "/var/tmp"].contains(&new.path.as_str()),
    };
    if scratch.iter().any(is_sticky) {
        limits.add_general(
            "An emptyDir has mode 0777, without the sticky bit of a folder such as /tmp. A \
             program that checks, such as Ruby's Dir.tmpdir, refuses it: run `chmod +t` on it as \
             root in an init container, or point TMPDIR at a folder that the workload makes in it.",
        );
    }
}

fn declare_claims(
    data: &[&NewMount<'_>],
    workload: &Controller,
    sets_group: bool,
    limits: &mut Limits,
) {
    let (pod, paths) = (&workload.pod, list(data.iter().map(|new| new.path)));
    let owner = if sets_group || pod.has_volume_group {
        ""
    } else {
        ", and let the workload's user write them (fsGroup)"
    };
    limits.add(format!(
        "The claims for {paths} start empty, at {CLAIM_SIZE}, for one node. Copy in what the image \
         has there{owner}. What a pod wrote there without a volume is LOST when it is replaced, so \
         save that first with `kubectl cp`."
    ));
    let several = match pod.copies {
        // A hook may run before the release's other objects exist.
        _ if pod.is_helm_hook => "Each run of the hook".into(),
        Copies::One => {
            return limits.add_general(
                "One claim serves one pod: before you add replicas, export anew. On several nodes, \
                 a Deployment with a claim needs `strategy: {type: Recreate}`.",
            );
        }
        Copies::Several(count) => format!("Each of the {count} replicas"),
        Copies::Autoscaled => "Each replica".into(),
        Copies::OnEachNode => "The replica on each node".into(),
    };
    let lasting = if pod.kind == "StatefulSet" {
        "move it to volumeClaimTemplates, which takes creating the StatefulSet again"
    } else {
        "use a StatefulSet's volumeClaimTemplates"
    };
    limits.add(format!(
        "{several} gets a claim of its own for {paths}. That claim is deleted with its pod, as the \
         container's own files are today; to keep the data, {lasting}."
    ));
}
