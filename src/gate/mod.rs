//! What `check` asks of a review, its bundle and its deployment.

mod approval;
mod comparison;
mod deployed;
mod exported;
mod image;
mod outcome;
mod policy;
mod read_back;
mod surroundings;
#[cfg(test)]
mod tests;

pub use deployed::check as check_deployed;
pub use exported::check as check_exported;
pub use outcome::{Failure, Next, Outcome, Rule};
pub use policy::Policy;

use crate::workspace::Workspace;

/// Whether the reviewers approved this very profile, as the policy wants it approved.
pub fn check_review(workspace: &Workspace, policy: &Policy) -> Outcome {
    let mut outcome = approval::check(workspace);
    if workspace.proposal().obstacles.is_empty() {
        outcome.extend(policy.check(workspace));
    }
    outcome
}
