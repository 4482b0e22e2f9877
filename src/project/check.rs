//! The gate, for every workload of a project at once.

use std::path::{Path, PathBuf};

use super::{FILE_NAME, Project};
use crate::export::Mode;
use crate::gate::{self, Failure, Next, Outcome, Policy, Rule};
use crate::input::{Error, Result};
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
        let approved: Vec<_> = (self.workspaces().map(|(_, workspace)| workspace))
            .filter(|workspace| workspace.require_approval().is_ok())
            .collect();
        if let Some(folder) = exported.filter(|_| approved.len() == self.members.len()) {
            let output = folder.to_string_lossy();
            let next = format!(
                "sandbox-harden export {} --output {}",
                self.as_argument(),
                shell_words::quote(&output)
            );
            outcome.extend(gate::check_exported(
                folder,
                &self.bundle_with_manifest(Mode::Enforce, folder)?,
                &approved,
                &next,
            )?);
        }
        let exemptions = self.exemptions().iter();
        outcome
            .findings
            .extend(exemptions.map(|one| format!("{} is exempt: {}", one.name, one.reason)));
        Ok(outcome)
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
