//! A project's bundle: one Component that hardens its pods, the ways to lay that over a deployment, and the
//! ways to bring its profiles to the nodes.

mod component;
mod finder;
mod helm;
mod nodes;
mod overlay;
mod steps;
mod transformers;
mod wiring;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use self::finder::Catalog;
use super::cilium;
use super::manifest::{self, Parts};
use super::pod::{Controller, Unit};
use crate::baseline::Manifest;
use crate::derive::enforcement::Enforcer;
use crate::export::Subject;
use crate::export::bundle::{Bundle, Group};
use crate::export::text::slug;
use crate::export::yaml_writer::{Node, comment};
use crate::input::{Error, Result};

const KUSTOMIZATION: &str = "kustomization.yaml";

/// One pod, with all that hardens it.
struct Hardened<'a> {
    /// What its files are named after.
    stem: String,
    /// The project's name for each of the unit's containers.
    names: Vec<&'a str>,
    parts: Parts<'a>,
}

impl Hardened<'_> {
    fn workload(&self) -> &Controller {
        self.parts.unit.workload()
    }

    /// An owner makes its objects in the cluster, where no build can reach them.
    fn is_patched(&self) -> bool {
        self.workload().pod.owner.is_none()
    }
}

pub fn add(group: &Group<'_>, bundle: &mut Bundle) -> Result<()> {
    let mut pods = pods(group)?;
    list_claims(&pods, bundle)?;
    let catalog = Catalog::new(&pods);
    let warning = group.subjects.iter().find_map(|subject| subject.profile.warning());
    let mut files = Files { bundle, warning };
    let has_operator = nodes::add(&mut pods, &mut files)?;
    component::add(&pods, &catalog, &mut files)?;
    helm::add(&pods, &catalog, &mut files)?;
    overlay::add(&pods, has_operator, &mut files)?;
    bundle.steps.extend(steps::all(&pods, has_operator));
    for pod in &pods {
        let limits = pod.parts.unit.containers.iter().map(|one| &one.limits);
        bundle.add_limits(pod.names.iter().copied().zip(limits));
    }
    Ok(())
}

fn pods<'a>(group: &Group<'a>) -> Result<Vec<Hardened<'a>>> {
    let mut by_pod = IndexMap::<_, (Vec<_>, Vec<Subject<'a>>)>::new();
    for (name, subject) in group.each() {
        let Some(pod) = subject.profile.proposal.baseline.deployment.pod() else {
            return Err(Error::new(
                format!("the baseline of {name} is no Kubernetes workload"),
                "give its manifest as the baseline, or export that request by itself",
            ));
        };
        let key = (&pod.namespace, &pod.api_version, &pod.kind, &subject.name);
        let (names, subjects) = by_pod.entry(key).or_default();
        names.push(name);
        subjects.push(subject.clone());
    }
    let mut stems = IndexSet::from(["kustomization".to_string()]);
    let harden = |(names, subjects): (Vec<&'a str>, Vec<Subject<'a>>)| {
        let (target, stem) =
            (manifest::target(&subjects[0]), unused(&subjects[0].name, &mut stems));
        refuse_a_clash(&names, &subjects)?;
        let mut parts = Parts::new(Unit::new(subjects, target, true))?;
        if target == Enforcer::CILIUM {
            parts.policy = Some(cilium::object(&mut parts.unit));
        }
        Ok(Hardened { stem, names, parts })
    };
    by_pod.into_values().map(harden).collect()
}

/// The files that the pods were read from, each once.
fn manifests<'a>(pods: &'a [Hardened<'_>]) -> impl Iterator<Item = &'a Manifest> {
    let all = pods.iter().flat_map(|pod| pod.workload().pod.manifests.iter());
    IndexMap::<_, _>::from_iter(all.map(|one| (&one.file.path, one))).into_values()
}

/// The container `worker` of `web` and the workload `web-worker` spell one name.
fn list_claims(pods: &[Hardened<'_>], bundle: &mut Bundle) -> Result<()> {
    let mut holders = IndexMap::new();
    for pod in pods {
        for (name, one) in pod.names.iter().zip(&pod.parts.unit.containers) {
            let (own, listed) =
                (&one.workload.pod, bundle.claims.entry(name.to_string()).or_default());
            for claim in pod.parts.patch.claims.iter().filter(|it| it.container == own.container) {
                let (path, claim) = (&claim.path, claim.object.name());
                if let Some(other) = holders.insert((&own.namespace, claim), name) {
                    return Err(Error::new(
                        format!("{other} and {name} would share the claim {claim}"),
                        format!("give one of them a volume at {path} in its manifest"),
                    ));
                }
                listed.insert(path.to_string(), Some(claim.into()));
            }
            let passing = pod.parts.patch.passing.iter().filter(|(of, _)| *of == own.container);
            listed.extend(passing.map(|(_, path)| (path.to_string(), None)));
        }
    }
    Ok(())
}

/// A pod has one policy, and a container one profile.
fn refuse_a_clash(names: &[&str], subjects: &[Subject<'_>]) -> Result<()> {
    let mut seen = IndexMap::new();
    for (name, subject) in names.iter().zip(subjects) {
        let container =
            subject.profile.proposal.baseline.deployment.pod().map(|pod| &pod.container);
        if let Some(other) = seen.insert(container, name) {
            let problem = format!("{other} and {name} are requests for the same container");
            return Err(Error::new(problem, "keep one request for each container"));
        }
        if manifest::target(subject) != manifest::target(&subjects[0]) {
            let problem = format!("{} and {name} share a pod, and not their target", names[0]);
            return Err(Error::new(problem, "give both requests the same `target`"));
        }
    }
    Ok(())
}

/// Short enough to stay a label's value with its number.
fn unused(name: &str, taken: &mut IndexSet<String>) -> String {
    let wanted = slug(&String::from_iter(name.chars().take(56)));
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut stems = [wanted.clone()].into_iter().chain(numbered);
    stems.find(|stem| taken.insert(stem.clone())).unwrap_or_default()
}

/// The bundle's files, each under a line that says what it is.
struct Files<'a> {
    bundle: &'a mut Bundle,
    warning: Option<&'static str>,
}

impl Files<'_> {
    /// A file of one pod. `about` is a noun phrase.
    fn own(&mut self, path: &str, about: &str, body: &str) -> Result<()> {
        let title = format!("{about}, from sandbox-harden.");
        let lines = self.warning.into_iter().chain([title.as_str()]);
        let header = String::from_iter(lines.map(|line| comment(line, "")));
        self.bundle.add_text(path, header + body)
    }

    /// A file with a part for each pod.
    fn shared(&mut self, path: &str, about: &str, body: &str) -> Result<()> {
        self.bundle.shared.insert(path.into(), "a part for each pod".into());
        self.own(path, about, body)
    }

    /// `folder` is empty or ends in a slash.
    fn kustomization(&mut self, folder: &str, about: &str, fields: Value) -> Result<()> {
        self.shared(&format!("{folder}{KUSTOMIZATION}"), about, &kustomization(fields))
    }

    fn component(&mut self, folder: &str, about: &str, fields: Value) -> Result<()> {
        let head = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"});
        self.shared(&format!("{folder}{KUSTOMIZATION}"), about, &joined(head, fields))
    }
}

fn kustomization(fields: Value) -> String {
    joined(
        json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}),
        fields,
    )
}

fn joined(head: Value, fields: Value) -> String {
    Node::from(head).document() + &Node::from(fields).document()
}
