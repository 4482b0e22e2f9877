//! The lines of a source that could not be read. Only their numbers are kept.

use super::ledger::{MOST_REMARK_CITATIONS, Place};
use super::{Citation, Remark};

#[derive(Default)]
pub struct Unread {
    pub count: u64,
    first: Vec<Citation>,
    is_interrupting: bool,
}

impl Unread {
    /// `may_be_output` if the workload could have printed the line.
    pub fn note(&mut self, place: Place<'_>, may_be_output: bool) {
        self.count += 1;
        self.is_interrupting |= may_be_output;
        if self.first.len() < MOST_REMARK_CITATIONS {
            self.first.push(place.cite(None, String::new()));
        }
    }

    /// Whether a line that may be workload output has come since this was last asked.
    /// It is asked at each traced call, so a shell prompt after the last call does not count.
    #[inline]
    pub fn take_interruption(&mut self) -> bool {
        std::mem::take(&mut self.is_interrupting)
    }

    pub fn remark(&self, name: &str) -> Option<Remark> {
        let numbers: Vec<_> = self.first.iter().map(|citation| citation.line.to_string()).collect();
        let numbers = numbers.join(", ");
        let text = match self.count {
            0 => return None,
            1 => format!("Line {numbers} of {name} could not be read."),
            count if count == self.first.len() as u64 => {
                format!("Lines {numbers} of {name} could not be read.")
            }
            count => format!("{count} lines of {name} could not be read; the first are {numbers}."),
        };
        Some(Remark { axis: None, text, citations: self.first.clone() })
    }
}
