//! A CiliumNetworkPolicy, the one target that can enforce host names.

use serde_json::{Value, json};

use super::pod::{DNS_NAMESPACE, Target, adds_cluster_dns, host_rules, object};
use crate::derive::HostGrant;
use crate::export::common::notes::Limits;
use crate::export::common::yaml_writer::Node;
use crate::export::{Format, Rendered, Subject};
use crate::posture::{Destination, Host, PortRange, Protocol};

const KIND: &str = "CiliumNetworkPolicy";
const NAMESPACE_LABEL: &str = "k8s:io.kubernetes.pod.namespace";

pub fn render(subject: &Subject<'_>) -> Rendered {
    let (profile, mut limits) = (subject.profile, Limits::default());
    limits.holds_only("egress", &["calls", "capabilities", "writable paths"]);
    let target = Target::new(subject, &mut limits);
    target.add_policy_limits(profile, KIND, &mut limits);
    let mut rules = host_rules(profile, |reach, grant| rule(&target, reach, grant, &mut limits));
    let has_names = profile
        .posture
        .egress
        .destinations()
        .any(|reach| matches!(reach.host, Host::Name(_) | Host::Pattern(_)));
    if adds_cluster_dns(profile) {
        let dns = json!({
            "toEndpoints": [{"matchLabels": {NAMESPACE_LABEL: DNS_NAMESPACE}}],
            "toPorts": [{"ports": [{"port": "53", "protocol": "ANY"}], "rules": dns_proxy()}],
        });
        rules.push(Node::from(dns).because(
            "The cluster's DNS, through Cilium's proxy: toFQDNs matches nothing without it.",
        ));
        limits.add(format!("Port 53 of every pod in {DNS_NAMESPACE} is open too, for the cluster's DNS, and any name may be looked up."));
    }
    if has_names {
        limits.add("Cilium admits a name's addresses, so other sites on them are reachable; names of services inside the cluster need toEndpoints instead.");
    }
    if rules.is_empty() {
        rules
            .push(Node::from(json!({})).because(
                "One empty rule denies all egress; an empty list would restrict nothing.",
            ));
    }
    let spec = Node::map([
        ("endpointSelector", json!({"matchLabels": target.pod.labels}).into()),
        ("egress", Node::list(rules)),
    ]);
    let document = object("cilium.io/v2", KIND, target.own_metadata(&target.policy_name()), spec);
    limits.above(&document, subject, &super::pod::how_to_apply(Format::Cilium))
}

/// Every name, since a narrower list would also have to cover the search domains.
fn dns_proxy() -> Value {
    json!({"dns": [{"matchPattern": "*"}]})
}

fn rule(
    target: &Target,
    reach: &Destination,
    grant: &HostGrant,
    limits: &mut Limits,
) -> Option<Value> {
    let mut rule = match &reach.host {
        Host::Name(name) => json!({"toFQDNs": [{"matchName": name}]}),
        Host::Pattern(pattern) => json!({"toFQDNs": [{"matchPattern": pattern}]}),
        // No policy can block loopback.
        Host::Network(network) if network.addr().is_loopback() => return None,
        Host::Network(network) => json!({"toCIDR": [network.to_string()]}),
        Host::Any | Host::Peers(_) => {
            let own = target.peer(reach).filter(|peer| {
                peer.as_object().is_some_and(|keys| keys.keys().all(|key| key.starts_with("to")))
            });
            if own.is_none() {
                limits.add(format!("This does NOT let the workload reach {reach}, which only the baseline's own rule can name; keep that rule."));
            }
            own?.clone()
        }
    };
    if reach.protocol == Some(Protocol::Icmp) {
        rule["icmps"] =
            json!([{"fields": [{"type": 8, "family": "IPv4"}, {"type": 128, "family": "IPv6"}]}]);
    } else if reach.ports.is_some() || reach.protocol.is_some() {
        let ports = reach.ports.unwrap_or(PortRange { first: 1, last: u16::MAX });
        let protocol =
            reach.protocol.map_or("ANY".into(), |protocol| protocol.to_string().to_uppercase());
        rule["toPorts"] =
            json!([{"ports": [{"port": ports.first.to_string(), "protocol": protocol}]}]);
        if ports.last != ports.first {
            rule["toPorts"][0]["ports"][0]["endPort"] = ports.last.into();
        } else if grant.is_resolver {
            rule["toPorts"][0]["rules"] = dns_proxy();
        }
    }
    Some(rule)
}
