//! The baseline's paths as the workload sees them, so that they compare with a trace's.

use std::collections::{BTreeMap, BTreeSet};

use super::ItemId;
use crate::baseline::{Baseline, Mount, MountKind, Origin, Platform, Setting};
use crate::evidence::Behavior;
use crate::input::Request;
use crate::posture::AbsPath;

pub const SHARED_MEMORY: &str = "/dev/shm";

const THE_IMAGE: &str = "the image";

/// With `DynamicUser=`, systemd makes each managed directory under these a symlink into `private`.
const MANAGED_PARENTS: [&str; 3] = ["/var/lib", "/var/cache", "/var/log"];

pub struct BaselineView {
    /// Its writable and read-only paths have their symlinks followed; its mounts stay as written.
    pub baseline: Baseline,
    pub directory_links: BTreeMap<AbsPath, AbsPath>,
    pub image_volumes: BTreeSet<AbsPath>,
    /// For a template unit, the instance that was recorded.
    pub instance: Option<String>,
}

pub fn of(
    baseline: &Baseline,
    behavior: &Behavior,
    documented: &[(ItemId, String)],
    request: &Request,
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
        image_volumes: BTreeSet::new(),
        instance: None,
    };
    request.runtime.volumes.iter().flatten().for_each(|path| view.add_image_volume(path));
    if let Some(unit) = baseline.deployment.unit().filter(|unit| !unit.instance_paths.is_empty()) {
        let entries = behavior.writes.values().flat_map(|writes| writes.entries.iter().flatten());
        let paths: Vec<_> = needed.iter().copied().chain(entries.map(|(path, _)| path)).collect();
        view.instance = unit.instance_of(&paths).map(String::from);
        for (form, name) in unit.instance_paths.iter().zip(view.instance.iter().cycle()) {
            let path = AbsPath::root().join(&format!("{}{name}{}", form.before, form.after));
            view.baseline
                .posture
                .filesystem
                .writable_paths
                .extend(form.is_writable.then_some(path));
        }
    }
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

impl BaselineView {
    /// An engine mounts a volume there, even under a read-only root, unless the deployment mounts something.
    fn add_image_volume(&mut self, target: &AbsPath) {
        let (baseline, kind) = (&mut self.baseline, MountKind::Volume);
        let platform = baseline.platform();
        match baseline.mounts.iter().find(|mount| mount.target == *target) {
            Some(own) if own.kind != kind || own.source.is_some() => return,
            None if platform.is_on_an_engine() || platform == Platform::UNSTATED => {
                let (target, options) = (target.clone(), Vec::new());
                let mount = Mount { target, kind, source: None, readonly: false, options };
                baseline.mount(mount, &Origin::Default(THE_IMAGE.into()));
            }
            _ => {}
        }
        self.image_volumes.insert(target.clone());
    }
}

/// Whether the mount is there only because the image asks for it.
pub fn is_the_images(mount: &Mount, baseline: &Baseline) -> bool {
    *baseline.origin(&Setting::Path(mount.target.clone())) == Origin::Default(THE_IMAGE.into())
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
