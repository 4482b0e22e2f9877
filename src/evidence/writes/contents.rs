//! What a written directory holds: whether it must keep its files, and whether code is loaded from it.

use super::{has_extension, is_runtime_state};
use crate::evidence::Writes;
use crate::evidence::tree::{Kind, Mark, NodeId, Origin, STICKY, Tree};
use crate::posture::AbsPath;

const CODE: &str = "so py pyc js mjs cjs node jar class war rb php pl pm lua sh wasm dll";
const CONFIGURATION: &str = "conf cnf cfg ini yaml yml toml properties env";

/// The smallest candidate by rank and then by path, so that every recording picks the same one.
type Least = Option<(bool, AbsPath)>;

/// Adds to what `writes` says already. Returns a remark, if a reviewer should know more.
pub fn describe(tree: &Tree, directory: NodeId, writes: &mut Writes) -> Option<String> {
    let (mut shipped, mut removed, mut loaded): (Least, Least, Least) = Default::default();
    let (mut unused, mut leaves_nameless_file) = (None, false);
    for node in tree.descendants(directory) {
        let (name, inode) = (tree.name(node), tree.inode(node));
        let has = |mark| tree.is_marked(node, mark);
        // For files merged into one shared entry, it is unknown which remain, so any write
        // counts as leaving a file.
        if has(if tree.is_folded(node) { Mark::Written } else { Mark::Left })
            && !is_runtime_state(name)
        {
            *if has(Mark::Nameless) {
                &mut leaves_nameless_file
            } else {
                &mut writes.leaves_files
            } = true;
        }
        if (inode.origin, inode.kind) == (Origin::Listed, Kind::File) && !is_runtime_state(name) {
            unused = Some(node);
        }
        if has(Mark::Used) {
            // Prefer a file to a directory as the example.
            let is_directory =
                inode.kind == Kind::Directory || tree.children(node).next().is_some();
            let least = if has(Mark::Nameless) { &mut removed } else { &mut shipped };
            keep_least(least, is_directory, tree.path(node));
        }
        let is_loadable =
            || has_extension(name, CODE) || (has(Mark::Used) && has_extension(name, CONFIGURATION));
        if has(Mark::Run) || (has(Mark::Read) && is_loadable()) {
            keep_least(&mut loaded, !has(Mark::Used), tree.path(node));
        }
    }
    let removed =
        removed.filter(|removed| shipped.as_ref().is_none_or(|shipped| removed < shipped));
    for (known, found) in [
        (&mut writes.shipped_file, shipped),
        (&mut writes.removed_file, removed),
        (&mut writes.loaded_file, loaded),
    ] {
        *known = found.map(|(_, path)| path).or(known.take());
    }
    let keeps_nothing = writes.shipped_file.is_none() && !writes.leaves_files;
    writes.leaves_files |= leaves_nameless_file;
    let is_shared = tree.inode(directory).has_bit(STICKY);
    let directory = tree.path(directory);
    if !keeps_nothing {
        None
    } else if writes.removed_file.is_some() || (leaves_nameless_file && !is_shared) {
        Some(format!(
            "Version 1 takes a removed file that is still open for one that {directory} must keep. \
             Mark that path as scratch, or set `version: 2`, which tells them apart."
        ))
    } else {
        unused.map(|file| {
            format!(
                "No trace uses {}, which an empty mount on {directory} would hide. \
                 If the workload needs it, mark that path as data.",
                tree.path(file)
            )
        })
    }
}

fn keep_least(least: &mut Least, rank: bool, path: AbsPath) {
    let candidate = (rank, path);
    if least.as_ref().is_none_or(|known| candidate < *known) {
        *least = Some(candidate);
    }
}
