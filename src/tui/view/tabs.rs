//! The second line: a workload's views, or a project's table and queue.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{Canvas, cells, split_columns};
use crate::project::Project;
use crate::tui::app::{App, Place};
use crate::tui::keys::{self, Action};
use crate::tui::tab::View;
use crate::tui::theme::Role;

struct Tab {
    action: Action,
    /// From the longest to the shortest.
    titles: [&'static str; 3],
    /// How many of how many need nothing more of this reviewer.
    count: Option<(usize, usize)>,
    is_chosen: bool,
}

const VIEW_TITLES: [[&str; 3]; View::ALL.len()] = [
    ["Seccomp", "Calls", "Calls"],
    ["Capabilities", "Caps", "Caps"],
    ["Egress", "Egress", "Net"],
    ["Filesystem", "Files", "Files"],
    ["Summary", "Summary", "Sum."],
    ["Coverage", "Coverage", "Cov."],
];

/// Which of its titles a tab has, and whether it has its count. The first that fits is taken.
const FULLNESSES: [(Option<usize>, bool); 5] =
    [(Some(0), true), (Some(1), true), (Some(2), true), (Some(2), false), (None, false)];

pub fn draw(canvas: &mut Canvas<'_>, mut area: Rect, app: &mut App, project: &Project) {
    let tabs = if app.place == Place::Workload { of_views(app) } else { of_project(app, project) };
    let at = |fullness| tabs.iter().map(|tab| spans(canvas, tab, fullness)).collect::<Vec<_>>();
    let fitting = FULLNESSES
        .into_iter()
        .map(at)
        .find(|all| all.iter().flatten().map(Span::width).sum::<usize>() <= area.width.into())
        .unwrap_or_else(|| at((None, false)));
    for (tab, spans) in tabs.iter().zip(fitting) {
        let (place, rest) = split_columns(area, cells(spans.iter().map(Span::width).sum()));
        canvas.line(place, spans);
        app.targets.tabs.push((place, tab.action));
        area = rest;
    }
}

fn of_views(app: &App) -> Vec<Tab> {
    let tab = |view: View| {
        let tally = app.overview.tally(view);
        Tab {
            action: Action::ShowView(view.place()),
            titles: VIEW_TITLES[view.place()],
            count: match view {
                View::Axis(_) => Some((tally.done(), tally.total)),
                View::Coverage if tally.total > 0 => Some((tally.done(), tally.total)),
                _ => None,
            },
            is_chosen: view == app.view,
        }
    };
    View::ALL.map(tab).into()
}

fn of_project(app: &App, project: &Project) -> Vec<Tab> {
    let tab = |action, title, count, place| Tab {
        action,
        titles: [title; 3],
        count: Some(count),
        is_chosen: app.place == place,
    };
    let entries = &app.board.entries;
    let done = entries.iter().filter(|entry| !entry.turn.is_still_to_come()).count();
    vec![
        tab(Action::ShowTable, "Workloads", (app.board.approved, project.count()), Place::Table),
        tab(Action::ShowQueue, "Queue", (done, entries.len()), Place::Queue),
    ]
}

/// The chosen tab always has a title and its count.
fn spans(
    canvas: &Canvas<'_>,
    tab: &Tab,
    (title, has_count): (Option<usize>, bool),
) -> Vec<Span<'static>> {
    let key = keys::name(tab.action);
    let title = title.or(tab.is_chosen.then_some(1));
    let title = title.map(|at| format!(" {}", tab.titles[at])).unwrap_or_default();
    let shown = tab.count.filter(|_| has_count || tab.is_chosen);
    let count = shown.map(|(done, total)| format!(" {done}/{total}")).unwrap_or_default();
    if tab.is_chosen {
        return vec![canvas.span(Role::Selection, format!("[{key}{title}{count}]"))];
    }
    let is_open = shown.is_some_and(|(done, total)| done < total);
    vec![
        canvas.span(Role::Key, format!(" {key}")),
        canvas.span(Role::Text, title),
        canvas.span(if is_open { Role::Pending } else { Role::Accepted }, count + " "),
    ]
}
