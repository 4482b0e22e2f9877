//! The lines of `tar -tv` (GNU, BusyBox and bsdtar) and of `getcap`.

use memchr::memmem;

use super::Image;
use crate::catalog::{Capability, CapabilitySet};
use crate::evidence::strace::line::split_while;
use crate::evidence::strace::scan::unescape;
use crate::evidence::tree::{FileCapabilities, Kind};

struct Entry<'a> {
    type_letter: u8,
    mode: u16,
    user: &'a [u8],
    group: &'a [u8],
    /// With ` -> target` or ` link to original`, if it has one.
    name: &'a [u8],
}

pub fn is_entry_line(line: &[u8]) -> bool {
    Entry::parse(line).is_some()
}

pub fn is_capability_line(line: &[u8]) -> bool {
    capabilities(line).is_some()
}

impl Image {
    /// False if it is neither kind of line.
    pub fn read_line(&mut self, line: &[u8]) -> bool {
        if let Some(entry) = Entry::parse(line) {
            self.add_entry(&entry);
        } else if let Some((path, capabilities)) = capabilities(line) {
            let node = self.tree.locate(path);
            self.tree.file_capabilities.insert(node, capabilities);
            self.has_capabilities = true;
        } else {
            return line.is_empty();
        }
        true
    }

    fn add_entry(&mut self, entry: &Entry<'_>) {
        let split = |separator: &[u8]| {
            let at = memmem::find(entry.name, separator)?;
            Some((&entry.name[..at], unescape(&entry.name[at + separator.len()..])))
        };
        let (name, kind) = match (entry.type_letter, split(b" -> ")) {
            (b'l', Some((name, target))) => (name, self.tree.link_to(&target)),
            (b'd', _) => (entry.name, Kind::Directory),
            (b'h', _) => (split(b" link to ").map_or(entry.name, |(name, _)| name), Kind::File),
            // BusyBox shows a hard link as a file with an arrow.
            (b'-', Some((name, _))) => (name, Kind::File),
            (b'-' | b'l', None) => (entry.name, Kind::File),
            _ => (entry.name, Kind::Special),
        };
        let owner = (self.users.id(entry.user), self.groups.id(entry.group));
        self.add(&unescape(name), kind, owner, entry.mode);
    }
}

impl<'a> Entry<'a> {
    fn parse(mut line: &'a [u8]) -> Option<Self> {
        let mut column = || {
            let word;
            (word, line) = split_while(line.trim_ascii_start(), |byte| !byte.is_ascii_whitespace());
            (!word.is_empty()).then_some(word)
        };
        let [type_letter @ (b'-' | b'd' | b'l' | b'h' | b'c' | b'b' | b'p' | b's'), letters @ ..] =
            column()?
        else {
            return None;
        };
        let mode = mode(letters.get(..9).filter(|_| letters.len() <= 10)?)?;
        let second = column()?;
        // GNU and BusyBox: user/group size date time. bsdtar: links user group size month day time.
        let (user, group, date_columns) = match second.iter().position(|byte| *byte == b'/') {
            Some(slash) => (&second[..slash], &second[slash + 1..], 2),
            None => (column()?, column()?, 3),
        };
        let size = column().filter(|size| size[0].is_ascii_digit())?;
        let minor_number = usize::from(size.ends_with(b","));
        let time = (0..date_columns + minor_number).map(|_| column()).last()??;
        let name = line.trim_ascii_start();
        // `ls -l` looks like bsdtar, but its names are not paths. It never shows zero links.
        let is_path = date_columns == 2 || second == b"0" || name.contains(&b'/');
        (time[0].is_ascii_digit() && !name.is_empty() && is_path).then_some(Self {
            type_letter: *type_letter,
            mode,
            user,
            group,
            name,
        })
    }
}

fn mode(letters: &[u8]) -> Option<u16> {
    letters.iter().enumerate().try_fold(0, |mode, (place, letter)| {
        let (bit, special) = (0o400 >> place, 0o4000 >> (place / 3));
        Some(match (place % 3, letter) {
            (_, b'-') => mode,
            (0, b'r') | (1, b'w') | (2, b'x') => mode | bit,
            (2, b's' | b't') => mode | bit | special,
            (2, b'S' | b'T') => mode | special,
            _ => return None,
        })
    })
}

/// `/bin/ping cap_net_raw=ep`, or `/bin/ping = cap_net_raw+ep` from older versions.
fn capabilities(line: &[u8]) -> Option<(&[u8], FileCapabilities)> {
    let start =
        [" =", " cap_"].iter().filter_map(|mark| memmem::find(line, mark.as_bytes())).min()?;
    let (path, clauses) = line.split_at(start);
    let mut found = FileCapabilities { permitted: CapabilitySet::NONE, effective: false };
    let clauses = str::from_utf8(clauses).ok()?.split_whitespace();
    let mut clauses =
        clauses.filter(|clause| *clause != "=" && !clause.starts_with('[')).peekable();
    clauses.peek()?;
    for clause in clauses {
        let (names, flags) = clause.split_at(clause.find(['=', '+', '-'])?);
        if !flags.chars().all(|flag| "=+-eip".contains(flag)) {
            return None;
        }
        let named = names.split(',').filter_map(|name| name.parse::<Capability>().ok());
        let set = if names.is_empty() { CapabilitySet::ALL } else { named.collect() };
        match (flags.starts_with('-'), flags.contains('p')) {
            (true, true) => found.permitted = found.permitted.without(set),
            (false, true) => found.permitted = found.permitted.union(set),
            (_, false) => {}
        }
        found.effective |= !flags.starts_with('-') && flags.contains('e');
    }
    (path.starts_with(b"/") || path.starts_with(b"./")).then_some((path, found))
}
