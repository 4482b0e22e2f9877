//! The export screen: the files, where the chosen one goes, and its preview or diff.

use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use super::pane::{Canvas, cells, padded, split_columns, split_rows, wrapped};
use super::sheet::Sheet;
use crate::derive::phrases::count;
use crate::export::Mode;
use crate::project::Project;
use crate::tui::app::{App, Screen};
use crate::tui::export_screen::Comparison;
use crate::tui::keys::{self, Action, Context};
use crate::tui::text::{cut_middle, width};
use crate::tui::theme::Role;

pub fn draw(canvas: &mut Canvas<'_>, frame: Rect, app: &mut App, project: &Project) {
    let (is_approved, open) = (app.is_all_approved(project), app.progress(project).open);
    let Screen::Export(screen) = &mut app.screen else { return };
    let (names, hidden): (Vec<_>, _) =
        (screen.listed().iter().map(|choice| choice.name.clone()).collect(), screen.hidden());
    let widest = names.iter().map(|name| width(name)).max().unwrap_or(0);
    let list_width = cells(widest + 3).min(frame.width / 3).max(16);
    let (list, right) = split_columns(canvas.frame(frame, "Export"), list_width);
    canvas.divider(frame, right.x);
    let right = split_columns(right, 1).1;
    let name = |at: usize| cut_middle(&names[at], usize::from(list_width) - 2);
    app.targets.rows = canvas.list(list, &mut screen.cursor, names.len(), name);
    if hidden > 0 {
        let key = keys::name_in(Context::Export, Action::AllFormats).unwrap_or_default();
        let more = canvas.span(Role::Muted, format!(" {hidden} more"));
        let below = split_rows(list, cells(names.len() + 1)).1;
        canvas.line(below, vec![canvas.span(Role::Key, format!("  {key}")), more]);
    }

    let mut sheet = Sheet::default();
    sheet.add(
        "What",
        match screen.choice().extra {
            Some(format) => format!("the whole bundle, and beside it {}", format.about),
            None => "the whole bundle, with its rationale".into(),
        },
    );
    sheet.add("To", screen.output().to_string_lossy());
    match open {
        _ if is_approved => sheet.add_as("As", Role::Good, "approved"),
        0 => sheet.add_as("As", Role::Warning, "a DRAFT: it is not approved"),
        _ => sheet.add_as(
            "As",
            Role::Warning,
            format!("a DRAFT: {} in the way", count(open, "item")),
        ),
    }
    if screen.mode == Mode::Audit {
        sheet.add_as(
            "Mode",
            Role::Warning,
            "AUDIT: it logs, and refuses only what the baseline does",
        );
    }
    let facts = sheet.paragraphs;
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
