//! The patch for one container of a workload.

use serde_json::json;

use super::pod::Controller;
use super::volumes::{self, Volumes};
use super::{json_patch, security};
use crate::export::limits::Limits;
use crate::export::yaml_writer::Node;
use crate::export::{Mode, Subject};
use crate::input::Result;

pub struct Patch {
    /// Only what changes.
    pod_spec: Node,
    /// A document for each claim that the patch refers to.
    pub claims: Vec<String>,
}

impl Patch {
    pub fn new(subject: &Subject<'_>, workload: &Controller, limits: &mut Limits) -> Result<Self> {
        let (context, Volumes { mounts, volumes, claims, group }) = match subject.mode {
            Mode::Audit => (security::audit_context(subject, limits), Volumes::default()),
            Mode::Enforce => (
                security::context(subject, workload, limits),
                volumes::plan(subject.profile, workload, limits)?,
            ),
        };
        let pod = &workload.pod;
        let mut container = Vec::new();
        // Knative lets a lone container go without a name.
        container.extend((!pod.container.is_empty()).then(|| ("name", Node::text(&pod.container))));
        container.push(("securityContext", context));
        container.extend((!mounts.is_empty()).then(|| ("volumeMounts", Node::list(mounts))));
        let mut spec = Vec::new();
        spec.extend(group.map(|group| ("securityContext", json!({"fsGroup": group}).into())));
        spec.push((pod.container_list.as_str(), Node::list([Node::map(container)])));
        spec.extend((!volumes.is_empty()).then(|| ("volumes", Node::list(volumes))));
        Ok(Self { pod_spec: Node::map(spec), claims })
    }

    /// As a strategic merge patch, with the fields that its kind's schema requires repeated unchanged.
    pub fn document(&self, workload: &Controller) -> String {
        let (pod, labels) = (&workload.pod, json!(workload.selected_labels()));
        let mut metadata = workload.metadata(&workload.name);
        let of_the_pod = |mut metadata: serde_json::Value| {
            metadata["labels"] = labels.clone();
            if let Some(key) = &pod.seccomp_annotation {
                metadata["annotations"] = json!({key: null});
            }
            metadata
        };
        let template = || {
            Node::map([("metadata", of_the_pod(json!({})).into()), ("spec", self.pod_spec.clone())])
        };
        let body = match workload.template_path() {
            [] => {
                metadata = of_the_pod(metadata);
                ("spec", self.pod_spec.clone())
            }
            [only] => (*only, template()),
            [outer, key, inner @ ..] => {
                let required = pod.required_fields.iter();
                let required = required.map(|(key, value)| (key.as_str(), value.clone().into()));
                (*outer, Node::map(required.chain([(*key, template().under(inner))])))
            }
        };
        let head = [
            ("apiVersion", Node::text(&pod.api_version)),
            ("kind", Node::text(&pod.kind)),
            ("metadata", metadata.into()),
        ];
        Node::map(head.into_iter().chain([body])).document()
    }

    /// As a JSON patch, for a kind whose lists the API server cannot merge.
    pub fn operations(&self, workload: &Controller) -> Result<serde_json::Value> {
        let path = workload.template_path();
        let mut template = &json_patch::parsed(self.document(workload))?;
        for key in path {
            template = &template[key];
        }
        let pointer: String = path.iter().map(|key| format!("/{key}")).collect();
        Ok(json_patch::operations(&pointer, &workload.pod.outline, template))
    }
}
