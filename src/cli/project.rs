//! The forms of `items`, `verdict`, `derive`, `export` and `check` that take a whole project.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::check::GateArgs;
use super::output::{self, ListFormat};
use super::status::fail_with_each;
use super::{Answer, Outcome, items, verdict};
use crate::derive::phrases::count;
use crate::export::{self, Format, Mode, pretty_json};
use crate::input::{Error, Result};
use crate::posture::Decision;
use crate::project::{self, Project, Row};
use crate::review::{Day, Refusal, Signer, Verb};
use crate::workspace::{Overwrite, Target, Verdict, Workspace, refuse_to_replace, write_all};

pub fn open(path: &Path) -> Result<Project> {
    let project = output::with_progress(|progress| Project::open(path, progress))?;
    if project.workspaces().any(|(_, workspace)| workspace.request_had_secret()) {
        output::warn_of_secret();
    }
    Ok(project)
}

/// Names each workload that stopped or did not open.
fn conclude(project: &Project) -> Outcome {
    let stops = project
        .workspaces()
        .filter_map(|(name, workspace)| Some((name, workspace.require_ready().err()?)));
    let told = stops
        .map(|(name, stop)| output::tell(&format!("{name}: {}", stop.error().problem)))
        .count();
    fail_with_each(project.errors())?;
    Ok(Answer::yes_if(told == 0))
}

/// An item of a project is `WORKLOAD/ID`.
pub fn items(path: &Path, format: ListFormat) -> Outcome {
    let project = open(path)?;
    let all = project.workspaces().flat_map(|(name, workspace)| {
        let statuses = workspace.assessment().statuses(workspace.proposal());
        statuses.map(move |(item, status)| (name, workspace, item, status))
    });
    match format {
        ListFormat::Json => {
            let entries = all.map(|(name, workspace, item, status)| {
                let mut entry = items::to_json(item, status, workspace);
                (entry["id"], entry["workload"]) =
                    (json!(format!("{name}/{}", item.id)), json!(name));
                entry
            });
            output::print(pretty_json(&entries.collect::<Value>()))?;
        }
        ListFormat::Text => {
            let rows =
                all.map(|(name, _, item, status)| (format!("{name}/{}", item.id), item, status));
            output::print_lines(items::lines(rows.collect()))?;
        }
    }
    conclude(&project)
}

/// The request of `WORKLOAD/ID`, and the id. None for a bare id, whose colon comes before any slash.
pub fn split_item<'a>(project: &Path, item: &'a str) -> Result<Option<(PathBuf, &'a str)>> {
    let named = item
        .split_once('/')
        .filter(|(name, _)| !name.contains(':') && project::is_project(project));
    named.map(|(name, id)| Ok((project::request_of(project, name)?, id))).transpose()
}

/// A verdict on a bare id goes to every workload that has the item. An approval goes only where it is open.
pub fn verdict(
    path: &Path,
    (reviewer, signer): (&str, Option<Signer>),
    given: &Verdict,
    until: Option<Day>,
) -> Outcome {
    let mut project = open(path)?;
    fail_with_each(project.errors())?;
    let status_in = |workspace: &Workspace| {
        let mut statuses = workspace.assessment().statuses(workspace.proposal());
        statuses.find(|(item, _)| item.id == given.item).map(|(_, status)| status)
    };
    if project.workspaces().all(|(_, workspace)| status_in(workspace).is_none()) {
        let problem = format!("no workload has the item {}", given.item);
        return Err(Error::new(problem, "`sandbox-harden items` lists them").into());
    }
    let (mut judged, mut refusals) = (0, Vec::new());
    for member in &mut project.members {
        let Ok(workspace) = &mut member.workspace else { continue };
        let is_approval = matches!(given.verb, Verb::Accept | Verb::Relax);
        if status_in(workspace).is_some_and(|status| status.is_open() || !is_approval) {
            output::tell(&format!("{}:", member.name));
            let outcome = verdict::record(workspace, (reviewer, signer.clone()), given, until);
            refusals
                .extend(outcome.err().inspect(|refusal| output::tell(&refusal.error().problem)));
            judged += 1;
        }
    }
    if judged == 0 {
        output::tell(&format!(
            "{} is open in no workload; name one as WORKLOAD/ID to judge it again",
            given.item
        ));
    }
    refusals.into_iter().next().map_or(Ok(Answer::Yes), Err)
}

pub fn derive(path: &Path, format: Format) -> Outcome {
    let project = open(path)?;
    output::print(project.describe(format, None)?)?;
    output::tell("These proposals are unreviewed.");
    conclude(&project)
}

/// With no format, or one of the target's own, it writes the bundle.
pub fn export(
    path: &Path,
    target: Option<Target>,
    output: Option<&Path>,
    mode: Mode,
    draft: bool,
    overwrite: Overwrite,
) -> Outcome {
    let project = open(path)?;
    match target {
        Some(Target::One(format)) if format.can_state_a_stop() => {
            project.require_exportable(draft)?;
            let text = project.describe(format, Some(mode))?;
            match output {
                Some(file) => {
                    project.refuse_to_overwrite_inputs([file].into_iter())?;
                    refuse_to_replace(file, Some(&text), true)?;
                    write_all(&[(file.into(), Some(text))])?;
                }
                None => output::print(text)?,
            }
        }
        Some(Target::One(format)) if !project.is_deployed_as(format) => {
            return Err(one_at_a_time(format));
        }
        _ => {
            let folder = output
                .ok_or_else(|| Error::new("the bundle is a folder of files", "add --output DIR"))?;
            output::tell_limits(&project.export_over(overwrite, folder, mode, draft)?);
        }
    }
    let warning = project.workspaces().find_map(|(_, workspace)| workspace.profile().warning());
    warning.inspect(|warning| output::tell(warning));
    output.inspect(|path| output::tell(&format!("wrote {}", path.display())));
    Ok(Answer::Yes)
}

fn one_at_a_time(format: Format) -> Refusal {
    Error::new(
        format!("a project's bundle is for its target only, and {format} is not that"),
        "pick a workload with --name, or set `target` in the requests",
    )
    .into()
}

pub fn check(path: &Path, args: &GateArgs) -> Outcome {
    let (policy, mut project) = (args.policy()?, open(path)?);
    args.today.inspect(|today| project.set_today(*today));
    let outcome = project.check(&policy, args.exported.as_deref(), &args.deployed)?;
    let rows: Vec<_> =
        project.workspaces().map(|(_, workspace)| Row::of(workspace, None)).collect();
    let workloads = project.workspaces().zip(&rows).map(|((name, workspace), row)| {
        json!({
            "name": name,
            "decision": row.decision,
            "risk": row.risk,
            "target": workspace.proposal().target.to_string(),
            "enforcement": export::enforcement_json(&workspace.profile()),
        })
    });
    let stop = rows.iter().map(|row| row.decision).find(|decision| *decision != Decision::Ready);
    let risk = rows.iter().map(|row| row.risk).max();
    let (decision, workloads) = (stop.unwrap_or(Decision::Ready), workloads.collect::<Value>());
    let summary = json!({"decision": decision, "risk": risk, "workloads": workloads});
    let items = count(rows.iter().map(|row| row.settled).sum(), "item");
    let highest = risk.map(|risk| format!("; highest risk {risk}")).unwrap_or_default();
    let passed =
        format!("{items} of {} settled and current{highest}", count(rows.len(), "workload"));
    let answer = args.report(&outcome, summary, &passed)?;
    match project.errors().len() {
        0 => Ok(answer),
        number => Err(Error::new(
            format!("{} in the project's files", count(number, "error")),
            "see the report",
        )
        .into()),
    }
}
