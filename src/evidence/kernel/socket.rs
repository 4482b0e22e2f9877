//! What is known of an open socket.

use std::net::SocketAddr;

use super::address;
use crate::posture::{DNS_PORT, Protocol};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Transport {
    Stream(Protocol),
    /// No protocol for a raw socket of one that a profile cannot name.
    Datagram(Option<Protocol>),
    Routing,
    Firewall,
    Audit,
    /// Unix sockets and the rest, which are no egress.
    Local,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Socket {
    pub transport: Transport,
    pub local: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
    pub is_accepted: bool,
    pub has_sent: bool,
    pub has_device: bool,
}

impl Socket {
    pub fn noted(note: &[u8]) -> Self {
        let transport = match note {
            [b'T', b'C', b'P', ..] | [b'M', b'P', b'T', b'C', b'P', ..] => {
                Transport::Stream(Protocol::Tcp)
            }
            [b'S', b'C', b'T', b'P', ..] => Transport::Stream(Protocol::Sctp),
            [b'U', b'D', b'P', ..] => Transport::Datagram(Some(Protocol::Udp)),
            [b'P', b'I', b'N', b'G', ..] => Transport::Datagram(Some(Protocol::Icmp)),
            [b'R', b'A', b'W', ..] => Transport::Datagram(None),
            [b's', b'o', b'c', b'k', b'e', b't', ..] => Transport::Unknown,
            _ => Transport::Local,
        };
        let (local, peer) = address::noted_ends(note);
        Self { transport, local, peer, ..Self::default() }
    }

    pub(super) fn is_to_resolver(&self) -> bool {
        self.peer.is_some_and(|peer| peer.port() == DNS_PORT)
    }
}
