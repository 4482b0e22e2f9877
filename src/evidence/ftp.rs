//! Passive FTP, in which the server picks a new port for each transfer.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};

use crate::posture::PortRange;

pub const COMMAND_PORT: u16 = 21;
/// Here TLS starts before the first command.
const TLS_COMMAND_PORT: u16 = 990;
/// A server does not say from which range it picks.
pub const DATA_PORTS: PortRange = PortRange { first: 1024, last: u16::MAX };
const MOST_OFFERS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Offer {
    Port(u16),
    /// strace cut the reply, so it is the next port that is used.
    Next,
    /// The replies are encrypted, so it is any but that of the commands.
    AnyBut(u16),
}

/// The ports that servers have offered, and that are still to be connected to.
#[derive(Default)]
pub struct DataPorts(VecDeque<(IpAddr, Offer)>);

/// Tells a server on another port than the usual one.
pub fn is_login(sent: &[u8]) -> bool {
    sent.starts_with(b"USER ")
}

impl DataPorts {
    fn offer(&mut self, server: IpAddr, offer: Offer) {
        if !self.0.contains(&(server, offer)) {
            self.0.truncate(MOST_OFFERS);
            self.0.push_front((server, offer));
        }
    }

    pub fn note_command(&mut self, server: SocketAddr, sent: &[u8]) {
        let asks_for_tls = sent.starts_with(b"AUTH TLS\r") || sent.starts_with(b"AUTH SSL\r");
        if asks_for_tls || server.port() == TLS_COMMAND_PORT {
            self.offer(server.ip(), Offer::AnyBut(server.port()));
        }
    }

    pub fn note_replies(&mut self, server: IpAddr, replies: &[u8]) {
        for reply in String::from_utf8_lossy(replies).split_inclusive('\n') {
            let Some((code @ ("227" | "229"), text)) = reply.split_once(' ') else { continue };
            let words = text.split(|letter: char| !letter.is_ascii_digit());
            let numbers: Vec<u16> = words.filter_map(|word| word.parse().ok()).collect();
            match (code, &numbers[..]) {
                _ if !reply.ends_with('\n') => self.offer(server, Offer::Next),
                ("229", [.., port]) => self.offer(server, Offer::Port(*port)),
                ("227", &[.., a, b, c, d, high, low]) => {
                    let offer = Offer::Port(high << 8 | low);
                    // Some clients go to the address in the reply, and some to the one that sent it.
                    self.offer([a, b, c, d].map(|part| part as u8).into(), offer);
                    self.offer(server, offer);
                }
                _ => {}
            }
        }
    }

    /// Whether the connection is one for data.
    pub fn note_connection(&mut self, peer: SocketAddr) -> bool {
        let fits = |(server, offer): &(IpAddr, Offer)| {
            *server == peer.ip()
                && peer.port() >= DATA_PORTS.first
                && match *offer {
                    Offer::Port(port) => port == peer.port(),
                    Offer::Next => true,
                    Offer::AnyBut(port) => port != peer.port(),
                }
        };
        let Some(index) = self.0.iter().position(fits) else { return false };
        if self.0[index].1 == Offer::Next {
            self.0.remove(index);
        }
        true
    }
}
