//! AppArmor's audit records, from a profile that complains, audits or denies.
//!
//! A profile logs only what it does not allow, so these records add needs and settle no axis.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use indexmap::IndexMap;

use super::observed::Check;
use super::{Claims, Observed, Reader, Tool};
use crate::catalog::socket_family::{AF_INET, AF_INET6, AF_PACKET, family_number};
use crate::evidence::ledger::Place;
use crate::evidence::{CitedFile, SocketKind, audit};
use crate::input::{Error, Result};
use crate::posture::{Axis, Host, Protocol};

pub const TOOL: Tool = Tool {
    id: "apparmor",
    name: "AppArmor log",
    claims: Claims::Lines("apparmor="),
    records_capabilities: true,
    start: || Box::<Records>::default(),
};

const MOST_ACTS: usize = 50_000;
const MOST_NAMED_PROFILES: usize = 16;
/// Linux picks the local port of an outgoing connection from here up.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// These take `w` on the path of a socket or of a file that is open already, and no writable mount.
const TALKING: [&str; 6] =
    ["connect", "sendmsg", "recvmsg", "file_inherit", "file_receive", "file_perm"];

#[derive(PartialEq, Eq, Hash)]
enum Act {
    Capability(String),
    Run(String),
    Read(String),
    Write(String),
    MakeDirectory(String),
    Move(String, String),
    Socket { family: u64, raw: bool },
    Contact(IpAddr, u16, Option<Protocol>),
    Serve(u16, Option<Protocol>),
}

#[derive(Default)]
struct Records {
    /// Each act with its first line.
    /// They are held until the end, when it is known whether they are the workload's.
    acts: IndexMap<Act, u64>,
    profiles: BTreeSet<String>,
    has_picked: bool,
    has_lost_acts: bool,
    /// The source of the rename whose destination comes next.
    moving: Option<String>,
    file: Arc<CitedFile>,
}

impl Reader for Records {
    fn read_line(&mut self, line: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()> {
        let record = Record::parse(line);
        let label = record.name(if record.has("profile") { "profile" } else { "label" });
        if !matches!(record.word("apparmor"), "ALLOWED" | "AUDIT" | "DENIED" | "KILLED")
            || label.is_empty()
        {
            return Ok(());
        }
        // A complaining profile gives each program that it runs a child, `PROFILE//null-PROGRAM`.
        let profile = label.split("//").next().unwrap_or_default();
        if self.profiles.len() < MOST_NAMED_PROFILES {
            self.profiles.insert(profile.into());
        }
        let wanted = &seen.filter.profile;
        let is_picked =
            seen.is_collected || wanted.is_empty() || wanted.iter().any(|name| name == profile);
        if is_picked && !record.name("comm").starts_with("runc:[") {
            (self.has_picked, self.file) = (true, place.file.clone());
            for act in self.acts_of(&record) {
                if self.acts.len() < MOST_ACTS {
                    self.acts.entry(act).or_insert(place.line);
                } else {
                    self.has_lost_acts |= !self.acts.contains_key(&act);
                }
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, seen: &mut Observed<'_>) -> Result<()> {
        if self.profiles.is_empty() || !self.are_the_workload_s(seen)? {
            return Ok(());
        }
        seen.is_recording = true;
        if !seen.is_collected {
            seen.sight().watched.extend([Axis::Capabilities, Axis::Filesystem]);
        }
        for (act, line) in self.acts {
            let place = Place { file: &self.file, line };
            match act {
                Act::Capability(name) => seen.capability(&name, Check::Used, place),
                Act::Run(path) => seen.ran(&path, place),
                Act::Read(path) => seen.read(&path, place),
                Act::Write(path) => seen.wrote(&path, place),
                Act::MakeDirectory(path) => seen.made_directory(&path, place),
                Act::Move(from, to) => seen.moved(&from, &to, place),
                Act::Socket { family, raw } => seen.socket(SocketKind { family, raw }, place),
                Act::Contact(peer, port, protocol) => {
                    seen.contact(Host::address(peer), port, protocol, place)
                }
                Act::Serve(port, protocol) => seen.served(port, protocol, place),
            }
        }
        if self.has_lost_acts {
            seen.gap(
                "has more distinct AppArmor records than are kept",
                "Give a shorter log.",
                &[Axis::Filesystem],
            );
        }
        Ok(())
    }
}

impl Records {
    /// Whether the records belong to the workload. A host's log covers every confined program, so in a file
    /// that also holds other evidence the request must name the profile.
    fn are_the_workload_s(&self, seen: &mut Observed<'_>) -> Result<bool> {
        if seen.is_collected {
            return Ok(true);
        }
        let names = self.profiles.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let remedy = format!("put `audit: {{profile: NAME}}` in the request, with one of: {names}");
        let is_alone = !seen.is_recording && !seen.is_audit_log;
        match (!seen.filter.profile.is_empty(), is_alone) {
            (false, false) => {
                let name = seen.name;
                seen.remark(format!(
                    "The AppArmor records in {name} are left out. To use some, {remedy}."
                ));
                Ok(false)
            }
            (false, true) if self.profiles.len() > 1 => {
                Err(Error::new("it holds the AppArmor records of several profiles", remedy))
            }
            (true, true) if !self.has_picked => {
                Err(Error::new("no AppArmor record matches the request's `audit.profile`", remedy))
            }
            _ => Ok(self.has_picked),
        }
    }

    fn acts_of(&mut self, record: &Record<'_>) -> Vec<Act> {
        let (operation, name) = (record.word("operation"), record.name("name"));
        if operation == "capable" {
            return vec![Act::Capability(record.word("capname").into())];
        } else if record.has("family") {
            return record.traffic().into_iter().collect();
        } else if !name.starts_with('/') || !record.has("fsuid") {
            return Vec::new();
        }
        let source = match operation {
            "rename_dest" => self.moving.take(),
            "link" => Some(record.name("target")).filter(|target| target.starts_with('/')),
            _ => None,
        };
        let moved = source.map(|source| Act::Move(source, name.clone()));
        let writes = record.word("requested_mask").contains(['w', 'a', 'c', 'd', 'l']);
        let act = match operation {
            "exec" => Act::Run(name),
            // Its mask may be of the permissions that the new name inherits.
            "link" => Act::Write(name),
            "mkdir" => Act::MakeDirectory(name),
            "rename_src" => Act::Write(self.moving.insert(name).clone()),
            // A change to a directory itself needs that directory, as a change to a file in it does.
            "chmod" | "chown" | "setattr" if name.ends_with('/') => Act::Write(name + "*"),
            _ if writes && !TALKING.contains(&operation) => Act::Write(name),
            _ => Act::Read(name),
        };
        [act].into_iter().chain(moved).collect()
    }
}

/// The kernel writes a name that holds a space or a quote in hexadecimal, so spaces part the fields.
struct Record<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Record<'a> {
    fn parse(line: &'a str) -> Self {
        let own = line.find("apparmor=").map_or("", |start| &line[start..]);
        Self(own.split([' ', '\x1d']).filter_map(|field| field.split_once('=')).rev().collect())
    }

    fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    fn word(&self, key: &str) -> &'a str {
        self.0.get(key).map_or("", |value| value.trim_matches(['"', '\\', '\'']))
    }

    fn name(&self, key: &str) -> String {
        // `ausearch -i` takes the quotes off every field.
        let is_raw = self.0.get("operation").is_some_and(|operation| operation.ends_with('"'));
        audit::name(self.0.get(key).unwrap_or(&""), is_raw)
    }

    fn traffic(&self) -> Option<Act> {
        let family = family_number(&format!("AF_{}", self.word("family")))?;
        let kind = self.word("sock_type");
        if self.word("operation") == "create" {
            let raw =
                family == AF_PACKET || ([AF_INET, AF_INET6].contains(&family) && kind == "raw");
            return Some(Act::Socket { family, raw });
        }
        let protocol = match kind {
            "stream" => Some(Protocol::Tcp),
            "dgram" => Some(Protocol::Udp),
            _ => None,
        };
        let (peer, port) = (self.word("faddr").parse().ok()?, self.word("fport").parse().ok()?);
        // A record does not say which end called.
        Some(match self.word("lport").parse() {
            Ok(local) if local < FIRST_EPHEMERAL_PORT => Act::Serve(local, protocol),
            _ => Act::Contact(peer, port, protocol),
        })
    }
}
