//! Where a workload may send traffic.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use strum::{Display, EnumString};

use crate::catalog::Invalid;

pub const DNS_PORT: u16 = 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Protocol {
    Tcp,
    Udp,
    Sctp,
    Icmp,
}

/// Both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortRange {
    pub first: u16,
    pub last: u16,
}

impl PortRange {
    pub fn one(port: u16) -> Self {
        Self { first: port, last: port }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Host {
    /// Every address; only a baseline says this.
    Any,
    /// In lower case, without a final dot.
    Name(String),
    /// Cilium's patterns: `*` stands within one label, and a leading `**.` for several.
    Pattern(String),
    Network(IpNet),
    /// Workloads picked by a selector or a shared network, described in words. Their addresses are unknown.
    Peers(String),
}

impl Host {
    pub fn address(address: IpAddr) -> Self {
        Self::Network(address.to_canonical().into())
    }

    /// The address, if this is a network of one.
    pub fn single_address(&self) -> Option<IpAddr> {
        match self {
            Self::Network(network) if network.prefix_len() == network.max_prefix_len() => {
                Some(network.addr())
            }
            _ => None,
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::Network(wide), Self::Network(narrow)) => wide.contains(narrow),
            // Every IPv4 address is how a policy says "anywhere".
            (Self::Network(IpNet::V4(all)), Self::Name(_) | Self::Pattern(_)) => {
                all.prefix_len() == 0
            }
            (Self::Pattern(pattern), Self::Name(name) | Self::Pattern(name)) => {
                pattern_covers(pattern, name)
            }
            _ => self == other,
        }
    }
}

fn pattern_covers(pattern: &str, name: &str) -> bool {
    if pattern == "*" || pattern == name {
        return true;
    }
    if let Some(suffix) = pattern.strip_prefix("**.") {
        return name
            .match_indices('.')
            .any(|(dot, _)| suffix != "*" && pattern_covers(suffix, &name[dot + 1..]));
    }
    name != "*"
        && !name.starts_with("**.")
        && pattern.split('.').count() == name.split('.').count()
        && pattern
            .split('.')
            .zip(name.split('.'))
            .all(|(pattern, label)| label_matches(pattern, label))
}

fn label_matches(pattern: &str, label: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == label };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = label.strip_prefix(prefix).and_then(|label| label.strip_suffix(suffix));
    middle.split('*').fold(between, |left, part| Some(left?.split_once(part)?.1)).is_some()
}

impl FromStr for Host {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Ok(address) = text.trim_matches(['[', ']']).parse() {
            return Ok(Self::address(address));
        }
        if let Ok(network) = text.trim_matches(['[', ']']).parse::<IpNet>() {
            return Ok(Self::Network(network.trunc()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_*".contains(&b))
        };
        let is_mistyped_address = name.bytes().all(|b| b.is_ascii_digit() || b == b'.');
        if name.len() > 253 || !name.split('.').all(is_label) || is_mistyped_address {
            return Err(Invalid::new(
                format!("`{text}` is not a host"),
                "write a DNS name, an address or a CIDR block",
            ));
        }
        Ok(if name.contains('*') { Self::Pattern(name) } else { Self::Name(name) })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Name(text) | Self::Pattern(text) | Self::Peers(text) => f.write_str(text),
            Self::Network(network) if network.prefix_len() == network.max_prefix_len() => {
                network.addr().fmt(f)
            }
            Self::Network(network) => network.fmt(f),
        }
    }
}

/// Written `host[:port[-port]][/protocol]`; a part left out means all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Destination {
    pub host: Host,
    pub ports: Option<PortRange>,
    pub protocol: Option<Protocol>,
}

impl Destination {
    pub fn covers(&self, other: &Self) -> bool {
        self.host.covers(&other.host) && self.covers_service(other)
    }

    /// Ports and protocol alone.
    pub fn covers_service(&self, other: &Self) -> bool {
        let holds = |wide: PortRange| {
            other.ports.is_some_and(|p| wide.first <= p.first && p.last <= wide.last)
        };
        self.ports.is_none_or(holds)
            && self.protocol.is_none_or(|protocol| other.protocol == Some(protocol))
    }

    /// A need may not stand for every host: that would be open egress under another name.
    pub fn check_is_bounded(&self) -> Result<(), Invalid> {
        let is_everything = match &self.host {
            Host::Any => true,
            Host::Pattern(pattern) => pattern.bytes().all(|b| b == b'*' || b == b'.'),
            Host::Network(network) => network.prefix_len() <= 1,
            Host::Name(_) | Host::Peers(_) => false,
        };
        if is_everything {
            return Err(Invalid::new(
                format!("`{self}` is open egress, which no profile grants"),
                "list the known hosts, and say in the threat context that the set is unbounded",
            ));
        }
        Ok(())
    }

    pub fn with_host(&self, host: Host) -> Self {
        Self { host, ports: self.ports, protocol: self.protocol }
    }
}

impl FromStr for Destination {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        if text.contains("://") || text.contains('@') {
            // Not echoed: a URL may hold credentials.
            return Err(Invalid::new(
                "a URL is not a host",
                "write host:port, such as api.example.com:443",
            ));
        }
        let (rest, protocol) = match text.rsplit_once('/').map(|(rest, name)| (rest, name.parse()))
        {
            Some((rest, Ok(protocol))) => (rest, Some(protocol)),
            _ => (text, None),
        };
        let (host, ports) = match rest.rsplit_once(':') {
            Some((host, ports)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(ports.parse()?))
            }
            _ => (rest, None),
        };
        Ok(Self { host: host.parse()?, ports, protocol })
    }
}

impl FromStr for PortRange {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(Self { first, last }),
            _ => Err(Invalid::new(
                format!("`{text}` is not a port"),
                "write a number from 1 to 65535, then /tcp or /udp if needed",
            )),
        }
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            self.first.fmt(f)
        } else {
            write!(f, "{}-{}", self.first, self.last)
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.host, self.ports) {
            (Host::Network(IpNet::V6(_)), Some(ports)) => write!(f, "[{}]:{ports}", self.host)?,
            (host, Some(ports)) => write!(f, "{host}:{ports}")?,
            (host, None) => host.fmt(f)?,
        }
        self.protocol.map_or(Ok(()), |protocol| write!(f, "/{protocol}"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Egress {
    Open,
    None,
    /// Never empty.
    Allowlist(BTreeSet<Destination>),
}

impl Egress {
    pub fn only(destinations: impl IntoIterator<Item = Destination>) -> Self {
        let destinations: BTreeSet<_> = destinations.into_iter().collect();
        if destinations.contains(&Destination { host: Host::Any, ports: None, protocol: None }) {
            Self::Open
        } else if destinations.is_empty() {
            Self::None
        } else {
            Self::Allowlist(destinations)
        }
    }

    pub fn mode(&self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::None => "none",
            Self::Allowlist(_) => "allowlist",
        }
    }

    /// The allowlist's entries; none for the other modes.
    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        match self {
            Self::Allowlist(destinations) => Some(destinations),
            Self::Open | Self::None => None,
        }
        .into_iter()
        .flatten()
    }

    /// For one question; `index` answers many.
    pub fn allows(&self, wanted: &Destination) -> bool {
        *self == Self::Open || self.destinations().any(|entry| entry.covers(wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(wide: &str, narrow: &str) -> bool {
        wide.parse::<Destination>().unwrap().covers(&narrow.parse().unwrap())
    }

    #[test]
    fn destinations_print_as_they_are_written() {
        for text in [
            "api.shop.test:443/tcp",
            "[2001:db8::1]:53/udp",
            "2001:db8::1",
            "192.0.2.0/24:80-90",
            "192.0.2.0/24",
        ] {
            assert_eq!(text.parse::<Destination>().unwrap().to_string(), text);
        }
        for text in ["", "a b", "host:0", "host:http", "300.1.1.1", "https://user:pw@host"] {
            assert!(!text.parse::<Destination>().unwrap_err().to_string().contains("pw"));
        }
    }

    #[test]
    fn the_index_answers_as_the_list_does() {
        let hosts = "a.test x.a.test *.a.test **.test 192.0.2.9 192.0.2.0/29 192.0.2.0/24 \
            0.0.0.0/0 [2001:db8::1] [2001:db8::/32]";
        let all: Vec<Destination> = (hosts.split(' '))
            .flat_map(|host| {
                ["", ":80/tcp", ":80-90"].map(|rest| format!("{host}{rest}").parse().unwrap())
            })
            .collect();
        for (first, second) in all.iter().zip(all.iter().cycle().skip(7)) {
            let egress = Egress::only([first.clone(), second.clone()]);
            for wanted in &all {
                assert_eq!(
                    egress.index().allows(wanted),
                    egress.allows(wanted),
                    "{wanted} in {egress:?}"
                );
            }
        }
    }

    #[test]
    fn cover_goes_by_network_wildcard_and_port() {
        assert!(covers("192.0.2.0/24", "192.0.2.9:80/tcp") && !covers("192.0.2.0/29", "192.0.2.9"));
        assert!(covers("a.test:80-90", "a.test:85/udp") && !covers("a.test:80", "a.test"));
        assert!(!covers("a.test:53/udp", "a.test:53/tcp"));
        assert!(
            covers("*.a.test", "x.a.test")
                && !covers("*.a.test", "a.test")
                && !covers("*.a.test", "x.y.a.test")
        );
        assert!(covers("**.a.test", "x.y.a.test") && !covers("*.a.test", "**.a.test"));
        assert!(covers("0.0.0.0/0:443", "a.test:443") && !covers("0.0.0.0/1", "a.test"));
        assert!(covers("*a.test", "evila.test"));
    }
}
