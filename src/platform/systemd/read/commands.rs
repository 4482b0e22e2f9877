//! A unit's `Exec…=` lines, and how they run.

use strum::IntoEnumIterator;

use super::helpers::{Helper, REPEATS_KEY};
use super::unit::{self, Assignment};
use super::{Settings, firewall};
use crate::baseline::{DeclaredCommand, ExposureKind, Origin, UnitCommand, User};
use crate::platform::container::docker::read::command::is_command;
use crate::posture::{Egress, RiskLevel};

const KEYS: [&str; 7] = [
    "ExecStart",
    "ExecStartPre",
    "ExecStartPost",
    "ExecReload",
    "ExecStop",
    "ExecStopPost",
    "ExecCondition",
];

impl Settings {
    /// Gives what the rules of an exported drop-in let out, if the unit loads any.
    pub(super) fn apply_commands(&mut self) -> Option<(Egress, Origin)> {
        let confines_start_only = self.switch("PermissionsStartOnly").is_some();
        let repeats = self.list(&[REPEATS_KEY]);
        let mut rules = None;
        for key in KEYS {
            let lines = self.all(&[key]);
            for line in lines.rsplit(|line| line.value.is_empty()).next().unwrap_or_default() {
                let mut command = command(key, line);
                let helper = Helper::iter().filter(|_| line.is_exported()).find_map(|helper| {
                    Some((helper, helper.arguments(key, &command.prefixes, &command.words)?))
                });
                match helper {
                    Some((Helper::LoadRules, table)) => {
                        rules = Some((firewall::read(table), line.origin.clone()));
                    }
                    Some(_) => {}
                    None => {
                        command.is_confined &= key == "ExecStart" || !confines_start_only;
                        command.is_repeated = !command.is_confined
                            && command.signalled().is_some()
                            && repeats.iter().any(|(repeated, _)| repeated == key);
                        self.add_command(command);
                    }
                }
            }
        }
        rules
    }

    fn add_command(&mut self, command: UnitCommand) {
        let UnitCommand { key, prefixes, origin, .. } = &command;
        let is_main = *key == "ExecStart";
        let what = format!("runs its {key} command outside the sandbox");
        if prefixes.contains('+') && !command.is_repeated {
            let level = if is_main { RiskLevel::High } else { RiskLevel::Medium };
            self.baseline.expose(ExposureKind::Privileged, what, level, origin);
        } else if !command.is_confined && !command.is_repeated {
            self.baseline.expose(ExposureKind::Unconfined, what, RiskLevel::Medium, origin);
            self.baseline.name_exposure(*key);
        }
        if is_main && is_command(&command.line) {
            let what = format!(
                "The command at {origin} starts a container, whose sandbox is not the unit's; \
                 the unit's is read."
            );
            let remedy = "give that command, or the container's `inspect` output, as the baseline";
            self.baseline.cannot_tell(None, what, remedy);
        }
        if is_main && command.skips_user() && self.baseline.user.uid != Some(0) {
            self.baseline.user = User::written("root");
            self.service.skips_user = true;
        }
        // A oneshot unit runs each of its `ExecStart=` lines, and a recording may hold only the first.
        let is_first_start = is_main && self.service.commands.iter().all(|one| one.key != *key);
        if !is_first_start && command.is_confined {
            self.declare(&command);
        }
        self.service.commands.push(command);
    }

    /// A lone `;` parts the commands of one line.
    fn declare(&mut self, command: &UnitCommand) {
        for words in command.words.split(|word| word == ";").filter(|words| !words.is_empty()) {
            let mut words = words.to_vec();
            // After `@`, the second word is what the program sees as its name.
            if command.prefixes.contains('@') && words.len() > 1 {
                words.remove(1);
            }
            let (name, origin) = (command.key.to_string(), command.origin.clone());
            self.baseline.commands.push(DeclaredCommand { name, words, origin });
        }
    }
}

fn command(key: &'static str, Assignment { value, origin, .. }: &Assignment) -> UnitCommand {
    let line = value.trim_start_matches(['@', '-', ':', '+', '!']);
    let prefixes = &value[..value.len() - line.len()];
    UnitCommand {
        key,
        prefixes: prefixes.into(),
        line: line.into(),
        words: unit::words(line).unwrap_or_default(),
        is_confined: !prefixes.contains('+'),
        is_repeated: false,
        origin: origin.clone(),
    }
}
