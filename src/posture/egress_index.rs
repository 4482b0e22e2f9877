//! An allowlist arranged so that a look-up does not walk all of it.

use std::collections::{BTreeSet, HashMap};

use ipnet::IpNet;

use super::{Destination, Egress, Host};

pub struct EgressIndex<'a> {
    is_open: bool,
    by_host: HashMap<Host, Vec<&'a Destination>>,
    prefix_lengths: BTreeSet<u8>,
    /// Entries that may cover a host of another kind or spelling, which are tried one by one.
    wide: Vec<&'a Destination>,
    peers: Vec<&'a Destination>,
}

impl<'a> EgressIndex<'a> {
    pub(super) fn new(egress: &'a Egress) -> Self {
        let mut index = Self {
            is_open: *egress == Egress::Open,
            by_host: HashMap::new(),
            prefix_lengths: BTreeSet::new(),
            wide: Vec::new(),
            peers: Vec::new(),
        };
        for entry in egress.destinations() {
            let key = match &entry.host {
                Host::Network(network) => Host::Network(network.trunc()),
                host => host.clone(),
            };
            index.by_host.entry(key).or_default().push(entry);
            match &entry.host {
                Host::Network(network) if network.prefix_len() > 0 => {
                    index.prefix_lengths.insert(network.prefix_len());
                }
                Host::Any | Host::Pattern(_) | Host::Network(_) => index.wide.push(entry),
                Host::Peers(_) => index.peers.push(entry),
                Host::Name(_) => {}
            }
        }
        index
    }

    pub fn allows(&self, wanted: &Destination) -> bool {
        let is_covered_by =
            |entries: &Vec<&Destination>| entries.iter().any(|entry| entry.covers(wanted));
        let is_listed_under = |host: &Host| self.by_host.get(host).is_some_and(is_covered_by);
        self.is_open
            || is_listed_under(&wanted.host)
            || is_covered_by(&self.wide)
            || self.blocks_around(&wanted.host).any(|block| is_listed_under(&block))
    }

    /// The entries that name workloads by a selector or a shared network.
    pub fn peers(&self) -> impl Iterator<Item = &'a Destination> + '_ {
        self.peers.iter().copied()
    }

    /// For an address, its block at each prefix length in the list.
    fn blocks_around<'b>(&'b self, host: &'b Host) -> impl Iterator<Item = Host> + 'b {
        self.prefix_lengths.iter().filter_map(move |length| {
            let Host::Network(network) = host else { return None };
            Some(Host::Network(IpNet::new(network.addr(), *length).ok()?.trunc()))
        })
    }
}

impl Egress {
    pub fn index(&self) -> EgressIndex<'_> {
        EgressIndex::new(self)
    }

    pub fn within(&self, other: &Self) -> bool {
        let index = other.index();
        *other == Self::Open
            || (*self != Self::Open && self.destinations().all(|wanted| index.allows(wanted)))
    }
}
