//! The filesystem settings of the systemd drop-in.
//!
//! Of two settings for one path systemd keeps one, and ReadOnlyPaths= and ReadWritePaths= both beat a
//! tmpfs. Restating a path that the unit covers with one would therefore show the host's own files.

use std::collections::BTreeSet;

use super::unit::Unit;
use crate::baseline::{Mount, MountKind, Platform};
use crate::catalog::SYSTEMD_HOMES;
use crate::derive::phrases::list;
use crate::derive::{PathGrant, Storage};
use crate::export::common::mounts;
use crate::export::common::notes::{Limits, reason};
use crate::input::Result;
use crate::posture::AbsPath;
use crate::review::Profile;

pub fn write(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) -> Result<()> {
    let baseline = &profile.proposal.baseline;
    let is_own_unit = baseline.deployment.platform == Platform::Systemd;
    let granted = profile.granted.mount_points(baseline);
    let closed_before = &baseline.posture.filesystem.readonly_paths;
    mounts::refuse_control_characters(granted.keys().copied().chain(closed_before))?;
    mounts::declare_rejected(profile, limits);
    close_paths(profile, unit, limits);
    unit.set("ReadWritePaths", "");
    for (path, (item, grant)) in granted {
        unit.comment(&reason(profile, item));
        if is_own_unit && grant.mount.as_ref().is_some_and(is_provided) {
            unit.comment("The unit's own settings provide it.");
        } else if gets_a_tmpfs(path, grant) {
            let owner = mounts::tmpfs_owner(profile, grant)
                .filter(|owner| owner.uid != 0 || baseline.user.written.is_none());
            let options = mounts::tmpfs_options(grant, owner).join(",");
            unit.set("TemporaryFileSystem", word("", path, &format!(":{options}")));
        } else {
            unit.set("ReadWritePaths", word("-", path, ""));
        }
    }
    let is_approved = |target: &&AbsPath| {
        profile.posture.filesystem.allows(&target.through(&profile.proposal.directory_links))
    };
    let provided = baseline.mounts.iter().filter(|mount| is_own_unit && is_provided(mount));
    let beyond = list(provided.map(|mount| &mount.target).filter(|target| !is_approved(target)));
    if !beyond.is_empty() {
        limits.add(format!(
            "The unit's own settings keep {beyond} writable, beyond what is approved."
        ));
    }
    limits.add("Whatever BindPaths=, PrivateTmp= or a setting such as StateDirectory= provides stays writable.");
    Ok(())
}

/// Whether a unit's mount is writable by another setting than ReadWritePaths=, which the drop-in resets.
fn is_provided(mount: &Mount) -> bool {
    let is_listed =
        mount.kind == MountKind::Bind && mount.source.as_deref() == Some(mount.target.as_str());
    !mount.readonly && !is_listed
}

fn close_paths(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) {
    let (filesystem, baseline) = (&profile.posture.filesystem, &profile.proposal.baseline);
    let is_own_unit = baseline.deployment.platform == Platform::Systemd;
    let closed_before = &baseline.posture.filesystem.readonly_paths;
    // ReadOnlyPaths= beats ReadWritePaths= on one path, so a relaxed path must leave that list.
    let reopens = closed_before.iter().any(|path| filesystem.writable_paths.contains(path));
    if reopens {
        unit.set("ReadOnlyPaths", "");
        limits.add("A path that InaccessiblePaths=, BindReadOnlyPaths=, a tmpfs or a Protect setting closes stays closed, although it is approved.");
        if SYSTEMD_HOMES.iter().any(|home| closed_before.contains(*home)) {
            limits.add("With ProtectHome=tmpfs, remove the ReadOnlyPaths= lines for /home, /root and /run/user, which would show the real ones.");
        }
    }
    if reopens || !is_own_unit {
        let on_tmpfs =
            baseline.mounts.iter().filter(|mount| is_own_unit && mount.kind == MountKind::Tmpfs);
        let on_tmpfs: BTreeSet<_> = on_tmpfs.map(|mount| &mount.target).collect();
        let closed = if reopens { closed_before } else { &filesystem.readonly_paths };
        for path in closed.iter().filter(|path| !filesystem.writable_paths.contains(*path)) {
            if on_tmpfs.contains(path) && !path.as_str().contains([':', '\\']) {
                unit.set("TemporaryFileSystem", word("", path, ":ro"));
            } else {
                unit.set("ReadOnlyPaths", word("-", path, ""));
            }
        }
    }
    if filesystem.readonly {
        unit.set("ProtectSystem", "strict");
        for home in SYSTEMD_HOMES {
            let is_closed = is_own_unit && closed_before.contains(home);
            if !is_closed && !filesystem.allows(&AbsPath::root().join(home)) {
                unit.set("ReadOnlyPaths", format!("-{home}"));
            }
        }
        limits.add(
            "/dev (with /dev/shm), /proc and /sys stay as the unit's other settings leave them.",
        );
    }
}

/// One word of a path list. The `-` lets the unit start although the path is missing.
fn word(prefix: &str, path: &AbsPath, suffix: &str) -> String {
    let text = format!("{prefix}{}{suffix}", path.as_str().replace('%', "%%"));
    if text.contains([' ', '"', '\'', '\\', '#', ';']) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        text
    }
}

/// A tmpfs over the host's /run would hide the sockets and pid files that it shares with others.
fn gets_a_tmpfs(path: &AbsPath, grant: &PathGrant) -> bool {
    let is_shared = ["/run", "/var/run", "/dev"].iter().any(|directory| path.is_within(directory));
    grant.storage == Storage::Scratch
        && grant
            .mount
            .as_ref()
            .is_none_or(|mount| mount.kind == MountKind::Tmpfs && !mount.readonly)
        && !is_shared
        && !path.as_str().contains([':', '\\'])
}
