//! The addresses in a DNS answer. strace cuts messages anywhere, so each is read as far as it goes.

use std::net::IpAddr;

use domain::base::iana::Class;
use domain::base::{Message, ParsedRecord};
use domain::rdata::{A, Aaaa};

use crate::posture::Host;

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// The name asked for, whatever aliases led from it to the addresses.
    pub name: Host,
    pub addresses: Vec<IpAddr>,
}

/// Whether the header promises records.
pub fn has_records(bytes: &[u8]) -> bool {
    Message::from_slice(bytes).is_ok_and(|message| {
        let counts = message.header_counts();
        message.header().qr() && counts.qdcount() == 1 && counts.ancount() > 0
    })
}

pub fn answer(bytes: &[u8]) -> Option<Answer> {
    let message = Message::from_slice(bytes).ok().filter(|_| has_records(bytes))?;
    let name = message.first_question()?.qname().to_string();
    let name = name.parse().ok().filter(|host| matches!(host, Host::Name(_)))?;
    let records = message.answer().ok()?.map_while(Result::ok);
    let records = records.filter(|record| record.class() == Class::IN);
    Some(Answer { name, addresses: records.filter_map(|record| address(&record)).collect() })
}

fn address(record: &ParsedRecord<'_, [u8]>) -> Option<IpAddr> {
    match record.to_record::<A>().ok()? {
        Some(record) => Some(record.data().addr().into()),
        None => Some(record.to_record::<Aaaa>().ok()??.data().addr().to_canonical()),
    }
}
