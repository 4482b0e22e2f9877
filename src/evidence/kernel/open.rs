//! `open` and its kin.

use rustc_hash::FxHashMap;

use super::Step;
use super::descriptor_table::Opened;
use super::effects::Change;
use super::names::{Named, UNNAMED_FILE, noted_path};
use super::operation::{FileOperation, Naming};
use super::permissions::Access;
use crate::catalog::Capability;
use crate::evidence::rules::Rule;
use crate::evidence::signs::Sign;
use crate::evidence::strace::line::split_while;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, STICKY, Zone};

const O_ACCMODE: u64 = 0o3;
const O_WRONLY: u64 = 0o1;
const O_CREAT: u64 = 0o100;
const O_EXCL: u64 = 0o200;
const O_TRUNC: u64 = 0o1000;
const O_APPEND: u64 = 0o2000;
const O_DIRECTORY: u64 = 0o20_0000;
const O_NOFOLLOW: u64 = 0o40_0000;
const O_NOATIME: u64 = 0o100_0000;
const O_CLOEXEC: u64 = 0o200_0000;
const O_PATH: u64 = 0o1000_0000;
const O_TMPFILE: u64 = 0o2000_0000;

const MOST_SPELLINGS: usize = 256;
const MOST_SPELLING_BYTES: usize = 256;

/// A workload opens all its files in the same few ways.
#[derive(Default)]
pub struct OpenFlags(FxHashMap<Box<[u8]>, u64>);

impl OpenFlags {
    /// Only the names at its start count, so that text which broke into the line cannot add a flag.
    fn of(&mut self, how: Value<'_>) -> u64 {
        if let Some(bits) = self.0.get(how.0) {
            return *bits;
        }
        let names = split_while(how.0, |byte| matches!(byte, b'A'..=b'Z' | b'_' | b'|')).0;
        let bits = how.number().map_or_else(|| Value(names).bits(), |bits| bits as u64);
        if self.0.len() < MOST_SPELLINGS && how.0.len() < MOST_SPELLING_BYTES {
            self.0.insert(how.0.into(), bits);
        }
        bits
    }
}

impl Step<'_, '_> {
    pub(super) fn open(&mut self, operation: FileOperation, naming: Naming) {
        let how = self.argument(naming.next());
        let known = &mut self.machine.open_flags;
        let (flags, mode) = match operation {
            FileOperation::Create => (O_WRONLY | O_CREAT | O_TRUNC, how),
            _ if how.0.starts_with(b"{") => (known.of(how.field("flags")), how.field("mode")),
            _ => (known.of(how), self.argument(naming.next() + 1)),
        };
        let access = match flags & O_ACCMODE {
            _ if flags & O_PATH != 0 => Access(0),
            0 if flags & O_TRUNC == 0 => Access::READ,
            O_WRONLY => Access::WRITE,
            _ => Access::READ_AND_WRITE,
        };
        let may_write = access.includes(Access::WRITE) || flags & O_CREAT != 0;
        let Some(result) = self.call.result() else {
            let is_refused = matches!(self.call.errno(), Some("EACCES" | "EPERM"));
            match (may_write || is_refused).then(|| self.resolve(naming)).flatten() {
                Some(named) if may_write => self.failed_write(named.node),
                Some(named) => self.note_read(named.node),
                None if self.call.errno() == Some("ENOENT") => self.note_missing(naming),
                None => {}
            }
            return;
        };
        let follows = flags & (O_NOFOLLOW | O_EXCL) == 0;
        let Some(mut named) = self.opened_file(Naming { follows, ..naming }, result, may_write)
        else {
            return result.id().into_iter().for_each(|descriptor| self.task.close(descriptor));
        };
        self.search(named);
        if flags & O_TMPFILE != 0 {
            named.node = self.machine.image.tree.child(named.node, UNNAMED_FILE, true);
        }
        let node = named.node;
        self.note_opened(node);
        if access == Access::READ {
            self.note_load(node);
        }
        if access.includes(Access::READ) && flags & O_TRUNC == 0 && flags & O_DIRECTORY == 0 {
            self.note_read(node);
        }
        if let Some(descriptor) = result.id() {
            self.task.open(descriptor, Opened::File(node), flags & O_CLOEXEC != 0);
        }
        match self.machine.image.tree.zone(node) {
            Zone::Devices | Zone::Proc | Zone::Sys => {
                if access.includes(Access::WRITE) {
                    self.note_change(node, Change::Content);
                }
                self.open_kernel_file(node, access)
            }
            _ if flags & O_TMPFILE != 0 => {
                self.create(node, Kind::Unknown, mode.number());
            }
            _ if flags & O_CREAT != 0 && self.is_new(node, flags) => {
                if flags & O_EXCL != 0 {
                    self.machine.image.tree.mark(node, Mark::Relinked);
                }
                self.create(node, Kind::File, mode.number())
            }
            _ => self.open_existing(node, access, flags),
        }
    }

    /// The file behind a new descriptor; none for a pipe or socket reached through a link.
    fn opened_file(&mut self, naming: Naming, result: Value<'_>, may_write: bool) -> Option<Named> {
        let given = self.resolve(naming);
        let path = self.argument(naming.next() - 1);
        let Some(real) = noted_path(result) else {
            if self.is_unreadable(path) {
                self.sign(if may_write { Sign::UnreadableWrite } else { Sign::UnreadablePath });
            }
            if let Some(note) = result.note() {
                if note.starts_with(b"pipe:") {
                    self.reopen_pipe();
                }
                given.inspect(|link| self.note_link(link.node));
                return None;
            }
            return given;
        };
        let tree = &mut self.machine.image.tree;
        let is_same = path.0.get(1..path.0.len().saturating_sub(1)) == Some(&real)
            && self.task.folders.get().root == NodeId::ROOT;
        // Ignore where paths such as /dev/stdout lead, since that depends on how the recording was made.
        let is_from_runtime =
            given.is_some_and(|given| matches!(tree.zone(given.node), Zone::Devices | Zone::Proc));
        if is_same || is_from_runtime {
            return given;
        }
        let node = tree.walk(NodeId::ROOT, NodeId::ROOT, &real, false);
        let Some(given) = given else { return Some(Named { node, from: NodeId::ROOT }) };
        // The kernel calls an O_TMPFILE file `#inode`.
        if tree.parent(node) == given.node && tree.name(node).starts_with(b"#") {
            return Some(given);
        }
        if tree.name(given.node) != tree.name(node) {
            self.note_link(given.node);
        } else if given.node != node {
            self.learn_link(given.node, node, naming.follows);
        }
        Some(Named { node, ..given })
    }

    /// An entry point often gives its output to the service's user, and root then opens it again.
    fn reopen_pipe(&mut self) {
        let is_root = self.task.credentials.get().user.filesystem == 0;
        if let Some(owner) = self.machine.run.pipe_owner.filter(|owner| is_root && *owner != 0) {
            let doubt = Some("a run without it: this may be another pipe than the one given away");
            self.need(Rule::IndirectWrite, doubt, |_| {
                (String::new(), format!("opened a pipe after giving one to uid {owner}"))
            });
        }
    }

    /// Marks a path that turned out to be a symlink as used, since an empty mount would hide it.
    pub(super) fn note_link(&mut self, node: NodeId) {
        let tree = &mut self.machine.image.tree;
        if tree.inode(node).origin == Origin::Unknown {
            tree.mark(node, Mark::Used);
        }
    }

    /// Whether an open with `O_CREAT` made the file.
    fn is_new(&self, node: NodeId, flags: u64) -> bool {
        let tree = &self.machine.image.tree;
        // Shared temporary directories start out empty.
        let is_temporary = tree.inode(node).origin == Origin::Unknown
            && tree.inode(tree.parent(node)).has_bit(STICKY);
        flags & O_EXCL != 0 || tree.is_absent(node) || is_temporary
    }

    fn open_existing(&mut self, node: NodeId, access: Access, flags: u64) {
        let inode = *self.machine.image.tree.inode(node);
        if access.includes(Access::WRITE) && (flags & O_APPEND == 0 || flags & O_TRUNC != 0) {
            self.note_erasure(node);
        }
        if flags & O_CREAT != 0 && inode.origin == Origin::Unknown {
            self.check(node, Access::WRITE, "created or opened");
            let perhaps = Inode { origin: Origin::PerhapsMade, kind: Kind::File, ..inode };
            self.machine.image.tree.set(node, perhaps);
            return self.note_write(node, Change::Entry);
        }
        let writes = access.includes(Access::WRITE);
        self.check(
            node,
            access,
            if writes { "opened {} for writing" } else { "opened {} for reading" },
        );
        if flags & O_NOATIME != 0 {
            self.check_owner(node, Rule::ActAsOwner, "opened {} with O_NOATIME");
        }
        // The workload does not depend on an existing file if it would create it anyway and never
        // reads the old content.
        if flags & O_CREAT == 0 || (access.includes(Access::READ) && flags & O_TRUNC == 0) {
            self.note_use(node);
        }
        let tree = &mut self.machine.image.tree;
        if access.includes(Access::READ) {
            tree.mark(node, Mark::Read);
            if inode.mode.is_none() && self.task.credentials.get().holds(Capability::DacOverride) {
                tree.mark(node, Mark::ReadWithPrivilege);
            }
            let signs = &mut self.machine.ledger.signs;
            signs.has_opened_library =
                signs.has_opened_library || tree.name(node).starts_with(b"libc.so");
        }
        if writes && inode.kind != Kind::Special {
            self.note_write(
                node,
                if flags & O_CREAT == 0 { Change::Content } else { Change::Entry },
            );
        }
    }
}
