//! A calendar day in UTC.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

const SECONDS: u64 = 24 * 60 * 60;

/// Counted from 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(u64);

impl Day {
    pub fn of(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() / SECONDS)
    }

    /// The time since `earlier`, or zero if that day is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.saturating_sub(earlier.0) * SECONDS)
    }
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let midnight = humantime::parse_rfc3339(&format!("{text}T00:00:00Z"));
        midnight.map(Self::of).map_err(|_| "this is not a date; write it as YYYY-MM-DD")
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let midnight = SystemTime::UNIX_EPOCH + self.since(Self(0));
        let time = humantime::format_rfc3339_seconds(midnight).to_string();
        f.write_str(time.split('T').next().unwrap_or_default())
    }
}
