//! What the kernel keeps for each thread, and shares between them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::credentials::Credentials;
use super::descriptor_table::{DescriptorTable, Opened};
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
    /// By `RLIMIT_*` number.
    pub limits: [Cell<Limit>; 16],
    pub locked_bytes: Cell<u64>,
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
