//! Which name, address and ports a connection needs.

use super::*;

fn at(address: &str, port: u16) -> String {
    if address.contains(':') {
        format!(
            "{{sa_family=AF_INET6, sin6_port=htons({port}), inet_pton(AF_INET6, \"{address}\", &sin6_addr)}}"
        )
    } else {
        format!("{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr(\"{address}\")}}")
    }
}

fn connect(descriptor: u32, address: &str, port: u16) -> String {
    let peer = at(address, port);
    format!(
        "socket(AF_INET, SOCK_STREAM, 0) = {descriptor}\nconnect({descriptor}, {peer}, 16) = 0\n"
    )
}

fn hosts(calls: &str) -> String {
    granted(&recorded(calls, ""), "host")
}

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", String::from_iter(bytes.iter().map(|byte| format!("\\x{byte:02x}"))))
}

/// For `LABEL.test`, with the addresses from 192.0.2.1 on.
fn answer(label: &str, count: u8) -> Vec<u8> {
    let header = [0, 1, 0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0, label.len() as u8];
    let record = |last| [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 5, 0, 4, 192, 0, 2, last];
    let records: Vec<_> = (1..=count).flat_map(record).collect();
    [&header, label.as_bytes(), b"\x04test\0\0\x01\0\x01", &records].concat()
}

fn from_resolver(data: &str) -> String {
    format!("recvfrom(4<UDP:[9]>, {data}, 4096, 0, {}, [16]) = 300\n", at("127.0.0.11", 53))
}

#[test]
fn a_cut_answer_names_the_next_new_address_unless_another_could() {
    let cut = |label| from_resolver(&(quoted(&answer(label, 1)[..30]) + "..."));
    let (first, second) = (connect(3, "192.0.2.1", 443), connect(3, "192.0.2.2", 443));
    let (one, two) = (cut("one"), cut("two"));
    let nameless = cut("a-name-that-is-itself-cut");
    for (calls, expected) in [
        (format!("{one}{first}{second}"), "192.0.2.2:443/tcp one.test:443/tcp"),
        (format!("{one}{first}{two}{second}"), "one.test:443/tcp two.test:443/tcp"),
        (format!("{first}{one}{first}{second}"), "192.0.2.1:443/tcp one.test:443/tcp"),
        (format!("{one}{two}{first}{second}"), "192.0.2.1:443/tcp 192.0.2.2:443/tcp"),
        (format!("{one}{nameless}{first}"), "192.0.2.1:443/tcp"),
        (format!("{one}{}", connect(3, "2001:db8::1", 443)), "[2001:db8::1]:443/tcp"),
        (format!("{one}{}", connect(3, "169.254.169.254", 80)), "169.254.169.254:80/tcp"),
    ] {
        assert_eq!(hosts(&calls), expected, "{calls}");
    }
}

#[test]
fn whole_answers_are_read_however_long_and_however_many_come_at_once() {
    let last = connect(3, "192.0.2.200", 443);
    assert_eq!(hosts(&(from_resolver(&quoted(&answer("one", 200))) + &last)), "one.test:443/tcp");
    let framed = |message: Vec<u8>| [&(message.len() as u16).to_be_bytes()[..], &message].concat();
    let both = quoted(&[framed(answer("one", 0)), framed(answer("one", 200))].concat());
    let calls = format!("{}read(4, {both}, 4096) = 3300\n{last}", connect(4, "127.0.0.11", 53));
    assert_eq!(hosts(&calls), "127.0.0.11:53/tcp one.test:443/tcp");
}

#[test]
fn a_name_service_s_answer_names_the_address_as_it_was_asked_for() {
    let numbers = |fields: &[u32]| Vec::from_iter(fields.iter().flat_map(|it| it.to_le_bytes()));
    let ask_nscd = |kind| quoted(&[&numbers(&[2, kind, 9])[..], b"api.test\0"].concat());
    let ask_resolved = quoted(
        b"{\"method\":\"io.systemd.Resolve.ResolveHostname\",\"parameters\":{\"name\":\"api.test\"}}\0",
    );
    let reply =
        b"{\"parameters\":{\"addresses\":[{\"address\":[192,0,2,1]}],\"name\":\"edge.test\"}}\0";
    let (resolved, nscd) = ("/run/systemd/resolve/io.systemd.Resolve", "/var/run/nscd/socket");
    for (path, question, parts) in [
        (resolved, ask_resolved.clone(), vec![quoted(reply)]),
        (resolved, ask_resolved, vec![quoted(&reply[..20]) + "..."]),
        (
            nscd,
            ask_nscd(14),
            vec![quoted(&numbers(&[2, 1, 1, 4, 2, 0])), quoted(b"\xc0\0\x02\x01\x02e\0")],
        ),
        (
            nscd,
            ask_nscd(4),
            vec![quoted(&numbers(&[2, 1, 2, 0, 2, 4, 1, 0])), quoted(b"e\0\xc0\0\x02\x01")],
        ),
    ] {
        let socket = "5<UNIX-STREAM:[1->2]>";
        let reads = parts.iter().map(|part| format!("read({socket}, {part}, 999) = 99\n"));
        let calls = format!(
            "socket(AF_UNIX, SOCK_STREAM, 0) = {socket}
            connect({socket}, {{sa_family=AF_UNIX, sun_path=\"{path}\"}}, 42) = 0
            sendto({socket}, {question}, 99, 0, NULL, 0) = 99\n{}{}",
            String::from_iter(reads),
            connect(3, "192.0.2.1", 443)
        );
        assert_eq!(hosts(&calls), "api.test:443/tcp", "{calls}");
    }
}

#[test]
fn its_own_address_is_no_destination() {
    let (own, closed) =
        (at("172.18.0.5", 4369), "close(3<TCP:[172.18.0.5:4000->172.18.0.5:4369]>) = 0");
    let datagram =
        format!("socket(AF_INET, SOCK_DGRAM, 0) = 4\nsendto(4, \"x\", 1, 0, {own}, 16) = 1\n");
    for calls in [
        connect(3, "172.18.0.5", 4369) + closed,
        connect(3, "::ffff:172.18.0.5", 4369)
            + &closed.replace("172.18.0.5", "[::ffff:172.18.0.5]"),
        connect(3, "fd00::5", 4369)
            + "write(3<TCPv6:[[fd00::5]:4000->[fd00::5]:4369]>, \"x\", 1) = 1",
        connect(3, "172.18.0.5", 80) + &format!("getsockname(3, {own}, [16]) = 0"),
        format!("{datagram}accept(6, NULL, NULL) = 7<TCP:[172.18.0.5:80->172.18.0.1:4000]>"),
        format!("bind(5<UDP:[9]>, {own}, 16) = 0\n{datagram}"),
    ] {
        assert_eq!(hosts(&calls), "", "{calls}");
    }
    let other = connect(3, "172.18.0.6", 4369) + &closed.replace("5:4369", "6:4369");
    assert_eq!(hosts(&other), "172.18.0.6:4369/tcp");
    let unit = recorded(&(connect(3, "172.18.0.5", 4369) + closed), "baseline: app.service");
    unit.write("app.service", "[Service]\nExecStart=/app/run\n");
    assert_eq!(granted(&unit, "host"), "172.18.0.5:4369/tcp");
}

fn transfer(port: u16, sent: &str, reply: &str) -> String {
    let (commands, data) = (connect(3, "192.0.2.1", port), connect(4, "192.0.2.1", 42365));
    format!("{commands}write(3, \"{sent}\\r\\n\", 9) = 9\nread(3, {reply}, 999) = 48\n{data}")
}

#[test]
fn a_port_that_an_ftp_server_picked_stands_for_a_range() {
    for (port, sent, reply, data) in [
        (21, "EPSV", r#""229 Extended Passive Mode (|||42365|)\r\n""#, "1024-65535"),
        (21, "PASV", r#""227 Passive Mode (192,0,2,1,165,125).\r\n""#, "1024-65535"),
        (2121, "USER a", r#""227 Passive Mode (192,0"..."#, "1024-65535"),
        (21, "AUTH TLS", r#""\27\3\3""#, "1024-65535"),
        (21, "EPSV", r#""229 Extended Passive Mode (|||5000|)\r\n""#, "42365"),
        (80, "GET /", r#""229 Extended Passive Mode (|||42365|)\r\n""#, "42365"),
    ] {
        let mut expected = [data, &port.to_string()].map(|ports| format!("192.0.2.1:{ports}/tcp"));
        expected.sort();
        assert_eq!(hosts(&transfer(port, sent, reply)), expected.join(" "), "{reply}");
    }
}

#[test]
fn a_stated_passive_range_is_granted_instead_if_it_holds_the_recorded_port() {
    let calls = transfer(21, "EPSV", r#""229 (|||42365|)\r\n""#);
    let stating = |range| {
        recorded(
            &calls,
            &format!("needs: {{hosts: [{{name: \"192.0.2.1:{range}\", reason: its range}}]}}"),
        )
    };
    let scratch = stating("42000-43000");
    assert_eq!(granted(&scratch, "host"), "192.0.2.1:21/tcp 192.0.2.1:42000-43000/tcp");
    assert!(rationale(&scratch).contains("passive FTP"));
    scratch.approve("r.yaml");
    scratch.run(&["replay", "r.yaml", "t"]).exits(0);
    assert!(granted(&stating("5000-6000"), "host").contains("1024-65535"));
}
