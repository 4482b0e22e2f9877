//! From a call's arguments to the file that they name.

use super::Step;
use super::descriptor_table::Opened;
use super::operation::Naming;
use super::task::edit;
use crate::evidence::strace::scan::unescape;
use crate::evidence::strace::value::Value;
use crate::evidence::tree::{Inode, Kind, NodeId, Origin, Tree, Zone};

#[derive(Clone, Copy)]
pub struct Named {
    pub node: NodeId,
    /// Where the look-up started: the directories between had to be searched.
    pub from: NodeId,
}

impl Named {
    pub fn directly(node: NodeId) -> Self {
        Self { node, from: node }
    }
}

/// The path in a `-y` note, if the descriptor is a file's.
pub fn noted_path(value: Value<'_>) -> Option<std::borrow::Cow<'_, [u8]>> {
    let note = value.note()?;
    // A device's numbers follow its path.
    let path = &note[..memchr::memchr(b'<', note).unwrap_or(note.len())];
    let path = unescape(path.strip_suffix(b" (deleted)").unwrap_or(path));
    (path.starts_with(b"/") && !path.starts_with(b"/memfd:")).then_some(path)
}

impl Step<'_, '_> {
    /// None if the name is unreadable, or is a descriptor that is no known file.
    pub(super) fn resolve(&mut self, naming: Naming) -> Option<Named> {
        let argument = |index: Option<u8>| index.map(|index| self.argument(index.into()));
        let descriptor = argument(naming.descriptor);
        let path = match argument(naming.path).filter(|path| !path.is_null()) {
            Some(path) => path.string()?,
            None => Default::default(),
        };
        if path.is_empty() {
            return self.file_of(descriptor?).map(Named::directly);
        }
        Some(self.resolve_path(descriptor, &path, self.follows_links(naming)))
    }

    pub(super) fn follows_links(&self, naming: Naming) -> bool {
        let flags = naming.flags.map(|index| self.argument(index.into()));
        match flags.filter(|flags| !flags.is_null()) {
            Some(flags) if naming.follows => !flags.has("AT_SYMLINK_NOFOLLOW"),
            Some(flags) => flags.has("AT_SYMLINK_FOLLOW"),
            None => naming.follows,
        }
    }

    pub(super) fn resolve_path(
        &mut self,
        directory: Option<Value<'_>>,
        path: &[u8],
        follows: bool,
    ) -> Named {
        let folders = self.task.folders.get();
        let (from, path) = match (self.through_descriptor(path), directory) {
            (Some(found), _) => found,
            (None, Some(directory)) if !path.starts_with(b"/") => {
                (self.file_of(directory).unwrap_or(NodeId::NOWHERE), path)
            }
            (None, _) if !path.starts_with(b"/") => (folders.cwd, path),
            (None, directory) => {
                // Any call's note on AT_FDCWD tells the working directory for later calls without one.
                if let Some(directory) = directory.filter(|_| !self.machine.run.has_shown_cwd) {
                    self.file_of(directory);
                }
                (folders.root, path)
            }
        };
        Named { node: self.machine.image.tree.walk(folders.root, from, path, follows), from }
    }

    /// For a path in a call that neither writes nor relies on what it names.
    pub(super) fn glance(&mut self, path: Value<'_>, follows: bool) -> Option<Named> {
        let (path, folders) =
            (path.string().filter(|path| !path.is_empty())?, self.task.folders.get());
        let from = if path.starts_with(b"/") { folders.root } else { folders.cwd };
        Some(Named {
            node: self.machine.image.tree.glance(folders.root, from, &path, follows),
            from,
        })
    }

    /// `/proc/self/fd/N/rest` is `rest` within whatever N is; likewise for `cwd` and `root`.
    fn through_descriptor<'p>(&self, path: &'p [u8]) -> Option<(NodeId, &'p [u8])> {
        let own = path.strip_prefix(b"/proc/self/").or_else(|| path.strip_prefix(b"/dev/"))?;
        if let Some(rest) = own.strip_prefix(b"cwd/") {
            return Some((self.task.folders.get().cwd, rest));
        } else if let Some(rest) = own.strip_prefix(b"root/") {
            return Some((self.task.folders.get().root, rest));
        }
        let number = own.strip_prefix(b"fd/")?;
        let rest = memchr::memchr(b'/', number).map_or(&[][..], |slash| &number[slash + 1..]);
        match self.task.opened(Value(number).id()?)? {
            Opened::File(node) => Some((node, rest)),
            Opened::Socket(_) | Opened::Process(_) | Opened::Signals => None,
        }
    }

    /// strace's own note comes from the kernel, so it wins over what was replayed.
    pub(super) fn file_of(&mut self, descriptor: Value<'_>) -> Option<NodeId> {
        let noted = noted_path(descriptor)
            .map(|path| self.machine.image.tree.walk(NodeId::ROOT, NodeId::ROOT, &path, false));
        let Some(number) = descriptor.id() else {
            if !descriptor.is("AT_FDCWD") {
                return None;
            }
            noted.inspect(|cwd| self.learn_cwd(*cwd));
            return Some(self.task.folders.get().cwd);
        };
        match self.task.opened(number) {
            // An O_TMPFILE file has no name of its own to note.
            Some(Opened::File(node)) if self.machine.image.tree.name(node) == UNNAMED_FILE => {
                Some(node)
            }
            Some(Opened::File(node)) if descriptor.note().is_none() => Some(node),
            _ => noted,
        }
    }

    pub(super) fn lock(&mut self) {
        if self.call.succeeded() && self.argument(1).has("LOCK_EX") {
            let (file, place) = (self.file_of(self.argument(0)), self.place);
            let cite = || place.cite(None, String::new());
            self.machine.ledger.life.locked_files.note(&self.machine.image.tree, file, cite);
        }
    }

    pub(super) fn learn_cwd(&mut self, cwd: NodeId) {
        let is_stated =
            self.machine.context.stated.cwd.is_some() && !self.machine.run.has_changed_cwd;
        self.machine.run.has_shown_cwd = true;
        if !is_stated {
            edit(&self.task.folders, |folders| folders.cwd = cwd);
        }
    }

    /// Infers a symlink to a directory when the kernel's path for a file is not the one in the call.
    /// Where the file may itself be the link, only a link that distributions ship is taken to explain it.
    pub(super) fn learn_link(&mut self, given: NodeId, real: NodeId, follows: bool) {
        let tree = &mut self.machine.image.tree;
        let may_be_link =
            follows && !tree.is_absent(given) && tree.inode(given).origin != Origin::Made;
        let above = || tree.ancestors(given).zip(tree.ancestors(real)).skip(1);
        let is_alike = |(a, b): &(NodeId, NodeId)| a != b && tree.name(*a) == tree.name(*b);
        let usual = above().take_while(is_alike).last();
        let usual = usual.filter(|(link, to)| is_usual_link(tree, *link, *to));
        // The link lies above the directories that the workload has made or looked at.
        let nearest = above()
            .find(|pair| !is_alike(pair) || tree.inode(pair.0).origin == Origin::Unknown)
            .filter(|_| !may_be_link);
        if let Some((link, target)) = usual.or(nearest)
            && tree.inode(link).origin == Origin::Unknown
            && matches!(tree.zone(link), Zone::Ordinary | Zone::System)
            && !tree.ancestors(target).any(|above| above == link)
        {
            let kind = tree.link_to(tree.path(target).as_str().as_bytes());
            tree.set_lasting(link, Inode { origin: Origin::Found, kind, ..Inode::default() });
        } else if may_be_link && usual.is_none() {
            self.note_link(given);
        }
    }

    pub(super) fn read_link(&mut self, naming: Naming) {
        let target = self.argument(naming.next());
        let is_whole = target.0.ends_with(b"\"");
        let Some(named) = self.resolve(naming) else { return };
        self.search(named);
        self.inspect_process(named.node, None);
        self.note_presence(named.node);
        let tree = &mut self.machine.image.tree;
        let inode = *tree.inode(named.node);
        if inode.kind == Kind::Unknown
            && matches!(tree.zone(named.node), Zone::Ordinary | Zone::System)
            && let Some(target) = target.string().filter(|_| is_whole)
        {
            let kind = tree.link_to(&target);
            tree.set(named.node, Inode { origin: Origin::Found, kind, ..inode });
        }
    }
}

/// The old places of /run and of a merged /usr.
fn is_usual_link(tree: &Tree, link: NodeId, target: NodeId) -> bool {
    const USUAL: [[&[&str]; 2]; 6] = [
        [&["var", "run"], &["run"]],
        [&["var", "lock"], &["run", "lock"]],
        [&["bin"], &["usr", "bin"]],
        [&["sbin"], &["usr", "sbin"]],
        [&["lib"], &["usr", "lib"]],
        [&["lib64"], &["usr", "lib64"]],
    ];
    let is_at = |node, steps: &[&str]| {
        let upward = steps.iter().rev().chain([&""]).map(|step| step.as_bytes());
        tree.ancestors(node).map(|above| tree.name(above)).eq(upward)
    };
    USUAL.iter().any(|[from, to]| is_at(link, from) && is_at(target, to))
}

/// What an `O_TMPFILE` file is called in its directory.
pub const UNNAMED_FILE: &[u8] = b"(unnamed)";
