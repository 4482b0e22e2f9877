//! Notes what a call wrote or relied on, for the writable paths.

use super::Step;
use crate::evidence::coverage::Sign;
use crate::evidence::ledger::Attempt;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, Zone};
use crate::evidence::writes::{Write, lasting_directory};
use crate::posture::Axis;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// To the directory's list of names.
    Entry,
    Content,
    /// To the owner, mode, times or attributes.
    Metadata,
}

impl Step<'_, '_> {
    pub(super) fn failed_write(&mut self, node: NodeId) {
        let tree = &self.machine.image.tree;
        if let Some(errno) = self.call.errno().filter(|errno| *errno != "EEXIST")
            && !matches!(tree.zone(node), Zone::Devices | Zone::Proc | Zone::Cache)
        {
            let attempt = Attempt::Write(tree.describe(lasting_directory(tree, tree.parent(node))));
            let citation = self.cite(tree.describe(node));
            self.machine.ledger.failure(attempt, errno, citation);
        }
    }

    pub(super) fn note_found(&mut self, node: NodeId) {
        let tree = &mut self.machine.image.tree;
        if tree.inode(node).origin == Origin::Unknown {
            tree.set(node, Inode { origin: Origin::Found, ..Inode::default() });
        }
    }

    /// The workload relied on a file. Unless it made it, the file came with the image.
    pub(super) fn note_use(&mut self, node: NodeId) {
        self.note_found(node);
        let tree = &mut self.machine.image.tree;
        let is_own = |id| {
            matches!(tree.inode(id).origin, Origin::Made | Origin::PerhapsMade | Origin::Removed)
        };
        if !is_own(node) && !is_own(tree.parent(node)) && !tree.is_folded(node) {
            tree.mark(node, Mark::Used);
        }
    }

    /// A rename or link works only within one mount, so both ends must lie in one grant.
    pub(super) fn note_span(&mut self, from: NodeId, to: NodeId) {
        let tree = &self.machine.image.tree;
        let ends = [from, to].map(|end| lasting_directory(tree, tree.parent(end)));
        let is_granted = |end: NodeId| matches!(tree.zone(end), Zone::Ordinary | Zone::System);
        let common = tree
            .ancestors(ends[0])
            .find(|above| tree.ancestors(ends[1]).any(|other| other == *above));
        let Some(parent) =
            common.filter(|_| ends[0] != ends[1] && is_granted(from) && is_granted(to))
        else {
            return;
        };
        // A writable root is too high a price where the program copies a file that it cannot rename.
        let is_mv =
            self.task.process.program.get().is_some_and(|program| tree.name(program) == b"mv");
        let is_file = tree.inode(to).kind == Kind::File;
        if parent == NodeId::ROOT && !ends.contains(&parent) && is_mv && is_file {
            self.sign(Sign::CopiedMove);
        } else {
            self.machine.ledger.writes.add_move(tree, parent, from, to);
            self.log_write(Write {
                directory: parent,
                target: parent,
                file: to,
                writer: self.writer(),
            });
        }
    }

    fn writer(&self) -> Option<u32> {
        self.machine.run.is_first_user_known.then(|| self.task.credentials.get().user.filesystem)
    }

    pub(super) fn note_write(&mut self, node: NodeId, change: Change) {
        let tree = &mut self.machine.image.tree;
        let inode = *tree.inode(node);
        match tree.zone(node) {
            Zone::Unplaced => return self.sign(Sign::UnplacedWrite),
            Zone::Cache => return self.note_cache_write(node),
            Zone::Proc => return,
            Zone::Devices if change != Change::Entry => return,
            _ => {}
        }
        let is_directory = inode.kind == Kind::Directory || tree.children(node).next().is_some();
        let changed =
            if change == Change::Metadata && is_directory { node } else { tree.parent(node) };
        let directory = lasting_directory(tree, changed);
        let is_in_place = change != Change::Entry
            && directory == changed
            && matches!(inode.origin, Origin::Listed | Origin::Found);
        if change != Change::Metadata {
            // Set even when nothing changes, so that the end of the run sees the file.
            let is_file = change == Change::Content && inode.kind == Kind::Unknown;
            tree.set(node, Inode { kind: if is_file { Kind::File } else { inode.kind }, ..inode });
            tree.mark(node, Mark::Written);
        }
        tree.mark(directory, Mark::Used);
        let target = if is_in_place { node } else { directory };
        self.log_write(Write { directory, target, file: node, writer: self.writer() });
    }

    fn log_write(&mut self, write: Write) {
        let (place, call) = (self.place, self.call.syscall);
        let tree = &self.machine.image.tree;
        self.machine
            .ledger
            .writes
            .add(tree, &write, || place.cite(Some(call), tree.describe(write.file)));
    }

    fn note_cache_write(&mut self, node: NodeId) {
        let tree = &self.machine.image.tree;
        let cache =
            tree.ancestors(node).take_while(|above| tree.zone(*above) == Zone::Cache).last();
        let name = String::from_utf8_lossy(tree.name(cache.unwrap_or(node)));
        let text = format!("Writes to {name} are left out: the workload runs without that cache.");
        let citation = self.cite(tree.describe(node));
        self.machine.ledger.remark(Some(Axis::Filesystem), text, citation);
    }
}
