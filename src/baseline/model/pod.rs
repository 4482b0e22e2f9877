//! What an export needs to know of a Kubernetes workload.

use std::collections::BTreeMap;

use crate::posture::AbsPath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    /// The pod template's labels.
    pub labels: BTreeMap<String, String>,
    pub container: String,
    /// `containers`, `initContainers` or `ephemeralContainers`.
    pub container_list: String,
    /// The pod's other containers, which a network policy binds too.
    pub other_containers: Vec<String>,
    pub volume_names: Vec<String>,
    /// For each of the container's mounts, the volume's name and the `mountPath` as written, which a patch merges by.
    pub mount_keys: BTreeMap<AbsPath, (String, String)>,
    /// The fields of the object's `spec` that its schema requires, such as the selector.
    pub required_fields: BTreeMap<String, serde_json::Value>,
    /// The policies that select the pod for egress today, by kind and name. Policies only add up.
    pub egress_policies: Vec<(String, String)>,
    /// For each `Host::Peers` in the egress list, the policy's own peer, for an export to repeat.
    pub peers: BTreeMap<String, serde_json::Value>,
}
