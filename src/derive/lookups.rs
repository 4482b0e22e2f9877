//! Names that must resolve, although the workload was not seen to connect to them.

use std::collections::BTreeMap;

use super::enforcement::Enforcer;
use super::{Basis, Conflict, Grant, HostGrant, Inputs, Item, ItemId};
use crate::baseline::Setting;
use crate::posture::{Axis, Egress, Host};

/// A name that one of the hosts in `others` has needs no item, unless a reviewer added one.
pub fn items(inputs: &Inputs<'_>, others: &[Item]) -> Vec<Item> {
    let named = others.iter().filter(|item| item.has_name()).filter_map(Item::host);
    let named: Vec<_> = named.map(|(destination, _)| &destination.host).collect();
    let mut items = BTreeMap::new();
    for (name, seen) in &inputs.behavior.lookups {
        if named.iter().all(|host| !host.covers(name)) {
            let reason = format!("it looks up {name}, and was not seen to connect there");
            let mut item =
                Item { basis: Basis::Observed, reason, seen: seen.clone(), ..blank(name, inputs) };
            item.distrust_mixed_output();
            items.insert(name, item);
        }
    }
    for (id, reason) in inputs.documented {
        if let ItemId::Lookup(name) = id {
            items.entry(name).or_insert_with(|| blank(name, inputs)).document(reason);
        }
    }
    items.into_values().collect()
}

fn blank(name: &Host, inputs: &Inputs<'_>) -> Item {
    let baseline = inputs.baseline;
    let conflict = match baseline.posture.egress {
        Egress::None => {
            Some(Conflict::Baseline(baseline.origin(&Setting::Axis(Axis::Egress)).clone()))
        }
        _ => inputs.threat.forbids_egress.clone().map(Conflict::Threat),
    };
    Item {
        attacker_gain: format!("signal to the nameservers of {name} by asking for it"),
        avoid: "take the name out of the workload's settings".into(),
        breaks: format!("{name} does not resolve, and a program that checks it as it starts fails"),
        cautions: vec![
            "No port is open for it. If the workload may connect there later, add it as a host."
                .into(),
        ],
        conflict,
        ..Item::new(ItemId::Lookup(name.clone()), Grant::Plain, Basis::Assumed, "")
    }
}

/// A resolver carries data out only where nothing holds it to the granted names.
pub fn caution_of_open_resolvers(items: &mut [Item], target: Enforcer) {
    let why = match items.iter().any(Item::has_name) {
        false => "No name is known".to_string(),
        true if target.has_own_firewall => return,
        true => format!("The target, {target}, cannot hold it to the approved names"),
    };
    for item in items {
        let (ItemId::Host(resolver), Grant::Host(grant @ HostGrant { is_resolver: true, .. })) =
            (&item.id, &mut item.grant)
        else {
            continue;
        };
        grant.leads_further = true;
        item.attacker_gain = format!("carry data out in lookups of any name at {}", resolver.host);
        item.cautions.push(format!("{why}, so every name resolves."));
    }
}
