//! Which capability each privileged act calls for.

use crate::baseline::Baseline;
use crate::catalog::{Capability, CapabilitySet};
use crate::derive::Policy;
use crate::evidence::{Behavior, PrivilegedAct};
use crate::input::Edition;

pub struct Need<'a> {
    pub capability: Capability,
    /// The name of the rule, for review files.
    pub cause: &'static str,
    pub act: &'a PrivilegedAct,
}

pub fn under<'a>(policy: Policy, behavior: &'a Behavior, baseline: &Baseline) -> Vec<Need<'a>> {
    if policy.applies(Edition::Second) {
        return checked(behavior, baseline);
    }
    let released = behavior.privileged_acts.iter().filter_map(|act| {
        let (capability, cause) = act.in_first_edition()?;
        Some(Need { capability, cause, act })
    });
    released.collect()
}

/// The needs under the rules of every edition, counting the baseline's ambient capabilities.
/// If either of two capabilities would do, it prefers one that the workload already has or needs anyway.
pub fn checked<'a>(behavior: &'a Behavior, baseline: &Baseline) -> Vec<Need<'a>> {
    let (allowed, ambient) = (baseline.posture.capabilities, baseline.ambient_capabilities);
    let is_ambient = |act: &&PrivilegedAct| {
        ambient.contains(act.capability)
            || act.substitute().is_some_and(|other| ambient.contains(other))
    };
    // A user other than root holds only its ambient set.
    let is_root = behavior.user.or(baseline.user.uid) == Some(0);
    let held = (behavior.privileged_acts.iter())
        .map(|act| (act, if is_ambient(&act) && !is_root { ambient } else { allowed }));
    let acts: Vec<_> = held
        .chain(behavior.ambient_acts.iter().filter(is_ambient).map(|act| (act, ambient)))
        .filter(|(act, _)| !act.is_needless())
        .collect();
    let proven = acts.iter().filter(|(act, _)| act.doubt.is_none() && act.substitute().is_none());
    let needed_anyway: CapabilitySet = proven.map(|(act, _)| act.capability).collect();
    let need = |(act, available): (&'a PrivilegedAct, CapabilitySet)| {
        let is_better = |other: &Capability| {
            let saves_one =
                needed_anyway.contains(*other) && !needed_anyway.contains(act.capability);
            available.contains(*other) && (saves_one || !available.contains(act.capability))
        };
        let capability = act.substitute().filter(is_better).unwrap_or(act.capability);
        // Keep version 1's rule name for the same capability, so that changing the version does
        // not reopen the item.
        let released = act.in_first_edition().filter(|(old, _)| *old == capability);
        Need { capability, cause: released.map_or(act.rule, |(_, rule)| rule), act }
    };
    acts.into_iter().map(need).collect()
}
