//! What a client asks a forward proxy to reach, by HTTP or SOCKS 5.

use std::net::IpAddr;

use super::egress::destination;
use crate::posture::{Destination, Host, Protocol};

/// `sent` is the start of what the client wrote.
pub fn wanted(sent: &[u8]) -> Option<Destination> {
    let (host, port) = by_socks(sent).or_else(|| by_http(sent))?;
    let is_one_host = matches!(host, Host::Name(_)) || host.single_address().is_some();
    is_one_host.then(|| destination(host, port, Some(Protocol::Tcp)))
}

fn by_socks(sent: &[u8]) -> Option<(Host, u16)> {
    let (address, port) = sent.strip_prefix(&[5, 1, 0])?.split_last_chunk()?;
    let host = match address {
        [1, bytes @ ..] => Host::address(IpAddr::from(<[u8; 4]>::try_from(bytes).ok()?)),
        [4, bytes @ ..] => Host::address(IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?)),
        [3, length, name @ ..] if name.len() == usize::from(*length) => {
            str::from_utf8(name).ok()?.parse().ok()?
        }
        _ => return None,
    };
    Some((host, u16::from_be_bytes(*port)))
}

/// A request to a server names a path. Only one to a proxy names a host.
fn by_http(sent: &[u8]) -> Option<(Host, u16)> {
    let (method, rest) = sent.utf8_chunks().next()?.valid().split_once(' ')?;
    let (authority, usual_port) = match (method, rest.split_once("://")) {
        ("CONNECT", _) => (rest.split_once(" H")?.0, None),
        (_, Some((scheme, rest))) if method.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            let usual = [("http", 80), ("https", 443), ("ftp", 21)];
            let (_, port) = usual.into_iter().find(|(name, _)| *name == scheme)?;
            (rest.split_once(['/', ' ', '?'])?.0.rsplit('@').next()?, Some(port))
        }
        _ => return None,
    };
    match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => Some((host.parse().ok()?, port.parse().ok()?)),
        None => Some((authority.parse().ok()?, usual_port?)),
    }
}

#[cfg(test)]
mod tests {
    use super::wanted;

    #[test]
    fn only_a_request_to_a_proxy_names_a_destination() {
        let cases: [(&[u8], _); 10] = [
            (b"CONNECT a.test:443 HTTP/1.1\r\n", Some("a.test:443/tcp")),
            (b"CONNECT [2001:db8::1]:443 HTTP/1.1", Some("[2001:db8::1]:443/tcp")),
            (b"GET http://user:secret@A.test/x?y HTTP/1.1", Some("a.test:80/tcp")),
            (b"POST http://a.test:81/x", Some("a.test:81/tcp")),
            (b"\x05\x01\x00\x03\x06a.test\x01\xbb", Some("a.test:443/tcp")),
            (b"\x05\x01\x00\x01\xc0\x00\x02\x07\x00\x50", Some("192.0.2.7:80/tcp")),
            (b"\x05\x01\x00", None),
            (b"GET /?next=http://a.test/ HTTP/1.1", None),
            (b"GET http://a.te", None),
            (b"CONNECT {\"name\":\"a\"}", None),
        ];
        for (sent, expected) in cases {
            assert_eq!(wanted(sent).map(|found| found.to_string()).as_deref(), expected);
        }
    }
}
