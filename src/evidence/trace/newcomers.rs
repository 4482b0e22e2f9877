//! Tasks whose lines come before the clone that made them has returned.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Kept, Trace};
use crate::evidence::kernel::{Task, UNNAMED};
use crate::evidence::ledger::Place;
use crate::evidence::strace::line::Body;
use crate::evidence::strace::value::Call;

/// Lines of a child may come before the clone that tells whose it is. This many bytes can wait.
const MOST_WAITING_BYTES: usize = 4 << 20;

/// Lines held back until their task is known. They are numbered on arrival, and read in that order.
#[derive(Default)]
pub struct Waiting {
    by_pid: FxHashMap<u32, Vec<(u64, Kept)>>,
    released: BTreeMap<u64, Kept>,
    count: u64,
    /// The number of the released line that is being read.
    current: Option<u64>,
    /// A line that has to wait once more counts twice.
    bytes: usize,
}

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.by_pid.is_empty()
    }

    fn push(&mut self, kept: Kept) {
        self.count += 1;
        self.bytes += size(&kept);
        self.by_pid.entry(kept.pid).or_default().push((self.current.unwrap_or(self.count), kept));
    }

    fn release(&mut self, pid: u32) {
        for (number, kept) in self.by_pid.remove(&pid).unwrap_or_default() {
            self.bytes = self.bytes.saturating_sub(size(&kept));
            self.released.insert(number, kept);
        }
    }

    fn release_all(&mut self) {
        self.released.extend(std::mem::take(&mut self.by_pid).into_values().flatten());
    }
}

fn size(kept: &Kept) -> usize {
    kept.text.len() + size_of::<Kept>()
}

impl Trace<'_> {
    /// None if the line has to wait, or is about a task that was never seen at work.
    #[cold]
    pub(super) fn place_task(
        &mut self,
        pid: u32,
        text: &[u8],
        body: Body<'_>,
        starts_exec: bool,
        place: Place<'_>,
    ) -> Option<Rc<Task>> {
        self.only_task = None;
        let is_waiting = || self.waiting.by_pid.contains_key(&pid);
        let may_be_child = self.unfinished_clones > 0 && pid != UNNAMED;
        let resumes_unnamed = || matches!(body, Body::Resumed { .. }) && !is_waiting();
        if pid != UNNAMED && self.machine.has_unnamed_task() && (!may_be_child || resumes_unnamed())
        {
            self.hand_over_unfinished(UNNAMED, pid);
            return self.machine.name_task(pid);
        }
        if may_be_child {
            self.waiting.push(Kept::new(pid, text, place));
            if self.waiting.bytes > MOST_WAITING_BYTES {
                self.give_up_waiting();
            }
            return None;
        }
        let is_at_work = matches!(body, Body::Call { .. } | Body::Resumed { .. });
        is_at_work.then(|| self.machine.admit(pid, starts_exec))
    }

    /// Gives each waiting task to a clone that has not returned.
    pub(super) fn give_up_waiting(&mut self) {
        let first_lines =
            self.waiting.by_pid.iter().filter_map(|(pid, lines)| Some((lines.first()?.0, *pid)));
        let newcomers: BTreeMap<_, _> = first_lines.collect();
        let mut clones: Vec<_> =
            self.cloning.iter().filter_map(|pid| self.unfinished.get_key_value(pid)).collect();
        clones.sort_by_key(|(_, (_, kept))| kept.line);
        let mut clones = clones.into_iter().cycle();
        for pid in newcomers.into_values() {
            if self.machine.task(pid, false).is_none()
                && let Some((parent, (call, kept))) = clones.next()
            {
                let parent = self
                    .machine
                    .task(*parent, false)
                    .unwrap_or_else(|| self.machine.admit(*parent, false));
                self.machine.adopt(&parent, &Call::parse(*call, &kept.text), pid);
            }
        }
        self.waiting.bytes = 0;
        self.unfinished_clones = 0;
        self.read_waiting();
        self.unfinished_clones = self.cloning.len();
    }

    /// After a clone has returned. A released line may be the end of another clone, and come here again.
    pub(super) fn read_waiting(&mut self) {
        if self.unfinished_clones == 0 {
            self.waiting.release_all();
        }
        let is_nested = self.waiting.current.is_some();
        loop {
            if let Some(pid) = self.machine.newborn() {
                self.waiting.release(pid);
            }
            if is_nested {
                return;
            }
            let Some((number, kept)) = self.waiting.released.pop_first() else { break };
            self.waiting.current = Some(number);
            self.read_text(&kept.text, Some(kept.pid), kept.place());
        }
        self.waiting.current = None;
        if self.waiting.is_empty() {
            self.waiting.bytes = 0;
        }
    }
}
