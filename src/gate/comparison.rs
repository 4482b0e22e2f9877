//! How a deployment departs from an approved profile.

use crate::baseline::{Baseline, Exposure, ExposureKind, Mount, MountKind, Platform};
use crate::catalog::Syscall;
use crate::derive::phrases::short_list;
use crate::derive::{HostGrant, ItemId, SHARED_MEMORY};
use crate::posture::{AbsPath, Destination, Egress};
use crate::review::Profile;

/// Compares a deployment with a profile. A target cannot enforce every rule, so the deployment may allow
/// whatever the profile or our own export of it allows.
pub struct Comparison<'a> {
    pub profile: &'a Profile<'a>,
    /// That export, read back.
    pub export: Option<&'a Baseline>,
    pub found: &'a Baseline,
}

/// Completes "it …".
pub type Clause = String;

impl Comparison<'_> {
    /// Everything in which it allows more or loses data, each with the item that would grant that where there is one.
    pub fn looser(&self) -> Vec<(Option<ItemId>, Clause)> {
        let mut looser = self.on_the_axes();
        let others =
            [self.readonly_lost(), self.storage_lost(), self.exposures()].concat().into_iter();
        looser.extend(others.map(|clause| (None, clause)));
        looser
    }

    fn on_the_axes(&self) -> Vec<(Option<ItemId>, Clause)> {
        let (approved, found) = (&self.profile.posture, self.found);
        let mut looser = Vec::new();
        let is_extra = |call: &Syscall| {
            let exported =
                self.export.map(|export| export.posture.seccomp.allowed(*call)).unwrap_or_default();
            !found
                .posture
                .seccomp
                .allowed(*call)
                .within(&approved.seccomp.allowed(*call).union(&exported))
        };
        let calls = short_list(Syscall::on(self.profile.proposal.arch).filter(is_extra));
        looser.extend((!calls.is_empty()).then(|| {
            (Some(ItemId::Allowlist), format!("allows calls that are not approved: {calls}"))
        }));
        let capabilities = self.export.map_or(approved.capabilities, |export| {
            export.posture.capabilities.union(approved.capabilities)
        });
        for capability in found.posture.capabilities.without(capabilities).iter() {
            looser.push((Some(ItemId::Capability(capability)), format!("holds {capability}")));
        }
        let forbids_privileges = self.profile.granted.no_new_privileges()
            && self.export.is_none_or(|export| export.no_new_privileges);
        if forbids_privileges && !found.no_new_privileges {
            looser.push((Some(ItemId::NewPrivileges), "does not set no-new-privileges".into()));
        }
        if found.posture.egress == Egress::Open
            && self.export.is_none_or(|export| export.posture.egress != Egress::Open)
        {
            looser.push((None, "may reach any host".into()));
        }
        for host in found.posture.egress.destinations().filter(|host| !self.may_reach(host)) {
            looser.push((Some(ItemId::Host(host.clone())), format!("may reach {host}")));
        }
        let guard = &found.deployment.container().guard;
        for name in guard.iter().flat_map(|guard| &guard.lookups) {
            if !self.profile.granted.resolves(name, self.profile.proposal) {
                looser.push((Some(ItemId::Lookup(name.clone())), format!("may look up {name}")));
            }
        }
        let filesystem = &found.posture.filesystem;
        let root = (!filesystem.readonly).then(AbsPath::root);
        for path in root
            .iter()
            .chain(&filesystem.writable_paths)
            .filter(|path| filesystem.allows(path) && !self.may_write(path))
        {
            looser.push((Some(ItemId::Path(path.clone())), format!("may write to {path}")));
        }
        looser.extend(self.identity().into_iter().map(|clause| (None, clause)));
        looser
    }

    fn may_reach(&self, host: &Destination) -> bool {
        // A target without names is given the addresses that the evidence shows.
        let is_granted = |(granted, grant): (&Destination, &HostGrant)| {
            let is_its_address = host
                .host
                .single_address()
                .is_some_and(|address| grant.addresses.contains(&address));
            granted.covers(host) || (is_its_address && granted.covers_service(host))
        };
        self.profile.posture.egress.allows(host)
            || self.profile.granted.hosts().any(is_granted)
            || self.export.is_some_and(|export| export.posture.egress.allows(host))
    }

    fn may_write(&self, path: &AbsPath) -> bool {
        let path = [path.clone(), path.through(&self.profile.proposal.directory_links)];
        let sides =
            [&self.profile.posture].into_iter().chain(self.export.map(|export| &export.posture));
        sides
            .flat_map(|posture| path.iter().map(|path| posture.filesystem.allows(path)))
            .any(|allows| allows)
    }

    fn readonly_lost(&self) -> Vec<Clause> {
        let readonly = self.profile.posture.filesystem.readonly_paths.iter();
        let lost = readonly
            .filter(|path| self.found.posture.filesystem.allows(path) && !self.may_write(path));
        // Unless the deployment closes these itself, they stay writable under a read-only root.
        let is_left_open = |path: &&AbsPath| match path.as_str() {
            SHARED_MEMORY => self.found.platform() != Platform::PODMAN,
            _ => self.profile.proposal.image_volumes.contains(*path),
        };
        let closed =
            self.export.iter().flat_map(|export| &export.posture.filesystem.readonly_paths);
        let found = &self.found.posture.filesystem;
        let closed =
            closed.filter(is_left_open).filter(|path| !found.readonly_paths.contains(*path));
        lost.chain(closed).map(|path| format!("may write to {path}")).collect()
    }

    /// A scratch mount allows the same writes as a volume, and forgets them.
    fn storage_lost(&self) -> Vec<Clause> {
        let is_on_scratch = |approved: &&Mount| {
            let holders =
                self.found.mounts.iter().filter(|one| approved.target.is_within(&one.target));
            let innermost = holders.max_by_key(|one| one.target.as_str().len());
            innermost.is_some_and(|one| one.kind == MountKind::Tmpfs && !one.readonly)
        };
        let approved = self.export.unwrap_or(&self.profile.proposal.baseline).mounts.iter();
        let lasting = approved
            .filter(|one| matches!(one.kind, MountKind::Volume | MountKind::Bind) && !one.readonly);
        let told =
            |one: &Mount| format!("has scratch space in place of the volume at {}", one.target);
        lasting.filter(is_on_scratch).map(told).collect()
    }

    /// The user, which the recording may show where no file does.
    fn identity(&self) -> Vec<Clause> {
        let (proposal, user) = (self.profile.proposal, &self.found.user);
        let (baseline, mut clauses) = (&proposal.baseline, Vec::new());
        let names_a_user =
            |side: &Baseline| side.user.uid.map_or(side.user.written.is_some(), |uid| uid != 0);
        let is_usual =
            |uid| [baseline].into_iter().chain(self.export).any(|side| side.user.uid == Some(uid));
        match (user.uid, proposal.user.or(baseline.user.uid)) {
            (Some(found), Some(reviewed))
                if found != reviewed && reviewed != 0 && !is_usual(found) =>
            {
                clauses.push(format!("runs as uid {found}, not {reviewed}"));
            }
            _ if !names_a_user(self.found)
                && names_a_user(baseline)
                && self.export.is_some_and(names_a_user) =>
            {
                clauses.push("does not run as the baseline's user".into());
            }
            _ => {}
        }
        clauses
    }

    /// An engine reports a relative path as an absolute one, so exposures are matched by kind and level.
    fn exposures(&self) -> Vec<Clause> {
        let baseline = self
            .profile
            .proposal
            .baseline
            .exposures
            .iter()
            .filter(|known| known.kind != ExposureKind::Privileged);
        let mut sides = [
            baseline.collect::<Vec<_>>(),
            self.export.iter().flat_map(|export| &export.exposures).collect(),
        ];
        let mut found: Vec<_> = self.found.exposures.iter().collect();
        found.sort_by_key(|exposure| std::cmp::Reverse(exposure.level));
        // The settings say whether it is that path of the project, wherever the project lies.
        let is_alike = self.profile.proposal.baseline.settings.is_like(&self.found.settings);
        let is_placed = |known: &Exposure| is_alike && known.subject.starts_with('.');
        let mut is_reviewed = |exposure: &Exposure| {
            let take = |side: &mut Vec<&Exposure>| {
                let fits = |known: &&Exposure| {
                    known.kind == exposure.kind
                        && (known.subject == exposure.subject
                            || (known.kind == ExposureKind::HostMount
                                && !known.subject.starts_with('/')
                                && (exposure.level <= known.level || is_placed(known))))
                };
                side.iter().position(fits).map(|position| side.swap_remove(position)).is_some()
            };
            // Remove the match from both lists, so that no entry is matched twice.
            sides.each_mut().map(take).contains(&true)
        };
        found
            .into_iter()
            .filter(|exposure| !is_reviewed(exposure))
            .map(|exposure| exposure.what.clone())
            .collect()
    }
}
