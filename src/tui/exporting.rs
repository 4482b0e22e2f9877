//! The outer loop's part of the export screen: rendering the preview, and writing.

use std::path::Path;

use super::app::{Effect, Popup, Question, Screen};
use super::export_screen::{Comparison, ExportScreen, diff};
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use super::workbench::Workbench;
use crate::derive::phrases::sentence;
use crate::export::{Mode, sides_for_diff};
use crate::input::{Error, NamedFile, Result, Text};
use crate::project::{ExportChoice, ExportOptions, Project};
use crate::review::Refusal;

impl Workbench {
    pub fn export(&mut self, is_confirmed: bool) -> Result<(), Refusal> {
        if self.catch_up()? {
            let problem = "the review or its inputs have just changed, so nothing was written";
            return Err(Error::new(problem, "look at the preview again").into());
        }
        let Screen::Export(screen) = &mut self.app.screen else { return Ok(()) };
        let (mode, output) = (screen.mode, screen.output());
        // Nobody is asked about an export that cannot be made.
        preview(screen, &self.project)?;
        screen.content = None;
        let extra = screen.choice().extra;
        let unfinished = match self.project.require_approval() {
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
        let options = ExportOptions { mode, is_draft, ..ExportOptions::default() };
        self.project.export(ExportChoice::Bundle, &output, options)?;
        if let Some(format) = extra {
            self.project.export(
                ExportChoice::One(format),
                &output.join(format.file_name),
                options,
            )?;
        }
        let draft = if is_draft { "a draft of the bundle to " } else { "the bundle to " };
        let audit =
            if mode == Mode::Audit { ". It only logs what the profile would refuse." } else { "" };
        self.app.say(Role::Good, format!("Wrote {draft}{}{audit}", output.display()));
        if !self.app.exports.contains(&output) {
            self.app.exports.push(output);
        }
        Ok(())
    }
}

pub fn content(screen: &mut ExportScreen, project: &Project) -> Vec<Paragraph> {
    let (text, limits) = match preview(screen, project) {
        Ok(preview) => preview,
        Err(error) => return vec![Paragraph::error(&error)],
    };
    match screen.comparison {
        Comparison::Preview => text.lines().map(|line| Paragraph::new(Role::Text, line)).collect(),
        Comparison::Limits if limits.is_empty() => {
            vec![Paragraph::new(Role::Text, "The export states no limit.")]
        }
        Comparison::Limits => {
            limits.iter().map(|limit| Paragraph::labelled("·", Role::Text, limit)).collect()
        }
        Comparison::Baseline => {
            let (baseline, profile) = sides(project);
            diff(&baseline, &profile, "the baseline")
        }
        Comparison::Previous => match previous(screen) {
            Some(old) => diff(&old, &text, "the previous export"),
            None => vec![Paragraph::new(Role::Text, "Nothing has been exported to this path yet.")],
        },
    }
}

/// The text of the selected row, and what it cannot enforce.
fn preview(screen: &mut ExportScreen, project: &Project) -> Result<(String, Vec<String>)> {
    if screen.bundle.is_none() {
        let bundle = project.bundle(screen.mode, &screen.output());
        bundle.iter().for_each(|bundle| screen.list_files(bundle, project));
        screen.bundle = Some(bundle);
    }
    if let Some(format) = screen.choice().extra {
        let rendered = project.render(format, screen.mode, Some(&screen.output()))?;
        return Ok((rendered.text, rendered.limits));
    }
    let Some(bundle) = &screen.bundle else { return Ok(Default::default()) };
    let bundle = bundle.as_ref().map_err(Error::clone)?;
    let text = bundle.files.get(&screen.choice().name).cloned().flatten();
    Ok((text.unwrap_or_default(), bundle.limits.clone()))
}

/// In a project each line begins with its workload, since a diff shows few lines around a change.
fn sides(project: &Project) -> (String, String) {
    let of_each = project.readable().map(|(at, workspace)| {
        let name = project.name_of(at);
        let named = |text: String| -> String {
            text.lines().map(|line| project.about(&name, line) + "\n").collect()
        };
        let (baseline, profile) = sides_for_diff(&workspace.profile());
        (named(baseline), named(profile))
    });
    of_each.unzip()
}

/// Reading a pipe or a device could wait for ever, so only files are read.
fn previous(screen: &ExportScreen) -> Option<String> {
    let file = screen.output().join(&screen.choice().name);
    file.is_file().then(|| Text::read(&NamedFile::at(&file)).ok())?.map(|text| text.content)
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
