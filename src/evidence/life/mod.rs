//! Which parts of a workload's life the recordings show: what it ran, whom it served, how it ended.

pub(super) mod log;
mod signal;

use std::collections::{BTreeMap, BTreeSet};

use super::behavior::merge_sightings;
use super::{Citation, Ownership, Sightings};
use crate::posture::AbsPath;

pub use self::signal::Signal;

const MOST_ENDINGS: usize = 200;

/// Only a trace fills this in. An audit log or a summary of calls leaves it empty.
#[derive(Clone, Debug, Default)]
pub struct Life {
    /// Each program that was run, under the name that it was run by: `/usr/bin/sh`, not `dash`.
    pub programs: BTreeMap<AbsPath, Sightings>,
    /// Each file that was run or mapped as code, with symlinks followed. The kernel opens a
    /// script's interpreter and the dynamic loader itself, so no trace names those.
    pub code_files: BTreeMap<AbsPath, Sightings>,
    /// Whether some program or code file is missing above, as its path is unknown or they are too many.
    pub has_unlisted_code: bool,
    /// Signals that it set a handler for, or waited for. Go's runtime handles nearly all of them.
    pub signals_handled: BTreeMap<Signal, Sightings>,
    pub signals_received: BTreeMap<Signal, Sightings>,
    pub threads_started: Sightings,
    pub processes_started: Sightings,
    /// Each `listen`, on a Unix socket too, and each datagram port that it serves.
    pub listened: Sightings,
    /// Each connection accepted, and each datagram from a caller.
    pub clients: Sightings,
    /// The Unix sockets that it bound in the filesystem, and the FIFOs that it made.
    pub socket_files: BTreeSet<AbsPath>,
    /// Those that it connected or sent to, its own included.
    pub sockets_reached: BTreeSet<AbsPath>,
    /// The ports of its TCP connections to its own machine, which are no egress.
    pub loopback_ports: BTreeSet<u16>,
    /// Look-ups in /etc/hosts after it asked for the machine's name. A trace does not show the name sought.
    pub own_name_lookups: Sightings,
    /// One for each distinct way in which a run ended.
    pub endings: Vec<Ending>,
    /// Directories that are empty in the listing, and that it checked. It may have written them too.
    pub checked_directories: BTreeMap<AbsPath, CheckedDirectory>,
    /// Something that it found in /tmp, which an empty mount there would hide.
    pub found_in_tmp: Option<AbsPath>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// The first program of the run, under the name that it was run by.
    pub program: Option<AbsPath>,
    /// False if the recording was attached to a running workload.
    pub has_start: bool,
    pub exit: Exit,
    /// The signal that asked it to stop, if one did.
    pub stop_signal: Option<Signal>,
    /// Whether it got no further than loading its program.
    pub is_in_loader: bool,
    /// Where the main process ended, or else where the run began.
    pub citation: Citation,
}

/// Of the first process or, where that only starts a daemon, of the daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(u8),
    Killed(Signal),
    /// The recording ends while it runs.
    Unseen,
}

#[derive(Clone, Debug, Default)]
pub struct CheckedDirectory {
    pub seen: Sightings,
    pub ownership: Option<Ownership>,
}

impl Ending {
    /// Whether it failed or crashed before anything asked it to stop, or never got past the loader.
    /// SIGKILL is no crash: it is how an impatient operator ends a recording.
    pub fn has_died(&self) -> bool {
        let has_failed = match self.exit {
            Exit::Status(status) => status != 0,
            Exit::Killed(signal) => signal != Signal::KILL,
            Exit::Unseen => false,
        };
        self.is_in_loader || (has_failed && self.stop_signal.is_none())
    }
}

impl Life {
    pub fn serves_clients(&self) -> bool {
        self.listened.count > 0 || self.clients.count > 0
    }

    pub fn merge(&mut self, other: &Self) {
        merge_sightings(&mut self.programs, &other.programs);
        merge_sightings(&mut self.code_files, &other.code_files);
        self.has_unlisted_code |= other.has_unlisted_code;
        merge_sightings(&mut self.signals_handled, &other.signals_handled);
        merge_sightings(&mut self.signals_received, &other.signals_received);
        self.threads_started.merge(&other.threads_started);
        self.processes_started.merge(&other.processes_started);
        self.listened.merge(&other.listened);
        self.clients.merge(&other.clients);
        self.socket_files.extend(other.socket_files.iter().cloned());
        self.sockets_reached.extend(other.sockets_reached.iter().cloned());
        self.loopback_ports.extend(&other.loopback_ports);
        self.own_name_lookups.merge(&other.own_name_lookups);
        other.endings.iter().for_each(|ending| self.add_ending(ending.clone()));
        for (path, checked) in &other.checked_directories {
            let known = self.checked_directories.entry(path.clone()).or_default();
            known.seen.merge(&checked.seen);
            known.ownership = known.ownership.or(checked.ownership);
        }
        self.found_in_tmp = self.found_in_tmp.take().or_else(|| other.found_in_tmp.clone());
    }

    pub(super) fn add_ending(&mut self, new: Ending) {
        let way = |ending: &Ending| {
            (ending.has_start, ending.exit, ending.stop_signal, ending.is_in_loader)
        };
        let is_alike = |known: &Ending| way(known) == way(&new) && known.program == new.program;
        let has_room = self.endings.len() < MOST_ENDINGS
            || (!new.has_died() && self.endings.iter().all(Ending::has_died));
        if has_room && !self.endings.iter().any(is_alike) {
            self.endings.push(new);
        }
    }
}
