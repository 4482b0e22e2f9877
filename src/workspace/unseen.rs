//! The grants that the newest recording lacks.

use super::Workspace;
use crate::baseline::MountKind;
use crate::derive::{Item, Storage};
use crate::posture::AbsPath;
use crate::review::Status;

/// The note of a reject that drops one.
pub const UNSEEN: &str = "the newest recording lacks it";

/// The unseen grants that may go in bulk, and those that are rejected one by one.
pub struct Pruning<'a> {
    pub dropped: Vec<&'a Item>,
    pub kept: Vec<&'a Item>,
    pub why: Kept,
}

/// Shown as a clause about one grant.
#[derive(strum::Display)]
pub enum Kept {
    /// Without its grant, a folder of data loses its volume.
    #[strum(to_string = "it may hold data")]
    Data,
    /// An entry point sets up an empty volume only once, and nothing tells which grants that took.
    #[strum(
        to_string = "a first start may need it, and nothing shows that the newest recording began with a new, empty {0}"
    )]
    FirstStart(AbsPath),
}

impl Workspace {
    /// Those that are granted, or would be.
    fn unseen_grants(&self) -> impl Iterator<Item = &Item> {
        let statuses = self.assessment.statuses(&self.proposal);
        let stand =
            statuses.filter(|(_, status)| !matches!(status, Status::Rejected | Status::Withheld));
        stand.map(|(item, _)| item).filter(|item| item.is_unseen())
    }

    pub fn prunable(&self) -> Pruning<'_> {
        let unseen = Vec::from_iter(self.unseen_grants());
        if let Some(folder) = unseen.first().and_then(|_| self.used_data()) {
            return Pruning { dropped: Vec::new(), kept: unseen, why: Kept::FirstStart(folder) };
        }
        let (dropped, kept) = unseen.into_iter().partition(|item| {
            item.path().is_none_or(|(_, grant)| {
                grant.storage == Storage::Scratch
                    || grant.mount.as_ref().is_some_and(|mount| mount.source.is_some())
            })
        });
        Pruning { dropped, kept, why: Kept::Data }
    }

    /// A written folder that outlives a run, and that the newest recording is not known to have found new.
    fn used_data(&self) -> Option<AbsPath> {
        let (baseline, declared) = (&self.proposal.baseline, &self.request.runtime.volumes);
        let real = |path: &AbsPath| path.through(&self.behavior.directory_links);
        let paths = || self.proposal.items.iter().filter_map(Item::path);
        let mounts = baseline.mounts.iter().filter(|mount| {
            !mount.readonly && matches!(mount.kind, MountKind::Volume | MountKind::Bind)
        });
        let volumes = mounts.map(|mount| &mount.target).chain(declared.iter().flatten()).map(real);
        let written = volumes.filter(|volume| {
            paths().any(|(path, _)| path.is_within(volume) || volume.is_within(path))
        });
        // An engine records a new container, in which only the mounts are old.
        let knows_all_mounts = baseline.platform().is_on_an_engine() && declared.is_some();
        let others = paths().filter(|(_, grant)| {
            !knows_all_mounts && grant.storage == Storage::Data && grant.mount.is_none()
        });
        let new = &self.behavior.life.new_volumes;
        let mut lasting = written.chain(others.map(|(path, _)| path.clone()));
        lasting.find(|folder| !new.iter().any(|volume| folder.is_within(volume)))
    }

    /// The rejected grants that the newest recording needs after all.
    pub fn missed_grants(&self) -> impl Iterator<Item = &Item> {
        let statuses = self.assessment.statuses(&self.proposal);
        let rejected =
            statuses.filter(|(_, status)| *status == Status::Rejected).map(|(item, _)| item);
        rejected.filter(|item| {
            let stances = self.assessment.stances(item, &self.review);
            !item.is_unseen() && stances.iter().any(|word| word.note.as_deref() == Some(UNSEEN))
        })
    }
}
