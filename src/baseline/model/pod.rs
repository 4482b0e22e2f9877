//! What an export needs to know of a Kubernetes workload, and of the cluster around it.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use crate::input::NamedFile;
use crate::posture::{AbsPath, Destination, Protocol};

/// The label that every namespace has, with its name.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub const LONGEST_OBJECT_NAME: usize = 253;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    /// The pod template's labels.
    pub labels: Labels,
    /// What picks its pods in this release and the next. Empty where no label does.
    pub selector: Selector,
    /// The other workloads in the files that `selector` picks too, as `Kind name`.
    pub siblings: Vec<String>,
    /// Whether a workload of another kind has its name and namespace.
    pub has_namesake: bool,
    pub copies: Copies,
    pub container: String,
    /// `containers`, `initContainers` or `ephemeralContainers`.
    pub container_list: String,
    /// The pod's other containers, which a network policy binds too.
    pub other_containers: Vec<String>,
    /// What adds a sidecar to the pod at admission, such as Istio.
    pub injectors: Vec<&'static str>,
    pub has_host_network: bool,
    pub has_further_networks: bool,
    /// The key of the container's old annotation for seccomp. The API server refuses a field that differs from it.
    pub seccomp_annotation: Option<String>,
    /// The container's own, as written.
    pub security_context: serde_json::Value,
    pub runs_as_non_root: bool,
    pub has_volume_group: bool,
    pub unrestricted: Vec<Unrestricted>,
    /// The object that controls it, and so writes its template anew.
    pub owner: Option<ObjectName>,
    pub is_helm_hook: bool,
    /// Whether it is deleted once it has run, as a hook or a Job with a time to live is.
    pub is_passing: bool,
    pub renewal: Renewal,
    pub volume_names: Vec<String>,
    pub mounts: BTreeMap<AbsPath, PodMount>,
    /// The fields of the object's `spec` that its schema requires, such as the selector.
    pub required_fields: BTreeMap<String, serde_json::Value>,
    /// The template's maps and lists with only their merge keys, for a patch that goes by position.
    pub outline: serde_json::Value,
    /// The policies that select the pod for egress today. Policies only add up.
    pub egress_policies: Vec<EgressPolicy>,
    /// For each `Host::Peers` in the egress list, what it stands for.
    pub peers: BTreeMap<String, Peer>,
    pub services: Arc<[ClusterService]>,
    pub manifests: Arc<[Manifest]>,
}

impl Pod {
    /// Whether both are containers of one pod, given that their workloads have one name.
    pub fn is_beside(&self, other: &Self) -> bool {
        (&self.kind, &self.namespace) == (&other.kind, &other.namespace)
            && self.other_containers.contains(&other.container)
    }
}

/// What keeps a pod from Pod Security's `restricted` level.
#[derive(Clone, Debug, PartialEq)]
pub struct Unrestricted {
    pub what: String,
    /// The container whose patch mends it, if any does.
    pub mended_with: Option<String>,
}

/// How a changed template reaches the pods.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Renewal {
    #[default]
    ByItself,
    /// The API server refuses the change.
    WhenCreatedAgain,
    WhenPodsAreDeleted,
}

/// What a workload or a Service can be found by.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectName {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub labels: Labels,
}

pub fn api_group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// How many of a workload's pods run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Copies {
    #[default]
    One,
    Several(u32),
    Autoscaled,
    OnEachNode,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodMount {
    pub volume: String,
    /// The `mountPath` as written, which a patch merges by.
    pub path: String,
    pub is_bidirectional: bool,
    pub is_recursively_readonly: bool,
}

/// A file of Kubernetes objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub file: NamedFile,
    /// Other files hold the base of each of its objects.
    pub is_patch: bool,
    /// Its workloads and Services.
    pub objects: Vec<ObjectName>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EgressPolicy {
    pub kind: String,
    pub name: String,
    pub allowed: Vec<Destination>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterService {
    pub name: String,
    pub namespace: Option<String>,
    /// The namespaces in which the files' own text calls a Service of this name, as in `db.billing`.
    pub called_in: std::collections::BTreeSet<String>,
    /// Empty for a headless one, and where the cluster has yet to pick them.
    pub addresses: Vec<IpAddr>,
    /// Clients connect to its pods themselves, on the pods' own ports.
    pub is_headless: bool,
    /// It is only another name for a host outside.
    pub is_alias: bool,
    pub selector: Labels,
    /// All the labels of its pods, where the files hold their workload.
    pub pod_labels: Option<Labels>,
    pub ports: Vec<ServicePort>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServicePort {
    pub port: u16,
    pub protocol: Protocol,
    pub target: TargetPort,
    /// For a Service without a selector, where the files' endpoints send this port.
    pub endpoints: Vec<Destination>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TargetPort {
    Number(u16),
    /// A name that only the pods define, and their workload is not in the files.
    Name(String),
}

/// The other end of a policy's rule, where that is no address or name.
#[derive(Clone, Debug, PartialEq)]
pub enum Peer {
    /// With no `namespaces`, those in the policy's own namespace.
    Pods { namespaces: Option<Selector>, pods: Selector },
    /// What only Cilium can name, in words and as its rule.
    Cilium { words: String, rule: serde_json::Value },
}

impl Peer {
    /// The pods with these labels, in the named namespace or else the policy's own.
    pub fn labelled(namespace: Option<&str>, labels: &Labels) -> Self {
        let named = |name: &str| Selector::of(&[(NAMESPACE_NAME_LABEL.into(), name.into())].into());
        Self::Pods { namespaces: namespace.map(named), pods: Selector::of(labels) }
    }

    pub fn cilium_entity(entity: &str) -> Self {
        let rule = serde_json::json!({"toEntities": [entity]});
        Self::Cilium { words: format!("the entity {entity}"), rule }
    }

    pub fn cilium_service(name: &str, namespace: Option<&str>) -> Self {
        let mut service = serde_json::json!({"serviceName": name});
        if let Some(namespace) = namespace {
            service["namespace"] = namespace.into();
        }
        Self::Cilium {
            words: format!("the service {name} in {}", namespace.unwrap_or(OWN_NAMESPACE)),
            rule: serde_json::json!({"toServices": [{"k8sService": service}]}),
        }
    }
}

const OWN_NAMESPACE: &str = "its namespace";

/// The same words for both kinds of policy. Review files store them.
impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (namespaces, pods) = match self {
            Self::Cilium { words, .. } => return f.write_str(words),
            Self::Pods { namespaces, pods } => (namespaces, pods),
        };
        let place = match namespaces.as_ref().map(|selector| (selector, selector.0.as_slice())) {
            None => OWN_NAMESPACE.into(),
            Some((_, [])) => "any namespace".into(),
            Some((selector, requirements)) => match requirements {
                [only] if only.key == NAMESPACE_NAME_LABEL => only.value().map(String::from),
                _ => None,
            }
            .unwrap_or_else(|| format!("namespaces {selector}")),
        };
        if pods.0.is_empty() {
            write!(f, "all pods in {place}")
        } else {
            write!(f, "pods {pods} in {place}")
        }
    }
}

/// A label selector. With no requirements it selects everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub key: String,
    /// None asks only whether the label is there.
    pub values: Option<Vec<String>>,
    pub is_negated: bool,
}

impl Requirement {
    /// The one value that it asks for, if it is that plain.
    pub fn value(&self) -> Option<&str> {
        match self.values.as_deref() {
            Some([value]) if !self.is_negated => Some(value),
            _ => None,
        }
    }

    fn holds_for(&self, labels: &Labels) -> bool {
        let is_listed = |value| self.values.as_ref().is_none_or(|values| values.contains(value));
        labels.get(&self.key).is_some_and(is_listed) != self.is_negated
    }
}

impl Selector {
    pub fn of(labels: &Labels) -> Self {
        let requirement = |(key, value): (&String, &String)| Requirement {
            key: key.clone(),
            values: Some(vec![value.clone()]),
            is_negated: false,
        };
        Self(labels.iter().map(requirement).collect())
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.holds_for(labels))
    }

    /// Whether it can select something that has these labels and perhaps others.
    pub fn may_select(&self, labels: &Labels) -> bool {
        self.0.iter().all(|one| !labels.contains_key(&one.key) || one.holds_for(labels))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|Requirement { key, values, is_negated }| {
            let not = if *is_negated { "!" } else { "" };
            values
                .as_ref()
                .map_or(format!("{not}{key}"), |values| format!("{key}{not}={}", values.join("|")))
        });
        f.write_str(&parts.collect::<Vec<_>>().join(","))
    }
}
