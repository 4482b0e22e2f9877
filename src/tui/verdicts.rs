//! From a key that judges or amends to the effect that records it.

use super::app::{App, Effect, Popup, Question, Screen};
use super::form::{Amending, Form, Purpose};
use super::history::{Direction, Judgement, Step};
use super::keys::{self, Action};
use super::rows::{Row, View};
use super::text::Paragraph;
use super::theme::Role;
use crate::derive::phrases::count;
use crate::derive::{Item, ItemId, Storage};
use crate::input::{Error, Result};
use crate::posture::{Axis, Host};
use crate::review::{Verb, reviewer_name};
use crate::workspace::Workspace;

impl App {
    /// The selected item; on another row, says why there is nothing to judge.
    fn item_to_judge<'a>(&mut self, workspace: &'a Workspace) -> Option<&'a Item> {
        let item = self.item(workspace).map(|(item, _)| item);
        if item.is_none() {
            let why = match self.row() {
                Some(Row::Family(_) | Row::Call(_)) => "Ordinary calls are judged as one allowlist",
                _ => "This row takes no verdict",
            };
            let next = keys::name(Action::NextOpen);
            self.say(Role::Warning, format!("{why}; {next} goes to the next open item."));
        }
        item
    }

    /// Sets a stance and never toggles one, so a held key does no harm.
    pub fn judge(&mut self, workspace: &Workspace, verb: Verb) -> Option<Effect> {
        let item = self.item_to_judge(workspace)?;
        let label = item.id.label();
        let notice = match (verb, workspace.stance_of(&self.reviewer, item), &item.conflict) {
            (Verb::Withdraw, None, _) => format!("You have no verdict on {label}."),
            (_, Some(stance), _) if stance.verb() == Some(verb) => {
                format!("You have {} {label} already.", stance.describe())
            }
            (Verb::Accept, _, Some(conflict)) => format!(
                "Withheld: {conflict}. {} confirms that; {} relaxes it, with a reason.",
                keys::name(Action::Reject),
                keys::name(Action::Relax)
            ),
            _ => return Some(self.verdict(workspace, item, verb, None)),
        };
        self.say(Role::Warning, notice);
        None
    }

    fn verdict(
        &self,
        workspace: &Workspace,
        item: &Item,
        verb: Verb,
        note: Option<String>,
    ) -> Effect {
        let judgement = Judgement::new(workspace, &self.reviewer, item, verb, note);
        Effect::Apply(Step::Verdicts(vec![judgement]), Direction::Do)
    }

    pub fn begin_note(&mut self, workspace: &Workspace) {
        if let Some(item) = self.item_to_judge(workspace) {
            self.open_form(Purpose::Note(item.id.clone()), "");
        }
    }

    pub fn begin_relax(&mut self, workspace: &Workspace) {
        match self.item_to_judge(workspace) {
            Some(item) if item.conflict.is_some() => {
                self.open_form(Purpose::Relax(item.id.clone()), "")
            }
            Some(_) => {
                self.say(Role::Warning, "Nothing forbids this item, so there is nothing to relax.")
            }
            None => {}
        }
    }

    pub fn begin_amendment(&mut self) {
        match self.selected_id.clone() {
            Some(ItemId::Path(path)) => {
                let start = format!("{}/", path.as_str().trim_end_matches('/'));
                self.open_form(Purpose::Amend(Amending::Narrow(path)), &start);
            }
            Some(ItemId::Host(host)) if matches!(host.host, Host::Network(_)) => {
                self.open_form(Purpose::Amend(Amending::NameHost(host)), "");
            }
            _ => self.say(Role::Warning, "Select a path to narrow, or an address to name."),
        }
    }

    pub fn begin_storage_switch(&mut self, workspace: &Workspace) {
        let Some((path, grant)) = self.item(workspace).and_then(|(item, _)| item.path()) else {
            return self.say(Role::Warning, "Select a path to mark as scratch or data.");
        };
        let other = if grant.storage == Storage::Data { Storage::Scratch } else { Storage::Data };
        self.open_form(Purpose::Amend(Amending::Store(path.clone(), other)), "");
    }

    pub fn begin_grant(&mut self) {
        let start = match (self.row(), self.view) {
            (Some(Row::Unneeded(id)), _) => id.to_string(),
            (Some(Row::Call(call)), _) => ItemId::Call(*call).to_string(),
            (Some(Row::NoNewPrivileges), _) => ItemId::NewPrivileges.to_string(),
            (_, View::Axis(Axis::Seccomp)) => "syscall:".into(),
            (_, View::Axis(Axis::Capabilities)) => "capability:".into(),
            (_, View::Axis(Axis::Egress)) => "host:".into(),
            (_, View::Axis(Axis::Filesystem)) => "path:".into(),
            (_, View::Summary) => String::new(),
        };
        self.open_form(Purpose::Amend(Amending::Add), &start);
    }

    /// A form that records something stays open until that has worked.
    pub fn submit(&mut self, workspace: &Workspace, form: &Form) -> Result<Option<Effect>> {
        let (first, last) = (form.first_text(), form.last_text());
        match &form.purpose {
            Purpose::Note(id) => return Ok(Some(Effect::Note(id.clone(), last))),
            Purpose::Relax(id) => {
                let item = workspace.proposal().item(id);
                return Ok(item.map(|item| self.verdict(workspace, item, Verb::Relax, Some(last))));
            }
            Purpose::Amend(amending) => {
                let step = Step::Amendment { change: amending.change(&first)?, reason: last };
                return Ok(Some(Effect::Apply(step, Direction::Do)));
            }
            Purpose::Reviewer(previous) => {
                let typed = previous.as_ref().filter(|_| first.trim().is_empty()).unwrap_or(&first);
                let name = reviewer_name(typed)
                    .map_err(|error| Error { remedy: "type a plain name".into(), ..error })?;
                self.say(Role::Good, format!("{name} has the keyboard."));
                self.previous_reviewer = Some(std::mem::replace(&mut self.reviewer, name));
            }
            Purpose::Output => {
                if let Screen::Export(export) = &mut self.screen {
                    export.set_output(first.trim())?;
                }
            }
        }
        self.popup = None;
        Ok(None)
    }

    pub fn ask_to_accept_all(&mut self, workspace: &Workspace) {
        let listed = |row: &Row| if let Row::Item(at) = row { Some(*at) } else { None };
        let positions: Vec<_> = match self.view {
            View::Summary => (0..workspace.proposal().items.len()).collect(),
            View::Axis(_) => self.rows.iter().filter_map(listed).collect(),
        };
        let (routine, left_out): (Vec<_>, Vec<_>) = (positions.into_iter())
            .filter(|at| workspace.awaits(&self.reviewer, *at))
            .partition(|at| workspace.may_accept_in_bulk(*at));
        let rule = "Sensitive, assumed, withheld and disputed items and the sign-off are judged one by one.";
        if routine.is_empty() {
            return self.say(Role::Warning, format!("No routine item is open here. {rule}"));
        }
        let items = || routine.iter().filter_map(|at| workspace.item_at(*at)).map(|(item, _)| item);
        let mut body = Vec::new();
        if !left_out.is_empty() {
            let text = format!("This leaves {} open. {rule}", count(left_out.len(), "item"));
            body.extend([Paragraph::new(Role::Warning, text), Paragraph::default()]);
        }
        body.extend(items().map(|item| Paragraph::new(Role::Text, item.id.to_string())));
        let accept = |item| Judgement::new(workspace, &self.reviewer, item, Verb::Accept, None);
        let on_yes = Effect::Apply(Step::Verdicts(items().map(accept).collect()), Direction::Do);
        let title = format!("Accept {} as {}?", count(routine.len(), "item"), self.reviewer);
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
    }

    pub fn undo(&mut self) -> Option<Effect> {
        let step = self.history().done.pop();
        if step.is_none() {
            let key = keys::name(Action::Withdraw);
            self.say(
                Role::Warning,
                format!("Nothing to undo. {key} withdraws an older verdict on the selected item."),
            );
        }
        step.map(|step| Effect::Apply(step, Direction::Undo))
    }

    pub fn redo(&mut self) -> Option<Effect> {
        let step = self.history().undone.pop();
        if step.is_none() {
            self.say(Role::Warning, "Nothing to redo.");
        }
        step.map(|step| Effect::Apply(step, Direction::Redo))
    }
}
