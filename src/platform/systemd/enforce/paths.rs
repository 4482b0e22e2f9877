//! How each approved path is opened in a unit, which shares the host's files with other services.

use std::collections::BTreeMap;

use super::Plan;
use crate::baseline::{InstancePath, Mount, MountKind};
use crate::catalog::Capability;
use crate::derive::enforcement::Shortfall;
use crate::derive::enforcement::mounts::rejected_inside;
use crate::derive::phrases::list;
use crate::derive::{Item, PathGrant, Storage};
use crate::evidence::Entry;
use crate::platform::systemd::read::helpers::is_marker;
use crate::posture::{AbsPath, Axis};

/// Units, udev rules and much else that root obeys lie in these.
const RUN: [&str; 2] = ["/run", "/var/run"];

pub enum Placement {
    /// The unit's own settings keep it writable.
    Provided,
    /// An empty tmpfs, a new one for each of the unit's commands.
    Tmpfs,
    /// The host's folder.
    Host,
    /// These files and folders in the host's folder, which itself stays read-only.
    Entries(BTreeMap<AbsPath, Entry>),
}

pub fn is_run(path: &AbsPath) -> bool {
    RUN.contains(&path.as_str())
}

/// For a grant of /run, the entries that the workload wrote there.
/// None if they are unknown or /run is a stated need.
pub fn written_in_run(item: &Item) -> Option<&BTreeMap<AbsPath, Entry>> {
    let (_, grant) = item.path().filter(|(path, _)| is_run(path))?;
    grant.entries.as_ref().filter(|entries| !entries.is_empty())
}

impl<'a> Plan<'a> {
    pub fn placements(&self) -> Vec<(&'a AbsPath, &'a Item, &'a PathGrant, Placement)> {
        let granted = self.granted.mount_points(&self.proposal.baseline).into_iter();
        granted
            .map(|(path, (item, grant))| (path, item, grant, self.place(path, item, grant)))
            .collect()
    }

    fn place(&self, path: &AbsPath, item: &Item, grant: &PathGrant) -> Placement {
        if grant.mount.as_ref().is_some_and(|mount| self.provides(mount)) {
            return Placement::Provided;
        }
        let can_be_private = grant.storage == Storage::Scratch
            && grant
                .mount
                .as_ref()
                .is_none_or(|mount| mount.kind == MountKind::Tmpfs && !mount.readonly)
            && !path.as_str().contains([':', '\\']);
        if can_be_private && !self.is_shared(path, grant) {
            return Placement::Tmpfs;
        }
        self.entries(path, item).map_or(Placement::Host, Placement::Entries)
    }

    /// Whether a mount comes from another setting than ReadWritePaths=, which the drop-in resets.
    pub fn keeps(&self, mount: &Mount) -> bool {
        let is_listed =
            mount.kind == MountKind::Bind && mount.source.as_deref() == Some(mount.target.as_str());
        self.unit.is_some_and(|unit| !is_listed || unit.bound_paths.contains(&mount.target))
            && !self.was_exported(&mount.target)
    }

    /// Where the unit is a template that names this path by its instance.
    pub fn per_instance(&self, path: &AbsPath) -> Option<InstancePath> {
        self.unit?.per_instance(path, self.proposal.instance.as_ref()?)
    }

    fn provides(&self, mount: &Mount) -> bool {
        !mount.readonly && self.keeps(mount)
    }

    /// Whether it is the drop-in being replaced that closes this path or covers it with a tmpfs.
    pub fn was_exported(&self, path: &AbsPath) -> bool {
        let earlier = self.unit.and_then(|unit| unit.earlier_export.as_ref());
        earlier.is_some_and(|paths| paths.contains(path))
    }

    /// Whether clients, systemd or the unit's other commands must see what it holds.
    fn is_shared(&self, path: &AbsPath, grant: &PathGrant) -> bool {
        let life = &self.proposal.life;
        let entries = grant.entries.iter().flat_map(BTreeMap::keys);
        let mut meeting_points = (life.socket_files.iter().chain(&life.sockets_reached))
            .chain(self.unit.and_then(|unit| unit.pid_file.as_ref()))
            .chain(
                entries.filter(|file| file.as_str().ends_with(".pid") && self.has_other_commands()),
            );
        RUN.iter().chain(&["/dev"]).any(|folder| path.is_within(folder))
            || meeting_points.any(|file| file.is_within(path))
    }

    fn has_other_commands(&self) -> bool {
        self.unit.is_some_and(|unit| unit.commands.len() > 1)
    }

    /// Whether the service can write in /run regardless of file ownership.
    fn owns_run(&self) -> bool {
        self.starts_as_root() || self.approved.capabilities.contains(Capability::DacOverride)
    }

    /// What it wrote in /run, if all of that can be made for it beforehand.
    fn entries(&self, path: &AbsPath, item: &Item) -> Option<BTreeMap<AbsPath, Entry>> {
        let can_be_made = |(entry, kind): (&AbsPath, &Entry)| match kind {
            Entry::InPlace => is_marker(entry.as_str()),
            Entry::Directory => true,
            Entry::Other => false,
        };
        let mut entries = written_in_run(item).cloned().filter(|entries| {
            entries.iter().all(can_be_made)
                && self.owns_run()
                && self.obstacle_to_helpers().is_none()
        })?;
        let granted = self.granted.items().filter_map(Item::path).map(|(inner, _)| inner);
        let inside = granted.filter(|inner| *inner != path && inner.is_within(path));
        entries.extend(inside.map(|inner| (inner.clone(), Entry::Directory)));
        Some(entries)
    }

    /// For `ProtectKernelTunables=`: root needs no capability to write most of /proc/sys and /sys.
    pub fn protects_tunables(&self) -> bool {
        let approved = &self.approved.filesystem;
        let is_the_kernels = |path: &AbsPath| path.is_within("/proc") || path.is_within("/sys");
        approved.readonly && !approved.writable_paths.iter().any(is_the_kernels)
    }

    pub fn protects_cgroups(&self) -> bool {
        let mut approved = self.approved.filesystem.writable_paths.iter();
        !self.unit.is_some_and(|unit| unit.manages_its_cgroup)
            && !approved.any(|path| {
                ["/sys", "/sys/fs"].contains(&path.as_str()) || path.is_within("/sys/fs/cgroup")
            })
    }

    pub(super) fn path_shortfalls(&self) -> Vec<Shortfall> {
        let approved = &self.approved.filesystem;
        let mut shortfalls = Vec::from_iter(rejected_inside(self.proposal, self.granted, approved));
        let provided = self.proposal.baseline.mounts.iter().filter(|mount| self.provides(mount));
        let beyond: Vec<_> = provided
            .map(|mount| &mount.target)
            .filter(|target| !approved.allows(&target.through(&self.proposal.directory_links)))
            .collect();
        if !beyond.is_empty() {
            let what = format!(
                "The unit's own settings keep {} writable, beyond what is approved.",
                list(&beyond)
            );
            shortfalls
                .push(Shortfall::partial(Axis::Filesystem, "unit-provides", what).leaving(beyond));
        }
        let opens_run = |(path, _, _, placement): &(&AbsPath, _, _, Placement)| {
            is_run(path) && matches!(placement, Placement::Host)
        };
        if self.owns_run() && self.placements().iter().any(opens_run) {
            let what = "HIGH RISK: the host's /run is writable by a root service. systemd's own \
                folders there are closed, but it can still plant settings that the host obeys and \
                replace other services' sockets. Move its files into a folder under /run.";
            shortfalls.push(Shortfall::partial(Axis::Filesystem, "host-run", what).grave());
        }
        shortfalls.extend(self.powers_of_root());
        shortfalls
    }

    fn powers_of_root(&self) -> Option<Shortfall> {
        let sees_devices = !self.unit.is_some_and(|unit| unit.hides_devices);
        let powers = [
            (sees_devices, "write the host's disks under /dev (PrivateDevices= hides them)"),
            (!self.protects_tunables(), "change the kernel's settings"),
            (self.reaches_local_services(), "ask systemd to start a unit outside these limits"),
        ];
        let held = list(powers.into_iter().filter_map(|(holds, power)| holds.then_some(power)));
        let what =
            format!("The service starts as root, which needs no capability to {held}; set User=.");
        (self.starts_as_root() && !held.is_empty())
            .then(|| Shortfall::partial(Axis::Filesystem, "root-service", what))
    }
}
