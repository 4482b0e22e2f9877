//! The workload's files: as a listing shows them, and as a run then changes them.

mod inode;

use std::hash::BuildHasher;
use std::rc::Rc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::inode::*;
use crate::posture::AbsPath;

/// Beyond this many paths from traces, the new names in a directory share one entry.
pub const MOST_TRACED_PATHS: usize = 200_000;
/// Files stop earlier, as only directories decide a grant.
const MOST_TRACED_FILES: usize = 150_000;
const MOST_NAME_BYTES: usize = 255;
const MOST_DEPTH: u8 = 128;
const MOST_LINKS_FOLLOWED: u8 = 40;
const FOLDED_NAME: &[u8] = b"*";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub const ROOT: Self = Self(0);
    /// Stands for a directory whose path the trace does not tell.
    pub const NOWHERE: Self = Self(1);
}

struct Node {
    parent: NodeId,
    /// Zero for none: the root is nobody's child.
    first_child: u32,
    next_sibling: u32,
    name_start: u32,
    name_length: u8,
    depth: u8,
    zone: Zone,
    marks: u16,
    is_changed: bool,
    inode: Inode,
}

struct Walk {
    root: NodeId,
    links_left: u8,
    uses_links: bool,
}

pub struct Tree {
    nodes: Vec<Node>,
    names: Vec<u8>,
    index: HashTable<u32>,
    link_targets: Vec<Rc<[u8]>>,
    link_numbers: FxHashMap<Rc<[u8]>, u32>,
    /// What this run changed, as it was before.
    undo: Vec<(NodeId, Inode)>,
    /// How many nodes came from listings. None while those are still being read.
    listed: Option<usize>,
    pub file_capabilities: FxHashMap<NodeId, FileCapabilities>,
    pub has_folded: bool,
}

impl Default for Tree {
    fn default() -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            names: Vec::new(),
            index: HashTable::new(),
            link_targets: Vec::new(),
            link_numbers: FxHashMap::default(),
            undo: Vec::new(),
            listed: None,
            file_capabilities: FxHashMap::default(),
            has_folded: false,
        };
        tree.push(NodeId::ROOT, b"", 0, Zone::Ordinary);
        tree.push(NodeId::NOWHERE, b"", 0, Zone::Unplaced);
        tree
    }
}

impl Tree {
    /// Ends the listings, and fills in what holds on any Linux system where they are silent.
    pub fn seal(&mut self) {
        let open_to_all = "/var /var/lib /var/log /var/cache /run /opt /srv /home /mnt".split(' ');
        let conventional = open_to_all.map(|path| (path, None, 0o755)).chain([
            ("/", Some(0), 0o755),
            ("/tmp", Some(0), 0o1777),
            ("/var/tmp", Some(0), 0o1777),
            ("/dev/shm", Some(0), 0o1777),
        ]);
        for (path, owner, mode) in conventional {
            let node = self.locate(path.as_bytes());
            // The runtime mounts /dev/shm over whatever the image has there.
            if self.inode(node).origin == Origin::Unknown || path == "/dev/shm" {
                let (origin, kind) = (Origin::Found, Kind::Directory);
                self.set_lasting(
                    node,
                    Inode { origin, kind, uid: owner, gid: owner, mode: Some(mode) },
                );
            }
        }
        self.listed = Some(self.nodes.len());
    }

    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn inode(&self, id: NodeId) -> &Inode {
        &self.node(id).inode
    }

    pub fn zone(&self, id: NodeId) -> Zone {
        self.node(id).zone
    }

    /// A root is its own parent.
    pub fn parent(&self, id: NodeId) -> NodeId {
        self.node(id).parent
    }

    /// The node, its parent, and so on up to its root.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| Some(self.parent(*id)).filter(|parent| parent != id))
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let some = |number| (number != 0).then_some(NodeId(number));
        std::iter::successors(some(self.node(id).first_child), move |child| {
            some(self.node(*child).next_sibling)
        })
    }

    /// Everything under a directory, at any depth.
    pub fn descendants(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let mut waiting: Vec<_> = self.children(id).collect();
        std::iter::from_fn(move || {
            waiting.pop().inspect(|node| waiting.extend(self.children(*node)))
        })
    }

    pub fn name(&self, id: NodeId) -> &[u8] {
        name_in(&self.names, self.node(id))
    }

    pub fn is_folded(&self, id: NodeId) -> bool {
        self.has_folded && self.name(id) == FOLDED_NAME
    }

    pub fn path(&self, id: NodeId) -> AbsPath {
        let mut names: Vec<_> =
            self.ancestors(id).map(|id| String::from_utf8_lossy(self.name(id))).collect();
        names.reverse();
        AbsPath::root().join(&names.join("/"))
    }

    /// The path for a message: relative where its start is unknown.
    pub fn describe(&self, id: NodeId) -> String {
        let start = if self.zone(id) == Zone::Unplaced { "." } else { "" };
        format!("{start}{}", self.path(id))
    }

    /// Whether the evidence shows that there is no such file.
    pub fn is_absent(&self, id: NodeId) -> bool {
        match self.inode(id).origin {
            Origin::Removed => true,
            Origin::Unknown => {
                matches!(self.inode(self.parent(id)).origin, Origin::Listed | Origin::Made)
            }
            _ => false,
        }
    }

    pub fn mark(&mut self, id: NodeId, mark: Mark) {
        self.nodes[id.0 as usize].marks |= mark as u16;
    }

    pub fn is_marked(&self, id: NodeId, mark: Mark) -> bool {
        self.node(id).marks & mark as u16 != 0
    }

    /// For the rest of this run.
    pub fn set(&mut self, id: NodeId, inode: Inode) {
        if self.is_folded(id) {
            return;
        }
        let node = &mut self.nodes[id.0 as usize];
        if !std::mem::replace(&mut node.is_changed, true) {
            self.undo.push((id, node.inode));
        }
        node.inode = inode;
    }

    pub fn set_lasting(&mut self, id: NodeId, inode: Inode) {
        self.nodes[id.0 as usize].inode = inode;
    }

    /// What this run has changed.
    pub fn changed(&self) -> Vec<NodeId> {
        self.undo.iter().map(|(id, _)| *id).collect()
    }

    /// Each run starts from the listing.
    pub fn end_run(&mut self) {
        for (id, before) in self.undo.drain(..) {
            let node = &mut self.nodes[id.0 as usize];
            let holds_data = match node.inode.kind {
                Kind::File | Kind::Link(_) => true,
                Kind::Unknown => node.inode.origin == Origin::Found,
                Kind::Directory | Kind::Special => false,
            };
            if holds_data && node.marks & Mark::Written as u16 != 0 {
                node.marks |= Mark::Left as u16;
            }
            (node.inode, node.is_changed) = (before, false);
        }
    }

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
        let mut walk = Walk { root, links_left: MOST_LINKS_FOLLOWED, uses_links: true };
        self.walk_within(&mut walk, from, path, follow)
    }

    /// As `walk`, for a look that says nothing of what an empty mount would hide.
    pub fn glance(&mut self, root: NodeId, from: NodeId, path: &[u8], follow: bool) -> NodeId {
        let mut walk = Walk { root, links_left: MOST_LINKS_FOLLOWED, uses_links: false };
        self.walk_within(&mut walk, from, path, follow)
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
                        Kind::Link(number) if (follow || !is_last) && walk.links_left > 0 => {
                            walk.links_left -= 1;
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

    pub fn child(&mut self, parent: NodeId, name: &[u8], is_leaf: bool) -> NodeId {
        let name = &name[..name.len().min(MOST_NAME_BYTES)];
        let hash = FxBuildHasher.hash_one((parent, name));
        let is_it = |id: &u32| self.parent(NodeId(*id)) == parent && self.name(NodeId(*id)) == name;
        match self.index.find(hash, is_it) {
            Some(id) => NodeId(*id),
            None => self.add(parent, name, hash, is_leaf),
        }
    }

    #[cold]
    fn add(&mut self, parent: NodeId, name: &[u8], hash: u64, is_leaf: bool) -> NodeId {
        let depth = self.node(parent).depth;
        if self.is_folded(parent) || depth == MOST_DEPTH {
            return parent;
        }
        let room = if is_leaf { MOST_TRACED_FILES } else { MOST_TRACED_PATHS };
        let zone = self.zone_of_child(parent, name);
        let is_full = self.listed.is_some_and(|listed| self.nodes.len() - listed >= room);
        if is_full && name != FOLDED_NAME {
            self.has_folded = true;
            return self.child(parent, FOLDED_NAME, is_leaf);
        }
        let id = self.push(parent, name, depth + 1, zone);
        let sibling = std::mem::replace(&mut self.nodes[parent.0 as usize].first_child, id.0);
        self.nodes[id.0 as usize].next_sibling = sibling;
        let (nodes, names) = (&self.nodes, &self.names);
        self.index.insert_unique(hash, id.0, |id| {
            let node = &nodes[*id as usize];
            FxBuildHasher.hash_one((node.parent, name_in(names, node)))
        });
        id
    }

    fn push(&mut self, parent: NodeId, name: &[u8], depth: u8, zone: Zone) -> NodeId {
        self.nodes.push(Node {
            parent,
            first_child: 0,
            next_sibling: 0,
            name_start: self.names.len() as u32,
            name_length: name.len() as u8,
            depth,
            zone,
            marks: 0,
            is_changed: false,
            inode: Inode::default(),
        });
        self.names.extend_from_slice(name);
        NodeId(self.nodes.len() as u32 - 1)
    }

    fn zone_of_child(&self, parent: NodeId, name: &[u8]) -> Zone {
        let is_cache = matches!(name, b"__pycache__" | b"node-compile-cache")
            || name.starts_with(b"hsperfdata_")
            || name.starts_with(b"v8-compile-cache-");
        match (parent, name) {
            _ if is_cache => Zone::Cache,
            (NodeId::ROOT, b"usr" | b"etc" | b"bin" | b"sbin" | b"lib" | b"lib64") => Zone::System,
            (NodeId::ROOT, b"dev") => Zone::Devices,
            (NodeId::ROOT, b"proc") => Zone::Proc,
            (NodeId::ROOT, b"sys") => Zone::Sys,
            (_, b"shm") if self.zone(parent) == Zone::Devices => Zone::Ordinary,
            _ => self.zone(parent),
        }
    }
}

fn name_in<'a>(names: &'a [u8], node: &Node) -> &'a [u8] {
    &names[node.name_start as usize..][..usize::from(node.name_length)]
}
