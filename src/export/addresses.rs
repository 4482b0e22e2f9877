//! Approved hosts for a target that filters by address alone.

use ipnet::IpNet;

use super::notes::Limits;
use crate::derive::HostGrant;
use crate::derive::phrases::short_list;
use crate::posture::{Destination, Host};
use crate::review::Profile;

/// The networks that stand for `reach`. A name stands for the addresses that it had in the trace,
/// as far as the deployment's own egress rules allow those.
pub fn networks(
    profile: &Profile<'_>,
    reach: &Destination,
    grant: &HostGrant,
    is_own_deployment: bool,
) -> Vec<IpNet> {
    let floor = &profile.proposal.baseline.posture.egress;
    let is_within_floor = |address: &std::net::IpAddr| {
        !is_own_deployment
            || !floor.allows(reach)
            || floor.allows(&reach.with_host(Host::address(*address)))
    };
    match reach.host {
        Host::Network(network) => vec![network],
        _ => grant.addresses.iter().copied().filter(is_within_floor).map(IpNet::from).collect(),
    }
}

/// Says what became of a host that is no network.
pub fn declare(reach: &Destination, networks: &[IpNet], target: &str, limits: &mut Limits) {
    let host = &reach.host;
    match host {
        Host::Network(_) => {}
        _ if networks.is_empty() => limits.add(format!("{target} has no host names and no address of {host} can stand in, so this does NOT let the workload reach it; add its addresses.")),
        _ => {
            let addresses = short_list(networks.iter().map(IpNet::addr));
            limits.add(format!("{target} has no host names, so {host} is pinned to {addresses}, as in the trace, and is cut off when its address changes."));
        }
    }
}
