//! What `derive` answers.

use std::collections::{BTreeMap, BTreeSet};

use super::{Coverage, Item, ItemId, Note, Process};
use crate::baseline::{Baseline, DeclaredCommand};
use crate::catalog::Arch;
use crate::derive::enforcement::Enforcer;
use crate::evidence::{Life, Source};
use crate::input::{Cluster, ThreatContext};
use crate::posture::{AbsPath, Decision, Destination, Workload};

#[derive(Clone, Debug)]
pub struct Proposal {
    pub target: Enforcer,
    pub cluster: Cluster,
    pub decision: Decision,
    /// Why it stopped; empty when ready.
    pub obstacles: Vec<Obstacle>,
    pub workload: Workload,
    /// The request's name for what a whole host or cluster shares, unless the deployment has one.
    pub shared_name: Option<String>,
    pub arch: Arch,
    /// In id order, so the sign-off is last. Empty after a stop.
    pub items: Vec<Item>,
    pub notes: Vec<Note>,
    /// Where threat context, baseline and evidence disagree, each a sentence.
    pub conflicts: Vec<String>,
    /// Whether others connect to the workload, so that no export may cut inbound traffic.
    pub takes_inbound: bool,
    /// Where it accepts traffic, loopback included.
    pub listeners: BTreeSet<Destination>,
    /// Why the workload's hosts are an open-ended set, if so.
    pub unbounded_egress: Option<String>,
    pub sources: Vec<Source>,
    pub coverage: Coverage,
    /// What the recordings show that it ran and served, for exports that name programs or sockets.
    pub life: Life,
    /// The process tree, each program below its parent.
    pub processes: Vec<Process>,
    /// The baseline's commands that start a program which is in no recording.
    pub unrecorded: Vec<DeclaredCommand>,
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub approvals: usize,
    pub threat: Option<ThreatContext>,
    pub baseline: Baseline,
    /// The image's symlinks to directories. A baseline's mounts keep their targets as written.
    pub directory_links: BTreeMap<AbsPath, AbsPath>,
    /// The image's `VOLUME` paths on which the deployment mounts nothing by name. Docker's and
    /// Podman's are among the baseline's mounts.
    pub image_volumes: BTreeSet<AbsPath>,
    pub knows_image_volumes: bool,
    /// For a template unit, the instance that was recorded, where its paths tell.
    pub instance: Option<String>,
    /// What the request says in prose or under `runtime`, by key, for the sign-off to cover.
    pub statements: Vec<(&'static str, String)>,
}

impl Proposal {
    pub fn position(&self, id: &ItemId) -> Option<usize> {
        self.items.binary_search_by(|item| item.id.cmp(id)).ok()
    }

    pub fn item(&self, id: &ItemId) -> Option<&Item> {
        self.items.get(self.position(id)?)
    }
}

/// One reason for a stop decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub what: String,
    /// What resolves it, with the command.
    pub remedy: String,
}
