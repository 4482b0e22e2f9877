//! What logs could and could not see. A replay needs it to tell "nothing happened" from "nobody looked".

use std::collections::{BTreeMap, BTreeSet};

use super::Sightings;
use super::behavior::merge_sightings;
use crate::catalog::Syscall;
use crate::posture::{AbsPath, Axis};

/// No summary keeps it, since it grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// The axes on which a log would have shown what a profile refuses. That settles none of them.
    pub watched: BTreeSet<Axis>,
    pub blind_spots: BTreeSet<BlindSpot>,
    /// Writable mounts whose changes are not known.
    pub unseen_mounts: BTreeSet<AbsPath>,
    /// What a container wrote outside its mounts, and so loses when it is replaced.
    pub layer_files: BTreeSet<AbsPath>,
    /// Whether the kernel dropped records, so that its log will never show more.
    pub has_dropped_records: bool,
    /// Logged calls of processes that have ended, which may have been a neighbour's.
    pub stray_calls: BTreeMap<Syscall, Sightings>,
    /// Whether `collect` found a replica that has run.
    pub has_replica: bool,
    /// The digests of the images that its replicas run, where the platform gives them.
    pub images: BTreeSet<String>,
    /// The script that collected it, as it was called.
    pub collector: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlindSpot {
    pub axis: Axis,
    /// False where the deployment keeps no such record; true where one was not read.
    pub is_unread: bool,
    pub why: String,
}

impl Sight {
    pub(super) fn merge(&mut self, other: Self) {
        self.watched.extend(other.watched);
        self.blind_spots.extend(other.blind_spots);
        self.unseen_mounts.extend(other.unseen_mounts);
        self.layer_files.extend(other.layer_files);
        self.has_dropped_records |= other.has_dropped_records;
        merge_sightings(&mut self.stray_calls, &other.stray_calls);
        self.has_replica |= other.has_replica;
        self.images.extend(other.images);
        self.collector = self.collector.take().or(other.collector);
    }
}
