//! Health checks and hooks, which the engine runs in the workload's sandbox.

use super::{Container, Flag};
use crate::baseline::term::Term;
use crate::baseline::{DeclaredCommand, Origin};
use crate::input::Result;

pub const HEALTHCHECK: &str = "healthcheck";
pub const STARTUP_HEALTHCHECK: &str = "startup-healthcheck";

/// A health check from the engine's own form: `CMD` and words, `CMD-SHELL` and a line, or `NONE`.
pub fn check(name: &str, test: &[String], origin: Origin) -> Option<DeclaredCommand> {
    let words = match test.split_first()? {
        (kind, _) if kind.eq_ignore_ascii_case("none") => return None,
        (kind, words) if kind == "CMD" => words.to_vec(),
        (kind, line) if kind == "CMD-SHELL" => through_a_shell(&line.join(" ")),
        _ => test.to_vec(),
    };
    let has_program = words.first().is_some_and(|program| !program.is_empty());
    has_program.then(|| DeclaredCommand { name: name.into(), words, origin })
}

pub fn through_a_shell(line: &str) -> Vec<String> {
    if line.trim().is_empty() {
        Vec::new()
    } else {
        ["/bin/sh", "-c", line].map(String::from).into()
    }
}

/// Podman also takes the engine's own form, as JSON or after a keyword.
fn flag_check(name: &str, value: &Term) -> Option<DeclaredCommand> {
    let line = value.shown();
    let test = serde_json::from_str(&line).unwrap_or_else(|_| match line.split_once(' ') {
        Some(("CMD" | "CMD-SHELL", _)) => line.split(' ').map(String::from).collect(),
        None if line.eq_ignore_ascii_case("none") => Vec::new(),
        _ => through_a_shell(&line),
    });
    check(name, &test, value.origin.clone())
}

impl Container {
    pub fn declared_commands(&self) -> Result<Vec<DeclaredCommand>> {
        let mut commands = self.commands.clone();
        if self.switch(Flag::NoHealthcheck)?.is_none() {
            for (name, flag) in
                [(HEALTHCHECK, Flag::HealthCmd), (STARTUP_HEALTHCHECK, Flag::HealthStartupCmd)]
            {
                commands.extend(self.last(flag).and_then(|value| flag_check(name, value)));
            }
        }
        Ok(commands)
    }
}
