//! The outer loop's dealings with files: recording, saving, exporting and reading trace lines.

use std::path::Path;
use std::time::SystemTime;

use crossterm::event::Event;

use super::app::{App, Control, Effect, Popup, Question, Screen};
use super::history::{Direction, Judgement, Step};
use super::keys::{self, Action};
use super::text::{Paragraph, capitalised};
use super::theme::Role;
use crate::derive::phrases::{count, sentence};
use crate::derive::{Change, ItemId};
use crate::evidence;
use crate::input::Error;
use crate::posture::RiskLevel;
use crate::review::{Refusal, Status, Verb};
use crate::workspace::{Recorded, Verdict, Workspace};

const LINES_AROUND_A_CITATION: u64 = 12;

/// The screen's state with the files behind it: the whole workbench but the terminal.
pub struct Workbench {
    pub app: App,
    pub workspace: Workspace,
}

impl Workbench {
    pub fn new(workspace: Workspace, reviewer: String) -> Self {
        Self { app: App::new(&workspace, reviewer), workspace }
    }

    /// Gives back what only the terminal can do.
    pub fn handle(&mut self, event: Event, now: SystemTime) -> Option<Control> {
        let done = match self.app.handle(&self.workspace, event)? {
            Effect::Terminal(control) => return Some(control),
            Effect::Apply(step, direction) => self.apply(step, direction, now),
            Effect::Note(item, text) => self.note(item, text, now),
            Effect::Save => {
                self.save();
                Ok(())
            }
            Effect::Export { is_confirmed } => self.export(is_confirmed),
        };
        self.app.sync(&self.workspace);
        if let Err(refusal) = done {
            self.app.refuse(refusal.error());
        }
        None
    }

    /// Takes in what other reviewers wrote, and says whether the screen has changed.
    pub fn refresh(&mut self) -> bool {
        if self.app.holds_still() {
            return false;
        }
        let refreshed = self.workspace.refresh();
        let has_news = refreshed == Ok(true);
        let error = refreshed.err();
        let has_changed = has_news || error != self.app.read_error;
        self.app.read_error = error;
        if has_news {
            self.app.sync(&self.workspace);
            self.app.say(Role::Heading, "Updated from the review file.");
        }
        has_changed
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
                let (target, output) = screen.choice();
                // Reading a pipe or a device could wait for ever.
                let can_be_read = output.is_file() || output.is_dir();
                let previous = can_be_read.then(|| self.workspace.previous_export(*target, output));
                screen.fill(self.workspace.preview(*target), previous.flatten());
            }
            _ => {}
        }
    }

    pub fn save(&mut self) {
        self.app.save_error = self.workspace.save().err();
        if self.app.save_error.is_none() {
            self.app.say(Role::Good, "Everything is saved.");
        }
    }

    fn note(&mut self, item: ItemId, text: String, now: SystemTime) -> Result<(), Refusal> {
        let told = format!("Noted on {}.", item.label());
        let verdict = Verdict { item, verb: Verb::Note, note: Some(text) };
        let recorded = self.workspace.record(&self.app.reviewer, &[verdict], now)?;
        self.acknowledge(recorded, Paragraph::new(Role::Good, told));
        Ok(())
    }

    fn apply(&mut self, step: Step, direction: Direction, now: SystemTime) -> Result<(), Refusal> {
        let risk_before = self.workspace.assessment().risk.level;
        let recorded = self.record(&step, direction, now)?;
        self.app.sync(&self.workspace);
        if let Some(id) = item_to_show(&step, direction) {
            self.app.go_to(&self.workspace, &id);
        }
        let told = self.describe(&step, direction, risk_before);
        self.acknowledge(recorded, told);
        self.app.history().remember(step, direction);
        Ok(())
    }

    fn record(
        &mut self,
        step: &Step,
        direction: Direction,
        now: SystemTime,
    ) -> Result<Recorded, Refusal> {
        let Self { app: App { reviewer, .. }, workspace } = self;
        if let Some(id) = step.outdated_item(workspace).filter(|_| direction != Direction::Do) {
            let problem = format!("{} has changed since that verdict", id.label());
            return Err(Error::new(problem, "judge it as it is now").into());
        }
        let verdicts: Vec<_> = match (step, direction) {
            (Step::Amendment { change, .. }, Direction::Undo) => {
                return workspace.retract(reviewer, change.clone(), now);
            }
            (Step::Amendment { change, reason }, _) => {
                return workspace.amend(reviewer, change.clone(), reason, now);
            }
            (Step::Verdicts(all), Direction::Undo) => {
                all.iter().flat_map(Judgement::reversal).collect()
            }
            (Step::Verdicts(all), _) => all.iter().map(|one| one.verdict.clone()).collect(),
        };
        workspace.record(reviewer, &verdicts, now)
    }

    fn acknowledge(&mut self, recorded: Recorded, mut told: Paragraph) {
        if recorded.had_secret {
            told.role = Role::Warning;
            told.text.push_str(" A token-shaped value was replaced with [redacted].");
        }
        self.app.popup = None;
        self.app.message = Some(told);
        self.app.save_error = recorded.save_error;
    }

    fn describe(&self, step: &Step, direction: Direction, risk_before: RiskLevel) -> Paragraph {
        let mut told = match step {
            Step::Amendment { change, .. } if direction == Direction::Undo => {
                Paragraph::new(Role::Text, format!("Took back: {change}."))
            }
            Step::Amendment { change, .. } => {
                Paragraph::new(Role::Good, capitalised(&format!("{change}.")))
            }
            Step::Verdicts(judgements) => self.describe_verdicts(judgements, direction),
        };
        let risk = self.workspace.assessment().risk.level;
        if risk != risk_before {
            told.text.push_str(&format!(" The risk is now {risk}."));
        }
        told
    }

    fn describe_verdicts(&self, judgements: &[Judgement], direction: Direction) -> Paragraph {
        let (next, export) = (keys::name(Action::NextOpen), keys::name(Action::ShowExport));
        let onward = match self.app.overview.whole.open {
            _ if self.app.overview.is_approved => {
                format!(" The profile is approved: {export} exports it.")
            }
            0 => String::new(),
            open => format!(" {open} open: {next} goes to the next."),
        };
        let is_undo = direction == Direction::Undo;
        let ([one], Some((item, status))) = (judgements, self.app.item(&self.workspace)) else {
            let done = if is_undo { "Undone: the verdicts on" } else { "Accepted" };
            return Paragraph::new(
                Role::Good,
                format!("{done} {}.{onward}", count(judgements.len(), "item")),
            );
        };
        let label = item.id.label();
        let text = match (one.verdict.verb, status) {
            _ if is_undo => format!("Undone: {label} is {status}."),
            (Verb::Withdraw, _) => format!("Withdrawn: {label} is {status}."),
            (_, Status::Disputed) => {
                format!("Disputed: no export until a verdict on {label} changes.")
            }
            (Verb::Reject, _) => {
                format!("Rejected {label}. Without it, {}", sentence(&item.breaks))
            }
            (_, Status::Accepted | Status::Relaxed) => {
                capitalised(&format!("{status} {label}.{onward}"))
            }
            _ => format!("Recorded; {label} needs another reviewer too.{onward}"),
        };
        Paragraph::new(status.into(), text)
    }

    fn export(&mut self, is_confirmed: bool) -> Result<(), Refusal> {
        let Screen::Export(screen) = &mut self.app.screen else { return Ok(()) };
        let (target, output) = screen.choice().clone();
        screen.content = None;
        if self.workspace.refresh()? {
            let problem = "another reviewer has just changed the review, so nothing was written";
            return Err(Error::new(problem, "look at the preview again").into());
        }
        self.workspace.preview(target)?;
        let unfinished = match self.workspace.require_approval() {
            Err(Refusal::Gate(error)) => Some(error.problem),
            other => other.map(|()| None)?,
        };
        if let Some(question) =
            question_before_export(&output, unfinished.as_deref()).filter(|_| !is_confirmed)
        {
            self.app.pop_up(Popup::Question(question));
            return Ok(());
        }
        self.workspace.export(target, &output, unfinished.is_some())?;
        let draft = if unfinished.is_some() { "a draft to " } else { "" };
        self.app.say(Role::Good, format!("Wrote {draft}{}", output.display()));
        if !self.app.exports.contains(&output) {
            self.app.exports.push(output);
        }
        Ok(())
    }
}

fn question_before_export(output: &Path, unfinished: Option<&str>) -> Option<Question> {
    let title = match (unfinished, output.exists()) {
        (None, false) => return None,
        (None, true) => "Overwrite?",
        (Some(_), false) => "Write a draft?",
        (Some(_), true) => "Overwrite with a draft?",
    };
    let exists = output.exists().then(|| format!("{} exists already.", output.display()));
    let draft = unfinished
        .map(|why| format!("{} A draft is not for deployment.", capitalised(&sentence(why))));
    let body =
        exists.into_iter().chain(draft).map(|text| Paragraph::new(Role::Text, text)).collect();
    Some(Question { title: title.into(), body, on_yes: Effect::Export { is_confirmed: true } })
}

/// Where the cursor goes, so that the reviewer sees what the step did.
fn item_to_show(step: &Step, direction: Direction) -> Option<ItemId> {
    match step {
        Step::Verdicts(judgements) => match judgements.as_slice() {
            [one] => Some(one.verdict.item.clone()),
            _ => None,
        },
        Step::Amendment { change, .. } => match change {
            _ if direction == Direction::Undo => Some(change.subject()),
            Change::Narrow { to, .. } => to.first().cloned().map(ItemId::Path),
            Change::NameHost { host, name } => {
                Some(ItemId::Host(host.with_host(name.parse().ok()?)))
            }
            Change::Add(_) | Change::Store { .. } | Change::DropSet(_) => Some(change.subject()),
        },
    }
}
