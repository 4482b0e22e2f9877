//! Which parts of a workload's life the recordings show: what it ran, whom it served, how it ended.

mod folders;
mod signal;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::behavior::merge_sightings;
use super::listing::Image;
use super::tree::{Mark, NodeId, Tree, Zone};
use super::{Citation, Ownership, Sightings};
use crate::posture::AbsPath;

pub(super) use self::folders::find_folders;
pub use self::folders::{Contents, Folder, is_named_for_code};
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
    /// Some programs of the image that never ran. None unless the image's tar was read.
    pub idle_programs: Option<BTreeSet<AbsPath>>,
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
    /// Whether it connected to a Unix socket that has no file.
    pub reaches_abstract_sockets: bool,
    /// The files that it took an exclusive `flock` on, outside the folders that it wrote.
    pub locked_files: BTreeSet<AbsPath>,
    /// The ports of its TCP connections to its own machine, which are no egress.
    pub loopback_ports: BTreeSet<u16>,
    /// Look-ups in /etc/hosts after it asked for the machine's name. A trace does not show the name sought.
    pub own_name_lookups: Sightings,
    /// One for each distinct way in which a run ended.
    pub endings: Vec<Ending>,
    /// Runs that came up on what an earlier one left: after that was stopped, and after it ended by itself.
    pub restarts: Sightings,
    pub reruns: Sightings,
    /// The volumes that were new as the newest recording began. A merge leaves it alone.
    pub new_volumes: BTreeSet<AbsPath>,
    /// The folders of the listing that are there for its users to write.
    pub folders: BTreeMap<AbsPath, Folder>,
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
    /// A health check or a hook ends by itself, so a run that was stopped comes before the first.
    pub fn main_run(&self) -> Option<&Ending> {
        self.endings.iter().find(|run| run.stop_signal.is_some()).or(self.endings.first())
    }

    pub fn serves_clients(&self) -> bool {
        self.listened.count > 0 || self.clients.count > 0
    }

    pub fn merge(&mut self, other: &Self) {
        merge_sightings(&mut self.programs, &other.programs);
        merge_sightings(&mut self.code_files, &other.code_files);
        self.has_unlisted_code |= other.has_unlisted_code;
        if let Some(idle) = &other.idle_programs {
            self.idle_programs.get_or_insert_default().extend(idle.iter().cloned());
        }
        self.restarts.merge(&other.restarts);
        self.reruns.merge(&other.reruns);
        other.folders.iter().for_each(|(path, folder)| self.add_folder(path.clone(), *folder));
        merge_sightings(&mut self.signals_handled, &other.signals_handled);
        merge_sightings(&mut self.signals_received, &other.signals_received);
        self.threads_started.merge(&other.threads_started);
        self.processes_started.merge(&other.processes_started);
        self.listened.merge(&other.listened);
        self.clients.merge(&other.clients);
        self.socket_files.extend(other.socket_files.iter().cloned());
        self.sockets_reached.extend(other.sockets_reached.iter().cloned());
        self.reaches_abstract_sockets |= other.reaches_abstract_sockets;
        self.locked_files.extend(other.locked_files.iter().cloned());
        self.loopback_ports.extend(&other.loopback_ports);
        self.own_name_lookups.merge(&other.own_name_lookups);
        other.endings.iter().for_each(|ending| self.keep_ending(ending.clone()));
        for (path, checked) in &other.checked_directories {
            let known = self.checked_directories.entry(path.clone()).or_default();
            known.seen.merge(&checked.seen);
            known.ownership = known.ownership.or(checked.ownership);
        }
        self.found_in_tmp = self.found_in_tmp.take().or_else(|| other.found_in_tmp.clone());
    }

    /// What any recording found in a folder holds for all.
    fn add_folder(&mut self, path: AbsPath, new: Folder) {
        let known = self.folders.entry(path).or_insert(new);
        known.holds = known.holds.max(new.holds);
        known.is_another_users &= new.is_another_users;
    }

    /// For the runs of one trace, in their order.
    pub(super) fn add_ending(&mut self, new: Ending) {
        let came_up = |run: &Ending| run.has_start && !run.has_died();
        let earlier = self.endings.iter().find(|run| came_up(run) && run.program == new.program);
        if let Some(earlier) = earlier.filter(|_| came_up(&new)) {
            let was_stopped = earlier.stop_signal.is_some() || earlier.exit != Exit::Status(0);
            let again = if was_stopped { &mut self.restarts } else { &mut self.reruns };
            again.note(true, || new.citation.clone());
        }
        self.keep_ending(new);
    }

    fn keep_ending(&mut self, new: Ending) {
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

const MOST_FILES: usize = 4096;
const MOST_CITATIONS: usize = 3;

#[derive(Default)]
pub struct FileLog {
    files: FxHashMap<NodeId, Sightings>,
    is_partial: bool,
}

impl FileLog {
    /// None for a file whose name is not known.
    pub fn note(&mut self, tree: &Tree, file: Option<NodeId>, cite: impl FnOnce() -> Citation) {
        let is_named = |file: &NodeId| tree.zone(*file) != Zone::Unplaced && !tree.is_folded(*file);
        let has_room =
            |file: &NodeId| self.files.len() < MOST_FILES || self.files.contains_key(file);
        let Some(file) = file.filter(is_named).filter(has_room) else {
            self.is_partial = true;
            return;
        };
        let seen = self.files.entry(file).or_default();
        if seen.citations.len() < MOST_CITATIONS {
            seen.note(true, cite);
        } else {
            seen.count += 1;
        }
    }

    fn into_paths(self, tree: &Tree) -> BTreeMap<AbsPath, Sightings> {
        self.files.into_iter().map(|(file, seen)| (tree.path(file), seen)).collect()
    }
}

#[derive(Default)]
pub struct LifeLog {
    pub programs: FileLog,
    pub code_files: FileLog,
    pub sockets: FileLog,
    pub sockets_reached: FileLog,
    pub locked_files: FileLog,
    pub checked_directories: FileLog,
}

impl LifeLog {
    pub fn finish(self, image: &Image, life: &mut Life) {
        let tree = &image.tree;
        life.has_unlisted_code = self.programs.is_partial || self.code_files.is_partial;
        life.programs = self.programs.into_paths(tree);
        life.code_files = self.code_files.into_paths(tree);
        life.socket_files = self.sockets.into_paths(tree).into_keys().collect();
        life.sockets_reached = self.sockets_reached.into_paths(tree).into_keys().collect();
        life.locked_files = self.locked_files.into_paths(tree).into_keys().collect();
        let checked = self.checked_directories.files.into_iter().map(|(node, seen)| {
            (tree.path(node), CheckedDirectory { seen, ownership: image.ownership(node) })
        });
        life.checked_directories = checked.collect();
    }
}

/// Over all the sources: a directory in which some trace found a file is not empty after all.
/// A chroot is checked to make sure that it is empty, and should stay so, as should a class path.
pub fn conclude(life: &mut Life, tree: &mut Tree) {
    life.checked_directories.retain(|path, _| {
        let directory = tree.locate(path.as_str().as_bytes());
        !tree.is_marked(directory, Mark::Chroot)
            && found_under(tree, directory).is_none()
            && !folders::is_searched(tree, directory)
    });
    let tmp = tree.locate(b"/tmp");
    life.found_in_tmp = life.found_in_tmp.take().or_else(|| found_under(tree, tmp));
}

fn found_under(tree: &Tree, directory: NodeId) -> Option<AbsPath> {
    let is_found = |node: &NodeId| tree.is_shipped(*node) && tree.zone(*node) != Zone::Cache;
    tree.descendants(directory).filter(is_found).map(|node| tree.path(node)).min()
}
