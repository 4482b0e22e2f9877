//! DNS answers from recorders that write look-ups and connections to separate files.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use crate::evidence::Behavior;
use crate::posture::Host;

/// An address beyond these stays an address.
const MOST_ANSWERS: usize = 16_384;
const MOST_NAMES_FOR_AN_ADDRESS: usize = 16;

#[derive(Default)]
pub struct Answers(BTreeMap<IpAddr, BTreeSet<Host>>);

impl Answers {
    pub fn add(&mut self, name: Host, address: IpAddr) {
        let address = address.to_canonical();
        if self.0.len() < MOST_ANSWERS || self.0.contains_key(&address) {
            let names = self.0.entry(address).or_default();
            names.extend((names.len() <= MOST_NAMES_FOR_AN_ADDRESS).then_some(name));
        }
    }

    /// Files each contact with an address under the names that led to it.
    pub fn name_contacts(&self, behavior: &mut Behavior) {
        for (destination, contact) in std::mem::take(&mut behavior.egress) {
            let address = destination.host.single_address().filter(|_| !contact.is_resolver);
            let names = address.and_then(|address| self.0.get(&address));
            let unnamed = BTreeSet::from([destination.host.clone()]);
            for host in
                names.filter(|names| names.len() <= MOST_NAMES_FOR_AN_ADDRESS).unwrap_or(&unnamed)
            {
                behavior
                    .egress
                    .entry(destination.with_host(host.clone()))
                    .or_default()
                    .merge(&contact);
            }
        }
    }
}
