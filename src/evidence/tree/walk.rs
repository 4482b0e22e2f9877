//! From a path to its node, through symlinks.

use std::rc::Rc;

use super::{Kind, MOST_TRACED_FILES, Mark, NodeId, Origin, Tree};

const MOST_LINKS_FOLLOWED: u8 = 40;
/// In all the links of one path, so that a short line cannot stand for a long walk.
const MOST_LINK_BYTES: usize = 4096;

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
        self.walk_within(&mut Walk::new(root, true), from, path, follow)
    }

    /// As `walk`, for a look that says nothing of what an empty mount would hide.
    pub fn glance(&mut self, root: NodeId, from: NodeId, path: &[u8], follow: bool) -> NodeId {
        self.walk_within(&mut Walk::new(root, false), from, path, follow)
    }

    fn walk_within(&mut self, walk: &mut Walk, from: NodeId, path: &[u8], follow: bool) -> NodeId {
        let root = walk.root;
        let mut at = if path.starts_with(b"/") { root } else { from };
        let mut names = path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            let is_last = names.peek().is_none();
            at = match name {
                b"." => at,
                b".." if at == root => at,
                b".." => self.parent(at),
                name => {
                    let child = self.child(at, name, is_last);
                    match self.inode(child).kind {
                        Kind::Link(number)
                            if (follow || !is_last)
                                && walk.may_follow(&self.link_targets[number as usize]) =>
                        {
                            let is_shipped = self.inode(child).origin != Origin::Made;
                            if walk.uses_links && self.listed.is_some() && is_shipped {
                                self.mark(child, Mark::Used);
                            }
                            let target = self.link_targets[number as usize].clone();
                            self.walk_within(walk, at, &target, true)
                        }
                        _ => child,
                    }
                }
            };
        }
        at
    }
}
