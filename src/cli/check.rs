//! `check`: the CI gate.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::project::open_whole;
use super::request_args::RequestArgs;
use super::{Answer, Outcome, output, sarif};
use crate::derive::phrases::count;
use crate::export::{self, pretty_json};
use crate::gate::{self, Failure, Policy};
use crate::input::{Error, Result};
use crate::posture::{Decision, RiskLevel};
use crate::project::{Row, is_project};
use crate::review::{Approval, Day};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub request: RequestArgs,
}

#[derive(clap::Args)]
pub struct GateArgs {
    /// A bundle from `export`, which must grant what was approved
    #[arg(long, value_name = "DIR")]
    pub exported: Option<PathBuf>,
    /// What is deployed, as files that `baseline` reads; it must be the approved image, and no looser
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub deployed: Vec<PathBuf>,
    /// Rules from outside the request: signers, approvals, max_risk, max_age, never, enforced
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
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
    if let Some(project) = request.whole_project()? {
        return on_project(project, &args);
    }
    let policy = args.policy()?;
    let project = request.request.clone().filter(|path| is_project(path));
    let mut workspace = request.open()?;
    if let Some(today) = args.today {
        workspace.set_today(today);
    }
    let (mut outcome, profile) = (gate::check_review(&workspace, &policy), workspace.profile());
    // Until the review is finished there is no approved profile to compare with.
    if profile.approval == Approval::Approved {
        if let (Some(folder), Some(project)) = (&args.exported, &project) {
            let mut project = open_whole(project)?;
            args.today.inspect(|today| project.set_today(*today));
            outcome.extend(project.check_bundle(folder)?);
        } else if let Some(folder) = &args.exported {
            let (request, output) = (workspace.location().as_argument(), folder.to_string_lossy());
            let next = format!(
                "sandbox-harden export {request} --format all --output {}",
                shell_words::quote(&output)
            );
            let today = export::bundle(&workspace.subject(&profile, Some(folder)));
            outcome.extend(gate::check_exported(folder, &today, &[&workspace], &next)?);
        }
        if !args.deployed.is_empty() {
            outcome.extend(gate::check_deployed(&workspace, &args.deployed, true)?);
        }
    }
    outcome.findings.extend(crate::project::upgrade_notice([&workspace].into_iter()));
    let (proposal, risk) = (profile.proposal, profile.assessment.risk.level);
    let summary = json!({
        "decision": proposal.decision,
        "risk": risk,
        "target": proposal.target.to_string(),
        "enforcement": export::enforcement_json(&profile),
    });
    if proposal.obstacles.is_empty() {
        output::tell(&format!("enforcement on {}: {}", proposal.target, profile.enforcement()));
    }
    args.report(
        &outcome,
        summary,
        &format!("{} settled and current; risk {risk}", count(proposal.items.len(), "item")),
    )
}

impl GateArgs {
    pub fn policy(&self) -> Result<Policy> {
        let mut policy = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
        policy.limit_risk(self.max_risk);
        Ok(policy)
    }

    /// `summary` holds the JSON report's further keys, and `passed` says in words what passed.
    pub fn report(&self, outcome: &gate::Outcome, summary: Value, passed: &str) -> Outcome {
        let failures = &outcome.failures;
        match self.format {
            ReportFormat::Sarif => output::print(pretty_json(&sarif::report(failures)))?,
            ReportFormat::Json => {
                let mut report = json!({"passed": outcome.passed()});
                summary
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, value)| report[key] = value.clone());
                report["failures"] = failures.iter().map(to_json).collect();
                report["findings"] = json!(outcome.findings);
                output::print(pretty_json(&report))?;
            }
            ReportFormat::Text if outcome.passed() => {
                output::print_lines([format!("passed: {passed}")])?
            }
            ReportFormat::Text => {
                let next: indexmap::IndexSet<_> =
                    failures.iter().map(|failure| format!("next: {}", failure.next)).collect();
                output::print_lines(
                    failures
                        .iter()
                        .map(|failure| format!("failed: {}", failure.message))
                        .chain(next),
                )?;
            }
        }
        outcome.findings.iter().for_each(|finding| output::tell(&format!("finding: {finding}")));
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

fn on_project(path: &Path, args: &GateArgs) -> Outcome {
    let (policy, mut project) = (args.policy()?, open_whole(path)?);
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
