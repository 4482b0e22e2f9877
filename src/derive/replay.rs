//! What a profile would block in evidence that it was not made from.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use strum::IntoEnumIterator;

use super::capabilities::{Need, needs};
use super::paths::{mounted_files, moves_to};
use super::phrases::short_list;
use super::seccomp::limits::{describe_arguments, ordinary_filter, without_raw_sockets};
use super::seccomp::needs;
use super::seccomp::needs::CallNeed;
use super::{Granted, ItemId, Proposal, Storage};
use crate::catalog::{CapabilitySet, Syscall, always_falls_back, enosys_fallbacks};
use crate::evidence::{Behavior, Citation, Sightings, SourceKind};
use crate::posture::{
    AbsPath, Action, ArgumentSet, Axis, Destination, Egress, Filesystem, Host, PortRange, Posture,
    Seccomp,
};

#[derive(Clone, Debug)]
pub struct Blocked {
    /// The grant that would let it through.
    pub id: ItemId,
    pub what: String,
    /// False where the evidence cannot tell whether the act needs the grant.
    pub is_certain: bool,
    pub seen: Sightings,
}

#[derive(Debug, Default)]
pub struct Replay {
    pub blocked: Vec<Blocked>,
    /// Whether the evidence is of the workload at all.
    pub has_record: bool,
    /// The axes on which the evidence might not have shown a refusal.
    pub unjudged: BTreeSet<Axis>,
    /// Whether it should have shown one of those. A log is partial by nature.
    pub is_incomplete: bool,
    /// Mounts that the profile closes, and whose writes the evidence does not show.
    pub unseen_mounts: Vec<AbsPath>,
    /// Data paths that get a new volume, which lacks what a container has written there.
    pub left_behind: Vec<AbsPath>,
}

impl Replay {
    pub fn certain(&self) -> impl Iterator<Item = &Blocked> {
        self.blocked.iter().filter(|one| one.is_certain)
    }

    /// A filter logged these, so to pass them over could break the workload.
    pub fn doubtful_calls(&self) -> impl Iterator<Item = &Blocked> {
        self.blocked.iter().filter(|one| !one.is_certain && matches!(one.id, ItemId::Call(_)))
    }

    pub fn clear_axes(&self) -> Vec<Axis> {
        Axis::iter().filter(|axis| !self.unjudged.contains(axis)).collect()
    }

    pub fn passes(&self) -> bool {
        self.has_record && !self.is_incomplete && self.certain().next().is_none()
    }

    fn of(blocked: Vec<Blocked>, behavior: &Behavior, filesystem: &Filesystem) -> Self {
        let sight = &behavior.sight;
        let has_trace = behavior.sources.iter().any(|source| source.kind == SourceKind::Trace);
        let is_closed = |mount: &&AbsPath| {
            !filesystem.allows(mount)
                && !filesystem.writable_paths.iter().any(|path| path.is_within(mount))
        };
        let mut replay = Self {
            has_record: sight.has_replica
                || !(sight.watched.is_empty() && behavior.settled.is_empty() && blocked.is_empty())
                || !behavior.calls.is_empty(),
            unseen_mounts: sight.unseen_mounts.iter().filter(is_closed).cloned().collect(),
            blocked,
            ..Self::default()
        };
        let damaged = behavior.gaps.iter().filter(|_| has_trace).flat_map(|gap| &gap.unsettles);
        let unread = sight.blind_spots.iter().filter(|spot| spot.is_unread).map(|spot| &spot.axis);
        let in_doubt = replay.doubtful_calls().next().map(|_| &Axis::Seccomp);
        let missed = BTreeSet::from_iter(damaged.chain(unread).chain(in_doubt));
        let is_watched = |axis: &Axis| {
            sight.watched.contains(axis) && sight.blind_spots.iter().all(|spot| spot.axis != *axis)
        };
        let is_judged = |axis: &Axis| {
            !missed.contains(axis) && (behavior.settled.contains(axis) || is_watched(axis))
        };
        replay.unjudged = Axis::iter().filter(|axis| !is_judged(axis)).collect();
        replay.is_incomplete = !missed.is_empty();
        replay
    }
}

pub fn replay(behavior: &Behavior, proposal: &Proposal, granted: &Granted<'_>) -> Replay {
    let posture = granted.posture(&proposal.baseline, proposal.arch);
    let mut blocked = calls(behavior, proposal, &posture.seccomp);
    blocked.extend(logged_calls(behavior, proposal, &posture.seccomp));
    blocked.extend(acts(behavior, proposal, posture.capabilities));
    for (program, seen) in behavior.privilege_gains.iter().filter(|_| granted.no_new_privileges()) {
        let what = format!("{program} gains privileges on exec");
        blocked.push(certain(ItemId::NewPrivileges, what, seen));
    }
    blocked.extend(contacts(behavior, granted));
    for (name, seen) in behavior.lookups.iter().filter(|one| !granted.resolves(one.0, proposal)) {
        let id = ItemId::Lookup(name.clone());
        blocked.push(certain(id.clone(), id.label(), seen));
    }
    blocked.extend(writes(behavior, proposal, &posture));
    blocked.extend(uses_of_scratch(behavior, proposal, granted));
    blocked.sort_by(|a, b| (&a.id, !a.is_certain).cmp(&(&b.id, !b.is_certain)));
    blocked.dedup_by(|later, first| later.id == first.id && !matches!(first.id, ItemId::Call(_)));
    blocked.iter_mut().for_each(super::secrets::hide_in_blocked);
    Replay {
        left_behind: left_behind(behavior, proposal, granted),
        ..Replay::of(blocked, behavior, &posture.filesystem)
    }
}

fn left_behind(behavior: &Behavior, proposal: &Proposal, granted: &Granted<'_>) -> Vec<AbsPath> {
    let files = &behavior.sight.layer_files;
    let mounts = granted.mount_points(&proposal.baseline).into_iter();
    mounts
        .filter(|(_, (_, grant))| grant.storage == Storage::Data && grant.mount.is_none())
        .filter(|(path, _)| !path.is_root())
        .filter(|(path, _)| files.iter().any(|file| file != *path && file.is_within(path)))
        .map(|(path, _)| path.clone())
        .collect()
}

fn certain(id: ItemId, what: String, seen: &Sightings) -> Blocked {
    Blocked { id, what, is_certain: true, seen: seen.clone() }
}

fn acts(behavior: &Behavior, proposal: &Proposal, kept: CapabilitySet) -> Vec<Blocked> {
    let is_refused = |Need { act, .. }: &Need<'_>| {
        !kept.contains(act.capability) && act.substitute().is_none_or(|other| !kept.contains(other))
    };
    let blocked = |Need { act, capability, .. }| Blocked {
        is_certain: act.doubt.is_none(),
        ..certain(ItemId::Capability(capability), act.what.clone(), &act.seen)
    };
    needs(behavior, &proposal.baseline).into_iter().filter(is_refused).map(blocked).collect()
}

fn calls(behavior: &Behavior, proposal: &Proposal, filter: &Seccomp) -> Vec<Blocked> {
    let fallbacks: BTreeMap<_, _> = enosys_fallbacks(proposal.arch).collect();
    let is_allowed = |call: &Syscall| !filter.allowed(*call).is_empty();
    let falls_back = |CallNeed { call, grant, .. }: &CallNeed| {
        filter.rules_for(*call).first().is_some_and(|rule| rule.action == Action::ENOSYS)
            && fallbacks.get(call).is_some_and(|instead| instead.iter().all(is_allowed))
            && (always_falls_back(*call) || !grant.seen.succeeded)
    };
    let mut blocked = Vec::new();
    for need in needs::observed(behavior, &ordinary_filter(proposal.arch)) {
        if passes(&need, filter) || falls_back(&need) {
            continue;
        }
        let CallNeed { call, grant, .. } = need;
        let what = match describe_arguments(call, &grant.arguments) {
            Some(limits) if is_allowed(&call) => format!("the call {call} ({limits})"),
            _ => format!("the call {call}"),
        };
        blocked.push(certain(ItemId::Call(call), what, &grant.seen));
    }
    for (call, seen) in &behavior.powerful_uses {
        if let Some(limits) =
            describe_arguments(*call, &filter.allowed(*call)).filter(|_| is_allowed(call))
        {
            let what = format!("the call {call}, beyond its limit to {limits}");
            blocked.push(certain(ItemId::Call(*call), what, seen));
        }
    }
    blocked
}

/// A filter's record has no arguments, and may not say whose call it was.
fn logged_calls(behavior: &Behavior, proposal: &Proposal, filter: &Seccomp) -> Vec<Blocked> {
    let doubt = |entry: Blocked, why: &str| Blocked {
        is_certain: false,
        what: format!("{}{why}", entry.what),
        ..entry
    };
    let sight = &behavior.sight;
    let strays = Behavior { calls: sight.stray_calls.clone(), ..Behavior::default() };
    let strays = calls(&strays, proposal, filter).into_iter().map(|entry| {
        let by = BTreeSet::from_iter(entry.seen.citations.iter().map(|cited| &cited.subject));
        let why = format!(
            " by {}, which has ended; if that was not this workload, restart it and collect again",
            short_list(by)
        );
        doubt(entry, &why)
    });
    let is_limited = |call: Syscall| {
        let allowed = filter.allowed(call);
        !allowed.is_empty() && !ArgumentSet::any().within(&allowed)
    };
    let logged = behavior.calls.iter().chain(&sight.stray_calls);
    let is_of_a_log = sight.watched.contains(&Axis::Seccomp) || sight.has_replica;
    let limited = logged.filter(|(call, _)| {
        is_of_a_log && !behavior.settled.contains(&Axis::Seccomp) && is_limited(**call)
    });
    let limited = limited.map(|(call, seen)| {
        let why = " was logged, and only a trace shows whether the profile allows its arguments";
        doubt(certain(ItemId::Call(*call), format!("the call {call}"), seen), why)
    });
    strays.chain(limited).collect()
}

fn passes(need: &CallNeed, filter: &Seccomp) -> bool {
    let shared = need.grant.arguments.intersect(&filter.allowed(need.call));
    // A grant of raw sockets does nothing for an ordinary socket of their family.
    let is_ordinary_socket = need.call.name() == "socket" && !need.is_sensitive;
    !(if is_ordinary_socket { without_raw_sockets(&shared) } else { shared }).is_empty()
}

/// A host passes by name or, where this recording holds no DNS answer, by an address that the name had before.
fn contacts(behavior: &Behavior, granted: &Granted<'_>) -> Vec<Blocked> {
    let (mut enforced, mut known) = (BTreeSet::new(), BTreeSet::new());
    for (host, grant) in granted.hosts() {
        enforced.extend(grant.reach.iter().cloned());
        known.insert(host.clone());
        known.extend(grant.addresses.iter().map(|address| host.with_host(Host::address(*address))));
    }
    known.extend(enforced.iter().cloned());
    let (enforced, known) = (Egress::only(enforced), Egress::only(known));
    let (enforced, known) = (enforced.index(), known.index());
    let mut blocked = Vec::new();
    for (destination, contact) in &behavior.egress {
        let at = |address: &_| -> Destination { destination.with_host(Host::address(*address)) };
        let passes_by_address = !contact.addresses.is_empty()
            && contact.addresses.iter().all(|address| enforced.allows(&at(address)));
        // A range stands for the ports that a server picked, and only those must pass.
        let passes = |peer: Option<SocketAddr>| {
            let ports = peer.map(|peer| PortRange::one(peer.port()));
            ports.is_some() && known.allows(&Destination { ports, ..destination.clone() })
        };
        let cited = &contact.seen.citations;
        let passes_by_port = !cited.is_empty() && cited.iter().map(Citation::peer).all(passes);
        if !known.allows(destination) && !passes_by_address && !passes_by_port {
            let what = format!("traffic to {destination}");
            blocked.push(certain(ItemId::Host(destination.clone()), what, &contact.seen));
        }
    }
    blocked
}

/// A new scratch mount starts empty, and runs no code unless the profile's own evidence loaded some.
fn uses_of_scratch(
    behavior: &Behavior,
    proposal: &Proposal,
    granted: &Granted<'_>,
) -> Vec<Blocked> {
    let mounts = granted.mount_points(&proposal.baseline);
    let scratch_at = |file: &AbsPath| {
        let holder = file.ancestors().find_map(|above| mounts.get_key_value(&file.join(above)));
        let (path, (_, grant)) = holder?;
        (grant.storage == Storage::Scratch && grant.mount.is_none()).then_some((*path, *grant))
    };
    let mut blocked = Vec::new();
    for writes in behavior.writes.values() {
        let mut doubt = |path: &AbsPath, what| {
            let id = ItemId::Path(path.clone());
            blocked.push(Blocked { is_certain: false, ..certain(id, what, &writes.seen) });
        };
        if let Some(file) = &writes.shipped_file
            && let Some((path, _)) = scratch_at(file)
        {
            doubt(
                path,
                format!("it uses {file}, which was there before, and scratch starts empty"),
            );
        } else if let Some(file) = &writes.loaded_file
            && let Some((path, grant)) = scratch_at(file)
            && !grant.is_loaded_from
        {
            doubt(path, format!("it loads {file}, and the exports mount that path noexec"));
        }
    }
    blocked
}

fn writes(behavior: &Behavior, proposal: &Proposal, posture: &Posture) -> Vec<Blocked> {
    let filesystem = &posture.filesystem;
    let mount_of =
        |path: &AbsPath| path.ancestors().find_map(|above| filesystem.writable_paths.get(above));
    let mut blocked = Vec::new();
    for (directory, writes) in &behavior.writes {
        let id = || ItemId::Path(directory.clone());
        let targets = mounted_files::targets(directory, writes, &proposal.baseline);
        let written = targets.iter().filter(|target| !writes.only_spans || *target != directory);
        let (allowed, refused): (Vec<_>, Vec<_>) =
            written.partition(|target| filesystem.allows(target));
        if !refused.is_empty() {
            let seen = if allowed.is_empty() {
                writes.seen.clone()
            } else {
                writes.seen.only(|cited| cited.path().is_none_or(|file| !filesystem.allows(&file)))
            };
            blocked.push(certain(id(), format!("writing {}", short_list(refused)), &seen));
        }
        let moves = writes.spanning_move.iter().chain(&writes.copied_move);
        for ends @ (from, to) in moves.filter(|(from, to)| mount_of(from) != mount_of(to)) {
            let can_copy = writes.copied_move.as_ref() == Some(ends);
            let unless =
                if can_copy { ", fails with EXDEV, and the program may copy instead" } else { "" };
            let what = format!("moving {from} to {to}, across two mounts{unless}");
            blocked.push(Blocked {
                is_certain: !can_copy,
                ..certain(id(), what, &moves_to(to, &writes.seen))
            });
        }
    }
    blocked
}
