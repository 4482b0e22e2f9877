//! `items`: what there is to review.

use serde_json::{Value, json};

use super::Outcome;
use super::output::{self, ListFormat};
use super::request_args::{RequestArgs, conclude};
use crate::derive::Item;
use crate::export::pretty_json;
use crate::review::{Event, Status};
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
    let all = project.workspaces().flat_map(|(name, workspace)| {
        let statuses = workspace.assessment().statuses(workspace.proposal());
        statuses.map(move |(item, status)| (name, workspace, item, status))
    });
    match args.format {
        ListFormat::Json => {
            let entries = all.map(|(name, workspace, item, status)| {
                let mut entry = to_json(item, status, workspace);
                entry["id"] = json!(project.item_id(name, &item.id));
                if !project.is_lone() {
                    entry["workload"] = json!(name);
                }
                entry
            });
            output::print(pretty_json(&entries.collect::<Value>()))?;
        }
        ListFormat::Text => {
            let rows =
                all.map(|(name, _, item, status)| (project.item_id(name, &item.id), item, status));
            output::print_lines(lines(rows.collect()))?;
        }
    }
    for (name, workspace) in project.workspaces() {
        for id in &workspace.assessment().gone {
            output::tell(&format!("gone since the last review: {}", project.item_id(name, id)));
        }
        for finding in &workspace.assessment().findings {
            output::tell(&format!("finding: {}", project.about(name, &finding.text)));
        }
    }
    conclude(&project)
}

/// A line for each item, under the id given with it.
pub fn lines(rows: Vec<(String, &Item, Status)>) -> impl Iterator<Item = String> {
    const WIDEST_ID: usize = 40;
    let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or_default().min(WIDEST_ID);
    rows.into_iter().map(move |(id, item, status)| {
        format!("{status:<9} {:<11} {id:<width$}  {}", item.basis, item.reason)
    })
}

pub fn to_json(item: &Item, status: Status, workspace: &Workspace) -> Value {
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
        }))
    };
    json!({
        "id": id,
        "basis": item.basis.to_string(),
        "status": status.to_string(),
        "reason": item.reason,
        "citations": item.seen.citations.iter().map(output::citation_json).collect::<Vec<_>>(),
        "verdicts": review.thread(&id).iter().filter_map(verdict).collect::<Vec<_>>(),
    })
}
