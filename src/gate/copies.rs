//! Finds each copy of a reviewed workload in what is deployed.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::baseline::{Baseline, Replicas};
use crate::input::{BaselineSource, NamedFile, Result};
use crate::platform::{self, Cache, FoundWorkload, Instance};
use crate::workspace::Workspace;

/// Any files that a baseline accepts, read once for all of a project's workloads.
pub struct Deployed {
    pub(super) files: Vec<NamedFile>,
    pub(super) cache: Cache,
    /// The names that a request or an exemption answers for.
    covered: HashSet<String>,
    /// The names of the copies that were found under others.
    matched: HashSet<String>,
    /// Whether the files' only workload is taken whatever its name.
    is_alone: bool,
}

impl Deployed {
    pub fn new(files: &[PathBuf], covered: HashSet<String>, is_alone: bool) -> Self {
        let files = files.iter().map(|file| NamedFile::at(file)).collect();
        Self { files, cache: Cache::default(), covered, matched: HashSet::new(), is_alone }
    }

    /// The definitions come first. Only a workload that comes and goes may have none.
    pub(super) fn copies(&mut self, workspace: &Workspace) -> Result<Vec<(Instance, Baseline)>> {
        let proposal = workspace.proposal();
        let asked_for = match &workspace.request().baseline {
            Some(BaselineSource::Files { name: Some(name), .. }) => name.clone(),
            _ => workspace.subject(&workspace.profile(), None).name,
        };
        let is_passing = proposal.baseline.deployment.pod().is_some_and(|pod| pod.is_passing);
        let Self { files, cache, covered, .. } = self;
        let load = |cache: &mut Cache, name: Option<&str>| {
            let source =
                BaselineSource::Files { files: files.clone(), name: name.map(String::from) };
            platform::load_with(cache, &source, proposal.arch)
        };
        let mut instances = cache.instances(files, &asked_for, &proposal.baseline, covered);
        let mut copies = Vec::new();
        if !instances.iter().any(|one| one.is_definition) {
            let may_be_any = self.is_alone && instances.is_empty();
            let one = load(cache, Some(&asked_for))
                .or_else(|error| may_be_any.then(|| load(cache, None).ok()).flatten().ok_or(error));
            match one {
                // The review saw another platform or kind, so this one's pods are still to be found.
                Ok(found) if found.deployment.pod().is_some() => {
                    instances.extend(cache.instances(files, &asked_for, &found, covered));
                    copies.extend(instances.is_empty().then(|| (Instance::default(), found)));
                }
                Ok(found) => {
                    instances.extend(replicas(&found).into_iter().map(Instance::picked_by));
                    copies.push((Instance::default(), found));
                }
                Err(_) if !instances.is_empty() => {}
                Err(_) if is_passing && platform::workloads(cache, files).1.is_empty() => {}
                Err(error) => return Err(error),
            }
        }
        instances.sort_by_key(|one| !one.is_definition);
        self.matched.extend(instances.iter().map(|one| one.name.clone()));
        for instance in instances {
            let found = load(cache, Some(&instance.pick))?;
            copies.push((instance, found));
        }
        Ok(copies)
    }

    /// The workloads that no request covers, once each request has looked for its own.
    pub fn unreviewed(&mut self) -> Vec<String> {
        let (workloads, _) = platform::workloads(&mut self.cache, &self.files);
        let is_unknown = |one: &FoundWorkload| {
            !one.is_ours
                && platform::load_with(&mut self.cache, &one.source, Default::default()).is_ok_and(
                    |found| {
                        let made_for = &found.deployment.container().made_for;
                        let mut names = found.name.iter().chain(made_for).chain([&one.name]);
                        !names
                            .any(|name| self.covered.contains(name) || self.matched.contains(name))
                    },
                )
        };
        workloads.into_iter().filter(is_unknown).map(|one| one.name).collect()
    }
}

/// The services that an export has made of a service's other replicas.
pub(super) fn replicas(first: &Baseline) -> Vec<String> {
    match first.deployment.compose().map(|service| &service.replicas) {
        Some(Replicas::Copied(copies)) => copies.iter().map(|copy| copy.workload.clone()).collect(),
        _ => Vec::new(),
    }
}
