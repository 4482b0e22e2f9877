//! A Compose service.

mod commands;
mod project;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use self::project::{Layer, Project, Stack};
use super::container::mounts::{MountFlag, kind_named};
use super::container::{Container, Flag, Networks};
use super::reading::{Candidate, Reading, beside, file_name};
use super::term::Term;
use super::variables::Variables;
use super::{Baseline, MountKind, Origin, Platform};
use crate::catalog::Engine;
use crate::input::document::{Node, Tag};
use crate::input::{NamedFile, Result};
use crate::posture::{Destination, Egress};

const SCALARS: [(&str, Flag); 11] = [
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
];

const LISTS: [(&str, Flag); 4] = [
    ("cap_add", Flag::CapAdd),
    ("cap_drop", Flag::CapDrop),
    ("security_opt", Flag::SecurityOpt),
    ("devices", Flag::Device),
];

const OTHER_KEYS: [&str; 6] =
    ["network_mode", "networks", "volumes", "volumes_from", "tmpfs", "extends"];

/// How many other services one may take its network or its mounts from.
const MOST_BORROWED: usize = 32;

pub fn read(
    files: Vec<(NamedFile, Node)>,
    variables: Option<Variables>,
    mut networks: Networks,
    reading: &mut Reading,
) -> Result<Baseline> {
    let unread_override = unread_override(&files);
    let project = Project::load(files, variables, reading)?;
    let mut candidates = Vec::new();
    for name in project.names("services")? {
        let container_name = project.stack("services", &name).last("container_name").ok().flatten();
        let names = [name.to_string()]
            .into_iter()
            .chain(container_name.and_then(|name| name.public()))
            .collect();
        candidates.push(Candidate { names, workload: name });
    }
    let name = reading.choose("services", candidates)?;
    let service = project.service(&name, reading)?;
    let mut container = container(&service, &project.layers[0].home)?;
    let mut borrowed = 0;
    add_mounts(&project, &service, &mut container, &mut borrowed, reading)?;
    let joined = joined_networks(&project, &name, reading)?;
    let switches = define_networks(&project, &joined, &mut networks)?;
    container.flags.extend(joined.iter().map(|network| (Flag::Network, network.clone())));
    container.flags.extend(switches.into_iter().map(|switch| (Flag::Unread, switch)));

    let mut baseline = container.into_baseline(&networks, reading)?;
    baseline.deployment.platform = Platform::Compose;
    baseline.deployment.name = Some(name.to_string());
    if let Egress::Allowlist(reached) = &mut baseline.posture.egress {
        reached.extend(peers(&project, &name, &joined)?);
    }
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
    reading: &mut Reading,
) -> Result<Vec<String>> {
    let project = Project::load(files, variables, reading)?;
    Ok(project.names("services")?.iter().map(ToString::to_string).collect())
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
    if let Some((port, _)) = service.items("ports")?.first() {
        container.flags.push((Flag::Publish, Term::literal("", port.into())));
    }
    Ok(container)
}

fn add_mounts(
    project: &Project,
    service: &Stack<'_>,
    container: &mut Container,
    borrowed: &mut usize,
    reading: &mut Reading,
) -> Result<()> {
    add_volumes(project, service, container, borrowed, reading)?;
    for (item, layer) in service.items("tmpfs")? {
        container.mounts.push(MountFlag::tmpfs(&layer.expand(&item)?));
    }
    for (key, folder) in [("secrets", "/run/secrets/"), ("configs", "/")] {
        for (item, layer) in service.items(key)? {
            let source = if item.is_map() { item.get("source") } else { item.clone() };
            let mut target = layer.expand(&if item.has("target") {
                item.get("target")
            } else {
                source.clone()
            })?;
            if !target.value().starts_with('/') {
                target.pieces.splice(0..0, Term::literal(folder, Origin::Unstated).pieces);
            }
            container.mounts.push(MountFlag::new(
                MountKind::Config,
                Some(layer.expand(&source)?),
                target,
            ));
        }
    }
    Ok(())
}

fn add_volumes(
    project: &Project,
    service: &Stack<'_>,
    container: &mut Container,
    borrowed: &mut usize,
    reading: &mut Reading,
) -> Result<()> {
    for (item, layer) in service.items("volumes_from")? {
        let written = layer.expand(&item)?;
        let value = written.value();
        let (name, mode) = value.split_once(':').unwrap_or((&value, ""));
        let other = project.service(name, reading)?;
        *borrowed += 1;
        if other.parts.is_empty() || *borrowed > MOST_BORROWED {
            container.flags.push((Flag::VolumesFrom, written));
            continue;
        }
        let before = container.mounts.len();
        add_volumes(project, &other, container, borrowed, reading)?;
        if mode == "ro" {
            container.mounts[before..].iter_mut().for_each(|mount| mount.add_option("ro"));
        }
    }
    for (item, layer) in service.items("volumes")? {
        let mut mount = if item.is_map() {
            long_volume(&item, layer)?
        } else {
            MountFlag::volume(&layer.expand(&item)?)?
        };
        let name = mount.source.as_ref().map(Term::value).unwrap_or_default();
        if let Some((options, layer)) = project.stack("volumes", &name).values("driver_opts").pop()
        {
            let (flags, device) = (options.get("o"), options.get("device"));
            mount.set_driver_options(Some(&Term::of(&flags)?), Some(&layer.expand(&device)?));
        }
        container.mounts.push(mount);
    }
    Ok(())
}

fn long_volume(volume: &Node, layer: &Layer) -> Result<MountFlag> {
    volume.refuse_misspelt(&["type", "source", "target", "read_only"])?;
    let field = |path: &str| layer.expand(&volume.at(path));
    let mut mount =
        MountFlag::new(kind_named(&field("type")?)?, Some(field("source")?), field("target")?);
    if !volume.get("read_only").is_null() {
        mount.set_readonly(&field("read_only")?)?;
    }
    for (path, prefix) in [
        ("bind.selinux", ""),
        ("bind.propagation", ""),
        ("tmpfs.size", "size="),
        ("volume.subpath", "volume-subpath="),
    ] {
        if !volume.at(path).is_null() {
            mount.add_option(format!("{prefix}{}", field(path)?.shown()));
        }
    }
    if !volume.at("tmpfs.mode").is_null() {
        mount.add_option(format!("mode={}", octal(&field("tmpfs.mode")?.shown())));
    }
    if !volume.at("volume.nocopy").is_null() && field("volume.nocopy")?.is_true()? {
        mount.add_option("nocopy");
    }
    mount.add_tmpfs_defaults();
    Ok(mount)
}

/// Compose takes a mode as a YAML number, which is decimal unless it starts with 0.
fn octal(mode: &str) -> String {
    match mode.parse::<u32>() {
        Ok(decimal) if !mode.starts_with('0') => format!("{decimal:o}"),
        _ => mode.trim_start_matches("0o").to_string(),
    }
}

/// The service's network mode, or the networks that it joins.
fn joined_networks(project: &Project, name: &str, reading: &mut Reading) -> Result<Vec<Term>> {
    let mut service = project.service(name, reading)?;
    for _ in 0..MOST_BORROWED {
        let listed = listed_networks(&service)?;
        let Some(mode) = service.last("network_mode")?.filter(|mode| !mode.written().is_empty())
        else {
            return Ok(if listed.is_empty() {
                vec![Term::literal("default", Origin::Default("Compose".into()))]
            } else {
                listed
            });
        };
        if !listed.is_empty() {
            return Err(mode.error(
                "the service has both `network_mode` and `networks`, which Compose refuses",
                "keep one; an override clears the other with `!reset`",
            ));
        }
        match mode
            .value()
            .strip_prefix("service:")
            .map(|other| project.service(other, reading))
            .transpose()?
        {
            Some(other) if !other.parts.is_empty() => service = other,
            _ => return Ok(vec![mode]),
        }
    }
    Ok(service.last("network_mode")?.into_iter().collect())
}

fn listed_networks(service: &Stack<'_>) -> Result<Vec<Term>> {
    let mut joined = IndexMap::new();
    for (networks, layer) in service.values("networks") {
        for network in if networks.is_map() { networks.entries()? } else { networks.items()? } {
            let name = if networks.is_map() {
                Term::literal(&*network.key, (&network).into())
            } else {
                layer.expand(&network)?
            };
            joined.insert(name.value(), (network.tag != Some(Tag::Reset)).then_some(name));
        }
    }
    Ok(joined.into_values().flatten().collect())
}

/// Adds what the files say of the joined networks, and gives the values that decided it.
fn define_networks(
    project: &Project,
    joined: &[Term],
    networks: &mut Networks,
) -> Result<Vec<Term>> {
    let mut switches = Vec::new();
    for name in joined.iter().map(Term::value) {
        let network = project.stack("networks", &name);
        let external = network.values("external").pop();
        if external.map_or(Ok(false), |(node, layer)| {
            if node.is_map() { Ok(true) } else { layer.expand(&node)?.is_true() }
        })? {
            let real_name = network.last("name")?.map(|real| real.value());
            let inspected = networks.get(real_name.as_ref().unwrap_or(&name)).copied();
            networks.extend(inspected.map(|is_internal| (name, is_internal)));
        } else if !network.parts.is_empty() {
            let internal = network.last("internal")?;
            networks.insert(name, internal.as_ref().map_or(Ok(false), Term::is_true)?);
            switches.extend(internal);
        }
    }
    Ok(switches)
}

/// The other services on these networks, which answer to their names.
fn peers(project: &Project, own: &str, joined: &[Term]) -> Result<Vec<Destination>> {
    let joined: BTreeSet<_> = joined.iter().map(Term::value).collect();
    let mut peers = Vec::new();
    for name in project.names("services")?.iter().filter(|name| &***name != own) {
        let service = project.stack("services", name);
        let theirs = listed_networks(&service)?;
        let is_on_default = theirs.is_empty()
            && service.values("network_mode").is_empty()
            && joined.contains("default");
        if is_on_default || theirs.iter().any(|network| joined.contains(&network.value())) {
            peers.extend(name.parse::<Destination>());
        }
    }
    Ok(peers)
}
