//! What a cluster's objects hold of one reviewed container: its workload, under whatever name, and each pod.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::object::{CONTAINER_LISTS, Object};
use super::renaming::Renaming;
use super::{Cluster, is_of_a_release, selector};
use crate::baseline::image::repository;
use crate::baseline::{Baseline, Labels, Pod};
use crate::input::document::Node;
use crate::platform::Instance;

/// Why the kubelet keeps a container waiting, where time alone will not mend it.
const STUCK: [&str; 8] = [
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "RunContainerError",
];

/// These own their pods directly, or through a Job. Any other kind may do so through a ReplicaSet.
const WITHOUT_REPLICA_SETS: [&str; 5] = ["CronJob", "DaemonSet", "Job", "Pod", "StatefulSet"];

/// One workload of the reviewed kind. The files may hold its definition, its pods, or both.
struct Group<'a> {
    name: String,
    namespace: Option<&'a str>,
    members: Vec<&'a Object>,
}

/// The positions of each group's members, by its name and namespace.
type Groups = IndexMap<(String, Option<String>), Vec<usize>>;

/// Who owns which pod. It is worked out once, since the gate asks for each workload in turn.
#[derive(Clone, Default)]
pub struct Pods {
    /// Each live pod that is no test, with every name that it or its workload may be reviewed under.
    live: Vec<(usize, Vec<String>)>,
    by_kind: RefCell<HashMap<String, Groups>>,
}

impl Cluster {
    /// `taken` are the names that other requests answer for.
    pub(super) fn instances_of(
        &self,
        reviewed: &Baseline,
        taken: &HashSet<String>,
    ) -> Vec<Instance> {
        let Some((pod, name)) = reviewed.deployment.pod().zip(reviewed.name.as_deref()) else {
            return Vec::new();
        };
        // The API server completes a `generateName`.
        let is_named = |own: &str| own == name || (name.ends_with('-') && own.starts_with(name));
        let mut named = self.groups(&pod.kind, is_named);
        let is_in_place = |group: &Group<'_>| group.namespace == pod.namespace.as_deref();
        if named.iter().any(is_in_place) && pod.namespace.is_some() {
            named.retain(is_in_place);
        }
        let with_renaming = |group: &Group<'_>| {
            Renaming::between((name, group.labels()), (name, &pod.labels)).unwrap_or_default()
        };
        let mut found =
            Vec::from_iter(named.into_iter().map(|group| (with_renaming(&group), group)));
        if found.is_empty() {
            let others = self.groups(&pod.kind, |own| !taken.contains(own));
            found = renamed(others.into_iter(), reviewed, pod);
        }
        // A pod with its labels gets its traffic and its policy, whoever made it. Where the reviewed
        // files give those labels to another workload too, an owner tells them apart.
        let members = found.iter().flat_map(|(_, group)| &group.members);
        let members: HashSet<_> = members.map(|one| std::ptr::from_ref(*one)).collect();
        let is_a_stray = |one: &&Object| {
            !members.contains(&std::ptr::from_ref(*one))
                && (one.controller().is_none() || pod.siblings.is_empty())
                && container(one, pod).is_some()
        };
        let has_labels = pod.kind != "Pod" && !pod.selector.0.is_empty();
        let unclaimed = (self.pods().live.iter())
            .filter(|(_, names)| has_labels && !names.iter().any(|name| taken.contains(name)));
        let strays = Vec::from_iter(self.at(unclaimed.map(|(at, _)| *at)).filter(is_a_stray));
        if found.is_empty() {
            let unnamed = Group { name: name.into(), namespace: None, members: Vec::new() };
            found.push((Renaming::default(), unnamed));
        }
        let mut instances = Vec::new();
        for (renaming, mut group) in found {
            let is_its_own = |one: &&&Object| {
                let labels = renaming.labels(&one.pod_labels, &pod.labels);
                group
                    .namespace
                    .is_none_or(|at| one.namespace.as_deref().is_none_or(|own| own == at))
                    && pod.selector.selects(&labels)
                    && (one.controller().is_none() || lasting(&labels) == lasting(&pod.labels))
            };
            group.members.extend(Vec::from_iter(strays.iter().filter(is_its_own)));
            let has_pods = group.members.iter().any(|one| one.kind == "Pod");
            let mut made_by = HashMap::<_, usize>::new();
            for maker in group.members.iter().filter_map(|one| maker_of(one)) {
                *made_by.entry(maker).or_default() += 1;
            }
            instances.extend(group.members.iter().map(|one| Instance {
                has_replicas: maker_of(one).is_some_and(|maker| made_by[&maker] > 1),
                ..instance(one, &group, pod, &renaming, has_pods)
            }));
        }
        instances
    }

    fn pods(&self) -> &Pods {
        let names_of = |(at, pod): (usize, &Object)| {
            let direct = pod.controller().map(|(_, name)| name);
            let above = ["Deployment", "CronJob"].map(|kind| self.owner_of(pod, kind));
            (at, above.into_iter().chain([direct, Some(pod.name.clone())]).flatten().collect())
        };
        self.pods.get_or_init(|| {
            let all = self.objects.merged.values().enumerate();
            let live = all.filter(|(_, one)| one.is_a_live_pod() && !one.is_a_test());
            Pods { live: live.map(names_of).collect(), ..Pods::default() }
        })
    }

    /// The workloads of a kind whose names are wanted.
    fn groups(&self, kind: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Group<'_>> {
        let mut by_kind = self.pods().by_kind.borrow_mut();
        let groups = by_kind.entry(kind.into()).or_insert_with(|| self.find_groups(kind));
        let group = |((name, _), members): (&(String, _), &Vec<usize>)| {
            let mut members = Vec::from_iter(self.at(members.iter().copied()));
            members.sort_by_key(|one| one.kind != kind);
            let namespace = members.first().and_then(|first| first.namespace.as_deref());
            Group { name: name.clone(), namespace, members }
        };
        groups.iter().filter(|((name, _), _)| is_wanted(name)).map(group).collect()
    }

    fn find_groups(&self, kind: &str) -> Groups {
        let mut groups = Groups::new();
        for (at, object) in self.objects.merged.values().enumerate() {
            let name = match object.kind == kind {
                true => Some(object.name.clone()),
                false => object.is_a_live_pod().then(|| self.owner_of(object, kind)).flatten(),
            };
            if let Some(name) = name.filter(|_| object.template.is_some()) {
                groups.entry((name, object.namespace.clone())).or_default().push(at);
            }
        }
        groups
    }

    /// The name of the pod's workload, if that is of this kind. A ReplicaSet or a Job that the files
    /// lack is named after its owner.
    fn owner_of(&self, pod: &Object, kind: &str) -> Option<String> {
        let owner @ (own_kind, name) = &pod.controller()?;
        if own_kind == kind {
            return Some(name.clone());
        }
        if let Some((above, name)) =
            self.objects.find(owner.clone(), pod).and_then(Object::controller)
        {
            return (above == kind).then_some(name);
        }
        let (start, end) = name.rsplit_once('-')?;
        let is_between = match own_kind.as_str() {
            "ReplicaSet" => !WITHOUT_REPLICA_SETS.contains(&kind),
            "Job" => kind == "CronJob" && end.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        is_between.then(|| start.into())
    }
}

impl Group<'_> {
    fn labels(&self) -> &Labels {
        self.members.first().map_or(const { &Labels::new() }, |first| &first.pod_labels)
    }
}

/// The workloads that are the reviewed one but for a prefix, a suffix or a release. Of several, those most like it.
fn renamed<'a>(
    groups: impl Iterator<Item = Group<'a>>,
    reviewed: &Baseline,
    pod: &Pod,
) -> Vec<(Renaming, Group<'a>)> {
    let rate = |group: Group<'a>| {
        let image = container(group.members.first()?, pod)?.get("image");
        let own = (reviewed.name.as_deref()?, &pod.labels);
        let renaming = Renaming::between((&group.name, group.labels()), own)?;
        let labels = renaming.labels(group.labels(), &pod.labels);
        let has_its_labels = lasting(&labels) == lasting(&pod.labels);
        let is_alike = image.as_text().map(repository) == reviewed.image.as_deref().map(repository)
            && pod.selector.selects(&labels)
            && (!renaming.is_by_suffix || (has_its_labels && !pod.selector.0.is_empty()));
        let likeness = (has_its_labels, renaming.shared_words);
        is_alike.then_some((likeness, renaming, group))
    };
    let rated = Vec::from_iter(groups.filter_map(rate));
    let best = rated.iter().map(|(likeness, ..)| *likeness).max();
    let best = rated.into_iter().filter(|(likeness, ..)| Some(*likeness) == best);
    best.map(|(_, renaming, group)| (renaming, group)).collect()
}

/// The controller of a pod that is not on its way out. In a rollout, the old pod and the new have one each.
fn maker_of(object: &Object) -> Option<(String, String)> {
    let stays = object.kind == "Pod" && !object.root.get("metadata").has("deletionTimestamp");
    object.controller().filter(|_| stays)
}

fn lasting(labels: &Labels) -> Labels {
    let mut labels = labels.clone();
    labels.retain(|key, _| !is_of_a_release(key) && !selector::is_generated(key));
    labels
}

fn named_in(list: Node, pod: &Pod) -> Option<Node> {
    list.items().ok()?.into_iter().find(|one| one.get("name").as_text() == Some(&pod.container))
}

fn container(object: &Object, pod: &Pod) -> Option<Node> {
    let spec = object.template.as_ref()?.get("spec");
    CONTAINER_LISTS.iter().find_map(|list| named_in(spec.get(list), pod))
}

fn instance(
    object: &Object,
    group: &Group<'_>,
    pod: &Pod,
    renaming: &Renaming,
    has_pods: bool,
) -> Instance {
    let lists = ["containerStatuses", "initContainerStatuses"];
    let status = lists.iter().find_map(|list| named_in(object.root.get("status").get(list), pod));
    let stated = |path: &str| Some(status.as_ref()?.at(path).as_text()?.to_string());
    let waiting = stated("state.waiting.reason").filter(|why| STUCK.contains(&why.as_str()));
    let namespace = object.namespace.as_deref().unwrap_or("default");
    let is_definition = object.kind == pod.kind;
    let is_moved = pod.namespace.is_some()
        && group.namespace.is_some_and(|at| Some(at) != pod.namespace.as_deref());
    let place = group.namespace.map(|at| format!(" in the namespace {at}")).unwrap_or_default();
    Instance {
        pick: format!("{namespace}/{}/{}/{}", object.kind, object.name, pod.container),
        name: object.name.clone(),
        is_definition,
        is_pod: !is_definition,
        has_replicas: false,
        found_as: (is_moved || !renaming.is_none())
            .then(|| format!("the {} {}{place}", pod.kind, group.name)),
        image_id: stated("imageID").filter(|id| id.contains("sha256:")),
        trouble: waiting
            .map(|why| format!("cannot start its container: {why}"))
            .or_else(|| rollout_trouble(object, has_pods)),
        renaming: renaming.clone(),
    }
}

/// Pods that the files hold are judged for themselves, whichever template they have.
fn rollout_trouble(object: &Object, has_pods: bool) -> Option<String> {
    let status = object.root.get("status");
    let conditions = status.get("conditions").items().unwrap_or_default();
    if conditions.iter().any(|one| one.get("reason").as_text() == Some("ProgressDeadlineExceeded"))
    {
        return Some("is stuck in a rollout, past its deadline".into());
    }
    let count = |key: &str| status.get(key).number::<u64>().ok().flatten().unwrap_or(0);
    let (all, updated) = match object.kind.as_str() {
        "Deployment" | "StatefulSet" => ("replicas", "updatedReplicas"),
        "DaemonSet" => ("currentNumberScheduled", "updatedNumberScheduled"),
        _ => return None,
    };
    (count(all) > count(updated) && !has_pods)
        .then(|| "still runs pods of an earlier template, which are not among the files".into())
}
