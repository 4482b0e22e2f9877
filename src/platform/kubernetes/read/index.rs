//! Finds the few objects that may bear on one workload, so that reading each workload of a cluster
//! does not look at all of its objects.
//!
//! It only narrows the search. Those who take its answer still test each object themselves.

use std::collections::{BTreeSet, HashMap};

use super::layers::Layered;
use super::object::Object;
use super::policy;
use super::selector::{self, CILIUM_NAMESPACE};
use crate::baseline::{Requirement, Selector};
use crate::input::document::Node;

/// Positions in `Layered::merged`, in their order.
type Positions = Vec<usize>;
type ByLabel = HashMap<(String, String), Positions>;

#[derive(Clone, Default)]
pub struct Index {
    by_name: HashMap<String, Positions>,
    /// Workloads and pods, by each of their pods' labels.
    pods: ByLabel,
    /// By a label that any pod which they select has.
    policies: ByLabel,
    /// By the name of what they scale.
    scalers: HashMap<String, Positions>,
    /// Namespaces, and the policies that no label leads to.
    for_all: Positions,
}

impl Index {
    pub fn new(objects: &Layered) -> Self {
        let mut index = Self::default();
        for (at, object) in objects.merged.values().enumerate() {
            index.by_name.entry(object.name.clone()).or_default().push(at);
            for label in object.pod_labels.clone() {
                index.pods.entry(label).or_default().push(at);
            }
            if let Some(name) = object.root.at("spec.scaleTargetRef.name").as_text() {
                index.scalers.entry(name.into()).or_default().push(at);
            }
            index.for_all.extend((object.kind == "Namespace").then_some(at));
        }
        for (at, policy) in objects.merged.values().enumerate().filter(|(_, one)| one.is_policy()) {
            let labels_of = |(selector, _): &(Selector, Node)| {
                index.rarest(selector).filter(|_| !selector::needs_cluster(selector))
            };
            let specs = policy::specs(policy).ok();
            match specs.and_then(|specs| specs.iter().map(labels_of).collect::<Option<Vec<_>>>()) {
                Some(labels) => labels.into_iter().flatten().for_each(|label| {
                    index.policies.entry(label).or_default().push(at);
                }),
                None => index.for_all.push(at),
            }
        }
        index
    }

    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The workload and its namesakes, what it refers to, what selects or scales it, and those that share its labels.
    /// None where its selector gives no hold, and so any object may matter.
    pub fn near(&self, workload: &Object) -> Option<BTreeSet<usize>> {
        let own =
            selector::lasting(&workload.root.at("spec.selector"), &workload.pod_labels).ok()?;
        let shared = if own.0.is_empty() { Vec::new() } else { self.rarest(&own)? };
        let mut near = BTreeSet::from_iter(self.named(&workload.name).iter().copied());
        near.extend(&self.for_all);
        near.extend(self.scalers.get(&workload.name).into_iter().flatten());
        near.extend(shared.iter().filter_map(|label| self.pods.get(label)).flatten());
        for label in workload.pod_labels.clone() {
            near.extend(self.policies.get(&label).into_iter().flatten());
        }
        workload.template.iter().for_each(|template| self.add_named_in(template, &mut near));
        Some(near)
    }

    fn add_named_in(&self, node: &Node, near: &mut BTreeSet<usize>) {
        match node.as_text() {
            Some(name) => near.extend(self.named(name)),
            None => (node.entries().or_else(|_| node.items()).iter().flatten())
                .for_each(|part| self.add_named_in(part, near)),
        }
    }

    /// Labels of which each selected pod has one, and few others do.
    fn rarest(&self, selector: &Selector) -> Option<Vec<(String, String)>> {
        let labels = |Requirement { key, values, is_negated }: &Requirement| {
            let values = values.as_ref().filter(|_| !is_negated && key != CILIUM_NAMESPACE)?;
            Some(Vec::from_iter(values.iter().map(|value| (key.clone(), value.clone()))))
        };
        let pods = |label| self.pods.get(label).map_or(0, Vec::len);
        let each = Vec::from_iter(selector.0.iter().filter_map(labels));
        each.iter().min_by_key(|labels| labels.iter().map(pods).sum::<usize>()).cloned()
    }
}
