//! Telling the workload's own output from strace's, where both went to one place.

use super::line::{Line, decimal, split_while};
use super::scan::opaque_length;
use super::value::Value;

const LEAST_TELLING_BYTES: usize = 24;

/// A write whose bytes may follow in the trace.
#[derive(Debug, PartialEq)]
pub struct Announced {
    /// As much of it as strace printed.
    pub text: Vec<u8>,
    pub length: u64,
    /// Where the call's arguments end in its line.
    pub arguments_end: usize,
    /// Whether the output starts right there.
    pub follows: bool,
}

impl Announced {
    /// `rest` follows the opening bracket of a `write` or `writev`.
    pub fn by(rest: &[u8]) -> Option<Self> {
        let descriptor = Value(rest).unnamed().0;
        let mut at = rest.len() - split_while(descriptor, |byte| byte.is_ascii_digit()).1.len();
        at += opaque_length(rest, at);
        let data = Value(rest[at..].strip_prefix(b", ")?).unnamed();
        at = rest.len() - data.0.len();
        let (text, vector_length) = if data.0.starts_with(b"[") {
            let (mut text, mut length) = (Vec::new(), 0_u64);
            at += 1;
            for part in data.members() {
                text.extend_from_slice(&part.field("iov_base").string().unwrap_or_default());
                length = length.saturating_add(decimal(part.field("iov_len").0).0);
                at += part.0.len() + ", ".len();
            }
            at -= 1;
            (text, Some(length))
        } else {
            at += opaque_length(rest, at);
            (data.string()?.into_owned(), None)
        };
        let after = rest.get(at..)?;
        let count = after.strip_prefix(b"...").unwrap_or(after).strip_prefix(b", ")?;
        let count = Value(count).unnamed().0;
        let digits = split_while(count, |byte| byte.is_ascii_digit()).0.len();
        // Output that starts with digits runs on from the count.
        let own_digits = split_while(&text, |byte| byte.is_ascii_digit()).0.len();
        let shown = &tidied(&text);
        let start = shown.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii_end();
        let output_at = |digits: usize| {
            let after = &count[digits..];
            if shown.contains(&b'\n') || start.is_empty() {
                after == start
            } else {
                after.starts_with(start)
            }
        };
        let merged =
            digits.checked_sub(own_digits).filter(|digits| *digits > 0 && output_at(*digits));
        // `write(1, ")", 1) = 1` only looks as if its output followed.
        let is_ending = |after: &[u8]| {
            let result = after.strip_prefix(b")").map(<[u8]>::trim_ascii_start);
            result.is_some_and(|result| result.starts_with(b"= ")) && !text.contains(&b'=')
        };
        let follows = merged.is_some_and(|digits| !is_ending(&count[digits..]));
        let digits = merged.filter(|_| follows).unwrap_or(digits);
        Some(Self {
            length: vector_length.unwrap_or(decimal(&count[..digits]).0),
            arguments_end: rest.len() - count.len() + digits,
            follows,
            text: shown.clone(),
        })
    }

    /// What is left of `line` once the part of this output that it starts with is taken off.
    pub fn strip_from<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let is_cut = (self.text.len() as u64) < self.length;
        self.text.split_inclusive(|byte| *byte == b'\n').find_map(|part| {
            let ends_line = part.ends_with(b"\n");
            let words = if ends_line { part.trim_ascii_end() } else { part };
            let rest = line.strip_prefix(words).filter(|_| !words.is_empty())?;
            match (ends_line, is_cut) {
                (true, _) => rest.is_empty().then_some(rest),
                // A few characters match the start of a line of strace's own by chance.
                (false, _) if words.len() < LEAST_TELLING_BYTES && Line::parse(line).is_some() => {
                    None
                }
                (false, true) => Some(&[][..]),
                (false, false) => Some(rest),
            }
        })
    }
}

/// The trace's lines have lost their colour codes, so the text to look for must too.
fn tidied(text: &[u8]) -> Vec<u8> {
    let mut text = text.to_vec();
    let length = crate::evidence::blocks::tidy(&mut text);
    text.truncate(length);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_told_from_the_count_and_the_result() {
        for (rest, expected) in [
            (r#"1, "hi\n", 3) = 3"#, (3, false)),
            (r#"1<pipe:[7]>, "hi\n", 3hi"#, (3, true)),
            (r#"2, "2026 up"..., 402026 up and running"#, (40, true)),
            (r#"fd=1, buf="hi\n", count=3hi"#, (3, true)),
            (r#"1, "\n", 1"#, (1, true)),
            (r#"1, ")", 1) = 1"#, (1, false)),
            (r#"1, "1\n2\n"..., 21) = 21"#, (21, false)),
            (r#"1, ") = 9\nx()", 9) = 9"#, (9, true)),
            (r#"1, [{iov_base="a", iov_len=1}, {iov_base="b\n", iov_len=2}], 2ab"#, (3, true)),
        ] {
            let announced = Announced::by(rest.as_bytes()).unwrap();
            assert_eq!((announced.length, announced.follows), expected, "{rest}");
        }
        assert_eq!(Announced::by(b"1, 0x7f00, 2) = 2"), None);
    }
}
