//! Kubernetes objects: one container of one workload, and the policies that select its pod.

mod cilium;
pub mod crictl;
mod delegate;
mod index;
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
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use self::index::Index;
use self::instances::Pods;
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
    index: OnceCell<Index>,
    pods: OnceCell<Pods>,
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

    fn fork(&self, name: Option<&str>) -> Box<dyn Source> {
        let target = name.and_then(|name| self.exactly(name).ok()?.into_iter().next());
        let Some(near) = target.and_then(|target| self.index().near(target.object)) else {
            return Box::new(self.clone());
        };
        Box::new(Self {
            objects: self.objects.only(near),
            files_read: self.files_read,
            delegates: self.delegates.clone(),
            shared: self.shared().clone().into(),
            ..Self::default()
        })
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
        (self.index, self.pods) = Default::default();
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
                loader.profiles.push(Rc::new(SeccompFile {
                    name: object.name,
                    body: object.root.get("spec"),
                    is_operators: true,
                    stands_alone,
                }));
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

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.objects))
    }

    fn shared(&self) -> &Around {
        self.shared.get_or_init(|| {
            let deployed =
                Vec::from_iter(self.objects.merged.values().filter(|one| !one.is_a_test()));
            (services::read(&deployed).into(), self.manifests())
        })
    }

    fn at(&self, positions: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Object> {
        positions.into_iter().map(|at| &self.objects.merged[at])
    }

    /// The objects that bear on a workload: no test, and nothing that a workload has made.
    fn around(&self, workload: &Object) -> Vec<&Object> {
        let near = self.index().near(workload);
        let is_standing =
            |one: &&Object| one.template.is_none() || !(one.is_a_test() || self.is_derived(one));
        let all = || (0..self.objects.merged.len()).collect();
        self.at(near.unwrap_or_else(all)).filter(is_standing).collect()
    }

    /// The containers that are `WORKLOAD/CONTAINER` or `NAMESPACE/KIND/WORKLOAD/CONTAINER`.
    /// A project asks in this way for each workload, and the gate for each pod.
    fn exactly(&self, wanted: &str) -> Result<Vec<PodContainer<'_>>> {
        let named = self.index().named(wanted.rsplit('/').nth(1).unwrap_or_default());
        let mut found = targets(self.at(named.iter().copied()), |_, _| true)?;
        found.retain(|target| {
            names_of(target).is_ok_and(|own| own.short() == wanted || own.full() == wanted)
        });
        Ok(found)
    }

    /// Files that only point at what is deployed hold nothing to read.
    fn check_is_rendered(&self) -> Result<()> {
        let has_workload = || self.objects.merged.values().any(|object| holds_a_pod(&object.root));
        self.delegates.first().filter(|_| !has_workload()).map_or(Ok(()), |one| Err(one.unread()))
    }

    fn baseline(&self, loader: &mut Loader) -> Result<Baseline> {
        self.check_is_rendered()?;
        let deployment = Deployment::Plain(Platform::KUBERNETES);
        let mut baseline = Baseline { deployment, ..Baseline::default() };
        baseline.set_every_axis(&Origin::Default("Kubernetes".into()));
        baseline.posture.capabilities = Engine::Containerd.default_capabilities();
        for unread in self.unread() {
            baseline.cannot_tell(None, sentence(&unread.placed_problem()), unread.remedy);
        }
        let candidates = self.candidates(loader.name.as_deref())?;
        let policies = self.objects.merged.values().filter(|one| one.is_policy());
        if !candidates.is_empty() || (policies.clone().count() == 0 && loader.profiles.is_empty()) {
            let target = loader.choose("containers", candidates)?;
            let objects = self.around(target.object);
            target.apply(loader, &mut baseline)?;
            let mut pod = target.pod(&objects)?;
            baseline.settings = target.settings(&objects, !pod.injectors.is_empty());
            (pod.services, pod.manifests) = self.shared().clone();
            if !pod.has_host_network {
                let policies = Vec::from_iter(objects.into_iter().filter(|one| one.is_policy()));
                policy::apply(&policies, &mut pod, &mut baseline)?;
            }
            pod::attach(pod, loader, &mut baseline);
            return Ok(baseline);
        }
        let policies = Vec::from_iter(policies);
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
        let listed = |target: &PodContainer<'_>| {
            let own = names_of(target)?;
            let is_only =
                target.list == "containers" && target.spec(target.list).items()?.len() == 1;
            let name = if is_only { own.workload.clone() } else { own.short().replace('/', "-") };
            let (namespace, kind) = (&own.namespace, own.kind.to_lowercase());
            let longer = [namespace, &kind, &format!("{namespace}-{kind}")]
                .map(|prefix| format!("{prefix}-{name}"));
            let has_namesake = self.has_namesake(&own.workload);
            Ok(Listed {
                names: [name].into_iter().chain(longer).collect(),
                is_ours: installer::is_the_installer(target.object),
                pick: Some(if has_namesake { own.full() } else { own.short() }),
            })
        };
        targets.iter().map(listed).collect()
    }

    fn has_namesake(&self, workload: &str) -> bool {
        let named = self.at(self.index().named(workload).iter().copied());
        named.filter(|one| one.template.is_some()).count() > 1
    }

    /// Containers that only start, debug or test a pod are offered when one is asked for by name.
    fn candidates(&self, wanted: Option<&str>) -> Result<Vec<Candidate<PodContainer<'_>>>> {
        let mut found = wanted.map_or(Ok(Vec::new()), |wanted| self.exactly(wanted))?;
        if found.is_empty() {
            found = targets(self.objects.merged.values(), |list, has_main| {
                list == "containers" || wanted.is_some() || !has_main
            })?;
            found.retain(|target| wanted.is_some() || !target.object.is_a_test());
        }
        let mut candidates = Vec::new();
        for target in found {
            let own = names_of(&target)?;
            let ContainerNames { workload: name, kind, namespace, .. } = &own;
            let mut names = vec![own.short(), own.full()];
            if self.has_namesake(name) {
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
