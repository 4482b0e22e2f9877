//! Which of a unit's commands run outside the sandbox, and whether the drop-in may add any.

use super::Plan;
use crate::baseline::{Signalled, UnitCommand};
use crate::catalog::{Capability, Syscall};
use crate::derive::enforcement::Shortfall;
use crate::input::scrub_prose;
use crate::posture::{Axis, Posture};

impl<'a> Plan<'a> {
    /// Why the drop-in cannot run a command of its own as root, if so.
    pub fn obstacle_to_helpers(&self) -> Option<String> {
        let unit = self.unit?;
        if unit.is_a_users {
            return Some("a user's manager has no privileges".into());
        }
        if unit.has_own_root {
            return Some(
                "the unit has a root directory of its own, without the host's programs".into(),
            );
        }
        let steered =
            unit.steering_paths.iter().find(|path| self.approved.filesystem.allows(path))?;
        Some(format!(
            "the service can write {steered}, and so could steer a command that runs as root"
        ))
    }

    /// The reload and stop commands to repeat in the drop-in, each with whether it gets a `+`, which lets a
    /// command that only sends a signal run outside the sandbox. A drop-in must repeat all the commands of a
    /// key, so a key is skipped if that could copy a secret.
    pub fn repeated_commands(&self) -> Vec<(&'a UnitCommand, bool)> {
        let Some(unit) = self.unit.filter(|_| self.obstacle_to_helpers().is_none()) else {
            return Vec::new();
        };
        let of_key = |key| {
            let commands = unit.commands.iter().filter(|command| command.key == key);
            let marked: Vec<_> = commands.map(|command| (command, self.lifts(command))).collect();
            let can_be_copied = marked.iter().all(|(command, lifts)| *lifts || is_plain(command));
            (can_be_copied && marked.iter().any(|(_, lifts)| *lifts)).then_some(marked)
        };
        ["ExecReload", "ExecStop"].into_iter().filter_map(of_key).flatten().collect()
    }

    fn lifts(&self, command: &UnitCommand) -> bool {
        let is_unrecorded = self.proposal.unrecorded.iter().any(|one| one.origin == command.origin);
        let floor = &self.proposal.baseline.posture;
        let may_fail = match command.signalled().filter(|_| is_unrecorded && can_signal(floor)) {
            // A root service may have become another user, whom only CAP_KILL reaches.
            Some(Signalled::MainProcess) => self.starts_as_root() || !can_signal(&self.approved),
            // The service can write any pid to the file, so it must already be able to signal any process.
            Some(Signalled::PidFile) => {
                self.starts_as_root() && floor.capabilities.contains(Capability::Kill)
            }
            None => false,
        };
        may_fail || command.is_repeated
    }

    pub(super) fn command_shortfalls(&self) -> Vec<Shortfall> {
        let mut commands = self.unit.iter().flat_map(|unit| &unit.commands);
        if !commands.any(|command| command.key == "ExecStart" && !command.is_confined) {
            return Vec::new();
        }
        let what =
            "ExecStart= has a + prefix, so the service runs outside these limits; remove it.";
        let axes = [Axis::Seccomp, Axis::Capabilities, Axis::Egress, Axis::Filesystem];
        axes.map(|axis| Shortfall::none(axis, "unconfined-start", what)).into()
    }
}

fn can_signal(posture: &Posture) -> bool {
    Syscall::named("kill").is_some_and(|call| !posture.seccomp.allowed(call).is_empty())
}

/// Whether its arguments are switches, paths and variables alone, none of which is a secret.
fn is_plain(command: &UnitCommand) -> bool {
    let is_switch = |word: &str| match word.strip_prefix("--") {
        Some(name) => name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'),
        None => word.starts_with('-') && word.len() == 2,
    };
    let is_name = |word: &str| {
        word.starts_with(['/', '$'])
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-${}%".contains(&byte))
    };
    let mut arguments = command.words.iter().skip(1);
    command.signalled().is_some()
        || (!command.words.is_empty()
            && arguments.all(|word| is_switch(word) || is_name(word))
            && scrub_prose(&command.line) == command.line)
}
