//! Health checks, probes, hooks and `Exec…=` lines that run under the profile and that nobody recorded.

use std::collections::{BTreeMap, BTreeSet};

use super::command_programs::{Traces, file_name};
use super::phrases::list;
use super::{Basis, Grant, Inputs, Item, ItemId, Note, NoteId};
use crate::baseline::DeclaredCommand;

const REMEDY: &str = "a recording of the command; `sandbox-harden recorder` writes the scripts";

/// The baseline's commands that start a program which is in no recording.
pub fn commands<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = &'a DeclaredCommand> {
    inputs.baseline.commands.iter().filter(|command| is_unrecorded(command, inputs))
}

/// One for each name, since a unit may have several lines of one key.
pub fn items(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Vec<Item> {
    let mut by_name: BTreeMap<&str, Vec<&DeclaredCommand>> = BTreeMap::new();
    for command in commands(inputs) {
        by_name.entry(&command.name).or_default().push(command);
    }
    notes.extend(never_run(inputs));
    by_name.into_iter().map(|(name, commands)| item(name, &commands, inputs)).collect()
}

fn is_unrecorded(command: &DeclaredCommand, inputs: &Inputs<'_>) -> bool {
    Traces::of(&command.words).has_unnamed_program || missing(command, inputs).next().is_some()
}

/// The command's programs, and the calls of its shell, that no recording holds.
fn missing(command: &DeclaredCommand, inputs: &Inputs<'_>) -> impl Iterator<Item = String> {
    let Traces { programs, calls, .. } = Traces::of(&command.words);
    let is_made = |name: &str| inputs.behavior.calls.keys().any(|call| call.name() == name);
    let calls = calls.into_iter().filter(move |name| !is_made(name));
    let programs = programs.into_iter().filter(|program| !is_recorded(program, inputs));
    programs.chain(calls.map(|name| format!("the shell's {name}")))
}

/// By file name, since PATH and links such as /bin decide where it is found.
fn is_recorded(program: &str, inputs: &Inputs<'_>) -> bool {
    let life = &inputs.behavior.life;
    let mut ran = life.programs.keys().chain(life.code_files.keys());
    ran.any(|path| file_name(path.as_str()) == file_name(program))
}

/// A note for declared commands that use the service's own program.
/// If the recordings hold only one exec, those commands never ran.
fn never_run(inputs: &Inputs<'_>) -> Option<Note> {
    let execs: u64 = inputs.behavior.life.programs.values().map(|seen| seen.count).sum();
    let declared = inputs.baseline.commands.iter();
    let names: BTreeSet<_> =
        declared.filter(|command| !is_unrecorded(command, inputs)).map(|c| &c.name).collect();
    (execs == 1 && !names.is_empty()).then(|| {
        Note::new(
            NoteId::CommandNotRecorded,
            format!(
                "The program of {} is the workload's own, which was recorded only as the service. \
             With other arguments it may need more. To settle it: {REMEDY}.",
                list(names)
            ),
        )
    })
}

fn item(name: &str, commands: &[&DeclaredCommand], inputs: &Inputs<'_>) -> Item {
    let missing: BTreeSet<_> =
        commands.iter().flat_map(|command| missing(command, inputs)).collect();
    let origins: BTreeSet<_> = commands.iter().map(|command| command.origin.to_string()).collect();
    let reason = format!(
        "the baseline declares {name} ({}), and no recording holds {}",
        list(origins),
        if missing.is_empty() { "its program".into() } else { list(&missing) }
    );
    let mut cautions = vec![format!(
        "It grants nothing. Accepting it accepts the risk that the command fails, and then {}.",
        consequence(name)
    )];
    if commands.iter().all(|command| only_signals(command, inputs)) {
        let lifted = "It only sends a signal. Where the profile could refuse that, the systemd drop-in \
                      repeats it with a + prefix, outside the sandbox, and says so.";
        cautions.push(lifted.into());
    }
    Item {
        avoid: "record the command, or take it out of the deployment".into(),
        breaks: "nobody has accepted that the command may fail, so the profile cannot be exported"
            .into(),
        doubt: Some(REMEDY.into()),
        cautions,
        causes: missing.iter().map(|program| format!("runs {}", file_name(program))).collect(),
        ..Item::new(ItemId::Unrecorded(name.into()), Grant::Plain, Basis::Assumed, reason)
    }
}

fn only_signals(command: &DeclaredCommand, inputs: &Inputs<'_>) -> bool {
    let mut lines =
        inputs.baseline.deployment.unit().into_iter().flat_map(|service| &service.commands);
    lines.any(|line| line.origin == command.origin && line.signalled().is_some())
}

/// What the platform does when the command of this name fails.
fn consequence(name: &str) -> &'static str {
    match name {
        "healthcheck" => "the container is marked unhealthy",
        "livenessProbe" | "startupProbe" | "postStart" => {
            "the container is restarted again and again"
        }
        "readinessProbe" => "the pod gets no traffic",
        "ExecCondition" | "ExecStartPre" | "ExecStart" | "ExecStartPost" => {
            "the unit does not start"
        }
        "ExecReload" => "a reload fails",
        "ExecStop" | "preStop" | "pre_stop" => "the workload is stopped without it",
        _ => "its work is left undone",
    }
}
