//! A list in columns under their titles, as the table and the queue are.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{Canvas, cells, list_and_details, padded, split_columns, split_rows};
use crate::tui::board::Listing;
use crate::tui::keys::{self, Action};
use crate::tui::text::{Paragraph, cut_middle, pad};
use crate::tui::theme::Role;

pub struct Column {
    pub title: &'static str,
    pub least: usize,
    /// It grows to this where there is room.
    pub most: usize,
    /// The highest is the first to go when room is short.
    pub rank: u8,
}

impl Column {
    pub const fn fixed(title: &'static str, width: usize, rank: u8) -> Self {
        Self { title, least: width, most: width, rank }
    }
}

/// Text in one or more styles.
pub type Field = Vec<(Role, String)>;

pub fn field(role: Role, text: impl Into<String>) -> Field {
    vec![(role, text.into())]
}

pub struct Grid<'a, const N: usize> {
    pub title: String,
    pub columns: [Column; N],
    /// Said in place of rows when there are none to filter.
    pub when_empty: &'a str,
    pub may_stand_aside: bool,
    pub most_rows: usize,
    /// Gets a position in the whole list, that of the row drawn above it, and the width of each column.
    pub row: &'a dyn Fn(usize, Option<usize>, [usize; N]) -> [Field; N],
}

impl<const N: usize> Grid<'_, N> {
    /// Gives the frame that is left for the details, and where each row was drawn.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        listing: &mut Listing,
    ) -> (Rect, Vec<(Rect, usize)>) {
        let Listing { rows, cursor, filter } = listing;
        let heads = usize::from(self.columns.iter().any(|column| !column.title.is_empty()));
        let wanted = rows.len().clamp(1, self.most_rows) + heads;
        let (frame, rest, room) = list_and_details(area, wanted, self.may_stand_aside);
        let page = room.saturating_sub(heads).max(1);
        let filtered = if filter.is_empty() { String::new() } else { format!(" · /{filter}") };
        let inside = canvas.frame(frame, &format!("{}{filtered}", self.title));
        if rows.len() > page {
            let place = format!(" {}/{} ", cursor.at + 1, rows.len());
            canvas.line_at_right(padded(frame), vec![canvas.span(Role::Text, place)]);
        }
        // The gutter holds the selection's marker.
        let after_gutter = |line: Rect| split_columns(line, 2).1;
        let (heads, body) = split_rows(inside, cells(heads));
        let widths = self.widths(after_gutter(inside).width.into());
        let titles = self.columns.each_ref().map(|column| field(Role::Muted, column.title));
        canvas.line(after_gutter(heads), spans(canvas, titles, widths));
        if rows.is_empty() {
            let why = match filter.is_empty() {
                true => self.when_empty.into(),
                false => {
                    format!("No row matches the filter; {} shows all.", keys::name(Action::Back))
                }
            };
            let why = [Paragraph::new(Role::Warning, why)];
            canvas.paragraphs(after_gutter(body), &why, &mut Default::default());
        }
        let drawn: Vec<_> = body.rows().zip(cursor.window(page, rows.len())).collect();
        for (line, at) in &drawn {
            canvas.line(
                after_gutter(*line),
                spans(
                    canvas,
                    (self.row)(rows[*at], (*at > cursor.top).then(|| rows[at - 1]), widths),
                    widths,
                ),
            );
            if *at == cursor.at {
                canvas.select(*line);
            }
        }
        (rest, drawn)
    }

    /// Zero for a column that is left out. A space follows each of the others.
    fn widths(&self, room: usize) -> [usize; N] {
        let mut widths = self.columns.each_ref().map(|column| column.least);
        let used = |widths: &[usize; N]| -> usize {
            widths.iter().filter(|width| **width > 0).map(|width| width + 1).sum()
        };
        while used(&widths) > room
            && let Some(at) =
                (0..N).filter(|at| widths[*at] > 0).max_by_key(|at| self.columns[*at].rank)
        {
            widths[at] = 0;
        }
        // A cell at a time, so that the columns share what is spare.
        while used(&widths) < room {
            let can_grow = |at: &usize| (1..self.columns[*at].most).contains(&widths[*at]);
            let growth = |at: &usize| widths[*at] - self.columns[*at].least;
            let Some(at) = (0..N).filter(can_grow).min_by_key(growth) else { break };
            widths[at] += 1;
        }
        widths
    }
}

fn spans<const N: usize>(
    canvas: &Canvas<'_>,
    fields: [Field; N],
    widths: [usize; N],
) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for (field, mut room) in fields.into_iter().zip(widths).filter(|(_, width)| *width > 0) {
        for (role, text) in field {
            let span = canvas.span(role, cut_middle(&text, room));
            room -= span.width().min(room);
            spans.push(span);
        }
        spans.push(Span::raw(pad("", room + 1)));
    }
    spans
}
