//! What is known of each traced task, and the table of them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::credentials::Credentials;
use super::descriptor_table::{DescriptorTable, Opened};
use super::lookups::CutAnswers;
use crate::evidence::tree::NodeId;

/// Stands for the pid of a task whose lines have none.
pub const UNNAMED: u32 = 0;

#[derive(Clone, Copy)]
pub struct Folders {
    pub root: NodeId,
    pub cwd: NodeId,
    pub umask: u16,
    /// Whether a container runtime has moved into the container.
    pub is_in_container: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Limit {
    pub soft: Option<u64>,
    pub hard: Option<u64>,
}

/// What the threads of a process have in common.
#[derive(Clone, Default)]
pub struct Process {
    pub is_first: bool,
    /// The workload's own first process, which comes after a container runtime's.
    pub is_main: Cell<bool>,
    /// Whether it or an ancestor has left the first one's session.
    pub is_daemon: Cell<bool>,
    pub has_ended: Cell<bool>,
    /// By its own wish, or since it changed its ids and ran no program after.
    pub is_undumpable: Cell<bool>,
    pub program: Cell<Option<NodeId>>,
    /// Which of the run's `execve` calls it stems from.
    pub start: Cell<u64>,
    /// The number of its line of descent.
    pub line: Cell<u32>,
    /// Whether a program that had taken a client started its present one.
    pub is_servers_child: Cell<bool>,
    /// By `RLIMIT_*` number.
    pub limits: [Cell<Limit>; 16],
    pub locked_bytes: Cell<u64>,
    pub cut_answers: RefCell<CutAnswers>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Cloned, with its place in the order of births, but with no line of its own yet.
    Unseen(u64),
    Running,
    /// It called `exit`.
    Ending,
    /// strace reported its end.
    Gone,
}

#[derive(Clone)]
pub struct Task {
    pub process: Rc<Process>,
    pub folders: Rc<Cell<Folders>>,
    pub descriptors: Rc<RefCell<DescriptorTable>>,
    pub credentials: Cell<Credentials>,
    pub nice: Cell<i64>,
    /// Whether its policy is `SCHED_IDLE`.
    pub is_idle: Cell<bool>,
    pub stage: Cell<Stage>,
    /// Part of the container runtime or the recording's wrapper, not of the workload.
    pub is_set_up: Cell<bool>,
}

impl Task {
    pub fn is_running(&self) -> bool {
        self.stage.get() == Stage::Running && !self.process.has_ended.get()
    }

    pub fn opened(&self, descriptor: u32) -> Option<Opened> {
        self.descriptors.borrow().get(descriptor).cloned()
    }

    pub fn open(&self, descriptor: u32, opened: Opened, closes_on_exec: bool) {
        self.descriptors.borrow_mut().open(descriptor, opened, closes_on_exec);
    }

    pub fn close(&self, descriptor: u32) {
        self.descriptors.borrow_mut().close(descriptor);
    }

    /// A copy that shares what `flags` (`CLONE_*`) say and owns the rest.
    pub fn copy(&self, flags: u64) -> Self {
        let mut copy = self.clone();
        if flags & CLONE_THREAD == 0 {
            let (locked_bytes, is_main) = (Cell::new(0), Cell::new(false));
            copy.process = Rc::new(Process {
                is_first: false,
                is_main,
                locked_bytes,
                cut_answers: RefCell::default(),
                ..(*self.process).clone()
            });
        }
        if flags & CLONE_FS == 0 {
            copy.folders = Rc::new((*self.folders).clone());
        }
        if flags & CLONE_FILES == 0 {
            copy.descriptors = Rc::new((*self.descriptors).clone());
        }
        copy
    }
}

pub const CLONE_FS: u64 = 0x200;
pub const CLONE_FILES: u64 = 0x400;
pub const CLONE_THREAD: u64 = 0x1_0000;
pub const SHARE_ALL: u64 = CLONE_FS | CLONE_FILES | CLONE_THREAD;

/// Changes the value in a cell.
pub fn edit<T: Copy>(cell: &Cell<T>, change: impl FnOnce(&mut T)) {
    let mut value = cell.get();
    change(&mut value);
    cell.set(value);
}

/// A task that is killed in a trace without exit lines (`-qq`) seems to run for ever.
const MOST_RUNNING: usize = 20_000;
/// Children that a trace without -f starts and never shows.
const MOST_UNSEEN: usize = 10_000;
/// Tasks that have ended are kept this long for signals sent to them.
const LEAST_BEFORE_PURGE: usize = 1024;

#[derive(Default)]
pub struct Tasks {
    by_pid: FxHashMap<u32, Rc<Task>>,
    /// By birth.
    unseen: BTreeMap<u64, u32>,
    /// `running` and `ending` may hold stale pids, which are removed when a look-up meets them.
    running: BTreeSet<u32>,
    ending: BTreeSet<u32>,
    births: u64,
    purge_at: usize,
    /// The last answer of `eldest`.
    eldest: u32,
    /// Whether some were dropped that may still have lines to come.
    pub has_forgotten: bool,
}

impl Tasks {
    #[inline]
    pub fn get(&self, pid: u32) -> Option<&Rc<Task>> {
        self.by_pid.get(&pid)
    }

    pub fn all(&self) -> impl Iterator<Item = (u32, &Rc<Task>)> {
        self.by_pid.iter().map(|(pid, task)| (*pid, task))
    }

    pub fn insert(&mut self, pid: u32, task: Rc<Task>) {
        if self.by_pid.len() >= self.purge_at {
            self.purge();
        }
        match task.stage.get() {
            Stage::Running => {
                self.running.insert(pid);
            }
            Stage::Ending => self.note_ending(pid),
            Stage::Unseen(_) | Stage::Gone => {}
        }
        if let Some(Stage::Unseen(birth)) = self.by_pid.insert(pid, task).map(|old| old.stage.get())
        {
            self.unseen.remove(&birth);
        }
    }

    #[cold]
    fn purge(&mut self) {
        self.by_pid
            .retain(|_, task| task.is_running() || matches!(task.stage.get(), Stage::Unseen(_)));
        let mut running: Vec<_> =
            self.all().filter(|(_, task)| task.is_running()).map(|(pid, _)| pid).collect();
        if running.len() > MOST_RUNNING {
            // Keep the lowest pids, which are long-lived, and the highest, which are likely still active.
            running.sort_unstable();
            for pid in &running[MOST_RUNNING / 4..running.len() - MOST_RUNNING / 4] {
                self.by_pid.remove(pid);
            }
            self.has_forgotten = true;
        }
        self.running.retain(|pid| self.by_pid.contains_key(pid));
        self.ending.clear();
        self.purge_at = self.by_pid.len() + LEAST_BEFORE_PURGE.max(self.by_pid.len() / 4);
    }

    pub fn add_child(&mut self, pid: u32, child: Task) {
        if self.unseen.len() >= MOST_UNSEEN
            && let Some((_, oldest)) = self.unseen.pop_first()
        {
            self.by_pid.remove(&oldest);
            self.has_forgotten = true;
        }
        self.births += 1;
        child.stage.set(Stage::Unseen(self.births));
        self.insert(pid, Rc::new(child));
        self.unseen.insert(self.births, pid);
    }

    /// A running task. It returns the same one until that task ends.
    pub fn eldest(&mut self) -> Option<Rc<Task>> {
        if !self.get(self.eldest).is_some_and(|task| task.is_running()) {
            self.eldest = *self.least_running(1).first()?;
        }
        self.get(self.eldest).cloned()
    }

    /// At most `count` pids.
    pub fn least_running(&mut self, count: usize) -> Vec<u32> {
        least(&mut self.running, count, |pid| {
            self.by_pid.get(&pid).is_some_and(|task| task.is_running())
        })
    }

    pub fn least_ending(&mut self) -> Option<u32> {
        let is_ending =
            |pid| self.by_pid.get(&pid).is_some_and(|task| task.stage.get() == Stage::Ending);
        least(&mut self.ending, 1, is_ending).pop()
    }

    pub fn note_ending(&mut self, pid: u32) {
        self.ending.insert(pid);
    }

    pub fn oldest_unseen(&self) -> Option<u32> {
        self.unseen.values().next().copied()
    }

    pub fn appear(&mut self, pid: u32, task: &Task) {
        self.running.insert(pid);
        if let Stage::Unseen(birth) = task.stage.replace(Stage::Running) {
            self.unseen.remove(&birth);
        }
    }

    pub fn remove(&mut self, pid: u32) -> Option<Rc<Task>> {
        self.by_pid.remove(&pid)
    }
}

/// The least `count` of the pids that still belong in the set. It drops those that it passes over.
fn least(pids: &mut BTreeSet<u32>, count: usize, belongs: impl Fn(u32) -> bool) -> Vec<u32> {
    let (mut found, mut stale) = (Vec::new(), Vec::new());
    for pid in pids.iter().copied() {
        if found.len() == count {
            break;
        }
        if belongs(pid) { found.push(pid) } else { stale.push(pid) }
    }
    for pid in stale {
        pids.remove(&pid);
    }
    found
}
