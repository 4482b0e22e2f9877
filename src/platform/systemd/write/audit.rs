//! The drop-in for a trial run: it logs what the profile would refuse, and refuses what the baseline does.

use super::unit::{Unit, path_word};
use super::{calls, egress, paths};
use crate::baseline::{Baseline, Mount, MountKind};
use crate::catalog::{Arch, CapabilitySet, Syscall};
use crate::export::limits::Limits;
use crate::export::{Subject, mounts};
use crate::input::Result;
use crate::platform::systemd::enforce::Plan;
use crate::posture::Egress;

pub fn write(
    subject: &Subject<'_>,
    plan: &Plan<'_>,
    unit: &mut Unit,
    limits: &mut Limits,
) -> Result<()> {
    let (profile, proposal) = (subject.profile, subject.profile.proposal);
    let (baseline, arch) = (&proposal.baseline, proposal.arch);
    if !plan.keeps_baseline() {
        unit.comment("The baseline's limits.");
        restate_privileges(baseline, arch, unit);
        restate_paths(baseline, plan, unit)?;
        unit.gap();
    }
    unit.comment("Every call but these is logged.");
    unit.set("SystemCallLog", "");
    let added = plan.added_calls().into_iter().filter(|call| calls::is_well_known(*call));
    let allowed = profile.posture.seccomp.allowed_calls(arch).chain(added);
    unit.set_in_lines("SystemCallLog", "~", allowed);
    unit.gap();
    limits.add(
        "systemd logs no capability, path or argument of a call. `sh recorder/collect DIR` gathers \
         the records and some writes, for `sandbox-harden replay`.",
    );

    let tolerated = if plan.keeps_baseline() { &Egress::Open } else { &baseline.posture.egress };
    if let Some(obstacle) = plan.obstacle_to_helpers() {
        limits.add(format!("Egress is neither logged nor limited by this file, since {obstacle}."));
    } else {
        egress::load(subject, plan, &plan.firewall(), Some(tolerated), unit, limits);
    }
    Ok(())
}

fn restate_privileges(baseline: &Baseline, arch: Arch, unit: &mut Unit) {
    let names = |set: CapabilitySet| set.iter().map(|one| one.name()).collect::<Vec<_>>();
    if baseline.no_new_privileges {
        unit.set("NoNewPrivileges", "yes");
    }
    if baseline.posture.capabilities != CapabilitySet::ALL {
        unit.set("CapabilityBoundingSet", "");
        unit.set_in_lines("CapabilityBoundingSet", "", names(baseline.posture.capabilities));
    }
    unit.set_in_lines("AmbientCapabilities", "", names(baseline.ambient_capabilities));
    let filter = &baseline.posture.seccomp;
    if Syscall::on(arch).any(|call| filter.allowed(call).is_empty()) {
        calls::filter(filter, &[], arch, unit);
    }
}

fn restate_paths(baseline: &Baseline, plan: &Plan<'_>, unit: &mut Unit) -> Result<()> {
    let filesystem = &baseline.posture.filesystem;
    let (open, closed) = (&filesystem.writable_paths, &filesystem.readonly_paths);
    mounts::refuse_control_characters(open.iter().chain(closed))?;
    if filesystem.readonly {
        unit.set("ProtectSystem", "strict");
        unit.set("ProtectHome", "read-only");
    }
    let is_lost = |path| plan.unit.is_none() || plan.was_exported(path);
    for path in closed.iter().filter(|path| is_lost(path)) {
        unit.set("ReadOnlyPaths", paths::listed(plan, path));
    }
    for path in open {
        let is_tmpfs = |mount: &&Mount| mount.target == *path && mount.kind == MountKind::Tmpfs;
        match baseline.mounts.iter().find(is_tmpfs) {
            Some(_) if !is_lost(path) => {}
            Some(_) if !path.as_str().contains([':', '\\']) => {
                unit.set("TemporaryFileSystem", path_word("", path.as_str(), ":mode=1777"));
            }
            _ => unit.set("ReadWritePaths", paths::listed(plan, path)),
        }
    }
    Ok(())
}
