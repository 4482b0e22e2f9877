use super::*;

const TCP: &str = "socket(AF_INET, SOCK_STREAM, IPPROTO_IP) = 3\n";
const UDP: &str = "socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 4\n";
/// api.test is an alias of edge.test, which is 192.0.2.7 and 192.0.2.8.
const ANSWER: &str = concat!(
    r"\1\2\201\200\0\1\0\3\0\0\0\0\3API\4test\0\0\1\0\1\300\f\0\5\0\1\0\0\0<\0\7\4edge\300\20",
    r"\300&\0\1\0\1\0\0\0<\0\4\300\0\2\7\300&\0\1\0\1\0\0\0<\0\4\300\0\2\10"
);

fn at(address: &str, port: u16) -> String {
    if address.contains(':') {
        format!(
            "{{sa_family=AF_INET6, sin6_port=htons({port}), sin6_flowinfo=htonl(0), \
             inet_pton(AF_INET6, \"{address}\", &sin6_addr), sin6_scope_id=0}}"
        )
    } else {
        format!("{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr(\"{address}\")}}")
    }
}

fn connect(descriptor: u32, address: &str, port: u16) -> String {
    format!("connect({descriptor}, {}, 16) = 0\n", at(address, port))
}

fn egress(calls: &str) -> String {
    joined(unlisted(calls).egress.keys())
}

#[test]
fn only_traffic_that_leaves_is_egress() {
    let (peer, caller) = (at("192.0.2.9", 8125), at("192.0.2.9", 40000));
    for (calls, expected) in [
        (
            format!("{TCP}connect(3, {peer}, 16) = -1 EINPROGRESS (Operation now in progress)"),
            "192.0.2.9:8125/tcp",
        ),
        (format!("{TCP}connect(3, {peer}, 16 <unfinished ...>"), "192.0.2.9:8125/tcp"),
        (format!("{TCP}connect(3, {peer}, 16) = -1 ENETUNREACH (Network is unreachable)"), ""),
        (format!("{TCP}sendto(3, \"x\", 1, MSG_FASTOPEN, {peer}, 16) = 1"), "192.0.2.9:8125/tcp"),
        (format!("{TCP}{}", connect(3, "2001:db8::1", 443)), "[2001:db8::1]:443/tcp"),
        (format!("{TCP}{}", connect(3, "::ffff:192.0.2.9", 443)), "192.0.2.9:443/tcp"),
        (format!("{TCP}{}", connect(3, "::ffff:127.0.0.1", 443)), ""),
        (format!("{UDP}{}", connect(4, "192.0.2.9", 80)), ""),
        (
            format!("{UDP}{}dup(4) = 5\nwrite(5, \"x\", 1) = 1", connect(4, "192.0.2.9", 80)),
            "192.0.2.9:80/udp",
        ),
        (format!("{UDP}{}close(4) = 0\nwrite(4, \"x\", 1) = 1", connect(4, "192.0.2.9", 80)), ""),
        ("write(4<UDP:[10.0.0.2:40000->192.0.2.9:80]>, \"x\", 1) = 1".into(), "192.0.2.9:80/udp"),
        (
            format!(
                "{UDP}sendmmsg(4, [{{msg_hdr={{msg_name={peer}}}}}, {{msg_hdr={{msg_name={caller}}}}}], 2, 0) = 2"
            ),
            "192.0.2.9:8125/udp 192.0.2.9:40000/udp",
        ),
        (
            format!(
                "{UDP}recvfrom(4, \"x\", 1, 0, {caller}, [16]) = 1\nsendto(4, \"y\", 1, 0, {caller}, 16) = 1"
            ),
            "",
        ),
        (
            format!("{UDP}sendto(4, \"x\", 1, 0, {}, 16) = 1", at("127.0.0.11", 53)),
            "127.0.0.11:53/udp",
        ),
        (
            format!(
                "socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP) = 4\nsendto(4, \"x\", 1, 0, {}, 16) = 1",
                at("192.0.2.9", 0)
            ),
            "192.0.2.9/icmp",
        ),
    ] {
        assert_eq!(egress(&calls), expected, "{calls}");
    }
}

#[test]
fn an_answer_names_its_addresses_however_it_is_received() {
    let (resolver, asked) = (at("192.0.2.53", 53), connect(4, "192.0.2.53", 53));
    let stream = format!("socket(AF_INET, SOCK_STREAM, 0) = 4\n{asked}");
    let vector = format!("msg_name={resolver}, msg_iov=[{{iov_base=\"{ANSWER}\", iov_len=512}}]");
    let cut = &ANSWER[..ANSWER.len() - 3];
    for received in [
        format!("{UDP}{asked}read(4, \"{ANSWER}\", 512) = 77"),
        format!("{UDP}{asked}read(4, \"{cut}\"..., 512) = 77"),
        format!("{UDP}recvfrom(4, \"{ANSWER}\", 512, 0, {resolver}, [16]) = 77"),
        format!("{UDP}recvmsg(4, {{{vector}}}, 0) = 77"),
        format!("{UDP}recvmmsg(4, [{{msg_hdr={{{vector}}}, msg_len=77}}], 1, 0, NULL) = 1"),
        format!("{stream}read(4, \"\\0M{ANSWER}\", 512) = 79"),
        format!("{stream}read(4, \"\\0M\", 2) = 2\nread(4, \"{ANSWER}\", 77) = 77"),
    ] {
        let behavior = unlisted(&format!("{received}\n{TCP}{}", connect(3, "192.0.2.7", 443)));
        let contact = &behavior.egress[&"api.test:443/tcp".parse().unwrap()];
        let is_cut = received.contains("...");
        assert_eq!(contact.addresses.len(), if is_cut { 1 } else { 2 }, "{received}");
        assert_eq!(notes(&behavior).contains("cut short"), is_cut);
    }
}

#[test]
fn only_the_resolver_s_port_gives_names() {
    let forged =
        format!("{UDP}recvfrom(4, \"{ANSWER}\", 512, 0, {}, [16]) = 77", at("192.0.2.66", 5000));
    assert_eq!(
        egress(&format!("{forged}\n{TCP}{}", connect(3, "192.0.2.7", 443))),
        "192.0.2.7:443/tcp"
    );
}

#[test]
fn names_that_share_an_address_keep_their_own_ports() {
    let visit = |name, port| {
        let answer = ANSWER.replace("API", name);
        format!(
            "{UDP}recvfrom(4, \"{answer}\", 512, 0, {}, [16]) = 77\n{TCP}{}",
            at("192.0.2.53", 53),
            connect(3, "192.0.2.7", port)
        )
    };
    assert_eq!(
        egress(&(visit("one", 80) + &visit("two", 443))),
        "one.test:80/tcp two.test:443/tcp"
    );
}

#[test]
fn many_hosts_are_kept_and_called_unbounded() {
    let crawl = |count| {
        unlisted(
            &(0..count).map(|n| connect(3, &format!("2001:db8::{n}"), 443)).collect::<String>(),
        )
    };
    assert_eq!(crawl(50).unbounded_egress, None);
    assert!(crawl(51).unbounded_egress.is_some());
    let (many, more) = (crawl(1500), crawl(3000));
    assert_eq!(many.egress.len(), more.egress.len());
    assert!(many.egress.len() > 51 && more.unbounded_egress.is_some());
}

#[test]
fn listeners_are_recorded() {
    let calls = format!(
        "{TCP}bind(3, {}, 16) = 0\nlisten(3, 5) = 0\n{UDP}bind(4, {}, 16) = 0",
        at("::", 8080),
        at("0.0.0.0", 8125)
    );
    assert_eq!(joined(unlisted(&calls).listeners.keys()), "0.0.0.0:8125/udp [::]:8080/tcp");
}
