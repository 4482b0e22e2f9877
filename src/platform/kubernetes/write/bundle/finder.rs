//! How the Component finds a reviewed object again, under another release's name, prefix or namespace.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Hardened, manifests};
use crate::baseline::{ClusterService, Labels, ObjectName};
use crate::platform::kubernetes::read::RELEASE_LABELS;
use crate::platform::kubernetes::write::pod::Controller;

/// The labels in which charts say what an object is.
const ROLE_LABELS: [&str; 4] =
    ["app.kubernetes.io/name", "app.kubernetes.io/component", "app", "component"];

/// The workloads and Services of the reviewed files.
pub struct Catalog {
    /// By group and kind.
    kinds: HashMap<(String, String), Vec<Entry>>,
    /// For each file, how many words all its names start with, and how many they end with.
    affixes: Vec<(usize, usize)>,
}

pub struct Entry {
    pub object: ObjectName,
    file: usize,
}

fn words(name: &str) -> Vec<&str> {
    name.split('-').collect()
}

fn release(object: &ObjectName) -> Option<&String> {
    RELEASE_LABELS.iter().find_map(|key| object.labels.get(*key))
}

/// How many words every list starts with.
fn common_start<'a>(mut names: impl Iterator<Item = Vec<&'a str>>) -> usize {
    let first = names.next().unwrap_or_default();
    let shared = |other: Vec<&str>| first.iter().zip(other).take_while(|(a, b)| *a == b).count();
    names.map(shared).fold(first.len(), usize::min)
}

impl Catalog {
    pub fn new(pods: &[Hardened<'_>]) -> Self {
        let mut catalog = Self { kinds: HashMap::new(), affixes: Vec::new() };
        let mut seen = HashSet::new();
        for (file, manifest) in manifests(pods).filter(|one| !one.is_patch).enumerate() {
            let names = || manifest.objects.iter().map(|one| words(&one.name));
            let backwards = names().map(|words| words.into_iter().rev().collect());
            catalog.affixes.push((common_start(names()), common_start(backwards)));
            for object in &manifest.objects {
                if seen.insert((&object.group, &object.kind, &object.name, &object.namespace)) {
                    let kind = (object.group.clone(), object.kind.clone());
                    let entry = Entry { object: object.clone(), file };
                    catalog.kinds.entry(kind).or_default().push(entry);
                }
            }
        }
        catalog
    }

    fn of_kind(&self, group: &str, kind: &str) -> &[Entry] {
        self.kinds.get(&(group.into(), kind.into())).map_or(&[], Vec::as_slice)
    }

    /// A later file may have given the object its namespace.
    fn entry(&self, kind: (&str, &str), name: &str, namespace: &Option<String>) -> Option<&Entry> {
        let namesakes =
            || self.of_kind(kind.0, kind.1).iter().filter(|one| one.object.name == name);
        namesakes().find(|one| one.object.namespace == *namespace).or_else(|| namesakes().next())
    }

    fn workload(&self, workload: &Controller) -> Option<&Entry> {
        let pod = &workload.pod;
        self.entry((workload.group(), &pod.kind), &workload.name, &pod.namespace)
    }

    /// None unless it is rendered together with the workload, and so is in each of that one's builds.
    pub fn service_beside(
        &self,
        workload: &Controller,
        service: &ClusterService,
    ) -> Option<&Entry> {
        let own = self.workload(workload)?;
        let is_beside = |one: &&Entry| {
            one.file == own.file
                && one.object.namespace == own.object.namespace
                && release(&one.object) == release(&own.object)
        };
        self.entry(("", "Service"), &service.name, &service.namespace).filter(is_beside)
    }

    /// The `target` of a kustomize patch for this workload.
    pub fn target_of(&self, workload: &Controller) -> Value {
        match self.workload(workload) {
            Some(entry) => self.target(entry),
            None => json!({"kind": workload.pod.kind, "name": regex::escape(&workload.name)}),
        }
    }

    /// The first description that fits no other object of the files, from the one that lasts best.
    pub fn target(&self, entry: &Entry) -> Value {
        let object = &entry.object;
        let rivals = self.of_kind(&object.group, &object.kind).iter().map(|one| &one.object);
        let rivals = Vec::from_iter(rivals.filter(|other| !std::ptr::eq(*other, object)));
        let is_unique = |finder: &Finder| !rivals.iter().any(|other| finder.fits(other));
        let mut finders = self.finders(entry);
        // Objects of one name are told apart by their namespaces, which then cannot change.
        let placed = |one: &Finder| Finder { namespace: Some(namespace_of(object)), ..one.clone() };
        finders.extend(Vec::from_iter(finders.iter().map(placed)));
        let finder = finders.iter().find(|one| is_unique(one)).or(finders.last());
        finder.map(|finder| finder.written(object)).unwrap_or_default()
    }

    fn finders(&self, entry: &Entry) -> Vec<Finder> {
        let (object, (start, end)) = (&entry.object, self.affixes[entry.file]);
        let (words, mut finders) = (words(&object.name), Vec::new());
        let release = release(object);
        let own_start = release.map(|name| self::words(name)).filter(|own| words.starts_with(own));
        let start = own_start.map_or(start, |own| own.len().max(start)).min(words.len() - 1);
        let mut role = object.labels.clone();
        role.retain(|key, value| {
            let has_release = |name: &String| value.starts_with(&format!("{name}-"));
            let is_standard = key.starts_with("app.kubernetes.io/");
            ROLE_LABELS.contains(&key.as_str())
                && release.is_some_and(|name| is_standard || !has_release(name))
        });
        finders
            .extend((!role.is_empty()).then(|| Finder { role: role.clone(), ..Finder::default() }));
        // kustomize also matches the name that an object had before an overlay gave it a prefix or a suffix.
        let before_suffix = &words[..words.len() - end.min(words.len() - 1)];
        let core = before_suffix[start.min(before_suffix.len() - 1)..].join("-");
        for skipped in (0..=start).rev() {
            let (ending, role) = (Some(words[skipped..].join("-")), role.clone());
            let name = Some(core.clone()).filter(|core| Some(core) != ending.as_ref());
            finders.push(Finder { ending, name, role, namespace: None });
        }
        finders.push(Finder { name: Some(object.name.clone()), ..Finder::default() });
        finders
    }
}

fn namespace_of(object: &ObjectName) -> String {
    object.namespace.clone().unwrap_or_else(|| "default".into())
}

/// With neither `ending` nor `name`, any name fits.
#[derive(Clone, Default)]
struct Finder {
    /// The last words of the name.
    ending: Option<String>,
    name: Option<String>,
    role: Labels,
    namespace: Option<String>,
}

impl Finder {
    fn fits(&self, object: &ObjectName) -> bool {
        let has_ending = |ending: &String| {
            let start = object.name.strip_suffix(ending);
            start.is_some_and(|start| start.is_empty() || start.ends_with('-'))
        };
        let has_name = (self.ending.is_none() && self.name.is_none())
            || self.ending.as_ref().is_some_and(has_ending)
            || self.name.as_ref() == Some(&object.name);
        has_name
            && self.role.iter().all(|(key, value)| object.labels.get(key) == Some(value))
            && self.namespace.as_ref().is_none_or(|name| *name == namespace_of(object))
    }

    /// kustomize takes each text for a pattern, and an empty one fits anything.
    fn written(&self, object: &ObjectName) -> Value {
        let literal = |text: &String| regex::escape(text).replace("\\-", "-");
        let group = if object.group.is_empty() { "^$".into() } else { literal(&object.group) };
        let mut target = json!({"group": group, "kind": literal(&object.kind)});
        let endings = self.ending.iter().map(|ending| format!("(.+-)?{}", literal(ending)));
        let names = Vec::from_iter(endings.chain(self.name.iter().map(literal)));
        let labels = Vec::from_iter(self.role.iter().map(|(key, value)| format!("{key}={value}")));
        let namespace = self.namespace.as_ref().map(literal).unwrap_or_default();
        for (key, text) in [
            ("name", names.join("|")),
            ("labelSelector", labels.join(",")),
            ("namespace", namespace),
        ] {
            if !text.is_empty() {
                target[key] = text.into();
            }
        }
        target
    }
}
