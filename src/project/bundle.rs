//! One deployable bundle for all of a project's workloads, for their target only.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;

use super::Project;
use crate::export::{self, Format, INSTRUCTIONS, Mode, Rendered, Subject, overlay};
use crate::input::{Error, Result, visible};
use crate::posture::Target;
use crate::review::Refusal;
use crate::workspace::write_all;

/// What each workload's own folder says about its profile.
const DESCRIPTIONS: [Format; 3] = [Format::Yaml, Format::Receipt, Format::Markdown];

#[derive(Default)]
pub struct Bundle {
    /// Each file's text, by its relative path. The first is one to deploy.
    pub files: IndexMap<String, String>,
    /// What the target cannot enforce, each a sentence that begins with its workload.
    pub limits: Vec<String>,
    /// What puts the files into force.
    commands: Vec<String>,
}

impl Project {
    /// The bundle as reviewed so far, for `folder`. It writes nothing, and leaves out workloads that stopped.
    pub fn bundle(&self, mode: Mode, folder: &Path) -> Result<Bundle> {
        let ready = || self.workspaces().filter(|(_, workspace)| workspace.require_ready().is_ok());
        let profiles: Vec<_> = ready().map(|(_, workspace)| workspace.profile()).collect();
        let mut by_target = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for ((name, workspace), profile) in ready().zip(&profiles) {
            // One overlay serves both kinds of cluster.
            let target = match profile.proposal.target {
                Target::Cilium => Target::Kubernetes,
                target => target,
            };
            let (names, subjects) = by_target.entry(target).or_default();
            names.push(name);
            subjects.push(Subject { mode, ..workspace.subject(profile, Some(folder)) });
        }
        let mut bundle = Bundle::default();
        for (target, (names, subjects)) in &by_target {
            bundle.add_deployment(*target, names, subjects, folder)?;
        }
        for (name, subject) in by_target.values().flat_map(|(names, all)| names.iter().zip(all)) {
            for format in DESCRIPTIONS {
                bundle.add(
                    &format!("{name}/"),
                    format.file_name(),
                    export::render(format, subject)?,
                )?;
            }
        }
        let instructions =
            self.instructions(&bundle, profiles.iter().find_map(|profile| profile.warning()));
        bundle.files.insert(INSTRUCTIONS.into(), instructions);
        Ok(bundle)
    }

    /// Writes the bundle, and gives what its target cannot enforce.
    pub fn export(&self, output: &Path, mode: Mode, draft: bool) -> Result<Vec<String>, Refusal> {
        self.require_exportable(draft)?;
        let bundle = self.bundle(mode, output)?;
        let files: Vec<_> =
            bundle.files.into_iter().map(|(name, text)| (output.join(name), Some(text))).collect();
        self.refuse_to_overwrite_inputs(files.iter().map(|(path, _)| path.as_path()))?;
        write_all(&files)?;
        Ok(bundle.limits)
    }

    fn instructions(&self, bundle: &Bundle, warning: Option<&str>) -> String {
        let mut blocks = vec!["# Applying the profiles".to_string()];
        blocks.extend(warning.map(|warning| format!("> **{warning}**")));
        let verbatim = |lines: &[String]| {
            lines.iter().map(|line| format!("    {}", visible(line))).collect::<Vec<_>>().join("\n")
        };
        blocks.push(verbatim(&bundle.commands));
        blocks.push("## Limits".into());
        blocks.push(verbatim(&bundle.limits));
        blocks.join("\n\n") + "\n"
    }
}

impl Bundle {
    fn add_deployment(
        &mut self,
        target: Target,
        names: &[&str],
        subjects: &[Subject<'_>],
        folder: &Path,
    ) -> Result<()> {
        if target == Target::Kubernetes {
            self.commands.push(overlay::how_to_apply(Some(folder)));
            return self.add("", overlay::FILE_NAME, overlay::render(subjects)?);
        }
        for (name, subject) in names.iter().zip(subjects) {
            let own = match target {
                Target::Systemd => format!("{}.service.d/", subject.name),
                _ => format!("{name}/"),
            };
            let subject =
                Subject { folder: Some(folder.join(&own)), name: subject.name.clone(), ..*subject };
            for format in Format::of_target(target) {
                let mut rendered = export::render(*format, &subject)?;
                rendered.limits.iter_mut().for_each(|limit| *limit = format!("{name}: {limit}"));
                self.add(&own, format.file_name(), rendered)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, folder: &str, name: &str, rendered: Rendered) -> Result<()> {
        self.limits.extend(rendered.limits);
        for (name, text) in [(name.into(), rendered.text)].into_iter().chain(rendered.companions) {
            let path = format!("{folder}{name}");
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
}
