//! Every setting of a unit, in each of its sections.

use std::sync::LazyLock;

use super::unit::{self, Assignment};
use crate::baseline::settings::{Statements, Table, Word};
use crate::baseline::term::Term;

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(include_str!("settings.tsv")).ordered());

/// A key keeps all its values in order, since some add up and some replace.
pub fn statements<'a>(assignments: impl IntoIterator<Item = &'a Assignment>) -> Statements {
    let mut assignments = Vec::from_iter(assignments);
    // systemd reads drop-ins in the order of their names, wherever they lie.
    assignments.sort_by_key(|assignment| &assignment.drop_in);
    let mut stated = Statements::default();
    for Assignment { key, value, origin, .. } in assignments {
        match (key.as_str(), unit::words(value)) {
            // systemd passes over these.
            (key, _) if key.starts_with("X-") => {}
            ("Environment", _) if value.is_empty() => drop(stated.take("environment")),
            ("Environment", Some(pairs)) => pairs.into_iter().for_each(|pair| {
                stated.set_pair("environment", &Term::literal(pair, origin.clone()))
            }),
            // A credential's name, and then the secret itself.
            ("SetCredential" | "SetCredentialEncrypted", _) => {
                stated.add(key, value.split(':').next().unwrap_or_default())
            }
            _ => stated
                .add(key, Word::from(Vec::from_iter(value.split_whitespace()).join(" ").as_str())),
        }
    }
    stated
}
