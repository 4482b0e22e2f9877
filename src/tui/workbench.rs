//! The screen's state with the files behind it, and the effects that the outer loop carries out on both.

use std::path::Path;
use std::time::SystemTime;

use crossterm::event::Event;

use super::app::{App, Control, Effect, Reviewer, Screen};
use super::exporting;
use super::queue::Address;
use super::rows::Row;
use super::text::Paragraph;
use super::theme::Role;
use super::undo::{Direction, Judgement, Step, Word, on_one_row};
use super::watching::Watch;
use crate::derive::{Change, ItemId};
use crate::evidence;
use crate::input::{Error, Result};
use crate::project::Project;
use crate::review::{Refusal, Signer, VerdictKind};
use crate::workspace::{Recorded, Verdict, Workspace};

/// The screen's state with the files behind it: the whole workbench but the terminal.
pub struct Workbench {
    pub app: App,
    pub project: Project,
    pub watch: Watch,
    signers: Vec<(String, Signer)>,
}

const LINES_AROUND_A_CITATION: u64 = 12;

impl Workbench {
    pub fn new(project: Project, reviewer: String) -> Self {
        Self {
            app: App::new(&project, reviewer),
            watch: Watch::on(&project),
            project,
            signers: Vec::new(),
        }
    }

    /// Gives back what only the terminal can do.
    pub fn handle(&mut self, event: Event, now: SystemTime) -> Option<Control> {
        let done = match self.app.handle(&self.project, event, now) {
            None => Ok(()),
            Some(Effect::Terminal(control)) => return Some(control),
            Some(Effect::Apply(step, direction)) => self.apply(step, direction, now),
            Some(Effect::Note(items, text)) => self.note(items, text, now),
            Some(Effect::SignOff) => self.sign_off(now),
            Some(Effect::Pass(name, key)) => self.pass(name, key.as_deref()),
            Some(Effect::Save) => {
                self.save();
                Ok(())
            }
            Some(Effect::Export { is_confirmed }) => self.export(is_confirmed),
        };
        self.app.sync(&self.project);
        if let Err(refusal) = done {
            self.app.refuse(refusal.error());
        }
        // A save takes in what others wrote meanwhile.
        self.announce(false);
        None
    }

    /// Fetches what the next frame lacks. Coming once a frame, it skips what a held key passes over.
    pub fn prepare_frame(&mut self) {
        match &mut self.app.screen {
            Screen::Evidence(screen) if screen.excerpt.is_none() => {
                let citation = screen.citations.get(screen.cursor.at);
                screen.excerpt =
                    citation.map(|one| evidence::excerpt(one, LINES_AROUND_A_CITATION));
            }
            Screen::Export(screen) if screen.content.is_none() => {
                screen.content = Some(exporting::content(screen, &self.project));
            }
            _ => {}
        }
    }

    pub fn save(&mut self) {
        self.app.save_error = self.project.try_each(Workspace::save);
        if self.app.save_error.is_none() {
            self.app.say(Role::Good, "Everything is saved.");
        }
    }

    /// Sets the signing key for this reviewer in every workload. Reviewers with other names do not get it.
    pub fn sign_as(&mut self, name: &str, signer: &Signer) {
        self.signers.push((name.into(), signer.clone()));
        self.sign_in_every_workload();
    }

    pub fn sign_in_every_workload(&mut self) {
        for workspace in self.project.members.iter_mut().flat_map(|member| &mut member.workspace) {
            self.signers.iter().for_each(|(name, signer)| workspace.sign_as(name, signer.clone()));
        }
    }

    fn sign_off(&mut self, now: SystemTime) -> Result<(), Refusal> {
        self.catch_up()?;
        let Some(step) = self.app.sign_offs_as_shown(&self.project) else { return Ok(()) };
        self.app.show(Screen::List);
        self.apply(step, Direction::Do, now)
    }

    fn pass(&mut self, name: String, key: Option<&Path>) -> Result<(), Refusal> {
        if let Some(key) = key {
            self.sign_as(&name, &Signer::from_file(key)?);
        }
        let previous = std::mem::replace(&mut self.app.reviewer, Reviewer::named(name));
        let signs = |one: &Reviewer| self.project.readable().any(|(_, to)| to.signs_for(&one.key));
        let (role, signing) = match (signs(&previous), signs(&self.app.reviewer)) {
            (_, true) => (Role::Good, ", and signs"),
            (true, false) => (Role::Warning, ", and has no key: these verdicts are not signed"),
            (false, false) => (Role::Good, ""),
        };
        let text = format!("{} has the keyboard{signing}.", self.app.reviewer.name);
        self.app.previous_reviewer = Some(previous.name);
        self.acknowledge(false, Paragraph::new(role, text));
        Ok(())
    }

    fn note(&mut self, items: Vec<Address>, text: String, now: SystemTime) -> Result<(), Refusal> {
        let told = Paragraph::new(Role::Good, format!("Noted on {}.", self.app.subject()));
        let word = |(workload, item)| Word {
            workload,
            verdict: Verdict::new(item, VerdictKind::Note, Some(text.clone())),
            until: None,
        };
        let had_secret = self.record_words(items.into_iter().map(word).collect(), now)?;
        self.acknowledge(had_secret, told);
        Ok(())
    }

    fn apply(&mut self, step: Step, direction: Direction, now: SystemTime) -> Result<(), Refusal> {
        if step.is_bulk() && direction != Direction::Undo {
            self.catch_up()?;
            if let Some(id) =
                step.outdated_item(&self.project).or(step.contested_item(&self.project))
            {
                self.app.popup = None;
                let problem = format!(
                    "{} has just changed or been rejected, so nothing was accepted",
                    id.label()
                );
                return Err(Error::new(problem, "look at the queue as it is now").into());
            }
        }
        let subject = item_to_show(&step, direction);
        let at = subject.as_ref().map_or(self.app.current, |(at, _)| *at);
        let risk_of = |all: &Project| all.get(at).map(|one| one.assessment().risk.level);
        let risk_before = risk_of(&self.project);
        let had_secret = self.record(&step, direction, now)?;
        self.app.sync(&self.project);
        let is_on_a_set = at == self.app.current && matches!(self.app.row(), Some(Row::Set(_)));
        if let Some((at, id)) =
            subject.as_ref().filter(|(_, id)| !is_on_a_set || *id != ItemId::Margin)
        {
            self.app.reveal(&self.project, *at, id);
        }
        let mut told = self.app.describe(&self.project, &step, direction);
        if let Some(risk) = risk_of(&self.project).filter(|risk| Some(*risk) != risk_before) {
            let whereabouts = self.project.whereabouts(at);
            told.text.push_str(&format!(" The risk{whereabouts} is now {risk}."));
        }
        self.acknowledge(had_secret, told);
        if direction == Direction::Do && step.decides() {
            self.app.move_on(&self.project);
        }
        self.app.history().remember(step, direction);
        Ok(())
    }

    /// Records a step. Returns whether a token-shaped value in a note was replaced.
    fn record(
        &mut self,
        step: &Step,
        direction: Direction,
        now: SystemTime,
    ) -> Result<bool, Refusal> {
        if let Some(id) = step.outdated_item(&self.project).filter(|_| direction != Direction::Do) {
            let problem = format!("{} has changed since that verdict", id.label());
            return Err(Error::new(problem, "judge it as it is now").into());
        }

        let words = match (step, direction) {
            (Step::Amendment { workload, change, .. }, Direction::Undo)
            | (Step::Retraction { workload, change, .. }, Direction::Do | Direction::Redo) => {
                return self.write(*workload, |to, name| to.retract(name, change.clone(), now));
            }
            (
                Step::Amendment { workload, change, reason }
                | Step::Retraction { workload, change, reason },
                _,
            ) => {
                return self
                    .write(*workload, |to, name| to.amend(name, change.clone(), reason, now));
            }
            (Step::Verdicts(all), Direction::Undo) => {
                all.iter().flat_map(Judgement::reversal).collect()
            }
            (Step::Verdicts(all), _) => all.iter().map(|one| one.word.clone()).collect(),
        };
        self.record_words(words, now)
    }

    /// One write for each workload. A refusal stops it, and says how far it came.
    fn record_words(&mut self, mut words: Vec<Word>, now: SystemTime) -> Result<bool, Refusal> {
        words.sort_by_key(|word| word.workload);
        let mut had_secret = false;
        for batch in words.chunk_by(|a, b| (a.workload, a.until) == (b.workload, b.until)) {
            let Word { workload, until, .. } = batch[0];
            let verdicts: Vec<_> = batch.iter().map(|word| word.verdict.clone()).collect();
            let recorded = self.write(workload, |to, name| to.record(name, &verdicts, until, now));
            had_secret |= match recorded {
                Err(refusal) if workload != words[0].workload => {
                    let Error { problem, remedy, .. } = refusal.error();
                    let name = self.project.name_of(workload);
                    let problem =
                        format!("recorded only in the workloads before {name}: {problem}");
                    return Err(Error::new(problem, remedy).into());
                }
                outcome => outcome?,
            };
        }
        Ok(had_secret)
    }

    fn write(
        &mut self,
        workload: usize,
        act: impl FnOnce(&mut Workspace, &str) -> Result<Recorded, Refusal>,
    ) -> Result<bool, Refusal> {
        let Some(workspace) = self.project.get_mut(workload) else { return Ok(false) };
        let recorded = act(workspace, &self.app.reviewer.name)?;
        // Keep an earlier save error while any workload still has unsaved events.
        let earlier = self.app.save_error.take().filter(|_| self.project.unsaved() > 0);
        self.app.save_error = recorded.save_error.or(earlier);
        Ok(recorded.had_secret)
    }

    fn acknowledge(&mut self, had_secret: bool, mut told: Paragraph) {
        if had_secret {
            told.role = Role::Warning;
            told.text.push_str(" A token-shaped value was replaced with [redacted].");
        }
        self.app.popup = None;
        self.app.message = Some(told);
    }
}

/// Where the cursor goes, so that the reviewer sees what the step did.
fn item_to_show(step: &Step, direction: Direction) -> Option<(usize, ItemId)> {
    let (workload, change) = match step {
        Step::Verdicts(judgements) => {
            return on_one_row(judgements).map(|one| (one.word.workload, one.item().clone()));
        }
        Step::Amendment { workload, change, .. } | Step::Retraction { workload, change, .. } => {
            (*workload, change)
        }
    };
    let id = match change {
        _ if direction == Direction::Undo => change.subject(),
        Change::Narrow { to, .. } => ItemId::Path(to.first()?.clone()),
        Change::NameHost { host, name } => ItemId::Host(host.with_host(name.parse().ok()?)),
        Change::Add(_) | Change::Store { .. } | Change::DropSet(_) => change.subject(),
    };
    Some((workload, id))
}
