//! The second line: the tabs, and where the other reviewers are.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{Canvas, cells, split_columns};
use crate::project::Project;
use crate::tui::app::{App, Place};
use crate::tui::keys::{self, Action};
use crate::tui::presence::Whereabouts;
use crate::tui::tab::View;
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;

struct Tab {
    action: Action,
    /// From the longest to the shortest.
    titles: [&'static str; 3],
    /// Whether something in it waits for this reviewer.
    has_work: bool,
    is_chosen: bool,
}

const VIEW_TITLES: [[&str; 3]; View::ALL.len()] = [
    ["Seccomp", "Calls", "Calls"],
    ["Capabilities", "Caps", "Caps"],
    ["Egress", "Hosts", "Net"],
    ["Filesystem", "Files", "Files"],
    ["Overview", "Overview", "Over."],
    ["Coverage", "Coverage", "Cov."],
    ["Behavior", "Behavior", "Beh."],
];

/// Which of its titles a tab has. The first that fits is taken.
const FULLNESSES: [Option<usize>; 4] = [Some(0), Some(1), Some(2), None];
const MOST_FOR_PARTNERS: usize = 48;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) {
    let mut area = draw_partners(canvas, area, app, project);
    let mut tabs = Vec::new();
    let mut add = |action, title, has_work, place| {
        tabs.push(Tab { action, titles: [title; 3], has_work, is_chosen: app.place == place });
    };
    if !project.is_lone() && app.place != Place::Workload {
        add(Action::ShowTable, "Workloads", false, Place::Table);
    }
    if project.is_lone() || app.place != Place::Workload {
        add(Action::ShowQueue, "Queue", app.progress(project).awaiting > 0, Place::Queue);
    }
    if project.is_lone() || app.place == Place::Workload {
        tabs.extend(View::ALL.map(|view| Tab {
            action: Action::ShowView(view.place()),
            titles: VIEW_TITLES[view.place()],
            has_work: app.place == Place::Workload && app.overview.tally(view).awaiting > 0,
            is_chosen: app.place == Place::Workload && view == app.view,
        }));
    }
    let at = |fullness| tabs.iter().map(|tab| spans(canvas, tab, fullness)).collect::<Vec<_>>();
    let fitting = FULLNESSES
        .into_iter()
        .map(at)
        .find(|all| all.iter().flatten().map(Span::width).sum::<usize>() <= area.width.into())
        .unwrap_or_else(|| at(None));
    for (tab, spans) in tabs.iter().zip(fitting) {
        let (place, rest) = split_columns(area, cells(spans.iter().map(Span::width).sum()));
        canvas.line(place, spans);
        app.targets.tabs.push((place, tab.action));
        area = rest;
    }
}

/// Gives the room that is left.
fn draw_partners(canvas: &mut Canvas<'_>, area: Rect, app: &App, project: &Project) -> Rect {
    let tell = |Whereabouts { reviewer, workload, place }: &Whereabouts| match workload.is_empty()
        || (project.is_lone() && *workload == project.name())
    {
        true => format!("{reviewer} is at {place}"),
        false => format!("{reviewer} is at {workload} {place}"),
    };
    let text = Vec::from_iter(app.partners.iter().map(tell)).join("; ");
    let text = cut(
        &text,
        MOST_FOR_PARTNERS.max(usize::from(area.width) / 3).min(usize::from(area.width) * 3 / 5),
    );
    let (rest, right) = split_columns(
        area,
        area.width.saturating_sub(cells(width(&text) + usize::from(!text.is_empty()))),
    );
    canvas.line(right, vec![canvas.span(Role::Heading, text)]);
    rest
}

/// The chosen tab always has a title.
fn spans(canvas: &Canvas<'_>, tab: &Tab, title: Option<usize>) -> Vec<Span<'static>> {
    let key = keys::name(tab.action);
    let title = title.or(tab.is_chosen.then_some(1));
    let title = title.map(|at| format!(" {}", tab.titles[at])).unwrap_or_default();
    if tab.is_chosen {
        return vec![canvas.span(Role::Selection, format!("[{key}{title}]"))];
    }
    vec![
        canvas.span(Role::Key, format!(" {key}")),
        canvas.span(Role::Text, title),
        canvas.span(Role::Pending, if tab.has_work { "•" } else { " " }),
    ]
}
