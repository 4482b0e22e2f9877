//! What a workload's object and its neighbours tell an export: how to find, patch and select its pods.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::object::{CONTAINER_LISTS, Object};
use super::{restricted, selector};
use crate::baseline::{Copies, ObjectName, Pod, PodMount, Renewal, api_group};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::AbsPath;

/// Each injector, with the labels or annotations of a pod or its namespace that switch it.
const INJECTORS: [(&str, &[&str]); 8] = [
    ("Istio", &["sidecar.istio.io/inject", "istio-injection", "istio.io/rev"]),
    ("Linkerd", &["linkerd.io/inject"]),
    ("Consul", &["consul.hashicorp.com/connect-inject"]),
    ("Kuma", &["kuma.io/sidecar-injection"]),
    ("Dapr", &["dapr.io/enabled"]),
    ("Vault", &["vault.hashicorp.com/agent-inject"]),
    ("OpenTelemetry", &["sidecar.opentelemetry.io/inject"]),
    ("Jaeger", &["sidecar.jaegertracing.io/inject"]),
];

/// The annotations by which Multus and GKE give a pod further network interfaces.
const FURTHER_NETWORKS: [&str; 2] = ["k8s.v1.cni.cncf.io/networks", "networking.gke.io/interfaces"];

/// One container of one workload.
pub struct PodContainer<'a> {
    pub object: &'a Object,
    pub template: &'a Node,
    pub list: &'static str,
    pub container: Node,
}

fn names(list: &Node, path: &str) -> Result<Vec<String>> {
    list.items()?.iter().map(|item| Ok(item.at(path).text()?.to_string())).collect()
}

/// None unless it is a workload or a Service.
pub fn name_of(object: &Object) -> Option<ObjectName> {
    (object.template.is_some() || object.kind == "Service").then(|| ObjectName {
        group: group_of(&object.root),
        kind: object.kind.clone(),
        name: object.name.clone(),
        namespace: object.namespace.clone(),
        labels: selector::labels(&object.root.at("metadata.labels")).unwrap_or_default(),
    })
}

fn group_of(object: &Node) -> String {
    api_group(object.get("apiVersion").as_text().unwrap_or_default()).into()
}

impl PodContainer<'_> {
    pub fn spec(&self, key: &str) -> Node {
        self.template.get("spec").get(key)
    }

    pub fn own(&self, key: &str) -> Node {
        self.container.get("securityContext").get(key)
    }

    /// The container's value, or else the pod's.
    pub fn inherited(&self, key: &str) -> Node {
        if self.own(key).is_null() { self.spec("securityContext").get(key) } else { self.own(key) }
    }

    /// The annotation `PREFIX/CONTAINER`.
    pub fn own_annotation(&self, prefix: &str) -> Node {
        let name = self.container.get("name");
        let key = format!("{prefix}/{}", name.as_text().unwrap_or_default());
        self.template.at("metadata.annotations").get(&key)
    }

    pub fn pod(&self, objects: &[&Object]) -> Result<Pod> {
        let (object, spec) = (self.object, self.object.root.get("spec"));
        let container = self.container.get("name").text()?.to_string();
        let mut other_containers = Vec::new();
        for list in CONTAINER_LISTS {
            other_containers.extend(names(&self.spec(list), "name")?);
        }
        other_containers.retain(|name| *name != container);
        let labels = selector::labels(&self.template.at("metadata.labels"))?;
        let selector = selector::lasting(&spec.get("selector"), &labels)?;
        let others = || {
            objects.iter().filter(|other| {
                other.template.is_some()
                    && !std::ptr::eq(**other, object)
                    && !other.is_controlled()
                    && object.may_share_namespace(other)
            })
        };
        let siblings =
            others().filter(|other| !selector.0.is_empty() && selector.selects(&other.pod_labels));
        let claims = names(&spec.get("volumeClaimTemplates"), "metadata.name")?;
        let required_fields = ["selector", "serviceName", "schedule"]
            .into_iter()
            .filter(|key| spec.has(key))
            .map(|key| (key.to_string(), spec.get(key).to_json()));
        let is_annotated = |key: &&str| {
            let value = self.template.at("metadata.annotations").get(key);
            value.as_text().is_some_and(|value| !value.trim().is_empty())
        };
        let old_filter = self.own_annotation("container.seccomp.security.alpha.kubernetes.io");
        let annotations = object.root.at("metadata.annotations");
        let is_helm_hook = annotations.has("helm.sh/hook");
        Ok(Pod {
            has_further_networks: FURTHER_NETWORKS.iter().any(is_annotated),
            seccomp_annotation: old_filter.as_text().map(|_| old_filter.key.to_string()),
            api_version: object.root.get("apiVersion").text()?.into(),
            kind: object.kind.clone(),
            namespace: object.namespace.clone(),
            siblings: siblings.map(|other| format!("{} {}", other.kind, other.name)).collect(),
            has_namesake: others().any(|other| other.name == object.name),
            labels,
            selector,
            copies: self.copies(objects),
            unrestricted: restricted::faults(self.template),
            owner: self.owner(),
            is_helm_hook,
            is_passing: is_helm_hook
                || annotations.has("argocd.argoproj.io/hook")
                || spec.has("ttlSecondsAfterFinished"),
            renewal: self.renewal(),
            container,
            container_list: self.list.into(),
            other_containers,
            injectors: self.injectors(objects),
            has_host_network: self.spec("hostNetwork").is_true()?,
            security_context: self.container.get("securityContext").to_json(),
            runs_as_non_root: self.inherited("runAsNonRoot").is_true()?,
            has_volume_group: !self.spec("securityContext").get("fsGroup").is_null(),
            volume_names: [names(&self.spec("volumes"), "name")?, claims].concat(),
            mounts: self.mounts()?,
            required_fields: required_fields.collect(),
            outline: outline(self.template, ""),
            ..Pod::default()
        })
    }

    fn mounts(&self) -> Result<BTreeMap<AbsPath, PodMount>> {
        let mut mounts = BTreeMap::new();
        for listed in self.container.get("volumeMounts").items()? {
            let Some(volume) = listed.get("name").optional_text()? else { continue };
            let mount = PodMount {
                volume,
                path: listed.get("mountPath").text()?.into(),
                is_bidirectional: listed.get("mountPropagation").text()? == "Bidirectional",
                is_recursively_readonly: ["Enabled", "IfPossible"]
                    .contains(&listed.get("recursiveReadOnly").text()?),
            };
            mounts.insert(AbsPath::root().join(&mount.path), mount);
        }
        Ok(mounts)
    }

    fn owner(&self) -> Option<ObjectName> {
        let owner = self.object.controlling_owner()?;
        Some(ObjectName {
            group: group_of(&owner),
            kind: owner.get("kind").as_text()?.into(),
            name: owner.get("name").as_text()?.into(),
            namespace: self.object.namespace.clone(),
            ..ObjectName::default()
        })
    }

    fn renewal(&self) -> Renewal {
        let waits = self.object.root.at("spec.updateStrategy.type").as_text() == Some("OnDelete");
        match self.object.kind.as_str() {
            "Pod" | "Job" => Renewal::WhenCreatedAgain,
            "ReplicaSet" | "ReplicationController" => Renewal::WhenPodsAreDeleted,
            _ if waits => Renewal::WhenPodsAreDeleted,
            _ => Renewal::ByItself,
        }
    }

    fn is_knative(&self) -> bool {
        let version = self.object.root.get("apiVersion");
        version.as_text().is_some_and(|version| version.starts_with("serving.knative.dev/"))
    }

    fn copies(&self, objects: &[&Object]) -> Copies {
        let scales_it = |other: &&Object| {
            let target = other.root.at("spec.scaleTargetRef");
            target.get("name").as_text() == Some(&self.object.name)
                && target.get("kind").as_text().is_none_or(|kind| kind == self.object.kind)
                && other.may_share_namespace(self.object)
                && other.root.at("spec.maxReplicas").as_text() != Some("1")
        };
        let count = ["spec.replicas", "spec.parallelism", "spec.jobTemplate.spec.parallelism"]
            .into_iter()
            .find_map(|path| self.object.root.at(path).number().ok()?);
        match count {
            _ if self.object.kind == "DaemonSet" => Copies::OnEachNode,
            Some(count @ 2..) => Copies::Several(count),
            _ if self.is_knative() || objects.iter().any(scales_it) => Copies::Autoscaled,
            _ => Copies::One,
        }
    }

    /// The sidecar injectors that apply to the pod.
    /// The pod's labels and annotations override its namespace's.
    fn injectors(&self, objects: &[&Object]) -> Vec<&'static str> {
        let is_own_namespace = |other: &&&Object| {
            other.kind == "Namespace"
                && self.object.namespace.as_ref().is_none_or(|name| *name == other.name)
        };
        let namespaces = objects.iter().filter(is_own_namespace).map(|namespace| &namespace.root);
        let holders: Vec<_> = ([self.template].into_iter().chain(namespaces))
            .flat_map(|holder| ["metadata.labels", "metadata.annotations"].map(|at| holder.at(at)))
            .collect();
        let is_on = |keys: &[&str]| {
            let mut values =
                holders.iter().flat_map(|holder| keys.iter().map(|key| holder.get(key)));
            let first = values.find_map(|value| value.as_text().map(str::to_lowercase));
            first.is_some_and(|value| !["false", "disabled", "off", "no"].contains(&value.as_str()))
        };
        let switched = INJECTORS.iter().filter(|(_, keys)| is_on(keys)).map(|(name, _)| *name);
        switched.chain(self.is_knative().then_some("Knative")).collect()
    }
}

/// The maps and lists that a patch reaches into. Of the values it keeps only the merge keys.
fn outline(node: &Node, key: &str) -> Value {
    let inner: &[&str] = match key {
        "" => &["metadata", "spec"],
        "metadata" => &["labels", "annotations"],
        "spec" => &["securityContext", "volumes", "containers", "initContainers"],
        "containers" | "initContainers" => &["name", "securityContext", "volumeMounts"],
        "volumes" => &["name"],
        "volumeMounts" => &["mountPath"],
        _ => &[],
    };
    if let Some(text) = node.as_text() {
        json!(text)
    } else if node.is_map() {
        let present = inner.iter().filter(|key| !node.get(key).is_null());
        Value::Object(present.map(|key| (key.to_string(), outline(&node.get(key), key))).collect())
    } else {
        node.items().unwrap_or_default().iter().map(|item| outline(item, key)).collect()
    }
}
