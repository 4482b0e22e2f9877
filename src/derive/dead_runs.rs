//! A run that died shows how the workload fails, and not what it needs.

use super::command_programs::file_name;
use super::phrases::list;
use super::{Inputs, Note, NoteId, Obstacle};
use crate::catalog::WorkloadClass;
use crate::evidence::{Ending, Exit};
use crate::posture::AbsPath;

const REMEDY: &str = "find out from the workload's own output why it failed, and record a run that works with \
                      `strace -f -yy -s 4096 -o app.strace COMMAND`";

/// Where every run died.
pub fn obstacle(inputs: &Inputs<'_>) -> Option<Obstacle> {
    have_all_died(inputs).then(|| Obstacle {
        what: format!("A run that died is no evidence: {}.", list(dead(inputs).map(account))),
        remedy: REMEDY.into(),
    })
}

/// Notes about runs that died or never served a client, for when they do not stop the derivation.
pub fn notes(inputs: &Inputs<'_>) -> Vec<Note> {
    if have_all_died(inputs) {
        return Vec::new();
    }
    let of_dead_run = |ending: &Ending| Note {
        citations: vec![ending.citation.clone()],
        ..Note::new(
            NoteId::RunDied,
            format!("A run died: {}. What it did on the way counts as needed.", account(ending)),
        )
    };
    let mut notes: Vec<_> = dead(inputs).map(of_dead_run).collect();
    let life = &inputs.behavior.life;
    let should_serve = inputs.request.workload.class == Some(WorkloadClass::WebService);
    if should_serve && !life.endings.is_empty() && life.clients.count == 0 {
        let lack = if life.serves_clients() { "took a client" } else { "listened" };
        notes.push(Note::new(
            NoteId::NoClients,
            format!(
                "The workload is a web service and never {lack}, so the recording lacks its work. \
             Record it while clients use it."
            ),
        ));
    }
    notes
}

fn dead<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = &'a Ending> {
    inputs.behavior.life.endings.iter().filter(|ending| ending.has_died())
}

/// Whether every run died, not counting hooks and health checks that exited normally.
fn have_all_died(inputs: &Inputs<'_>) -> bool {
    let is_declared = |program: &AbsPath| {
        let mut declared = inputs.baseline.commands.iter().filter_map(|it| it.words.first());
        declared.any(|word| file_name(word) == file_name(program.as_str()))
    };
    let is_beside_the_service = |ending: &Ending| {
        ending.stop_signal.is_none()
            && ending.exit == Exit::Status(0)
            && ending.program.as_ref().is_some_and(is_declared)
    };
    let mut survivors = inputs.behavior.life.endings.iter().filter(|ending| !ending.has_died());
    dead(inputs).next().is_some() && survivors.all(is_beside_the_service)
}

fn account(ending: &Ending) -> String {
    let how = match ending.exit {
        _ if ending.is_in_loader => "ends inside the loader, before the program's own code".into(),
        Exit::Status(status) => {
            format!("exits with status {status} before anything asks it to stop")
        }
        Exit::Killed(signal) => format!("is killed by {signal} before anything asks it to stop"),
        Exit::Unseen => "has no end".into(),
    };
    format!("the run in {} {how}", ending.citation.file.name)
}
