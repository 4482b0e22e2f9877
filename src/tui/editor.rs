//! A text field. The one place that uses `tui-textarea`, which edits; it cannot wrap, so we lay out.

use crossterm::event::KeyEvent;
use tui_textarea::TextArea;

use super::keys::{ENTER, Key};
use super::text::{width, wrap};
use crate::input::visible;

#[derive(Clone, Debug)]
pub struct Editor {
    area: Box<TextArea<'static>>,
    pub is_multiline: bool,
}

/// The text as rows of the screen, and the cursor's column and row among them.
pub struct Layout {
    pub rows: Vec<String>,
    pub cursor: (usize, usize),
}

impl Editor {
    pub fn line(text: &str) -> Self {
        let mut editor = Self { area: Box::default(), is_multiline: false };
        editor.paste(text);
        editor
    }

    pub fn lines(text: &str) -> Self {
        let mut editor = Self { area: Box::default(), is_multiline: true };
        editor.paste(text);
        editor
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn press(&mut self, event: KeyEvent) {
        match Key::of(event) {
            Some(Key::Char(character)) => self.area.insert_char(character),
            Some(ENTER) if self.is_multiline => self.area.insert_newline(),
            // As in a shell; the text area would undo.
            Some(Key::Ctrl('u')) => drop(self.area.delete_line_by_head()),
            _ => drop(self.area.input(event)),
        }
        // Nothing draws a selection, so none may be there to be typed over.
        self.area.cancel_selection();
        if !self.is_multiline && self.area.lines().len() > 1 {
            self.area.undo();
        }
    }

    /// One edit, with its line ends normalised.
    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.area.insert_str(if self.is_multiline {
            text
        } else {
            text.trim_matches('\n').replace('\n', " ")
        });
    }

    pub fn layout(&self, cells: usize) -> Layout {
        let (cursor_line, cursor_column) = self.area.cursor();
        let mut layout = Layout { rows: Vec::new(), cursor: (0, 0) };
        for (number, line) in self.area.lines().iter().enumerate() {
            let shown = visible(line);
            let before_cursor = (number == cursor_line)
                .then(|| visible(&line.chars().take(cursor_column).collect::<String>()).len());
            // One cell is left for the cursor.
            for row in wrap(&shown, cells.saturating_sub(1)) {
                if let Some(end) = before_cursor.filter(|end| (row.start..=row.end).contains(end)) {
                    layout.cursor = (width(&shown[row.start..end]), layout.rows.len());
                }
                layout.rows.push(shown[row].to_string());
            }
        }
        layout
    }
}
