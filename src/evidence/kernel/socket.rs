//! Sockets and their addresses, as a trace shows them.

use std::net::{IpAddr, SocketAddr};

use crate::evidence::name_service::Service;
use crate::evidence::strace::value::Value;
use crate::posture::{DNS_PORT, Protocol};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Transport {
    Stream(Protocol),
    /// No protocol for a raw socket of one that a profile cannot name.
    Datagram(Option<Protocol>),
    Routing,
    Firewall,
    Audit,
    /// A Unix socket on which names are looked up.
    Names(Service),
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
    /// How often a client has written to it without naming a host to a proxy.
    pub plain_sends: u8,
    pub has_device: bool,
    /// Whether it carries FTP's commands, whose replies name the ports for data.
    pub is_ftp: bool,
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
        let (local, peer) = noted_ends(note);
        Self { transport, local, peer, ..Self::default() }
    }

    pub(super) fn is_to_resolver(&self) -> bool {
        self.peer.is_some_and(|peer| peer.port() == DNS_PORT)
    }
}

/// From `{sa_family=AF_INET, …}` or its IPv6 sibling. An IPv4-mapped address comes out as IPv4.
pub fn internet(value: Value<'_>) -> Option<SocketAddr> {
    let mut members = value.members();
    let family = members.next()?.field("sa_family");
    if !family.is_any(&["AF_INET", "AF_INET6"]) {
        return None;
    }
    let port = port(after_name(members.next()?))?;
    let address = members.find(|member| !member.0.starts_with(b"sin6_flowinfo"))?;
    let bytes = address.inner_string()?;
    // `-X raw` prints the bytes; otherwise they are text inside `inet_addr(…)` or `inet_pton(…)`.
    let address = match (after_name(address).0.starts_with(b"\""), bytes.len()) {
        (true, 4) => IpAddr::from(<[u8; 4]>::try_from(&*bytes).ok()?),
        (true, _) => IpAddr::from(<[u8; 16]>::try_from(&*bytes).ok()?),
        (false, _) => str::from_utf8(&bytes).ok()?.parse().ok()?,
    };
    Some(SocketAddr::new(address.to_canonical(), port))
}

fn after_name(member: Value<'_>) -> Value<'_> {
    memchr::memchr(b'=', member.0).map_or(member, |equals| Value(&member.0[equals + 1..]))
}

fn port(value: Value<'_>) -> Option<u16> {
    match value.0.strip_prefix(b"htons(") {
        Some(number) => u16::try_from(Value(number).id()?).ok(),
        None => Some(u16::from_be_bytes((*value.string()?).try_into().ok()?)),
    }
}

/// The local and remote ends in a note such as `UDP:[10.0.0.2:5000->10.0.0.1:53]`.
pub fn noted_ends(note: &[u8]) -> (Option<SocketAddr>, Option<SocketAddr>) {
    let ends =
        str::from_utf8(note).ok().and_then(|note| note.split_once(":[")?.1.strip_suffix(']'));
    let ends = ends.unwrap_or_default();
    let (local, peer) = ends.split_once("->").unwrap_or((ends, ""));
    let parse = |end: &str| {
        end.parse().ok().map(|end: SocketAddr| SocketAddr::new(end.ip().to_canonical(), end.port()))
    };
    (parse(local), parse(peer))
}
