//! The files of `strace -ff`, one for each task, read in the order that their calls were made.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use super::blocks::{self, BLOCK_BYTES, Block, Blocks, Damage};
use super::gather::cited;
use super::kernel::{Operation, child_pid};
use super::ledger::Place;
use super::signs::Sign;
use super::strace::line::{Body, Line};
use super::strace::value::{Call, Value};
use super::stream::{Meter, Stream};
use super::trace::Trace;
use super::{CitedFile, log_prefix};
use crate::catalog::Syscall;
use crate::input::{Error, NamedFile, Result, sha256};

/// Shared among the files being read at once.
const BUFFER_BYTES: usize = 16 << 20;
const LEAST_BLOCK_BYTES: usize = 2 << 10;
/// Children that a parent has not waited for are read anyway beyond this many.
const MOST_PUT_OFF: usize = 4096;

/// Opens its file for each read, so thousands of them hold no descriptor.
struct Reopening {
    path: PathBuf,
    offset: u64,
}

impl Read for Reopening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let count = file.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

struct Cursor {
    pid: u32,
    file: Arc<CitedFile>,
    blocks: Blocks,
    meter: Arc<Meter>,
    block: Block,
    at: usize,
    lines: u64,
    /// Its children that have not been read yet, by pid.
    put_off: BTreeSet<u32>,
}

impl Cursor {
    /// Empty at the end.
    fn peek(&mut self) -> Result<&[u8]> {
        while self.at == self.block.text().len() {
            self.at = 0;
            if !self
                .blocks
                .fill(&mut self.block)
                .map_err(|error| Error::reading(&self.file.name, &error))?
            {
                break;
            }
        }
        Ok(blocks::first_line(&self.block.text()[self.at..]))
    }

    fn moment(&mut self) -> Result<Option<u64>> {
        Ok(Line::parse(self.peek()?.trim_ascii_end()).and_then(|line| line.moment()))
    }

    /// Returns the child that the line made, and whether that is a thread.
    fn advance(&mut self, trace: &mut Trace<'_>) -> Option<(u32, bool)> {
        let raw = blocks::first_line(&self.block.text()[self.at..]);
        (self.at, self.lines) = (self.at + raw.len(), self.lines + 1);
        trace.read_line(
            log_prefix::without_mark(raw),
            Some(self.pid),
            Place { file: &self.file, line: self.lines },
        );
        let call = call_in(raw, |call| *Operation::of(call) == Operation::Clone)?;
        Some((child_pid(call.result()?)?, call.field("flags").has("CLONE_THREAD")))
    }
}

fn call_in(raw: &[u8], is_wanted: impl Fn(Syscall) -> bool) -> Option<Call<'_>> {
    let Body::Call { name, rest } = Line::parse(raw.trim_ascii_end())?.body else { return None };
    Some(Call::parse(Syscall::named(name).filter(|call| is_wanted(*call))?, rest))
}

/// The task that a line shows to have been at work before it: one waited for, joined or signalled.
fn task_awaited(raw: &[u8]) -> Option<u32> {
    if let Some(Body::Signal(text)) = Line::parse(raw.trim_ascii_end()).map(|line| line.body) {
        return Value(text).field("si_pid").id();
    }
    let call = call_in(raw, |call| matches!(call.name(), "wait4" | "waitid" | "futex" | "kill"))?;
    match call.syscall.name() {
        "wait4" => call.result()?.id(),
        "waitid" => call.field("si_pid").id(),
        "futex" => call.argument(2).id(),
        _ => call.argument(0).id(),
    }
}

#[derive(Default)]
pub struct Totals {
    pub lines: u64,
    pub bytes: u64,
    pub damage: Damage,
    digests: BTreeMap<u32, String>,
}

impl Totals {
    /// Of the files' own digests, in the order of their pids.
    pub fn sha256(&self) -> String {
        sha256(self.digests.values().map(|digest| format!("{digest}\n")).collect::<String>())
    }
}

struct TaskFiles<'r, 'a> {
    unopened: BTreeMap<u32, &'r NamedFile>,
    block_bytes: usize,
    trace: &'r mut Trace<'a>,
    totals: Totals,
    progress: &'r mut dyn FnMut(u64),
}

pub fn read(
    files: &BTreeMap<u32, NamedFile>,
    trace: &mut Trace<'_>,
    progress: &mut dyn FnMut(u64),
) -> Result<Totals> {
    let mut reading = TaskFiles {
        unopened: files.iter().map(|(pid, file)| (*pid, file)).collect(),
        block_bytes: (BUFFER_BYTES / files.len().max(1)).clamp(LEAST_BLOCK_BYTES, BLOCK_BYTES),
        trace,
        totals: Totals::default(),
        progress,
    };
    // Pids wrap around, so the first task is the one that starts with execve, not the lowest.
    let first = files.keys().copied().find(|pid| reading.starts_with_exec(*pid));
    for pid in first.into_iter().chain(files.keys().copied()) {
        let Some(mut root) = reading.open(pid)? else { continue };
        match root.moment()? {
            Some(moment) => reading.by_time(root, moment)?,
            None => reading.by_waits(root)?,
        }
    }
    Ok(reading.totals)
}

impl TaskFiles<'_, '_> {
    fn starts_with_exec(&self, pid: u32) -> bool {
        let stream = self
            .unopened
            .get(&pid)
            .and_then(|file| Stream::open(File::open(&file.path).ok()?, 256).ok());
        stream.is_some_and(|stream| {
            call_in(blocks::first_line(&stream.head), |call| Operation::of(call).is_exec())
                .is_some()
        })
    }

    /// None if there is no such file, or it has been read.
    fn open(&mut self, pid: u32) -> Result<Option<Cursor>> {
        let Some(file) = self.unopened.remove(&pid) else { return Ok(None) };
        let stream = Stream::open(Reopening { path: file.path.clone(), offset: 0 }, 512)
            .map_err(|error| Error::reading(&file.name, &error))?;
        Ok(Some(Cursor {
            pid,
            file: cited(file),
            blocks: Blocks::new(stream.reader, self.block_bytes),
            meter: stream.meter,
            block: Block::default(),
            at: 0,
            lines: 0,
            put_off: BTreeSet::new(),
        }))
    }

    fn close(&mut self, cursor: &Cursor) {
        let totals = &mut self.totals;
        totals.lines += cursor.lines;
        totals.bytes += cursor.meter.bytes();
        totals.damage.overlong_lines += cursor.blocks.damage.overlong_lines;
        totals.damage.cut_archive |= cursor.blocks.damage.cut_archive;
        totals.digests.insert(cursor.pid, cursor.meter.sha256());
        (self.progress)(totals.bytes);
    }

    fn advance(&mut self, cursor: &mut Cursor) -> Option<(u32, bool)> {
        let (child, is_thread) = cursor.advance(self.trace)?;
        if !self.unopened.contains_key(&child) && !self.totals.digests.contains_key(&child) {
            self.trace.note(Sign::MissingTaskFile);
        }
        Some((child, is_thread))
    }

    fn by_time(&mut self, root: Cursor, moment: u64) -> Result<()> {
        let mut next = BinaryHeap::from([Reverse((moment, root.pid))]);
        let mut cursors = BTreeMap::from([(root.pid, Box::new(root))]);
        while let Some(Reverse((moment, pid))) = next.pop() {
            let Some(cursor) = cursors.get_mut(&pid) else { continue };
            let child = if cursor.peek()?.is_empty() { None } else { self.advance(cursor) };
            if cursor.peek()?.is_empty() {
                self.close(cursor);
                cursors.remove(&pid);
            } else {
                next.push(Reverse((cursor.moment()?.unwrap_or(moment), pid)));
            }
            if let Some(mut child) = child.map(|(child, _)| self.open(child)).transpose()?.flatten()
            {
                next.push(Reverse((child.moment()?.unwrap_or(moment), child.pid)));
                cursors.insert(child.pid, Box::new(child));
            }
        }
        Ok(())
    }

    /// Without times, a child is read when its parent is seen to wait for it, or else last.
    fn by_waits(&mut self, root: Cursor) -> Result<()> {
        let mut stack = vec![root];
        while let Some(cursor) = stack.last_mut() {
            let (has_children, is_crowded) =
                (!cursor.put_off.is_empty(), cursor.put_off.len() > MOST_PUT_OFF);
            let raw = cursor.peek()?;
            let is_at_end = raw.is_empty();
            let is_leaving = has_children
                && (is_at_end || call_in(raw, |call| call.name() == "exit_group").is_some());
            let awaited = has_children.then(|| task_awaited(raw)).flatten();
            let due = match awaited.and_then(|pid| cursor.put_off.take(&pid)) {
                None if is_leaving || is_crowded => cursor.put_off.pop_first(),
                awaited => awaited,
            };
            if let Some(child) = due {
                stack.extend(self.open(child)?);
            } else if is_at_end {
                self.close(cursor);
                stack.pop();
            } else if let Some((child, is_thread)) = self.advance(cursor) {
                cursor.put_off.insert(child);
                if is_thread {
                    self.trace.note(Sign::GuessedOrder);
                }
            }
        }
        Ok(())
    }
}
