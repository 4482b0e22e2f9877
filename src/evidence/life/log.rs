//! The files of a life while a trace is read. Spelling out a path waits until the end.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{CheckedDirectory, Life};
use crate::evidence::listing::Image;
use crate::evidence::tree::{Mark, NodeId, Tree, Zone};
use crate::evidence::{Citation, Sightings};
use crate::posture::AbsPath;

const MOST_FILES: usize = 4096;
const MOST_CITATIONS: usize = 3;

#[derive(Default)]
pub struct FileLog {
    files: FxHashMap<NodeId, Sightings>,
    is_partial: bool,
}

impl FileLog {
    /// None for a file whose name is not known.
    pub fn note(&mut self, tree: &Tree, file: Option<NodeId>, cite: impl FnOnce() -> Citation) {
        let is_named = |file: &NodeId| tree.zone(*file) != Zone::Unplaced && !tree.is_folded(*file);
        let has_room =
            |file: &NodeId| self.files.len() < MOST_FILES || self.files.contains_key(file);
        let Some(file) = file.filter(is_named).filter(has_room) else {
            self.is_partial = true;
            return;
        };
        let seen = self.files.entry(file).or_default();
        if seen.citations.len() < MOST_CITATIONS {
            seen.note(true, cite);
        } else {
            seen.count += 1;
        }
    }

    fn into_paths(self, tree: &Tree) -> BTreeMap<AbsPath, Sightings> {
        self.files.into_iter().map(|(file, seen)| (tree.path(file), seen)).collect()
    }
}

#[derive(Default)]
pub struct LifeLog {
    pub programs: FileLog,
    pub code_files: FileLog,
    pub sockets: FileLog,
    pub sockets_reached: FileLog,
    pub checked_directories: FileLog,
}

impl LifeLog {
    pub fn finish(self, image: &Image, life: &mut Life) {
        let tree = &image.tree;
        life.has_unlisted_code = self.programs.is_partial || self.code_files.is_partial;
        life.programs = self.programs.into_paths(tree);
        life.code_files = self.code_files.into_paths(tree);
        life.socket_files = self.sockets.into_paths(tree).into_keys().collect();
        life.sockets_reached = self.sockets_reached.into_paths(tree).into_keys().collect();
        let checked = self.checked_directories.files.into_iter().map(|(node, seen)| {
            (tree.path(node), CheckedDirectory { seen, ownership: image.ownership(node) })
        });
        life.checked_directories = checked.collect();
    }
}

/// Over all the sources: a directory in which some trace found a file is not empty after all.
/// A chroot is checked to make sure that it is empty, and should stay so.
pub fn conclude(life: &mut Life, tree: &mut Tree) {
    life.checked_directories.retain(|path, _| {
        let directory = tree.locate(path.as_str().as_bytes());
        !tree.is_marked(directory, Mark::Chroot) && found_under(tree, directory).is_none()
    });
    let tmp = tree.locate(b"/tmp");
    life.found_in_tmp = life.found_in_tmp.take().or_else(|| found_under(tree, tmp));
}

fn found_under(tree: &Tree, directory: NodeId) -> Option<AbsPath> {
    let is_found =
        |node: &NodeId| tree.is_marked(*node, Mark::Used) && tree.zone(*node) != Zone::Cache;
    tree.descendants(directory).filter(is_found).map(|node| tree.path(node)).min()
}
