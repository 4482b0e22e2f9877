//! What the policies that select a pod let it reach, and Kubernetes' own NetworkPolicy.

use std::collections::BTreeMap;

use super::selector::{NAMESPACE_LABEL, Selector};
use super::{Object, cilium};
use crate::baseline::reading::{Candidate, Reading};
use crate::baseline::{Baseline, Origin, Pod, Setting, addresses};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Axis, Destination, Egress, Host, PortRange, Protocol};

/// Each rule gives its hosts times its ports.
const MOST_DESTINATIONS: usize = 10_000;

pub const OWN_NAMESPACE: &str = "its namespace";

/// Ports and protocol; none means all.
pub type Service = (Option<PortRange>, Option<Protocol>);

/// What the policies add up to.
pub struct Reach<'a> {
    pub baseline: &'a mut Baseline,
    pub peers: BTreeMap<String, serde_json::Value>,
    /// The first policy that takes away the pod's open egress.
    pub closed_at: Option<Origin>,
    pub allowed: Vec<(Destination, Origin)>,
    pub denied: Vec<(Destination, Origin)>,
}

/// A policy has one, or in Cilium several.
fn specs(policy: &Object) -> Result<Vec<(Selector, Node)>> {
    let mut specs = policy.root.get("specs").items()?;
    specs.extend(Some(policy.root.get("spec")).filter(|spec| !spec.is_null() || specs.is_empty()));
    let key = if policy.kind == "NetworkPolicy" { "podSelector" } else { "endpointSelector" };
    specs.retain(|spec| !spec.has("nodeSelector"));
    let read = |spec: Node| {
        spec.refuse_misspelt(&[key, "egress", "policyTypes"])?;
        Ok((Selector::read(&spec.get(key))?, spec))
    };
    specs.into_iter().map(read).collect()
}

pub fn apply(policies: &[&Object], pod: &mut Pod, baseline: &mut Baseline) -> Result<()> {
    let mut labels = pod.labels.clone();
    labels.insert(NAMESPACE_LABEL.into(), pod.namespace.clone().unwrap_or("default".into()));
    let mut reach = Reach::new(baseline);
    for policy in policies {
        let is_namespaced = policy.kind != "CiliumClusterwideNetworkPolicy";
        if is_namespaced
            && matches!((&policy.namespace, &pod.namespace), (Some(one), Some(other)) if one != other)
        {
            continue;
        }
        let mut binds = false;
        for (selector, spec) in specs(policy)? {
            if selector.needs_cluster() {
                let what = format!(
                    "The policy {} selects by labels that only the cluster knows; they are assumed absent.",
                    policy.name
                );
                reach.baseline.cannot_tell(
                    Axis::Egress,
                    what,
                    "add those labels to a copy of the pod template",
                );
            }
            binds |= selector.selects(&labels) && reach.add(policy, &spec)?;
        }
        if binds {
            pod.egress_policies.push((policy.kind.clone(), policy.name.clone()));
        }
        if binds && is_namespaced && policy.namespace.is_some() != pod.namespace.is_some() {
            let what = format!(
                "Only one of the workload and the policy {} states a namespace; they are assumed to share it.",
                policy.name
            );
            reach.baseline.cannot_tell(Axis::Egress, what, "state the namespace in both");
        }
    }
    if pod.egress_policies.is_empty() {
        let what = "No policy among the files limits this pod's egress; it is assumed open.";
        reach.baseline.cannot_tell(
            Axis::Egress,
            what,
            "add the output of `kubectl get networkpolicy -o yaml` to the baseline",
        );
    }
    pod.peers = reach.finish();
    Ok(())
}

/// With no workload, the policies that share one selector stand for the pods that they select.
pub fn apply_alone(policies: &[&Object], reading: &Reading, baseline: &mut Baseline) -> Result<()> {
    let subject = |policy: &Object| -> Result<_> {
        Ok((
            policy.namespace.clone(),
            specs(policy)?.into_iter().next().map(|(selector, _)| selector),
        ))
    };
    let subjects = policies.iter().map(|policy| subject(policy)).collect::<Result<Vec<_>>>()?;
    let chosen = match subjects.first() {
        Some(first) if subjects.iter().all(|other| other == first) => first,
        _ => {
            let candidates = policies.iter().zip(&subjects).map(|(policy, subject)| Candidate {
                names: vec![policy.name.clone()],
                workload: subject,
            });
            reading.choose("policies", candidates.collect())?
        }
    };
    let mut reach = Reach::new(baseline);
    for policy in policies.iter().filter(|policy| policy.namespace == chosen.0) {
        for (selector, spec) in specs(policy)? {
            if selector.is_empty() || Some(&selector) == chosen.1.as_ref() {
                reach.add(policy, &spec)?;
            }
        }
    }
    reach.finish();
    Ok(())
}

impl<'a> Reach<'a> {
    fn new(baseline: &'a mut Baseline) -> Self {
        Self {
            baseline,
            peers: BTreeMap::new(),
            closed_at: None,
            allowed: Vec::new(),
            denied: Vec::new(),
        }
    }

    /// Whether the spec bears on egress.
    fn add(&mut self, policy: &Object, spec: &Node) -> Result<bool> {
        if policy.kind != "NetworkPolicy" {
            return cilium::add(spec, self);
        }
        if policy.root.get("apiVersion").text()?.contains("projectcalico") {
            return Err(policy.root.error(
                "Calico's own policies are not read",
                "leave it out, or give the same rules as a Kubernetes NetworkPolicy",
            ));
        }
        let (rules, types) = (spec.get("egress").items()?, spec.get("policyTypes").texts()?);
        if types.iter().any(|kind| kind != "Egress" && kind != "Ingress") {
            return Err(spec.get("policyTypes").expected("Ingress, Egress or both"));
        }
        let is_inferred = types.is_empty() && !rules.is_empty();
        if !is_inferred && !types.iter().any(|kind| kind == "Egress") {
            return Ok(false);
        }
        self.closed_at.get_or_insert_with(|| (&spec.get("egress")).into());
        for rule in rules {
            if let Some(stray) =
                rule.entries()?.iter().find(|entry| !["to", "ports"].contains(&&*entry.key))
            {
                return Err(stray.error(
                    format!("an egress rule has no key `{}`", stray.key),
                    "write `to` and `ports`",
                ));
            }
            let peers = rule.get("to").items()?;
            let mut hosts = if peers.is_empty() { vec![Host::Any] } else { Vec::new() };
            for peer in peers {
                hosts.extend(self.hosts_of(&peer)?);
                check_count(hosts.len(), &peer)?;
            }
            let services = self.services(&rule.get("ports").items()?, Some(Protocol::Tcp))?;
            extend(&mut self.allowed, &hosts, &services, &rule)?;
        }
        Ok(true)
    }

    fn hosts_of(&mut self, peer: &Node) -> Result<Vec<Host>> {
        peer.refuse_misspelt(&["ipBlock", "podSelector", "namespaceSelector"])?;
        if !peer.get("ipBlock").is_null() {
            return blocks(&peer.at("ipBlock.cidr"), &peer.at("ipBlock.except").items()?);
        }
        let mut namespaces = Selector::read(&peer.get("namespaceSelector"))?;
        let everything = namespaces.to_string();
        let namespace = match namespaces.take("kubernetes.io/metadata.name") {
            _ if peer.get("namespaceSelector").is_null() => OWN_NAMESPACE.into(),
            Some(name) if namespaces.is_empty() => name,
            None if namespaces.is_empty() => "any namespace".into(),
            _ => format!("namespaces {everything}"),
        };
        Ok(vec![
            self.peer(
                Selector::read(&peer.get("podSelector"))?.pods_in(&namespace),
                peer.to_json(),
            ),
        ])
    }

    pub fn peer(&mut self, mut words: String, written: serde_json::Value) -> Host {
        const LONGEST: usize = 1000;
        if let Some((end, _)) = words.char_indices().nth(LONGEST) {
            words = format!("{}… {}", &words[..end], crate::input::sha256(&words));
        }
        self.peers.insert(words.clone(), written);
        Host::Peers(words)
    }

    pub fn services(&mut self, ports: &[Node], unstated: Option<Protocol>) -> Result<Vec<Service>> {
        let mut services = if ports.is_empty() { vec![(None, None)] } else { Vec::new() };
        for port in ports {
            let read = |name: &str| {
                if name.eq_ignore_ascii_case("any") {
                    Some(None)
                } else {
                    name.parse().ok().map(Some)
                }
            };
            let protocol =
                port.get("protocol").scalar("TCP, UDP or SCTP", read)?.unwrap_or(unstated);
            if port.get("port").text()?.contains(char::is_alphabetic) {
                let what = format!(
                    "The port at {} is a name that only the other pod defines; it is left out.",
                    Origin::from(port)
                );
                self.baseline.cannot_tell(Axis::Egress, what, "write its number");
                continue;
            }
            let first = port.get("port").number::<u16>()?.filter(|first| *first > 0);
            let last = port.get("endPort").number::<u16>()?.unwrap_or(0);
            services
                .push((first.map(|first| PortRange { first, last: last.max(first) }), protocol));
        }
        Ok(services)
    }

    fn finish(mut self) -> BTreeMap<String, serde_json::Value> {
        cilium::subtract_denied(&mut self);
        if let Some(origin) = &self.closed_at {
            self.baseline.set_origin(Setting::Axis(Axis::Egress), origin);
            self.baseline.posture.egress =
                Egress::only(self.allowed.iter().map(|(destination, _)| destination.clone()));
            for (destination, origin) in self.allowed {
                self.baseline.set_origin(Setting::Destination(destination), &origin);
            }
        }
        self.peers
    }
}

pub fn blocks(cidr: &Node, except: &[Node]) -> Result<Vec<Host>> {
    const WANTED: &str = "a block of addresses, such as 192.0.2.0/24";
    let block =
        |node: &Node| node.scalar(WANTED, addresses::block)?.ok_or_else(|| node.expected(WANTED));
    if except.len() > addresses::MOST_HOLES {
        return Err(cidr.error(
            format!("the block has over the limit of {} exceptions", addresses::MOST_HOLES),
            "join them into wider blocks",
        ));
    }
    let holes = except.iter().map(block).collect::<Result<Vec<_>>>()?;
    Ok(addresses::without(block(cidr)?, &holes).into_iter().map(Host::Network).collect())
}

pub fn extend(
    list: &mut Vec<(Destination, Origin)>,
    hosts: &[Host],
    services: &[Service],
    rule: &Node,
) -> Result<()> {
    check_count(list.len() + hosts.len().saturating_mul(services.len()), rule)?;
    for host in hosts {
        list.extend(services.iter().map(|&(ports, protocol)| {
            (Destination { host: host.clone(), ports, protocol }, rule.into())
        }));
    }
    Ok(())
}

pub fn check_count(destinations: usize, rule: &Node) -> Result<()> {
    if destinations > MOST_DESTINATIONS {
        return Err(rule.error(
            format!("the policies name over the limit of {MOST_DESTINATIONS} destinations"),
            "give only the policies for this workload",
        ));
    }
    Ok(())
}
