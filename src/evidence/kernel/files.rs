//! Calls that create, move and remove files, or change directory.

use super::attributes::is_setgid_program;
use super::effects::{Change, Intent, Span};
use super::names::Named;
use super::operation::{FileOperation, Naming};
use super::permissions::{Access, INDIRECT};
use super::task::edit;
use super::{Machine, Step};
use crate::evidence::Verb;
use crate::evidence::ledger::Attempt;
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, SETGID, SETUID};

impl Step<'_, '_> {
    pub(super) fn file(&mut self, operation: FileOperation, naming: Naming) {
        use FileOperation::*;
        if matches!(operation, Open | Execute | Stat | Look) && self.call.errno() == Some("ENOENT")
        {
            self.note_search(naming, operation == Execute);
        }
        match operation {
            Open | Create => self.open(operation, naming),
            Execute => self.execute(naming),
            ChangeRoot | ChangeDirectory => self.change_folder(naming, operation == ChangeRoot),
            Stat | Look | ReadLink if !self.call.succeeded() => {}
            Stat | Look => self.look(naming, operation == Stat),
            ReadLink => self.read_link(naming),
            _ => self.change(operation, naming),
        }
    }

    fn change(&mut self, operation: FileOperation, naming: Naming) {
        use FileOperation::*;
        let Some(named) = self.resolve_for_change(naming) else {
            if operation == ChangeOwner && self.call.succeeded() {
                self.change_owner_of_nameless(naming);
            }
            return;
        };
        let (node, next) = (named.node, self.argument(naming.next()));
        if operation == MakeNode && super::attributes::is_device(next.bits()) {
            self.need_plainly(Rule::MakeDevice, None);
        }
        if !self.call.succeeded() {
            return self.failed_change(operation, node, naming);
        }
        self.search(named);
        match operation {
            MakeDirectory => self.create(node, Kind::Directory, next.number()),
            MakeNode => {
                self.create(node, Kind::Special, Some(next.bits() as i64));
                if super::attributes::is_fifo(next.bits()) {
                    self.note_meeting_point(node);
                }
            }
            MakeSymlink => {
                let target = self.argument(0).string().unwrap_or_default();
                // Whatever serves this folder would hand the target out.
                if let Some(named) =
                    self.glance(self.argument(0), true).filter(|_| target.starts_with(b"/"))
                {
                    self.note_read(named.node);
                }
                let kind = self.machine.image.tree.link_to(&target);
                self.create(node, kind, Some(0o777));
            }
            Remove => {
                self.check_removal(node);
                self.note_presence(node);
                self.note_erasure(node);
                self.note_write(node, Change::Entry);
                self.machine.remove_name(node);
            }
            Rename(to) | Link(to) => {
                let Some(to) = self.resolve_for_change(to) else { return };
                self.search(to);
                self.note_read(node);
                for end in [node, to.node] {
                    self.machine.image.tree.mark(end, Mark::Relinked);
                }
                if matches!(operation, Rename(_)) {
                    self.rename(node, to.node)
                } else {
                    self.link(node, to.node)
                }
            }
            Truncate => {
                self.check(node, Access::WRITE, "truncated");
                self.note_erasure(node);
                self.note_write(node, Change::Content);
            }
            _ => {
                let is_directory = self.machine.image.tree.inode(node).kind == Kind::Directory;
                if operation == ChangeMode && is_setuid(next.number()) && !is_directory {
                    self.note_file_act(Verb::MakesSetuid, node);
                }
                self.change_metadata(operation, node, naming)
            }
        }
    }

    /// A socket or a FIFO, where other programs come to find the workload.
    pub(super) fn note_meeting_point(&mut self, node: NodeId) {
        let citation = self.cite(String::new());
        self.machine.ledger.life.sockets.note(&self.machine.image.tree, Some(node), || citation);
    }

    fn resolve_for_change(&mut self, naming: Naming) -> Option<Named> {
        if naming.path.is_some_and(|path| self.is_unreadable(self.argument(path.into()))) {
            self.sign(Sign::UnreadableWrite);
        }
        self.resolve(naming)
    }

    fn failed_change(&mut self, operation: FileOperation, node: NodeId, naming: Naming) {
        use FileOperation::*;
        match (self.call.errno(), operation) {
            (Some("EPERM"), ChangeOwner) => self.need_plainly(Rule::ChangeOwner, None),
            (Some("EPERM"), ChangeMode | ChangeTimes) => self.need_plainly(Rule::ActAsOwner, None),
            (Some("EPERM"), ChangeAttribute) => self.check_attribute(node, naming),
            (Some("EEXIST"), _) => {
                self.note_found(node);
                self.note_check(node, Intent::Write);
            }
            (Some("ENOENT"), Remove) => {
                self.note_probe(self.machine.image.tree.parent(node), Attempt::Removal)
            }
            (Some("EROFS" | "EACCES" | "EPERM"), _) => self.failed_write(node),
            _ => {}
        }
    }

    pub(super) fn create(&mut self, node: NodeId, kind: Kind, mode: Option<i64>) {
        self.check_entry(node, "created a file in");
        if kind == Kind::File && is_setuid(mode) {
            self.note_file_act(Verb::MakesSetuid, node);
        }
        let (who, umask) = (self.task.credentials.get(), self.task.folders.get().umask);
        let tree = &mut self.machine.image.tree;
        let directory = *tree.inode(tree.parent(node));
        let inherits_group = directory.has_bit(SETGID);
        let inherited_bit = if inherits_group && kind == Kind::Directory { SETGID } else { 0 };
        let inode = Inode {
            origin: Origin::Made,
            kind,
            uid: Some(who.user.filesystem),
            gid: if inherits_group { directory.gid } else { Some(who.group.filesystem) },
            mode: mode.map(|mode| mode as u16 & 0o7777 & !umask | inherited_bit),
        };
        tree.set(node, inode);
        if !matches!(kind, Kind::File | Kind::Directory) {
            tree.mark(node, Mark::Relinked);
        }
        self.note_write(node, Change::Entry);
    }

    fn change_folder(&mut self, naming: Naming, is_root: bool) {
        if is_root {
            self.need_plainly(Rule::ChangeRoot, None);
        }
        if !self.call.succeeded() {
            return;
        }
        let named = self.resolve(naming).unwrap_or(Named::directly(NodeId::NOWHERE));
        if self.task.is_set_up.get() && is_root {
            return self.enter_container();
        }
        if !self.task.is_set_up.get() {
            self.search(named);
            self.check(named.node, Access::SEARCH, "entered");
            self.note_use(named.node);
        }
        if is_root {
            self.machine.image.tree.mark(named.node, Mark::Chroot);
        }
        self.machine.run.has_changed_cwd = true;
        edit(&self.task.folders, |folders| {
            *if is_root { &mut folders.root } else { &mut folders.cwd } = named.node
        });
    }

    pub(super) fn enter_container(&mut self) {
        edit(&self.task.folders, |folders| {
            (folders.cwd, folders.is_in_container) = (NodeId::ROOT, true)
        });
    }
}

fn is_setuid(mode: Option<i64>) -> bool {
    mode.is_some_and(|mode| mode & i64::from(SETUID) != 0)
}

impl Machine<'_> {
    /// A descriptor may outlive the name, and the file keeps its owner and mode.
    pub(super) fn remove_name(&mut self, node: NodeId) {
        let kept = *self.image.tree.inode(node);
        self.image.tree.set(node, Inode { origin: Origin::Removed, kind: Kind::Unknown, ..kept });
    }

    /// What was made while the first user was taken for root is that user's.
    pub(super) fn reassign_made_files(&mut self, uid: u32, gid: u32) {
        let tree = &mut self.image.tree;
        for node in tree.changed() {
            let inode = *tree.inode(node);
            if inode.origin == Origin::Made && inode.uid == Some(0) {
                tree.set(node, Inode { uid: Some(uid), gid: Some(gid), ..inode });
            }
        }
    }
}

/// A budget for moving the files of renamed directories one by one, which is exact but slow.
/// Each write adds to it, so the cost stays proportional to the trace.
pub const FIRST_ALLOWANCE: usize = 100_000;

impl Step<'_, '_> {
    pub(super) fn rename(&mut self, from: NodeId, to: NodeId) {
        self.check_removal(from);
        let tree = &self.machine.image.tree;
        let (moved, replaced) = (*tree.inode(from), *tree.inode(to));
        let changes_parent = tree.parent(from) != tree.parent(to);
        if matches!(replaced.origin, Origin::Unknown | Origin::Removed) {
            self.check_entry(to, "moved a file into");
        } else {
            self.check_removal(to);
        }
        if moved.kind == Kind::Directory && changes_parent {
            self.check(from, Access::WRITE, "moved");
        }
        if replaced.kind == Kind::Directory
            && changes_parent
            && self.argument(4).has("RENAME_EXCHANGE")
        {
            self.check_by(INDIRECT, to, Access::WRITE, "moved");
        }
        self.note_use(from);
        self.note_write(from, Change::Entry);
        let (from, to) = self.carry(from, to);
        if self.argument(4).has("RENAME_EXCHANGE") {
            self.machine.image.tree.set(from, replaced);
        }
        self.note_write(to, Change::Entry);
        self.note_span(from, to, Span::Rename);
    }

    pub(super) fn link(&mut self, from: NodeId, to: NodeId) {
        let inode = *self.machine.image.tree.inode(from);
        if self.argument(4).has("AT_EMPTY_PATH") {
            self.need_plainly(
                Rule::LinkDescriptor,
                Some(
                    "the kernel's version: from 6.10 on, a process may link what it opened itself",
                ),
            );
        }
        // With fs.protected_hardlinks, others may link only plain files that they can read and write.
        if inode.has_bit(SETUID) || !matches!(inode.kind, Kind::File | Kind::Unknown) {
            self.check_owner(from, Rule::ActAsOwner, "made a hard link to");
        } else if inode.uid != Some(self.task.credentials.get().user.filesystem) {
            if is_setgid_program(&inode) {
                self.check_owner(from, Rule::OwnMarkedFile, "made a hard link to");
            } else {
                self.check(from, Access::READ_AND_WRITE, "made a hard link to");
            }
        }
        self.check_entry(to, "created a file in");
        self.note_use(from);
        let kind = if inode.kind == Kind::Unknown { Kind::File } else { inode.kind };
        self.machine.image.tree.set(to, Inode { origin: Origin::Made, kind, ..inode });
        self.note_write(to, Change::Entry);
        self.note_span(from, to, Span::Link);
    }

    /// Returns the two ends, whose nodes may have changed places.
    fn carry(&mut self, from: NodeId, to: NodeId) -> (NodeId, NodeId) {
        let Machine { image, files_to_move, .. } = &mut *self.machine;
        let tree = &mut image.tree;
        if tree.ancestors(to).any(|above| above == from) {
            return (from, to);
        }
        let count = tree.descendants(from).take(files_to_move.saturating_add(1)).count();
        let is_affordable = count <= *files_to_move;
        *files_to_move = files_to_move.saturating_sub(count);
        if is_affordable {
            self.machine.move_files(from, to);
            return (from, to);
        }
        let moved = *tree.inode(from);
        let (from, to, origin) = if tree.swap_names(from, to) {
            (to, from, Origin::Made)
        } else {
            // What it holds is unknown from here on, and so must be kept.
            tree.mark(to, Mark::Left);
            self.sign(Sign::ManyMoves);
            (from, to, Origin::PerhapsMade)
        };
        self.machine.image.tree.set(to, Inode { origin, ..moved });
        self.machine.remove_name(from);
        (from, to)
    }
}

impl Machine<'_> {
    fn move_files(&mut self, from: NodeId, to: NodeId) {
        let mut waiting = vec![(from, to)];
        while let Some((from, to)) = waiting.pop() {
            let tree = &mut self.image.tree;
            let inode = *tree.inode(from);
            let is_there = |child: &NodeId| {
                !matches!(tree.inode(*child).origin, Origin::Unknown | Origin::Removed)
            };
            for child in tree.children(from).filter(is_there).collect::<Vec<_>>() {
                let name = tree.name(child).to_vec();
                waiting.push((child, tree.child(to, &name, true)));
            }
            if tree.is_marked(from, Mark::Written) {
                tree.mark(to, Mark::Written);
            }
            tree.set(to, Inode { origin: Origin::Made, ..inode });
            self.remove_name(from);
        }
    }
}
