//! One side of a row: a name, its state and its mark.

use super::cells::NOT_ENFORCED;
use crate::tui::theme::Role;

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
