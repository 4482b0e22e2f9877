//! A service's volumes, tmpfs mounts, secrets and configs.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::MOST_BORROWED;
use super::project::{ComposeProject, Layer, Stack};
use super::settings;
use super::setup::{as_written, for_compose};
use crate::baseline::loader::Loader;
use crate::baseline::term::{Piece, Term};
use crate::baseline::{MountKind, Origin};
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
use crate::platform::container::read::mounts::{MountFlag, kind_named};
use crate::platform::container::read::{Container, Flag};
use crate::posture::AbsPath;

/// Gives the service's own volumes that are in the long form, for an override to repeat.
pub fn add(
    project: &ComposeProject,
    service: &Stack<'_>,
    container: &mut Container,
    loader: &mut Loader,
) -> Result<BTreeMap<AbsPath, Value>> {
    add_volumes(project, service, container, &mut 0, loader)?;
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
            let name = layer.expand(&source)?;
            let (by_engine, mut stated) = settings::definition(project, key, &name);
            layer.state(&mut stated, "", &item, &["source", "target"]);
            stated.set("name", by_engine.clone());
            stated.set("source", by_engine);
            let mut mount = MountFlag::new(MountKind::Config, Some(name.clone()), target);
            // Compose binds the file, so it is as open as any other path of the host.
            if let Some((file, layer)) = project.stack(key, &name.value()).values("file").pop() {
                let mut path = layer.expand(&file)?;
                rebase(&mut path, layer, project);
                stated.take("file");
                stated.set("source", container.scope.path((&path).into()));
                mount.device = Some(path);
            }
            container.mounts.push(MountFlag { stated, ..mount });
        }
    }
    let mut long_volumes = BTreeMap::new();
    for (item, layer) in service.items("volumes")? {
        let mount = volume(project, &item, layer)?;
        let Some(target) = mount.target.public().and_then(|target| target.parse().ok()) else {
            continue;
        };
        long_volumes.remove(&target);
        if item.is_map() {
            let mut entry = as_written(&item, layer)?;
            if let Some(source) = mount.source.filter(|_| mount.kind == MountKind::Bind) {
                entry["source"] = for_compose(&source).into();
            }
            long_volumes.insert(target, entry);
        }
    }
    Ok(long_volumes)
}

fn add_volumes(
    project: &ComposeProject,
    service: &Stack<'_>,
    container: &mut Container,
    borrowed: &mut usize,
    loader: &mut Loader,
) -> Result<()> {
    for (item, layer) in service.items("volumes_from")? {
        let written = layer.expand(&item)?;
        let value = written.value();
        let (name, mode) = value.split_once(':').unwrap_or((&value, ""));
        let other = project.service(name, loader)?;
        *borrowed += 1;
        if other.parts.is_empty() || *borrowed > MOST_BORROWED {
            container.flags.push((Flag::VolumesFrom, written));
            continue;
        }
        let before = container.mounts.len();
        add_volumes(project, &other, container, borrowed, loader)?;
        if mode == "ro" {
            container.mounts[before..].iter_mut().for_each(|mount| mount.add_option("ro"));
        }
    }
    for (item, layer) in service.items("volumes")? {
        let mut mount = volume(project, &item, layer)?;
        let name = mount.source.as_ref().map(Term::value).unwrap_or_default();
        if let Some((options, layer)) = project.stack("volumes", &name).values("driver_opts").pop()
        {
            let (flags, device) = (options.get("o"), options.get("device"));
            mount.set_driver_options(Some(&Term::of(&flags)?), Some(&layer.expand(&device)?));
        }
        layer.state(&mut mount.stated, "", &item, &["source", "target"]);
        if let Some(volume) = mount.source.as_ref().filter(|_| mount.kind == MountKind::Volume) {
            let (name, defined) = settings::definition(project, "volumes", volume);
            mount.stated.overlay(defined);
            mount.stated.set("source", name);
        }
        container.mounts.push(mount);
    }
    Ok(())
}

fn volume(project: &ComposeProject, item: &Node, layer: &Layer) -> Result<MountFlag> {
    let mut mount = if item.is_map() {
        long_volume(item, layer)?
    } else {
        MountFlag::volume(&layer.expand(item)?)?
    };
    if let Some(source) = mount.source.as_mut().filter(|_| mount.kind == MountKind::Bind) {
        rebase(source, layer, project);
    }
    Ok(mount)
}

/// A path in an extended or included file starts from that file's folder, and one in an override
/// from the project's.
fn rebase(source: &mut Term, layer: &Layer, project: &ComposeProject) {
    let folder =
        |file: &NamedFile| Path::new(&file.name).parent().unwrap_or(Path::new("")).to_path_buf();
    let way = pathdiff::diff_paths(folder(&layer.home), folder(&project.home)).unwrap_or_default();
    let starts_as_known = source.is_known() || source.written().starts_with('.');
    let is_relative = starts_as_known && !source.value().starts_with(['/', '~']);
    if !is_relative || way.as_os_str().is_empty() {
        return;
    }
    if let Some(first) = source.pieces.iter_mut().find(|piece| !piece.text.is_empty())
        && let (None, Some(rest)) = (&first.variable, first.text.strip_prefix("./"))
    {
        first.text = rest.into();
    }
    let lead = if way.starts_with("..") || way.is_absolute() { "" } else { "./" };
    source.pieces.insert(0, Piece { text: format!("{lead}{}/", way.display()), variable: None });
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
        ("bind.recursive", "bind-recursive="),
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
    let creates = volume.at("bind.create_host_path");
    mount.is_strict = !creates.is_null() && !layer.expand(&creates)?.is_true()?;
    Ok(mount)
}

/// Compose takes a mode as a YAML number, which is decimal unless it starts with 0.
fn octal(mode: &str) -> String {
    match mode.parse::<u32>() {
        Ok(decimal) if !mode.starts_with('0') => format!("{decimal:o}"),
        _ => mode.trim_start_matches("0o").to_string(),
    }
}
