//! The state of the export screen: the format, the path, and the preview or diff.

use std::path::PathBuf;
use std::time::Duration;

use similar::{Algorithm, ChangeTag, TextDiff};
use strum::{EnumIter, IntoEnumIterator};

use super::app::Position;
use super::text::Paragraph;
use super::theme::Role;
use crate::export::Format;
use crate::input::{Error, Result};
use crate::workspace::{Preview, Target, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, strum::Display)]
pub enum Comparison {
    Preview,
    #[strum(to_string = "Against baseline")]
    Baseline,
    #[strum(to_string = "Against previous export")]
    Previous,
}

#[derive(Debug)]
pub struct ExportScreen {
    /// Each format and the bundle, with where it would go.
    pub choices: Vec<(Target, PathBuf)>,
    pub cursor: Position,
    pub comparison: Comparison,
    /// None until the outer loop has rendered it.
    pub content: Option<Vec<Paragraph>>,
}

impl ExportScreen {
    pub fn new(workspace: &Workspace) -> Self {
        let targets = Format::iter().map(Target::One).chain([Target::Bundle]);
        Self {
            choices: targets.map(|target| (target, workspace.default_output(target))).collect(),
            cursor: Position::default(),
            comparison: Comparison::Preview,
            content: None,
        }
    }

    pub fn choice(&self) -> &(Target, PathBuf) {
        &self.choices[self.cursor.at]
    }

    pub fn set_output(&mut self, typed: &str) -> Result<()> {
        if typed.is_empty() {
            return Err(Error::new("the path is empty", "type where to write"));
        }
        // No shell is there to expand it.
        let in_home = typed.strip_prefix("~/").zip(std::env::home_dir());
        self.choices[self.cursor.at].1 =
            in_home.map_or(typed.into(), |(rest, home)| home.join(rest));
        self.content = None;
        Ok(())
    }

    pub fn compare_next(&mut self) {
        let later = Comparison::iter().skip_while(|one| *one != self.comparison).nth(1);
        self.comparison = later.unwrap_or(Comparison::Preview);
        self.content = None;
    }

    pub fn fill(&mut self, preview: Result<Preview>, previous: Option<String>) {
        self.content = Some(match (preview, self.comparison, previous) {
            (Err(error), ..) => vec![Paragraph::error(&error)],
            (Ok(preview), Comparison::Preview, _) => with_limits(&preview),
            (Ok(Preview { against_baseline: (old, new), .. }), Comparison::Baseline, _) => {
                diff(&old, &new, "the baseline")
            }
            (Ok(preview), Comparison::Previous, Some(old)) => {
                diff(&old, &preview.text, "the previous export")
            }
            (Ok(_), Comparison::Previous, None) => {
                vec![Paragraph::new(Role::Text, "Nothing has been exported to this path yet.")]
            }
        });
    }
}

fn with_limits(preview: &Preview) -> Vec<Paragraph> {
    let mut content = Vec::new();
    if !preview.limits.is_empty() {
        content.push(Paragraph::new(Role::Warning, "What this format cannot enforce:"));
        content.extend(
            preview.limits.iter().map(|limit| Paragraph::labelled("!", Role::Pending, limit)),
        );
        content.push(Paragraph::default());
    }
    content.extend(preview.text.lines().map(|line| Paragraph::new(Role::Text, line)));
    content
}

fn diff(old: &str, new: &str, old_name: &str) -> Vec<Paragraph> {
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
