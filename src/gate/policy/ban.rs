//! One entry of the policy's `never` list.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::catalog::{Capability, Invalid, Syscall};
use crate::derive::enforcement::Scope;
use crate::derive::{Item, ItemId, Proposal};
use crate::input::matches_pattern;
use crate::posture::{AbsPath, Axis, Destination};

#[derive(Clone, Debug)]
pub struct Ban {
    /// An item's id, spelled as `items` does, perhaps with wildcards.
    pattern: String,
    /// The narrowest id that the pattern surely covers. A wider grant that includes it breaks the ban too.
    core: Option<ItemId>,
}

impl FromStr for Ban {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let Some(wildcard) = text.find(['*', '?']) else {
            return text.parse().map(|id: ItemId| Self { pattern: id.to_string(), core: Some(id) });
        };
        let (kind, name) = text.split_once(':').unwrap_or_default();
        let (pattern, core) = match kind {
            "path" if name.starts_with(['/', '*']) => {
                (text.to_string(), text[..wildcard].parse().ok())
            }
            "host" | "lookup" => (text.to_lowercase(), text.parse().ok()),
            "capability" => {
                (format!("capability:CAP_{}", name.to_uppercase().trim_start_matches("CAP_")), None)
            }
            "syscall" | "seccomp" | "privilege" | "unrecorded" | "gap" => (text.to_string(), None),
            _ => {
                return Err(Invalid::new(
                    format!("`{text}` is not an item's id"),
                    "write one such as capability:CAP_SYS_ADMIN or \"path:/etc*\"",
                ));
            }
        };
        let names_something = match kind {
            "capability" => Capability::all()
                .any(|known| matches_pattern(&pattern, &ItemId::Capability(known).to_string())),
            "syscall" => Syscall::all().any(|known| matches_pattern(name, known.name())),
            _ => true,
        };
        if names_something {
            Ok(Self { pattern, core })
        } else {
            Err(Invalid::new(format!("`{text}` matches no {kind}"), "check its spelling"))
        }
    }
}

impl fmt::Display for Ban {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

/// A ban, with the other names that one workload's evidence shows for what it bans.
pub struct Banned<'a> {
    ban: &'a Ban,
    addresses: Vec<Destination>,
    links: &'a BTreeMap<AbsPath, AbsPath>,
}

impl Banned<'_> {
    /// By what the item grants, not only by its id: a call may lie in the allowlist, and a path in a wider one.
    pub fn is_granted_by(&self, item: &Item) -> bool {
        let reaches_it = item.host().is_some_and(|(host, grant)| {
            [host].into_iter().chain(&grant.reach).any(|reach| self.is_reached_by(reach))
                || item.addresses().any(|address| self.is_reached_by(&address))
        });
        self.ban.names(&item.id)
            || item.calls().any(|(call, _)| self.ban.names(&ItemId::Call(call)))
            || item.path().is_some_and(|(path, _)| self.overlaps(path))
            || reaches_it
    }

    /// Whether it lies in what the target leaves open.
    pub fn is_reached_through(&self, open: &Scope) -> bool {
        match open {
            Scope::Axis(axis) => self.ban.pattern.starts_with(match axis {
                Axis::Seccomp => "syscall:",
                Axis::Capabilities => "capability:",
                Axis::Egress => "host:",
                Axis::Filesystem => "path:",
            }),
            Scope::Host(reach) => self.is_reached_by(reach),
            Scope::Call(call) => self.ban.names(&ItemId::Call(*call)),
            Scope::Path(path) => self.overlaps(path),
        }
    }

    fn is_reached_by(&self, reach: &Destination) -> bool {
        self.ban.is_reached_by(reach) || self.addresses.iter().any(|address| reach.covers(address))
    }

    fn overlaps(&self, path: &AbsPath) -> bool {
        let path = path.through(self.links);
        let inside = self.links.iter().filter(|(_, target)| target.is_within(&path));
        let mut spellings = path.spellings(self.links).chain(inside.map(|(link, _)| link.clone()));
        spellings.any(|spelling| self.ban.overlaps(&spelling))
    }
}

impl Ban {
    pub fn within<'a>(&'a self, proposal: &'a Proposal) -> Banned<'a> {
        let is_banned = |item: &&Item| {
            item.host().is_some_and(|(host, _)| item.has_name() && self.is_reached_by(host))
        };
        let addresses = proposal.items.iter().filter(is_banned).flat_map(Item::addresses).collect();
        Banned { ban: self, addresses, links: &proposal.directory_links }
    }

    fn names(&self, id: &ItemId) -> bool {
        matches_pattern(&self.pattern, &id.to_string())
    }

    fn is_reached_by(&self, reach: &Destination) -> bool {
        let shares_a_service =
            |banned: &Destination| banned.covers_service(reach) || reach.covers_service(banned);
        let shares_a_host = |banned: &Destination| {
            banned.host.covers(&reach.host) || reach.host.covers(&banned.host)
        };
        matches_pattern(&self.pattern, &ItemId::Host(reach.clone()).to_string())
            || self.host_and_service().is_some_and(|(host, service)| {
                matches_pattern(host, &reach.host.to_string()) && shares_a_service(&service)
            })
            || matches!(&self.core, Some(ItemId::Host(banned)) if shares_a_host(banned) && shares_a_service(banned))
    }

    /// The host's pattern and the ports of `host:PATTERN:PORT`, where a bare port means what it does in an id.
    fn host_and_service(&self) -> Option<(&str, Destination)> {
        let (host, service) = self.pattern.strip_prefix("host:")?.rsplit_once(':')?;
        Some((host, format!("any.invalid:{service}").parse().ok()?))
    }

    /// Whether a banned path may lie in this one, or this one in a banned path.
    fn overlaps(&self, path: &AbsPath) -> bool {
        let Some(pattern) = self.pattern.strip_prefix("path:") else { return false };
        let folders = pattern.match_indices('/').map(|(end, _)| &pattern[..end]);
        // A leading `*` alone would match every grant.
        let mut folders = folders.filter(|folder| !folder.trim_matches('*').is_empty());
        let holds_core = matches!(&self.core, Some(ItemId::Path(banned))
            if banned.is_within(path) || (path.is_within(banned) && !banned.is_root()));
        holds_core
            || folders.any(|folder| matches_pattern(folder, path.as_str()))
            || path.ancestors().any(|above| above != "/" && matches_pattern(pattern, above))
    }
}
