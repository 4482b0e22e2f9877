//! Kubernetes objects: one container of one workload, and the policies that select its pod.

mod cilium;
mod patch;
mod pod;
mod policy;
mod selector;

use std::collections::HashMap;

use indexmap::IndexMap;

use self::pod::Target;
use super::profiles::Profile;
use super::reading::{Candidate, Reading};
use super::{Baseline, Origin, Platform};
use crate::catalog::Engine;
use crate::input::Result;
use crate::input::document::{Node, Value};

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
const POLICY_KINDS: [&str; 3] =
    ["NetworkPolicy", "CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"];

/// How often one object may be given again.
const MOST_PATCHES: usize = 32;

#[derive(Clone)]
pub struct Object {
    kind: String,
    name: String,
    namespace: Option<String>,
    root: Node,
}

impl Object {
    fn new(root: Node) -> Result<Self> {
        let name = root
            .at("metadata.name")
            .optional_text()?
            .or(root.at("metadata.generateName").optional_text()?);
        let namespace = root.at("metadata.namespace").optional_text()?;
        Ok(Self {
            kind: root.get("kind").text()?.into(),
            name: name.unwrap_or_default(),
            namespace,
            root,
        })
    }

    /// What holds the pod's `metadata` and `spec`, in a kind that has a pod.
    fn template(&self) -> Option<Node> {
        let template = match self.kind.as_str() {
            "Pod" => self.root.clone(),
            "PodTemplate" => self.root.get("template"),
            "CronJob" => self.root.at("spec.jobTemplate.spec.template"),
            _ => self.root.at("spec.template"),
        };
        template.is_map().then_some(template)
    }

    /// Such as Calico's GlobalNetworkPolicy, or an AdminNetworkPolicy.
    fn is_foreign_policy(&self) -> bool {
        let types = self.root.at("spec.types").texts().unwrap_or_default();
        let bears_on_egress =
            self.root.get("spec").has("egress") || types.iter().any(|kind| kind == "Egress");
        self.kind.ends_with("NetworkPolicy") && !self.is_policy() && bears_on_egress
    }

    fn is_policy(&self) -> bool {
        POLICY_KINDS.contains(&self.kind.as_str())
    }
}

#[derive(Default)]
pub struct Cluster {
    /// By kind and name; those of one name differ in their namespace.
    objects: IndexMap<(String, String, Option<String>), Object>,
    latest: HashMap<(String, String), (Option<String>, usize)>,
}

impl Cluster {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Adds one file's documents. Seccomp profiles go to `reading`.
    pub fn add(&mut self, documents: Vec<Node>, reading: &mut Reading) -> Result<()> {
        let mut objects = Vec::new();
        documents.into_iter().try_for_each(|document| flatten(document, &mut objects))?;
        let stands_alone = objects.iter().all(|object| object.template().is_none());
        for object in objects {
            if object.kind == "SeccompProfile" {
                reading.profiles.push(Profile {
                    name: object.name,
                    body: object.root.get("spec"),
                    is_operators: true,
                    stands_alone,
                });
            } else if object.is_foreign_policy() {
                return Err(object.root.error(
                    format!("a {} is not read, and it may limit egress", object.kind),
                    "leave it out, or give the same rules as a Kubernetes NetworkPolicy",
                ));
            } else {
                self.insert(object)?;
            }
        }
        Ok(())
    }

    /// A workload given again is a patch; anything else given again replaces the first.
    fn insert(&mut self, mut object: Object) -> Result<()> {
        let identity = (object.kind.clone(), object.name.clone());
        let (mut namespace, mut repeats) = (object.namespace.clone(), 0);
        if let Some((earlier, count)) = self.latest.get(&identity)
            && (earlier.is_none() || namespace.is_none() || *earlier == namespace)
        {
            (namespace, repeats) = (earlier.clone(), count + 1);
        }
        if repeats > MOST_PATCHES {
            return Err(object.root.error(
                format!("the object is given over the limit of {MOST_PATCHES} times"),
                "give each object its own name",
            ));
        }
        self.latest.insert(identity.clone(), (namespace.clone(), repeats));
        let key = (identity.0, identity.1, namespace);
        let earlier = self.objects.get(&key).filter(|earlier| earlier.template().is_some());
        if earlier.is_some() || object.template().is_some() {
            let base = earlier
                .map_or_else(|| object.root.with(Value::Null), |earlier| earlier.root.clone());
            object = Object::new(patch::apply(&base, &object.root)?)?;
        }
        self.objects.insert(key, object);
        Ok(())
    }

    pub fn into_baseline(self, reading: &mut Reading) -> Result<Baseline> {
        let policies: Vec<_> = self.objects.values().filter(|object| object.is_policy()).collect();
        let mut baseline = Baseline::default();
        baseline.deployment.platform = Platform::Kubernetes;
        baseline.set_every_axis(&Origin::Default("Kubernetes".into()));
        baseline.posture.capabilities = Engine::Containerd.default_capabilities();
        let candidates = self.containers(reading.name.as_deref())?;
        if !candidates.is_empty() || (policies.is_empty() && reading.profiles.is_empty()) {
            let target = reading.choose("containers", candidates)?;
            target.apply(&policies, reading, &mut baseline)?;
            return Ok(baseline);
        }
        if !policies.is_empty() {
            policy::apply_alone(&policies, reading, &mut baseline)?;
        }
        if !reading.profiles.is_empty() {
            reading.apply_lone_profile(&mut baseline)?;
        }
        baseline.note_no_workload();
        Ok(baseline)
    }

    /// Containers that only start or debug a pod are offered when one is asked for by name.
    fn containers(&self, wanted: Option<&str>) -> Result<Vec<Candidate<Target<'_>>>> {
        let mut candidates = Vec::new();
        let mut namesakes: HashMap<&str, usize> = HashMap::new();
        let workloads: Vec<_> =
            self.objects.values().filter_map(|object| Some((object, object.template()?))).collect();
        workloads.iter().for_each(|(object, _)| *namesakes.entry(&object.name).or_default() += 1);
        for (object, template) in workloads {
            let Object { kind, name, .. } = object;
            if name.len() > 253
                || kind.len() > 253
                || object.namespace.as_ref().is_some_and(|namespace| namespace.len() > 253)
            {
                return Err(object
                    .root
                    .error("the object's name is too long", "use at most 253 characters"));
            }
            let namespace = object.namespace.as_deref().unwrap_or("default");
            let has_main = !template.at("spec.containers").items()?.is_empty();
            for list in CONTAINER_LISTS
                .into_iter()
                .filter(|list| *list == "containers" || wanted.is_some() || !has_main)
            {
                for container in template.get("spec").get(list).items()? {
                    let own = container.get("name").text()?.to_string();
                    let (short, full) =
                        (format!("{name}/{own}"), format!("{namespace}/{kind}/{name}/{own}"));
                    let mut names = if namesakes.get(name.as_str()) > Some(&1) {
                        vec![full, short]
                    } else {
                        vec![short, full]
                    };
                    let of_workload = [
                        name.clone(),
                        format!("{kind}/{name}"),
                        format!("{}/{name}", kind.to_lowercase()),
                        format!("{namespace}/{name}"),
                    ];
                    names.extend(
                        of_workload
                            .map(|name| if list == "containers" { name } else { String::new() }),
                    );
                    names.push(own);
                    candidates.push(Candidate {
                        names,
                        workload: Target { object, template: template.clone(), list, container },
                    });
                }
            }
        }
        Ok(candidates)
    }
}

fn flatten(document: Node, objects: &mut Vec<Object>) -> Result<()> {
    if document.get("kind").text()?.ends_with("List") && document.has("items") {
        return document
            .get("items")
            .items()?
            .into_iter()
            .try_for_each(|item| flatten(item, objects));
    }
    if document.get("kind").is_null() {
        return Err(document.get("kind").expected("the object's kind, such as Deployment"));
    }
    objects.push(Object::new(document)?);
    Ok(())
}
