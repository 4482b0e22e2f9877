//! The queue: the items of every workload by the attention that they need, with those that are alike on one row.

use indexmap::IndexMap;
use ratatui::layout::Rect;

use super::cells::look;
use super::columns::{Column, Field, Grid, field};
use super::pane::Canvas;
use super::sheet::{BREAKS, PRECEDENT, Sheet, WHY};
use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Attention, Cause, Item, ItemId};
use crate::project::Project;
use crate::review::Status;
use crate::tui::app::{App, Place};
use crate::tui::keys::{self, Action};
use crate::tui::queue::{Entry, ROUTINE, Section};
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;
use crate::tui::{bulk, sign_off};
use crate::workspace::guidance::Turn;

const COLUMNS: usize = 4;

/// Gives the frame that is left for the details.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App, project: &Project) -> Rect {
    let (entries, lists_routine) = (&app.board.entries, app.board.lists_routine);
    let names = if project.is_lone() { 0 } else { 12 };
    let grid = Grid {
        title: "Queue".into(),
        columns: [
            Column::fixed("", 7, 2),
            Column { title: "", least: 21, most: if area.width >= 110 { 30 } else { 25 }, rank: 0 },
            Column::fixed("", names, 1),
            Column { title: "", least: 20, most: 200, rank: 3 },
        ],
        when_empty: "No item is open.",
        may_stand_aside: true,
        most_rows: usize::MAX,
        row: &|at, above, widths| {
            let (entry, mut row) = (&entries[at], row(&entries[at], project, widths));
            if above.is_none_or(|above| entries[above].section != entry.section) {
                let mut own = entries.iter().filter(|other| other.section == entry.section);
                row[0] = heading(entry.section, own.any(|other| other.turn.calls_for_action()));
            }
            if entry.is_fold {
                let size = count(entry.items.len(), "item");
                row[1][1].1 = format!("{} {size}", if lists_routine { "▾" } else { "▸" });
            }
            row
        },
    };
    let (rest, rows) = grid.draw(canvas, area, &mut app.board.queue);
    app.targets.rows = rows;
    rest
}

fn heading(section: Section, is_open: bool) -> Field {
    match section {
        Section::Items(attention) => field(
            if is_open { attention.into() } else { Role::Muted },
            attention.to_string().to_uppercase(),
        ),
        Section::SignOff => field(if is_open { Role::Text } else { Role::Muted }, "SIGN"),
    }
}

fn row(entry: &Entry, project: &Project, widths: [usize; COLUMNS]) -> [Field; COLUMNS] {
    let Some((_, item)) = items(entry, project).next() else { return Default::default() };
    let (mark, role) = match (entry.section, entry.status) {
        (_, Status::Rejected) if entry.turn == Turn::Yours => ("✗", Role::Danger),
        _ if entry.turn == Turn::Others => ("…", Role::Muted),
        (Section::Items(attention), status) => look(status, attention),
        (Section::SignOff, status) => look(status, Attention::Routine),
    };
    let name = match (&entry.act, &item.id) {
        (Some(act), _) => act.clone(),
        (_, ItemId::Capability(_) | ItemId::Host(_) | ItemId::Path(_)) => item.id.label(),
        (_, ItemId::Alarm(rule)) => rule.clone(),
        (_, ItemId::SignOff) => "sign off".into(),
        (_, id) => id.to_string(),
    };
    let why = match entry.turn {
        Turn::Others => "waits for another reviewer".into(),
        Turn::Later => "waits for the items above".into(),
        Turn::Yours if entry.is_fold => {
            format!("{} accepts them, after a list", keys::name(Action::AcceptAll))
        }
        _ if entry.is_fold => "calls, logs, scratch and the like".into(),
        _ if item.id == ItemId::SignOff => "approves each profile as a whole".into(),
        _ if item.alarms.is_empty() => {
            let own = items(entry, project).take_while(|(at, _)| *at == entry.items[0].0);
            Vec::from_iter(own.map(|(_, item)| item.reason.as_str())).join("; ")
        }
        _ => Vec::from_iter(item.alarms.iter().map(|alarm| alarm.deeds())).join("; "),
    };
    let text = if entry.turn.is_still_to_come() { Role::Text } else { Role::Muted };
    [
        Field::new(),
        vec![(role, format!("{mark} ")), (text, name)],
        field(
            Role::Muted,
            if widths[2] == 0 {
                String::new()
            } else {
                names(&entry.workloads(), project, widths[2])
            },
        ),
        field(text, cut(&why, widths[3])),
    ]
}

/// For the row of all the routine items, or of several sign-offs.
pub fn sheet_of_many(entry: &Entry, app: &App, project: &Project) -> Sheet {
    let mut sheet = Sheet::new(if entry.is_fold { "Routine" } else { "Sign-offs" });
    if entry.is_fold {
        let rows = app.board.entries.iter().filter(|one| one.section == ROUTINE && !one.is_fold);
        sheet.paragraphs = bulk::listing(rows.map(|row| row.items.as_slice()), project, false);
    } else {
        let briefing =
            |at| Some((project.name_of(at), app.board.overview(at)?.briefing(project.get(at)?)));
        sheet.add_as(
            "For",
            Role::Heading,
            short_list(entry.workloads().into_iter().map(|at| project.name_of(at))),
        );
        sheet.paragraphs.extend(sign_off::briefing(
            entry.workloads().into_iter().filter_map(briefing).collect(),
        ));
    }
    sheet
}

/// Of every item of the selected row, each with its workload's name if the row has several.
pub fn causes<'a>(app: &'a App, project: &'a Project) -> Vec<(String, &'a Cause)> {
    let Some(entry) = app.entry() else {
        let own = project.get(app.current).and_then(|workspace| app.item(workspace));
        return own
            .iter()
            .flat_map(|(item, _)| &item.by)
            .map(|cause| (String::new(), cause))
            .collect();
    };
    let is_shared = entry.workloads().len() > 1;
    let name = |at| if is_shared { project.name_of(at) } else { String::new() };
    let all = items(entry, project).take_while(|_| !entry.is_fold);
    let mut causes = Vec::from_iter(
        all.flat_map(|(at, item)| item.by.iter().map(move |cause| (name(at), cause))),
    );
    causes.dedup_by(|(a, one), (b, other)| {
        a == b && one.actor == other.actor && one.line() == other.line()
    });
    causes
}

pub fn add_precedent(sheet: &mut Sheet, app: &App, project: &Project) {
    let position = app.row().and_then(|row| row.position());
    let precedent = position.and_then(|position| project.precedents().of(app.current, position));
    let told = precedent.iter().flat_map(|precedent| {
        precedent.verdicts().into_iter().map(|event| {
            let note = event.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            format!(
                "{} {} the same in {}{note}",
                event.reviewer,
                event.describe(),
                precedent.workload
            )
        })
    });
    sheet.replace(PRECEDENT, told);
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
    entry.items.iter().filter_map(|(at, id)| Some((*at, project.get(*at)?.proposal().item(id)?)))
}

/// Adds which workloads a verdict on the selected item applies to, and where their details differ.
pub fn add_sharing(sheet: &mut Sheet, app: &App, project: &Project) {
    let entry = app.selected_id.as_ref().and_then(|id| app.board.entry_of(app.current, id));
    let Some(entry) = entry.map(|at| &app.board.entries[at]) else { return };
    let (name, workloads) = (|at: &usize| project.name_of(*at), entry.workloads());
    if *entry.id() == ItemId::SignOff && workloads.len() > 1 {
        return;
    } else if app.place == Place::Workload {
        let others = short_list(workloads.iter().filter(|at| **at != app.current).map(name));
        if !others.is_empty() && entry.turn == Turn::Yours {
            let queue = keys::name(Action::ShowQueue);
            sheet.lead_with(
                "Shared",
                Role::Muted,
                format!("with {others}: {queue} judges it once for all"),
            );
        }
        return;
    }
    let all: Vec<_> = workloads.iter().map(name).collect();
    if let Some(act) = &entry.act {
        sheet.title = format!("{act}: {}", app.subject());
    }
    let cases =
        || items(entry, project).filter_map(|(at, item)| Some((name(&at), project.get(at)?, item)));
    let told_apart = |texts: &Texts| -> Vec<_> {
        let tell = |(text, names): (&String, &Vec<String>)| match names.len() == all.len() {
            true => text.clone(),
            false => format!("{}: {text}", short_list(names)),
        };
        texts.iter().map(tell).collect()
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
    let first = items(entry, project).next().map(|(_, item)| item);
    let is_shown = |text: &String| {
        entry.act.is_none() || first.is_some_and(|item| item.cautions.contains(text))
    };
    remarks.retain(|text, names| names[0] != all[0] || !is_shown(text));
    told_apart(&remarks).into_iter().for_each(|text| sheet.add("Also", text));
    if !project.is_lone() {
        match &all[..] {
            [only] => sheet.title = format!("{only} · {}", sheet.title),
            _ => sheet.lead_with("For", Role::Text, short_list(&all)),
        }
    }
    if short_list(&all) != list(&all) {
        sheet.add("All", list(&all));
    }
}

/// Each text once, with the workloads that say it, in the order of their first.
type Texts = IndexMap<String, Vec<String>>;

fn by_text(texts: impl Iterator<Item = (String, String)>) -> Texts {
    let mut grouped = Texts::new();
    texts.for_each(|(name, text)| grouped.entry(text).or_default().push(name));
    grouped.values_mut().for_each(Vec::dedup);
    grouped
}
