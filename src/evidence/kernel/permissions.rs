//! Whether an access would have worked on owners and modes alone (path_resolution(7), inode(7)).

use super::credentials::Credentials;
use super::effects::Intent;
use super::names::Named;
use super::{Doubt, Step};
use crate::catalog::Capability;
use crate::evidence::listing::Image;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, STICKY, Zone};

const LIST_FILES: &str = "a file listing, which shows owners and modes: \
    `docker export CONTAINER | tar --numeric-owner -tv > files.txt`";
const LIST_MOUNTS: &str = "a listing that holds this path, as its volume is before the run: \
    `tar --numeric-owner -cf - /VOLUME | tar --numeric-owner -tv > volume.txt`";

/// The rules for a read or search against a mode, and for any other access.
#[derive(Clone, Copy)]
pub struct Rules(Rule, Rule);

const DIRECT: Rules = Rules(Rule::OverrideRead, Rule::OverrideMode);
/// For calls that neither open nor change the file.
pub const INDIRECT: Rules = Rules(Rule::IndirectRead, Rule::IndirectWrite);

/// The bits of one class in a mode.
#[derive(Clone, Copy, PartialEq)]
pub struct Access(pub u16);

impl Access {
    pub const EXECUTE: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const CHANGE_ENTRIES: Self = Self(3);
    pub const READ: Self = Self(4);
    pub const READ_AND_WRITE: Self = Self(6);
    /// The execute bit of a directory, which counts as reading.
    pub const SEARCH: Self = Self(0o11);

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// None if that depends on an owner or mode that is not known.
fn permits(inode: &Inode, who: &Credentials, access: Access) -> Option<bool> {
    let mode = inode.mode?;
    let bits = access.0 & 0o7;
    let [owner, group, other] = [6, 3, 0].map(|shift| (mode >> shift) & bits == bits);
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

/// The subject and the action of an act on a file, with what is known of its owner and mode.
pub fn describe(image: &Image, node: NodeId, action: &str) -> (String, String) {
    let (path, inode) = (image.tree.describe(node), image.tree.inode(node));
    let facts = match (inode.uid.zip(inode.gid), inode.mode) {
        (Some((uid, gid)), mode) => {
            let mode = mode.map(|mode| format!(", mode {mode:o}")).unwrap_or_default();
            format!("it is {}:{}{mode}", image.users.show(uid), image.groups.show(gid))
        }
        (None, Some(mode)) => format!("it has mode {mode:o}, and its owner is unknown"),
        (None, None) => "its owner and mode are unknown".to_string(),
    };
    let action = if action.contains("{}") {
        action.replacen("{}", &path, 1)
    } else {
        format!("{action} {path}")
    };
    (path, format!("{action}; {facts}"))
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

    pub(super) fn check(&mut self, node: NodeId, access: Access, action: &str) {
        self.check_by(DIRECT, node, access, action);
    }

    pub(super) fn check_by(&mut self, rules: Rules, node: NodeId, access: Access, action: &str) {
        let is_read = access == Access::READ || access == Access::SEARCH;
        let rule = if is_read { rules.0 } else { rules.1 };
        let who = self.task.credentials.get();
        if let Some(doubt) = self.overrides(node, &who, access) {
            let is_ranked =
                rule == Rule::OverrideMode && doubt.is_some() && who.holds(Capability::DacOverride);
            if !is_ranked || self.machine.ledger.acts.wants_doubt(access.includes(Access::WRITE)) {
                self.need(rule, doubt, |image| describe(image, node, action));
            }
        }
        if let Some(user) = self.deployed_user().filter(|_| !self.is_own_making(node))
            && let Some(doubt) = self.overrides(node, &user, access)
        {
            self.need_as_deployed(rule, doubt, |image| describe(image, node, action));
        }
    }

    /// An entry point lists a new volume while that is still root's, and then gives it away. The next start
    /// lists it again, against its new owner and mode.
    pub(super) fn check_next_start(&mut self, node: NodeId) {
        let (tree, who) = (&self.machine.image.tree, self.task.credentials.get());
        let inode = tree.inode(node);
        let was_listed = inode.kind == Kind::Directory && tree.is_marked(node, Mark::Read);
        if was_listed
            && who.user.filesystem == 0
            && !self.is_own_making(node)
            && self.overrides(node, &who, Access::READ) == Some(None)
        {
            let action = "listed {} and gave it away, so its next start lists it against its mode";
            self.need(Rule::OverrideRead, None, |image| describe(image, node, action));
        }
    }

    /// Whether the workload made this file. Its recorded owner is root until the first user is known.
    pub(super) fn is_own_making(&self, node: NodeId) -> bool {
        self.machine.image.tree.inode(node).origin == Origin::Made
    }

    /// The directories on the way to a file.
    pub(super) fn search(&mut self, named: Named) {
        self.search_by(DIRECT, named);
    }

    pub(super) fn search_by(&mut self, rules: Rules, named: Named) {
        const DEED: &str = "looked into";
        if named.node == named.from {
            return;
        }
        if let Some((directory, doubt)) = self.barrier(named, &self.task.credentials.get(), false) {
            self.need(rules.0, doubt, |image| describe(image, directory, DEED));
        }
        if let Some((directory, doubt)) =
            self.deployed_user().and_then(|user| self.barrier(named, &user, true))
        {
            self.need_as_deployed(rules.0, doubt, |image| describe(image, directory, DEED));
        }
    }

    /// The directory on the way that most surely keeps `who` out.
    fn barrier(
        &self,
        named: Named,
        who: &Credentials,
        owns_what_is_made: bool,
    ) -> Option<(NodeId, Doubt)> {
        let mut worst = None;
        let tree = &self.machine.image.tree;
        for directory in tree.ancestors(named.node).skip(1) {
            // Nearly every directory is open to all, and then who asks does not matter.
            let is_open = match tree.inode(directory).mode {
                Some(mode) => mode & 0o111 == 0o111,
                None => tree.zone(directory) == Zone::System,
            };
            if !is_open
                && let Some(doubt) = self.overrides(directory, who, Access::SEARCH)
                && (doubt.is_none() || worst.is_none())
                && !(owns_what_is_made && self.is_own_making(directory))
            {
                worst = Some((directory, doubt));
            }
            if directory == named.from {
                break;
            }
        }
        worst
    }

    /// Adding `node` to its directory, or taking it out.
    pub(super) fn check_entry(&mut self, node: NodeId, action: &str) {
        if !self.is_exempt(node) {
            self.check(self.machine.image.tree.parent(node), Access::CHANGE_ENTRIES, action);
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
    pub(super) fn check_owner(&mut self, node: NodeId, rule: Rule, action: &str) {
        self.check_owner_with(node, rule, None, action);
    }

    fn check_owner_with(&mut self, node: NodeId, rule: Rule, doubt: Doubt, action: &str) {
        let owner = self.machine.image.tree.inode(node).uid;
        if owner != Some(self.task.credentials.get().user.filesystem) && !self.is_exempt(node) {
            let doubt = owner.map_or(self.unknown_owner(), |_| doubt);
            self.need(rule, doubt, |image| describe(image, node, action));
        }
        let is_anothers = |user: Credentials| owner.is_some_and(|uid| uid != user.user.filesystem);
        if self.deployed_user().is_some_and(is_anothers)
            && !self.is_own_making(node)
            && !self.is_exempt(node)
        {
            self.need_as_deployed(rule, doubt, |image| describe(image, node, action));
        }
    }
}

impl Step<'_, '_> {
    pub(super) fn check_file(&mut self) {
        if !self.call.succeeded() {
            return;
        }
        let (first, second) = (self.argument(0), self.argument(1));
        match self.name() {
            "statfs" => {
                // A program asks how much room there is where it means to write.
                if let Some(node) = self.look_up(first, true) {
                    self.note_check(node, Intent::Write);
                }
            }
            "inotify_add_watch" => {
                if let Some(node) = self.look_up(second, !self.argument(2).has("IN_DONT_FOLLOW")) {
                    self.check_by(INDIRECT, node, Access::READ, "watched");
                }
            }
            "fanotify_mark"
                if second.has("FAN_MARK_MOUNT") || second.has("FAN_MARK_FILESYSTEM") =>
            {
                self.need_plainly(Rule::WatchMount, None);
            }
            "fanotify_mark" => {}
            name @ ("listxattr" | "llistxattr") => drop(self.look_up(first, name == "listxattr")),
            name => {
                let node = self.look_up(first, name == "getxattr");
                let attribute = second.string().unwrap_or_default();
                if attribute.starts_with(b"trusted.") {
                    self.need_plainly(Rule::ReadTrustedAttribute, None);
                } else if let Some(node) = node.filter(|_| attribute.starts_with(b"user.")) {
                    self.check_by(INDIRECT, node, Access::READ, "read an attribute of");
                }
            }
        }
    }

    pub(super) fn look_up(&mut self, path: Value<'_>, follows: bool) -> Option<NodeId> {
        let named = self.glance(path, follows)?;
        self.search_by(INDIRECT, named);
        Some(named.node)
    }

    /// A successful `access`. Without the capability, an entry point's `[ -w /data ]` turns false.
    pub(super) fn test_access(&mut self, node: NodeId, mode: Value<'_>) {
        let user = self.task.credentials.get().user;
        // The kernel then tests the real user, whom the rest of the model does not follow.
        if user.real != user.filesystem && !self.argument(3).has("AT_EACCESS") {
            return;
        }
        let is_directory = self.machine.image.tree.inode(node).kind == Kind::Directory;
        let access = match Access(mode.bits() as u16 & 0o7) {
            Access(0) => return,
            access if is_directory && !access.includes(Access::WRITE) => {
                for part in
                    [Access::READ, Access::SEARCH].into_iter().filter(|part| access.includes(*part))
                {
                    self.check_by(INDIRECT, node, part, "tested its access to");
                }
                return;
            }
            access => access,
        };
        self.check_by(INDIRECT, node, access, "tested its access to");
    }
}
