//! Reads and sorts a set of files once, however many of their workloads are asked for.

use std::collections::HashMap;
use std::path::PathBuf;

use super::folder;
use crate::baseline::Listed;
use crate::baseline::files::{Files, Kind};
use crate::baseline::loader::{Loader, SeccompFile};
use crate::baseline::trees::Trees;
use crate::catalog::Arch;
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result, Text, sha256};

#[derive(Default)]
pub struct Cache {
    sorted: HashMap<Vec<(String, PathBuf)>, Result<Read>>,
    pub(in crate::baseline) trees: Trees,
}

#[derive(Clone)]
struct Read {
    files: Files,
    inputs: Vec<(String, String)>,
    profiles: Vec<SeccompFile>,
}

/// For sorting and listing, which resolve no seccomp profile.
fn any_loader(trees: &Trees) -> Loader {
    Loader::new(Arch::default(), None, trees.clone())
}

impl Cache {
    /// The files as sorted; what they add to a new `loader` is put there.
    pub(in crate::baseline) fn files(
        &mut self,
        named: &[NamedFile],
        loader: &mut Loader,
    ) -> Result<Files> {
        let key = named.iter().map(|file| (file.name.clone(), file.path.clone())).collect();
        let Read { files, inputs, profiles } =
            self.sorted.entry(key).or_insert_with(|| read(named, &self.trees)).clone()?;
        (loader.inputs, loader.profiles) = (inputs, profiles);
        Ok(files)
    }

    pub(super) fn list(&mut self, named: &[NamedFile]) -> Result<Vec<Listed>> {
        let mut loader = any_loader(&self.trees);
        self.files(named, &mut loader)?.list(&mut loader)
    }
}

fn read(named: &[NamedFile], trees: &Trees) -> Result<Read> {
    let (mut files, mut loader, mut inputs) = (Files::default(), any_loader(trees), Vec::new());
    for file in named {
        if file.path.is_dir() {
            add_manifests(file, &mut files, &mut inputs, &mut loader)?;
            continue;
        }
        // Use a fresh `Loader`: the limit on files guards against endless references, and
        // need not count these.
        let mut own = any_loader(trees);
        let text = own.text(file)?;
        inputs.extend(own.inputs.pop().filter(|input| !inputs.contains(input)));
        files.add(file, text, &mut loader)?;
    }
    Ok(Read { files, inputs, profiles: loader.profiles })
}

/// A folder stands for the Kubernetes manifests under it.
fn add_manifests(
    named: &NamedFile,
    files: &mut Files,
    inputs: &mut Vec<(String, String)>,
    loader: &mut Loader,
) -> Result<()> {
    let earlier = inputs.len();
    for file in folder::files_under(named)?.iter().filter(|file| folder::is_document(file)) {
        let (text, roots) = found_documents(file, &loader.trees)?;
        if roots.iter().any(is_object) {
            inputs.push((text.name, sha256(&text.content)));
            files.add_documents(file, roots, loader)?;
        }
    }
    if inputs.len() == earlier {
        let problem = "the folder holds no Kubernetes manifests";
        return Err(Error::new(problem, "name a file inside it").in_file(&named.name));
    }
    Ok(())
}

/// A file in a folder may be empty, as a chart leaves one for a part that is switched off.
fn found_documents(file: &NamedFile, trees: &Trees) -> Result<(Text, Vec<Node>)> {
    let text = Text::read_even_if_empty(file)?;
    let roots = trees.documents(text.clone())?;
    Ok((text, roots))
}

fn is_object(root: &Node) -> bool {
    root.has("kind") && root.has("apiVersion")
}

pub fn kind_of(file: &NamedFile, trees: &Trees) -> Result<Kind> {
    let Read { files, profiles, .. } = read(std::slice::from_ref(file), trees)?;
    let kind = files.kind();
    if kind == Kind::Facts && profiles.is_empty() {
        files.check_descriptions(&any_loader(trees))?;
    }
    Ok(kind)
}

/// None for a document that deploys nothing, such as a chart's values.
pub fn kind_of_found(file: &NamedFile, trees: &Trees) -> Result<Option<Kind>> {
    if !folder::is_document(file) {
        return kind_of(file, trees).map(Some);
    }
    let (_, roots) = found_documents(file, trees)?;
    let is_compose = |root: &Node| root.get("services").is_map() || root.has("include");
    let is_named_so = crate::baseline::file_names::file_name(&file.name).contains("compose");
    if !roots.iter().any(|root| is_object(root) || (is_named_so && is_compose(root))) {
        return Ok(None);
    }
    let mut files = Files::default();
    files.add_documents(file, roots, &mut any_loader(trees))?;
    // A file of profiles alone belongs with the manifests too.
    Ok(Some(if files.kind() == Kind::Compose { Kind::Compose } else { Kind::Kubernetes }))
}
