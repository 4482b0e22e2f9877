//! All that can be told of a line without the others. Any thread can do this, ahead of the replay.

use std::ops::Range;

use crate::catalog::Syscall;
use crate::evidence::blocks;
use crate::evidence::kernel::Operation;
use crate::evidence::strace::line::{self, Body, Line};
use crate::evidence::strace::name_cache::NameCache;
use crate::evidence::strace::splice;
use crate::evidence::strace::value::Layout;

/// Whom a line names.
#[derive(Clone, Copy)]
pub struct Caller {
    pub pid: Option<u32>,
    /// Whether it does so as `-f -o` does, and not as `[pid N]`.
    pub is_in_column: bool,
}

impl Caller {
    #[inline]
    pub fn of(text: &[u8], pid: Option<u32>) -> Self {
        Self { pid, is_in_column: pid.is_some() && !text.trim_ascii_start().starts_with(b"[pid") }
    }
}

/// What a call's name and a look at its arguments say.
#[derive(Clone, Copy)]
pub struct Glance {
    pub syscall: Syscall,
    pub operation: &'static Operation,
    /// Found already where the replay is likely to ask for it.
    pub layout: Option<Layout>,
    /// The length of the arguments so far, if another line will finish the call.
    unfinished: Option<u32>,
    /// Whether it ends as a result does.
    pub looks_whole: bool,
}

impl Glance {
    #[inline(always)]
    pub fn at(syscall: Syscall, body: Body<'_>) -> Self {
        let operation = Operation::of(syscall);
        let Body::Call { rest, .. } = body else {
            return Self { syscall, operation, layout: None, unfinished: None, looks_whole: false };
        };
        let operation = operation.narrowed_by(rest);
        let unfinished = line::unfinished(rest).map(|so_far| so_far.len() as u32);
        let looks_whole = matches!(rest.last(), Some(b'0'..=b'9' | b'>' | b')' | b'?'));
        Self { syscall, operation, layout: None, unfinished, looks_whole }
    }

    #[inline]
    pub fn so_far<'a>(&self, rest: &'a [u8]) -> Option<&'a [u8]> {
        self.unfinished.map(|length| &rest[..length as usize])
    }
}

/// A line that is one call, or the end of one, and shows no sign of damage.
pub struct Lexeme {
    pub caller: Caller,
    /// Where the call's name stands in the line.
    name: Range<u32>,
    /// Where its arguments do, with all that follows them.
    rest: Range<u32>,
    is_resumed: bool,
    pub glance: Glance,
}

impl Lexeme {
    /// `text` has no blanks at its end.
    #[inline(always)]
    fn of(text: &[u8], names: &mut NameCache) -> Option<Self> {
        let Line { pid, body, .. } = Line::parse(text)?;
        let (name, rest, mark) = match body {
            Body::Call { name, rest } => (name, rest, "("),
            Body::Resumed { name, rest } => (name, rest, line::RESUMED),
            Body::Signal(_) | Body::Exit(_) => return None,
        };
        let (start, is_resumed) = (text.len() - rest.len(), mark == line::RESUMED);
        let is_sound = !splice::is_unusual(&text[start - 1..])
            || (text.is_ascii() && !text.contains(&0) && splice::flaw(rest).is_none());
        let glance = Glance::at(names.call(name).filter(|_| is_sound)?, body);
        let name_end = (start - mark.len()) as u32;
        let (name, rest) =
            (name_end - name.len() as u32..name_end, start as u32..text.len() as u32);
        Some(Self { caller: Caller::of(text, pid), name, rest, is_resumed, glance })
    }

    /// Works in place, since to copy a layout just written makes the processor wait for every earlier write.
    #[inline]
    fn lay_out(&mut self, line: &[u8]) {
        let Glance { operation, unfinished, layout, .. } = &mut self.glance;
        if !self.is_resumed && unfinished.is_none() && operation.mostly_matters() {
            let rest = &line[self.rest.start as usize..self.rest.end as usize];
            layout.insert(Layout::default()).fill(rest);
        }
    }

    /// The text and the body of the line that it was made of.
    #[inline]
    pub fn parts<'a>(&self, line: &'a [u8]) -> (&'a [u8], Body<'a>) {
        let [name, rest] =
            [&self.name, &self.rest].map(|at| &line[at.start as usize..at.end as usize]);
        let body =
            if self.is_resumed { Body::Resumed { name, rest } } else { Body::Call { name, rest } };
        (&line[..self.rest.end as usize], body)
    }
}

/// The lexemes of one block. Other lines take no room, however many they are.
#[derive(Default)]
pub struct Lexemes {
    names: NameCache,
    /// Each with its line's place in the block.
    found: Vec<(Range<u32>, Lexeme)>,
}

impl Lexemes {
    pub fn find_in(&mut self, block: &[u8]) {
        self.found.clear();
        let mut end = 0;
        // A line without its newline may be cut.
        for raw in blocks::lines(block).filter(|raw| raw.ends_with(b"\n")) {
            let place = end..end + raw.len() as u32;
            end = place.end;
            if let Some(lexeme) = Lexeme::of(raw.trim_ascii_end(), &mut self.names) {
                let index = self.found.len();
                self.found.push((place, lexeme));
                self.found[index].1.lay_out(raw);
            }
        }
    }

    /// Every line of that block in turn.
    #[inline]
    pub fn each_line(&self, block: &[u8], mut visit: impl FnMut(&[u8], Option<&Lexeme>)) {
        let (mut found, mut at) = (self.found.iter().peekable(), 0);
        while at < block.len() {
            let next = found.next_if(|(place, _)| place.start as usize == at);
            let raw = match next {
                Some((place, _)) => &block[at..place.end as usize],
                None => blocks::first_line(&block[at..]),
            };
            at += raw.len();
            visit(raw, next.map(|(_, lexeme)| lexeme));
        }
    }
}
