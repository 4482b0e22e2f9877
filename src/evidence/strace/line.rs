//! One line of strace output, read as far as the call's name.

use memchr::memchr;

/// The kernel's largest process id. A larger number in front of a line is a time.
const MOST_PID: u64 = 1 << 22;
/// Between the name and the rest of a call that an earlier line began.
pub const RESUMED: &str = " resumed>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line<'a> {
    pub pid: Option<u32>,
    /// As `-t`, `-tt`, `-ttt` or `-r` print it; empty without them.
    pub time: &'a [u8],
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body<'a> {
    /// `rest` follows the opening bracket.
    Call {
        name: &'a [u8],
        rest: &'a [u8],
    },
    Resumed {
        name: &'a [u8],
        rest: &'a [u8],
    },
    /// What follows `--- `.
    Signal(&'a [u8]),
    /// What follows `+++ `.
    Exit(&'a [u8]),
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        // Most traces have a pid and then the call, with nothing between.
        if let (number @ 1..=MOST_PID, [b' ', rest @ ..]) = decimal(text)
            && let rest @ [b'a'..=b'z' | b'<', ..] = split_while(rest, |byte| byte == b' ').1
        {
            return Some(Self { pid: Some(number as u32), time: &[], body: Body::parse(rest)? });
        }
        Self::parse_columns(text)
    }

    fn parse_columns(mut text: &'a [u8]) -> Option<Self> {
        let (mut pid, mut time): (_, &[u8]) = (None, &[]);
        loop {
            text = match text {
                [b' ' | b'\t', rest @ ..] => rest,
                [b'a'..=b'z' | b'_', ..] => break,
                [b'0'..=b'9', ..] => {
                    let (number, rest) = decimal(text);
                    let is_pid = pid.is_none() && time.is_empty() && number <= MOST_PID;
                    if is_pid && matches!(rest, [b' ' | b'\t' | b'<', ..]) {
                        pid = Some(number as u32);
                        after_command_name(rest)?
                    } else {
                        let rest;
                        (time, rest) = split_while(text, |b| matches!(b, b'0'..=b':' | b'.'));
                        rest.strip_prefix(b" ")?
                    }
                }
                [b'[', b'p', b'i', b'd', b' ', rest @ ..] => {
                    let (number, rest) = decimal(rest.trim_ascii_start());
                    pid = Some(u32::try_from(number).ok()?);
                    after_command_name(rest)?.strip_prefix(b"]")?
                }
                [b'[', rest @ ..] => after_bracketed_column(rest)?,
                [b'(', b'+', rest @ ..] => &rest[memchr(b')', rest)? + 1..],
                _ => break,
            };
        }
        Some(Self { pid, time, body: Body::parse(text)? })
    }

    /// Microseconds, where the line has a time with a fraction that is not relative to the line before.
    pub fn moment(&self) -> Option<u64> {
        let (whole, fraction) = self.time.split_at(memchr(b'.', self.time)?);
        let seconds = whole
            .split(|byte| *byte == b':')
            .fold(0, |sum: u64, part| sum.wrapping_mul(60).wrapping_add(decimal(part).0));
        let digits = fraction[1..].iter().chain(b"000000").take(6);
        let micros = digits.fold(0, |sum, digit| sum * 10 + u64::from(digit & 0xf));
        (whole.len() >= "00:00:00".len())
            .then(|| seconds.wrapping_mul(1_000_000).wrapping_add(micros))
    }
}

impl<'a> Body<'a> {
    #[inline(always)]
    fn parse(text: &'a [u8]) -> Option<Self> {
        const IN_NAME: [bool; 256] = byte_set(b"abcdefghijklmnopqrstuvwxyz0123456789_");
        let is_name = |byte| IN_NAME[usize::from(byte)];
        match text {
            [b'<', b'.', b'.', b'.', b' ', rest @ ..] => {
                let (name, rest) = split_while(rest, is_name);
                Some(Self::Resumed { name, rest: rest.strip_prefix(RESUMED.as_bytes())? })
            }
            [b'-', b'-', b'-', b' ', rest @ ..] if is_signal(rest) => Some(Self::Signal(rest)),
            [b'+', b'+', b'+', b' ', rest @ ..] if is_exit(rest) => Some(Self::Exit(rest)),
            _ => {
                let (name, rest) = split_while(text, is_name);
                let rest = rest.strip_prefix(b"(").filter(|_| !name.is_empty())?;
                Some(Self::Call { name, rest })
            }
        }
    }
}

fn is_signal(text: &[u8]) -> bool {
    text.ends_with(b" ---") && (text.starts_with(b"SIG") || text.starts_with(b"stopped by "))
}

fn is_exit(text: &[u8]) -> bool {
    let starts = [&b"exited with "[..], b"killed by ", b"superseded by "];
    text.ends_with(b" +++") && starts.iter().any(|start| text.starts_with(start))
}

/// Past the `<comm>` of `-Y`.
fn after_command_name(text: &[u8]) -> Option<&[u8]> {
    if text.starts_with(b"<") { text.get(memchr(b'>', text)? + 1..) } else { Some(text) }
}

/// Past the number of `-n`, the address of `-i` or the label of `--secontext`.
fn after_bracketed_column(text: &[u8]) -> Option<&[u8]> {
    let (column, rest) = text.split_at(memchr(b']', text)?);
    let is_number = column.iter().all(|byte| byte.is_ascii_hexdigit() || b" ?".contains(byte));
    (is_number || column.windows(2).any(|pair| pair == b"_t")).then_some(&rest[1..])
}

#[inline]
pub fn split_while(text: &[u8], belongs: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !belongs(*byte)).unwrap_or(text.len()))
}

/// A table for scanning, true at each of `members`.
pub const fn byte_set(members: &[u8]) -> [bool; 256] {
    let (mut table, mut index) = ([false; 256], 0);
    while index < members.len() {
        table[members[index] as usize] = true;
        index += 1;
    }
    table
}

/// The number that `text` starts with, zero if none, and what follows it.
#[inline]
pub fn decimal(mut text: &[u8]) -> (u64, &[u8]) {
    let mut number: u64 = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        text = rest;
    }
    (number, text)
}

/// The arguments so far, if another line will finish the call.
#[inline]
pub fn unfinished(rest: &[u8]) -> Option<&[u8]> {
    let rest = rest.strip_suffix(b" ...>")?;
    let (arguments, marker) = rest.split_at(memchr::memrchr(b'<', rest)?);
    (matches!(marker, b"<unfinished" | b"<detached") || marker.starts_with(b"<pid changed to "))
        .then(|| arguments.strip_suffix(b" ").unwrap_or(arguments))
}

/// Where a message of strace's own starts, if the line ends with one.
pub fn notice_start(text: &[u8]) -> Option<usize> {
    let start = memchr::memmem::rfind(text, b"strace: ")?;
    let message = &text[start + "strace: ".len()..];
    let is_about_a_process =
        [&b"Process "[..], b"[ Process "].iter().any(|s| message.starts_with(s));
    let program_start = ["/usr/local/bin/", "/usr/bin/", "/bin/", "./"]
        .iter()
        .find(|folder| text[..start].ends_with(folder.as_bytes()))
        .map_or(start, |folder| start - folder.len());
    (program_start == 0 || (is_about_a_process && !message.contains(&b'"')))
        .then_some(program_start)
}

/// A stack frame of `-k`, a dump of `-e read=`, a blank line, or a call that strace could not
/// name because its task was being killed.
pub fn is_filler(text: &[u8]) -> bool {
    let has = |mark: &str| memchr::memmem::find(text, mark.as_bytes()).is_some();
    text.is_empty()
        || has("???(")
        || has("<... ??? resumed>")
        || [b" > ", b" | ", b" * "].iter().any(|start| text.starts_with(*start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prefix_form_gives_the_pid_and_the_call() {
        for (prefix, pid) in [
            ("", None),
            ("8     ", Some(8)),
            ("[pid     8] ", Some(8)),
            ("[pid 8<a b]>] 02:50:18.946651 ", Some(8)),
            ("     0.000530 ", None),
            ("1798167016 ", None),
            ("8 1798167016.000001 ", Some(8)),
            ("8<x> 02:50:18.7 (+     0.000107) [  12] [00007f09e89de350] ", Some(8)),
            ("8 [unconfined_t] ", Some(8)),
        ] {
            let text = format!("{prefix}brk(NULL) = 0");
            let line = Line::parse(text.as_bytes()).unwrap();
            assert_eq!(line.pid, pid, "{prefix}");
            assert_eq!(line.body, Body::Call { name: b"brk", rest: b"NULL) = 0" });
        }
        for text in ["[INFO] brk(NULL) = 0", "2026-12-25 brk(NULL) = 0", "said brk(NULL) = 0"] {
            assert_eq!(Line::parse(text.as_bytes()), None);
        }
    }

    #[test]
    fn only_precise_absolute_times_order_lines() {
        let moment = |time: &str| Line::parse(format!("{time} brk(").as_bytes()).unwrap().moment();
        assert_eq!(moment("00:01:02.5"), Some(62_500_000));
        assert_eq!(moment("1798167016.000001999"), Some(1_798_167_016_000_001));
        assert_eq!((moment("02:50:16"), moment("0.000530")), (None, None));
    }
}
