//! Calls that strace splits over two lines, since another task's came between.

use std::rc::Rc;

use super::damage::Harm;
use super::interruptions::is_blocked;
use super::{Kept, Trace};
use crate::catalog::Syscall;
use crate::evidence::blocks::MOST_LINE_BYTES;
use crate::evidence::kernel::{Operation, Task, UNNAMED};
use crate::evidence::ledger::Place;
use crate::evidence::signs::Sign;
use crate::evidence::strace::line;
use crate::evidence::strace::value::Call;

const MOST_UNFINISHED_CALLS: usize = 1 << 16;

impl Trace<'_> {
    pub(super) fn suspend(
        &mut self,
        pid: u32,
        syscall: Syscall,
        arguments: &[u8],
        place: Place<'_>,
    ) {
        // A task makes one call at a time. Only a new run can take over its pid meanwhile.
        if self.unfinished.contains_key(&pid) && !Operation::of(syscall).is_exec() {
            self.suspect(Harm::Cut, place);
        }
        self.abandon(pid);
        self.keep_unfinished(pid, syscall, Kept::new(pid, arguments, place));
    }

    fn keep_unfinished(&mut self, pid: u32, syscall: Syscall, kept: Kept) {
        if self.unfinished.len() < MOST_UNFINISHED_CALLS {
            if *Operation::of(syscall) == Operation::Clone {
                self.unfinished_clones += 1;
                self.cloning.insert(pid);
            }
            self.unfinished.insert(pid, (syscall, kept));
        } else {
            self.note(Sign::ManyTasks);
        }
    }

    fn take_unfinished(&mut self, pid: u32) -> Option<(Syscall, Kept)> {
        let (syscall, kept) = self.unfinished.remove(&pid)?;
        if self.cloning.remove(&pid) {
            self.unfinished_clones = self.unfinished_clones.saturating_sub(1);
        }
        Some((syscall, kept))
    }

    pub(super) fn hand_over_unfinished(&mut self, from: u32, to: u32) {
        if let Some((syscall, kept)) = self.take_unfinished(from) {
            self.take_unfinished(to);
            self.keep_unfinished(to, syscall, kept);
        }
    }

    /// A call that will never be resumed still counts: a connect that hung was made.
    pub(super) fn abandon(&mut self, pid: u32) {
        let is_clone = |(call, _): &(Syscall, Kept)| *Operation::of(*call) == Operation::Clone;
        if !self.waiting.is_empty()
            && self.unfinished_clones == 1
            && self.unfinished.get(&pid).is_some_and(is_clone)
        {
            self.give_up_waiting();
        }
        if let Some((syscall, kept)) = self.take_unfinished(pid)
            && let Some(task) = self.machine.task(pid, false)
        {
            self.apply(pid, &task, &Call::parse(syscall, &kept.text), kept.place());
        }
    }

    pub(super) fn resume(
        &mut self,
        pid: u32,
        task: &Rc<Task>,
        syscall: Syscall,
        rest: &[u8],
        place: Place<'_>,
    ) {
        self.announced.retain(|(writer, _)| *writer != pid && *writer != UNNAMED);
        let Some((_, mut kept)) = self.take_unfinished(pid).filter(|(call, _)| *call == syscall)
        else {
            let seen = &self.machine.ledger.calls[syscall.index()];
            // Its start may lie before the head of the file.
            if seen.count == 0 {
                self.count(task, syscall, place);
            }
            if !self.machine.ledger.calls[syscall.index()].succeeded {
                self.note_outcome(task, &Call::parse(syscall, rest));
            }
            return;
        };
        let so_far = line::unfinished(rest);
        kept.text.extend_from_slice(so_far.unwrap_or(rest));
        if so_far.is_some() {
            kept.text.truncate(MOST_LINE_BYTES);
            return self.keep_unfinished(pid, syscall, kept);
        }
        let call = Call::parse(syscall, &kept.text);
        if !call.is_whole && !is_blocked(syscall.name().as_bytes(), &kept.text) {
            self.suspect(Harm::Cut, place);
        }
        self.apply(pid, task, &call, kept.place());
        if !self.waiting.is_empty() && *Operation::of(syscall) == Operation::Clone {
            self.read_waiting();
        }
    }
}
