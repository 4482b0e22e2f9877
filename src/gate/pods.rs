//! What only a pod is asked: which profile it names, how many share its claims, and in which order its init
//! containers run.

use crate::baseline::{Baseline, Copies, Mount, MountKind, NamedFilter};
use crate::derive::phrases::short_list;
use crate::platform::Instance;
use crate::posture::Axis;

/// A lone profile among the files is not in force merely by lying there, and a name does not show what a
/// cluster holds under it.
pub fn other_filter(found: &mut Baseline, export: &Baseline) -> Option<String> {
    let approved = export.named_filter.as_ref().filter(|_| found.deployment.pod().is_some())?;
    match &found.named_filter {
        Some(NamedFilter { is_given: true, .. }) => None,
        Some(NamedFilter { is_unread: false, path, .. }) if *path == approved.path => None,
        Some(NamedFilter { path, .. }) if *path == approved.path => {
            let clause = format!(
                "names the seccomp profile {path}, whose content is not among the files: add its \
                 ConfigMap (`kubectl get configmaps -n sandbox-harden -o yaml`) or its SeccompProfile"
            );
            // The calls of a filter that was only assumed would be a second, misleading failure.
            found.posture.seccomp = export.posture.seccomp.clone();
            found.unknowns.retain(|unknown| unknown.axis != Some(Axis::Seccomp));
            Some(clause)
        }
        Some(NamedFilter { path, .. }) => Some(format!(
            "names the seccomp profile {path}, which is not among the files, and not {}",
            approved.path
        )),
        None => Some(format!("does not name the approved seccomp profile, {}", approved.path)),
    }
}

/// Its calls are compared like any other's. One that allows less is an earlier release's, as after a rollback.
pub fn stand_in(found: &Baseline, export: &Baseline) -> Option<String> {
    let (own, approved) = found.named_filter.as_ref().zip(export.named_filter.as_ref())?;
    (own.is_given && own.path != approved.path).then(|| {
        format!(
            "It runs under the seccomp profile {}, and not the approved {}.",
            own.path, approved.path
        )
    })
}

/// Each replica had files of its own before the export gave the pod a claim.
pub fn shared_claim(
    instance: &Instance,
    found: &Baseline,
    export: &Baseline,
    reviewed: &Baseline,
) -> Option<String> {
    let (pod, approved) = found.deployment.pod().zip(export.deployment.pod())?;
    let is_ours = |one: &&Mount| {
        one.kind == MountKind::Volume && reviewed.mounts.iter().all(|own| own.target != one.target)
    };
    let paths = Vec::from_iter(export.mounts.iter().filter(is_ours).map(|one| &one.target));
    let is_scaled =
        approved.copies == Copies::One && (pod.copies != Copies::One || instance.has_replicas);
    (is_scaled && !approved.is_helm_hook && !paths.is_empty()).then(|| {
        format!(
            "has several replicas share {}, whose claim was exported for one",
            short_list(paths)
        )
    })
}

/// One that is new or gone is a setting, and is told as that.
pub fn other_order(found: &Baseline, reviewed: &Baseline) -> Option<String> {
    let shared = |one: &Baseline, other: &Baseline| {
        let names = one.init_containers.iter().filter(|name| other.init_containers.contains(name));
        Vec::from_iter(names.cloned())
    };
    let (is, was) = (shared(found, reviewed), shared(reviewed, found));
    (is != was).then(|| {
        format!("runs its init containers in the order {}, not {}", is.join(", "), was.join(", "))
    })
}
