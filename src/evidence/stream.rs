//! A file's bytes, hashed as they are read, and then decompressed and decoded.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memchr_iter;
use sha2::{Digest, Sha256};

use super::compression::{Compression, Reader};
use crate::input::hex;

/// The size and digest of the bytes read so far, as they are on disk.
#[derive(Default)]
pub struct Meter {
    hasher: Mutex<Sha256>,
    bytes: AtomicU64,
}

impl Meter {
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn sha256(&self) -> String {
        hex(&self.hasher.lock().unwrap_or_else(PoisonError::into_inner).clone().finalize())
    }
}

struct Metered<R>(R, Arc<Meter>);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.hasher.lock().unwrap_or_else(PoisonError::into_inner).update(&buffer[..count]);
        self.1.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// For text whose lines end in a carriage return alone.
struct ReturnsAsNewlines(Reader);

impl Read for ReturnsAsNewlines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

/// Decompressed and decoded bytes.
pub struct Stream {
    pub reader: Reader,
    /// The first bytes that `reader` will give.
    pub head: Arc<[u8]>,
    pub meter: Arc<Meter>,
    /// Whether an offset in the stream is the same offset in the file.
    pub is_plain: bool,
}

impl Stream {
    pub fn open(file: impl Read + Send + 'static, head_bytes: usize) -> io::Result<Self> {
        let meter = Arc::new(Meter::default());
        let reader = Box::new(Metered(file, meter.clone()));
        let mut stream = Self { reader, head: Arc::default(), meter, is_plain: true };
        stream = stream.peek(head_bytes)?;
        if let Some(packing) = Compression::of(&stream.head) {
            stream = stream.through(|packed| packing.unpack(packed)).peek(head_bytes)?;
        }
        // A byte-order mark decides. Without one the bytes pass as they are, since a path need not be UTF-8.
        let (raw, was_plain) = (stream.head.clone(), stream.is_plain);
        let decode = |reader| DecodeReaderBytesBuilder::new().utf8_passthru(true).build(reader);
        stream = stream.through(decode).peek(head_bytes)?;
        stream.is_plain = was_plain && stream.head == raw;
        let returns = memchr_iter(b'\r', &stream.head).count();
        if returns > 1 && !stream.head.contains(&b'\n') && !stream.is_tar() {
            stream = stream.through(ReturnsAsNewlines).peek(head_bytes)?;
        }
        Ok(stream)
    }

    pub fn is_tar(&self) -> bool {
        self.head.get(257..262) == Some(b"ustar") && self.head[..257].contains(&0)
    }

    fn through<R: Read + Send + 'static>(self, decoder: impl FnOnce(Reader) -> R) -> Self {
        Self { reader: Box::new(decoder(self.reader)), is_plain: false, ..self }
    }

    fn peek(mut self, count: usize) -> io::Result<Self> {
        let mut head = Vec::new();
        match self.reader.by_ref().take(count as u64).read_to_end(&mut head) {
            // A cut archive fails again when it is read this far, and is reported then.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof || head.is_empty() => {
                return Err(error);
            }
            Err(_) => self.reader = Box::new(CutShort),
            Ok(_) => {}
        }
        let head: Arc<[u8]> = head.into();
        Ok(Self { reader: Box::new(Cursor::new(head.clone()).chain(self.reader)), head, ..self })
    }
}

struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
