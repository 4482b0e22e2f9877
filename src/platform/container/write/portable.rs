//! The baseline's mounts, with the options that give them the same meaning on the export's engine.

use crate::baseline::{MountKind, MountOption, OptionKind, Platform, has_option};
use crate::catalog::Engine;
use crate::export::limits::Limits;
use crate::export::mounts::{ExistingMount, MountPlan};

pub fn adapt(plan: &mut MountPlan<'_>, baseline: Platform, engine: Engine, limits: &mut Limits) {
    for existing in &mut plan.existing {
        adapt_overlay(existing, engine, limits);
        let is_tmpfs = existing.mount.kind == MountKind::Tmpfs;
        if engine != Engine::Podman && baseline == Platform::PODMAN {
            leave_out(existing, OptionKind::PodmanOnly, "This engine", limits);
        } else if engine == Engine::Podman
            && is_tmpfs
            && has_option(&existing.options, OptionKind::Owner)
        {
            leave_out(existing, OptionKind::Owner, "Podman", limits);
            existing.options.push(MountOption::new("U"));
        }
        let says_whether_code_runs = [OptionKind::Exec, OptionKind::NoExec]
            .iter()
            .any(|kind| has_option(&existing.options, *kind));
        if is_tmpfs && engine == Engine::Docker && !says_whether_code_runs {
            existing.options.push(MountOption::new("exec"));
        }
    }
}

/// Podman's `O` takes writes in a layer that the host never sees, and goes with neither `ro` nor `rw`.
fn adapt_overlay(existing: &mut ExistingMount<'_>, engine: Engine, limits: &mut Limits) {
    if !existing.is_overlay() || (engine == Engine::Podman && !existing.readonly) {
        return;
    }
    let target = &existing.mount.target;
    if !existing.readonly {
        let text =
            format!("Only Podman has overlay volumes, so the mount at {target} is read-only here.");
        limits.tighter(target, text);
        existing.readonly = true;
    }
    if has_option(&existing.options, OptionKind::UpperDir) {
        limits.add(format!(
            "A read-only mount has no overlay, so {target} does not show what its upperdir holds."
        ));
    }
    existing.options.retain(|option| !option.is_of_an_overlay());
}

fn leave_out(
    existing: &mut ExistingMount<'_>,
    refused: OptionKind,
    engine: &str,
    limits: &mut Limits,
) {
    let target = &existing.mount.target;
    for option in existing.options.extract_if(.., |option| option.kind == refused) {
        limits.add(format!(
            "{engine} cannot give the mount at {target} its option `{option}`, so that is NOT kept."
        ));
    }
}
