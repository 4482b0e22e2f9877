//! `items`: what there is to review.

use std::path::Path;

use serde_json::{Value, json};

use super::output::{self, ListFormat};
use super::project::{conclude, open_whole};
use super::request_args::RequestArgs;
use super::{Answer, Outcome};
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
    if let Some(project) = args.request.whole_project()? {
        return on_project(project, args.format);
    }
    let workspace = args.request.open()?;
    let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
    let statuses = assessment.statuses(proposal);
    match args.format {
        ListFormat::Json => output::print(pretty_json(
            &statuses.map(|(item, status)| to_json(item, status, &workspace)).collect(),
        ))?,
        ListFormat::Text => {
            let rows = statuses.map(|(item, status)| (item.id.to_string(), item, status));
            output::print_lines(lines(rows.collect()))?;
        }
    }
    assessment
        .gone
        .iter()
        .for_each(|id| output::tell(&format!("gone since the last review: {id}")));
    assessment
        .findings
        .iter()
        .for_each(|finding| output::tell(&format!("finding: {}", finding.text)));
    output::tell_stop(proposal);
    Ok(Answer::yes_if(proposal.obstacles.is_empty()))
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
        let verb = event.verb()?;
        Some(json!({
            "reviewer": event.reviewer,
            "verdict": verb.to_string(),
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

/// An item of a project is `WORKLOAD/ID`.
fn on_project(path: &Path, format: ListFormat) -> Outcome {
    let project = open_whole(path)?;
    let all = project.workspaces().flat_map(|(name, workspace)| {
        let statuses = workspace.assessment().statuses(workspace.proposal());
        statuses.map(move |(item, status)| (name, workspace, item, status))
    });
    match format {
        ListFormat::Json => {
            let entries = all.map(|(name, workspace, item, status)| {
                let mut entry = to_json(item, status, workspace);
                (entry["id"], entry["workload"]) =
                    (json!(format!("{name}/{}", item.id)), json!(name));
                entry
            });
            output::print(pretty_json(&entries.collect::<Value>()))?;
        }
        ListFormat::Text => {
            let rows =
                all.map(|(name, _, item, status)| (format!("{name}/{}", item.id), item, status));
            output::print_lines(lines(rows.collect()))?;
        }
    }
    conclude(&project)
}
