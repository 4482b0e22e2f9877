//! One Kubernetes object.

use super::selector;
use crate::baseline::Labels;
use crate::input::Result;
use crate::input::document::Node;

pub const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
/// A container's probes and hooks.
pub const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
const POLICY_KINDS: [&str; 3] =
    ["NetworkPolicy", "CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"];

#[derive(Clone)]
pub struct Object {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub root: Node,
    /// What holds the pod's `metadata` and `spec`, in a kind that has a pod.
    pub template: Option<Node>,
    pub pod_labels: Labels,
}

impl Object {
    pub fn new(root: Node) -> Result<Self> {
        let name = root
            .at("metadata.name")
            .optional_text()?
            .or(root.at("metadata.generateName").optional_text()?);
        let kind = root.get("kind").text()?.to_string();
        let template = template_of(&root);
        Ok(Self {
            kind,
            name: name.unwrap_or_default(),
            namespace: root.at("metadata.namespace").optional_text()?,
            // Bad labels are an error only in the workload that is read.
            pod_labels: selector::labels(&template.at("metadata.labels")).unwrap_or_default(),
            template: template.is_map().then_some(template),
            root,
        })
    }

    /// Such as Calico's GlobalNetworkPolicy, or an AdminNetworkPolicy.
    pub fn is_foreign_policy(&self) -> bool {
        let types = self.root.at("spec.types").texts().unwrap_or_default();
        let bears_on_egress =
            self.root.get("spec").has("egress") || types.iter().any(|kind| kind == "Egress");
        self.kind.ends_with("NetworkPolicy") && !self.is_policy() && bears_on_egress
    }

    pub fn is_policy(&self) -> bool {
        POLICY_KINDS.contains(&self.kind.as_str())
    }

    /// An object that states no namespace may be applied to any.
    pub fn may_share_namespace(&self, other: &Self) -> bool {
        self.namespace.is_none() || other.namespace.is_none() || self.namespace == other.namespace
    }

    pub fn is_a_live_pod(&self) -> bool {
        self.kind == "Pod"
            && !matches!(self.root.at("status.phase").as_text(), Some("Succeeded" | "Failed"))
    }

    fn owners(&self) -> Vec<Node> {
        self.root.at("metadata.ownerReferences").items().unwrap_or_default()
    }

    /// The one of its owner references that is marked as its controller's.
    pub fn controlling_owner(&self) -> Option<Node> {
        self.owners().into_iter().find(|owner| owner.get("controller").is_true().unwrap_or(false))
    }

    /// The kind and name of the object that controls it, or else of its first owner.
    pub fn controller(&self) -> Option<(String, String)> {
        let owner = self.controlling_owner().or_else(|| self.owners().into_iter().next())?;
        Some((owner.get("kind").as_text()?.into(), owner.get("name").as_text()?.into()))
    }

    /// Whether only `helm test` runs it.
    pub fn is_a_test(&self) -> bool {
        let hooks = self.root.at("metadata.annotations").get("helm.sh/hook");
        let is_a_test =
            |hook: &str| ["test", "test-success", "test-failure"].contains(&hook.trim());
        self.template.is_some() && hooks.as_text().is_some_and(|all| all.split(',').all(is_a_test))
    }

    /// Whether a controller made it from another object, as it does a Deployment's pods.
    pub fn is_controlled(&self) -> bool {
        self.controlling_owner().is_some()
    }
}

fn template_of(root: &Node) -> Node {
    match root.get("kind").as_text() {
        Some("Pod") => root.clone(),
        Some("PodTemplate") => root.get("template"),
        Some("CronJob") => root.at("spec.jobTemplate.spec.template"),
        _ => root.at("spec.template"),
    }
}

/// Other kinds have a `spec.template` too, such as a SealedSecret.
pub fn holds_a_pod(root: &Node) -> bool {
    let spec = template_of(root).get("spec");
    CONTAINER_LISTS.iter().any(|list| spec.has(list))
}

/// Adds the document's objects, those of a List among them.
pub fn flatten(document: Node, objects: &mut Vec<Object>) -> Result<()> {
    if document.get("kind").text()?.ends_with("List") && document.has("items") {
        let items = document.get("items").items()?;
        return items.into_iter().try_for_each(|item| flatten(item, objects));
    }
    if document.get("kind").is_null() {
        return Err(document.get("kind").expected("the object's kind, such as Deployment"));
    }
    objects.push(Object::new(document)?);
    Ok(())
}
