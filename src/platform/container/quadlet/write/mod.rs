//! A drop-in for a Podman Quadlet container. An empty value clears a list, so each is stated anew.

mod guard;
mod mounts;
mod section;

use self::section::{Section, escaped, fixed_by_podman_args};
use crate::baseline::Quadlet;
use crate::derive::ItemId;
use crate::derive::enforcement::Enforcer;
use crate::export::limits::Limits;
use crate::export::text::{slug, unique_name};
use crate::export::{Format, Mode, Rendered, Subject, reasons};
use crate::input::{Error, Result, visible};
use crate::platform::container::enforce::Network;
use crate::platform::container::write::{Sandbox, capabilities, podman};
use crate::posture::{Axis, Egress};

const SYSTEM_FOLDER: &str = "/etc/containers/systemd";

/// The flags that only the owner of a network namespace may have.
const NETWORK_FLAGS: [&str; 15] = [
    "add-host",
    "dns",
    "dns-option",
    "dns-search",
    "expose",
    "hostname",
    "ip",
    "ip6",
    "mac-address",
    "net",
    "network",
    "network-alias",
    "publish",
    "publish-all",
    "sysctl",
];

/// The name of the `.container` file, without that ending.
fn unit_name(subject: &Subject<'_>) -> String {
    let baseline = &subject.profile.proposal.baseline;
    let own = baseline.deployment.quadlet().and(baseline.name.clone());
    own.unwrap_or_else(|| slug(unique_name(subject)))
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (baseline, name) = (&subject.profile.proposal.baseline, unit_name(subject));
    let mut limits = Limits::on(Enforcer::PODMAN, subject);
    let sandbox = Sandbox::new(subject, Enforcer::PODMAN, &mut limits)?;
    let mut section = Section::new("Container");
    let today = match baseline.deployment.quadlet() {
        Some(quadlet) => quadlet.clone(),
        None => restate(subject, &name, &mut section, &mut limits)?,
    };
    if today.fixed_flags.contains(super::read::MODULE_FLAG) && subject.mode == Mode::Enforce {
        return Err(Error::new(
            "ContainersConfModule= or GlobalArgs= may undo the drop-in, and what they set is not read",
            "move those settings into the container's file, and review again",
        ));
    }
    add_privileges(subject, &sandbox, &today, &mut section, &mut limits)?;
    mounts::add(subject, &sandbox, &today, &mut section, &mut limits)?;
    let companions = add_network(subject, &sandbox.network, &today, &mut section, &mut limits)?;
    limits.add(format!(
        "The seccomp profile is a file of its own: export `--format seccomp` as {} beside this \
         drop-in. Drop-ins take Podman 5.0 or later. Rootless, install under \
         ~/.config/containers/systemd, and call `systemctl --user`.",
        Format::SECCOMP.file_name
    ));
    let command = command(&name, !companions.is_empty());
    Ok(Rendered { companions, ..limits.above(&section.text(), subject, &command) })
}

pub fn how_to_apply(subject: &Subject<'_>) -> Option<String> {
    Some(command(&unit_name(subject), !render(subject).ok()?.companions.is_empty()))
}

fn command(name: &str, has_guard: bool) -> String {
    let word = |text: &str| shell_words::quote(&visible(text)).into_owned();
    let folder = word(&format!("{SYSTEM_FOLDER}/{name}.container.d"));
    let files = [Format::QUADLET, Format::SECCOMP].map(|format| format.file_name).join(" ");
    let mut steps = vec![format!("install -D -m 644 -t {folder} {files}")];
    let mut units = word(&format!("{name}.service"));
    if has_guard {
        steps.insert(0, guard::build_command());
        steps.push(format!("install -m 644 {} {SYSTEM_FOLDER}", word(&guard::file_name(name))));
        units = format!("{} {units}", word(&format!("{name}-guard.service")));
    }
    steps.extend(["systemctl daemon-reload".into(), format!("systemctl restart {units}")]);
    steps.join(" && ")
}

/// For a baseline that is not a Quadlet file, writes the settings that must carry over,
/// such as image and user.
fn restate(
    subject: &Subject<'_>,
    name: &str,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<Quadlet> {
    let baseline = &subject.profile.proposal.baseline;
    let container = baseline.deployment.container();
    limits.add(format!(
        "The baseline is no Quadlet file. Write {name}.container with its ports, environment, \
         limits and command, and put this over it."
    ));
    let user = baseline
        .user
        .uid
        .map(|uid| baseline.user.gid.map_or(uid.to_string(), |gid| format!("{uid}:{gid}")));
    let stated =
        [("Image", baseline.image.clone()), ("User", baseline.user.written.clone().or(user))];
    for (key, value) in stated.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        section.set(key, &value.replace('%', "%%"))?;
    }
    if container.has_init {
        section.set("RunInit", "true")?;
    }
    for option in &container.other_security_options {
        section.set_words("PodmanArgs", ["--security-opt", &escaped(option)])?;
    }
    let is_command = baseline.platform().is_a_command();
    let joined = container.network_mode.iter().chain(&container.networks).filter(|_| is_command);
    let network_keys = joined.map(|network| ("Network".into(), escaped(network))).collect();
    Ok(Quadlet { container_name: format!("systemd-{name}"), network_keys, ..Quadlet::default() })
}

fn add_privileges(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    today: &Quadlet,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<()> {
    let (profile, is_enforced) = (subject.profile, subject.mode == Mode::Enforce);
    let has = |flag: &str| today.fixed_flags.contains(flag);
    if is_enforced || profile.proposal.baseline.deployment.quadlet().is_none() {
        if let Some(flag) = ["cap-add", "cap-drop"].into_iter().find(|flag| has(flag)) {
            return Err(fixed_by_podman_args(
                &format!("--{flag}"),
                "AddCapability= and DropCapability=",
            ));
        }
        let (dropped, added) = podman::capability_flags(profile, sandbox.capabilities, limits);
        section.clear(["DropCapability", "AddCapability"]);
        dropped.chunks(8).try_for_each(|names| section.set("DropCapability", &names.join(" ")))?;
        let reasons = capabilities(subject, sandbox.capabilities).into_iter();
        reasons.filter_map(|(_, reason)| reason).for_each(|reason| section.comment(&reason));
        added.iter().try_for_each(|capability| section.set("AddCapability", capability.name()))?;
    }
    if is_enforced {
        section.comment(&reasons::privileges_reason(profile));
        section.comment(&reasons::seccomp_reasons(profile));
    }
    // `%E` is /etc for the system, and ~/.config for a user.
    let (name, file) = (escaped(&unit_name(subject)), Format::SECCOMP.file_name);
    let path = format!("%E/containers/systemd/{name}.container.d/{file}");
    section.set("NoNewPrivileges", &sandbox.no_new_privileges.to_string())?;
    section.set("SeccompProfile", &path)?;
    // PodmanArgs= comes last on the command line, and there the last value counts.
    if has("security-opt") {
        let escalation = format!("no-new-privileges={}", sandbox.no_new_privileges);
        let words = ["--security-opt", &escalation, "--security-opt", &format!("seccomp={path}")];
        section.set_words("PodmanArgs", words)?;
    }
    if has("privileged") != sandbox.is_privileged {
        section.set("PodmanArgs", &format!("--privileged={}", sandbox.is_privileged))?;
    }
    Ok(())
}

/// Gives the guard's files, where there is a guard.
fn add_network(
    subject: &Subject<'_>,
    network: &Network,
    today: &Quadlet,
    section: &mut Section,
    limits: &mut Limits,
) -> Result<Vec<(String, String)>> {
    let (profile, baseline) = (subject.profile, &subject.profile.proposal.baseline);
    if let Network::AsInBaseline { .. } = network {
        let reasons = reasons::reasons(profile, |id| matches!(id, ItemId::Host(_)));
        reasons.iter().for_each(|reason| section.comment(reason));
        if baseline.deployment.quadlet().is_none() {
            today.network_keys.iter().try_for_each(|(key, value)| section.set(key, value))?;
            if today.network_keys.is_empty() && baseline.posture.egress != Egress::Open {
                let text =
                    "This does NOT keep the baseline's limits on egress; join a network that does.";
                limits.looser(Axis::Egress, text);
            }
        }
        return Ok(Vec::new());
    }
    let is_guarded = *network == Network::Guarded;
    let stays = |name: &str| !is_guarded && ["hostname", "add-host", "sysctl"].contains(&name);
    let fixed =
        NETWORK_FLAGS.into_iter().find(|flag| today.fixed_flags.contains(*flag) && !stays(flag));
    if let Some(flag) = fixed {
        return Err(fixed_by_podman_args(
            &format!("--{flag}"),
            "the key of its own, such as Network=",
        ));
    }
    let moved = today.network_keys.iter().map(|(key, _)| key.as_str());
    let moved = moved.filter(|key| is_guarded || !["HostName", "AddHost", "Sysctl"].contains(key));
    section.clear(["Network"].into_iter().chain(moved));
    if is_guarded {
        return guard::add(subject, &unit_name(subject), today, section, limits);
    }
    section.set("Network", "none")?;
    Ok(Vec::new())
}
