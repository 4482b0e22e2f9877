//! The output of `docker inspect` and `podman inspect`.

use crate::baseline::MountKind;
use crate::baseline::term::Term;
use crate::catalog::Engine;
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
use crate::platform::container::guard::{REPLICA_LABEL, SCRIPT_VARIABLE};
use crate::platform::container::read::mounts::{MountFlag, kind_named};
use crate::platform::container::read::{Container, Flag, health};

/// The cgroup namespace is left out: on cgroup v1 every container shows `host`.
const FIELDS: [(&str, Flag); 14] = [
    ("HostConfig.Init", Flag::Init),
    ("HostConfig.SecurityOpt", Flag::SecurityOpt),
    ("HostConfig.Privileged", Flag::Privileged),
    ("HostConfig.ReadonlyRootfs", Flag::ReadOnly),
    ("HostConfig.PidMode", Flag::Pid),
    ("HostConfig.IpcMode", Flag::Ipc),
    ("HostConfig.UTSMode", Flag::Uts),
    ("HostConfig.UsernsMode", Flag::Userns),
    ("Config.User", Flag::User),
    ("HostConfig.GroupAdd", Flag::GroupAdd),
    ("Config.WorkingDir", Flag::Workdir),
    ("Pod", Flag::Pod),
    ("HostConfig.DeviceCgroupRules", Flag::DeviceCgroupRule),
    ("Path", Flag::Entrypoint),
];

pub fn read(inspected: &Node, file: &NamedFile) -> Result<Container> {
    let is_podman = inspected.has("BoundingCaps") || inspected.has("OCIRuntime");
    let mut container =
        Container::new(if is_podman { Engine::Podman } else { Engine::Docker }, file);
    let host = inspected.get("HostConfig");
    for (path, flag) in FIELDS {
        container.add_each(flag, &inspected.at(path))?;
    }
    if inspected.has("BoundingCaps") {
        container
            .flags
            .push((Flag::CapDrop, Term::literal("ALL", (&inspected.get("BoundingCaps")).into())));
        container.add_each(Flag::CapAdd, &inspected.get("BoundingCaps"))?;
        let held = inspected.get("EffectiveCaps").texts()?;
        container.effective_capabilities =
            Some(held.iter().filter_map(|name| name.parse().ok()).collect());
    } else {
        container.add_each(Flag::CapAdd, &host.get("CapAdd"))?;
        container.add_each(Flag::CapDrop, &host.get("CapDrop"))?;
    }
    for device in host.get("Devices").items()? {
        container.add_each(Flag::Device, &device.get("PathOnHost"))?;
    }
    if let Some(request) = host.get("DeviceRequests").items()?.first() {
        container.flags.push((Flag::Gpus, Term::literal("", request.into())));
    }
    // Docker keeps `systempaths=unconfined` as an empty list, and has none for a privileged container.
    let masked = host.get("MaskedPaths");
    if !masked.is_null() && masked.items()?.is_empty() {
        container
            .flags
            .push((Flag::SecurityOpt, Term::literal("systempaths=unconfined", (&masked).into())));
    }
    let label = |name| inspected.at("Config.Labels").get(name).optional_text();
    container.service = label(REPLICA_LABEL)?.or(label("com.docker.compose.service")?);
    container.guard_script = inspected.at("Config.Env").items()?.iter().rev().find_map(|entry| {
        Some(entry.as_text()?.strip_prefix(SCRIPT_VARIABLE)?.strip_prefix('=')?.to_string())
    });
    for path in ["Image", "ImageManifestDescriptor.digest"] {
        let id = inspected.at(path).optional_text()?;
        container
            .image_ids
            .extend(id.map(|id| format!("sha256:{}", id.trim_start_matches("sha256:"))));
    }
    container.id = Some(Term::of(&inspected.get("Id"))?);
    container.arguments =
        inspected.get("Args").items()?.iter().map(Term::of).collect::<Result<_>>()?;
    let name = inspected.get("Name");
    container
        .flags
        .push((Flag::Name, Term::literal(name.text()?.trim_start_matches('/'), (&name).into())));
    if host.get("PublishAllPorts").is_true()? || !host.get("PortBindings").entries()?.is_empty() {
        container.flags.push((Flag::Publish, Term::literal("", (&host).into())));
    }
    let (image, digest) = (inspected.at("Config.Image"), inspected.get("ImageDigest"));
    let pinned = match (image.text()?, digest.text()?) {
        (name, "") => name.into(),
        (name, digest) => format!("{}@{digest}", name.split('@').next().unwrap_or(name)),
    };
    container.image = Some(Term::literal(pinned, (&image).into()));
    for (name, path) in [
        (health::HEALTHCHECK, "Config.Healthcheck.Test"),
        (health::STARTUP_HEALTHCHECK, "Config.StartupHealthCheck.Test"),
    ] {
        let test = inspected.at(path);
        container.commands.extend(health::check(name, &test.texts()?, (&test).into()));
    }
    read_networks(inspected, &mut container)?;
    read_mounts(inspected, &mut container)?;
    Ok(container)
}

/// A container may have joined networks since it was made.
fn read_networks(inspected: &Node, container: &mut Container) -> Result<()> {
    let joined = inspected.at("NetworkSettings.Networks").entries()?;
    let mode = inspected.at("HostConfig.NetworkMode");
    if joined.is_empty() || mode.text()?.contains(':') {
        return container.add_each(Flag::Network, &mode);
    }
    let names = joined.iter().map(|network| Term::literal(&*network.key, network.into()));
    container.flags.extend(names.map(|name| (Flag::Network, name)));
    Ok(())
}

fn read_mounts(inspected: &Node, container: &mut Container) -> Result<()> {
    for listed in inspected.get("Mounts").items()? {
        let kind = kind_named(&Term::of(&listed.get("Type"))?)?;
        let source = listed.get(if kind == MountKind::Volume { "Name" } else { "Source" });
        let mut mount =
            MountFlag::new(kind, Some(Term::of(&source)?), Term::of(&listed.get("Destination"))?);
        mount.options = Term::of(&listed.get("Mode"))?.split(',');
        listed.get("Options").texts()?.into_iter().for_each(|option| mount.add_option(option));
        let propagation = listed.get("Propagation").optional_text()?;
        let is_new =
            |new: &String| new != "rprivate" && mount.options.iter().all(|one| one.value() != *new);
        propagation.filter(is_new).into_iter().for_each(|one| mount.add_option(one));
        mount.stated.set("driver", listed.get("Driver").text()?);
        let is_this = |asked: &Node| asked.get("Target").as_text() == Some(&mount.target.value());
        let asked = inspected.at("HostConfig.Mounts").items()?.into_iter().find(is_this);
        let part = asked.map_or(listed.get("SubPath"), |asked| asked.at("VolumeOptions.Subpath"));
        part.optional_text()?.iter().for_each(|part| mount.add_option(format!("subpath={part}")));
        mount.add_option(if listed.get("RW").boolean()? == Some(false) { "ro" } else { "rw" });
        container.mounts.push(mount);
    }
    for tmpfs in inspected.at("HostConfig.Tmpfs").entries()? {
        let target = Term::literal(&*tmpfs.key, (&tmpfs).into());
        let mount = MountFlag {
            options: Term::of(&tmpfs)?.split(','),
            ..MountFlag::new(MountKind::Tmpfs, None, target)
        };
        container.mounts.push(mount);
    }
    let command = inspected.at("Config.CreateCommand");
    if command.texts()?.iter().any(|word| word == "--read-only-tmpfs=false") {
        container.flags.push((Flag::ReadOnlyTmpfs, Term::literal("false", (&command).into())));
    }
    Ok(())
}

impl Container {
    fn add_each(&mut self, flag: Flag, values: &Node) -> Result<()> {
        for value in values.one_or_more()?.iter().filter(|value| value.as_text() != Some("")) {
            self.flags.push((flag, Term::of(value)?));
        }
        Ok(())
    }
}
