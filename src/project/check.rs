//! The gate, for every workload of a project at once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Exemption, FILE_NAME, Project};
use crate::baseline::{self, Cache, Deployment, Workload};
use crate::derive::phrases::short_list;
use crate::export::Mode;
use crate::gate::{self, Failure, Next, Outcome, Policy, Rule};
use crate::input::{Error, NamedFile, Result};
use crate::review::Day;

impl Project {
    pub fn set_today(&mut self, today: Day) {
        let workspaces =
            self.members.iter_mut().filter_map(|member| member.workspace.as_mut().ok());
        workspaces.for_each(|workspace| workspace.set_today(today));
    }

    pub fn check(
        &self,
        policy: &Policy,
        exported: Option<&Path>,
        deployed: &[PathBuf],
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        outcome
            .failures
            .extend(self.errors().into_iter().map(|error| self.failure(Rule::Unreadable, error)));
        outcome.failures.extend(self.uncovered.iter().map(|name| {
            let next = format!(
                "sandbox-harden init {}, or state an exemption in {FILE_NAME}",
                self.as_argument()
            );
            self.failure(
                Rule::Uncovered,
                Error::new(format!("{name} has no request and no exemption"), next),
            )
        }));
        for (name, workspace) in self.workspaces() {
            let mut own = gate::check_review(workspace, policy);
            if !deployed.is_empty() && workspace.require_approval().is_ok() {
                match gate::check_deployed(workspace, deployed, self.members.len() == 1) {
                    Ok(compared) => own.extend(compared),
                    Err(error) => own.failures.push(self.failure(Rule::Unreadable, error)),
                }
            }
            outcome.extend(self.under_name(name, own));
        }
        if self.members.is_empty() && outcome.passed() {
            let error =
                Error::new("the project has no request", "review at least one of its workloads");
            outcome.failures.push(self.failure(Rule::Uncovered, error));
        }
        // Until every review is finished there is no approved bundle to compare with.
        if let Some(folder) = exported.filter(|_| self.is_approved()) {
            outcome.extend(self.check_bundle(folder)?);
        }
        outcome.findings.extend(self.upgrade_notice());
        outcome.findings.extend(self.unreviewed_among(deployed));
        for Exemption { name, reason } in self.exemptions() {
            outcome.findings.push(format!("{name} is exempt: {reason}"));
            if !policy.lets_a_project_exempt(name) {
                let problem = format!("{name} is exempt, and the policy does not allow that");
                let error =
                    Error::new(problem, "review it, or list it under `exempt` in the policy");
                outcome.failures.push(self.failure(Rule::Policy, error));
            }
        }
        Ok(outcome)
    }

    fn is_approved(&self) -> bool {
        let approved = self.workspaces().filter(|(_, one)| one.require_approval().is_ok());
        approved.count() == self.members.len()
    }

    pub fn check_bundle(&self, folder: &Path) -> Result<Outcome> {
        let project = self.as_argument();
        if !self.is_approved() {
            let problem =
                "the bundle is the whole project's, and some of its reviews are not finished";
            let error = Error::new(problem, format!("sandbox-harden review {project}"));
            return Ok(Outcome {
                failures: vec![self.failure(Rule::OpenItem, error)],
                findings: Vec::new(),
            });
        }
        let output = shell_words::quote(&folder.to_string_lossy()).into_owned();
        let next = format!("sandbox-harden export {project} --output {output}");
        let workspaces: Vec<_> = self.workspaces().map(|(_, workspace)| workspace).collect();
        let today = self.bundle_with_manifest(Mode::Enforce, folder)?;
        gate::check_exported(folder, &today, &workspaces, &next)
    }

    /// Only a finding, since an engine's listing may hold what belongs to no stack of ours.
    fn unreviewed_among(&self, deployed: &[PathBuf]) -> Option<String> {
        let files: Vec<_> = deployed.iter().map(|file| NamedFile::at(file)).collect();
        let mut cache = Cache::default();
        let (workloads, _) = baseline::workloads(&mut cache, &files);
        let deployed_names = self
            .workspaces()
            .filter_map(|(_, one)| one.proposal().baseline.deployment.name.as_ref());
        let known: HashSet<_> =
            deployed_names.chain(self.exemptions().iter().map(|one| &one.name)).collect();
        let is_unknown = |one: &&Workload| {
            baseline::load_with(&mut cache, &one.source, Default::default()).is_ok_and(|found| {
                let Deployment { name, container, .. } = &found.deployment;
                !name
                    .iter()
                    .chain(&container.made_for)
                    .chain([&one.name])
                    .any(|name| known.contains(name))
            })
        };
        let names =
            short_list(Vec::from_iter(workloads.iter().filter(is_unknown).map(|one| &one.name)));
        (!names.is_empty())
            .then(|| format!("What is deployed also holds {names}, which no request covers."))
    }

    fn as_argument(&self) -> String {
        let folder = if self.folder.as_os_str().is_empty() { Path::new(".") } else { &self.folder };
        shell_words::quote(&folder.to_string_lossy()).into_owned()
    }

    fn failure(&self, rule: Rule, error: Error) -> Failure {
        let (message, next) = (error.placed_problem(), Next::Other(error.shown_remedy()));
        let file = error.file.map_or_else(|| self.folder.join(FILE_NAME), PathBuf::from);
        Failure { rule, item: None, message, next, file }
    }

    /// One workload's outcome, with its name on each part and one review as the next step for all.
    fn under_name(&self, name: &str, mut outcome: Outcome) -> Outcome {
        for failure in &mut outcome.failures {
            failure.message = format!("{name}: {}", failure.message);
            failure.item = failure.item.take().map(|id| format!("{name}/{id}"));
            if let Next::Review(what) = &mut failure.next {
                *what = self.as_argument();
            }
        }
        outcome.findings.iter_mut().for_each(|finding| *finding = format!("{name}: {finding}"));
        outcome
    }
}
