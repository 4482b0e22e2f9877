//! What must hold before anything of a project is exported.

use super::Project;
use crate::derive::phrases::short_list;
use crate::gate::Failure;
use crate::input::{Error, Result};
use crate::review::Refusal;
use crate::workspace::Workspace;

impl Project {
    /// Says why not, while any workload is unreadable, stopped, uncovered or still in review.
    pub fn require_approval(&self) -> Result<(), Refusal> {
        self.require_ready()?;
        if !self.uncovered.is_empty() {
            return Err(Refusal::Gate(Error::new(
                format!("no request covers {}", short_list(&self.uncovered)),
                "run `init` on the project again, or state an exemption in project.yaml",
            )));
        }
        self.require_of_each(Workspace::require_approval)
    }

    pub fn require_exportable(&self, draft: bool) -> Result<(), Refusal> {
        if draft {
            return self.require_ready();
        }
        self.require_approval()?;
        let refusal = |breach: Failure| {
            Refusal::Gate(Error::new(breach.to_string(), breach.next.to_string()))
        };
        self.breaches().into_iter().next().map(refusal).map_or(Ok(()), Err)
    }

    fn require_ready(&self) -> Result<(), Refusal> {
        self.errors().into_iter().next().map_or(Ok(()), Err)?;
        if self.members.is_empty() {
            return Err(Error::new("the project has no request", "run `init` on it").into());
        }
        self.require_of_each(Workspace::require_ready)
    }

    /// The first refusal in full, and the names of the other workloads that have one.
    fn require_of_each(&self, rule: fn(&Workspace) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let mut refusals =
            self.workspaces().filter_map(|(name, workspace)| Some((name, rule(workspace).err()?)));
        let Some((name, mut refusal)) = refusals.next() else { return Ok(()) };
        if self.is_lone() {
            return Err(refusal);
        }
        let others: Vec<_> = refusals.map(|(name, _)| name).collect();
        let (Refusal::Gate(error) | Refusal::Invalid(error)) = &mut refusal;
        let also = if others.is_empty() {
            String::new()
        } else {
            format!(" (and {})", short_list(&others))
        };
        error.problem = format!("workload {name}{also}: {}", error.problem);
        Err(refusal)
    }
}
