//! What the workload runs and listens on. Neither is a grant, and a reviewer judges both.

use std::collections::{BTreeMap, BTreeSet};

use super::phrases::short_list;
use super::{Basis, BehaviorPart, Cause, Grant, Inputs, Item, ItemId, Note, NoteId};
use crate::evidence::{Activity, Sightings, SourceKind, Verb, user_name};

/// A line of the process tree.
#[derive(Clone, Debug)]
pub struct Process {
    /// How many parents stand above it.
    pub depth: usize,
    /// Empty where the evidence does not say.
    pub program: String,
    pub acts: Vec<Cause>,
}

pub fn items(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Vec<Item> {
    let behavior = inputs.behavior;
    let has_trace = behavior.sources.iter().any(|source| source.kind == SourceKind::Trace);
    if inputs.has_recording() && !behavior.activity.names_programs() {
        let remedy = match has_trace && !behavior.life.programs.is_empty() {
            true => "run `sandbox-harden distill` on the raw recordings again, or record again",
            false => "add a trace from the workload's start",
        };
        notes.push(Note::new(NoteId::ProgramsUnknown, format!(
            "Which program did what is not recorded, so most alarms cannot be raised. To settle it: {remedy}."
        )));
    }
    let starts = behavior.activity.each().filter(|(_, act, _)| act.verb == Verb::Starts);
    let programs = starts.map(|(_, act, seen)| (act.subject.clone(), seen));
    let listeners = behavior.listeners.iter().map(|(at, seen)| (at.to_string(), seen));
    let both = [
        item(BehaviorPart::Programs, "runs", programs),
        item(BehaviorPart::Listeners, "listens on", listeners),
    ];
    both.into_iter().flatten().collect()
}

/// `verb` is part of each cause, so its spelling is frozen.
fn item<'a>(
    part: BehaviorPart,
    verb: &str,
    all: impl Iterator<Item = (String, &'a Sightings)>,
) -> Option<Item> {
    let (mut subjects, mut seen) = (BTreeSet::new(), Sightings::default());
    for (subject, sightings) in all {
        subjects.insert(subject);
        seen.merge(sightings);
    }
    let reason = format!("it {verb} {}", short_list(&subjects));
    (!subjects.is_empty()).then(|| Item {
        causes: subjects.iter().map(|subject| format!("{verb} {subject}")).collect(),
        avoid: "change the workload, and record it again with --fresh".into(),
        cautions: vec!["It grants nothing, and is asked again when the list grows.".into()],
        seen,
        ..Item::new(ItemId::Behavior(part), Grant::Plain, Basis::Observed, reason)
    })
}

/// Each program below its parent.
pub fn tree(activity: &Activity) -> Vec<Process> {
    let mut lines = BTreeMap::<&[String], Vec<Cause>>::new();
    for (actor, act, seen) in activity.each() {
        for length in 1..actor.programs.len() {
            lines.entry(&actor.programs[..length]).or_default();
        }
        lines.entry(&actor.programs).or_default().push(Cause::new(actor, act, seen));
    }
    let process = |(line, acts): (&[String], _)| Process {
        depth: line.len().saturating_sub(1),
        program: line.last().cloned().unwrap_or_default(),
        acts,
    };
    lines.into_iter().map(process).collect()
}

impl BehaviorPart {
    /// The one that lists acts of this kind.
    pub(super) fn listing(verb: Verb) -> Option<Self> {
        match verb {
            Verb::Starts => Some(Self::Programs),
            Verb::Listens => Some(Self::Listeners),
            _ => None,
        }
    }
}

impl Process {
    /// "root and uid 33".
    pub fn users(&self) -> String {
        let users = BTreeSet::from_iter(self.acts.iter().filter_map(|cause| cause.actor.user));
        short_list(users.into_iter().map(user_name))
    }

    /// What it listens on, reaches, writes and so on, each under a word.
    pub fn deeds(&self) -> Vec<(&'static str, BTreeSet<&str>)> {
        let kinds: [(_, &[Verb]); 5] = [
            ("listens on", &[Verb::Listens]),
            ("reaches", &[Verb::Reaches, Verb::Connects]),
            ("writes", &[Verb::Writes, Verb::Changes, Verb::Replaces, Verb::Erases]),
            ("reads", &[Verb::Reads]),
            ("runs its own", &[Verb::RunsOwn]),
        ];
        let subjects = |verbs: &[Verb]| {
            let acts = self.acts.iter().filter(|cause| verbs.contains(&cause.act.verb));
            BTreeSet::from_iter(acts.map(|cause| cause.act.subject.as_str()))
        };
        let deeds = kinds.into_iter().map(|(word, verbs)| (word, subjects(verbs)));
        deeds.filter(|(_, subjects)| !subjects.is_empty()).collect()
    }

    /// "/usr/sbin/nginx as root: listens on …".
    pub fn in_words(&self) -> String {
        let part =
            |lead: &str, text: String| if text.is_empty() { text } else { format!("{lead}{text}") };
        format!("{}{}{}", self.program, part(" as ", self.users()), part(": ", self.summary()))
    }

    /// Each kind of deed as a clause, such as "listens on 0.0.0.0:80/tcp".
    pub fn clauses(&self) -> impl Iterator<Item = String> {
        self.deeds().into_iter().map(|(word, subjects)| format!("{word} {}", short_list(subjects)))
    }

    /// Its deeds in one line.
    pub fn summary(&self) -> String {
        Vec::from_iter(self.clauses()).join("; ")
    }
}
