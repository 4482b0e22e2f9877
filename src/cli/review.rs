//! `review`: the workbench.

use std::env;
use std::process::{Command, Stdio};

use super::request_args::RequestArgs;
use super::{Answer, Outcome, output};
use crate::input::{Error, Result};
use crate::review::reviewer_name;
use crate::tui::{self, Options, Parting, Theme};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    workbench: WorkbenchFlags,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Args)]
pub struct WorkbenchFlags {
    /// Who sits at the keyboard [default: git's user name, then the login]
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// default, light, high-contrast, colour-blind, monochrome, or a theme file
    /// [default: default, or monochrome when NO_COLOR is set]
    #[arg(long, value_name = "NAME|FILE")]
    theme: Option<String>,
    /// Click and scroll with the mouse; the terminal then no longer selects text with it
    #[arg(long)]
    mouse: bool,
}

impl WorkbenchFlags {
    pub fn resolve(self) -> Result<Options> {
        let wants_no_colour = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let usual_theme = if wants_no_colour { "monochrome" } else { "default" };
        let theme = Theme::load(self.theme.as_deref().unwrap_or(usual_theme))?;
        let reviewer = self.reviewer.as_deref().map(reviewer_name).transpose()?;
        Ok(Options {
            reviewer: reviewer.or_else(usual_reviewer).unwrap_or_default(),
            theme,
            uses_mouse: self.mouse,
            greeting: None,
        })
    }
}

fn usual_reviewer() -> Option<String> {
    let answer_of = |program: &str, arguments: &[&str]| {
        let answer = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
        reviewer_name(&String::from_utf8(answer.stdout).ok()?).ok()
    };
    let login = |variable: &str| reviewer_name(&env::var(variable).ok()?).ok();
    answer_of("git", &["config", "user.name"])
        .or_else(|| ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(login))
        // A container often sets none of these.
        .or_else(|| answer_of("whoami", &[]))
}

pub fn run(args: Args) -> Outcome {
    let options = args.workbench.resolve()?;
    let parting = open_workbench(args.request.open()?, options)?;
    let review_file = parting.workspace.review_path();
    if review_file.exists() {
        output::tell(&format!("review file: {}", review_file.display()));
    }
    leave(parting)
}

/// Runs the workbench to its end, and prints where the review stands.
pub fn open_workbench(workspace: Workspace, options: Options) -> Result<Parting> {
    if !tui::is_available() {
        return Err(Error::new(
            "the workbench needs a terminal",
            "run it in one, or use the batch commands: `derive`, `items`, `verdict`, `amend`, `export` and `check`",
        ));
    }
    reviewer_name(&options.reviewer)?;
    let parting = tui::run(workspace, options);
    tell_totals(&parting.workspace);
    for event in parting.workspace.unsaved_events() {
        let note = event.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        output::tell(&format!(
            "not saved: {} {} {}{note}",
            event.reviewer,
            event.describe(),
            event.item
        ));
    }
    for (title, text) in &parting.drafts {
        output::tell(&format!("draft, not saved: {title}: {text}"));
    }
    parting.exports.iter().for_each(|path| output::tell(&format!("exported: {}", path.display())));
    Ok(parting)
}

fn tell_totals(workspace: &Workspace) {
    let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
    if !proposal.obstacles.is_empty() {
        return output::tell_stop(proposal);
    }
    let mut totals = std::collections::BTreeMap::<&str, usize>::new();
    assessment.standings.iter().for_each(|one| *totals.entry(one.status.into()).or_default() += 1);
    let totals: Vec<_> = totals.iter().map(|(status, size)| format!("{size} {status}")).collect();
    let state = if workspace.require_approval().is_ok() { "approved" } else { "not approved yet" };
    output::tell(&format!(
        "{}: {}; risk {}; {state}",
        workspace.name(),
        totals.join(", "),
        assessment.risk.level
    ));
}

/// Quitting with open items is no failure; a stop decision is a gate's no.
pub fn leave(parting: Parting) -> Outcome {
    if let Some(signal) = parting.signal {
        parting.error.iter().for_each(|error| output::tell_verbatim(&format!("error: {error}")));
        signal.raise();
    }
    let answer = Answer::yes_if(parting.workspace.proposal().obstacles.is_empty());
    parting.error.map_or(Ok(answer), |error| Err(error.into()))
}
