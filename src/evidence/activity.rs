//! Who did what: each line of descent among the workload's programs, with its acts.

use std::collections::BTreeMap;
use std::fmt;

use super::alarms::{self, Watch};
use super::summary::conceal;
use super::{Behavior, Citation, Sightings};

/// For each verb. More than this is a flood, which could hide the one act that matters.
const MOST_ACTS: usize = 1000;

/// The processes that ran one program, under the same parents and as one user.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Actor {
    /// Its parents, the eldest first, and then its own. Empty where the evidence does not say.
    /// A program that goes by several names, as busybox does, has a space and that name after its path.
    pub programs: Vec<String>,
    pub user: Option<u32>,
    /// Whether its program had taken a client by then, or was started by one that had.
    pub is_serving: bool,
}

/// The names are those of summaries, rules and review files, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Starts,
    /// A program whose standard input is a network connection.
    StartsOnSocket,
    /// It ran or loaded a file that the workload wrote, or one that exists only in memory.
    RunsOwn,
    Listens,
    Reaches,
    LooksUp,
    /// A Unix socket.
    Connects,
    /// A folder, as a grant would name it.
    Writes,
    /// A file that an alarm watches.
    Changes,
    /// A file that the workload had run or loaded.
    Replaces,
    /// A log that an alarm watches, which it removes or opens to write over.
    Erases,
    MakesSetuid,
    /// A file that an alarm watches.
    Reads,
    /// A capability's rule.
    Uses,
    /// A call that may be an item of its own.
    Calls,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Act {
    pub verb: Verb,
    /// The same from one recording to the next: ids and secrets in it are replaced.
    pub subject: String,
}

#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// Each act has one citation, whose subject ends in the call's flags.
    pub actors: BTreeMap<Actor, BTreeMap<Act, Sightings>>,
    /// Whether acts that an alarm could be about were too many to keep.
    pub is_partial: bool,
    sizes: BTreeMap<Verb, usize>,
}

/// "curl" of `/usr/bin/curl`, and "wget" of `/bin/busybox wget`.
pub fn program_name(program: &str) -> &str {
    program.rsplit(['/', ' ']).next().unwrap_or(program)
}

pub fn user_name(uid: u32) -> String {
    if uid == 0 { "root".into() } else { format!("uid {uid}") }
}

impl Actor {
    pub fn program(&self) -> Option<&str> {
        self.programs.last().map(String::as_str)
    }

    pub fn parents(&self) -> &[String] {
        self.programs.split_last().map_or(&[], |(_, parents)| parents)
    }

    /// " (root, while serving)", or nothing.
    pub fn terms(&self) -> String {
        let user = self.user.map(user_name);
        let serving = self.is_serving.then(|| "while serving".to_string());
        match Vec::from_iter(user.into_iter().chain(serving)).join(", ") {
            none if none.is_empty() => none,
            terms => format!(" ({terms})"),
        }
    }
}

/// "gunicorn > sh > curl (uid 1000, while serving)".
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.programs.iter().filter_map(|program| program.rsplit('/').next());
        match Vec::from_iter(names).join(" > ") {
            none if none.is_empty() => f.write_str("a program that the evidence does not name")?,
            chain => f.write_str(&chain)?,
        }
        f.write_str(&self.terms())
    }
}

impl Act {
    pub fn new(verb: Verb, subject: &str) -> Self {
        Self { verb, subject: conceal(subject) }
    }
}

impl Activity {
    pub fn each(&self) -> impl Iterator<Item = (&Actor, &Act, &Sightings)> {
        let all = self.actors.iter();
        all.flat_map(|(actor, acts)| acts.iter().map(move |(act, seen)| (actor, act, seen)))
    }

    /// Whether any evidence says which program did what.
    pub fn names_programs(&self) -> bool {
        self.actors.keys().any(|actor| !actor.programs.is_empty())
    }

    /// Whether one more act of this verb could change nothing that is not alarming already.
    pub(super) fn is_flooded(&self, verb: Verb) -> bool {
        self.is_partial && self.sizes.get(&verb).is_some_and(|size| *size >= MOST_ACTS)
    }

    pub(super) fn note(&mut self, actor: Actor, act: Act, succeeded: bool, citation: Citation) {
        self.add(
            actor,
            act,
            Sightings {
                count: 1,
                citations: vec![citation],
                succeeded,
                trusted: true,
                ..Sightings::default()
            },
        );
    }

    pub(super) fn add(&mut self, actor: Actor, act: Act, seen: Sightings) {
        if let Some(known) = self.actors.get_mut(&actor).and_then(|acts| acts.get_mut(&act)) {
            // An act that worked says more than an attempt.
            if seen.succeeded && !known.succeeded {
                *known = seen;
            }
            return;
        }
        let size = self.sizes.entry(act.verb).or_default();
        if *size < MOST_ACTS {
            *size += 1;
            self.actors.entry(actor).or_default().insert(act, seen);
        } else {
            self.is_partial |= alarms::is_about(act.verb);
        }
    }

    pub(super) fn forget(&mut self, act: &Act) {
        for _ in self.actors.values_mut().filter_map(|acts| acts.remove(act)) {
            self.sizes.entry(act.verb).and_modify(|size| *size -= 1);
        }
        self.actors.retain(|_, acts| !acts.is_empty());
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.is_partial |= other.is_partial;
        self.add_all(other.actors, |actor| actor);
    }

    /// For the acts of a first user who was not known at the time.
    pub(super) fn name_first_user(&mut self, uid: u32) {
        let unnamed: BTreeMap<_, _>;
        (unnamed, self.actors) = std::mem::take(&mut self.actors)
            .into_iter()
            .partition(|(actor, _)| actor.user.is_none());
        for act in unnamed.values().flat_map(BTreeMap::keys) {
            self.sizes.entry(act.verb).and_modify(|size| *size -= 1);
        }
        self.add_all(unnamed, |actor| Actor { user: Some(uid), ..actor });
    }

    fn add_all(
        &mut self,
        actors: impl IntoIterator<Item = (Actor, BTreeMap<Act, Sightings>)>,
        as_actor: impl Fn(Actor) -> Actor,
    ) {
        for (actor, acts) in actors {
            let actor = as_actor(actor);
            acts.into_iter().for_each(|(act, seen)| self.add(actor.clone(), act, seen));
        }
    }

    /// For evidence that names the file and not the program.
    pub(super) fn note_if_watched(
        &mut self,
        verb: Verb,
        path: &str,
        cite: impl FnOnce() -> Citation,
    ) {
        if alarms::watch(verb, path) != Watch::No {
            self.note(Actor::default(), Act::new(verb, path), true, cite());
        }
    }
}

impl Behavior {
    /// Gives the alarms something to judge in evidence that does not say who did what.
    pub(super) fn add_nameless_acts(&mut self) {
        let Self { activity, life, egress, writes, .. } = self;
        let programs =
            life.programs.iter().map(|(path, seen)| (Verb::Starts, path.to_string(), seen));
        let hosts =
            egress.iter().map(|(to, contact)| (Verb::Reaches, to.to_string(), &contact.seen));
        for (verb, subject, seen) in programs.chain(hosts) {
            if let Some(citation) = seen.citations.first() {
                activity.note(Actor::default(), Act::new(verb, &subject), true, citation.clone());
            }
        }
        for citation in writes.values().flat_map(|writes| &writes.seen.citations) {
            activity.note_if_watched(Verb::Changes, &citation.subject, || citation.clone());
        }
    }
}
