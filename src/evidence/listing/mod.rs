//! File listings: the owners, modes, symlinks and file capabilities of an image before it runs.

mod archive;
mod pax;
mod text;

use std::collections::{BTreeMap, BTreeSet};

pub use text::{is_capability_line, is_entry_line};

use super::Ownership;
use super::tree::{Inode, Kind, Mark, NodeId, Origin, Tree};
use crate::posture::AbsPath;

/// Owners that a listing gives only by name get ids from here up, which no real user has.
const FIRST_STAND_IN_ID: u32 = 0xf000_0000;
const MOST_OWNER_NAMES: usize = 10_000;

#[derive(Default)]
pub struct Image {
    pub tree: Tree,
    pub users: Accounts,
    pub groups: Accounts,
    /// Each user's primary group, from the image's /etc/passwd.
    pub primary_groups: BTreeMap<u32, u32>,
    pub has_owners: bool,
    /// Whether some listing would have shown file capabilities.
    pub has_capabilities: bool,
    /// Whether the listing that is being read lies over an earlier one, as a volume's does.
    pub is_overlaid: bool,
    /// The folders of such listings, and whether each has the owner and mode of a new volume.
    overlaid_folders: BTreeMap<NodeId, bool>,
}

/// The names of users, or of groups.
#[derive(Default)]
pub struct Accounts {
    ids: BTreeMap<Vec<u8>, u32>,
    stand_ins: Vec<String>,
}

impl Accounts {
    fn id(&mut self, owner: &[u8]) -> Option<u32> {
        let known = if owner == b"root" { Some(0) } else { self.ids.get(owner).copied() };
        known.or_else(|| str::from_utf8(owner).ok()?.parse().ok()).or_else(|| {
            (self.stand_ins.len() < MOST_OWNER_NAMES).then(|| {
                let id = FIRST_STAND_IN_ID + self.stand_ins.len() as u32;
                self.stand_ins.push(String::from_utf8_lossy(owner).into_owned());
                self.ids.insert(owner.to_vec(), id);
                id
            })
        })
    }

    /// The name behind an id that is only a stand-in.
    pub fn stand_in(&self, id: u32) -> Option<&str> {
        self.stand_ins.get(id.checked_sub(FIRST_STAND_IN_ID)? as usize).map(String::as_str)
    }

    pub fn show(&self, id: u32) -> String {
        self.stand_in(id).map_or_else(|| id.to_string(), str::to_string)
    }
}

impl Image {
    fn add(
        &mut self,
        path: &[u8],
        kind: Kind,
        owner: (Option<u32>, Option<u32>),
        mode: u16,
    ) -> NodeId {
        let node = self.tree.walk(NodeId::ROOT, NodeId::ROOT, path, false);
        let inode =
            Inode { origin: Origin::Listed, kind, uid: owner.0, gid: owner.1, mode: Some(mode) };
        if self.is_overlaid && kind == Kind::Directory {
            // A new volume is as the image's folder, or else root's.
            let below = self.tree.inode(node);
            let is_new = match below.origin {
                Origin::Listed => {
                    (below.uid, below.gid, below.mode) == (inode.uid, inode.gid, inode.mode)
                }
                _ => owner == (Some(0), Some(0)),
            };
            *self.overlaid_folders.entry(node).or_insert(true) &= is_new;
        }
        self.tree.set_lasting(node, inode);
        let mut above = self.tree.parent(node);
        while !self.tree.is_marked(above, Mark::HoldsListed) {
            self.tree.mark(above, Mark::HoldsListed);
            above = self.tree.parent(above);
        }
        self.has_owners = true;
        node
    }

    /// A hard link is one more name for a file that came earlier.
    fn share(&mut self, node: NodeId, original: &[u8]) {
        let original = self.tree.walk(NodeId::ROOT, NodeId::ROOT, original, false);
        if let Some(capabilities) = self.tree.file_capabilities.get(&original).copied() {
            self.tree.file_capabilities.insert(node, capabilities);
        }
    }

    /// None unless a listing gives it in numbers.
    pub fn ownership(&self, node: NodeId) -> Option<Ownership> {
        let inode = Some(self.tree.inode(node)).filter(|inode| inode.origin == Origin::Listed)?;
        let uid = inode.uid.filter(|uid| self.users.stand_in(*uid).is_none())?;
        let gid = inode.gid.filter(|gid| self.groups.stand_in(*gid).is_none())?;
        Some(Ownership { uid, gid, mode: inode.mode?.into() })
    }

    /// Those that no start has left a file in, or given to another owner.
    pub fn new_volumes(&self) -> BTreeSet<AbsPath> {
        let Self { tree, overlaid_folders, .. } = self;
        let new = overlaid_folders.iter().filter(|(node, is_new)| {
            **is_new
                && !tree.is_marked(**node, Mark::HoldsListed)
                && !overlaid_folders.contains_key(&tree.parent(**node))
        });
        new.map(|(node, _)| tree.path(*node)).collect()
    }

    /// Each symlink that leads to a directory, with that directory.
    pub fn directory_links(&mut self) -> BTreeMap<AbsPath, AbsPath> {
        let tree = &mut self.tree;
        let mut links = BTreeMap::new();
        for node in tree.all() {
            if matches!(tree.inode(node).kind, Kind::Link(_)) {
                let name = tree.name(node).to_vec();
                let target = tree.walk(NodeId::ROOT, tree.parent(node), &name, true);
                if tree.inode(target).kind == Kind::Directory {
                    links.insert(tree.path(node), tree.path(target));
                }
            }
        }
        links
    }
}
