//! Fits the Component's own objects to the workloads of a build, whatever their names and namespace.
//!
//! kustomize copies a field only from an object that it is told by name, and a release's names are not known.
//! But it remembers every name that an object has had. So each workload takes a name of ours for a moment, and
//! is known by that from then on. Where no object has had that name, or two have, the build fails.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Hardened;
use super::finder::Catalog;
use super::transformers::{Steps, beside, objects_of, take_namespace, target, with};
use crate::baseline::Requirement;
use crate::platform::kubernetes::read::RELEASE_LABELS;
use crate::platform::kubernetes::write::json_patch;
use crate::platform::kubernetes::write::pod::Object;

/// kustomize's error for a missing workload quotes this.
const PASSING_NAME: &str = "sandbox-harden-needs";

#[derive(Default)]
struct Wiring {
    /// The target of each object to find, by its passing name.
    sought: IndexMap<String, Value>,
    /// The name that an object must have, where its claim cannot follow it and two releases would share that.
    pinned: IndexMap<String, String>,
    replacements: Vec<Value>,
    /// The stems of the pods whose objects take another's namespace.
    placed: Vec<String>,
}

/// Helm 3 hands over no hook, so a build may lack one.
fn is_in_every_build(pod: &Hardened<'_>) -> bool {
    pod.is_patched() && !pod.workload().pod.is_helm_hook
}

pub fn text(pods: &[Hardened<'_>], catalog: &Catalog) -> String {
    let mut wiring = Wiring::default();
    for pod in pods {
        if is_in_every_build(pod) {
            wiring.follow(pod, catalog);
        } else {
            wiring.place(pod, pods);
        }
    }
    wiring.text()
}

fn passing_name(pod: &Hardened<'_>) -> String {
    format!("{PASSING_NAME}-{}", pod.stem)
}

fn selection(pod: &Hardened<'_>, object: &Object) -> Value {
    let mut selection = objects_of(&[&*pod.stem]);
    (selection["kind"], selection["name"]) = (object.kind.into(), object.name().into());
    selection
}

fn in_template(pod: &Hardened<'_>, field: &str) -> String {
    [pod.workload().template_path(), &[field]].concat().join(".")
}

impl Wiring {
    fn copy(&mut self, from: &str, field: &str, targets: Vec<Value>) {
        let source = json!({"name": from, "fieldPath": field});
        self.replacements.push(json!({"source": source, "targets": targets}));
    }

    fn put_beside(&mut self, from: &str, pod: &Hardened<'_>) {
        self.copy(from, "metadata", vec![beside(objects_of(&[&*pod.stem]), "beside")]);
        self.placed.push(pod.stem.clone());
    }

    fn follow(&mut self, pod: &Hardened<'_>, catalog: &Catalog) {
        let (workload, own) = (pod.workload(), passing_name(pod));
        self.sought.insert(own.clone(), catalog.target_of(workload));
        self.put_beside(&own, pod);
        self.copy_selector(pod, pod, |_| true);
        self.copy_peers(pod, catalog);
        // The names go last, since the rest selects by them.
        let mut names = Vec::new();
        let claims = pod.parts.patch.claims.iter().map(|one| (Some(&one.volume), &one.object));
        for (volume, object) in claims.chain(pod.parts.policy.iter().map(|policy| (None, policy))) {
            let name = object.name();
            let ending = name.strip_prefix(&workload.name).filter(|ending| {
                ending.starts_with('-') && name.find(ending) == Some(workload.name.len())
            });
            let Some(ending) = ending else {
                self.pinned.extend(volume.map(|_| (own.clone(), workload.name.clone())));
                continue;
            };
            let start = |target| with(json!({"delimiter": ending}), target);
            names.push(start(target(selection(pod, object), "metadata.name")));
            names.extend(volume.map(|volume| {
                let field =
                    format!("spec.volumes.[name=^{volume}$].persistentVolumeClaim.claimName");
                start(target(json!({"name": own}), &in_template(pod, &field)))
            }));
        }
        if !names.is_empty() {
            self.copy(&own, "metadata.name", names);
        }
    }

    /// A hook's policy goes to the namespace and release of a workload that was reviewed beside it. Any other
    /// stays as it was reviewed.
    fn place(&mut self, pod: &Hardened<'_>, all: &[Hardened<'_>]) {
        let own = &pod.workload().pod;
        let is_beside = |other: &&Hardened<'_>| {
            own.is_helm_hook
                && is_in_every_build(other)
                && other.workload().pod.namespace == own.namespace
        };
        let Some(other) = all.iter().find(is_beside) else { return };
        self.put_beside(&passing_name(other), pod);
        let theirs = &other.workload().pod.labels;
        self.copy_selector(other, pod, |one| {
            RELEASE_LABELS.contains(&one.key.as_str())
                && theirs.get(&one.key).map(String::as_str) == one.value()
        });
    }

    /// Gives the policy of `to` the values that the labels of its selector have on the pods of `from`.
    fn copy_selector(
        &mut self,
        from: &Hardened<'_>,
        to: &Hardened<'_>,
        is_wanted: impl Fn(&Requirement) -> bool,
    ) {
        let Some(policy) = &to.parts.policy else { return };
        let Some((field, _)) = policy.spec.entries().first() else { return };
        let plain = to.workload().pod.selector.0.iter().filter(|one| one.value().is_some());
        for Requirement { key, .. } in plain.filter(|one| is_wanted(one)) {
            // kustomize takes brackets only around a key with a dot.
            let key = if key.contains('.') { format!("[{key}]") } else { key.clone() };
            let label = in_template(from, &format!("metadata.labels.{key}"));
            let targets =
                vec![target(selection(to, policy), &format!("spec.{field}.matchLabels.{key}"))];
            self.copy(&passing_name(from), &label, targets);
        }
    }

    /// A rule for the pods of a neighbouring Service takes that Service's selector.
    fn copy_peers(&mut self, pod: &Hardened<'_>, catalog: &Catalog) {
        let Some(policy) = &pod.parts.policy else { return };
        let (workload, spec) = (pod.workload(), policy.spec.value());
        for (index, rule) in spec["egress"].as_array().into_iter().flatten().enumerate() {
            let is_elsewhere = rule.pointer("/to/0/namespaceSelector").is_some();
            let paths = ["/to/0/podSelector/matchLabels", "/toEndpoints/0/matchLabels"];
            let found = paths.into_iter().find_map(|path| Some((path, rule.pointer(path)?)));
            let Some((path, labels)) = found.filter(|_| !is_elsewhere) else { continue };
            let mut services =
                workload.pod.services.iter().filter(|one| json!(one.selector) == *labels);
            let Some(entry) = services.find_map(|one| catalog.service_beside(workload, one)) else {
                continue;
            };
            let place = entry.object.namespace.iter().map(|name| format!(".{name}"));
            let name =
                format!("{PASSING_NAME}-service.{}{}", entry.object.name, String::from_iter(place));
            self.sought.entry(name.clone()).or_insert_with(|| catalog.target(entry));
            let field = format!("spec.egress.{index}{}", path.replace('/', "."));
            self.copy(&name, "spec.selector", vec![target(selection(pod, policy), &field)]);
        }
    }

    fn text(self) -> String {
        let mut steps = Steps::default();
        let mut why = Some(
            "Each workload and Service takes a name of ours for a moment, by which kustomize then \
             knows it. The build fails unless exactly one object fits each target.",
        );
        for (name, target) in self.sought {
            let test = |own| json_patch::test("/metadata/name", json!(own)).value();
            let rename = self.pinned.get(&name).map(test).into_iter().chain([
                json!({"op": "move", "from": "/metadata/name", "path": "/ownName"}),
                json!({"op": "add", "path": "/metadata/name", "value": name}),
            ]);
            steps.patch(why.take(), target, rename.collect());
        }
        let restore = json!([{"op": "move", "from": "/ownName", "path": "/metadata/name"}]);
        let renamed = json!({"name": format!("{PASSING_NAME}-.*")});
        steps.patch(Some("Each gets its own name back."), renamed, restore);
        if !self.replacements.is_empty() {
            let why = "The policies and claims take their labels and names from those objects.";
            steps.replace(why, self.replacements);
            let why = "They take their workload's namespace, or none if that has none.";
            steps.patch(Some(why), objects_of(&self.placed), json!([take_namespace()]));
        }
        steps.finish()
    }
}
