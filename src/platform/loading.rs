//! Reads the baseline that a request gives, as files, as a command or in words.

use std::collections::HashSet;
use std::path::Path;

use super::Cache;
use super::container::docker::read::Containers;
use super::container::docker::read::command::is_command;
use super::files::Files;
use crate::baseline::loader::Loader;
use crate::baseline::{Baseline, Origin, prose};
use crate::catalog::Arch;
use crate::input::{BaselineSource, NamedFile, Result, Text};

/// Reads a baseline, with its seccomp profile resolved for `arch`.
pub fn load(source: &BaselineSource, arch: Arch) -> Result<Baseline> {
    load_with(&mut Cache::default(), source, arch)
}

/// As `load`, for many baselines in the same files.
pub fn load_with(cache: &mut Cache, source: &BaselineSource, arch: Arch) -> Result<Baseline> {
    for_arch(arch, |arch| match source {
        BaselineSource::Prose { text, place, folder } => {
            let (file, line) = place.clone().unwrap_or(("--baseline".into(), 1));
            from_text(Text { name: file, content: text.clone() }, line, folder, arch)
        }
        BaselineSource::Files { files, name } => {
            let mut loader = Loader::new(arch, name.clone(), cache.trees.clone());
            let sorted = cache.files(files, &mut loader)?;
            let first = files.first().map_or("the baseline", |file| &file.name);
            let baseline = finish(&sorted, loader).map_err(|error| error.in_file(first))?;
            Ok(Baseline { files: files.clone(), ..baseline })
        }
    })
}

/// The workload `name` in `shared` with `own` after them. Only `shared` are read once for all who ask.
pub fn load_over(
    cache: &mut Cache,
    (shared, own): (&[NamedFile], &[NamedFile]),
    name: Option<String>,
    arch: Arch,
) -> Result<Baseline> {
    for_arch(arch, |arch| {
        let mut loader = Loader::new(arch, name.clone(), cache.trees.without_rosters());
        let files = cache.files_under(shared, own, &mut loader)?;
        finish(&files, loader)
    })
}

/// Seccomp rules can differ by architecture, so for both it keeps the stricter rules.
fn for_arch(arch: Arch, mut load: impl FnMut(Arch) -> Result<Baseline>) -> Result<Baseline> {
    if arch != Arch::Both {
        return load(arch);
    }
    let mut baseline = load(Arch::X86_64)?;
    baseline.posture.seccomp.narrow_to(&load(Arch::Aarch64)?.posture.seccomp, Arch::Aarch64);
    Ok(baseline)
}

/// Whether a baseline given as text is a command. "docker run" may also open a description.
pub fn is_command_line(text: &str) -> bool {
    let has_flag = text.split_whitespace().any(|word| word.starts_with("--"));
    is_command(text) && (has_flag || prose::read(text, Origin::Unstated, Arch::default()).is_err())
}

/// Prose, or a command line, that stands on `line` of a request.
fn from_text(text: Text, line: u64, folder: &Path, arch: Arch) -> Result<Baseline> {
    let origin = Origin::Line { file: text.name.clone(), line };
    if !is_command_line(&text.content) {
        let described = prose::read(&text.content, origin.clone(), arch);
        let as_a_folder = (folder.join(&text.content).is_dir())
            .then(|| format!("for the folder of that name, write ./{}", text.content));
        return described
            .map_err(|error| origin.error(error.problem, as_a_folder.unwrap_or(error.remedy)));
    }
    let file = NamedFile { name: String::new(), path: folder.join("command") };
    let files = Files::with(vec![Box::new(Containers::of_command(file, text, line))]);
    finish(&files, Loader::new(arch, None, Default::default()))
}

fn finish(files: &Files, mut loader: Loader) -> Result<Baseline> {
    let mut baseline = files.baseline(&mut loader)?;
    (baseline.inputs, baseline.referred_files) = (loader.inputs, loader.referred);
    baseline.understood =
        baseline.understood.take().or_else(|| Some(baseline.in_words(loader.arch)));
    let mut seen = HashSet::new();
    baseline.unknowns.retain(|unknown| seen.insert(unknown.what.clone()));
    baseline.exposures.retain(|exposure| seen.insert(exposure.what.clone()));
    Ok(baseline)
}
