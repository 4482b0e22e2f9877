//! What becomes of the baseline's mounts, and what stays writable beyond the approved paths.

use std::collections::{BTreeMap, BTreeSet};

use super::Shortfall;
use crate::baseline::{Baseline, Mount, MountKind, Platform};
use crate::derive::phrases::{list, short_list};
use crate::derive::{Granted, Item, Proposal};
use crate::posture::{AbsPath, Axis, Filesystem};

pub struct Outcome<'a> {
    pub mount: &'a Mount,
    pub fate: Fate<'a>,
    /// The granted paths that lie on it.
    pub grants: Vec<(&'a AbsPath, &'a Item)>,
}

pub enum Fate<'a> {
    Approved,
    /// Only part of the mount is approved, but all of it stays writable.
    PartlyApproved,
    /// The container would break if it were read-only, for this reason.
    CannotClose(String),
    StaysReadOnly,
    /// With a mount that lies in it, if there is one.
    Closed(Option<&'a AbsPath>),
}

/// The granted paths that lie in or hold a mount, a closed path or another item. No other can leave more
/// writable than was approved, and this runs after every verdict, however many paths there are.
fn entangled<'a>(proposal: &Proposal, granted: &Granted<'a>) -> Granted<'a> {
    let baseline = &proposal.baseline;
    let mounted: Vec<_> = baseline
        .mounts
        .iter()
        .map(|mount| mount.target.through(&proposal.directory_links))
        .collect();
    let proposed = proposal.items.iter().filter_map(Item::path).map(|(path, _)| path);
    let others = mounted.iter().chain(&baseline.posture.filesystem.readonly_paths);
    let mut paths: Vec<_> = proposed.chain(others).map(AbsPath::as_str).collect();
    paths.sort();
    // Sorted, the paths that start with one follow it without a break.
    let (mut related, mut outer) = (BTreeSet::new(), None);
    for path in paths {
        match outer.filter(|outer| path.starts_with(*outer)) {
            Some(outer) => related.extend([outer, path]),
            None => outer = Some(path),
        }
    }
    let matters = |item: &&Item| {
        item.path()
            .is_some_and(|(path, grant)| grant.mount.is_some() || related.contains(path.as_str()))
    };
    Granted::new(granted.items().filter(matters).collect())
}

pub fn outcomes<'a>(
    proposal: &'a Proposal,
    granted: &Granted<'a>,
    approved: &Filesystem,
) -> Vec<Outcome<'a>> {
    let baseline = &proposal.baseline;
    let mut grants_on: BTreeMap<&AbsPath, Vec<_>> = BTreeMap::new();
    let is_on_a_mount = |item: &&Item| item.path().is_some_and(|(_, grant)| grant.mount.is_some());
    let mounted = Granted::new(granted.items().filter(is_on_a_mount).collect());
    for (path, (item, grant)) in mounted.mount_points(baseline) {
        if let Some(mount) = &grant.mount {
            grants_on.entry(&mount.target).or_default().push((path, item));
        }
    }
    let nesting = Nesting::of(baseline);
    let outcome = |mount: &'a Mount| {
        let grants = grants_on.remove(&mount.target).unwrap_or_default();
        let fate = if mount.kind == MountKind::Config {
            Fate::StaysReadOnly
        } else if approved.allows(&mount.target.through(&proposal.directory_links)) {
            Fate::Approved
        } else if mount.readonly {
            Fate::StaysReadOnly
        } else if !grants.is_empty() {
            Fate::PartlyApproved
        } else if let Some(why) =
            borrowed(mount, baseline).or_else(|| nesting.keeps_writable(mount, baseline.platform()))
        {
            Fate::CannotClose(why)
        } else {
            Fate::Closed(nesting.inner.get(mount.target.as_str()).copied())
        };
        Outcome { mount, fate, grants }
    };
    baseline.mounts.iter().map(outcome).collect()
}

/// A container that takes this one's volumes gets them as they are here. Closing an anonymous volume removes it.
fn borrowed(mount: &Mount, baseline: &Baseline) -> Option<String> {
    let borrowers = baseline.deployment.container().borrowers.iter();
    let affected: Vec<_> = borrowers
        .filter(|(_, may_write)| **may_write || mount.source.is_none())
        .map(|(name, _)| name)
        .collect();
    (mount.kind != MountKind::Tmpfs && !affected.is_empty())
        .then(|| format!("`volumes_from` passes it on to {}", short_list(affected)))
}

/// The filesystem shortfalls of any target that grants paths through mounts.
pub fn mount_shortfalls(proposal: &Proposal, granted: &Granted<'_>) -> Vec<Shortfall> {
    let granted = &entangled(proposal, granted);
    let approved = granted.filesystem(&proposal.baseline);
    let mut shortfalls = Vec::new();
    for Outcome { mount, fate, grants } in outcomes(proposal, granted, &approved) {
        let target = &mount.target;
        let (cause, what) = match fate {
            Fate::PartlyApproved => {
                let parts = list(grants.iter().map(|(path, _)| path));
                let what = format!(
                    "All of the existing mount at {target} stays writable, although only {parts} is approved."
                );
                ("whole-mount", what)
            }
            Fate::CannotClose(why) => {
                let what = format!(
                    "The existing mount at {target} stays writable, although no write to it is approved: {why}."
                );
                ("mount-cannot-close", what)
            }
            Fate::Approved | Fate::StaysReadOnly | Fate::Closed(_) => continue,
        };
        let names = BTreeSet::from([target.clone(), target.through(&proposal.directory_links)]);
        shortfalls.push(Shortfall::partial(Axis::Filesystem, cause, what).leaving(&names));
    }
    shortfalls.extend(rejected_inside(proposal, granted, &approved));
    shortfalls
}

/// The shortfall for unapproved paths that stay writable because they lie inside an approved path.
pub fn rejected_inside(
    proposal: &Proposal,
    granted: &Granted<'_>,
    approved: &Filesystem,
) -> Option<Shortfall> {
    let granted: BTreeSet<_> =
        granted.items().filter_map(Item::path).map(|(path, _)| path).collect();
    if granted.is_empty() {
        return None;
    }
    let paths = proposal.items.iter().filter_map(Item::path).map(|(path, _)| path);
    let open: Vec<_> =
        paths.filter(|path| !granted.contains(path) && approved.allows(path)).collect();
    let what = format!(
        "An approved path holds {}, which therefore stays writable although it is not approved.",
        short_list(&open)
    );
    (!open.is_empty())
        .then(|| Shortfall::partial(Axis::Filesystem, "inside-a-grant", what).leaving(open))
}

/// Which of the baseline's mounts lie in others.
struct Nesting<'a> {
    targets: BTreeSet<&'a str>,
    /// For each directory above a mount, one such mount.
    inner: BTreeMap<&'a str, &'a AbsPath>,
}

impl<'a> Nesting<'a> {
    fn of(baseline: &'a Baseline) -> Self {
        let targets = || baseline.mounts.iter().map(|mount| &mount.target);
        let inner = targets()
            .flat_map(|target| target.ancestors().skip(1).map(move |above| (above, target)));
        Self { targets: targets().map(AbsPath::as_str).collect(), inner: inner.collect() }
    }

    /// Why a container would break if this writable mount were made read-only.
    fn keeps_writable(&self, mount: &Mount, platform: Platform) -> Option<String> {
        let is_volume = mount.kind == MountKind::Volume;
        if is_volume && mount.source.is_none() && platform.is_on_an_engine() {
            let outer =
                mount.target.ancestors().skip(1).find(|above| self.targets.contains(above))?;
            return Some(format!(
                "an anonymous volume cannot be read-only, and without it the mount at {outer} \
                 would hide the image's files"
            ));
        }
        // Only runc's own tmpfs turns read-only after the mounts in it are made.
        let may_start_empty =
            is_volume || (mount.kind == MountKind::Tmpfs && platform == Platform::KUBERNETES);
        let inner = self.inner.get(mount.target.as_str()).filter(|_| may_start_empty)?;
        Some(format!("the runtime may have to create the mount point {inner} in it"))
    }
}
