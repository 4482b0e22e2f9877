//! What a platform's reader gives to the sorting of files.

use std::collections::HashSet;

use super::container::Networks;
use super::kubernetes::Renaming;
use crate::baseline::Baseline;
use crate::baseline::loader::Loader;
use crate::baseline::variables::Variables;
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result, Text};

/// Collects the files of one kind from among those of a baseline, and reads workloads from them.
pub trait Source {
    /// What a message calls its files.
    fn name(&self) -> &'static str;

    /// A copy to lay more files over. It may leave out what has no bearing on the workload `name`.
    fn fork(&self, name: Option<&str>) -> Box<dyn Source>;

    /// Keeps the file if it is its own. `is_document` says that the file looks like YAML or JSON.
    fn take_text(&mut self, _file: &NamedFile, _text: &Text, _is_document: bool) -> bool {
        false
    }

    /// Notes a file that sets nothing, and that may be its own.
    fn take_blank(&mut self, _file: &NamedFile, _text: &Text) {}

    /// Takes its own out of one file's documents.
    fn take_documents(&mut self, _: &NamedFile, _: &mut Vec<Node>, _: &mut Loader) -> Result<()> {
        Ok(())
    }

    /// For a document that nobody named, and that is surely its own. A folder also holds a chart's values.
    fn role_in_a_folder(&self, _: &NamedFile, _: &Node) -> Option<Role> {
        None
    }

    /// None while it has nothing to read.
    fn role(&self) -> Option<Role>;

    /// By default the files hold one workload.
    fn list(&self, shared: &Shared, loader: &mut Loader) -> Result<Vec<Listed>> {
        let names = self.read(shared, loader)?.name.into_iter().collect();
        Ok(vec![Listed::whole(names)])
    }

    /// What its files point at and do not hold, each with how to supply it.
    fn unread(&self) -> Vec<Error> {
        Vec::new()
    }

    /// The workload that `loader` asks for.
    fn read(&self, shared: &Shared, loader: &mut Loader) -> Result<Baseline>;

    /// Each copy that the files hold of the workload with this name. `taken` are the names of others.
    fn instances(
        &self,
        _name: &str,
        _reviewed: &Baseline,
        _taken: &HashSet<String>,
    ) -> Vec<Instance> {
        Vec::new()
    }
}

/// Which other files of its kind a file is read with, when a project lists its workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// None.
    Whole,
    /// It defines no workload, and goes with each that does.
    Part,
    /// Those given with it. In a folder, those with one of these stems are layered in this order.
    Layer(&'static [&'static str]),
    /// All of them. A folder stands for those under it.
    Objects,
}

impl Role {
    pub fn of<T>(files: &[T], is_part: impl Fn(&T) -> bool) -> Option<Self> {
        let role = if files.iter().all(is_part) { Self::Part } else { Self::Whole };
        (!files.is_empty()).then_some(role)
    }
}

/// What files of no platform say, for any source to use.
#[derive(Clone, Default)]
pub struct Shared {
    pub networks: Networks,
    /// Files of `NAME=value` lines.
    pub assignments: Vec<(NamedFile, Text)>,
}

impl Shared {
    pub fn variables(&self) -> Result<Option<Variables>> {
        let mut variables = Variables::default();
        self.assignments.iter().try_for_each(|(_, text)| variables.read(text))?;
        Ok((!self.assignments.is_empty()).then_some(variables))
    }
}

/// One of the workloads in some files.
pub struct Listed {
    /// What to call it, the shortest first; none where the files give it no name.
    pub names: Vec<String>,
    /// What picks it from among the others.
    pub pick: Option<String>,
    /// Whether it looks like what a bundle runs for itself.
    pub is_ours: bool,
}

impl Listed {
    pub fn picked_by(names: Vec<String>) -> Self {
        Self { pick: names.first().cloned(), ..Self::whole(names) }
    }

    /// The only one of its files.
    pub fn whole(names: Vec<String>) -> Self {
        Self { names, pick: None, is_ours: false }
    }
}

/// One copy of a reviewed workload in what is deployed.
#[derive(Default)]
pub struct Instance {
    pub pick: String,
    pub name: String,
    /// Whether the others are made from it.
    pub is_definition: bool,
    /// Whether it is a pod that was made from one.
    pub is_pod: bool,
    /// Whether other pods of its own revision run beside it.
    pub has_replicas: bool,
    /// Its workload, where that has other names than the reviewed one.
    pub found_as: Option<String>,
    pub renaming: Renaming,
    /// What the node says that it runs.
    pub image_id: Option<String>,
    /// Why it is not what runs. Completes "the deployment …".
    pub trouble: Option<String>,
}

impl Instance {
    pub fn picked_by(pick: String) -> Self {
        Self { pick, ..Self::default() }
    }
}
