//! Label selectors, and which labels of a pod last.

use crate::baseline::{Labels, NAMESPACE_NAME_LABEL, Peer, Requirement, Selector};
use crate::input::Result;
use crate::input::document::Node;

/// Cilium's label for a pod's namespace, and its prefix for that namespace's labels.
pub const CILIUM_NAMESPACE: &str = "io.kubernetes.pod.namespace";
pub const CILIUM_NAMESPACE_LABELS: &str = "io.cilium.k8s.namespace.labels.";

/// A controller gives these to one revision, one run or one pod.
const GENERATED: [&str; 9] = [
    "pod-template-hash",
    "pod-template-generation",
    "rollouts-pod-template-hash",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "job-completion-index",
    "pod-name",
    "pod-index",
];

/// Words in the name of a label that changes with each release.
const OF_A_RELEASE: [&str; 12] = [
    "version",
    "chart",
    "revision",
    "commit",
    "sha",
    "hash",
    "checksum",
    "build",
    "tag",
    "date",
    "timestamp",
    "rollme",
];

fn without_prefix(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

pub fn is_generated(key: &str) -> bool {
    GENERATED.contains(&without_prefix(key))
}

pub fn is_of_a_release(key: &str) -> bool {
    let key = key.to_lowercase();
    key.starts_with("checksum/")
        || without_prefix(&key).split(['-', '_', '.']).any(|word| OF_A_RELEASE.contains(&word))
}

pub fn labels(node: &Node) -> Result<Labels> {
    let entries = node.entries()?;
    entries.iter().map(|label| Ok((label.key.to_string(), label.text()?.to_string()))).collect()
}

pub fn read(selector: &Node) -> Result<Selector> {
    let bare = |key: &str| key.trim_start_matches("k8s:").trim_start_matches("any:").to_string();
    if let Some(stray) = selector
        .entries()?
        .iter()
        .find(|entry| !["matchLabels", "matchExpressions"].contains(&&*entry.key))
    {
        return Err(stray.error(
            format!("a selector has no key `{}`", stray.key),
            "put labels under `matchLabels`",
        ));
    }
    let Selector(mut requirements) = Selector::of(&labels(&selector.get("matchLabels"))?);
    for expression in selector.get("matchExpressions").items()? {
        let values = Some(expression.get("values").texts()?);
        let (values, is_negated) = match expression.get("operator").text()? {
            "In" => (values, false),
            "NotIn" => (values, true),
            "Exists" => (None, false),
            "DoesNotExist" => (None, true),
            _ => {
                let operator = expression.get("operator");
                return Err(operator.expected("In, NotIn, Exists or DoesNotExist"));
            }
        };
        let key = expression.get("key").text()?.into();
        requirements.push(Requirement { key, values, is_negated });
    }
    requirements.iter_mut().for_each(|requirement| requirement.key = bare(&requirement.key));
    requirements.sort();
    Ok(Selector(requirements))
}

/// A selector that stays valid across releases: the workload's own, which is immutable, or else one made
/// of its stable labels.
pub fn lasting(own: &Node, pod_labels: &Labels) -> Result<Selector> {
    let is_structured = own.has("matchLabels") || own.has("matchExpressions");
    // A ReplicationController's is a plain map, and a custom kind's may be anything.
    let mut selector =
        if is_structured { read(own)? } else { Selector::of(&labels(own).unwrap_or_default()) };
    selector.0.retain(|requirement| !is_generated(&requirement.key));
    if selector.0.is_empty() || !selector.selects(pod_labels) {
        selector = Selector::of(pod_labels);
        selector.0.retain(|one| !is_generated(&one.key) && !is_of_a_release(&one.key));
    }
    Ok(selector)
}

/// Whether it asks about labels that Cilium derives from other objects, which the files lack.
pub fn needs_cluster(selector: &Selector) -> bool {
    selector.0.iter().any(|requirement| requirement.key.starts_with("io.cilium.k8s."))
}

/// The pods of a `toEndpoints` entry. Cilium keeps it to the policy's namespace unless it asks about
/// namespaces itself, or the policy has none.
pub fn cilium_peer(selector: Selector, is_clusterwide: bool) -> Peer {
    let (mut namespaces, mut pods) = (Vec::new(), Vec::new());
    for requirement in selector.0 {
        let key = match requirement.key.strip_prefix(CILIUM_NAMESPACE_LABELS) {
            None if requirement.key == CILIUM_NAMESPACE => Some(NAMESPACE_NAME_LABEL),
            key => key,
        };
        match key.map(String::from) {
            Some(key) => namespaces.push(Requirement { key, ..requirement }),
            None => pods.push(requirement),
        }
    }
    let leaves_own = is_clusterwide || !namespaces.is_empty();
    // Every namespace has a name.
    namespaces
        .retain(|one| one.key != NAMESPACE_NAME_LABEL || one.values.is_some() || one.is_negated);
    namespaces.sort();
    Peer::Pods { namespaces: leaves_own.then_some(Selector(namespaces)), pods: Selector(pods) }
}
