//! The destinations that egress policies of either kind add up to.

use std::collections::BTreeMap;

use crate::baseline::{Baseline, Origin, Peer, addresses};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Axis, Destination, Host, PortRange, Protocol};

/// Each rule gives its hosts times its ports.
const MOST_DESTINATIONS: usize = 10_000;

/// Ports and protocol; none means all.
pub type Service = (Option<PortRange>, Option<Protocol>);

/// What the policies add up to.
pub struct Reach<'a> {
    pub baseline: &'a mut Baseline,
    pub peers: BTreeMap<String, Peer>,
    /// The first policy that takes away the pod's open egress.
    pub closed_at: Option<Origin>,
    pub allowed: Vec<(Destination, Origin)>,
    pub denied: Vec<(Destination, Origin)>,
}

impl<'a> Reach<'a> {
    pub fn new(baseline: &'a mut Baseline) -> Self {
        Self {
            baseline,
            peers: BTreeMap::new(),
            closed_at: None,
            allowed: Vec::new(),
            denied: Vec::new(),
        }
    }

    pub fn peer(&mut self, peer: Peer) -> Host {
        let mut words = peer.to_string();
        const LONGEST: usize = 1000;
        if let Some((end, _)) = words.char_indices().nth(LONGEST) {
            words = format!("{}… {}", &words[..end], crate::input::sha256(&words));
        }
        self.peers.insert(words.clone(), peer);
        Host::Peers(words)
    }

    pub fn services(&mut self, ports: &[Node], unstated: Option<Protocol>) -> Result<Vec<Service>> {
        let mut services = if ports.is_empty() { vec![(None, None)] } else { Vec::new() };
        for port in ports {
            let read = |name: &str| {
                if name.eq_ignore_ascii_case("any") {
                    Some(None)
                } else {
                    name.parse().ok().map(Some)
                }
            };
            let protocol =
                port.get("protocol").scalar("TCP, UDP or SCTP", read)?.unwrap_or(unstated);
            if port.get("port").text()?.contains(char::is_alphabetic) {
                let what = format!(
                    "The port at {} is a name that only the other pod defines; it is left out.",
                    Origin::from(port)
                );
                self.baseline.cannot_tell(Axis::Egress, what, "write its number");
                continue;
            }
            let first = port.get("port").number::<u16>()?.filter(|first| *first > 0);
            let last = port.get("endPort").number::<u16>()?.unwrap_or(0);
            services
                .push((first.map(|first| PortRange { first, last: last.max(first) }), protocol));
        }
        Ok(services)
    }
}

pub fn blocks(cidr: &Node, except: &[Node]) -> Result<Vec<Host>> {
    const WANTED: &str = "a block of addresses, such as 192.0.2.0/24";
    let block =
        |node: &Node| node.scalar(WANTED, addresses::block)?.ok_or_else(|| node.expected(WANTED));
    if except.len() > addresses::MOST_HOLES {
        return Err(cidr.error(
            format!("the block has over the limit of {} exceptions", addresses::MOST_HOLES),
            "join them into wider blocks",
        ));
    }
    let holes = except.iter().map(block).collect::<Result<Vec<_>>>()?;
    Ok(addresses::without(block(cidr)?, &holes).into_iter().map(Host::Network).collect())
}

pub fn extend(
    list: &mut Vec<(Destination, Origin)>,
    hosts: &[Host],
    services: &[Service],
    rule: &Node,
) -> Result<()> {
    check_count(list.len() + hosts.len().saturating_mul(services.len()), rule)?;
    for host in hosts {
        list.extend(services.iter().map(|&(ports, protocol)| {
            (Destination { host: host.clone(), ports, protocol }, rule.into())
        }));
    }
    Ok(())
}

pub fn check_count(destinations: usize, rule: &Node) -> Result<()> {
    if destinations > MOST_DESTINATIONS {
        return Err(rule.error(
            format!("the policies name over the limit of {MOST_DESTINATIONS} destinations"),
            "give only the policies for this workload",
        ));
    }
    Ok(())
}
