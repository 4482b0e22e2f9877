//! The export screen: the formats, where the chosen one goes, and its preview or diff.

use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use super::details::Sheet;
use super::pane::{Canvas, cells, padded, split_columns, split_rows, wrapped};
use crate::derive::phrases::count;
use crate::tui::app::{App, Screen};
use crate::tui::export_screen::Comparison;
use crate::tui::text::width;
use crate::tui::theme::Role;
use crate::workspace::{Target, Workspace};

const LIST_WIDTH: u16 = 13;

pub fn draw(canvas: &mut Canvas<'_>, frame: Rect, app: &mut App, workspace: &Workspace) {
    let Screen::Export(screen) = &mut app.screen else { return };
    let (list, right) = split_columns(canvas.frame(frame, "Export"), LIST_WIDTH);
    canvas.divider(frame, right.x);
    let right = split_columns(right, 1).1;
    let choices = &screen.choices;
    app.targets.rows =
        canvas.list(list, &mut screen.cursor, choices.len(), |at| match choices[at].0 {
            Target::One(format) => format.to_string(),
            Target::Bundle => "all".into(),
        });

    let (target, output) = screen.choice();
    let mut sheet = Sheet::default();
    sheet.add(
        "What",
        match target {
            Target::One(format) => format.about(),
            Target::Bundle => "a folder with every format, and instructions",
        },
    );
    sheet.add("To", output.to_string_lossy());
    match workspace.assessment().blockers(workspace.proposal()).count() {
        0 => sheet.add_as("As", Role::Good, "approved"),
        open => sheet.add_as(
            "As",
            Role::Warning,
            format!("a DRAFT: {} in the way", count(open, "item")),
        ),
    }
    let facts = sheet.into_paragraphs();
    let height =
        wrapped(&facts, padded(right).width, usize::from(right.height).saturating_sub(2)).len();
    let (top, rest) = split_rows(right, cells(height));
    canvas.paragraphs(padded(top), &facts, &mut Default::default());

    let (tabs, text) = split_rows(rest, 1);
    draw_comparisons(canvas, tabs, screen.comparison);
    canvas.scrolling(frame, text, screen.content.as_deref().unwrap_or_default(), &mut app.scroll);
}

fn draw_comparisons(canvas: &mut Canvas<'_>, area: Rect, chosen: Comparison) {
    canvas.line(area, vec![canvas.span(Role::Border, "─".repeat(area.width.into()))]);
    let needed: usize = Comparison::iter().map(|one| width(&one.to_string()) + 3).sum();
    let shown = Comparison::iter().filter(|one| *one == chosen || needed <= area.width.into());
    let spans = shown.flat_map(|one| {
        let tab = match one == chosen {
            true => canvas.span(Role::Selection, format!("[{one}]")),
            false => canvas.span(Role::Text, format!(" {one} ")),
        };
        [canvas.span(Role::Border, "─"), tab]
    });
    canvas.line(area, spans.collect());
}
