//! From the files that were written to the directories that must be writable.

mod contents;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::listing::Image;
use super::tree::{Kind, Mark, NodeId, Origin, Tree};
use super::{Behavior, Citation, Entry, Optional, Remark, Sightings, Writes};
use crate::posture::{AbsPath, Axis};

/// Beyond this, the most crowded directories give way to their parent.
const MOST_DIRECTORIES: usize = 500;
const MOST_TARGETS: usize = 64;
const MOST_ENTRIES: usize = 16;
const MOST_WRITERS: usize = 64;

const RUNTIME_STATE: &str = "pid lock lck sock socket";

pub struct Write {
    /// The directory that must be writable.
    pub directory: NodeId,
    /// False if `directory` might really be a file. In that case its parent must be writable instead.
    pub is_sure: bool,
    /// The least that a grant must cover: that directory, or a file changed in place.
    pub target: NodeId,
    pub file: NodeId,
    /// None for a first user who is not known yet.
    pub writer: Option<u32>,
}

#[derive(Default)]
struct Written {
    seen: Sightings,
    targets: BTreeSet<NodeId>,
    /// Each direct child, and whether it is a directory. More than `MOST_ENTRIES` means too many to list.
    entries: BTreeMap<NodeId, bool>,
    writers: BTreeSet<Option<u32>>,
    spanning_move: Option<(NodeId, NodeId)>,
    only_spans: bool,
    copied_move: Option<(NodeId, NodeId)>,
    holds_more_than_pid_files: bool,
    is_surely_directory: bool,
}

#[derive(Default)]
pub struct WriteLog {
    directories: FxHashMap<NodeId, Written>,
    /// Directories into which the writes below them were merged.
    folds: BTreeSet<NodeId>,
}

/// The nearest directory, from `node` up, that will be there to mount on when the workload starts.
pub fn lasting_directory(tree: &Tree, node: NodeId) -> NodeId {
    let is_passing = |id: &NodeId| match tree.inode(*id).origin {
        Origin::Made => true,
        // A profile cannot spell such a name.
        _ if str::from_utf8(tree.name(*id)).is_err() => true,
        Origin::Listed => false,
        _ => tree.is_folded(*id) || looks_random(tree.name(*id)),
    };
    tree.ancestors(node).filter(is_passing).last().map_or(node, |top| tree.parent(top))
}

/// A name from `mkdtemp`, or a long id.
fn looks_random(name: &[u8]) -> bool {
    let hex_runs = name.split(|byte| !byte.is_ascii_hexdigit() && *byte != b'-');
    let is_id = |run: &[u8]| run.len() >= 32 && run.iter().any(u8::is_ascii_digit);
    let suffix = name.strip_prefix(b"tmp.").or_else(|| name.strip_prefix(b"tmp"));
    let is_jumble = |suffix: &[u8]| {
        suffix.len() >= 6
            && suffix.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
    };
    hex_runs.into_iter().any(is_id) || suffix.is_some_and(is_jumble)
}

/// Whether the name holds a long token, as a session file's does. Such a name is temporary and may be secret.
fn holds_a_token(name: &[u8]) -> bool {
    let mut words = name.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| word.len() >= 20 && word.iter().any(u8::is_ascii_digit))
}

fn has_extension(name: &[u8], extensions: &str) -> bool {
    let last = name.rsplit(|byte| *byte == b'.').next().filter(|last| last.len() < name.len());
    last.is_some_and(|last| extensions.split(' ').any(|extension| extension.as_bytes() == last))
}

/// A program or a library, by its name.
pub fn is_code(name: &[u8]) -> bool {
    has_extension(name, contents::CODE)
}

/// Code, settings or a web page, by its name.
pub fn is_obeyed(name: &[u8]) -> bool {
    let kinds = [contents::CODE, contents::CONFIGURATION, "html htm jsp cgi"];
    kinds.iter().any(|extensions| has_extension(name, extensions))
        || memchr::memmem::find(name, b".so.").is_some()
}

/// A pid file, lock or socket, by its name.
pub fn is_runtime_state(name: &[u8]) -> bool {
    has_extension(name, RUNTIME_STATE)
}

impl WriteLog {
    pub fn add(&mut self, tree: &Tree, write: &Write, citation: impl FnOnce() -> Citation) {
        let directory = self.entry_for(tree, write.directory);
        let written = self.directories.entry(directory).or_default();
        written.seen.note(true, citation);
        written.is_surely_directory |= write.is_sure;
        let target = if written.targets.len() < MOST_TARGETS { write.target } else { directory };
        written.targets.insert(target);
        written.only_spans &= target != directory;
        if written.entries.len() <= MOST_ENTRIES {
            let child = tree.ancestors(write.file).find(|id| tree.parent(*id) == directory);
            let child = child.unwrap_or(directory);
            *written.entries.entry(child).or_default() |=
                child != write.file || tree.inode(child).kind == Kind::Directory;
        }
        if written.writers.len() < MOST_WRITERS {
            written.writers.insert(write.writer);
        }
        written.holds_more_than_pid_files |= !has_extension(tree.name(write.file), "pid");
    }

    pub fn is_empty(&self) -> bool {
        self.directories.is_empty()
    }

    /// A rename or link from `from` to the write's file, which makes their common parent a target.
    pub fn add_move(
        &mut self,
        tree: &Tree,
        write: &Write,
        from: NodeId,
        citation: impl FnOnce() -> Citation,
    ) {
        let directory = self.entry_for(tree, write.directory);
        let before = self.directories.get(&directory);
        let only_spans =
            before.is_none_or(|old| old.only_spans || !old.targets.contains(&directory));
        self.add(tree, write, citation);
        let written = self.directories.entry(directory).or_default();
        written.only_spans = only_spans;
        written.spanning_move.get_or_insert((from, write.file));
    }

    pub fn add_copied_move(&mut self, tree: &Tree, directory: NodeId, from: NodeId, to: NodeId) {
        let directory = self.entry_for(tree, directory);
        self.directories.entry(directory).or_default().copied_move.get_or_insert((from, to));
    }

    fn entry_for(&mut self, tree: &Tree, directory: NodeId) -> NodeId {
        if self.directories.len() >= MOST_DIRECTORIES && !self.directories.contains_key(&directory)
        {
            self.fold(tree);
        }
        tree.ancestors(directory)
            .filter(|above| self.folds.contains(above))
            .last()
            .unwrap_or(directory)
    }

    /// Merges the entries under the deepest directory that holds a tenth of them.
    fn fold(&mut self, tree: &Tree) {
        let mut counts = BTreeMap::<NodeId, usize>::new();
        for above in self.directories.keys().flat_map(|directory| tree.ancestors(*directory)) {
            *counts.entry(above).or_default() += 1;
        }
        let crowded = counts.into_iter().filter(|(_, count)| *count >= MOST_DIRECTORIES / 10);
        let Some((parent, _)) = crowded.max_by_key(|(node, _)| tree.ancestors(*node).count())
        else {
            return;
        };
        let under: BTreeMap<_, _> = self
            .directories
            .extract_if(|directory, _| tree.ancestors(*directory).any(|above| above == parent))
            .collect();
        let mut merged = Written {
            targets: [parent].into(),
            entries: [(parent, true)].into(),
            ..Written::default()
        };
        for written in under.into_values() {
            merged.seen.merge(&written.seen);
            merged.writers.extend(written.writers);
            merged.holds_more_than_pid_files |= written.holds_more_than_pid_files;
        }
        self.directories.insert(parent, merged);
        self.folds.insert(parent);
    }

    pub fn name_first_user(&mut self, uid: u32) {
        for written in self.directories.values_mut() {
            if written.writers.remove(&None) {
                written.writers.insert(Some(uid));
            }
        }
    }

    pub fn finish(self, tree: &Tree, behavior: &mut Behavior) {
        behavior.remarks.extend(self.folds.iter().map(|parent| {
            remark(format!(
                "More than {MOST_DIRECTORIES} directories were written, so those under {} count as one.",
                tree.path(*parent)
            ))
        }));
        let ends = |(from, to)| (tree.path(from), tree.path(to));
        for (directory, written) in self.directories.into_iter().collect::<BTreeMap<_, _>>() {
            let is_file = !written.is_surely_directory && tree.children(directory).next().is_none();
            let directory = if is_file { tree.parent(directory) } else { directory };
            let writes = Writes {
                entries: entries(tree, directory, &written.entries),
                seen: written.seen,
                targets: written.targets.iter().map(|target| tree.path(*target)).collect(),
                spanning_move: written.spanning_move.map(ends),
                only_spans: written.only_spans,
                copied_move: written.copied_move.map(ends),
                looks_optional: (!written.holds_more_than_pid_files).then_some(Optional::PidFiles),
                writers: written.writers.into_iter().flatten().collect(),
                ..Writes::default()
            };
            add(&mut behavior.writes, tree.path(directory), writes);
        }
    }
}

fn entries(
    tree: &Tree,
    directory: NodeId,
    children: &BTreeMap<NodeId, bool>,
) -> Option<BTreeMap<AbsPath, Entry>> {
    let entry = |(child, is_directory): (&NodeId, &bool)| {
        let entry = match is_directory {
            _ if tree.is_marked(*child, Mark::Relinked) => Entry::Other,
            true => Entry::Directory,
            false => Entry::InPlace,
        };
        let name = tree.name(*child);
        let is_nameable = !tree.is_folded(*child) && !looks_random(name) && !holds_a_token(name);
        (*child != directory && is_nameable).then(|| (tree.path(*child), entry))
    };
    children.iter().map(entry).collect::<Option<_>>().filter(|_| children.len() <= MOST_ENTRIES)
}

fn remark(text: String) -> Remark {
    Remark { axis: Some(Axis::Filesystem), text, citations: Vec::new() }
}

pub fn add(all: &mut BTreeMap<AbsPath, Writes>, directory: AbsPath, more: Writes) {
    let Some(writes) = all.get_mut(&directory) else {
        all.insert(directory, more);
        return;
    };
    let is_direct = |side: &Writes| !side.only_spans && side.targets.contains(&directory);
    let is_only_spanned =
        (writes.only_spans || more.only_spans) && !is_direct(writes) && !is_direct(&more);
    writes.seen.merge(&more.seen);
    writes.entries = writes.entries.take().zip(more.entries).and_then(|(mut all, more)| {
        for (path, entry) in more {
            all.entry(path).and_modify(|known| *known = entry.max(*known)).or_insert(entry);
        }
        (all.len() <= MOST_ENTRIES).then_some(all)
    });
    writes.only_spans = is_only_spanned;
    writes.targets.extend(more.targets);
    if writes.targets.len() > MOST_TARGETS {
        (writes.targets, writes.only_spans) = ([directory].into(), false);
    }
    writes.writers.extend(more.writers);
    writes.spanning_move = writes.spanning_move.take().or(more.spanning_move);
    writes.copied_move = writes.copied_move.take().or(more.copied_move);
    writes.looks_optional = writes.looks_optional.filter(|why| Some(*why) == more.looks_optional);
    writes.leaves_files |= more.leaves_files;
    writes.shipped_file = writes.shipped_file.take().or(more.shipped_file);
    writes.loaded_file = writes.loaded_file.take().or(more.loaded_file);
    writes.ownership = writes.ownership.or(more.ownership);
}

/// Over all the sources: no entry within another, and what each directory holds.
pub fn conclude(behavior: &mut Behavior, image: &mut Image) {
    let tree = &mut image.tree;
    super::life::conclude(&mut behavior.life, tree);
    // A trace may reveal a symlink only after a write went through it.
    let mut resolved = BTreeMap::new();
    for (directory, mut writes) in std::mem::take(&mut behavior.writes) {
        let mut resolve = |path: &AbsPath| {
            let node = tree.locate(path.as_str().as_bytes());
            if tree.ancestors(node).any(|id| tree.is_folded(id)) {
                path.clone()
            } else {
                tree.path(node)
            }
        };
        writes.targets = writes.targets.iter().map(&mut resolve).collect();
        let real = resolve(&directory);
        let moved = |(path, entry): (AbsPath, _)| {
            (path.through(&[(directory.clone(), real.clone())].into()), entry)
        };
        writes.entries = writes.entries.map(|entries| entries.into_iter().map(moved).collect());
        add(&mut resolved, real, writes);
    }
    for (directory, mut writes) in resolved {
        let outer = directory.ancestors().find_map(|above| behavior.writes.get_key_value(above));
        let outer = outer.map(|(outer, _)| outer.clone());
        if let Some(outer) = &outer {
            let child = directory.ancestors().take_while(|above| *above != outer.as_str()).last();
            writes.entries = child.map(|child| [(outer.join(child), Entry::Directory)].into());
            (writes.spanning_move, writes.only_spans, writes.ownership) = (None, false, None);
        }
        add(&mut behavior.writes, outer.unwrap_or(directory), writes);
    }
    for (directory, writes) in &mut behavior.writes {
        let node = image.tree.locate(directory.as_str().as_bytes());
        writes.ownership = image.ownership(node).or(writes.ownership);
        behavior.remarks.extend(contents::describe(&image.tree, node, writes).map(remark));
        writes.seen.citations.sort_by(|a, b| (&a.file.name, a.line).cmp(&(&b.file.name, b.line)));
        let is_cache = directory.as_str().split('/').any(|name| matches!(name, "cache" | ".cache"));
        if is_cache && writes.looks_optional.is_none() {
            writes.looks_optional = Some(Optional::Cache);
        }
    }
}
