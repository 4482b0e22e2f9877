//! The outer loop's part of the export screen: rendering the preview, and writing.

use std::path::Path;

use super::app::{Effect, Popup, Question, Screen};
use super::export_screen::{Comparison, ExportScreen, diff, with_limits};
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use super::workbench::Workbench;
use crate::derive::phrases::sentence;
use crate::export::bundle::INSTRUCTIONS;
use crate::export::manifest::MANIFEST;
use crate::export::{Mode, sides_for_diff};
use crate::input::{Error, NamedFile, Result, Text};
use crate::project::{ExportChoice, ExportOptions, Project};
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
        preview(screen, &self.project)?;
        screen.content = None;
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
        self.project.export(target, &output, options)?;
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

pub fn content(screen: &mut ExportScreen, project: &Project) -> Vec<Paragraph> {
    let (text, limits) = match preview(screen, project) {
        Ok(preview) => preview,
        Err(error) => return vec![Paragraph::error(&error)],
    };
    match screen.comparison {
        Comparison::Preview => with_limits(&text, &limits),
        Comparison::Baseline => {
            let (baseline, profile) = sides(project);
            diff(&baseline, &profile, "the baseline")
        }
        Comparison::Previous => match previous(screen, project) {
            Some(old) => diff(&old, &text, "the previous export"),
            None => vec![Paragraph::new(Role::Text, "Nothing has been exported to this path yet.")],
        },
    }
}

/// The text of the selected row, and what it cannot enforce.
fn preview(screen: &mut ExportScreen, project: &Project) -> Result<(String, Vec<String>)> {
    if let ExportChoice::One(format) = screen.choice().target {
        let rendered = project.render(format, screen.mode, None)?;
        return Ok((rendered.text, rendered.limits));
    }
    if screen.bundle.is_none() {
        let bundle = project.bundle(screen.mode, &screen.output());
        if !project.is_lone() {
            let names = bundle.iter().flat_map(|bundle| bundle.files.keys());
            screen.list_files(names.filter(|name| *name != MANIFEST));
        }
        screen.bundle = Some(bundle);
    }
    let Some(bundle) = &screen.bundle else { return Ok(Default::default()) };
    let bundle = bundle.as_ref().map_err(Error::clone)?;
    let text = bundle.files.get(shown_file(screen, project)).cloned().flatten();
    // A project's first file is the one to deploy.
    let has_limits = project.is_lone() || screen.cursor.at == 0;
    Ok((text.unwrap_or_default(), if has_limits { bundle.limits.clone() } else { Vec::new() }))
}

/// A project has a row for each file of its bundle. A lone request has one for them all.
fn shown_file<'a>(screen: &'a ExportScreen, project: &Project) -> &'a str {
    if project.is_lone() { INSTRUCTIONS } else { &screen.choice().name }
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
fn previous(screen: &ExportScreen, project: &Project) -> Option<String> {
    let file = match screen.choice().target {
        ExportChoice::One(_) => screen.output(),
        ExportChoice::Bundle => screen.output().join(shown_file(screen, project)),
    };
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
