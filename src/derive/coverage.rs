//! Which phases of a life the recordings show, which they lack, and how to record those.

use std::collections::BTreeSet;

use strum::{Display, EnumIter, IntoEnumIterator};

use super::paths::foreseen::{contents, own_folders};
use super::phrases::{count, list};
use super::{Inputs, Item};
use crate::catalog::WorkloadClass;
use crate::evidence::{
    Behavior, Citation, Contents, Ending, Exit, Life, Ownership, Sightings, Signal,
};
use crate::posture::AbsPath;

const RECORD: &str = "record it with `strace -f -yy -s 4096 -o app.strace COMMAND`";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// Every phase, in the order of a life.
    pub phases: Vec<PhaseCoverage>,
    pub folders: Vec<UnwrittenFolder>,
}

/// A folder that the workload may write today, that no recording wrote, and that no item grants.
#[derive(Clone, Debug, PartialEq)]
pub struct UnwrittenFolder {
    pub path: AbsPath,
    pub ownership: Ownership,
    pub holds: Contents,
}

impl UnwrittenFolder {
    /// Why it is not assumed, as a clause.
    pub fn what(&self) -> String {
        let Ownership { uid, gid, mode } = self.ownership;
        let why = match self.holds {
            Contents::Nothing => "is empty, but is open to every user or lies inside a mount",
            Contents::Files => "holds files",
            Contents::Code => "is a place for code, settings or web pages",
        };
        format!("it {why} ({uid}:{gid}, mode {mode:o})")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Start,
    Work,
    Reload,
    #[strum(to_string = "log rotation")]
    LogRotation,
    Stop,
    #[strum(to_string = "second start")]
    SecondStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Showing {
    #[strum(to_string = "seen")]
    Seen,
    #[strum(to_string = "not seen")]
    NotSeen,
    /// Nothing says that the workload has the phase, or a trace cannot tell it from idling.
    #[strum(to_string = "no sign")]
    NoSign,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PhaseCoverage {
    pub phase: Phase,
    pub showing: Showing,
    /// What the recordings show of it, as a clause.
    pub what: String,
    /// What to do to record it, as a clause; none when it was seen.
    pub remedy: Option<String>,
    pub citations: Vec<Citation>,
}

impl Coverage {
    pub(super) fn of(inputs: &Inputs<'_>, items: &[Item]) -> Self {
        let life = &inputs.behavior.life;
        let cover = |phase: Phase| match phase {
            _ if life.endings.is_empty() => phase.not_seen("no trace shows it", RECORD),
            Phase::Start => start(life),
            Phase::Work => work(life, inputs.request.workload.class),
            Phase::Reload => signalled(phase, &[Signal::HUP], life),
            Phase::LogRotation => signalled(phase, &[Signal::USR1, Signal::USR2], life),
            Phase::Stop => stop(life),
            Phase::SecondStart => second_start(inputs.behavior),
        };
        Self {
            phases: Phase::iter().map(cover).collect(),
            folders: unwritten_folders(inputs, items),
        }
    }

    pub fn showing(&self, showing: Showing) -> impl Iterator<Item = &PhaseCoverage> {
        self.phases.iter().filter(move |phase| phase.showing == showing)
    }

    /// "seen: start, work and stop; not seen: reload and log rotation"
    pub fn summary(&self) -> String {
        let part = |showing| {
            let phases = list(self.showing(showing).map(|covered| covered.phase));
            (!phases.is_empty()).then(|| format!("{showing}: {phases}"))
        };
        let parts: Vec<_> =
            [Showing::Seen, Showing::NotSeen].into_iter().filter_map(part).collect();
        parts.join("; ")
    }
}

impl Phase {
    fn seen(self, what: impl Into<String>) -> PhaseCoverage {
        let (showing, what) = (Showing::Seen, what.into());
        PhaseCoverage { phase: self, showing, what, remedy: None, citations: Vec::new() }
    }

    fn not_seen(self, what: impl Into<String>, remedy: impl Into<String>) -> PhaseCoverage {
        PhaseCoverage { showing: Showing::NotSeen, remedy: Some(remedy.into()), ..self.seen(what) }
    }

    fn no_sign(self, what: impl Into<String>, remedy: impl Into<String>) -> PhaseCoverage {
        PhaseCoverage { showing: Showing::NoSign, ..self.not_seen(what, remedy) }
    }
}

impl PhaseCoverage {
    fn citing(self, seen: &Sightings) -> Self {
        Self { citations: Vec::from_iter(seen.citations.first().cloned()), ..self }
    }

    fn citing_end(self, ending: &Ending) -> Self {
        Self { citations: vec![ending.citation.clone()], ..self }
    }
}

fn unwritten_folders(inputs: &Inputs<'_>, items: &[Item]) -> Vec<UnwrittenFolder> {
    let granted =
        BTreeSet::from_iter(items.iter().filter_map(|item| Some(item.path()?.0.as_str())));
    let others = own_folders(inputs).filter(|(path, _)| {
        !items.is_empty() && !path.ancestors().any(|above| granted.contains(above))
    });
    others
        .map(|(path, folder)| {
            let holds = contents(path, folder);
            UnwrittenFolder { path: path.clone(), ownership: folder.ownership, holds }
        })
        .collect()
}

/// An entry point does other work on data that is there already, often with other capabilities.
fn second_start(Behavior { life, writes, .. }: &Behavior) -> PhaseCoverage {
    const AGAIN: &str =
        "start it again on the same data, into the same trace (`strace -A`), as the recorder does";
    let phase = Phase::SecondStart;
    // A health check runs again and again, and says nothing of its service.
    let is_a_job =
        !life.serves_clients() && life.endings.iter().all(|run| run.stop_signal.is_none());
    let again = if is_a_job && life.reruns.count > 0 { &life.reruns } else { &life.restarts };
    if again.count > 0 {
        phase.seen("it started again on the data of an earlier run").citing(again)
    } else if writes.values().any(|written| written.leaves_files) {
        phase.not_seen("it leaves files, and no run starts with existing data", AGAIN)
    } else {
        phase.no_sign("it leaves no files for a later start", AGAIN)
    }
}

fn start(life: &Life) -> PhaseCoverage {
    let from_the_start = || life.endings.iter().filter(|ending| ending.has_start);
    let came_up = from_the_start().find(|ending| !ending.has_died() || life.serves_clients());
    match (came_up, from_the_start().next()) {
        (Some(ending), _) => {
            let program = ending.program.as_ref().and_then(|it| life.programs.get_key_value(it));
            match program {
                Some((path, seen)) => Phase::Start.seen(format!("it starts {path}")).citing(seen),
                None => Phase::Start.seen("the trace begins with its program"),
            }
        }
        (None, Some(dead)) => Phase::Start
            .not_seen("the run died", "make it start, and record again")
            .citing_end(dead),
        (None, None) => Phase::Start.not_seen("the trace begins after the start", RECORD),
    }
}

fn work(life: &Life, class: Option<WorkloadClass>) -> PhaseCoverage {
    const EXERCISE: &str = "record again while clients use each of its features";
    let phase = Phase::Work;
    let finished =
        |ending: &&Ending| ending.exit == Exit::Status(0) && ending.stop_signal.is_none();
    if life.clients.count > 0 {
        let clients = count(life.clients.count as usize, "client");
        let what = format!("it served {clients}; a feature that none used does not show");
        phase.seen(what).citing(&life.clients)
    } else if life.serves_clients() {
        phase.not_seen("it listened, and no client came", EXERCISE).citing(&life.listened)
    } else if class == Some(WorkloadClass::WebService) {
        phase.not_seen("it is a web service, and never listened or accepted", EXERCISE)
    } else if let Some(ending) = life.endings.iter().find(finished) {
        phase.seen("it ran to its end; other input may take other paths").citing_end(ending)
    } else {
        let what = "it serves no clients and did not finish, so it may only have idled";
        phase.no_sign(what, "give it each kind of work while it is recorded")
    }
}

/// A phase that a signal begins. A handler is the only sign that the workload has it.
fn signalled(phase: Phase, signals: &[Signal], life: &Life) -> PhaseCoverage {
    let handled = || {
        let handler = |signal| life.signals_handled.get_key_value(signal);
        signals.iter().filter_map(handler)
    };
    let received = handled().find_map(|(signal, _)| life.signals_received.get_key_value(signal));
    match (received, handled().next()) {
        (Some((signal, seen)), _) => phase.seen(format!("it took {signal}")).citing(seen),
        (None, Some((signal, seen))) => {
            let names = list(handled().map(|(signal, _)| signal));
            let what = format!("it handles {names}, which never came");
            let remedy = format!(
                "cause a {phase} while it is recorded, as its manual says; often with `kill -s {} PID`",
                signal.to_string().trim_start_matches("SIG")
            );
            phase.not_seen(what, remedy).citing(seen)
        }
        (None, None) => phase.no_sign(
            match life
                .endings
                .iter()
                .find_map(|it| it.stop_signal.filter(|it| signals.contains(it)))
            {
                Some(signal) => format!("{signal} stops it"),
                None => format!("it sets no handler for {}", list(signals)),
            },
            format!(
                "if a command or a timer causes a {phase}, let that happen while it is recorded"
            ),
        ),
    }
}

fn stop(life: &Life) -> PhaseCoverage {
    let has_ended = |ending: &Ending| {
        !matches!(ending.exit, Exit::Unseen | Exit::Killed(Signal::KILL)) && !ending.has_died()
    };
    let stopped = (life.endings.iter().filter(|ending| has_ended(ending)))
        .find_map(|ending| Some((ending, ending.stop_signal?)));
    // Look for a run that did not end cleanly, so that a health check's exit is not taken for the service's.
    let cut_short = life.endings.iter().find(|ending| !has_ended(ending));
    match (stopped, cut_short) {
        (Some((ending, signal)), _) => {
            Phase::Stop.seen(format!("it stopped on {signal}")).citing_end(ending)
        }
        (None, Some(ending)) => {
            let remedy =
                "stop it as its runtime would (`kill -TERM PID`), and let strace end by itself";
            Phase::Stop.not_seen("it was never seen to stop in order", remedy).citing_end(ending)
        }
        (None, None) => PhaseCoverage {
            citations: life.endings.iter().map(|ending| ending.citation.clone()).collect(),
            ..Phase::Stop.seen("it exited by itself")
        },
    }
}
