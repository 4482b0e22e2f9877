//! `review`: the workbench.

use std::env;
use std::process::{Command, Stdio};

use super::request_args::RequestArgs;
use super::signing::KeyArgs;
use super::{Answer, Outcome, output};
use crate::derive::phrases::count;
use crate::input::{Error, Result};
use crate::project::{Project, is_project};
use crate::review::reviewer_name;
use crate::tui::{self, Options, Parting, Theme};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    workbench: WorkbenchFlags,
    #[command(flatten)]
    key: KeyArgs,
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
            signer: None,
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
        // Containers often set none of these variables.
        .or_else(|| answer_of("whoami", &[]))
}

pub fn run(args: Args) -> Outcome {
    let options = Options { signer: args.key.signer()?, ..args.workbench.resolve()? };
    let RequestArgs { request, mut flags } = args.request;
    // The workbench always holds the whole project.
    flags.keys.name.take_if(|_| request.as_deref().is_some_and(is_project));
    let parting = open_workbench(flags.open(request)?, options)?;
    if let Some(workspace) = parting.project.lone()
        && workspace.review_path().exists()
    {
        output::tell(&format!("review file: {}", workspace.review_path().display()));
    }
    leave(parting)
}

/// Runs the workbench to its end, and prints where the review stands.
pub fn open_workbench(project: Project, options: Options) -> Result<Parting> {
    // A workload that cannot be read is a row of the table, unless none can.
    if project.readable().next().is_none() {
        let empty = Error::new("the project has no workloads", "add them with `init --from`");
        return Err(project
            .error_of(0)
            .cloned()
            .unwrap_or(empty.in_file(project.folder().display())));
    }
    if !tui::is_available() {
        return Err(Error::new(
            "the workbench needs a terminal",
            "run it in one, or use the batch commands: `derive`, `items`, `verdict`, `amend`, \
             `export` and `check`",
        ));
    }
    reviewer_name(&options.reviewer)?;
    let parting = tui::run(project, options);
    let project = &parting.project;
    project.lone().map_or_else(|| tell_project_totals(project), tell_totals);
    for (at, workspace) in project.readable() {
        for event in workspace.unsaved_events() {
            let (did, whereabouts) = (event.describe(), project.whereabouts(at));
            let note = event.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            let (reviewer, item) = (&event.reviewer, &event.item);
            output::tell(&format!("not saved: {reviewer} {did} {item}{whereabouts}{note}"));
        }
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

fn tell_project_totals(project: &Project) {
    let all = || project.readable().map(|(_, workspace)| workspace);
    let approved = all().filter(|workspace| workspace.require_approval().is_ok()).count();
    let open = all().map(|one| one.assessment().open_items(one.proposal()).count()).sum();
    let (total, open) = (count(project.count(), "workload"), count(open, "open item"));
    output::tell(&format!("{}: {approved} of {total} approved; {open}", project.name()));
    project.stops().lines().for_each(|stop| output::tell(&stop));
}

/// Decides the exit status. Quitting with open items succeeds, but a stop decision answers no.
pub fn leave(parting: Parting) -> Outcome {
    if let Some(signal) = parting.signal {
        parting.error.iter().for_each(|error| output::tell_verbatim(&format!("error: {error}")));
        signal.raise();
    }
    let Parting { project, error, .. } = parting;
    let unreadable = project.errors().into_iter().next();
    let is_ready = project.readable().all(|(_, one)| one.proposal().obstacles.is_empty());
    error.or(unreadable).map_or(Ok(Answer::yes_if(is_ready)), |error| Err(error.into()))
}
