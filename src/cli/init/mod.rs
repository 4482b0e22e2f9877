//! `init`: a commented request or a project of them, and how to record evidence.

mod command_line;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::request_args::KeyFlags;
use super::{Answer, Outcome, output};
use crate::derive::phrases::{count, short_list};
use crate::derive::{Note, NoteId};
use crate::export::yaml_scalar;
use crate::input::{
    BaselineSource, Error, NamedFile, Request, RequestFlags, scrub_prose, scrub_setting,
};
use crate::platform::is_command_line;
use crate::project::request_text::{flow_list, reference_key, relative_to};
use crate::project::{self, is_project};

const OPTIONAL_KEYS: &str = include_str!("../texts/optional_keys.yaml");
const HOW_TO_RECORD: &str = include_str!("../texts/how_to_record.txt");

#[derive(clap::Args)]
pub struct Args {
    /// The request file to write [default: sandbox-harden.yaml], or with --from the project's folder
    /// [default: security]
    #[arg(value_name = "REQUEST|PROJECT")]
    path: Option<PathBuf>,
    /// Make a project, with a request for each workload in Compose files, manifests, units or folders of them
    #[arg(long, value_name = "PATH", num_args = 1..)]
    from: Vec<PathBuf>,
    #[command(flatten)]
    keys: KeyFlags,
}

pub fn run(args: Args) -> Outcome {
    let flags = args.keys.into();
    if args.from.is_empty() && !args.path.as_deref().is_some_and(is_project) {
        return write_request(&args.path.unwrap_or("sandbox-harden.yaml".into()), &flags);
    }
    set_up_project(&args.path.unwrap_or("security".into()), &args.from, &flags)
}

fn set_up_project(path: &Path, from: &[PathBuf], flags: &RequestFlags) -> Outcome {
    let RequestFlags { workload, baseline, baseline_name, evidence, .. } = flags;
    if workload.is_some() || baseline_name.is_some() || !baseline.is_empty() || !evidence.is_empty()
    {
        return Err(Error::new(
            "--workload, --baseline, --name and --evidence describe one workload, and a project has several",
            "leave them out, or name a request file and leave out --from",
        )
        .into());
    }
    let shared = Request::load(None, flags)?;
    let from: Vec<_> = from.iter().map(|path| NamedFile::at(path)).collect();
    let setup = output::with_progress(|progress| project::set_up(path, &from, &shared, progress))?;
    if shared.had_secret {
        output::warn_of_secret();
    }
    for unread in &setup.unread {
        super::notes::tell(Note::new(NoteId::UnreadFile, unread.on_one_line()));
    }
    if setup.added.is_empty() && setup.errors.is_empty() {
        output::tell(&format!(
            "nothing is new; {} has {}",
            path.display(),
            count(setup.kept, "request")
        ));
    } else if !setup.added.is_empty() {
        let (number, names) = (count(setup.added.len(), "request"), short_list(&setup.added));
        output::tell(&format!("wrote {number} in {}: {names}", path.display()));
        if setup.has_manifest_file {
            output::tell(
                "If a tool rendered these manifests, have CI render them again before `check`.",
            );
        }
        let project = shell_words::quote(&path.to_string_lossy()).into_owned();
        output::print_lines([format!(
            "next: sandbox-harden recorder {project} --output recorder"
        )])?;
    }
    super::status::fail_with_each(setup.errors)?;
    Ok(Answer::Yes)
}

fn write_request(path: &Path, flags: &RequestFlags) -> Outcome {
    let request = Request::load(None, flags)?;
    let text = request_text(&request, path.parent().unwrap_or(Path::new("")));
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Error::new("it exists already", "edit it, or name another file").in_file(path.display())
        }
        _ => Error::writing(path.display(), &error),
    })?;
    if let Err(error) = file.write_all(text.as_bytes()) {
        let _ = std::fs::remove_file(path);
        return Err(Error::writing(path.display(), &error).into());
    }
    if request.had_secret {
        output::warn_of_secret();
    }
    output::tell(&format!("wrote {}", path.display()));
    output::print(HOW_TO_RECORD.replace("REQUEST", &shell_words::quote(&path.to_string_lossy())))?;
    Ok(Answer::Yes)
}

fn request_text(request: &Request, folder: &Path) -> String {
    let files = |files: &[NamedFile]| flow_list(files.iter().map(|file| relative_to(file, folder)));
    let reference = request
        .workload
        .reference
        .as_ref()
        .map_or("# image_digest: sha256:…".into(), reference_key);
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
            let kept = if is_command_line(text) {
                scrub_setting(&command_line::without_secrets(text)).into_owned()
            } else {
                scrub_prose(text).into_owned()
            };
            format!("baseline: {}", yaml_scalar(&kept))
        }
        Some(BaselineSource::Files { files: names, name }) => {
            let name = name
                .as_ref()
                .map(|name| format!(", name: {}", yaml_scalar(name)))
                .unwrap_or_default();
            format!("baseline: {{files: {}{name}}}", files(names))
        }
        None => {
            "# baseline: docker default seccomp, default caps, open egress, writable root".into()
        }
    };
    let evidence = match request.evidence.as_slice() {
        [] => "# evidence: [workload.strace, files.txt]".into(),
        names => format!("evidence: {}", files(names)),
    };
    format!(
        "# A sandbox-harden request. Paths are relative to this file.
version: 2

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
