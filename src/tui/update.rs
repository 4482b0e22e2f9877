//! From a terminal event to a change of state, and perhaps an effect. No I/O.

use std::time::{Duration, SystemTime};

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

use super::app::{App, Control, Effect, Place, Popup, Question, Screen};
use super::editor::Editor;
use super::export_screen::ExportScreen;
use super::form::{Judging, Purpose};
use super::keys::{self, Action, ENTER, Key, Motion};
use super::tab::View;
use super::text::Paragraph;
use super::theme::Role;
use crate::derive::phrases::count;
use crate::project::Project;
use crate::review::VerdictKind;

/// A keyboard repeats a key faster than this, and nobody who reads does.
const FASTEST_FINGER: Duration = Duration::from_millis(100);
/// A keyboard waits up to this long before its first repeat.
const LONGEST_DELAY: Duration = Duration::from_millis(1000);

/// What is known of the last key, if that was the one that accepts.
#[derive(Debug, Default)]
pub struct HeldKey {
    pressed: Option<SystemTime>,
    /// Whether it gave a verdict, and may have been the first repeat. Only the next press can tell.
    may_have_repeated: bool,
}

impl App {
    pub fn handle(&mut self, project: &Project, event: Event, now: SystemTime) -> Option<Effect> {
        match event {
            // Windows reports releases too.
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                return self.press(project, key, now);
            }
            // Outside a text field, pasted text would run as commands.
            Event::Paste(text) => self.edit(project, |editor| editor.paste(&text)),
            Event::Mouse(mouse) => self.point(project, mouse),
            _ => {}
        }
        None
    }

    fn press(&mut self, project: &Project, event: KeyEvent, now: SystemTime) -> Option<Effect> {
        self.message = None;
        self.expire_alert(project, true);
        let key = Key::of(event);
        let action = key.and_then(|key| keys::action(self.context(), key));
        // Nobody may judge what they cannot see.
        if self.targets.is_blank
            && !matches!(action, Some(Action::Quit | Action::Interrupt | Action::Suspend))
        {
            return None;
        }
        let held = std::mem::take(&mut self.held_key);
        if action == Some(Action::Accept) {
            return self.accept(project, held, now);
        } else if let Some(action) = action {
            return self.update(project, action);
        }
        if let Some(Popup::Form(form)) = &mut self.popup
            && key == Some(ENTER)
            && form.editor().is_some_and(|editor| !editor.is_multiline)
        {
            form.focus_next();
        } else {
            self.edit(project, |editor| editor.press(event));
        }
        None
    }

    /// `a` moves on, so a key that is held down would accept the whole queue.
    fn accept(&mut self, project: &Project, held: HeldKey, now: SystemTime) -> Option<Effect> {
        let pause = held.pressed.map(|last| now.duration_since(last).unwrap_or_default());
        self.held_key.pressed = Some(now);
        if pause.is_some_and(|pause| pause < FASTEST_FINGER) {
            self.say(Role::Warning, "The key is held down. Each item takes a press of its own.");
            return held.may_have_repeated.then(|| self.undo()).flatten();
        }
        let effect = self.update(project, Action::Accept);
        self.held_key.may_have_repeated =
            effect.is_some() && pause.is_some_and(|pause| pause < LONGEST_DELAY);
        effect
    }

    fn edit(&mut self, project: &Project, change: impl FnOnce(&mut Editor)) {
        match &mut self.popup {
            Some(Popup::Form(form)) => drop(form.editor().map(change)),
            Some(Popup::Filter(editor)) => {
                change(editor);
                let filter = editor.text();
                self.set_filter(project, filter);
            }
            _ => {}
        }
    }

    fn update(&mut self, project: &Project, action: Action) -> Option<Effect> {
        let workspace = project.get(self.current)?;
        match action {
            Action::Accept => return self.judge(project, VerdictKind::Accept),
            Action::Reject => return self.judge(project, VerdictKind::Reject),
            Action::Withdraw => return self.judge(project, VerdictKind::Withdraw),
            Action::Undo => return self.undo(),
            Action::Redo => return self.redo(),
            Action::Save => return Some(Effect::Save),
            Action::Confirm => return self.confirm(project),
            Action::Quit | Action::Interrupt => return self.quit(project),
            Action::Suspend => return Some(Effect::Terminal(Control::Suspend)),
            Action::Repaint => return Some(Effect::Terminal(Control::Repaint)),
            Action::AcceptUntil => self.begin_grant_with_terms(workspace, Judging::AcceptUntil),
            Action::Relax => self.begin_grant_with_terms(workspace, Judging::Relax),
            Action::Overrule => self.begin_grant_with_terms(workspace, Judging::Overrule),
            Action::Note => self.begin_note(workspace),
            Action::AcceptAll => self.ask_to_accept_all(project),
            Action::Prune => self.ask_to_prune(project),
            Action::Amend => self.begin_amendment(workspace),
            Action::SwitchStorage => self.begin_storage_switch(workspace),
            Action::AddGrant => return self.add_or_restore(workspace),
            Action::DropSet => self.begin_drop(workspace),
            Action::SwitchReviewer => {
                self.open_form(Purpose::Reviewer(self.previous_reviewer.clone()), "");
            }
            Action::NextOpen => self.go_to_open_item(project, Motion::Down),
            Action::PreviousOpen => self.go_to_open_item(project, Motion::Up),
            Action::ShowView(place) => self.open_view(project, View::ALL[place]),
            Action::NextView => self.open_view(project, self.view.after(1)),
            Action::PreviousView => self.open_view(project, self.view.after(View::ALL.len() - 1)),
            Action::ShowTable if project.is_lone() && self.place == Place::Queue => {
                self.enter_selected(project);
            }
            Action::ShowTable => self.show_place(project, Place::Table),
            Action::ShowQueue => self.show_place(project, Place::Queue),
            Action::OpenWorkload => drop(self.enter_selected(project)),
            Action::NextWorkload => self.enter_neighbour(project, Motion::Down),
            Action::PreviousWorkload => self.enter_neighbour(project, Motion::Up),
            Action::Move(motion) => self.move_cursor(project, motion),
            Action::Scroll(motion) => self.scroll_text(motion),
            Action::Open if self.is_on_the_fold() => {
                self.list_routine(project, !self.board.lists_routine)
            }
            Action::Fold | Action::Unfold if self.place == Place::Queue => {
                self.list_routine(project, action == Action::Unfold)
            }
            Action::Tick => self.tick(),
            Action::TickRebuilds => self.tick_rebuilds(project, false),
            Action::TickAllRebuilds => self.tick_rebuilds(project, true),
            Action::Open => self.open_row(workspace),
            Action::Fold => self.fold(workspace, true),
            Action::Unfold => self.fold(workspace, false),
            Action::ShowEvidence => self.show_evidence(workspace),
            Action::Filter => self.pop_up(Popup::Filter(Editor::line(self.filter()))),
            Action::OnlyDifferences => {
                self.lens.only_differences = !self.lens.only_differences;
                self.relist(workspace);
            }
            Action::ShowExport => self.show(Screen::Export(ExportScreen::new(project).into())),
            Action::Compare => self.change_the_export(ExportScreen::compare_next),
            Action::SwitchMode => self.change_the_export(ExportScreen::switch_mode),
            Action::AllFormats => self.change_the_export(ExportScreen::list_more_or_fewer),
            Action::ChooseOutput => {
                if let Screen::Export(export) = &self.screen {
                    let output = export.output().display().to_string();
                    self.open_form(Purpose::Output, &output);
                }
            }
            Action::NextField => {
                if let Some(Popup::Form(form)) = &mut self.popup {
                    form.focus_next();
                }
            }
            Action::Back => self.back(project),
            Action::ShowHelp => self.pop_up(Popup::Help),
        }
        None
    }

    fn change_the_export(&mut self, change: fn(&mut ExportScreen)) {
        if let Screen::Export(export) = &mut self.screen {
            change(export);
            self.scroll.at = 0;
        }
    }

    fn scroll_text(&mut self, motion: Motion) {
        let scroll = if self.popup.is_some() { &mut self.popup_scroll } else { &mut self.scroll };
        // How long the text is depends on the width, so drawing finds its end.
        scroll.go(motion, usize::MAX);
    }

    fn confirm(&mut self, project: &Project) -> Option<Effect> {
        if let Some(Popup::Form(form)) = &self.popup {
            let submitted = self.submit(project, &form.clone());
            return submitted.inspect_err(|error| self.refuse(error)).ok()?;
        }
        if self.popup_has_more && matches!(self.popup, Some(Popup::Question(_))) {
            self.popup_scroll.go(Motion::PageDown, usize::MAX);
            return None;
        }
        match self.popup.take() {
            Some(Popup::Question(question)) => Some(question.on_yes),
            Some(_) => None,
            None if matches!(self.screen, Screen::SignOff(_)) => self.confirm_sign_off(),
            None => Some(Effect::Export { is_confirmed: false }),
        }
    }

    fn back(&mut self, project: &Project) {
        match (&self.popup, &self.screen) {
            (Some(Popup::Filter(_)), _) => {
                self.popup = None;
                self.set_filter(project, String::new());
            }
            (Some(_), _) => self.close_popup(),
            (None, Screen::List) if !self.filter().is_empty() => {
                self.set_filter(project, String::new());
            }
            (None, Screen::List) => match self.place {
                Place::Workload if self.lens.only_differences => {
                    self.update(project, Action::OnlyDifferences);
                }
                Place::Workload if self.home != Place::Workload => {
                    self.show_place(project, self.home)
                }
                Place::Queue if !project.is_lone() => self.show_place(project, Place::Table),
                _ => {}
            },
            (None, _) => self.show(Screen::List),
        }
    }

    /// Asks once if verdicts would be lost; the same key again leaves.
    fn quit(&mut self, project: &Project) -> Option<Effect> {
        let on_yes = Effect::Terminal(Control::Quit);
        let was_asked = matches!(
            self.popup,
            Some(Popup::Question(Question { on_yes: Effect::Terminal(Control::Quit), .. }))
        );
        self.close_popup();
        if project.unsaved() == 0 || was_asked {
            return Some(on_yes);
        }
        let advice = "Quitting tries to save once more. If that fails, they are printed and lost.";
        let body = self.save_error.iter().map(Paragraph::error);
        let body = body.chain([Paragraph::new(Role::Text, advice)]).collect();
        let title = format!("Quit with {}?", count(project.unsaved(), "unsaved change"));
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
        None
    }

    fn point(&mut self, project: &Project, mouse: MouseEvent) {
        let is_under = |area: &Rect| area.contains((mouse.column, mouse.row).into());
        let is_free = self.popup.is_none();
        let row =
            self.targets.rows.iter().find(|(area, _)| is_free && is_under(area)).map(|(_, at)| *at);
        let tab = self.targets.tabs.iter().find(|(area, _)| is_under(area)).map(|(_, tab)| *tab);
        let motion = if mouse.kind == MouseEventKind::ScrollUp { Motion::Up } else { Motion::Down };
        match (mouse.kind, row, tab) {
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, Some(_), _) => {
                self.move_cursor(project, motion);
            }
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, ..) => self.scroll_text(motion),
            (MouseEventKind::Down(MouseButton::Left), Some(at), _) => {
                // The list may have changed since the frame that was clicked.
                self.place_cursor(project, |cursor, length| {
                    cursor.at = at.min(length.saturating_sub(1))
                });
            }
            (MouseEventKind::Down(MouseButton::Left), _, Some(tab)) if is_free => {
                self.show(Screen::List);
                self.update(project, tab);
            }
            _ => {}
        }
    }
}
