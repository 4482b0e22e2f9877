//! Calls that read or change a file's owner, mode, times and attributes.

use super::Step;
use super::effects::{Change, Intent};
use super::names::{Named, UNNAMED_FILE};
use super::operation::{FileOperation, Naming};
use super::permissions::{Access, describe};
use crate::evidence::ledger::Attempt;
use crate::evidence::listing::Image;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, SETGID, SETUID, STICKY, Zone};

const S_IFMT: u64 = 0o17_0000;
const S_IFIFO: u64 = 0o01_0000;
const S_IFCHR: u64 = 0o02_0000;
const S_IFDIR: u64 = 0o04_0000;
const S_IFBLK: u64 = 0o06_0000;
const S_IFREG: u64 = 0o10_0000;
const S_IFLNK: u64 = 0o12_0000;

pub const GROUP_MAY_RUN: u16 = 0o010;

pub fn is_fifo(mode: u64) -> bool {
    mode & S_IFMT == S_IFIFO
}

pub fn is_device(mode: u64) -> bool {
    matches!(mode & S_IFMT, S_IFCHR | S_IFBLK)
}

pub fn is_setgid_program(inode: &Inode) -> bool {
    inode.kind == Kind::File && inode.has_bit(SETGID) && inode.has_bit(GROUP_MAY_RUN)
}

impl Step<'_, '_> {
    /// `stat` and `access` need only the way to the file; `stat` also tells what is there.
    pub(super) fn look(&mut self, naming: Naming, has_status: bool) {
        let Some(named) = self.resolve(naming) else { return };
        self.search(named);
        if has_status {
            self.follow_process_link(named.node, naming);
        } else {
            self.test_access(named.node, self.argument(naming.next()));
        }
        let is_extended = self.name() == "statx";
        let status = self.argument(if is_extended { 4 } else { naming.next() });
        if has_status
            && !self.has_lost_its_name(named)
            && matches!(self.machine.image.tree.zone(named.node), Zone::Ordinary | Zone::System)
        {
            let names = if is_extended {
                ["stx_mode", "stx_uid", "stx_gid"]
            } else {
                ["st_mode", "st_uid", "st_gid"]
            };
            self.learn_status(named.node, status, names);
        }
        let (node, tree) = (named.node, &self.machine.image.tree);
        let (kind, directory) = (tree.inode(node).kind, tree.parent(node));
        if node != named.from && (kind == Kind::File || (kind == Kind::Unknown && !has_status)) {
            self.note_presence(node);
        }
        if !has_status && kind != Kind::Special && self.argument(naming.next()).has("W_OK") {
            self.note_probe(if kind == Kind::File { directory } else { node }, Attempt::Check);
        } else if node != named.from {
            self.note_check(node, Intent::Unknown);
        }
    }

    /// The status of a descriptor does not show that a file is there by that name.
    fn has_lost_its_name(&self, Named { node, from }: Named) -> bool {
        let tree = &self.machine.image.tree;
        node == from
            && (tree.inode(node).origin == Origin::Removed || tree.name(node) == UNNAMED_FILE)
    }

    fn learn_status(
        &mut self,
        node: NodeId,
        status: Value<'_>,
        [mode, uid, gid]: [&'static str; 3],
    ) {
        let tree = &mut self.machine.image.tree;
        let old = *tree.inode(node);
        // Without -v strace leaves the owner out, and ends the structure with dots.
        let has_owner = !status.0.ends_with(b"...}");
        let bits = status.field(mode).bits();
        let kind = match bits & S_IFMT {
            0 | S_IFLNK => return,
            S_IFDIR => Kind::Directory,
            S_IFREG => Kind::File,
            _ => Kind::Special,
        };
        let owner = |name| has_owner.then(|| status.field(name).id()).flatten();
        let is_new = matches!(old.origin, Origin::Unknown | Origin::Removed);
        let new = Inode {
            origin: if is_new { Origin::Found } else { old.origin },
            kind,
            uid: owner(uid).or(old.uid),
            gid: owner(gid).or(old.gid),
            mode: Some(bits as u16 & 0o7777),
        };
        // `lstat("link/")` shows the directory behind the link.
        if new == old
            || matches!(old.kind, Kind::Link(_))
            || self.task.credentials.get().has_own_users
        {
            return;
        }
        tree.set(node, new);
        if old.mode.is_none() && tree.is_marked(node, Mark::ReadWithPrivilege) {
            self.check(node, Access::READ, "opened {} for reading");
        }
    }

    pub(super) fn change_metadata(
        &mut self,
        operation: FileOperation,
        node: NodeId,
        naming: Naming,
    ) {
        let next = self.argument(naming.next());
        match operation {
            FileOperation::ChangeMode => self.change_mode(node, next.bits() as u16 & 0o7777),
            FileOperation::ChangeOwner => {
                self.change_owner(node, next.id(), self.argument(naming.next() + 1).id())
            }
            FileOperation::ChangeTimes => self.change_times(node, next),
            _ => self.check_attribute(node, naming),
        }
        self.note_use(node);
        self.note_write(node, Change::Metadata);
    }

    fn change_mode(&mut self, node: NodeId, mode: u16) {
        self.check_owner(node, Rule::ActAsOwner, "changed the mode of");
        let inode = *self.machine.image.tree.inode(node);
        // Without the capability the call succeeds, and the bit is quietly dropped.
        if mode & SETGID != 0
            && !inode.gid.is_some_and(|gid| self.task.credentials.get().is_in_group(gid))
        {
            let doubt = inode.gid.map_or(self.unknown_owner(), |_| None);
            self.need(Rule::KeepSetgidBit, doubt, |image| {
                describe(image, node, "set the setgid bit on")
            });
        }
        self.machine.image.tree.set(node, Inode { mode: Some(mode), ..inode });
        self.check_next_start(node);
    }

    fn change_owner(&mut self, node: NodeId, uid: Option<u32>, gid: Option<u32>) {
        let (who, inode) = (self.task.credentials.get(), *self.machine.image.tree.inode(node));
        let own_uid = Some(who.user.filesystem);
        let gives_away = uid.is_some() && uid != own_uid;
        let joins_other_group =
            gid.is_some_and(|gid| !who.is_in_group(gid) && inode.gid != Some(gid));
        let is_own =
            inode.uid == own_uid || (inode.uid.is_none() && inode.origin == Origin::PerhapsMade);
        if (uid.is_some() || gid.is_some()) && (gives_away || joins_other_group || !is_own) {
            let is_sure = gives_away
                || inode.uid.is_some()
                || (joins_other_group && inode.origin == Origin::PerhapsMade);
            let doubt = if is_sure { None } else { self.unknown_owner() };
            let id = |id: Option<u32>| id.map(|id| id.to_string()).unwrap_or_default();
            let action = |image: &Image| {
                let path = image.tree.describe(node);
                let group = if gid.is_some() { ":" } else { "" };
                (
                    path.clone(),
                    format!("changed the owner of {path} to {}{group}{}", id(uid), id(gid)),
                )
            };
            if gives_away {
                self.need_surely(Rule::ChangeOwner, action)
            } else {
                self.need(Rule::ChangeOwner, doubt, action)
            }
        }
        // The kernel takes the setuid bit off as if by chmod.
        let loses_bit = inode.kind == Kind::File && inode.has_bit(SETUID);
        if loses_bit {
            self.check_owner(node, Rule::ActAsOwner, "changed the owner of the setuid file");
        }
        if is_setgid_program(&inode) {
            self.check_owner(node, Rule::OwnMarkedFile, "changed the owner of the setgid file");
        }
        let tree = &self.machine.image.tree;
        let is_output = [&b"stdout"[..], b"stderr", b"1", b"2"].contains(&tree.name(node));
        if is_output && matches!(tree.zone(node), Zone::Devices | Zone::Proc) {
            self.machine.run.pipe_owner = uid.or(self.machine.run.pipe_owner);
        }
        let mode = inode.mode.map(|mode| if loses_bit { mode & !SETUID } else { mode });
        let origin = if inode.origin == Origin::Unknown { Origin::Found } else { inode.origin };
        let changed =
            Inode { origin, uid: uid.or(inode.uid), gid: gid.or(inode.gid), mode, ..inode };
        self.machine.image.tree.set(node, changed);
        self.check_next_start(node);
    }

    /// For a pipe, a socket or a file whose name is not known.
    pub(super) fn change_owner_of_nameless(&mut self, naming: Naming) {
        let who = self.task.credentials.get();
        let [uid, gid] = [0, 1].map(|offset| self.argument(naming.next() + offset).id());
        if self.argument(0).note().is_some_and(|note| note.starts_with(b"pipe:")) {
            self.machine.run.pipe_owner = uid.or(self.machine.run.pipe_owner);
        }
        let action = |_: &Image| (String::new(), "changed the owner of an open descriptor".into());
        if uid.is_some_and(|uid| uid != who.user.filesystem) {
            self.need_surely(Rule::ChangeOwner, action);
        } else if gid.is_some_and(|gid| !who.is_in_group(gid)) {
            self.need(Rule::ChangeOwner, None, action);
        }
    }

    /// Whoever may write a file may set its times to now; any other time is the owner's to set.
    fn change_times(&mut self, node: NodeId, times: Value<'_>) {
        let is_now =
            |time: Value<'_>| time.is("UTIME_NOW") || time.field("tv_nsec").is("UTIME_NOW");
        let owner = self.machine.image.tree.inode(node).uid;
        let is_touch =
            times.is_null() || (times.0.starts_with(b"[") && times.members().all(is_now));
        if !is_touch {
            self.check_owner(node, Rule::ActAsOwner, "set the times of");
        } else if owner != Some(self.task.credentials.get().user.filesystem) {
            self.check(node, Access::WRITE, "touched");
        }
    }

    pub(super) fn check_attribute(&mut self, node: NodeId, naming: Naming) {
        let name = self.argument(naming.next() + usize::from(naming.flags.is_some()));
        let rule = match &*name.string().unwrap_or_default() {
            b"security.capability" => Rule::SetFileCapabilities,
            b"security.selinux" => return self.check_owner(node, Rule::ActAsOwner, "labelled"),
            name if name.starts_with(b"security.SMACK") => Rule::ChangeMacPolicy,
            name if name.starts_with(b"security.") || name.starts_with(b"trusted.") => {
                Rule::TrustedAttribute
            }
            name if name.starts_with(b"system.") => {
                return self.check_owner(node, Rule::ActAsOwner, "changed the access list of");
            }
            _ => {
                let inode = self.machine.image.tree.inode(node);
                if inode.kind == Kind::Directory && inode.has_bit(STICKY) {
                    self.check_owner(node, Rule::OwnMarkedFile, "changed an attribute of");
                }
                return self.check(node, Access::WRITE, "changed an attribute of");
            }
        };
        self.need(rule, None, |image| {
            (image.tree.describe(node), format!("{}: {}", rule.act(), image.tree.describe(node)))
        });
    }
}
