//! What a reader may say that it saw. The rules that turn that into `Behavior` are here, once.

mod files;
mod network;
mod privileges;

use std::collections::{BTreeMap, BTreeSet};

pub use self::privileges::{Check, RULE};
use crate::catalog::Arch;
use crate::evidence::gaps::{self, RECORD, gap};
use crate::evidence::ledger::Place;
use crate::evidence::readers::Answers;
use crate::evidence::tree::Tree;
use crate::evidence::unread::Unread;
use crate::evidence::writes::WriteLog;
use crate::evidence::{Behavior, Citation, Remark};
use crate::input::{AuditFilter, Error, Result};
use crate::posture::Axis;

const MOST_NAMED: usize = 16;
const MOST_GAPS: usize = 64;

pub struct Observed<'a> {
    pub name: &'a str,
    pub filter: &'a AuditFilter,
    pub unread: Unread,
    /// Whether the file is a recording, even an empty one.
    pub is_recording: bool,
    /// Whether the file is a log that holds SECCOMP records too.
    pub is_audit_log: bool,
    tree: &'a mut Tree,
    answers: &'a mut Answers,
    behavior: Behavior,
    writes: WriteLog,
    /// Each with whether it is the workload's.
    containers: BTreeMap<String, bool>,
    /// By axis and explanation, the things to report and the first citation.
    notes: BTreeMap<(Axis, &'static str), Noted>,
}

type Noted = (BTreeSet<String>, Option<Citation>);

impl<'a> Observed<'a> {
    pub fn new(
        name: &'a str,
        filter: &'a AuditFilter,
        tree: &'a mut Tree,
        answers: &'a mut Answers,
    ) -> Self {
        Self {
            name,
            filter,
            unread: Unread::default(),
            is_recording: false,
            is_audit_log: false,
            tree,
            answers,
            behavior: Behavior::default(),
            writes: WriteLog::default(),
            containers: BTreeMap::new(),
            notes: BTreeMap::new(),
        }
    }

    /// Whether a container's part of the file is the workload's. A part without a name is.
    pub fn picks(&mut self, container: &str) -> bool {
        let wanted = &self.filter.container;
        let is_picked = wanted.is_empty()
            || container.is_empty()
            || wanted.iter().any(|name| name == container);
        if self.containers.len() < MOST_NAMED || (is_picked && !wanted.is_empty()) {
            self.containers.insert(container.into(), is_picked);
        }
        self.is_recording = true;
        is_picked
    }

    /// The file settles this axis, unless a gap says otherwise.
    pub fn covers(&mut self, axis: Axis) {
        self.behavior.settled.insert(axis);
    }

    /// `what` follows the file's name. `RECORD` in the remedy stands for the strace command.
    pub fn gap(&mut self, what: &str, remedy: &str, unsettles: &[Axis]) {
        let gap =
            gap(format!("{} {what}.", self.name), remedy.replace("RECORD", RECORD), unsettles);
        let gaps = &mut self.behavior.gaps;
        let is_told =
            gaps.len() >= MOST_GAPS && gaps.iter().any(|known| known.unsettles == gap.unsettles);
        if !is_told && !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    /// Adds to the finding "FILE has THINGS: `why`."
    pub fn note(&mut self, axis: Axis, thing: &str, why: &'static str, place: Place<'_>) {
        let (things, first) = self.notes.entry((axis, why)).or_default();
        first.get_or_insert_with(|| place.cite(None, thing.into()));
        things.extend((things.len() <= MOST_NAMED).then(|| thing.to_string()));
    }

    pub fn remark(&mut self, text: String) {
        self.behavior.remarks.push(Remark { axis: None, text, citations: Vec::new() });
    }

    pub fn architecture(&mut self, arch: Arch) {
        self.behavior.arch = Some(arch);
    }

    pub fn finish(self) -> Result<Behavior> {
        self.check_the_choice()?;
        let mut behavior = self.behavior;
        behavior.settled = &behavior.settled & &gaps::settled(&behavior.gaps);
        self.writes.finish(self.tree, &mut behavior);
        self.tree.end_run();
        behavior.remarks.extend(self.notes.into_iter().map(|((axis, why), (things, first))| {
            let more = (things.len() > MOST_NAMED).then(|| "and more".to_string());
            let things: Vec<_> = things.into_iter().take(MOST_NAMED).chain(more).collect();
            let text = format!("{} has {}: {why}.", self.name, things.join(", "));
            Remark { axis: Some(axis), text, citations: first.into_iter().collect() }
        }));
        behavior.remarks.extend(self.unread.remark(self.name));
        Ok(behavior)
    }

    /// Fails if `audit.container` matches no container, or if it is missing and the file holds several.
    fn check_the_choice(&self) -> Result<()> {
        let picked = self.containers.values().filter(|is_picked| **is_picked).count();
        let problem = match picked {
            0 if !self.containers.is_empty() => {
                "no container matches the request's `audit.container`"
            }
            2.. if self.filter.container.is_empty() => {
                "it holds the recordings of several containers"
            }
            _ => return Ok(()),
        };
        let names: Vec<_> = self.containers.keys().map(String::as_str).collect();
        let remedy = format!(
            "put `audit: {{container: NAME}}` in the request, with one of: {}",
            names.join(", ")
        );
        Err(Error::new(problem, remedy))
    }
}
