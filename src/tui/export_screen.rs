//! The state of the export screen: the file, the mode, the path, and the preview or diff.

use std::path::{Path, PathBuf};
use std::time::Duration;

use similar::{Algorithm, ChangeTag, TextDiff};
use strum::{EnumIter, IntoEnumIterator};

use super::form::typed_path;
use super::position::Position;
use super::text::Paragraph;
use super::theme::Role;
use crate::export::bundle::Bundle;
use crate::export::bundle::INSTRUCTIONS;
use crate::export::manifest::MANIFEST;
use crate::export::{Format, Mode};
use crate::input::{Error, Result};
use crate::platform;
use crate::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, strum::Display)]
pub enum Comparison {
    Preview,
    #[strum(to_string = "Against baseline")]
    Baseline,
    #[strum(to_string = "Against previous export")]
    Previous,
    #[strum(to_string = "Limits")]
    Limits,
}

/// A row of the list.
#[derive(Clone, Debug)]
pub struct Choice {
    pub name: String,
    /// Set for a format that no bundle holds, which is written beside it.
    pub extra: Option<Format>,
}

#[derive(Debug)]
pub struct ExportScreen {
    choices: Vec<Choice>,
    /// The last so many choices are for other targets, and listed only on request.
    foreign: usize,
    pub lists_all: bool,
    pub cursor: Position,
    pub comparison: Comparison,
    pub mode: Mode,
    folder: PathBuf,
    typed_outputs: Vec<(Mode, PathBuf)>,
    /// Each of these is none until the outer loop has rendered it.
    pub bundle: Option<Result<Bundle>>,
    pub content: Option<Vec<Paragraph>>,
}

impl ExportScreen {
    pub fn new(project: &Project) -> Self {
        let folder = match project.lone() {
            Some(only) => only.review_path().with_file_name(format!("{}.hardened", only.name())),
            None => beside(project.folder(), "hardened"),
        };
        Self {
            foreign: 0,
            choices: vec![file(INSTRUCTIONS)],
            lists_all: false,
            cursor: Position::default(),
            comparison: Comparison::Preview,
            mode: Mode::default(),
            folder,
            typed_outputs: Vec::new(),
            bundle: None,
            content: None,
        }
    }

    /// Never empty.
    pub fn listed(&self) -> &[Choice] {
        &self.choices[..self.choices.len() - self.hidden()]
    }

    pub fn hidden(&self) -> usize {
        if self.lists_all { 0 } else { self.foreign }
    }

    pub fn choice(&self) -> &Choice {
        &self.choices[self.cursor.at]
    }

    pub fn list_more_or_fewer(&mut self) {
        self.lists_all = !self.lists_all;
        if self.cursor.at >= self.listed().len() {
            (self.cursor.at, self.content) = (0, None);
        }
    }

    /// What the target takes comes first. A request's bundle holds other targets' files too.
    pub fn list_files(&mut self, bundle: &Bundle, project: &Project) {
        let written =
            bundle.files.iter().filter(|(name, text)| *name != MANIFEST && text.is_some());
        let mut own = Vec::from_iter(written.map(|(name, _)| file(name)));
        let mut others = Vec::new();
        if let Some(only) = project.lone() {
            let deployed = platform::deployed_formats(only.proposal());
            let rank = |choice: &Choice| {
                let described = [Format::MARKDOWN, Format::YAML];
                let names = deployed.iter().chain(&described).map(|format| format.file_name);
                names.chain([INSTRUCTIONS]).position(|name| name == choice.name)
            };
            others.extend(own.extract_if(.., |choice| rank(choice).is_none()));
            own.sort_by_key(rank);
            let extra = platform::formats()
                .iter()
                .filter(|format| !bundle.files.contains_key(format.file_name));
            others.extend(
                extra.map(|format| Choice { name: format.file_name.into(), extra: Some(*format) }),
            );
        }
        self.foreign = others.len();
        self.choices = [own, others].concat();
        self.cursor.at = self.cursor.at.min(self.listed().len() - 1);
    }

    pub fn switch_mode(&mut self) {
        self.mode = if self.mode == Mode::Audit { Mode::default() } else { Mode::Audit };
        self.forget();
    }

    /// For when the profile has changed.
    pub fn forget(&mut self) {
        (self.bundle, self.content) = (None, None);
    }

    /// An audit export has a folder of its own, so that it never replaces one that enforces.
    pub fn output(&self) -> PathBuf {
        let typed = self.typed_outputs.iter().rfind(|(mode, _)| *mode == self.mode);
        let mut folder = self.folder.clone();
        if self.mode == Mode::Audit {
            folder.as_mut_os_string().push("-audit");
        }
        typed.map_or(folder, |(_, typed)| typed.clone())
    }

    pub fn set_output(&mut self, typed: &str) -> Result<()> {
        let output = typed_path(typed)
            .ok_or_else(|| Error::new("the path is empty", "type where to write"))?;
        self.typed_outputs.push((self.mode, output));
        self.forget();
        Ok(())
    }

    pub fn compare_next(&mut self) {
        let later = Comparison::iter().skip_while(|one| *one != self.comparison).nth(1);
        self.comparison = later.unwrap_or(Comparison::Preview);
        self.content = None;
    }
}

fn file(name: &str) -> Choice {
    Choice { name: name.into(), extra: None }
}

/// A sibling of the folder, where its path shows its parent.
fn beside(folder: &Path, name: &str) -> PathBuf {
    if folder.file_name().is_some() { folder.with_file_name(name) } else { folder.join(name) }
}

pub fn diff(old: &str, new: &str, old_name: &str) -> Vec<Paragraph> {
    const CONTEXT_LINES: usize = 3;
    const LONGEST_SEARCH: Duration = Duration::from_millis(200);
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(LONGEST_SEARCH)
        .diff_lines(old, new);
    let groups = diff.grouped_ops(CONTEXT_LINES);
    if groups.is_empty() {
        return vec![Paragraph::new(Role::Good, format!("No difference from {old_name}."))];
    }
    let mut content = vec![Paragraph::new(
        Role::Heading,
        format!("- only in {old_name}   + only in this export"),
    )];
    for (number, group) in groups.iter().enumerate() {
        content.extend((number > 0).then(|| Paragraph::new(Role::Muted, "  …")));
        content.extend(group.iter().flat_map(|operation| diff.iter_changes(operation)).map(
            |change| {
                let role = match change.tag() {
                    ChangeTag::Delete => Role::Removed,
                    ChangeTag::Insert => Role::Added,
                    ChangeTag::Equal => Role::Text,
                };
                Paragraph::new(role, format!("{} {}", change.tag(), change.value().trim_end()))
            },
        ));
    }
    content
}
