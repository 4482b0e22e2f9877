//! A Compose service.

mod commands;
mod guard;
mod mounts;
mod networks;
mod project;
mod replicas;
mod settings;
mod setup;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use self::project::{ComposeProject, Stack};
use crate::baseline::loader::{Candidate, Loader, Roster, beside, file_name};
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ComposeService, Deployment, ExposureKind, Manager};
use crate::catalog::Engine;
use crate::input::document::{self, Node};
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::guard::Guard;
use crate::platform::container::read::{Container, Flag};
use crate::platform::files::is_blank_file;
use crate::platform::{Listed, Role, Shared, Source};
use crate::posture::{Egress, RiskLevel};

const SCALARS: [(&str, Flag); 13] = [
    ("init", Flag::Init),
    ("privileged", Flag::Privileged),
    ("read_only", Flag::ReadOnly),
    ("pid", Flag::Pid),
    ("ipc", Flag::Ipc),
    ("uts", Flag::Uts),
    ("userns_mode", Flag::Userns),
    ("cgroup", Flag::Cgroupns),
    ("use_api_socket", Flag::UseApiSocket),
    ("user", Flag::User),
    ("working_dir", Flag::Workdir),
    ("runtime", Flag::Runtime),
    ("hostname", Flag::Hostname),
];

const LISTS: [(&str, Flag); 6] = [
    ("cap_add", Flag::CapAdd),
    ("cap_drop", Flag::CapDrop),
    ("security_opt", Flag::SecurityOpt),
    ("group_add", Flag::GroupAdd),
    ("devices", Flag::Device),
    ("device_cgroup_rules", Flag::DeviceCgroupRule),
];

const OTHER_KEYS: [&str; 6] =
    ["network_mode", "networks", "volumes", "volumes_from", "tmpfs", "extends"];

/// How many other services one may take its network or its mounts from.
const MOST_BORROWED: usize = 32;

/// Compose files, each laid over those before it.
#[derive(Clone, Default)]
pub struct ComposeFiles(Vec<(NamedFile, Node)>);

impl Source for ComposeFiles {
    fn name(&self) -> &'static str {
        "Compose"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    /// It keeps its place, since the first file is the project's home and an export names each one.
    fn take_blank(&mut self, file: &NamedFile, text: &Text) {
        if [".yaml", ".yml"].iter().any(|ending| file.name.ends_with(ending)) {
            self.0.push((file.clone(), document::blank(text)));
        }
    }

    fn take_documents(
        &mut self,
        file: &NamedFile,
        roots: &mut Vec<Node>,
        _: &mut Loader,
    ) -> Result<()> {
        let is_own = |root: &mut Node| {
            ["services", "include", "networks", "volumes"].iter().any(|key| root.has(key))
        };
        self.0.extend(roots.extract_if(.., is_own).map(|root| (file.clone(), root)));
        Ok(())
    }

    fn role_in_a_folder(&self, file: &NamedFile, root: &Node) -> Option<Role> {
        let is_own = file_name(&file.name).contains("compose")
            && (root.get("services").is_map() || root.has("include"));
        is_own.then_some(Role::Layer(&DEFAULT_STEMS))
    }

    fn role(&self) -> Option<Role> {
        self.0.iter().any(|(_, root)| !root.is_null()).then_some(Role::Layer(&DEFAULT_STEMS))
    }

    fn list(&self, shared: &Shared, loader: &mut Loader) -> Result<Vec<Listed>> {
        let project = ComposeProject::load(self.0.clone(), shared.variables()?, loader)?;
        let named = |name: &Rc<str>| Listed::picked_by(vec![name.to_string()]);
        Ok(roster(&project)?.services.iter().map(named).collect())
    }

    fn read(&self, shared: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(self.0.clone(), shared, loader)
    }
}

/// The files that Compose reads without `-f`, by what stands before `.yaml` or `.yml`.
const DEFAULT_STEMS: [&str; 4] =
    ["compose", "docker-compose", "compose.override", "docker-compose.override"];

fn read(files: Vec<(NamedFile, Node)>, shared: &Shared, loader: &mut Loader) -> Result<Baseline> {
    let (variables, mut networks) = (shared.variables()?, shared.networks.clone());
    let unread_override = unread_override(&files);
    let project = ComposeProject::load(files, variables, loader)?;
    let roster = loader.trees.roster(loader.inputs.clone(), || roster(&project))?;
    let candidate = |(name, container_name): (&Rc<str>, &Option<String>)| Candidate {
        names: [name.to_string()].into_iter().chain(container_name.clone()).collect(),
        workload: name.clone(),
    };
    let copies = roster.copies.iter().map(|(copy, _)| (copy, &None));
    let asked_for = copies.filter(|(copy, _)| loader.name.as_deref() == Some(copy));
    let all = roster.services.iter().zip(&roster.container_names).chain(asked_for);
    // A service's own name beats any other, and a project asks for each in turn.
    let exact = all.clone().find(|(name, _)| loader.name.as_deref() == Some(name));
    let candidates = exact.map_or_else(|| all.map(candidate).collect(), |one| vec![candidate(one)]);
    let name = loader.choose("services", candidates)?;
    let service = project.service(&name, loader)?;
    let mut container = container(&service, &project)?;
    let long_volumes = mounts::add(&project, &service, &mut container, loader)?;
    let holder = guard::holder_of(&project, &service)?;
    if let Some(holder) = &holder {
        let guards = roster.guards.get(holder).map_or(&[][..], Vec::as_slice);
        container.guard = guard::guarding(&project, holder, guards, loader)?;
    }
    let is_filtered =
        container.guard.as_ref().is_some_and(|one| matches!(one.guard, Guard::Enforcing { .. }));
    let owner = holder.as_deref().unwrap_or(&name);
    let holder_service = holder.as_ref().map(|holder| project.stack("services", holder));
    container.flags.extend(published(holder_service.as_ref().unwrap_or(&service))?);
    let joined = networks::joined(&project, &name, loader)?;
    let switches = networks::define(&project, &joined, &mut networks)?;
    let owner_service = holder_service.as_ref().unwrap_or(&service);
    settings::add_networks(&project, owner_service, &joined, &mut container)?;
    for (copy, _) in roster.copies.iter().filter(|(_, first)| **first == *name) {
        let statements =
            guard::as_container(&project, copy, loader)?.statements_with_mounts(loader);
        container.copies.push((format!("the replica {copy}"), statements));
    }
    container.flags.extend(joined.iter().map(|network| (Flag::Network, network.clone())));
    container.flags.extend(switches.into_iter().map(|switch| (Flag::Unread, switch)));

    let (mut baseline, mut container) = container.read(&networks, loader)?;
    baseline.name = Some(name.to_string());
    baseline.services = roster.names.clone();
    if let (Egress::Allowlist(reached), false) = (&mut baseline.posture.egress, is_filtered) {
        reached.extend(networks::peers(&project, &roster.services, &name, &joined)?);
    }
    let place = setup::StackPosition { project: &project, roster: &roster, name: &name, owner };
    let own = setup::read(&place, &service, long_volumes, &mut baseline, &mut container)?;
    let variable_files = shared.assignments.iter().map(|(file, _)| file.clone()).collect();
    container.manager = Manager::Compose(Box::new(ComposeService { variable_files, ..own }));
    baseline.deployment = Deployment::Container(container.into());
    expose_hooks(&service, &mut baseline)?;
    if let Some(file) = unread_override {
        let what =
            format!("Compose also reads {file} unless it is given -f; that file is left out.");
        baseline.cannot_tell(None, what, "add it to the baseline's files if it is in use");
    }
    Ok(baseline)
}

fn roster(project: &ComposeProject) -> Result<Roster> {
    let mut roster = Roster::default();
    let names = project.names("services")?;
    let holder_of_a_workload = |name: &Rc<str>| {
        let service = project.stack("services", name);
        guard::holder_of(project, &service).ok().flatten().filter(|_| !guard::is_guard(&service))
    };
    let holders: HashSet<_> = names.iter().filter_map(holder_of_a_workload).collect();
    for name in names {
        let service = project.stack("services", &name);
        // One that only calls itself a guard is a workload, unless a workload's comparison covers it.
        let is_covered = || {
            let joined = guard::joined_service(&service).ok().flatten();
            holders.contains(&*name) || joined.is_some_and(|holder| holders.contains(&holder))
        };
        if guard::is_guard(&service) && is_covered() {
            let holder = guard::joined_service(&service)?;
            holder
                .into_iter()
                .for_each(|one| roster.guards.entry(one).or_default().push(name.clone()));
            continue;
        }
        if let Some(first) = replicas::first_of(project, &service) {
            roster.copies.push((name, first));
            continue;
        }
        roster.services.push(name.clone());
        let container_name = service.last("container_name").ok().flatten();
        roster.container_names.push(container_name.and_then(|name| name.public()));
        for named in setup::neighbours_named_by(&service) {
            roster.dependents.entry(named).or_default().push(roster.services.len() - 1);
        }
    }
    let names = roster.services.iter().map(|name| &**name);
    let names = names.chain(roster.container_names.iter().flatten().map(String::as_str));
    roster.names = Arc::new(names.map(str::to_lowercase).collect());
    Ok(roster)
}

fn expose_hooks(service: &Stack<'_>, baseline: &mut Baseline) -> Result<()> {
    for name in commands::HOOKS {
        for (hook, layer) in service.items(name)? {
            let switch = hook.get("privileged");
            if !switch.is_null() && layer.expand(&switch)?.is_true()? {
                let what = format!("runs its {name} hook privileged");
                baseline.expose(ExposureKind::Unconfined, what, RiskLevel::High, &(&switch).into());
                baseline.name_exposure(name);
            }
        }
    }
    Ok(())
}

fn published(service: &Stack<'_>) -> Result<Option<(Flag, Term)>> {
    Ok(service
        .items("ports")?
        .first()
        .map(|(port, _)| (Flag::Publish, Term::literal("", port.into()))))
}

fn unread_override(files: &[(NamedFile, Node)]) -> Option<String> {
    let (first, _) = files.first()?;
    let (stem, _) =
        file_name(&first.name).split_once('.').filter(|(stem, _)| stem.ends_with("compose"))?;
    let found = ["yaml", "yml"].map(|ending| beside(first, &format!("{stem}.override.{ending}")));
    let is_given = |file: &NamedFile| {
        files.iter().any(|(given, _)| file_name(&given.name) == file_name(&file.name))
    };
    found
        .into_iter()
        .find(|file| file.path.is_file() && !is_given(file) && !is_blank_file(file))
        .map(|file| file.name)
}

fn container(service: &Stack<'_>, project: &ComposeProject) -> Result<Container> {
    let keys: Vec<_> =
        SCALARS.iter().chain(&LISTS).map(|(key, _)| *key).chain(OTHER_KEYS).collect();
    service.parts.iter().try_for_each(|(part, _)| part.refuse_misspelt(&keys))?;
    let mut container = Container::new(Engine::Docker, &project.home);
    container.is_composed = true;
    container.scope = settings::scope(project);
    settings::add(service, &mut container)?;
    container.image = service.last("image")?;
    container.commands = commands::read(service)?;
    for (key, flag) in SCALARS {
        container.flags.extend(service.last(key)?.map(|value| (flag, value)));
    }
    for (key, flag) in LISTS {
        for (item, layer) in service.items(key)? {
            let value = match item.entries() {
                Ok(_) if flag == Flag::Device => item.get("source"),
                _ => item,
            };
            container.flags.push((flag, layer.expand(&value)?));
        }
    }
    let reserved = service
        .values("deploy")
        .into_iter()
        .map(|(deploy, _)| deploy.at("resources.reservations.devices"));
    let mut requests = service.values("gpus").into_iter().map(|(gpus, _)| gpus).chain(reserved);
    if let Some(request) =
        requests.find(|request| request.one_or_more().is_ok_and(|devices| !devices.is_empty()))
    {
        container.flags.push((Flag::Gpus, Term::literal("", (&request).into())));
    }
    Ok(container)
}
