//! `replay`: what the profiles would block in other evidence.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::output::{self, ListFormat};
use super::request_args::WorkspaceFlags;
use super::status::fail_with_each;
use super::{Answer, Outcome, notes};
use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Blocked, Note, NoteId, Replay};
use crate::evidence::Behavior;
use crate::export::pretty_json;
use crate::input::{Error, NamedFile, Result, scrub};
use crate::project::{self, Project};
use crate::workspace::{Workspace, is_named_like_a_request};

#[derive(clap::Args)]
#[command(override_usage = "sandbox-harden replay PROJECT DIR [OPTIONS]
       sandbox-harden replay [REQUEST] EVIDENCE... [OPTIONS]")]
pub struct Args {
    /// A project and the folder that `recorder/collect` wrote; or a request, then traces or logs (- for standard input)
    #[arg(required = true, value_name = "REQUEST EVIDENCE")]
    files: Vec<PathBuf>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: ListFormat,
    #[command(flatten)]
    flags: WorkspaceFlags,
}

struct Replayed<'a> {
    name: &'a str,
    workspace: &'a Workspace,
    replay: Replay,
    behavior: Behavior,
}

pub fn run(mut args: Args) -> Outcome {
    let has_request = args.flags.keys.workload.is_none()
        || args.files.first().is_some_and(|first| is_named_like_a_request(first));
    let request = has_request.then(|| args.files.remove(0));
    let collection = match &args.files[..] {
        [] => {
            let remedy = "write: replay REQUEST EVIDENCE, or replay PROJECT DIR";
            return Err(Error::new("there is no evidence to replay", remedy).into());
        }
        [folder] if project::is_collection(folder) => Some(folder.as_path()),
        _ => None,
    };
    let project = args.flags.open(request)?;
    if let Some(only) = project.lone() {
        only.require_ready()?;
    } else if collection.is_none() {
        let remedy =
            "name the folder that `recorder/collect` wrote, or pick a workload with --name";
        return Err(Error::new("this evidence does not say whose it is", remedy).into());
    }
    let (mut all, mut errors) = (Vec::new(), project.errors());
    for (name, workspace) in project.workspaces() {
        let files = match collection {
            Some(folder) => Vec::from_iter(project::collected_file(folder, name)),
            None => args.files.iter().map(|file| NamedFile::at(file)).collect(),
        };
        match replay_one(name, workspace, &files) {
            Ok(one) => all.push(one),
            Err(error) if project.is_lone() => return Err(error.into()),
            Err(error) => {
                errors.push(Error { problem: project.about(name, &error.problem), ..error })
            }
        }
    }
    print_blocked(&project, &all, args.format)?;
    notes::tell_each(&all.iter().map(|one| (project.label(one.name), notes_on(one))).collect());
    all.iter().for_each(|one| output::tell(&project.about(one.name, &verdict(&one.replay))));
    fail_with_each(errors)?;
    if collection.is_none() && all.iter().any(|one| one.replay.certain().next().is_some()) {
        output::tell(&format!(
            "If the workload should do this, add {} to `evidence` in the request and review the \
             new items, or grant each.",
            list(args.files.iter().map(|file| NamedFile::at(file).name))
        ));
    }
    output::tell(&format!("next: {}", next_command(&project, &all, collection)));
    Ok(Answer::yes_if(all.iter().all(|one| one.replay.passes())))
}

fn replay_one<'a>(
    name: &'a str,
    workspace: &'a Workspace,
    files: &[NamedFile],
) -> Result<Replayed<'a>> {
    workspace.require_ready().map_err(|stop| stop.error().clone())?;
    let (replay, behavior) = output::with_progress(|progress| workspace.replay(files, progress))?;
    Ok(Replayed { name, workspace, replay, behavior })
}

fn print_blocked(project: &Project, all: &[Replayed<'_>], format: ListFormat) -> Result<()> {
    let each = all.iter().flat_map(|one| one.replay.certain().map(|entry| (one.name, entry)));
    match format {
        ListFormat::Json => output::print(pretty_json(&each.map(to_json).collect())),
        ListFormat::Text => output::print_lines(
            each.flat_map(|(name, entry)| to_lines(project.item_id(name, &entry.id), entry)),
        ),
    }
}

fn notes_on(Replayed { workspace, replay, behavior, .. }: &Replayed<'_>) -> Vec<Note> {
    let doubts = replay.blocked.iter().filter(|entry| !entry.is_certain).map(|entry| {
        let text =
            format!("the evidence cannot tell whether this needs {}: {}", entry.id, entry.what);
        Note::new(NoteId::MayBeBlocked, text)
    });
    let left_behind = replay.left_behind.iter().map(|path| {
        let text = format!(
            "{path} gets a new volume, without the files that a container wrote there: \
             copy them out before that container is replaced"
        );
        Note::new(NoteId::DataLeftBehind, text)
    });
    let reviewed = workspace.proposal().workload.reference.as_ref().map(ToString::to_string);
    let is_other = |image: &&String| !reviewed.as_ref().is_some_and(|own| own.ends_with(*image));
    let builds = behavior.sight.images.iter().filter(is_other).map(|image| {
        let text = format!(
            "it runs {}, which is not the request's digest: record that build",
            scrub(image)
        );
        Note::new(NoteId::OldEvidence, text)
    });
    // A trace that was made under the profile shows a refused write or capability only as a failure.
    let remarks = behavior.remarks.iter().filter(|remark| remark.axis.is_some());
    let remarks = remarks.map(|remark| Note::new(NoteId::EvidenceRemark, scrub(&remark.text)));
    let gaps = behavior.gaps.iter().map(|gap| format!("{} {}", gap.what, gap.remedy));
    let hosts =
        behavior.unbounded_egress.iter().map(|why| format!("not every host may be listed: {why}"));
    let blind_spots = (behavior.sight.blind_spots.iter())
        .map(|spot| format!("{} is not seen in full, since {}", spot.axis, scrub(&spot.why)));
    let unseen = gaps.chain(hosts).chain(blind_spots);
    let unseen = unseen.map(|text| Note::new(NoteId::EvidenceIncomplete, text));
    left_behind.chain(doubts).chain(builds).chain(remarks).chain(unseen).collect()
}

fn verdict(replay: &Replay) -> String {
    if !replay.has_record {
        return "This evidence holds no record of the workload, so every axis is unjudged.".into();
    }
    let (blocked, clear) = (replay.certain().count(), replay.clear_axes());
    let mut sentences = Vec::new();
    if blocked > 0 {
        sentences.push(format!("{} would be blocked.", count(blocked, "thing")));
    } else if !clear.is_empty() && !replay.is_incomplete {
        let scope = if replay.unjudged.is_empty() {
            "in this evidence".into()
        } else {
            format!("on {}", list(clear))
        };
        sentences.push(format!("The profile blocks nothing {scope}."));
    }
    let mut unjudged = Vec::from_iter(replay.unjudged.iter().map(ToString::to_string));
    if !replay.unseen_mounts.is_empty() {
        unjudged.push(format!("writes in {}", short_list(&replay.unseen_mounts)));
    }
    if !unjudged.is_empty() {
        let how = if replay.is_incomplete { "is incomplete, and leaves" } else { "leaves" };
        sentences.push(format!("This evidence {how} {} unjudged.", list(unjudged)));
    }
    sentences.join(" ")
}

fn next_command(project: &Project, all: &[Replayed<'_>], collection: Option<&Path>) -> String {
    let (whole, quoted) =
        (project.as_argument(), |text: &str| shell_words::quote(text).into_owned());
    let folder = collection.map(|folder| quoted(&folder.to_string_lossy()));
    let amend = |one: &Replayed<'_>, entry: &Blocked| {
        let (request, id) = (one.workspace.location().as_argument(), quoted(&entry.id.to_string()));
        format!("sandbox-harden amend {request} add {id} --reviewer NAME --reason TEXT")
    };
    let first = |is_wanted: fn(&Replayed<'_>, &Blocked) -> bool| {
        let mut each =
            all.iter().flat_map(|one| one.replay.blocked.iter().map(move |it| (one, it)));
        each.find(|(one, entry)| is_wanted(one, entry))
    };
    let unreviewed =
        first(|one, it| it.is_certain && one.workspace.proposal().item(&it.id).is_none());
    let review = format!("sandbox-harden review {whole}");
    if let Some((one, entry)) = unreviewed {
        let distill = |folder| format!("sandbox-harden distill {whole} --recordings {folder}");
        folder.map_or_else(|| amend(one, entry), distill)
    } else if first(|_, it| it.is_certain).is_some() {
        review
    } else if let Some((one, entry)) =
        all.iter().find_map(|one| Some((one, one.replay.doubtful_calls().next()?)))
    {
        amend(one, entry)
    } else if all.iter().any(|one| !one.replay.passes()) {
        let script = all.iter().find_map(|one| one.behavior.sight.collector.as_deref());
        let collect =
            |folder| format!("sh {} {folder}", quoted(script.unwrap_or("recorder/collect")));
        let again = folder.map_or(format!("sandbox-harden recorder {whole}"), collect);
        // The loss counts until the workload starts anew, so collecting alone cannot help.
        match all.iter().any(|one| one.behavior.sight.has_dropped_records) {
            true => format!(
                "start auditd on the host, restart the workloads and use them, then run `{again}`"
            ),
            false => again,
        }
    } else if all.iter().any(|one| one.workspace.require_approval().is_err()) {
        review
    } else {
        let format = if project.is_lone() { " --format all" } else { "" };
        format!("sandbox-harden export {whole}{format} --output hardened")
    }
}

fn to_lines(id: String, entry: &Blocked) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    let mut lines = vec![format!("{id}: {}", entry.what)];
    lines.extend(entry.seen.citations.iter().take(MOST_SHOWN).map(|citation| {
        let call = citation.call.map_or("", |call| call.name());
        format!("  {}:{} {call} {}", citation.file.name, citation.line, citation.subject)
    }));
    let more = entry.seen.count.saturating_sub(lines.len() as u64 - 1);
    lines.extend((more > 0).then(|| format!("  and {more} more")));
    lines
}

fn to_json((workload, entry): (&str, &Blocked)) -> Value {
    let citations: Vec<_> = entry.seen.citations.iter().map(output::citation_json).collect();
    json!({
        "id": entry.id.to_string(),
        "axis": entry.id.axis().map(|axis| axis.to_string()),
        "reason": entry.what,
        "citations": citations,
        "workload": workload,
    })
}
