//! Where strings, comments, notes and values end.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use super::line::byte_set;

/// Where the value that `text` starts with ends: at a comma, or at a bracket that it did not open.
pub fn value_end(text: &[u8]) -> usize {
    const MATTERS: [bool; 256] = byte_set(b",()[]{}\"</");
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(skipped) = text[at..].iter().position(|byte| MATTERS[usize::from(*byte)]) {
        at += skipped;
        match text[at] {
            b',' | b')' | b']' | b'}' if depth == 0 => return at,
            b')' | b']' | b'}' => depth -= 1,
            b'(' | b'[' | b'{' => depth += 1,
            _ => at += opaque_length(text, at).saturating_sub(1),
        }
        at += 1;
    }
    text.len()
}

/// The length of the string, comment or descriptor note that starts at `at`; zero if none does.
#[inline]
pub fn opaque_length(text: &[u8], at: usize) -> usize {
    match &text[at..] {
        [b'"', inside @ ..] => 1 + string_length(inside).map_or(inside.len(), |length| length + 1),
        comment @ [b'/', b'*', ..] => comment_length(comment),
        [b'<', inside @ ..]
            if matches!(text[..at].last(), Some(b'0'..=b'9' | b'D' | b'/'))
                && !inside.starts_with(b"<") =>
        {
            1 + note_length(inside)
        }
        _ => 0,
    }
}

pub fn comment_length(text: &[u8]) -> usize {
    text.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |end| end + 2)
}

/// Up to the closing quote.
pub fn string_length(inside: &[u8]) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + memchr(b'"', &inside[from..])?;
        let backslashes = inside[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(quote);
        }
        from = quote + 1;
    }
}

/// Through the closing `>`. A path has its own `<` and `>` escaped; a socket has `->` in brackets.
pub fn note_length(inside: &[u8]) -> usize {
    if matches!(inside, [b'/' | b'\\', ..]) {
        let Some(end) = memchr(b'>', inside) else { return inside.len() };
        return end + 1 + usize::from(inside.get(end + 1) == Some(&b'>'));
    }
    let mut at = 0;
    while let Some(skipped) = memchr2(b'>', b'"', &inside[at..]) {
        at += skipped;
        if inside[at] == b'>' && !inside[..at].ends_with(b"-") {
            return at + 1;
        }
        at += opaque_length(inside, at).max(1);
    }
    inside.len()
}

/// Undoes C's escapes, which tar uses too.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(text.len());
    let code = |digits: &[u8], most: usize, radix: u32| {
        let digits = digits.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
        digits.fold((0, 0), |(sum, count), digit| (sum * radix + digit, count + 1))
    };
    while let [first, rest @ ..] = text {
        let (byte, taken) = match (first, rest) {
            (b'\\', [b'x', hex @ ..]) => {
                let (byte, digits) = code(hex, 2, 16);
                (byte, digits + 1)
            }
            (b'\\', [b'0'..=b'7', ..]) => code(rest, 3, 8),
            (b'\\', [letter, ..]) => {
                let control = memchr(*letter, b"abtnvfr").map(|index| 7 + index as u32);
                (control.unwrap_or(u32::from(*letter)), 1)
            }
            _ => (u32::from(*first), 0),
        };
        bytes.push(byte as u8);
        text = &rest[taken..];
    }
    Cow::Owned(bytes)
}
