//! Renders a project's profiles, and writes them out.

use std::path::Path;

use serde_json::Value;

use super::Project;
use super::replacing::{Overwrite, Replacer};
use crate::export::bundle::Bundle;
use crate::export::{self, Format, Mode, Rendered, Subject, pretty_json};
use crate::input::{Error, Result};
use crate::platform::{self, Layout};
use crate::review::{Profile, Refusal};

/// One format, or the bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExportChoice {
    One(Format),
    Bundle,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ExportOptions {
    pub mode: Mode,
    /// Whether to export while the review is unfinished.
    pub is_draft: bool,
    pub overwrite: Overwrite,
}

impl Project {
    /// Writes the file or the bundle, and gives what the targets cannot enforce.
    pub fn export(
        &self,
        choice: ExportChoice,
        output: &Path,
        options: ExportOptions,
    ) -> Result<Vec<String>, Refusal> {
        self.require_exportable(options.is_draft)?;
        let ExportChoice::One(format) = choice else {
            let bundle = self.bundle(options.mode, output)?;
            Replacer::new(self, output, options.overwrite)?.write_bundle(&bundle)?;
            return Ok(bundle.limits);
        };
        let mut rendered = self.render(format, options.mode, output.parent())?;
        let limits = std::mem::take(&mut rendered.limits);
        let folder = output.parent().unwrap_or(Path::new(""));
        Replacer::new(self, folder, options.overwrite)?.write_one(output, rendered)?;
        Ok(limits)
    }

    /// The bundle as reviewed so far. It leaves out a project's workloads that stopped.
    pub fn bundle(&self, mode: Mode, folder: &Path) -> Result<Bundle> {
        let exempt = self.exemptions().iter().map(|one| format!("{}: {}", one.name, one.reason));
        let layout = if self.is_lone() {
            Layout::EveryFormat
        } else {
            Layout::ByTarget { exempt: exempt.collect() }
        };
        self.with_subjects(mode, Some(folder), |mut all| {
            all.retain(|(_, one)| self.is_lone() || one.profile.proposal.obstacles.is_empty());
            platform::bundle(all, layout, folder)
        })
    }

    /// The profiles as reviewed so far, for a file in `folder`.
    pub fn render(&self, format: Format, mode: Mode, folder: Option<&Path>) -> Result<Rendered> {
        self.with_subjects(mode, folder, |all| {
            self.joined(format, mode, all.iter().map(|(_, subject)| format.render(subject)))
        })
    }

    /// The proposals as derived, whatever verdicts there are.
    pub fn render_unreviewed(&self, format: Format) -> Result<Rendered> {
        let each = self.workspaces().map(|(_, workspace)| {
            workspace.render_unreviewed(format).map_err(|refusal| refusal.error().clone())
        });
        self.joined(format, Mode::default(), each)
    }

    /// Whether every workload's target takes this format.
    pub fn is_deployed_as(&self, format: Format) -> bool {
        self.workspaces()
            .all(|(_, one)| platform::deployed_formats(one.proposal()).contains(&format))
    }

    fn with_subjects<T>(
        &self,
        mode: Mode,
        folder: Option<&Path>,
        act: impl FnOnce(Vec<(&str, Subject<'_>)>) -> T,
    ) -> T {
        let bare: Vec<_> = self
            .workspaces()
            .map(|(_, one)| folder.map(|_| one.proposal().without_lines()))
            .collect();
        let profiles = Vec::from_iter(self.workspaces().zip(&bare).map(|((_, one), bare)| {
            Profile::new(bare.as_ref().unwrap_or(one.proposal()), one.assessment(), one.review())
        }));
        let subjects = self.workspaces().zip(&profiles).map(|((name, workspace), profile)| {
            (name, Subject { mode, ..workspace.subject(profile, folder) })
        });
        act(subjects.collect())
    }

    /// One text for all workloads. Only a format that describes a profile can hold several.
    fn joined(
        &self,
        format: Format,
        mode: Mode,
        mut each: impl Iterator<Item = Result<Rendered>>,
    ) -> Result<Rendered> {
        if let Some(only) = self.is_lone().then(|| each.next()).flatten() {
            return only;
        }
        if !format.can_state_a_stop {
            return Err(Error::new(
                format!("the {format} format holds one workload"),
                "pick one with --name, or get the project's bundle: export PROJECT --draft --output DIR",
            ));
        }
        if format == Format::HTML {
            return Ok(Rendered::description(self.page(mode)));
        }
        if format == Format::MARKDOWN {
            return Ok(Rendered::description(self.with_named(mode, export::markdown_of_project)));
        }
        let texts = each.map(|rendered| Ok(rendered?.text)).collect::<Result<Vec<_>>>()?;
        Ok(Rendered::description(if [Format::JSON, Format::RECEIPT].contains(&format) {
            let value = |text: &String| serde_json::from_str(text).unwrap_or(Value::Null);
            pretty_json(&texts.iter().map(value).collect())
        } else {
            texts.join("---\n")
        }))
    }

    /// An auditor also sees which workloads have no profile, and why.
    fn page(&self, mode: Mode) -> String {
        let exempt = self.exemptions().iter();
        let exempt = exempt.map(|one| (one.name.clone(), format!("Exempt: {}", one.reason)));
        let uncovered =
            self.uncovered.iter().map(|name| (name.clone(), "It has no request.".into()));
        let unread = (self.members.iter().filter(|member| member.workspace.is_err()))
            .map(|member| (member.name.clone(), "Its files cannot be read.".into()));
        let left_out: Vec<_> = exempt.chain(uncovered).chain(unread).collect();
        self.with_named(mode, |all| export::html_of_project(&self.name(), all, &left_out))
    }

    /// A pod's containers share one deployment name, so a report goes by the project's names.
    fn with_named(&self, mode: Mode, report: impl FnOnce(&[Subject<'_>]) -> String) -> String {
        self.with_subjects(mode, None, |all| {
            let named = |(name, subject): (&str, _)| Subject { name: name.into(), ..subject };
            let subjects: Vec<_> = all.into_iter().map(named).collect();
            report(&subjects)
        })
    }
}
