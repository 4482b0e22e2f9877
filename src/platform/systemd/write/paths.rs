//! The filesystem settings of the systemd drop-in.
//!
//! Of two settings for one path systemd keeps one, and ReadOnlyPaths= and ReadWritePaths= both beat a
//! tmpfs. Restating a path that the unit covers with one would therefore show the host's own files.

use std::collections::{BTreeMap, BTreeSet};

use super::unit::{Unit, path_word, per_instance};
use crate::baseline::MountKind;
use crate::catalog::SYSTEMD_HOMES;
use crate::derive::phrases::list;
use crate::derive::{PathGrant, SHARED_MEMORY};
use crate::evidence::{Entry, Ownership};
use crate::export::limits::Limits;
use crate::export::mounts;
use crate::export::reasons::reason;
use crate::input::Result;
use crate::platform::systemd::enforce::{Placement, Plan, is_run};
use crate::platform::systemd::read::helpers::Helper;
use crate::posture::AbsPath;
use crate::review::Profile;

/// A reboot empties these.
const VOLATILE: [&str; 5] = ["/run", "/var/run", "/var/lock", "/tmp", "/dev/shm"];

/// Entries of /run that the host's own services rely on. They stay read-only even when /run is approved.
const HOSTS_OWN: [&str; 5] = ["systemd", "udev", "dbus", "credentials", "log"];

pub fn write(
    profile: &Profile<'_>,
    plan: &Plan<'_>,
    unit: &mut Unit,
    limits: &mut Limits,
) -> Result<()> {
    let placements = plan.placements();
    let entries = placements.iter().flat_map(|(path, _, grant, _)| {
        grant.entries.iter().flat_map(BTreeMap::keys).filter(|_| is_run(path)).chain([*path])
    });
    let closed_before = &profile.proposal.baseline.posture.filesystem.readonly_paths;
    mounts::refuse_control_characters(entries.chain(closed_before))?;
    if plan.unit.is_some()
        && profile.proposal.baseline.name.as_ref().is_some_and(|name| name.ends_with('@'))
    {
        limits.add(
            "This binds every instance of the template. Each gets its own of a path that the unit names by \
             instance, and any other path as it was recorded.",
        );
    }
    let mut writer = Writer { profile, plan, unit, limits };
    writer.close_paths();
    let narrows_run =
        placements.iter().any(|(.., placement)| matches!(placement, Placement::Entries(_)));
    writer.protect_the_rest(narrows_run);
    writer.unit.set("ReadWritePaths", "");
    for (path, item, grant, placement) in placements {
        writer.unit.comment(&reason(profile, item));
        match placement {
            Placement::Provided => writer.unit.comment("The unit's own settings provide it."),
            Placement::Tmpfs => writer.cover(path, grant),
            Placement::Host => writer.share(path, grant.ownership),
            Placement::Entries(entries) => writer.share_entries(path, &entries),
        }
    }
    Ok(())
}

/// `-` lets the unit start although the path is missing, and `+` finds it in the unit's own root.
pub fn listed(plan: &Plan<'_>, path: &AbsPath) -> String {
    let has_own_root = plan.unit.is_some_and(|unit| unit.has_own_root);
    path_word(if has_own_root { "-+" } else { "-" }, &per_instance(plan, path), "")
}

struct Writer<'a> {
    profile: &'a Profile<'a>,
    plan: &'a Plan<'a>,
    unit: &'a mut Unit,
    limits: &'a mut Limits,
}

impl Writer<'_> {
    fn list(&mut self, key: &str, path: &AbsPath) {
        self.unit.set(key, listed(self.plan, path));
    }

    fn cover(&mut self, path: &AbsPath, grant: &PathGrant) {
        let user = &self.profile.proposal.baseline.user;
        // A user that the unit only names was taken to be root.
        let owner = mounts::tmpfs_owner(self.profile, grant)
            .filter(|owner| owner.uid != 0 || user.written.is_none());
        let options = mounts::tmpfs_options(grant, owner).join(",");
        self.unit.set(
            "TemporaryFileSystem",
            path_word("", &per_instance(self.plan, path), &format!(":{options}")),
        );
        self.limits.add(format!(
            "The service gets a {path} of its own, so a lock or a file there is not shared with \
             other programs."
        ));
    }

    fn share(&mut self, path: &AbsPath, ownership: Option<Ownership>) {
        self.list("ReadWritePaths", path);
        if is_run(path) {
            let closed = HOSTS_OWN.map(|name| path.join(name));
            closed.iter().for_each(|folder| self.list("ReadOnlyPaths", folder));
            let text = format!("{} stay read-only, although {path} is approved.", list(&closed));
            return self.limits.tighter_each(&closed, text);
        }
        let is_volatile = |folder: &&str| path.is_within(folder) && path.as_str() != *folder;
        if VOLATILE.iter().any(is_volatile) {
            self.make_folder(path, ownership);
        }
    }

    /// `RuntimeDirectory=` would change the owner of a folder that exists, at each of the unit's commands.
    fn make_folder(&mut self, path: &AbsPath, ownership: Option<Ownership>) {
        if self.plan.obstacle_to_helpers().is_some() {
            return self.limits.add(format!(
                "{path} must exist before the unit starts, and a reboot removes it; make it with \
                 RuntimeDirectory= or tmpfiles.d."
            ));
        }
        let written = self.profile.proposal.baseline.user.written.as_deref();
        let named = written.filter(|_| self.plan.unit.is_some()).unwrap_or("root");
        let (user, group) = named.split_once(':').unwrap_or((named, "root"));
        let [mode, user, group] = match ownership {
            Some(Ownership { uid, gid, mode }) => {
                [format!("{:o}", mode & 0o7777), uid.to_string(), gid.to_string()]
            }
            None => ["755", user, group].map(String::from),
        };
        self.unit.run(Helper::MakeFolder, &[&per_instance(self.plan, path), &mode, &user, &group]);
        self.limits.add(format!(
            "{path} must exist before the unit starts, so the drop-in makes it if a reboot has \
             removed it. The service cannot remove it."
        ));
    }

    fn share_entries(&mut self, folder: &AbsPath, entries: &BTreeMap<AbsPath, Entry>) {
        for (path, entry) in entries {
            self.list("ReadWritePaths", path);
            if *entry == Entry::Directory {
                self.make_folder(path, None);
                continue;
            }
            self.unit.run(Helper::MakeFile, &[&per_instance(self.plan, path)]);
            // systemd removes the one that PIDFile= names.
            if self.plan.unit.is_none_or(|unit| unit.pid_file.as_ref() != Some(path)) {
                self.unit.run(Helper::RemoveFile, &[&per_instance(self.plan, path)]);
            }
        }
        let text = format!(
            "Of the host's {folder}, only {} can be written. The service cannot remove or rename \
             what is made for it there, and may log that as it stops.",
            list(entries.keys())
        );
        self.limits.tighter(folder, text);
    }

    fn close_paths(&mut self) {
        let (approved, baseline) =
            (&self.profile.posture.filesystem, &self.profile.proposal.baseline);
        let closed_before = &baseline.posture.filesystem.readonly_paths;
        // ReadOnlyPaths= beats ReadWritePaths= on one path, so a relaxed path must leave that list.
        let reopens = closed_before.iter().any(|path| approved.writable_paths.contains(path));
        if reopens {
            self.unit.set("ReadOnlyPaths", "");
            self.limits.tighter_each(
                closed_before.intersection(&approved.writable_paths),
                "A path that InaccessiblePaths=, BindReadOnlyPaths=, a tmpfs or a Protect setting \
                 closes stays closed, although it is approved.",
            );
            if SYSTEMD_HOMES.iter().any(|home| closed_before.contains(*home)) {
                self.limits.add(
                    "With ProtectHome=tmpfs, remove the ReadOnlyPaths= lines for /home, /root and \
                     /run/user, which would show the real ones.",
                );
            }
        }
        let own_mounts = baseline.mounts.iter().filter(|_| self.plan.unit.is_some());
        let on_tmpfs: BTreeSet<_> = own_mounts
            .filter(|mount| mount.kind == MountKind::Tmpfs)
            .map(|mount| &mount.target)
            .collect();
        let closed = if reopens { closed_before } else { &approved.readonly_paths };
        for path in closed.iter().filter(|path| !approved.writable_paths.contains(*path)) {
            if !reopens && self.plan.unit.is_some() && !self.plan.was_exported(path) {
                continue;
            }
            if on_tmpfs.contains(path) && !path.as_str().contains([':', '\\']) {
                self.unit.set("TemporaryFileSystem", path_word("", path.as_str(), ":ro"));
            } else {
                self.list("ReadOnlyPaths", path);
            }
        }
    }

    fn protect_the_rest(&mut self, narrows_run: bool) {
        let (approved, baseline) =
            (&self.profile.posture.filesystem, &self.profile.proposal.baseline);
        if approved.readonly {
            let plan = self.plan;
            let own_mount = |path: &AbsPath| {
                baseline.mounts.iter().find(|mount| mount.target == *path && plan.keeps(mount))
            };
            let is_covered = |path: &AbsPath| {
                own_mount(path).is_some_and(|mount| mount.kind == MountKind::Tmpfs)
            };
            if !is_covered(&AbsPath::root()) {
                self.unit.set("ProtectSystem", "strict");
            }
            for home in SYSTEMD_HOMES.map(|home| AbsPath::root().join(home)) {
                let is_closed = self.plan.unit.is_some()
                    && baseline.posture.filesystem.readonly_paths.contains(&home)
                    && !self.plan.was_exported(&home);
                let is_open = approved.allows(&home) && !(narrows_run && home.is_within("/run"));
                if !is_closed && !is_open && !is_covered(&home) {
                    self.list("ReadOnlyPaths", &home);
                }
            }
            // With ProtectKernelTunables= and ProtectControlGroups=, systemd 257 leaves /run
            // writable under `strict`.
            let run = AbsPath::root().join("/run");
            let has_own_run = own_mount(&run).is_some();
            if (narrows_run || !approved.writable_paths.iter().any(is_run)) && !has_own_run {
                self.list("ReadOnlyPaths", &run);
            }
            let shared_memory = AbsPath::root().join(SHARED_MEMORY);
            if !approved.allows(&shared_memory) && own_mount(&shared_memory).is_none() {
                self.list("ReadOnlyPaths", &shared_memory);
            }
            self.limits.add("The devices in /dev stay as the unit's other settings leave them.");
        }
        if self.plan.protects_tunables() {
            self.unit.set("ProtectKernelTunables", "yes");
        }
        // The unit may have a stricter value.
        if self.plan.protects_cgroups() && !self.plan.unit.is_some_and(|unit| unit.protects_cgroups)
        {
            self.unit.set("ProtectControlGroups", "yes");
        }
    }
}
