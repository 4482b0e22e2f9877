//! The egress settings of the systemd drop-in.

use std::collections::BTreeSet;

use super::unit::{Argument, Unit};
use crate::derive::phrases::short_list;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::reasons::reason;
use crate::export::text::slug;
use crate::platform::systemd::enforce::{Firewall, HostRule, Network, Plan};
use crate::platform::systemd::read::firewall::{self, HOST_RESOLVERS};
use crate::platform::systemd::read::helpers::Helper;
use crate::posture::{Axis, DNS_PORT, Destination, Egress, Host, PortRange, Protocol};
use crate::review::Profile;

pub fn write(subject: &Subject<'_>, plan: &Plan<'_>, unit: &mut Unit, limits: &mut Limits) {
    let profile = subject.profile;
    match plan.network() {
        Network::Closed if profile.posture.egress != Egress::None => limits.tighter(
            Axis::Egress,
            "The unit's own settings allow no egress, so the approved hosts stay out of reach until \
             you change those.",
        ),
        Network::Closed | Network::Open { .. } => {}
        Network::ByAddress(rules) => {
            address_lists(profile, &rules, unit);
            declare_pinned(&rules, limits);
            if plan.unit.is_some() && profile.proposal.baseline.posture.egress != Egress::Open {
                limits.add(
                    "Loopback is allowed; remove the `localhost` line if the unit denies it on purpose.",
                );
            }
        }
        Network::Firewall(rules) => {
            load(subject, &rules, None, unit, limits);
            back_up(profile, plan, &rules, unit, limits);
            declare_cut_off(plan, &rules, limits);
        }
    }
}

fn networks(rule: &HostRule<'_>) -> BTreeSet<String> {
    let network = |destination: &Destination| match destination.host {
        Host::Network(network) => Some(network.to_string()),
        _ => None,
    };
    rule.destinations.iter().filter_map(network).collect()
}

fn address_lists(profile: &Profile<'_>, rules: &[HostRule<'_>], unit: &mut Unit) {
    unit.set("IPAddressDeny", "any");
    unit.set("IPAddressAllow", "");
    unit.comment("Loopback is not egress.");
    unit.set("IPAddressAllow", "localhost");
    for rule in rules {
        unit.comment(&reason(profile, rule.item));
        unit.set_in_lines("IPAddressAllow", "", networks(rule));
    }
}

fn declare_pinned(rules: &[HostRule<'_>], limits: &mut Limits) {
    for rule in rules {
        let reach = rule.item.host().into_iter().flat_map(|(_, grant)| &grant.reach);
        for named in reach.filter(|reach| !matches!(reach.host, Host::Network(_))) {
            let addresses: BTreeSet<_> = rule.destinations.iter().map(|one| &one.host).collect();
            let text = format!(
                "systemd has no host names, so {} is pinned to {}, as in the trace, and is cut off \
                 when its address changes.",
                named.host,
                short_list(addresses)
            );
            limits.tighter(named, text);
        }
    }
}

/// Writes the rules. With `tolerated`, they only log what the profile would refuse, and let that out.
pub fn load(
    subject: &Subject<'_>,
    rules: &Firewall<'_>,
    tolerated: Option<&Egress>,
    unit: &mut Unit,
    limits: &mut Limits,
) {
    let mut followed: Vec<(&str, Vec<String>)> = (rules.names.iter())
        .map(|(name, addresses)| {
            (name.as_str(), addresses.iter().map(ToString::to_string).collect())
        })
        .collect();
    followed.extend(rules.borrows_resolvers.then_some((HOST_RESOLVERS, Vec::new())));
    for destination in tolerated.iter().flat_map(|egress| egress.destinations()) {
        match &destination.host {
            Host::Name(name) if followed.iter().all(|(known, _)| known != name) => {
                followed.push((name, Vec::new()));
            }
            _ => {}
        }
    }
    let sets = followed.iter().flat_map(|(name, _)| firewall::sets(name));
    let mut table: Vec<Argument> = sets.map(Argument::from).collect();
    if rules.checks_lookups {
        table.extend(lookups(subject, rules, tolerated.is_none()));
    }
    table.extend(egress_chain(subject, rules, tolerated));

    unit.follows = Some("nftables.service");
    unit.comment("Egress: nftables rules on the unit's cgroup. It does not start without them.");
    unit.run_with_lines(Helper::LoadRules, table);
    if !followed.is_empty() {
        unit.comment(
            "Looks the names up now and every 15 seconds, and keeps each address for 10 minutes.",
        );
        let entry = |(name, addresses): &(&str, Vec<String>)| {
            Argument::from(format!("{name} {}", addresses.join(" ")).trim_end())
        };
        unit.run_with_lines(Helper::FollowNames, followed.iter().map(entry).collect());
    }
    unit.run(Helper::DropRules, &[]);
    limits.add("The host needs nft and cgroup v2; without them the unit does not start.");
}

fn lookups(subject: &Subject<'_>, rules: &Firewall<'_>, refuses: bool) -> Vec<Argument> {
    let mut chain = vec![Argument::from("chain lookups {")];
    for name in rules.names.keys() {
        chain.push(Argument::Comment(format!("A query for {name}.")));
        chain.push(firewall::lookup(name).into());
    }
    chain.push(firewall::log("lookup", &slug(&subject.name)).into());
    chain.extend(firewall::REFUSAL.into_iter().filter(|_| refuses).map(Argument::from));
    chain.push(firewall::END_OF_CHAIN.into());
    chain
}

fn egress_chain(
    subject: &Subject<'_>,
    rules: &Firewall<'_>,
    tolerated: Option<&Egress>,
) -> Vec<Argument> {
    let accept = |destination| firewall::accept(destination).into_iter().map(Argument::from);
    let mut chain = vec![Argument::from(firewall::EGRESS_CHAIN)];
    chain.extend(rules.checks_lookups.then(|| firewall::CHECK_LOOKUPS.into()));
    chain.extend(firewall::LOOPBACK.map(Argument::from));
    let host_resolvers = Destination {
        host: Host::Name(HOST_RESOLVERS.into()),
        ports: Some(PortRange::one(DNS_PORT)),
        protocol: None,
    };
    if rules.borrows_resolvers {
        chain.push(Argument::Comment(
            "Names need a resolver, and none is granted: the host's own.".into(),
        ));
        chain.extend(accept(&host_resolvers));
    }
    for rule in rules.rules.iter().filter(|rule| !rule.destinations.is_empty()) {
        chain.push(Argument::Comment(reason(subject.profile, rule.item)));
        chain.extend(rule.destinations.iter().flat_map(accept));
    }
    chain.push(firewall::log("egress", &slug(&subject.name)).into());
    if tolerated == Some(&Egress::Open) {
        chain.push("accept".into());
    } else {
        chain.extend(tolerated.into_iter().flat_map(Egress::destinations).flat_map(accept));
        chain.extend(firewall::REFUSAL.map(Argument::from));
    }
    chain.push(firewall::END_OF_CHAIN.into());
    chain
}

/// Adds systemd's address lists where they can express the hosts, since they survive a firewall flush.
/// If the unit already has such lists, adds the relaxed hosts to them.
fn back_up(
    profile: &Profile<'_>,
    plan: &Plan<'_>,
    rules: &Firewall<'_>,
    unit: &mut Unit,
    limits: &mut Limits,
) {
    let has_lists =
        plan.keeps_baseline() && profile.proposal.baseline.posture.egress != Egress::Open;
    let mut all = rules.rules.iter().flat_map(|rule| &rule.destinations);
    let are_addresses = all.all(|destination| matches!(destination.host, Host::Network(_)));
    if !has_lists && are_addresses && !profile.proposal.takes_inbound {
        unit.comment("These hold even if somebody flushes the host's firewall.");
        return address_lists(profile, &rules.rules, unit);
    }
    limits.add(
        "`nft flush ruleset`, as in a reload of nftables.service, removes the egress rules; restart \
         the unit after it. Stopping or restarting nftables.service does the same to this unit.",
    );
    for rule in rules.rules.iter().filter(|rule| has_lists && rule.item.conflict.is_some()) {
        let Some((destination, grant)) = rule.item.host() else { continue };
        let mut addresses = networks(rule);
        addresses.extend(grant.addresses.iter().map(ToString::to_string));
        unit.set_in_lines("IPAddressAllow", "", addresses);
        if !matches!(destination.host, Host::Network(_)) {
            let text = format!(
                "The unit's IPAddressDeny= lets {} through only at the addresses in the trace.",
                destination.host
            );
            limits.tighter(destination, text);
        }
    }
}

fn declare_cut_off(plan: &Plan<'_>, rules: &Firewall<'_>, limits: &mut Limits) {
    let over_tcp = plan.resolvers().filter(|resolver| resolver.protocol != Some(Protocol::Udp));
    if rules.checks_lookups && !rules.names.is_empty() {
        limits.tighter_each(
            over_tcp,
            "DNS over TCP is refused, and so is a name with a search domain that is not approved \
             as such. An address that is new to a name is refused for up to 15 seconds.",
        );
    }
    let unsaid = rules.rules.iter().filter(|rule| rule.destinations.is_empty());
    for (destination, _) in unsaid.filter_map(|rule| rule.item.host()) {
        let text = format!(
            "nftables cannot hold a pattern of names, so {destination} is out of reach; list its hosts."
        );
        limits.tighter(destination, text);
    }
}
