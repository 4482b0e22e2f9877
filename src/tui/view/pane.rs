//! What every panel is made of: a frame with titles, selectable rows, and text that scrolls.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use crate::input::visible;
use crate::tui::keys::{self, Action, Context, Motion};
use crate::tui::position::Position;
use crate::tui::text::{Paragraph, cut, cut_middle, pad, width, wrap};
use crate::tui::theme::{Role, Theme};

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub context: Context,
    /// Where the terminal's cursor goes, while text is typed.
    pub cursor: Option<(u16, u16)>,
}

/// A count of cells as a coordinate.
pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// The first `height` rows, and the rest.
pub fn split_rows(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// The first `width` columns, and the rest.
pub fn split_columns(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

/// A frame around `rows` rows at the top, and one for the rest that shares its lower edge.
pub fn split_frames(area: Rect, rows: usize) -> (Rect, Rect) {
    let (upper, _) = split_rows(area, cells(rows + 2));
    (upper, split_rows(area, upper.height.saturating_sub(1)).1)
}

/// The frames of a list and of its details, and how many of the wanted rows fit. The list stands above,
/// where its reasons have the whole width, unless it is long and the screen is wide.
pub fn list_and_details(area: Rect, wanted: usize, may_stand_aside: bool) -> (Rect, Rect, usize) {
    const LEAST_WIDTH_FOR_COLUMNS: u16 = 160;
    const ROWS_FOR_DETAILS: usize = 18;
    let height = usize::from(area.height);
    // A tall screen gives the list all the spare rows.
    let rows = wanted.min((height * 2 / 5).max(height.saturating_sub(ROWS_FOR_DETAILS)));
    if may_stand_aside && rows < wanted && area.width >= LEAST_WIDTH_FOR_COLUMNS {
        let (list, _) = split_columns(area, (area.width / 2).min(area.width - 88));
        return (list, split_columns(area, list.width - 1).1, wanted.min(height.saturating_sub(2)));
    }
    let (list, details) = split_frames(area, rows);
    (list, details, rows)
}

pub fn last_row(area: Rect) -> Rect {
    split_rows(area, area.height.saturating_sub(1)).1
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme, context: Context) -> Self {
        Self { buffer, theme, context, cursor: None }
    }

    pub fn span(&self, role: Role, text: impl Into<String>) -> Span<'static> {
        self.theme.span(role, text)
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.style(Role::Text));
    }

    /// In the area's first row. Spans must have had their hidden characters replaced.
    pub fn line(&mut self, area: Rect, spans: Vec<Span<'_>>) {
        let line = Line::from(spans);
        if !area.is_empty() {
            self.clear(Rect { height: 1, width: cells(line.width()).min(area.width), ..area });
            self.buffer.set_line(area.x, area.y, &line, area.width);
        }
    }

    pub fn line_at_right(&mut self, area: Rect, spans: Vec<Span<'_>>) {
        let needed = cells(spans.iter().map(Span::width).sum());
        self.line(split_columns(area, area.width.saturating_sub(needed)).1, spans);
    }

    /// Draws a frame, joined to any that it touches, and gives its inside.
    pub fn frame(&mut self, area: Rect, title: &str) -> Rect {
        let corners = [area.left(), area.right().saturating_sub(1)];
        let is_joined = self.buffer.cell((area.x, area.y)).is_some_and(|cell| cell.symbol() == "└");
        let is_beside = self.buffer.cell((area.x, area.y)).is_some_and(|cell| cell.symbol() == "┐");
        let joints: Vec<_> = (area.left()..area.right())
            .filter(|x| self.buffer.cell((*x, area.y)).is_some_and(|cell| cell.symbol() == "┴"))
            .collect();
        self.clear(area);
        Block::bordered().border_style(self.theme.style(Role::Border)).render(area, self.buffer);
        if is_joined {
            corners
                .into_iter()
                .zip(["├", "┤"])
                .for_each(|(x, joint)| self.symbol(x, area.y, joint));
            joints.into_iter().for_each(|x| self.symbol(x, area.y, "┴"));
        }
        if is_beside {
            self.divider(area, area.x);
        }
        self.title(padded(area), title);
        area.inner(Margin::new(1, 1))
    }

    /// A frame that stands out from those beneath it. Gives its inside.
    pub fn popup_frame(&mut self, area: Rect, title: &str) -> Rect {
        self.clear(area);
        let block = Block::bordered().border_type(BorderType::Thick);
        block.border_style(self.theme.style(Role::Key)).render(area, self.buffer);
        self.title(padded(area), title);
        area.inner(Margin::new(1, 1))
    }

    pub fn title(&mut self, area: Rect, title: &str) {
        if !title.is_empty() {
            let title = cut_middle(title, usize::from(area.width).saturating_sub(2));
            self.line(area, vec![self.span(Role::Heading, format!(" {title} "))]);
        }
    }

    /// A vertical rule through a frame.
    pub fn divider(&mut self, frame: Rect, x: u16) {
        (frame.top()..frame.bottom()).for_each(|y| self.symbol(x, y, "│"));
        self.symbol(x, frame.top(), "┬");
        self.symbol(x, frame.bottom().saturating_sub(1), "┴");
    }

    fn symbol(&mut self, x: u16, y: u16, symbol: &str) {
        let cell = Rect::new(x, y, 1, 1).intersection(self.buffer.area);
        self.line(cell, vec![self.span(Role::Border, symbol)]);
    }

    /// A marker in the gutter and reverse video, so that it shows in any theme.
    pub fn select(&mut self, area: Rect) {
        self.line(area, vec![Span::raw(">")]);
        let style = self.theme.style(Role::Text).patch(self.theme.style(Role::Selection));
        for position in area.positions() {
            if let Some(cell) = self.buffer.cell_mut(position) {
                cell.set_style(ratatui::style::Style::reset().patch(style));
            }
        }
    }

    /// A list of one-line rows. Gives where each row was drawn.
    pub fn list(
        &mut self,
        area: Rect,
        cursor: &mut Position,
        length: usize,
        text_of: impl Fn(usize) -> String,
    ) -> Vec<(Rect, usize)> {
        let rows: Vec<_> = area.rows().zip(cursor.window(area.height.into(), length)).collect();
        for (row, at) in &rows {
            let text = cut(&text_of(*at), usize::from(row.width).saturating_sub(2));
            self.line(*row, vec![self.span(Role::Text, format!("  {text}"))]);
            if *at == cursor.at {
                self.select(*row);
            }
        }
        rows
    }

    /// Wraps only as far as the screen reaches. Says whether there is more below.
    pub fn paragraphs(
        &mut self,
        area: Rect,
        paragraphs: &[Paragraph],
        scroll: &mut Position,
    ) -> bool {
        let height = usize::from(area.height);
        let mut rows = wrapped(paragraphs, area.width, scroll.at.saturating_add(height + 1));
        scroll.page = height;
        scroll.at = scroll.at.min(rows.len().saturating_sub(height));
        let has_more = rows.len() > scroll.at + height;
        for (row, Paragraph { label, role, text }) in area.rows().zip(rows.drain(scroll.at..)) {
            self.line(row, vec![self.span(Role::Muted, label), self.span(role, text)]);
        }
        has_more
    }

    /// Text in `area`, with the keys that scroll it on the lower edge of its frame.
    /// Says whether there is more below.
    pub fn scrolling(
        &mut self,
        frame: Rect,
        area: Rect,
        paragraphs: &[Paragraph],
        scroll: &mut Position,
    ) -> bool {
        let has_more = self.paragraphs(padded(area), paragraphs, scroll);
        let hints = [
            (scroll.at > 0).then_some((Action::Scroll(Motion::Up), "up")),
            has_more.then_some((Action::Scroll(Motion::PageDown), "more ▼")),
        ];
        self.line_at_right(padded(last_row(frame)), self.hints(hints.into_iter().flatten()));
        has_more
    }

    /// " key word " for each action that has a key here.
    pub fn hints(
        &self,
        hints: impl IntoIterator<Item = (Action, &'static str)>,
    ) -> Vec<Span<'static>> {
        let named = hints
            .into_iter()
            .filter_map(|(action, word)| Some((keys::name_in(self.context, action)?, word)));
        named
            .flat_map(|(key, word)| {
                [
                    self.span(Role::Key, format!(" {key}")),
                    self.span(Role::Text, format!(" {word} ")),
                ]
            })
            .collect()
    }
}

/// At most `most` rows of the screen, each with its share of the margin.
pub fn wrapped(paragraphs: &[Paragraph], columns: u16, most: usize) -> Vec<Paragraph> {
    let widest = paragraphs.iter().map(|paragraph| width(&paragraph.label)).max().unwrap_or(0);
    let mut rows = Vec::new();
    for Paragraph { label, role, text } in paragraphs {
        let margin = if label.is_empty() { 0 } else { (widest + 1).min(usize::from(columns) / 2) };
        let mut label = cut(label, margin);
        let text = visible(text);
        for row in wrap(&text, usize::from(columns) - margin) {
            if rows.len() >= most {
                return rows;
            }
            let label = pad(&std::mem::take(&mut label), margin);
            rows.push(Paragraph { label, role: *role, text: text[row].trim_end().into() });
        }
    }
    rows
}
