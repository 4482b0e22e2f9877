//! What the exports for container engines leave open.

pub mod mounts;
mod network;

pub use self::mounts::shortfalls as mount_shortfalls;
pub use self::network::{Network, can_be_guarded, guarded_destinations, network};
use super::Shortfall;
use crate::baseline::Baseline;
use crate::derive::phrases::short_list;
use crate::derive::{Granted, Proposal};
use crate::posture::{Axis, Target};

pub fn shortfalls(target: Target, proposal: &Proposal, granted: &Granted<'_>) -> Vec<Shortfall> {
    let mut shortfalls = network::shortfalls(target, proposal, granted);
    shortfalls.extend(mounts::shortfalls(proposal, granted));
    shortfalls.extend(mounts::reopened(target, proposal, granted));
    let copied = files_that_need_a_writable_root(target, &proposal.baseline);
    if !copied.is_empty() {
        let what = format!(
            "The root stays WRITABLE: Compose copies {} into the container, and refuses to under a read-only \
             root. Give each as `file:`, and export again.",
            short_list(copied)
        );
        shortfalls.push(Shortfall::none(Axis::Filesystem, "copied-files", what));
    }
    shortfalls
}

pub fn files_that_need_a_writable_root(target: Target, baseline: &Baseline) -> &[String] {
    let service = baseline.deployment.container.compose.as_ref();
    let is_affected = target == Target::Compose && !baseline.posture.filesystem.readonly;
    service.filter(|_| is_affected).map_or(&[], |service| &service.copied_files)
}
