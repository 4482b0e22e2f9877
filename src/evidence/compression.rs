//! The compressed forms that evidence may come in.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

pub type Reader = Box<dyn Read + Send>;

/// Enough for `xz -9` and `zstd --long`. A file that asks for more is refused.
const MOST_WINDOW_BYTES: u32 = 130 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a frame to be skipped, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Where the file is cut short, the result fails with `UnexpectedEof`.
    pub fn unpack(self, packed: Reader) -> Reader {
        match self {
            Self::Gzip => Box::new(Gzip(Some(GzDecoder::new(BufReader::new(packed))))),
            Self::Xz => Box::new(Xz(XzReader::new_mem_limit(
                BufReader::new(packed),
                true,
                MOST_WINDOW_BYTES >> 10,
            ))),
            Self::Zstd => {
                let mut frame = FrameDecoder::new();
                frame.set_max_window_size(MOST_WINDOW_BYTES.into());
                Box::new(Zstd { packed: BufReader::new(packed), frame, is_in_frame: false })
            }
        }
    }
}

/// A file's name without the ending that a packer gave it.
pub fn without_ending(name: &str) -> &str {
    [".gz", ".xz", ".zst"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// A decoder that fails with nothing left to read has met the cut.
fn failure(packed: &mut impl BufRead, error: impl ToString) -> io::Error {
    match packed.fill_buf() {
        Ok([]) => io::ErrorKind::UnexpectedEof.into(),
        Ok(_) => io::Error::new(io::ErrorKind::InvalidData, error.to_string()),
        Err(error) => error,
    }
}

/// Passes over the zeros with which an archiver fills its last block, and says whether more follows.
fn has_more(packed: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = packed.fill_buf()?;
        match bytes.iter().take_while(|byte| **byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => packed.consume(zeros),
        }
    }
}

/// The member that is being read. The crate's reader of several takes padding for another.
struct Gzip(Option<GzDecoder<BufReader<Reader>>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() || !has_more(member.get_mut())? {
                return Ok(count);
            }
            self.0 = self.0.take().map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

struct Xz(XzReader<BufReader<Reader>>);

impl Read for Xz {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| failure(self.0.inner_mut(), error))
    }
}

/// The crate's own reader stops after one frame, and does not compare the checksum.
struct Zstd {
    packed: BufReader<Reader>,
    frame: FrameDecoder,
    is_in_frame: bool,
}

impl Zstd {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.packed) {
            Ok(()) => self.is_in_frame = true,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                io::copy(&mut self.packed.by_ref().take(length.into()), &mut io::sink())?;
            }
            Err(error) => return Err(failure(&mut self.packed, error)),
        }
        Ok(())
    }

    fn end_frame(&mut self) -> io::Result<()> {
        self.is_in_frame = false;
        match self.frame.get_checksum_from_data() {
            stored @ Some(_) if stored != self.frame.get_calculated_checksum() => {
                Err(io::Error::new(
                    io::ErrorKind::InvalidData,
                    "the zstd data does not match its checksum",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl Read for Zstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if !self.is_in_frame {
                if !has_more(&mut self.packed)? {
                    return Ok(0);
                }
                self.start_frame()?;
            } else if self.frame.can_collect() > 0 {
                return self.frame.read(buffer);
            } else if self.frame.is_finished() {
                self.end_frame()?;
            } else if let Err(error) =
                self.frame.decode_blocks(&mut self.packed, BlockDecodingStrategy::UptoBlocks(1))
            {
                return Err(failure(&mut self.packed, error));
            }
        }
    }
}
