//! Why a value was refused, before anyone knows which file or line it came from.

/// It displays on one line, for the errors that the command-line parser prints.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{problem}; {remedy}")]
pub struct Invalid {
    pub problem: String,
    pub remedy: String,
}

impl Invalid {
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}
