//! The egress guard, as Compose services and as the first half of a script.

mod discovery;
mod script;
mod service;

use super::{DOCKERFILE, IMAGE_VARIABLE, LOOKUP, PROGRAM, image_tag};
use crate::catalog::Capability;
use crate::export::limits::Limits;
use crate::export::text::slug;
use crate::export::{Mode, Subject, reasons};
use crate::platform::container::enforce::guarded_destinations;
use crate::posture::Host;

pub use self::script::around;
pub use self::service::{compose_files, services};

/// The folder of a bundle that holds the guard's files.
pub const FOLDER: &str = "guard";
pub const REJOIN: &str = "sandbox-guard-rejoin";

/// Podman makes the network in the guard's user namespace, where a capability of the workload's may not count.
const LOW_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";

pub fn dockerfile() -> (String, String) {
    (format!("{FOLDER}/Dockerfile"), DOCKERFILE.into())
}

/// What brings guarded containers back after a restart of Docker.
pub fn rejoin_files() -> [(String, String); 2] {
    [
        (format!("{FOLDER}/{REJOIN}"), include_str!("rejoin.sh").into()),
        (format!("{FOLDER}/{REJOIN}.service"), include_str!("rejoin.service").into()),
    ]
}

/// `folder` is the bundle's, as a word of a command.
pub fn how_to_rejoin(folder: &str) -> String {
    format!(
        "# Once on each host. Before Docker 29, a restart of the engine leaves a guarded workload down:\n\
         sudo install {folder}/{FOLDER}/{REJOIN} /usr/local/sbin/\n\
         sudo install -m 644 {folder}/{FOLDER}/{REJOIN}.service /etc/systemd/system/\n\
         sudo systemctl enable {REJOIN}.service"
    )
}

/// The setting that lets the workload bind the low ports for which it keeps a capability.
pub fn low_ports_setting<'a>(
    subject: &Subject<'_>,
    mut stated: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let profile = subject.profile;
    let kept = match subject.mode {
        Mode::Enforce => profile.posture.capabilities,
        Mode::Audit => profile.proposal.baseline.posture.capabilities,
    };
    (kept.contains(Capability::NetBindService) && !stated.any(|value| value.contains(LOW_PORTS)))
        .then(|| format!("{LOW_PORTS}=0"))
}

/// What follows `sh -c SCRIPT`, each with the reason for it.
pub fn arguments(subject: &Subject<'_>, limits: &mut Limits) -> Vec<(String, Option<String>)> {
    let profile = subject.profile;
    let mode = if subject.mode == Mode::Enforce { "enforce" } else { "audit" };
    let mut arguments = vec![(PROGRAM.into(), None), (mode.into(), None)];
    for item in profile.granted.items() {
        let Some((host, _)) = item.host() else { continue };
        let destinations = guarded_destinations(item);
        if destinations.is_empty() {
            let text = format!(
                "The guard needs a fixed domain at a pattern's end, so it does NOT let through {host}."
            );
            limits.tighter(host, text);
        }
        let mut reason = Some(reasons::reason(profile, item));
        arguments.extend(destinations.iter().map(|one| (one.to_string(), reason.take())));
        // The baseline may hold a name to its addresses, and it has to resolve all the same.
        if matches!(host.host, Host::Name(_))
            && destinations.iter().all(|one| one.host != host.host)
        {
            arguments.push((format!("{LOOKUP}{}", host.host), None));
        }
    }
    for (name, item) in profile.granted.lookups() {
        arguments.push((format!("{LOOKUP}{name}"), Some(reasons::reason(profile, item))));
    }
    if profile.granted.resolves_any(profile.proposal) {
        let why = "A resolver is approved and no name is known, so every name resolves; none opens an address.";
        arguments.push((format!("{LOOKUP}*"), Some(why.into())));
    }
    limits.add(format!(
        "The guard's image is built from {FOLDER}/Dockerfile; {IMAGE_VARIABLE} names a ready one with sh, sleep, \
         nft and dnsmasq. Its log says what it refused, and `recorder/collect` gathers that for `sandbox-harden replay`."
    ));
    arguments
}

/// Unless a variable names another, in the syntax that Compose and the shell share.
fn image(name: &str) -> String {
    format!("${{{IMAGE_VARIABLE}:-{PROGRAM}-{}:{}}}", slug(name), image_tag())
}
