//! A profile allows nothing that its baseline forbids, unless a relax covers it and raises the risk.

use proptest::prelude::*;
use serde_json::Value;

use super::cases::{ADDRESSES, ARGUMENTS, CALLS, DIRECTORIES, Deployment, PORTS, Reviewed, cases};
use super::evaluator::{actions, lets_run};
use super::oracle::{Probe, lies_in};
use crate::derive::ItemId;
use crate::derive::enforcement::Level;
use crate::export::Format;
use crate::posture::{Egress, Protocol, RiskLevel};
use crate::testing::seeded;

fn exported(reviewed: &Reviewed, format: Format) -> Value {
    serde_json::from_str(&reviewed.render(format).unwrap().text).unwrap()
}

fn is_relaxed(reviewed: &Reviewed, id: &str) -> bool {
    reviewed.relaxed.iter().any(|relaxed| relaxed.to_string() == id)
}

fn check_calls(deployment: &Deployment, reviewed: &Reviewed) {
    let profile = exported(reviewed, Format::SECCOMP);
    for call in CALLS.into_iter().filter(|call| !is_relaxed(reviewed, &format!("syscall:{call}"))) {
        for arguments in
            ARGUMENTS.into_iter().flat_map(|first| ARGUMENTS.map(|second| [first, second]))
        {
            let (before, after) =
                (actions(&deployment.seccomp, call, arguments), actions(&profile, call, arguments));
            assert!(
                !after.iter().any(|action| lets_run(action))
                    || before.iter().all(|action| lets_run(action)),
                "{call}{arguments:?}: {before:?}, then {after:?}"
            );
            // ENOSYS takes the place of a kill only for a call that programs fall back from.
            let may_soften = ["clone3", "statx"].contains(&call);
            assert!(
                may_soften
                    || before != ["SCMP_ACT_KILL_PROCESS"]
                    || after.iter().all(|action| *action == "SCMP_ACT_KILL_PROCESS"),
                "{call}{arguments:?}: {after:?}"
            );
        }
    }
}

fn check_capabilities(deployment: &Deployment, reviewed: &Reviewed) {
    for kept in reviewed.workspace.profile().posture.capabilities.iter() {
        assert!(
            deployment.capabilities.contains(&kept.short_name())
                || reviewed.relaxed.contains(&ItemId::Capability(kept)),
            "{kept}"
        );
    }
}

fn check_paths(deployment: &Deployment, reviewed: &Reviewed) {
    let posture = reviewed.workspace.profile().posture;
    for directory in DIRECTORIES.into_iter().chain(["/", "/etc"]) {
        let holds = |outer: &str| lies_in(directory, outer);
        let deepest_mount = deployment.mounts.iter().rfind(|(target, _)| holds(target));
        let was_writable =
            deepest_mount.map_or(!deployment.readonly, |(_, (_, readonly))| !readonly);
        // A relaxed path reaches down to the next mount, and no further.
        let covers = |relaxed: &&str| {
            holds(relaxed) && deepest_mount.is_none_or(|(target, _)| target.len() <= relaxed.len())
        };
        let is_covered = DIRECTORIES
            .iter()
            .filter(|relaxed| is_relaxed(reviewed, &format!("path:{relaxed}")))
            .any(covers);
        assert!(
            !Probe::Write(directory).succeeds(&posture) || was_writable || is_covered,
            "{directory}"
        );
    }
}

fn check_hosts(deployment: &Deployment, reviewed: &Reviewed) {
    let posture = reviewed.workspace.profile().posture;
    for (address, port) in
        ADDRESSES.into_iter().flat_map(|address| PORTS.map(|port| (address, port)))
    {
        let admits = |(block, allowed_port): &(&str, u16)| {
            *allowed_port == port
                && block
                    .parse::<ipnet::IpNet>()
                    .unwrap()
                    .contains(&address.parse::<std::net::IpAddr>().unwrap())
        };
        let was_allowed = deployment.egress.as_ref().is_none_or(|blocks| blocks.iter().any(admits));
        let destination = format!("{address}:{port}/tcp");
        assert!(
            !Probe::Send(address.parse().unwrap(), port, Protocol::Tcp).succeeds(&posture)
                || was_allowed
                || is_relaxed(reviewed, &format!("host:{destination}")),
            "{destination}"
        );
    }
}

const PLATFORMS: [Format; 4] = [Format::DOCKER, Format::COMPOSE, Format::OCI, Format::KUBERNETES];

/// The manual's table, for what the generator can grant.
fn rated_by_the_manual(id: &ItemId) -> RiskLevel {
    let id = id.to_string();
    let sensitive = ["keyctl", "mount", "ptrace", "clone", "clone3", "personality", "socket"];
    match id.split_once(':').unwrap() {
        ("capability", "CAP_SYS_ADMIN") | ("path", "/" | "/etc") => RiskLevel::High,
        ("capability" | "host" | "privilege", _) => RiskLevel::Medium,
        ("syscall", call) if sensitive.contains(&call) => RiskLevel::Medium,
        _ => RiskLevel::Low,
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn nothing_forbidden_is_granted_without_a_relax(case in cases(&PLATFORMS)) {
        let (deployment, reviewed) = (&case.deployment, case.review());
        check_capabilities(deployment, &reviewed);
        check_paths(deployment, &reviewed);
        // Only the pod's policy has blocks and ports, and only the others have the generated profile.
        if deployment.format == Format::KUBERNETES {
            check_hosts(deployment, &reviewed)
        } else {
            check_calls(deployment, &reviewed)
        }

        let profile = reviewed.workspace.profile();
        let exposures = profile.proposal.baseline.exposures.iter().map(|exposure| exposure.level);
        let grants = profile.granted.items().map(|item| rated_by_the_manual(&item.id));
        let gaps = profile.enforcement().shortfalls.into_iter().map(|gap| {
            let was_open = profile.proposal.baseline.posture.egress == Egress::Open;
            if gap.level == Level::None && was_open { RiskLevel::High } else { RiskLevel::Medium }
        });
        let by_the_table = grants.chain(exposures).chain(gaps).max().unwrap();
        let level = profile.assessment.risk.level;
        if reviewed.relaxed.is_empty() {
            prop_assert_eq!(level, by_the_table);
        } else {
            prop_assert!(level > by_the_table || level == RiskLevel::High);
        }
    }
}
