//! What the exported egress rules log when they refuse traffic, or would: the guard container's
//! lines, and the kernel's for a systemd unit's nftables rules.

use std::net::IpAddr;

use super::{Claims, Observed, Reader, Tool};
use crate::evidence::BlindSpot;
use crate::evidence::ledger::Place;
use crate::input::Result;
use crate::posture::{Axis, Host, Protocol};

pub const TOOL: Tool = Tool {
    id: "egress-log",
    name: "egress log",
    claims: Claims::Lines("sandbox-"),
    records_capabilities: false,
    start: || Box::<Lines>::default(),
};

#[derive(Default)]
struct Lines {
    /// The workload of the kernel's first line: a host's log may hold others.
    first_workload: Option<String>,
}

impl Reader for Lines {
    fn read_line(&mut self, line: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()> {
        let was_read = if let Some((_, text)) = line.split_once("sandbox-guard: ") {
            seen.is_recording = true;
            seen.sight().watched.insert(Axis::Egress);
            read_guard(text, place, seen)
        } else if let Some((_, text)) =
            line.rsplit_once("sandbox-harden ").filter(|_| line.contains(" DST="))
        {
            seen.is_recording = true;
            self.read_kernel(text, place, seen)
        } else {
            Some(())
        };
        if was_read.is_none() {
            seen.unread.note(place, false);
        }
        Ok(())
    }
}

fn read_guard(text: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Option<()> {
    // A JSON log goes on after the line's own end.
    let text = text.split_once("\\n").map_or(text, |(text, _)| text);
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["refused", "lookup", name] if name.trim_end_matches('.').ends_with(".arpa") => {}
        ["refused", "lookup", name] => drop(seen.lookup(name, place)?),
        ["refused" | "logged", protocol, address, port] => {
            let host = Host::address(address.parse().ok()?);
            seen.contact(host, port.parse().ok()?, Some(protocol.parse().ok()?), place);
        }
        ["resolved", name, address] => seen.answer(name, address.parse().ok()?, place),
        ["resolved", name] => drop(seen.lookup(name, place)),
        ["refused" | "logged" | "resolved", ..] => return None,
        _ => {}
    }
    Some(())
}

impl Lines {
    fn read_kernel(&mut self, text: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Option<()> {
        let (prefix, packet) = text.split_once(": ")?;
        let (rule, workload) = prefix.split_once(' ')?;
        let wanted = &seen.filter.container;
        if !seen.is_collected && !wanted.is_empty() && !wanted.iter().any(|name| name == workload) {
            return Some(());
        }
        if self.first_workload.get_or_insert_with(|| workload.into()) != workload
            && wanted.is_empty()
        {
            let what =
                "holds the refused traffic of several workloads, and all counts as this one's";
            seen.gap(what, "Pick its lines with `audit: {container: NAME}` in the request.", &[]);
        }
        seen.sight().watched.insert(Axis::Egress);
        // An ICMP error quotes another packet after its own fields, so the first of each counts.
        let field = |key: &str| packet.split(' ').find_map(|field| field.strip_prefix(key));
        let address: IpAddr = field("DST=")?.parse().ok()?;
        if rule == "lookup" {
            let why = format!(
                "it asked {address} for a name that is not approved, which the kernel cannot log: find it in \
                the workload's own log, and grant it with `amend REQUEST add lookup:NAME`, or as a host"
            );
            seen.sight().blind_spots.insert(BlindSpot { axis: Axis::Egress, is_unread: true, why });
            return Some(());
        }
        let (protocol, port) = match field("PROTO=")? {
            "ICMP" | "ICMPv6" => (Protocol::Icmp, 0),
            "132" => (Protocol::Sctp, 0),
            name => (name.parse().ok()?, field("DPT=")?.parse().ok()?),
        };
        seen.contact(Host::address(address), port, Some(protocol), place);
        Some(())
    }
}
