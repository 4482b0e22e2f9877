//! Changes that reviewers make to a proposal.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::phrases::list;
use super::{ItemId, Storage};
use crate::catalog::{Invalid, MarginSet, did_you_mean};
use crate::posture::{AbsPath, Destination, Host};

/// What the reviewers have decided that the derivation must follow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    pub amendments: Vec<Amendment>,
    /// The paths that were granted as data. A volume may hold that data by now, so they stay data.
    pub volumes: BTreeSet<AbsPath>,
    /// For each path that was last granted as data, whether its volume has a name. That never changes.
    pub is_volume_named: BTreeMap<AbsPath, bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Amendment {
    pub change: Change,
    pub reason: String,
    pub reviewer: String,
}

impl Amendment {
    pub(super) fn attributed_reason(&self) -> String {
        format!("{} ({})", self.reason, self.reviewer)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A documented grant.
    Add(ItemId),
    /// Replaces a path by one or more paths inside it.
    Narrow {
        path: AbsPath,
        to: Vec<AbsPath>,
    },
    /// Gives an address the name that the workload knows it by.
    NameHost {
        host: Destination,
        name: String,
    },
    Store {
        path: AbsPath,
        storage: Storage,
    },
    /// Takes the set with this name out of the margin.
    DropSet(String),
}

impl Change {
    /// The item that it adds or changes.
    pub fn subject(&self) -> ItemId {
        match self {
            Self::Add(id) => id.clone(),
            Self::DropSet(_) => ItemId::Margin,
            Self::Narrow { path, .. } | Self::Store { path, .. } => ItemId::Path(path.clone()),
            Self::NameHost { host, .. } => ItemId::Host(host.clone()),
        }
    }

    /// Whether it makes sense; if not, "problem; remedy".
    pub fn check(&self) -> Result<(), Invalid> {
        match self {
            Self::Add(id @ (ItemId::Allowlist | ItemId::SignOff)) => Err(Invalid::new(
                format!("{id} is always there"),
                "add a capability:, host:, lookup:, path: or syscall: item",
            )),
            Self::Add(id) if *id == ItemId::Margin || !id.is_grant() => Err(Invalid::new(
                format!("{id} is only ever derived"),
                "add a capability:, host:, lookup:, path: or syscall: item",
            )),
            Self::Add(ItemId::Host(destination)) => destination.check_is_bounded(),
            Self::Narrow { to, .. } if to.is_empty() => {
                Err(Invalid::new("no narrower path is given", "name at least one"))
            }
            Self::Narrow { path, to } => {
                match to.iter().find(|inner| *inner == path || !inner.is_within(path)) {
                    Some(outside) => Err(Invalid::new(
                        format!("{outside} is not inside {path}"),
                        "name paths under it, or add a grant",
                    )),
                    None => Ok(()),
                }
            }
            Self::NameHost { host, name } => match (&host.host, name.parse()?) {
                (Host::Network(_), Host::Name(_)) => Ok(()),
                (Host::Network(_), _) => Err(Invalid::new(
                    format!("`{name}` is not a host name"),
                    "write one such as api.example.com",
                )),
                _ => Err(Invalid::new(
                    format!("{host} has a name already"),
                    "only an address can be named",
                )),
            },
            Self::DropSet(name) if MarginSet::all().iter().all(|set| set.name != name) => {
                let names = || MarginSet::all().iter().map(|set| set.name);
                let hint = did_you_mean(name, names());
                Err(Invalid::new(
                    format!("there is no set `{name}` of related calls{hint}"),
                    format!("name one of {}", list(names())),
                ))
            }
            Self::Add(_) | Self::Store { .. } | Self::DropSet(_) => Ok(()),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DropSet(set) => write!(f, "dropped the set {set} from the related calls"),
            Self::Add(id) => write!(f, "added {id}"),
            Self::Narrow { path, to } => write!(f, "narrowed {path} to {}", list(to)),
            Self::NameHost { host, name } => write!(f, "named {host} {name}"),
            Self::Store { path, storage } => write!(f, "marked {path} as {storage}"),
        }
    }
}
