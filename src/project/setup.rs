//! Makes a project from a deployment's files, or adds the workloads that are new in them.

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
use crate::workspace::{Progress, is_named_like_a_request, write_all};

#[derive(Debug, Default)]
pub struct Setup {
    pub added: Vec<String>,
    /// How many requests were there before.
    pub kept: usize,
    /// Each file that could not be read, and each workload whose name is taken.
    pub errors: Vec<Error>,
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
    let old = folder.join(FILE_NAME).exists().then(|| ProjectFile::read(folder)).transpose()?;
    let (mut sources, exemptions) =
        old.clone().map(|file| (file.baseline, file.exemptions)).unwrap_or_default();
    let known = sources.len();
    for file in from {
        let is_same =
            |other: &NamedFile| same_file::is_same_file(&other.path, &file.path).unwrap_or(false);
        if !sources.iter().any(is_same) {
            sources.push(file.clone());
        }
    }
    let mut cache = Cache::default();
    let (listed, errors) = platform::workloads(&mut cache, &sources);
    if listed.is_empty() && old.is_none() {
        return Err(errors.into_iter().next().unwrap_or_else(|| {
            Error::new(
                "these files hold no workload",
                "give --from a Compose file, manifests or units",
            )
        }));
    }

    fs::create_dir_all(folder).map_err(|error| Error::writing(folder.display(), &error))?;
    let requests = members::requests_in(folder)?;
    let members = members::open_all(&requests, &Default::default(), &mut cache, progress);
    let mut setup = Setup { kept: members.len(), errors, ..Setup::default() };
    let mut files = Vec::new();
    for workload in uncovered::uncovered(listed, &members, &exemptions, &mut cache) {
        let name = uncovered::file_stem(&workload);
        let path = folder.join(format!("{name}.yaml"));
        if path.exists() || setup.added.contains(&name) {
            setup.errors.push(name_is_taken(&workload, folder).in_file(path.display()));
        } else {
            files.push((path, Some(request_text(&name, &workload, shared, folder))));
            setup.added.push(name);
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
