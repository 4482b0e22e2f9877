//! Sockets: which are opened, where they listen and whom they reach.

use std::cell::Cell;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::rc::Rc;

use super::actors::Key;
use super::descriptor_table::Opened;
use super::needs::{Doubt, WITHOUT_IT};
use super::socket::{Socket, Transport};
use super::task::edit;
use super::{Step, socket};
use crate::catalog::Capability;
use crate::catalog::socket_family::{AF_INET, AF_INET6, AF_NETLINK, AF_PACKET, AF_UNIX, AF_XDP};
use crate::evidence::alarms::{self, Watch};
use crate::evidence::egress::destination;
use crate::evidence::ledger::{Attempt, WHICH_PORTS};
use crate::evidence::name_service::Service;
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Kind, NodeId};
use crate::evidence::{SocketKind, Verb, ftp};
use crate::posture::{DNS_PORT, Destination, Host, Protocol};

/// For a family that strace names and the table of constants does not.
const AF_MAX: u64 = 46;
const SOCK_TYPE_MASK: u64 = 0xf;
const SOCK_DGRAM: u64 = 2;
const SOCK_RAW: u64 = 3;
const SOCK_PACKET: u64 = 10;
/// Where a socket listens that was never bound: on every address, at a port that the kernel picks.
const UNBOUND: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
/// A datagram socket bound this high is more likely a client that picks its own port.
pub const FIRST_EPHEMERAL_PORT: u16 = 32768;

impl Step<'_, '_> {
    pub(super) fn socket(&mut self) {
        match self.name() {
            "socket" => self.make_socket(),
            "bind" => self.bind(),
            "connect" => self.connect(),
            "getsockname" => {
                let local = socket::internet(self.argument(1));
                self.machine.run.own_addresses.note_end(local);
            }
            "listen" => {
                let socket = self.socket_used().get();
                if let (Transport::Stream(protocol), true) =
                    (socket.transport, self.call.succeeded())
                {
                    self.note_listener(socket.local.unwrap_or(UNBOUND), protocol);
                } else if self.call.succeeded() {
                    self.note_life(|life| &mut life.listened);
                }
            }
            "socketpair" => {}
            _ => {
                let transport = Transport::Stream(Protocol::Tcp);
                let socket = Socket { transport, is_accepted: true, ..Socket::default() };
                self.open_socket(socket, self.argument(3));
                if let Some(accepted) = self.call.result() {
                    self.machine.run.own_addresses.note_descriptor(accepted);
                    self.note_client();
                }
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
        self.tally(|all| &mut all.sockets, SocketKind { family, raw }, &"", Sign::ManyArguments);
        if raw || !(is_internet || family == AF_UNIX) {
            self.machine.note_caller(self.task, self.call.syscall, self.place);
        }
        if raw || family == AF_XDP {
            self.need_plainly(Rule::RawSocket, None);
        } else if self.argument(0).is("AF_KEY") {
            self.need_plainly(Rule::TuneNetwork, None);
        }
        self.open_socket(Socket { transport, ..Socket::default() }, self.argument(1));
    }

    /// The socket in the first argument: as replayed, corrected by strace's note on it.
    pub(super) fn socket_used(&self) -> Rc<Cell<Socket>> {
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
        if let Some(local) = socket::internet(given) {
            self.bind_port(&socket, local);
        } else if transport != Transport::Local && self.is_unreadable(given) {
            self.sign(Sign::UnreadableAddress);
        } else if transport == Transport::Audit && given.field("nl_groups").bits() != 0 {
            self.need_plainly(Rule::ReadAudit, None);
        } else if transport == Transport::Firewall && given.field("nl_groups").bits() != 0 {
            self.need_plainly(Rule::TuneNetwork, None);
        } else if let Some(path) = given
            .field("sun_path")
            .string()
            .filter(|path| !path.is_empty() && self.call.succeeded())
        {
            let named = self.resolve_path(None, &path, false);
            self.search(named);
            self.create(named.node, Kind::Special, Some(0o777));
            self.note_meeting_point(named.node);
        }
    }

    fn bind_port(&mut self, socket: &Cell<Socket>, local: SocketAddr) {
        let transport = socket.get().transport;
        let has_ports = !matches!(transport, Transport::Datagram(None | Some(Protocol::Icmp)));
        if has_ports && (1..FIRST_UNPRIVILEGED_PORT).contains(&local.port()) {
            let is_held = self.task.credentials.get().holds(Capability::NetBindService);
            self.need(Rule::LowPort, (!is_held).then_some(WHICH_PORTS), |_| {
                (local.to_string(), format!("bound {local}, a port below 1024"))
            });
        }
        if self.call.succeeded() && has_ports {
            edit(socket, |socket| socket.local = Some(local));
            self.machine.run.own_addresses.note_bound(local);
            if matches!(transport, Transport::Datagram(_)) && local.port() < FIRST_EPHEMERAL_PORT {
                self.note_listener(local, Protocol::Udp);
            }
        }
    }

    pub(super) fn note_listener(&mut self, local: SocketAddr, protocol: Protocol) {
        // The kernel picks another port each time for port zero.
        if local.port() == 0 && protocol == Protocol::Udp {
            return;
        }
        self.note_life(|life| &mut life.listened);
        let key = destination(Host::address(local.ip()), local.port(), Some(protocol));
        self.note_named_act(Verb::Listens, Key::Address(local), || key.to_string());
        self.tally(|all| &mut all.listeners, key, &local, Sign::ManyListeners);
    }

    fn connect(&mut self) {
        let (socket, given) = (self.socket_used(), self.argument(1));
        let (transport, peer) = (socket.get().transport, socket::internet(given));
        let is_ftp = peer.is_some_and(|peer| peer.port() == ftp::COMMAND_PORT);
        edit(&socket, |socket| (socket.peer, socket.is_ftp) = (peer, is_ftp));
        match (peer, transport) {
            // Connecting a datagram socket sends nothing; glibc does it to sort addresses.
            (Some(_), Transport::Datagram(_)) => {}
            (Some(peer), Transport::Stream(protocol)) => self.contact(peer, Some(protocol)),
            (Some(peer), _) => self.contact(
                peer,
                Some(if peer.port() == DNS_PORT { Protocol::Udp } else { Protocol::Tcp }),
            ),
            (None, _) if transport != Transport::Local && self.is_unreadable(given) => {
                self.sign(Sign::UnreadableAddress)
            }
            (None, _) => self.connect_locally(&socket, given),
        }
    }

    fn connect_locally(&mut self, socket: &Cell<Socket>, given: Value<'_>) {
        if let Some(path) = given.field("sun_path").string() {
            let path = String::from_utf8_lossy(&path);
            if alarms::watch(Verb::Connects, &path) != Watch::No {
                self.note_named_act(Verb::Connects, Key::None, || path.into_owned());
            }
        }
        self.machine.ledger.behavior.life.reaches_abstract_sockets |=
            self.call.succeeded() && given.field("sun_path").0.starts_with(b"@");
        if let Some(path) = given.field("sun_path").string().filter(|_| self.call.succeeded()) {
            if let Some(service) = Service::at(&path) {
                edit(socket, |socket| socket.transport = Transport::Names(service));
                self.machine.run.has_name_service = true;
            }
            let named = self.resolve_path(None, &path, true);
            self.search(named);
            self.check(named.node, super::permissions::Access::WRITE, "connected to");
            self.note_use(named.node);
            self.note_socket_reached(named.node);
        }
    }

    pub(super) fn note_socket_reached(&mut self, socket: NodeId) {
        let (place, call, tree) = (self.place, self.call.syscall, &self.machine.image.tree);
        let cite = || place.cite(Some(call), String::new());
        self.machine.ledger.life.sockets_reached.note(tree, Some(socket), cite);
    }

    /// Under the names that the address stands for now, which may differ from one call to the next.
    fn note_contact(&mut self, peer: SocketAddr, service: &Destination, is_local: bool) {
        if self.machine.ledger.behavior.activity.is_flooded(Verb::Reaches) {
            return;
        }
        let names = self.machine.ledger.egress.names_of(peer);
        let key = if names.is_empty() { Key::Address(peer) } else { Key::None };
        if self.has_noted(Verb::Reaches, key) {
            return;
        }
        let unnamed = names.is_empty().then(|| Host::address(peer.ip()));
        for host in names.into_iter().chain(unnamed) {
            let to = service.with_host(host).to_string();
            if !is_local || alarms::watch(Verb::Reaches, &to) != Watch::No {
                self.note_act(Verb::Reaches, key, |_| (to, peer.to_string()));
            }
        }
    }

    pub(super) fn contact(&mut self, peer: SocketAddr, protocol: Option<Protocol>) {
        let is_local =
            (peer.ip().is_loopback() || peer.ip().is_unspecified()) && peer.port() != DNS_PORT;
        let mut service = destination(Host::address(peer.ip()), peer.port(), protocol);
        if !is_local {
            self.name_by_cut_answer(peer, &service);
            if protocol == Some(Protocol::Tcp) && self.machine.run.data_ports.note_connection(peer)
            {
                service.ports = Some(ftp::DATA_PORTS);
            }
        }
        self.note_contact(peer, &service, is_local);
        if is_local {
            if protocol == Some(Protocol::Tcp) {
                self.machine.ledger.behavior.life.loopback_ports.insert(peer.port());
            }
            return;
        }
        let (place, call, ledger) = (self.place, self.call, &mut self.machine.ledger);
        let citation = || place.cite(Some(call.syscall), peer.to_string());
        match call.errno() {
            None
            | Some("EINPROGRESS" | "EALREADY" | "EISCONN" | "EAGAIN" | "EINTR" | "ERESTARTSYS") => {
                ledger.egress.contact(peer, &service, true, citation);
            }
            // Packets left, and the peer may only have been down that day.
            Some("ECONNREFUSED" | "ETIMEDOUT" | "EHOSTUNREACH" | "ECONNRESET") => {
                ledger.egress.contact(peer, &service, false, citation);
            }
            // Ignore an IPv6 failure for a named host: the host may still be reachable over IPv4.
            Some(_) if peer.is_ipv6() && ledger.egress.has_name_for(peer.ip()) => {}
            Some(errno) => ledger.failure(Attempt::Contact(peer.to_string()), errno, citation()),
        }
    }
}

const HIGHEST_FREE_PRIORITY: i64 = 6;
/// The IP options for a loose and a strict source route.
const SOURCE_ROUTES: [u8; 2] = [0x83, 0x89];
const CLOCK_MONOTONIC: u8 = 1;

impl Step<'_, '_> {
    pub(super) fn socket_option(&mut self) {
        let found =
            if self.name() == "getsockopt" { self.read_option() } else { self.set_option() };
        if let Some((rule, doubt)) = found {
            self.machine.run.own_addresses.may_be_borrowed |= rule == Rule::TransparentSocket;
            self.need_plainly(rule, doubt);
        }
    }

    fn is_option(&self, level: &str, options: &[&str]) -> bool {
        self.argument(1).is(level) && self.argument(2).is_any(options)
    }

    /// Listing the firewall's rules is as privileged as changing them.
    fn read_option(&self) -> Option<(Rule, Doubt)> {
        let is_firewall = self.is_option("SOL_IP", &["IPT_SO_GET_INFO"])
            || self.is_option("SOL_IPV6", &["IP6T_SO_GET_INFO"]);
        is_firewall.then_some((Rule::TuneNetwork, None))
    }

    fn set_option(&mut self) -> Option<(Rule, Doubt)> {
        if self.is_option("SOL_SOCKET", &["SO_BINDTODEVICE", "SO_BINDTOIFINDEX"]) {
            let (socket, succeeded) = (self.socket_used(), self.call.succeeded());
            let was_bound = socket.get().has_device;
            edit(&socket, |socket| socket.has_device |= succeeded);
            return was_bound.then_some((Rule::ShapePackets, None));
        }
        let given = self.argument(3);
        let value = given.members().next().and_then(|value| value.number());
        let first_byte = || given.string()?.first().copied();
        let is = |level, options: &[&str]| self.is_option(level, options);
        Some(if is("SOL_SOCKET", &["SO_SNDBUFFORCE", "SO_RCVBUFFORCE"]) {
            (Rule::PrivilegedSocketOption, WITHOUT_IT)
        } else if is("SOL_SOCKET", &["SO_MARK"])
            || (is("SOL_SOCKET", &["SO_PRIORITY"]) && value > Some(HIGHEST_FREE_PRIORITY))
        {
            (Rule::MarkPackets, None)
        } else if (is("SOL_SOCKET", &["SO_DEBUG"]) && value > Some(0))
            || is("SOL_TCP", &["TCP_REPAIR"])
            || is("SOL_IP", &["IPT_SO_SET_REPLACE"])
        {
            (Rule::PrivilegedSocketOption, None)
        } else if (is("SOL_IP", &["IP_TRANSPARENT"]) || is("SOL_IPV6", &["IPV6_TRANSPARENT"]))
            && value != Some(0)
        {
            (Rule::TransparentSocket, None)
        } else if is("SOL_NETLINK", &["NETLINK_LISTEN_ALL_NSID"]) {
            (Rule::ListenAllNamespaces, None)
        } else if is("SOL_IPV6", &["IPV6_HOPOPTS", "IPV6_DSTOPTS", "IPV6_RTHDRDSTOPTS"])
            || (is("SOL_IP", &["IP_OPTIONS"])
                && first_byte().is_some_and(|kind| SOURCE_ROUTES.contains(&kind)))
        {
            (Rule::ShapePackets, None)
        } else if (is("SOL_SOCKET", &["SO_PREFER_BUSY_POLL", "SO_BUSY_POLL_BUDGET"])
            && value > Some(0))
            || (is("SOL_SOCKET", &["SO_TXTIME"])
                && first_byte().is_some_and(|clock| clock != CLOCK_MONOTONIC))
            || is("SOL_IP", &["IP_IPSEC_POLICY", "IP_XFRM_POLICY"])
            || is(
                "SOL_IPV6",
                &[
                    "IPV6_IPSEC_POLICY",
                    "IPV6_XFRM_POLICY",
                    "IPV6_JOIN_ANYCAST",
                    "IP6T_SO_SET_REPLACE",
                ],
            )
        {
            (Rule::TuneNetwork, None)
        } else if is("SOL_TCP", &["TCP_CONGESTION"])
            && given
                .string()
                .is_some_and(|name| !name.starts_with(b"reno") && !name.starts_with(b"cubic"))
        {
            (Rule::TuneNetwork, Some("the host's net.ipv4.tcp_allowed_congestion_control"))
        } else {
            return None;
        })
    }
}
