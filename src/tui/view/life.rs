//! The rows for the margin's sets, and for the phases of the workload's life that the recordings cover.

use super::cells::{Cell, Cells};
use super::sheet::{Sheet, cite};
use crate::derive::phrases::{count, list};
use crate::derive::{Item, ItemId, MarginPart, PhaseCoverage, Showing, UnwrittenFolder};
use crate::tui::keys::{self, Action};
use crate::tui::rows::Model;
use crate::tui::text::capitalised;
use crate::tui::theme::Role;

pub fn set_cells(set: &MarginPart, model: Model<'_>) -> Cells {
    let name = format!("  {}", set.name);
    let today = set.calls.iter().filter(|call| model.overview.baseline_calls.contains(call));
    let is_in =
        model.workspace.status_of(&ItemId::Margin).is_some_and(|status| status.is_granted());
    let proposed = match set.dropped {
        None if is_in => Cell::new(&name, count(set.calls.len(), "call")).marked(" ", Role::Text),
        _ => Cell::dropped(&name, "dropped"),
    };
    let calls: Vec<_> = set.calls.iter().map(|call| call.name()).collect();
    Cells::Sides(Cell::new(&name, count(today.count(), "call")), proposed.noting(calls.join(" ")))
}

pub fn set_sheet(set: &MarginPart) -> Sheet {
    let mut sheet = Sheet::new(format!("A set of related calls: {}", set.name));
    sheet.add_as("Dropped", Role::Rejected, set.dropped.as_deref().unwrap_or_default());
    sheet.add("Why", &set.reason);
    sheet.add_seen(&set.seen.citations, set.seen.count);
    if !set.cut.is_empty() {
        sheet.add_as("Cut", Role::Dropped, format!("its code cannot call {}", list(&set.cut)));
    }
    set.calls.iter().for_each(|call| sheet.add(call.name(), call.meaning()));
    sheet
}

/// A line for each, so that the margin can be judged from its own details.
pub fn add_sets(sheet: &mut Sheet, item: &Item) {
    for set in &item.parts {
        let (role, size) = match set.dropped {
            Some(_) => (Role::Dropped, "dropped".into()),
            None => (Role::Text, count(set.calls.len(), "call")),
        };
        let seen = set.seen.citations.first().map(|first| format!(" ({})", cite(first)));
        let text = format!("{}, {size}: {}{}", set.name, set.reason, seen.unwrap_or_default());
        sheet.add_as("Sets", role, text);
    }
}

fn look(showing: Showing) -> (&'static str, Role) {
    match showing {
        Showing::Seen => ("✓", Role::Good),
        Showing::NotSeen => ("!", Role::Warning),
        Showing::NoSign => ("·", Role::Text),
    }
}

pub fn phase_cells(phase: &PhaseCoverage) -> Cells {
    let (mark, role) = look(phase.showing);
    let cell = Cell::new(capitalised(&phase.phase.to_string()), phase.showing.to_string());
    Cells::Across(cell.marked(mark, role).noting(&phase.what))
}

pub fn phase_sheet(phase: &PhaseCoverage) -> Sheet {
    let mut sheet = Sheet::new(format!("Coverage: {}", phase.phase));
    sheet.add_as("Phase", look(phase.showing).1, format!("{}: {}", phase.showing, phase.what));
    sheet.add_seen(&phase.citations, phase.citations.len() as u64);
    sheet.add("Do next", phase.remedy.as_deref().unwrap_or_default());
    if phase.showing == Showing::NotSeen {
        let advice = "a call or path that only this phase needs may be missing from the profile; \
                      `export --mode audit` tries it without refusing anything new";
        sheet.add("Matters", advice);
    }
    sheet
}

pub fn folder_cells(folder: &UnwrittenFolder) -> Cells {
    let cell = Cell::new(folder.path.as_str(), "not written");
    Cells::Across(cell.marked("?", Role::Warning).noting(folder.what()))
}

pub fn folder_sheet(folder: &UnwrittenFolder) -> Sheet {
    let mut sheet = Sheet::new(format!("Coverage: {}", folder.path));
    sheet.add_as("Folder", Role::Warning, "the workload may write it today, and no recording did");
    sheet.add("Left out", folder.what());
    let add = keys::name(Action::AddGrant);
    sheet.add(
        "Do next",
        format!("{add} adds it as an item; `recorder/collect` shows whether production writes it"),
    );
    sheet
}

pub fn add_coverage(sheet: &mut Sheet, model: Model<'_>) {
    let coverage = &model.workspace.proposal().coverage;
    if model.workspace.assessment().has_old_evidence() {
        let text =
            format!("not recorded from this image. From an earlier one, {}", coverage.summary());
        return sheet.add_as("Life", Role::Warning, text);
    }
    let lacks = coverage.showing(Showing::NotSeen).next().is_some();
    sheet.add_as("Life", if lacks { Role::Heading } else { Role::Text }, coverage.summary());
}
