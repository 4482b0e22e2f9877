//! `status`: where each workload of a project stands.

use std::path::PathBuf;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::output::{self, ListFormat};
use super::request_args::PolicyFlag;
use super::{Answer, Outcome};
use crate::derive::Grouped;
use crate::derive::phrases::{count, list, short_list};
use crate::export::pretty_json;
use crate::input::{Error, Result};
use crate::posture::Decision;
use crate::project::{Member, Project, Row};
use crate::review::reviewer_name;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or a request
    project: PathBuf,
    /// Also list the items that wait for this reviewer
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    #[command(flatten)]
    policy: PolicyFlag,
    /// How to print it
    #[arg(long, default_value = "text")]
    format: ListFormat,
}

pub fn run(args: Args) -> Outcome {
    let reviewer = args.reviewer.as_deref().map(reviewer_name).transpose()?;
    let project = super::request_args::open(&args.project, &args.policy)?;
    let row_of = |member: &Member| {
        let workspace = member.workspace.as_ref().ok()?;
        Some(Row::of(workspace, reviewer.as_deref()))
    };
    let rows: Vec<_> = project.members.iter().map(|member| (member, row_of(member))).collect();
    match args.format {
        ListFormat::Json => {
            let rows = rows.iter().map(|(member, row)| to_json(member, row, reviewer.is_some()));
            output::print(pretty_json(&rows.collect()))?;
        }
        ListFormat::Text => output::print_lines(table(&rows, reviewer.as_deref()))?,
    }
    tell_the_rest(&project);
    fail_with_each(project.errors())?;
    Ok(Answer::Yes)
}

fn to_json(member: &Member, row: &Option<Row>, has_reviewer: bool) -> Value {
    let mut object = json!({
        "name": member.name,
        "decision": row.as_ref().map_or(json!("error"), |row| json!(row.decision)),
        "open": row.as_ref().map(|row| row.open),
        "settled": row.as_ref().map(|row| row.settled),
        "risk": row.as_ref().map(|row| row.risk),
    });
    if has_reviewer {
        object["waiting"] =
            row.iter().flat_map(|row| &row.waiting).map(ToString::to_string).collect();
    }
    if let Err(error) = &member.workspace {
        object["error"] = json!(error.to_string());
    }
    object
}

fn table(rows: &[(&Member, Option<Row>)], reviewer: Option<&str>) -> Vec<String> {
    const HEADING: &str = "workload";
    let width = rows.iter().map(|(member, _)| member.name.width()).fold(HEADING.len(), usize::max);
    let line = |name: &str, [state, open, settled, risk]: [String; 4]| {
        let padding = " ".repeat(width - name.width());
        format!("{name}{padding}  {state:<19}  {open:>4}  {settled:>7}  {risk}")
    };
    let mut lines = vec![line(HEADING, ["state", "open", "settled", "risk"].map(String::from))];
    for (member, row) in rows {
        let cells = match row {
            None => ["error", "-", "-", "-"].map(String::from),
            Some(row) if row.decision != Decision::Ready => {
                [row.decision.to_string(), "-".into(), "-".into(), "-".into()]
            }
            Some(row) => {
                let state = if row.is_approved { "approved" } else { "in review" };
                [state.into(), row.open.to_string(), row.settled.to_string(), row.risk.to_string()]
            }
        };
        lines.push(line(&member.name, cells));
    }
    if let Some(reviewer) = reviewer {
        let waiting: Vec<_> = (rows.iter())
            .filter_map(|(member, row)| Some((member, row.as_ref()?)))
            .flat_map(|(member, row)| {
                row.waiting.iter().map(|id| format!("  {}/{id}", member.name))
            })
            .collect();
        lines.push(String::new());
        lines.push(format!("Waiting for {reviewer}: {}", count(waiting.len(), "item")));
        lines.extend(waiting);
    }
    lines
}

fn tell_the_rest(project: &Project) {
    let (mut unrecorded, mut stops) = (Vec::new(), Grouped::default());
    for (name, workspace) in project.workspaces() {
        match workspace.proposal().obstacles.first() {
            Some(_) if workspace.behavior().sources.is_empty() => unrecorded.push(name),
            Some(obstacle) => stops.add(Some(name), [&obstacle.what]),
            None => {}
        }
    }
    stops.lines().for_each(|stop| output::tell(&stop));
    if !unrecorded.is_empty() {
        output::tell(&format!(
            "not recorded yet: {}; `recorder` writes the scripts",
            short_list(unrecorded)
        ));
    }
    project.breaches_in_words().lines().for_each(|breach| output::tell(&breach));
    project.reasons_to_exempt().lines().for_each(|line| output::tell(&format!("exempt: {line}")));
    if !project.uncovered().is_empty() {
        output::tell(&format!("uncovered: {}", list(project.uncovered())));
    }
}

/// One workload's error does not hide another's.
pub fn fail_with_each(mut errors: Vec<Error>) -> Result<()> {
    let Some(last) = errors.pop() else { return Ok(()) };
    errors.iter().for_each(|error| output::tell_verbatim(&format!("error: {error}")));
    Err(last)
}
