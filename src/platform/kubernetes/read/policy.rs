//! What the policies that select a pod let it reach, and Kubernetes' own NetworkPolicy.

use std::collections::BTreeMap;

use super::cilium;
use super::object::Object;
use super::reach::{Reach, blocks, check_count, extend};
use super::selector::{self, CILIUM_NAMESPACE};
use crate::baseline::loader::{Candidate, Loader};
use crate::baseline::{Baseline, EgressPolicy, Peer, Pod, Selector, Setting};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Axis, Egress, Host, Protocol};

const CLUSTERWIDE: &str = "CiliumClusterwideNetworkPolicy";

/// A policy has one, or in Cilium several.
pub fn specs(policy: &Object) -> Result<Vec<(Selector, Node)>> {
    let mut specs = policy.root.get("specs").items()?;
    specs.extend(Some(policy.root.get("spec")).filter(|spec| !spec.is_null() || specs.is_empty()));
    let key = if policy.kind == "NetworkPolicy" { "podSelector" } else { "endpointSelector" };
    specs.retain(|spec| !spec.has("nodeSelector"));
    let read = |spec: Node| {
        spec.refuse_misspelt(&[key, "egress", "policyTypes"])?;
        Ok((selector::read(&spec.get(key))?, spec))
    };
    specs.into_iter().map(read).collect()
}

pub fn apply(policies: &[&Object], pod: &mut Pod, baseline: &mut Baseline) -> Result<()> {
    let mut labels = pod.labels.clone();
    labels.insert(CILIUM_NAMESPACE.into(), pod.namespace.clone().unwrap_or("default".into()));
    let mut reach = Reach::new(baseline);
    for policy in policies {
        let is_namespaced = policy.kind != CLUSTERWIDE;
        if is_namespaced
            && matches!((&policy.namespace, &pod.namespace), (Some(one), Some(other)) if one != other)
        {
            continue;
        }
        let (mut binds, earlier) = (false, reach.allowed.len());
        for (selector, spec) in specs(policy)? {
            if selector::needs_cluster(&selector) {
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
            let allowed = reach.allowed[earlier..].iter().map(|(allowed, _)| allowed.clone());
            pod.egress_policies.push(EgressPolicy {
                kind: policy.kind.clone(),
                name: policy.name.clone(),
                allowed: allowed.collect(),
            });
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

/// Reads policies that come without a workload. The pods that one selector picks are treated as the workload.
pub fn apply_alone(policies: &[&Object], loader: &Loader, baseline: &mut Baseline) -> Result<()> {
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
            loader.choose("policies", candidates.collect())?
        }
    };
    let mut reach = Reach::new(baseline);
    for policy in policies.iter().filter(|policy| policy.namespace == chosen.0) {
        for (selector, spec) in specs(policy)? {
            if selector.0.is_empty() || Some(&selector) == chosen.1.as_ref() {
                reach.add(policy, &spec)?;
            }
        }
    }
    reach.finish();
    Ok(())
}

impl Reach<'_> {
    /// Whether the spec bears on egress.
    fn add(&mut self, policy: &Object, spec: &Node) -> Result<bool> {
        if policy.kind != "NetworkPolicy" {
            return cilium::add(spec, policy.kind == CLUSTERWIDE, self);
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
        let namespaces = Some(peer.get("namespaceSelector")).filter(|selector| !selector.is_null());
        Ok(vec![self.peer(Peer::Pods {
            namespaces: namespaces.as_ref().map(selector::read).transpose()?,
            pods: selector::read(&peer.get("podSelector"))?,
        })])
    }

    fn finish(mut self) -> BTreeMap<String, Peer> {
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
