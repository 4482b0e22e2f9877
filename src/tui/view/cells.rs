//! What each row says on the baseline's side and on the proposal's.

use std::collections::BTreeSet;

use super::{behavior, life};
use crate::catalog::{Family, Syscall};
use crate::derive::enforcement::Level;
use crate::derive::phrases::{count, list};
use crate::derive::{Attention, Item, ItemId};
use crate::posture::Axis;
use crate::review::{Consequence, Status};
use crate::tui::overview::Extent;
use crate::tui::rows::{Lens, Model, Row, is_forbidden_today};
use crate::tui::tab::View;
use crate::tui::theme::Role;

pub const NOT_ENFORCED: &str = "not enforced";

pub fn mark(status: Status) -> &'static str {
    match status {
        Status::Pending => "?",
        Status::Stale => "~",
        Status::Withheld => "!",
        Status::Disputed => "≠",
        Status::Accepted => "✓",
        Status::Relaxed => "+",
        Status::Rejected => "✗",
    }
}

/// An open item has the mark and the colour of the attention that it needs.
pub fn look(status: Status, attention: Attention) -> (&'static str, Role) {
    match (status, attention) {
        (Status::Pending | Status::Stale, Attention::Look) => ("!", Role::Danger),
        (Status::Pending | Status::Stale, _) => (mark(status), attention.into()),
        _ => (mark(status), status.into()),
    }
}

/// How the baseline's side says that it allows something on this axis.
pub fn allowing(axis: Option<Axis>) -> &'static str {
    match axis {
        Some(Axis::Capabilities) => "held",
        Some(Axis::Filesystem) => "writable",
        _ => "allowed",
    }
}

pub fn of(row: &Row, model: Model<'_>, lens: &Lens) -> Cells {
    let proposal = model.workspace.proposal();
    let remark = |mark, name: &str, role| {
        Cells::Across(
            Cell::new(name, "").marked(mark, role).noting(model.remark(row).unwrap_or_default()),
        )
    };
    match row {
        Row::Item(position) => match model.item(row) {
            Some((item, status)) => of_item(item, *position, status, model),
            None => Cells::Across(Cell::default()),
        },
        Row::Set(name) => match model.set(name) {
            Some(set) => life::set_cells(set, model),
            None => Cells::Across(Cell::default()),
        },
        Row::Phase(position) => {
            model.phase(*position).map_or(Cells::Across(Cell::default()), life::phase_cells)
        }
        Row::Folder(position) => {
            model.folder(*position).map_or(Cells::Across(Cell::default()), life::folder_cells)
        }
        Row::Process(position) => model
            .process(*position)
            .map_or(Cells::Across(Cell::default()), |one| behavior::cells(one, model)),
        Row::Target => {
            let cell = Cell::new(format!("On {}", proposal.target), "");
            Cells::Across(match list(model.overview.gaps()) {
                none if none.is_empty() => {
                    cell.marked("✓", Role::Good).noting("every axis is enforced")
                }
                axes => {
                    cell.marked("!", Role::Danger).noting(format!("not enforced in full: {axes}"))
                }
            })
        }
        Row::Family(family) => of_family(*family, model, lens),
        Row::Call(call) => of_call(*call, model),
        Row::Unneeded(id) => {
            let state = if is_covered_in_part(id, model) { "narrowed" } else { "dropped" };
            Cells::Sides(
                Cell::new(id.label(), allowing(id.axis())),
                Cell::left_out(id.label(), state, model.overview.blocks(id)),
            )
        }
        Row::Rest(axis) => of_rest(*axis, model),
        Row::NoNewPrivileges => {
            let today = if proposal.baseline.no_new_privileges { "denied" } else { "allowed" };
            let label = ItemId::NewPrivileges.label();
            Cells::Sides(
                Cell::new(&label, today),
                Cell::left_out(&label, "denied", model.overview.blocks(&ItemId::NewPrivileges)),
            )
        }
        Row::Overview(axis) => of_axis(*axis, model),
        Row::Risk => {
            let risk = &model.workspace.assessment().risk;
            let cell = Cell::new("Residual risk", risk.level.to_string().to_uppercase());
            Cells::Across(cell.marked("!", risk.level.into()).noting(&risk.reason))
        }
        Row::Inputs => Cells::Across(
            Cell::new("Inputs", "")
                .marked("i", Role::Text)
                .noting("the workload, the evidence, and how the request was read"),
        ),
        Row::Gone(_) => remark("-", "Gone", Role::Dropped),
        Row::Conflict(_) => remark("!", "Conflict", Role::Warning),
        Row::Note(_) => remark("i", "Note", Role::Text),
    }
}

/// Whether an item grants a part of what the baseline allows here.
pub fn is_covered_in_part(id: &ItemId, model: Model<'_>) -> bool {
    let statuses = model.workspace.assessment().statuses(model.workspace.proposal());
    statuses.filter(|(_, status)| status.is_granted()).any(|(item, _)| match (id, &item.id) {
        (ItemId::Path(wide), ItemId::Path(path)) => path.is_within(wide),
        (ItemId::Host(wide), ItemId::Host(_)) => {
            item.host().is_some_and(|(_, grant)| grant.reach.iter().any(|reach| wide.covers(reach)))
        }
        _ => false,
    })
}

fn of_item(item: &Item, position: usize, status: Status, model: Model<'_>) -> Cells {
    let label = item.id.label();
    let (mark, role) = look(status, model.workspace.attention(position));
    let cell = |name: &str| Cell::new(name, model.status_word(position)).marked(mark, role);
    let proposed = |name: &str, note: String| Cell {
        basis: if item.is_unseen() { "seen earlier".into() } else { item.basis.to_string() },
        aside: item.reason.clone(),
        ..cell(name).noting(note)
    };
    let is_covered =
        !status.is_granted() && matches!(model.consequence(item), Consequence::StillAllowed { .. });
    let is_let_through = !status.is_granted() && !model.overview.blocks(&item.id);
    let today = match is_forbidden_today(item) {
        true => Cell { role: Role::Widened, ..Cell::new(&label, "forbidden") },
        false if item.id == ItemId::NewPrivileges => Cell::new(&label, "allowed"),
        false => Cell::new(&label, allowing(item.id.axis())),
    };
    match (&item.id, item.path()) {
        (ItemId::SignOff, _) => {
            Cells::Across(cell("Sign-off").noting("approves the profile as a whole"))
        }
        (id, _) if !id.is_grant() => Cells::Across(cell(&item.id.to_string()).noting(&item.reason)),
        (ItemId::Margin, _) => {
            let calls = count(item.calls().count(), "related call");
            let allowed =
                item.calls().filter(|(call, _)| model.overview.baseline_calls.contains(call));
            let today = Cell::new(count(allowed.count(), "call"), "allowed");
            Cells::Sides(today, proposed(&calls, String::new()))
        }
        (ItemId::Allowlist, _) => Cells::Sides(
            Cell::new(count(model.overview.baseline_calls.len(), "call"), "allowed"),
            proposed(
                &format!("allowlist of {}", count(item.calls().count(), "call")),
                String::new(),
            ),
        ),
        _ if is_covered => Cells::Sides(
            today,
            Cell { basis: "yet allowed".into(), role: Role::Warning, ..cell(&label) },
        ),
        _ if is_let_through => {
            let proposed =
                Cell { basis: NOT_ENFORCED.to_uppercase(), role: Role::Danger, ..cell(&label) };
            Cells::Sides(today, proposed)
        }
        (ItemId::Call(call), _) => Cells::Sides(today, proposed(&label, call.meaning().into())),
        (_, Some((_, grant))) => Cells::Sides(today, proposed(&label, grant.storage.to_string())),
        _ => Cells::Sides(today, proposed(&label, String::new())),
    }
}

fn of_family(family: Family, model: Model<'_>, lens: &Lens) -> Cells {
    let within = |calls: &BTreeSet<Syscall>| -> Vec<_> {
        calls.iter().filter(|call| call.family() == family).map(|call| call.name()).collect()
    };
    let (today, granted) =
        (within(&model.overview.baseline_calls), within(&model.overview.granted_calls));
    let name = format!("{} {family}", if lens.unfolded.contains(&family) { "▾" } else { "▸" });
    let is_blocked = || {
        model.calls_in(family).into_iter().all(|call| model.overview.blocks(&ItemId::Call(call)))
    };
    let proposed = match granted.len() {
        0 if !is_blocked() => Cell { role: Role::Danger, ..Cell::new(&name, NOT_ENFORCED) },
        0 => Cell { role: Role::Dropped, ..Cell::new(&name, "dropped") },
        size => Cell::new(&name, count(size, "call")).noting(granted.join(" ")),
    };
    Cells::Sides(Cell::new(&name, count(today.len(), "call")), Cell { mark: " ", ..proposed })
}

fn of_call(call: Syscall, model: Model<'_>) -> Cells {
    let today = if model.overview.baseline_calls.contains(&call) { "allowed" } else { "forbidden" };
    let name = format!("  {call}");
    let proposed =
        match model.grant_of(call).filter(|_| model.overview.granted_calls.contains(&call)) {
            Some((_, grant)) => Cell::new(&name, grant.basis.to_string()).marked(" ", Role::Text),
            None => Cell::left_out(&name, "dropped", model.overview.blocks(&ItemId::Call(call))),
        };
    Cells::Sides(Cell::new(&name, today), proposed.noting(call.meaning()))
}

/// What the rest of an axis is called, and what the proposal does with it.
pub fn rest_in_words(axis: Axis) -> (&'static str, &'static str) {
    match axis {
        Axis::Filesystem => ("any other path", "read-only"),
        Axis::Egress => ("any other host", "blocked"),
        _ => ("any other call", "denied"),
    }
}

fn of_rest(axis: Axis, model: Model<'_>) -> Cells {
    let (name, closed) = rest_in_words(axis);
    let today = if model.baseline_allows_the_rest(axis) { allowing(Some(axis)) } else { closed };
    let proposed = match model.overview.extents(axis, model.workspace)[1].size {
        Some(_) => match model.overview.blocks_the_rest(axis) {
            Level::Partial => {
                Cell::new(name, format!("{closed} in part")).marked("!", Role::Warning)
            }
            level => Cell::left_out(name, closed, level == Level::Full),
        },
        None => Cell::new(name, allowing(Some(axis))).marked("!", Role::Danger),
    };
    Cells::Sides(Cell::new(name, today), proposed)
}

fn of_axis(axis: Axis, model: Model<'_>) -> Cells {
    /// A few named hosts or paths out of all that there are: a sliver, but not nothing.
    const SLIVER: f64 = 0.01;
    let view = View::Axis(axis);
    let [today, Extent { words, size }] = model.overview.extents(axis, model.workspace);
    let (share, state) = match (today.size, size) {
        (Some(0), Some(0)) => (0.0, "same".into()),
        (_, Some(0)) => (0.0, "all cut".into()),
        (None, Some(_)) => (SLIVER, "listed".into()),
        (Some(before), Some(after)) if after < before => {
            (after as f64 / before as f64, format!("{} cut", before - after))
        }
        _ => (1.0, "kept".into()),
    };
    let (share, state, role) =
        match (model.overview.level(axis), model.overview.tally(view).relaxed) {
            (Level::None, _) => (1.0, NOT_ENFORCED.into(), Role::Danger),
            (_, 1..) => (share, "relaxed".into(), Role::Widened),
            (Level::Partial, _) => (share, "in part".into(), Role::Warning),
            (Level::Full, _) => (share, state, Role::Dropped),
        };
    let proposed = Cell { role, share: Some(share), ..Cell::new(words, state) };
    Cells::Sides(Cell::new(view.title(), today.words), proposed)
}

/// `mark name note … basis state`. The note gives way first, then the basis, then the name.
#[derive(Default)]
pub struct Cell {
    pub mark: &'static str,
    pub name: String,
    pub note: String,
    /// More of the note, for a wide screen.
    pub aside: String,
    pub basis: String,
    pub state: String,
    /// Of the mark and the state.
    pub role: Role,
    /// In place of the note: a bar, with this share of it filled.
    pub share: Option<f64>,
}

impl Cell {
    pub fn new(name: impl Into<String>, state: impl Into<String>) -> Self {
        Self { name: name.into(), state: state.into(), ..Self::default() }
    }

    pub fn marked(self, mark: &'static str, role: Role) -> Self {
        Self { mark, role, ..self }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn dropped(name: impl Into<String>, state: &str) -> Self {
        Self::new(name, state).marked("-", Role::Dropped)
    }

    /// For what the profile leaves out: it says `state` only if the target refuses it.
    pub fn left_out(name: impl Into<String>, state: &str, is_blocked: bool) -> Self {
        match is_blocked {
            true => Self::dropped(name, state),
            false => Self::new(name, NOT_ENFORCED).marked("!", Role::Danger),
        }
    }
}

pub enum Cells {
    Sides(Cell, Cell),
    Across(Cell),
}
