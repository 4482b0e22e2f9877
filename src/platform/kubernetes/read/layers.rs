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
#[derive(Clone, PartialEq)]
pub struct Place {
    /// The position of its file.
    pub file: usize,
    /// The folder in which that file was found, unless it was named by itself.
    pub folder: Option<String>,
}

#[derive(Clone)]
struct Layer {
    root: Node,
    is_whole: bool,
    place: Place,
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
        let new =
            Layer { root: object.root.clone(), is_whole: object.is_whole(), place: place.clone() };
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
        let is_the_base = new.is_whole && !layers.iter().any(|one| one.is_whole);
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
                key.2.clone_from(namespace);
            }
        }
        self.latest.insert(identity, (key.2.clone(), file));
        key
    }

    /// The object of this kind and name that `near` could refer to.
    pub fn find(&self, (kind, name): (String, String), near: &Object) -> Option<&Object> {
        let mut key = (kind, name, near.namespace.clone(), 0);
        self.merged.get(&key).or_else(|| {
            key.2 = self.latest.get(&(key.0.clone(), key.1.clone()))?.0.clone();
            self.merged.get(&key).filter(|found| found.may_share_namespace(near))
        })
    }

    /// The positions of the files that hold the base of any object.
    pub fn files_with_a_base(&self) -> HashSet<usize> {
        self.layers.values().filter_map(|layers| Some(layers.first()?.place.file)).collect()
    }
}

impl Layer {
    /// Only the order of their names would make one a patch of the other.
    fn is_a_rival_of(&self, other: &Self) -> bool {
        (self.is_whole && other.is_whole)
            && self.place.file != other.place.file
            && (self.place.folder.is_some() && self.place.folder == other.place.folder)
            && self.root.get("spec").to_json() != other.root.get("spec").to_json()
    }
}
