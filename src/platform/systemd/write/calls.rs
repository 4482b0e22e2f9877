//! The seccomp settings of the systemd drop-in.

use super::unit::Unit;
use crate::catalog::{Arch, Syscall, systemd_group};
use crate::export::reasons;
use crate::platform::systemd::enforce::Plan;
use crate::posture::{Action, Clause, Seccomp};
use crate::review::Profile;

const FILTER: &str = "SystemCallFilter";

/// systemd warns of a name that its libseccomp lacks, and libseccomp 2.5.4 ends at this number.
const LAST_WELL_KNOWN_CALL: i32 = 450;

/// If the filter names all three, even to refuse them, systemd 257 calls them after loading it.
/// So one that is refused stays unnamed, and gets ENOSYS.
const DROPS_PRIVILEGES: [&str; 3] = ["capget", "prctl", "capset"];

pub fn write(profile: &Profile<'_>, plan: &Plan<'_>, unit: &mut Unit) {
    unit.comment(&reasons::seccomp_reasons(profile));
    filter(&profile.posture.seccomp, &plan.added_calls(), profile.proposal.arch, unit);
    if let Some(families) = plan.socket_families() {
        unit.set("RestrictAddressFamilies", "");
        unit.set("RestrictAddressFamilies", Vec::from_iter(families).join(" "));
    }
    if plan.makes_no_namespaces() {
        unit.set("RestrictNamespaces", "yes");
    }
}

/// A call that no line names gets ENOSYS, so that programs fall back from those that are too new
/// to name. No line may repeat that answer: libseccomp refuses it, and the unit does not start.
pub fn filter(filter: &Seccomp, added: &[Syscall], arch: Arch, unit: &mut Unit) {
    let kills = filter.default.is_fatal();
    unit.set("SystemCallArchitectures", "native");
    unit.set("SystemCallErrorNumber", "ENOSYS");
    unit.set(FILTER, "");
    unit.comment(
        "The first line starts an allowlist, and the second takes out what systemd adds to one.",
    );
    unit.set(FILTER, "execve");
    unit.set(FILTER, if kills { "~@known:kill" } else { "~@default" });
    unit.set_in_lines(FILTER, "", filter.allowed_calls(arch));
    if added.iter().all(|call| is_well_known(*call)) {
        unit.set_in_lines(FILTER, "", added);
    } else {
        add_through_the_group(filter, added, arch, unit);
    }
    let mut privilege_calls = DROPS_PRIVILEGES.into_iter().filter_map(Syscall::named);
    let unnamed = privilege_calls.find(|call| filter.allowed(*call).is_empty());
    let refusals = filter.rules().filter(|(call, rule)| {
        rule.when == Clause::ALWAYS
            && is_well_known(*call)
            && !added.contains(call)
            && unnamed != Some(*call)
    });
    let exceptions = refusals.filter_map(|(call, rule)| match rule.action {
        Action::ENOSYS if kills => Some(call.to_string()),
        Action::Errno(number) if kills => Some(format!("{call}:{number}")),
        action if action.is_fatal() && !kills => Some(format!("{call}:kill")),
        _ => None,
    });
    let taken_out = unnamed.filter(|_| kills).map(|call| call.to_string());
    unit.set_in_lines(FILTER, "~", exceptions.chain(taken_out));
}

/// Allows calls that are too new to name by allowing all of `@default`, then removing its unwanted calls.
fn add_through_the_group(filter: &Seccomp, added: &[Syscall], arch: Arch, unit: &mut Unit) {
    let group = systemd_group("@default").unwrap_or_default();
    let suffix = if filter.default.is_fatal() { ":kill" } else { "" };
    let unwanted = group.iter().filter(|call| {
        call.exists_on(arch) && filter.allowed(**call).is_empty() && !added.contains(call)
    });
    unit.set(FILTER, "@default");
    unit.set_in_lines(FILTER, "", added.iter().filter(|call| !group.contains(call)));
    unit.set_in_lines(FILTER, "~", unwanted.map(|call| format!("{call}{suffix}")));
}

pub fn is_well_known(call: Syscall) -> bool {
    call.name()
        .parse::<syscalls::x86_64::Sysno>()
        .is_ok_and(|number| number.id() <= LAST_WELL_KNOWN_CALL && !call.name().ends_with("probe"))
}
