//! The seccomp settings of the systemd drop-in.

use std::collections::BTreeSet;

use super::unit::Unit;
use crate::catalog::{Syscall, family_name, systemd_group};
use crate::derive::phrases::{count, list};
use crate::export::common::notes::{self, Limits};
use crate::posture::{Action, ArgumentSet, Clause, NAMESPACE_FLAGS, Seccomp, Test};
use crate::review::Profile;

/// systemd warns of a name that its libseccomp lacks, and libseccomp 2.5.4 ends at this number.
const LAST_WELL_KNOWN_CALL: i32 = 450;

pub fn write(profile: &Profile<'_>, unit: &mut Unit, limits: &mut Limits) {
    let (filter, arch) = (&profile.posture.seccomp, profile.proposal.arch);
    let floor = &profile.proposal.baseline.posture.seccomp;
    unit.comment(&notes::seccomp_reasons(profile));
    unit.set("SystemCallArchitectures", "native");
    unit.set("SystemCallFilter", "");
    set_in_lines(unit, "", filter.allowed_calls(arch).map(|call| call.to_string()).collect());

    let unasked = systemd_group("@default")
        .unwrap_or_default()
        .iter()
        .filter(|call| call.exists_on(arch) && filter.allowed(**call).is_empty());
    let (forbidden, added): (Vec<Syscall>, Vec<Syscall>) =
        unasked.partition(|call| floor.allowed(**call).is_empty());
    let forbidden = forbidden
        .into_iter()
        .filter(|call| is_well_known(*call) && filter.rules_for(*call).is_empty());
    set_in_lines(unit, "~", forbidden.map(|call| call.to_string()).collect());
    if !added.is_empty() {
        limits.add(format!(
            "systemd allows its @default group too, which adds {}: {}.",
            count(added.len(), "call"),
            list(&added)
        ));
    }

    // ENOSYS for all, since the newest calls that programs probe for cannot be named one by one.
    let kills = filter.default.is_fatal();
    unit.set("SystemCallErrorNumber", if kills { "" } else { "ENOSYS" });
    let refusals = filter.rules().filter(|(call, rule)| {
        rule.when == Clause::ALWAYS && is_well_known(*call) && !added.contains(call)
    });
    let exceptions = refusals.filter_map(|(call, rule)| match rule.action {
        Action::ENOSYS if kills || call.name() == "clone3" => Some(format!("{call}:ENOSYS")),
        Action::Errno(number) if kills => Some(format!("{call}:{number}")),
        action if action.is_fatal() && !kills => Some(format!("{call}:kill")),
        _ => None,
    });
    set_in_lines(unit, "~", exceptions.collect());
    limit_arguments(filter, unit, limits);
}

fn is_well_known(call: Syscall) -> bool {
    call.name()
        .parse::<syscalls::x86_64::Sysno>()
        .is_ok_and(|number| number.id() <= LAST_WELL_KNOWN_CALL && !call.name().ends_with("probe"))
}

fn set_in_lines(unit: &mut Unit, prefix: &str, names: Vec<String>) {
    const NAMES_IN_A_LINE: usize = 7;
    names
        .chunks(NAMES_IN_A_LINE)
        .for_each(|line| unit.set("SystemCallFilter", format!("{prefix}{}", line.join(" "))));
}

/// systemd has a setting for socket families and one for namespaces, and no other conditions.
fn limit_arguments(filter: &Seccomp, unit: &mut Unit, limits: &mut Limits) {
    let allowed =
        |name: &str| Syscall::named(name).map(|call| filter.allowed(call)).unwrap_or_default();
    let mut kept = Vec::new();
    let sockets = allowed("socket");
    let family = |clause: &Clause| match clause.tests().next() {
        Some((0, Test::Eq(number))) => family_name(number),
        _ => None,
    };
    if let Some(mut families) = sockets
        .clauses()
        .iter()
        .map(family)
        .collect::<Option<Vec<_>>>()
        .filter(|families| !families.is_empty())
    {
        families.dedup();
        unit.set("RestrictAddressFamilies", "");
        unit.set("RestrictAddressFamilies", families.join(" "));
        kept.extend(
            sockets.clauses().iter().all(|clause| clause.tests().count() == 1).then_some("socket"),
        );
    }
    let without_namespaces =
        ArgumentSet::from_iter([Clause::on(0, Test::Masked { mask: NAMESPACE_FLAGS, value: 0 })]);
    if allowed("clone").within(&without_namespaces)
        && ["unshare", "setns", "clone3"].iter().all(|name| allowed(name).is_empty())
    {
        unit.set("RestrictNamespaces", "yes");
        kept.extend((allowed("clone") == without_namespaces).then_some("clone"));
    }
    let conditional = filter.rules().filter(|(call, rule)| {
        rule.action.lets_run() && rule.when != Clause::ALWAYS && !kept.contains(&call.name())
    });
    let lost: BTreeSet<_> = conditional.map(|(call, _)| call).collect();
    if !lost.is_empty() {
        limits.add(format!(
            "systemd cannot state the approved limits on the arguments of {}.",
            list(lost)
        ));
    }
}
