//! The egress rules of a CiliumNetworkPolicy.

use serde_json::json;

use super::reach::{Reach, Service, blocks, check_count, extend};
use super::selector;
use crate::baseline::{Origin, Peer, addresses};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Axis, Destination, Host, Protocol};

/// Each denial is compared with each destination.
const MOST_DENIALS: usize = 256;

/// Whether the spec bears on egress.
pub fn add(spec: &Node, is_clusterwide: bool, reach: &mut Reach<'_>) -> Result<bool> {
    let (allowing, denying) = (spec.get("egress").items()?, spec.get("egressDeny").items()?);
    if allowing.is_empty() && denying.is_empty() {
        return Ok(false);
    }
    if spec.at("enableDefaultDeny.egress").boolean()? != Some(false) {
        reach.closed_at.get_or_insert_with(|| (&spec.get("egress")).into());
    }
    for (rules, allows) in [(allowing, true), (denying, false)] {
        for rule in rules {
            let (hosts, services) = (hosts(&rule, is_clusterwide, reach)?, services(&rule, reach)?);
            extend(
                if allows { &mut reach.allowed } else { &mut reach.denied },
                &hosts,
                &services,
                &rule,
            )?;
            if reach.denied.len() > MOST_DENIALS {
                return Err(rule.error(
                    format!("the policies deny over the limit of {MOST_DENIALS} destinations"),
                    "give only the policies for this workload",
                ));
            }
        }
    }
    Ok(true)
}

/// An empty rule allows nothing, the reverse of a NetworkPolicy's.
fn hosts(rule: &Node, is_clusterwide: bool, reach: &mut Reach<'_>) -> Result<Vec<Host>> {
    let (services, peers): (Vec<_>, Vec<_>) = rule
        .entries()?
        .into_iter()
        .filter(|field| !field.is_null() && &*field.key != "authentication")
        .partition(|field| ["toPorts", "icmps"].contains(&&*field.key));
    if peers.is_empty() && !services.is_empty() {
        return Ok(vec![Host::Any]);
    }
    let mut hosts = Vec::new();
    for field in peers {
        for peer in field.items()? {
            check_count(hosts.len(), &peer)?;
            match &*field.key {
                "toFQDNs" => {
                    let name =
                        peer.get(if peer.has("matchName") { "matchName" } else { "matchPattern" });
                    hosts.push(
                        name.text()?.parse().map_err(|_| name.expected("a DNS name or pattern"))?,
                    );
                }
                "toCIDR" => hosts.extend(blocks(&peer, &[])?),
                "toCIDRSet" if peer.has("cidr") => {
                    hosts.extend(blocks(&peer.get("cidr"), &peer.get("except").items()?)?)
                }
                "toEntities" => match peer.text()? {
                    "all" => hosts.push(Host::Any),
                    "world" => hosts.extend(
                        addresses::everywhere()
                            .map(Host::Network)
                            .chain([Host::Pattern("*".into())]),
                    ),
                    "none" => {}
                    entity => hosts.push(reach.peer(Peer::cilium_entity(entity))),
                },
                "toEndpoints" => {
                    let pods = selector::cilium_peer(selector::read(&peer)?, is_clusterwide);
                    hosts.push(reach.peer(pods));
                }
                "toServices" if peer.has("k8sService") => {
                    let name = peer.at("k8sService.serviceName");
                    let namespace = peer.at("k8sService.namespace").optional_text()?;
                    hosts
                        .push(reach.peer(Peer::cilium_service(name.text()?, namespace.as_deref())));
                }
                "toServices" | "toCIDRSet" | "toGroups" | "toNodes" => {
                    hosts.push(reach.peer(Peer::Cilium {
                        words: format!("{} {}", field.key, peer.to_json()),
                        rule: json!({ &*field.key: [peer.to_json()] }),
                    }));
                }
                "toRequires" => {}
                key => {
                    return Err(field.error(
                        format!("an egress rule has no key `{key}`"),
                        "write toFQDNs, toCIDR, toEndpoints, toEntities or toPorts",
                    ));
                }
            }
        }
    }
    Ok(hosts)
}

fn services(rule: &Node, reach: &mut Reach<'_>) -> Result<Vec<Service>> {
    let groups = rule.get("toPorts").items()?;
    let mut services = Vec::new();
    if !rule.get("icmps").items()?.is_empty() {
        services.push((None, Some(Protocol::Icmp)));
    } else if groups.is_empty() {
        services.push((None, None));
    }
    for group in groups {
        services.extend(reach.services(&group.get("ports").items()?, None)?);
        let any_name = json!({"dns": [{"matchPattern": "*"}]});
        if !group.get("rules").entries()?.is_empty() && group.get("rules").to_json() != any_name {
            let what = format!(
                "The rules at {} limit requests or lookups, which are not compared; the whole port counts as open.",
                Origin::from(&group.get("rules"))
            );
            reach.baseline.cannot_tell(
                Axis::Egress,
                what,
                "keep those rules beside any exported policy",
            );
        }
    }
    Ok(services)
}

/// A denial beats any rule that allows. One that cuts into a destination in a way that a list
/// cannot state is reported.
pub fn subtract_denied(reach: &mut Reach<'_>) {
    for (denied, origin) in std::mem::take(&mut reach.denied) {
        let mut is_partial = reach.closed_at.is_none();
        let mut left = Vec::new();
        for (allowed, place) in std::mem::take(&mut reach.allowed) {
            let hosts = match (&allowed.host, &denied.host) {
                _ if denied.covers(&allowed) => Vec::new(),
                (Host::Network(block), Host::Network(hole)) if denied.covers_service(&allowed) => {
                    addresses::without(*block, &[*hole]).into_iter().map(Host::Network).collect()
                }
                _ => {
                    is_partial |= overlaps(&allowed, &denied);
                    vec![allowed.host.clone()]
                }
            };
            left.extend(hosts.into_iter().map(|host| (allowed.with_host(host), place.clone())));
        }
        reach.allowed = left;
        if is_partial {
            let what = format!(
                "The deny rule at {origin} takes away part of what is allowed; that part still counts as allowed."
            );
            reach.baseline.cannot_tell(
                Axis::Egress,
                what,
                "keep that rule beside any exported policy",
            );
        }
    }
}

fn overlaps(one: &Destination, other: &Destination) -> bool {
    let shares_ports =
        one.ports.zip(other.ports).is_none_or(|(a, b)| a.first <= b.last && b.first <= a.last);
    shares_ports && (one.host.covers(&other.host) || other.host.covers(&one.host))
}
