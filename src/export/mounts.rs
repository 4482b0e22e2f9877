//! Which mounts give the approved writable paths, starting from those that the baseline has.

use std::collections::BTreeSet;

use super::limits::Limits;
use super::reasons::reason;
use crate::baseline::{Baseline, Mount, MountKind, MountOption, OptionKind, has_option};
use crate::derive::enforcement::mounts::{Fate, Outcome, mount_shortfalls, outcomes};
use crate::derive::{PathGrant, SHARED_MEMORY, Storage, is_engines_file};
use crate::evidence::Ownership;
use crate::input::{Error, Result, is_hidden, sha256};
use crate::posture::{AbsPath, Axis};
use crate::review::Profile;

pub struct MountPlan<'a> {
    pub existing: Vec<ExistingMount<'a>>,
    pub new: Vec<NewMount<'a>>,
    /// Whether a read-only mount must cover /dev/shm, which an engine leaves writable.
    pub closes_shared_memory: bool,
}

pub const CLOSED_SHARED_MEMORY: &str =
    "The engine would leave it writable, and no write to it is approved.";
/// As `mount -o` takes them.
pub const CLOSED_TMPFS: [&str; 4] = ["ro", "nosuid", "nodev", "noexec"];

/// As an engine's `tmpfs` setting takes it.
pub fn closed_shared_memory() -> String {
    format!("{SHARED_MEMORY}:{}", CLOSED_TMPFS.join(","))
}

pub struct ExistingMount<'a> {
    pub mount: &'a Mount,
    pub readonly: bool,
    /// Whether the image declares it, so that the engine makes it again unless another takes its place.
    pub is_image_volume: bool,
    /// The mount's own, unless the export's engine needs others.
    pub options: Vec<MountOption>,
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

    pub fn access(&self) -> &'static str {
        if self.readonly { "ro" } else { "rw" }
    }

    /// No engine has a read-only volume without a name. One with a name is filled from the image.
    pub fn closing_volume(&self, prefix: &str) -> Option<String> {
        (self.is_image_volume && self.readonly)
            .then(|| format!("{}-closed", volume_name(prefix, &self.mount.target)))
    }

    pub fn is_overlay(&self) -> bool {
        has_option(&self.options, OptionKind::Overlay)
    }

    /// For a format that cannot say it; `lack` completes "it has".
    pub fn declare_left_out(&self, lack: &str, limits: &mut Limits) {
        let (target, access) = (&self.mount.target, self.access());
        let text =
            format!("The baseline's mount at {target} has {lack}; add it yourself, {access}.");
        if self.readonly { limits.add(text) } else { limits.tighter(target, text) }
    }

    /// As the kernel takes them, which is stricter than `--mount` and Compose are.
    pub fn tmpfs_options(&self) -> Vec<String> {
        let for_the_kernel = |option: &MountOption| match option.kind {
            OptionKind::Size => format!("size={}", kernel_size(option.value())),
            _ => option.to_string(),
        };
        [self.access().to_string()]
            .into_iter()
            .chain(self.options.iter().map(for_the_kernel))
            .collect()
    }
}

/// "64MB", "64MiB" and "1.5g" as "64M", "64M" and a number of bytes.
fn kernel_size(size: &str) -> String {
    let size = size.replace(' ', "");
    let size = size.trim_end_matches(['b', 'B']).trim_end_matches(['i', 'I']);
    let number = size.trim_end_matches(char::is_alphabetic);
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|unit| size[number.len()..].eq_ignore_ascii_case(unit));
    match (number.parse::<f64>(), power) {
        (Ok(value), Some(power)) if number.contains('.') => {
            format!("{:.0}", value * 1024_f64.powi(power as i32))
        }
        _ => size.into(),
    }
}

/// Warns of mounts that the baseline's files do not show.
/// An export that restates every mount would lose them.
pub fn declare_unknown(baseline: &Baseline, limits: &mut Limits) {
    for unknown in baseline.unknowns.iter().filter(|unknown| unknown.axis == Some(Axis::Filesystem))
    {
        limits.add(format!("{} Check this file's mounts against the deployment's.", unknown.what));
    }
}

impl NewMount<'_> {
    pub fn is_scratch(&self) -> bool {
        self.grant.storage == Storage::Scratch
    }

    pub fn tmpfs_options(&self) -> Vec<String> {
        tmpfs_options(self.grant, self.owner)
    }

    pub fn volume_name(&self, prefix: &str) -> String {
        volume_name(prefix, self.path)
    }
}

/// A DNS label that tells paths apart.
pub fn volume_name(prefix: &str, path: &AbsPath) -> String {
    const LONGEST: usize = 54;
    let full = format!("{prefix}{path}");
    let mut name = super::text::slug(&full);
    let is_faithful =
        path.as_str().bytes().all(|b| b == b'/' || b.is_ascii_lowercase() || b.is_ascii_digit());
    if !is_faithful || name.len() > LONGEST {
        name.truncate(LONGEST);
        name = format!("{}-{}", name.trim_end_matches('-'), &sha256(full)[..8]);
    }
    name
}

/// Refuses a path that no mount can name.
pub fn plan<'a>(profile: &Profile<'a>, limits: &mut Limits) -> Result<MountPlan<'a>> {
    let baseline = &profile.proposal.baseline;
    let granted = profile.granted.mount_points(baseline);
    let targets = baseline.mounts.iter().map(|mount| &mount.target);
    refuse_control_characters(granted.keys().copied().chain(targets))?;
    let outcomes = outcomes(profile.proposal, &profile.granted, &profile.posture.filesystem);
    let mut existing: Vec<_> =
        outcomes.into_iter().map(|outcome| existing_mount(profile, outcome, limits)).collect();
    let writable: BTreeSet<_> =
        existing.iter().filter(|kept| !kept.readonly).map(|kept| &kept.mount.target).collect();
    let mut new = Vec::new();
    for (path, (item, grant)) in granted {
        let is_served = grant.mount.as_ref().is_some_and(|mount| writable.contains(&mount.target));
        let is_shared_memory = path.is_within(SHARED_MEMORY);
        let is_provided =
            is_engines_file(path, baseline) || (is_shared_memory && grant.mount.is_none());
        if is_served || path.is_root() || is_provided {
            continue;
        }
        if !is_shared_memory
            && ["/proc", "/sys", "/dev"].iter().any(|kernel| path.is_within(kernel))
        {
            let text = format!(
                "{path} belongs to the kernel, and a mount cannot grant it; pass the device or set the sysctl in the \
                 deployment."
            );
            limits.tighter(path, text);
            continue;
        }
        if let Some(mount) = &grant.mount {
            limits.add(format!(
                "{path} is a new mount inside the read-only mount at {}, and hides what that has there; copy those \
                 files in.",
                mount.target
            ));
        }
        new.push(NewMount {
            path,
            grant,
            owner: tmpfs_owner(profile, grant),
            comment: reason(profile, item),
        });
    }
    for shortfall in mount_shortfalls(profile.proposal, &profile.granted) {
        limits.add_shortfall(&shortfall);
    }
    existing.retain(|kept| {
        !kept.is_image_volume || new.iter().all(|new| *new.path != kept.mount.target)
    });
    let approved = &profile.posture.filesystem;
    let is_approved = |path: &AbsPath| {
        path.is_within(SHARED_MEMORY) || AbsPath::root().join(SHARED_MEMORY).is_within(path)
    };
    let is_mounted =
        |mount: &Mount| mount.target.is_within(SHARED_MEMORY) || mount.target.as_str() == "/dev";
    let closes_shared_memory =
        !approved.writable_paths.iter().any(is_approved) && !baseline.mounts.iter().any(is_mounted);
    Ok(MountPlan { existing, new, closes_shared_memory })
}

/// The mounts as the baseline has them, for audit mode. The volumes that the enforcing export adds are
/// there too, so that a change of mode leaves no data behind.
pub fn unchanged<'a>(profile: &Profile<'a>) -> Result<MountPlan<'a>> {
    let mut plan = plan(profile, &mut Limits::default())?;
    plan.new.retain(|new| !new.is_scratch() && new.grant.mount.is_none());
    plan.closes_shared_memory = false;
    for existing in &mut plan.existing {
        (existing.readonly, existing.comment) =
            (existing.mount.readonly, "as in the baseline".into());
    }
    Ok(plan)
}

fn existing_mount<'a>(
    profile: &Profile<'a>,
    outcome: Outcome<'a>,
    limits: &mut Limits,
) -> ExistingMount<'a> {
    let Outcome { mount, fate, grants } = outcome;
    let reasons =
        grants.iter().map(|(_, item)| reason(profile, item)).collect::<Vec<_>>().join(" ");
    let (readonly, comment) = match fate {
        Fate::Approved if grants.is_empty() => {
            (false, "as in the baseline: it lies inside an approved path")
        }
        Fate::Approved | Fate::PartlyApproved => (false, reasons.as_str()),
        Fate::CannotClose(_) => (false, "as in the baseline, since it cannot be read-only"),
        Fate::StaysReadOnly => (true, "read-only, as in the baseline"),
        Fate::Closed(inner) => {
            if let Some(inner) = inner.filter(|_| mount.kind == MountKind::Bind) {
                limits.add(format!(
                    "The mount at {} becomes read-only, so its source must already hold the mount point of {inner} \
                     and any other.",
                    mount.target
                ));
            }
            (true, "made read-only: no write to it is approved")
        }
    };
    let is_image_volume = profile.proposal.image_volumes.contains(&mount.target);
    ExistingMount {
        mount,
        readonly,
        is_image_volume,
        options: mount.options.clone(),
        comment: comment.into(),
    }
}

/// The owner and mode from the image's listing, or else the writer with mode 1777.
/// The owner matters because older runc replaces a tmpfs's mode with that of the directory under it.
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
    options.extend(grant.most_gib.map(|size| format!("size={size}g")));
    options
}

pub fn refuse_control_characters<'a>(mut paths: impl Iterator<Item = &'a AbsPath>) -> Result<()> {
    paths.find(|path| path.as_str().chars().any(is_hidden)).map_or(Ok(()), |path| {
        let problem =
            format!("this format cannot name the path {path}, which holds a control character");
        Err(Error::new(problem, "reject that item and add its parent directory with `amend`"))
    })
}
