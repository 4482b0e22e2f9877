//! Renders the profile and writes it out.

use std::path::{Path, PathBuf};

use super::overwriting::{is_users_own, refuse_to_replace};
use super::{Overwrite, Workspace, write_all, write_bundle};
use crate::derive::phrases::{count, short_list};
use crate::export::{self, Format, Mode, Rendered, Subject};
use crate::input::{Error, NamedFile, Result, Text};
use crate::review::{Approval, Assessment, Profile, Refusal, Review};

/// One format, or the bundle of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportChoice {
    One(Format),
    Bundle,
}

/// What the export screen shows before anything is written.
#[derive(Clone, Debug)]
pub struct Preview {
    /// For the bundle, its instructions.
    pub text: String,
    /// The approved rules that the target cannot enforce, each a sentence.
    pub limits: Vec<String>,
}

impl Workspace {
    /// Whether exports from now on enforce the profile or only log against it.
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    pub fn set_overwrite(&mut self, overwrite: Overwrite) {
        self.overwrite = overwrite;
    }

    pub fn preview(&self, target: ExportChoice) -> Result<Preview> {
        let profile = self.profile();
        let subject = self.subject(&profile, None);
        let Rendered { text, limits, .. } = match target {
            ExportChoice::One(format) => export::render(format, &subject)?,
            ExportChoice::Bundle => export::instructions(&subject),
        };
        Ok(Preview { text, limits })
    }

    /// Where the workbench offers to write: in a folder beside the request, under the bundle's names.
    pub fn default_output(&self, target: ExportChoice) -> PathBuf {
        let folder = self.review_path().with_file_name(format!("{}.hardened", self.name()));
        match target {
            ExportChoice::One(format) => folder.join(format.file_name()),
            ExportChoice::Bundle => folder,
        }
    }

    /// The text that an export to `output` would replace, if there is any.
    pub fn previous_export(&self, target: ExportChoice, output: &Path) -> Option<String> {
        let file = if target == ExportChoice::Bundle {
            output.join(export::INSTRUCTIONS)
        } else {
            output.into()
        };
        Text::read(&NamedFile::at(&file)).ok().map(|text| text.content)
    }

    /// The proposal as derived, whatever verdicts there are.
    pub fn render_unreviewed(&self, format: Format) -> Result<Rendered, Refusal> {
        if !format.can_state_a_stop() {
            self.require_ready()?;
        }
        let no_verdicts = Review::default();
        let assessment = Assessment::new(&self.proposal, &self.fingerprints, &no_verdicts);
        let profile = Profile {
            approval: Approval::Unreviewed,
            ..Profile::new(&self.proposal, &assessment, &no_verdicts)
        };
        Ok(export::render(format, &self.subject(&profile, None))?)
    }

    /// Says why not, while the review is unfinished.
    pub fn require_approval(&self) -> Result<(), Refusal> {
        self.require_ready()?;
        let blockers: Vec<_> = self
            .assessment
            .blockers(&self.proposal)
            .map(|(item, status)| format!("{} ({status})", item.id))
            .collect();
        if !blockers.is_empty() {
            let problem = format!(
                "the review is not finished; {} in the way: {}",
                count(blockers.len(), "item"),
                short_list(&blockers)
            );
            return Err(Refusal::Gate(Error::new(
                problem,
                "settle them with `review` or `verdict`, or export a draft",
            )));
        }
        if !self.unsaved.is_empty() {
            return Err(Error::new(
                "some verdicts are not saved, so nothing records this approval",
                "save them first",
            )
            .into());
        }
        Ok(())
    }

    /// The reviewed profile; with `draft`, also while the review is unfinished.
    pub fn render(&self, format: Format, draft: bool) -> Result<Rendered, Refusal> {
        if draft {
            self.require_ready()?
        } else {
            self.require_approval()?
        }
        Ok(export::render(format, &self.subject(&self.profile(), None))?)
    }

    /// Writes the file or the bundle, and gives what the targets cannot enforce.
    pub fn export(
        &self,
        target: ExportChoice,
        output: &Path,
        draft: bool,
    ) -> Result<Vec<String>, Refusal> {
        if draft {
            self.require_ready()?
        } else {
            self.require_approval()?
        }
        let profile = self.profile();
        let ExportChoice::One(format) = target else {
            let bundle = export::bundle(&self.subject(&profile, Some(output)));
            write_bundle(output, &bundle, &[self], self.overwrite)?;
            return Ok(bundle.limits);
        };
        let Rendered { text, limits, companions, .. } =
            export::render(format, &self.subject(&profile, output.parent()))?;
        let mut files = vec![(output.to_path_buf(), Some(text))];
        files.extend(
            companions.into_iter().map(|(name, text)| (output.with_file_name(name), Some(text))),
        );
        for (position, (path, text)) in files.iter().enumerate() {
            self.refuse_to_overwrite_an_input(path)?;
            // The user named the first file, so it may be overwritten. They may not know of its companions.
            let is_named = position == 0 || self.overwrite == Overwrite::Anything;
            refuse_to_replace(path, text.as_deref(), is_named)?;
        }
        write_all(&files)?;
        Ok(limits)
    }

    pub fn subject<'a>(&self, profile: &'a Profile<'a>, folder: Option<&Path>) -> Subject<'a> {
        Subject {
            profile,
            mode: self.mode,
            folder: folder.map(Path::to_path_buf),
            name: self.baseline.deployment.name.clone().unwrap_or_else(|| self.name()),
        }
    }

    pub fn refuse_to_overwrite_an_input(&self, output: &Path) -> Result<()> {
        let baseline_files = match &self.request.baseline {
            Some(crate::input::BaselineSource::Files { files, .. }) => files.as_slice(),
            _ => &[],
        };
        let named =
            self.request.evidence.iter().chain(baseline_files).map(|file| file.path.as_path());
        let mut inputs = named.chain(self.location.request.as_deref()).chain([self.review_path()]);
        let is_output = |input: &Path| same_file::is_same_file(input, output).unwrap_or(false);
        let is_referred_to = self.baseline.referred_files.iter().any(|file| is_output(file));
        if (is_referred_to && is_users_own(output)) || inputs.any(is_output) {
            return Err(Error::new("this is one of the review's inputs", "export to another path")
                .in_file(output.display()));
        }
        Ok(())
    }
}
