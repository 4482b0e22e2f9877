//! The gate, for every workload of a project at once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Exemption, FILE_NAME, Project};
use crate::derive::phrases::{list, sentence, short_list};
use crate::derive::{Grouped, NoteId};
use crate::export::Mode;
use crate::gate::{self, Deployed, Failure, GateRule, Next, Outcome};
use crate::input::{Error, Result};
use crate::review::{Day, Profile};
use crate::workspace::Workspace;

impl Project {
    pub fn set_today(&mut self, today: Day) {
        let workspaces =
            self.members.iter_mut().filter_map(|member| member.workspace.as_mut().ok());
        workspaces.for_each(|workspace| workspace.set_today(today));
    }

    /// What each workload breaks of the policy's limits and bans.
    pub fn breaches(&self) -> Vec<Failure> {
        let deployed = self.deployed_names();
        let of_one = |(name, workspace)| {
            let failures = self.policy.breaches(workspace, |name| deployed.contains(name));
            failures.into_iter().map(move |failure| self.under_name(name, failure))
        };
        self.workspaces().flat_map(of_one).collect()
    }

    /// The same in words, for a command that only tells of them.
    pub fn breaches_in_words(&self) -> Grouped<String> {
        let deployed = self.deployed_names();
        self.grouped(|workspace| {
            let failures = self.policy.breaches(workspace, |name| deployed.contains(name));
            failures.into_iter().map(|failure| failure.to_string())
        })
    }

    fn deployed_names(&self) -> HashSet<&str> {
        self.workspaces().filter_map(|(_, one)| one.proposal().baseline.name.as_deref()).collect()
    }

    pub fn check(&self, exported: Option<&Path>, deployed: &[PathBuf]) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        outcome.failures.extend(
            self.errors().into_iter().map(|error| self.failure(GateRule::Unreadable, error)),
        );
        outcome.failures.extend(self.uncovered.iter().map(|name| {
            let next = format!(
                "sandbox-harden init {}, or state an exemption in {FILE_NAME}",
                self.as_argument()
            );
            self.failure(
                GateRule::Uncovered,
                Error::new(format!("{name} has no request and no exemption"), next),
            )
        }));
        // Until every review is finished there is no approved bundle to compare with.
        let exported = exported.filter(|_| self.is_approved());
        // A workload that was picked from a project is deployed with that project's bundle.
        let mut pods =
            self.workspaces().filter_map(|(_, one)| one.proposal().baseline.deployment.pod());
        let has_neighbours =
            !deployed.is_empty() && pods.any(|pod| !pod.other_containers.is_empty());
        self.refuse_empty_dumps(deployed)?;
        let is_needed = self.is_picked && (exported.is_some() || has_neighbours);
        let whole = is_needed.then(|| self.reopened(self.other_policy.as_deref())).transpose()?;
        let whole = whole.as_ref().unwrap_or(self);
        let mut found = Deployed::new(deployed, self.covered_names(), self.members.len() == 1);
        for (name, workspace) in self.workspaces() {
            let mut own = gate::check_review(workspace);
            if !deployed.is_empty() && workspace.require_approval().is_ok() {
                match gate::check_deployed(workspace, &whole.neighbours_of(workspace), &mut found) {
                    Ok(compared) => own.extend(compared),
                    Err(error) if self.is_lone() => return Err(error),
                    Err(error) => own.failures.push(self.failure(GateRule::Unreadable, error)),
                }
            }
            outcome.failures.extend(own.failures.into_iter().map(|one| self.under_name(name, one)));
            outcome.notes.merge(self.label(name), own.notes);
        }
        outcome.failures.extend(self.breaches());
        let unused = self.unused_reviews().into_iter();
        outcome.failures.extend(unused.map(|error| self.failure(GateRule::UnusedReview, error)));
        if self.members.is_empty() && outcome.passed() {
            let error =
                Error::new("the project has no request", "review at least one of its workloads");
            outcome.failures.push(self.failure(GateRule::Uncovered, error));
        }
        if let Some(folder) = exported {
            let compared = whole.check_bundle(folder)?;
            if compared.passed() || !self.was_exported_under_its_own_policy(folder) {
                outcome.extend(compared);
            }
        }
        outcome.note(NoteId::Upgrade, self.upgrade_notice());
        let left_out = self.left_out.iter().map(|one| sentence(&one.on_one_line()));
        outcome.note(NoteId::UnreadFile, left_out);
        if !self.is_lone() {
            // Only a note, since an engine's listing may hold what belongs to no stack of ours.
            let names = short_list(found.unreviewed());
            let text = format!("What is deployed also holds {names}, which no request covers.");
            outcome.note(NoteId::UnreviewedWorkload, (!names.is_empty()).then_some(text));
            outcome.note(NoteId::UnknownInPolicy, self.strangers_in_policy());
        }
        for (reason, names) in self.reasons_to_exempt().iter() {
            let verb = if names.len() == 1 { "is" } else { "are" };
            outcome.note(NoteId::Exempt, [format!("{} {verb} exempt: {reason}", list(names))]);
        }
        for Exemption { name, .. } in self.exemptions() {
            if !self.policy.lets_a_project_exempt(name) {
                let problem = format!("{name} is exempt, and the policy does not allow that");
                let error =
                    Error::new(problem, "review it, or list it under `exempt` in the policy");
                outcome.failures.push(self.failure(GateRule::Policy, error));
            }
        }
        Ok(outcome)
    }

    fn policy_flag(&self) -> String {
        let flag =
            |file: &PathBuf| format!(" --policy {}", shell_words::quote(&file.to_string_lossy()));
        self.other_policy.as_ref().map(flag).unwrap_or_default()
    }

    /// Only a note, since several projects may share a policy.
    fn strangers_in_policy(&self) -> Option<String> {
        let is_unknown = |name: &&str| {
            self.workspaces().all(|(own, one)| {
                own != *name && one.proposal().baseline.name.as_deref() != Some(name)
            })
        };
        let names = short_list(Vec::from_iter(self.policy.named_workloads().filter(is_unknown)));
        (!names.is_empty()).then(|| {
            format!("The policy has limits for {names}, which this project does not hold.")
        })
    }

    /// The whole of what a bundle is exported from, under this policy or else its own.
    pub(super) fn reopened(&self, policy: Option<&Path>) -> Result<Self> {
        let mut again = match self.lone().filter(|_| !self.is_picked) {
            Some(only) => Self::open_lone(only.location().clone(), false, policy, &mut |_, _| {})?,
            None if self.folder.as_os_str().is_empty() => {
                Self::open(Path::new("."), policy, &mut |_, _| {})?
            }
            None => Self::open(&self.folder, policy, &mut |_, _| {})?,
        };
        let first = self.workspaces().next();
        first.inspect(|(_, one)| again.set_today(one.assessment().terms.today));
        Ok(again)
    }

    /// A bundle quotes the quorum and the verdicts that count, and CI's `--policy` need not be the exporter's.
    fn was_exported_under_its_own_policy(&self, folder: &Path) -> bool {
        let check = || self.reopened(None)?.check_bundle(folder);
        self.other_policy.is_some() && check().is_ok_and(|outcome| outcome.passed())
    }

    /// The approved profiles of the other containers in this one's pod.
    fn neighbours_of(&self, workspace: &Workspace) -> Vec<Profile<'_>> {
        let own = &workspace.proposal().baseline;
        let is_beside = |other: &&Workspace| {
            let other = &other.proposal().baseline;
            let pods = own.deployment.pod().zip(other.deployment.pod());
            own.name == other.name && pods.is_some_and(|(own, other)| own.is_beside(other))
        };
        let beside = self.workspaces().map(|(_, one)| one).filter(is_beside);
        beside.filter(|one| one.require_approval().is_ok()).map(Workspace::profile).collect()
    }

    fn is_approved(&self) -> bool {
        let approved = self.workspaces().filter(|(_, one)| one.require_approval().is_ok());
        approved.count() == self.members.len()
    }

    fn check_bundle(&self, folder: &Path) -> Result<Outcome> {
        let project = self.as_argument();
        if !self.is_approved() {
            let problem =
                "the bundle is the whole project's, and some of its reviews are not finished";
            let error = Error::new(problem, format!("sandbox-harden review {project}"));
            return Ok(Outcome {
                failures: vec![self.failure(GateRule::OpenItem, error)],
                ..Outcome::default()
            });
        }
        let output = shell_words::quote(&folder.to_string_lossy()).into_owned();
        let format = if self.is_lone() { " --format all" } else { "" };
        let next = format!("sandbox-harden export {project}{format} --output {output}");
        let workspaces: Vec<_> = self.workspaces().map(|(_, workspace)| workspace).collect();
        let today = self.bundle(Mode::Enforce, folder)?;
        gate::check_exported(folder, &today, &workspaces, &next)
    }

    /// What the requests and the exemptions call their workloads.
    fn covered_names(&self) -> HashSet<String> {
        let reviewed =
            self.workspaces().filter_map(|(_, one)| one.proposal().baseline.name.clone());
        reviewed.chain(self.exemptions().iter().map(|one| one.name.clone())).collect()
    }

    fn failure(&self, rule: GateRule, error: Error) -> Failure {
        let (message, next) = (error.placed_problem(), Next::Other(error.shown_remedy()));
        let file = error.file.map_or_else(|| self.folder.join(FILE_NAME), PathBuf::from);
        Failure { rule, item: None, message, next, file }
    }

    /// One workload's failure, with its name and one review as the next step for all.
    fn under_name(&self, name: &str, mut failure: Failure) -> Failure {
        failure.message = self.about(name, &failure.message);
        failure.item = failure.item.take().map(|id| self.item_id(name, id));
        match &mut failure.next {
            Next::Review { arguments, .. } => *arguments = self.as_argument() + &self.policy_flag(),
            Next::Record(project) => *project = self.as_argument(),
            Next::Other(_) => {}
        }
        failure
    }
}
