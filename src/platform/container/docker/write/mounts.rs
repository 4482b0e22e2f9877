//! The mount flags of the `docker` format.

use super::script::{Script, split_variable};
use crate::baseline::{MountKind, MountOption, OptionKind};
use crate::catalog::Engine;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::mounts::{ExistingMount, NewMount};
use crate::export::text::{declare_weak_name, unique_name};
use crate::platform::container::write::podman;

pub fn add_existing(
    existing: &ExistingMount<'_>,
    subject: &Subject<'_>,
    engine: Engine,
    script: &mut Script,
    limits: &mut Limits,
) {
    let (mount, target) = (existing.mount, existing.mount.target.as_str());
    let strict = &subject.profile.proposal.baseline.deployment.container().strict_binds;
    let is_strict = strict.contains(&mount.target);
    match (mount.kind, &mount.source) {
        (MountKind::Tmpfs, _) if !target.contains(':') => {
            script.flag("--tmpfs", &format!("{target}:{}", existing.tmpfs_options().join(",")))
        }
        (MountKind::Config, _) | (MountKind::Bind, None) => {
            return existing.declare_left_out("no source that the engine can take", limits);
        }
        (MountKind::Volume, None) if existing.readonly => {
            // Without the volume, the image's own files show.
            let Some(name) = existing.closing_volume(unique_name(subject)) else { return };
            let fields =
                ["type=volume".into(), format!("source={name}"), format!("target={target}")];
            script.flag("--mount", &format!("{},readonly", csv(&fields)));
        }
        (MountKind::Volume | MountKind::Bind, Some(source))
            if suits_volume_flag(existing, source, engine)
                && (!is_strict || engine == Engine::Podman) =>
        {
            let access = (!existing.is_overlay()).then(|| existing.access());
            let options: Vec<_> =
                access.into_iter().chain(own_options(existing).map(MountOption::as_str)).collect();
            script.inherited("--volume", ["", source, &format!(":{target}:{}", options.join(","))]);
        }
        _ => add_mount_flag(existing, script, limits),
    }
    script.reasons.push(format!("Mount at {target}: {}", existing.comment));
}

fn own_options<'a>(existing: &'a ExistingMount<'_>) -> impl Iterator<Item = &'a MountOption> {
    existing.options.iter().filter(|option| option.kind != OptionKind::Bind)
}

fn suits_volume_flag(existing: &ExistingMount<'_>, source: &str, engine: Engine) -> bool {
    let mount = existing.mount;
    // `--volume` takes single words. A value or a dash is the spelling of `--mount`.
    let is_taken = |option: &MountOption| {
        let is_a_word = !option.as_str().contains(['=', '-']);
        match option.kind {
            _ if engine == Engine::Podman => is_a_word || existing.is_overlay(),
            OptionKind::Relabel
            | OptionKind::NoCopy
            | OptionKind::Consistency
            | OptionKind::Propagation => is_a_word,
            _ => false,
        }
    };
    // Any other source would be taken for a volume's name.
    let is_path = source.starts_with(['/', '.', '~', '$']);
    !mount.target.as_str().contains(':')
        && !split_variable(source).1.contains(':')
        && (mount.kind == MountKind::Volume || is_path)
        && own_options(existing).all(is_taken)
}

fn add_mount_flag(existing: &ExistingMount<'_>, script: &mut Script, limits: &mut Limits) {
    let (mount, target) = (existing.mount, &existing.mount.target);
    let mut fields = vec![format!("target={target}")];
    fields.extend(existing.readonly.then(|| "readonly".to_string()));
    let is_tmpfs_default = |option: &MountOption| {
        mount.kind == MountKind::Tmpfs
            && matches!(option.kind, OptionKind::NoExec | OptionKind::NoSpecialFiles)
    };
    for option in own_options(existing).filter(|option| !is_tmpfs_default(option)) {
        match mount_field(mount.kind, option) {
            Some(field) => fields.push(field),
            None => limits.add(format!(
                "`docker run` cannot give the mount at {target} its option `{option}`, so that is NOT kept."
            )),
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
fn mount_field(kind: MountKind, option: &MountOption) -> Option<String> {
    let (key, value) = (option.key(), option.value());
    Some(match (kind, option.kind) {
        (MountKind::Tmpfs, OptionKind::Size | OptionKind::Mode) => {
            format!("tmpfs-{key}={}", value.trim_start_matches("0o"))
        }
        // It was written as a field of `--mount`.
        (MountKind::Volume | MountKind::Bind, _) if key.contains('-') || key == "relabel" => {
            option.to_string()
        }
        (MountKind::Volume, OptionKind::SubPath) => format!("volume-subpath={value}"),
        (MountKind::Volume, OptionKind::NoCopy) => "volume-nocopy".into(),
        (MountKind::Bind, OptionKind::Propagation) => format!("bind-propagation={option}"),
        _ => return None,
    })
}

pub fn add_new(
    new: &NewMount<'_>,
    subject: &Subject<'_>,
    engine: Engine,
    script: &mut Script,
    limits: &mut Limits,
) {
    let target = format!("target={}", new.path);
    if !new.is_scratch() {
        let source = format!("source={}", new.volume_name(unique_name(subject)));
        declare_weak_name(subject, "each new volume", limits);
        script.flag("--mount", &csv(&["type=volume".into(), source, target]));
    } else if new.path.as_str().contains(':') {
        script.flag("--mount", &csv(&["type=tmpfs".into(), target, "tmpfs-mode=1777".into()]));
    } else {
        let options = match engine {
            Engine::Podman => podman::tmpfs_options(subject.profile, new),
            _ => new.tmpfs_options(),
        };
        script.flag("--tmpfs", &format!("{}:{}", new.path, options.join(",")));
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
