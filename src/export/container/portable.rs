//! The baseline's mounts, with the options that give them the same meaning on the export's engine.

use super::podman::is_owner;
use crate::baseline::{MountKind, Platform};
use crate::catalog::Engine;
use crate::export::common::limits::Limits;
use crate::export::common::mounts::{ExistingMount, MountPlan};

const OVERLAY: [&str; 3] = ["O", "upperdir", "workdir"];
const PODMANS_OWN: [&str; 5] = ["U", "tmpcopyup", "notmpcopyup", "noswap", "idmap"];

pub fn adapt(plan: &mut MountPlan<'_>, baseline: Platform, engine: Engine, limits: &mut Limits) {
    for existing in &mut plan.existing {
        adapt_overlay(existing, engine, limits);
        let is_tmpfs = existing.mount.kind == MountKind::Tmpfs;
        if engine != Engine::Podman && baseline == Platform::Podman {
            leave_out(existing, |option| PODMANS_OWN.contains(&key(option)), "This engine", limits);
        } else if engine == Engine::Podman
            && is_tmpfs
            && existing.options.iter().any(|option| is_owner(option))
        {
            leave_out(existing, is_owner, "Podman", limits);
            existing.options.push("U".into());
        }
        let says_whether_code_runs =
            existing.options.iter().any(|option| option == "exec" || option == "noexec");
        if is_tmpfs && engine == Engine::Docker && !says_whether_code_runs {
            existing.options.push("exec".into());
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
    if existing.options.iter().any(|option| key(option) == "upperdir") {
        limits.add(format!(
            "A read-only mount has no overlay, so {target} does not show what its upperdir holds."
        ));
    }
    existing.options.retain(|option| !OVERLAY.contains(&key(option)));
}

fn leave_out(
    existing: &mut ExistingMount<'_>,
    is_refused: impl Fn(&str) -> bool,
    engine: &str,
    limits: &mut Limits,
) {
    let target = &existing.mount.target;
    for option in existing.options.extract_if(.., |option| is_refused(option)) {
        limits.add(format!(
            "{engine} cannot give the mount at {target} its option `{option}`, so that is NOT kept."
        ));
    }
}

fn key(option: &str) -> &str {
    option.split_once('=').map_or(option, |(key, _)| key)
}
