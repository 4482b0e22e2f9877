//! Lists every workload in a set of files and folders.

mod cache;
mod folder;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;

use super::Listed;
use super::file_names::file_name;
use super::files::Kind;
use crate::input::{BaselineSource, Error, NamedFile};

pub use self::cache::Cache;

/// The files that Compose reads without `-f`, by what stands before `.yaml` or `.yml`.
const COMPOSE_STEMS: [&str; 4] =
    ["compose", "docker-compose", "compose.override", "docker-compose.override"];

pub struct Workload {
    /// Short, and no other in the list has it.
    pub name: String,
    /// What a request says to get this workload.
    pub source: BaselineSource,
}

/// Files that are read together. Each unit stands alone, and each folder has its own Compose project.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Group<'a> {
    Given(Kind),
    Alone(&'a Path),
}

/// The workloads, and an error for each unreadable file. The other files are still read.
pub fn workloads(cache: &mut Cache, given: &[NamedFile]) -> (Vec<Workload>, Vec<Error>) {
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
    let (facts, deployments): (Vec<_>, Vec<_>) =
        sorted.iter().partition(|sorted| sorted.kind.goes_with(sorted.kind).is_some());
    let mut groups: IndexMap<Group<'_>, (Kind, Vec<NamedFile>)> = IndexMap::new();
    for sorted in deployments {
        let path = sorted.file.path.as_path();
        let group = match sorted.kind {
            Kind::Kubernetes => Group::Given(sorted.kind),
            Kind::Compose if sorted.is_given => Group::Given(sorted.kind),
            Kind::Compose if compose_rank(&sorted.file).is_some() => {
                Group::Alone(path.parent().unwrap_or(path))
            }
            _ => Group::Alone(path),
        };
        groups.entry(group).or_insert((sorted.kind, Vec::new())).1.push(sorted.file.clone());
    }
    let mut found = Vec::new();
    for (kind, mut files) in groups.into_values() {
        let goes_along = |fact: &&&Sorted| fact.kind.goes_with(kind) == Some(true);
        files.extend(facts.iter().filter(goes_along).map(|fact| fact.file.clone()));
        match cache.list(&files) {
            Ok(listed) => found.extend(listed.into_iter().map(|one| (one, files.clone()))),
            Err(error) => errors.push(error.in_file(&files[0].name)),
        }
    }
    (named_apart(found), errors)
}

struct Sorted {
    file: NamedFile,
    kind: Kind,
    /// Named by itself, not found in a folder.
    is_given: bool,
}

fn compose_rank(file: &NamedFile) -> Option<usize> {
    let (stem, _) = file_name(&file.name).rsplit_once('.')?;
    COMPOSE_STEMS.iter().position(|known| *known == stem)
}

/// Classifies a folder's files. Kubernetes manifests are listed as the folder itself, so that later additions
/// are seen, unless a bad file in it would then fail every request.
fn sort_folder(named: &NamedFile, cache: &Cache, errors: &mut Vec<Error>) -> Vec<Sorted> {
    let earlier_errors = errors.len();
    let files = folder::files_under(named).map_err(|error| errors.push(error)).unwrap_or_default();
    let mut sorted = Vec::new();
    for file in files {
        match cache::kind_of_found(&file, &cache.trees) {
            Ok(Some(Kind::Facts | Kind::DropIn) | None) => {}
            Ok(Some(kind)) => sorted.push(Sorted { file, kind, is_given: false }),
            Err(error) => errors.push(error.in_file(&file.name)),
        }
    }
    let has_manifests = sorted.iter().any(|sorted| sorted.kind == Kind::Kubernetes);
    if has_manifests && errors.len() == earlier_errors {
        sorted.retain(|sorted| sorted.kind != Kind::Kubernetes);
        sorted.push(Sorted { file: named.clone(), kind: Kind::Kubernetes, is_given: false });
    }
    // An override file goes after its base.
    sorted.sort_by_key(|sorted| compose_rank(&sorted.file));
    sorted
}

/// Gives each workload its shortest unique name. Names that still clash get a number.
fn named_apart(found: Vec<(Listed, Vec<NamedFile>)>) -> Vec<Workload> {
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
        Workload {
            name: if *number == 1 { name } else { format!("{name}-{number}") },
            source: BaselineSource::Files { files, name: listed.pick },
        }
    };
    found.into_iter().map(name_one).collect()
}
