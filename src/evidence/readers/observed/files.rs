//! Files that were run, read and written.

use super::Observed;
use crate::evidence::ledger::{Place, bounded_entry};
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, Zone};
use crate::evidence::writes::{Write, lasting_directory};
use crate::posture::Axis;

const WRITING_FLAGS: [&str; 4] = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC"];

impl Observed<'_> {
    pub fn is_writing_flag(flag: &str) -> bool {
        WRITING_FLAGS.contains(&flag)
    }

    /// For a recorder that sees every `open`, and no other call on files.
    pub fn covers_opens(&mut self) {
        self.covers(Axis::Filesystem);
        let what =
            "shows the files that were opened, but no directory made and no file moved or removed";
        self.gap(
            what,
            "State such paths under `needs.writable_paths`, or add a trace: RECORD.",
            &[],
        );
    }

    pub fn ran(&mut self, path: &str, place: Place<'_>) {
        let Ok(program) = path.parse() else { return };
        let node = self.tree.locate(path.as_bytes());
        self.tree.mark(node, Mark::Run);
        self.behavior.life.has_unlisted_code = true;
        if let Some(seen) = bounded_entry(&mut self.behavior.life.programs, program) {
            seen.note(true, || place.cite(None, path.into()));
        }
    }

    pub fn read(&mut self, path: &str) {
        if path.starts_with('/') {
            let node = self.tree.locate(path.as_bytes());
            self.tree.mark(node, Mark::Read);
            if !self.tree.is_marked(node, Mark::Written) {
                self.tree.mark(node, Mark::Used);
            }
        }
    }

    /// The file was made, changed or removed.
    pub fn wrote(&mut self, path: &str, place: Place<'_>) {
        if !path.starts_with('/') {
            let remedy =
                "State its directory under `needs.writable_paths`, or add a trace: RECORD.";
            return self.gap(
                "has a write to a file whose full path it does not give",
                remedy,
                &[Axis::Filesystem],
            );
        }
        let file = self.tree.locate(path.as_bytes());
        if self.takes_a_grant(file) {
            // No recorder says whether the file was still there at the end, or how it was made.
            [Mark::Written, Mark::Left, Mark::Relinked]
                .into_iter()
                .for_each(|mark| self.tree.mark(file, mark));
            let write = write_in(lasting_directory(self.tree, self.tree.parent(file)), file);
            self.writes.add(self.tree, &write, || place.cite(None, self.tree.describe(file)));
        }
    }

    pub fn made_directory(&mut self, path: &str, place: Place<'_>) {
        self.wrote(path, place);
        let node = self.tree.locate(path.as_bytes());
        if self.tree.inode(node).origin == Origin::Unknown {
            self.tree.set(
                node,
                Inode { origin: Origin::Made, kind: Kind::Directory, ..Inode::default() },
            );
        }
    }

    /// A rename or link works only within one mount.
    pub fn moved(&mut self, from: &str, to: &str, place: Place<'_>) {
        let [from, to] = [from, to].map(|path| self.tree.locate(path.as_bytes()));
        let tree = &*self.tree;
        let [start, end] = [from, to].map(|file| lasting_directory(tree, tree.parent(file)));
        let common = tree.ancestors(start).find(|above| tree.ancestors(end).any(|id| id == *above));
        if let Some(parent) =
            common.filter(|_| start != end && self.takes_a_grant(from) && self.takes_a_grant(to))
        {
            self.writes.add_move(tree, &write_in(parent, to), from, || {
                place.cite(None, tree.describe(to))
            });
        }
    }

    /// A recorder that resolves a link to a pipe, as a log's to stdout, may give `/` for it.
    fn takes_a_grant(&self, file: NodeId) -> bool {
        file != NodeId::ROOT
            && matches!(self.tree.zone(file), Zone::Ordinary | Zone::System)
            && self.tree.inode(file).kind != Kind::Special
    }
}

fn write_in(directory: NodeId, file: NodeId) -> Write {
    Write { directory, is_sure: true, target: directory, file, writer: None }
}
