//! The objects of some files, where one may be given several times: a workload with its patches.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::object::Object;
use super::patch;
use crate::input::Result;
use crate::input::document::{Node, Value};

/// How often one object may be given again.
const MOST_PATCHES: usize = 32;

/// Kind, name and namespace. The number tells apart the objects that have no name of their own.
pub type Key = (String, String, Option<String>, usize);

/// Where an object was read.
#[derive(Clone)]
pub struct Place {
    /// The position of its file.
    pub file: usize,
    /// The folder in which that file was found, unless it was named by itself.
    pub folder: Option<String>,
}

#[derive(Clone)]
struct Layer {
    root: Node,
    has: Requirements,
    place: Place,
}

/// What the API server requires of a workload, and a patch may leave out.
#[derive(Clone, Copy, PartialEq)]
struct Requirements {
    images: bool,
    /// A selector, or a Job's `restartPolicy`. A Pod needs neither.
    of_its_kind: bool,
}

impl Requirements {
    fn met_by(object: &Object) -> Self {
        let spec = object.template.as_ref().map(|template| template.get("spec"));
        let containers = spec.as_ref().and_then(|spec| spec.get("containers").items().ok());
        let has_images = |all: Vec<Node>| !all.is_empty() && all.iter().all(|one| one.has("image"));
        let of_its_kind = spec.is_some_and(|spec| match object.kind.as_str() {
            "Pod" => true,
            "CronJob" | "Job" => spec.has("restartPolicy"),
            _ => object.root.get("spec").has("selector"),
        });
        Self { images: containers.is_some_and(has_images), of_its_kind }
    }

    fn is_all(self) -> bool {
        self.images && self.of_its_kind
    }

    fn exceeds(self, other: Self) -> bool {
        self != other && self.images >= other.images && self.of_its_kind >= other.of_its_kind
    }
}

#[derive(Clone, Default)]
pub struct Layered {
    pub merged: IndexMap<Key, Object>,
    /// Each time that an object was given, its base first.
    layers: HashMap<Key, Vec<Layer>>,
    /// For each kind and name: the last one's namespace and file.
    latest: HashMap<(String, String), (Option<String>, usize)>,
}

impl Layered {
    /// A workload given again is a patch; anything else given again replaces the first.
    pub fn insert(&mut self, object: Object, place: &Place) -> Result<()> {
        let key = self.key_of(&object, place.file);
        let layers = self.layers.entry(key.clone()).or_default();
        if layers.len() > MOST_PATCHES {
            return Err(object.root.error(
                format!("the object is given over the limit of {MOST_PATCHES} times"),
                "give each object its own name",
            ));
        }
        let new = Layer {
            root: object.root.clone(),
            has: Requirements::met_by(&object),
            place: place.clone(),
        };
        if let Some(rival) = layers.iter().find(|one| one.is_a_rival_of(&new)) {
            return Err(object.root.error(
                format!(
                    "{} also defines the {} {}, and a folder does not tell which is deployed",
                    rival.root.file, object.kind, object.name
                ),
                "name the folder of one deployment, or list the files with the base before its patch",
            ));
        }
        // `web-patch.yaml` sorts before `web.yaml`, in a folder as in a shell's `*.yaml`.
        let is_the_base = layers.first().is_some_and(|first| new.has.exceeds(first.has));
        layers.insert(if is_the_base { 0 } else { layers.len() }, new);
        let has_template = |one: &Object| one.template.is_some();
        let object = if has_template(&object) || self.merged.get(&key).is_some_and(has_template) {
            let mut roots = layers.iter().map(|one| &one.root);
            let nothing = object.root.with(Value::Null);
            Object::new(roots.try_fold(nothing, |base, root| patch::apply(&base, root))?)?
        } else {
            object
        };
        self.merged.insert(key, object);
        Ok(())
    }

    fn key_of(&mut self, object: &Object, file: usize) -> Key {
        // Knative's Service is not the core one of the same name.
        let is_knative = object.kind == "Service" && object.template.is_some();
        let kind = if is_knative { "KnativeService" } else { &object.kind };
        let identity = (kind.to_string(), object.name.clone());
        let mut key = (identity.0.clone(), identity.1.clone(), object.namespace.clone(), 0);
        if let Some((namespace, earlier_file)) = self.latest.get(&identity) {
            if object.root.at("metadata.name").is_null() {
                return (key.0, key.1, key.2, self.merged.len());
            }
            // A patch may leave out the namespace. In one file, such a namesake is another object.
            let may_be_it = *earlier_file != file && (namespace.is_none() || key.2.is_none());
            if may_be_it && !self.merged.contains_key(&key) {
                let earlier = (key.0.clone(), key.1.clone(), namespace.clone(), 0);
                key.2 = key.2.or(namespace.clone());
                // Once it has a namespace, a namesake in another is not taken for it.
                if let Some(layers) = self.layers.remove(&earlier) {
                    self.layers.insert(key.clone(), layers);
                    let position = self.merged.get_index_of(&earlier);
                    position.map(|at| self.merged.replace_index(at, key.clone()));
                }
            }
        }
        self.latest.insert(identity, (key.2.clone(), file));
        key
    }

    /// With only the objects at these positions, each of which can still be patched.
    pub fn only(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let mut part = Self::default();
        for (key, object) in positions.into_iter().filter_map(|at| self.merged.get_index(at)) {
            let identity = (key.0.clone(), key.1.clone());
            part.merged.insert(key.clone(), object.clone());
            part.layers.extend(self.layers.get(key).map(|layers| (key.clone(), layers.clone())));
            part.latest.extend(self.latest.get(&identity).cloned().map(|last| (identity, last)));
        }
        part
    }

    /// The object of this kind and name that `near` could refer to.
    pub fn find(&self, (kind, name): (String, String), near: &Object) -> Option<&Object> {
        let mut key = (kind, name, near.namespace.clone(), 0);
        self.merged.get(&key).or_else(|| {
            key.2 = self.latest.get(&(key.0.clone(), key.1.clone()))?.0.clone();
            self.merged.get(&key).filter(|found| found.may_share_namespace(near))
        })
    }

    /// The positions of the files that hold the base of any object. Only a workload shows which that is, so any
    /// other object has its base in such a file if it can.
    pub fn files_with_a_base(&self) -> HashSet<usize> {
        let is_clear =
            |(key, one): &(&Key, &Object)| one.template.is_some() || self.layers[*key].len() == 1;
        let (clear, unclear): (Vec<_>, Vec<_>) = self.merged.iter().partition(is_clear);
        let base = |key: &Key| self.layers[key][0].place.file;
        let mut files = HashSet::from_iter(clear.into_iter().map(|(key, _)| base(key)));
        for (key, _) in unclear {
            if !self.layers[key].iter().any(|one| files.contains(&one.place.file)) {
                files.insert(base(key));
            }
        }
        files
    }
}

impl Layer {
    /// Only the order of their names would make one a patch of the other.
    fn is_a_rival_of(&self, other: &Self) -> bool {
        (self.has.is_all() && other.has.is_all())
            && self.place.file != other.place.file
            && (self.place.folder.is_some() && self.place.folder == other.place.folder)
            && self.root.get("spec").to_json() != other.root.get("spec").to_json()
    }
}
