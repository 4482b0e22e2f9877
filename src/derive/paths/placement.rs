//! Fits each path to the baseline's mounts and the reviewers' choice of storage, and rates it.

use std::collections::BTreeMap;

use crate::baseline::{MountKind, Setting};
use crate::derive::{Amendment, Change, Conflict, Grant, Inputs, Item, PathGrant, Storage};
use crate::posture::{AbsPath, RiskLevel};

/// Writing these replaces the system's programs or configuration.
const SYSTEM: [&str; 15] = [
    "/",
    "/etc",
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/lib",
];
const KERNEL: [&str; 2] = ["/proc", "/sys"];
const ENGINE_SOCKETS: [&str; 4] =
    ["/docker.sock", "/podman.sock", "/containerd.sock", "/crio.sock"];

/// Whatever lies under these is code or configuration.
const INSTALLED: [&str; 6] = ["/etc", "/usr", "/bin", "/sbin", "/lib", "/lib64"];

const KEPT_VOLUME: &str = "The evidence shows nothing to keep here, but it was granted as data, so its \
    volume stays. Mark it as scratch to give that up.";

pub fn is_system(path: &AbsPath) -> bool {
    SYSTEM.contains(&path.as_str()) || KERNEL.iter().any(|directory| path.is_within(directory))
}

pub fn place(items: &mut BTreeMap<AbsPath, Item>, inputs: &Inputs<'_>) {
    let mut mounts = BTreeMap::new();
    for mount in &inputs.baseline.mounts {
        mounts.insert(mount.target.clone(), mount);
        mounts.insert(mount.target.through(inputs.directory_links), mount);
    }
    let choices = storage_choices(inputs.amendments);
    for (path, item) in items {
        let Grant::Path(grant) = &mut item.grant else { continue };
        grant.mount = path.ancestors().find_map(|above| mounts.get(above).copied()).cloned();
        if grant.storage == Storage::Scratch
            && grant.mount.is_none()
            && inputs.volumes.contains(path)
        {
            grant.storage = Storage::Data;
            item.cautions.extend((!choices.contains_key(path)).then(|| KEPT_VOLUME.into()));
        }
        if let Some((storage, amendment)) = choices.get(path) {
            grant.storage = *storage;
            item.cautions.push(format!("Marked as {storage}: {}.", amendment.attributed_reason()));
        }
        item.cautions.extend(follow_mount(grant, choices.contains_key(path)));
        (item.risk, item.attacker_gain) = rate(path, grant);
        item.conflict = conflict(path, grant, inputs);
    }
}

/// For each path, the latest.
fn storage_choices(amendments: &[Amendment]) -> BTreeMap<&AbsPath, (Storage, &Amendment)> {
    let choices = amendments.iter().filter_map(|amendment| match &amendment.change {
        Change::Store { path, storage } => Some((path, (*storage, amendment))),
        _ => None,
    });
    choices.collect()
}

/// Takes the path's storage from the baseline mount that holds it, unless a reviewer has marked it.
/// Returns a caution that names the mount.
fn follow_mount(grant: &mut PathGrant, is_marked: bool) -> Option<String> {
    let mount = grant.mount.as_ref()?;
    let storage = if mount.kind == MountKind::Tmpfs { Storage::Scratch } else { Storage::Data };
    let whatever =
        if is_marked && storage != grant.storage { " whatever the mark says" } else { "" };
    if !is_marked {
        grant.storage = storage;
    }
    Some(format!(
        "It lies on the baseline's {} mount at {}, which the exports keep{whatever}.",
        mount.kind, mount.target
    ))
}

/// The risk, and what an attacker could do.
fn rate(path: &AbsPath, grant: &PathGrant) -> (RiskLevel, String) {
    if ENGINE_SOCKETS.iter().any(|socket| path.as_str().ends_with(socket)) {
        (RiskLevel::High, format!("take over the host through the engine socket {path}"))
    } else if is_system(path) {
        (RiskLevel::High, format!("replace the system's programs or settings under {path}"))
    } else if grant.is_loaded_from || INSTALLED.iter().any(|directory| path.is_within(directory)) {
        (RiskLevel::Medium, format!("plant code or configuration in {path}"))
    } else {
        (RiskLevel::Low, format!("fill {path} to its quota, and change or delete what is in it"))
    }
}

fn conflict(path: &AbsPath, grant: &PathGrant, inputs: &Inputs<'_>) -> Option<Conflict> {
    if inputs.baseline.posture.filesystem.allows(path) {
        return inputs.threat.forbids_writes.clone().map(Conflict::Threat);
    }
    let closed_at = grant.mount.as_ref().map_or(path, |mount| &mount.target);
    Some(Conflict::Baseline(inputs.baseline.origin(&Setting::Path(closed_at.clone())).clone()))
}
