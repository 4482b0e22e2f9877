//! A stream of any size as blocks of whole lines, without colour codes.

use std::io::{self, Read};
use std::sync::mpsc;

use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::compression::Reader;

/// What a line holds beyond this is dropped.
pub const MOST_LINE_BYTES: usize = 4 << 20;

/// Small enough to stay in the processor's cache between reading, hashing and parsing.
pub const BLOCK_BYTES: usize = 256 << 10;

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
    pub damage: Damage,
}

impl Blocks {
    pub fn new(reader: Reader, block_bytes: usize) -> Self {
        Self { reader, block_bytes, carried: Vec::new(), offset: 0, damage: Damage::default() }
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
        while !self.damage.cut_archive {
            match self.reader.read(buffer) {
                Ok(count) => {
                    self.offset += count as u64;
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.damage.cut_archive = true;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(0)
    }

    /// Reads, decodes and hashes on a second thread while `visit` parses.
    pub fn for_each(mut self, mut visit: impl FnMut(&Block)) -> io::Result<Damage> {
        const BLOCKS_IN_FLIGHT: usize = 4;
        std::thread::scope(|scope| {
            let (send_full, full) = mpsc::channel();
            let (send_empty, empty) = mpsc::channel();
            let reading = scope.spawn(move || {
                for mut block in (0..BLOCKS_IN_FLIGHT).map(|_| Block::default()).chain(empty) {
                    if !self.fill(&mut block)? || send_full.send(block).is_err() {
                        break;
                    }
                }
                Ok(self.damage)
            });
            for block in full {
                visit(&block);
                // The send fails harmlessly once the reading thread has finished.
                send_empty.send(block).ok();
            }
            reading.join().unwrap_or_else(|_| Err(io::Error::other("the reader failed")))
        })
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
        let damage = Blocks::new(stream.reader, 4096).for_each(|block| text.extend(block.text()));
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
