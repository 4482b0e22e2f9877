//! What rejecting an item does: the one answer for the packet, the report, the command line and the workbench.

use std::fmt;

use super::Assessment;
use super::assessment::is_vital;
use crate::derive::{Item, ItemId, Proposal};
use crate::posture::AbsPath;

#[derive(Clone, Debug, PartialEq)]
pub enum Consequence<'a> {
    BlocksExport,
    /// Another item grants all that this one does.
    StillAllowed {
        by: &'a ItemId,
    },
    /// What stops working.
    Breaks(&'a str),
}

impl Assessment {
    /// What leaving the item out does, with the other items as they stand.
    pub fn consequence<'a>(&self, item: &'a Item, proposal: &'a Proposal) -> Consequence<'a> {
        if is_vital(&item.id) {
            return Consequence::BlocksExport;
        }
        let is_granted = |position: &usize| self.standings[*position].status.is_granted();
        let mut others = (0..proposal.items.len())
            .filter(is_granted)
            .map(|at| &proposal.items[at])
            .filter(|other| other.id != item.id);
        let cover = match &item.id {
            ItemId::Path(path) => {
                let readonly = &proposal.baseline.posture.filesystem.readonly_paths;
                let open = path.ancestors().take_while(|above| !readonly.contains(*above));
                let parents = open.filter_map(|above| above.parse::<AbsPath>().ok()?.parent());
                let mut granted = parents
                    .filter_map(|parent| proposal.position(&ItemId::Path(parent)))
                    .filter(is_granted);
                granted.next().map(|position| &proposal.items[position])
            }
            ItemId::Host(host) => others.find(|other| {
                other
                    .host()
                    .is_some_and(|(_, grant)| grant.reach.iter().any(|reach| reach.covers(host)))
            }),
            ItemId::Lookup(name) => others.find(|other| {
                other.host().is_some_and(|(host, grant)| {
                    (other.has_name() && host.host.covers(name))
                        || (grant.is_resolver && !proposal.target.has_own_firewall)
                })
            }),
            ItemId::Call(_) => others.find(|other| {
                item.calls().all(|(call, grant)| {
                    other.calls().any(|(theirs, wider)| {
                        theirs == call && grant.arguments.within(&wider.arguments)
                    })
                })
            }),
            _ => None,
        };
        cover.map_or(Consequence::Breaks(&item.breaks), |cover| Consequence::StillAllowed {
            by: &cover.id,
        })
    }
}

impl Consequence<'_> {
    /// A sentence, without its full stop, for an item that is not granted.
    pub fn as_outcome(&self) -> String {
        match self {
            Self::StillAllowed { by: by @ ItemId::Host(_) } => {
                format!("Not granted, yet reachable, since {by} covers it")
            }
            Self::StillAllowed { by: by @ ItemId::Path(_) } => {
                format!("Not granted, yet writable, since it lies inside {by}")
            }
            Self::StillAllowed { by } => format!("Not granted, yet allowed, since {by} holds it"),
            Self::BlocksExport | Self::Breaks(_) => format!("Left out, so {self}"),
        }
    }
}

/// Completes "without it, …".
impl fmt::Display for Consequence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BlocksExport => f.write_str("the profile cannot be exported"),
            Self::StillAllowed { by: by @ ItemId::Host(_) } => {
                write!(f, "it is still reachable, since {by} covers it")
            }
            Self::StillAllowed { by: by @ ItemId::Path(_) } => {
                write!(f, "it is still writable, since it lies inside {by}")
            }
            Self::StillAllowed { by } => write!(f, "it is still allowed, since {by} holds it"),
            Self::Breaks(what) => f.write_str(what),
        }
    }
}
