//! What `check` asks of a review, its bundle and its deployment.

mod approval;
mod comparison;
mod deployed;
mod exported;
mod image;
mod outcome;
mod policy;
mod surroundings;
#[cfg(test)]
mod tests;

use crate::workspace::Workspace;

pub use self::deployed::check as check_deployed;
pub use self::exported::check as check_exported;
pub use self::outcome::{Failure, GateRule, Next, Outcome};
pub use self::policy::Policy;

/// Whether the reviewers approved this very profile, as the policy wants it approved.
pub fn check_review(workspace: &Workspace, policy: &Policy) -> Outcome {
    let mut outcome = approval::check(workspace);
    if workspace.proposal().obstacles.is_empty() {
        outcome.extend(policy.check(workspace));
    }
    outcome
}
