//! What an export may replace or remove. Every file of every export is decided here.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::file::{ProjectFile, is_project_file};
use super::{FILE_NAME, Project, folder_of, members};
use crate::evidence::is_summary;
use crate::export::bundle::Bundle;
use crate::export::manifest::{MANIFEST, Manifest};
use crate::export::{Rendered, is_an_export};
use crate::gate::Policy;
use crate::input::document::only_document;
use crate::input::{BaselineSource, Error, MOST_FILE_BYTES, NamedFile, Request, Result, Text};
use crate::platform::Cache;
use crate::workspace::{Location, real_path, refuse_linked_folders, write_exactly};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    #[default]
    EarlierExports,
    /// Any file except what a review reads or keeps.
    Anything,
}

pub struct Replacer<'a> {
    project: &'a Project,
    overwrite: Overwrite,
    /// The bundle's folder, or that of the single file.
    folder: &'a Path,
    inputs: Inputs,
    /// Those of the requests in the project's folder and in `folder`. Most exports never ask.
    neighbours_inputs: OnceCell<Inputs>,
}

impl<'a> Replacer<'a> {
    pub fn new(project: &'a Project, folder: &'a Path, overwrite: Overwrite) -> Result<Self> {
        let inputs = Inputs::new(own_inputs(project)?);
        Ok(Self { project, overwrite, folder, inputs, neighbours_inputs: OnceCell::new() })
    }

    /// The user named `output`, so a link there is followed. Its companions lie in the folder as a bundle's do.
    pub fn write_one(&self, output: &Path, rendered: Rendered) -> Result<()> {
        self.allow_content(output, &rendered.text, false)?;
        let mut files = vec![(real_path(output), Some(rendered.text))];
        for (name, text) in rendered.companions {
            files.push((self.allow(&name, &text, false)?, Some(text)));
        }
        write_exactly(&files)
    }

    /// Writes the bundle, and removes what an earlier one had and this one lacks.
    pub fn write_bundle(&self, bundle: &Bundle) -> Result<()> {
        let earlier = Manifest::read(self.folder).ok().flatten();
        let earlier = earlier.as_ref();
        if let Some(earlier) = earlier.filter(|_| self.overwrite != Overwrite::Anything) {
            earlier.require_the_same_claims(bundle)?;
        }
        let mut files = Vec::new();
        for (name, text) in &bundle.files {
            let Some(text) = text else { continue };
            let is_listed = earlier.is_some_and(|earlier| name == MANIFEST || earlier.lists(name));
            files.push((self.allow(name, text, is_listed)?, Some(text.clone())));
        }
        let known = bundle.files.keys().chain(earlier.into_iter().flat_map(Manifest::names));
        let lacking = known.filter(|name| !matches!(bundle.files.get(*name), Some(Some(_))));
        let stale = lacking.filter(|name| self.may_remove(name, earlier));
        files.extend(stale.map(|name| (self.folder.join(name), None)));
        write_exactly(&files)
    }

    /// Gives the path of `name`, if `new` may be written there. It never leads out of the folder.
    fn allow(&self, name: &str, new: &str, is_listed: bool) -> Result<PathBuf> {
        refuse_linked_folders(self.folder, name)?;
        let path = self.folder.join(name);
        match path.symlink_metadata() {
            Ok(found) if found.is_symlink() && (path.is_file() || !path.exists()) => {
                self.inputs.refuse(&path)?;
                self.require_force(&path, "this is a link, which no export writes through")?;
            }
            Ok(found) if !found.is_file() => return Err(kept(&path, "this is not a regular file")),
            _ => self.allow_content(&path, new, is_listed)?,
        }
        Ok(path)
    }

    fn allow_content(&self, path: &Path, new: &str, is_listed: bool) -> Result<()> {
        self.inputs.refuse(path)?;
        let has_ending = |ending| path.to_string_lossy().ends_with(ending);
        if has_ending(".review.yaml") || has_ending(".evidence.yaml") {
            return Err(kept(path, "this is the name of a review file or an evidence file"));
        }
        let Some(old) = head(path)?.filter(|old| old != new) else { return Ok(()) };
        let is_marked = is_an_export(&old);
        if is_listed && is_marked {
            return Ok(());
        }
        if let Some(kind) = (!is_marked).then(|| kind_of_record(path, &old)).flatten() {
            return Err(kept(path, &format!("this is {kind}, which no export replaces")));
        }
        if is_listed {
            return Ok(());
        }
        let neighbours = self.neighbours_inputs.get_or_init(|| {
            Inputs::new([&self.project.folder, self.folder].into_iter().flat_map(inputs_in))
        });
        let is_free = is_marked || old.trim().is_empty();
        if neighbours.has(path)
            || (!is_free && [&self.inputs, neighbours].iter().any(|all| all.lie_around(path)))
        {
            return Err(kept(path, "a request reads this file"));
        }
        if is_free {
            return Ok(());
        }
        self.require_force(path, "this file is not an earlier export, and would be replaced")
    }

    fn require_force(&self, path: &Path, problem: &str) -> Result<()> {
        if self.overwrite == Overwrite::Anything {
            return Ok(());
        }
        Err(Error::new(problem, "export to another path, or add --force").in_file(path.display()))
    }

    /// Only what is still as an export left it, with or without --force.
    fn may_remove(&self, name: &str, earlier: Option<&Manifest>) -> bool {
        let path = self.folder.join(name);
        let is_untouched = |text: String| {
            let is_vouched_for = earlier.and_then(|earlier| earlier.vouches_for(name, &text));
            is_vouched_for.unwrap_or_else(|| is_an_export(&text))
        };
        refuse_linked_folders(self.folder, name).is_ok()
            && !path.is_symlink()
            && !self.inputs.has(&path)
            && head(&path).ok().flatten().is_some_and(is_untouched)
    }
}

/// In a project, NAME.evidence.yaml may be all that is left of NAME's recordings.
pub fn refuse_anothers_summary(request: Option<&Path>, output: &Path) -> Result<()> {
    let is_in_a_project = |request: &&Path| is_project_file(&folder_of(request).join(FILE_NAME));
    let Some(request) = request.filter(is_in_a_project) else { return Ok(()) };
    let mut others = members::named_like_requests(folder_of(request))?;
    others.retain(|other| other.file_name() != request.file_name());
    if Inputs::new(others.iter().filter_map(|other| Location::of(other).summary_path())).has(output)
    {
        let error =
            Error::new("this is another workload's evidence file", "name this workload's own");
        return Err(error.in_file(output.display()));
    }
    Ok(())
}

fn kept(path: &Path, problem: &str) -> Error {
    Error::new(problem, "export to another path").in_file(path.display())
}

/// Which of the files that a review keeps this is, by its content, wherever it lies.
fn kind_of_record(path: &Path, head: &str) -> Option<&'static str> {
    if head.trim_start_matches('\u{feff}').starts_with("# A sandbox-harden review") {
        return Some("a review file");
    }
    let file = NamedFile::at(path);
    if is_summary(&file) {
        return Some("an evidence file");
    }
    let root = only_document(&Text::read(&file).ok()?.without_fences()).ok()?;
    let has_all = |keys: &[&str]| keys.iter().all(|key| root.has(key));
    if root.entries().ok()?.is_empty() {
        None
    } else if has_all(&["version", "baseline"]) && is_project_file(path) {
        Some("a project file")
    } else if has_all(&["workload", "evidence"]) || request_at(path).is_some() {
        Some("a request")
    } else {
        (root.has("signers") || Policy::read(path).is_ok()).then_some("a policy")
    }
}

fn request_at(path: &Path) -> Option<Request> {
    Request::load(Some(path), &Default::default()).ok()
}

fn own_inputs(project: &Project) -> Result<Vec<PathBuf>> {
    let mut files = project.policy.files.clone();
    if !project.is_lone() || project.is_picked {
        let requests = members::requests_in(&project.folder)?.into_iter();
        files.extend(
            requests.flat_map(|request| [request.with_extension("evidence.yaml"), request]),
        );
        files.push(project.folder.join(FILE_NAME));
    }
    for (_, workspace) in project.workspaces() {
        let referred = &workspace.proposal().baseline.referred_files;
        files.extend(
            workspace.inputs().filter(|file| !referred.contains(file) || is_users_own(file)),
        );
        files.push(workspace.review_path().into());
    }
    Ok(files)
}

/// What the requests and the project file in `folder` read, as far as they can be read themselves.
fn inputs_in(folder: &Path) -> Vec<PathBuf> {
    let (mut named, mut files, mut cache) = (Vec::new(), Vec::new(), Cache::default());
    for path in members::named_like_requests(folder).unwrap_or_default() {
        let location = Location::of(&path);
        let Some(request) = request_at(&path) else { continue };
        named.extend(request.evidence);
        if let Some(BaselineSource::Files { files, .. }) = request.baseline {
            named.extend(files);
        }
        let referred = location.deployment(&mut cache).map(|(_, baseline)| baseline.referred_files);
        files.extend(referred.into_iter().flatten().filter(|file| is_users_own(file)));
    }
    if let Ok(project) = ProjectFile::read(folder) {
        named.extend(project.baseline);
        let policy = project.policy.as_deref().and_then(|path| Policy::read(path).ok());
        files.extend(policy.into_iter().flat_map(|policy| policy.files).chain(project.policy));
    }
    files.extend(named.into_iter().map(|file| file.path));
    files
}

/// Whether a file that a baseline refers to must stay. An installed export is read with the baseline too,
/// and the next one replaces it.
fn is_users_own(path: &Path) -> bool {
    let is_ours = |text: String| text.trim().is_empty() || is_an_export(&text);
    !head(path).is_ok_and(|text| text.is_none_or(is_ours))
}

/// None where there is no regular file. One that cannot be read is an error, since a rename would still replace it.
fn head(path: &Path) -> Result<Option<String>> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| Error::reading(path.display(), &error))?;
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

#[derive(Default)]
struct Inputs {
    /// By size, so that an output is compared with few of them.
    files: HashMap<u64, Vec<PathBuf>>,
    folders: Vec<PathBuf>,
}

impl Inputs {
    fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut inputs = Self::default();
        for path in paths {
            match size_of(&path) {
                Some(size) => inputs.files.entry(size).or_default().push(path),
                None => inputs.folders.extend(path.canonicalize().ok()),
            }
        }
        inputs
    }

    fn has(&self, output: &Path) -> bool {
        let mut alike =
            size_of(output).and_then(|size| self.files.get(&size)).into_iter().flatten();
        alike.any(|input| same_file::is_same_file(input, output).unwrap_or(false))
    }

    /// Whether `output` lies in a folder of manifests or evidence.
    fn lie_around(&self, output: &Path) -> bool {
        let output = real_path(output);
        self.folders.iter().any(|folder| output.starts_with(folder))
    }

    fn refuse(&self, output: &Path) -> Result<()> {
        match self.has(output) {
            true => Err(kept(output, "this is one of the review's inputs")),
            false => Ok(()),
        }
    }
}

/// None unless it is a regular file. Comparing a pipe would wait for its writer.
fn size_of(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len())
}
