//! A stream of any size as blocks of whole lines, without colour codes.

use std::io::{self, Read};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::compression::Reader;

/// What a line holds beyond this is dropped.
pub const MOST_LINE_BYTES: usize = 4 << 20;

/// Small enough to stay in the processor's cache between reading, hashing and parsing.
pub const BLOCK_BYTES: usize = 256 << 10;

/// More would only wait for the hash or for `visit`, which each take one block at a time.
const MOST_HELPERS: usize = 3;
/// Beside those that helpers hold. Each may hold the longest line, so this bounds the memory.
const BLOCKS_AHEAD: usize = 4;
/// With fewer than this on hand, `visit` would run dry while a helper prepares one more.
const LEAST_IN_STOCK: usize = 3;

const ESCAPE: u8 = 0x1b;

/// Whole lines without colour codes or carriage returns. Only the last block may lack a final newline.
#[derive(Default)]
pub struct Block {
    buffer: Vec<u8>,
    length: usize,
    /// Where it starts in the stream.
    pub offset: u64,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

/// What went wrong with a stream that could still be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Damage {
    pub overlong_lines: u64,
    pub cut_archive: bool,
}

pub struct Blocks {
    reader: Reader,
    block_bytes: usize,
    /// The start of a line that the last block had no room for.
    carried: Vec<u8>,
    offset: u64,
    /// A terminal that is asked again after its end would wait for more.
    has_ended: bool,
    pub damage: Damage,
}

impl Blocks {
    pub fn new(reader: Reader, block_bytes: usize) -> Self {
        let (carried, damage) = Default::default();
        Self { reader, block_bytes, carried, offset: 0, has_ended: false, damage }
    }

    /// False at the end.
    pub fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        let buffer = &mut block.buffer;
        let mut filled = self.carried.len();
        block.offset = self.offset - filled as u64;
        buffer.resize(filled + self.block_bytes, 0);
        buffer[..filled].copy_from_slice(&self.carried);
        self.carried.clear();
        let mut is_overlong = false;
        let end = loop {
            buffer.resize(buffer.len().max(filled + self.block_bytes / 2), 0);
            let count = self.read(&mut buffer[filled..])?;
            let fresh = filled;
            filled += count;
            match memrchr(b'\n', &buffer[fresh..filled]) {
                Some(newline) => break fresh + newline + 1,
                None if count == 0 => break filled,
                None => is_overlong |= filled > MOST_LINE_BYTES,
            }
            filled = filled.min(MOST_LINE_BYTES);
        };
        self.damage.overlong_lines += u64::from(is_overlong);
        self.carried.extend_from_slice(&buffer[end..filled]);
        block.length = tidy(&mut buffer[..end]);
        Ok(end > 0)
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended {
            match self.reader.read(buffer) {
                Ok(count) => {
                    (self.offset, self.has_ended) = (self.offset + count as u64, count == 0);
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    (self.damage.cut_archive, self.has_ended) = (true, true);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(0)
    }

    /// Gives `visit` the blocks in their order, each with what `prepare` has made of it. Other threads take
    /// turns to read, decode and hash the next block, and each then prepares its own while the others go on.
    /// When they fall behind, they leave the preparing to this thread, so that no core waits.
    pub fn for_each<T: Default + Send>(
        mut self,
        prepare: impl Fn(&[u8], &mut T) + Sync,
        mut visit: impl FnMut(&Block, &T),
    ) -> io::Result<Damage> {
        // Most files end before threads would repay their start.
        let (mut block, mut prepared) = Default::default();
        while self.offset < 2 * self.block_bytes as u64 {
            if !self.fill(&mut block)? {
                return Ok(self.damage);
            }
            prepare(block.text(), &mut prepared);
            visit(&block, &prepared);
        }
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let (helpers, in_stock) = ((cores - 1).clamp(1, MOST_HELPERS), AtomicUsize::new(0));
        let (send_spare, spare) = mpsc::channel::<(Block, T)>();
        let (send_promise, promises) = mpsc::channel();
        let turns = Mutex::new((self, spare));
        let help = |send_promise: mpsc::Sender<_>| loop {
            let (send_ready, ready) = mpsc::sync_channel(1);
            let mut turn = turns.lock().unwrap_or_else(PoisonError::into_inner);
            let Ok((mut block, mut prepared)) = turn.1.recv() else { return };
            let outcome = turn.0.fill(&mut block);
            // Sent within the turn, so the promises are in the order of the blocks.
            send_promise.send(ready).ok();
            drop(turn);
            let is_filled = matches!(outcome, Ok(true));
            let is_prepared = is_filled && in_stock.fetch_add(1, Relaxed) >= LEAST_IN_STOCK;
            if is_prepared {
                prepare(block.text(), &mut prepared);
            }
            let filled = is_filled.then_some((block, prepared, is_prepared));
            send_ready.send(outcome.map(|_| filled)).ok();
            if !is_filled {
                return;
            }
        };
        thread::scope(|scope| {
            // Both ends go with this closure, which ends the helpers however it returns.
            let (send_spare, promises) = (send_spare, promises);
            for send_promise in vec![send_promise; helpers] {
                thread::Builder::new().spawn_scoped(scope, || help(send_promise))?;
            }
            let more = std::iter::repeat_with(Default::default).take(helpers + BLOCKS_AHEAD);
            more.chain([(block, prepared)]).for_each(|spare| drop(send_spare.send(spare)));
            let failed = |_| io::Error::other("the reader failed");
            while let Some((block, mut prepared, is_prepared)) =
                promises.recv().and_then(|it| it.recv()).map_err(failed)??
            {
                if !is_prepared {
                    prepare(block.text(), &mut prepared);
                }
                visit(&block, &prepared);
                in_stock.fetch_sub(1, Relaxed);
                send_spare.send((block, prepared)).ok();
            }
            io::Result::Ok(())
        })?;
        Ok(turns.into_inner().unwrap_or_else(PoisonError::into_inner).0.damage)
    }
}

/// Takes out carriage returns and terminal codes, in place. Returns the new length.
pub fn tidy(text: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    loop {
        let run = memchr2(b'\r', ESCAPE, &text[read..]).unwrap_or(text.len() - read);
        if read != written {
            text.copy_within(read..read + run, written);
        }
        (read, written) = (read + run, written + run);
        read += match &text[read..] {
            [] => return written,
            [ESCAPE, b'[', code @ ..] => {
                let parameters =
                    code.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
                2 + parameters + usize::from(code.get(parameters).is_some_and(|end| *end >= 0x40))
            }
            [ESCAPE, b'(', b'B', ..] => 3,
            _ => 1,
        };
    }
}

/// The line that `text` starts with, with its newline if it has one.
pub fn first_line(text: &[u8]) -> &[u8] {
    memchr(b'\n', text).map_or(text, |newline| &text[..=newline])
}

/// Each line, with its newline if it has one.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end)..end])
        .filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use flate2::write::GzEncoder;

    use super::*;
    use crate::evidence::stream::Stream;

    fn read(bytes: &[u8]) -> (String, Damage) {
        let stream = Stream::open(Cursor::new(bytes.to_vec()), 16).unwrap();
        let mut text = Vec::new();
        let copy = |block: &[u8], copy: &mut Vec<u8>| block.clone_into(copy);
        let damage = Blocks::new(stream.reader, 4096).for_each(copy, |_, copy| text.extend(copy));
        (String::from_utf8(text).unwrap(), damage.unwrap())
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let little =
            |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for bytes in [
            b"one\r\ntwo\r\n".to_vec(),
            b"one\rtwo\r".to_vec(),
            b"\x1b[1;31mone\x1b[0m\ntwo\x1b[K\n".to_vec(),
            little("\u{feff}one\r\ntwo\r\n"),
            "\u{feff}one\ntwo\n".encode_utf16().flat_map(u16::to_be_bytes).collect(),
            [gzip(b"one\nt"), gzip(b"wo\n")].concat(),
            gzip(&little("\u{feff}one\ntwo\n")),
        ] {
            assert_eq!(read(&bytes).0, "one\ntwo\n");
        }
    }

    #[test]
    fn blocks_come_in_their_order_whichever_thread_prepared_them() {
        let text: String = (0..200_000).map(|number| format!("{number}\n")).collect();
        assert!(read(text.as_bytes()).0 == text);
    }

    #[test]
    fn an_error_far_into_the_stream_is_returned() {
        let mut packed = gzip("line\n".repeat(100_000).as_bytes());
        let checksum = packed.len() - 8;
        packed[checksum] ^= 1;
        let stream = Stream::open(Cursor::new(packed), 16).unwrap();
        assert!(Blocks::new(stream.reader, 4096).for_each(|_, ()| {}, |_, ()| {}).is_err());
    }

    #[test]
    fn a_cut_archive_keeps_what_it_has() {
        let whole = gzip("line\n".repeat(100).as_bytes());
        let (text, damage) = read(&whole[..whole.len() - 108]);
        assert!(damage.cut_archive);
        assert_eq!(text, "line\n".repeat(80));
    }

    #[test]
    fn an_overlong_line_is_shortened_and_the_next_is_whole() {
        let (text, damage) =
            read(format!("{}\nnext\n", "x".repeat(2 * MOST_LINE_BYTES)).as_bytes());
        assert_eq!(damage.overlong_lines, 1);
        assert!(text.len() < MOST_LINE_BYTES + 8192 && text.ends_with("x\nnext\n"));
    }
}
