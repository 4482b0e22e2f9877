//! A call's arguments and result, in any of strace's styles, decoded only when asked for.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::LazyLock;

use memchr::{memchr, memmem};
use rustc_hash::FxHashMap;

use super::line::split_while;
use super::scan::{comment_length, note_length, opaque_length, string_length, unescape, value_end};
use crate::catalog::Syscall;

const MOST_ARGUMENTS: usize = 6;

/// The numbers that `-X raw` prints in place of names.
static CONSTANTS: LazyLock<FxHashMap<&'static [u8], i64>> = LazyLock::new(|| {
    let rows = include_str!("constants.tsv").lines().filter_map(|row| row.split_once('\t'));
    rows.filter_map(|(name, value)| Some((name.as_bytes(), Value(value.as_bytes()).number()?)))
        .collect()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome<'a> {
    Returned(Value<'a>),
    /// The errno's name.
    Failed(&'a str),
    /// The call never returned, or its line was cut.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub syscall: Syscall,
    arguments: [Value<'a>; MOST_ARGUMENTS],
    pub outcome: Outcome<'a>,
    /// Whether the text went as far as a result, if only `?`.
    pub is_whole: bool,
}

/// Where a call's arguments end and its result starts. It borrows nothing, so another thread can find it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    ends: [u32; MOST_ARGUMENTS],
    count: u8,
    result: Option<NonZero<u32>>,
}

impl Layout {
    pub fn of(text: &[u8]) -> Self {
        let mut layout = Self::default();
        layout.fill(text);
        layout
    }

    /// `text` follows the opening bracket. It is read from the left, as only that way can a `) = `
    /// in a string, a status or a file name be told from the real one.
    pub fn fill(&mut self, text: &[u8]) {
        let mut end = value_end(text);
        loop {
            if let Some(slot) = self.ends.get_mut(usize::from(self.count)) {
                (*slot, self.count) = (end as u32, self.count + 1);
            }
            match &text[end..] {
                [b',', after @ ..] => end += 1 + value_end(after),
                after => {
                    let start = result_text(after).map_or(0, |result| text.len() - result.len());
                    self.result = NonZero::new(start as u32);
                    return;
                }
            }
        }
    }
}

impl<'a> Call<'a> {
    /// `text` follows the opening bracket.
    pub fn parse(syscall: Syscall, text: &'a [u8]) -> Self {
        Self::laid_out(syscall, text, &Layout::of(text))
    }

    #[inline]
    pub fn laid_out(syscall: Syscall, text: &'a [u8], layout: &Layout) -> Self {
        let (mut arguments, mut start) = ([Value::default(); MOST_ARGUMENTS], 0);
        for (argument, end) in arguments.iter_mut().zip(&layout.ends[..layout.count.into()]) {
            *argument = Value(text[start..*end as usize].trim_ascii_start());
            start = *end as usize + 1;
        }
        let result = layout.result.map(|start| &text[start.get() as usize..]);
        let outcome = result.map_or(Outcome::Unknown, Outcome::parse);
        Self { syscall, arguments, outcome, is_whole: result.is_some() }
    }

    /// Empty if the call has no such argument.
    pub fn argument(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or_default().unnamed()
    }

    /// The first field or named argument called `name`, at any depth.
    pub fn field(&self, name: &'static str) -> Value<'a> {
        self.arguments.iter().find_map(|value| value.fields(name).next()).unwrap_or_default()
    }

    pub fn result(&self) -> Option<Value<'a>> {
        match self.outcome {
            Outcome::Returned(value) => Some(value),
            Outcome::Failed(_) | Outcome::Unknown => None,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.result().is_some()
    }

    pub fn errno(&self) -> Option<&'a str> {
        match self.outcome {
            Outcome::Failed(errno) => Some(errno),
            Outcome::Returned(_) | Outcome::Unknown => None,
        }
    }
}

/// What follows `) = `. A failure that is cut before its errno would pass for a number.
fn result_text(after_arguments: &[u8]) -> Option<&[u8]> {
    let text = after_arguments.strip_prefix(b")")?.trim_ascii_start().strip_prefix(b"= ")?;
    (!matches!(text, b"-" | b"-1")).then_some(text)
}

impl<'a> Outcome<'a> {
    fn parse(text: &'a [u8]) -> Self {
        match text {
            // Nearly every failure is a search that misses.
            _ if text.starts_with(b"-1 ENOENT ") => Self::Failed("ENOENT"),
            [b'-', b'1', b' ', errno @ ..] | [b'?', b' ', errno @ ..]
                if errno.starts_with(b"E") =>
            {
                let (name, _) =
                    split_while(errno, |b| b.is_ascii_uppercase() || b.is_ascii_digit());
                Self::Failed(str::from_utf8(&name[..name.len().min(24)]).unwrap_or_default())
            }
            [b'-', b'1', b' ', b'(', ..] => Self::Failed("an unnamed error"),
            [b'0'..=b'9' | b'-', ..] => Self::Returned(Value(text)),
            _ => Self::Unknown,
        }
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The text of one argument, field or result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Value<'a> {
    /// Without the `name=` that `-N` puts in front of an argument.
    #[inline]
    pub fn unnamed(self) -> Self {
        match self.0 {
            [b'a'..=b'z', ..] => self.0[self.word().len()..].strip_prefix(b"=").map_or(self, Self),
            _ => self,
        }
    }

    /// The number that it starts with, in C's notation.
    #[inline]
    pub fn number(self) -> Option<i64> {
        let (sign, digits) = self.0.strip_prefix(b"-").map_or((1, self.0), |digits| (-1, digits));
        let (radix, digits) = match digits {
            [b'0', b'x', hex @ ..] => (16, hex),
            [b'0', ..] => (8, digits),
            [b'1'..=b'9', ..] => (10, digits),
            _ => return None,
        };
        let digits = digits.iter().map_while(|byte| char::from(*byte).to_digit(radix));
        let size = digits
            .fold(0, |sum: i64, digit| sum.wrapping_mul(radix.into()).wrapping_add(digit.into()));
        Some(size.wrapping_mul(sign))
    }

    /// A process, user or group id, or a descriptor. None for -1.
    #[inline]
    pub fn id(self) -> Option<u32> {
        u32::try_from(self.number()?).ok().filter(|id| *id != u32::MAX)
    }

    /// A number, or the number that a name stands for.
    pub fn constant(self) -> Option<i64> {
        // Nearly always the name is all there is, which spares a search for its end.
        self.number()
            .or_else(|| CONSTANTS.get(self.0).or_else(|| CONSTANTS.get(self.word())).copied())
    }

    fn word(self) -> &'a [u8] {
        split_while(self.0, is_in_word).0
    }

    /// Whether it is the named constant, by name or by number.
    pub fn is(self, name: &str) -> bool {
        debug_assert!(CONSTANTS.contains_key(name.as_bytes()), "{name} is not in constants.tsv");
        match self.number() {
            Some(number) => CONSTANTS.get(name.as_bytes()) == Some(&number),
            None => (self.0.strip_prefix(name.as_bytes()))
                .is_some_and(|rest| rest.first().is_none_or(|next| !is_in_word(*next))),
        }
    }

    pub fn is_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is(name))
    }

    /// The parts of `A|B|C`.
    pub fn flags(self) -> impl Iterator<Item = Self> {
        self.0.split(|byte| *byte == b'|').map(Self)
    }

    /// Flags that are not in the table of constants are left out.
    pub fn bits(self) -> u64 {
        self.flags().filter_map(Self::constant).fold(0, |bits, flag| bits | flag as u64)
    }

    pub fn has(self, flag: &str) -> bool {
        debug_assert!(CONSTANTS.contains_key(flag.as_bytes()), "{flag} is not in constants.tsv");
        CONSTANTS.get(flag.as_bytes()).is_some_and(|flag| self.bits() & *flag as u64 != 0)
    }

    pub fn is_null(self) -> bool {
        self.0.starts_with(b"NULL") || self.0 == b"0"
    }

    /// An address in place of the string or structure that strace could not read there.
    pub fn is_pointer(self) -> bool {
        self.0.starts_with(b"0x")
    }

    pub fn contains(self, text: &str) -> bool {
        memmem::find(self.0, text.as_bytes()).is_some()
    }

    /// The bytes of a quoted string, as far as strace printed them.
    pub fn string(self) -> Option<Cow<'a, [u8]>> {
        let inside = self.0.strip_prefix(b"\"")?;
        Some(unescape(&inside[..string_length(inside)?]))
    }

    /// The first string anywhere in it.
    pub fn inner_string(self) -> Option<Cow<'a, [u8]>> {
        Self(&self.0[memchr(b'"', self.0)?..]).string()
    }

    /// What `-y` says a descriptor is: the text between `<` and `>`.
    #[inline]
    pub fn note(self) -> Option<&'a [u8]> {
        let (_, rest) = split_while(self.0, |byte| !matches!(byte, b'<' | b',' | b')' | b' '));
        let rest =
            if rest.starts_with(b" /*") { &rest[comment_length(&rest[1..]) + 1..] } else { rest };
        let inside = rest.strip_prefix(b"<")?;
        inside[..note_length(inside)].strip_suffix(b">")
    }

    /// For a call's text after its opening bracket: whether it goes as far as a result.
    pub fn has_result(self) -> bool {
        Layout::of(self.0).result.is_some()
    }

    /// Whether it closes every string and bracket that it opens.
    pub fn is_balanced(self) -> bool {
        Value(&[self.0, b") = 0"].concat()).has_result()
    }

    /// The members of an array or a structure.
    pub fn members(self) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(b"[").or_else(|| self.0.strip_prefix(b"{"));
        std::iter::from_fn(move || {
            let text = rest?;
            let (member, after) = text.split_at(value_end(text));
            rest = after.strip_prefix(b",");
            Some(Self(member.trim_ascii_start()))
        })
    }

    /// Empty if there is none.
    pub fn field(self, name: &'static str) -> Self {
        self.fields(name).next().unwrap_or_default()
    }

    /// The value of each `name=`, at any depth but outside strings.
    pub fn fields(self, name: &'static str) -> impl Iterator<Item = Self> {
        let (text, mut at) = (self.0, 0);
        std::iter::from_fn(move || {
            while at < text.len() {
                let starts_word = at == 0 || matches!(text[at - 1], b' ' | b'{');
                if starts_word
                    && let Some([b'=', value @ ..]) = text[at..].strip_prefix(name.as_bytes())
                {
                    let value = &value[..value_end(value)];
                    at += name.len() + 1 + value.len();
                    return Some(Self(value));
                }
                at += opaque_length(text, at).max(1);
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(text: &str) -> Call<'_> {
        Call::parse(Syscall::named("openat").unwrap(), text.as_bytes())
    }

    #[test]
    fn the_result_is_found_past_strings_notes_and_brackets() {
        for arguments in [
            r#"3</a) = 1, "b>, "x\") = 2\\", O_RDONLY"#,
            "10, [{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL",
            r#"4<UNIX-STREAM:[1->2,"/a>) = 3"]>, 1</dev/null<char 1:3>>"#,
            "{effective=1<<CAP_KILL|1<<CAP_CHOWN}, [[0] = 1, [1] = 2], 0x1 /* 3 vars) = 4 */",
        ] {
            let text = format!("{arguments})   = 7</x) = 8> <0.000055>");
            assert_eq!(call(&text).result().and_then(Value::number), Some(7), "{arguments}");
        }
        assert_eq!(call("3) = -1 E2BIG (Argument list too long)").errno(), Some("E2BIG"));
        assert_eq!(call("3) = ? <unavailable>").outcome, Outcome::Unknown);
        assert!(!call(r#"3, {sin_addr=inet_addr("192.0"#).is_whole);
    }

    #[test]
    fn names_and_numbers_mean_the_same() {
        for flags in ["O_WRONLY|O_CREAT", "0x41", "0x41 /* O_WRONLY|O_CREAT */"] {
            assert_eq!(Value(flags.as_bytes()).bits(), 0x41);
        }
        for directory in ["AT_FDCWD</srv>", "-100</srv>", "-100 /* AT_FDCWD */</srv>"] {
            let value = Value(directory.as_bytes());
            assert!(value.is("AT_FDCWD") && value.note() == Some(b"/srv"), "{directory}");
        }
    }

    #[test]
    fn strings_are_unescaped_and_never_taken_for_fields() {
        let value = Value(br#"{a="\x41\303\251\0001\t port=1"..., port=2}"#);
        assert_eq!(&*value.field("a").string().unwrap(), "Aé\x001\t port=1".as_bytes());
        assert_eq!(value.field("port").number(), Some(2));
    }
}
