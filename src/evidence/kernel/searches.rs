//! Where the workload looks for code. Whatever is put in such a folder later would be run or obeyed.

use super::operation::Naming;
use super::task::Task;
use super::{Machine, Step};
use crate::evidence::tree::Mark;
use crate::evidence::writes::is_obeyed;

/// A folder and the name in it.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).unwrap_or(0))
}

impl Machine<'_> {
    /// For a look at a file that is not there, and for the next. Returns whether that file is code.
    /// A shell seeks a program under one name in each folder of its PATH, one after the other.
    pub(super) fn follow_search(&mut self, task: &Task, arguments: &[u8]) -> bool {
        let mut quotes = memchr::memchr_iter(b'"', arguments);
        let Some((open, close)) = quotes.next().zip(quotes.next()) else { return false };
        let path = &arguments[open + 1..close];
        if path.starts_with(b"/") {
            let mut last = std::mem::take(&mut self.run.last_look);
            let [(folder, name), (other, last_name)] = [path, &last].map(split);
            if name == last_name && [folder, other].iter().any(|it| it.ends_with(b"bin")) {
                [folder, other].into_iter().for_each(|it| self.mark_searched(task, it, true));
            }
            path.clone_into(&mut last);
            self.run.last_look = last;
        }
        !path.starts_with(b"/usr/") && is_obeyed(path)
    }

    fn mark_searched(&mut self, task: &Task, folder: &[u8], is_absolute: bool) {
        let (folders, tree) = (task.folders.get(), &mut self.image.tree);
        let from = if is_absolute { folders.root } else { folders.cwd };
        let folder = tree.glance(folders.root, from, folder, true);
        tree.mark(folder, Mark::Searched);
    }
}

impl Step<'_, '_> {
    /// For a file that was not there.
    pub(super) fn note_search(&mut self, naming: Naming, is_a_program: bool) {
        let path = naming.path.and_then(|index| self.argument(index.into()).string());
        let Some(path) = path.filter(|_| self.machine.image.has_owners) else { return };
        let is_from_cwd =
            naming.descriptor.is_none_or(|index| self.argument(index.into()).is("AT_FDCWD"));
        let is_absolute = path.starts_with(b"/");
        if (is_a_program || is_obeyed(&path)) && (is_absolute || is_from_cwd) {
            self.machine.mark_searched(self.task, split(&path).0, is_absolute);
        }
    }
}
