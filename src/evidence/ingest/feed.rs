//! One file's lines, handed out with their places while progress is reported.

use std::sync::Arc;

use crate::evidence::blocks::{self, BLOCK_BYTES, Blocks, Damage};
use crate::evidence::gather::shape::Shape;
use crate::evidence::ledger::Place;
use crate::evidence::stream::Stream;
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
        let Self { stream: Stream { reader, meter, is_plain, .. }, file, shape, progress } = self;
        let (mut line, mut landmarks) = (0, Vec::new());
        let damage = Blocks::new(reader, BLOCK_BYTES).for_each(|block| {
            if is_plain && block.offset / LANDMARK_BYTES > landmarks.len() as u64 {
                landmarks.push((line + 1, block.offset));
            }
            for raw in blocks::lines(block.text()) {
                line += 1;
                let stripped;
                let raw = if shape.has_log_prefix {
                    stripped = log_prefix::strip(raw);
                    &stripped
                } else {
                    log_prefix::without_mark(raw)
                };
                visit(raw, Place { file: &file, line });
            }
            progress.at(meter.bytes());
        });
        file.landmarks.get_or_init(|| landmarks);
        Ok((line, damage.map_err(|error| Error::reading(&file.name, &error))?))
    }
}
