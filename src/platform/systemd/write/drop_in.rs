//! A systemd drop-in. List settings add up across files, so each is reset before it is set.

use std::collections::BTreeSet;

use super::unit::Unit;
use super::{audit, calls, egress, paths};
use crate::baseline::{DROP_IN, Origin, Platform};
use crate::derive::enforcement::Enforcer;
use crate::derive::phrases::list;
use crate::export::limits::Limits;
use crate::export::{Mode, Rendered, Subject, privileges, reasons};
use crate::input::Result;
use crate::platform::systemd::enforce::Plan;
use crate::platform::systemd::read::helpers::REPEATS_KEY;
use crate::review::Profile;

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let profile = subject.profile;
    let plan = Plan::new(profile.proposal, &profile.granted);
    let (mut limits, mut unit) = (Limits::on(Enforcer::SYSTEMD, subject), Unit::default());
    if let Some((uid, gid)) = privileges::user_ids(profile, Platform::SYSTEMD, &mut limits) {
        unit.set("User", uid.to_string());
        if let Some(gid) = gid {
            unit.set("Group", gid.to_string());
        }
    }
    privileges::declare_security_options(profile, &mut limits);
    if subject.mode == Mode::Audit {
        audit::write(subject, &plan, &mut unit, &mut limits)?;
    } else {
        capabilities(profile, &plan, &mut unit, &mut limits);
        unit.gap();
        calls::write(profile, &plan, &mut unit);
        unit.gap();
        if !plan.is_a_users() {
            paths::write(profile, &plan, &mut unit, &mut limits)?;
        }
        unit.gap();
        egress::write(subject, &plan, &mut unit, &mut limits);
        unit.gap();
        commands(profile, &plan, &mut unit, &mut limits);
    }
    let later = plan.unit.iter().flat_map(|unit| &unit.later_drop_ins);
    for (name, _) in later.filter(|(_, axes)| axes.is_empty()) {
        limits.add(format!("The drop-in {name} applies after this one."));
    }
    Ok(limits.above(&unit.text(), subject, &how_to_apply(subject)))
}

pub fn how_to_apply(subject: &Subject<'_>) -> String {
    let baseline = &subject.profile.proposal.baseline;
    let is_word = |name: &&str| {
        !name.starts_with('-')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte))
    };
    let own = baseline.name.as_deref().filter(|_| baseline.deployment.unit().is_some());
    let name = own.filter(is_word).unwrap_or("UNIT");
    let running = if name.ends_with('@') { format!("'{name}*'") } else { name.into() };
    let (folder, systemctl) = manager(subject);
    format!(
        "install -D -m 644 {DROP_IN} {folder}/{name}.service.d/{DROP_IN} && \
         {systemctl} daemon-reload && {systemctl} restart {running}"
    )
}

/// Where the unit's manager looks for drop-ins, and the command that talks to it.
pub fn manager(subject: &Subject<'_>) -> (&'static str, &'static str) {
    match subject.profile.proposal.baseline.deployment.unit() {
        Some(unit) if unit.is_a_users => ("~/.config/systemd/user", "systemctl --user"),
        _ => ("/etc/systemd/system", "systemctl"),
    }
}

fn capabilities(profile: &Profile<'_>, plan: &Plan<'_>, unit: &mut Unit, limits: &mut Limits) {
    unit.comment(&reasons::privileges_reason(profile));
    unit.set("NoNewPrivileges", if profile.granted.no_new_privileges() { "yes" } else { "no" });
    if !profile.granted.no_new_privileges() {
        limits.add(
            "With User= set, systemd turns NoNewPrivileges= on for any unit that filters calls.",
        );
    }
    // Its service has no capability, and the manager would need one to drop any.
    if plan.is_a_users() {
        return;
    }
    unit.set("CapabilityBoundingSet", "");
    for (capability, reason) in privileges::capabilities(profile) {
        unit.comment(&reason);
        unit.set("CapabilityBoundingSet", format!("CAP_{capability}"));
    }
    unit.set("AmbientCapabilities", "");
    let ambient = privileges::ambient_capabilities(profile, Platform::SYSTEMD, limits);
    unit.set_in_lines("AmbientCapabilities", "", ambient.iter().map(|one| one.name()));
}

fn commands(profile: &Profile<'_>, plan: &Plan<'_>, unit: &mut Unit, limits: &mut Limits) {
    let repeated = plan.repeated_commands();
    for of_one_key in repeated.chunk_by(|(first, _), (second, _)| first.key == second.key) {
        let key = of_one_key[0].0.key;
        unit.comment(&format!("No recording holds the signal that {key}= sends."));
        unit.set(REPEATS_KEY, key);
        unit.set(key, "");
        for (command, lifts) in of_one_key {
            let mut prefixes = command.prefixes.clone();
            if *lifts {
                prefixes = prefixes.replace(['+', '!'], "") + "+";
            }
            unit.set(key, prefixes + &command.line);
        }
        limits.add(format!(
            "{key}= only sends a signal and no recording holds it, so it is repeated here to run as \
             root, outside these limits. Export again if the unit changes it."
        ));
    }
    let is_lifted =
        |origin: &Origin| repeated.iter().any(|(one, lifts)| *lifts && one.origin == *origin);
    let confined = profile.proposal.unrecorded.iter().filter(|command| !is_lifted(&command.origin));
    let keys: BTreeSet<_> = confined.map(|command| format!("{}=", command.name)).collect();
    if plan.unit.is_none() {
        limits
            .add("Each of the unit's Exec lines runs under these limits, unless prefixed with +.");
    } else if !keys.is_empty() {
        limits.add(format!(
            "No recording holds the command of {}, which runs under these limits and may fail.",
            list(keys)
        ));
    }
}
