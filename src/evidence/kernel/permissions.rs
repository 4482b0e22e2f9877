//! Whether an access would have worked on owners and modes alone (path_resolution(7), inode(7)).

use super::credentials::Credentials;
use super::names::Named;
use super::{Doubt, Step};
use crate::catalog::Capability;
use crate::evidence::listing::Image;
use crate::evidence::rules::Rule;
use crate::evidence::tree::{Inode, NodeId, STICKY, Zone};

const LIST_FILES: &str = "a file listing, which shows owners and modes: `docker export CONTAINER | tar --numeric-owner -tv > files.txt`";
const LIST_MOUNTS: &str = "a listing that holds this path, as its volume is before the run: `tar --numeric-owner -cf - /VOLUME | tar --numeric-owner -tv > volume.txt`";

/// The bits of one class in a mode.
#[derive(Clone, Copy, PartialEq)]
pub struct Access(pub u16);

impl Access {
    pub const EXECUTE: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const CHANGE_ENTRIES: Self = Self(3);
    pub const READ: Self = Self(4);
    pub const READ_AND_WRITE: Self = Self(6);

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// None if that depends on an owner or mode that is not known.
fn permits(inode: &Inode, who: &Credentials, access: Access) -> Option<bool> {
    let mode = inode.mode?;
    let [owner, group, other] = [6, 3, 0].map(|shift| (mode >> shift) & access.0 == access.0);
    let either = |a: Option<bool>, b: bool| a.filter(|a| *a == b);
    let not_owning = match inode.gid {
        Some(gid) => Some(if who.is_in_group(gid) { group } else { other }),
        None => either(Some(group), other),
    };
    match inode.uid {
        Some(uid) if uid == who.user.filesystem => Some(owner),
        Some(_) => not_owning,
        None => either(not_owning, owner),
    }
}

/// The subject and the deed of an act on a file, with what is known of its owner and mode.
pub fn describe(image: &Image, node: NodeId, deed: &str) -> (String, String) {
    let (path, inode) = (image.tree.describe(node), image.tree.inode(node));
    let facts = match (inode.uid.zip(inode.gid), inode.mode) {
        (Some((uid, gid)), mode) => {
            let mode = mode.map(|mode| format!(", mode {mode:o}")).unwrap_or_default();
            format!("it is {}:{}{mode}", image.users.show(uid), image.groups.show(gid))
        }
        (None, Some(mode)) => format!("it has mode {mode:o}, and its owner is unknown"),
        (None, None) => "its owner and mode are unknown".to_string(),
    };
    let deed =
        if deed.contains("{}") { deed.replacen("{}", &path, 1) } else { format!("{deed} {path}") };
    (path, format!("{deed}; {facts}"))
}

impl Step<'_, '_> {
    pub(super) fn unknown_owner(&self) -> Doubt {
        Some(if self.machine.image.has_owners { LIST_MOUNTS } else { LIST_FILES })
    }

    /// Where the runtime, not the image, sets the owners; and caches, which are left unwritten.
    fn is_exempt(&self, node: NodeId) -> bool {
        matches!(
            self.machine.image.tree.zone(node),
            Zone::Devices | Zone::Proc | Zone::Sys | Zone::Cache
        )
    }

    /// None if the access needs no capability.
    fn overrides(&self, node: NodeId, who: &Credentials, access: Access) -> Option<Doubt> {
        let tree = &self.machine.image.tree;
        let inode = tree.inode(node);
        let is_public = || {
            tree.zone(node) == Zone::System
                && inode.mode.is_none()
                && !access.includes(Access::WRITE)
        };
        match permits(inode, who, access) {
            Some(true) => None,
            _ if self.is_exempt(node) => None,
            Some(false) => Some(None),
            None if is_public()
                || (inode.mode.is_none() && inode.uid == Some(who.user.filesystem)) =>
            {
                None
            }
            None => Some(self.unknown_owner()),
        }
    }

    /// DAC_READ_SEARCH would serve for reading, but it also opens host files by handle, so never that.
    pub(super) fn check(&mut self, node: NodeId, access: Access, deed: &str) {
        let who = self.task.credentials.get();
        if who.holds(Capability::DacOverride)
            && let Some(doubt) = self.overrides(node, &who, access)
        {
            self.need_override(node, access, doubt, deed);
        }
    }

    fn need_override(&mut self, node: NodeId, access: Access, doubt: Doubt, deed: &str) {
        let ledger = &mut self.machine.ledger;
        match (doubt, access.includes(Access::WRITE), ledger.has_doubtful_write) {
            (Some(_), false, true) => return,
            (Some(_), true, false) => {
                ledger.has_doubtful_write = true;
                let key = (Capability::DacOverride, Rule::OverrideMode, true);
                ledger.acts.remove(&key);
                ledger.provisional_acts.remove(&key);
            }
            _ => {}
        }
        self.need(Rule::OverrideMode, doubt, |image| describe(image, node, deed));
    }

    /// The directories on the way to a file.
    pub(super) fn search(&mut self, named: Named) {
        let who = self.task.credentials.get();
        if !who.holds(Capability::DacOverride) || named.node == named.from {
            return;
        }
        let tree = &self.machine.image.tree;
        let mut worst = None;
        for directory in tree.ancestors(named.node).skip(1) {
            match self.overrides(directory, &who, Access::EXECUTE) {
                Some(doubt) if doubt.is_none() || worst.is_none() => {
                    worst = Some((directory, doubt))
                }
                _ => {}
            }
            if directory == named.from {
                break;
            }
        }
        if let Some((directory, doubt)) = worst {
            self.need_override(directory, Access::EXECUTE, doubt, "looked into");
        }
    }

    /// Adding `node` to its directory, or taking it out.
    pub(super) fn check_entry(&mut self, node: NodeId, deed: &str) {
        if !self.is_exempt(node) {
            self.check(self.machine.image.tree.parent(node), Access::CHANGE_ENTRIES, deed);
        }
    }

    pub(super) fn check_removal(&mut self, node: NodeId) {
        self.check_entry(node, "removed a file from");
        let tree = &self.machine.image.tree;
        let (directory, uid) =
            (tree.inode(tree.parent(node)), self.task.credentials.get().user.filesystem);
        if directory.has_bit(STICKY) && directory.uid != Some(uid) {
            let doubt = directory.uid.map_or(self.unknown_owner(), |_| None);
            self.check_owner_with(
                node,
                Rule::StickyDirectory,
                doubt,
                "removed {} from a sticky directory",
            );
        }
    }

    /// An act that is the owner's alone.
    pub(super) fn check_owner(&mut self, node: NodeId, rule: Rule, deed: &str) {
        self.check_owner_with(node, rule, None, deed);
    }

    fn check_owner_with(&mut self, node: NodeId, rule: Rule, doubt: Doubt, deed: &str) {
        let owner = self.machine.image.tree.inode(node).uid;
        if owner != Some(self.task.credentials.get().user.filesystem) && !self.is_exempt(node) {
            let doubt = owner.map_or(self.unknown_owner(), |_| doubt);
            self.need(rule, doubt, |image| describe(image, node, deed));
        }
    }
}
