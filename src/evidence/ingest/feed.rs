//! One file's lines, numbered, for the reader of its kind.

use std::sync::Arc;

use crate::evidence::blocks::{self, BLOCK_BYTES, Blocks, Damage};
use crate::evidence::gather::shape::Shape;
use crate::evidence::ledger::Place;
use crate::evidence::stream::Stream;
use crate::evidence::trace::{Lexemes, Trace};
use crate::evidence::{CitedFile, log_prefix};
use crate::input::{Error, Result};

/// An excerpt reads at most this much of a plain file to get to its line.
const LANDMARK_BYTES: u64 = 4 << 20;

pub struct Progress<'a> {
    /// The bytes of earlier sources.
    pub done: u64,
    pub total: Option<u64>,
    pub report: &'a mut dyn FnMut(u64, Option<u64>),
}

impl Progress<'_> {
    pub fn at(&mut self, bytes: u64) {
        (self.report)(self.done + bytes, self.total);
    }
}

/// One file about to be read.
pub struct Feed<'a, 'p> {
    pub stream: Stream,
    pub file: Arc<CitedFile>,
    pub shape: Shape,
    pub progress: &'a mut Progress<'p>,
}

impl Feed<'_, '_> {
    /// Returns the number of lines.
    pub fn each_line(self, mut visit: impl FnMut(&[u8], Place<'_>)) -> Result<(u64, Damage)> {
        let has_log_prefix = self.shape.has_log_prefix;
        self.each_block(
            |_, ()| {},
            |block, (), place| {
                for raw in blocks::lines(block) {
                    place.line += 1;
                    match has_log_prefix {
                        true => visit(&log_prefix::strip(raw), *place),
                        false => visit(log_prefix::without_mark(raw), *place),
                    }
                }
            },
        )
    }

    /// As `each_line`, with the lines lexed ahead on the other cores.
    pub fn replay(self, trace: &mut Trace<'_>) -> Result<(u64, Damage)> {
        if self.shape.has_log_prefix {
            return self.each_line(|line, place| trace.read_line(line, None, place));
        }
        self.each_block(
            |block, lexemes: &mut Lexemes| lexemes.find_in(block),
            |block, lexemes, place| {
                lexemes.each_line(block, |raw, lexeme| {
                    place.line += 1;
                    match lexeme {
                        Some(lexeme) => trace.read_lexed(raw, lexeme, *place),
                        None => trace.read_line(log_prefix::without_mark(raw), None, *place),
                    }
                })
            },
        )
    }

    /// `visit` moves the place on by each line that it reads.
    fn each_block<T: Default + Send>(
        self,
        prepare: impl Fn(&[u8], &mut T) + Sync,
        mut visit: impl FnMut(&[u8], &T, &mut Place<'_>),
    ) -> Result<(u64, Damage)> {
        let Self { stream: Stream { reader, meter, is_plain, .. }, file, progress, .. } = self;
        let (mut place, mut landmarks) = (Place { file: &file, line: 0 }, Vec::new());
        let damage = Blocks::new(reader, BLOCK_BYTES).for_each(prepare, |block, prepared| {
            if is_plain && block.offset / LANDMARK_BYTES > landmarks.len() as u64 {
                landmarks.push((place.line + 1, block.offset));
            }
            visit(block.text(), prepared, &mut place);
            progress.at(meter.bytes());
        });
        file.landmarks.get_or_init(|| landmarks);
        Ok((place.line, damage.map_err(|error| Error::reading(&file.name, &error))?))
    }
}
