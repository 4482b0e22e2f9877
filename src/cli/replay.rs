//! `replay`: what the profile would block in other evidence.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::output::{self, ListFormat};
use super::request_args::WorkspaceFlags;
use super::{Answer, Outcome};
use crate::derive::Blocked;
use crate::derive::phrases::{count, list};
use crate::evidence::{Behavior, SourceKind};
use crate::export::pretty_json;
use crate::input::{Error, NamedFile, scrub};
use crate::posture::Axis;
use crate::workspace::is_named_like_a_request;

#[derive(clap::Args)]
#[command(override_usage = "sandbox-harden replay [REQUEST] EVIDENCE... [OPTIONS]")]
pub struct Args {
    /// The request file, then traces or denial logs; - for standard input
    #[arg(required = true, value_name = "REQUEST EVIDENCE")]
    files: Vec<PathBuf>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: ListFormat,
    #[command(flatten)]
    flags: WorkspaceFlags,
}

pub fn run(mut args: Args) -> Outcome {
    let has_request = args.flags.keys.workload.is_none()
        || args.files.first().is_some_and(|first| is_named_like_a_request(first));
    let request = has_request.then(|| args.files.remove(0));
    if args.files.is_empty() {
        return Err(
            Error::new("there is no evidence to replay", "write: replay REQUEST EVIDENCE").into()
        );
    }
    let workspace = args.flags.open_one(request)?;
    workspace.require_ready()?;
    let files: Vec<_> = args.files.iter().map(|file| NamedFile::at(file)).collect();
    let (found, behavior) = output::with_progress(|progress| workspace.replay(&files, progress))?;
    let (blocked, doubtful): (Vec<_>, Vec<_>) = found.iter().partition(|entry| entry.is_certain);
    match args.format {
        ListFormat::Json => {
            output::print(pretty_json(&blocked.iter().map(|entry| to_json(entry)).collect()))?
        }
        ListFormat::Text => output::print_lines(blocked.iter().flat_map(|entry| to_lines(entry)))?,
    }
    doubtful.iter().for_each(|entry| {
        output::tell(&format!(
            "note: the evidence cannot tell whether this needs {}: {}",
            entry.id, entry.what
        ))
    });
    behavior
        .gaps
        .iter()
        .for_each(|gap| output::tell(&format!("note: {} {}", gap.what, gap.remedy)));
    // A trace that was made under the profile shows a refused write or capability only as a failure.
    let on_an_axis = behavior.remarks.iter().filter(|remark| remark.axis.is_some());
    on_an_axis.for_each(|remark| output::tell(&format!("note: {}", scrub(&remark.text))));
    behavior
        .unbounded_egress
        .as_ref()
        .inspect(|why| output::tell(&format!("note: not every host may be listed: {why}")));
    let unjudged = unjudged_axes(&behavior);
    if !unjudged.is_empty() {
        output::tell(&format!(
            "This evidence is incomplete, so it cannot show that the profile blocks nothing: it \
             leaves {} unjudged. Record again, as the notes say.",
            list(&unjudged)
        ));
    }
    if blocked.is_empty() && unjudged.is_empty() {
        output::tell("The profile blocks nothing in this evidence.");
    } else if !blocked.is_empty() {
        let names = list(files.iter().map(|file| &file.name));
        output::tell(&format!(
            "{} would be blocked. If the workload should do this, add {names} to `evidence` in \
             the request and review the new items, or grant one with `amend REQUEST add ITEM`.",
            count(blocked.len(), "thing")
        ));
    }
    Ok(Answer::yes_if(blocked.is_empty() && unjudged.is_empty()))
}

/// The axes that a damaged or partial trace should have shown. A log of denials is partial by nature.
fn unjudged_axes(behavior: &Behavior) -> BTreeSet<Axis> {
    let has_trace = behavior.sources.iter().any(|source| source.kind == SourceKind::Trace);
    let unsettled = behavior.gaps.iter().filter(|_| has_trace).flat_map(|gap| &gap.unsettles);
    unsettled.copied().collect()
}

fn to_lines(entry: &Blocked) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    let mut lines = vec![format!("{}: {}", entry.id, entry.what)];
    lines.extend(entry.seen.citations.iter().take(MOST_SHOWN).map(|citation| {
        let call = citation.call.map_or("", |call| call.name());
        format!("  {}:{} {call} {}", citation.file.name, citation.line, citation.subject)
    }));
    let more = entry.seen.count.saturating_sub(lines.len() as u64 - 1);
    lines.extend((more > 0).then(|| format!("  and {more} more")));
    lines
}

fn to_json(entry: &Blocked) -> serde_json::Value {
    let citations: Vec<_> = entry.seen.citations.iter().map(output::citation_json).collect();
    json!({
        "id": entry.id.to_string(),
        "axis": entry.id.axis().map(|axis| axis.to_string()),
        "reason": entry.what,
        "citations": citations,
    })
}
