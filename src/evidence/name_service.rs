//! Lookups that the C library hands to a daemon over a Unix socket: systemd-resolved or nscd.

use std::net::IpAddr;

use super::dns::{Answer, Family, host_name};
use crate::posture::Host;

const MOST_REPLY_BYTES: usize = 16 << 10;
const NSCD_HOST_BY_NAME: [usize; 2] = [4, 5];
const NSCD_ADDRESS_INFO: usize = 14;
const AF_INET: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Resolved,
    Nscd,
}

impl Service {
    pub fn at(socket: &[u8]) -> Option<Self> {
        match socket.strip_prefix(b"/var").unwrap_or(socket) {
            b"/run/systemd/resolve/io.systemd.Resolve" => Some(Self::Resolved),
            b"/run/nscd/socket" => Some(Self::Nscd),
            _ => None,
        }
    }
}

/// A reply may give only the name that aliases led to, so the one asked for is kept.
pub struct Question {
    name: Host,
    /// Gives the addresses once the reply is whole.
    read: fn(&[u8]) -> Option<Vec<IpAddr>>,
    reply: Vec<u8>,
}

impl Question {
    /// None unless it asks for the addresses of a name.
    pub fn sent(service: Service, request: &[u8]) -> Option<Self> {
        let (name, read): (_, fn(&[u8]) -> _) = match service {
            Service::Resolved => {
                let call = varlink(request)?;
                let is_lookup = call["method"] == "io.systemd.Resolve.ResolveHostname";
                let name = call["parameters"]["name"].as_str().filter(|_| is_lookup)?;
                (host_name(name)?, resolved_addresses)
            }
            Service::Nscd => {
                let ([_, kind, _], key) = numbers(request)?;
                let name = host_name(str::from_utf8(key.strip_suffix(b"\0")?).ok()?)?;
                match kind {
                    NSCD_ADDRESS_INFO => (name, nscd_address_info),
                    _ if NSCD_HOST_BY_NAME.contains(&kind) => (name, nscd_host),
                    _ => return None,
                }
            }
        };
        Some(Self { name, read, reply: Vec::new() })
    }

    /// None while more of the reply is to come.
    pub fn hear(&mut self, part: &[u8], is_cut: bool) -> Option<Answer> {
        self.reply.extend_from_slice(part);
        let name = Some(self.name.clone());
        match (self.read)(&self.reply) {
            Some(addresses) => Some(Answer { name, addresses, lost: None }),
            None => (is_cut || self.reply.len() > MOST_REPLY_BYTES).then(|| Answer {
                name,
                addresses: Vec::new(),
                lost: Some(Family::Either),
            }),
        }
    }
}

/// JSON that ends in a NUL.
fn varlink(message: &[u8]) -> Option<serde_json::Value> {
    serde_json::from_slice(message.strip_suffix(b"\0")?).ok()
}

fn resolved_addresses(reply: &[u8]) -> Option<Vec<IpAddr>> {
    let reply = varlink(reply)?;
    let entries = reply["parameters"]["addresses"].as_array().into_iter().flatten();
    let bytes = entries.map(|entry| serde_json::from_value::<Vec<u8>>(entry["address"].clone()));
    Some(bytes.filter_map(|bytes| address(&bytes.ok()?)).collect())
}

/// After the header come the addresses, and then the family of each.
fn nscd_address_info(reply: &[u8]) -> Option<Vec<IpAddr>> {
    let ([_, found, count, length, _, _], rest) = numbers(reply)?;
    if found != 1 {
        return Some(Vec::new());
    }
    let (mut addresses, families) = rest.split_at_checked(length)?;
    let next =
        |family: &u8| address(addresses.split_off(..if *family == AF_INET { 4 } else { 16 })?);
    Some(families.get(..count)?.iter().map_while(next).collect())
}

/// After the header come the name, the length of each alias, and then the addresses.
fn nscd_host(reply: &[u8]) -> Option<Vec<IpAddr>> {
    let ([_, found, name_length, aliases, _, size, count, _], rest) = numbers(reply)?;
    if found != 1 || size == 0 {
        return Some(Vec::new());
    }
    let rest = rest.get(name_length..)?.get(aliases.checked_mul(4)?..)?;
    Some(rest.get(..size.checked_mul(count)?)?.chunks(size).filter_map(address).collect())
}

/// The 32-bit fields that each of nscd's messages starts with, and what follows them.
fn numbers<const COUNT: usize>(message: &[u8]) -> Option<([usize; COUNT], &[u8])> {
    let (header, rest) = message.split_at_checked(4 * COUNT)?;
    let fields: [[u8; 4]; COUNT] = *header.as_chunks().0.first_chunk()?;
    Some((fields.map(|field| u32::from_le_bytes(field) as usize), rest))
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    short
        .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .ok()
        .map(|it| it.to_canonical())
}
