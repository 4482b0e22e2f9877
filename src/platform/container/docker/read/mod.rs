//! `docker run` and `podman run` commands, and what `inspect` prints of a container.

pub mod command;
mod inspect;
mod reported;
pub mod shell;

use std::collections::HashSet;

use std::cell::OnceCell;
use std::rc::Rc;

use crate::baseline::loader::{Candidate, Loader};
use crate::baseline::variables::Variables;
use crate::baseline::{Baseline, Deployment};
use crate::input::document::Node;
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::guard::read::join_guards;
use crate::platform::container::read::{Container, Networks, find_neighbours};
use crate::platform::{Instance, Listed, Role, Shared, Source};

#[derive(Clone, Default)]
pub struct Containers {
    inspected: Vec<(Container, Node)>,
    /// What `inspect` prints of their images and volumes.
    resources: Vec<Node>,
    reported: OnceCell<Vec<Container>>,
    /// With the line on which each starts. They are read once every variable is known.
    scripts: Vec<(NamedFile, Text, u64)>,
}

impl Source for Containers {
    fn name(&self) -> &'static str {
        "a Docker or Podman container"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn take_text(&mut self, file: &NamedFile, text: &Text, is_document: bool) -> bool {
        let is_own = !is_document && command::is_command(&text.content);
        self.scripts.extend(is_own.then(|| (file.clone(), text.clone(), 1)));
        is_own
    }

    fn take_documents(
        &mut self,
        file: &NamedFile,
        roots: &mut Vec<Node>,
        _: &mut Loader,
    ) -> Result<()> {
        for root in roots.extract_if(.., |root| root.has("HostConfig")) {
            self.inspected.push((inspect::read(&root, file)?, root));
        }
        let has_containers = !self.inspected.is_empty();
        let is_a_resource = |root: &mut Node| root.has("RepoTags") || root.has("Mountpoint");
        self.resources.extend(roots.extract_if(.., |root| has_containers && is_a_resource(root)));
        Ok(())
    }

    fn role(&self) -> Option<Role> {
        (!self.inspected.is_empty() || !self.scripts.is_empty()).then_some(Role::Whole)
    }

    fn list(&self, shared: &Shared, _: &mut Loader) -> Result<Vec<Listed>> {
        let (candidates, _) = self.candidates(shared)?;
        Ok(candidates.into_iter().map(|candidate| Listed::picked_by(candidate.names)).collect())
    }

    fn read(&self, shared: &Shared, loader: &mut Loader) -> Result<Baseline> {
        let (candidates, networks) = self.candidates(shared)?;
        let (baseline, setup) = loader.choose("containers", candidates)?.read(&networks, loader)?;
        Ok(Baseline { deployment: Deployment::Container(setup.into()), ..baseline })
    }

    fn instances(&self, service: &str, _: &Baseline, _: &HashSet<String>) -> Vec<Instance> {
        let is_its_own = |one: &&Container| one.service.as_deref() == Some(service);
        let own = self.reported().iter().filter(is_its_own);
        own.filter_map(|container| container.names(false).into_iter().next())
            .map(Instance::picked_by)
            .collect()
    }
}

impl Containers {
    /// A command that stands on `line` of a request.
    pub fn of_command(file: NamedFile, text: Text, line: u64) -> Self {
        Self { scripts: vec![(file, text, line)], ..Self::default() }
    }

    /// With their settings, which wait for every file, since a later one may hold an image.
    fn reported(&self) -> &[Container] {
        self.reported.get_or_init(|| {
            let report =
                reported::Report::new(self.inspected.iter().map(|(_, root)| root), &self.resources);
            let with_settings = |(container, root): &(Container, Node)| {
                let mut container = container.clone();
                report.state(root, &mut container);
                container
            };
            self.inspected.iter().map(with_settings).collect()
        })
    }

    /// With the networks, to which the scripts may add.
    fn candidates(&self, shared: &Shared) -> Result<(Vec<Candidate<Container>>, Networks)> {
        let (mut containers, mut networks) = (self.reported().to_vec(), shared.networks.clone());
        let given = Rc::new(shared.variables()?.unwrap_or_default());
        for (file, text, line) in &self.scripts {
            let variables = Variables::under(&given);
            command::read(text, *line, file, variables, &mut containers, &mut networks)?;
        }
        join_guards(&mut containers);
        find_neighbours(&mut containers);
        let is_only = containers.len() == 1;
        let candidate = |container: Container| Candidate {
            names: container.names(is_only),
            workload: container,
        };
        Ok((containers.into_iter().map(candidate).collect(), networks))
    }
}
