//! From the granted items to the posture that they make.

use std::collections::{BTreeMap, BTreeSet};

use super::{HostGrant, Item, ItemId, PathGrant, Proposal, Storage};
use crate::baseline::Baseline;
use crate::catalog::{Arch, CapabilitySet, Syscall, enosys_fallbacks};
use crate::posture::{
    AbsPath, Action, ArgumentSet, Clause, Destination, Egress, Filesystem, FilterRule, Host,
    Posture, Seccomp,
};

/// The items that a profile grants.
#[derive(Clone, Debug)]
pub struct Granted<'a>(Vec<&'a Item>);

impl<'a> Granted<'a> {
    pub fn new(items: Vec<&'a Item>) -> Self {
        Self(items)
    }

    pub fn items(&self) -> impl Iterator<Item = &'a Item> + '_ {
        self.0.iter().copied()
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&'a Destination, &'a HostGrant)> + '_ {
        self.items().filter_map(Item::host)
    }

    /// The names that only resolve.
    pub fn lookups(&self) -> impl Iterator<Item = (&'a Host, &'a Item)> + '_ {
        self.items().filter_map(|item| match &item.id {
            ItemId::Lookup(name) => Some((name, item)),
            _ => None,
        })
    }

    /// Whether a lookup of this name is answered where the target holds lookups to the granted names.
    pub fn resolves(&self, name: &Host, proposal: &Proposal) -> bool {
        let mut names = self.hosts().map(|(to, _)| &to.host).chain(self.lookups().map(|one| one.0));
        self.resolves_any(proposal)
            || names.any(|granted| !matches!(granted, Host::Network(_)) && granted.covers(name))
    }

    /// A resolver would be of no use without a name, and the evidence shows none. Rejecting every name is
    /// another matter: then none resolves.
    pub fn resolves_any(&self, proposal: &Proposal) -> bool {
        self.hosts().any(|(_, grant)| grant.is_resolver)
            && !proposal.items.iter().any(Item::has_name)
    }

    pub fn no_new_privileges(&self) -> bool {
        !self.items().any(|item| item.id == ItemId::NewPrivileges)
    }

    /// The granted paths that need their own mount. A nested mount breaks renames, so a path inside another
    /// grant gets one only if its storage or baseline mount requires it, or a read-only path lies between.
    pub fn mount_points(
        &self,
        baseline: &Baseline,
    ) -> BTreeMap<&'a AbsPath, (&'a Item, &'a PathGrant)> {
        let all: BTreeMap<&str, _> = self
            .items()
            .filter_map(|item| {
                item.path().map(|(path, grant)| (path.as_str(), (path, item, grant)))
            })
            .collect();
        let readonly = &baseline.posture.filesystem.readonly_paths;
        let needs_mount = |path: &AbsPath, grant: &PathGrant| {
            for above in path.ancestors() {
                match all.get(above).filter(|_| above != path.as_str()) {
                    Some((outer, _, outer_grant)) => {
                        let outlives_outer = grant.storage == Storage::Data
                            && (outer_grant.storage == Storage::Scratch || outer.is_root());
                        return outlives_outer || grant.mount != outer_grant.mount;
                    }
                    None if readonly.contains(above) => return true,
                    None => {}
                }
            }
            true
        };
        all.values()
            .filter(|(path, _, grant)| needs_mount(path, grant))
            .map(|(path, item, grant)| (*path, (*item, *grant)))
            .collect()
    }

    pub fn posture(&self, baseline: &Baseline, arch: Arch) -> Posture {
        let capability = |item: &Item| {
            if let ItemId::Capability(capability) = item.id { Some(capability) } else { None }
        };
        Posture {
            seccomp: self.seccomp(&baseline.posture.seccomp, arch),
            capabilities: self.items().filter_map(capability).collect::<CapabilitySet>(),
            egress: Egress::only(self.hosts().flat_map(|(_, grant)| grant.reach.iter().cloned())),
            filesystem: self.filesystem(baseline),
        }
    }

    /// A refused call gets the answer that the baseline gives it, where that is an error or a kill.
    fn seccomp(&self, floor: &Seccomp, arch: Arch) -> Seccomp {
        let keeps_default = floor.default.is_fatal() || matches!(floor.default, Action::Errno(1..));
        let mut filter = Seccomp::new(if keeps_default { floor.default } else { Action::EPERM });
        let mut allowed: BTreeMap<Syscall, ArgumentSet> = BTreeMap::new();
        for (call, grant) in self.items().flat_map(Item::calls) {
            allowed
                .entry(call)
                .and_modify(|known| {
                    if *known != grant.arguments {
                        *known = known.union(&grant.arguments);
                    }
                })
                .or_insert_with(|| grant.arguments.clone());
        }
        for (call, arguments) in &allowed {
            filter.allow(*call, arguments);
        }
        for (call, _) in enosys_fallbacks(arch).filter(|(call, _)| !allowed.contains_key(call)) {
            // Where the baseline kills on this call, answer ENOSYS only if the workload
            // is known to fall back.
            if !kills(floor, call) || call.name() == "clone3" || self.falls_back_from(call) {
                filter.add(call, FilterRule::always(Action::ENOSYS));
            }
        }
        for (call, rule) in floor.rules().filter(|(call, _)| call.exists_on(arch)) {
            if rule.action != filter.default {
                keep_refusal(&mut filter, call, rule, allowed.get(&call));
            }
        }
        filter
    }

    fn falls_back_from(&self, call: Syscall) -> bool {
        self.items().any(|item| item.redirected.contains(&call))
    }

    pub fn filesystem(&self, baseline: &Baseline) -> Filesystem {
        let writable_paths: BTreeSet<_> =
            self.mount_points(baseline).into_keys().cloned().collect();
        let is_inside_a_grant = |path: &&AbsPath| {
            !writable_paths.contains(*path)
                && path.ancestors().any(|above| writable_paths.contains(above))
        };
        let readonly_paths = baseline
            .posture
            .filesystem
            .readonly_paths
            .iter()
            .filter(is_inside_a_grant)
            .cloned()
            .collect();
        Filesystem { readonly: !writable_paths.contains("/"), writable_paths, readonly_paths }
    }
}

fn kills(floor: &Seccomp, call: Syscall) -> bool {
    let action = floor.rules_for(call).first().map_or(floor.default, |rule| rule.action);
    floor.allowed(call).is_empty() && action.is_fatal()
}

/// Repeats a rule of the baseline that kills, or that gives a whole call an error of its own: the
/// workload copes with that error today, and may not with another.
fn keep_refusal(
    filter: &mut Seccomp,
    call: Syscall,
    rule: FilterRule,
    granted: Option<&ArgumentSet>,
) {
    let is_own_error = matches!(rule.action, Action::Errno(_)) && rule.when == Clause::ALWAYS;
    match granted {
        None if rule.action.is_fatal() || is_own_error => filter.add(call, rule),
        Some(granted) if rule.action.is_fatal() => {
            let killed = ArgumentSet::from_iter([rule.when]);
            let overlaps = !granted.intersect(&killed).is_empty();
            let rest = if overlaps { killed.minus(granted) } else { killed };
            for when in rest.clauses().iter().filter(|when| **when != Clause::ALWAYS) {
                filter.add(call, FilterRule { when: *when, ..rule });
            }
        }
        _ => {}
    }
}
