//! The egress guard. A holder owns the network namespace and does nothing else, as a pod's first
//! container does. The guard and the workload join it, so either can restart without the other.
//! Under systemd, which restarts the workload with it, the guard is its own holder.
//!
//! The guard's command holds its list, and its command or its environment holds its script, so whatever
//! shows the container shows all that it enforces. `guard.sh` says how it does that.

pub mod read;
pub mod write;

use std::sync::LazyLock;

use crate::input::sha256;
use crate::posture::{Destination, Host};

static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let is_for_a_linter = |line: &&str| line.trim_start().starts_with("# shellcheck");
    let lines = include_str!("guard.sh").lines().filter(|line| !is_for_a_linter(line));
    lines.collect::<Vec<_>>().join("\n")
});
const DOCKERFILE: &str = include_str!("Dockerfile");

/// The script's `$0`, by which a guard is known.
pub const PROGRAM: &str = "sandbox-guard";
/// Compose gives the script in this variable, from a file, and `RUN_VARIABLE` in its place.
pub const SCRIPT_VARIABLE: &str = "SANDBOX_GUARD_SCRIPT";
const RUN_VARIABLE: &str = "eval \"$SANDBOX_GUARD_SCRIPT\"";
/// Names a ready image, to be used in place of the one that the bundle builds.
pub const IMAGE_VARIABLE: &str = "SANDBOX_GUARD_IMAGE";
/// No workload has this group by chance, and the rules know the guard's sockets by it.
pub const USER: &str = "0:21319";
pub const HEALTH_CHECK: &str = "nft list chain inet sandbox_guard ready";
/// On a service that stands for a replica, with the name of the first.
pub const REPLICA_LABEL: &str = "sandbox-harden.replica-of";
const LOOKUP: &str = "lookup:";

/// What a guard's container does.
#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    /// It keeps the namespace for a guard, and closed until that has started.
    Holding,
    Enforcing {
        destinations: Vec<Destination>,
        lookups: Vec<Host>,
    },
    /// It logs what is not on its list, and lets it through.
    Auditing,
    /// Its script, its arguments or its own sandbox are not as an export writes them.
    Altered,
}

pub fn script() -> &'static str {
    &SCRIPT
}

/// The tag of the built image. It changes with the Dockerfile, so that a new base is built.
pub fn image_tag() -> String {
    sha256(DOCKERFILE)[..12].into()
}

pub fn is_dockerfile(text: &str) -> bool {
    code(text).eq(code(DOCKERFILE))
}

impl Guard {
    /// From a container's entrypoint and command, and its `SCRIPT_VARIABLE`; none if it is no guard.
    fn of_command(words: &[String], variable: Option<&str>) -> Option<Self> {
        let [shell, flag, given, program, mode, list @ ..] = words else { return None };
        if program != PROGRAM {
            return None;
        }
        let given = variable.filter(|_| given == RUN_VARIABLE).unwrap_or(given);
        let is_ours = shell == "sh" && flag == "-c" && code(given).eq(code(script()));
        Some(match mode.as_str() {
            "hold" if is_ours => Self::Holding,
            "audit" if is_ours => Self::Auditing,
            "enforce" if is_ours => Self::enforcing(list).unwrap_or(Self::Altered),
            _ => Self::Altered,
        })
    }

    /// The script splits a word at spaces, and reads only the spelling that an export writes.
    fn enforcing(list: &[String]) -> Option<Self> {
        fn exactly<T: std::str::FromStr + ToString>(word: &str) -> Option<T> {
            word.parse::<T>().ok().filter(|read| read.to_string() == word)
        }
        let (mut destinations, mut lookups) = (Vec::new(), Vec::new());
        for word in list {
            match exactly(word) {
                Some(destination) => destinations.push(destination),
                None => lookups.push(exactly(word.strip_prefix(LOOKUP)?)?),
            }
        }
        Some(Self::Enforcing { destinations, lookups })
    }
}

/// Without comments and blank lines, so that a reworded comment does not mark a guard as altered.
fn code(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}
