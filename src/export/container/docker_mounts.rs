//! The mount flags of the `docker` format.

use crate::baseline::{Mount, MountKind, Platform};
use crate::export::Subject;
use crate::export::common::mounts::{ExistingMount, NewMount, is_propagation};
use crate::export::common::notes::Limits;
use crate::export::common::script::{Script, split_variable};

/// What `--volume` takes under Docker, besides a propagation mode.
const VOLUME_OPTIONS: [&str; 6] = ["z", "Z", "nocopy", "consistent", "cached", "delegated"];

/// What an engine does anyway.
const DEFAULT_OPTIONS: [&str; 2] = ["bind", "rbind"];

pub fn add_existing(
    existing: &ExistingMount<'_>,
    platform: Platform,
    script: &mut Script,
    limits: &mut Limits,
) {
    let (mount, target) = (existing.mount, existing.mount.target.as_str());
    let access = existing.access();
    match (mount.kind, &mount.source) {
        (MountKind::Tmpfs, _) if !target.contains(':') => {
            script.flag("--tmpfs", &format!("{target}:{}", existing.tmpfs_options().join(",")))
        }
        (MountKind::Config, _) | (MountKind::Bind, None) => {
            return limits.add(format!("The baseline's mount at {target} has no source that the engine can take; add it yourself, {access}."));
        }
        // The engine has no read-only anonymous volume, and without one the image's own files show.
        (MountKind::Volume, None) if existing.readonly => return,
        (MountKind::Volume | MountKind::Bind, Some(source))
            if suits_volume_flag(mount, source, platform) =>
        {
            let options: String = own_options(mount).map(|option| format!(",{option}")).collect();
            script.inherited("--volume", ["", source, &format!(":{target}:{access}{options}")]);
        }
        _ => add_mount_flag(existing, script, limits),
    }
    script.reasons.push(format!("Mount at {target}: {}", existing.comment));
}

fn own_options(mount: &Mount) -> impl Iterator<Item = &str> {
    mount.options.iter().map(String::as_str).filter(|option| !DEFAULT_OPTIONS.contains(option))
}

fn suits_volume_flag(mount: &Mount, source: &str, platform: Platform) -> bool {
    let is_taken = |option: &str| {
        let is_podmans = platform == Platform::Podman && !option.contains(['=', '-']);
        VOLUME_OPTIONS.contains(&option) || is_propagation(option) || is_podmans
    };
    // Any other source would be taken for a volume's name.
    let is_path = source.starts_with(['/', '.', '~', '$']);
    !mount.target.as_str().contains(':')
        && !split_variable(source).1.contains(':')
        && (mount.kind == MountKind::Volume || is_path)
        && own_options(mount).all(is_taken)
}

fn add_mount_flag(existing: &ExistingMount<'_>, script: &mut Script, limits: &mut Limits) {
    let (mount, target) = (existing.mount, &existing.mount.target);
    let mut fields = vec![format!("target={target}")];
    fields.extend(existing.readonly.then(|| "readonly".to_string()));
    let is_tmpfs_default = |option: &&str| {
        mount.kind == MountKind::Tmpfs && ["noexec", "nosuid", "nodev"].contains(option)
    };
    for option in own_options(mount).filter(|option| !is_tmpfs_default(option)) {
        match mount_field(mount.kind, option) {
            Some(field) => fields.push(field),
            None => limits.add(format!("`docker run` cannot give the mount at {target} its option `{option}`, so that is NOT kept.")),
        }
    }
    let (kind, fields) = (mount.kind, csv(&fields));
    match mount.source.as_deref().filter(|_| kind != MountKind::Tmpfs) {
        None => script.flag("--mount", &format!("type={kind},{fields}")),
        Some(source) => {
            let quote = if needs_quotes(source) { "\"" } else { "" };
            let (before, after) =
                (format!("type={kind},{quote}source="), format!("{quote},{fields}"));
            script.inherited("--mount", [&before, &source.replace('"', "\"\""), &after]);
        }
    }
}

/// A mount option as `--mount` spells it.
fn mount_field(kind: MountKind, option: &str) -> Option<String> {
    let (key, value) = option.split_once('=').unwrap_or((option, ""));
    match (kind, key) {
        (MountKind::Tmpfs, "size" | "mode") => {
            Some(format!("tmpfs-{key}={}", value.trim_start_matches("0o")))
        }
        (MountKind::Volume, "subpath" | "subPath") => Some(format!("volume-subpath={value}")),
        (MountKind::Volume, "nocopy") => Some("volume-nocopy".into()),
        (MountKind::Bind, _) if is_propagation(option) => {
            Some(format!("bind-propagation={option}"))
        }
        (MountKind::Volume | MountKind::Bind, _) if key.contains('-') || key == "relabel" => {
            Some(option.into())
        }
        _ => None,
    }
}

pub fn add_new(new: &NewMount<'_>, subject: &Subject<'_>, script: &mut Script) {
    let target = format!("target={}", new.path);
    if !new.is_scratch() {
        let source = format!("source={}", new.volume_name(&subject.name));
        script.flag("--mount", &csv(&["type=volume".into(), source, target]));
    } else if new.path.as_str().contains(':') {
        script.flag("--mount", &csv(&["type=tmpfs".into(), target, "tmpfs-mode=1777".into()]));
    } else if subject.profile.proposal.baseline.deployment.platform == Platform::Podman {
        // Podman refuses uid= and gid=, so the tmpfs is root's, and all may write it.
        script.flag(
            "--tmpfs",
            &format!(
                "{}:{}",
                new.path,
                crate::export::common::mounts::tmpfs_options(new.grant, None).join(",")
            ),
        );
    } else {
        script.flag("--tmpfs", &format!("{}:{}", new.path, new.tmpfs_options().join(",")));
    }
    script.reasons.push(new.comment.clone());
}

fn needs_quotes(field: &str) -> bool {
    field.contains([',', '"']) || field.ends_with(' ')
}

/// `--mount` reads its value as one CSV record.
fn csv(fields: &[String]) -> String {
    let field = |field: &String| {
        if needs_quotes(field) {
            format!("\"{}\"", field.replace('"', "\"\""))
        } else {
            field.clone()
        }
    };
    fields.iter().map(field).collect::<Vec<_>>().join(",")
}
