//! A project's queue: the items of every workload, with those that are alike on one row.

use indexmap::IndexMap;
use ratatui::layout::Rect;

use super::cells::mark;
use super::columns::{Column, Field, Grid, field};
use super::pane::Canvas;
use super::sheet::{BREAKS, Sheet, WHY};
use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Item, ItemId};
use crate::project::Project;
use crate::tui::app::{App, Place};
use crate::tui::board::Entry;
use crate::tui::keys::{self, Action};
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;
use crate::workspace::guidance::Turn;

const COLUMNS: [Column; 6] = [
    Column { title: "  Item", least: 22, most: 44, rank: 0 },
    Column { title: "For", least: 12, most: 30, rank: 1 },
    Column { title: "Why", least: 40, most: 120, rank: 5 },
    Column::fixed("Basis", 10, 4),
    Column::fixed("Risk", 6, 3),
    Column::fixed("Status", 8, 2),
];

/// Gives the frame that is left for the details.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) -> Rect {
    let (open, rows) = (app.board.whole.open, app.board.open_entries());
    let entries = &app.board.entries;
    let grid = Grid {
        title: format!("{} in {}", count(open, "open item"), count(rows, "decision")),
        columns: COLUMNS,
        when_empty: "No item of any workload is open.",
        row: &|at, widths| row(&entries[at], project, widths),
    };
    let (rest, rows) = grid.draw(canvas, area, &mut app.board.queue);
    app.targets.rows = rows;
    rest
}

fn row(entry: &Entry, project: &Project, widths: [usize; 6]) -> [Field; 6] {
    let Some((at, item)) = items(entry, project).next() else { return Default::default() };
    let role = entry.status.into();
    let name = match entry.id {
        ItemId::Capability(_) | ItemId::Host(_) | ItemId::Path(_) => entry.id.label(),
        _ => entry.id.to_string(),
    };
    let status = match entry.turn {
        Turn::Others => field(Role::Muted, "waiting"),
        _ => field(role, entry.status.to_string()),
    };
    let (basis, risk) = match project.get(at).filter(|_| entry.id == ItemId::SignOff) {
        Some(workspace) => (String::new(), workspace.assessment().risk.level),
        None => (item.basis.to_string(), item.risk),
    };
    [
        vec![(role, format!("{} ", mark(entry.status))), (Role::Text, name)],
        field(Role::Heading, names(&entry.workloads, project, widths[1])),
        field(Role::Muted, cut(&item.reason, widths[2])),
        field(Role::Text, basis),
        field(risk.into(), risk.to_string()),
        status,
    ]
}

/// As many as fit, and the number of the others.
fn names(members: &[usize], project: &Project, cells: usize) -> String {
    let with_first = |shown: usize| {
        let names: Vec<_> = members[..shown].iter().map(|at| project.name_of(*at)).collect();
        match members.len() - shown {
            0 => names.join(" "),
            more => format!("{} +{more}", names.join(" ")),
        }
    };
    let fitting =
        (1..=members.len().min(cells)).rev().map(with_first).find(|text| width(text) <= cells);
    fitting.unwrap_or_else(|| match members {
        [_] => with_first(1),
        _ => count(members.len(), "workload"),
    })
}

fn items<'a>(entry: &'a Entry, project: &'a Project) -> impl Iterator<Item = (usize, &'a Item)> {
    let item = |at: &usize| Some((*at, project.get(*at)?.proposal().item(&entry.id)?));
    entry.workloads.iter().filter_map(item)
}

/// Adds which workloads a verdict on the selected item applies to, and where their details differ.
pub fn add_sharing(sheet: &mut Sheet, app: &App, project: &Project) {
    let entry = app.selected_id.as_ref().and_then(|id| app.board.entry_of(app.current, id));
    let Some(entry) = entry.map(|at| &app.board.entries[at]) else { return };
    let name = |at: &usize| project.name_of(*at);
    if app.place == Place::Workload {
        let others = short_list(entry.workloads.iter().filter(|at| **at != app.current).map(name));
        if !others.is_empty() && entry.turn == Turn::Yours {
            let queue = keys::name(Action::ShowQueue);
            sheet.lead_with(
                "Shared",
                Role::Heading,
                format!("with {others}: {queue} judges it once for all"),
            );
        }
        return;
    }
    let all: Vec<_> = entry.workloads.iter().map(name).collect();
    let cases =
        || items(entry, project).filter_map(|(at, item)| Some((name(&at), project.get(at)?, item)));
    let told_apart = |texts: &Texts| -> Vec<_> {
        texts.iter().map(|(text, names)| format!("{}: {text}", short_list(names))).collect()
    };
    let reasons = by_text(cases().map(|(name, _, item)| (name, item.reason.clone())));
    let consequences = by_text(cases().map(|(name, one, item)| {
        (name, format!("without it, {}", one.assessment().consequence(item, one.proposal())))
    }));
    for (label, texts) in [(WHY, reasons), (BREAKS, consequences)] {
        if texts.len() > 1 {
            sheet.replace(label, told_apart(&texts));
        }
    }
    // The sheet already shows the first workload's cautions and notes, so add only those of the others.
    let mut remarks = by_text(cases().flat_map(|(name, one, item)| {
        let thread = one.review().thread(&item.id.to_string()).iter();
        let notes = thread
            .filter_map(|event| Some(format!("{}: {}", event.reviewer, event.note.as_ref()?)));
        item.cautions.iter().cloned().chain(notes).map(move |text| (name.clone(), text))
    }));
    remarks.retain(|_, names| names[0] != all[0]);
    told_apart(&remarks).into_iter().for_each(|text| sheet.add_as("Also", Role::Pending, text));
    sheet.lead_with("For", Role::Heading, short_list(&all));
    if short_list(&all) != list(&all) {
        sheet.add("All", list(&all));
    }
}

/// Each text once, with the workloads that say it, in the order of their first.
type Texts = IndexMap<String, Vec<String>>;

fn by_text(texts: impl Iterator<Item = (String, String)>) -> Texts {
    let mut grouped = Texts::new();
    texts.for_each(|(name, text)| grouped.entry(text).or_default().push(name));
    grouped
}
