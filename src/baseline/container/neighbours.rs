//! What the other containers in the files share with one, and would lose if it were cut off or closed.

use std::collections::{BTreeMap, HashMap};

use super::{Container, Flag};
use crate::baseline::{Baseline, SharedNetwork};

#[derive(Clone, Default)]
pub struct Neighbours {
    /// They join its network.
    pub joiners: Vec<String>,
    /// They take its volumes, and may write them or not.
    borrowers: BTreeMap<String, bool>,
}

/// Whose volumes `--volumes-from` takes, and whether they stay writable.
pub fn lender_and_mode(value: &str) -> (&str, bool) {
    match value.strip_suffix(":ro") {
        Some(lender) => (lender, false),
        None => (value.strip_suffix(":rw").unwrap_or(value), true),
    }
}

pub fn find_neighbours(containers: &mut [Container]) {
    let mut positions = HashMap::new();
    for (position, container) in containers.iter().enumerate() {
        let names = container.last(Flag::Name).into_iter().chain(&container.id);
        positions.extend(names.map(|name| (name.value(), position)));
    }
    let mut found = vec![Neighbours::default(); containers.len()];
    for other in containers.iter() {
        let name = other.names(false).into_iter().next().unwrap_or("another container".into());
        for mode in other.all(Flag::Network) {
            let mode = mode.value();
            if let Some(&owner) = mode.strip_prefix("container:").and_then(|to| positions.get(to)) {
                found[owner].joiners.push(name.clone());
            }
        }
        for value in other.all(Flag::VolumesFrom) {
            let value = value.value();
            let (lender, may_write) = lender_and_mode(&value);
            if let Some(&lender) = positions.get(lender) {
                found[lender].borrowers.insert(name.clone(), may_write);
            }
        }
    }
    containers.iter_mut().zip(found).for_each(|(container, found)| container.neighbours = found);
}

impl Neighbours {
    pub(super) fn apply(&self, baseline: &mut Baseline) {
        let setup = &mut baseline.deployment.container;
        if setup.shared_network.is_none() && !self.joiners.is_empty() {
            setup.shared_network = Some(SharedNetwork::Services(self.joiners.clone()));
        }
        setup.borrowers = self.borrowers.clone();
    }
}
