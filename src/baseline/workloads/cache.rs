//! Reads and sorts a set of files once, however many of their workloads are asked for.

use std::collections::HashMap;
use std::path::PathBuf;

use super::folder;
use crate::baseline::Listed;
use crate::baseline::files::{Files, Kind};
use crate::baseline::profiles::Profile;
use crate::baseline::reading::Reading;
use crate::catalog::Arch;
use crate::input::document::{Node, documents};
use crate::input::{Error, NamedFile, Result, Text, sha256};

#[derive(Default)]
pub struct Cache(HashMap<Vec<(String, PathBuf)>, Result<Read>>);

#[derive(Clone)]
struct Read {
    files: Files,
    inputs: Vec<(String, String)>,
    profiles: Vec<Profile>,
}

/// For sorting and listing, which resolve no seccomp profile.
fn any_reading() -> Reading {
    Reading::new(Arch::default(), None)
}

impl Cache {
    /// The files as sorted; what they add to a new `reading` is put there.
    pub(in crate::baseline) fn files(
        &mut self,
        named: &[NamedFile],
        reading: &mut Reading,
    ) -> Result<Files> {
        let key = named.iter().map(|file| (file.name.clone(), file.path.clone())).collect();
        let Read { files, inputs, profiles } =
            self.0.entry(key).or_insert_with(|| read(named)).clone()?;
        (reading.inputs, reading.profiles) = (inputs, profiles);
        Ok(files)
    }

    pub(super) fn list(&mut self, named: &[NamedFile]) -> Result<Vec<Listed>> {
        let mut reading = any_reading();
        self.files(named, &mut reading)?.list(&mut reading)
    }
}

fn read(named: &[NamedFile]) -> Result<Read> {
    let (mut files, mut reading, mut inputs) = (Files::default(), any_reading(), Vec::new());
    for file in named {
        if file.path.is_dir() {
            add_manifests(file, &mut files, &mut inputs, &mut reading)?;
            continue;
        }
        // Use a fresh `Reading`: the limit on files guards against endless references, and
        // need not count these.
        let mut own = any_reading();
        let text = own.text(file)?;
        inputs.extend(own.inputs.pop().filter(|input| !inputs.contains(input)));
        files.add(file, text, &mut reading)?;
    }
    Ok(Read { files, inputs, profiles: reading.profiles })
}

/// A folder stands for the Kubernetes manifests under it.
fn add_manifests(
    named: &NamedFile,
    files: &mut Files,
    inputs: &mut Vec<(String, String)>,
    reading: &mut Reading,
) -> Result<()> {
    let earlier = inputs.len();
    for file in folder::files_under(named)?.iter().filter(|file| folder::is_document(file)) {
        let (text, roots) = found_documents(file)?;
        if roots.iter().any(is_object) {
            inputs.push((text.name, sha256(&text.content)));
            files.add_documents(file, roots, reading)?;
        }
    }
    if inputs.len() == earlier {
        let problem = "the folder holds no Kubernetes manifests";
        return Err(Error::new(problem, "name a file inside it").in_file(&named.name));
    }
    Ok(())
}

/// A file in a folder may be empty, as a chart leaves one for a part that is switched off.
fn found_documents(file: &NamedFile) -> Result<(Text, Vec<Node>)> {
    let opened =
        std::fs::File::open(&file.path).map_err(|error| Error::reading(&file.name, &error))?;
    let text = Text::from_reader(&file.name, opened)?;
    let roots = documents(&text)?;
    Ok((text, roots))
}

fn is_object(root: &Node) -> bool {
    root.has("kind") && root.has("apiVersion")
}

pub fn kind_of(file: &NamedFile) -> Result<Kind> {
    let Read { files, profiles, .. } = read(std::slice::from_ref(file))?;
    let kind = files.kind();
    if kind == Kind::Facts && profiles.is_empty() {
        files.check_descriptions(&any_reading())?;
    }
    Ok(kind)
}

/// None for a document that deploys nothing, such as a chart's values.
pub fn kind_of_found(file: &NamedFile) -> Result<Option<Kind>> {
    if !folder::is_document(file) {
        return kind_of(file).map(Some);
    }
    let (_, roots) = found_documents(file)?;
    let is_compose = |root: &Node| root.get("services").is_map() || root.has("include");
    let is_named_so = crate::baseline::reading::file_name(&file.name).contains("compose");
    if !roots.iter().any(|root| is_object(root) || (is_named_so && is_compose(root))) {
        return Ok(None);
    }
    let mut files = Files::default();
    files.add_documents(file, roots, &mut any_reading())?;
    // A file of profiles alone belongs with the manifests too.
    Ok(Some(if files.kind() == Kind::Compose { Kind::Compose } else { Kind::Kubernetes }))
}
