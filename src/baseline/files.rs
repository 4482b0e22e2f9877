//! Tells each file's kind from its content, and hands the files to the reader of their platform.

use std::rc::Rc;

use super::choice::Candidate;
use super::container::{self, Container, Networks};
use super::kubernetes::Cluster;
use super::loader::{Loader, SeccompFile};
use super::profiles::profile_name;
use super::variables::{Variables, assignment};
use super::{Baseline, Listed, Origin, compose, crictl, oci, packet, prose, quadlet, systemd};
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result, Text};

const KINDS: &str = "give a Compose file, Kubernetes manifests, a systemd unit, a Quadlet file, a \
    seccomp profile, an OCI config.json, `docker inspect` or `crictl inspect` output, a `docker run` \
    command, a packet, or a description in known phrases";

/// Keys that start a line in YAML of a kind that we read.
const TOP_KEYS: [&str; 10] = [
    "runtimeSpec",
    "services",
    "include",
    "networks",
    "apiVersion",
    "kind",
    "hardening_profile",
    "defaultAction",
    "ociVersion",
    "version",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Compose,
    Kubernetes,
    Unit,
    Quadlet,
    DropIn,
    /// A pod, network, volume or drop-in.
    QuadletPart,
    /// Commands, `inspect` output or an OCI config.
    Containers,
    /// A supporting file that defines no workload, such as a seccomp profile or variables.
    Facts,
}

impl Kind {
    /// Whether this kind of supporting file applies to a workload of the `other` kind.
    /// None for a kind that defines workloads itself.
    pub fn goes_with(self, other: Self) -> Option<bool> {
        match self {
            Self::Facts => Some(true),
            Self::DropIn => Some(other == Self::Unit),
            Self::QuadletPart => Some(other == Self::Quadlet),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Files {
    compose: Vec<(NamedFile, Node)>,
    cluster: Rc<Cluster>,
    units: Vec<(NamedFile, Text)>,
    quadlets: Vec<(NamedFile, Text)>,
    configs: Vec<Node>,
    /// From `crictl inspect`.
    pod_containers: Vec<Node>,
    containers: Vec<Container>,
    /// With the line on which each starts. They are read once every variable is known.
    scripts: Vec<(NamedFile, Text, u64)>,
    descriptions: Vec<Text>,
    packets: Vec<Node>,
    networks: Networks,
    /// Files of `NAME=value` lines.
    assignments: Vec<(NamedFile, Text)>,
}

impl Files {
    pub fn add(&mut self, file: &NamedFile, text: Text, loader: &mut Loader) -> Result<()> {
        let text = text.without_fences();
        let mut rows = text
            .content
            .lines()
            .filter(|row| !row.trim().is_empty() && !row.trim_start().starts_with('#'));
        let Some(first) = rows.clone().next() else {
            return Err(text.error("the file holds only comments", KINDS));
        };
        let has_top_key = |row: &str| {
            row.split_once(':').is_some_and(|(key, _)| {
                TOP_KEYS.contains(&key.trim_start_matches("- ").trim().trim_matches(['"', '\'']))
            })
        };
        let opens_json =
            ["{", "[", "//", "/*"].iter().any(|start| first.trim_start().starts_with(start));
        let is_script = text.content.starts_with("#!");
        if quadlet::section_of(&text.content).is_some() {
            self.quadlets.push((file.clone(), text));
        } else if systemd::is_unit(&text.content) {
            self.units.push((file.clone(), text));
        } else if !is_script && (opens_json || rows.any(has_top_key)) {
            self.add_documents(file, loader.trees.documents(text)?, loader)?;
        } else if container::is_command(&text.content) {
            self.add_script(file.clone(), text, 1);
        } else if assignment(first)
            .is_some_and(|(name, _)| name == name.to_uppercase() || file.name.ends_with("env"))
        {
            Variables::default().read(&text)?;
            self.assignments.push((file.clone(), text));
        } else {
            self.descriptions.push(text);
        }
        Ok(())
    }

    pub fn add_script(&mut self, file: NamedFile, text: Text, first_line: u64) {
        self.scripts.push((file, text, first_line));
    }

    pub fn add_documents(
        &mut self,
        file: &NamedFile,
        documents: Vec<Node>,
        loader: &mut Loader,
    ) -> Result<()> {
        let mut objects = Vec::new();
        for document in documents {
            let roots = document.items().unwrap_or_else(|_| vec![document.clone()]);
            if roots.is_empty() {
                return Err(document.error(
                    "the list is empty",
                    "`docker inspect` prints that for a name it does not know; check the name",
                ));
            }
            for root in roots {
                let has_any = |keys: &[&str]| keys.iter().any(|key| root.has(key));
                if has_any(&["kind", "apiVersion"]) {
                    objects.push(root);
                } else if root.has("hardening_profile") {
                    self.packets.push(root);
                } else if has_any(&["services", "include", "networks", "volumes"]) {
                    self.compose.push((file.clone(), root));
                } else if root.has("ociVersion") {
                    self.configs.push(root);
                } else if crictl::is_inspected(&root) {
                    self.pod_containers.push(root);
                } else if root.has("HostConfig") {
                    self.containers.push(container::read_inspected(&root, file)?);
                } else if has_any(&["Internal", "internal"]) {
                    let field = |key: &str| {
                        if root.has(key) { root.get(key) } else { root.get(&key.to_lowercase()) }
                    };
                    self.networks
                        .insert(field("Name").text()?.into(), field("Internal").is_true()?);
                } else if has_any(&["defaultAction", "syscalls"])
                    || (root.is_map() && root.entries()?.is_empty())
                {
                    loader.profiles.push(SeccompFile {
                        name: profile_name(&file.name),
                        body: root,
                        is_operators: false,
                        stands_alone: true,
                    });
                } else if root.has("RepoTags") {
                    return Err(root.error(
                        "this describes an image, which has no sandbox",
                        "run `docker inspect` on the container",
                    ));
                } else {
                    return Err(root.error("this is no kind of baseline that can be read", KINDS));
                }
            }
        }
        Rc::make_mut(&mut self.cluster).add(file, objects, loader)
    }

    fn variables(&self) -> Result<Option<Variables>> {
        let mut variables = Variables::default();
        self.assignments.iter().try_for_each(|(_, text)| variables.read(text))?;
        Ok((!self.assignments.is_empty()).then_some(variables))
    }

    /// What the files are, if they are all of one kind.
    pub fn kind(&self) -> Kind {
        let is_drop_in = |(file, _): &(NamedFile, Text)| file.name.ends_with(".conf");
        if !self.compose.is_empty() {
            Kind::Compose
        } else if !self.cluster.is_empty() {
            Kind::Kubernetes
        } else if !self.units.is_empty() {
            if self.units.iter().all(is_drop_in) { Kind::DropIn } else { Kind::Unit }
        } else if !self.quadlets.is_empty() {
            let is_whole = |(file, _): &(NamedFile, Text)| {
                [".container", ".kube"].iter().any(|ending| file.name.ends_with(ending))
            };
            if self.quadlets.iter().any(is_whole) { Kind::Quadlet } else { Kind::QuadletPart }
        } else if self.containers.len()
            + self.scripts.len()
            + self.configs.len()
            + self.pod_containers.len()
            > 0
        {
            Kind::Containers
        } else {
            Kind::Facts
        }
    }

    /// Checks that each file taken for a prose description really parses as one.
    pub fn check_descriptions(&self, loader: &Loader) -> Result<()> {
        self.descriptions.iter().try_for_each(|text| described(text, loader).map(drop))
    }

    pub fn list(mut self, loader: &mut Loader) -> Result<Vec<Listed>> {
        let named = |name: String| Listed { names: vec![name.clone()], pick: Some(name) };
        Ok(match self.kind() {
            Kind::Compose => {
                let variables = self.variables()?;
                compose::services(self.compose, variables, loader)?.into_iter().map(named).collect()
            }
            Kind::Kubernetes => self.cluster.list()?,
            Kind::Quadlet => quadlet::list(&self.quadlets)?,
            Kind::Containers if !self.pod_containers.is_empty() => {
                crictl::list(&self.pod_containers)
            }
            Kind::Containers if self.configs.is_empty() => {
                let listed =
                    |Candidate { names, .. }| Listed { pick: names.first().cloned(), names };
                self.container_candidates()?.into_iter().map(listed).collect()
            }
            Kind::Unit | Kind::Containers => {
                let name = self.into_baseline(loader)?.deployment.name;
                vec![Listed { names: name.into_iter().collect(), pick: None }]
            }
            Kind::DropIn | Kind::QuadletPart | Kind::Facts => Vec::new(),
        })
    }

    pub fn into_baseline(mut self, loader: &mut Loader) -> Result<Baseline> {
        let mut floors = std::mem::take(&mut self.packets)
            .iter()
            .map(packet::read)
            .collect::<Result<Vec<_>>>()?;
        let mut baseline = match self.deployment(loader)? {
            Some(baseline) => baseline,
            None => match floors.pop() {
                Some(baseline) => with_given_profile(baseline, loader)?,
                None if loader.profiles.is_empty() => {
                    return Err(Error::new("the baseline's files hold no workload", KINDS));
                }
                None => {
                    let mut baseline = Baseline::default();
                    loader.apply_lone_profile(&mut baseline)?;
                    baseline.note_no_workload();
                    baseline
                }
            },
        };
        for floor in floors {
            baseline.narrow_to(floor, loader.arch);
            baseline.understood = None;
        }
        Ok(baseline)
    }

    fn deployment(self, loader: &mut Loader) -> Result<Option<Baseline>> {
        let platforms = [
            ("Compose", self.compose.is_empty()),
            ("Kubernetes", self.cluster.is_empty()),
            ("systemd", self.units.is_empty()),
            ("Quadlet", self.quadlets.is_empty()),
            ("`crictl inspect` output", self.pod_containers.is_empty()),
            ("an OCI config", self.configs.is_empty()),
            ("a Docker or Podman container", self.containers.is_empty() && self.scripts.is_empty()),
            ("a description in words", self.descriptions.is_empty()),
        ];
        let given: Vec<_> =
            platforms.iter().filter(|(_, is_absent)| !is_absent).map(|(name, _)| *name).collect();
        if let Some(text) = self.descriptions.first() {
            let described = described(text, loader)?;
            if given.len() == 1 && self.descriptions.len() == 1 {
                return with_given_profile(described, loader).map(Some);
            }
        }
        if given.len() > 1 || self.descriptions.len() > 1 {
            let problem = format!(
                "the baseline mixes files that no engine combines: {}",
                given.join(" and ")
            );
            return Err(Error::new(
                problem,
                "give the files of one deployment; a seccomp profile or a packet may stand beside any",
            ));
        }
        Ok(Some(if !self.compose.is_empty() {
            let variables = self.variables()?;
            let mut baseline = compose::read(self.compose, variables, self.networks, loader)?;
            if let Some(service) = &mut baseline.deployment.container.compose {
                service.variable_files =
                    self.assignments.into_iter().map(|(file, _)| file).collect();
            }
            baseline
        } else if !self.cluster.is_empty() {
            self.cluster.baseline(loader)?
        } else if !self.units.is_empty() {
            systemd::read(&self.units, loader)?
        } else if !self.quadlets.is_empty() {
            quadlet::read(&self.quadlets, self.variables()?, self.networks, loader)?
        } else if !self.pod_containers.is_empty() {
            crictl::read(&self.pod_containers, loader)?
        } else if !self.configs.is_empty() {
            oci::read(&self.configs, loader)?
        } else if given.is_empty() {
            return Ok(None);
        } else {
            self.container(loader)?
        }))
    }

    fn container(mut self, loader: &mut Loader) -> Result<Baseline> {
        let container = loader.choose("containers", self.container_candidates()?)?;
        container.into_baseline(&self.networks, loader)
    }

    fn container_candidates(&mut self) -> Result<Vec<Candidate<Container>>> {
        let given = Rc::new(self.variables()?.unwrap_or_default());
        for (file, text, first_line) in &self.scripts {
            container::read_command(
                text,
                *first_line,
                file,
                Variables::under(&given),
                &mut self.containers,
                &mut self.networks,
            )?;
        }
        container::join_guards(&mut self.containers);
        container::find_neighbours(&mut self.containers);
        let is_only = self.containers.len() == 1;
        let candidate = |container: Container| Candidate {
            names: container.names(is_only),
            workload: container,
        };
        Ok(self.containers.drain(..).map(candidate).collect())
    }
}

/// Reads a file as prose. Any unrecognized file ends up here and may hold secrets, so errors never quote it.
fn described(text: &Text, loader: &Loader) -> Result<Baseline> {
    let rows =
        text.content.lines().map(|row| if row.trim_start().starts_with('#') { "" } else { row });
    let origin = Origin::Line { file: text.name.clone(), line: 1 };
    let problem = "this is no kind of baseline that can be read, and this line is no known phrase";
    let in_this_file = |error: Error| match error.line {
        Some(line) => text.error(problem, KINDS).at_line(line),
        None => error.in_file(&text.name),
    };
    prose::read(&rows.collect::<Vec<_>>().join("\n"), origin, loader.arch).map_err(in_this_file)
}

fn with_given_profile(mut baseline: Baseline, loader: &mut Loader) -> Result<Baseline> {
    if loader.apply_given_profile(&mut baseline)? {
        baseline.understood = None;
    }
    Ok(baseline)
}
