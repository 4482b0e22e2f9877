//! A Compose service.

mod commands;
mod guard;
mod mounts;
mod networks;
mod project;
mod setup;

use std::rc::Rc;

use self::project::{ComposeProject, Stack};
use super::choice::Candidate;
use super::container::{Container, Flag, Networks};
use super::file_names::{beside, file_name};
use super::loader::Loader;
use super::term::Term;
use super::trees::Roster;
use super::variables::Variables;
use super::{Baseline, ExposureKind, MountKind, Platform, Trait};
use crate::catalog::Engine;
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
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

pub fn read(
    files: Vec<(NamedFile, Node)>,
    variables: Option<Variables>,
    mut networks: Networks,
    loader: &mut Loader,
) -> Result<Baseline> {
    let unread_override = unread_override(&files);
    let project = ComposeProject::load(files, variables, loader)?;
    let roster = loader.trees.roster(loader.inputs.clone(), || roster(&project))?;
    let candidate = |(name, container_name): (&Rc<str>, &Option<String>)| Candidate {
        names: [name.to_string()].into_iter().chain(container_name.clone()).collect(),
        workload: name.clone(),
    };
    let candidates = roster.services.iter().zip(&roster.container_names).map(candidate).collect();
    let name = loader.choose("services", candidates)?;
    let service = project.service(&name, loader)?;
    let mut container = container(&service, &project.home)?;
    let long_volumes = mounts::add(&project, &service, &mut container, loader)?;
    let guard = guard::guard_of(&project, &service)?;
    container.guard =
        guard.as_ref().and_then(|guard| guard::as_guard(&project.stack("services", guard)));
    let is_filtered = container.guard.as_ref().is_some_and(|(guard, _)| guard.egress().is_some());
    let owner = guard.as_deref().unwrap_or(&name);
    let guard_service = guard.as_ref().map(|guard| project.stack("services", guard));
    container.flags.extend(published(guard_service.as_ref().unwrap_or(&service))?);
    let joined = networks::joined(&project, &name, loader)?;
    let switches = networks::define(&project, &joined, &mut networks)?;
    container.flags.extend(joined.iter().map(|network| (Flag::Network, network.clone())));
    container.flags.extend(switches.into_iter().map(|switch| (Flag::Unread, switch)));

    let mut baseline = container.into_baseline(&networks, loader)?;
    baseline.deployment.platform = Platform::Compose;
    baseline.deployment.name = Some(name.to_string());
    if let (Egress::Allowlist(reached), false) = (&mut baseline.posture.egress, is_filtered) {
        reached.extend(networks::peers(&project, &roster.services, &name, &joined)?);
    }
    let place = setup::StackPosition {
        project: &project,
        dependents: &roster.dependents,
        name: &name,
        owner,
    };
    setup::read(&place, &service, long_volumes, &mut baseline)?;
    expose_hooks(&service, &mut baseline)?;
    add_traits(&project, &service, &mut baseline);
    if let Some(file) = unread_override {
        let what =
            format!("Compose also reads {file} unless it is given -f; that file is left out.");
        baseline.cannot_tell(None, what, "add it to the baseline's files if it is in use");
    }
    Ok(baseline)
}

/// The names of a project's services, those of included files among them.
pub fn services(
    files: Vec<(NamedFile, Node)>,
    variables: Option<Variables>,
    loader: &mut Loader,
) -> Result<Vec<String>> {
    let project = ComposeProject::load(files, variables, loader)?;
    Ok(workloads(&project)?.iter().map(ToString::to_string).collect())
}

/// The services other than egress guards.
fn workloads(project: &ComposeProject) -> Result<Vec<Rc<str>>> {
    let is_guard = |name: &Rc<str>| guard::is_guard(&project.stack("services", name));
    Ok(project.names("services")?.into_iter().filter(|name| !is_guard(name)).collect())
}

fn roster(project: &ComposeProject) -> Result<Roster> {
    let mut roster = Roster { services: workloads(project)?, ..Roster::default() };
    for name in &roster.services {
        let service = project.stack("services", name);
        let container_name = service.last("container_name").ok().flatten();
        roster.container_names.push(container_name.and_then(|name| name.public()));
        if ["network_mode", "volumes_from", "links"]
            .iter()
            .any(|key| !service.values(key).is_empty())
        {
            roster.dependents.push(name.clone());
        }
    }
    Ok(roster)
}

/// A value that cannot be read is left to Compose to refuse.
fn add_traits(project: &ComposeProject, service: &Stack<'_>, baseline: &mut Baseline) {
    let program = service.values("entrypoint").pop().and_then(|(words, layer)| {
        let first = layer.expand(words.one_or_more().ok()?.first()?).ok()?;
        Some(first.shown().split_whitespace().next()?.to_string())
    });
    baseline.add_trait(Trait::Program, program);
    let engine_name = |key: &str| {
        let volume = project.stack("volumes", key);
        let is_external = volume
            .values("external")
            .pop()
            .is_some_and(|(switch, _)| switch.is_map() || switch.is_true().unwrap_or(false));
        let name = volume.last("name").ok().flatten().map(|name| name.shown());
        name.or_else(|| is_external.then(|| key.into()))
    };
    let volumes = baseline.mounts.iter().filter(|mount| mount.kind == MountKind::Volume);
    let names: Vec<_> = volumes.filter_map(|mount| engine_name(mount.source.as_ref()?)).collect();
    baseline.add_trait(Trait::VolumeNames, names);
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
    found.into_iter().find(|file| file.path.is_file() && !is_given(file)).map(|file| file.name)
}

fn container(service: &Stack<'_>, home: &NamedFile) -> Result<Container> {
    let keys: Vec<_> =
        SCALARS.iter().chain(&LISTS).map(|(key, _)| *key).chain(OTHER_KEYS).collect();
    service.parts.iter().try_for_each(|(part, _)| part.refuse_misspelt(&keys))?;
    let mut container = Container::new(Engine::Docker, home);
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
