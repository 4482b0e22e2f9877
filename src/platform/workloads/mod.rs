//! Lists every workload in a set of files and folders.

mod cache;
mod folder;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;

use super::files::{Kind, is_blank_file};
use super::{Listed, Role};
use crate::baseline::loader::file_name;
use crate::input::{BaselineSource, Error, NamedFile};

pub use self::cache::Cache;

pub struct FoundWorkload {
    /// Short, and no other in the list has it.
    pub name: String,
    /// What a request says to get this workload.
    pub source: BaselineSource,
    /// Whether it looks like what a bundle runs for itself.
    pub is_ours: bool,
}

impl FoundWorkload {
    pub fn files(&self) -> &[NamedFile] {
        match &self.source {
            BaselineSource::Files { files, .. } => files,
            BaselineSource::Prose { .. } => &[],
        }
    }
}

/// Files that are read together. Each unit stands alone, and each folder has its own Compose project.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Group<'a> {
    Given(Kind),
    Alone(&'a Path),
}

/// The workloads, and an error for each unreadable file. The other files are still read.
pub fn workloads(cache: &mut Cache, given: &[NamedFile]) -> (Vec<FoundWorkload>, Vec<Error>) {
    let mut errors = Vec::new();
    let mut sorted = Vec::new();
    for named in given {
        if named.path.is_dir() {
            sorted.extend(sort_folder(named, cache, &mut errors));
        } else {
            let kind = cache::kind_of(named, &cache.trees)
                .map_err(|error| errors.push(error.in_file(&named.name)));
            sorted.extend(kind.map(|kind| Sorted { file: named.clone(), kind, is_given: true }));
        }
    }
    place_blanks(&mut sorted);
    let mut groups: IndexMap<Group<'_>, (Kind, Vec<NamedFile>)> = IndexMap::new();
    let mut supporting = Vec::new();
    for sorted in &sorted {
        let Some(kind) = sorted.kind.filter(|kind| kind.role != Role::Part) else {
            supporting.push(sorted);
            continue;
        };
        let path = sorted.file.path.as_path();
        let group = match kind.role {
            Role::Objects => Group::Given(kind),
            Role::Layer(_) if sorted.is_given => Group::Given(kind),
            _ if sorted.layer().is_some() => Group::Alone(path.parent().unwrap_or(path)),
            _ => Group::Alone(path),
        };
        groups.entry(group).or_insert((kind, Vec::new())).1.push(sorted.file.clone());
    }
    let mut found = Vec::new();
    for (kind, mut files) in groups.into_values() {
        let goes_along = |one: &&&Sorted| one.kind.is_none_or(|part| part.source == kind.source);
        files.extend(supporting.iter().filter(goes_along).map(|one| one.file.clone()));
        match cache.list(&files) {
            Ok(listed) => found.extend(listed.into_iter().map(|one| (one, files.clone()))),
            Err(error) => errors.push(error.in_file(&files[0].name)),
        }
    }
    (named_apart(found), errors)
}

/// An empty override or manifest keeps its place among the others, for the day when it is filled.
fn place_blanks(sorted: &mut [Sorted]) {
    let is_joined = |kind: &Kind| matches!(kind.role, Role::Layer(_) | Role::Objects);
    let mut kind = sorted.iter().find_map(|one| one.kind.filter(is_joined));
    for one in sorted {
        kind = one.kind.filter(is_joined).or(kind);
        if one.kind.is_none() && folder::is_document(&one.file) && is_blank_file(&one.file) {
            one.kind = kind;
        }
    }
}

struct Sorted {
    file: NamedFile,
    kind: Option<Kind>,
    /// Named by itself, not found in a folder.
    is_given: bool,
}

impl Sorted {
    /// Its place among the files that its platform reads without being told to.
    fn layer(&self) -> Option<usize> {
        let Role::Layer(stems) = self.kind?.role else { return None };
        let (stem, _) = file_name(&self.file.name).rsplit_once('.')?;
        stems.iter().position(|known| *known == stem)
    }
}

/// Classifies a folder's files. Kubernetes manifests are listed as the folder itself, so that later additions
/// are seen, unless a bad file in it would then fail every request.
fn sort_folder(named: &NamedFile, cache: &Cache, errors: &mut Vec<Error>) -> Vec<Sorted> {
    let earlier_errors = errors.len();
    let folder::Contents { files, unrendered } = match folder::contents(named, &cache.trees) {
        Ok(contents) => contents,
        Err(error) => {
            errors.push(error);
            return Vec::new();
        }
    };
    let is_rendered = unrendered.is_none();
    errors.extend(unrendered);
    let mut sorted = Vec::new();
    for file in files {
        match cache::kind_of_found(&file, &cache.trees) {
            Ok(Some(kind)) if kind.role == Role::Objects && !is_rendered => {}
            // A patch or a file of values need not be readable by itself.
            Err(_) if !is_rendered && !is_named_as_another_platforms(&file) => {}
            Ok(Some(kind)) if kind.role != Role::Part => {
                sorted.push(Sorted { file, kind: Some(kind), is_given: false })
            }
            Ok(_) => {}
            Err(error) => errors.push(error.in_file(&file.name)),
        }
    }
    let objects = |sorted: &Sorted| sorted.kind.filter(|kind| kind.role == Role::Objects);
    if let Some(kind) = sorted.iter().find_map(objects).filter(|_| errors.len() == earlier_errors) {
        sorted.retain(|sorted| sorted.kind != Some(kind));
        sorted.push(Sorted { file: named.clone(), kind: Some(kind), is_given: false });
    }
    // An override file goes after its base.
    sorted.sort_by_key(Sorted::layer);
    sorted
}

fn is_named_as_another_platforms(file: &NamedFile) -> bool {
    !folder::is_document(file) || file_name(&file.name).contains("compose")
}

/// Gives each workload its shortest unique name. Names that still clash get a number.
fn named_apart(found: Vec<(Listed, Vec<NamedFile>)>) -> Vec<FoundWorkload> {
    let mut claims: HashMap<String, usize> = HashMap::new();
    for name in found.iter().flat_map(|(listed, _)| &listed.names) {
        *claims.entry(name.to_lowercase()).or_default() += 1;
    }
    let mut taken: HashMap<String, usize> = HashMap::new();
    let name_one = |(listed, files): (Listed, Vec<NamedFile>)| {
        let own = listed.names.iter().find(|name| claims.get(&name.to_lowercase()) == Some(&1));
        let name = own.or(listed.names.first()).cloned().unwrap_or_else(|| {
            let file = files.first().map_or("workload", |file| file_name(&file.name));
            file.rsplit_once('.').map_or(file, |(stem, _)| stem).into()
        });
        let number = taken.entry(name.to_lowercase()).or_default();
        *number += 1;
        FoundWorkload {
            name: if *number == 1 { name } else { format!("{name}-{number}") },
            source: BaselineSource::Files { files, name: listed.pick },
            is_ours: listed.is_ours,
        }
    };
    found.into_iter().map(name_one).collect()
}
