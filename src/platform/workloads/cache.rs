//! Reads and sorts a set of files once, however many of their workloads are asked for.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::{FoundWorkload, folder};
use crate::baseline::Baseline;
use crate::baseline::loader::{Inputs, Loader, SeccompFile, Trees, input};
use crate::catalog::Arch;
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result, Text};
use crate::platform::files::{Files, Kind};
use crate::platform::kubernetes::unrendered;
use crate::platform::{Instance, Listed, Role};

#[derive(Default)]
pub struct Cache {
    sorted: HashMap<Vec<(String, PathBuf)>, Result<Read>>,
    pub trees: Trees,
}

#[derive(Clone)]
struct Read {
    files: Rc<Files>,
    inputs: Inputs,
    profiles: Vec<Rc<SeccompFile>>,
}

/// For sorting and listing, which resolve no seccomp profile.
fn any_loader(trees: &Trees) -> Loader {
    Loader::new(Arch::default(), None, trees.clone())
}

impl Cache {
    /// The files as sorted; what they add to a new `loader` is put there.
    pub fn files(&mut self, named: &[NamedFile], loader: &mut Loader) -> Result<Rc<Files>> {
        let key = named.iter().map(|file| (file.name.clone(), file.path.clone())).collect();
        let Read { files, inputs, profiles } =
            self.sorted.entry(key).or_insert_with(|| read(named, &self.trees)).clone()?;
        (loader.inputs, loader.profiles) = (inputs, profiles);
        Ok(files)
    }

    /// As `files` with `more` after them. Those are a workload's own, so only `named` are kept for the next.
    pub fn files_under(
        &mut self,
        named: &[NamedFile],
        more: &[NamedFile],
        loader: &mut Loader,
    ) -> Result<Files> {
        let mut files = self.files(named, loader)?.fork(loader.name.as_deref());
        add_each(more, &mut files, loader).map(|()| files)
    }

    /// Each copy of a workload among the files.
    pub fn instances(
        &mut self,
        named: &[NamedFile],
        name: &str,
        of: &Baseline,
        taken: &HashSet<String>,
    ) -> Vec<Instance> {
        let files = self.files(named, &mut any_loader(&self.trees));
        files.map(|files| files.instances(name, of, taken)).unwrap_or_default()
    }

    /// What the files of these workloads point at and do not hold.
    pub fn unread(&mut self, workloads: &[FoundWorkload]) -> Vec<Error> {
        let mut sets = Vec::from_iter(workloads.iter().map(FoundWorkload::files));
        sets.dedup();
        let files = sets.into_iter().map(|set| self.files(set, &mut any_loader(&self.trees)));
        files.flatten().flat_map(|files| files.unread()).collect()
    }

    /// Why a folder's Kubernetes manifests cannot be read as they lie.
    pub fn unrendered(&self, named: &NamedFile) -> Option<Error> {
        named.path.is_dir().then(|| folder::contents(named, &self.trees).ok()?.unrendered)?
    }

    pub(super) fn list(&mut self, named: &[NamedFile]) -> Result<Vec<Listed>> {
        let mut loader = any_loader(&self.trees);
        self.files(named, &mut loader)?.list(&mut loader)
    }
}

fn read(named: &[NamedFile], trees: &Trees) -> Result<Read> {
    let (mut files, mut loader) = (Files::default(), any_loader(trees));
    add_each(named, &mut files, &mut loader)?;
    Ok(Read { files: files.into(), inputs: loader.inputs, profiles: loader.profiles })
}

fn add_each(named: &[NamedFile], files: &mut Files, loader: &mut Loader) -> Result<()> {
    for file in named {
        loader.folder = file.path.is_dir().then(|| file.name.clone());
        if loader.folder.is_some() {
            add_manifests(file, files, loader)?;
            continue;
        }
        // Use a fresh `Loader`: the limit on files guards against endless references, and
        // need not count these.
        let mut own = any_loader(&loader.trees);
        unrendered::by_name(file, &loader.trees).map_or(Ok(()), Err)?;
        let text = own.text(file)?;
        unrendered::by_content(file, &text, &loader.trees).map_or(Ok(()), Err)?;
        let new = own.inputs.pop().filter(|input| !loader.inputs.contains(input));
        loader.inputs.extend(new);
        files.add(file, text, loader)?;
    }
    Ok(())
}

/// A folder stands for the Kubernetes manifests under it.
fn add_manifests(named: &NamedFile, files: &mut Files, loader: &mut Loader) -> Result<()> {
    let earlier = loader.inputs.len();
    let contents = folder::contents(named, &loader.trees)?;
    contents.unrendered.map_or(Ok(()), Err)?;
    for file in contents.files.iter().filter(|file| folder::is_document(file)) {
        let (text, roots) = found_documents(file, &loader.trees)?;
        if files.claimant(file, &roots).is_some_and(|kind| kind.role == Role::Objects) {
            loader.inputs.push(input(&text));
            files.add_documents(file, roots, loader)?;
        }
    }
    if loader.inputs.len() == earlier {
        let problem = "the folder holds no Kubernetes manifests";
        return Err(Error::new(problem, "name a file inside it").in_file(&named.name));
    }
    Ok(())
}

/// A file in a folder may be empty, as a chart leaves one for a part that is switched off.
fn found_documents(file: &NamedFile, trees: &Trees) -> Result<(Text, Vec<Node>)> {
    let text = Text::read_even_if_empty(file)?;
    unrendered::by_content(file, &text, trees).map_or(Ok(()), Err)?;
    let roots = trees.documents(text.clone())?;
    Ok((text, roots))
}

pub fn kind_of(file: &NamedFile, trees: &Trees) -> Result<Option<Kind>> {
    let Read { files, profiles, .. } = read(std::slice::from_ref(file), trees)?;
    let kind = files.kind();
    if kind.is_none() && profiles.is_empty() {
        files.check_descriptions(&any_loader(trees))?;
    }
    Ok(kind)
}

/// None for a document that deploys nothing, such as a chart's values.
pub fn kind_of_found(file: &NamedFile, trees: &Trees) -> Result<Option<Kind>> {
    if !folder::is_document(file) {
        return kind_of(file, trees);
    }
    let (_, roots) = found_documents(file, trees)?;
    let mut files = Files::default();
    let Some(kind) = files.claimant(file, &roots) else { return Ok(None) };
    // A bad file is named now, so that it does not fail the others with it.
    files.add_documents(file, roots, &mut any_loader(trees))?;
    Ok(Some(kind))
}
