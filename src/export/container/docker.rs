//! `docker run` flags, as a shell script that passes its own arguments on.

use super::docker_mounts;
use super::engine::{self, Network};
use crate::baseline::{Baseline, ExposureKind, MountKind, Platform, User};
use crate::derive::phrases::{list, short_list};
use crate::derive::{ItemId, SHARED_MEMORY};
use crate::export::common::mounts::{self, MountPlan};
use crate::export::common::notes::{self, Limits};
use crate::export::common::script::Script;
use crate::export::{Format, Rendered, Subject};
use crate::input::Result;
use crate::posture::Egress;
use crate::review::Profile;

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits, mut script) = (subject.profile, Limits::default(), Script::default());
    let (baseline, seccomp_file) = (&profile.proposal.baseline, Format::Seccomp.file_name());
    let platform = baseline.deployment.platform;

    script.flag("--cap-drop", "ALL");
    for (capability, reason) in notes::capabilities(profile) {
        script.flag("--cap-add", capability);
        script.reasons.push(reason);
    }
    if profile.granted.no_new_privileges() {
        script.flag("--security-opt", "no-new-privileges");
    }
    script.code(format!("--security-opt \"seccomp=$(dirname \"$0\")/{seccomp_file}\""));
    script.reasons.extend([notes::privileges_reason(profile), notes::seccomp_reasons(profile)]);
    for option in &baseline.deployment.other_security_options {
        script.inherited("--security-opt", ["", option, ""]);
    }
    if let Some(user) = user(&baseline.user) {
        script.inherited("--user", ["", &user, ""]);
    }
    if baseline.deployment.has_init {
        script.code("--init");
    }
    add_network(profile, &mut script, &mut limits);
    declare_what_is_not_repeated(baseline, &mut limits);

    let plan = mounts::plan(profile, &mut limits)?;
    add_readonly_root(profile, &plan, &mut script, &mut limits);
    for existing in &plan.existing {
        docker_mounts::add_existing(existing, platform, &mut script, &mut limits);
    }
    plan.new.iter().for_each(|new| docker_mounts::add_new(new, subject, &mut script));
    if !script.unexpanded.is_empty() {
        limits.add(format!(
            "The `$` in {} is text here; if it stands for a variable, write the value in.",
            list(&script.unexpanded)
        ));
    }
    mounts::declare_unknown(baseline, &mut limits);
    engine::standing_limits(profile, &plan, &mut limits);
    limits.add(format!("The seccomp profile is a file of its own: export `--format seccomp` as {seccomp_file} beside this script."));
    let program = if platform == Platform::Podman { "podman" } else { "docker" };
    Ok(limits.above(&script.text(program), subject, &how_to_apply(subject)))
}

/// As the baseline writes it for an engine; the numbers from any other.
fn user(user: &User) -> Option<String> {
    let names_a_group = user.written.as_ref().is_some_and(|written| written.contains(':'));
    match (user.uid, user.gid) {
        (Some(uid), Some(gid)) => Some(format!("{uid}:{gid}")),
        (Some(uid), None) if !names_a_group => Some(uid.to_string()),
        _ => user.written.clone(),
    }
}

fn add_network(profile: &Profile<'_>, script: &mut Script, limits: &mut Limits) {
    let baseline = &profile.proposal.baseline;
    let deployment = &baseline.deployment;
    script.reasons.extend(notes::reasons(profile, |id| matches!(id, ItemId::Host(_))));
    let joined: Vec<_> = deployment.network_mode.iter().chain(&deployment.networks).collect();
    // Compose gives its networks other names than its file does.
    let is_command = matches!(deployment.platform, Platform::Docker | Platform::Podman);
    if engine::network(profile, limits) == Network::Cut {
        script.flag("--network", "none");
    } else if is_command && !joined.is_empty() {
        joined.iter().for_each(|network| script.inherited("--network", ["", network, ""]));
    } else if baseline.posture.egress != Egress::Open {
        script.code(
            "--network \"${NETWORK:?name a network that limits egress as the baseline does}\"",
        );
        limits.add("The engine's default network would undo the baseline's limits on egress, so the script stops until you set NETWORK to one that keeps them.");
    } else if !joined.is_empty() {
        limits.add(format!(
            "The baseline's network ({}) is not joined; add --network.",
            list(joined)
        ));
    }
}

/// The script takes the place of the whole command line, so what it leaves out is gone.
fn declare_what_is_not_repeated(baseline: &Baseline, limits: &mut Limits) {
    let platform = baseline.deployment.platform;
    if platform != Platform::Unstated {
        limits.add("The baseline's other settings are NOT repeated. Pass them on, or lose them: limits on memory, CPU and processes, the runtime, user namespaces, sysctls, groups, ports and the environment.");
    }
    let is_a_flag = |kind| matches!(kind, ExposureKind::HostNamespace | ExposureKind::HostDevice);
    let dropped = baseline.exposures.iter().filter(|exposure| is_a_flag(exposure.kind));
    let dropped = short_list(dropped.map(|exposure| &exposure.what));
    if !dropped.is_empty() {
        limits.add(format!("The baseline {dropped}; pass that on too if the workload needs it."));
    }
    let has_named_volume =
        |mount: &crate::baseline::Mount| mount.kind == MountKind::Volume && mount.source.is_some();
    if !matches!(platform, Platform::Docker | Platform::Podman)
        && baseline.mounts.iter().any(has_named_volume)
    {
        limits.add("Volumes go by the baseline's own names for them. Where the engine has another, such as Compose's PROJECT_NAME, the volume here is a new one, without the data.");
    }
}

fn add_readonly_root(
    profile: &Profile<'_>,
    plan: &MountPlan<'_>,
    script: &mut Script,
    limits: &mut Limits,
) {
    let filesystem = &profile.posture.filesystem;
    if !filesystem.readonly {
        return;
    }
    script.code("--read-only");
    let platform = profile.proposal.baseline.deployment.platform;
    if platform == Platform::Podman {
        script.code("--read-only-tmpfs=false");
        // That flag closes /dev/shm too.
        let is_mounted =
            plan.existing.iter().any(|kept| kept.mount.target.as_str() == SHARED_MEMORY);
        if !is_mounted && filesystem.writable_paths.iter().any(|path| path.is_within(SHARED_MEMORY))
        {
            script.flag("--tmpfs", &format!("{SHARED_MEMORY}:rw,nosuid,nodev,noexec,mode=1777"));
        }
    } else if platform == Platform::Unstated {
        limits.add("Under Podman, add --read-only-tmpfs=false and take uid= and gid= out; a baseline that says `podman run` does both.");
    }
}

pub fn how_to_apply(_subject: &Subject<'_>) -> String {
    let file = Format::Docker.file_name();
    format!("sh {file} [your other flags: ports, environment, limits] IMAGE [COMMAND]")
}
