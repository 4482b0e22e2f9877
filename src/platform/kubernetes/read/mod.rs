//! Kubernetes objects: one container of one workload, and the policies that select its pod.

mod cilium;
pub mod crictl;
mod delegate;
mod installer;
mod instances;
mod layers;
mod object;
mod patch;
mod pod;
mod policy;
mod reach;
mod renaming;
mod restricted;
mod selector;
mod services;
mod settings;
mod workload;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use self::layers::{Layered, Place};
use self::object::{CONTAINER_LISTS, Object};
use self::workload::PodContainer;
use crate::baseline::loader::{Candidate, Loader, SeccompFile};
use crate::baseline::{
    Baseline, ClusterService, Deployment, LONGEST_OBJECT_NAME, Manifest, Origin, Platform,
};
use crate::catalog::Engine;
use crate::derive::phrases::sentence;
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result};
use crate::platform::{Instance, Listed, Role, Shared, Source};

pub use self::delegate::Delegate;
pub use self::object::holds_a_pod;
pub use self::renaming::{RELEASE_LABELS, Renaming};
pub use self::selector::{CILIUM_NAMESPACE, CILIUM_NAMESPACE_LABELS, is_of_a_release};

#[derive(Clone, Default)]
pub struct Cluster {
    objects: Layered,
    files_read: usize,
    delegates: Vec<Delegate>,
    /// Each with its file's position. Which are patches is known only once all are read.
    manifests: Vec<(usize, Manifest)>,
    /// Worked out once for all the workloads of a project.
    shared: OnceCell<Around>,
    /// The positions of the objects that bear on a workload: no test, and nothing that a workload has made.
    standing: OnceCell<Vec<usize>>,
}

type Around = (Arc<[ClusterService]>, Arc<[Manifest]>);

/// The names by which a request can select a container.
struct ContainerNames {
    workload: String,
    container: String,
    kind: String,
    namespace: String,
}

impl ContainerNames {
    fn short(&self) -> String {
        format!("{}/{}", self.workload, self.container)
    }

    fn full(&self) -> String {
        format!("{}/{}/{}", self.namespace, self.kind, self.short())
    }
}

impl Source for Cluster {
    fn name(&self) -> &'static str {
        "Kubernetes"
    }

    fn take_documents(
        &mut self,
        file: &NamedFile,
        roots: &mut Vec<Node>,
        loader: &mut Loader,
    ) -> Result<()> {
        let own = roots.extract_if(.., |root| root.has("kind") || root.has("apiVersion"));
        self.add(file, own.collect(), loader)
    }

    fn role_in_a_folder(&self, _: &NamedFile, root: &Node) -> Option<Role> {
        (root.has("kind") && root.has("apiVersion")).then_some(Role::Objects)
    }

    fn role(&self) -> Option<Role> {
        (!self.objects.merged.is_empty()).then_some(Role::Objects)
    }

    fn list(&self, _: &Shared, _: &mut Loader) -> Result<Vec<Listed>> {
        self.containers()
    }

    fn unread(&self) -> Vec<Error> {
        self.delegates.iter().map(Delegate::unread).collect()
    }

    fn read(&self, _: &Shared, loader: &mut Loader) -> Result<Baseline> {
        self.baseline(loader)
    }

    fn instances(&self, _: &str, reviewed: &Baseline, taken: &HashSet<String>) -> Vec<Instance> {
        self.instances_of(reviewed, taken)
    }
}

impl Cluster {
    /// Adds one file's documents. Seccomp profiles go to `loader`.
    fn add(&mut self, file: &NamedFile, documents: Vec<Node>, loader: &mut Loader) -> Result<()> {
        let mut objects = Vec::new();
        documents.into_iter().try_for_each(|document| object::flatten(document, &mut objects))?;
        let stands_alone = objects.iter().all(|object| object.template.is_none());
        let is_deployable = objects.iter().any(|object| !object.name.is_empty());
        objects.iter().try_for_each(|object| installer::add_profiles(object, loader))?;
        let known_profiles = loader.profiles.len();
        let place = Place { file: self.files_read, folder: loader.folder.clone() };
        self.files_read += 1;
        let names = objects.iter().filter_map(workload::name_of).collect();
        for object in objects {
            if object.kind == "SeccompProfile" {
                loader.profiles.push(SeccompFile {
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
                self.delegates.extend(Delegate::of(&object.root));
                self.objects.insert(object, &place)?;
            }
        }
        let is_patch = known_profiles == loader.profiles.len();
        let manifest = Manifest { file: file.clone(), is_patch, objects: names };
        self.manifests.extend(is_deployable.then_some((place.file, manifest)));
        Ok(())
    }

    fn manifests(&self) -> Arc<[Manifest]> {
        let bases = self.objects.files_with_a_base();
        let each = self.manifests.iter().map(|(file, manifest)| Manifest {
            is_patch: manifest.is_patch && !bases.contains(file),
            ..manifest.clone()
        });
        each.collect()
    }

    /// Whether it is a workload's own pod, revision or run. What an operator makes is a workload itself.
    fn is_derived(&self, object: &Object) -> bool {
        object.controller().is_some_and(|owner| {
            (object.kind == "Pod" && ["ReplicaSet", "Job"].contains(&owner.0.as_str()))
                || self.objects.find(owner, object).is_some_and(|owner| holds_a_pod(&owner.root))
        })
    }

    fn standing(&self) -> Vec<&Object> {
        let is_standing =
            |one: &Object| one.template.is_none() || !(one.is_a_test() || self.is_derived(one));
        let find = || {
            Vec::from_iter(
                (0..self.objects.merged.len()).filter(|at| is_standing(&self.objects.merged[*at])),
            )
        };
        self.standing.get_or_init(find).iter().map(|at| &self.objects.merged[*at]).collect()
    }

    /// The object of `NAMESPACE/KIND/NAME/CONTAINER`. The gate asks for each of a cluster's pods in this way.
    fn picked(&self, pick: &str) -> Option<&Object> {
        let [namespace, kind, name, _] = Vec::from_iter(pick.split('/')).try_into().ok()?;
        self.objects.merged.get(&(kind.into(), name.into(), Some(namespace.into()), 0))
    }

    /// Files that only point at what is deployed hold nothing to read.
    fn check_is_rendered(&self) -> Result<()> {
        let has_workload = || self.objects.merged.values().any(|object| holds_a_pod(&object.root));
        self.delegates.first().filter(|_| !has_workload()).map_or(Ok(()), |one| Err(one.unread()))
    }

    fn baseline(&self, loader: &mut Loader) -> Result<Baseline> {
        self.check_is_rendered()?;
        let objects = self.standing();
        let policies: Vec<_> =
            objects.iter().copied().filter(|object| object.is_policy()).collect();
        let deployment = Deployment::Plain(Platform::KUBERNETES);
        let mut baseline = Baseline { deployment, ..Baseline::default() };
        baseline.set_every_axis(&Origin::Default("Kubernetes".into()));
        baseline.posture.capabilities = Engine::Containerd.default_capabilities();
        for unread in self.unread() {
            baseline.cannot_tell(None, sentence(&unread.placed_problem()), unread.remedy);
        }
        let candidates = self.candidates(loader.name.as_deref())?;
        if !candidates.is_empty() || (policies.is_empty() && loader.profiles.is_empty()) {
            let target = loader.choose("containers", candidates)?;
            target.apply(loader, &mut baseline)?;
            let mut pod = target.pod(&objects)?;
            baseline.settings = target.settings(&objects, !pod.injectors.is_empty());
            let shared = || {
                let deployed =
                    Vec::from_iter(self.objects.merged.values().filter(|one| !one.is_a_test()));
                (services::read(&deployed).into(), self.manifests())
            };
            (pod.services, pod.manifests) = self.shared.get_or_init(shared).clone();
            if !pod.has_host_network {
                policy::apply(&policies, &mut pod, &mut baseline)?;
            }
            pod::attach(pod, loader, &mut baseline);
            return Ok(baseline);
        }
        if !policies.is_empty() {
            policy::apply_alone(&policies, loader, &mut baseline)?;
        }
        if !loader.profiles.is_empty() {
            loader.apply_lone_profile(&mut baseline)?;
        }
        baseline.note_no_workload();
        Ok(baseline)
    }

    /// Each container and init container, but not those of a workload's own pods and revisions.
    fn containers(&self) -> Result<Vec<Listed>> {
        self.check_is_rendered()?;
        let mut targets =
            targets(self.objects.merged.values(), |list, _| list != "ephemeralContainers")?;
        targets.retain(|target| !target.object.is_a_test());
        if targets.iter().any(|target| !self.is_derived(target.object)) {
            targets.retain(|target| !self.is_derived(target.object));
        }
        let namesakes = self.namesakes();
        let listed = |target: &PodContainer<'_>| {
            let own = names_of(target)?;
            let is_only =
                target.list == "containers" && target.spec(target.list).items()?.len() == 1;
            let name = if is_only { own.workload.clone() } else { own.short().replace('/', "-") };
            let (namespace, kind) = (&own.namespace, own.kind.to_lowercase());
            let longer = [namespace, &kind, &format!("{namespace}-{kind}")]
                .map(|prefix| format!("{prefix}-{name}"));
            let has_namesake = namesakes.get(own.workload.as_str()) > Some(&1);
            Ok(Listed {
                names: [name].into_iter().chain(longer).collect(),
                is_ours: installer::is_the_installer(target.object),
                pick: Some(if has_namesake { own.full() } else { own.short() }),
            })
        };
        targets.iter().map(listed).collect()
    }

    /// How many workloads have each name.
    fn namesakes(&self) -> HashMap<&str, usize> {
        let mut namesakes = HashMap::new();
        for object in self.objects.merged.values().filter(|object| object.template.is_some()) {
            *namesakes.entry(object.name.as_str()).or_default() += 1;
        }
        namesakes
    }

    /// Containers that only start, debug or test a pod are offered when one is asked for by name.
    fn candidates(&self, wanted: Option<&str>) -> Result<Vec<Candidate<PodContainer<'_>>>> {
        let picked = wanted.and_then(|wanted| self.picked(wanted));
        let namesakes = if picked.is_some() { HashMap::new() } else { self.namesakes() };
        let objects =
            picked.map_or_else(|| self.objects.merged.values().collect(), |one| vec![one]);
        let mut targets = targets(objects.into_iter(), |list, has_main| {
            list == "containers" || wanted.is_some() || !has_main
        })?;
        targets.retain(|target| wanted.is_some() || !target.object.is_a_test());
        // On an exact match, skip the other containers. A project does this look-up once per workload.
        let is_wanted = |target: &PodContainer<'_>| {
            wanted.is_some_and(|wanted| {
                wanted.contains(&target.object.name)
                    && names_of(target)
                        .is_ok_and(|own| own.short() == wanted || own.full() == wanted)
            })
        };
        if targets.iter().any(is_wanted) {
            targets.retain(is_wanted);
        }
        let mut candidates = Vec::new();
        for target in targets {
            let own = names_of(&target)?;
            let ContainerNames { workload: name, kind, namespace, .. } = &own;
            let mut names = vec![own.short(), own.full()];
            if namesakes.get(name.as_str()) > Some(&1) {
                names.reverse();
            }
            let of_workload = [
                name.clone(),
                format!("{kind}/{name}"),
                format!("{}/{name}", kind.to_lowercase()),
                format!("{namespace}/{name}"),
            ];
            let is_main = target.list == "containers";
            names.extend(of_workload.map(|name| if is_main { name } else { String::new() }));
            names.push(own.container);
            candidates.push(Candidate { names, workload: target });
        }
        Ok(candidates)
    }
}

/// The containers in those lists that `wanted` picks, given whether the pod has any main container.
fn targets<'a>(
    objects: impl Iterator<Item = &'a Object>,
    wanted: impl Fn(&str, bool) -> bool,
) -> Result<Vec<PodContainer<'a>>> {
    let mut targets = Vec::new();
    for object in objects {
        let Some(template) = &object.template else { continue };
        let parts = [&object.name, &object.kind].into_iter().chain(&object.namespace);
        if parts.into_iter().any(|part| part.len() > LONGEST_OBJECT_NAME) {
            let problem = "the object's name is too long";
            return Err(object
                .root
                .error(problem, format!("use at most {LONGEST_OBJECT_NAME} characters")));
        }
        let has_main = !template.at("spec.containers").items()?.is_empty();
        for list in CONTAINER_LISTS.into_iter().filter(|list| wanted(list, has_main)) {
            let containers = template.get("spec").get(list).items()?.into_iter();
            targets.extend(containers.map(|container| PodContainer {
                object,
                template,
                list,
                container,
            }));
        }
    }
    Ok(targets)
}

fn names_of(target: &PodContainer<'_>) -> Result<ContainerNames> {
    let object = target.object;
    Ok(ContainerNames {
        workload: object.name.clone(),
        container: target.container.get("name").text()?.into(),
        kind: object.kind.clone(),
        namespace: object.namespace.clone().unwrap_or_else(|| "default".into()),
    })
}
