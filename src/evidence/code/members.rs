//! The files of an image's tar, as code. The tar is read before any trace says which of them ran.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::elf::Elf;
use super::{Code, CodeFile, Unreadable};
use crate::evidence::tree::{NodeId, Tree};
use crate::posture::AbsPath;

/// The kernel reads this much of a file to tell how to run it.
const FIRST_BYTES: u64 = 256;

#[derive(Clone)]
enum Member {
    Elf(Rc<Elf>),
    /// With its interpreter.
    Script(Rc<[u8]>),
    Unreadable(Unreadable),
}

#[derive(Default)]
pub struct Members(FxHashMap<NodeId, Member>);

impl Members {
    pub fn add(&mut self, node: NodeId, mut content: impl Read, size: u64) -> io::Result<()> {
        let mut first = Vec::new();
        content.by_ref().take(FIRST_BYTES).read_to_end(&mut first)?;
        let member = if first.starts_with(b"\x7fELF") {
            let mut elf = Elf::read(first.as_slice().chain(content), size)?;
            if let (Ok(elf), Some(Member::Elf(earlier))) = (&mut elf, self.0.get(&node)) {
                elf.join(earlier);
            }
            elf.map_or_else(Member::Unreadable, |elf| Member::Elf(elf.into()))
        } else if let Some(command) = first.strip_prefix(b"#!") {
            let interpreter = command.trim_ascii_start().split(u8::is_ascii_whitespace).next();
            Member::Script(interpreter.unwrap_or_default().into())
        } else {
            Member::Unreadable(Unreadable::Foreign)
        };
        self.0.insert(node, member);
        Ok(())
    }

    pub fn add_hard_link(&mut self, node: NodeId, original: NodeId) {
        self.0.extend(self.0.get(&original).cloned().map(|member| (node, member)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn holds(&self, tree: &mut Tree, path: &AbsPath) -> bool {
        self.0.contains_key(&tree.locate(path.as_str().as_bytes()))
    }

    /// The code of `files` and of what they need. Those that are among `programs` were run.
    pub fn code<'a>(
        &self,
        tree: &mut Tree,
        files: Vec<&AbsPath>,
        programs: impl Iterator<Item = &'a AbsPath>,
    ) -> Code {
        let mut locate = |path: &AbsPath| tree.locate(path.as_str().as_bytes());
        let mut programs: BTreeSet<_> = programs.map(&mut locate).collect();
        let mut waiting: Vec<_> = files.into_iter().map(locate).collect();
        let shelves = self.libraries_by_name(tree);
        let mut reached: BTreeSet<_> = waiting.iter().copied().collect();
        while let Some(node) = waiting.pop() {
            let mut needed = Vec::new();
            match self.0.get(&node) {
                Some(Member::Script(interpreter)) => {
                    needed.push(tree.locate(interpreter));
                    programs.extend(&needed);
                }
                Some(Member::Elf(elf)) => {
                    needed.extend(elf.loader.iter().map(|path| tree.locate(path.as_bytes())));
                    // Where the evidence does not show which file the loader chose, each may be it.
                    let choices =
                        elf.libraries.iter().filter_map(|name| shelves.get(last_part(name)));
                    let unseen =
                        choices.filter(|files| !files.iter().any(|file| reached.contains(file)));
                    needed.extend(unseen.flatten());
                }
                _ => {}
            }
            waiting.extend(needed.into_iter().filter(|node| reached.insert(*node)));
        }
        let describe = |node: NodeId| {
            let file = match self.0.get(&node) {
                None => Unreadable::Missing.into(),
                Some(Member::Script(_)) => {
                    CodeFile { soname: None, functions: Ok(BTreeSet::new()) }
                }
                Some(Member::Unreadable(reason)) => (*reason).into(),
                Some(Member::Elf(elf)) if programs.contains(&node) && elf.is_static() => {
                    Unreadable::Static.into()
                }
                Some(Member::Elf(elf)) => {
                    let is_whole =
                        elf.libraries.iter().all(|name| shelves.contains_key(last_part(name)));
                    let functions =
                        is_whole.then(|| elf.functions()).ok_or(Unreadable::LacksLibrary);
                    CodeFile { soname: elf.soname.clone(), functions }
                }
            };
            (tree.path(node), file)
        };
        Code { files: reached.into_iter().map(describe).collect() }
    }

    /// Some of the programs that are not among `code`, and so could be started with any call.
    pub fn programs_beside(&self, tree: &Tree, code: &Code) -> BTreeSet<AbsPath> {
        const MOST: usize = 16;
        let is_program = |(node, member): &(&NodeId, &Member)| {
            let is_library = memchr::memmem::find(tree.name(**node), b".so").is_some();
            let is_binary = match member {
                Member::Elf(elf) => elf.soname.is_none(),
                Member::Unreadable(reason) => *reason != Unreadable::Foreign,
                Member::Script(_) => false,
            };
            is_binary && !is_library && tree.inode(**node).has_bit(0o111)
        };
        let paths = self.0.iter().filter(is_program).map(|(node, _)| tree.path(*node));
        let others = BTreeSet::from_iter(paths.filter(|path| !code.files.contains_key(path)));
        others.into_iter().take(MOST).collect()
    }

    /// The files that some ELF file's list of libraries may mean: by soname, file name or symlink.
    fn libraries_by_name(&self, tree: &mut Tree) -> BTreeMap<&[u8], BTreeSet<NodeId>> {
        let elves = || {
            self.0.iter().filter_map(|(node, member)| match member {
                Member::Elf(elf) => Some((*node, elf)),
                _ => None,
            })
        };
        let wanted: BTreeSet<_> =
            elves().flat_map(|(_, elf)| &elf.libraries).map(|name| last_part(name)).collect();
        let mut shelves = BTreeMap::<_, BTreeSet<_>>::new();
        for (node, soname) in elves().filter_map(|(node, elf)| Some((node, elf.soname.as_ref()?))) {
            shelves.entry(last_part(soname)).or_default().insert(node);
        }
        for node in tree.all() {
            if let Some(&name) = wanted.get(tree.name(node)) {
                let file = tree.walk(NodeId::ROOT, tree.parent(node), name, true);
                if self.0.contains_key(&file) {
                    shelves.entry(name).or_default().insert(file);
                }
            }
        }
        shelves
    }
}

fn last_part(library: &str) -> &[u8] {
    library.rsplit('/').next().unwrap_or(library).as_bytes()
}
