//! How a deployment's identity, mounts and neighbours depart from those that were reviewed.

use super::comparison::Clause;
use crate::baseline::{Baseline, Mount, MountKind, OptionKind, Trait, User, has_option};
use crate::derive::phrases::list;

/// `export` is our own export over the baseline, read back. What either of the two has is expected.
pub fn departures(baseline: &Baseline, export: Option<&Baseline>, found: &Baseline) -> Vec<Clause> {
    let sides: Vec<_> = [baseline].into_iter().chain(export).collect();
    let mut clauses = Vec::from_iter(other_user(&baseline.user, &found.user));
    for (which, noun) in [(Trait::Groups, "groups"), (Trait::ServiceAccount, "service account")] {
        let is_new = |value: &&String| {
            sides.iter().all(|side| {
                let known = side.values_of(which);
                !known.contains(value) && !known.iter().any(|known| holds_a_variable(known))
            })
        };
        let new = list(found.values_of(which).iter().filter(is_new));
        clauses.extend((!new.is_empty()).then(|| format!("has the {noun} {new}")));
    }
    clauses.extend(found.mounts.iter().filter_map(|mount| other_mount(mount, found, &sides)));
    clauses.extend(new_containers(baseline, found));
    clauses
}

/// Its value where the files were read need not be its value where they were deployed.
fn holds_a_variable(text: &str) -> bool {
    text.contains('$')
}

/// Two known uids are compared elsewhere, with the user of the recording.
fn other_user(reviewed: &User, found: &User) -> Option<Clause> {
    if let (Some(reviewed), Some(found)) = (reviewed.gid, found.gid)
        && reviewed != found
    {
        return Some(format!("runs as gid {found}, not {reviewed}"));
    }
    let name = |user: &User| Some(user.written.as_ref()?.split(':').next()?.to_string());
    let (was, is) = (name(reviewed)?, name(found)?);
    let is_comparable = reviewed.uid.is_none() || found.uid.is_none();
    // Any other user has less than root had.
    (is_comparable && was != is && reviewed.uid != Some(0) && !holds_a_variable(&was))
        .then(|| format!("runs as {is}, not {was}"))
}

fn other_mount(mount: &Mount, found: &Baseline, sides: &[&Baseline]) -> Option<Clause> {
    let known =
        || sides.iter().flat_map(|side| &side.mounts).filter(|known| known.target == mount.target);
    if has_option(&mount.options, OptionKind::Exec)
        && known().any(|known| has_option(&known.options, OptionKind::NoExec))
    {
        return Some(format!("lets programs run from {}", mount.target));
    }
    // The other platforms name a mount's source in ways that their files do not show.
    let is_container = found.platform().is_on_an_engine();
    let source = mount.source.as_deref().filter(|_| is_container && known().next().is_some())?;
    let is_renamed = sides.iter().flat_map(|side| side.values_of(Trait::VolumeNames));
    let is_expected = match mount.kind {
        MountKind::Tmpfs | MountKind::Config => true,
        MountKind::Volume
            if is_renamed.into_iter().any(|name| name == source || holds_a_variable(name)) =>
        {
            true
        }
        MountKind::Volume | MountKind::Bind => {
            known().any(|known| is_same_source(known, mount.kind, source))
        }
    };
    (!is_expected)
        .then(|| format!("mounts {source} at {}, in place of what was reviewed", mount.target))
}

/// An engine reports a relative path in full, and a Compose volume under its project's name.
fn is_same_source(known: &Mount, kind: MountKind, source: &str) -> bool {
    let Some(written) = known.source.as_deref() else { return known.kind == kind };
    let tail = written.trim_start_matches(['.', '/', '~']).trim_end_matches('/');
    let is_relative = !written.starts_with('/');
    match known.kind {
        // Compose binds a secret or a config from a file that the service does not name.
        MountKind::Config => true,
        _ if known.kind != kind && !holds_a_variable(written) => false,
        _ if written == source || holds_a_variable(written) => true,
        MountKind::Volume => {
            source.ends_with(&format!("_{written}"))
                || source == format!("systemd-{}", written.trim_end_matches(".volume"))
        }
        _ => {
            let source = source.trim_end_matches('/');
            tail == source.trim_start_matches('/')
                || is_relative && (tail.is_empty() || source.ends_with(&format!("/{tail}")))
        }
    }
}

fn new_containers(baseline: &Baseline, found: &Baseline) -> Option<Clause> {
    let reviewed = baseline.deployment.pod().filter(|pod| pod.injectors.is_empty())?;
    let others = found.deployment.pod()?.other_containers.iter();
    let new = list(others.filter(|name| !reviewed.other_containers.contains(name)));
    (!new.is_empty()).then(|| format!("shares its pod with {new}, which the review did not see"))
}
