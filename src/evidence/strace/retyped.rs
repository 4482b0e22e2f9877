//! Lines that went through a word processor, a chat or a wiki. strace itself writes only ASCII.

/// In UTF-8, then in Windows-1252.
const REPLACEMENTS: [(&[u8], &[u8]); 12] = [
    ("\u{201c}".as_bytes(), b"\""),
    ("\u{201d}".as_bytes(), b"\""),
    ("\u{201e}".as_bytes(), b"\""),
    ("\u{ab}".as_bytes(), b"\""),
    ("\u{bb}".as_bytes(), b"\""),
    ("\u{2026}".as_bytes(), b"..."),
    ("\u{2014}".as_bytes(), b"---"),
    ("\u{2013}".as_bytes(), b"-"),
    ("\u{a0}".as_bytes(), b" "),
    (b"\x93", b"\""),
    (b"\x94", b"\""),
    (b"\x85", b"..."),
];

/// The line as strace wrote it. None if it holds no such mark.
#[cold]
pub fn straighten(line: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut straight) = (line, Vec::with_capacity(line.len()));
    while let [first, ..] = rest {
        let found =
            REPLACEMENTS.iter().find(|(mark, _)| !first.is_ascii() && rest.starts_with(mark));
        let length = found.map_or_else(|| character_length(rest), |(mark, _)| mark.len());
        straight.extend_from_slice(found.map_or(&rest[..length], |(_, plain)| plain));
        rest = &rest[length..];
    }
    (straight != line).then_some(straight)
}

/// One byte where the text is no UTF-8.
fn character_length(text: &[u8]) -> usize {
    let chunk = text[..text.len().min(4)].utf8_chunks().next();
    chunk.and_then(|chunk| chunk.valid().chars().next()).map_or(1, char::len_utf8)
}
