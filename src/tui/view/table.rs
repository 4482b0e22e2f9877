//! A project's table: a row for each workload, and below it what the selected one may do.

use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use super::columns::{Column, Field, Grid, field};
use super::pane::Canvas;
use super::sheet::Sheet;
use super::{item_details, life, stop};
use crate::derive::ItemId;
use crate::derive::enforcement::Level;
use crate::derive::phrases::{list, short_list};
use crate::posture::Axis;
use crate::project::Project;
use crate::tui::app::App;
use crate::tui::overview::Stage;
use crate::tui::rows::Model;
use crate::tui::text::{Paragraph, width};
use crate::tui::theme::Role;

const COLUMNS: usize = 9;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) {
    let widest = (0..project.count()).map(|at| width(&project.name_of(at))).max().unwrap_or(0);
    let name_width = widest.max(8) + 2;
    let has_unreadable = project.readable().count() < project.count();
    let longest_stage = if has_unreadable { Stage::Unreadable } else { Stage::InReview };
    let review_width = longest_stage.to_string().len();
    let mut table = std::mem::take(&mut app.board.table);
    let model = |at| Some(app.board.overview(at)?.model(project.get(at)?));
    let grid = Grid {
        title: title(project),
        columns: [
            Column { title: "  Workload", least: name_width.min(14), most: name_width, rank: 0 },
            Column { title: "Calls", least: 7, most: 9, rank: 8 },
            Column { title: "Caps", least: 5, most: 7, rank: 7 },
            Column { title: "Hosts", least: 7, most: 8, rank: 6 },
            Column { title: "Paths", least: 5, most: 7, rank: 9 },
            Column { title: "Risk", least: 6, most: 8, rank: 2 },
            Column { title: "Not enforced", least: 12, most: 16, rank: 4 },
            Column { title: "Alarms", least: 6, most: 7, rank: 3 },
            Column { title: "Review", least: review_width, most: 10, rank: 1 },
        ],
        when_empty: "The project has no workloads.",
        may_stand_aside: false,
        most_rows: usize::MAX,
        row: &|at, _, widths| row(project.name_of(at), model(at), widths),
    };
    let (frame, rows) = grid.draw(canvas, area, &mut table);
    let selected = table.selected();
    let text = match selected.map(|at| (model(at), project.error_of(at))) {
        Some((Some(model), _)) if model.overview.stage == Stage::Stopped => stop::text(model),
        Some((Some(model), _)) => sheet(model).paragraphs,
        Some((None, error)) => error.map(Paragraph::error).into_iter().collect(),
        None => Vec::new(),
    };
    (app.board.table, app.targets.rows) = (table, rows);
    let inside = canvas.frame(frame, &selected.map(|at| project.name_of(at)).unwrap_or_default());
    canvas.scrolling(frame, inside, &text, &mut app.scroll);
}

/// The table's title. It warns of workloads that have no request, which would otherwise go unnoticed.
fn title(project: &Project) -> String {
    match project.uncovered() {
        [] => "Each axis today → on the target".into(),
        names => format!("! No request for {}", short_list(names)),
    }
}

fn row(name: String, model: Option<Model<'_>>, widths: [usize; COLUMNS]) -> [Field; COLUMNS] {
    let stage = model.map_or(Stage::Unreadable, |model| model.overview.stage);
    let mark = match stage {
        Stage::Approved => "✓ ",
        Stage::InReview => "? ",
        Stage::Disputed => "≠ ",
        Stage::Rejected => "✗ ",
        Stage::Stopped | Stage::Unreadable => "! ",
    };
    let mut row = <[Field; COLUMNS]>::default();
    let [first, calls, capabilities, hosts, paths, risk, gaps, alarms, review] = &mut row;
    *first = vec![(stage.into(), mark.into()), (Role::Heading, name)];
    *review = field(stage.into(), stage.to_string());
    let Some(model) = model.filter(|_| stage != Stage::Stopped) else { return row };
    for (cell, axis) in [calls, capabilities, hosts, paths].into_iter().zip(Axis::iter()) {
        let [today, proposed] = (model.overview.extents(axis, model.workspace))
            .map(|extent| extent.size.map_or("any".into(), |size| size.to_string()));
        // What the target does not enforce stays as it is today.
        let proposed = match model.overview.level(axis) {
            Level::None => (Role::Danger, today.clone()),
            _ => (Role::Text, proposed),
        };
        *cell = vec![(Role::Muted, format!("{today}→")), proposed];
    }
    let level = model.workspace.assessment().risk.level;
    *risk = field(level.into(), level.to_string());
    let axes: Vec<_> = model.overview.gaps().map(|axis| axis.to_string()).collect();
    *gaps = match axes.join(" ") {
        none if none.is_empty() => field(Role::Muted, "none"),
        words if width(&words) <= widths[6] => field(Role::Warning, words),
        _ => field(Role::Warning, axes.len().to_string()),
    };
    let alarmed = Vec::from_iter(
        model
            .workspace
            .assessment()
            .statuses(model.workspace.proposal())
            .filter(|(item, _)| !item.alarms.is_empty()),
    );
    let role =
        if alarmed.iter().any(|(_, status)| status.is_open()) { Role::Danger } else { Role::Text };
    *alarms = if alarmed.is_empty() {
        field(Role::Muted, "none")
    } else {
        field(role, alarmed.len().to_string())
    };
    row
}

fn sheet(model: Model<'_>) -> Sheet {
    let (proposal, assessment) = (model.workspace.proposal(), model.workspace.assessment());
    let granted = assessment.granted(proposal);
    let mut sheet = Sheet::default();
    let open = assessment.blockers(proposal).map(|(item, _)| item_details::Label(&item.id));
    sheet.add("Open", short_list(open));
    for alarm in proposal.items.iter().flat_map(|item| &item.alarms) {
        sheet.add_as("Alarm", Role::Heading, alarm.summary());
    }
    let or_else = |listed: String, none: &str| if listed.is_empty() { none.into() } else { listed };
    let capabilities = model.overview.granted_capabilities.iter().map(|one| one.short_name());
    sheet.add("Holds", or_else(list(capabilities), "no capability"));
    sheet.add("Reaches", or_else(short_list(granted.hosts().map(|(host, _)| host)), "no host"));
    let paths = granted.items().filter(|item| matches!(item.id, ItemId::Path(_)));
    sheet.add("Writes", or_else(short_list(paths.map(|item| item.id.label())), "no path"));
    Axis::iter().for_each(|axis| sheet.add_shortfalls(model, axis));
    life::add_coverage(&mut sheet, model);
    item_details::add_residual_risk(&mut sheet, model);
    item_details::add_progress(&mut sheet, model);
    let reference = proposal.workload.reference.as_ref();
    sheet.add("Workload", reference.map(ToString::to_string).unwrap_or_default());
    sheet
}
