//! The security parts of an OCI config.json. Never a whole one: that would copy the environment.

use serde_json::{Value, json};

use crate::baseline::{MountKind, MountOption, OptionKind, Platform, Submounts};
use crate::catalog::{CapabilitySet, Engine};
use crate::derive::SHARED_MEMORY;
use crate::derive::enforcement::Enforcer;
use crate::derive::phrases::short_list;
use crate::export::limits::Limits;
use crate::export::mounts::{self, ExistingMount, MountPlan, NewMount};
use crate::export::text::pretty_json;
use crate::export::{Format, Mode, Rendered, Subject, privileges, seccomp};
use crate::input::Result;
use crate::platform::container::enforce::unmounted_readonly_paths;
use crate::platform::container::write::portable;
use crate::posture::AbsPath;
use crate::review::Profile;

/// Keeps the bundle's root, directory, read-only paths and other mounts, and replaces mounts by destination.
const MERGE: &str = "jq -s '(.[0] | del(.linux.seccomp.defaultErrnoRet)) as $base \
    | (.[1] | del(.ociVersion, .root.path, .process.cwd)) as $ours | ($base * $ours) \
    | .linux.readonlyPaths = ([($base, $ours).linux.readonlyPaths[]?] | unique) \
    | .mounts = [$base.mounts[]? | select(.destination | rtrimstr(\"/\") | IN($ours.mounts[].destination) | not)] \
    + $ours.mounts'";

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits) = (subject.profile, Limits::on(Enforcer::OCI, subject));
    let proposal = profile.proposal;
    let mut config = json!({
        "ociVersion": "1.1.0",
        "annotations": {},
        "process": {"cwd": proposal.baseline.working_directory.as_ref().map_or("/", AbsPath::as_str)},
        "root": {"path": "rootfs"},
        "mounts": [],
        "linux": {"seccomp": seccomp::to_json(&seccomp::filter(subject), proposal.arch)},
    });
    if subject.mode == Mode::Enforce {
        add_privileges(profile, &mut config["process"], &mut limits);
        add_filesystem(profile, &mut config, &mut limits)?;
    }
    limits.add("This holds the security parts of config.json only; merge it in, replacing mounts by destination.");
    let opening =
        profile.warning().map(String::from).into_iter().chain(limits.enforcement_line(subject));
    let notes = opening.chain(limits.sentences()).collect::<Vec<_>>().join(" ");
    config["annotations"] =
        json!({"sandbox-harden.notes": notes, "sandbox-harden.apply": how_to_apply(subject)});
    Ok(limits.with_text(pretty_json(&config)))
}

fn add_privileges(profile: &Profile<'_>, process: &mut Value, limits: &mut Limits) {
    let names =
        |set: CapabilitySet| set.iter().map(|capability| capability.name()).collect::<Vec<_>>();
    let kept = names(profile.posture.capabilities);
    let ambient = names(privileges::ambient_capabilities(profile, Platform::OCI, limits));
    process["noNewPrivileges"] = profile.granted.no_new_privileges().into();
    process["capabilities"] = json!({
        "bounding": kept,
        "effective": kept,
        "permitted": kept,
        "inheritable": ambient,
        "ambient": ambient,
    });
    privileges::declare_security_options(profile, limits);
    if let Some((uid, gid)) = privileges::user_ids(profile, Platform::OCI, limits) {
        process["user"] = json!({"uid": uid, "gid": gid.or(profile.proposal.group).unwrap_or(uid)});
    }
}

fn add_filesystem(profile: &Profile<'_>, config: &mut Value, limits: &mut Limits) -> Result<()> {
    let (proposal, filesystem) = (profile.proposal, &profile.posture.filesystem);
    let platform = proposal.baseline.platform();
    let mut plan = mounts::plan(profile, limits)?;
    portable::adapt(&mut plan, platform, Engine::Containerd, limits);
    let existing = plan.existing.iter().filter_map(|existing| existing_mount(existing, limits));
    let mut mounts: Vec<_> = existing.chain(plan.new.iter().map(new_mount)).collect();
    mounts.extend(plan.closes_shared_memory.then(|| {
        json!({"destination": SHARED_MEMORY, "type": "tmpfs", "source": "shm", "options": mounts::CLOSED_TMPFS})
    }));
    // A mount must come after the one that it lies in.
    mounts.sort_by_key(|mount| mount["destination"].as_str().map(str::to_string));
    config["mounts"] = mounts.into();
    config["root"]["readonly"] = filesystem.readonly.into();

    let closed = unmounted_readonly_paths(Enforcer::OCI, proposal, filesystem);
    if !closed.is_empty() {
        config["linux"]["readonlyPaths"] = closed.iter().map(|path| path.as_str()).collect();
    }
    if platform == Platform::OCI {
        declare_still_closed(profile, &plan, limits);
    }
    limits.add(
        "The bundle's own mounts that the baseline does not show, such as /dev, stay as they are.",
    );
    if plan.new.iter().any(|new| !new.is_scratch()) {
        limits.add(
            "Data paths are bound from the bundle's rootfs folder, which keeps their files; change the source if the \
             root has another name.",
        );
    }
    Ok(())
}

fn declare_still_closed(profile: &Profile<'_>, plan: &MountPlan<'_>, limits: &mut Limits) {
    let closed_before = &profile.proposal.baseline.posture.filesystem.readonly_paths;
    let is_listed = |new: &&NewMount<'_>| {
        new.grant.mount.is_none() && new.path.ancestors().any(|above| closed_before.contains(above))
    };
    let paths: Vec<_> = plan.new.iter().filter(is_listed).map(|new| new.path).collect();
    if !paths.is_empty() {
        let text = format!(
            "linux.readonlyPaths or maskedPaths still closes {}; take it off that list.",
            short_list(&paths)
        );
        limits.tighter_each(paths, text);
    }
}

fn existing_mount(existing: &ExistingMount<'_>, limits: &mut Limits) -> Option<Value> {
    let (mount, destination) = (existing.mount, existing.mount.target.as_str());
    match (mount.kind, &mount.source) {
        (MountKind::Tmpfs, _) => Some(json!({
            "destination": destination,
            "type": "tmpfs",
            "source": "tmpfs",
            "options": existing.tmpfs_options(),
        })),
        (MountKind::Bind, Some(source)) => {
            let mut options: Vec<_> = existing.options.iter().map(for_the_runtime).collect();
            options.retain(|option| existing.readonly || *option != "rro");
            if !options.iter().any(|option| ["bind", "rbind"].contains(option)) {
                options.insert(0, "rbind");
            }
            // `ro` holds for the top mount alone, and would leave those under it writable.
            let is_closed_here =
                existing.readonly && existing.changes() && options.contains(&"rbind");
            options.extend((is_closed_here && !options.contains(&"rro")).then_some("rro"));
            options.push(existing.access());
            Some(
                json!({"destination": destination, "type": "bind", "source": source, "options": options}),
            )
        }
        _ => {
            existing.declare_left_out("no path on the host", limits);
            None
        }
    }
}

fn for_the_runtime(option: &MountOption) -> &str {
    match option.kind {
        OptionKind::Submounts(Submounts::LeftOut) => "bind",
        OptionKind::Submounts(Submounts::Included | Submounts::Writable) => "rbind",
        OptionKind::Submounts(Submounts::ReadOnly) => "rro",
        _ => option.as_str(),
    }
}

fn new_mount(new: &NewMount<'_>) -> Value {
    if new.is_scratch() {
        json!({"destination": new.path.as_str(), "type": "tmpfs", "source": "tmpfs", "options": new.tmpfs_options()})
    } else {
        json!({
            "destination": new.path.as_str(),
            "type": "bind",
            "source": format!("rootfs{}", new.path),
            "options": ["bind", "rw", "nosuid", "nodev"],
        })
    }
}

pub fn how_to_apply(_subject: &Subject<'_>) -> String {
    let file = Format::OCI.file_name;
    format!("{MERGE} config.json {file} > hardened.json && mv hardened.json config.json")
}
