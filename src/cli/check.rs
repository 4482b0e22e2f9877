//! `check`: the CI gate.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::request_args::RequestArgs;
use super::{Answer, Outcome, notes, output, sarif};
use crate::derive::Note;
use crate::derive::phrases::count;
use crate::export::{self, pretty_json};
use crate::gate::{self, Failure};
use crate::input::Error;
use crate::posture::{Decision, RiskLevel};
use crate::project::Project;
use crate::review::Day;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub request: RequestArgs,
}

#[derive(clap::Args)]
pub struct GateArgs {
    /// A bundle from `export`, which must be what `export` would write now
    #[arg(long, value_name = "DIR")]
    pub exported: Option<PathBuf>,
    /// What is deployed, as files that `baseline` reads; it must be the approved image, and no looser
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub deployed: Vec<PathBuf>,
    /// The highest residual risk that passes: low, medium or high
    #[arg(long, value_name = "LEVEL")]
    max_risk: Option<RiskLevel>,
    /// The day by which end dates and the policy's max_age are judged [default: today, in UTC]
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub today: Option<Day>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: ReportFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Sarif,
}

pub fn run(Args { gate: args, request }: Args) -> Outcome {
    let mut project = request.open()?;
    project.policy.limit_risk(args.max_risk);
    args.today.inspect(|today| project.set_today(*today));
    let outcome = project.check(args.exported.as_deref(), &args.deployed)?;
    if let Some(only) = project.lone().filter(|only| only.require_ready().is_ok()) {
        let enforcement = only.profile().enforcement();
        output::tell(&format!("enforcement on {}: {enforcement}", enforcement.target));
    }
    let answer = args.report(&outcome, summary(&project), &what_passed(&project))?;
    match project.errors().len() {
        0 => Ok(answer),
        number => {
            let problem = format!("{} in the project's files", count(number, "error"));
            Err(Error::new(problem, "see the report").into())
        }
    }
}

fn summary(project: &Project) -> Value {
    let of_one = |mut summary: Value, workspace: &Workspace| {
        summary["decision"] = json!(workspace.proposal().decision);
        summary["risk"] = json!(workspace.assessment().risk.level);
        summary["target"] = workspace.proposal().target.name.into();
        summary["enforcement"] = export::enforcement_json(&workspace.profile());
        summary
    };
    if let Some(only) = project.lone() {
        return of_one(json!({}), only);
    }
    let mut decisions = project.workspaces().map(|(_, one)| one.proposal().decision);
    json!({
        "decision": decisions.find(|one| *one != Decision::Ready).unwrap_or(Decision::Ready),
        "risk": highest_risk(project),
        "workloads": Value::from_iter(project.workspaces().map(|(name, one)| of_one(json!({"name": name}), one))),
    })
}

fn highest_risk(project: &Project) -> Option<RiskLevel> {
    project.workspaces().map(|(_, workspace)| workspace.assessment().risk.level).max()
}

fn what_passed(project: &Project) -> String {
    let items =
        count(project.workspaces().map(|(_, one)| one.proposal().items.len()).sum(), "item");
    let risk = highest_risk(project).map(|risk| risk.to_string()).unwrap_or_default();
    if project.is_lone() {
        return format!("{items} settled and current; risk {risk}");
    }
    format!(
        "{items} of {} settled and current; highest risk {risk}",
        count(project.count(), "workload")
    )
}

impl GateArgs {
    /// `summary` holds the JSON report's further keys, and `passed` says in words what passed.
    pub fn report(&self, outcome: &gate::Outcome, summary: Value, passed: &str) -> Outcome {
        let failures = &outcome.failures;
        match self.format {
            ReportFormat::Sarif => output::print(pretty_json(&sarif::report(outcome)))?,
            ReportFormat::Json => {
                let mut report = json!({"passed": outcome.passed()});
                summary
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, value)| report[key] = value.clone());
                report["failures"] = failures.iter().map(to_json).collect();
                report["findings"] = outcome.notes.iter().flat_map(for_each_workload).collect();
                report["notes"] = outcome.notes.iter().map(note_json).collect();
                output::print(pretty_json(&report))?;
            }
            ReportFormat::Text if outcome.passed() => {
                output::print_lines([format!("passed: {passed}")])?
            }
            ReportFormat::Text => {
                let next: indexmap::IndexSet<_> =
                    failures.iter().map(|failure| format!("next: {}", failure.next)).collect();
                output::print_lines(
                    failures.iter().map(|failure| format!("failed: {failure}")).chain(next),
                )?;
            }
        }
        notes::tell_each(&outcome.notes);
        Ok(Answer::yes_if(outcome.passed()))
    }
}

fn to_json(Failure { rule, item, message, next, file }: &Failure) -> Value {
    json!({
        "rule": rule.to_string(),
        "item": item,
        "file": file.to_string_lossy(),
        "message": message,
        "next": next.to_string(),
    })
}

fn note_json((note, workloads): (&Note, &[String])) -> Value {
    json!({"id": note.id.to_string(), "text": note.text, "workloads": workloads})
}

/// The entries of `findings`: a sentence for each workload, with no id.
fn for_each_workload((note, workloads): (&Note, &[String])) -> Vec<String> {
    match workloads {
        [] => vec![note.text.clone()],
        names => names.iter().map(|name| format!("{name}: {}", note.text)).collect(),
    }
}
