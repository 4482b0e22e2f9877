//! Notes what a call wrote or relied on, for the writable paths.

use super::Step;
use super::actors::Key;
use super::names::UNNAMED_FILE;
use crate::evidence::Verb;
use crate::evidence::ledger::Attempt;
use crate::evidence::signs::Sign;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, Zone};
use crate::evidence::writes::{Write, is_runtime_state, lasting_directory};
use crate::posture::Axis;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// To the directory's list of names.
    Entry,
    Content,
    /// To the owner, mode, times or attributes.
    Metadata,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    Rename,
    Link,
}

/// Why the workload checked a directory, as far as the call shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Unknown,
    Write,
}

impl Step<'_, '_> {
    /// Programs look at empty folders under /etc and /usr for plug-ins and settings, not to write there.
    pub(super) fn note_check(&mut self, node: NodeId, intent: Intent) {
        let (place, call, tree) = (self.place, self.call.syscall, &self.machine.image.tree);
        let inode = tree.inode(node);
        let is_empty = (inode.origin, inode.kind) == (Origin::Listed, Kind::Directory)
            && !tree.is_marked(node, Mark::HoldsListed);
        let zone = tree.zone(node);
        if is_empty && (zone == Zone::Ordinary || (zone == Zone::System && intent == Intent::Write))
        {
            let cite = || place.cite(Some(call), tree.describe(node));
            self.machine.ledger.life.checked_directories.note(tree, Some(node), cite);
        }
    }

    pub(super) fn failed_write(&mut self, node: NodeId) {
        if matches!(self.call.errno(), Some("EROFS" | "EACCES" | "EPERM")) {
            self.note_change(node, Change::Content);
        }
        let tree = &self.machine.image.tree;
        if let Some(errno) = self.call.errno().filter(|errno| *errno != "EEXIST")
            && !matches!(tree.zone(node), Zone::Devices | Zone::Proc | Zone::Cache)
        {
            let attempt = Attempt::Write(tree.describe(lasting_directory(tree, tree.parent(node))));
            let citation = self.cite(tree.describe(node));
            self.machine.ledger.failure(attempt, errno, citation);
        }
    }

    /// For a call that wrote nothing, but would answer otherwise on a read-only mount.
    pub(super) fn note_probe(&mut self, place: NodeId, attempt: fn(String) -> Attempt) {
        self.note_check(place, Intent::Write);
        let tree = &self.machine.image.tree;
        if matches!(tree.zone(place), Zone::Ordinary | Zone::System) {
            let attempt = attempt(tree.describe(lasting_directory(tree, place)));
            let citation = self.cite(tree.describe(place));
            self.machine.ledger.failure(attempt, "", citation);
        }
    }

    /// Notes that the workload found or removed a file.
    /// Pid files, locks and sockets are skipped, since it does not need old ones.
    pub(super) fn note_presence(&mut self, node: NodeId) {
        if !is_runtime_state(self.machine.image.tree.name(node)) {
            self.note_use(node);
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
    pub(super) fn note_span(&mut self, from: NodeId, to: NodeId, span: Span) {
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
        // A writable root or /var is too high a price where a program can copy what it cannot rename.
        let is_from_var_tmp = tree.ancestors(ends[0]).any(|above| {
            (tree.name(above), tree.name(parent)) == (b"tmp", b"var")
                && tree.parent(above) == parent
        });
        let can_copy = (parent == NodeId::ROOT || is_from_var_tmp)
            && !ends.contains(&parent)
            && tree.inode(to).kind == Kind::File
            && span == Span::Rename;
        let is_mv =
            self.task.process.program.get().is_some_and(|program| tree.name(program) == b"mv");
        if can_copy && is_mv {
            return self.sign(Sign::CopiedMove);
        }
        let (place, call, writer) = (self.place, self.call.syscall, self.writer());
        let writes = &mut self.machine.ledger.writes;
        if can_copy {
            writes.add_copied_move(tree, ends[1], from, to);
        } else {
            let write =
                Write { directory: parent, is_sure: true, target: parent, file: to, writer };
            writes.add_move(tree, &write, from, || place.cite(Some(call), tree.describe(to)));
        }
    }

    fn writer(&self) -> Option<u32> {
        self.machine.run.is_first_user_known.then(|| self.task.credentials.get().user.filesystem)
    }

    pub(super) fn note_write(&mut self, node: NodeId, change: Change) {
        self.machine.files_to_move =
            self.machine.files_to_move.saturating_add(ALLOWANCE_FOR_A_WRITE);
        self.note_change(node, change);
        let tree = &mut self.machine.image.tree;
        let inode = *tree.inode(node);
        match tree.zone(node) {
            Zone::Unplaced => return self.sign(Sign::UnplacedWrite),
            Zone::Cache => return self.note_cache_write(node),
            Zone::Proc => return,
            Zone::Devices if change == Change::Entry => return self.note_device_entry(node),
            Zone::Devices => return,
            _ => {}
        }
        let is_directory = inode.kind == Kind::Directory || tree.children(node).next().is_some();
        // A file of unknown kind may turn out to be a directory.
        // Treating it as a file would grant its parent.
        let may_be_directory =
            is_directory || (inode.kind, inode.origin) == (Kind::Unknown, Origin::Found);
        let changed =
            if change == Change::Metadata && may_be_directory { node } else { tree.parent(node) };
        let directory = lasting_directory(tree, changed);
        let is_in_place = change != Change::Entry
            && directory == changed
            && matches!(inode.origin, Origin::Listed | Origin::Found);
        if change != Change::Metadata {
            // Call `tree.set` even if the inode is unchanged, so that the file is checked when the run ends.
            let is_nameless = inode.origin == Origin::Removed || tree.name(node) == UNNAMED_FILE;
            let is_file = change == Change::Content && inode.kind == Kind::Unknown && !is_nameless;
            tree.set(node, Inode { kind: if is_file { Kind::File } else { inode.kind }, ..inode });
            tree.mark(node, Mark::Written);
        }
        tree.mark(directory, Mark::Used);
        let target = if is_in_place { node } else { directory };
        let is_sure = directory != node || is_directory;
        self.log_write(Write { directory, is_sure, target, file: node, writer: self.writer() });
    }

    fn log_write(&mut self, write: Write) {
        self.note_act(Verb::Writes, Key::File(write.directory), |tree| {
            (tree.describe(write.directory), tree.describe(write.file))
        });
        let (place, call) = (self.place, self.call.syscall);
        let tree = &self.machine.image.tree;
        self.machine
            .ledger
            .writes
            .add(tree, &write, || place.cite(Some(call), tree.describe(write.file)));
    }

    fn note_device_entry(&mut self, node: NodeId) {
        let text = "It adds or removes files in /dev, which needs no grant: runtimes mount it writable, for root.";
        let citation = self.cite(self.machine.image.tree.describe(node));
        self.machine.ledger.remark(Some(Axis::Filesystem), text.into(), citation);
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

pub const ALLOWANCE_FOR_A_WRITE: usize = 64;
