//! Tasks whose lines come before the clone that made them has returned.

use super::{Kept, Trace};
use crate::evidence::kernel::{Operation, Task, UNNAMED};
use crate::evidence::ledger::Place;
use crate::evidence::strace::line::Body;
use crate::evidence::strace::value::Call;
use std::rc::Rc;

/// Lines of a child may come before the clone that tells whose it is. This many bytes can wait.
const MOST_WAITING_BYTES: usize = 4 << 20;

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
        let is_waiting = || self.waiting.iter().any(|kept| kept.pid == pid);
        let may_be_child = self.unfinished_clones > 0 && pid != UNNAMED;
        let resumes_unnamed = || matches!(body, Body::Resumed { .. }) && !is_waiting();
        if pid != UNNAMED && self.machine.has_unnamed_task() && (!may_be_child || resumes_unnamed())
        {
            let call = self.unfinished.remove(&UNNAMED);
            self.unfinished.extend(call.map(|call| (pid, call)));
            return self.machine.name_task(pid);
        }
        if may_be_child && self.waiting_bytes < MOST_WAITING_BYTES {
            self.waiting_bytes += text.len() + size_of::<Kept>();
            self.waiting.push(Kept::new(pid, text, place));
            return None;
        }
        if may_be_child {
            self.waiting.push(Kept::new(pid, text, place));
            self.give_up_waiting();
            return None;
        }
        let is_at_work = matches!(body, Body::Call { .. } | Body::Resumed { .. });
        is_at_work.then(|| self.machine.admit(pid, starts_exec))
    }

    /// Gives each waiting task to a clone that has not returned.
    pub(super) fn give_up_waiting(&mut self) {
        let mut clones: Vec<_> = self
            .unfinished
            .iter()
            .filter(|(_, (call, _))| Operation::of(*call) == Operation::Clone)
            .collect();
        clones.sort_by_key(|(_, (_, kept))| kept.line);
        let mut clones = clones.into_iter().cycle();
        for waiting in &self.waiting {
            if self.machine.task(waiting.pid, false).is_none()
                && let Some((parent, (call, kept))) = clones.next()
            {
                let parent = self
                    .machine
                    .task(*parent, false)
                    .unwrap_or_else(|| self.machine.admit(*parent, false));
                self.machine.adopt(&parent, &Call::parse(*call, &kept.text), waiting.pid);
            }
        }
        let clones = std::mem::take(&mut self.unfinished_clones);
        self.read_waiting();
        self.unfinished_clones += clones;
    }

    pub(super) fn read_waiting(&mut self) {
        self.waiting_bytes = 0;
        for kept in std::mem::take(&mut self.waiting) {
            self.read_text(&kept.text, Some(kept.pid), kept.place());
        }
    }
}
