//! The egress settings of the systemd drop-in.

use std::collections::BTreeSet;

use super::paths::listed;
use super::unit::{Argument, Unit};
use crate::derive::phrases::short_list;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::reasons::reason;
use crate::export::text::slug;
use crate::input::sha256;
use crate::platform::systemd::enforce::{Firewall, HostRule, Network, Plan, RESOLVED};
use crate::platform::systemd::read::firewall::{self, HOST_RESOLVERS};
use crate::platform::systemd::read::helpers::{Helper, OWN_SLICE};
use crate::posture::{AbsPath, Axis, DNS_PORT, Destination, Egress, Host, PortRange, Protocol};
use crate::review::Profile;

pub fn write(subject: &Subject<'_>, plan: &Plan<'_>, unit: &mut Unit, limits: &mut Limits) {
    let profile = subject.profile;
    hide_lookup_services(profile, plan, unit);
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
            load(subject, plan, &rules, None, unit, limits);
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
    plan: &Plan<'_>,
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
    let sets = followed.iter().flat_map(|(name, recorded)| {
        [firewall::follow(name, recorded)].into_iter().chain(firewall::sets(name))
    });
    let mut table: Vec<Argument> = sets.map(Argument::from).collect();
    if rules.checks_lookups {
        table.extend(lookups(subject, rules, tolerated.is_none()));
    }
    table.extend(egress_chain(subject, rules, tolerated));

    if plan.unit.is_some_and(|unit| unit.changes_cgroup) {
        unit.comment("With RemainAfterExit=, later commands get a new cgroup. That of a slice lasts, so the rules go there.");
        unit.set("Slice", own_slice(subject, plan));
    }
    unit.comment(
        "Egress: nftables rules on the unit's cgroup, which a flush of the host's firewall leaves alone. It does \
         not start without them, whatever exit status SuccessExitStatus= forgives. Each name after a # is looked up \
         now and every 15 seconds, and its addresses are kept for 10 minutes.",
    );
    unit.run_with_lines(Helper::LoadRules, table);
    unit.run(Helper::DropRules, &[]);
    limits.add("The host needs nft, nsenter and cgroup v2; without them the unit does not start.");
}

/// Under the unit's present slice, whose limits it keeps.
fn own_slice(subject: &Subject<'_>, plan: &Plan<'_>) -> String {
    let stated = plan.unit.and_then(|unit| unit.slice.as_deref()).filter(|name| *name != "-");
    let parent = stated.and_then(|name| name.split(OWN_SLICE).next()).unwrap_or("system");
    // A dash would nest it in the slice of another unit, and two names may share a slug.
    let own = format!("{}_{}", slug(&subject.name).replace('-', "_"), &sha256(&subject.name)[..6]);
    format!("{parent}{OWN_SLICE}{own}.slice")
}

fn hide_lookup_services(profile: &Profile<'_>, plan: &Plan<'_>, unit: &mut Unit) {
    let resolves = profile.granted.items().any(|item| item.id.axis() == Some(Axis::Egress));
    let (_, unused) = plan.lookup_services();
    if plan.is_a_users() || unused.is_empty() {
        return;
    }
    unit.follows = Some("systemd-resolved.service");
    unit.comment(
        "systemd-resolved and nscd would look up any name for it, from their own cgroups.",
    );
    for folder in unused {
        // /etc/resolv.conf may lead into that folder.
        let socket = if resolves && folder == RESOLVED { "/io.systemd.Resolve" } else { "" };
        unit.set(
            "InaccessiblePaths",
            listed(plan, &AbsPath::root().join(&format!("{folder}{socket}"))),
        );
    }
}

fn lookups(subject: &Subject<'_>, rules: &Firewall<'_>, refuses: bool) -> Vec<Argument> {
    let mut chain = vec![Argument::from("chain lookups {")];
    let hosts = rules.names.keys().map(|name| (name, format!("A query for {name}.")));
    let others = rules.lookups.iter().map(|(name, item)| (name, reason(subject.profile, item)));
    for (name, comment) in hosts.chain(others) {
        chain.push(Argument::Comment(comment));
        chain.extend(firewall::lookup(name).map(Argument::from));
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

/// Adds systemd's address lists where they can express the hosts, as a second line of defense.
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
        unit.comment("These hold without the rules too.");
        return address_lists(profile, &rules.rules, unit);
    }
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
