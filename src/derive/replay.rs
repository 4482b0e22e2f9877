//! What a profile would block in evidence that it was not made from.

use std::collections::BTreeMap;

use super::call_limits::{describe_arguments, ordinary_filter};
use super::phrases::short_list;
use super::{Granted, ItemId, Proposal, call_needs};
use crate::catalog::{always_falls_back, enosys_fallbacks};
use crate::evidence::{Behavior, Contact, Sightings};
use crate::posture::{AbsPath, Destination, Posture};

#[derive(Clone, Debug)]
pub struct Blocked {
    /// The grant that would let it through.
    pub id: ItemId,
    pub what: String,
    /// False where the evidence cannot tell whether the act needs the grant.
    pub is_certain: bool,
    pub seen: Sightings,
}

pub fn replay(behavior: &Behavior, proposal: &Proposal, granted: &Granted<'_>) -> Vec<Blocked> {
    let posture = granted.posture(&proposal.baseline, proposal.arch);
    let mut blocked = calls(behavior, proposal, &posture);
    for act in
        behavior.privileged_acts.iter().filter(|act| !posture.capabilities.contains(act.capability))
    {
        blocked.push(Blocked {
            is_certain: act.doubt.is_none(),
            ..certain(ItemId::Capability(act.capability), act.what.clone(), &act.seen)
        });
    }
    for (program, seen) in behavior.privilege_gains.iter().filter(|_| granted.no_new_privileges()) {
        blocked.push(certain(
            ItemId::NewPrivileges,
            format!("{program} gains privileges on exec"),
            seen,
        ));
    }
    for (destination, contact) in behavior
        .egress
        .iter()
        .filter(|(destination, contact)| !reaches(destination, contact, granted, &posture))
    {
        blocked.push(certain(
            ItemId::Host(destination.clone()),
            format!("traffic to {destination}"),
            &contact.seen,
        ));
    }
    blocked.extend(writes(behavior, &posture));
    blocked.sort_by(|a, b| (&a.id, !a.is_certain).cmp(&(&b.id, !b.is_certain)));
    blocked.dedup_by(|later, first| later.id == first.id && !matches!(first.id, ItemId::Call(_)));
    blocked
}

fn certain(id: ItemId, what: String, seen: &Sightings) -> Blocked {
    Blocked { id, what, is_certain: true, seen: seen.clone() }
}

fn calls(behavior: &Behavior, proposal: &Proposal, posture: &Posture) -> Vec<Blocked> {
    let filter = &posture.seccomp;
    let fallbacks: BTreeMap<_, _> = enosys_fallbacks(proposal.arch).collect();
    let falls_back = |call| {
        let gets_enosys = filter
            .rules_for(call)
            .first()
            .is_some_and(|rule| rule.action == crate::posture::Action::ENOSYS);
        gets_enosys
            && fallbacks.get(&call).is_some_and(|instead| {
                instead.iter().all(|other| !filter.allowed(*other).is_empty())
            })
    };
    (call_needs::observed(behavior, &ordinary_filter(proposal.arch)).into_iter())
        .filter(|need| {
            need.grant.arguments.intersect(&filter.allowed(need.call)).is_empty()
                && !(falls_back(need.call)
                    && (always_falls_back(need.call) || !need.grant.seen.succeeded))
        })
        .map(|need| {
            let limits = describe_arguments(need.call, &need.grant.arguments)
                .filter(|_| !filter.allowed(need.call).is_empty());
            let what = limits.map_or(format!("the call {}", need.call), |limits| {
                format!("the call {} ({limits})", need.call)
            });
            certain(ItemId::Call(need.call), what, &need.grant.seen)
        })
        .collect()
}

/// By name, or, where this recording holds no DNS answer, by an address that the name had before.
fn reaches(
    destination: &Destination,
    contact: &Contact,
    granted: &Granted<'_>,
    posture: &Posture,
) -> bool {
    let by_address = |address| {
        posture.egress.allows(&destination.with_host(crate::posture::Host::address(address)))
    };
    posture.egress.allows(destination)
        || (!contact.addresses.is_empty() && contact.addresses.iter().copied().all(by_address))
        || granted.hosts().any(|(host, grant)| {
            let is_known_address = destination
                .host
                .single_address()
                .is_some_and(|address| grant.addresses.contains(&address));
            host.covers(destination) || (host.covers_service(destination) && is_known_address)
        })
}

fn writes(behavior: &Behavior, posture: &Posture) -> Vec<Blocked> {
    let filesystem = &posture.filesystem;
    let mount_of =
        |path: &AbsPath| path.ancestors().find_map(|above| filesystem.writable_paths.get(above));
    let mut blocked = Vec::new();
    for (directory, writes) in &behavior.writes {
        let refused: Vec<_> =
            writes.targets.iter().filter(|target| !filesystem.allows(target)).collect();
        let split_move =
            writes.spanning_move.as_ref().filter(|(from, to)| mount_of(from) != mount_of(to));
        let what = match split_move {
            _ if !refused.is_empty() => format!("writing {}", short_list(refused)),
            Some((from, to)) => format!("moving {from} to {to}, across two mounts"),
            None => continue,
        };
        blocked.push(certain(ItemId::Path(directory.clone()), what, &writes.seen));
    }
    blocked
}
