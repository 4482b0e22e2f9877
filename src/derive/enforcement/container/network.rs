//! What an export does about a container's network, and what gets out all the same.

use std::collections::BTreeSet;

use crate::baseline::{Baseline, ExposureKind, Platform, SharedNetwork};
use crate::catalog::Capability;
use crate::derive::enforcement::Shortfall;
use crate::derive::phrases::short_list;
use crate::derive::{Granted, Item, ItemId, Proposal};
use crate::posture::{Axis, Destination, Host, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Network {
    /// Loopback only.
    Cut,
    /// It joins the network namespace of a guard.
    Guarded,
    AsInBaseline {
        cause: &'static str,
        why: String,
    },
}

/// With each, a workload can get past a firewall in its own network namespace.
const WAYS_PAST_THE_GUARD: [(Capability, &str, &str); 3] = [
    (Capability::NetAdmin, "keeps-net-admin", "remove the guard's rules"),
    (
        Capability::NetRaw,
        "keeps-net-raw",
        "send packets below the guard's rules, and look up any name",
    ),
    (
        Capability::SysAdmin,
        "keeps-sys-admin",
        "load programs into the kernel that send packets for it",
    ),
];

pub fn network(target: Target, proposal: &Proposal, granted: &Granted<'_>) -> Network {
    let unchanged = |cause, why: &str| Network::AsInBaseline { cause, why: why.into() };
    let deployment = &proposal.baseline.deployment;
    let mode = deployment.network_mode.as_deref();
    if target == Target::Oci {
        return unchanged("no-egress-rules", "an OCI configuration has no egress rules");
    }
    if mode == Some("none") {
        return Network::Cut;
    }
    let shared = deployment.container.shared_network.as_ref();
    match shared {
        Some(SharedNetwork::Pod) => {
            return unchanged("shared-network", "the workload shares its pod's network");
        }
        Some(SharedNetwork::Anothers) => {
            return unchanged("shared-network", "the workload shares another container's network");
        }
        Some(SharedNetwork::Services(others)) => {
            let why = format!(
                "its network is also that of {}, which a limit would bind too",
                short_list(others)
            );
            return unchanged("shared-network", &why);
        }
        Some(SharedNetwork::Replicas) | None => {}
    }
    let is_on_the_host = is_on_the_host(&proposal.baseline);
    let has_hosts = granted.hosts().next().is_some();
    if !has_hosts && !proposal.takes_inbound {
        // Loopback is not egress, and here it leads to the host's own services.
        let opens_sockets =
            || granted.items().flat_map(Item::calls).any(|(call, _)| call.name() == "socket");
        return if is_on_the_host && mode.is_some() && opens_sockets() {
            unchanged(
                "host-network",
                "the workload may use the host's loopback, which no network would cut off",
            )
        } else {
            Network::Cut
        };
    }
    if is_on_the_host {
        unchanged(
            "host-network",
            "the workload is on the host's network, where a guard's rules would bind the host",
        )
    } else if !can_be_guarded(target, &proposal.baseline) {
        unchanged(
            "replicas",
            "the service has replicas, and Compose cannot give each a guard of its own",
        )
    } else {
        Network::Guarded
    }
}

/// Whether the export uses the host's network.
/// A Kubernetes, OCI or systemd baseline is exported onto the engine's own network instead.
fn is_on_the_host(baseline: &Baseline) -> bool {
    !matches!(
        baseline.deployment.platform,
        Platform::Kubernetes | Platform::Oci | Platform::Systemd
    ) && baseline.exposures.iter().any(|exposure| exposure.kind == ExposureKind::HostNetwork)
}

pub fn can_be_guarded(target: Target, baseline: &Baseline) -> bool {
    let shared = baseline.deployment.container.shared_network.as_ref();
    !is_on_the_host(baseline)
        && shared
            .is_none_or(|shared| *shared == SharedNetwork::Replicas && target != Target::Compose)
}

/// What the guard lets through for each granted host. Where the baseline says only "the other
/// containers on this network", that network stays, and the guard picks the host out of it.
pub fn guarded_destinations(item: &Item) -> BTreeSet<Destination> {
    let Some((destination, grant)) = item.host() else { return BTreeSet::new() };
    let named = |reach: &Destination| match reach.host {
        Host::Peers(_) | Host::Any => reach.with_host(destination.host.clone()),
        _ => reach.clone(),
    };
    let can_be_said = |reach: &Destination| match &reach.host {
        Host::Pattern(pattern) => fixed_labels(pattern).is_some(),
        Host::Peers(_) | Host::Any => false,
        Host::Name(_) | Host::Network(_) => true,
    };
    grant.reach.iter().map(named).filter(can_be_said).collect()
}

/// The labels after a pattern's last star. The guard's resolver admits every name under them.
fn fixed_labels(pattern: &str) -> Option<&str> {
    Some(pattern.rsplit_once('*')?.1.split_once('.')?.1)
}

pub fn shortfalls(target: Target, proposal: &Proposal, granted: &Granted<'_>) -> Vec<Shortfall> {
    match network(target, proposal, granted) {
        Network::Cut => Vec::new(),
        Network::AsInBaseline { cause, why } => {
            vec![Shortfall::open_egress(cause, proposal, granted, &why)]
        }
        Network::Guarded => past_the_guard(granted).chain(of_patterns(granted)).collect(),
    }
}

fn past_the_guard(granted: &Granted<'_>) -> impl Iterator<Item = Shortfall> {
    let is_kept = |(capability, _, _): &(Capability, _, _)| {
        granted.items().any(|item| item.id == ItemId::Capability(*capability))
    };
    WAYS_PAST_THE_GUARD.into_iter().filter(is_kept).map(|(capability, cause, way)| {
        let what = format!("The workload keeps {capability}, with which it can {way}.");
        Shortfall::partial(Axis::Egress, cause, what).leaving([Axis::Egress])
    })
}

fn of_patterns(granted: &Granted<'_>) -> Vec<Shortfall> {
    let all: BTreeSet<_> = granted.items().flat_map(guarded_destinations).collect();
    let under = |domain: &str, service: &Destination| {
        service.with_host(Host::Pattern(format!("**.{domain}")))
    };
    let mut open = BTreeSet::new();
    for entry in &all {
        let Host::Pattern(pattern) = &entry.host else { continue };
        let Some(domain) = fixed_labels(pattern) else { continue };
        open.insert(under(domain, entry));
        // The resolver files an address under the longest approved domain that its name ends in.
        for named in &all {
            let Host::Name(name) = &named.host else { continue };
            if name == domain {
                open.insert(entry.with_host(named.host.clone()));
            }
            if name == domain || name.ends_with(&format!(".{domain}")) {
                open.insert(under(name, named));
            }
        }
    }
    open.retain(|wider| !all.iter().any(|approved| approved.covers(wider)));
    if open.is_empty() {
        return Vec::new();
    }
    let what = format!(
        "The guard's resolver tells names apart by their last labels only, so it also lets through {}.",
        short_list(&open)
    );
    vec![Shortfall::partial(Axis::Egress, "wide-pattern", what).leaving(&open)]
}
