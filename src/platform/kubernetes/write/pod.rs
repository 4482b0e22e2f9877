//! What the Kubernetes formats share: the pod that they are for, and how an object is written.

use serde_json::{Value, json};

use crate::baseline::{Labels, Pod, Selector};
use crate::catalog::WorkloadClass;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::text::{slug, unique_name};
use crate::export::yaml_writer::Node;

pub const MANAGER_LABEL: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "sandbox-harden";
const OWN_LABEL: &str = "sandbox-harden/workload";

/// The groups whose kinds `kubectl patch` can merge by name.
const BUILT_IN_GROUPS: [&str; 3] = ["", "apps", "batch"];

pub struct Controller {
    pub name: String,
    pub pod: Pod,
    /// The baseline is of another platform.
    pub is_placeholder: bool,
}

impl Controller {
    /// The baseline's pod, or a likely one that the limits call a placeholder.
    pub fn new(subject: &Subject<'_>, limits: &mut Limits) -> Self {
        let Some(pod) = subject.profile.proposal.baseline.deployment.pod() else {
            return Self::placeholder(subject, limits);
        };
        let mut pod = pod.clone();
        // With no label to select it by, a policy would bind every pod in the namespace.
        if pod.selector.0.is_empty() {
            let value = slug(&subject.name);
            limits.add(format!(
                "The pod has no labels that last, so the policy selects {OWN_LABEL}={value}, which \
                 the kubernetes format adds."
            ));
            pod.labels = [(OWN_LABEL.into(), value)].into();
            pod.selector = Selector::of(&pod.labels);
        }
        Self { name: subject.name.clone(), pod, is_placeholder: false }
    }

    fn placeholder(subject: &Subject<'_>, limits: &mut Limits) -> Self {
        let name = slug(unique_name(subject));
        let labels = Labels::from([("app".to_string(), name.clone())]);
        let runs_to_an_end = matches!(
            subject.profile.proposal.workload.class,
            Some(WorkloadClass::BatchJob | WorkloadClass::Cli)
        );
        let (api_version, kind) =
            if runs_to_an_end { ("batch/v1", "Job") } else { ("apps/v1", "Deployment") };
        limits.add(format!(
            "The baseline is no Kubernetes workload, so the {kind} {name}, its container and the \
             label app={name} are placeholders; put in the real ones. The names of its claims and \
             policy must be unique in the namespace."
        ));
        let required =
            (!runs_to_an_end).then(|| ("selector".to_string(), json!({"matchLabels": labels})));
        let pod = Pod {
            api_version: api_version.into(),
            kind: kind.into(),
            selector: Selector::of(&labels),
            labels,
            container: name.clone(),
            container_list: "containers".into(),
            required_fields: required.into_iter().collect(),
            ..Pod::default()
        };
        Self { name, pod, is_placeholder: true }
    }

    pub fn group(&self) -> &str {
        self.pod.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN_GROUPS.contains(&self.group())
    }

    /// The keys from the object's root to its pod template.
    pub fn template_path(&self) -> &'static [&'static str] {
        match self.pod.kind.as_str() {
            "Pod" => &[],
            "PodTemplate" => &["template"],
            "CronJob" => &["spec", "jobTemplate", "spec", "template"],
            _ => &["spec", "template"],
        }
    }

    /// The pod's labels that the policy selects by.
    /// A patch with any others would overwrite the next release's values.
    pub fn selected_labels(&self) -> Labels {
        let mut labels = self.pod.labels.clone();
        labels.retain(|key, _| self.pod.selector.0.iter().any(|one| one.key == *key));
        labels
    }

    pub fn metadata(&self, name: &str) -> Value {
        let mut metadata = json!({"name": name});
        if let Some(namespace) = &self.pod.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        metadata
    }

    /// For an object that the export creates.
    pub fn own_metadata(&self, name: &str) -> Value {
        let mut metadata = self.metadata(name);
        metadata["labels"] = json!({MANAGER_LABEL: MANAGER});
        metadata
    }
}

pub fn object(api_version: &str, kind: &str, metadata: Value, spec: Node) -> String {
    Node::map([
        ("apiVersion", Node::text(api_version)),
        ("kind", Node::text(kind)),
        ("metadata", metadata.into()),
        ("spec", spec),
    ])
    .document()
}

pub fn how_to_apply(file: &str) -> String {
    format!("kubectl apply -f {file}")
}
