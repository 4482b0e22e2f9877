//! The top two lines: the workload with where its review stands, and the tabs.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{Canvas, cells, padded, split_columns, split_rows};
use crate::tui::app::{App, Screen};
use crate::tui::keys::{self, Action};
use crate::tui::rows::View;
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;
use crate::workspace::Workspace;

const SEPARATOR: &str = " · ";

/// Gives the area below.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, workspace: &Workspace) -> Rect {
    let (first, rest) = split_rows(area, 1);
    draw_state(canvas, padded(first), app, workspace);
    if matches!(app.screen, Screen::Stop) {
        return rest;
    }
    let (second, rest) = split_rows(rest, 1);
    draw_tabs(canvas, second, app);
    rest
}

fn draw_state(canvas: &mut Canvas<'_>, area: Rect, app: &App, workspace: &Workspace) {
    const LEAST_FOR_NAME: usize = 10;
    let (proposal, whole) = (workspace.proposal(), app.overview.whole);
    let level = workspace.assessment().risk.level;
    let mut state = match app.screen {
        Screen::Stop => vec![(Role::Danger, proposal.decision.to_string())],
        _ => vec![
            (level.into(), format!("risk {}", level.to_string().to_uppercase())),
            (Role::Text, format!("{}/{} settled", whole.settled(), whole.total)),
            (Role::Heading, cut(&app.reviewer, 16)),
            match app.overview.is_approved {
                true => (Role::Good, "approved".into()),
                false => (Role::Text, proposal.decision.to_string()),
            },
        ],
    };
    let room = usize::from(area.width);
    let is_whole = keep_what_fits(&mut state, room.saturating_sub(LEAST_FOR_NAME));
    // The decision reads first, and is the first to go.
    state.rotate_right(usize::from(is_whole));
    let room = room.saturating_sub(joined_width(&state) + 2);
    let mut identity = vec![(Role::Heading, cut(&workspace.name(), room))];
    let reference = proposal.workload.reference.as_ref().map(ToString::to_string);
    let class = proposal.workload.class.map(|class| class.to_string());
    let reference_room = if room < 70 { 12 } else { 32 };
    identity.extend(reference.map(|reference| (Role::Text, cut(&reference, reference_room))));
    identity.extend(class.map(|class| (Role::Text, class)));
    keep_what_fits(&mut identity, room);
    canvas.line(area, joined(canvas, identity));
    canvas.line_at_right(area, joined(canvas, state));
}

/// Drops parts from the end, and says whether all were kept.
fn keep_what_fits(parts: &mut Vec<(Role, String)>, room: usize) -> bool {
    let is_whole = joined_width(parts) <= room;
    while joined_width(parts) > room {
        parts.pop();
    }
    is_whole
}

fn joined_width(parts: &[(Role, String)]) -> usize {
    let texts: usize = parts.iter().map(|(_, text)| width(text)).sum();
    texts + width(SEPARATOR) * parts.len().saturating_sub(1)
}

fn joined(canvas: &Canvas<'_>, parts: Vec<(Role, String)>) -> Vec<Span<'static>> {
    let spans = parts
        .into_iter()
        .flat_map(|(role, text)| [canvas.span(Role::Muted, SEPARATOR), canvas.span(role, text)]);
    spans.skip(1).collect()
}

/// How much a tab says. The chosen tab always says all.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fullness {
    Key,
    ShortTitle,
    Count,
    Title,
}

fn draw_tabs(canvas: &mut Canvas<'_>, mut area: Rect, app: &mut App) {
    let tabs_at = |fullness| View::ALL.map(|view| tab(canvas, app, view, fullness));
    let tabs = [Fullness::Title, Fullness::Count, Fullness::ShortTitle]
        .into_iter()
        .map(tabs_at)
        .find(|tabs| tabs.iter().flatten().map(Span::width).sum::<usize>() <= area.width.into())
        .unwrap_or_else(|| tabs_at(Fullness::Key));
    for (view, spans) in View::ALL.into_iter().zip(tabs) {
        let (place, rest) = split_columns(area, cells(spans.iter().map(Span::width).sum()));
        canvas.line(place, spans);
        app.targets.tabs.push((place, view));
        area = rest;
    }
}

fn tab(canvas: &Canvas<'_>, app: &App, view: View, fullness: Fullness) -> Vec<Span<'static>> {
    let tally = app.overview.tally(view);
    let key = keys::name(Action::ShowView(view.place()));
    let fullness = if view == app.view { Fullness::Title } else { fullness };
    let title = match fullness {
        Fullness::Key => String::new(),
        Fullness::Title => format!(" {}", view.title()),
        _ => format!(" {}", ["Calls", "Caps", "Egress", "Files", "Summary"][view.place()]),
    };
    let has_count = view != View::Summary && fullness >= Fullness::Count;
    let count =
        if has_count { format!(" {}/{}", tally.settled(), tally.total) } else { String::new() };
    if view == app.view {
        return vec![canvas.span(Role::Selection, format!("[{key}{title}{count}]"))];
    }
    vec![
        canvas.span(Role::Key, format!(" {key}")),
        canvas.span(Role::Text, title),
        canvas.span(if tally.open > 0 { Role::Pending } else { Role::Accepted }, count + " "),
    ]
}
