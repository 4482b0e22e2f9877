//! A systemd drop-in. List settings add up across files, so each is reset before it is set.

use std::collections::BTreeSet;

use super::notes::{self, Limits, reason};
use super::yaml_writer::comment;
use super::{Format, Rendered, Subject, addresses, mounts, systemd_calls};
use crate::baseline::{MountKind, Platform};
use crate::derive::phrases::list;
use crate::derive::{PathGrant, Storage};
use crate::input::Result;
use crate::posture::{AbsPath, Egress};
use crate::review::Profile;

/// ProtectSystem=strict leaves these to ProtectHome=.
const HOMES: [&str; 3] = ["/home", "/root", "/run/user"];

#[derive(Default)]
pub struct Unit(String);

impl Unit {
    pub fn set(&mut self, key: &str, value: impl AsRef<str>) {
        self.0 += &format!("{key}={}\n", value.as_ref());
    }

    pub fn comment(&mut self, text: &str) {
        self.0 += &comment(text, "");
    }

    fn gap(&mut self) {
        self.0.push('\n');
    }
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits, mut unit) = (subject.profile, Limits::default(), Unit::default());
    capabilities(profile, &mut unit, &mut limits);
    unit.gap();
    systemd_calls::write(profile, &mut unit, &mut limits);
    unit.gap();
    paths(profile, &mut unit, &mut limits)?;
    egress(profile, &mut unit, &mut limits);
    limits.add("ExecStartPre=, ExecReload= and ExecStop= commands run under these limits too, unless prefixed with +.");
    Ok(limits.above(&format!("[Service]\n{}", unit.0), subject, Format::Systemd))
}

fn capabilities(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) {
    unit.comment(&notes::privileges_reason(profile));
    unit.set("NoNewPrivileges", if profile.granted.no_new_privileges() { "yes" } else { "no" });
    if !profile.granted.no_new_privileges() {
        limits.add(
            "With User= set, systemd turns NoNewPrivileges= on for any unit that filters calls.",
        );
    }
    unit.set("CapabilityBoundingSet", "");
    for (capability, reason) in notes::capabilities(profile) {
        unit.comment(&reason);
        unit.set("CapabilityBoundingSet", format!("CAP_{capability}"));
    }
    unit.set("AmbientCapabilities", "");
    let ambient: Vec<_> = notes::ambient_capabilities(profile, Platform::Systemd, limits)
        .iter()
        .map(|capability| capability.name())
        .collect();
    if !ambient.is_empty() {
        unit.set("AmbientCapabilities", ambient.join(" "));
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
        && grant.mount.is_none()
        && !is_shared
        && !path.as_str().contains([':', '\\'])
}

fn paths(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) -> Result<()> {
    let (filesystem, baseline) = (&profile.posture.filesystem, &profile.proposal.baseline);
    let granted = profile.granted.mount_points(baseline);
    let closed_before = &baseline.posture.filesystem.readonly_paths;
    mounts::refuse_control_characters(granted.keys().copied().chain(closed_before))?;
    // ReadOnlyPaths= beats ReadWritePaths= on one path, so a relaxed path must leave that list.
    let reopens = granted.keys().any(|path| closed_before.contains(*path));
    if reopens {
        unit.set("ReadOnlyPaths", "");
        limits.add("A path that InaccessiblePaths=, BindReadOnlyPaths= or a Protect setting closes stays closed, although it is approved.");
    }
    let closed = if reopens { closed_before } else { &filesystem.readonly_paths };
    for path in closed.iter().filter(|path| !granted.contains_key(path)) {
        unit.set("ReadOnlyPaths", word("-", path, ""));
    }
    if filesystem.readonly {
        unit.set("ProtectSystem", "strict");
        let homes = HOMES.iter().filter(|home| !filesystem.allows(&AbsPath::root().join(home)));
        homes.for_each(|home| unit.set("ReadOnlyPaths", format!("-{home}")));
        limits.add(
            "/dev (with /dev/shm), /proc and /sys stay as the unit's other settings leave them.",
        );
    }
    unit.set("ReadWritePaths", "");
    for (path, (item, grant)) in granted {
        unit.comment(&reason(profile, item));
        if gets_a_tmpfs(path, grant) {
            let options = mounts::tmpfs_options(
                grant,
                mounts::tmpfs_owner(profile, grant)
                    .filter(|owner| owner.uid != 0 || baseline.user.written.is_none()),
            );
            unit.set("TemporaryFileSystem", word("", path, &format!(":{}", options.join(","))));
        } else {
            unit.set("ReadWritePaths", word("-", path, ""));
        }
    }
    if baseline.deployment.platform == Platform::Systemd {
        let is_managed = |mount: &&crate::baseline::Mount| {
            mount.kind != MountKind::Bind || mount.source.as_deref() != Some(mount.target.as_str())
        };
        let managed = baseline.mounts.iter().filter(is_managed).filter(|mount| {
            !mount.readonly
                && !filesystem.allows(&mount.target.through(&profile.proposal.directory_links))
        });
        let managed = list(managed.map(|mount| &mount.target));
        if !managed.is_empty() {
            limits.add(format!(
                "The unit's own settings keep {managed} writable, beyond what is approved."
            ));
        }
    }
    limits.add("Whatever BindPaths=, PrivateTmp= or a setting such as StateDirectory= provides stays writable.");
    Ok(())
}

fn egress(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) {
    let baseline = &profile.proposal.baseline;
    let is_own_unit = baseline.deployment.platform == Platform::Systemd;
    if is_own_unit && baseline.posture.egress == Egress::None {
        if profile.posture.egress != Egress::None {
            limits.add("The unit's own settings allow no egress, so the approved hosts stay out of reach until you change those.");
        }
        return;
    }
    if profile.proposal.takes_inbound {
        return limits.egress_is_not_enforced(
            profile,
            "IPAddressDeny= would cut the workload's clients off too",
        );
    }
    let mut rules = Vec::new();
    for item in profile.granted.items() {
        let Some((_, grant)) = item.host() else { continue };
        let mut networks = BTreeSet::new();
        for reach in &grant.reach {
            let found = addresses::networks(profile, reach, grant, is_own_unit);
            if found.is_empty() {
                return limits.egress_is_not_enforced(
                    profile,
                    &format!(
                        "systemd has no host names, and no address of {} is known",
                        reach.host
                    ),
                );
            }
            networks.extend(found);
        }
        rules.push((item, grant, networks));
    }
    unit.gap();
    unit.set("IPAddressDeny", "any");
    unit.set("IPAddressAllow", "");
    unit.comment("Loopback is not egress.");
    unit.set("IPAddressAllow", "localhost");
    for (item, grant, networks) in rules {
        unit.comment(&reason(profile, item));
        unit.set(
            "IPAddressAllow",
            networks.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
        );
        grant.reach.iter().for_each(|reach| {
            addresses::declare(reach, &Vec::from_iter(networks.iter().copied()), "systemd", limits)
        });
        limits.add("systemd has no ports, so every port of an approved address is reachable.");
    }
    if is_own_unit && baseline.posture.egress != Egress::Open {
        limits.add(
            "Loopback is allowed; remove the `localhost` line if the unit denies it on purpose.",
        );
    }
}
