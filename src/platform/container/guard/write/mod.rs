//! The egress guard, as a Compose service and as the first half of a script.

mod script;
mod service;

use super::Guard;
use crate::export::limits::Limits;
use crate::export::text::slug;
use crate::export::{Mode, Subject, reasons};
use crate::platform::container::enforce::guarded_destinations;
use crate::posture::{DNS_PORT, Host, PortRange};

pub use self::script::around;
pub use self::service::{GuardService, service};

/// The folder of a bundle from which the guard's image is built.
pub const FOLDER: &str = "guard";

pub fn dockerfile() -> (String, String) {
    (format!("{FOLDER}/Dockerfile"), include_str!("Dockerfile").into())
}

/// What follows `sh -c SCRIPT`, each with the reason for it.
pub fn arguments(subject: &Subject<'_>, limits: &mut Limits) -> Vec<(String, Option<String>)> {
    let profile = subject.profile;
    let mut arguments: Vec<_> =
        Guard::opening(subject.mode == Mode::Enforce).map(|word| (word.into(), None)).into();
    let (mut has_names, mut resolvers) = (false, Vec::new());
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
        for destination in destinations {
            arguments.push((destination.to_string(), reason.take()));
            has_names |= !matches!(destination.host, Host::Network(_));
            resolvers.extend(
                (destination.ports == Some(PortRange::one(DNS_PORT))).then_some(destination),
            );
        }
    }
    if has_names {
        limits.add(
            "An approved name opens the addresses that the container's own resolver gives for it, and so any other \
             site at those addresses. Other names do not resolve.",
        );
    } else if !resolvers.is_empty() {
        limits.add(
            "A resolver is approved and no name is, so every name resolves; none opens an address.",
        );
    }
    limits.add(format!(
        "The guard's image is built from {FOLDER}/Dockerfile; SANDBOX_GUARD_IMAGE names a ready one with sh, sleep, \
         nft and dnsmasq. Its log says what it refused, and `sandbox-harden replay` reads that."
    ));
    arguments
}

/// Unless SANDBOX_GUARD_IMAGE names another, in the syntax that Compose and the shell share.
fn image(subject: &Subject<'_>) -> String {
    format!("${{SANDBOX_GUARD_IMAGE:-sandbox-guard-{}}}", slug(&subject.name))
}
