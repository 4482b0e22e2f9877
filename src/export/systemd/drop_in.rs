//! A systemd drop-in. List settings add up across files, so each is reset before it is set.

use std::collections::BTreeSet;

use super::unit::Unit;
use super::{calls, paths};
use crate::baseline::Platform;
use crate::export::common::addresses;
use crate::export::common::notes::{self, Limits, reason};
use crate::export::{Format, Rendered, Subject};
use crate::input::Result;
use crate::posture::Egress;
use crate::review::Profile;

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits, mut unit) = (subject.profile, Limits::default(), Unit::default());
    if let Some((uid, gid)) = notes::user_ids(profile, Platform::Systemd, &mut limits) {
        unit.set("User", uid.to_string());
        if let Some(gid) = gid {
            unit.set("Group", gid.to_string());
        }
    }
    notes::declare_security_options(profile, &mut limits);
    capabilities(profile, &mut unit, &mut limits);
    unit.gap();
    calls::write(profile, &mut unit, &mut limits);
    unit.gap();
    paths::write(profile, &mut unit, &mut limits)?;
    egress(profile, &mut unit, &mut limits);
    limits.add("ExecStartPre=, ExecReload= and ExecStop= commands run under these limits too, unless prefixed with +.");
    Ok(limits.above(&format!("[Service]\n{}", unit.0), subject, &how_to_apply(subject)))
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
    let floor = is_own_unit.then(|| baseline.posture.egress.index());
    let mut rules = Vec::new();
    for item in profile.granted.items() {
        let Some((_, grant)) = item.host() else { continue };
        let mut networks = BTreeSet::new();
        for reach in &grant.reach {
            let found = addresses::networks(reach, grant, floor.as_ref());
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

pub fn how_to_apply(_subject: &Subject<'_>) -> String {
    let file = Format::Systemd.file_name();
    format!(
        "install -D -m 644 {file} /etc/systemd/system/UNIT.service.d/{file} && systemctl daemon-reload && systemctl restart UNIT"
    )
}
