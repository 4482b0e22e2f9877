//! The NetworkPolicy of the `kubernetes` format.

use serde_json::{Value, json};

use super::pod::{Controller, object};
use super::policy::{self, PolicyRule};
use crate::baseline::Peer;
use crate::derive::enforcement::Enforcer;
use crate::export::limits::Limits;
use crate::export::yaml_writer::Node;
use crate::platform::kubernetes::enforce::{Ports, Route, To, policy_kind, policy_name};
use crate::posture::{Host, Protocol};
use crate::review::Profile;

pub fn document(profile: &Profile<'_>, workload: &Controller, limits: &mut Limits) -> String {
    let plan = policy::plan(Enforcer::KUBERNETES, profile, workload, limits);
    limits.add("A NetworkPolicy binds only where the cluster's network plugin enforces policies.");
    let rules = policy::rules(profile, &plan, |rule| self::rule(rule).into_iter().collect());
    let spec = Node::map([
        ("podSelector", policy::selector(&workload.pod.selector).into()),
        ("policyTypes", json!(["Egress"]).into()),
        ("egress", Node::list(rules)),
    ]);
    let metadata = workload.own_metadata(&policy_name(&profile.proposal.baseline, &workload.name));
    object("networking.k8s.io/v1", policy_kind(Enforcer::KUBERNETES), metadata, spec)
}

/// None where it would have no peers: an empty `to` means every destination.
fn rule(rule: &PolicyRule<'_>) -> Option<Value> {
    let peer = match rule.to {
        To::Host(Host::Network(network)) => json!({"ipBlock": {"cidr": network.to_string()}}),
        To::Peer(Peer::Pods { namespaces, pods }) => {
            let namespaces = namespaces.iter().map(|one| ("namespaceSelector", one));
            let is_needed = !pods.0.is_empty() || namespaces.len() == 0;
            let selectors = namespaces.chain(is_needed.then_some(("podSelector", pods)));
            selectors.map(|(key, selector)| (key, policy::selector(selector))).collect()
        }
        To::Host(_) | To::Peer(Peer::Cilium { .. }) => return None,
    };
    let mut written = json!({"to": [peer]});
    if rule.routes.iter().all(|route| route.ports.is_some() || route.protocol.is_some()) {
        written["ports"] = rule.routes.iter().flat_map(|route| ports(route)).collect();
    }
    Some(written)
}

fn ports(route: &Route) -> Vec<Value> {
    let port = |protocol: Protocol| {
        let mut port = json!({"protocol": protocol.to_string().to_uppercase()});
        match &route.ports {
            None => {}
            Some(Ports::Named(name)) => port["port"] = name.as_str().into(),
            Some(Ports::Range(range)) => {
                port["port"] = range.first.into();
                if range.last != range.first {
                    port["endPort"] = range.last.into();
                }
            }
        }
        port
    };
    let protocols = route.protocol.map_or(vec![Protocol::Tcp, Protocol::Udp], |one| vec![one]);
    protocols.into_iter().map(port).collect()
}
