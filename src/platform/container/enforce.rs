//! What an export does about a container, and what gets past it all the same.

use std::collections::BTreeSet;

use crate::baseline::{
    Baseline, ExposureKind, Mount, MountKind, Platform, Replicas, SharedNetwork,
};
use crate::catalog::Capability;
use crate::derive::enforcement::{Enforcer, Shortfall, mounts};
use crate::derive::phrases::short_list;
use crate::derive::{Granted, Item, ItemId, Proposal, Storage, is_engines_file};
use crate::posture::{AbsPath, Axis, Destination, Filesystem, Host};

pub fn shortfalls(target: Enforcer, proposal: &Proposal, granted: &Granted<'_>) -> Vec<Shortfall> {
    let mut shortfalls = network_shortfalls(target, proposal, granted);
    shortfalls.extend(mounts::mount_shortfalls(proposal, granted));
    shortfalls.extend(reopened(target, proposal, granted));
    shortfalls.extend(need_of_a_writable_root(target, proposal, granted));
    shortfalls
}

pub fn need_of_a_writable_root(
    target: Enforcer,
    proposal: &Proposal,
    granted: &Granted<'_>,
) -> Option<Shortfall> {
    let baseline = &proposal.baseline;
    let paths = granted.items().filter_map(Item::path).map(|(path, _)| path);
    let written = short_list(paths.filter(|path| is_engines_file(path, baseline)));
    if !written.is_empty() {
        let what = format!(
            "The root stays WRITABLE: the workload writes {written}, which the engine makes read-only with \
             the root. Set hosts and nameservers in the deployment instead, as `extra_hosts` and `dns` do, \
             and reject that path."
        );
        return Some(Shortfall::none(Axis::Filesystem, "engine-files", what));
    }
    let is_affected = target == Enforcer::COMPOSE && !baseline.posture.filesystem.readonly;
    let copied = short_list(&baseline.deployment.compose().filter(|_| is_affected)?.copied_files);
    let what = format!(
        "The root stays WRITABLE: Compose copies {copied} into the container, and refuses to under a read-only \
         root. Give each as `file:`, and export again."
    );
    (!copied.is_empty()).then(|| Shortfall::none(Axis::Filesystem, "copied-files", what))
}

/// What the baseline closes inside an approved path, by other means than a mount that the target can repeat.
pub fn unmounted_readonly_paths<'a>(
    target: Enforcer,
    proposal: &Proposal,
    approved: &'a Filesystem,
) -> Vec<&'a AbsPath> {
    let baseline = &proposal.baseline;
    let is_repeated = |mount: &&Mount| match mount.kind {
        MountKind::Tmpfs => true,
        MountKind::Bind => mount.source.is_some(),
        MountKind::Volume => mount.source.is_some() && target != Enforcer::OCI,
        MountKind::Config => {
            target == Enforcer::COMPOSE && baseline.platform() == Platform::COMPOSE
        }
    };
    let closed = baseline.mounts.iter().filter(|mount| mount.readonly).filter(is_repeated);
    let closed: BTreeSet<_> =
        closed.map(|mount| mount.target.through(&proposal.directory_links)).collect();
    let is_reopened = |path: &&AbsPath| {
        let decided = path
            .ancestors()
            .find(|above| closed.contains(*above) || approved.writable_paths.contains(*above));
        decided.is_some_and(|above| !closed.contains(above))
    };
    approved.readonly_paths.iter().filter(is_reopened).collect()
}

/// An OCI configuration has a list of read-only paths; the engines have only mounts.
fn reopened(target: Enforcer, proposal: &Proposal, granted: &Granted<'_>) -> Option<Shortfall> {
    if target == Enforcer::OCI || proposal.baseline.posture.filesystem.readonly_paths.is_empty() {
        return None;
    }
    let approved = granted.filesystem(&proposal.baseline);
    let open = unmounted_readonly_paths(target, proposal, &approved);
    let what = format!(
        "The baseline keeps {} read-only or hidden, and here it is WRITABLE, as part of an approved path; mount \
         something read-only there.",
        short_list(&open)
    );
    (!open.is_empty())
        .then(|| Shortfall::partial(Axis::Filesystem, "read-only-path-lost", what).leaving(open))
}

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

pub fn network(target: Enforcer, proposal: &Proposal, granted: &Granted<'_>) -> Network {
    let unchanged = |cause, why: &str| Network::AsInBaseline { cause, why: why.into() };
    let deployment = &proposal.baseline.deployment;
    let mode = deployment.container().network_mode.as_deref();
    if target == Enforcer::OCI {
        return unchanged("no-egress-rules", "an OCI configuration has no egress rules");
    }
    if mode == Some("none") {
        return Network::Cut;
    }
    let shared = deployment.container().shared_network.as_ref();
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
        None => {}
    }
    let is_on_the_host = is_on_the_host(&proposal.baseline);
    let has_hosts = granted.hosts().next().is_some() || granted.lookups().next().is_some();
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
    } else if let Some(why) = obstacle_to_copies(target, proposal, granted) {
        unchanged(
            "replicas",
            &format!(
                "its replicas listen, so each needs a guard and a service of its own, and {why}"
            ),
        )
    } else {
        Network::Guarded
    }
}

/// Whether the export uses the host's network.
/// A Kubernetes, OCI or systemd baseline is exported onto the engine's own network instead.
fn is_on_the_host(baseline: &Baseline) -> bool {
    (baseline.platform().is_on_an_engine() || baseline.platform() == Platform::UNSTATED)
        && baseline.exposures.iter().any(|exposure| exposure.kind == ExposureKind::HostNetwork)
}

pub fn can_be_guarded(baseline: &Baseline) -> bool {
    !is_on_the_host(baseline) && baseline.deployment.container().shared_network.is_none()
}

/// Why an override cannot make a Compose service of each replica, if it has to and cannot.
fn obstacle_to_copies(
    target: Enforcer,
    proposal: &Proposal,
    granted: &Granted<'_>,
) -> Option<String> {
    let is_needed = target == Enforcer::COMPOSE && proposal.takes_inbound;
    let replicas = &proposal.baseline.deployment.compose().filter(|_| is_needed)?.replicas;
    let paths = granted.items().filter_map(Item::path).filter(|(_, grant)| {
        let is_unnamed = |mount: &Mount| mount.kind == MountKind::Volume && mount.source.is_none();
        grant.storage == Storage::Data && grant.mount.as_ref().is_some_and(is_unnamed)
    });
    let kept = short_list(paths.map(|(path, _)| path));
    match replicas {
        Replicas::Uncopyable(why) => Some(why.to_string()),
        Replicas::Several { .. } | Replicas::Copied(_) if !kept.is_empty() => Some(format!(
            "that would leave behind what each keeps in {kept}, which has no named volume"
        )),
        Replicas::One | Replicas::Several { .. } | Replicas::Copied(_) => None,
    }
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

fn network_shortfalls(
    target: Enforcer,
    proposal: &Proposal,
    granted: &Granted<'_>,
) -> Vec<Shortfall> {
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
