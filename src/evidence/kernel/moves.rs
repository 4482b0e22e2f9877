//! Renames and hard links.

use super::attributes::is_setgid_program;
use super::effects::{Change, Span};
use super::permissions::{Access, INDIRECT};
use super::{Machine, Step};
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, SETUID};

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
