//! Peers and callers.

use std::net::{IpAddr, Ipv4Addr};

use super::Observed;
use crate::evidence::egress::destination;
use crate::evidence::ledger::{Place, bounded_entry};
use crate::posture::{DNS_PORT, Host, Protocol};

impl Observed<'_> {
    /// A DNS answer, which names the address in every file.
    pub fn answer(&mut self, name: &str, address: IpAddr) {
        if let Ok(name @ Host::Name(_)) = name.parse() {
            self.answers.add(name, address);
        }
    }

    /// Port 0 means that it is not known, which puts the contact in doubt.
    pub fn contact(&mut self, host: Host, port: u16, protocol: Option<Protocol>, place: Place<'_>) {
        let address = host.single_address();
        if port != DNS_PORT
            && address.is_some_and(|address| address.is_loopback() || address.is_unspecified())
        {
            return;
        }
        let peer = destination(host, port, protocol);
        if peer.check_is_bounded().is_err() {
            self.behavior.unbounded_egress = Some(format!("{} lets it reach any host", self.name));
            return;
        }
        let Some(contact) = bounded_entry(&mut self.behavior.egress, peer.clone()) else {
            self.behavior.unbounded_egress =
                Some("it contacted more destinations than are kept".into());
            return;
        };
        contact.addresses.extend(address);
        contact.is_resolver = port == DNS_PORT;
        contact.seen.note(true, || place.cite(None, peer.to_string()));
        contact.seen.trusted = peer.ports.is_some() || protocol == Some(Protocol::Icmp);
    }

    pub fn served(&mut self, port: u16, protocol: Option<Protocol>, place: Place<'_>) {
        let local = destination(Host::address(Ipv4Addr::UNSPECIFIED.into()), port, protocol);
        let citation = || place.cite(None, local.to_string());
        self.behavior.life.clients.note(true, citation);
        if let Some(seen) = bounded_entry(&mut self.behavior.listeners, local.clone()) {
            seen.note(true, citation);
        }
    }
}
