//! Which mounts give the approved writable paths, starting from those that the baseline has.

use std::collections::{BTreeMap, BTreeSet};

use crate::baseline::{Mount, MountKind};
use crate::derive::phrases::list;
use crate::derive::{Item, PathGrant, Storage};
use crate::evidence::Ownership;
use crate::input::{Error, Result, is_hidden, sha256};
use crate::posture::AbsPath;
use crate::review::Profile;

use super::notes::{Limits, reason};

pub const SHARED_MEMORY: &str = "/dev/shm";

pub struct MountPlan<'a> {
    pub existing: Vec<ExistingMount<'a>>,
    pub new: Vec<NewMount<'a>>,
}

pub struct ExistingMount<'a> {
    pub mount: &'a Mount,
    pub readonly: bool,
    pub comment: String,
}

pub struct NewMount<'a> {
    pub path: &'a AbsPath,
    pub grant: &'a PathGrant,
    /// Who a fresh tmpfs must belong to for the workload to write it; none if nothing tells.
    pub owner: Option<Ownership>,
    pub comment: String,
}

impl ExistingMount<'_> {
    pub fn changes(&self) -> bool {
        self.readonly != self.mount.readonly
    }
}

impl NewMount<'_> {
    pub fn is_scratch(&self) -> bool {
        self.grant.storage == Storage::Scratch
    }

    pub fn tmpfs_options(&self) -> Vec<String> {
        tmpfs_options(self.grant, self.owner)
    }

    /// A DNS label that tells paths apart, for a volume's name.
    pub fn volume_name(&self, prefix: &str) -> String {
        const LONGEST: usize = 54;
        let full = format!("{prefix}{}", self.path);
        let mut name = super::slug(&full);
        let is_faithful = self
            .path
            .as_str()
            .bytes()
            .all(|b| b == b'/' || b.is_ascii_lowercase() || b.is_ascii_digit());
        if !is_faithful || name.len() > LONGEST {
            name.truncate(LONGEST);
            name = format!("{}-{}", name.trim_end_matches('-'), &sha256(full)[..8]);
        }
        name
    }
}

/// Refuses a path that no mount can name.
pub fn plan<'a>(profile: &Profile<'a>, limits: &mut Limits) -> Result<MountPlan<'a>> {
    let baseline = &profile.proposal.baseline;
    let granted = profile.granted.mount_points(baseline);
    let targets = baseline.mounts.iter().map(|mount| &mount.target);
    refuse_control_characters(granted.keys().copied().chain(targets))?;
    let mut grants_on: BTreeMap<&AbsPath, Vec<_>> = BTreeMap::new();
    for (path, (item, grant)) in &granted {
        if let Some(mount) = &grant.mount {
            grants_on.entry(&mount.target).or_default().push((*path, *item));
        }
    }
    let existing = baseline.mounts.iter().map(|mount| {
        existing_mount(
            profile,
            mount,
            grants_on.get(&mount.target).map_or(&[], Vec::as_slice),
            limits,
        )
    });
    let existing: Vec<_> = existing.collect();
    let writable: BTreeSet<_> =
        existing.iter().filter(|kept| !kept.readonly).map(|kept| &kept.mount.target).collect();
    let mut new = Vec::new();
    for (path, (item, grant)) in granted {
        let is_served = grant.mount.as_ref().is_some_and(|mount| writable.contains(&mount.target));
        if is_served || path.is_root() || path.is_within(SHARED_MEMORY) {
            continue;
        }
        if ["/proc", "/sys", "/dev"].iter().any(|kernel| path.is_within(kernel)) {
            limits.add(format!("{path} belongs to the kernel, and a mount cannot grant it; pass the device or set the sysctl in the deployment."));
            continue;
        }
        if let Some(mount) = &grant.mount {
            limits.add(format!("{path} is a new mount inside the read-only mount at {}, and hides what that has there; copy those files in.", mount.target));
        }
        new.push(NewMount {
            path,
            grant,
            owner: tmpfs_owner(profile, grant),
            comment: reason(profile, item),
        });
    }
    Ok(MountPlan { existing, new })
}

fn existing_mount<'a>(
    profile: &Profile<'a>,
    mount: &'a Mount,
    grants: &[(&AbsPath, &Item)],
    limits: &mut Limits,
) -> ExistingMount<'a> {
    let is_approved_whole =
        profile.posture.filesystem.allows(&mount.target.through(&profile.proposal.directory_links));
    let is_writable = mount.kind != MountKind::Config
        && (is_approved_whole || (!mount.readonly && !grants.is_empty()));
    if is_writable && !is_approved_whole {
        let approved = list(grants.iter().map(|(path, _)| path));
        limits.add(format!(
            "All of the existing mount at {} stays writable, although only {approved} is approved.",
            mount.target
        ));
    }
    let comment = match grants {
        _ if mount.readonly && !is_writable => "read-only, as in the baseline".into(),
        _ if !is_writable => "made read-only: no write to it is approved".into(),
        [] => "as in the baseline: it lies inside an approved path".into(),
        grants => {
            grants.iter().map(|(_, item)| reason(profile, item)).collect::<Vec<_>>().join(" ")
        }
    };
    ExistingMount { mount, readonly: !is_writable, comment }
}

/// The image's own owner and mode where a listing gives them. Otherwise the writer owns it as well
/// as all may write it, since older runc replaces a tmpfs's mode with that of the directory under it.
pub fn tmpfs_owner(profile: &Profile<'_>, grant: &PathGrant) -> Option<Ownership> {
    let proposal = profile.proposal;
    grant.ownership.or_else(|| {
        let uid = grant.writers.first().copied().or(proposal.user)?;
        let gid = proposal.group.filter(|_| proposal.user == Some(uid)).unwrap_or(uid);
        Some(Ownership { uid, gid, mode: 0o1777 })
    })
}

/// As `mount -o` takes them.
pub fn tmpfs_options(grant: &PathGrant, owner: Option<Ownership>) -> Vec<String> {
    let execution = if grant.is_loaded_from { "exec" } else { "noexec" };
    let mut options: Vec<_> = ["rw", "nosuid", "nodev", execution].map(str::to_string).into();
    options.push(format!("mode={:o}", owner.map_or(0o1777, |owner| owner.mode & 0o7777)));
    options.extend(
        owner.iter().flat_map(|owner| [format!("uid={}", owner.uid), format!("gid={}", owner.gid)]),
    );
    options
}

pub fn refuse_control_characters<'a>(mut paths: impl Iterator<Item = &'a AbsPath>) -> Result<()> {
    paths.find(|path| path.as_str().chars().any(is_hidden)).map_or(Ok(()), |path| {
        let problem =
            format!("this format cannot name the path {path}, which holds a control character");
        Err(Error::new(problem, "reject that item and add its parent directory with `amend`"))
    })
}
