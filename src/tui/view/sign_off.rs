//! The sign-off screen: the workloads with their ticks, and below them what must be read.

use ratatui::layout::Rect;

use super::columns::{Column, Field, Grid, field};
use super::item_details::add_sign_off;
use super::pane::{Canvas, padded, wrapped};
use super::sheet::Sheet;
use crate::derive::phrases::count;
use crate::project::Project;
use crate::tui::app::{App, Screen};
use crate::tui::board::Listing;
use crate::tui::sign_off::Signing;
use crate::tui::text::{Paragraph, cut};
use crate::tui::theme::Role;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) {
    let Screen::SignOff(screen) = &mut app.screen else { return };
    let ticked = screen.rows.iter().filter(|row| row.is_ticked).count();
    let grid = Grid {
        title: format!("Sign off {} as {}", count(ticked, "workload"), app.reviewer.name),
        columns: [
            Column { title: "", least: 16, most: 28, rank: 0 },
            Column::fixed("", 12, 2),
            Column::fixed("", 14, 1),
            Column { title: "", least: 16, most: 200, rank: 3 },
        ],
        when_empty: "",
        may_stand_aside: true,
        most_rows: if area.width < 160 { usize::from(area.height) / 4 } else { usize::MAX }.max(1),
        row: &|at, _, widths| row(&screen.rows[at], project, widths[3]),
    };
    let mut listing = Listing {
        rows: (0..screen.rows.len()).collect(),
        cursor: screen.cursor,
        filter: String::new(),
    };
    let (frame, rows) = grid.draw(canvas, area, &mut listing);
    (screen.cursor, app.targets.rows) = (listing.cursor, rows);

    let selected = screen.rows[screen.cursor.at].workload;
    let overview =
        if selected == app.current { Some(&app.overview) } else { app.board.overview(selected) };
    let mut sheet = Sheet { paragraphs: screen.briefing.clone(), ..Sheet::default() };
    sheet.paragraphs.extend((!screen.briefing.is_empty()).then(Paragraph::default));
    sheet.paragraphs.push(Paragraph::new(Role::Heading, project.name_of(selected)));
    if let Some((overview, workspace)) = overview.zip(project.get(selected)) {
        add_sign_off(&mut sheet, overview.model(workspace));
    }
    let title =
        if screen.briefing.is_empty() { "No change, and no new note" } else { "To read first" };
    let inside = canvas.frame(frame, title);
    canvas.scrolling(frame, inside, &sheet.paragraphs, &mut app.scroll);

    // The widest label sets the margin, so the briefing's rows are counted within the whole text.
    let columns = padded(inside).width;
    let length = |text: &[Paragraph]| wrapped(text, columns, usize::MAX).len();
    let widest = sheet
        .paragraphs
        .iter()
        .map(|one| one.label.clone())
        .max_by_key(String::len)
        .unwrap_or_default();
    let must_be_read =
        [screen.briefing.clone(), vec![Paragraph::labelled(&widest, Role::Text, "")]].concat();
    let read = if screen.read.1 == columns { screen.read.0 } else { 0 };
    let read = if app.scroll.at <= read { read.max(app.scroll.at + app.scroll.page) } else { read };
    screen.read = (read, columns);
    screen.is_unread &= read + 1 < length(&must_be_read);
}

fn row(signing: &Signing, project: &Project, cells: usize) -> [Field; 4] {
    let tick = |is_on| if is_on { "[x]" } else { "[ ]" };
    let risk = project.get(signing.workload).map(|one| one.assessment().risk.level);
    let changes = match &signing.briefing.changes {
        None => "never signed off".into(),
        Some(none) if none.is_empty() => "as it was approved".into(),
        Some(changes) => changes.join("; "),
    };
    [
        field(
            Role::Heading,
            format!("{} {}", tick(signing.is_ticked), project.name_of(signing.workload)),
        ),
        risk.map(|risk| field(risk.into(), format!("risk {risk}"))).unwrap_or_default(),
        field(Role::Text, format!("{} rebuilds", tick(signing.covers_rebuilds))),
        field(Role::Text, cut(&changes, cells)),
    ]
}
