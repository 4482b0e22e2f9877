//! `docker run` or `podman run` flags, as a shell script that passes its own arguments on.

pub mod mounts;
pub mod script;

use self::script::Script;
use crate::baseline::{Baseline, ExposureKind, Mount, MountKind, Platform, User};
use crate::catalog::Engine;
use crate::derive::enforcement::Enforcer;
use crate::derive::phrases::{list, short_list};
use crate::derive::{ItemId, SHARED_MEMORY};
use crate::export::limits::Limits;
use crate::export::mounts::{CLOSED_SHARED_MEMORY, closed_shared_memory, declare_unknown};
use crate::export::{Format, Mode, Rendered, Subject, reasons};
use crate::input::{Error, Result, is_hidden, visible};
use crate::platform::container::enforce::Network;
use crate::platform::container::guard::write as guard;
use crate::platform::container::write::{
    Sandbox, capabilities, network, podman, program, restating,
};
use crate::posture::Egress;

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let proposal = subject.profile.proposal;
    let (baseline, seccomp_file) = (&proposal.baseline, Format::SECCOMP.file_name);
    let (target, engine) = engine_of(subject);
    let mut limits = Limits::on(target, subject);
    let sandbox = Sandbox::new(subject, target, &mut limits)?;
    restating::refuse_drivers(subject, &sandbox, |mount| mount.source.is_none())?;
    let mut script = Script::default();
    add_privileges(subject, &sandbox, engine, &mut script, &mut limits);
    add_mounts(subject, &sandbox, engine, &mut script, &mut limits);
    declare_what_is_not_repeated(baseline, &mut limits);
    limits.add(format!(
        "The seccomp profile is a file of its own: export `--format seccomp` as {seccomp_file} beside this script."
    ));

    let mut companions = Vec::new();
    let body = if sandbox.network == Network::Guarded {
        let mut owner = Script::default();
        let has_named_network = join_networks(subject, true, &mut owner, &mut limits);
        declare_unexpanded([&script, &owner], &mut limits);
        companions.push(guard::dockerfile());
        companions.extend(guard::rejoin_files().into_iter().filter(|_| engine == Engine::Docker));
        guard::around(script, owner, has_named_network, (subject, engine), &mut limits)
    } else {
        add_network(subject, &sandbox, engine, &mut script, &mut limits);
        declare_unexpanded([&script], &mut limits);
        script.text(program(engine))
    };
    let volumes =
        restating::driven_volumes(subject, &sandbox).filter_map(|mount| mount.source.as_deref());
    let body = String::from_iter(volumes.map(|name| script::require_volume(program(engine), name)))
        + &body;
    // A shell script cannot hold a control character as plain text.
    if let Some(line) = body.split('\n').find(|line| line.chars().any(is_hidden)) {
        let line = visible(line.trim_end_matches(" \\").trim_start());
        let problem = format!("this format cannot say `{line}`, which holds a control character");
        return Err(Error::new(problem, "take it out of the baseline, or use the compose format"));
    }
    Ok(Rendered { companions, ..limits.above(&body, subject, &how_to_apply(subject)) })
}

fn engine_of(subject: &Subject<'_>) -> (Enforcer, Engine) {
    let proposal = subject.profile.proposal;
    let is_podman = proposal.target == Enforcer::PODMAN
        || (proposal.target != Enforcer::DOCKER
            && proposal.baseline.platform() == Platform::PODMAN);
    if is_podman { (Enforcer::PODMAN, Engine::Podman) } else { (Enforcer::DOCKER, Engine::Docker) }
}

pub fn how_to_apply(subject: &Subject<'_>) -> String {
    let (file, (target, engine)) = (Format::DOCKER.file_name, engine_of(subject));
    let run = format!("sh {file} [your other flags: ports, environment, limits] IMAGE [COMMAND]");
    match (engine, network(subject, target)) {
        (Engine::Docker, Network::Guarded) => format!("{run}\n{}", guard::how_to_rejoin(".")),
        _ => run,
    }
}

fn add_privileges(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    engine: Engine,
    script: &mut Script,
    limits: &mut Limits,
) {
    let (profile, baseline) = (subject.profile, &subject.profile.proposal.baseline);
    if sandbox.is_privileged {
        script.code("--privileged");
        limits.add("An older Docker loads no seccomp profile into a privileged container, and so logs nothing.");
    } else {
        let (dropped, added) = match engine {
            Engine::Podman => podman::capability_flags(profile, sandbox.capabilities, limits),
            _ => (vec!["ALL"], sandbox.capabilities),
        };
        dropped.chunks(8).for_each(|names| script.flag("--cap-drop", &names.join(",")));
        added.iter().for_each(|capability| script.flag("--cap-add", capability.short_name()));
    }
    let reasons = capabilities(subject, sandbox.capabilities).into_iter();
    script.reasons.extend(reasons.filter_map(|(_, reason)| reason));
    if sandbox.no_new_privileges {
        script.flag("--security-opt", "no-new-privileges");
    }
    script.code(format!(
        "--security-opt \"seccomp=$(dirname \"$0\")/{}\"",
        Format::SECCOMP.file_name
    ));
    if subject.mode == Mode::Enforce {
        script
            .reasons
            .extend([reasons::privileges_reason(profile), reasons::seccomp_reasons(profile)]);
    }
    for option in &baseline.deployment.container().other_security_options {
        script.inherited("--security-opt", ["", option, ""]);
    }
    if let Some(user) = user(&baseline.user) {
        script.inherited("--user", ["", &user, ""]);
    }
    if baseline.deployment.container().has_init {
        script.code("--init");
    }
}

/// As the baseline writes it for an engine; the numbers from any other.
fn user(user: &User) -> Option<String> {
    let names_a_group = user.written.as_ref().is_some_and(|written| written.contains(':'));
    // A value that came from a variable is never shown.
    let is_a_variable = user.written.as_ref().is_some_and(|written| written.contains('$'));
    match (user.uid.filter(|_| !is_a_variable), user.gid) {
        (Some(uid), Some(gid)) => Some(format!("{uid}:{gid}")),
        (Some(uid), None) if !names_a_group => Some(uid.to_string()),
        _ => user.written.clone(),
    }
}

fn add_network(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    engine: Engine,
    script: &mut Script,
    limits: &mut Limits,
) {
    if subject.mode == Mode::Enforce {
        script
            .reasons
            .extend(reasons::reasons(subject.profile, |id| matches!(id, ItemId::Host(_))));
    }
    if sandbox.network != Network::Cut {
        join_networks(subject, false, script, limits);
        return;
    }
    script.flag("--network", "none");
    if let Some((name, _)) = sandbox.own_name(subject).filter(|_| engine == Engine::Docker) {
        script.inherited("--hostname", ["", &name, ""]);
        script.inherited("--add-host", ["", &name, ":127.0.0.1"]);
        script
            .reasons
            .push("Without a network, Docker leaves the host name out of /etc/hosts.".into());
    }
}

/// Says whether it joins a network on which containers find each other by name.
fn join_networks(
    subject: &Subject<'_>,
    is_guarded: bool,
    script: &mut Script,
    limits: &mut Limits,
) -> bool {
    let baseline = &subject.profile.proposal.baseline;
    let container = baseline.deployment.container();
    let joined: Vec<_> = container.network_mode.iter().chain(&container.networks).collect();
    // Compose gives its networks other names than its file does.
    let is_command = baseline.platform().is_a_command();
    let is_filtered = is_guarded && subject.mode == Mode::Enforce;
    if is_command && !joined.is_empty() {
        joined.iter().for_each(|network| script.inherited("--network", ["", network, ""]));
        return !container.networks.is_empty();
    }
    if baseline.posture.egress != Egress::Open && !is_filtered {
        script.code(
            "--network \"${NETWORK:?name a network that limits egress as the baseline does}\"",
        );
        limits.add(
            "The engine's default network would undo the baseline's limits on egress, so the script stops until you \
             set NETWORK to one that keeps them.",
        );
        return true;
    }
    if !joined.is_empty() {
        limits.add(format!(
            "The baseline's network ({}) is not joined; add --network.",
            list(joined)
        ));
    }
    false
}

fn declare_unexpanded<'a>(scripts: impl IntoIterator<Item = &'a Script>, limits: &mut Limits) {
    let flags = list(scripts.into_iter().flat_map(|script| &script.unexpanded));
    if !flags.is_empty() {
        limits.add(format!(
            "The `$` in {flags} is text here; if it stands for a variable, write the value in."
        ));
    }
}

/// The script takes the place of the whole command line, so what it leaves out is gone.
fn declare_what_is_not_repeated(baseline: &Baseline, limits: &mut Limits) {
    let platform = baseline.platform();
    if platform != Platform::UNSTATED {
        limits.add(
            "The baseline's other settings are NOT repeated. Pass them on, or lose them: limits on memory, CPU and \
             processes, the runtime, user namespaces, sysctls, groups, the pod, health checks, ports and the \
             environment.",
        );
    }
    let is_a_flag = |kind| matches!(kind, ExposureKind::HostNamespace | ExposureKind::HostDevice);
    let dropped = baseline.exposures.iter().filter(|exposure| is_a_flag(exposure.kind));
    let dropped = short_list(dropped.map(|exposure| &exposure.what));
    if !dropped.is_empty() {
        limits.add(format!("The baseline {dropped}; pass that on too if the workload needs it."));
    }
    let is_named_volume = |mount: &Mount| mount.kind == MountKind::Volume && mount.source.is_some();
    if !platform.is_a_command() && baseline.mounts.iter().any(is_named_volume) {
        limits.add(
            "Volumes go by the baseline's own names for them. Where the engine has another, such as Compose's \
             PROJECT_NAME, the volume here is a new one, without the data.",
        );
    }
    declare_unknown(baseline, limits);
}

fn add_mounts(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    engine: Engine,
    script: &mut Script,
    limits: &mut Limits,
) {
    let (profile, plan) = (subject.profile, &sandbox.mounts);
    if sandbox.is_readonly {
        script.code("--read-only");
    }
    if sandbox.is_readonly && engine == Engine::Podman {
        script.code("--read-only-tmpfs=false");
        // That flag closes /dev/shm too.
        let is_mounted =
            plan.existing.iter().any(|kept| kept.mount.target.as_str() == SHARED_MEMORY);
        let is_approved = profile
            .posture
            .filesystem
            .writable_paths
            .iter()
            .any(|path| path.is_within(SHARED_MEMORY));
        if !is_mounted && (is_approved || subject.mode == Mode::Audit) {
            script.flag("--tmpfs", &format!("{SHARED_MEMORY}:rw,nosuid,nodev,noexec,mode=1777"));
        }
    }
    if profile.proposal.baseline.platform() == Platform::UNSTATED && engine == Engine::Docker {
        limits.add("These are Docker's flags; `target: podman` in the request gives Podman's.");
    }
    if plan.closes_shared_memory && !(sandbox.is_readonly && engine == Engine::Podman) {
        script.flag("--tmpfs", &closed_shared_memory());
        script.reasons.push(format!("{SHARED_MEMORY}: {CLOSED_SHARED_MEMORY}"));
    }
    for existing in &plan.existing {
        mounts::add_existing(existing, subject, engine, script, limits);
    }
    plan.new.iter().for_each(|new| mounts::add_new(new, subject, engine, script, limits));
}
