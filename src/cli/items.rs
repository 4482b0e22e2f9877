//! `items`: what there is to review.

use serde_json::{Value, json};

use super::output::{self, ListFormat};
use super::request_args::{RequestArgs, conclude};
use super::{Outcome, notes};
use crate::derive::{Alarm, Attention, Cause, Item, whose};
use crate::export::pretty_json;
use crate::project::Precedent;
use crate::review::{Event, Manner, Status};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// How to print them
    #[arg(long, default_value = "text")]
    format: ListFormat,
    #[command(flatten)]
    request: RequestArgs,
}

pub fn run(args: Args) -> Outcome {
    let project = args.request.open()?;
    let all = project.readable().flat_map(|(at, workspace)| {
        let (name, statuses) =
            (&project.members[at].name, workspace.assessment().statuses(workspace.proposal()));
        statuses
            .enumerate()
            .map(move |(position, (item, status))| (name, (at, position), workspace, item, status))
    });
    match args.format {
        ListFormat::Json => {
            let precedents = project.precedents();
            let entries = all.map(|(name, (at, position), workspace, item, status)| {
                let mut entry =
                    to_json(item, status, precedents.attention(at, position), workspace);
                entry["precedent"] = json!(precedents.of(at, position).map(precedent_json));
                entry["id"] = json!(project.item_id(name, &item.id));
                if !project.is_lone() {
                    entry["workload"] = json!(name);
                }
                entry
            });
            output::print(pretty_json(&entries.collect::<Value>()))?;
        }
        ListFormat::Text => {
            let rows = all
                .map(|(name, _, _, item, status)| (project.item_id(name, &item.id), item, status));
            output::print_lines(lines(rows.collect()))?;
        }
    }
    for (id, names) in project.grouped(|one| &one.assessment().gone).iter() {
        let gone = match names {
            [] => id.to_string(),
            [only] => project.item_id(only, id),
            several => format!("{id}, in {}", whose(several)),
        };
        output::tell(&format!("gone since the last review: {gone}"));
    }
    notes::tell_each(&project.grouped(|one| &one.assessment().notes));
    conclude(&project)
}

/// A line for each item, under the id given with it.
pub fn lines(rows: Vec<(String, &Item, Status)>) -> impl Iterator<Item = String> {
    const WIDEST_ID: usize = 40;
    let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or_default().min(WIDEST_ID);
    rows.into_iter().map(move |(id, item, status)| {
        let mark = if item.is_unseen() { "NOT IN THE NEWEST RECORDING; " } else { "" };
        let storage = item.path().map(|(_, grant)| format!(" ({})", grant.storage));
        let reason = format!("{mark}{}{}", item.reason, storage.unwrap_or_default());
        format!("{status:<9} {:<11} {id:<width$}  {reason}", item.basis)
    })
}

fn to_json(item: &Item, status: Status, attention: Attention, workspace: &Workspace) -> Value {
    let (id, review) = (item.id.to_string(), workspace.review());
    let stances = workspace.assessment().stances(item, review);
    let verdict = |event: &Event| {
        let kind = event.verdict_kind()?;
        Some(json!({
            "reviewer": event.reviewer,
            "verdict": kind.to_string(),
            "note": event.note,
            "time": event.time(),
            "until": event.until().map(|day| day.to_string()),
            "counts": stances.contains(&event),
            "bulk": event.manner() == Manner::Bulk,
            "rebuilds": event.manner() == Manner::WithRebuilds,
        }))
    };
    json!({
        "id": id,
        "basis": item.basis.to_string(),
        "status": status.to_string(),
        "reason": item.reason,
        "storage": item.path().map(|(_, grant)| grant.storage.to_string()),
        "unseen": item.is_unseen(),
        "attention": attention.to_string(),
        "alarms": Vec::from_iter(item.alarms.iter().map(alarm_json)),
        "by": Vec::from_iter(item.by.iter().map(cause_json)),
        "citations": item.seen.citations.iter().map(output::citation_json).collect::<Vec<_>>(),
        "verdicts": review.thread(&id).iter().filter_map(verdict).collect::<Vec<_>>(),
    })
}

fn alarm_json(alarm: &Alarm) -> Value {
    json!({"rule": alarm.rule.id, "acts": Vec::from_iter(alarm.acts.iter().map(Cause::to_string))})
}

fn cause_json(cause: &Cause) -> Value {
    let (actor, citation) = (&cause.actor, cause.citation.as_ref());
    json!({
        "program": actor.program(),
        "parents": actor.parents(),
        "user": actor.user,
        "serving": actor.is_serving,
        "act": cause.deed(),
        "evidence": cause.line(),
        "file": citation.map(|citation| &citation.file.name),
        "line": citation.map(|citation| citation.line),
    })
}

fn precedent_json(precedent: Precedent<'_>) -> Value {
    let verdicts = precedent.verdicts();
    let reasoned = verdicts.iter().find(|event| event.note.is_some()).or(verdicts.first());
    json!({
        "workload": precedent.workload,
        "verdict": if precedent.is_accepted { "accept" } else { "reject" },
        "reviewer": reasoned.map(|event| &event.reviewer),
        "note": reasoned.and_then(|event| event.note.as_ref()),
    })
}
