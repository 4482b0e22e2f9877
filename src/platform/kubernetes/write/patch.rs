//! The patch for a pod.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::pod::{Container, Controller, OWN_LABEL, Unit};
use super::volumes::{self, Claim, Volumes};
use super::{json_patch, security};
use crate::export::Mode;
use crate::export::yaml_writer::Node;
use crate::input::{Error, Result};
use crate::posture::AbsPath;

pub struct Patch {
    /// Only what changes.
    pod_spec: Node,
    /// The old annotations for seccomp, each with a null that removes it.
    annotations: serde_json::Map<String, Value>,
    pub claims: Vec<Claim>,
    pub passing: Vec<(String, AbsPath)>,
}

impl Patch {
    pub fn new(unit: &mut Unit<'_>) -> Result<Self> {
        let mut lists = IndexMap::<_, Vec<_>>::new();
        let mut all = Volumes::default();
        for Container { subject, workload, limits } in &mut unit.containers {
            let context = match subject.mode {
                Mode::Audit => security::audit_context(subject, limits),
                Mode::Enforce => security::context(subject, workload, limits),
            };
            let Volumes { mounts, volumes, claims, passing, group } =
                volumes::plan(subject, workload, limits)?;
            let name = &workload.pod.container;
            let mut container = Vec::new();
            // Knative lets a lone container go without a name.
            container.extend((!name.is_empty()).then(|| ("name", Node::text(name))));
            container.push(("securityContext", context));
            container.extend((!mounts.is_empty()).then(|| ("volumeMounts", Node::list(mounts))));
            let list = workload.pod.container_list.clone();
            lists.entry(list).or_default().push(Node::map(container));
            all.volumes.extend(volumes);
            all.claims.extend(claims);
            all.passing.extend(passing);
            // Every container is given the pod's group, so any of those asked for serves them all.
            all.group = all.group.into_iter().chain(group).min();
        }
        if unit.containers[0].subject.mode == Mode::Enforce {
            unit.declare(security::restricted(unit));
        }
        refuse_namesakes(&all.volumes, unit.workload())?;
        let group = all.group.map(|group| json!({"fsGroup": group}).into());
        let mut spec = Vec::from_iter(group.map(|group| ("securityContext".to_string(), group)));
        lists.extend((!all.volumes.is_empty()).then(|| ("volumes".into(), all.volumes)));
        spec.extend(lists.into_iter().map(|(key, items)| (key, Node::list(items))));
        let old =
            unit.containers.iter().filter_map(|one| one.workload.pod.seccomp_annotation.clone());
        let annotations = old.map(|key| (key, Value::Null)).collect();
        Ok(Self {
            pod_spec: Node::map(spec),
            annotations,
            claims: all.claims,
            passing: all.passing,
        })
    }

    /// As a strategic merge patch, with the fields that its kind's schema requires repeated unchanged.
    pub fn document(&self, workload: &Controller) -> String {
        let (pod, labels) = (&workload.pod, json!(workload.selected_labels()));
        let mut metadata = workload.metadata(&workload.name);
        let of_the_pod = |mut metadata: Value| {
            metadata["labels"] = labels.clone();
            if !self.annotations.is_empty() {
                metadata["annotations"] = self.annotations.clone().into();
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

    /// As a JSON patch. The API server cannot merge the lists of a custom kind, and kustomize's merge
    /// reorders containers and drops ports. It repeats no label, since a release's name may be in one.
    pub fn operations(&self, workload: &Controller) -> Node {
        let mut metadata = serde_json::Map::new();
        if let Some(value) = workload.pod.labels.get(OWN_LABEL) {
            metadata.insert("labels".into(), json!({OWN_LABEL: value}));
        }
        if !self.annotations.is_empty() {
            metadata.insert("annotations".into(), self.annotations.clone().into());
        }
        let metadata = (!metadata.is_empty()).then(|| ("metadata", Value::from(metadata).into()));
        let template = Node::map(metadata.into_iter().chain([("spec", self.pod_spec.clone())]));
        let pointer: String =
            workload.template_path().iter().map(|key| format!("/{key}")).collect();
        let outline = &workload.pod.outline;
        let ends = ["initContainers", "containers"].into_iter().flat_map(|list| {
            json_patch::test_of_length(&format!("{pointer}/spec/{list}"), &outline["spec"][list])
        });
        Node::list(json_patch::operations(&pointer, outline, &template).into_iter().chain(ends))
    }
}

/// The container `a` at `/b/c` and the container `a-b` at `/c` spell one name.
fn refuse_namesakes(volumes: &[Node], workload: &Controller) -> Result<()> {
    let mut seen = HashSet::new();
    let mut names = volumes.iter().map(|volume| volume.value()["name"].take());
    match names.find(|name| !seen.insert(name.clone())) {
        Some(name) => Err(Error::new(
            format!("two containers of {} would each add the volume {name}", workload.name),
            "give one of them a volume at that path in the manifest",
        )),
        None => Ok(()),
    }
}
