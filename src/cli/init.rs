//! `init`: a commented request, and how to record evidence for it.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::request_args::KeyFlags;
use super::{Answer, Outcome, output};
use crate::export::yaml_scalar;
use crate::input::{BaselineSource, Error, NamedFile, Request, scrub};
use crate::posture::WorkloadRef;

const OPTIONAL_KEYS: &str = include_str!("texts/optional_keys.yaml");
const HOW_TO_RECORD: &str = include_str!("texts/how_to_record.txt");

#[derive(clap::Args)]
pub struct Args {
    /// The request file to write
    #[arg(default_value = "sandbox-harden.yaml")]
    request: PathBuf,
    #[command(flatten)]
    keys: KeyFlags,
}

pub fn run(args: Args) -> Outcome {
    let request = Request::load(None, &args.keys.into())?;
    let text = request_text(&request, args.request.parent().unwrap_or(Path::new("")));
    let mut file = File::create_new(&args.request).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Error::new("it exists already", "edit it, or name another file")
                .in_file(args.request.display())
        }
        _ => Error::writing(args.request.display(), &error),
    })?;
    if let Err(error) = file.write_all(text.as_bytes()) {
        let _ = std::fs::remove_file(&args.request);
        return Err(Error::writing(args.request.display(), &error).into());
    }
    if request.had_secret {
        output::warn_of_secret();
    }
    output::tell(&format!("wrote {}", args.request.display()));
    output::print(
        HOW_TO_RECORD.replace("REQUEST", &shell_words::quote(&args.request.to_string_lossy())),
    )?;
    Ok(Answer::Yes)
}

fn request_text(request: &Request, folder: &Path) -> String {
    let files = |files: &[NamedFile]| {
        files
            .iter()
            .map(|file| yaml_scalar(&relative_to(file, folder)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let reference = match &request.workload.reference {
        Some(WorkloadRef::ImageDigest(digest)) => format!("image_digest: {}", yaml_scalar(digest)),
        Some(WorkloadRef::SkillRef(skill)) => format!("skill_ref: {}", yaml_scalar(skill)),
        None => "# image_digest: sha256:…".into(),
    };
    let class = request
        .workload
        .class
        .map_or("# class: web service".into(), |class| format!("class: {class}"));
    let threat = request
        .threat
        .as_ref()
        .map_or("# threat_context: serves the public internet".into(), |threat| {
            format!("threat_context: {}", yaml_scalar(&threat.text))
        });
    let baseline = match &request.baseline {
        Some(BaselineSource::Prose { text, .. }) => {
            format!("baseline: {}", yaml_scalar(&scrub(&without_environment(text))))
        }
        Some(BaselineSource::Files { files: names, name }) => {
            let name = name
                .as_ref()
                .map(|name| format!(", name: {}", yaml_scalar(name)))
                .unwrap_or_default();
            format!("baseline: {{files: [{}]{name}}}", files(names))
        }
        None => {
            "# baseline: docker default seccomp, default caps, open egress, writable root".into()
        }
    };
    let evidence = match request.evidence.as_slice() {
        [] => "# evidence: [workload.strace, files.txt]".into(),
        names => format!("evidence: [{}]", files(names)),
    };
    format!(
        "# A sandbox-harden request. Paths are relative to this file.

workload:
  # An image_digest (docker image inspect --format '{{{{.Id}}}}' IMAGE) or a skill_ref (name@version).
  {reference}
  # web service, batch job, cli or language runtime.
  {class}

# Who can reach the workload, and what it must not do.
{threat}

# Today's sandbox: in words, as a `docker run` line, or as {{files: [compose.yaml], name: web}}.
{baseline}

# Traces, audit logs and file listings, or folders of them.
{evidence}

{OPTIONAL_KEYS}"
    )
}

/// Flags name files from the working directory, and a request names them from its own folder.
fn relative_to(file: &NamedFile, folder: &Path) -> String {
    if file.is_stdin() || file.path.is_absolute() {
        return file.name.clone();
    }
    let absolute = |path: &Path| std::path::absolute(Path::new(".").join(path)).ok();
    let relative = absolute(&file.path)
        .zip(absolute(folder))
        .and_then(|(file, folder)| pathdiff::diff_paths(&file, folder).or(Some(file)));
    relative.map_or_else(
        || file.name.clone(),
        |path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
    )
}

/// A request is made to be committed, and a `docker run` line's environment has no bearing on it.
fn without_environment(prose: &str) -> String {
    let Ok(mut words) = shell_words::split(prose) else { return prose.into() };
    let before = words.clone();
    for (index, word) in words.iter_mut().enumerate() {
        let is_flag = |word: &str| {
            word == "--env"
                || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('e'))
        };
        let start = match word.as_str() {
            _ if index > 0 && is_flag(&before[index - 1]) => 0,
            joined if joined.starts_with("--env=") => "--env=".len(),
            joined if joined.starts_with("-e") => "-e=".len(),
            _ => continue,
        };
        if let Some(equals) = word.get(start..).and_then(|pair| pair.find('=')) {
            word.truncate(start + equals);
        }
    }
    if words == before { prose.into() } else { shell_words::join(words) }
}
