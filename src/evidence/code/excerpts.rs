//! The parts of a file that were kept as it streamed by, for a parser that wants to seek.

use std::cell::Cell;
use std::ops::Range;

use object::ReadRef;

#[derive(Default)]
pub struct Excerpts {
    size: u64,
    /// Each range, with those of its bytes that have come so far.
    parts: Vec<(Range<u64>, Vec<u8>)>,
    has_missed: Cell<bool>,
}

impl Excerpts {
    pub fn new(size: u64) -> Self {
        Self { size, ..Self::default() }
    }

    /// Call before the range's first byte is fed.
    pub fn keep(&mut self, range: Range<u64>) {
        let bytes = Vec::with_capacity((range.end - range.start) as usize);
        self.parts.push((range, bytes));
    }

    pub fn feed(&mut self, offset: u64, chunk: &[u8]) {
        let within = |at: u64| at.saturating_sub(offset).min(chunk.len() as u64) as usize;
        for (range, bytes) in &mut self.parts {
            bytes.extend_from_slice(&chunk[within(range.start)..within(range.end)]);
        }
    }

    /// Whether the parser asked for bytes that the file has and that were not kept.
    pub fn has_missed(&self) -> bool {
        self.has_missed.get()
    }
}

impl<'a> ReadRef<'a> for &'a Excerpts {
    fn len(self) -> Result<u64, ()> {
        Ok(self.size)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        offset.checked_add(size).filter(|end| *end <= self.size).ok_or(())?;
        let found = self.parts.iter().find_map(|(range, bytes)| {
            bytes.as_slice().read_bytes_at(offset.checked_sub(range.start)?, size).ok()
        });
        found.ok_or_else(|| self.has_missed.set(true))
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes =
            self.read_bytes_at(range.start, range.end.checked_sub(range.start).ok_or(())?)?;
        memchr::memchr(delimiter, bytes).map(|end| &bytes[..end]).ok_or(())
    }
}
