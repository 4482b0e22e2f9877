//! A file that is a mount of its own is written without its folder.

use std::collections::BTreeSet;

use crate::baseline::Baseline;
use crate::evidence::{Entry, Writes};
use crate::posture::AbsPath;

/// A container's engine mounts these, and makes them read-only with the root.
const ENGINES_FILES: [&str; 3] = ["/etc/hosts", "/etc/hostname", "/etc/resolv.conf"];

pub fn is_engines_file(path: &AbsPath, baseline: &Baseline) -> bool {
    baseline.platform().is_on_an_engine()
        && ENGINES_FILES.contains(&path.as_str())
        && baseline.mounts.iter().all(|mount| mount.target != *path)
}

pub fn is_mounted(path: &AbsPath, baseline: &Baseline) -> bool {
    baseline.mounts.iter().any(|mount| mount.target == *path) || is_engines_file(path, baseline)
}

/// What a grant has to cover. A trace charges an `open` that could have made a file to its folder.
pub fn targets(directory: &AbsPath, writes: &Writes, baseline: &Baseline) -> BTreeSet<AbsPath> {
    let entries = writes.entries.iter().flatten();
    let (mounted, others): (Vec<_>, Vec<_>) =
        entries.partition(|(path, entry)| **entry == Entry::InPlace && is_mounted(path, baseline));
    let mut targets = writes.targets.clone();
    if !mounted.is_empty() && others.is_empty() {
        targets.remove(directory);
    }
    targets.extend(mounted.into_iter().map(|(path, _)| path.clone()));
    targets
}
