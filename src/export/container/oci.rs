//! The security parts of an OCI config.json. Never a whole one: that would copy the environment.

use serde_json::{Value, json};

use crate::baseline::{MountKind, Platform};
use crate::derive::phrases::short_list;
use crate::export::common::mounts::{self, ExistingMount, NewMount};
use crate::export::common::notes::{self, Limits};
use crate::export::common::seccomp;
use crate::export::common::text::pretty_json;
use crate::export::{Format, Rendered, Subject};
use crate::input::Result;

/// Keeps the bundle's root, directory and other mounts, and replaces mounts by destination.
pub const MERGE: &str = "jq -s '(.[0] | del(.linux.seccomp.defaultErrnoRet)) as $base | (.[1] | del(.ociVersion, .root.path, .process.cwd)) as $ours | ($base * $ours) \
| .mounts = [$base.mounts[]? | select(.destination | rtrimstr(\"/\") | IN($ours.mounts[].destination) | not)] + $ours.mounts'";

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits) = (subject.profile, Limits::default());
    let (proposal, posture) = (profile.proposal, &profile.posture);
    let kept: Vec<_> = posture.capabilities.iter().map(|capability| capability.name()).collect();
    let ambient: Vec<_> = notes::ambient_capabilities(profile, Platform::Oci, &mut limits)
        .iter()
        .map(|capability| capability.name())
        .collect();
    let plan = mounts::plan(profile, &mut limits)?;
    let existing =
        plan.existing.iter().filter_map(|existing| existing_mount(existing, &mut limits));
    let mut mounts: Vec<_> = existing.chain(plan.new.iter().map(new_mount)).collect();
    // A mount must come after the one that it lies in.
    mounts.sort_by_key(|mount| mount["destination"].as_str().map(str::to_string));

    limits.egress_is_not_enforced(profile, "an OCI configuration has no egress rules");
    limits.add(
        "The bundle's own mounts that the baseline does not show, such as /dev, stay as they are.",
    );
    notes::declare_security_options(profile, &mut limits);
    let user = notes::user_ids(profile, Platform::Oci, &mut limits);
    let closed_before = &proposal.baseline.posture.filesystem.readonly_paths;
    let is_listed = |new: &&NewMount<'_>| {
        new.grant.mount.is_none() && new.path.ancestors().any(|above| closed_before.contains(above))
    };
    let reopened = short_list(plan.new.iter().filter(is_listed).map(|new| new.path));
    if !reopened.is_empty() && proposal.baseline.deployment.platform == Platform::Oci {
        limits.add(format!(
            "linux.readonlyPaths or maskedPaths still closes {reopened}; take it off that list."
        ));
    }
    if plan.new.iter().any(|new| !new.is_scratch()) {
        limits.add("Data paths are bound from the bundle's rootfs folder, which keeps their files; change the source if the root has another name.");
    }
    limits.add("This holds the security parts of config.json only; merge it in, replacing mounts by destination.");
    let limits = limits.sentences();
    let notes: Vec<_> =
        profile.warning().into_iter().chain(limits.iter().map(String::as_str)).collect();
    let mut config = json!({
        "ociVersion": "1.1.0",
        "annotations": {"sandbox-harden.notes": notes.join(" "), "sandbox-harden.apply": how_to_apply(subject)},
        "process": {
            "cwd": proposal.baseline.working_directory.as_ref().map_or("/", |directory| directory.as_str()),
            "noNewPrivileges": profile.granted.no_new_privileges(),
            "capabilities": {"bounding": kept, "effective": kept, "permitted": kept, "inheritable": ambient, "ambient": ambient},
        },
        "root": {"path": "rootfs", "readonly": posture.filesystem.readonly},
        "mounts": mounts,
        "linux": {"seccomp": seccomp::to_json(&posture.seccomp, proposal.arch)},
    });
    if let Some((uid, gid)) = user {
        config["process"]["user"] =
            json!({"uid": uid, "gid": gid.or(proposal.group).unwrap_or(uid)});
    }
    Ok(Rendered::new(pretty_json(&config), limits))
}

fn existing_mount(existing: &ExistingMount<'_>, limits: &mut Limits) -> Option<Value> {
    let mount = existing.mount;
    let mut options: Vec<_> = mount.options.iter().map(String::as_str).collect();
    options.push(existing.access());
    match (mount.kind, &mount.source) {
        (MountKind::Tmpfs, _) => Some(
            json!({"destination": mount.target.as_str(), "type": "tmpfs", "source": "tmpfs", "options": existing.tmpfs_options()}),
        ),
        (MountKind::Bind, Some(source)) => {
            if !options.iter().any(|option| ["bind", "rbind"].contains(option)) {
                options.insert(0, "rbind");
            }
            Some(
                json!({"destination": mount.target.as_str(), "type": "bind", "source": source, "options": options}),
            )
        }
        _ => {
            limits.add(format!(
                "The baseline's mount at {} has no path on the host; add it yourself, {}.",
                mount.target,
                existing.access()
            ));
            None
        }
    }
}

fn new_mount(new: &NewMount<'_>) -> Value {
    if new.is_scratch() {
        json!({"destination": new.path.as_str(), "type": "tmpfs", "source": "tmpfs", "options": new.tmpfs_options()})
    } else {
        json!({"destination": new.path.as_str(), "type": "bind", "source": format!("rootfs{}", new.path), "options": ["bind", "rw", "nosuid", "nodev"]})
    }
}

pub fn how_to_apply(_subject: &Subject<'_>) -> String {
    let file = Format::Oci.file_name();
    format!("{MERGE} config.json {file} > hardened.json && mv hardened.json config.json")
}
