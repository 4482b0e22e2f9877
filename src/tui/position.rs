//! A place in a list or a text.

use super::keys::Motion;

/// Drawing sets `page`, and pulls a place past the end back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub at: usize,
    /// For a list, the first row on the screen.
    pub top: usize,
    pub page: usize,
}

impl Position {
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = self.page.saturating_sub(1).max(1);
        let wanted = match motion {
            Motion::Up => self.at.saturating_sub(1),
            Motion::Down => self.at.saturating_add(1),
            Motion::PageUp => self.at.saturating_sub(page),
            Motion::PageDown => self.at.saturating_add(page),
            Motion::First => 0,
            Motion::Last => length,
        };
        self.at = wanted.min(length.saturating_sub(1));
    }

    /// The rows of a list to draw, so that the selected one is among them.
    pub fn window(&mut self, page: usize, length: usize) -> std::ops::Range<usize> {
        self.page = page;
        let lowest = (self.at + 1).saturating_sub(page.max(1));
        self.top = self.top.min(length.saturating_sub(page)).clamp(lowest, self.at);
        self.top..(self.top + page).min(length)
    }
}
