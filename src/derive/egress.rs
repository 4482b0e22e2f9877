//! Egress: none, unless a destination was contacted or is stated.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::phrases::{list, short_list};
use super::recorded_cluster::service_in;
use super::{
    Amendment, Basis, Change, Conflict, Grant, HostGrant, Inputs, Item, ItemId, Note, NoteId,
};
use crate::baseline::Setting;
use crate::catalog::WorkloadClass;
use crate::derive::enforcement::Surroundings;
use crate::evidence::{Citation, Contact};
use crate::posture::{
    Axis, DNS_PORT, Destination, EgressIndex, Host, PortRange, Protocol, RiskLevel,
};

pub fn items(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Vec<Item> {
    let mut items = BTreeMap::new();
    let names = given_names(inputs);
    for (destination, named) in named_contacts(inputs, &names) {
        let destination = with_known_data_ports(destination, &named.contact, inputs);
        items.insert(destination.clone(), observed(&destination, named));
    }
    for (id, reason) in inputs.documented {
        if let ItemId::Host(destination) = id {
            let stated = with_default_protocol(destination.clone());
            let name = names.get(&stated).map(|(name, _)| name.clone());
            let destination = stated.with_host(name.unwrap_or_else(|| stated.host.clone()));
            let contact = Contact {
                addresses: stated.host.single_address().into_iter().collect(),
                is_resolver: destination.ports == Some(PortRange::one(DNS_PORT)),
                ..Contact::default()
            };
            items
                .entry(destination.clone())
                .or_insert_with(|| blank(&destination, contact))
                .document(reason);
        }
    }
    let floor = inputs.baseline.posture.egress.index();
    for (destination, item) in &mut items {
        hold_to_the_baseline(destination, item, &floor, inputs);
        route_in_the_cluster(item, inputs);
    }
    let has_resolver = items.values().filter_map(Item::host).any(|(_, grant)| grant.is_resolver);
    if !has_resolver
        && items.keys().any(|destination| !matches!(destination.host, Host::Network(_)))
    {
        let text = "Hosts are granted by name and no resolver is. The Kubernetes exports add the \
            cluster's DNS unless the pod's policies limit egress; elsewhere, state the resolver \
            under `needs.hosts`.";
        notes.push(Note::on(NoteId::NoResolver, Axis::Egress, text));
    }
    if let Some(clause) = inputs.threat.needs_egress.as_ref().filter(|_| items.is_empty()) {
        let text = format!(
            "The threat context says \"{clause}\", but no host was seen or stated, so none is granted."
        );
        notes.push(Note::on(NoteId::NoHostSeen, Axis::Egress, text));
    }
    items.into_values().collect()
}

/// Evidence gives a range only where the server picks the port.
fn has_range(destination: &Destination) -> bool {
    destination.ports.is_some_and(|ports| ports.first < ports.last)
}

/// The request or the baseline may know the server's range. It must hold the ports that were used.
fn with_known_data_ports(to: Destination, contact: &Contact, inputs: &Inputs<'_>) -> Destination {
    let stated = inputs.documented.iter().filter_map(|(id, _)| match id {
        ItemId::Host(stated) => Some(stated),
        _ => None,
    });
    let holds_those_used = |known: &&Destination| {
        let mut used = contact.seen.citations.iter().filter_map(Citation::peer).peekable();
        used.peek().is_some()
            && used.all(|peer| {
                let by_name =
                    Destination { ports: Some(PortRange::one(peer.port())), ..to.clone() };
                known.covers(&by_name) || known.covers(&by_name.with_host(Host::address(peer.ip())))
            })
    };
    if !has_range(&to) {
        return to;
    }
    let known = stated.chain(inputs.baseline.posture.egress.destinations());
    let mut narrower = known
        .filter(|known| has_range(known))
        .filter(holds_those_used)
        .map(|known| Destination { ports: known.ports, ..to.clone() });
    narrower.find(|narrower| to.covers(narrower)).unwrap_or_else(|| to.clone())
}

/// A port with no protocol means TCP, as in a URL; DNS uses both.
fn with_default_protocol(destination: Destination) -> Destination {
    let is_tcp = destination.ports.is_some_and(|ports| ports != PortRange::one(DNS_PORT));
    Destination {
        protocol: destination.protocol.or(is_tcp.then_some(Protocol::Tcp)),
        ..destination
    }
}

#[derive(Default)]
struct Named {
    contact: Contact,
    /// The reviewers' reasons, where they gave the name.
    namings: Vec<String>,
}

type Names<'a> = BTreeMap<&'a Destination, (Host, &'a Amendment)>;

fn given_names<'a>(inputs: &Inputs<'a>) -> Names<'a> {
    let mut names = BTreeMap::new();
    for amendment in inputs.amendments {
        if let Change::NameHost { host, name } = &amendment.change {
            names.insert(host, (Host::Name(name.trim_end_matches('.').to_lowercase()), amendment));
        }
    }
    names
}

fn named_contacts(inputs: &Inputs<'_>, names: &Names<'_>) -> BTreeMap<Destination, Named> {
    let mut contacts: BTreeMap<Destination, Named> = BTreeMap::new();
    for (destination, contact) in &inputs.behavior.egress {
        let naming = names.get(destination);
        let key = naming
            .map_or_else(|| destination.clone(), |(name, _)| destination.with_host(name.clone()));
        let named = contacts.entry(key).or_default();
        named.contact.merge(contact);
        named.contact.addresses.extend(destination.host.single_address());
        named.namings.extend(naming.map(|(_, amendment)| {
            format!("{} was named: {}", destination.host, amendment.attributed_reason())
        }));
    }
    contacts
}

fn blank(destination: &Destination, contact: Contact) -> Item {
    let avoid = match contact.is_resolver {
        true => "pin the peers' addresses in /etc/hosts",
        false => "move the exchange out of the workload",
    };
    let attacker_gain = attacker_gain(destination, &contact);
    let grant = HostGrant {
        reach: BTreeSet::new(),
        addresses: contact.addresses,
        is_resolver: contact.is_resolver,
        leads_further: !contact.behind.is_empty() || matches!(destination.host, Host::Pattern(_)),
    };
    Item {
        attacker_gain,
        avoid: avoid.into(),
        risk: RiskLevel::Medium,
        seen: contact.seen,
        ..Item::new(ItemId::Host(destination.clone()), Grant::Host(grant), Basis::Assumed, "")
    }
}

/// What is inherent in a grant is said here, since no target can stop it.
fn attacker_gain(destination: &Destination, contact: &Contact) -> String {
    match &destination.host {
        host if contact.is_resolver => format!("ask {host} for the approved names"),
        _ if !contact.behind.is_empty() => {
            format!("send data to whatever the forward proxy {destination} will fetch")
        }
        Host::Name(_) => format!(
            "send data to {destination} and any other site at its addresses, and attack what listens there"
        ),
        Host::Pattern(_) => format!(
            "send data to {destination} and any other site at those addresses, and carry data out in \
             lookups under it"
        ),
        _ => format!("send data to {destination} and attack what listens there"),
    }
}

fn observed(destination: &Destination, Named { contact, namings }: Named) -> Item {
    let verb = if destination.protocol == Some(Protocol::Tcp) { "connects to" } else { "sends to" };
    let reason = match &destination.host {
        _ if contact.is_resolver => format!("it looks up names at {destination}"),
        _ if !contact.behind.is_empty() => {
            format!(
                "it reaches {} through the forward proxy {destination}",
                short_list(&contact.behind)
            )
        }
        host if has_range(destination) => {
            format!("it uses passive FTP, where {host} picks a new port for each transfer")
        }
        Host::Name(_) => format!("it {verb} {destination} ({})", short_list(&contact.addresses)),
        _ => format!("it {verb} {destination}"),
    };
    let breaks = what_breaks(destination, &contact);
    let is_unnamed = !contact.is_resolver && matches!(destination.host, Host::Network(_));
    let behind = contact.behind.clone();
    let mut item = Item { basis: Basis::Observed, reason, breaks, ..blank(destination, contact) };
    if !behind.is_empty() {
        item.causes.extend(behind.iter().map(|wanted| format!("proxy for {wanted}")));
        item.cautions.push(format!(
            "No export can limit what the proxy fetches. Have the proxy itself allow only {}.",
            list(&behind)
        ));
    }
    item.cautions.extend(namings.into_iter().map(|naming| naming + "."));
    if has_range(destination) {
        let caution = "The recorded port would not serve the next transfer. To grant fewer ports, \
            state the server's passive range under `needs.hosts`, as HOST:FIRST-LAST.";
        item.cautions.push(caution.into());
    }
    if is_unnamed {
        let caution = "No DNS answer in the trace names this address. Name the host if its \
            address can change.";
        item.cautions.push(caution.into());
    }
    if !item.seen.succeeded {
        item.cautions
            .push("Every attempt in the trace failed, so the workload may not need it.".into());
    }
    item.distrust_mixed_output();
    item
}

fn what_breaks(destination: &Destination, contact: &Contact) -> String {
    let effect = match (&destination.host, destination.protocol) {
        _ if contact.is_resolver => return "every name lookup fails".into(),
        _ if !contact.seen.succeeded => {
            return "probably nothing changes: it never got through in the recording".into();
        }
        (_, Some(Protocol::Udp)) => "its datagrams are dropped, often with no error that it sees",
        (Host::Name(_), _) => {
            "the lookup or the connection fails, and so does whatever waits on it"
        }
        _ => "connections are refused or time out, and so does whatever waits on them",
    };
    format!("it cannot reach {destination}: {effect}")
}

fn hold_to_the_baseline(
    destination: &Destination,
    item: &mut Item,
    floor: &EgressIndex<'_>,
    inputs: &Inputs<'_>,
) {
    let Grant::Host(grant) = &mut item.grant else { return };
    let follows_services = !floor.allows(destination);
    let carriers = follows_services
        .then(|| (inputs.today.carriers)(&surroundings(inputs), destination, grant));
    let carriers = carriers.filter(|carriers| !carriers.is_empty());
    if carriers.is_some() {
        let caution = "This is a Service's address, and a policy sees the pods and the port behind \
            it; the baseline's rules that may lead there are kept.";
        item.cautions.push(caution.into());
    }
    let permitted = carriers.or_else(|| permitted_reach(destination, grant, floor));
    item.conflict = match &permitted {
        None => {
            Some(Conflict::Baseline(inputs.baseline.origin(&Setting::Axis(Axis::Egress)).clone()))
        }
        Some(_) => inputs.threat.forbids_egress.clone().map(Conflict::Threat),
    };
    grant.reach = permitted.unwrap_or_else(|| BTreeSet::from([destination.clone()]));
    if !grant.reach.contains(destination) {
        item.cautions.push(format!(
            "The baseline does not name this host, so the grant stays as the baseline has it: {}. \
             Check that the host is among them.",
            short_list(&grant.reach)
        ));
    }
    if grant.is_resolver && destination.protocol == Some(Protocol::Udp) {
        // A resolver repeats the question over TCP when the answer is too long.
        let over_tcp = grant
            .reach
            .iter()
            .map(|reach| Destination { protocol: Some(Protocol::Tcp), ..reach.clone() });
        let over_tcp: Vec<_> =
            over_tcp.filter(|reach| item.conflict.is_some() || floor.allows(reach)).collect();
        item.cautions.extend(
            (!over_tcp.is_empty()).then(|| "TCP is granted too, for long answers.".to_string()),
        );
        grant.reach.extend(over_tcp);
    }
}

fn surroundings<'a>(inputs: &Inputs<'a>) -> Surroundings<'a> {
    Surroundings { baseline: inputs.baseline, cluster: inputs.cluster, target: inputs.target }
}

/// Shows the reviewer the pods that a Service stands for, and ties the verdict to them.
fn route_in_the_cluster(item: &mut Item, inputs: &Inputs<'_>) {
    let Some((destination, grant)) = item.host() else { return };
    let routes = (inputs.target.routes)(&surroundings(inputs), destination, grant);
    let recorded = &inputs.cluster.recorded;
    let assumed = match &destination.host {
        Host::Name(name) if recorded.is_assumed => service_in(name)
            .filter(|(_, namespace)| recorded.namespaces.contains(*namespace))
            .map(|(_, namespace)| {
                format!(
                    "The recording is taken to have run in {namespace}, which makes this Service the \
                     workload's neighbour. If it ran elsewhere, state `cluster.recorded_in`."
                )
            }),
        _ => None,
    };
    if !routes.is_empty() {
        item.cautions.push(format!("In the cluster, that is {}.", short_list(&routes)));
        item.cautions.extend(assumed);
    }
    item.is_declared_peer =
        !routes.is_empty() && !item.host().is_some_and(|(_, grant)| grant.leads_further);
    item.causes.extend(routes.iter().map(|route| format!("through {route}")));
}

/// The destination in terms that stay inside the baseline; none if the baseline forbids it.
fn permitted_reach(
    destination: &Destination,
    grant: &HostGrant,
    floor: &EgressIndex<'_>,
) -> Option<BTreeSet<Destination>> {
    if floor.allows(destination) {
        return Some(BTreeSet::from([destination.clone()]));
    }
    let by_address: BTreeSet<_> = grant
        .addresses
        .iter()
        .map(|address| destination.with_host(Host::address(*address)))
        .collect();
    let allowed: BTreeSet<_> =
        by_address.iter().filter(|address| floor.allows(address)).cloned().collect();
    if !allowed.is_empty() && allowed.len() == by_address.len() {
        return Some(allowed);
    }
    // No file says which addresses a selector or an internal network stands for.
    let peers = floor.peers().filter(|entry| entry.covers_service(destination));
    let peers: BTreeSet<_> = peers.map(|entry| destination.with_host(entry.host.clone())).collect();
    (!peers.is_empty() && could_be_a_peer(destination, grant)).then_some(peers)
}

fn could_be_a_peer(destination: &Destination, grant: &HostGrant) -> bool {
    let is_internal = |address: IpAddr| match address {
        IpAddr::V4(address) => address.is_private() || address.is_loopback(),
        IpAddr::V6(address) => address.is_unique_local() || address.is_loopback(),
    };
    let mut addresses = grant.addresses.iter().copied().chain(destination.host.single_address());
    let is_service =
        |name: &str| !name.contains('.') || name.ends_with(".svc") || name.contains(".svc.");
    addresses.any(is_internal) || matches!(&destination.host, Host::Name(name) if is_service(name))
}

/// A listener on loopback counts too: a sidecar may use it, and the address is often a setting.
pub fn takes_inbound(inputs: &Inputs<'_>) -> bool {
    let serves = !inputs.behavior.listeners.is_empty()
        || inputs.baseline.publishes_ports
        || inputs.threat.takes_inbound.is_some()
        || inputs.request.workload.class == Some(WorkloadClass::WebService);
    serves && inputs.threat.forbids_inbound.is_none()
}

pub fn unbounded(inputs: &Inputs<'_>) -> Option<String> {
    let stated = || {
        inputs
            .threat
            .unbounded_egress
            .as_ref()
            .map(|clause| format!("the threat context says \"{clause}\""))
    };
    let wildcard = || {
        inputs.documented.iter().find_map(|(id, _)| match id {
            ItemId::Host(Destination { host: Host::Pattern(pattern), .. }) => {
                Some(format!("{pattern} stands for many hosts"))
            }
            _ => None,
        })
    };
    inputs.behavior.unbounded_egress.clone().or_else(stated).or_else(wildcard)
}
