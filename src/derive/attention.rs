//! How much of a reviewer's attention an item deserves for what it is, whatever has been said of it.

use super::{Basis, Inputs, Item, ItemId, Storage};
use crate::catalog::Capability;
use crate::evidence::alarms::is_public;
use crate::posture::{Host, RiskLevel};

/// From the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Attention {
    /// One at a time, with a reason.
    Look,
    Decide,
    /// May be accepted in bulk.
    Routine,
}

impl Item {
    pub fn attention(&self) -> Attention {
        let is_routine = match &self.id {
            _ if !self.alarms.is_empty()
                || self.risk == RiskLevel::High
                || self.conflict.is_some() =>
            {
                return Attention::Look;
            }
            ItemId::Path(_) => {
                let is_scratch =
                    self.path().is_some_and(|(_, grant)| grant.storage == Storage::Scratch);
                self.risk == RiskLevel::Low && (is_scratch || self.basis != Basis::Assumed)
            }
            _ if self.basis == Basis::Assumed => false,
            ItemId::Allowlist | ItemId::Margin => true,
            ItemId::Behavior(_) => self.risk == RiskLevel::Low,
            // Each of the others bypasses a permission check, changes user or reaches the host.
            ItemId::Capability(capability) => *capability == Capability::NetBindService,
            ItemId::Host(_) | ItemId::Lookup(_) => self.is_declared_peer,
            ItemId::Call(_)
            | ItemId::NewPrivileges
            | ItemId::Unrecorded(_)
            | ItemId::Gap(_)
            | ItemId::Alarm(_)
            | ItemId::SignOff => false,
        };
        if is_routine { Attention::Routine } else { Attention::Decide }
    }
}

/// Marks the hosts that the deployment itself sets beside the workload.
pub fn mark_declared_peers(items: &mut [Item], inputs: &Inputs<'_>) {
    let baseline = inputs.baseline;
    let is_service =
        |host: &Host| matches!(host, Host::Name(name) if baseline.services.contains(name));
    for item in items {
        item.is_declared_peer |= match (&item.id, item.host()) {
            (ItemId::Lookup(name), _) => is_service(name),
            (_, Some((_, grant))) if grant.leads_further => false,
            (_, Some((to, grant))) if grant.is_resolver => {
                to.host.single_address().is_some_and(|address| {
                    address.is_loopback()
                        || baseline.resolvers().any(|declared| declared == address)
                })
            }
            (_, Some((to, grant))) => {
                is_service(&to.host) && !grant.addresses.iter().copied().any(is_public)
            }
            _ => false,
        };
    }
}

/// The one act that several items of a workload stand for, in words.
pub fn joint_act(item: &Item, all: &[Item]) -> Option<String> {
    use Capability::{Setgid, Setuid};
    let privileged = || all.iter().take_while(|other| other.id < ItemId::NewPrivileges);
    // A capability that is used through one call alone, as SYS_CHROOT is.
    let only_call = |capability: &Item| {
        let mut calls = capability.by.iter().map(|cause| cause.citation.as_ref()?.call);
        let first = calls.next()?.filter(|first| calls.all(|other| other == Some(*first)))?;
        matches!(capability.id, ItemId::Capability(_)).then_some(first)
    };
    let has = |id: ItemId| privileged().any(|other| other.id == id);
    let only_drops = |id: ItemId| {
        let is_a_drop = |cause: &String| {
            ["change-user", "change-group", "set-groups"].contains(&cause.as_str())
        };
        privileged().any(|other| other.id == id && other.causes.iter().all(is_a_drop))
    };
    match item.id {
        ItemId::Capability(Setuid | Setgid) => [Setuid, Setgid]
            .map(ItemId::Capability)
            .into_iter()
            .all(only_drops)
            .then(|| "drop to a user".into()),
        ItemId::Capability(_) => {
            only_call(item).filter(|call| has(ItemId::Call(*call))).map(|call| call.to_string())
        }
        ItemId::Host(_) if matches!(&item.alarms[..], [alarm] if alarm.rule.is_about_sweeps()) => {
            Some("sweep the network".into())
        }
        ItemId::Call(call) => {
            privileged().any(|other| only_call(other) == Some(call)).then(|| call.to_string())
        }
        _ => None,
    }
}
