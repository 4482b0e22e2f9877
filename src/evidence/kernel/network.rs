//! Sockets: which are opened, where they listen and whom they reach.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;

use super::operation::Operation;
use super::task::{Opened, Task, edit};
use super::{Step, address};
use crate::evidence::coverage::Sign;
use crate::evidence::egress::{DNS_PORT, destination};
use crate::evidence::ledger::{Attempt, bounded_entry};
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::Kind;
use crate::evidence::{SocketKind, dns};
use crate::posture::{Host, Protocol};

const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;
const AF_NETLINK: u64 = 16;
const AF_PACKET: u64 = 17;
const AF_XDP: u64 = 44;
/// For a family that strace names and the table of constants does not.
const AF_MAX: u64 = 46;
const SOCK_TYPE_MASK: u64 = 0xf;
const SOCK_DGRAM: u64 = 2;
const SOCK_RAW: u64 = 3;
const SOCK_PACKET: u64 = 10;
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
/// A datagram socket bound this high is more likely a client that picks its own port.
const FIRST_EPHEMERAL_PORT: u16 = 32768;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Transport {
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
    transport: Transport,
    local: Option<SocketAddr>,
    peer: Option<SocketAddr>,
    is_accepted: bool,
    has_sent: bool,
}

impl Socket {
    fn noted(note: &[u8]) -> Self {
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

    fn is_resolver_s(&self) -> bool {
        self.peer.is_some_and(|peer| peer.port() == DNS_PORT)
    }
}

/// Whether a read or write that starts with `descriptor` could show egress or a DNS answer.
#[inline]
pub fn may_matter(task: &Task, operation: Operation, descriptor: Value<'_>) -> bool {
    let Some(number) = descriptor.id() else { return false };
    let after_number = crate::evidence::strace::line::decimal(descriptor.0).1;
    if matches!(after_number, [b'<', b'/' | b'p' | b'a', ..] | [b'<', b'U', b'N', ..]) {
        return false;
    }
    let socket = match task.descriptors.borrow().get(&number).map(|found| &found.opened) {
        Some(Opened::Socket(socket)) => Some(socket.get()),
        _ => None,
    };
    match socket {
        _ if after_number.starts_with(b"<UDP") => true,
        Some(socket) => match socket.transport {
            Transport::Local => false,
            Transport::Stream(_) if operation == Operation::Receive => socket.is_resolver_s(),
            // TCP Fast Open sends without connecting.
            Transport::Stream(_) => socket.peer.is_none() && !socket.is_accepted,
            Transport::Datagram(_) | Transport::Unknown => true,
            Transport::Routing | Transport::Firewall | Transport::Audit => {
                operation != Operation::Receive
            }
        },
        None => match descriptor.note() {
            Some(note) => note.ends_with(b":53]") || !note.starts_with(b"TCP"),
            None => operation != Operation::Write,
        },
    }
}

impl Step<'_, '_> {
    pub(super) fn socket(&mut self) {
        match self.name() {
            "socket" => self.make_socket(),
            "bind" => self.bind(),
            "connect" => self.connect(),
            "listen" => {
                let socket = self.socket_used().get();
                if let (Transport::Stream(protocol), Some(local), true) =
                    (socket.transport, socket.local, self.call.succeeded())
                {
                    self.note_listener(local, protocol);
                }
            }
            _ => {
                let transport = Transport::Stream(Protocol::Tcp);
                let socket = Socket { transport, is_accepted: true, ..Socket::default() };
                self.open_socket(socket, self.argument(3));
            }
        }
    }

    fn open_socket(&mut self, socket: Socket, flags: Value<'_>) {
        if let Some(descriptor) = self.call.result().and_then(Value::id) {
            self.task.open(
                descriptor,
                Opened::Socket(Rc::new(Cell::new(socket))),
                flags.has("SOCK_CLOEXEC"),
            );
        }
    }

    fn make_socket(&mut self) {
        let family = self.argument(0).constant().map_or(AF_MAX, |family| family as u64);
        let (kind, protocol) = (self.argument(1).bits() & SOCK_TYPE_MASK, self.argument(2));
        let is_internet = matches!(family, AF_INET | AF_INET6);
        let raw = family == AF_PACKET || (is_internet && matches!(kind, SOCK_RAW | SOCK_PACKET));
        let transport = match (family, kind) {
            (AF_NETLINK, _) if protocol.is("NETLINK_ROUTE") => Transport::Routing,
            (AF_NETLINK, _) if protocol.is_any(&["NETLINK_NETFILTER", "NETLINK_XFRM"]) => {
                Transport::Firewall
            }
            (AF_NETLINK, _) if protocol.is("NETLINK_AUDIT") => Transport::Audit,
            _ if !is_internet => Transport::Local,
            _ if protocol.is_any(&["IPPROTO_ICMP", "IPPROTO_ICMPV6"]) => {
                Transport::Datagram(Some(Protocol::Icmp))
            }
            (_, SOCK_RAW) => Transport::Datagram(None),
            (_, SOCK_DGRAM) => Transport::Datagram(Some(Protocol::Udp)),
            _ if protocol.is("IPPROTO_SCTP") => Transport::Stream(Protocol::Sctp),
            _ => Transport::Stream(Protocol::Tcp),
        };
        let (place, call) = (self.place, self.call);
        if let Some(seen) =
            bounded_entry(&mut self.machine.ledger.behavior.sockets, SocketKind { family, raw })
        {
            seen.note(call.succeeded(), || place.cite(Some(call.syscall), String::new()));
        }
        if raw || family == AF_XDP {
            self.need_plainly(Rule::RawSocket, None);
        }
        self.open_socket(Socket { transport, ..Socket::default() }, self.argument(1));
    }

    /// The socket in the first argument: as replayed, corrected by strace's note on it.
    fn socket_used(&self) -> Rc<Cell<Socket>> {
        let descriptor = self.argument(0);
        let socket = match descriptor.id().and_then(|number| self.task.opened(number)) {
            Some(Opened::Socket(socket)) => socket,
            _ => Rc::default(),
        };
        let noted = descriptor.note().map(Socket::noted).unwrap_or_default();
        edit(&socket, |socket| {
            let is_internet =
                matches!(noted.transport, Transport::Stream(_) | Transport::Datagram(Some(_)));
            if is_internet || socket.transport == Transport::Unknown {
                socket.transport = noted.transport;
            }
            // strace may show a note that it cached before the socket was connected again.
            (socket.local, socket.peer) =
                (socket.local.or(noted.local), socket.peer.or(noted.peer));
        });
        socket
    }

    fn bind(&mut self) {
        let (socket, given) = (self.socket_used(), self.argument(1));
        let transport = socket.get().transport;
        if let Some(local) = address::internet(given) {
            self.bind_port(&socket, local);
        } else if self.is_unreadable(given) {
            self.sign(Sign::UnreadableAddress);
        } else if transport == Transport::Audit && given.field("nl_groups").bits() != 0 {
            self.need_plainly(Rule::ReadAudit, None);
        } else if let Some(path) = given
            .field("sun_path")
            .string()
            .filter(|path| !path.is_empty() && self.call.succeeded())
        {
            let named = self.resolve_path(None, &path, false);
            self.search(named);
            self.create(named.node, Kind::Special, Some(0o777));
        }
    }

    fn bind_port(&mut self, socket: &Cell<Socket>, local: SocketAddr) {
        let transport = socket.get().transport;
        let has_ports = !matches!(transport, Transport::Datagram(None | Some(Protocol::Icmp)));
        if has_ports && (1..FIRST_UNPRIVILEGED_PORT).contains(&local.port()) {
            self.need(Rule::LowPort, None, |_| {
                (local.to_string(), format!("bound {local}, a port below 1024"))
            });
        }
        if self.call.succeeded() && has_ports {
            edit(socket, |socket| socket.local = Some(local));
            if matches!(transport, Transport::Datagram(_)) && local.port() < FIRST_EPHEMERAL_PORT {
                self.note_listener(local, Protocol::Udp);
            }
        }
    }

    fn note_listener(&mut self, local: SocketAddr, protocol: Protocol) {
        // The kernel picks another port each time for port zero.
        if local.port() == 0 && protocol == Protocol::Udp {
            return;
        }
        let (place, call) = (self.place, self.call.syscall);
        let key = destination(Host::address(local.ip()), local.port(), Some(protocol));
        if let Some(seen) = bounded_entry(&mut self.machine.ledger.behavior.listeners, key) {
            seen.note(true, || place.cite(Some(call), local.to_string()));
        }
    }

    fn connect(&mut self) {
        let (socket, given) = (self.socket_used(), self.argument(1));
        let (transport, peer) = (socket.get().transport, address::internet(given));
        edit(&socket, |socket| socket.peer = peer);
        match (peer, transport) {
            // Connecting a datagram socket sends nothing; glibc does it to sort addresses.
            (Some(_), Transport::Datagram(_)) => {}
            (Some(peer), Transport::Stream(protocol)) => self.contact(peer, Some(protocol)),
            (Some(peer), _) => self.contact(
                peer,
                Some(if peer.port() == DNS_PORT { Protocol::Udp } else { Protocol::Tcp }),
            ),
            (None, Transport::Local) => self.connect_locally(given),
            (None, _) if self.is_unreadable(given) => self.sign(Sign::UnreadableAddress),
            (None, _) => self.connect_locally(given),
        }
    }

    fn connect_locally(&mut self, given: Value<'_>) {
        if let Some(path) = given.field("sun_path").string().filter(|_| self.call.succeeded()) {
            let named = self.resolve_path(None, &path, true);
            self.search(named);
            self.check(named.node, super::permissions::Access::WRITE, "connected to");
            self.note_use(named.node);
        }
    }

    fn contact(&mut self, peer: SocketAddr, protocol: Option<Protocol>) {
        if (peer.ip().is_loopback() || peer.ip().is_unspecified()) && peer.port() != DNS_PORT {
            return;
        }
        let (place, call, ledger) = (self.place, self.call, &mut self.machine.ledger);
        let citation = || place.cite(Some(call.syscall), peer.to_string());
        match call.errno() {
            None
            | Some("EINPROGRESS" | "EALREADY" | "EISCONN" | "EAGAIN" | "EINTR" | "ERESTARTSYS") => {
                ledger.egress.contact(peer, protocol, true, citation);
            }
            // Packets left, and the peer may only have been down that day.
            Some("ECONNREFUSED" | "ETIMEDOUT" | "EHOSTUNREACH" | "ECONNRESET") => {
                ledger.egress.contact(peer, protocol, false, citation);
            }
            // One address of a name, as IPv6 on an IPv4 network, says nothing of the name.
            Some(_) if peer.is_ipv6() && ledger.egress.has_name_for(peer.ip()) => {}
            Some(errno) => ledger.failure(Attempt::Contact(peer.to_string()), errno, citation()),
        }
    }

    /// Each message of a send or receive: its address, if it names one, and its data.
    fn messages(&self) -> Vec<(Value<'_>, Value<'_>)> {
        let data = self.argument(1);
        match self.name() {
            "sendto" | "recvfrom" => vec![(self.argument(4), data)],
            "sendmsg" | "recvmsg" => vec![(data.field("msg_name"), data)],
            "sendmmsg" | "recvmmsg" if !data.is_pointer() => {
                data.members().map(|message| (message.field("msg_name"), message)).collect()
            }
            _ => vec![(Value::default(), data)],
        }
    }

    pub(super) fn send(&mut self) {
        let socket = self.socket_used();
        let Socket { transport, peer: connected, .. } = socket.get();
        let protocol = match transport {
            Transport::Routing | Transport::Firewall | Transport::Audit => {
                return self.send_to_kernel(transport);
            }
            Transport::Local => return,
            Transport::Stream(protocol) => Some(protocol),
            Transport::Datagram(protocol) => protocol,
            Transport::Unknown => Some(Protocol::Udp),
        };
        let is_datagram = matches!(transport, Transport::Datagram(_));
        let (mut peers, mut is_unreadable) = (Vec::new(), false);
        for (name, data) in self.messages() {
            let hides_name = self.is_unreadable(name)
                || (self.name().ends_with("msg") && self.is_unreadable(data));
            peers.extend(address::internet(name).or(connected.filter(|_| is_datagram)));
            is_unreadable |= hides_name && is_datagram && connected.is_none();
        }
        if is_unreadable {
            self.sign(Sign::UnreadableAddress);
        }
        for peer in peers {
            if !self.machine.ledger.egress.has_heard_from(peer) {
                edit(&socket, |socket| socket.has_sent = true);
                self.contact(peer, protocol);
            }
        }
    }

    /// Netlink reports a refusal in its reply, so these count only for a process that could succeed.
    fn send_to_kernel(&mut self, transport: Transport) {
        const AUDIT_USER_MESSAGES: [std::ops::Range<i64>; 3] = [1005..1006, 1100..1200, 2100..3000];
        let data = self.argument(1);
        for kind in data.fields("nlmsg_type").chain(data.fields("type").take(1)) {
            // Routing messages come in fours: new, delete, get, set.
            let changes_route = kind.number().map_or_else(
                || kind.0.starts_with(b"RTM_") && !kind.0.starts_with(b"RTM_GET"),
                |number| number >= 16 && number % 4 != 2,
            );
            let controls_audit = kind.number().map_or_else(
                || {
                    ["AUDIT_GET", "AUDIT_SET", "AUDIT_ADD_", "AUDIT_DEL_", "AUDIT_LIST"]
                        .iter()
                        .any(|name| kind.0.starts_with(name.as_bytes()))
                },
                |number| !AUDIT_USER_MESSAGES.iter().any(|range| range.contains(&number)),
            );
            match transport {
                Transport::Routing if !changes_route => {}
                Transport::Audit if controls_audit => self.need_plainly(Rule::ControlAudit, None),
                Transport::Audit => self.need_plainly(Rule::WriteAuditRecord, Some("a run without it: PAM carries on when the record is refused, and sshd does not")),
                _ => self.need_plainly(Rule::ConfigureNetwork, None),
            }
        }
    }

    pub(super) fn receive(&mut self) {
        if !self.call.succeeded() {
            return;
        }
        let socket = self.socket_used().get();
        let is_stream = matches!(socket.transport, Transport::Stream(_));
        let (mut answers, mut callers) = (Vec::new(), Vec::new());
        for (name, data) in self.messages() {
            match address::internet(name).or(socket.peer) {
                Some(peer) if peer.port() == DNS_PORT => {
                    answers.push((payload(data), data.contains("\"...")))
                }
                Some(peer) if !is_stream && socket.peer.is_none() => callers.push(peer),
                _ => {}
            }
        }
        for (message, is_cut) in answers {
            self.read_answer(&message, is_stream, is_cut);
        }
        for peer in callers {
            self.machine.ledger.egress.heard_from(peer);
            if let Some(local) = socket
                .local
                .filter(|local| !socket.has_sent && local.port() >= FIRST_EPHEMERAL_PORT)
            {
                self.note_listener(local, Protocol::Udp);
            }
        }
    }

    fn read_answer(&mut self, data: &[u8], is_stream: bool, is_cut: bool) {
        // Over TCP a length comes first, in this read or in one of its own.
        let after_length = data.get(2..).filter(|message| is_stream && dns::has_records(message));
        let message = after_length.unwrap_or(data);
        if let Some(answer) = dns::answer(message) {
            self.machine.ledger.egress.learn(&answer.name, &answer.addresses);
        }
        if is_cut && dns::has_records(message) {
            self.sign(Sign::CutAnswer);
        }
    }
}

/// A buffer, or the buffers of a vector joined.
fn payload(data: Value<'_>) -> Vec<u8> {
    match data.string() {
        Some(bytes) => bytes.into_owned(),
        None => data.fields("iov_base").filter_map(Value::string).collect::<Vec<_>>().concat(),
    }
}
