//! The addresses in a DNS answer. strace cuts messages anywhere, so it reads as far as one goes.

use std::net::IpAddr;

use crate::posture::Host;

const HEADER_BYTES: usize = 12;
const IS_RESPONSE: u8 = 0x80;
const IS_POINTER: u8 = 0xc0;
const TYPE_A: u16 = 1;
const TYPE_AAAA: u16 = 28;
const CLASS_INTERNET: u16 = 1;

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// The name asked for, whatever aliases led from it to the addresses.
    pub name: Host,
    pub addresses: Vec<IpAddr>,
}

/// Whether the header promises records.
pub fn has_records(message: &[u8]) -> bool {
    matches!(message, [_, _, flags, _, 0, 1, high, low, ..] if flags & IS_RESPONSE != 0 && high | low != 0)
}

pub fn answer(message: &[u8]) -> Option<Answer> {
    let mut rest = message.get(HEADER_BYTES..).filter(|_| has_records(message))?;
    let name = labels(&mut rest)?.join(&b'.');
    let name =
        str::from_utf8(&name).ok()?.parse().ok().filter(|host| matches!(host, Host::Name(_)))?;
    rest.split_off(..4)?;
    let count = number(&mut &message[6..])?;
    let addresses = (0..count).map_while(|_| record(&mut rest)).flatten().collect();
    Some(Answer { name, addresses })
}

/// None at the end of the text; inside, none for a record that holds no address.
fn record(rest: &mut &[u8]) -> Option<Option<IpAddr>> {
    labels(rest)?;
    let (kind, class, _time_to_live) = (number(rest)?, number(rest)?, rest.split_off(..4)?);
    let length = number(rest)?;
    let data = rest.split_off(..usize::from(length))?;
    Some(match (kind, class) {
        (TYPE_A, CLASS_INTERNET) => <[u8; 4]>::try_from(data).ok().map(IpAddr::from),
        (TYPE_AAAA, CLASS_INTERNET) => {
            <[u8; 16]>::try_from(data).ok().map(|bytes| IpAddr::from(bytes).to_canonical())
        }
        _ => None,
    })
}

/// A name's labels up to its end or its pointer. A question's name has no pointer.
fn labels<'a>(rest: &mut &'a [u8]) -> Option<Vec<&'a [u8]>> {
    let mut labels = Vec::new();
    loop {
        match *rest.split_off_first()? {
            0 => return Some(labels),
            IS_POINTER.. => return rest.split_off_first().map(|_| labels),
            length => labels.push(rest.split_off(..usize::from(length))?),
        }
    }
}

fn number(rest: &mut &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?))
}
