//! The nftables rules of an exported drop-in, as lines of a table, and those lines read back.

use ipnet::IpNet;

use crate::posture::{DNS_PORT, Destination, Egress, Host, Protocol};

/// Stands where a host's name would, for the name servers that the host lists.
pub const HOST_RESOLVERS: &str = "resolv.conf";

pub const EGRESS_CHAIN: &str = "chain egress {";
pub const END_OF_CHAIN: &str = "}";
pub const CHECK_LOOKUPS: &str = "meta l4proto { tcp, udp } th dport 53 jump lookups";
pub const LOOPBACK: [&str; 2] = ["ip daddr 127.0.0.0/8 accept", "ip6 daddr ::1 accept"];
pub const REFUSAL: [&str; 2] = ["meta l4proto tcp reject with tcp reset", "reject"];

const LOG: &str = "limit rate 20/second burst 100 packets log prefix";
const FAMILIES: [(&str, &str); 2] = [("ip", "v4"), ("ip6", "v6")];

/// The nftables sets for a name's addresses. An address expires once lookups stop returning it.
pub fn sets(name: &str) -> [String; 2] {
    FAMILIES.map(|(_, set)| format!("set {set}/{name} {{ type ip{set}_addr; timeout 10m; }}"))
}

/// `workload` is a DNS label.
pub fn log(kind: &str, workload: &str) -> String {
    format!("{LOG} \"sandbox-harden {kind} {workload}: \"")
}

/// The rules that let this through. A pattern or a selector has none.
pub fn accept(destination: &Destination) -> Vec<String> {
    let hosts = match &destination.host {
        Host::Any => vec![String::new()],
        Host::Network(IpNet::V4(_)) => vec![format!("ip daddr {} ", destination.host)],
        Host::Network(IpNet::V6(_)) => vec![format!("ip6 daddr {} ", destination.host)],
        Host::Name(name) => FAMILIES.map(|(ip, set)| format!("{ip} daddr @{set}/{name} ")).into(),
        Host::Pattern(_) | Host::Peers(_) => Vec::new(),
    };
    let service = match (destination.protocol, destination.ports) {
        (None, None) => String::new(),
        (Some(Protocol::Icmp), _) => "meta l4proto { icmp, ipv6-icmp } ".into(),
        (Some(protocol), None) => format!("meta l4proto {protocol} "),
        (Some(protocol), Some(ports)) => format!("{protocol} dport {ports} "),
        (None, Some(ports)) => format!("meta l4proto {{ tcp, udp, sctp }} th dport {ports} "),
    };
    hosts.iter().map(|host| format!("{host}{service}accept")).collect()
}

/// Has the keeper follow a name.
pub fn follow(name: &str, recorded: &[String]) -> String {
    format!("# {name} {}", recorded.join(" ")).trim_end().into()
}

/// Pass one query over UDP whose question is this name, in either case. With `UDP_SEGMENT` a datagram is
/// split after it has passed, so it may hold nothing more than an empty OPT record, or one with a cookie.
pub fn lookup(name: &str) -> [String; 3] {
    /// The UDP and DNS headers come first, and nftables compares 16 bytes at a time.
    const QUESTION_AT: usize = 20;
    const AT_A_TIME: usize = 16;
    const TYPE_AND_CLASS: usize = 4;
    let labels = name.split('.').chain([""]);
    let bytes = labels.flat_map(|label| {
        let case_bit = |byte: u8| if byte.is_ascii_lowercase() { 0x20 } else { 0 };
        let letters = label.bytes().map(move |byte| (byte, case_bit(byte)));
        [(label.len() as u8, 0)].into_iter().chain(letters)
    });
    let (bytes, mut question) = (bytes.collect::<Vec<_>>(), String::new());
    for (index, part) in bytes.chunks(AT_A_TIME).enumerate() {
        let hex = |pick: fn(&(u8, u8)) -> u8| {
            part.iter().map(|pair| format!("{:02x}", pick(pair))).collect::<String>()
        };
        let (offset, length) = ((QUESTION_AT + index * AT_A_TIME) * 8, part.len() * 8);
        let (value, case) = (hex(|pair| pair.0), hex(|pair| pair.1));
        question += &format!(" @th,{offset},{length} | 0x{case} == 0x{value}");
    }
    let end = QUESTION_AT + bytes.len() + TYPE_AND_CLASS;
    let (record, options) = (format!(" @th,{},24 0x29", end * 8), (end + 9) * 8);
    let tails = [
        (0, String::new()),
        (11, format!("{record} @th,{options},16 0x0")),
        (23, format!("{record} @th,{options},48 0xc000a0008")),
    ];
    tails.map(|(more, tail)| {
        format!("udp dport {DNS_PORT} udp length {}{question}{tail} return", end + more)
    })
}

/// What the lines let out. Anything that an export would not write counts as letting all out.
pub(super) fn read(lines: &[String]) -> Egress {
    let Some(start) = lines.iter().position(|line| line == EGRESS_CHAIN) else {
        return Egress::Open;
    };
    let is_harmless = |line: &String| {
        !["accept", "goto", "jump", "queue", "flags", "elements", "egress", "\n"]
            .iter()
            .any(|word| line.split('"').step_by(2).any(|code| holds_keyword(code, word)))
    };
    let is_a_comment = |line: &String| line.starts_with("# ") && !line.contains('\n');
    if !lines[..start].iter().all(|line| is_a_comment(line) || is_harmless(line)) {
        return Egress::Open;
    }
    let mut reached = Vec::new();
    for (index, line) in lines.iter().enumerate().skip(start + 1) {
        if lines[index..].iter().eq(REFUSAL.iter().chain([&END_OF_CHAIN])) {
            return Egress::only(reached);
        }
        let is_log = line.starts_with(LOG) && is_harmless(line);
        if is_log || line == CHECK_LOOKUPS || LOOPBACK.contains(&line.as_str()) {
            continue;
        }
        match accepted(line) {
            Some(Destination { host: Host::Name(name), .. }) if name == HOST_RESOLVERS => {}
            Some(destination) => reached.push(destination),
            None => break,
        }
    }
    Egress::Open
}

fn holds_keyword(code: &str, keyword: &str) -> bool {
    code.split([' ', ';', '{', '}']).any(|word| word == keyword)
}

fn accepted(rule: &str) -> Option<Destination> {
    let words: Vec<_> = rule.split(' ').collect();
    let after = |keyword| words.windows(2).find(|pair| pair[0] == keyword).map(|pair| pair[1]);
    let host = match after("daddr") {
        None => Host::Any,
        Some(host) if host.starts_with('@') => host.split_once('/')?.1.parse().ok()?,
        Some(host) => host.parse().ok()?,
    };
    let protocol = words.iter().find_map(|word| word.trim_end_matches(',').parse().ok());
    let destination = Destination {
        host,
        ports: after("dport").and_then(|ports| ports.parse().ok()),
        protocol: protocol.filter(|_| !words.contains(&"th")),
    };
    accept(&destination).iter().any(|written| written == rule).then_some(destination)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rules: Vec<String>) -> Vec<String> {
        let end = REFUSAL.into_iter().chain([END_OF_CHAIN]).map(String::from);
        [EGRESS_CHAIN.to_string()].into_iter().chain(rules).chain(end).collect()
    }

    #[test]
    fn each_kind_of_destination_is_read_back() {
        for host in ["a.test", "192.0.2.9", "192.0.2.0/24", "[2001:db8::1]"] {
            for rest in ["", ":80", ":80-90/udp", ":443/tcp", "/tcp", "/icmp"] {
                let destination: Destination = format!("{host}{rest}").parse().unwrap();
                assert_eq!(read(&table(accept(&destination))), Egress::only([destination]));
            }
        }
    }

    #[test]
    fn rules_that_no_export_writes_count_as_open() {
        assert_eq!(read(&table(vec![log("egress", "accept")])), Egress::None);
        for rule in
            ["accept", "return", "ip daddr != 192.0.2.9 accept", "tcp dport 1 accept; accept"]
        {
            assert_eq!(read(&table(vec![rule.into()])), Egress::Open, "{rule}");
        }
        let lookups = ["chain lookups {", "accept", "}"].map(String::from);
        assert_eq!(read(&[lookups.to_vec(), table(Vec::new())].concat()), Egress::Open);
        assert_eq!(read(&[EGRESS_CHAIN.into(), END_OF_CHAIN.into()]), Egress::Open);
    }
}
