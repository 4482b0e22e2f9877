//! The pax records of a tar's members, read by their lengths.
//!
//! The tar crate splits records at newlines, and so loses one whose value holds that byte, as a set
//! of capabilities may. It does not give their raw bytes either, so those are copied as it reads them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read};

use memchr::memchr;
use tar::{Archive, Entry};

use crate::evidence::strace::line::decimal;

const BLOCK_BYTES: usize = 512;

pub type Records = BTreeMap<Vec<u8>, Vec<u8>>;

/// Holds what was read between the content of one member and that of the next.
pub struct Tap(RefCell<Option<Vec<u8>>>);

struct Tapped<'a, R>(&'a Tap, R);

impl<R: Read> Read for Tapped<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.read(buffer)?;
        if let Some(headers) = self.0.0.borrow_mut().as_mut() {
            headers.extend_from_slice(&buffer[..count]);
        }
        Ok(count)
    }
}

impl Default for Tap {
    fn default() -> Self {
        Self(RefCell::new(Some(Vec::new())))
    }
}

impl Tap {
    pub fn on(&self, reader: impl Read) -> impl Read {
        Tapped(self, reader)
    }

    /// Of the member whose header has just been read.
    pub fn records(&self) -> Records {
        let headers = self.0.take().unwrap_or_default();
        // They start with the padding of the member before.
        let mut archive = Archive::new(&headers[headers.len() % BLOCK_BYTES..]);
        let entries = archive.entries().into_iter().flat_map(|entries| entries.raw(true));
        let mut text = Vec::new();
        let is_pax = |entry: &Entry<'_, _>| entry.header().entry_type().is_pax_local_extensions();
        if let Some(mut pax) = entries.map_while(Result::ok).find(is_pax) {
            pax.read_to_end(&mut text).ok();
        }
        let mut rest = &text[..];
        std::iter::from_fn(|| next_record(&mut rest)).collect()
    }

    /// Reads to the member's end, where the next one's headers start.
    pub fn pass(&self, mut entry: Entry<'_, impl Read>) -> io::Result<()> {
        // Its holes could be of any size, and GNU's format has no pax records anyway.
        if !entry.header().entry_type().is_gnu_sparse() {
            io::copy(&mut entry, &mut io::sink())?;
            self.0.replace(Some(Vec::new()));
        }
        Ok(())
    }
}

/// `LENGTH KEY=VALUE` and a newline, where the length counts all of that.
fn next_record(text: &mut &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let record;
    (record, *text) = text.split_at_checked(usize::try_from(decimal(text).0).ok()?)?;
    let pair = decimal(record).1.strip_prefix(b" ")?.strip_suffix(b"\n")?;
    let equals = memchr(b'=', pair)?;
    Some((pair[..equals].into(), pair[equals + 1..].into()))
}
