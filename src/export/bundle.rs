//! A bundle's files, its instructions and its manifest. The platforms fill it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::limits::Limits;
use super::manifest::{MANIFEST, Manifest};
use super::markup::{escape, list_of};
use super::{Format, Mode, Rendered, Subject};
use crate::derive::Grouped;
use crate::derive::phrases::list;
use crate::input::{Error, Result, visible};

/// Not README.md, which a project's folder may have already.
pub const INSTRUCTIONS: &str = "APPLY.md";

/// The workloads of one target: each one's name in the project, and what is exported of it.
#[derive(Default)]
pub struct Group<'a> {
    pub names: Vec<&'a str>,
    pub subjects: Vec<Subject<'a>>,
}

impl<'a> Group<'a> {
    pub fn each(&self) -> impl Iterator<Item = (&'a str, &Subject<'a>)> {
        self.names.iter().copied().zip(&self.subjects)
    }
}

#[derive(Debug, Default)]
pub struct Bundle {
    folder: PathBuf,
    /// Each file's text, by its relative path; none where its format cannot say this profile.
    pub files: IndexMap<String, Option<String>>,
    /// The files that hold a part for each of a project's workloads, and what each is.
    pub shared: BTreeMap<String, String>,
    /// What the target cannot enforce, each a sentence.
    pub limits: Vec<String>,
    /// Those of a project's workloads, until `finish` adds each to `limits` once.
    grouped_limits: Grouped<String>,
    /// The same, by the name of each of a project's workloads.
    pub own_limits: BTreeMap<String, Vec<String>>,
    /// Those that say nothing of one workload in particular.
    pub general_limits: BTreeSet<String>,
    /// The name of each claim that it makes, by its workload and its path. None where each pod gets its own.
    pub claims: BTreeMap<String, BTreeMap<String, Option<String>>>,
    /// What puts the files into force.
    pub commands: IndexSet<String>,
    /// The same, where it takes several steps.
    pub steps: Vec<Section>,
}

/// What APPLY.md says beside the bundle's commands.
pub struct Instructions {
    /// Completes "the profile of".
    pub of: String,
    /// What `check` is given for this bundle: `REQUEST` or `PROJECT`.
    pub argument: &'static str,
    /// Markdown that says which files there are.
    pub overview: String,
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    pub title: String,
    pub commands: Option<String>,
    pub entries: Vec<String>,
}

impl Section {
    fn blocks(&self) -> Vec<String> {
        if self.commands.is_none() && self.entries.is_empty() {
            return Vec::new();
        }
        let title = format!("## {}", escape(&self.title));
        vec![title, code(&self.commands), list_of(self.entries.iter().cloned())]
    }
}

impl Bundle {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Adds the limits of workloads that are deployed as one, each once. Other workloads keep sections of their
    /// own, so that branches which change different ones can be merged.
    pub fn add_limits<'a>(&mut self, each: impl Iterator<Item = (&'a str, &'a Limits)>) {
        let mut own = Grouped::default();
        for (name, limits) in each {
            self.grouped_limits.add(Some(name), limits.sentences());
            let (general, particular): (Vec<_>, Vec<_>) =
                limits.sentences().into_iter().partition(|limit| limits.is_general(limit));
            self.general_limits.extend(general);
            own.add(Some(name), particular);
        }
        for (limit, names) in own.iter() {
            self.own_limits.entry(list(names)).or_default().push(limit.clone());
        }
    }

    fn add_own_limits(&mut self, name: &str, limits: Vec<String>) {
        self.grouped_limits.add(Some(name), limits.clone());
        self.own_limits.entry(name.into()).or_default().extend(limits);
    }

    pub fn add_text(&mut self, path: &str, text: String) -> Result<()> {
        self.add("", path, Rendered::description(text))
    }

    /// Adds the files that deploy one workload, in the folder `own`.
    pub fn add_in_folder(
        &mut self,
        own: &str,
        name: &str,
        subject: &Subject<'_>,
        formats: &[Format],
    ) -> Result<()> {
        let subject =
            Subject { folder: Some(self.folder.join(own)), name: subject.name.clone(), ..*subject };
        formats.iter().try_for_each(|format| {
            let mut rendered = format.render(&subject)?;
            self.add_own_limits(name, std::mem::take(&mut rendered.limits));
            self.add(own, format.file_name, rendered)
        })
    }

    /// Adds one file that deploys the whole group. `own_limits` are in the group's order.
    pub fn add_for_all(
        &mut self,
        group: &Group<'_>,
        name: &str,
        (rendered, own_limits): (Rendered, Vec<Vec<String>>),
    ) -> Result<()> {
        group.names.iter().zip(own_limits).for_each(|(name, own)| self.add_own_limits(name, own));
        self.shared.insert(name.into(), "the settings of each workload".into());
        self.add("", name, rendered)
    }

    pub fn add(&mut self, folder: &str, name: &str, rendered: Rendered) -> Result<()> {
        self.limits.extend(rendered.limits);
        for (name, text) in [(name.into(), rendered.text)].into_iter().chain(rendered.companions) {
            let (path, text) = (format!("{folder}{name}"), Some(text));
            if self.files.get(&path).is_some_and(|earlier| *earlier != text) {
                return Err(Error::new(
                    format!("two requests would each write {path}"),
                    "keep one request for each workload",
                ));
            }
            self.files.insert(path, text);
        }
        Ok(())
    }

    /// Adds APPLY.md and the manifest.
    pub fn finish(mut self, subjects: &[Subject<'_>], instructions: Instructions) -> Self {
        self.limits.extend(self.grouped_limits.lines());
        let text = self.instructions(subjects, instructions);
        self.files.insert(INSTRUCTIONS.into(), Some(text));
        let manifest = Manifest::new(subjects, &self);
        self.files.insert(MANIFEST.into(), Some(manifest.text()));
        self
    }

    fn instructions(&self, subjects: &[Subject<'_>], instructions: Instructions) -> String {
        let Instructions { of, argument, overview, sections } = instructions;
        let mut blocks = vec![format!("# Applying the profile of {}", escape(&of))];
        let warning = subjects.iter().find_map(|subject| subject.profile.warning());
        blocks.extend(warning.map(|warning| format!("> **{warning}**")));
        blocks.push(if subjects.iter().any(|subject| subject.mode == Mode::Audit) {
            "> **This bundle is in audit mode: it logs what the profiles would refuse.**".into()
        } else {
            "A trace shows only what ran, so deploy the bundle from `export --mode audit` first."
                .into()
        });
        blocks.push(code(&self.commands));
        blocks.extend(self.steps.iter().flat_map(Section::blocks));
        blocks.extend((!self.steps.is_empty()).then(|| "## Later".into()));
        let has_pods =
            subjects.iter().any(|one| one.profile.proposal.baseline.deployment.pod().is_some());
        let place = if has_pods { "against the cluster" } else { "on the host" };
        blocks.push(format!(
            "Before each deploy, run `sh recorder/collect DIR` {place} and then `sandbox-harden replay \
             {argument} DIR`. They list what the running workloads did that a profile would block. \
             `sandbox-harden recorder {argument}` writes that script."
        ));
        blocks.push(overview);
        blocks.push(format!(
            "Do not edit these files: `sandbox-harden check {argument} --exported DIR` fails on an edit."
        ));
        blocks.extend(sections.iter().flat_map(Section::blocks));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n") + "\n"
    }
}

/// An indented block, since a name could end a fence.
fn code<'a>(commands: impl IntoIterator<Item = &'a String>) -> String {
    let lines = commands.into_iter().flat_map(|command| command.lines());
    Vec::from_iter(lines.map(|line| format!("    {}", visible(line)))).join("\n")
}
