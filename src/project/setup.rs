//! Makes a project from a deployment's files, or adds the workloads that are new in them.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::file::{ProjectFile, VERSION};
use super::request_text::{flow_list, reference_key, relative_to, with_key};
use super::{FILE_NAME, folder_of, is_project, members, uncovered};
use crate::export::yaml_scalar;
use crate::input::{BaselineSource, Error, NamedFile, Request, Result, Text};
use crate::platform;
use crate::platform::{Cache, FoundWorkload};
use crate::posture::WorkloadRef;
use crate::workspace::distill::Turn;
use crate::workspace::{Progress, is_named_like_a_request, write_all};

#[derive(Debug, Default)]
pub struct Setup {
    pub added: Vec<String>,
    /// How many requests were there before.
    pub kept: usize,
    /// Each file that could not be read, and each workload whose name is taken.
    pub errors: Vec<Error>,
    /// What was left out and fails nothing, each with how to bring it in.
    pub unread: Vec<Error>,
    /// Whether a new request is for a file of Kubernetes objects, which a tool may have rendered.
    pub has_manifest_file: bool,
}

/// Every new request takes its class and threat context from `shared`.
pub fn set_up(
    path: &Path,
    from: &[NamedFile],
    shared: &Request,
    progress: Progress<'_>,
) -> Result<Setup> {
    let folder = if is_project(path) { folder_of(path) } else { path };
    if is_named_like_a_request(folder) && !folder.is_dir() {
        let error =
            Error::new("a project is a folder, not a file", "name a folder, such as `security`");
        return Err(error.in_file(path.display()));
    }
    for file in from {
        fs::metadata(&file.path).map_err(|error| Error::reading(&file.name, &error))?;
    }
    let is_new = !folder.exists();
    let _turn = Turn::beside(&folder.join(FILE_NAME))?;
    let old = folder.join(FILE_NAME).exists().then(|| ProjectFile::read(folder)).transpose()?;
    let (mut sources, exemptions) =
        old.clone().map(|file| (file.baseline, file.exemptions)).unwrap_or_default();
    let known = sources.len();
    let (mut cache, mut unread) = (Cache::default(), Vec::new());
    let from: Vec<_> =
        from.iter().flat_map(|named| readable_part(named, &mut cache, &mut unread)).collect();
    let real = |file: &NamedFile| file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
    let mut listed: HashSet<_> = sources.iter().map(real).collect();
    sources.extend(from.into_iter().filter(|file| listed.insert(real(file))));
    let (listed, errors) = platform::workloads(&mut cache, &sources);
    unread.extend(cache.unread(&listed));
    if listed.is_empty() && old.is_none() {
        drop(is_new.then(|| fs::remove_dir(folder)));
        return Err(errors.into_iter().next().unwrap_or_else(|| {
            Error::new(
                "these files hold no workload",
                "give --from a Compose file, manifests or units",
            )
        }));
    }

    let requests = members::requests_in(folder)?;
    let members = members::open_all(&requests, &Default::default(), &mut cache, progress);
    let mut setup = Setup { kept: members.len(), errors, unread, ..Setup::default() };
    let mut files = Vec::new();
    for workload in uncovered::uncovered(listed, &members, &exemptions, &mut cache) {
        let name = uncovered::file_stem(&workload);
        let path = folder.join(format!("{name}.yaml"));
        if path.symlink_metadata().is_ok() || setup.added.contains(&name) {
            setup.errors.push(name_is_taken(&workload, folder).in_file(path.display()));
        } else {
            files.push((path, Some(request_text(&name, &workload, shared, folder))));
            setup.added.push(name);
            setup.has_manifest_file = setup.has_manifest_file
                || (workload.files().iter().all(|file| file.path.is_file())
                    && platform::load_with(&mut cache, &workload.source, Default::default())
                        .is_ok_and(|baseline| baseline.deployment.pod().is_some()));
        }
    }
    if sources.len() > known {
        let (kept, new) = sources.split_at(known);
        let names = kept.iter().map(|file| file.name.clone());
        let baseline = flow_list(names.chain(new.iter().map(|file| relative_to(file, folder))));
        let path = folder.join(FILE_NAME);
        let text = match old {
            Some(_) => with_key(&Text::read(&NamedFile::at(&path))?.content, "baseline", &baseline),
            None => project_text(&baseline),
        };
        files.push((path, Some(text)));
    }
    write_all(&files)?;
    Ok(setup)
}

/// A chart in a Compose repository must not fail its gate for good, so such a project lists the other files.
fn readable_part(named: &NamedFile, cache: &mut Cache, unread: &mut Vec<Error>) -> Vec<NamedFile> {
    if let Some(refusal) = cache.unrendered(named)
        && let (others, errors) = platform::workloads(cache, std::slice::from_ref(named))
        && !others.is_empty()
        && errors.len() == 1
        && let files = Vec::from_iter(others.iter().flat_map(FoundWorkload::files).cloned())
        && let files = without_repeats(files)
        // Compose files that are named together are layered, so two projects cannot be listed.
        && platform::workloads(cache, &files).0.iter().map(FoundWorkload::files).eq(others.iter().map(FoundWorkload::files))
    {
        let problem = format!("{}, so none of its Kubernetes manifests is read", refusal.problem);
        unread.push(Error { problem, ..refusal });
        return files;
    }
    vec![named.clone()]
}

fn without_repeats(mut files: Vec<NamedFile>) -> Vec<NamedFile> {
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.path.clone()));
    files
}

fn name_is_taken(workload: &FoundWorkload, folder: &Path) -> Error {
    Error::new(
        format!(
            "this file is not a request that reads all the files of workload {}",
            workload.name
        ),
        format!("rename it, or set its baseline to {}", baseline_value(workload, folder)),
    )
}

fn files_and_pick(workload: &FoundWorkload) -> (&[NamedFile], Option<&String>) {
    match &workload.source {
        BaselineSource::Files { files, name } => (files, name.as_ref()),
        BaselineSource::Prose { .. } => (&[], None),
    }
}

fn baseline_value(workload: &FoundWorkload, folder: &Path) -> String {
    let (files, pick) = files_and_pick(workload);
    let files = flow_list(files.iter().map(|file| relative_to(file, folder)));
    let pick = pick.map(|pick| format!(", name: {}", yaml_scalar(pick)));
    format!("{{files: {files}{}}}", pick.unwrap_or_default())
}

fn project_text(baseline: &str) -> String {
    format!(
        "# A sandbox-harden project. Each NAME.yaml beside this file is the request of one workload.
version: {VERSION}

# `check` fails when these hold a workload with no request and no exemption.
baseline: {baseline}

# exempt:
#   - {{name: debug-shell, reason: runs only on developers' machines}}
"
    )
}

fn request_text(name: &str, workload: &FoundWorkload, shared: &Request, folder: &Path) -> String {
    // A unit has no image, so it goes by its name.
    let is_unit = files_and_pick(workload).0.iter().any(|file| file.name.ends_with(".service"));
    let reference = match is_unit {
        true => reference_key(&WorkloadRef::SkillRef(format!("{name}.service"))),
        false => "# image_digest: sha256:…".into(),
    };
    let class = shared
        .workload
        .class
        .map_or("# class: web service".into(), |class| format!("class: {class}"));
    let threat = shared
        .threat
        .as_ref()
        .map_or("# threat_context: serves the public internet".into(), |threat| {
            format!("threat_context: {}", yaml_scalar(&threat.text))
        });
    format!(
        "# The request of one workload. A recording sets what it is, and how it starts.
version: 2
workload:
  {reference}
  {class}
{threat}
baseline: {}
evidence: {}
",
        baseline_value(workload, folder),
        flow_list([format!("{name}.evidence.yaml")]),
    )
}
