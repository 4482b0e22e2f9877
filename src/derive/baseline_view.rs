//! The baseline's paths as the workload sees them, so that they compare with a trace's.

use std::collections::BTreeMap;

use super::ItemId;
use crate::baseline::{Baseline, MountKind, Platform};
use crate::evidence::Behavior;
use crate::posture::AbsPath;

pub const SHARED_MEMORY: &str = "/dev/shm";

/// With `DynamicUser=`, systemd makes each managed directory under these a symlink into `private`.
const MANAGED_PARENTS: [&str; 3] = ["/var/lib", "/var/cache", "/var/log"];

pub struct BaselineView {
    /// Its writable and read-only paths have their symlinks followed; its mounts stay as written.
    pub baseline: Baseline,
    pub directory_links: BTreeMap<AbsPath, AbsPath>,
}

pub fn of(
    baseline: &Baseline,
    behavior: &Behavior,
    documented: &[(ItemId, String)],
) -> BaselineView {
    let stated = documented.iter().filter_map(|(id, _)| match id {
        ItemId::Path(path) => Some(path),
        _ => None,
    });
    let needed: Vec<_> = behavior.writes.keys().chain(stated).collect();
    let is_needed = |directory: &AbsPath| needed.iter().any(|path| path.is_within(directory));
    let mut view = BaselineView {
        baseline: baseline.clone(),
        directory_links: behavior.directory_links.clone(),
    };
    let filesystem = &mut view.baseline.posture.filesystem;
    for paths in [&mut filesystem.writable_paths, &mut filesystem.readonly_paths] {
        *paths = paths.iter().map(|path| path.through(&behavior.directory_links)).collect();
    }

    // Every engine provides it, so a read-only root leaves it writable.
    let shared_memory = AbsPath::root().join(SHARED_MEMORY);
    let is_closed = filesystem.readonly_paths.iter().any(|path| shared_memory.is_within(path));
    if filesystem.readonly && !is_closed && is_needed(&shared_memory) {
        filesystem.writable_paths.insert(shared_memory);
    }
    for (public, private) in private_directories(baseline).filter(|(_, private)| is_needed(private))
    {
        filesystem.writable_paths.insert(private.clone());
        view.directory_links.insert(public, private);
    }
    view
}

/// Each writable directory that systemd manages, with where it lies if the user is dynamic.
fn private_directories(baseline: &Baseline) -> impl Iterator<Item = (AbsPath, AbsPath)> + '_ {
    let is_unit = baseline.platform() == Platform::SYSTEMD;
    let managed = (baseline.mounts.iter())
        .filter(move |mount| is_unit && mount.kind == MountKind::Volume && !mount.readonly);
    managed.filter_map(|mount| {
        let parent = MANAGED_PARENTS.iter().find(|parent| mount.target.is_within(parent))?;
        let name = mount.target.as_str().strip_prefix(parent)?;
        Some((mount.target.clone(), AbsPath::root().join(&format!("{parent}/private{name}"))))
    })
}
