//! The signs, noted while a trace is read, that it is not whole.

use std::collections::BTreeMap;

/// Something in a trace that bears on how complete it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    NoStart,
    OnlyRuntime,
    EngineClient,
    NoChildren,
    MissingTaskFile,
    Filtered,
    SuccessesOnly,
    CutMidLine,
    ThirtyTwoBit,
    UnplacedWrite,
    UnreadableWrite,
    UnreadableAddress,
    UnreadablePath,
    UnknownCall,
    CutAnswer,
    GuessedOrder,
    Ring,
    CopiedMove,
    ManyTasks,
    ManyArguments,
    ManyListeners,
    ManyGains,
    ManyObjects,
    ManyFindings,
    ManyMoves,
    Retyped,
    NoMemoryCalls,
    StillRunning,
    Killed,
}

#[derive(Default)]
pub struct Signs {
    /// Each with the first line that shows it, or zero.
    pub found: BTreeMap<Sign, u64>,
    pub has_opened_library: bool,
    pub has_cloned_thread: bool,
    pub has_exited_unseen: bool,
    pub has_failed_call: bool,
    pub has_cloned: bool,
    pub has_seen_child: bool,
}

impl Signs {
    pub fn note(&mut self, sign: Sign, line: u64) {
        self.found.entry(sign).or_insert(line);
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.found.contains_key(&sign)
    }
}
