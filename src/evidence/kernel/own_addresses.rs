//! The workload's own addresses. Traffic to one never leaves, and after a restart it may be another's.

use std::net::{IpAddr, SocketAddr};

use rustc_hash::FxHashSet;

use super::descriptor_table::Opened;
use super::task::Task;
use super::{Machine, socket};
use crate::evidence::alarms::{self, Watch};
use crate::evidence::strace::line::decimal;
use crate::evidence::strace::value::Value;
use crate::evidence::{Act, Verb};
use crate::posture::{Destination, PortRange, Protocol};

const MOST_KEPT: usize = 256;

#[derive(Default)]
pub struct OwnAddresses {
    /// The near ends of its connections.
    ends: FxHashSet<IpAddr>,
    /// A program may bind an address that it does not have, so these count only for their own port.
    bound: FxHashSet<SocketAddr>,
    /// A transparent proxy takes on the addresses of others.
    pub may_be_borrowed: bool,
}

impl OwnAddresses {
    pub fn note_end(&mut self, local: Option<SocketAddr>) {
        let is_kernels_choice = |local: &SocketAddr| !self.bound.contains(local);
        if let Some(local) = local.filter(is_kernels_choice) {
            self.add_end(local);
        }
    }

    pub fn note_descriptor(&mut self, descriptor: Value<'_>) {
        if let Some((Some(local), Some(_))) = descriptor.note().map(socket::noted_ends) {
            self.add_end(local);
        }
    }

    fn add_end(&mut self, local: SocketAddr) {
        self.ends.extend((self.ends.len() < MOST_KEPT).then_some(local.ip()));
    }

    pub fn note_bound(&mut self, local: SocketAddr) {
        self.bound.extend((self.bound.len() < MOST_KEPT).then_some(local));
    }

    fn include(&self, address: IpAddr, ports: Option<PortRange>) -> bool {
        let is_bound = |ports: PortRange| self.bound.contains(&(address, ports.first).into());
        // Datagrams to a group leave, though its members bind its address.
        let is_group =
            address.is_multicast() || matches!(address, IpAddr::V4(it) if it.octets()[3] == 255);
        !self.may_be_borrowed
            && !is_group
            && (self.ends.contains(&address) || ports.is_some_and(is_bound))
    }
}

impl Machine<'_> {
    /// A connection on which nothing is sent shows its ends only when it is closed.
    #[inline]
    pub(super) fn note_closing(&mut self, task: &Task, number: u32, descriptor: Value<'_>) {
        if decimal(descriptor.0).1.starts_with(b"<TCP")
            && let Some(Opened::Socket(socket)) = task.opened(number)
            && !socket.get().is_accepted
            && socket.get().plain_sends == 0
        {
            self.run.own_addresses.note_descriptor(descriptor);
        }
    }

    /// At the end of a run, since an address often shows as its own only after the connection to it.
    pub(super) fn leave_out_own_addresses(&mut self) {
        let (own, behavior) = (&self.run.own_addresses, &mut self.ledger.behavior);
        let is_own = |to: &Destination, address| {
            !self.context.shares_addresses && own.include(address, to.ports)
        };
        for to in self.ledger.egress.end_run(is_own) {
            let ports = to.ports.filter(|_| to.protocol == Some(Protocol::Tcp));
            behavior.life.loopback_ports.extend(ports.map(|ports| ports.first));
            if alarms::watch(Verb::Reaches, &to.to_string()) == Watch::No {
                behavior.activity.forget(&Act::new(Verb::Reaches, &to.to_string()));
            }
        }
    }
}
