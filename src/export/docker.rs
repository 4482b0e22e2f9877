//! `docker run` flags, as a shell script that passes its own arguments on.

use shell_words::quote;

use super::engine::{self, Network};
use super::mounts::{self, ExistingMount, NewMount};
use super::notes::{self, Limits};
use super::yaml_writer::comment;
use super::{Format, Rendered, Subject};
use crate::baseline::{MountKind, Platform};
use crate::input::{Error, Result};

/// The flags, and above them the reasons: a shell allows no comment inside a continued line.
#[derive(Default)]
struct Script {
    flags: Vec<String>,
    reasons: Vec<String>,
}

impl Script {
    fn flag(&mut self, name: &str, value: &str) {
        self.flags.push(format!("{name} {}", quote_value(value)));
    }
}

/// `=` and `,` are plain to a shell, and quoting them would only make the flags harder to read.
fn quote_value(value: &str) -> String {
    let is_plain = !value.is_empty()
        && value.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./:=,".contains(&b));
    if is_plain { value.into() } else { quote(value).into_owned() }
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits, mut script) = (subject.profile, Limits::default(), Script::default());
    let (baseline, seccomp_file) = (&profile.proposal.baseline, Format::Seccomp.file_name());
    let is_podman = baseline.deployment.platform == Platform::Podman;

    script.flag("--cap-drop", "ALL");
    for (capability, reason) in notes::capabilities(profile) {
        script.flag("--cap-add", capability);
        script.reasons.push(reason);
    }
    if profile.granted.no_new_privileges() {
        script.flag("--security-opt", "no-new-privileges");
    }
    script.flag("--security-opt", &format!("seccomp={seccomp_file}"));
    script.reasons.extend([notes::privileges_reason(profile), notes::seccomp_reasons(profile)]);
    engine::other_security_options(profile)
        .iter()
        .for_each(|option| script.flag("--security-opt", option));
    if let Some(user) = user(subject) {
        script.flag("--user", &user);
    }
    add_network(subject, &mut script, &mut limits);

    let plan = mounts::plan(profile, &mut limits)?;
    if profile.posture.filesystem.readonly {
        script.flags.push("--read-only".into());
        if is_podman {
            script.flags.push("--read-only-tmpfs=false".into());
        } else {
            limits.add("Under Podman, add --read-only-tmpfs=false, or /run, /tmp and /var/tmp stay writable.");
        }
    }
    for existing in &plan.existing {
        add_existing(existing, &mut script, &mut limits)?;
    }
    plan.new.iter().for_each(|new| add_new(new, subject, &mut script));
    engine::standing_limits(profile, &plan, &mut limits);
    limits.add(format!("The seccomp profile is a file of its own: export `--format seccomp` as {seccomp_file} in the folder that you run this from."));

    let reasons: String = script.reasons.iter().map(|reason| comment(reason, "")).collect();
    let flags: String = script.flags.iter().map(|flag| format!("  {flag} \\\n")).collect();
    let body = format!(
        "{reasons}{} run \\\n{flags}  \"$@\"\n",
        if is_podman { "podman" } else { "docker" }
    );
    Ok(limits.above(&body, subject, Format::Docker))
}

/// As the baseline writes it for an engine; the numbers from any other.
fn user(subject: &Subject<'_>) -> Option<String> {
    let user = &subject.profile.proposal.baseline.user;
    let numbers =
        user.uid.map(|uid| user.gid.map_or(uid.to_string(), |gid| format!("{uid}:{gid}")));
    numbers
        .filter(|_| user.written.as_ref().is_none_or(|written| !written.contains(':')))
        .or_else(|| user.written.clone())
}

fn add_network(subject: &Subject<'_>, script: &mut Script, limits: &mut Limits) {
    let (profile, deployment) = (subject.profile, &subject.profile.proposal.baseline.deployment);
    script
        .reasons
        .extend(notes::reasons(profile, |id| matches!(id, crate::derive::ItemId::Host(_))));
    match engine::network(profile, limits) {
        Network::Cut => script.flag("--network", "none"),
        // Compose gives its networks other names than its file does.
        Network::AsInBaseline
            if !matches!(deployment.platform, Platform::Docker | Platform::Podman) => {}
        Network::AsInBaseline => deployment
            .network_mode
            .iter()
            .chain(&deployment.networks)
            .for_each(|network| script.flag("--network", network)),
    }
}

fn add_existing(
    existing: &ExistingMount<'_>,
    script: &mut Script,
    limits: &mut Limits,
) -> Result<()> {
    let (mount, target) = (existing.mount, existing.mount.target.as_str());
    let access = if existing.readonly { "ro" } else { "rw" };
    let options = [access]
        .into_iter()
        .chain(mount.options.iter().map(String::as_str))
        .collect::<Vec<_>>()
        .join(",");
    let has_colon =
        target.contains(':') || mount.source.as_ref().is_some_and(|source| source.contains(':'));
    match (mount.kind, &mount.source) {
        (MountKind::Tmpfs, _) if !target.contains(':') => {
            script.flag("--tmpfs", &format!("{target}:{options}"))
        }
        (MountKind::Config, _) | (MountKind::Bind, None) => {
            limits.add(format!("The baseline's mount at {target} has no source that the engine can take; add it yourself, {access}."));
            return Ok(());
        }
        // The engine has no read-only anonymous volume, and without one the image's own files show.
        (MountKind::Volume, None) if existing.readonly => return Ok(()),
        (MountKind::Volume | MountKind::Bind, Some(source))
            if !has_colon && !options.contains('=') =>
        {
            if source.contains('$') {
                limits.add(format!(
                    "The source of the mount at {target} holds a variable; write its value in."
                ));
            }
            script.flag("--volume", &format!("{source}:{target}:{options}"));
        }
        (kind, source) => {
            let mut fields = vec![format!("type={kind}")];
            fields.extend(
                source
                    .iter()
                    .filter(|_| kind != MountKind::Tmpfs)
                    .map(|source| format!("source={source}")),
            );
            fields.push(format!("target={target}"));
            fields.extend(existing.readonly.then(|| "readonly".to_string()));
            for option in &mount.options {
                fields.extend(mount_field(kind, option).ok_or_else(|| {
                    Error::new(
                        format!(
                            "`docker run` cannot give the mount at {target} the option `{option}`"
                        ),
                        "use the compose format",
                    )
                })?);
            }
            script.flag("--mount", &csv(&fields));
        }
    }
    script.reasons.push(format!("Mount at {target}: {}", existing.comment));
    Ok(())
}

/// A mount option as `--mount` spells it; inside, none where that is its default.
fn mount_field(kind: MountKind, option: &str) -> Option<Option<String>> {
    match (kind, option.split_once('=')) {
        (MountKind::Tmpfs, Some((key @ ("size" | "mode"), value))) => {
            Some(Some(format!("tmpfs-{key}={value}")))
        }
        (MountKind::Tmpfs, None) if ["noexec", "nosuid", "nodev"].contains(&option) => Some(None),
        (MountKind::Volume, Some(("subpath" | "subPath", value))) => {
            Some(Some(format!("volume-subpath={value}")))
        }
        (MountKind::Volume, None) if option.ends_with("nocopy") => {
            Some(Some("volume-nocopy".into()))
        }
        (MountKind::Bind, None)
            if ["shared", "slave", "private"].contains(&option.trim_start_matches('r')) =>
        {
            Some(Some(format!("bind-propagation={option}")))
        }
        (MountKind::Volume | MountKind::Bind, Some((key, _))) if key.contains('-') => {
            Some(Some(option.into()))
        }
        _ => None,
    }
}

fn add_new(new: &NewMount<'_>, subject: &Subject<'_>, script: &mut Script) {
    let target = format!("target={}", new.path);
    if !new.is_scratch() {
        script.flag(
            "--mount",
            &csv(&[
                "type=volume".into(),
                format!("source={}", new.volume_name(&subject.name)),
                target,
            ]),
        );
    } else if new.path.as_str().contains(':') {
        script.flag("--mount", &csv(&["type=tmpfs".into(), target, "tmpfs-mode=1777".into()]));
    } else {
        script.flag("--tmpfs", &format!("{}:{}", new.path, new.tmpfs_options().join(",")));
    }
    script.reasons.push(new.comment.clone());
}

/// `--mount` reads its value as one CSV record.
fn csv(fields: &[String]) -> String {
    let field = |field: &String| {
        if field.contains([',', '"']) || field.ends_with(' ') {
            format!("\"{}\"", field.replace('"', "\"\""))
        } else {
            field.clone()
        }
    };
    fields.iter().map(field).collect::<Vec<_>>().join(",")
}
