//! What one trace has shown so far, in bounded space.

mod acts;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::egress::EgressLog;
use super::life::LifeLog;
use super::listing::Image;
use super::rules::Rule;
use super::signs::{Sign, Signs};
use super::writes::WriteLog;
use super::{Behavior, Citation, CitedFile, Remark, Sightings};
use crate::catalog::Syscall;
use crate::posture::{AbsPath, Axis};

pub use self::acts::{ActLog, Holder, WHICH_PORTS};

/// For each map whose keys a trace could make up without end.
const MOST_KEYS: usize = 200;
pub const MOST_REMARK_CITATIONS: usize = 5;
const ROOT_IS_ASSUMED: &str = "The workload is taken to start as root: a trace does not show its user, \
    and neither the request nor the baseline gives a uid. Its capabilities, its use of setuid programs \
    and the owners of its writable paths rest on that. For another user, or one that the baseline only \
    names, state `runtime: {user: UID}`.";

/// A line of a file.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a Arc<CitedFile>,
    pub line: u64,
}

impl Place<'_> {
    pub fn cite(self, call: Option<Syscall>, subject: String) -> Citation {
        Citation { file: self.file.clone(), line: self.line, call, subject }
    }
}

impl Sightings {
    #[inline]
    pub(super) fn note(&mut self, succeeded: bool, citation: impl FnOnce() -> Citation) {
        self.count += 1;
        self.succeeded |= succeeded;
        self.trusted = true;
        if self.citations.len() < Self::MOST_CITATIONS {
            self.citations.push(citation());
        }
    }
}

/// The entry for `key`, unless the map is full without it: the caller must then say so.
pub fn bounded_entry<K: Ord, V: Default>(map: &mut BTreeMap<K, V>, key: K) -> Option<&mut V> {
    (map.len() < MOST_KEYS || map.contains_key(&key)).then(|| map.entry(key).or_default())
}

/// Something that was tried, and failed or changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attempt {
    Act(Rule),
    /// In a directory.
    Write(String),
    Contact(String),
    /// A test that a path is writable.
    Check(String),
    /// Of a file that was not there, from a directory.
    Removal(String),
}

#[derive(Default)]
pub struct Ledger {
    /// By `Syscall::index`.
    pub calls: Vec<Sightings>,
    /// The parts that need no more work at the end.
    pub behavior: Behavior,
    pub acts: ActLog,
    pub egress: EgressLog,
    pub writes: WriteLog,
    pub life: LifeLog,
    pub signs: Signs,
    pub noted_acts: super::kernel::Noted,
    /// With the errno.
    failures: BTreeMap<(Attempt, String), Sightings>,
    remarks: BTreeMap<(Option<Axis>, String), Sightings>,
}

impl Ledger {
    pub fn new() -> Self {
        Self { calls: vec![Sightings::default(); Syscall::all().count()], ..Self::default() }
    }

    pub fn saw(&self, name: &str) -> bool {
        Syscall::named(name).is_some_and(|call| self.calls[call.index()].count > 0)
    }

    pub fn remark(&mut self, axis: Option<Axis>, text: String, citation: Citation) {
        match bounded_entry(&mut self.remarks, (axis, text)) {
            Some(seen) => seen.note(true, || citation),
            None => self.signs.note(Sign::ManyFindings, citation.line),
        }
    }

    pub fn failure(&mut self, attempt: Attempt, errno: &str, citation: Citation) {
        match bounded_entry(&mut self.failures, (attempt, errno.to_string())) {
            Some(seen) => seen.note(false, || citation),
            None => self.signs.note(Sign::ManyFindings, citation.line),
        }
    }

    /// Adds a remark that root was assumed, if a grant depends on that.
    /// A `setgroups` call proves root, so then no remark is needed.
    pub fn note_assumed_root(&mut self, has_run_privileged_program: bool) {
        let matters =
            has_run_privileged_program || !self.acts.is_empty() || !self.writes.is_empty();
        if matters && !self.acts.has(Rule::SetGroups) {
            self.remarks.entry((None, ROOT_IS_ASSUMED.into())).or_default();
        }
    }

    pub fn into_behavior(self, image: &Image) -> Behavior {
        let mut behavior = self.behavior;
        behavior.calls =
            Syscall::all().zip(self.calls).filter(|(_, seen)| seen.count > 0).collect();
        self.acts.finish(&mut behavior);
        self.egress.finish(&mut behavior);
        self.writes.finish(&image.tree, &mut behavior);
        self.life.finish(image, &mut behavior.life);
        let failures = self.failures.into_iter().filter_map(|((attempt, errno), seen)| {
            Some((describe_failure(&attempt, &errno, &behavior)?, seen))
        });
        let remarks: Vec<_> = failures.chain(self.remarks).collect();
        behavior.remarks.extend(remarks.into_iter().map(|((axis, text), mut seen)| {
            seen.citations.truncate(MOST_REMARK_CITATIONS);
            Remark { axis, text, citations: seen.citations }
        }));
        behavior
    }
}

fn is_writable(path: &str, behavior: &Behavior) -> bool {
    let is_granted = |above: &str| behavior.writes.contains_key(above);
    path.parse::<AbsPath>().is_ok_and(|path| path.ancestors().any(is_granted))
}

fn probe(act: String) -> (Option<Axis>, String) {
    let text = format!(
        "It {act}, and writes nothing there. On a read-only root that fails with EROFS: \
         if the workload minds, state the path under `needs`."
    );
    (Some(Axis::Filesystem), text)
}

/// None if it also succeeded, and so has a grant.
fn describe_failure(
    attempt: &Attempt,
    errno: &str,
    behavior: &Behavior,
) -> Option<(Option<Axis>, String)> {
    let (axis, what) = match attempt {
        Attempt::Act(rule)
            if behavior.privileged_acts.iter().all(|act| act.rule != rule.name()) =>
        {
            (
                Axis::Capabilities,
                format!("A call that would have {} ({})", rule.act(), rule.capability()?),
            )
        }
        Attempt::Write(path) | Attempt::Check(path) | Attempt::Removal(path)
            if is_writable(path, behavior) =>
        {
            return None;
        }
        Attempt::Write(directory) => (Axis::Filesystem, format!("A write in {directory}")),
        Attempt::Check(path) => return Some(probe(format!("checks that {path} is writable"))),
        Attempt::Removal(directory) => {
            return Some(probe(format!("tries to remove a missing file from {directory}")));
        }
        Attempt::Contact(destination) => (Axis::Egress, format!("Reaching {destination}")),
        Attempt::Act(_) => return None,
    };
    let denial = match (errno, attempt) {
        ("EROFS" | "EPERM", _) | ("EACCES", Attempt::Act(_)) | ("ENETUNREACH", _) => {
            " That is how a sandbox denies it: if the workload needs it, state it under `needs` \
             or record again without that limit."
        }
        _ => "",
    };
    Some((Some(axis), format!("{what} only ever failed ({errno}), so it is not granted.{denial}")))
}
