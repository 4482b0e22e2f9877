//! The egress guard: a container that owns a workload's network namespace and filters what leaves it.
//! Its script is part of its command, so whatever shows the command shows all that it enforces.

pub mod read;
pub mod write;

use crate::posture::{Destination, Egress};

const SCRIPT: &str = include_str!("guard.sh");

/// What a guard's command says.
#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    Enforcing(Vec<Destination>),
    /// It logs what is not on the list, and lets it through.
    Auditing(Vec<Destination>),
    /// Its script or its arguments are not as an export writes them.
    Altered,
}

impl Guard {
    /// The script's `$0`, by which a guard is known.
    pub const PROGRAM: &str = "sandbox-guard";

    pub fn script() -> String {
        let is_for_a_linter = |line: &&str| line.trim_start().starts_with("# shellcheck");
        SCRIPT.lines().filter(|line| !is_for_a_linter(line)).collect::<Vec<_>>().join("\n")
    }

    /// The words between `sh -c SCRIPT` and the destinations.
    pub fn opening(is_enforcing: bool) -> [&'static str; 2] {
        [Self::PROGRAM, if is_enforcing { "enforce" } else { "audit" }]
    }

    /// From a container's entrypoint and command; none if it is no guard.
    pub fn of_command(words: &[String]) -> Option<Self> {
        let [shell, flag, script, program, mode, destinations @ ..] = words else { return None };
        if program != Self::PROGRAM {
            return None;
        }
        let is_ours = shell == "sh" && flag == "-c" && code(script).eq(code(SCRIPT));
        // The script splits a word at spaces, and reads only the spelling that an export writes.
        let read = |word: &String| {
            word.parse::<Destination>().ok().filter(|read| read.to_string() == *word)
        };
        Some(match (destinations.iter().map(read).collect(), mode.as_str()) {
            (Some(destinations), "enforce") if is_ours => Self::Enforcing(destinations),
            (Some(destinations), "audit") if is_ours => Self::Auditing(destinations),
            _ => Self::Altered,
        })
    }

    /// What gets past it; none if it limits nothing.
    pub fn egress(&self) -> Option<Egress> {
        match self {
            Self::Enforcing(destinations) => Some(Egress::only(destinations.iter().cloned())),
            Self::Auditing(_) | Self::Altered => None,
        }
    }
}

/// The script without comments and blank lines, so that a reworded comment does not mark a guard as altered.
fn code(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}
