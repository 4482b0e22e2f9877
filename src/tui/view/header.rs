//! The top line: what is under review, and where that review stands.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{Canvas, padded, split_rows};
use super::tabs;
use crate::derive::phrases::count;
use crate::posture::RiskLevel;
use crate::project::Project;
use crate::tui::app::{App, Place, Screen};
use crate::tui::overview::{Stage, Tally};
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;
use crate::workspace::Workspace;

const SEPARATOR: &str = " · ";
const LEAST_FOR_NAME: usize = 10;

/// A part of the header: its style, text and rank. The highest rank is dropped first when room is short.
type Part = (Role, String, u8);

/// Gives the area below.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) -> Rect {
    let (first, rest) = split_rows(area, 1);
    let is_about_one = project.is_lone()
        || (app.place == Place::Workload && !matches!(app.screen, Screen::Export(_)));
    let workspace = project.get(app.current).filter(|_| is_about_one);
    let (mut identity, mut state) = match workspace {
        Some(workspace) => (identity(app, project, workspace, area), state(app, workspace)),
        None => of_project(app, project),
    };
    if project.get(app.current).is_some_and(|one| one.signs_for(&app.reviewer.key)) {
        state.push((Role::Good, "signs".into(), 2));
    }
    let room = usize::from(padded(first).width);
    keep_what_fits(&mut state, room.saturating_sub(LEAST_FOR_NAME));
    let room = room.saturating_sub(joined_width(&state) + 2);
    identity[0].1 = cut(&identity[0].1, room);
    keep_what_fits(&mut identity, room);
    canvas.line(padded(first), joined(canvas, identity));
    canvas.line_at_right(padded(first), joined(canvas, state));
    if workspace.is_some() && app.overview.stage == Stage::Stopped {
        return rest;
    }
    let (second, rest) = split_rows(rest, 1);
    tabs::draw(canvas, second, app, project);
    rest
}

fn identity(app: &App, project: &Project, workspace: &Workspace, area: Rect) -> Vec<Part> {
    let workload = &workspace.proposal().workload;
    let mut parts = vec![(Role::Heading, project.name_of(app.current), 0)];
    parts.extend((!project.is_lone()).then(|| {
        let name = cut(&project.name(), 24);
        (Role::Text, format!("{} of {} in {name}", app.current + 1, project.count()), 1)
    }));
    let most = if area.width < 130 { 12 } else { 32 };
    parts.extend(
        workload.reference.as_ref().map(|one| (Role::Text, cut(&one.to_string(), most), 2)),
    );
    parts.extend(workload.class.map(|class| (Role::Text, class.to_string(), 3)));
    parts
}

fn state(app: &App, workspace: &Workspace) -> Vec<Part> {
    let stage = app.overview.stage;
    if stage == Stage::Stopped {
        return vec![(Role::Danger, workspace.proposal().decision.to_string(), 0)];
    }
    let level = workspace.assessment().risk.level;
    progress((stage.into(), stage.to_string(), 3), level, app.overview.whole, app)
}

fn of_project(app: &App, project: &Project) -> (Vec<Part>, Vec<Part>) {
    let name = project.name();
    let identity =
        vec![(Role::Heading, name, 0), (Role::Text, count(project.count(), "workload"), 1)];
    let stage = match app.board.whole {
        _ if app.is_all_approved(project) => Stage::Approved,
        Tally { disputed: 1.., .. } => Stage::Disputed,
        _ => Stage::InReview,
    };
    let level = app.board.highest_risk.unwrap_or(RiskLevel::High);
    (identity, progress((stage.into(), stage.to_string(), 3), level, app.board.whole, app))
}

/// The header's progress parts. The reviewer's own count is shown too when it differs from the settled count.
fn progress(stage: Part, level: RiskLevel, tally: Tally, app: &App) -> Vec<Part> {
    let (name, total) = (cut(&app.reviewer.name, 16), tally.total);
    let is_ahead = tally.done() != tally.settled();
    let own = if is_ahead { format!("{name} {}/{total}", tally.done()) } else { name };
    vec![
        stage,
        (level.into(), format!("risk {}", level.to_string().to_uppercase()), 0),
        (Role::Text, format!("{}/{total} settled", tally.settled()), if is_ahead { 2 } else { 1 }),
        (Role::Heading, own, if is_ahead { 1 } else { 2 }),
    ]
}

fn keep_what_fits(parts: &mut Vec<Part>, room: usize) {
    while joined_width(parts) > room
        && let Some(least_needed) = (0..parts.len()).max_by_key(|at| parts[*at].2)
    {
        parts.remove(least_needed);
    }
}

fn joined_width(parts: &[Part]) -> usize {
    let texts: usize = parts.iter().map(|(_, text, _)| width(text)).sum();
    texts + width(SEPARATOR) * parts.len().saturating_sub(1)
}

fn joined(canvas: &Canvas<'_>, parts: Vec<Part>) -> Vec<Span<'static>> {
    let spans = parts
        .into_iter()
        .flat_map(|(role, text, _)| [canvas.span(Role::Muted, SEPARATOR), canvas.span(role, text)]);
    spans.skip(1).collect()
}
