//! Finding one line of strace's inside another, as two writers or lost bytes leave it.

use memchr::memchr3;
use wide::i8x16;

use super::line::{self, Body, Line};
use super::scan::string_length;
use super::value::Value;
use crate::catalog::Syscall;

/// Room for a pid, a command's name, times and an address in front of a call.
const MOST_PREFIX_BYTES: usize = 96;
const WINDOW: usize = 17;

/// False for nearly every line. If so, it is ASCII, and holds no NUL and no start of another line.
/// `text` starts with the call's opening bracket.
#[inline]
pub fn is_unusual(text: &[u8]) -> bool {
    let Some(last) = text.last_chunk() else {
        let mut padded = [b' '; WINDOW];
        padded[..text.len()].copy_from_slice(text);
        return odd_lanes(&padded).any();
    };
    let (mut lanes, mut rest) = (odd_lanes(last), text);
    while let Some(window) = rest.first_chunk() {
        (lanes, rest) = (lanes | odd_lanes(window), &rest[WINDOW - 1..]);
    }
    lanes.any()
}

/// Tests every byte but the first at once, each beside the one before it.
#[inline(always)]
fn odd_lanes(window: &[u8; WINDOW]) -> i8x16 {
    let ([before @ .., _], [_, bytes @ ..]) = (*window, *window);
    let (before, bytes) = (i8x16::from_ne_bytes(before), i8x16::from_ne_bytes(bytes));
    let is = |lanes: i8x16, byte: u8| lanes.simd_eq(i8x16::splat(byte.cast_signed()));
    bytes.simd_lt(i8x16::splat(1))
        | (is(bytes, b'(') & !is(before, b' '))
        | (is(bytes, b'.') & is(before, b'<'))
}

#[derive(Debug, PartialEq)]
pub enum Flaw {
    /// Where the other line's name or marker starts.
    SecondLine(usize),
    OpenString,
}

/// `rest` follows the call's opening bracket. What its strings hold is the workload's data.
pub fn flaw(rest: &[u8]) -> Option<Flaw> {
    let (mut at, mut second) = (0, None);
    while let Some(skipped) = memchr3(b'"', b'(', b'<', &rest[at..]) {
        at += skipped;
        match &rest[at..] {
            // A descriptor's note escapes the quotes in a file's name.
            [b'"', inside @ ..] if !rest[..at].ends_with(b"\\") => match string_length(inside) {
                Some(length) => at += length + 1,
                None => return Some(Flaw::OpenString),
            },
            [b'(', ..] => second = name_start(&rest[..at]).or(second),
            [b'<', b'.', ..] => second = Some(at),
            _ => {}
        }
        at += 1;
    }
    let is_whole_line = |start: &usize| match Line::parse(&rest[*start..]).map(|line| line.body) {
        Some(Body::Call { rest, .. } | Body::Resumed { rest, .. }) => {
            line::unfinished(rest).is_some() || Value(rest).has_result()
        }
        _ => false,
    };
    second.filter(is_whole_line).map(Flaw::SecondLine)
}

/// Of the call's name that `text` ends with.
fn name_start(text: &[u8]) -> Option<usize> {
    let is_in_name = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    let word = text.len() - text.iter().rev().take_while(is_in_name).count();
    let start = word + text[word..].iter().position(u8::is_ascii_lowercase)?;
    Syscall::named(&text[start..]).map(|_| start)
}

/// Where the line starts whose call's name is at `name`: at its pid, if it has one.
pub fn line_start(text: &[u8], name: usize) -> usize {
    let body = Line::parse(&text[name..]).map(|line| line.body);
    let starts_it = |start: &usize| {
        text[*start].is_ascii_digit()
            && Line::parse(&text[*start..])
                .is_some_and(|line| line.pid.is_some() && Some(line.body) == body)
    };
    (name.saturating_sub(MOST_PREFIX_BYTES)..name).find(starts_it).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_byte_is_found_wherever_it_stands() {
        for length in 0..60 {
            assert!(!is_unusual(format!("({} (text)", "x".repeat(length)).as_bytes()));
            for (at, odd) in (0..length).flat_map(|at| ["\0", "é", "a(", "<."].map(|it| (at, it)))
            {
                let text = format!("({}{odd}{}", "x".repeat(at), "x".repeat(length - at - 1));
                assert!(is_unusual(text.as_bytes()), "{text}");
            }
        }
    }

    #[test]
    fn data_and_file_names_are_no_second_line() {
        for rest in [
            r#"3, "8 close(3) = 0\n", 15) = 15"#,
            r#"3</tmp/1 link(1).pdf>, "x", 1) = 1"#,
            r#"AT_FDCWD, "a\"b", O_RDONLY) = 3</a\"b 1 read(2)>"#,
            "<... resuming interrupted read ...>) = 0",
            r#"3, {sin_port=htons(53), sin_addr=inet_addr("192.0.2.1")}, 16) = 0"#,
        ] {
            assert_eq!(flaw(rest.as_bytes()), None, "{rest}");
        }
    }
}
