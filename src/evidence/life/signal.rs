//! Signals, which have the same numbers on x86_64 and aarch64.

use std::fmt;
use std::str::FromStr;

use crate::catalog::Invalid;

/// From signal 1 on, as strace spells them.
const NAMES: [&str; 32] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS", "RTMIN",
];
const FIRST_REAL_TIME: u8 = 32;
const LAST: u8 = 64;

/// Written and parsed as `SIGHUP` or `SIGRT_3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(u8);

impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const USR1: Self = Self(10);
    pub const USR2: Self = Self(12);
    pub const TERM: Self = Self(15);
    pub const CHLD: Self = Self(17);
    pub const WINCH: Self = Self(28);
    pub const PWR: Self = Self(30);

    pub(in crate::evidence) fn numbered(number: u8) -> Option<Self> {
        (1..=LAST).contains(&number).then_some(Self(number))
    }

    /// From the name or number that `text` starts with. In a set, names lack their `SIG`.
    pub(in crate::evidence) fn read(text: &[u8]) -> Option<Self> {
        let end = text.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let word = str::from_utf8(&text[..end.unwrap_or(text.len())]).ok()?;
        let name = word.strip_prefix("SIG").unwrap_or(word);
        let number = match (NAMES.iter().position(|known| *known == name), name.split_once('_')) {
            (Some(index), _) => index as u8 + 1,
            (None, Some(("RT", offset))) => FIRST_REAL_TIME.checked_add(offset.parse().ok()?)?,
            (None, _) => name.parse().ok()?,
        };
        Self::numbered(number)
    }

    /// Whether it means "stop" to any program.
    pub fn is_stop(self) -> bool {
        matches!(self, Self::TERM | Self::INT | Self::QUIT)
    }

    /// Whether some programs take it for "stop", as HAProxy does SIGUSR1 and Apache SIGWINCH.
    pub(in crate::evidence) fn is_command(self) -> bool {
        matches!(self, Self::USR1 | Self::USR2 | Self::WINCH | Self::PWR)
            || self.0 >= FIRST_REAL_TIME
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get(usize::from(self.0) - 1) {
            Some(name) => write!(f, "SIG{name}"),
            None => write!(f, "SIGRT_{}", self.0 - FIRST_REAL_TIME),
        }
    }
}

impl FromStr for Signal {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let signal = Self::read(text.as_bytes()).filter(|signal| signal.to_string() == text);
        signal.ok_or_else(|| {
            Invalid::new(format!("`{text}` is not a signal"), "write it as in SIGTERM")
        })
    }
}
