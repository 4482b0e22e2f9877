//! The one error type: what is wrong, where, and what to do about it.

use std::{fmt, io};

use super::{scrub, visible};
use crate::catalog::Invalid;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Error {
    pub file: Option<String>,
    pub line: Option<u64>,
    pub problem: String,
    pub remedy: String,
}

impl Error {
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { file: None, line: None, problem: problem.into(), remedy: remedy.into() }
    }

    /// Names the file, unless the error already has one.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the line, counted from 1, unless the error already has one.
    pub fn at_line(mut self, line: u64) -> Self {
        self.line.get_or_insert(line);
        self
    }

    pub fn reading(file: impl fmt::Display, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::NotFound => {
                "check the path; those in a request are relative to the request file"
            }
            io::ErrorKind::PermissionDenied => "make the file readable by your user",
            io::ErrorKind::IsADirectory => "name a file inside it",
            _ => "check that the file is whole and readable",
        };
        Self::new(format!("cannot read it: {error}"), remedy).in_file(file)
    }

    pub fn writing(file: impl fmt::Display, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some disk space and try again"
            }
            io::ErrorKind::NotFound => "create its folder first",
            io::ErrorKind::IsADirectory => "name a file, not a folder",
            _ => "check that its folder is writable and try again",
        };
        Self::new(format!("cannot write it: {error}"), remedy).in_file(file)
    }

    pub fn shown_remedy(&self) -> String {
        shown(&self.remedy)
    }

    pub fn on_one_line(&self) -> String {
        format!("{}; {}", self.placed_problem(), self.shown_remedy())
    }

    /// Safe to show, like `shown_remedy`.
    pub fn placed_problem(&self) -> String {
        let problem = shown(&self.problem);
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}: {problem}", visible(file)),
            (Some(file), None) => format!("{}: {problem}", visible(file)),
            (None, _) => problem,
        }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(invalid.problem, invalid.remedy)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  remedy: {}", self.placed_problem(), self.shown_remedy())
    }
}

/// Errors quote their input, so this is where it is scrubbed and made safe for a terminal.
fn shown(text: &str) -> String {
    const LONGEST: usize = 1500;
    let scrubbed = scrub(text);
    let cut = scrubbed.char_indices().nth(LONGEST).map(|(end, _)| format!("{}…", &scrubbed[..end]));
    visible(cut.as_deref().unwrap_or(&scrubbed)).into_owned()
}
