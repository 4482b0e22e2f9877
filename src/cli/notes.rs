//! Notes on stderr, each once.

use std::fmt::Display;
use std::hash::Hash;

use super::output;
use crate::derive::Grouped;

pub fn tell(note: impl Display) {
    output::tell(&format!("note: {note}"));
}

pub fn tell_each(notes: &Grouped<impl Display + Hash + Eq>) {
    notes.lines().for_each(tell);
}
