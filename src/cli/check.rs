//! `check`: the CI gate.

use std::path::PathBuf;

use serde_json::json;

use super::request_args::RequestArgs;
use super::{Answer, Outcome, output, sarif};
use crate::derive::phrases::count;
use crate::export::pretty_json;
use crate::input::Result;
use crate::posture::RiskLevel;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// A bundle from `export --format all`, which must be what was approved
    #[arg(long, value_name = "DIR")]
    exported: Option<PathBuf>,
    /// The highest residual risk that passes: low, medium or high
    #[arg(long, value_name = "LEVEL")]
    max_risk: Option<RiskLevel>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: ReportFormat,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Stop,
    OpenItem,
    RiskTooHigh,
    ExportDiffers,
}

pub struct Failure {
    pub rule: Rule,
    pub item: Option<String>,
    pub message: String,
    pub next: String,
    /// The file to look at.
    pub file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let (request, request_file) = (args.request.as_argument(), args.request.request.clone());
    let workspace = args.request.open()?;
    let file = request_file.unwrap_or_else(|| workspace.review_path().into());
    let failures = failures(&workspace, &request, &file, args.exported, args.max_risk)?;
    let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
    match args.format {
        ReportFormat::Sarif => output::print(pretty_json(&sarif::report(&failures)))?,
        ReportFormat::Json => {
            let to_json = |failure: &Failure| {
                let Failure { rule, item, message, next, file } = failure;
                json!({"rule": rule.to_string(), "item": item, "file": file.to_string_lossy(), "message": message, "next": next})
            };
            let failures: Vec<_> = failures.iter().map(to_json).collect();
            output::print(pretty_json(
                &json!({"passed": failures.is_empty(), "decision": proposal.decision, "risk": assessment.risk.level, "failures": failures}),
            ))?;
        }
        ReportFormat::Text if failures.is_empty() => {
            output::print_lines([format!(
                "passed: {} settled and current; risk {}",
                count(proposal.items.len(), "item"),
                assessment.risk.level
            )])?;
        }
        ReportFormat::Text => {
            let mut next: Vec<_> =
                failures.iter().map(|failure| format!("next: {}", failure.next)).collect();
            next.dedup();
            output::print_lines(
                failures.iter().map(|failure| format!("failed: {}", failure.message)).chain(next),
            )?;
        }
    }
    assessment
        .findings
        .iter()
        .for_each(|finding| output::tell(&format!("finding: {}", finding.text)));
    Ok(Answer::yes_if(failures.is_empty()))
}

fn failures(
    workspace: &Workspace,
    request: &str,
    file: &std::path::Path,
    exported: Option<PathBuf>,
    max_risk: Option<RiskLevel>,
) -> Result<Vec<Failure>> {
    let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
    let failure = |rule, message: String, next: String| Failure {
        rule,
        item: None,
        message,
        next,
        file: file.into(),
    };
    if !proposal.obstacles.is_empty() {
        let stops = proposal.obstacles.iter();
        return Ok(stops
            .map(|obstacle| {
                failure(
                    Rule::Stop,
                    format!("{}: {}", proposal.decision, obstacle.what),
                    obstacle.remedy.clone(),
                )
            })
            .collect());
    }
    let review = format!("sandbox-harden review {request}");
    let mut failures: Vec<_> = (assessment.blockers(proposal))
        .map(|(item, status)| Failure {
            item: Some(item.id.to_string()),
            ..failure(Rule::OpenItem, format!("{} is {status}", item.id), review.clone())
        })
        .collect();
    let is_approved = failures.is_empty();
    if let Some(most) = max_risk.filter(|most| assessment.risk.level > *most) {
        let message = format!(
            "the residual risk is {}, above {most}. {}",
            assessment.risk.level, assessment.risk.reason
        );
        failures.push(failure(Rule::RiskTooHigh, message, review));
    }
    // Until the review is finished there is no approved bundle to compare with.
    if let Some(folder) = exported.filter(|_| is_approved) {
        let next = format!(
            "sandbox-harden export {request} --format all --output {}",
            shell_words::quote(&folder.to_string_lossy())
        );
        for (file, difference) in workspace.compare_bundle(&folder)? {
            let message = format!("{} {difference}", file.display());
            failures.push(Failure { file, ..failure(Rule::ExportDiffers, message, next.clone()) });
        }
    }
    Ok(failures)
}
