//! The names in a Go program's function table, which stripping leaves in place.
//!
//! The table is found by its header, since a position-independent program gives it no section.
//! The layout is that of `pcHeader` in Go's runtime/symtab.go, since Go 1.16.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;

const HEADER_BYTES: usize = 72;
const MOST_NAME_BYTES: usize = 64 << 10;
const SYSTEM_PACKAGE: &str = "golang.org/x/sys/unix.";

/// What follows the byte that gives the table's version.
static MAGIC: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\xff\xff\xff\0\0"));

#[derive(Default)]
pub struct FunctionTable {
    pub functions: BTreeSet<String>,
    pub is_found: bool,
    /// Whether C code is linked in, whose calls the table does not show.
    pub has_c_code: bool,
    /// The end of the last chunk, which a header or a name may straddle.
    carried: Vec<u8>,
    /// How much of a table's names is still to come.
    names_left: usize,
}

impl FunctionTable {
    pub fn feed(&mut self, chunk: &[u8]) {
        let mut bytes = std::mem::take(&mut self.carried);
        bytes.extend_from_slice(chunk);
        let mut at = 0;
        loop {
            let rest = &bytes[at..];
            let used = if self.names_left > 0 { self.take_name(rest) } else { self.seek(rest) };
            if used == 0 {
                break;
            }
            at += used;
        }
        bytes.drain(..at);
        self.carried = bytes;
    }

    /// Moves towards the next table's names. Returns the bytes used; none if it needs more.
    fn seek(&mut self, bytes: &[u8]) -> usize {
        let undecided = bytes.len().saturating_sub(HEADER_BYTES - 1);
        let starts = MAGIC.find_iter(bytes.get(1..).unwrap_or_default());
        for start in starts.take_while(|start| *start < undecided) {
            if let Some((first, end)) = names_behind(&bytes[start..start + HEADER_BYTES]) {
                // A header's padding reads as empty names.
                let skipped = first.min(HEADER_BYTES);
                self.names_left = end - skipped;
                return start + skipped;
            }
        }
        undecided
    }

    /// Returns the bytes used; none if it needs more.
    fn take_name(&mut self, bytes: &[u8]) -> usize {
        let most = self.names_left.min(MOST_NAME_BYTES);
        let window = &bytes[..bytes.len().min(most)];
        let used = match memchr(0, window) {
            Some(end) => {
                self.note(&window[..end]);
                end + 1
            }
            None if window.len() == most => most,
            None => 0,
        };
        self.names_left -= used;
        used
    }

    fn note(&mut self, name: &[u8]) {
        let Ok(name) = str::from_utf8(name) else { return };
        self.is_found |= name == "runtime.goexit";
        self.has_c_code |= name == "crosscall2";
        // A vendored copy has its owner's path in front.
        let name = name.rfind(SYSTEM_PACKAGE).map_or(name, |start| &name[start..]);
        if name.contains('.') && super::is_telling(name) {
            self.functions.insert(name.into());
        }
    }
}

/// Where the names start and end, counted from the header, if this is one.
fn names_behind(header: &[u8]) -> Option<(usize, usize)> {
    // The offsets of five tables end the header. Go 1.18 put one more word before them.
    let first_offset = match header {
        [0xfa, _, _, _, _, _, 1 | 4, 8, ..] => 24,
        [0xf0 | 0xf1, _, _, _, _, _, 1 | 4, 8, ..] => 32,
        _ => return None,
    };
    let words = header[first_offset..].as_chunks().0.iter().take(5);
    let offsets: Vec<_> = words.map(|word| u64::from_le_bytes(*word)).collect();
    let is_plausible = (64..=128).contains(&offsets[0])
        && offsets[1] > 128
        && offsets.is_sorted()
        && offsets[4] <= u64::from(u32::MAX);
    is_plausible.then(|| (offsets[0] as usize, offsets[1] as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(version: u8, names: &str) -> Vec<u8> {
        let mut bytes = vec![version, 0xff, 0xff, 0xff, 0, 0, 1, 8];
        let counts: &[u64] = if version == 0xfa { &[3, 1] } else { &[3, 1, 0x40_1000] };
        let end = 96 + names.len() as u64;
        let words = counts.iter().copied().chain([96, end, end + 8, end + 16, end + 24]);
        bytes.extend(words.flat_map(u64::to_le_bytes));
        bytes.resize(96, 0);
        [&bytes, names.as_bytes()].concat()
    }

    #[test]
    fn each_layout_is_found_wherever_the_chunks_end() {
        let names = "runtime.goexit\0main.main\0syscall.Renameat\0a.io/b/vendor/golang.org/x/sys/unix.Flock\0";
        for (version, chunk_bytes) in [(0xfa, 1), (0xf0, 7), (0xf1, 73), (0xf1, 4096)] {
            let decoy = [&b"\xf1\xff\xff\xff\0\0\x01\x08"[..], &[0x55; 90]].concat();
            let file = [decoy, table(version, names), b"syscall.Mount\0".repeat(9)].concat();
            let mut found = FunctionTable::default();
            file.chunks(chunk_bytes).for_each(|chunk| found.feed(chunk));
            let has = |name| found.functions.contains(name);
            assert!(
                found.is_found && has("syscall.Renameat") && has("golang.org/x/sys/unix.Flock")
            );
            assert!(!has("main.main") && !has("syscall.Mount"), "{:?}", found.functions);
        }
    }
}
