//! The list: the baseline and the proposal side by side, or one above the other when narrow.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::cells::{self, Cell, Cells};
use super::pane::{Canvas, cells, list_and_details, padded, split_columns};
use crate::derive::enforcement::Level;
use crate::tui::app::App;
use crate::tui::keys::{self, Action};
use crate::tui::tab::View;
use crate::tui::text::{Paragraph, cut, cut_middle, pad, width};
use crate::tui::theme::Role;
use crate::workspace::Workspace;

const LEAST_WIDTH_FOR_TWO_SIDES: u16 = 72;

/// Gives the frame that is left for the details.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, workspace: &Workspace) -> Rect {
    let has_sides = !matches!(app.view, View::Coverage | View::Behavior);
    let is_stacked = has_sides && area.width < LEAST_WIDTH_FOR_TWO_SIDES;
    let row_height = if is_stacked { 2 } else { 1 };
    let (frame, rest, room) = list_and_details(area, app.rows.len().max(1) * row_height, true);
    let page = (room / row_height).max(1);
    let inside = canvas.frame(frame, "");
    let baseline_width = (inside.width * 2 / 5).min(48);
    let [baseline_title, proposed_title] = titles(app, workspace);
    if app.view == View::Coverage {
        canvas.title(padded(frame), "The phases of a life, and what the recordings show of them");
    } else if app.view == View::Behavior {
        canvas.title(padded(frame), "What its programs do; no intrusion detector");
    } else if is_stacked {
        canvas.title(padded(frame), &proposed_title);
    } else {
        let (left, right) = split_columns(padded(frame), baseline_width);
        canvas.divider(frame, right.x);
        canvas.title(left, &baseline_title);
        canvas.title(split_columns(right, 1).1, &proposed_title);
    }
    if app.rows.len() > page && !is_stacked {
        let place = format!(" {}/{} ", app.cursor.at + 1, app.rows.len());
        canvas.line_at_right(padded(frame), vec![canvas.span(Role::Text, place)]);
    }
    if app.rows.is_empty() {
        canvas.clear(inside);
        canvas.paragraphs(padded(inside), &[why_empty(app)], &mut Default::default());
    }
    for (line, at) in inside.rows().step_by(row_height).zip(app.cursor.window(page, app.rows.len()))
    {
        let place = Rect { height: cells(row_height), ..line }.intersection(inside);
        let row = cells::of(&app.rows[at], app.model(workspace), &app.lens);
        draw_row(canvas, place, &row, (!is_stacked).then_some(baseline_width));
        if at == app.cursor.at {
            canvas.select(place);
        }
        app.targets.rows.push((place, at));
    }
    rest
}

fn titles(app: &App, workspace: &Workspace) -> [String; 2] {
    let mut baseline = String::from("Baseline");
    let target = workspace.proposal().target;
    let mut proposed = format!("Proposed for {target}");
    if let View::Axis(axis) = app.view {
        let [today, granted] = app.overview.extents(axis, workspace);
        baseline = format!("{baseline}: {}", today.words);
        proposed = match app.overview.level(axis) {
            Level::Full => format!("{proposed}: {}", granted.words),
            Level::Partial => format!("Partly enforced on {target}: {}", granted.words),
            Level::None => {
                format!("NOT ENFORCED on {target}: {}", granted.words)
            }
        };
    }
    if workspace.proposal().baseline.understood.is_none() {
        baseline = "Baseline: none given".into();
    }
    if !app.lens.filter.is_empty() {
        proposed = format!("{proposed} · /{}", app.lens.filter);
    }
    if app.lens.only_differences {
        proposed.push_str(" · differences");
    }
    [baseline, proposed]
}

fn why_empty(app: &App) -> Paragraph {
    if app.lens.filter.is_empty() && !app.lens.only_differences {
        return Paragraph::new(Role::Text, "The evidence does not say what the workload ran.");
    }
    let why =
        if app.lens.filter.is_empty() { "differs from the baseline" } else { "matches the filter" };
    Paragraph::new(Role::Warning, format!("No row {why}; {} shows all.", keys::name(Action::Back)))
}

fn draw_row(canvas: &mut Canvas<'_>, place: Rect, row: &Cells, baseline_width: Option<u16>) {
    // The gutter holds the selection's marker.
    let after_gutter = |area: Rect| padded(split_columns(area, 1).1);
    match (row, baseline_width) {
        (Cells::Across(cell), _) => {
            canvas.clear(place);
            draw_cell(canvas, after_gutter(place), cell);
        }
        (Cells::Sides(baseline, proposed), Some(baseline_width)) => {
            let (left, right) = split_columns(place, baseline_width);
            draw_cell(canvas, after_gutter(left), baseline);
            draw_cell(canvas, after_gutter(right), proposed);
        }
        (Cells::Sides(baseline, proposed), None) => {
            for (line, (side, cell)) in place.rows().zip([("was", baseline), ("now", proposed)]) {
                let (label, rest) =
                    split_columns(after_gutter(line), if cell.mark.is_empty() { 6 } else { 4 });
                canvas.line(label, vec![canvas.span(Role::Muted, side)]);
                draw_cell(canvas, rest, cell);
            }
        }
    }
}

fn draw_cell(canvas: &mut Canvas<'_>, area: Rect, cell: &Cell) {
    const STATE_WIDTH: usize = 8;
    const LEAST_WIDTH_FOR_ASIDES: u16 = 64;
    const LEAST_FOR_A_NOTE: usize = 4;
    let (name_column, note): (usize, _) = match area.width >= LEAST_WIDTH_FOR_ASIDES {
        true if cell.note.is_empty() => (22, cell.aside.clone()),
        true if !cell.aside.is_empty() => (22, format!("{} · {}", cell.note, cell.aside)),
        true => (22, cell.note.clone()),
        false => (16, cell.note.clone()),
    };
    let mark = if cell.mark.is_empty() { String::new() } else { format!("{} ", cell.mark) };
    let is_aligned = !cell.state.is_empty() && (!cell.mark.is_empty() || cell.share.is_some());
    let state = format!(" {:>1$}", cell.state, if is_aligned { STATE_WIDTH } else { 0 });
    let room = usize::from(area.width).saturating_sub(width(&mark) + width(&state));
    let name = cut_middle(&cell.name, room);
    let room = room - width(&name);
    let basis = Some(format!(" {} ", cell.basis))
        .filter(|basis| !cell.basis.is_empty() && width(basis) <= room)
        .unwrap_or_default();
    let room = room - width(&basis);
    let wanted_gap = name_column.saturating_sub(width(&name)) + 1;
    // When a basis is shown, shrink the gap before cutting a short note.
    let spare = if cell.basis.is_empty() || note != cell.note {
        room
    } else {
        room.saturating_sub(width(&note)).max(1)
    };
    let gap = wanted_gap.min(spare).min(room);
    let room = room - gap;
    let mut spans =
        vec![canvas.span(cell.role, mark), canvas.span(Role::Text, name + &" ".repeat(gap))];
    match cell.share {
        Some(share) => spans.extend(bar(canvas, share, room)),
        None if room < LEAST_FOR_A_NOTE => spans.push(Span::raw(" ".repeat(room))),
        None => {
            spans.push(canvas.span(Role::Text, pad(&cut(&note, room), room)));
        }
    }
    spans.extend([canvas.span(Role::Muted, basis), canvas.span(cell.role, state)]);
    canvas.line(area, spans);
}

/// What is kept is solid, and what was cut is shaded.
fn bar(canvas: &Canvas<'_>, share: f64, room: usize) -> [Span<'static>; 2] {
    let kept = ((share * room as f64).ceil() as usize).min(room);
    [canvas.span(Role::Text, "█".repeat(kept)), canvas.span(Role::Dropped, "░".repeat(room - kept))]
}
