//! Picks the workload that was asked for from among several.

use super::loader::Loader;
use super::summary::listed_up_to;
use crate::catalog::did_you_mean;
use crate::input::{Error, Result};

/// One of several workloads, and the names that it answers to, the most telling first.
pub struct Candidate<T> {
    pub names: Vec<String>,
    pub workload: T,
}

impl Loader {
    /// The one that was asked for, or the only one. `kind` is a plural, such as "services".
    pub fn choose<T>(&self, kind: &str, mut candidates: Vec<Candidate<T>>) -> Result<T> {
        const MOST_LISTED: usize = 50;
        let wanted = self.name.as_deref().map(str::trim);
        let ranks = candidates.iter().map(|candidate| candidate.names.len()).max().unwrap_or(0);
        let answers = |candidate: &Candidate<T>, rank: usize| {
            candidate.names.get(rank).is_some_and(|name| Some(name.as_str()) == wanted)
        };
        let only = (0..ranks).find_map(|rank| {
            let mut found =
                (0..).zip(&candidates).filter(|(_, candidate)| answers(candidate, rank));
            found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
        });
        // A lone candidate is taken if no name was asked for, or if it has no name to compare.
        let is_alone =
            matches!(candidates.as_slice(), [one] if wanted.is_none() || one.names.is_empty());
        if let Some(index) = only.or(is_alone.then_some(0)) {
            return Ok(candidates.swap_remove(index).workload);
        }
        let labels = || {
            candidates
                .iter()
                .map(|candidate| candidate.names.first().map_or("one with no name", String::as_str))
        };
        let problem = match wanted {
            _ if candidates.is_empty() => {
                return Err(Error::new(
                    format!("the baseline holds no {kind}"),
                    "give the file that defines the workload",
                ));
            }
            None => format!("the baseline holds {} {kind}", candidates.len()),
            Some(name)
                if candidates
                    .iter()
                    .any(|candidate| candidate.names.iter().any(|known| known == name)) =>
            {
                format!("`{name}` fits several of the baseline's {kind}")
            }
            Some(name) => format!(
                "none of the baseline's {kind} is named `{name}`{}",
                did_you_mean(name, labels().take(1000).filter(|label| label.len() < 256))
            ),
        };
        let problem = format!("{problem}: {}", listed_up_to(MOST_LISTED, labels()));
        Err(Error::new(
            problem,
            "pick one with --name, or with `name` under `baseline` in the request",
        ))
    }
}
