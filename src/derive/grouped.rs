//! What is said of a project's workloads: each thing once, with those that it is said of.

use std::fmt::Display;
use std::hash::Hash;

use indexmap::IndexMap;

use super::phrases::{first_few, list};

/// In the order of first mention. What is about a lone request, or the whole project, has no workload.
#[derive(Clone, Debug)]
pub struct Grouped<T>(IndexMap<T, Vec<String>>);

impl<T> Default for Grouped<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T: Hash + Eq> Grouped<T> {
    /// All that is said of one workload is added before the next one's.
    pub fn add(&mut self, workload: Option<&str>, all: impl IntoIterator<Item = T>) {
        for said in all {
            let names = self.0.entry(said).or_default();
            let is_new = names.last().map(String::as_str) != workload;
            names.extend(workload.filter(|_| is_new).map(String::from));
        }
    }

    /// Adds all of `other`. Whatever has no workload there is about `workload`.
    pub fn merge(&mut self, workload: Option<&str>, other: Self) {
        for (said, mut names) in other.0 {
            names.extend(workload.filter(|_| names.is_empty()).map(String::from));
            self.0.entry(said).or_default().extend(names);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&T, &[String])> {
        self.0.iter().map(|(said, names)| (said, names.as_slice()))
    }

    pub fn is_shared(&self, said: &T) -> bool {
        self.0.get(said).is_some_and(|names| names.len() > 1)
    }

    /// Each set of several workloads, with all that is said of just those.
    pub fn shared(&self) -> IndexMap<&[String], Vec<&T>> {
        let mut sets = IndexMap::<_, Vec<_>>::new();
        for (said, names) in self.iter().filter(|(_, names)| names.len() > 1) {
            sets.entry(names).or_default().push(said);
        }
        sets
    }

    /// "db and web: what is said".
    pub fn lines(&self) -> impl Iterator<Item = String>
    where
        T: Display,
    {
        self.iter().map(|(said, names)| match names {
            [] => said.to_string(),
            _ => format!("{}: {said}", whose(names)),
        })
    }
}

impl<'a, T: Hash + Eq, All: IntoIterator<Item = T>> FromIterator<(Option<&'a str>, All)>
    for Grouped<T>
{
    fn from_iter<Each: IntoIterator<Item = (Option<&'a str>, All)>>(each: Each) -> Self {
        let mut grouped = Self::default();
        each.into_iter().for_each(|(workload, all)| grouped.add(workload, all));
        grouped
    }
}

/// "db and web", or "50 workloads (a, b, c and 47 more)".
pub fn whose(names: &[String]) -> String {
    match names.len() {
        0..=5 => list(names),
        many => format!("{many} workloads ({})", first_few(names, 3)),
    }
}
