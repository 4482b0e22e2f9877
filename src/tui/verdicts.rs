//! From a key that judges or amends to the effect that records it.

use super::app::{App, Effect, Screen};
use super::form::{Amending, Form, Judging, Purpose, typed_path};
use super::keys::{self, Action};
use super::queue::{Address, workloads_of};
use super::rows::Row;
use super::tab::View;
use super::theme::Role;
use super::undo::{Direction, Judgement, Step, Terms};
use crate::derive::{Attention, Change, Item, ItemId, MarginPart, Storage};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Axis, Host};
use crate::project::Project;
use crate::review::{VerdictKind, reviewer_name};
use crate::workspace::Workspace;

impl App {
    /// The selected item; on another row, says why there is nothing to judge.
    fn item_to_judge<'a>(&mut self, workspace: &'a Workspace) -> Option<&'a Item> {
        let item = self.item(workspace).map(|(item, _)| item);
        if item.is_none() {
            let sets = format!(
                "The related calls are judged as one, and {} drops this set",
                keys::name(Action::DropSet)
            );
            let why = match self.row() {
                Some(Row::Set(_)) => &sets,
                Some(Row::Family(_) | Row::Call(_)) => "Ordinary calls are judged as one allowlist",
                _ if self.is_on_the_fold() => {
                    "Enter lists the routine items, to judge one by itself"
                }
                _ => "This row takes no verdict",
            };
            let next = keys::name(Action::NextOpen);
            self.say(Role::Warning, format!("{why}; {next} goes to the next open item."));
        }
        item
    }

    /// Sets a stance and never toggles one.
    pub fn judge(&mut self, project: &Project, kind: VerdictKind) -> Option<Effect> {
        if kind == VerdictKind::Accept && self.is_on_the_fold() {
            self.ask_to_accept_all(project);
            return None;
        }
        let workspace = project.get(self.current)?;
        let item = self.item_to_judge(workspace)?;
        let label = self.subject();
        match (kind, workspace.stance_of(&self.reviewer.key, item), &item.conflict) {
            (VerdictKind::Withdraw, None, _) => {
                self.say(Role::Warning, format!("You have no verdict on {label}."))
            }
            // A sign-off may be given again, to cover rebuilds or to stop doing so.
            (VerdictKind::Accept, ..) if item.id == ItemId::SignOff => {
                return self.verdict(project, &self.addressed(), Terms::plain(kind));
            }
            (_, Some(stance), _)
                if stance.verdict_kind() == Some(kind) || (stance.grants() && kind.grants()) =>
            {
                self.say(
                    Role::Warning,
                    format!("Your verdict on {label} stands already: {}.", stance.describe()),
                );
            }
            (VerdictKind::Accept, _, Some(conflict)) => {
                let [reject, relax] = [Action::Reject, Action::Relax].map(keys::name);
                self.say(Role::Warning, format!("Withheld: {conflict}. {reject} confirms that; {relax} relaxes it, with a reason."));
            }
            (VerdictKind::Accept, ..) if self.needs_a_look(project, &self.addressed()) => {
                self.open_form(Purpose::Judge(Judging::Accept), "");
            }
            (VerdictKind::Reject, ..) => self.open_form(Purpose::Judge(Judging::Reject), ""),
            _ => return self.verdict(project, &self.addressed(), Terms::plain(kind)),
        }
        None
    }

    /// Also where an accept would go against another's reject.
    fn needs_a_look(&self, project: &Project, items: &[Address]) -> bool {
        items.iter().any(|(at, id)| {
            let found = project.get(*at).and_then(|one| Some((one, one.proposal().position(id)?)));
            found.is_some_and(|(one, position)| {
                one.attention(position) == Attention::Look
                    || one.may_overrule(&self.reviewer.key, &one.proposal().items[position])
            })
        })
    }

    /// The same verdict on each of the items. A sign-off is given on its own screen.
    fn verdict(&mut self, project: &Project, items: &[Address], terms: Terms) -> Option<Effect> {
        if terms.kind.grants() && items.iter().any(|(_, id)| *id == ItemId::SignOff) {
            self.begin_sign_off(project, &workloads_of(items), terms);
            return None;
        }
        let judgement = |address| {
            Some(Judgement::new(project, address, &self.reviewer.key, terms.kind)?.on(&terms))
        };
        Some(Effect::Apply(
            Step::Verdicts(items.iter().filter_map(judgement).collect()),
            Direction::Do,
        ))
    }

    /// An amendment rests on one workload's evidence, so a shared row takes none.
    fn open_amendment(&mut self, amending: Amending, start: &str) {
        if workloads_of(&self.addressed()).len() > 1 {
            let key = keys::name_in(self.context(), Action::OpenWorkload).unwrap_or_default();
            let text = format!("An amendment is for one workload; {key} opens the first.");
            return self.say(Role::Warning, text);
        }
        self.open_form(Purpose::Amend(amending), start);
    }

    pub fn begin_note(&mut self, workspace: &Workspace) {
        if self.item_to_judge(workspace).is_some() {
            self.open_form(Purpose::Note, "");
        }
    }

    /// Opens the form of an accept with an end, a relax or an overrule.
    pub fn begin_grant_with_terms(&mut self, workspace: &Workspace, judging: Judging) {
        let Some(item) = self.item_to_judge(workspace) else { return };
        let objection = match (judging.kind(), &item.conflict) {
            (VerdictKind::Relax, None) => {
                "Nothing forbids this item, so there is nothing to relax.".into()
            }
            (VerdictKind::Accept, Some(_)) => {
                format!(
                    "It is withheld; {} relaxes it, for a time if you like.",
                    keys::name(Action::Relax)
                )
            }
            (VerdictKind::Overrule, _) if !workspace.may_overrule(&self.reviewer.key, item) => {
                "Nobody else rejects this item, so there is nothing to overrule.".into()
            }
            _ => return self.open_form(Purpose::Judge(judging), ""),
        };
        self.say(Role::Warning, objection);
    }

    pub fn begin_amendment(&mut self, workspace: &Workspace) {
        match self.selected_id.clone() {
            Some(ItemId::Path(path)) => {
                let seen = self
                    .item(workspace)
                    .map(|(item, _)| item.folders_written())
                    .unwrap_or_default();
                let start = match Vec::from_iter(seen.iter().map(AbsPath::as_str)).join("\n") {
                    none if none.is_empty() => format!("{}/", path.as_str().trim_end_matches('/')),
                    lines => lines,
                };
                self.open_amendment(Amending::Narrow(path), &start);
            }
            Some(ItemId::Host(host)) if matches!(host.host, Host::Network(_)) => {
                self.open_amendment(Amending::NameHost(host), "");
            }
            _ => self.say(Role::Warning, "Select a path to narrow, or an address to name."),
        }
    }

    pub fn begin_storage_switch(&mut self, workspace: &Workspace) {
        let Some((path, grant)) = self.item(workspace).and_then(|(item, _)| item.path()) else {
            return self.say(Role::Warning, "Select a path to mark as scratch or data.");
        };
        let other = if grant.storage == Storage::Data { Storage::Scratch } else { Storage::Data };
        self.open_amendment(Amending::Store(path.clone(), other), "");
    }

    fn selected_set<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a MarginPart> {
        if let Row::Set(name) = self.row()? { self.model(workspace).set(name) } else { None }
    }

    pub fn begin_drop(&mut self, workspace: &Workspace) {
        match self.selected_set(workspace).map(|set| (set.name, set.dropped.is_some())) {
            Some((name, false)) => self.open_amendment(Amending::DropSet(name), ""),
            Some((_, true)) => {
                let restore = keys::name(Action::AddGrant);
                self.say(Role::Warning, format!("It is dropped already; {restore} restores it."));
            }
            None => self.say(Role::Warning, "Select one of the sets beneath the related calls."),
        }
    }

    pub fn add_or_restore(&mut self, workspace: &Workspace) -> Option<Effect> {
        if let Some(Row::Folder(position)) = self.row() {
            let change =
                Change::Add(ItemId::Path(self.model(workspace).folder(*position)?.path.clone()));
            let reason = "its user may write it today, though no recording did".into();
            return Some(Effect::Apply(
                Step::Amendment { workload: self.current, change, reason },
                Direction::Do,
            ));
        }
        let set = self.selected_set(workspace);
        let Some((name, reason)) = set.and_then(|set| Some((set.name, set.dropped.clone()?)))
        else {
            self.begin_grant();
            return None;
        };
        let (workload, change) = (self.current, Change::DropSet(name.into()));
        Some(Effect::Apply(Step::Retraction { workload, change, reason }, Direction::Do))
    }

    fn begin_grant(&mut self) {
        let start = match (self.row(), self.view) {
            (Some(Row::Unneeded(id)), _) => id.to_string(),
            (Some(Row::Call(call)), _) => ItemId::Call(*call).to_string(),
            (Some(Row::NoNewPrivileges), _) => ItemId::NewPrivileges.to_string(),
            (_, View::Axis(Axis::Seccomp)) => "syscall:".into(),
            (_, View::Axis(Axis::Capabilities)) => "capability:".into(),
            (_, View::Axis(Axis::Egress)) => "host:".into(),
            (_, View::Axis(Axis::Filesystem)) => "path:".into(),
            (_, View::Overview | View::Coverage | View::Behavior) => String::new(),
        };
        self.open_amendment(Amending::Add, &start);
    }

    /// A form that records something stays open until that has worked.
    pub fn submit(&mut self, project: &Project, form: &Form) -> Result<Option<Effect>> {
        let (first, last) = (form.first_text(), form.last_text());
        Ok(Some(match &form.purpose {
            Purpose::Note => Effect::Note(form.items.clone(), last),
            Purpose::Judge(judging) => {
                let Some(workspace) = project.get(self.current) else { return Ok(None) };
                let until = form.last_day(workspace.assessment().terms.today)?;
                let terms = Terms { kind: judging.kind(), note: form.reason(), until };
                if terms.kind.grants()
                    && terms.note.is_none()
                    && (terms.kind.needs_reason() || self.needs_a_look(project, &form.items))
                {
                    return Err(Error::new("this verdict takes a reason", "say why"));
                }
                return Ok(self.verdict(project, &form.items, terms));
            }
            Purpose::Amend(amending) => {
                let (workload, change) = (form.items[0].0, amending.change(&first)?);
                Effect::Apply(Step::Amendment { workload, change, reason: last }, Direction::Do)
            }
            Purpose::Reviewer(previous) => {
                let typed = previous.as_ref().filter(|_| first.trim().is_empty()).unwrap_or(&first);
                let name = reviewer_name(typed)
                    .map_err(|error| Error { remedy: "type a plain name".into(), ..error })?;
                Effect::Pass(name, typed_path(last.trim()))
            }
            Purpose::Output => {
                if let Screen::Export(export) = &mut self.screen {
                    export.set_output(first.trim())?;
                }
                self.popup = None;
                return Ok(None);
            }
        }))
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
