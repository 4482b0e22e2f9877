//! The NetworkPolicy of the `kubernetes` format.

use serde_json::{Value, json};

use super::pod::{DNS_NAMESPACE, NAMESPACE_LABEL, Target, adds_cluster_dns, host_rules, object};
use crate::derive::HostGrant;
use crate::export::common::addresses;
use crate::export::common::notes::Limits;
use crate::export::common::yaml_writer::Node;
use crate::posture::{Destination, EgressIndex, Protocol};
use crate::review::Profile;

const KIND: &str = "NetworkPolicy";

pub fn document(profile: &Profile<'_>, target: &Target, limits: &mut Limits) -> String {
    target.add_policy_limits(profile, KIND, limits);
    let baseline = &profile.proposal.baseline;
    let floor = baseline.deployment.pod.as_ref().map(|_| baseline.posture.egress.index());
    let mut rules =
        host_rules(profile, |reach, grant| rule(floor.as_ref(), target, reach, grant, limits));
    if adds_cluster_dns(profile) {
        // By namespace alone: the DNS pods' labels differ between clusters.
        let dns = json!({
            "to": [{"namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: DNS_NAMESPACE}}}],
            "ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}],
        });
        rules
            .push(Node::from(dns).because("The cluster's DNS, since the workload looks up names."));
        limits.add(format!("Port 53 of every pod in {DNS_NAMESPACE} is open too, for the cluster's DNS, which answers for any name."));
    }
    let spec = Node::map([
        ("podSelector", json!({"matchLabels": target.pod.labels}).into()),
        ("policyTypes", json!(["Egress"]).into()),
        ("egress", Node::list(rules)),
    ]);
    object("networking.k8s.io/v1", KIND, target.own_metadata(&target.policy_name()), spec)
}

/// None where it would have no peers: an empty `to` means every destination.
fn rule(
    floor: Option<&EgressIndex<'_>>,
    target: &Target,
    reach: &Destination,
    grant: &HostGrant,
    limits: &mut Limits,
) -> Option<Value> {
    if reach.protocol == Some(Protocol::Icmp) {
        limits.add(format!(
            "A NetworkPolicy cannot name ICMP, so this does NOT let the workload reach {reach}."
        ));
        return None;
    }
    let own_peer = target
        .peer(reach)
        .filter(|peer| peer.get("podSelector").or(peer.get("namespaceSelector")).is_some());
    let peers: Vec<_> = match own_peer {
        Some(peer) => vec![peer.clone()],
        None => {
            let networks = addresses::networks(reach, grant, floor);
            addresses::declare(reach, &networks, "A NetworkPolicy", limits);
            // No policy can block loopback.
            let routed = networks.iter().filter(|network| !network.addr().is_loopback());
            routed.map(|network| json!({"ipBlock": {"cidr": network.to_string()}})).collect()
        }
    };
    let mut rule = json!({"to": (!peers.is_empty()).then_some(peers)?});
    if reach.ports.is_some() || reach.protocol.is_some() {
        let protocols =
            reach.protocol.map_or(vec![Protocol::Tcp, Protocol::Udp], |protocol| vec![protocol]);
        rule["ports"] = protocols.into_iter().map(|protocol| port(reach, protocol)).collect();
    }
    Some(rule)
}

fn port(reach: &Destination, protocol: Protocol) -> Value {
    let mut port = json!({"protocol": protocol.to_string().to_uppercase()});
    if let Some(ports) = reach.ports {
        port["port"] = ports.first.into();
        if ports.last != ports.first {
            port["endPort"] = ports.last.into();
        }
    }
    port
}
