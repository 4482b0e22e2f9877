//! From a terminal event to a change of state, and perhaps an effect. No I/O.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

use super::app::{App, Control, Effect, Popup, Question, Screen};
use super::editor::Editor;
use super::export_screen::ExportScreen;
use super::form::Purpose;
use super::keys::{self, Action, ENTER, Key, Motion};
use super::rows::View;
use super::text::Paragraph;
use super::theme::Role;
use crate::derive::phrases::count;
use crate::review::Verb;
use crate::workspace::Workspace;

impl App {
    pub fn handle(&mut self, workspace: &Workspace, event: Event) -> Option<Effect> {
        match event {
            // Windows reports releases too.
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                return self.press(workspace, key);
            }
            // Outside a text field, pasted text would run as commands.
            Event::Paste(text) => self.edit(workspace, |editor| editor.paste(&text)),
            Event::Mouse(mouse) => self.point(workspace, mouse),
            _ => {}
        }
        None
    }

    fn press(&mut self, workspace: &Workspace, event: KeyEvent) -> Option<Effect> {
        self.message = None;
        let key = Key::of(event);
        if let Some(action) = key.and_then(|key| keys::action(self.context(), key)) {
            return self.update(workspace, action);
        }
        if let Some(Popup::Form(form)) = &mut self.popup
            && key == Some(ENTER)
            && form.editor().is_some_and(|editor| !editor.is_multiline)
        {
            form.focus_next();
        } else {
            self.edit(workspace, |editor| editor.press(event));
        }
        None
    }

    fn edit(&mut self, workspace: &Workspace, change: impl FnOnce(&mut Editor)) {
        match &mut self.popup {
            Some(Popup::Form(form)) => drop(form.editor().map(change)),
            Some(Popup::Filter(editor)) => {
                change(editor);
                let filter = editor.text();
                self.set_filter(workspace, filter);
            }
            _ => {}
        }
    }

    fn update(&mut self, workspace: &Workspace, action: Action) -> Option<Effect> {
        match action {
            Action::Accept => return self.judge(workspace, Verb::Accept),
            Action::Reject => return self.judge(workspace, Verb::Reject),
            Action::Withdraw => return self.judge(workspace, Verb::Withdraw),
            Action::Undo => return self.undo(),
            Action::Redo => return self.redo(),
            Action::Save => return Some(Effect::Save),
            Action::Confirm => return self.confirm(workspace),
            Action::Quit | Action::Interrupt => return self.quit(workspace),
            Action::Suspend => return Some(Effect::Terminal(Control::Suspend)),
            Action::Repaint => return Some(Effect::Terminal(Control::Repaint)),
            Action::Relax => self.begin_relax(workspace),
            Action::Note => self.begin_note(workspace),
            Action::AcceptAll => self.ask_to_accept_all(workspace),
            Action::Amend => self.begin_amendment(),
            Action::SwitchStorage => self.begin_storage_switch(workspace),
            Action::AddGrant => self.begin_grant(),
            Action::SwitchReviewer => {
                self.open_form(Purpose::Reviewer(self.previous_reviewer.clone()), "");
            }
            Action::NextOpen => self.go_to_open_item(workspace, Motion::Down),
            Action::PreviousOpen => self.go_to_open_item(workspace, Motion::Up),
            Action::ShowView(place) => self.show_view(workspace, View::ALL[place]),
            Action::NextView => self.show_view(workspace, self.view.after(1)),
            Action::PreviousView => self.show_view(workspace, self.view.after(View::ALL.len() - 1)),
            Action::Move(motion) => self.move_cursor(workspace, motion),
            Action::Scroll(motion) => self.scroll_text(motion),
            Action::Open => self.open_row(workspace),
            Action::Fold => self.fold(workspace, true),
            Action::Unfold => self.fold(workspace, false),
            Action::ShowEvidence => self.show_evidence(workspace),
            Action::Filter => self.pop_up(Popup::Filter(Editor::line(&self.lens.filter))),
            Action::OnlyDifferences => {
                self.lens.only_differences = !self.lens.only_differences;
                self.relist(workspace);
            }
            Action::ShowExport => self.show(Screen::Export(ExportScreen::new(workspace))),
            Action::Compare => {
                if let Screen::Export(export) = &mut self.screen {
                    export.compare_next();
                    self.scroll.at = 0;
                }
            }
            Action::ChooseOutput => {
                if let Screen::Export(export) = &self.screen {
                    let output = export.choice().1.display().to_string();
                    self.open_form(Purpose::Output, &output);
                }
            }
            Action::NextField => {
                if let Some(Popup::Form(form)) = &mut self.popup {
                    form.focus_next();
                }
            }
            Action::Back => self.back(workspace),
            Action::ShowHelp => self.pop_up(Popup::Help),
        }
        None
    }

    fn scroll_text(&mut self, motion: Motion) {
        let scroll = if self.popup.is_some() { &mut self.popup_scroll } else { &mut self.scroll };
        // How long the text is depends on the width, so drawing finds its end.
        scroll.go(motion, usize::MAX);
    }

    fn confirm(&mut self, workspace: &Workspace) -> Option<Effect> {
        if let Some(Popup::Form(form)) = &self.popup {
            let submitted = self.submit(workspace, &form.clone());
            return submitted.inspect_err(|error| self.refuse(error)).ok()?;
        }
        match self.popup.take() {
            Some(Popup::Question(question)) => Some(question.on_yes),
            Some(_) => None,
            None => Some(Effect::Export { is_confirmed: false }),
        }
    }

    fn back(&mut self, workspace: &Workspace) {
        match (&self.popup, &self.screen) {
            (Some(Popup::Filter(_)), _) => {
                self.popup = None;
                self.set_filter(workspace, String::new());
            }
            (Some(_), _) => self.close_popup(),
            (None, Screen::List) if !self.lens.filter.is_empty() => {
                self.set_filter(workspace, String::new());
            }
            (None, Screen::List) => {
                self.lens.only_differences = false;
                self.relist(workspace);
            }
            (None, _) => self.show(Screen::List),
        }
    }

    /// Asks once if verdicts would be lost; the same key again leaves.
    fn quit(&mut self, workspace: &Workspace) -> Option<Effect> {
        let on_yes = Effect::Terminal(Control::Quit);
        let was_asked = matches!(
            self.popup,
            Some(Popup::Question(Question { on_yes: Effect::Terminal(Control::Quit), .. }))
        );
        self.close_popup();
        if workspace.unsaved() == 0 || was_asked {
            return Some(on_yes);
        }
        let advice = "Quitting tries to save once more. If that fails, they are printed and lost.";
        let body = self.save_error.iter().map(Paragraph::error);
        let body = body.chain([Paragraph::new(Role::Text, advice)]).collect();
        let title = format!("Quit with {}?", count(workspace.unsaved(), "unsaved change"));
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
        None
    }

    fn point(&mut self, workspace: &Workspace, mouse: MouseEvent) {
        let is_under = |area: &Rect| area.contains((mouse.column, mouse.row).into());
        let is_free = self.popup.is_none();
        let row =
            self.targets.rows.iter().find(|(area, _)| is_free && is_under(area)).map(|(_, at)| *at);
        let tab = self.targets.tabs.iter().find(|(area, _)| is_under(area)).map(|(_, view)| *view);
        let motion = if mouse.kind == MouseEventKind::ScrollUp { Motion::Up } else { Motion::Down };
        match (mouse.kind, row, tab) {
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, Some(_), _) => {
                self.move_cursor(workspace, motion);
            }
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, ..) => self.scroll_text(motion),
            (MouseEventKind::Down(MouseButton::Left), Some(at), _) => {
                // The list may have changed since the frame that was clicked.
                self.place_cursor(workspace, |cursor, length| {
                    cursor.at = at.min(length.saturating_sub(1))
                });
            }
            (MouseEventKind::Down(MouseButton::Left), _, Some(view)) if is_free => {
                self.show(Screen::List);
                self.show_view(workspace, view);
            }
            _ => {}
        }
    }
}
