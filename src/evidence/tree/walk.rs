//! From a path to its node, through symlinks.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::{Inode, Kind, MOST_TRACED_FILES, Mark, NodeId, Origin, Tree};

const MOST_LINKS_FOLLOWED: u8 = 40;
/// In all the links of one path, so that a short line cannot stand for a long walk.
const MOST_LINK_BYTES: usize = 4096;

const SLOTS: usize = 1024;
const MOST_REMEMBERED_BYTES: usize = 512;

/// The directories that paths have led to.
pub struct Shortcuts {
    slots: Vec<Shortcut>,
    era: u64,
}

#[derive(Clone)]
struct Shortcut {
    /// The cache's `era`, the root, and the directory that the path starts from.
    key: Option<(u64, NodeId, NodeId)>,
    path: Vec<u8>,
    directory: NodeId,
}

impl Shortcuts {
    pub fn new() -> Self {
        let empty = Shortcut { key: None, path: Vec::new(), directory: NodeId::ROOT };
        Self { slots: vec![empty; SLOTS], era: 0 }
    }

    pub fn forget(&mut self) {
        self.era += 1;
    }

    /// Only a symlink that comes or goes makes a path lead elsewhere.
    pub fn note_change(&mut self, old: &Inode, new: &Inode) {
        if [old, new].iter().any(|inode| matches!(inode.kind, Kind::Link(_))) {
            self.forget();
        }
    }
}

/// What the last name of a path is taken for.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Itself,
    Followed,
    /// More of the path is to come.
    Directory,
}

impl End {
    fn of(follow: bool) -> Self {
        if follow { Self::Followed } else { Self::Itself }
    }
}

struct Walk {
    root: NodeId,
    links_left: u8,
    bytes_left: usize,
    uses_links: bool,
}

impl Walk {
    fn new(root: NodeId, uses_links: bool) -> Self {
        Self { root, links_left: MOST_LINKS_FOLLOWED, bytes_left: MOST_LINK_BYTES, uses_links }
    }

    fn may_follow(&mut self, target: &[u8]) -> bool {
        let left = self.links_left.checked_sub(1).zip(self.bytes_left.checked_sub(target.len()));
        left.inspect(|left| (self.links_left, self.bytes_left) = *left).is_some()
    }
}

impl Tree {
    pub fn link_to(&mut self, target: &[u8]) -> Kind {
        if let Some(number) = self.link_numbers.get(target) {
            return Kind::Link(*number);
        }
        if self.listed.is_some() && self.link_targets.len() >= MOST_TRACED_FILES {
            return Kind::Unknown;
        }
        let (number, target) = (self.link_targets.len() as u32, Rc::<[u8]>::from(target));
        self.link_targets.push(target.clone());
        self.link_numbers.insert(target, number);
        Kind::Link(number)
    }

    /// An absolute path, with every symlink followed.
    pub fn locate(&mut self, path: &[u8]) -> NodeId {
        self.walk(NodeId::ROOT, NodeId::ROOT, path, true)
    }

    /// Resolves a path as the kernel does. `follow` is about a symlink in the last place.
    pub fn walk(&mut self, root: NodeId, from: NodeId, path: &[u8], follow: bool) -> NodeId {
        let (from, rest) = match memchr::memrchr(b'/', path) {
            Some(slash @ 1..=MOST_REMEMBERED_BYTES) if slash + 1 < path.len() => {
                let from = if path.starts_with(b"/") { root } else { from };
                (self.directory(root, from, &path[..slash]), &path[slash + 1..])
            }
            _ => (from, path),
        };
        self.walk_within(&mut Walk::new(root, true), from, rest, End::of(follow))
    }

    /// Programs name the same few directories again and again.
    fn directory(&mut self, root: NodeId, from: NodeId, path: &[u8]) -> NodeId {
        let slot = FxBuildHasher.hash_one((from, path)) as usize % SLOTS;
        let key = Some((self.shortcuts.era, root, from));
        let known = &self.shortcuts.slots[slot];
        if known.key == key && known.path == path {
            return known.directory;
        }
        let directory = self.walk_within(&mut Walk::new(root, true), from, path, End::Directory);
        let known = &mut self.shortcuts.slots[slot];
        (known.key, known.directory) = (key, directory);
        path.clone_into(&mut known.path);
        directory
    }

    /// As `walk`, but does not mark the symlinks on the way as used.
    pub fn glance(&mut self, root: NodeId, from: NodeId, path: &[u8], follow: bool) -> NodeId {
        self.walk_within(&mut Walk::new(root, false), from, path, End::of(follow))
    }

    fn walk_within(&mut self, walk: &mut Walk, from: NodeId, path: &[u8], end: End) -> NodeId {
        let root = walk.root;
        let mut at = if path.starts_with(b"/") { root } else { from };
        let mut names = path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            let is_last = names.peek().is_none() && end != End::Directory;
            at = match name {
                b"." => at,
                b".." if at == root => at,
                b".." => self.parent(at),
                name => {
                    let child = self.child(at, name, is_last);
                    match self.inode(child).kind {
                        Kind::Link(number)
                            if (end != End::Itself || !is_last)
                                && walk.may_follow(&self.link_targets[number as usize]) =>
                        {
                            let is_shipped = self.inode(child).origin != Origin::Made;
                            if walk.uses_links && self.listed.is_some() && is_shipped {
                                self.mark(child, Mark::Used);
                            }
                            let target = self.link_targets[number as usize].clone();
                            self.walk_within(walk, at, &target, End::Followed)
                        }
                        _ => child,
                    }
                }
            };
        }
        at
    }
}
