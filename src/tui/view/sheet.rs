//! Labelled paragraphs under a title, as the detail pane shows them.

use std::path::MAIN_SEPARATOR;

use crate::baseline::Setting;
use crate::derive::ItemId;
use crate::derive::enforcement::Level;
use crate::evidence::Citation;
use crate::posture::Axis;
use crate::tui::rows::Model;
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;

/// The labels of the paragraphs that the queue replaces when workloads differ on them.
pub const WHY: &str = "Why";
pub const BREAKS: &str = "Breaks";
/// These only hold a place, for what depends on the project or on the width of the screen.
pub const WHO: &str = "Who";
pub const PRECEDENT: &str = "Before";
const SAME_LABEL: &str = " ";

#[derive(Default)]
pub struct Sheet {
    pub title: String,
    pub paragraphs: Vec<Paragraph>,
}

impl Sheet {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), paragraphs: Vec::new() }
    }

    /// Leaves out empty text, and a label that only repeats the one before.
    pub fn add_as(&mut self, label: &str, role: Role, text: impl Into<String>) {
        let last_label = self.paragraphs.iter().rfind(|known| known.label != SAME_LABEL);
        let is_repeat = last_label.is_some_and(|last| last.label == label);
        let paragraph = Paragraph::labelled(if is_repeat { SAME_LABEL } else { label }, role, text);
        self.paragraphs.extend((!paragraph.text.is_empty()).then_some(paragraph));
    }

    pub fn add(&mut self, label: &str, text: impl Into<String>) {
        self.add_as(label, Role::Text, text);
    }

    /// For `replace` to fill or take away.
    pub fn hold_a_place(&mut self, label: &str) {
        self.paragraphs.push(Paragraph::labelled(label, Role::Text, ""));
    }

    /// Before everything else.
    pub fn lead_with(&mut self, label: &str, role: Role, text: impl Into<String>) {
        self.paragraphs.insert(0, Paragraph::labelled(label, role, text));
    }

    /// Puts these in place of the paragraph with this label.
    pub fn replace(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        if let Some(at) = self.paragraphs.iter().position(|known| known.label == label) {
            let role = self.paragraphs[at].role;
            let labels = std::iter::once(label).chain(std::iter::repeat(SAME_LABEL));
            let new = labels.zip(texts).map(|(label, text)| Paragraph::labelled(label, role, text));
            self.paragraphs.splice(at..=at, new);
        }
    }

    /// What the baseline says, and where it says so.
    pub fn add_today(&mut self, model: Model<'_>, setting: &Setting, stance: &str) {
        let baseline = &model.workspace.proposal().baseline;
        let origin = without_folder(&baseline.origin(setting).to_string(), model);
        match baseline.understood {
            Some(_) => self.add("Today", format!("{stance} ({origin})")),
            None => self.add("Today", "unknown: no baseline is given"),
        }
    }

    /// What the target leaves open on the axis.
    pub fn add_shortfalls(&mut self, model: Model<'_>, axis: Axis) {
        for shortfall in model.overview.shortfalls().filter(|shortfall| shortfall.axis == axis) {
            let role = if shortfall.level == Level::None { Role::Danger } else { Role::Text };
            self.add_as("Not enforced", role, &shortfall.what);
        }
    }

    /// For something that the profile leaves out.
    pub fn add_if_let_through(&mut self, model: Model<'_>, id: &ItemId) {
        if let Some(axis) = id.axis().filter(|_| !model.overview.blocks(id)) {
            let target = model.workspace.proposal().target;
            self.add_as(
                "Not enforced",
                Role::Danger,
                format!("left out, but {target} does not block it"),
            );
            self.add_shortfalls(model, axis);
        }
    }

    pub fn add_seen(&mut self, citations: &[Citation], times: u64) {
        if let Some(first) = citations.first() {
            let more = if times > 1 { format!(" (and {} more)", times - 1) } else { String::new() };
            self.add("Seen", format!("{}{more}", cite(first)));
        }
    }
}

/// The folder that the review is in goes without saying in the name of a baseline's file.
fn without_folder(origin: &str, model: Model<'_>) -> String {
    match model.workspace.review_path().parent().filter(|folder| folder.file_name().is_some()) {
        Some(folder) => {
            origin.strip_prefix(&format!("{}{MAIN_SEPARATOR}", folder.display())).unwrap_or(origin)
        }
        None => origin,
    }
    .into()
}

/// "nginx.strace:141 openat /var/log/nginx/error.log".
pub fn cite(citation: &Citation) -> String {
    let call = citation.call.map(|call| format!(" {call}")).unwrap_or_default();
    format!("{}:{}{call} {}", citation.file.name, citation.line, citation.subject).trim_end().into()
}
