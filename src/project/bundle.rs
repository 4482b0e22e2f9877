//! One deployable bundle for all of a project's workloads, for their target only.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::Project;
use crate::derive::phrases::count;
use crate::export::bundle::Bundle;
use crate::export::markup::bullets;
use crate::export::{self, Format, INSTRUCTIONS, Mode, Rendered, Subject, overlay};
use crate::input::{Error, Result, visible};
use crate::posture::Target;
use crate::review::Refusal;
use crate::workspace::{Overwrite, write_bundle};

/// What each workload's own folder says about its profile.
const DESCRIPTIONS: [Format; 3] = [Format::Yaml, Format::Receipt, Format::Markdown];

/// A bundle before it has its manifest.
#[derive(Default)]
pub struct Parts {
    /// Each file's text, by its relative path. The first is one to deploy.
    pub files: IndexMap<String, String>,
    /// What the target cannot enforce, each a sentence that begins with its workload.
    pub limits: Vec<String>,
    /// What puts the files into force.
    commands: IndexSet<String>,
}

/// The workloads of one target: each one's name in the project, and what is exported of it.
#[derive(Default)]
struct Group<'a> {
    names: Vec<&'a str>,
    subjects: Vec<Subject<'a>>,
}

impl Project {
    /// The bundle as reviewed so far, to look at. It writes nothing, and leaves out the workloads that stopped.
    pub fn bundle(&self, mode: Mode, folder: &Path) -> Result<Parts> {
        self.assemble(mode, folder, |parts, _| parts)
    }

    pub(super) fn bundle_with_manifest(&self, mode: Mode, folder: &Path) -> Result<Bundle> {
        self.assemble(mode, folder, |parts, subjects| {
            let files = parts.files.into_iter().map(|(name, text)| (name, Some(text))).collect();
            Bundle::with_manifest(&Vec::from_iter(subjects), files, parts.limits)
        })
    }

    fn assemble<T>(
        &self,
        mode: Mode,
        folder: &Path,
        finish: fn(Parts, &[Subject<'_>]) -> T,
    ) -> Result<T> {
        let ready = || self.workspaces().filter(|(_, workspace)| workspace.require_ready().is_ok());
        let profiles: Vec<_> = ready().map(|(_, workspace)| workspace.profile()).collect();
        let (mut groups, mut by_name) = (BTreeMap::<_, Group<'_>>::new(), Vec::new());
        for ((name, workspace), profile) in ready().zip(&profiles) {
            // One overlay serves both kinds of cluster.
            let target = match profile.proposal.target {
                Target::Cilium => Target::Kubernetes,
                target => target,
            };
            let subject = || Subject { mode, ..workspace.subject(profile, Some(folder)) };
            let group = groups.entry(target).or_default();
            group.names.push(name);
            group.subjects.push(subject());
            // A pod's containers share one deployment name, so use each workload's name in
            // the project instead.
            by_name.push(Subject { name: name.into(), ..subject() });
        }
        let mut parts = Parts::default();
        groups
            .iter()
            .try_for_each(|(target, group)| parts.add_deployment(*target, group, folder))?;
        for subject in &by_name {
            for format in DESCRIPTIONS {
                parts.add(
                    &format!("{}/", subject.name),
                    format.file_name(),
                    export::render(format, subject)?,
                )?;
            }
        }
        let instructions =
            self.instructions(&parts, profiles.iter().find_map(|profile| profile.warning()), mode);
        parts.files.insert(INSTRUCTIONS.into(), instructions);
        Ok(finish(parts, &by_name))
    }

    /// Writes the bundle, and gives what its target cannot enforce.
    pub fn export(&self, output: &Path, mode: Mode, draft: bool) -> Result<Vec<String>, Refusal> {
        self.export_over(Overwrite::default(), output, mode, draft)
    }

    pub fn export_over(
        &self,
        overwrite: Overwrite,
        output: &Path,
        mode: Mode,
        draft: bool,
    ) -> Result<Vec<String>, Refusal> {
        self.require_exportable(draft)?;
        let bundle = self.bundle_with_manifest(mode, output)?;
        let paths: Vec<_> = bundle.files.iter().map(|(name, _)| output.join(name)).collect();
        self.refuse_to_overwrite_inputs(paths.iter().map(AsRef::as_ref))?;
        write_bundle(output, &bundle, &[], overwrite)?;
        Ok(bundle.limits)
    }

    fn instructions(&self, parts: &Parts, warning: Option<&str>, mode: Mode) -> String {
        let mut blocks = vec![format!(
            "# Applying the profile of each of {}",
            count(self.members.len(), "workload")
        )];
        blocks.extend(warning.map(|warning| format!("> **{warning}**")));
        blocks.push(
            match mode {
                Mode::Audit => {
                    "> **This bundle is in audit mode: it logs what the profiles would refuse.**"
                }
                Mode::Enforce => {
                    "A trace shows only what ran, so deploy the bundle from \
                    `export --mode audit` first."
                }
            }
            .into(),
        );
        // An indented block, since a name could end a fence.
        let commands = parts.commands.iter().flat_map(|command| command.lines());
        blocks
            .push(Vec::from_iter(commands.map(|line| format!("    {}", visible(line)))).join("\n"));
        blocks.push(
            "Each workload's folder holds its packet, receipt and report. Do not edit these files: \
            `sandbox-harden check PROJECT --exported DIR` fails on an edit."
                .into(),
        );
        blocks.extend(bullets("Limits", parts.limits.iter().cloned()));
        let exempt = self.exemptions().iter().map(|one| format!("{}: {}", one.name, one.reason));
        blocks.extend(bullets("Exempt, and not hardened", exempt));
        blocks.join("\n\n") + "\n"
    }
}

impl Parts {
    fn add_deployment(&mut self, target: Target, group: &Group<'_>, folder: &Path) -> Result<()> {
        let Group { names, subjects } = group;
        match target {
            Target::Compose => {
                self.commands.extend(
                    subjects.first().and_then(|first| export::how_to_apply(Format::Compose, first)),
                );
                self.add("", Format::Compose.file_name(), export::compose_stack(subjects)?)
            }
            Target::Kubernetes | Target::Cilium => {
                self.commands.insert(format!("# In this folder:\n{}", overlay::how_to_apply(None)));
                self.add("", overlay::FILE_NAME, overlay::render(subjects)?)
            }
            Target::Systemd => {
                let units = Vec::from_iter(
                    subjects.iter().map(|subject| format!("{}.service", subject.name)),
                );
                self.commands.insert(format!(
                    "# In this folder:\ncp -r ./*.service.d /etc/systemd/system/\nsystemctl daemon-reload\n\
                    systemctl restart -- {}",
                    shell_words::join(&units)
                ));
                let mut each = names.iter().zip(subjects).zip(&units);
                each.try_for_each(|((name, subject), unit)| {
                    self.add_own(name, subject, &format!("{unit}.d/"), folder)
                })
            }
            Target::Docker | Target::Podman | Target::Oci => {
                names.iter().zip(subjects).try_for_each(|(name, subject)| {
                    let command = Format::of_proposal(subject.profile.proposal)
                        .first()
                        .and_then(|format| export::how_to_apply(*format, subject));
                    self.commands.extend(
                        command.map(|command| format!("# In each workload's folder:\n{command}")),
                    );
                    self.add_own(name, subject, &format!("{name}/"), folder)
                })
            }
        }
    }

    /// The files that deploy one workload, in the folder `own`.
    fn add_own(
        &mut self,
        name: &str,
        subject: &Subject<'_>,
        own: &str,
        folder: &Path,
    ) -> Result<()> {
        let subject =
            Subject { folder: Some(folder.join(own)), name: subject.name.clone(), ..*subject };
        Format::of_proposal(subject.profile.proposal).iter().try_for_each(|format| {
            let mut rendered = export::render(*format, &subject)?;
            rendered.limits.iter_mut().for_each(|limit| *limit = format!("{name}: {limit}"));
            self.add(own, format.file_name(), rendered)
        })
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
