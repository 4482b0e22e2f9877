//! Approved hosts for a target that filters by address alone.

use ipnet::IpNet;

use super::limits::Limits;
use crate::derive::HostGrant;
use crate::derive::enforcement::kubernetes::pinned_addresses;
use crate::derive::phrases::short_list;
use crate::posture::{Destination, EgressIndex, Host};

/// The networks that stand for `reach`. A name stands for the addresses that it had in the trace,
/// as far as `floor`, the egress rules that the export replaces, allows those.
pub fn networks(
    reach: &Destination,
    grant: &HostGrant,
    floor: Option<&EgressIndex<'_>>,
) -> Vec<IpNet> {
    if let Host::Network(network) = reach.host {
        return vec![network];
    }
    pinned_addresses(reach, grant, floor).into_iter().map(IpNet::from).collect()
}

/// Says what became of a host that is no network.
pub fn declare(reach: &Destination, networks: &[IpNet], target: &str, limits: &mut Limits) {
    let host = &reach.host;
    match host {
        Host::Network(_) => {}
        _ if networks.is_empty() => limits.add(format!(
            "{target} has no host names and no address \
            of {host} can stand in, so this does NOT let the workload reach it; add its addresses."
        )),
        _ => {
            let addresses = short_list(networks.iter().map(IpNet::addr));
            limits.add(format!(
                "{target} has no host names, so {host} is pinned to {addresses}, \
                as in the trace, and is cut off when its address changes."
            ));
        }
    }
}
