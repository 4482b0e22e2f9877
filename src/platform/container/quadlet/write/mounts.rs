//! The drop-in's root and mounts. A mount that the baseline has keeps its own words.

use super::section::{Section, escaped, fixed_by_podman_args};
use crate::baseline::{MountKind, MountOption, Origin, Quadlet, Setting};
use crate::derive::SHARED_MEMORY;
use crate::export::limits::Limits;
use crate::export::mounts::{ExistingMount, NewMount, closed_shared_memory};
use crate::export::text::{declare_weak_name, unique_name};
use crate::export::{Mode, Subject};
use crate::input::{Error, Result};
use crate::platform::container::write::{Sandbox, podman, restating};
use crate::posture::AbsPath;

pub fn add(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    today: &Quadlet,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<()> {
    let (profile, baseline) = (subject.profile, &subject.profile.proposal.baseline);
    let is_over_its_own_file = baseline.deployment.quadlet().is_some();
    if subject.mode == Mode::Audit && is_over_its_own_file {
        return sandbox
            .mounts
            .new
            .iter()
            .try_for_each(|new| add_new(new, subject, section, limits));
    }
    restating::refuse_drivers(subject, sandbox, |_| !is_over_its_own_file)?;
    section.set("ReadOnly", &sandbox.is_readonly.to_string())?;
    section.set("ReadOnlyTmpfs", "false")?;
    if today.fixed_flags.iter().any(|flag| flag.starts_with("read-only")) {
        let flags = format!("--read-only={} --read-only-tmpfs=false", sandbox.is_readonly);
        section.set("PodmanArgs", &flags)?;
    }
    section.clear(["Tmpfs", "Volume", "Mount"]);
    for existing in &sandbox.mounts.existing {
        let target = &existing.mount.target;
        let is_podmans_own =
            matches!(baseline.origin(&Setting::Path(target.clone())), Origin::Default(_));
        section.comment(&format!("Mount at {target}: {}", existing.comment));
        if let Some(name) = existing.closing_volume(unique_name(subject)) {
            section.set("Volume", &format!("{name}:{}:ro", place(target)?))?;
            continue;
        }
        match today.mounts.get(target).map(|(key, value)| (key.as_str(), value)) {
            Some((key @ "VolatileTmp", _)) => {
                section.set(key, "false")?;
                add_anew(existing, section, limits)?;
            }
            Some((key, value)) => repeat(existing, key, value, section)?,
            None if is_podmans_own || !is_over_its_own_file => add_anew(existing, section, limits)?,
            None if existing.changes() => {
                return Err(fixed_by_podman_args(&format!("the mount at {target}"), "Volume="));
            }
            None => {}
        }
    }
    sandbox.mounts.new.iter().try_for_each(|new| add_new(new, subject, section, limits))?;
    if sandbox.mounts.closes_shared_memory && !sandbox.is_readonly {
        section.set("Tmpfs", &closed_shared_memory())?;
    }
    // Without Podman's own tmpfs mounts, /dev/shm is read-only too.
    let is_mounted = baseline.mounts.iter().any(|mount| mount.target.as_str() == SHARED_MEMORY);
    let is_needed = subject.mode == Mode::Audit
        || profile
            .posture
            .filesystem
            .writable_paths
            .iter()
            .any(|path| path.is_within(SHARED_MEMORY));
    if sandbox.is_readonly && is_needed && !is_mounted {
        section.set("Tmpfs", &format!("{SHARED_MEMORY}:rw,nosuid,nodev,noexec,mode=1777"))?;
    }
    Ok(())
}

/// Podman has no read-only anonymous volume, and without one the image's own files show.
fn is_left_out(existing: &ExistingMount<'_>) -> bool {
    existing.readonly && existing.mount.kind == MountKind::Volume && existing.mount.source.is_none()
}

fn repeat(
    existing: &ExistingMount<'_>,
    key: &str,
    value: &str,
    section: &mut Section,
) -> Result<()> {
    let value = match key {
        _ if !existing.changes() => value.into(),
        _ if is_left_out(existing) => return Ok(()),
        "Mount" => with_access(value, existing),
        _ => {
            let parts = if key == "Tmpfs" || existing.mount.source.is_none() { 2 } else { 3 };
            let mut parts: Vec<_> = value.splitn(parts, ':').chain([""]).take(parts).collect();
            let options = with_access(parts.pop().unwrap_or_default(), existing);
            format!("{}:{options}", parts.join(":"))
        }
    };
    restating::refuse_secret(
        &format!("the mount at {}", existing.mount.target),
        &value,
        "move the volume's options to a .volume file that keeps its name in VolumeName=, and mount that",
    )?;
    if key == "Mount" { section.set_words(key, [value.as_str()]) } else { section.set(key, &value) }
}

/// The options or fields, with the planned access in place of any other. An overlay has none.
fn with_access(options: &str, existing: &ExistingMount<'_>) -> String {
    let is_kept = |option: &&str| {
        let name = option.split('=').next().unwrap_or_default();
        !["", "ro", "rw", "readonly"].contains(&name)
            && !MountOption::new(*option).is_of_an_overlay()
    };
    options.split(',').filter(is_kept).chain([existing.access()]).collect::<Vec<_>>().join(",")
}

fn place(path: &AbsPath) -> Result<String> {
    if path.as_str().contains(':') {
        return Err(Error::new(
            format!("a Quadlet file cannot mount at {path}, which holds a colon"),
            "reject that item and add its parent directory with `amend`",
        ));
    }
    Ok(escaped(path.as_str()))
}

fn add_anew(
    existing: &ExistingMount<'_>,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<()> {
    let (mount, target) = (existing.mount, place(&existing.mount.target)?);
    match (mount.kind, &mount.source) {
        _ if is_left_out(existing) => Ok(()),
        (MountKind::Tmpfs, _) => section
            .set("Tmpfs", &format!("{target}:{}", escaped(&existing.tmpfs_options().join(",")))),
        (MountKind::Volume, None) => section.set("Volume", &target),
        (MountKind::Volume | MountKind::Bind, Some(source)) if !source.contains(':') => {
            if source.starts_with('.') || source.contains('$') {
                limits.add(format!(
                    "The source {source} now starts from the Quadlet file's folder, and takes its \
                     variables from the service's Environment=."
                ));
            }
            let source = source.replace('%', "%%");
            let source =
                source.strip_prefix("~/").map_or(source.clone(), |rest| format!("%h/{rest}"));
            let access = (!existing.is_overlay()).then(|| existing.access());
            let options =
                access.into_iter().chain(existing.options.iter().map(MountOption::as_str));
            let options = escaped(&options.collect::<Vec<_>>().join(","));
            section.set("Volume", &format!("{source}:{target}:{options}"))
        }
        _ => {
            existing.declare_left_out("no source that Quadlet can take", limits);
            Ok(())
        }
    }
}

fn add_new(
    new: &NewMount<'_>,
    subject: &Subject<'_>,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<()> {
    let target = place(new.path)?;
    section.comment(&new.comment);
    if new.is_scratch() {
        let options = podman::tmpfs_options(subject.profile, new).join(",");
        return section.set("Tmpfs", &format!("{target}:{options}"));
    }
    declare_weak_name(subject, "each new volume", limits);
    section.set("Volume", &format!("{}:{target}", new.volume_name(unique_name(subject))))
}
