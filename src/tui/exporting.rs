//! The outer loop's part of the export screen: rendering the preview, and writing.

use std::path::Path;

use super::app::{Effect, Popup, Question, Screen};
use super::export_screen::{Comparison, ExportScreen, Files, diff, with_limits};
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use super::workbench::Workbench;
use super::workloads::Workloads;
use crate::derive::phrases::sentence;
use crate::export::{Mode, sides_for_diff};
use crate::input::{Error, NamedFile, Result, Text};
use crate::review::Refusal;

impl Workbench {
    pub fn export(&mut self, is_confirmed: bool) -> Result<(), Refusal> {
        if self.take_in_news()? {
            let problem = "another reviewer has just changed the review, so nothing was written";
            return Err(Error::new(problem, "look at the preview again").into());
        }
        let Screen::Export(screen) = &mut self.app.screen else { return Ok(()) };
        let (target, mode, output) = (screen.choice().target, screen.mode, screen.output());
        // Nobody is asked about an export that cannot be made.
        preview(screen, &mut self.workloads)?;
        screen.content = None;
        let approval = match &self.workloads {
            Workloads::One(workspace) => workspace.require_approval(),
            Workloads::Project(project) => project.require_approval(),
        };
        let unfinished = match approval {
            Err(Refusal::Gate(error)) => Some(error.problem),
            other => other.map(|()| None)?,
        };
        if let Some(question) =
            question_before_export(&output, unfinished.as_deref()).filter(|_| !is_confirmed)
        {
            self.app.pop_up(Popup::Question(question));
            return Ok(());
        }
        let is_draft = unfinished.is_some();
        match &self.workloads {
            Workloads::One(workspace) => workspace.export(target, &output, is_draft)?,
            Workloads::Project(project) => project.export(&output, mode, is_draft)?,
        };
        let draft = if is_draft { "a draft to " } else { "" };
        let audit =
            if mode == Mode::Audit { ". It only logs what the profile would refuse." } else { "" };
        self.app.say(Role::Good, format!("Wrote {draft}{}{audit}", output.display()));
        if !self.app.exports.contains(&output) {
            self.app.exports.push(output);
        }
        Ok(())
    }
}

pub fn content(screen: &mut ExportScreen, workloads: &mut Workloads) -> Vec<Paragraph> {
    let (text, limits) = match preview(screen, workloads) {
        Ok(preview) => preview,
        Err(error) => return vec![Paragraph::error(&error)],
    };
    match screen.comparison {
        Comparison::Preview => with_limits(&text, &limits),
        Comparison::Baseline => {
            let (baseline, profile) = sides(workloads);
            diff(&baseline, &profile, "the baseline")
        }
        Comparison::Previous => match previous(screen, workloads) {
            Some(old) => diff(&old, &text, "the previous export"),
            None => vec![Paragraph::new(Role::Text, "Nothing has been exported to this path yet.")],
        },
    }
}

/// The text of the selected row, and what it cannot enforce.
fn preview(screen: &mut ExportScreen, workloads: &mut Workloads) -> Result<(String, Vec<String>)> {
    match workloads {
        Workloads::One(workspace) => {
            workspace.set_mode(screen.mode);
            let preview = workspace.preview(screen.choice().target)?;
            Ok((preview.text, preview.limits))
        }
        Workloads::Project(project) => {
            if screen.files.is_none() {
                let bundle = project.bundle(screen.mode, &screen.output());
                screen.list_files(bundle.map(|one| Files {
                    texts: one.files.into_iter().collect(),
                    limits: one.limits,
                }));
            }
            let Some(files) = &screen.files else { return Ok(Default::default()) };
            let (Files { texts, limits }, at) =
                (files.as_ref().map_err(Error::clone)?, screen.cursor.at);
            let text = texts.get(at).map(|(_, text)| text.clone()).unwrap_or_default();
            // The first file is the one to deploy.
            Ok((text, if at == 0 { limits.clone() } else { Vec::new() }))
        }
    }
}

/// In a project each line begins with its workload, since a diff shows few lines around a change.
fn sides(workloads: &Workloads) -> (String, String) {
    let of_each = workloads.readable().map(|(at, workspace)| {
        let name = workloads.project().map(|_| format!("{}: ", workloads.name_of(at)));
        let named = |text: String| -> String {
            let name = name.as_deref().unwrap_or_default();
            text.lines().map(|line| format!("{name}{line}\n")).collect()
        };
        let (baseline, profile) = sides_for_diff(&workspace.profile());
        (named(baseline), named(profile))
    });
    of_each.unzip()
}

/// Reading a pipe or a device could wait for ever, so only files are read.
fn previous(screen: &ExportScreen, workloads: &Workloads) -> Option<String> {
    let (choice, output) = (screen.choice(), screen.output());
    match workloads {
        Workloads::One(workspace) => (output.is_file() || output.is_dir())
            .then(|| workspace.previous_export(choice.target, &output))?,
        Workloads::Project(_) => {
            let file = Some(output.join(&choice.name)).filter(|file| file.is_file())?;
            Text::read(&NamedFile::at(&file)).ok().map(|text| text.content)
        }
    }
}

fn question_before_export(output: &Path, unfinished: Option<&str>) -> Option<Question> {
    let title = match (unfinished, output.exists()) {
        (None, false) => return None,
        (None, true) => "Overwrite?",
        (Some(_), false) => "Write a draft?",
        (Some(_), true) => "Overwrite with a draft?",
    };
    let exists = output.exists().then(|| format!("{} exists already.", output.display()));
    let draft = unfinished
        .map(|why| format!("{} A draft is not for deployment.", capitalised(&sentence(why))));
    let body =
        exists.into_iter().chain(draft).map(|text| Paragraph::new(Role::Text, text)).collect();
    Some(Question { title: title.into(), body, on_yes: Effect::Export { is_confirmed: true } })
}
