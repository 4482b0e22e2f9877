//! Calls that open, create, move and remove files.

use super::names::{Named, noted_path};
use super::operation::{FileOperation, Naming};
use super::permissions::Access;
use super::task::{Opened, edit};
use super::{Machine, Step};
use crate::catalog::Capability;
use crate::evidence::coverage::Sign;
use crate::evidence::ledger::Attempt;
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, SETGID, SETUID, STICKY, Zone};
use crate::evidence::writes::{Write, lasting_directory};
use crate::posture::Axis;

/// What an `O_TMPFILE` file is called in its directory.
pub const UNNAMED_FILE: &[u8] = b"(unnamed)";

const O_ACCMODE: u64 = 0o3;
const O_WRONLY: u64 = 0o1;
const O_CREAT: u64 = 0o100;
const O_EXCL: u64 = 0o200;
const O_TRUNC: u64 = 0o1000;
const O_NOFOLLOW: u64 = 0o40_0000;
const O_NOATIME: u64 = 0o100_0000;
const O_CLOEXEC: u64 = 0o200_0000;
const O_PATH: u64 = 0o1000_0000;
const O_TMPFILE: u64 = 0o2000_0000;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// To the directory's list of names.
    Entry,
    Content,
    /// To the owner, mode, times or attributes.
    Metadata,
}

impl Step<'_, '_> {
    pub(super) fn file(&mut self, operation: FileOperation, naming: Naming) {
        use FileOperation::*;
        match operation {
            Open => {
                let how = self.argument(naming.next());
                let in_structure = how.0.starts_with(b"{");
                let (flags, mode) = if in_structure {
                    (how.field("flags"), how.field("mode"))
                } else {
                    (how, self.argument(naming.next() + 1))
                };
                self.open(naming, flags.bits(), mode);
            }
            Create => self.open(naming, O_WRONLY | O_CREAT | O_TRUNC, self.argument(1)),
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
        let Some(named) = self.resolve_for_change(naming) else { return };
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
            MakeNode => self.create(node, Kind::Special, Some(next.bits() as i64)),
            MakeSymlink => {
                let target = self.argument(0).string().unwrap_or_default();
                let kind = self.machine.image.tree.link_to(&target);
                self.create(node, kind, Some(0o777));
            }
            Remove => {
                self.check_removal(node);
                self.note_write(node, Change::Entry);
                self.machine
                    .image
                    .tree
                    .set(node, Inode { origin: Origin::Removed, ..Inode::default() });
            }
            Rename(to) | Link(to) => {
                let Some(to) = self.resolve_for_change(to) else { return };
                self.search(to);
                if matches!(operation, Rename(_)) {
                    self.rename(node, to.node)
                } else {
                    self.link(node, to.node)
                }
            }
            Truncate => {
                self.check(node, Access::WRITE, "truncated");
                self.note_write(node, Change::Content);
            }
            _ => self.change_metadata(operation, node, naming),
        }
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
            (Some("EEXIST"), _) => self.note_found(node),
            (Some("EROFS" | "EACCES" | "EPERM"), _) => self.failed_write(node),
            _ => {}
        }
    }

    fn failed_write(&mut self, node: NodeId) {
        let tree = &self.machine.image.tree;
        if let Some(errno) = self.call.errno().filter(|errno| *errno != "EEXIST")
            && !matches!(tree.zone(node), Zone::Devices | Zone::Proc | Zone::Cache)
        {
            let attempt = Attempt::Write(tree.describe(lasting_directory(tree, tree.parent(node))));
            let citation = self.cite(tree.describe(node));
            self.machine.ledger.failure(attempt, errno, citation);
        }
    }

    fn open(&mut self, naming: Naming, flags: u64, mode: Value<'_>) {
        let access = match flags & O_ACCMODE {
            _ if flags & O_PATH != 0 => Access(0),
            0 if flags & O_TRUNC == 0 => Access::READ,
            O_WRONLY => Access::WRITE,
            _ => Access::READ_AND_WRITE,
        };
        let may_write = access.includes(Access::WRITE) || flags & O_CREAT != 0;
        let Some(result) = self.call.result() else {
            if may_write && let Some(named) = self.resolve(naming) {
                self.failed_write(named.node);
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
        if let Some(descriptor) = result.id() {
            self.task.open(descriptor, Opened::File(node), flags & O_CLOEXEC != 0);
        }
        match self.machine.image.tree.zone(node) {
            Zone::Devices | Zone::Proc | Zone::Sys => self.open_kernel_file(node, access),
            _ if flags & O_TMPFILE != 0 => {
                self.create(node, Kind::Unknown, mode.number());
            }
            _ if flags & O_CREAT != 0 && self.is_new(node, flags) => {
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
            return given.filter(|_| result.note().is_none());
        };
        let tree = &mut self.machine.image.tree;
        let is_same = path.0.get(1..path.0.len().saturating_sub(1)) == Some(&real)
            && self.task.folders.get().root == NodeId::ROOT;
        // What /dev/stdout leads to is the recording's business.
        let is_runtime_s =
            given.is_some_and(|given| matches!(tree.zone(given.node), Zone::Devices | Zone::Proc));
        if is_same || is_runtime_s {
            return given;
        }
        let node = tree.walk(NodeId::ROOT, NodeId::ROOT, &real, false);
        let Some(given) = given else { return Some(Named { node, from: NodeId::ROOT }) };
        // The kernel calls an O_TMPFILE file `#inode`.
        if tree.parent(node) == given.node && tree.name(node).starts_with(b"#") {
            return Some(given);
        }
        if given.node != node {
            self.learn_link(given.node, node);
        }
        Some(Named { node, ..given })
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
        // A file that it would make again and never reads is not missed under an empty mount.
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

    fn note_found(&mut self, node: NodeId) {
        let tree = &mut self.machine.image.tree;
        if matches!(tree.inode(node).origin, Origin::Unknown | Origin::Removed) {
            tree.set(node, Inode { origin: Origin::Found, ..Inode::default() });
        }
    }

    /// The workload relied on a file. Unless it made it, the file came with the image.
    pub(super) fn note_use(&mut self, node: NodeId) {
        self.note_found(node);
        let tree = &mut self.machine.image.tree;
        let is_own = |id| matches!(tree.inode(id).origin, Origin::Made | Origin::PerhapsMade);
        if !is_own(node) && !is_own(tree.parent(node)) && !tree.is_folded(node) {
            tree.mark(node, Mark::Used);
        }
    }

    pub(super) fn create(&mut self, node: NodeId, kind: Kind, mode: Option<i64>) {
        self.check_entry(node, "created a file in");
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
        self.note_write(node, Change::Entry);
    }

    fn rename(&mut self, from: NodeId, to: NodeId) {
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
        self.note_use(from);
        self.note_write(from, Change::Entry);
        self.machine.move_files(from, to);
        if self.argument(4).has("RENAME_EXCHANGE") {
            self.machine.image.tree.set(from, replaced);
        }
        self.note_write(to, Change::Entry);
        self.note_span(from, to);
    }

    fn link(&mut self, from: NodeId, to: NodeId) {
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
            self.check(from, Access::READ_AND_WRITE, "made a hard link to");
        }
        self.check_entry(to, "created a file in");
        self.note_use(from);
        let kind = if inode.kind == Kind::Unknown { Kind::File } else { inode.kind };
        self.machine.image.tree.set(to, Inode { origin: Origin::Made, kind, ..inode });
        self.note_write(to, Change::Entry);
        self.note_span(from, to);
    }

    /// A rename or link works only within one mount, so both ends must lie in one grant.
    fn note_span(&mut self, from: NodeId, to: NodeId) {
        let tree = &self.machine.image.tree;
        let ends = [from, to].map(|end| lasting_directory(tree, tree.parent(end)));
        let is_granted = |end: NodeId| matches!(tree.zone(end), Zone::Ordinary | Zone::System);
        let common = tree
            .ancestors(ends[0])
            .find(|above| tree.ancestors(ends[1]).any(|other| other == *above));
        if let Some(parent) =
            common.filter(|_| ends[0] != ends[1] && is_granted(from) && is_granted(to))
        {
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
        if change == Change::Content && inode.kind == Kind::Unknown {
            tree.set(node, Inode { kind: Kind::File, ..inode });
        }
        if change != Change::Metadata {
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
            self.check(named.node, Access::EXECUTE, "entered");
            self.note_use(named.node);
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

impl Machine<'_> {
    fn move_files(&mut self, from: NodeId, to: NodeId) {
        let tree = &mut self.image.tree;
        if tree.ancestors(to).any(|above| above == from) {
            return;
        }
        let mut waiting = vec![(from, to)];
        while let Some((from, to)) = waiting.pop() {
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
            tree.set(from, Inode { origin: Origin::Removed, ..Inode::default() });
        }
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
