//! The sign-off screen: what has changed in each workload and what nobody has read, and then one key for all.

use super::app::{App, Effect, Screen};
use super::position::Position;
use super::text::Paragraph;
use super::theme::Role;
use super::undo::{Judgement, Step, Terms};
use crate::derive::phrases::short_list;
use crate::derive::{Grouped, ItemId, whose};
use crate::project::Project;
use crate::review::{Briefing, Manner};

#[derive(Debug)]
pub struct SignOffScreen {
    /// Never empty.
    pub rows: Vec<Signing>,
    pub cursor: Position,
    /// What has to pass over the screen before anything is signed.
    pub briefing: Vec<Paragraph>,
    /// Drawing clears it, once every row of the briefing has been in sight.
    pub is_unread: bool,
    /// How many rows from the top have been, and how wide they were.
    pub read: (usize, u16),
    terms: Terms,
}

#[derive(Debug)]
pub struct Signing {
    pub workload: usize,
    pub is_ticked: bool,
    pub covers_rebuilds: bool,
    pub briefing: Briefing,
    fingerprint: String,
}

impl Signing {
    fn of(project: &Project, workload: usize, app: &App) -> Option<Self> {
        let (workspace, reviewer) = (project.get(workload)?, &app.reviewer.key);
        let assessment = workspace.assessment();
        let is_blocked =
            assessment.blockers(workspace.proposal()).any(|(item, _)| item.id != ItemId::SignOff);
        let item = workspace.proposal().item(&ItemId::SignOff).filter(|_| !is_blocked)?;
        let own = workspace.review().sign_offs().rfind(|sign_off| sign_off.author == *reviewer);
        Some(Self {
            workload,
            is_ticked: true,
            covers_rebuilds: assessment.terms.allows_rebuilds
                && own.is_some_and(|own| own.manner() == Manner::WithRebuilds),
            briefing: workspace.briefing(reviewer),
            fingerprint: assessment.fingerprint(item),
        })
    }
}

impl App {
    pub fn begin_sign_off(&mut self, project: &Project, workloads: &[usize], terms: Terms) {
        let rows =
            Vec::from_iter(workloads.iter().filter_map(|at| Signing::of(project, *at, self)));
        self.popup = None;
        if rows.is_empty() {
            self.show(Screen::List);
            return self.say(Role::Warning, self.what_the_sign_off_waits_for(project));
        }
        let named = rows.iter().map(|row| (project.name_of(row.workload), &row.briefing));
        let briefing = briefing(named.collect());
        self.show(Screen::SignOff(SignOffScreen {
            rows,
            cursor: Position::default(),
            briefing,
            is_unread: true,
            read: (0, 0),
            terms,
        }));
    }

    pub fn what_the_sign_off_waits_for(&self, project: &Project) -> String {
        let blockers = project.get(self.current).into_iter().flat_map(|one| {
            let others = one
                .assessment()
                .blockers(one.proposal())
                .filter(|(item, _)| item.id != ItemId::SignOff);
            others.map(|(item, status)| {
                if status.is_open() {
                    item.id.label()
                } else {
                    format!("{} ({status})", item.id.label())
                }
            })
        });
        format!(
            "The sign-off{} waits for {}.",
            project.whereabouts(self.current),
            short_list(blockers)
        )
    }

    pub fn tick(&mut self) {
        if let Screen::SignOff(screen) = &mut self.screen {
            screen.rows[screen.cursor.at].is_ticked ^= true;
        }
    }

    /// For the selected workload, or with `is_for_all` for each.
    pub fn tick_rebuilds(&mut self, project: &Project, is_for_all: bool) {
        let Screen::SignOff(SignOffScreen { rows, cursor, .. }) = &mut self.screen else { return };
        if !project.policy.terms.allows_rebuilds {
            return self.say(Role::Warning, "The policy lets no sign-off cover rebuilds.");
        }
        let rows = if is_for_all { &mut rows[..] } else { &mut rows[cursor.at..=cursor.at] };
        let covers = !rows.iter().all(|row| row.covers_rebuilds);
        rows.iter_mut().for_each(|row| row.covers_rebuilds = covers);
    }

    /// Turns to the first row that has not been shown, until there is none.
    pub fn confirm_sign_off(&mut self) -> Option<Effect> {
        let Screen::SignOff(screen) = &self.screen else { return None };
        if screen.is_unread {
            self.scroll.at = screen.read.0.saturating_sub(1);
        } else if screen.rows.iter().any(|row| row.is_ticked) {
            return Some(Effect::SignOff);
        } else {
            self.say(Role::Warning, "No workload is ticked.");
        }
        None
    }

    /// The ticked sign-offs. If one is no longer as the screen showed it, the screen starts again.
    pub fn sign_offs_as_shown(&mut self, project: &Project) -> Option<Step> {
        let Screen::SignOff(screen) = &self.screen else { return None };
        let ticked = || screen.rows.iter().filter(|row| row.is_ticked);
        let is_as_shown = |row: &Signing| {
            let now = Signing::of(project, row.workload, self);
            now.is_some_and(|now| {
                now.fingerprint == row.fingerprint && now.briefing.notes == row.briefing.notes
            })
        };
        if !ticked().all(is_as_shown) {
            let (workloads, terms) =
                (Vec::from_iter(ticked().map(|row| row.workload)), screen.terms.clone());
            self.begin_sign_off(project, &workloads, terms);
            self.say(
                Role::Warning,
                "The review has just changed, so nothing was signed. Read it again.",
            );
            return None;
        }
        let judgement = |row: &Signing| {
            let address = (row.workload, ItemId::SignOff);
            let mut judgement =
                Judgement::new(project, &address, &self.reviewer.key, screen.terms.kind)?
                    .on(&screen.terms);
            if row.covers_rebuilds {
                judgement.word.verdict.manner = Manner::WithRebuilds;
            }
            Some(judgement)
        };
        Some(Step::Verdicts(ticked().filter_map(judgement).collect()))
    }
}

/// Each change and each note once, with the workloads that have it.
pub fn briefing(all: Vec<(String, &Briefing)>) -> Vec<Paragraph> {
    let told = |texts: &dyn Fn(&Briefing) -> Vec<String>, label: &str, role| {
        let each = all.iter().map(|(name, briefing)| (Some(name.as_str()), texts(briefing)));
        let tell = |(at, (text, names)): (usize, (&String, &[String]))| {
            let text = match names.len() {
                _ if all.len() == 1 => text.clone(),
                size if size == all.len() => format!("all {size} workloads: {text}"),
                _ => format!("{}: {text}", whose(names)),
            };
            Paragraph::labelled(if at == 0 { label } else { "·" }, role, text)
        };
        Vec::from_iter(Grouped::from_iter(each).iter().enumerate().map(tell))
    };
    let changes = told(&|one| one.changes.clone().unwrap_or_default(), "Changed", Role::Heading);
    [changes, told(&|one| one.notes.clone(), "Notes", Role::Text)].concat()
}
