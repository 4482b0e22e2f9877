//! Fits each path to the baseline's mounts and the reviewers' choice of storage, and rates it.

use std::collections::BTreeMap;

use super::mounted_files::is_engines_file;
use crate::baseline::{Mount, MountKind, Setting};
use crate::derive::{
    Amendment, Change, Conflict, Grant, Inputs, Item, PathGrant, Storage, baseline_view,
};
use crate::evidence::alarms::{holds_a_trusted_place, is_trusted_place};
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

const TRUSTED: &str = "Programs run or trust what they find here.";
/// A cause of a grant, so its spelling is frozen.
pub const UNNAMED_VOLUME: &str = "unnamed volume";

pub fn is_system(path: &AbsPath) -> bool {
    SYSTEM.contains(&path.as_str()) || KERNEL.iter().any(|directory| path.is_within(directory))
}

pub fn is_installed(path: &AbsPath) -> bool {
    INSTALLED.iter().any(|directory| path.is_within(directory))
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
        let is_named = inputs.is_volume_named.get(path).copied();
        let is_the_images = |mount: &Mount| baseline_view::is_the_images(mount, inputs.baseline);
        // A volume that an export has named may hold data by now, so it stays in the place of the engine's.
        grant.mount.take_if(|mount| is_named == Some(true) && is_the_images(mount));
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
        if is_engines_file(path, inputs.baseline) {
            grant.storage = Storage::Scratch;
        }
        // A new name would hide what a VOLUME holds today, and there may be one here.
        let may_be_a_volume = inputs.request.runtime.volumes.is_none()
            && inputs.baseline.deployment.compose().is_some();
        grant.has_unnamed_volume = grant.storage == Storage::Data
            && !path.is_root()
            && match &grant.mount {
                Some(mount) => is_the_images(mount),
                None => is_named.map_or(may_be_a_volume, |is_named| !is_named),
            };
        item.causes.extend(grant.has_unnamed_volume.then(|| UNNAMED_VOLUME.into()));
        item.cautions.extend(is_trusted_place(path.as_str()).then(|| TRUSTED.into()));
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
    } else if is_trusted_place(path.as_str()) {
        (RiskLevel::High, format!("plant in {path} what this or another program will run or trust"))
    } else if holds_a_trusted_place(path.as_str()) {
        (RiskLevel::Medium, format!("plant a job, a key or a start-up file under {path}"))
    } else if grant.is_loaded_from || is_installed(path) {
        (RiskLevel::Medium, format!("plant code or configuration in {path}"))
    } else {
        let bound = match grant.most_gib.filter(|_| grant.mount.is_none()) {
            Some(size) => format!("with {size} GiB"),
            None => "as far as the host's disk or memory allows".into(),
        };
        (RiskLevel::Low, format!("fill {path} {bound}, and change or delete what is in it"))
    }
}

fn conflict(path: &AbsPath, grant: &PathGrant, inputs: &Inputs<'_>) -> Option<Conflict> {
    if inputs.baseline.posture.filesystem.allows(path) {
        return inputs.threat.forbids_writes.clone().map(Conflict::Threat);
    }
    let closed_at = grant.mount.as_ref().map_or(path, |mount| &mount.target);
    Some(Conflict::Baseline(inputs.baseline.origin(&Setting::Path(closed_at.clone())).clone()))
}
