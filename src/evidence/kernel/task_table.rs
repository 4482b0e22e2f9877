//! The tasks of a run, by pid.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::task::{Stage, Task};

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
